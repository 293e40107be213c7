"""What a check works with: a source of named inputs, and comparisons that say what failed."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from hypothesis.strategies import SearchStrategy

from .display import show

T = TypeVar("T")

# Fractions are compared exactly. Floats appear only when the code under test makes them. Then a case has fewer than
# 2¹⁰ roundings, each of 2⁻⁵³ on a value below 2¹³.
FLOAT_SLACK = 2.0**-30


class Violation(Exception):
    """The claim fails on this case."""


class Undecided(Exception):
    """The check could neither confirm nor refute the claim."""


class Inapplicable(Exception):
    """The check can't run on this code."""


@dataclass
class Risk:
    """A false-alarm budget that can't be overspent: the k-th test gets 1/(k(k+1)) of it, and those sum to under 1."""

    budget: float
    tests: int = 0

    def take(self) -> float:
        self.tests += 1
        return self.budget / (self.tests * (self.tests + 1))

    @property
    def spent(self) -> float:
        return self.budget * self.tests / (self.tests + 1)


@dataclass
class Case:
    source: Callable[[str, SearchStrategy[Any]], Any] | None = None
    dropped: str | None = None
    seed: int = 0
    risk: Risk | None = None
    values: dict[str, Any] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def assumes(self, hypothesis: str) -> bool:
        return hypothesis != self.dropped

    def draw(self, name: str, strategy: SearchStrategy[T]) -> T:
        """An input, shown under `name` if the case fails."""
        if self.source is None:
            raise RuntimeError("only a check added with `for_all` can draw")
        return self.note(name, self.source(name, strategy))

    def note(self, name: str, value: T) -> T:
        self.values[name] = value
        return value

    def false_alarm(self) -> float:
        """The probability with which the next statistical test may reject correct code."""
        if self.risk is None:
            raise RuntimeError("only a check added with `in_runs('statistical')` can risk a false alarm")
        return self.risk.take()


def norm(values: Any) -> Any:
    """The sup norm. Checks do not borrow `bellman.sup_norm`, which is under test."""
    return np.abs(values).max()


def require(condition: Any, failure: str) -> None:
    if not condition:
        raise Violation(failure)


def at_most(name: str, value: Any, limit_name: str, limit: Any) -> None:
    """Entrywise for tables. NaN fails."""
    _compare(lambda a, b, slack: a <= b + slack, "exceeds", name, value, limit_name, limit)


def equal(name: str, value: Any, expected_name: str, expected: Any) -> None:
    _compare(lambda a, b, slack: abs(a - b) <= slack, "is not", name, value, expected_name, expected)


def _compare(holds: Callable[..., bool], verb: str, name: str, value: Any, other_name: str, other: Any) -> None:
    for a, b in np.broadcast(np.asarray(value, dtype=object), np.asarray(other, dtype=object)):
        slack = FLOAT_SLACK if isinstance(a, float) or isinstance(b, float) else 0
        if not holds(a, b, slack):
            raise Violation(f"{_labelled(name, value)} {verb} {_labelled(other_name, other)}")


def _labelled(name: str, value: Any) -> str:
    text = show(value)
    return text if name == text else f"{name} = {text}"


def identical(name: str, value: Any, expected: Any) -> None:
    """Prove an identity with sympy. Failing to simplify refutes nothing, so a violation needs numbers that differ."""
    import sympy

    difference: Any = sympy.sympify(value - expected)
    if difference.has(sympy.Float):
        difference = sympy.nsimplify(difference, rational=True)
    if sympy.expand(difference) == 0 or sympy.cancel(difference) == 0 or sympy.simplify(difference) == 0:
        return
    choose = random.Random(0).randint
    symbols = sorted(difference.free_symbols, key=str)
    for _ in range(20):
        point = {x: choose(1, 9) if x.is_integer else sympy.Rational(choose(1, 9), 10) for x in symbols}
        if not abs(complex(difference.subs(point))) <= FLOAT_SLACK:
            raise Violation(f"{name} is {value}, not {expected}")
    raise Undecided(f"sympy could not decide whether {name}, {value}, is {expected}")


def plausible(case: Case, name: str, count: int | np.integer, trials: int, probability: float) -> None:
    """An exact two-sided binomial test."""
    from scipy.special import bdtr, bdtrc

    tail = min(bdtr(count, trials, probability), bdtrc(count - 1, trials, probability))
    require(
        tail > case.false_alarm() / 2,
        f"{name}: {count} of {trials}, where {trials * probability:.0f} were expected (tail probability {tail:.1g})",
    )

"""Schedules for the step size α and the exploration rate ε, as expressions in three clocks.

Each clock counts from 1 and includes the present: `n` (or `k`) the visits to the pair for α and to the state for ε,
`t` all steps, and `episode` episodes. `gamma` and other letters are constants, given values by `Schedule.bind`.
"""

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from .errors import InputError
from .expressions import CLOCKS, Node, number, parse

_MAX_EXACT_BITS = 100_000

_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "neg": operator.neg}
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COMMON_OPERATIONS = _ARITHMETIC | _ORDER | {"%": operator.mod, "and": operator.and_, "or": operator.or_, "abs": abs}
_EQUALITY = {"==": operator.eq, "!=": operator.ne}
_NUMPY = (
    COMMON_OPERATIONS
    | _EQUALITY
    | {name: getattr(np, name) for name in ("exp", "log", "log2", "log10", "sqrt", "floor", "ceil", "sin", "cos")}
    | {"^": np.power, "min": np.minimum, "max": np.maximum, "if": np.where, "pi": lambda: np.float64(np.pi)}
    | {"number": lambda value: np.float64(value if abs(value) < 1e308 else math.inf)}
)


def evaluate(tree: Node, operations: Mapping[str, Callable[..., Any]], names: Mapping[str, Any]) -> Any:
    """The value of a tree, in whichever arithmetic `operations` defines."""
    if tree.op == "name":
        return names[tree.args[0]]
    operands = [evaluate(child, operations, names) for child in tree.children] or tree.args
    return operations[tree.op](*operands)


@dataclass(frozen=True)
class Schedule:
    """A parsed schedule. `str()` gives it as it was read, with every product and bracket written out."""

    tree: Node

    def __str__(self) -> str:
        return str(self.tree)

    @property
    def clocks(self) -> frozenset[str]:
        """Which of "n", "t" and "episode" it depends on; none, if it is constant."""
        return self.tree.names() & frozenset(CLOCKS.values())

    @property
    def constants(self) -> frozenset[str]:
        """The names that have no value yet."""
        return self.tree.names() - self.clocks

    def reading(self, visited: str = "state-action pair") -> str:
        """The expression with the meaning of its clocks, to echo to the user."""
        meanings = {"n": f"visits to the {visited}", "t": "all steps", "episode": "episodes"}
        counted = [f"{clock} counts {meaning}" for clock, meaning in meanings.items() if clock in self.clocks]
        return f"{self}, where {' and '.join(counted)}, from 1" if counted else f"{self}, constant"

    def bind(self, **values: float | Fraction) -> "Schedule":
        """The schedule with these constants filled in, if it has them."""
        return Schedule(self.tree.replace({name: number(Fraction(str(value))) for name, value in values.items()}))

    def __call__(self, n: Any = 1, t: Any = 1, episode: Any = 1) -> np.ndarray:
        """Float values, in the broadcast shape of the clocks; NaN or infinite where the expression is undefined."""
        self._require_bound()
        clocks = {name: np.asarray(at, dtype=float) for name, at in (("n", n), ("t", t), ("episode", episode))}
        with np.errstate(all="ignore"):
            return evaluate(self.tree, _NUMPY, clocks) + np.zeros(np.broadcast(*clocks.values()).shape)

    def checked(self, what: str, n: Any = 1, t: Any = 1, episode: Any = 1) -> np.ndarray:
        """The same values, or an InputError naming the first that is not in [0, 1]. `what` is "α" or "ε"."""
        values = self(n, t, episode)
        bad = np.flatnonzero(~((values >= 0) & (values <= 1)))
        if not bad.size:
            return values
        clocks = zip(("n", "t", "episode"), np.broadcast_arrays(n, t, episode), strict=True)
        where = " and ".join(f"{name} = {at.flat[bad[0]]:.0f}" for name, at in clocks if name in self.clocks)
        value = values.flat[bad[0]]
        shown = f"{value:.12g}" if np.isfinite(value) else "undefined"
        found = f"{self} is {shown} at {where}" if where else f"it is {shown}"
        raise InputError(f"{what} must lie between 0 and 1, but {found}")

    def exact(self, n: int = 1, t: int = 1, episode: int = 1) -> Fraction | float:
        """The value as a Fraction; as a float if a step on the way is irrational, undefined or enormous."""
        self._require_bound()
        try:
            return _exactly(self.tree, {"n": Fraction(n), "t": Fraction(t), "episode": Fraction(episode)})
        except ArithmeticError:
            return float(self(n, t, episode))

    def to_sympy(self) -> Any:
        """A sympy expression with rational numbers, in positive symbols of which the clocks are integers."""
        import sympy as sp

        operations = COMMON_OPERATIONS | {
            name: getattr(sp, name) for name in ("exp", "log", "sqrt", "floor", "sin", "cos")
        }
        operations |= {"^": sp.Pow, "min": sp.Min, "max": sp.Max, "ceil": sp.ceiling, "==": sp.Eq, "!=": sp.Ne}
        operations |= {"log2": lambda x: sp.log(x, 2), "log10": lambda x: sp.log(x, 10), "pi": lambda: sp.pi}
        operations |= {"number": sp.Rational, "if": lambda test, yes, no: sp.Piecewise((yes, test), (no, True))}
        symbols = {name: sp.Symbol(name, positive=True) for name in self.constants}
        symbols |= {name: sp.Symbol(name, positive=True, integer=True) for name in self.clocks}
        return evaluate(self.tree, operations, symbols)

    def _require_bound(self) -> None:
        if self.constants:
            raise InputError(f"the schedule {self} needs a number in place of {', '.join(sorted(self.constants))}")


def parse_schedule(source: "str | float | Fraction | Schedule") -> Schedule:
    """A schedule from what a person types, such as `1/n^0.7` or `max(0.05, 0.99^episode)`, or from a number."""
    return source if isinstance(source, Schedule) else Schedule(parse(str(source)))


def exact_power(base: Fraction, exponent: Fraction) -> Fraction:
    """base^exponent. Raises ArithmeticError unless that is a rational of manageable size."""
    bits = max(base.numerator.bit_length(), base.denominator.bit_length()) - 1
    if bits * abs(exponent) > _MAX_EXACT_BITS:
        raise OverflowError
    if exponent.denominator > 1 and base != 1:
        if base < 0 or exponent.denominator > bits + 1:
            raise ArithmeticError
        root = Fraction(*(round(part ** (1 / exponent.denominator)) for part in base.as_integer_ratio()))
        if root**exponent.denominator != base:
            raise ArithmeticError
        base = root
    # Powers of 0, 1 and −1 depend on the exponent's sign and parity alone, however long it is.
    whole = exponent.numerator
    return base ** (whole if bits or not whole else (2 - whole % 2) * (1 if whole > 0 else -1))


def _exact_log(value: Fraction, base: int) -> Fraction:
    guess = round(math.log(value.numerator, base) - math.log(value.denominator, base)) if value > 0 else 0
    if Fraction(base) ** guess != value:
        raise ArithmeticError
    return Fraction(guess)


_EXACT = (
    COMMON_OPERATIONS
    | _EQUALITY
    | {"number": Fraction, "min": min, "max": max, "^": exact_power, "sqrt": lambda x: exact_power(x, Fraction(1, 2))}
    | {"floor": lambda x: Fraction(math.floor(x)), "ceil": lambda x: Fraction(math.ceil(x))}
    | {"log2": lambda x: _exact_log(x, 2), "log10": lambda x: _exact_log(x, 10)}
)
_RATIONAL_POINTS = {("exp", 0): 1, ("log", 1): 0, ("sin", 0): 0, ("cos", 0): 1}


def _exactly(tree: Node, clocks: Mapping[str, Fraction]) -> Any:
    op, args = tree
    if op == "name":
        return clocks[args[0]]
    if op == "if":  # the branch not taken may be undefined
        return _exactly(args[1] if _exactly(args[0], clocks) else args[2], clocks)
    operands = [_exactly(child, clocks) for child in tree.children] or args
    if op in _EXACT:
        return _EXACT[op](*operands)
    if (op, *operands) in _RATIONAL_POINTS:
        return Fraction(_RATIONAL_POINTS[op, operands[0]])
    raise ArithmeticError

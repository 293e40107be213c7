"""Expansions for large n. A `Series` Σ c·m *equals* its function from some n on.

Each m is a `Scale` and each c is bounded. What is cut off, like what oscillates, goes into a coefficient that varies
with n, so an expansion bounds its function from both sides. Nothing is ever neglected.
"""

import time
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from math import factorial, inf, prod

from .reals import ONE, ZERO, Real, Undecided, atom, bounded, iv, real
from .scales import CONSTANT, Scale, of_base

TERMS = 4
deadline: ContextVar[float] = ContextVar(
    "deadline", default=inf
)  # in processor time, which a busy machine leaves alone


def series(terms: Iterable[tuple[Scale, Real]]) -> "Series":
    totals: dict[Scale, Real] = {}
    for scale, factor in terms:
        if time.thread_time() > deadline.get():
            raise Undecided("it is too intricate to expand in the time allowed")
        totals[scale] = totals.get(scale, ZERO) + factor
    ordered = sorted((term for term in totals.items() if term[1]), key=lambda term: term[0], reverse=True)
    if len(ordered) > TERMS + 1:
        ordered[TERMS:] = [(ordered[TERMS][0], bounded())]
    return Series(tuple(ordered))


def constant(value: Real) -> "Series":
    return series([(CONSTANT, value)])


@dataclass(frozen=True)
class Series:
    terms: tuple[tuple[Scale, Real], ...]  # largest scale first

    def __add__(self, other: "Series") -> "Series":
        return series(self.terms + other.terms)

    def __neg__(self) -> "Series":
        return Series(tuple((scale, -factor) for scale, factor in self.terms))

    def __sub__(self, other: "Series") -> "Series":
        return self + -other

    def __mul__(self, other: "Series") -> "Series":
        return series((m * k, a * b) for m, a in self.terms for k, b in other.terms)

    def __truediv__(self, other: "Series") -> "Series":
        return self * other.inverse()

    @property
    def value(self) -> Real | None:
        """The single coefficient, if no scale but the constant one appears."""
        return None if any(scale != CONSTANT for scale, _ in self.terms) else self.coefficient(CONSTANT)

    def coefficient(self, scale: Scale) -> Real:
        return dict(self.terms).get(scale, ZERO)

    def parts(self) -> tuple["Series", Real, "Series"]:
        """The terms that grow, the bounded one, and those that vanish."""
        large = Series(tuple(term for term in self.terms if term[0] > CONSTANT))
        return large, self.coefficient(CONSTANT), Series(tuple(term for term in self.terms if term[0] < CONSTANT))

    def at_least(self) -> Scale | None:
        """A scale, some positive multiple of which the function eventually exceeds."""
        for scale, factor in self.terms:
            if factor.sign == 1:
                return scale
            if not factor.nonnegative:
                break
        return None

    @property
    def nonnegative(self) -> bool:
        return self.at_least() is not None or all(factor.nonnegative for _, factor in self.terms)

    @property
    def sign(self) -> int | None:
        return 0 if not self.terms else 1 if self.at_least() else -1 if (-self).at_least() else None

    def _factored(self) -> tuple[Scale, Real, "Series"]:
        """(m, c, ε) such that the function is c·m·(1 + ε), with ε → 0."""
        scale, factor = self.terms[0] if self.terms else (CONSTANT, ZERO)
        inverse = factor.inverse()
        return scale, factor, series((m / scale, c * inverse) for m, c in self.terms[1:])

    def taylor(self, coefficient: Callable[[int], Real]) -> "Series":
        """g(self), given the Taylor coefficients of g at 0, for a series that vanishes."""
        total, power = constant(coefficient(0)), constant(ONE)
        for k in range(1, TERMS):
            power *= self
            total += constant(coefficient(k)) * power
        return total + series((scale ** real(TERMS), bounded()) for scale, _ in self.terms[:1])

    def inverse(self) -> "Series":
        scale, factor, small = self._factored()
        return series([(scale**-ONE, factor.inverse())]) * small.taylor(lambda k: real((-1) ** k))

    def log(self) -> "Series":
        first = self.terms[0][1].log() if self.terms else ZERO.log()
        scale, _, small = self._factored()
        growing = series((of_base(base), factor) for base, factor in scale.logarithm)
        return growing + constant(first) + small.taylor(lambda k: real(Fraction(-((-1) ** k), k) if k else 0))

    def exp(self) -> "Series":
        large, middle, small = self.parts()
        if any(factor.varies for _, factor in large.terms):
            return series([(large._exp_at_most(), bounded(iv.mpf([0, "inf"])))])
        scale = Scale(frozenset((m.as_base(), factor) for m, factor in large.terms))
        return series([(scale, middle.exp())]) * small.taylor(lambda k: real(Fraction(1, factorial(k))))

    def _exp_at_most(self) -> Scale:
        """A scale above exp(self), where self grows at a rate that varies with n."""
        scale, factor = self.terms[0]
        top = factor.interval.b
        if not abs(top) < 1e300:
            raise Undecided("an exponent varies too much")
        # Rounded up by a margin that swallows the lower terms.
        return Scale(frozenset({(scale.as_base(), real(Fraction(float((top + abs(top) / 1000 + 1e-300).mid))))}))

    def power(self, exponent: Real) -> "Series":
        """A power whose exponent does not vary with n."""
        whole = exponent.rational
        if whole is not None and whole.denominator == 1 and abs(whole) <= 8:
            return prod([self.inverse() if whole < 0 else self] * abs(int(whole)), start=constant(ONE))
        if not self.terms and exponent.sign == 1:
            return self
        if self.terms and self.terms[0][1].sign is None and self.nonnegative and exponent.sign == 1:
            return series([(self.terms[0][0] ** exponent, bounded(iv.mpf([0, "inf"])))])
        scale, factor, small = self._factored()

        def binomial(k: int) -> Real:
            return reduce(lambda c, j: c * (exponent - real(j)) * real(Fraction(1, j + 1)), range(k), ONE)

        return series([(scale**exponent, factor.power(exponent))]) * small.taylor(binomial)

    def __abs__(self) -> "Series":
        if self.nonnegative or (-self).nonnegative:
            return self if self.nonnegative else -self
        (scale, factor), *others = self.terms
        size = atom(("abs", factor), abs(factor.interval), varies=factor.varies)
        return series([(scale, bounded(iv.mpf([0, "inf"])) if others else size)])

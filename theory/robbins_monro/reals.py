"""Coefficients whose sign is either proved or admitted to be unknown.

A `Real` is a polynomial, with rational coefficients, in `Atom`s. An atom is anything else: log 2, a constant that
the user named, or a bounded function of n such as sin n. Equal atoms cancel exactly, and signs come from interval
arithmetic, so rounding cannot carry an exponent across a boundary.
"""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from math import prod
from typing import Any

from mpmath.ctx_iv import MPIntervalContext

from ...algorithms.schedules import exact_power

iv: Any = MPIntervalContext()
iv.prec = 400
ANYTHING = iv.mpf(["-inf", "inf"])

_MAX_TERMS = 8
_MAX_BITS = 4000
_MAX_EXPONENT = 10**6


class Undecided(Exception):
    """The argument cannot go on. The message says why."""


@dataclass(frozen=True)
class Atom:
    """A bounded quantity within `interval`. `positive` adds that it is bounded away from 0."""

    key: Hashable
    interval: Any = field(compare=False)
    varies: bool = field(compare=False)
    positive: bool = field(compare=False)


Product = frozenset[tuple[Atom, int]]


def atom(key: Hashable, interval: Any, *, varies: bool, positive: bool = False) -> "Real":
    if positive and interval.a < 0:
        interval = iv.mpf([0, interval.b])
    return Real(frozenset({(frozenset({(Atom(key, interval, varies, positive or interval.a > 0), 1)}), Fraction(1))}))


def bounded(interval: Any = ANYTHING) -> "Real":
    """Some bounded function of n, unrelated to any other."""
    return atom(object(), interval, varies=True)


def real(value: Fraction | int) -> "Real":
    return _collected([(frozenset(), Fraction(value))])


def _collected(terms: Iterable[tuple[Product, Fraction]]) -> "Real":
    totals: dict[Product, Fraction] = {}
    for product, factor in terms:
        totals[product] = totals.get(product, 0) + factor
    result = Real(frozenset(term for term in totals.items() if term[1]))
    large = any(max(map(abs, factor.as_integer_ratio())).bit_length() > _MAX_BITS for factor in totals.values())
    return result.opaque() if large or len(result.terms) > _MAX_TERMS else result


def _times(left: Product, right: Product) -> Product:
    powers = dict(left)
    for base, power in right:
        powers[base] = powers.get(base, 0) + power
    return frozenset(item for item in powers.items() if item[1])


def _raised(base: Atom, power: int) -> Any:
    if power > 0:
        return base.interval**power
    low, high = base.interval.a, base.interval.b  # positive, although the interval may touch 0
    return iv.mpf([(1 / high).a, (1 / low).b if low > 0 else "inf"]) ** -power


@dataclass(frozen=True)
class Real:
    terms: frozenset[tuple[Product, Fraction]]

    def __bool__(self) -> bool:
        """False only for what cancels to exactly 0."""
        return bool(self.terms)

    def __add__(self, other: "Real") -> "Real":
        return _collected([*self.terms, *other.terms])

    def __neg__(self) -> "Real":
        return Real(frozenset((product, -factor) for product, factor in self.terms))

    def __sub__(self, other: "Real") -> "Real":
        return self + -other

    def __mul__(self, other: "Real") -> "Real":
        left, right = self._cancelling(other), other._cancelling(self)
        return _collected((_times(p, q), a * b) for p, a in left.terms for q, b in right.terms)

    def _cancelling(self, other: "Real") -> "Real":
        """A sum as one atom if the other factor holds that atom, so that log 10 / log 10 = 1."""
        held = len(self.terms) > 1 and any(base.key in (self, -self) for p, _ in other.terms for base, _ in p)
        return self.opaque() if held else self

    def __str__(self) -> str:
        if self.interval.delta > 1e-30:
            return "-C" if self.sign == -1 else "C"
        return f"{float(self.interval.mid):.{4 if self.rational is None else 15}g}"

    @cached_property
    def rational(self) -> Fraction | None:
        return None if any(product for product, _ in self.terms) else sum((f for _, f in self.terms), Fraction(0))

    @cached_property
    def varies(self) -> bool:
        return any(base.varies for product, _ in self.terms for base, _ in product)

    @cached_property
    def interval(self) -> Any:
        parts = (
            prod((_raised(*power) for power in product), start=iv.mpf(factor.numerator) / factor.denominator)
            for product, factor in self.terms
        )
        return sum(parts, iv.mpf(0))

    @cached_property
    def sign(self) -> int | None:
        """1 or −1 if it is bounded away from 0, 0 if it is exactly 0, and otherwise None."""
        if self.rational is not None:
            return (self.rational > 0) - (self.rational < 0)
        low, high = self.interval.a, self.interval.b
        if low > 0 or high < 0:
            return 1 if low > 0 else -1
        for sign in (1, -1):  # a named constant is positive, though no interval separates it from 0
            strict = {term for term in self.terms if term[1] * sign > 0 and all(base.positive for base, _ in term[0])}
            if strict and (Real(self.terms - strict).interval * sign).a >= 0:
                return sign
        return None

    @property
    def nonnegative(self) -> bool:
        return self.sign in (0, 1) or (self.sign is None and self.interval.a >= 0)

    def opaque(self) -> "Real":
        """The same quantity as a single atom, which stops polynomials from growing."""
        if self.sign == -1:
            return -(-self).opaque()
        return atom(self, self.interval, varies=self.varies, positive=self.sign == 1)

    def inverse(self) -> "Real":
        if not self.sign:
            raise Undecided("it divides by something that may come close to 0")
        (product, factor), *others = self.terms
        if others or not all(base.positive for base, _ in product):
            return self.opaque().inverse()
        return Real(frozenset({(frozenset((base, -power) for base, power in product), 1 / factor)}))

    def power(self, exponent: "Real") -> "Real":
        """A power of a positive quantity."""
        if self.rational is not None and exponent.rational is not None:
            with suppress(ArithmeticError):
                return real(exact_power(self.rational, exponent.rational))
        return (exponent * self.log()).exp()

    def exp(self) -> "Real":
        if not self:
            return real(1)
        low, high = self.interval.a, self.interval.b  # enormous exponents are slow, so widen the interval instead
        low = 0 if low < -_MAX_EXPONENT else iv.exp(min(low, _MAX_EXPONENT)).a
        high = "inf" if high > _MAX_EXPONENT else iv.exp(max(high, -_MAX_EXPONENT)).b
        return atom(("exp", self), iv.mpf([low, high]), varies=self.varies, positive=True)

    def log(self) -> "Real":
        """Of a rational, a sum over its small primes, so that log 4 = 2·log 2 exactly."""
        if self.sign != 1:
            raise Undecided("it takes the logarithm or a power of something that may not be positive")
        if self.rational is None:
            return atom(("log", self), iv.log(self.interval), varies=self.varies)
        return _log_whole(self.rational.numerator) - _log_whole(self.rational.denominator)


def _log_whole(whole: int) -> Real:
    total = real(0)
    for factor in (2, 3, 5, 7, 0):
        factor, count = factor or whole, 0
        while factor > 1 and whole % factor == 0:
            whole, count = whole // factor, count + 1
        if count:
            total += real(count) * atom(("log", factor), iv.log(factor), varies=False)
    return total


ZERO, ONE = real(0), real(1)
PI = atom("pi", +iv.pi, varies=False)

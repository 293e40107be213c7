"""From a schedule's tree to its expansions for large n, case by case.

What is periodic, such as (−1)ⁿ, is settled by taking each remainder of n on its own. A condition that never settles
is followed both ways. sin and cos lie in [−1, 1], and floor(u) is u less something in [0, 1].
"""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from math import factorial, floor

from ...algorithms.expressions import CLOCKS, Node
from .reals import ONE, PI, ZERO, Real, Undecided, atom, bounded, iv, real
from .scales import CONSTANT, LINEAR
from .series import Series, constant, series

MAX_PERIOD = 120
MAX_FORKS = 6

_SIGNS = {"<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}, "==": {0}, "!=": {-1, 1}}
_DIRECT = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "neg": operator.neg},
    **{"abs": abs, "exp": Series.exp, "log": Series.log, "sqrt": lambda u: u.power(real(Fraction(1, 2)))},
    "log2": lambda u: u.log() / constant(real(2).log()),
    "log10": lambda u: u.log() / constant(real(10).log()),
    "pi": lambda: constant(PI),
}


class _LongerPeriod(Exception):
    """The period, as the only argument, with which to start again."""


class _Fork(Exception):
    """The part of the tree, as the only argument, that goes one way for some n and the other way for others."""


@dataclass(frozen=True)
class Case:
    """The large n that leave this remainder and make these choices.

    With a `window` (θ, sign), only those among them where sin θ and cos θ both lie in sign·[0.6, 0.8]. For θ linear in
    n with a rational slope, θ/2π is an irrational rotation, so such n recur with bounded gaps.
    """

    period: int = 1
    remainder: int = 0
    window: tuple[Node, int] | None = None
    choices: tuple[tuple[Node, bool], ...] = ()

    def expansions(self, tree: Node) -> list[Series]:
        """One series for each way that the unsettled conditions can go."""
        try:
            return [self.expand(tree)]
        except _Fork as fork:
            if len(self.choices) == MAX_FORKS:
                raise Undecided("too many of its conditions never settle") from None
            ways = (replace(self, choices=(*self.choices, (fork.args[0], way))) for way in (True, False))
            return [found for way in ways for found in way.expansions(tree)]

    def expand(self, tree: Node) -> Series:
        op, args = tree
        if op == "number":
            return constant(real(args[0]))
        if op == "name":
            named = atom(tree, iv.mpf([0, "inf"]), varies=False, positive=True)
            return series([(LINEAR, ONE)]) if args[0] in CLOCKS else constant(named)
        if op == "if":
            return self.expand(args[1] if self.holds(args[0]) else args[2])
        operands = [self.expand(arg) for arg in args]
        if op in _DIRECT:
            return _DIRECT[op](*operands)
        methods = {"^": self.power, "%": self.modulo, "min": self.extreme, "max": self.extreme}
        methods |= {"floor": self.rounded, "ceil": self.rounded, "sin": self.wave, "cos": self.wave}
        return methods[op](tree, *operands)

    def choice(self, tree: Node) -> bool:
        if tree not in dict(self.choices):
            raise _Fork(tree)
        return dict(self.choices)[tree]

    def holds(self, tree: Node) -> bool:
        if tree.op in ("and", "or"):
            return (all if tree.op == "and" else any)(map(self.holds, tree.args))
        sign = (self.expand(tree.args[0]) - self.expand(tree.args[1])).sign
        return self.choice(tree) if sign is None else sign in _SIGNS[tree.op]

    def extreme(self, tree: Node, left: Series, right: Series) -> Series:
        larger = tree.op == "max"
        if (left - right).nonnegative or (right - left).nonnegative:
            return left if (left - right).nonnegative == larger else right
        if len(scales := {scale for scale, _ in left.terms + right.terms}) > 1:
            return left if self.choice(tree) else right
        scale, pick = scales.pop(), max if larger else min
        x, y = left.coefficient(scale), right.coefficient(scale)
        interval = iv.mpf([pick(x.interval.a, y.interval.a), pick(x.interval.b, y.interval.b)])
        positive = (any if larger else all)(side.sign == 1 for side in (x, y))
        return series([(scale, atom((tree.op, x, y), interval, varies=x.varies or y.varies, positive=positive))])

    def residue(self, u: Series, modulus: Fraction) -> Fraction | None:
        """u mod `modulus`, if u is linear in n with rational coefficients and the period is not too long."""
        slope, offset = u.coefficient(LINEAR).rational, u.coefficient(CONSTANT).rational
        if slope is None or offset is None or any(scale not in (LINEAR, CONSTANT) for scale, _ in u.terms):
            return None
        if (factor := (slope * self.period / modulus).denominator) == 1:
            return (slope * self.remainder + offset) % modulus
        if self.period * factor <= MAX_PERIOD:
            raise _LongerPeriod(self.period * factor)
        return None

    def modulo(self, tree: Node, u: Series, divisor: Series) -> Series:
        if divisor.sign != 1:
            raise Undecided("it takes a remainder by something that may not be positive")
        modulus = divisor.value.rational if divisor.value else None
        if modulus and (known := self.residue(u, modulus)) is not None:
            return constant(real(known))
        return divisor * constant(atom(tree, iv.mpf([0, 1]), varies=True))

    def power(self, tree: Node, base: Series, exponent: Series) -> Series:
        if base.sign == -1:
            parity = self.residue(exponent, Fraction(2))
            if parity not in (0, 1) and tree.args[1].op not in ("floor", "ceil"):
                raise Undecided("it raises a negative number to a power that may not be whole")
            sign = real(1 - 2 * parity) if parity in (0, 1) else bounded(iv.mpf([-1, 1]))
            return constant(sign) * self.power(tree, -base, exponent)
        if exponent.value is not None and not exponent.value.varies:
            return base.power(exponent.value)
        return (exponent * base.log()).exp()

    def rounded(self, tree: Node, u: Series) -> Series:
        down = 1 if tree.op == "floor" else -1  # ceil(u) = −floor(−u)
        u = constant(real(down)) * u
        whole = _settled_floor(u)
        rest = atom(tree, iv.mpf([0, 1]), varies=u.value is None or u.value.varies)
        return constant(real(down)) * (u - constant(rest) if whole is None else constant(real(whole)))

    def wave(self, tree: Node, u: Series) -> Series:
        quarters = int(tree.op == "cos")  # cos u = sin(u + π/2), and each derivative adds another π/2
        if (turns := self.residue(u / constant(PI), Fraction(2))) is not None:
            return constant(_sine(real(turns) * PI, quarters))
        large, middle, small = u.parts()
        if not large.terms:
            return small.taylor(lambda k: _sine(middle, quarters + k) * real(Fraction(1, factorial(k))))
        rotates = [scale for scale, _ in large.terms] == [LINEAR] and large.terms[0][1].rational is not None
        if self.window and self.window[0] == tree.args[0] and rotates and not middle.varies and not small.terms:
            return constant(real(self.window[1]) * atom((tree, "window"), iv.mpf(["0.6", "0.8"]), varies=True))
        return constant(atom(tree, iv.mpf([-1, 1]), varies=True))


def _settled_floor(u: Series) -> int | None:
    """The value at which floor(u) stays, if it can be shown to."""
    large, middle, _ = u.parts()
    if large.terms or not abs(middle.interval).b < 1e15:
        return None
    guess = floor(float(middle.interval.mid))
    for whole in (guess, guess - 1):
        if (u - constant(real(whole))).nonnegative and (constant(real(whole + 1)) - u).sign == 1:
            return whole
    return None


def _sine(angle: Real, quarters: int) -> Real:
    """sin(angle + quarters·π/2), exactly where that is 0 or ±1."""
    right_angles = (angle * real(2) * PI.inverse()).rational
    if right_angles is not None and right_angles.denominator == 1:
        return (ZERO, ONE, ZERO, -ONE)[(int(right_angles) + quarters) % 4]
    function = iv.cos if quarters % 2 else iv.sin
    interval = function(angle.interval) if abs(angle.interval).b < 1e100 else iv.mpf([-1, 1])
    return real((-1) ** (quarters // 2)) * atom(("sin", angle, quarters % 2), interval, varies=angle.varies)


def classes(tree: Node, period: int = 1) -> list[list[Series]]:
    """For each remainder of n, the expansions of which one holds at each large n. Together they cover every n."""
    try:
        return [Case(period, remainder).expansions(tree) for remainder in range(period)]
    except _LongerPeriod as longer:
        return classes(tree, longer.args[0])


def windows(tree: Node, period: int) -> Iterator[list[Series]]:
    """The same for further sets of n with bounded gaps, on which a sine keeps clear of 0."""
    angles = dict.fromkeys(part.args[0] for part in tree.walk() if part.op in ("sin", "cos"))
    for case in (Case(period, r, (angle, sign)) for angle in angles for sign in (1, -1) for r in range(period)):
        try:
            yield case.expansions(tree)
        except (Undecided, _LongerPeriod):
            continue

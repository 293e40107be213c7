"""Orders of growth, such as 1/(n·log n) or exp(−√n), and the Bertrand test of their sums.

Write ℓ₀ = n, ℓ₁ = log n, ℓ₂ = log log n and so on. A `Scale` is exp(Σ c·b), where each c is a constant and each
base b tends to infinity: either ℓₖ, stored as the integer k, or another scale. So n^p is exp(p·ℓ₁). Of two different
bases one outgrows the other, hence the largest base of a scale says whether it tends to 0 or to infinity.
"""

from dataclasses import dataclass
from functools import cmp_to_key, lru_cache

from .reals import ONE, ZERO, Real, Undecided


@dataclass(frozen=True)
class Scale:
    logarithm: frozenset[tuple["int | Scale", Real]] = frozenset()

    def __mul__(self, other: "Scale") -> "Scale":
        total = dict(self.logarithm)
        for base, factor in other.logarithm:
            total[base] = total.get(base, ZERO) + factor
        return Scale(frozenset(item for item in total.items() if item[1]))

    def __pow__(self, exponent: Real) -> "Scale":
        return Scale(frozenset((base, factor * exponent) for base, factor in self.logarithm if exponent))

    def __truediv__(self, other: "Scale") -> "Scale":
        return self * other**-ONE

    def __lt__(self, other: "Scale") -> bool:
        """Whether self/other tends to 0."""
        return _growth(self / other) < 0

    def as_base(self) -> "int | Scale":
        (base, factor), *others = self.logarithm
        return base - 1 if isinstance(base, int) and base > 0 and factor == ONE and not others else self

    @property
    def depth(self) -> int:
        """The largest k of any ℓₖ within."""
        return max((base if isinstance(base, int) else base.depth for base, _ in self.logarithm), default=0)

    def summable(self) -> bool:
        """Compare with 1/(n·log n·log log n⋯), whose sum diverges, taken one level deeper than this scale goes.

        A scale below that one is below it by a power of one of its factors at least, and then the sum converges.
        """
        return self < Scale(frozenset((level, -ONE) for level in range(1, self.depth + 2)))

    def written(self, clock: str) -> str:
        above, below = [], []
        for base, factor in sorted(self.logarithm, key=lambda item: _largest_last(item[0]), reverse=True):
            if isinstance(base, Scale) or base == 0:
                above.append(f"exp({factor}*{of_base(base).written(clock)})".replace("(-1*", "(-").replace("(1*", "("))
                continue
            size = -factor if factor.sign == -1 else factor
            name = "log(" * (base - 1) + clock + ")" * (base - 1)
            (below if factor.sign == -1 else above).append(name if size == ONE else f"{name}^{size}")
        divisor = f"/({'*'.join(below)})" if len(below) > 1 else "".join(f"/{part}" for part in below)
        return ("*".join(above) or "1") + divisor


def of_base(base: "int | Scale") -> Scale:
    return Scale(frozenset({(base + 1, ONE)})) if isinstance(base, int) else base


def _compare(left: "int | Scale", right: "int | Scale") -> int:
    if isinstance(left, int) and isinstance(right, int):
        return right - left
    return _growth(of_base(left) / of_base(right))


_largest_last = cmp_to_key(_compare)


@lru_cache(maxsize=4096)
def _growth(scale: Scale) -> int:
    if not scale.logarithm:
        return 0
    sign = max(scale.logarithm, key=lambda item: _largest_last(item[0]))[1].sign
    if sign is None:
        raise Undecided("an exponent cannot be told apart from a boundary case")
    return sign


CONSTANT, LINEAR = Scale(), of_base(0)

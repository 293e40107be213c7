"""How slow a schedule is: the visits that it needs on the easiest problem there is.

One state loops to itself with reward 0 and no noise, and Q starts at 1. After n visits the error is exactly
∏(1 − (1−γ)·α_k). With α = 1/n it falls like n^−(1−γ), the slowness that Even-Dar and Mansour (2003) analyse.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from mpmath.ctx_mp import MPContext

from ...algorithms.errors import InputError
from ...algorithms.expressions import Node
from ...algorithms.schedules import COMMON_OPERATIONS, Schedule, evaluate

COUNTED = 100_000  # visits multiplied out one by one; beyond them the sum of logarithms is integrated
_DECADES = 300
_POINTS_A_DECADE = 8
_OPERATIONS = 15_000  # a long expression is followed less far, to keep the answer prompt

_mp: Any = MPContext()
_mp.dps = _DECADES + 30  # 1 − exp(−1/n) must survive the subtraction


@dataclass(frozen=True)
class Pace:
    """After `visits` the error is `error`. That is the first visit to reach the target, if `reached`."""

    visits: float
    error: float
    reached: bool

    def __str__(self) -> str:
        count = (
            f"{self.visits:,.0f}"
            if self.visits <= COUNTED
            else f"{self.visits:.1e}".replace("e+0", "e").replace("e+", "e")
        )
        if not self.reached:
            return f"more than {count} visits (the error is then still {self.error:.3g})"
        return f"{'about ' * (self.visits > COUNTED)}{count} visit{'s' * (self.visits != 1)}"


def self_loop_error(schedule: Schedule, gamma: float, visits: int) -> np.ndarray:
    """The error after each of the first visits, with α capped at 1. Every clock counts those visits."""
    n = np.arange(1, visits + 1)
    return np.cumprod(1 - (1 - gamma) * np.minimum(schedule(n, n, n), 1))


def pace(schedule: Schedule, gamma: float, target: float = 0.1) -> Pace | None:
    """The visits until the error is at most `target`; None for step sizes that are unknown, negative or undefined."""
    if not 0 <= gamma < 1:
        raise InputError(f"the pace of a schedule needs 0 ≤ γ < 1, not {gamma}")
    n = np.arange(1, COUNTED + 1)
    if schedule.constants or not (schedule(n, n, n) >= 0).all():
        return None
    errors = self_loop_error(schedule, gamma, COUNTED)
    reached = np.flatnonzero(errors <= target * (1 + COUNTED * np.finfo(float).eps))
    if reached.size:
        return Pace(int(reached[0]) + 1, float(errors[reached[0]]), True)
    counted = Pace(COUNTED, float(errors[-1]), False)
    return counted if _oscillates(schedule.tree) else _integrated(schedule, gamma, target, counted)


def _oscillates(tree: Node) -> bool:
    """Samples of these say nothing about the values between them."""
    return any(
        part.op in ("sin", "cos", "%", "==", "!=") or (part.op == "^" and part.args[0].op == "neg")
        for part in tree.walk()
    )


def _integrated(schedule: Schedule, gamma: float, target: float, last: Pace) -> Pace:
    """Carry on by the midpoint rule in log n, which is exact for α = c/n."""
    width, size = math.log(10) / _POINTS_A_DECADE, len(list(schedule.tree.walk()))
    for _ in range(min(_POINTS_A_DECADE * round(_DECADES - math.log10(COUNTED)), _OPERATIONS // size)):
        n = _mp.mpf(last.visits * math.exp(width / 2))
        try:
            alpha = min(evaluate(schedule.tree, _PRECISE, dict.fromkeys(schedule.clocks, n)), 1)
        except (ArithmeticError, TypeError):  # a complex value cannot be ordered
            break
        if not alpha >= 0:
            break
        fall = float(-n * _mp.log1p(-(1 - gamma) * alpha))  # of the error's logarithm, per unit of log n
        if fall * width >= (needed := math.log(last.error / target)):
            return Pace(last.visits * math.exp(needed / fall), target, True)
        last = Pace(last.visits * math.exp(width), last.error * math.exp(-fall * width), False)
    return last


def _exp(x: Any) -> Any:
    if x > 1e9:
        raise OverflowError
    return _mp.exp(x) if x > -1e9 else _mp.zero


_PRECISE: dict[str, Any] = {}
_PRECISE |= COMMON_OPERATIONS | {name: getattr(_mp, name) for name in ("log", "log10", "sqrt", "floor", "ceil")}
_PRECISE |= {"exp": _exp, "min": min, "max": max, "log2": lambda x: _mp.log(x, 2), "pi": lambda: +_mp.pi}
_PRECISE |= {"^": lambda x, y: x**y if abs(y) < 100 else _exp(y * _mp.log(x))}
_PRECISE |= {"number": lambda x: _mp.mpf(x.numerator) / x.denominator, "if": lambda test, yes, no: yes if test else no}

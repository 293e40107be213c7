"""Do the step sizes meet the Robbins–Monro conditions, Σα = ∞ and Σα² < ∞? Yes, no, or undecided, with the reason.

α is bounded from both sides for large n and compared with the Bertrand scale 1/(n·log n⋯). A summable bound from
above proves convergence. A bound from below that is not summable proves divergence, even if it holds only on a set
of n with bounded gaps, since scales are monotone. No finite run of values is ever taken as evidence.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ...algorithms.errors import InputError
from ...algorithms.schedules import Schedule, parse_schedule
from .expansion import classes, windows
from .reals import Undecided, real
from .scales import CONSTANT, Scale
from .series import Series, deadline

SECONDS = 2.0
_SAMPLED = np.unique(np.concatenate([np.arange(1, 10_001), np.geomspace(10_001, 1e12, 400).round()]))


@dataclass(frozen=True)
class Decision:
    """None means undecided. The verdicts are about the tail; `notes` tells of bad early values and the like."""

    schedule: Schedule
    sum_diverges: bool | None
    sum_reason: str
    squares_converge: bool | None
    squares_reason: str
    negative: bool = False  # for infinitely many n
    notes: tuple[str, ...] = ()

    @property
    def robbins_monro(self) -> bool | None:
        if self.negative or False in (self.sum_diverges, self.squares_converge):
            return False
        return self.sum_diverges and self.squares_converge


def decide(source: str | float | Fraction | Schedule) -> Decision:
    """Decide a schedule such as `1/n^0.7`. Letters without a value stand for any positive constants."""
    schedule = parse_schedule(source)
    notes = _notes(schedule)
    token = deadline.set(time.thread_time() + SECONDS)
    try:
        return _compared(schedule, notes)
    except Undecided as obstacle:
        reason = _undecided(schedule, str(obstacle))
        return Decision(schedule, None, reason, None, reason, notes=notes)
    finally:
        deadline.reset(token)


def power_law(schedule: Schedule) -> tuple[float, float] | None:
    """(c, ω) if α is asymptotic to c/n^ω, in the visit count."""
    if schedule.clocks != {"n"} or decide(schedule).robbins_monro is None:
        return None
    [first, *others] = [expansion for ways in classes(schedule.tree) for expansion in ways]
    if others or not first.terms:
        return None
    scale, factor = first.terms[0]
    powers = dict(scale.logarithm)
    if powers.keys() != {1} or factor.interval.delta > 1e-9:
        return None
    return float(factor.interval.mid), -float(powers[1].interval.mid)


def _compared(schedule: Schedule, notes: tuple[str, ...]) -> Decision:
    if len(schedule.clocks) > 1:
        raise Undecided("how its clocks advance together depends on the model and the behaviour")
    cover = classes(schedule.tree)
    every = [expansion for ways in cover for expansion in ways]
    recurring = cover + list(windows(schedule.tree, len(cover)))
    squares, squares_reason = _converges(schedule, every, recurring, power=2)
    total, sum_reason = _converges(schedule, every, recurring, power=1)
    negative = any(all(expansion.sign == -1 for expansion in ways) for ways in recurring)
    if negative and not total:
        total, sum_reason = None, "α is negative again and again, and a step size must not be."
    elif total is False and not all(expansion.nonnegative for expansion in every):
        total, sum_reason = None, _undecided(schedule, "α may be negative, so terms may cancel")
    return Decision(
        schedule, None if total is None else not total, sum_reason, squares, squares_reason, negative, notes
    )


def _converges(
    schedule: Schedule, every: list[Series], recurring: list[list[Series]], power: int
) -> tuple[bool | None, str]:
    """Whether Σ|α|^power is finite, and why."""
    clock, term = min(schedule.clocks, default="n"), "α²" if power == 2 else "α"
    if not any(expansion.terms for expansion in every):
        return True, f"α is 0 from some {clock} on."
    with suppress(Undecided):
        upper = max(expansion.terms[0][0] for expansion in every if expansion.terms) ** real(power)
        if upper.summable():
            return True, f"{term} is eventually at most a multiple of {upper.written(clock)}, {_rule(upper, clock)}."
    for ways in recurring:
        scales = [scale for expansion in ways if (scale := abs(expansion).at_least())]
        with suppress(Undecided):
            if len(scales) == len(ways) and not (lower := min(scales) ** real(power)).summable():
                size = "a positive constant" if lower == CONSTANT else f"a multiple of {lower.written(clock)}"
                when = "eventually" if len(recurring) == 1 else f"for a fixed share of all {clock},"
                return False, f"{term} is{',' * (len(recurring) > 1)} {when} at least {size}, {_rule(lower, clock)}."
    return None, _undecided(schedule, f"the bounds found on {term} do not settle it")


def _rule(scale: Scale, clock: str) -> str:
    """The textbook fact that settles the sum of a scale."""
    if not scale < CONSTANT:
        return "so it does not even tend to 0"
    powers = dict(scale.logarithm)
    if any(not isinstance(base, int) or base == 0 for base in powers):
        return "whose sum " + ("is finite" if scale.summable() else "diverges")
    if powers.get(1) != real(-1) or len(powers) == 1:
        return f"and Σ 1/{clock}^p is finite only for p > 1"
    if powers.get(2) != real(-1) or len(powers) == 2:
        return f"and Σ 1/({clock}*log({clock})^q) is finite only for q > 1"
    return f"whose sum {'is finite' if scale.summable() else 'diverges'} by Bertrand's test"


def _undecided(schedule: Schedule, obstacle: str) -> str:
    hint = f" It may depend on {', '.join(sorted(schedule.constants))}: give a number." if schedule.constants else ""
    return f"{obstacle[0].upper() if obstacle[0].isascii() else obstacle[0]}{obstacle[1:]}.{hint}"


def _notes(schedule: Schedule) -> tuple[str, ...]:
    if schedule.constants and not schedule.clocks:
        raise InputError(f"the schedule {schedule} has no clock in it: count visits with n, or give a number")
    notes = []
    if schedule.constants:
        notes.append(f"{', '.join(sorted(schedule.constants))}: taken as any positive constant.")
    elif len(schedule.clocks) <= 1:
        if not np.isfinite(schedule(_SAMPLED, _SAMPLED, _SAMPLED)).any():
            raise InputError(f"the schedule {schedule} has no finite value")
        try:
            schedule.checked("α", _SAMPLED, _SAMPLED, _SAMPLED)
        except InputError as outside:
            notes.append(f"{outside}. The verdict is about the tail alone.")
    for clock in sorted(schedule.clocks - {"n"}):
        notes.append(
            f"The sums run over {clock}, but the theorems need them along each pair's own visits. A pair that is "
            f"tried ever more rarely can have a finite Σα; counting visits with n avoids that."
        )
    return tuple(notes)

"""The wrong answers that known slips would give to a problem."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

from ...algorithms.errors import InputError
from ...algorithms.mdp import Outcome
from ...algorithms.rules import Number
from ..faults import FAULTS
from ..learners.reading import REFERENCES, Reading, best, expected, taken
from .problem import METHODS, TRACES, Problem
from .sheets import Entry
from .sweeps import Backup, Plan, Sweeping
from .updates import CHOICES, Run

SINGLE_SLIPS_UP_TO = 20  # steps; in longer problems a slip at one step is too likely to fit by chance


@dataclass(frozen=True)
class Mistake:
    """`run(places=…)` works the problem with this slip. A `common` one is the first that its fault lists."""

    fault: str
    message: str
    run: Callable[..., Run | Sweeping]
    common: bool = False
    step: int | None = None

    def table(self, places: int | None = None) -> dict[Entry, Number] | None:
        """None if the slip cannot be made on this problem, as when it reads an entry that is not there."""
        try:
            return self.run(places=places).result()
        except (LookupError, ArithmeticError, InputError):
            return None


def mistakes(problem: Problem | Plan) -> Iterator[Mistake]:
    """The likeliest first."""
    if isinstance(problem, Plan):
        yield from _sweep_mistakes(problem)
        return
    slips = [*_other_algorithms(problem), *_catalogued(problem)]
    for fault, message, reading, common in slips:
        picks = reading.next_value is not problem.reading.next_value and fault != "wrong-algorithm"
        for choice in CHOICES if picks else CHOICES[:1]:
            yield Mistake(fault, message, partial(Run, problem, reading, choice=choice), common and choice == -1)
    stale = "next values are read from the initial table, not from the one updated so far"
    yield Mistake("wrong-update", stale, partial(Run, problem, stale=True))
    if 1 < len(problem.steps) <= SINGLE_SLIPS_UP_TO:
        for fault, message, reading, _ in slips:
            for step in range(1, len(problem.steps) + 1) if reading.visits == problem.reading.visits else ():
                yield Mistake(fault, message, partial(Run, problem, reading, only=step), step=step)


def _catalogued(problem: Problem) -> Iterator[tuple[str, str, Reading, bool]]:
    right = problem.reading
    for fault in FAULTS.values():
        slips: list[Any] = [slip for slip in fault.slips if hasattr(slip, "of") and slip.applies(right)]
        for rank, slip in enumerate(slips):
            yield fault.id, slip.message, slip.of(right), rank == 0


def _other_algorithms(problem: Problem) -> Iterator[tuple[str, str, Reading, bool]]:
    right, others = problem.reading, {}
    if right.next_value in (best, taken, expected) and not problem.of_states:
        others["the target is Q-learning's, with the max over the next actions"] = replace(right, next_value=best)
        others["the target is SARSA's, with the action taken next"] = replace(right, next_value=taken)
    if right.family == "traces":
        others |= {f"the traces are {name}": replace(right, bump=bump) for name, bump in TRACES.items()}
    if right.family == "traces" or right.n > 1:
        one_step = "td0" if problem.of_states else "q-learning" if right.next_value is best else "sarsa"
        others[f"these are the one-step updates of {METHODS[one_step].title}"] = REFERENCES[one_step][0]
    if problem.algorithm.startswith("mc-"):
        visits = "every" if right.visits == "first" else "first"
        yield "wrong-visit", f"{visits} visit is used, not {right.visits}", replace(right, visits=visits), True
    for rank, (message, reading) in enumerate(item for item in others.items() if item[1] != right):
        yield "wrong-algorithm", message, reading, rank == 0


def _likeliest(outcomes: list[Outcome]) -> list[Outcome]:
    return [max(outcomes, key=lambda outcome: outcome.probability)]


def _as_certain(outcomes: list[Outcome]) -> list[Outcome]:
    return [outcome._replace(probability=Fraction(1)) for outcome in _likeliest(outcomes)]


def _last_to_each_state(outcomes: list[Outcome]) -> list[Outcome]:
    return list({outcome.next_state: outcome for outcome in outcomes}.values())


_BACKUPS = [
    ("missing-discount", "the next state's value is not multiplied by γ", {"term": lambda p, r, g, v: p * (r + v)}),
    ("misplaced-discount", "γ multiplies the reward too", {"term": lambda p, r, g, v: p * g * (r + v)}),
    ("outcome-not-weighted", "rewards are not weighted by probability", {"term": lambda p, r, g, v: r + p * g * v}),
    ("outcome-not-weighted", "next values are not weighted by probability", {"term": lambda p, r, g, v: p * r + g * v}),
    ("outcome-not-weighted", "outcomes are added without their probabilities", {"term": lambda p, r, g, v: r + g * v}),
    ("outcome-not-weighted", "actions are added without their probabilities", {"mix": lambda q, weights: sum(q)}),
    ("outcome-dropped", "only the likeliest outcome is counted, as if it were certain", {"counted": _as_certain}),
    ("outcome-dropped", "only the likeliest outcome is counted", {"counted": _likeliest}),
    ("outcome-dropped", "of outcomes with one successor, only the last is counted", {"counted": _last_to_each_state}),
    ("max-starts-at-zero", "the max never goes below 0", {"best": lambda q: max(Fraction(0), *q)}),
    ("max-over-wrong-set", "the worst action is used, not the best", {"best": min}),
    ("wrong-algorithm", "actions are averaged, where the best should be used", {"best": lambda q: sum(q) / len(q)}),
    ("wrong-algorithm", "the best action is used, not the policy's mean", {"mix": lambda q, weights: max(q)}),
]


def _sweep_mistakes(plan: Plan) -> Iterator[Mistake]:
    swept, listed = plan.algorithm != "policy-iteration" or plan.evaluation_sweeps, set()
    for fault, message, changes in _BACKUPS:
        unused = "mix" if plan.algorithm == "value-iteration" else "best"
        if unused not in changes and (swept or "term" in changes):
            yield Mistake(fault, message, partial(Sweeping, plan, Backup(**changes)), fault not in listed)
            listed.add(fault)
    if swept:
        how = "synchronous, not in place" if plan.in_place else "in place, not synchronous"
        other = replace(plan, in_place=not plan.in_place)
        yield Mistake("course-convention", f"the sweeps are {how}", partial(Sweeping, other), True)
    fewer, more = (replace(plan, sweeps=plan.sweeps + change) for change in (-1, 1))
    if fewer.sweeps:
        yield Mistake(
            "stops-early", "these are the values from one sweep or round before", partial(Sweeping, fewer), True
        )
    yield Mistake("course-convention", "these are the values from one sweep or round later", partial(Sweeping, more))

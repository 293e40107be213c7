"""The wrong answers that known slips would give to a problem."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ...algorithms.errors import InputError
from ...algorithms.rules import Number
from ..catalogue import REFERENCES
from ..faults import FAULTS, planning
from ..faults.planning import Outcome
from ..faults.slips import Slip
from ..learners.reading import Reading, best, expected, taken
from .problem import METHODS, TRACES, Problem
from .sheets import Entry
from .sweeps import Plan, Sweeping
from .updates import CHOICES, Run

SINGLE_SLIPS_UP_TO = 20  # steps; in longer problems a slip at one step is too likely to fit by chance
SOLVED_SLIPS_UP_TO = 20  # states; solving a slip's equations takes a sweep for each


@dataclass(frozen=True)
class Mistake:
    """`run(places=…)` works the problem with this slip. A `common` one is the first that its fault lists."""

    fault: str
    message: str
    run: Callable[..., Run | Sweeping]
    common: bool = False
    step: int | None = None

    def table(self, places: int | None = None) -> dict[Entry, Number] | None:
        """None if the slip cannot be made on this problem, as when it reads what only a program's run would have."""
        try:
            return self.run(places=places).result()
        except (LookupError, AttributeError, ArithmeticError, InputError):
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
        slips = [slip for slip in fault.slips if isinstance(slip, Slip) and slip.applies(right)]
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


def _as_certain(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return [(1, *max(outcomes, key=lambda outcome: outcome[0])[1:])]


# Slips that people make by hand and programs do not.
_BY_HAND = [
    planning.Slip("outcome-dropped", "kept", _as_certain, "the likeliest outcome is taken to be certain"),
    planning.Slip("wrong-algorithm", "mean", lambda q, weights: max(q), "the best action is used, not the policy's"),
]


def _sweep_mistakes(plan: Plan) -> Iterator[Mistake]:
    swept, listed = plan.algorithm != "policy-iteration" or plan.evaluation_sweeps, set()
    parts = {"share", "kept"} if swept or plan.mdp.n_states <= SOLVED_SLIPS_UP_TO else set()
    parts |= {"heeds_ends", "best" if plan.algorithm == "value-iteration" else "mean"} if swept else set()
    for slip in (slip for slip in (*planning.SLIPS, *_BY_HAND) if slip.part in parts):
        run = partial(Sweeping, plan, slip.of(planning.Backup()))
        yield Mistake(slip.fault, slip.message, run, slip.fault not in listed)
        listed.add(slip.fault)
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

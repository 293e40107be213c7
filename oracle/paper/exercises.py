"""Small problems with easy numbers, on which each common slip gives a wrong answer."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from random import Random
from typing import Any

import numpy as np

from ...algorithms.bellman import policy_matrix, uniform_policy
from ...algorithms.errors import InputError
from ...algorithms.mdp import COLUMNS, MDP
from ...algorithms.numbers import to_fraction
from ...algorithms.schedules import parse_schedule
from ..catalogue import ON_STATES
from .document import Block, Heading, Items, Math, Rows, number
from .problem import METHODS, Problem
from .sheets import NO_ACTION, Entry, entry_name
from .slips import Mistake, mistakes
from .sweeps import PLANNERS, Plan, Sweeping, work_sweeps
from .transitions import END, Transition
from .updates import Run, transitions_table, work
from .worked import Worked, as_rows, tables_to_json

STATES, ACTIONS = "ABC", ("left", "right")
HALF, QUARTER = Fraction(1, 2), Fraction(1, 4)
# The faults that people make by hand, on a problem with no time limit and no trap in a terminal state's row.
COMMON = {
    *("missing-discount", "misplaced-discount", "estimate-not-subtracted", "misplaced-step-size", "wrong-error-sign"),
    *(
        "wrong-algorithm",
        "wrong-bootstrap-state",
        "terminal-update-skipped",
        "max-starts-at-zero",
        "max-over-wrong-set",
    ),
    *("wrong-expectation", "double-q-same-table", "wrong-n-step-window", "wrong-visit"),
    *("trace-not-reset", "wrong-trace-decay", "wrong-trace-cut"),
    *("outcome-not-weighted", "outcome-dropped", "course-convention", "stops-early"),
}
COMMON_WITH_ACTIONS = COMMON | {"argmax-as-value", "next-action-not-taken"}
PATIENCE = 100_000  # draws for one problem; a few hundred are usual


@dataclass(frozen=True)
class Exercise:
    problem: Problem | Plan
    worked: Worked
    traps: list[tuple[Mistake, dict[Entry, Any]]]

    def question(self, title: str) -> list[Block]:
        problem = self.problem
        if isinstance(problem, Plan):
            name, amount = PLANNERS[problem.algorithm][0], f"{problem.sweeps} {self.worked.working.header[0]}s"
            rows = [[s, a, to, number(p), number(r)] for s, a, to, p, r, _ in problem.mdp.rows()]
            task, given = f"{name}: give V after {amount} on this model.", Rows(["s", "a", "s′", "p", "r"], rows)
        else:
            task = f"{METHODS[problem.algorithm].title}: apply these steps in order, and give the final table."
            given = transitions_table(problem)
        start = [] if problem.algorithm == "policy-iteration" else ["The table starts as:", *as_rows(self._initial())]
        return [Heading(title), task, Items(self.worked.assumptions), given, *start]

    def key(self, title: str, command: str | None = None) -> list[Block]:
        rows = []
        for mistake, table in self.traps:
            entry = next(entry for entry in self.worked.table if _differ(table[entry], self.worked.table[entry]))
            rows.append([mistake.fault, entry_name(entry, self.worked.twins), Math(number(table[entry]))])
        traps = [Heading("What common slips give"), Rows(["slip", "first wrong entry", "its value"], rows)]
        return [
            Heading(title),
            *self.worked.document(),
            *traps,
            *([f"To mark an answer, in this folder: {command}"] if command else []),
        ]

    def _initial(self) -> dict[Entry, Any]:
        return {entry: self.worked.initial[entry] for entry in self.worked.table}

    def files(self, stem: str) -> tuple[dict[str, str], str]:
        """The inputs of `bellcheck steps`, by file name, and the command that reads them."""
        problem, initial = self.problem, self._initial()
        if isinstance(problem, Plan):
            data, options = _csv(COLUMNS, problem.mdp.rows()), {"gamma": problem.mdp.gamma, "sweeps": problem.sweeps}
            options |= {"policy": ACTIONS[0]} if problem.algorithm == "policy-iteration" else {}
        else:
            steps = ((s.state, s.action, s.reward, s.next_state, s.terminated) for s in problem.steps)
            data = _csv(("state", "action", "reward", "next_state", "terminated"), steps)
            options = {
                "gamma": problem.gamma,
                "alpha": problem.alpha,
                "lambda": problem.lam,
                "epsilon": problem.epsilon,
            }
            options |= {"n": problem.n} if problem.n > 1 else {}
        rows = ((state, action, value, twin + 1) for (twin, state, action), value in initial.items())
        files = {f"{stem}.csv": data, f"{stem}-initial.csv": _csv(("state", "action", "value", "table"), rows)}
        flags = " ".join(f"--{name} {value}" for name, value in options.items() if value is not None)
        return files, f"bellcheck steps {problem.algorithm} {stem}.csv {flags} --initial {stem}-initial.csv"

    def to_json(self, stem: str) -> dict[str, Any]:
        files, command = self.files(stem)
        slips = [{"id": slip.fault, "message": slip.message} | tables_to_json(table) for slip, table in self.traps]
        return self.worked.to_json() | {"files": files, "command": command, "slips": slips}


def _csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


def exercises(algorithm: str, seed: int) -> Iterator[Exercise]:
    """Problems of which no two have the same answer."""
    rng, answers = Random(f"{algorithm} {seed}"), set()
    draws = 0
    while (draws := draws + 1) <= PATIENCE:
        problem = _draw_plan(algorithm, rng) if algorithm in PLANNERS else _draw_problem(algorithm, rng)
        run = Sweeping(problem) if isinstance(problem, Plan) else Run(problem)
        right = run.result()
        if all(map(_easy, run.written)) and tuple(right.values()) not in answers and (traps := _traps(problem, right)):
            draws = 0
            answers.add(tuple(right.values()))
            yield Exercise(problem, work_sweeps(problem) if isinstance(problem, Plan) else work(problem), traps)
    raise InputError(f"only {len(answers)} different problems were found for {algorithm}")


def _easy(value: Fraction) -> bool:
    return value.denominator in (1, 2, 4, 8) and abs(value) < 100


def _differ(one: Any, other: Any) -> bool:
    """By enough to show in an answer rounded to one decimal place."""
    return abs(one - other) > 0.11


def _traps(problem: Problem | Plan, right: dict[Entry, Any]) -> list[tuple[Mistake, dict[Entry, Any]]]:
    """The common slips with their answers; none, if any of them would go unnoticed."""
    common, traps = COMMON if problem.algorithm in ON_STATES else COMMON_WITH_ACTIONS, []
    for mistake in mistakes(problem):
        if mistake.step:
            break
        if mistake.common and mistake.fault in common and (table := mistake.table()):
            if not any(_differ(table[entry], right[entry]) for entry in right):
                return []
            exact = {entry: to_fraction(value) for entry, value in table.items() if entry[1] != END}
            traps.append((mistake, exact))
    return traps


def _draw_problem(algorithm: str, rng: Random) -> Problem:
    """α is not ½, at which swapping α and 1 − α would not show, and does not equal γ."""
    options, of_states = METHODS[algorithm].options, algorithm in ON_STATES
    actions, alpha = [NO_ACTION] if of_states else ACTIONS, rng.choice((QUARTER, 3 * QUARTER))
    episodes, unit = [], 8 if "lambda" in options else 4
    for length in (3, 1) if "lambda" in options else (4,):
        pairs = [(rng.choice(STATES), rng.choice(actions)) for _ in range(length)] + [(END, None)]
        episodes.append(
            [
                Transition(state, action or "", Fraction(unit // 2 * rng.randint(-3, 4)), to, to == END, next_action)
                for (state, action), (to, next_action) in pairwise(pairs)
            ]
        )
    problem = Problem(algorithm, episodes, HALF, parse_schedule(alpha), n=2 if "n" in options else 1)
    entries = ((twin, s, a) for twin in range(problem.twins) for s in (*STATES, END) for a in actions)
    initial = {entry: Fraction(0 if entry[1] == END else unit * rng.randint(-3, 4)) for entry in entries}
    lam, epsilon = (parse_schedule(HALF) if name in options else None for name in ("lambda", "epsilon"))
    return replace(problem, initial=initial, lam=lam, epsilon=epsilon)


def _draw_plan(algorithm: str, rng: Random) -> Plan:
    """One action of each state is certain and the other is a gamble, which keeps the sums short."""
    rows = []
    for state in STATES:
        for action, chances in zip(ACTIONS, rng.sample([(1,), (3 * QUARTER, QUARTER)], 2), strict=True):
            for chance, to in zip(chances, rng.sample(STATES, len(chances)), strict=True):
                rows.append((state, action, to, chance, 4 * rng.randint(-3, 3)))
    mdp = MDP.from_outcomes(rows, HALF)
    initial = np.array([Fraction(8 * rng.randint(-2, 2)) for _ in STATES], object)
    if algorithm == "policy-iteration":
        note = f"The first policy is always {ACTIONS[0]}."
        return Plan(algorithm, mdp, 2, initial, policy_matrix(mdp, [0] * len(STATES)), notes=(note,))
    if algorithm == "policy-evaluation":
        return Plan(algorithm, mdp, 2, initial, uniform_policy(mdp), notes=("The policy is uniform.",))
    return Plan(algorithm, mdp, 2, initial)

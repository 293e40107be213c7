"""A question of the form "apply these updates by hand", and the assumptions that fix its answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from ...algorithms import rules
from ...algorithms.errors import InputError
from ...algorithms.schedules import Schedule
from ..catalogue import ON_STATES, REFERENCES
from ..learners.reading import Reading
from .document import number
from .sheets import NO_ACTION, Entry, by_entry, read_sheet
from .transitions import Episode, Transition, read_episodes

MAX_STEPS = 2000
MAX_ENTRIES = 100_000
TRACES = {"accumulating": rules.accumulating_trace, "replacing": rules.replacing_trace, "dutch": rules.dutch_trace}


class Method(NamedTuple):
    title: str
    rule: str
    options: tuple[str, ...] = ()  # those that only some methods take


def _q_rule(target: str) -> str:
    return f"Q(s,a) ← Q(s,a) + α·({target} − Q(s,a))"


def _trace_rule(error: str, table: str) -> str:
    return f"δ = {error}, {table} ← {table} + α·δ·z"


METHODS = {
    "td0": Method("TD(0)", "V(s) ← V(s) + α·(r + γ·V(s′) − V(s))"),
    "q-learning": Method("Q-learning", _q_rule("r + γ·max Q(s′,·)")),
    "sarsa": Method("SARSA", _q_rule("r + γ·Q(s′,a′)")),
    "expected-sarsa": Method("Expected SARSA", _q_rule("r + γ·((1 − ε)·max Q(s′,·) + ε·mean Q(s′,·))"), ("epsilon",)),
    "double-q": Method("Double Q-learning", "Q₁(s,a) ← Q₁(s,a) + α·(r + γ·Q₂(s′, argmax Q₁(s′,·)) − Q₁(s,a))"),
    "n-step-sarsa": Method("n-step SARSA", _q_rule("r₁ + γ·r₂ + … + γⁿ·Q(sₙ,aₙ)"), ("n",)),
    "td-lambda": Method("TD(λ)", _trace_rule("r + γ·V(s′) − V(s)", "V"), ("lambda", "trace")),
    "sarsa-lambda": Method("SARSA(λ)", _trace_rule("r + γ·Q(s′,a′) − Q(s,a)", "Q"), ("lambda", "trace")),
    "watkins-q-lambda": Method("Watkins's Q(λ)", _trace_rule("r + γ·max Q(s′,·) − Q(s,a)", "Q"), ("lambda", "trace")),
    "mc-prediction": Method("Monte Carlo prediction", "V(s) ← V(s) + α·(G − V(s))", ("visits",)),
    "mc-control": Method("Monte Carlo control", _q_rule("G"), ("visits",)),
}


@dataclass(frozen=True)
class Problem:
    algorithm: str
    episodes: list[Episode]
    gamma: Fraction
    alpha: Schedule
    lam: Schedule | None = None
    epsilon: Schedule | None = None
    n: int = 1
    trace: str = "accumulating"
    visits: str = "first"
    initial: dict[Entry, Fraction] = field(default_factory=dict)  # every entry, terminal states' too
    notes: tuple[str, ...] = ()

    @property
    def of_states(self) -> bool:
        return self.algorithm in ON_STATES

    @property
    def twins(self) -> int:
        return 2 if self.algorithm == "double-q" else 1

    @property
    def steps(self) -> list[Transition]:
        return [step for episode in self.episodes for step in episode]

    @property
    def terminal(self) -> set[str]:
        """States that are entered only to end an episode."""
        live = {state for step in self.steps for state in (step.state, *[step.next_state] * (not step.terminated))}
        return {step.next_state for step in self.steps} - live

    @property
    def reading(self) -> Reading:
        """The textbook's reading, from which the catalogue's slips depart."""
        textbook = REFERENCES[self.algorithm][0]
        if self.algorithm == "n-step-sarsa":
            return replace(textbook, n=self.n)
        if self.algorithm.startswith("mc-"):
            return replace(textbook, visits=self.visits)
        return replace(textbook, bump=TRACES[self.trace])

    def assumptions(self) -> Iterator[str]:
        visited, options = "state" if self.of_states else "state-action pair", METHODS[self.algorithm].options
        yield f"γ = {number(self.gamma)}; α = {self.alpha.reading(visited)}."
        if self.lam:
            yield f"λ = {self.lam.reading(visited)}. Traces z are {self.trace}, and start each episode at 0."
            yield "A step raises its own trace, uses its α for every entry, then decays the traces by γλ."
        if self.algorithm == "watkins-q-lambda":
            yield "Traces are cut if the next action is not among the best, in the table as it was before the update."
        if self.epsilon:
            yield f"ε = {self.epsilon.reading('next state')}. Exploration picks among all actions, the best included."
        if "n" in options:
            yield f"n = {self.n}. Near the end of an episode, the return uses the steps that there are."
        if "visits" in options:
            yield f"G is the return to the episode's last row. Updates are {self.visits}-visit, in order of time."
        if self.twins > 1:
            named = any(step.twin is not None for step in self.steps)
            yield ("The column `table` says which table is updated." if named else "The tables take turns, Q₁ first.")
            yield "Of tied actions, argmax takes the first."
        yield from self.notes
        if "visits" not in options:
            ends = any(step.terminated for step in self.steps)
            yield "The next value is 0 on a terminal step." if ends else "No step is terminal (see --terminal)."


def load_problem(
    blank: Problem,
    path: Path,
    *,
    q0: Fraction = Fraction(0),
    initial: Path | None = None,
    actions: Sequence[str] = (),
    terminal: Sequence[str] = (),
    repeat: int = 1,
) -> Problem:
    """Fill in the episodes and the initial table of a problem that has only its settings."""
    episodes, notes = read_episodes(path, blank.of_states, terminal)
    if (count := repeat * sum(map(len, episodes))) > MAX_STEPS:
        raise InputError(f"{count:,} steps is past the limit of {MAX_STEPS:,}; `bellcheck run` is for long runs")
    if repeat > 1:
        notes.append(f"The transitions are played {repeat} times over.")
    problem = replace(blank, episodes=episodes * repeat)
    table = _initial_table(problem, q0, initial, actions)
    return replace(problem, initial=table, notes=(*notes, *_table_notes(problem, table, q0, initial)))


def _initial_table(problem: Problem, q0: Fraction, file: Path | None, extra: Sequence[str]) -> dict[Entry, Fraction]:
    """In a file, a blank means that the state does not offer the action."""
    steps = problem.steps
    states = list(dict.fromkeys(state for step in steps for state in (step.state, step.next_state)))
    taken = [(step, step.state, step.action) for step in steps]
    taken += [(step, step.next_state, step.next_action) for step in steps if step.next_action and not step.terminated]
    actions = list(dict.fromkeys([*extra, *(action for _, _, action in taken)]))
    given = by_entry(read_sheet(file, problem.of_states, states), states, actions, problem.twins) if file else {}
    if file and not {state for _, state, _ in given} & set(states):
        raise InputError(f"{file.name} names none of the transitions' states ({', '.join(map(repr, states[:8]))})")
    states = list(dict.fromkeys([*(state for _, state, _ in given), *states]))
    actions = [NO_ACTION] if problem.of_states else list(dict.fromkeys([*(entry[2] for entry in given), *actions]))
    if len(states) * len(actions) > MAX_ENTRIES:
        raise InputError(f"{len(states):,} states × {len(actions):,} actions is past the limit of {MAX_ENTRIES:,}")
    entries = ((twin, state, action) for twin in range(problem.twins) for state in states for action in actions)
    values = {entry: given[entry].value if entry in given else q0 for entry in entries}
    for step, state, action in taken:
        if any(values[twin, state, action] is None for twin in range(problem.twins)):
            raise InputError(f"{step.where}: the initial table is blank for state {state!r}, action {action!r}")
    return {entry: value for entry, value in values.items() if value is not None}


def _table_notes(problem: Problem, table: dict[Entry, Fraction], q0: Fraction, file: Path | None) -> Iterator[str]:
    yield (
        f"Values start as in {file.name}, and otherwise at {number(q0)}."
        if file
        else f"Every value starts at {number(q0)}."
    )
    if not problem.of_states:
        actions = ", ".join(dict.fromkeys(action for _, _, action in table))
        yield f"The actions are {actions} (--actions adds any that are never taken)."
    terminal = problem.terminal
    if file and (
        ignored := {state for (_, state, _), value in table.items() if state in terminal and value not in (0, q0)}
    ):
        yield f"The initial value of {', '.join(sorted(ignored))} is not used, since it is terminal."

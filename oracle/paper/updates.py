"""Making a problem's updates, by the textbook's reading or by a slip, and writing out the arithmetic."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from ...algorithms import rules
from ...algorithms.errors import InputError
from ...algorithms.numbers import short_enough
from ...algorithms.rules import Number
from ...algorithms.schedules import Schedule
from ..learners.reading import WHOLE_EPISODE, Reading, View, best, crossed, expected, taken
from .document import Block, Heading, Items, Math, Rows, number, operand
from .problem import METHODS, Problem
from .sheets import Entry, entry_name
from .transitions import Episode, Transition
from .worked import Worked, rounded

# A slip lists every value that it might use, rows first and tables last. These pick one at each step, by position.
CHOICES = (-1, "next action", "own table", 0, 1, 2)


class Values:
    """The tables, in the form that the catalogue's slips read."""

    def __init__(self, entries: dict[Entry, Any]) -> None:
        self.rows: dict[tuple[int, str], dict[str, Number]] = {}
        for (twin, state, action), value in entries.items():
            self.rows.setdefault((twin, state), {})[action] = value
        self.columns = tuple(dict.fromkeys(action for _, _, action in entries))

    def __getitem__(self, entry: Entry) -> Number:
        return self.rows[entry[:2]][entry[2]]

    def row(self, state: str, twin: int = 0) -> dict[str, Number]:
        return self.rows.get((twin, state)) or {"": Fraction(0)}  # a state that offers nothing is worth nothing

    def entries(self) -> dict[Entry, Number]:
        return {(*key, action): value for key, row in self.rows.items() for action, value in row.items()}


@dataclass
class Run:
    """One pass through a problem. With a `slip`, that reading is used at every step, or `only` at one.

    Where a slip could use several values, `choice` picks among them: see `CHOICES`.
    `places` rounds each value as it is written, and `stale` reads next values from the initial table.
    """

    problem: Problem
    slip: Reading | None = None
    only: int | None = None
    choice: int | str = -1
    places: int | None = None
    stale: bool = False
    show: bool = False
    lines: list[list[str]] = field(default_factory=list)
    written: list[Number] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.right, self.table = self.problem.reading, Values(self.problem.initial)
        self.source = Values(self.problem.initial) if self.stale else self.table
        self.visits: Counter[Any] = Counter()
        self.traces: dict[Entry, Number] = {}
        self.clock = {"t": 0, "episode": 0}

    def result(self) -> dict[Entry, Number]:
        start = 0
        for index, episode in enumerate(self.problem.episodes):
            self.clock["episode"] = index + 1
            for at in self._updated(episode):
                self.clock["t"] = start + at + 1
                reading = self.slip if self.slip and self.only in (None, self.clock["t"]) else self.right
                self._update(reading, episode, at, self.problem.episodes[index - 1][-1] if index else None)
            start += len(episode)
        return self.table.entries()

    def _updated(self, episode: Episode) -> Iterator[int]:
        """The steps that make an update, which for Monte Carlo need not be all."""
        visits = (self.slip or self.right).visits
        keys = [step.state if visits == "first of the state" else (step.state, step.action) for step in episode]
        for at, key in enumerate(keys):
            if visits == "every" or key not in (keys[at + 1 :] if visits == "last" else keys[:at]):
                yield at

    def _rate(self, schedule: Schedule | None, name: str, visits: int) -> Number:
        if schedule is None:
            return Fraction(0)
        if not 0 <= (value := schedule.exact(visits, **self.clock)) <= 1:
            schedule.checked(name, visits, **self.clock)
        return value

    def _update(self, reading: Reading, episode: Episode, at: int, previous: Transition | None) -> None:
        step, window = episode[at], episode[at : at + reading.n]
        twin = (self.clock["t"] - 1) % self.problem.twins if step.twin is None else step.twin % self.problem.twins
        entry: Any = twin, *reading.cell(step, episode, previous)  # pyright: ignore[reportArgumentType]
        self.visits.update((entry, step.state))
        if at == 0 and reading.resets:
            self.traces = {}
        if step.terminated and reading.at_terminal == "skipped":
            return
        alpha = self._rate(self.problem.alpha, "α", self.visits[entry])
        alpha = 1 if step.terminated and reading.at_terminal == "overwritten" else alpha
        gamma = reading.discount(self.problem.gamma, replace(step, changes=(entry,)))  # pyright: ignore[reportArgumentType]
        rewards, estimate = [later.reward for later in window], self.table[entry]
        reward, discount = rules.n_step_return(rewards, gamma, 0), gamma ** len(rewards)
        if reading.window:
            reward, discount = reading.window(rewards, gamma)  # pyright: ignore[reportArgumentType]
        next_value, how = self._next_value(reading, window[-1], twin)
        new = reading.form(estimate, reward, discount, next_value or 0, alpha)
        target = _target_text(rewards, gamma, how) if self.show else ""
        if reading.family == "traces":
            error = rules.td_error(estimate, reward, discount, next_value or 0)
            error = error if reading.form is rules.td0 or not alpha else (new - estimate) / alpha
            self._note(step, "δ", f"{target} − {operand(estimate)}", error)
            self._spread(reading, step, entry, error, alpha)
        else:
            working = self.show and f"{number(estimate)} + {number(alpha)}·({target} − {operand(estimate)})"
            self._write(step, entry, working or "", new)

    def _spread(self, reading: Reading, step: Transition, visited: Entry, error: Number, alpha: Number) -> None:
        kept, lam = self._keeps_traces(reading, step), self._rate(self.problem.lam, "λ", self.visits[visited])
        self.traces[visited] = reading.bump(self.traces.get(visited, 0), alpha)
        decayed = {entry: reading.decay(z, self.problem.gamma, lam) for entry, z in self.traces.items()}  # pyright: ignore
        for entry, z in (decayed if reading.decays_before_use else self.traces).items():
            working = self.show and f"{number(self.table[entry])} + {number(alpha)}·{operand(error)}·{number(z)}"
            self._write(None, entry, working or "", rules.credit(self.table[entry], error, z, alpha))
        self.traces = {entry: z for entry, z in decayed.items() if z and kept}
        if not kept and self.show:
            self.lines.append([""] * (len(self.lines[-1]) - 3) + ["z", "cut: the next action is not greedy", number(0)])

    def _keeps_traces(self, reading: Reading, step: Transition) -> bool:
        state, action = (step.state, step.action) if reading.cuts == "late" else (step.next_state, step.next_action)
        if reading.cuts == "never" or action is None or step.terminated:
            return True
        row = self.table.row(state)
        return rules.watkins_keeps_traces(list(row.values()), list(row).index(action)) != (reading.cuts == "reversed")

    def _next_value(self, reading: Reading, step: Transition, twin: int) -> tuple[Number | None, str | None]:
        """The value that the target bootstraps from, if any, and how it is worked out."""
        if step.terminated and reading.at_terminal == "restarted":
            episodes = self.problem.episodes
            first = episodes[self.clock["episode"] % len(episodes)][0]
            step = replace(step, next_state=first.state, next_action=first.action)
        elif reading.n == WHOLE_EPISODE or (step.terminated and reading.at_terminal != "open"):
            return None, None
        row = self.source.row(step.next_state, twin)
        values, kind = list(row.values()), reading.next_value
        epsilon = self._rate(self.problem.epsilon, "ε", self.visits[step.next_state] + 1)
        listed = ", ".join(map(number, values)) if self.show else ""
        if kind is best:
            return rules.maximum(values), f"max({listed})"
        if kind is expected:
            how = f"({number(1 - epsilon)}·max({listed}) + {number(epsilon)}·mean({listed}))"
            return rules.epsilon_greedy_value(values, epsilon), how
        if kind is taken and step.next_action not in row and len(set(values)) > 1 and reading is self.right:
            raise InputError(f"{step.where}: the update needs the action taken next; give it in a column next_action")
        if kind is taken:
            value = row.get(step.next_action or "", values[0])
        elif kind is crossed:
            value = list(self.source.row(step.next_state, 1 - twin).values())[rules.greedy_action(values)]
        else:
            choices = kind(View(self.source, step, twin, epsilon, set(row)))  # pyright: ignore[reportArgumentType]
            named = {"next action": [*row, step.next_action].index(step.next_action), "own table": twin - 2}
            at = named[self.choice] if isinstance(self.choice, str) else self.choice
            value = choices[max(-len(choices), min(at, len(choices) - 1))]
        return value, operand(value) if self.show else ""

    def _write(self, step: Transition | None, entry: Entry, working: str, value: Number) -> None:
        value = self.table.rows[entry[:2]][entry[2]] = rounded(short_enough(value), self.places)
        self._note(step, entry_name(entry, self.problem.twins), working, value)

    def _note(self, step: Transition | None, name: str, working: str, value: Number) -> None:
        self.written.append(value)
        if self.show:
            given = list(_given(self.problem, step or self.problem.episodes[0][0]).values())
            start = [str(self.clock["t"]), *given] if step else [""] * (len(given) + 1)
            self.lines.append([*start, name, Math(working), number(value)])


def _target_text(rewards: list[Fraction], gamma: Number, next_value: str | None) -> str:
    terms: list[str] = [number(rewards[0])]
    for power, term in enumerate([*map(operand, rewards[1:]), *[next_value] * (next_value is not None)], 1):
        terms.append(f"{number(gamma**power)}·{term}")
    return " + ".join(terms if len(terms) <= 12 else [*terms[:3], "…", terms[-1]])


def _given(problem: Problem, step: Transition) -> dict[str, str]:
    """A transition's cells, by heading."""
    cells = {"s": step.state, "a": step.action, "r": number(step.reward), "s′": step.next_state}
    if step.terminated:
        cells["s′"] += " (terminal)"
    if problem.of_states:
        del cells["a"]
    elif "sarsa" in problem.algorithm and not problem.epsilon or problem.algorithm == "watkins-q-lambda":
        cells["a′"] = "" if step.terminated else step.next_action or ""
    return cells


def transitions_table(problem: Problem) -> Rows:
    rows = [[str(t), *_given(problem, step).values()] for t, step in enumerate(problem.steps, 1)]
    return Rows(["step", *_given(problem, problem.steps[0])], rows)


def work(problem: Problem) -> Worked:
    """The worked solution."""
    run, method, terminal = Run(problem, show=True), METHODS[problem.algorithm], problem.terminal
    table = {entry: value for entry, value in run.result().items() if entry[1] not in terminal}
    notes = [*problem.assumptions()]
    if any(isinstance(value, float) for value in table.values()):
        notes.append("Some step sizes are not fractions, so the results are rounded.")
    working = Rows(["step", *_given(problem, problem.steps[0]), "entry", "working", "result"], run.lines)
    blocks: list[Block] = [Heading(method.title), Math(method.rule), Items(notes), working]
    initial = {entry: 0 if entry[1] in terminal else value for entry, value in problem.initial.items()}
    return Worked(problem.algorithm, blocks, notes, working, table, initial)

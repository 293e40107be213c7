"""Sweeps of value iteration, policy evaluation and policy iteration, with their arithmetic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from ...algorithms import bellman, planners
from ...algorithms.errors import InputError
from ...algorithms.linear import fixed_point
from ...algorithms.mdp import MDP, Outcome
from ...algorithms.numbers import short_enough
from ...algorithms.rules import Number
from ..faults.planning import Backup
from .document import Block, Heading, Items, Math, Rows, number, operand
from .sheets import NO_ACTION, Entry, by_entry, read_sheet
from .worked import Worked, rounded

MAX_TERMS = 200_000
_BACKUP = "Σ p·(r + γ·V(s′))"
PLANNERS = {
    "value-iteration": ("Value iteration", f"V(s) ← max {_BACKUP}"),
    "policy-evaluation": ("Policy evaluation", f"V(s) ← Σ π·{_BACKUP}"),
    "policy-iteration": ("Policy iteration", f"V(s) ← Σ π·{_BACKUP}, π(s) ← argmax {_BACKUP}"),
}


@dataclass(frozen=True)
class Plan:
    """For policy iteration `sweeps` counts rounds, each of which evaluates exactly or by `evaluation_sweeps`."""

    algorithm: str
    mdp: MDP
    sweeps: int
    initial: np.ndarray
    policy: np.ndarray | None = None
    in_place: bool = False
    order: Sequence[int] | None = None
    evaluation_sweeps: int | None = None
    notes: tuple[str, ...] = ()

    def assumptions(self) -> Iterator[str]:
        mdp, swept = self.mdp, self.algorithm != "policy-iteration" or self.evaluation_sweeps
        yield f"γ = {number(mdp.gamma)}. The next value is 0 on a terminal step."
        yield from self.notes
        if "exit" in mdp.actions and mdp.grid:
            yield "A cell's reward is paid on leaving it; an end cell pays its value through its one action, exit."
        if swept and self.in_place:
            order = ", ".join(mdp.states[state] for state in self.states()[:30]) + ", …" * (len(self.states()) > 30)
            yield f"Sweeps are in place: each backup uses the newest values, in the order {order}."
        elif swept:
            yield "Sweeps are synchronous: each backup uses the values from the sweep before."
        if self.algorithm == "policy-iteration":
            how = f"by {self.evaluation_sweeps} sweep(s) from the last values" if swept else "exactly"
            yield f"Each round evaluates the policy {how}, then improves it."
            yield "A tie keeps the old action if it is among the best, and otherwise goes to the first."

    def states(self) -> list[int]:
        return [state for state in self.order or range(self.mdp.n_states) if not self.mdp.terminal[state]]


@dataclass
class Sweeping:
    plan: Plan
    backup: Backup = field(default_factory=Backup)
    places: int | None = None
    show: bool = False
    lines: list[list[str]] = field(default_factory=list)
    written: list[Number] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.mdp, self.values, self.policy = self.plan.mdp, self.plan.initial.copy(), self.plan.policy
        self.history = [self.values.copy()]
        self.stable = False

    def result(self) -> dict[Entry, Number]:
        for count in range(1, self.plan.sweeps + 1):
            if self.plan.algorithm != "policy-iteration":
                self._sweep(str(count))
            elif not self.stable:
                self._evaluate(count)
                self._improve(count)
            else:
                break
            self.history.append(self.values.copy())
        return _entries(self.mdp, self.values)

    def _sweep(self, label: str) -> None:
        source = self.values if self.plan.in_place else self.values.copy()
        for state in self.plan.states():
            weights = self.mdp.available[state] if self.policy is None else self.policy[state]
            actions = np.flatnonzero(weights).tolist()
            q = [self._action_value(label, source, state, action) for action in actions]
            value = self.backup.best(q) if self.policy is None else self.backup.mean(q, weights[actions].tolist())
            self.values[state] = rounded(short_enough(value), self.places)
            self.written.append(value)
            if self.show:
                terms = (
                    f"{number(weights[action])}·{operand(value)}" for action, value in zip(actions, q, strict=True)
                )
                how = f"max({', '.join(map(number, q))})" if self.policy is None else " + ".join(terms)
                how = how if len(q) > 1 else ""
                self.lines.append([label, f"V({self.mdp.states[state]})", Math(how), number(self.values[state])])

    def _action_value(self, label: str, values: np.ndarray, state: int, action: int) -> Number:
        mdp, outcomes = self.mdp, self.mdp.outcomes(state, action)
        q = self.backup.action_value(outcomes, mdp.gamma, values, state)  # pyright: ignore[reportArgumentType]
        self.written.append(q)
        if self.show:
            how = Math(" + ".join(_term_text(outcome, mdp.gamma, values) for outcome in outcomes))
            self.lines.append([label, f"Q({mdp.states[state]}, {mdp.actions[action]})", how, number(q)])
        return q

    def _evaluate(self, count: int) -> None:
        for sweep in range(1, (self.plan.evaluation_sweeps or 0) + 1):
            self._sweep(f"{count}.{sweep}")
        if not self.plan.evaluation_sweeps:
            right = self.backup == Backup()
            values = planners.evaluate(self.mdp, self.policy).values if right else self._solve_with_slip()
            self.values = np.array([rounded(short_enough(value), self.places) for value in values], object)
            for state in self.plan.states() if self.show else ():
                solved = "solving the policy's equations"
                self.lines.append([str(count), f"V({self.mdp.states[state]})", solved, number(self.values[state])])

    def _solve_with_slip(self) -> np.ndarray:
        """A slip's backup under a policy is still affine in V, so its equations can be read off unit vectors."""
        size = self.mdp.n_states
        sweeps = (
            replace(self.plan, algorithm="policy-evaluation", sweeps=1, policy=self.policy, initial=start)
            for start in self.mdp.zeros(size) + np.eye(size + 1, size, -1, int)
        )
        constant, *units = (np.array([*Sweeping(sweep, self.backup).result().values()], object) for sweep in sweeps)
        slopes = np.transpose(units - constant)
        rows, columns = np.nonzero(slopes)
        return fixed_point(rows, columns, slopes[rows, columns], constant)

    def _improve(self, count: int) -> None:
        assert self.policy is not None
        q = self.mdp.zeros(self.mdp.shape)
        for state in self.plan.states():
            for action in np.flatnonzero(self.mdp.available[state]).tolist():
                q[state, action] = self._action_value(str(count), self.values, state, action)
        old = np.where(self.policy.max(axis=1) == 1, self.policy.argmax(axis=1), bellman.greedy_policy(self.mdp, q))
        new = planners.improve(self.mdp, old, q)
        for state in self.plan.states() if self.show else ():
            self.lines.append([str(count), f"π({self.mdp.states[state]})", "", self.mdp.actions[new[state]]])
        before, self.policy = self.policy, bellman.policy_matrix(self.mdp, new)
        self.stable = not self.plan.evaluation_sweeps and bool((before == self.policy).all())


def _term_text(outcome: Outcome, gamma: Number, values: np.ndarray) -> str:
    probability, successor, reward, ends = outcome
    target = number(reward) + ("" if ends else f" + {number(gamma)}·{operand(values[successor])}")
    return target if probability == 1 else f"{number(probability)}·({target})"


def _entries(mdp: MDP, values: np.ndarray) -> dict[Entry, Number]:
    return {(0, state, NO_ACTION): value for state, value in zip(mdp.states, values, strict=True)}


def initial_values(mdp: MDP, v0: Fraction, file: Path | None, ends_fixed: bool) -> tuple[np.ndarray, str]:
    """The table before the first sweep, and a sentence that says so."""
    values = np.where(mdp.terminal, mdp.zeros(1), np.array(v0, object))
    note = f"Values start as in {file.name}, and otherwise at {number(v0)}" if file else f"Values start at {number(v0)}"
    if mdp.grid and "exit" in mdp.actions:
        exits = mdp.available[:, mdp.actions.index("exit")]
        values = np.where(exits & ends_fixed, mdp.expected_reward[:, mdp.actions.index("exit")], values)
        note += ", but end cells at their own values" if ends_fixed else ", end cells too (see --fixed-ends)"
    elif ends_fixed:
        raise InputError("--fixed-ends is for grid maps whose end cells have values")
    given = by_entry(read_sheet(file, True, mdp.states, mdp.grid), mdp.states, (), 1) if file else {}
    for (_, name, _), cell in given.items():
        if name not in mdp.states:
            raise InputError(f"{cell.where}: the model has no state {name!r}")
        if cell.value and mdp.terminal[mdp.states.index(name)]:
            raise InputError(f"{cell.where}: {name!r} is terminal, and so worth 0; put its value in the rewards")
        if cell.value is not None:
            values[mdp.states.index(name)] = cell.value
    return values, f"{note}."


def work_sweeps(plan: Plan) -> Worked:
    """The worked solution."""
    mdp, (title, rule) = plan.mdp, PLANNERS[plan.algorithm]
    if (terms := len(mdp.reward) * plan.sweeps * (plan.evaluation_sweeps or 1)) > MAX_TERMS:
        raise InputError(
            f"the working would have {terms:,} terms, past the limit of {MAX_TERMS:,}; see `bellcheck solve`"
        )
    run, notes = Sweeping(plan, show=True), [*plan.assumptions()]
    table, unit = run.result(), "round" if plan.algorithm == "policy-iteration" else "sweep"
    working, history = Rows([unit, "entry", "working", "result"], run.lines), run.history
    blocks: list[Block] = [Heading(title), Math(rule), Items(notes), working]
    if run.stable:
        blocks.append(f"Round {len(history) - 1} leaves the policy as it was, so it is optimal.")
    counts = range(unit == "round", len(history))
    by_count = [[name, *(number(history[count][state]) for count in counts)] for state, name in enumerate(mdp.states)]
    blocks += [Heading(f"Values after each {unit}"), Rows(["state", *map(str, counts)], by_count)]
    extra = {"history": [dict(zip(mdp.states, map(str, values), strict=True)) for values in history]}
    if unit == "round" and run.policy is not None:
        policy = {mdp.states[state]: mdp.actions[run.policy[state].argmax()] for state in plan.states()}
        extra |= {"policy": policy}
        blocks += [Heading("Last policy"), Rows(["state", "action"], list(policy.items()))]
    return Worked(plan.algorithm, blocks, notes, working, table, _entries(mdp, plan.initial), extra)

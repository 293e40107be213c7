"""One result of a planner beside its problem, and whether a given backup accounts for it.

If the last sweep changed no value by more than θ, one more exact backup moves the result by at most (1+γ)·θ, in
whatever order the sweep went and whether the last or the last-but-one table is returned. That residual is what is
tested, so no result has to match a particular way of iterating.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from math import isfinite
from typing import Any

from ..faults.planning import Backup
from ..session import Message
from .problem import Problem, Table, entries, is_q

RIGHT = Backup()
RELATIVE = 2e-5  # of the largest value: `np.allclose` stops at 1e-5, which also covers float32
REPLAY = 60_000  # outcomes that may be backed up to follow a result sweep by sweep
ORDERS = ("synchronous", "in-place", "reversed")


@dataclass(frozen=True, eq=False)
class Result:
    """`given` is the table that a single backup was applied to; without one, `values` should be a fixed point."""

    problem: Problem
    reply: Message
    values: Table | None = None
    choices: list[Any] | None = None
    q: Table | None = None  # action values that come with `values`
    given: Table | None = None
    start: Table | None = None  # where iteration began, if not at zero
    tolerance: float = 0.0
    caps: Sequence[int] = ()
    case: Message = field(default_factory=dict)

    @property
    def basis(self) -> Table:
        """The table that the backup reads."""
        return self.given or self.values or self.truth

    @cached_property
    def truth(self) -> Table:
        return self.problem.optimum()

    def numbers(self, table: Table) -> list[float]:
        return [x for s in self.problem.scored for x in entries(table, s, self.problem.offered[s])]

    @cached_property
    def finite(self) -> bool:
        return self.values is None or all(map(isfinite, self.numbers(self.values)))

    @cached_property
    def scale(self) -> float:
        return max(map(abs, self.numbers(self.values or self.basis)))

    @cached_property
    def rounding(self) -> float:
        return RELATIVE * self.scale + 1e-7

    @cached_property
    def allowed(self) -> float:
        """The residual that the code's own tolerance allows.

        Nested loops may end on two evaluations that are each off by θ/(1−γ), and a terminal state that began
        elsewhere than 0 may be left that far from it.
        """
        problem, theta = self.problem, self.tolerance
        reach = theta / max(1 - problem.gamma, 0.05)
        left = [abs(x) for s in problem.terminal for x in entries(self.basis, s, problem.offered[s]) if isfinite(x)]
        nested = self.reply["loops"] > 1 or self.values is None
        return (1 + problem.gamma) * theta + 2 * reach * nested + min(max(left, default=0), reach) + self.rounding

    def gaps(self, backup: Backup, table: Table | None = None) -> Iterator[tuple[float, int]]:
        """How far each state's entries are from a backup of the basis."""
        problem, table = self.problem, table or self.values or []
        values = problem.state_values(backup, self.basis)
        for s in problem.scored if table else ():
            due = problem.due(backup, values, s, is_q(table))
            gaps = [abs(x - y) for x, y in zip(due, entries(table, s, problem.offered[s]), strict=True)]
            yield max(gap if isfinite(gap) else float("inf") for gap in gaps), s

    def settles(self, backup: Backup) -> bool:
        return self.finite and all(gap <= self.allowed for gap, _ in self.gaps(backup))

    def sweeps_made(
        self, backup: Backup, most: int, least: int = 0, orders: Sequence[str] = ORDERS
    ) -> tuple[str, int] | None:
        """An order and a number of sweeps that give just these values."""
        if self.values is None or not self.finite:
            return None
        zeros = [[0.0] * len(row) for row in self.values] if is_q(self.values) else [0.0] * len(self.values)
        start = self.given or self.start or zeros
        if is_q(start) != is_q(self.values):
            return None
        ended = set(range(len(start))) - set(self.problem.scored)
        start = [self.values[s] if s in ended and not self.given else entry for s, entry in enumerate(start)]
        own, most = self.numbers(self.values), min(most, REPLAY // self.problem.size // len(orders))
        for order in orders:
            for count, table in enumerate([start, *islice(self.problem.sweeps(backup, start, order), most)]):
                if count >= least and all(
                    abs(x - y) <= self.rounding for x, y in zip(self.numbers(table), own, strict=True)
                ):
                    return order, count
        return None

    def fits(self, backup: Backup) -> bool:
        """Whether the values are what this backup gives: once, to the tolerance, or up to a cap that was reached."""
        if self.settles(backup):
            return True
        if self.given:
            return bool(self.sweeps_made(backup, 1, 1, ORDERS[1:]))
        gamma, most = self.problem.gamma, REPLAY // self.problem.size // len(ORDERS)
        runs_off = (1 - gamma) * self.scale > self.problem.largest_reward
        unsettled = [cap for cap in self.caps if cap <= most and (runs_off or gamma**cap > RELATIVE / 10)]
        return any(self.sweeps_made(backup, cap + 1, max(cap - 1, 1)) for cap in unsettled)

    @property
    def within_sweeps(self) -> bool:
        """Whether the result may be a few sweeps short of settling, so that it is worth following sweep by sweep."""
        return bool(self.given or self.caps) and not self.case.get("acyclic")

    @cached_property
    def residual(self) -> float:
        return max(self.gaps(RIGHT), default=(0.0, 0))[0]

    @cached_property
    def within_cap(self) -> bool:
        """Whether the cap could account for the residual, from some start and in some order."""
        if not self.caps or self.given or not self.finite:
            return False
        return self.residual <= self.allowed + 4 * max(
            self.scale, self.problem.largest_reward
        ) * self.problem.gamma ** (min(self.caps) - 1)

    def passed_over(self, backup: Backup) -> Iterator[tuple[int, int]]:
        """The states and actions where the policy takes less than the best, by more than the values can be off."""
        problem, basis = self.problem, self.basis
        values = problem.state_values(RIGHT, basis)
        moving = self.values is not None and not self.given and bool(self.caps)  # the policy may be a sweep behind
        margin = 2 * self.allowed + (4 * self.residual / max(problem.gamma, 0.1) if moving else 0)
        for s in problem.scored if self.choices else ():
            actions, weights = problem.offered[s], (self.choices or [])[s]
            row = entries(basis, s, actions) if is_q(basis) else problem.action_values(backup, values, s)
            best = backup.best(row)
            if weights is None:
                yield from [(s, -1)] * (backup.best is max or best in row)
            elif best in row:
                worth = dict(zip(actions, row, strict=True))
                yield from (
                    (s, a) for a, w in enumerate(weights) if w and abs(worth.get(a, float("inf")) - best) > margin
                )

    def is_greedy(self, backup: Backup) -> bool:
        return next(self.passed_over(backup), None) is None

    def q_fits(self, backup: Backup) -> bool:
        slack = self.allowed + self.residual * bool(self.caps) * 2
        return self.q is None or all(gap <= slack for gap, _ in self.gaps(backup, self.q))

    def under_its_policy(self) -> "Result":
        """The values, taken as an evaluation of the policy that came with them."""
        policy = [row and [w / sum(row) for w in row] for row in self.choices or []]
        return replace(self, problem=replace(self.problem, policy=policy), choices=None, q=None)

    @property
    def has_ties(self) -> bool:
        """With near ties, policy iteration as the textbook gives it may swap actions for ever."""
        values = self.problem.state_values(RIGHT, self.basis if self.finite else self.truth)
        rows = (sorted(self.problem.action_values(RIGHT, values, s)) for s in self.problem.scored)
        return any(row[-1] - row[-2] <= 4 * self.allowed for row in rows if row[1:])

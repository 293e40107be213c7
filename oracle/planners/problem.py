"""A model and a discount, with the backups and sweeps that are due on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..faults.planning import Backup

Table = list[Any]  # V[s] or Q[s][a]


def is_q(table: Table) -> bool:
    return isinstance(table[0], list)


def entries(table: Table, state: int, actions: Sequence[int]) -> list[float]:
    return [table[state][a] for a in actions] if is_q(table) else [table[state]]


@dataclass(frozen=True)
class Problem:
    """`outcomes[s][a]` lists (p, s′, r, terminated). With a `policy`, that is evaluated; without, the best is due."""

    outcomes: list[list[list[Any]]]
    terminal: frozenset[int]
    gamma: float
    policy: list[Any] | None = None
    states: Sequence[str] = ()
    actions: Sequence[str] = ()

    @cached_property
    def offered(self) -> list[list[int]]:
        return [[a for a, listed in enumerate(row) if listed] for row in self.outcomes]

    @cached_property
    def scored(self) -> list[int]:
        """The states in which an episode acts. What code keeps for the others is its own affair."""
        acting = [s for s, actions in enumerate(self.offered) if actions]
        ended = self.terminal | {o[1] for row in self.outcomes for listed in row for o in listed if o[3]}
        return [s for s in acting if s not in ended] or acting

    @cached_property
    def size(self) -> int:
        return sum(len(listed) for row in self.outcomes for listed in row)

    @cached_property
    def largest_reward(self) -> float:
        return max(abs(outcome[2]) for row in self.outcomes for listed in row for outcome in listed)

    @property
    def assumes_uniform(self) -> bool:
        """Whether a policy is evaluated that could not be read, and was taken to be the uniform one."""
        return self.policy is not None and not any(self.policy)

    @property
    def numbers_its_actions(self) -> bool:
        """Whether they are 0, 1, 2 and so on."""
        return all(name == str(a) for a, name in enumerate(self.actions))

    def choose(self, backup: Backup, state: int, row: Sequence[float]) -> float:
        """A state's value from those of the actions that it offers."""
        if not row:
            return 0.0
        if self.policy is None:
            return backup.best(row)
        weights = self.policy[state]
        return backup.mean(row, [weights[a] for a in self.offered[state]] if weights else [1 / len(row)] * len(row))

    def state_values(self, backup: Backup, table: Table) -> list[float]:
        if not is_q(table):
            return table
        return [self.choose(backup, s, entries(table, s, actions)) for s, actions in enumerate(self.offered)]

    def action_values(self, backup: Backup, values: Sequence[float], state: int) -> list[float]:
        return [backup.action_value(self.outcomes[state][a], self.gamma, values, state) for a in self.offered[state]]

    def due(self, backup: Backup, values: Sequence[float], state: int, as_q: bool) -> list[float]:
        row = self.action_values(backup, values, state)
        return row if as_q else [self.choose(backup, state, row)]

    def sweeps(self, backup: Backup, start: Table, order: str) -> Iterator[Table]:
        """The tables after one sweep, two, and so on."""
        table: Any = start
        as_q = is_q(start)
        while True:
            values = list(self.state_values(backup, table))
            table = [list(row) for row in table] if as_q else list(table)
            for s in self.scored[:: -1 if order == "reversed" else 1]:
                for a in self.offered[s] if as_q else ():
                    table[s][a] = backup.action_value(self.outcomes[s][a], self.gamma, values, s)
                    if order != "synchronous":
                        values[s] = self.choose(backup, s, entries(table, s, self.offered[s]))
                if not as_q:
                    table[s] = self.due(backup, values, s, False)[0]
                    values[s] = values[s] if order == "synchronous" else table[s]
            yield table

    def optimum(self) -> list[float]:
        from ...algorithms import evaluate, solve

        mdp = self.mdp(exact=False)
        return (solve(mdp) if self.policy is None else evaluate(mdp, self.weights)).values.tolist()

    @property
    def weights(self) -> list[list[float]]:
        uniform = [
            [(a in actions) / max(len(actions), 1) for a in range(len(self.outcomes[0]))] for actions in self.offered
        ]
        return [row or even for row, even in zip(self.policy or uniform, uniform, strict=True)]

    def state_name(self, state: int) -> str:
        return self.states[state] if self.states else str(state)

    def action_name(self, action: int) -> str:
        return self.actions[action] if self.actions else str(action)

    def mdp(self, exact: bool) -> Any:
        from ...algorithms import MDP

        states = [self.state_name(s) for s in range(len(self.outcomes))]
        actions = [self.action_name(a) for a in range(len(self.outcomes[0]))]
        rows = [
            (states[s], actions[a], states[n], p / sum(o[0] for o in listed), r, ends or n in self.terminal)
            for s, row in enumerate(self.outcomes)
            for a, listed in enumerate(row)
            for p, n, r, ends in listed
            if p
        ]
        start = states[self.scored[0]]
        return MDP.from_outcomes(rows, self.gamma, states=states, actions=actions, start=start, exact=exact)

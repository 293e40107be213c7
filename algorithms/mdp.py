"""The finite Markov decision process, exact or in floating point.

States and actions are numbered, and have names. Each pair (s, a) has a list of outcomes, stored end to end: those of
the pair are `offsets[s·A + a] : offsets[s·A + a + 1]`. Outcomes with one successor stay apart, since their rewards can
differ. A pair without outcomes is an action that the state does not offer, and a state that offers none is terminal.
Termination is a flag on the outcome, and is always set on the way into a terminal state.

Tables are arrays: V[s] and Q[s, a], of `Fraction`s if the MDP is exact. Q is 0, and ignored, where an action is not
offered.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .errors import InputError
from .graph import search_order
from .numbers import to_fraction, to_json, unit_interval
from .rules import Number

COLUMNS = ("state", "action", "next_state", "probability", "reward", "terminated")
MAX_PAIRS = 50_000_000
MAX_EXACT_OUTCOMES = 300_000
ROUNDING = float(np.finfo(float).eps)
Cell = tuple[int, int]


class Outcome(NamedTuple):
    probability: Number
    next_state: int
    reward: Number
    terminated: bool


@dataclass(frozen=True)
class Grid:
    """Where the states of a gridworld lie. Cells are (row, column), from the top left."""

    shape: Cell
    cells: tuple[Cell, ...]  # by state
    kinds: Mapping[Cell, str]  # wall, start, goal, hole or cliff; plain cells are absent
    moves: Mapping[int, Cell]  # by action: the step that it aims at


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """Build one with `from_outcomes`, `from_arrays`, `from_gymnasium` or `load_model`, which check their input."""

    states: tuple[str, ...]
    actions: tuple[str, ...]
    offsets: np.ndarray
    next_state: np.ndarray
    probability: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    gamma: Number
    start: np.ndarray
    grid: Grid | None = None

    @staticmethod
    def from_outcomes(
        rows: Iterable[Sequence[Any]],
        gamma: Number,
        *,
        start: Hashable | Mapping[Any, Number] | None = None,
        states: Iterable[Hashable] = (),
        actions: Iterable[Hashable] = (),
        exact: bool | None = None,
        grid: Grid | None = None,
    ) -> "MDP":
        """From rows of (state, action, next_state, probability, reward) and optionally `terminated`.

        `states` and `actions` fix the order, which is otherwise that of the rows. `start` is a state or
        {state: probability}, by default the first state. The MDP is exact unless a row holds a float.
        """
        from .building import columns_of, from_columns

        mdp = from_columns(columns_of(rows), gamma, start, states, actions, exact)
        return replace(mdp, grid=grid) if grid else mdp

    @staticmethod
    def from_arrays(
        P: Any,
        R: Any,
        gamma: Number,
        *,
        terminal: Iterable[int] = (),
        available: Any = None,
        start: Any = 0,
        exact: bool | None = None,
    ) -> "MDP":
        """From P[s, a, s′], or a sparse (S·A)×S matrix, and R[s, a] or R[s, a, s′].

        Rows of `terminal` states are ignored, as are those where the mask `available[s, a]` is false. `start` is a
        state or a distribution. The MDP is exact if P holds `Fraction`s.
        """
        from .building import from_arrays

        return from_arrays(P, R, gamma, terminal, available, start, exact)

    @staticmethod
    def from_gymnasium(env: Any, gamma: Number, *, exact: bool = False) -> "MDP":
        """From an environment, or its id, that lists its outcomes in `P` as the toy-text ones do."""
        from .gym_import import from_gymnasium

        return from_gymnasium(env, gamma, exact)

    def __repr__(self) -> str:
        kind = "exact" if self.exact else "float"
        return f"MDP({self.n_states} states, {self.n_actions} actions, γ = {self.gamma}, {kind})"

    @property
    def n_states(self) -> int:
        return len(self.states)

    @property
    def n_actions(self) -> int:
        return len(self.actions)

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of a Q table."""
        return len(self.states), len(self.actions)

    @property
    def exact(self) -> bool:
        return self.probability.dtype == object

    @cached_property
    def available(self) -> np.ndarray:
        """[s, a]: whether the state offers the action."""
        return (self.offsets[1:] > self.offsets[:-1]).reshape(self.shape)

    @cached_property
    def terminal(self) -> np.ndarray:
        """[s]: whether the state offers no action."""
        return np.logical_not(self.available.any(axis=1))

    @cached_property
    def pair(self) -> np.ndarray:
        """By outcome: s·A + a."""
        return np.repeat(np.arange(len(self.offsets) - 1, dtype=np.int32), np.diff(self.offsets))

    @property
    def source(self) -> np.ndarray:
        """By outcome: s."""
        return self.pair // self.n_actions

    @cached_property
    def reachable(self) -> np.ndarray:
        """[s]: whether some episode can act in the state."""
        return self.reached_by(self.available)

    def reached_by(self, pairs: np.ndarray) -> np.ndarray:
        """[s]: whether some episode that takes only these pairs can act in the state."""
        taken = pairs.take(self.pair) & ~self.terminated
        order = search_order(self.source[taken], self.next_state[taken], self.start > 0)
        return (order < self.n_states) & ~self.terminal

    @property
    def reachable_pairs(self) -> np.ndarray:
        """[s, a]: the pairs over which a learner's error is taken."""
        return self.available & self.reachable[:, None]

    @cached_property
    def expected_reward(self) -> np.ndarray:
        """r(s, a)."""
        return self.sum_by_pair(self.probability * self.reward)

    @cached_property
    def continuing(self) -> np.ndarray:
        """By outcome: its probability, or 0 if it ends the episode."""
        return np.where(self.terminated, 0, self.probability) if self.terminated.any() else self.probability

    @cached_property
    def most_outcomes(self) -> int:
        return int(np.diff(self.offsets).max())

    @cached_property
    def largest_reward(self) -> Number:
        """max |r| over outcomes."""
        return max(self.reward.max(), -self.reward.min())

    def sum_by_pair(self, by_outcome: np.ndarray) -> np.ndarray:
        """[s, a]: the sum of a quantity over the outcomes of each pair."""
        sums = np.add.reduceat(by_outcome, self._starts, dtype=by_outcome.dtype)
        if len(sums) == self.available.size:
            return sums.reshape(self.shape)
        total = np.full(self.shape, Fraction(0) if by_outcome.dtype == object else 0, by_outcome.dtype)
        total[self.available] = sums
        return total

    @cached_property
    def _starts(self) -> np.ndarray:
        """The first outcome of each pair that has one."""
        return self.offsets[:-1] if self.available.all() else self.offsets[:-1][self.available.ravel()]

    def zeros(self, shape: int | tuple[int, ...]) -> np.ndarray:
        """A table of zeros in this MDP's arithmetic."""
        return np.full(shape, Fraction(0), object) if self.exact else np.zeros(shape)

    def outcomes(self, state: int, action: int) -> list[Outcome]:
        pair = state * self.n_actions + action
        at = slice(self.offsets[pair], self.offsets[pair + 1])
        columns = self.probability, self.next_state, self.reward, self.terminated
        return list(map(Outcome, *(column[at].tolist() for column in columns)))

    def rows(self) -> Iterator[tuple[str, str, str, Number, Number, bool]]:
        """Every outcome, by name, as `from_outcomes` takes them."""
        columns = self.pair, self.next_state, self.probability, self.reward, self.terminated
        for pair, successor, probability, reward, ends in zip(*(column.tolist() for column in columns), strict=True):
            state, action = divmod(pair, self.n_actions)
            yield self.states[state], self.actions[action], self.states[successor], probability, reward, ends

    def start_by_name(self) -> dict[str, Number]:
        return {self.states[state]: self.start[state] for state in np.flatnonzero(self.start)}

    def to_json(self) -> dict[str, Any]:
        """The MDP file, ready for `json.dumps`."""
        rows = ((s, a, to, to_json(p), to_json(r), ends) for s, a, to, p, r, ends in self.rows())
        start = {state: to_json(probability) for state, probability in self.start_by_name().items()}
        return {
            "schema": 1,
            "gamma": to_json(self.gamma),
            "start": start if len(start) > 1 else next(iter(start)),
            "states": list(self.states),
            "actions": list(self.actions),
            "outcomes": [dict(zip(COLUMNS, row, strict=True)) for row in rows],
        }

    def with_gamma(self, gamma: Number) -> "MDP":
        return replace(self, gamma=checked_gamma(gamma, self.exact))

    def as_float(self) -> "MDP":
        if not self.exact:
            return self
        probability, reward, start = (column.astype(float) for column in (self.probability, self.reward, self.start))
        return replace(self, probability=probability, reward=reward, start=start, gamma=float(self.gamma))

    def as_exact(self) -> "MDP":
        """The same MDP in fractions, reading each float as the simple fraction that it stands for."""
        if self.exact:
            return self
        check_exact_size(len(self.reward))
        probability, reward, start = map(fractions, (self.probability, self.reward, self.start))
        probability /= self.sum_by_pair(probability).ravel()[self.pair]
        return replace(
            self, probability=probability, reward=reward, start=start / start.sum(), gamma=to_fraction(self.gamma)
        )

    def describe(self, pair: int | np.integer) -> str:
        """The pair s·A + a, for a message."""
        state, action = divmod(int(pair), self.n_actions)
        return f"state {self.states[state]!r}, action {self.actions[action]!r}"


def checked_gamma(gamma: Number, exact: bool) -> Number:
    fraction = unit_interval(gamma, "γ")
    return fraction if exact else float(gamma if isinstance(gamma, float) else fraction)


def fractions(numbers: np.ndarray) -> np.ndarray:
    """A float array as `Fraction`s. Models repeat a few numbers, so each is converted once."""
    distinct, where = np.unique(numbers, return_inverse=True)
    return np.array([to_fraction(number) for number in distinct.tolist()], object)[where]


def check_exact_size(outcomes: int) -> None:
    if outcomes > MAX_EXACT_OUTCOMES:
        raise InputError(f"the model has more than {MAX_EXACT_OUTCOMES:,} outcomes, the limit for working in fractions")


def check_size(states: int, actions: int) -> None:
    if states * actions > MAX_PAIRS:
        raise InputError(f"{states:,} states × {actions:,} actions is past the limit of {MAX_PAIRS:,} pairs")

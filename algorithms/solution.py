"""What every planner returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from .bellman import greedy_actions, greedy_policy, q_from_v, sup_norm
from .mdp import MDP, ROUNDING
from .numbers import to_json
from .rules import Number


@dataclass(frozen=True, eq=False)
class Solution:
    """Values, with a proven bound on their sup-norm error: 0 if exact, and infinite where none is known."""

    mdp: MDP
    values: np.ndarray
    error_bound: Number
    iterations: int = 1
    converged: bool = True
    chosen: np.ndarray | None = field(default=None, repr=False)  # the planner's own policy, if it kept one
    following: np.ndarray | None = field(default=None, repr=False)  # the values one step later, under a horizon

    @cached_property
    def q(self) -> np.ndarray:
        return q_from_v(self.mdp, self.values if self.following is None else self.following)

    @cached_property
    def optimal(self) -> np.ndarray:
        """[s, a]: the actions that are best in `q`, as far as the error bound can tell."""
        if self.mdp.exact and not self.error_bound:
            return greedy_actions(self.mdp, self.q)
        bound = self.error_bound if self.error_bound < np.inf else 0
        return greedy_actions(self.mdp, self.q, 2 * (bound + rounding_error(self.mdp, self.values)))

    @cached_property
    def policy(self) -> np.ndarray:
        """An action for each state (0 at terminal ones). From `solve`, it attains the values, at γ = 1 too."""
        return greedy_policy(self.mdp, self.q) if self.chosen is None else self.chosen

    @property
    def start_value(self) -> Number:
        return (self.mdp.start * self.values).sum()

    def to_json(self) -> dict[str, Any]:
        """By the names of states and actions. Exact values are strings, and a bound that is not known is null."""
        mdp = self.mdp

        def by_state(rows: Iterable[Any]) -> dict[str, Any]:
            return dict(zip(mdp.states, rows, strict=True))

        def listed(table: np.ndarray) -> list[Any]:
            return (np.vectorize(to_json, otypes=[object])(table) if mdp.exact else table + 0.0).tolist()

        q = zip(listed(self.q), mdp.available.tolist(), strict=True)
        policy = zip(mdp.states, self.policy.tolist(), mdp.terminal.tolist(), strict=True)
        return {
            "gamma": to_json(mdp.gamma),
            "exact": mdp.exact,
            "values": by_state(listed(self.values)),
            "q": by_state(dict(compress(zip(mdp.actions, row, strict=True), offered)) for row, offered in q),
            "optimal_actions": by_state(list(compress(mdp.actions, row)) for row in self.optimal.tolist()),
            "optimal_policy": {state: mdp.actions[action] for state, action, terminal in policy if not terminal},
            "start_value": to_json(self.start_value),
            "error_bound": float(self.error_bound) if self.error_bound < np.inf else None,
        }


def rounding_error(mdp: MDP, values: np.ndarray, reward: Number = None) -> Number:
    """A bound on the floating-point error of one backup, and of its difference from V.

    A sum of k products errs by at most k·u times the sum of their sizes (u is half of `ROUNDING`), and the stored
    probabilities miss a sum of 1 by at most 2k·u. A few more operations apply γ, add r and subtract V.
    """
    if mdp.exact:
        return 0
    size = (mdp.largest_reward if reward is None else reward) + sup_norm(values)
    return float((2 * mdp.most_outcomes + 4) * ROUNDING * size)

"""Bellman operators and policies, in the arithmetic of the MDP. Equation numbers are Sutton and Barto's.

A policy is either an action for each state, or probabilities π[s, a]. What it says at a terminal state is ignored.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .errors import InputError
from .mdp import MDP
from .numbers import to_fraction
from .rules import Number, expectation, maximum, td_target

Table = Any  # an array, or nested lists


def as_table(mdp: MDP, table: Table, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(table, mdp.probability.dtype)
    if array.shape != shape:
        raise InputError(f"the table has shape {array.shape}, where the model calls for {shape}")
    return array


def sup_norm(table: Table) -> Number:
    return np.abs(table).max()


def q_from_v(mdp: MDP, values: Table) -> np.ndarray:
    """Q(s,a) = r(s,a) + γ·Σ p(s′|s,a)·V(s′), with nothing from behind a terminal transition."""
    following = as_table(mdp, values, (mdp.n_states,)).take(mdp.next_state)
    return td_target(mdp.expected_reward, mdp.gamma, mdp.sum_by_pair(mdp.continuing * following))


def v_from_q(mdp: MDP, q: Table, policy: Table = None) -> np.ndarray:
    """V(s) = max Q(s,·) over the actions offered, or Σ π(a|s)·Q(s,a) given a policy; 0 at a terminal state."""
    q = as_table(mdp, q, mdp.shape)
    if policy is None:  # NumPy finds the place of a short row's maximum faster than the maximum
        values = q[np.arange(mdp.n_states), greedy_policy(mdp, q)]
    else:
        values = (policy_matrix(mdp, policy) * np.where(mdp.available, q, 0)).sum(axis=1)
    return np.where(mdp.terminal, mdp.zeros(1), values)


def optimality_v(mdp: MDP, values: Table) -> np.ndarray:
    """TV (4.10)."""
    return v_from_q(mdp, q_from_v(mdp, values))


def optimality_q(mdp: MDP, q: Table) -> np.ndarray:
    """TQ (4.2)."""
    return q_from_v(mdp, v_from_q(mdp, q))


def policy_v(mdp: MDP, policy: Table, values: Table) -> np.ndarray:
    """T^π V (4.5)."""
    return v_from_q(mdp, q_from_v(mdp, values), policy)


def policy_q(mdp: MDP, policy: Table, q: Table) -> np.ndarray:
    """T^π Q."""
    return q_from_v(mdp, v_from_q(mdp, q, policy))


def action_value(mdp: MDP, values: Table, state: int, action: int) -> Number:
    """One entry of `q_from_v`."""
    outcomes = mdp.outcomes(state, action)
    return sum(p * td_target(r, 0 if ends else mdp.gamma, values[to]) for p, to, r, ends in outcomes)


def sweep_in_place(mdp: MDP, values: Table, policy: Table = None, order: Iterable[int] | None = None) -> np.ndarray:
    """A new table in which each state, in turn, has been backed up from the newest values."""
    values = np.where(mdp.terminal, mdp.zeros(1), as_table(mdp, values, (mdp.n_states,)))
    weights = None if policy is None else policy_matrix(mdp, policy)
    for state in range(mdp.n_states) if order is None else order:
        actions = np.flatnonzero(mdp.available[state]).tolist()
        if row := [action_value(mdp, values, state, action) for action in actions]:
            values[state] = maximum(row) if weights is None else expectation(row, weights[state, actions])
    return values


def greedy_actions(mdp: MDP, q: Table, tol: Number = 0) -> np.ndarray:
    """[s, a]: whether the action is within `tol` of the best."""
    return mdp.available & (as_table(mdp, q, mdp.shape) >= v_from_q(mdp, q)[:, None] - tol)


def greedy_policy(mdp: MDP, q: Table) -> np.ndarray:
    """The first best action in each state. At γ = 1 it may loop for ever; `solve(mdp).policy` does not."""
    return np.where(mdp.available, as_table(mdp, q, mdp.shape), -np.inf).argmax(axis=1)


def spread_over(mdp: MDP, actions: np.ndarray) -> np.ndarray:
    """The policy that is uniform on a mask of actions."""
    return (mdp.zeros(mdp.shape) + actions) / np.maximum(actions.sum(axis=1, keepdims=True), 1)


def uniform_policy(mdp: MDP) -> np.ndarray:
    return spread_over(mdp, mdp.available)


def epsilon_greedy_policy(mdp: MDP, q: Table, epsilon: Number, tol: Number = 0) -> np.ndarray:
    """With probability ε any action, and otherwise any of the best."""
    epsilon = to_fraction(epsilon) if mdp.exact else float(epsilon)
    return epsilon * uniform_policy(mdp) + (1 - epsilon) * spread_over(mdp, greedy_actions(mdp, q, tol))


def policy_matrix(mdp: MDP, policy: Table) -> np.ndarray:
    """π[s, a], checked, from either form of policy."""
    given: Table = np.asarray(policy)
    if given.shape == (mdp.n_states,):
        given = given[:, None] == np.arange(mdp.n_actions)
    if given.shape != mdp.shape:
        raise InputError(
            f"the policy has shape {given.shape}, where the model calls for {mdp.shape[:1]} or {mdp.shape}"
        )
    if mdp.exact and given.dtype.kind in "fO":
        given = np.vectorize(to_fraction, otypes=[object])(given)
    weights = np.where(mdp.available, given.astype(int) if given.dtype == bool else given, 0)
    weights = weights.astype(mdp.probability.dtype, copy=False)
    total = weights.sum(axis=1)
    if (total != ~mdp.terminal).any() or weights.min() < 0:
        for state in np.flatnonzero(~mdp.terminal & (~(np.abs(total - 1) <= 1e-6) | (weights < 0).any(axis=1))):
            raise InputError(f"in state {mdp.states[state]!r} the policy is not a choice among the actions offered")
        return weights / (np.where(mdp.terminal, 1, total) + mdp.zeros(1))[:, None]
    return weights

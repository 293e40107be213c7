"""The textbook planners. `solve` picks among these and faster ones.

With d = TV − V, the error of TV is at most γ·‖d‖/(1−γ), and that of V at most ‖d‖/(1−γ). Floating-point bounds add
the rounding of the backup to ‖d‖.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from . import episodic
from .bellman import Table, as_table, greedy_policy, optimality_v, policy_matrix, policy_v, q_from_v, sup_norm, v_from_q
from .linear import fixed_point
from .mdp import MDP
from .rules import Number
from .solution import Solution, rounding_error

MAX_SWEEPS = 100_000


def value_iteration(mdp: MDP, tol: Number = 1e-6, *, initial: Table = None, max_sweeps: int = MAX_SWEEPS) -> Solution:
    """V ← TV until the error is at most `tol`. At γ = 1 that is unknown, so this returns `solve`'s bound on it."""
    from .solver import solve

    return _iterate(mdp, partial(optimality_v, mdp), partial(solve, mdp), tol, initial, max_sweeps)


def policy_evaluation(
    mdp: MDP, policy: Table, tol: Number = 1e-6, *, initial: Table = None, max_sweeps: int = MAX_SWEEPS
) -> Solution:
    """V ← T^π V until the error is at most `tol`. `evaluate` solves the linear equations instead."""
    return _iterate(mdp, partial(policy_v, mdp, policy), partial(evaluate, mdp, policy), tol, initial, max_sweeps)


def _iterate(
    mdp: MDP,
    operator: Callable[[np.ndarray], np.ndarray],
    direct: Callable[[], Solution],
    tol: Number,
    initial: Table,
    max_sweeps: int,
) -> Solution:
    values = mdp.zeros(mdp.n_states) if initial is None else as_table(mdp, initial, (mdp.n_states,))
    limit = direct() if mdp.gamma == 1 else None  # no contraction, so the last change says nothing of the error
    sweeps, bound, change = 0, np.inf, np.inf
    while bound > tol and change and sweeps < max_sweeps:
        previous, values, sweeps = values, operator(values), sweeps + 1
        change = sup_norm(values - previous)
        if limit:
            bound = sup_norm(values - limit.values) + limit.error_bound
        else:
            bound = (mdp.gamma * change + rounding_error(mdp, previous)) / (1 - mdp.gamma)
    return Solution(mdp, values, bound, sweeps, bool(bound <= tol), limit.chosen if limit and bound <= tol else None)


def evaluate(mdp: MDP, policy: Table) -> Solution:
    """V^π = (I − γP^π)⁻¹·r^π, and Q^π."""
    weights = policy_matrix(mdp, policy)
    taken = weights != 0
    earning = episodic.earning_states(mdp, taken) if mdp.gamma == 1 else ~mdp.terminal
    used = np.flatnonzero((taken & earning[:, None]).ravel()[mdp.pair] & ~mdp.terminated)
    pair, successor = mdp.pair[used], mdp.next_state[used]
    state, entries = pair // mdp.n_actions, mdp.gamma * weights.ravel()[pair] * mdp.probability[used]
    reward = np.where(earning, (weights * mdp.expected_reward).sum(axis=1), mdp.zeros(1))
    if mdp.exact:
        return Solution(mdp, fixed_point(state, successor, entries, reward), mdp.zeros(1)[0])

    # The error is at most the residual times the expected (discounted) length of an episode, so solve for that too.
    values, steps = np.where(earning, fixed_point(state, successor, entries, np.stack([reward, earning], 1)).T, 0)

    def expected_next(table: np.ndarray) -> np.ndarray:
        return np.bincount(state, entries * table[successor], mdp.n_states)

    mixed = taken.sum(axis=1).max()
    residual = sup_norm(reward + expected_next(values) - values) + mixed * rounding_error(mdp, values)
    fall = (steps - expected_next(steps))[earning].min(initial=1) - mixed * rounding_error(mdp, steps, reward=1)
    return Solution(mdp, values, float(residual * steps.max() / fall) if fall > 0 else np.inf)


def improve(mdp: MDP, policy: np.ndarray, q: np.ndarray, margin: Number = 0) -> np.ndarray:
    """A greedy policy that changes an action only for a gain above `margin`, so that ties cannot make it cycle."""
    gain = v_from_q(mdp, q) - q[np.arange(mdp.n_states), policy]
    return np.where(gain > margin, greedy_policy(mdp, q), policy)


def policy_iteration(mdp: MDP, policy: Table = None, *, lookahead: int = 0) -> Solution:
    """Evaluate and improve until nothing changes, from an action for each state.

    `lookahead` more improvements, each after one sweep, may follow each evaluation: they carry news of a distant
    reward more cheaply. At γ = 1 a given policy is only used where it does at least as well as idling.
    """
    policy, rounds, seen = _first_policy(mdp, policy), 0, set()
    while True:
        current, rounds = _evaluate_improved(mdp, policy), rounds + 1
        seen.add(hash(policy.tobytes()))
        # At γ = 1 a change on noise could close a loop, so the gain must exceed the whole error of the evaluation.
        margin = 2 * (rounding_error(mdp, current.values) + (current.error_bound if mdp.gamma == 1 else 0))
        better = _look_ahead(mdp, policy, current.q, margin, lookahead)
        if hash(better.tobytes()) in seen:
            return Solution(mdp, current.values, _optimality_bound(current, margin), rounds, chosen=policy)
        policy = better


def _first_policy(mdp: MDP, given: Table) -> np.ndarray:
    default = episodic.safe_policy(mdp) if mdp.gamma == 1 else greedy_policy(mdp, mdp.expected_reward)
    if given is None:
        return default
    policy = policy_matrix(mdp, given).argmax(axis=1)
    if mdp.gamma < 1:
        return policy
    return np.where(evaluate(mdp, policy).values > evaluate(mdp, default).values, policy, default)


def _evaluate_improved(mdp: MDP, policy: np.ndarray) -> Solution:
    try:
        return evaluate(mdp, policy)
    except episodic.UndefinedTotal as error:  # an improvement on a finite total closes a loop only if the loop pays
        raise episodic.UndefinedTotal(mdp, error.state, "unbounded: a policy can gain for ever in a loop") from None


def _look_ahead(mdp: MDP, policy: np.ndarray, q: np.ndarray, margin: Number, sweeps: int) -> np.ndarray:
    better = improve(mdp, policy, q, margin)
    for _ in range(sweeps):
        if (better == policy).all():
            break
        q = q_from_v(mdp, q[np.arange(mdp.n_states), better])
        policy, better = better, improve(mdp, better, q, margin + 2 * rounding_error(mdp, q))
    return better


def _optimality_bound(stable: Solution, margin: Number) -> Number:
    mdp, values = stable.mdp, stable.values
    if mdp.gamma == 1:
        tied = mdp.available & (stable.q >= values[:, None] - margin)
        episodic.refuse_swinging_loops(mdp, tied, values < -margin)
    if mdp.exact:
        return stable.error_bound
    if mdp.gamma == 1:
        return np.inf
    return float(sup_norm(v_from_q(mdp, stable.q) - values) + rounding_error(mdp, values)) / (1 - mdp.gamma)

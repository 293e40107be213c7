"""The textbook planners. `solve` picks among these and faster ones.

With d = TV − V, the error of TV is at most γ·‖d‖/(1−γ), and that of V at most ‖d‖/(1−γ). Floating-point bounds add
the rounding of the backup to ‖d‖.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from . import episodic
from .bellman import Table, as_table, greedy_policy, optimality_v, policy_matrix, policy_v, q_from_v, sup_norm, v_from_q
from .errors import InputError
from .linear import fixed_point
from .mdp import MDP
from .rules import Number
from .solution import Solution, rounding_error

MAX_SWEEPS = 100_000
LOOKAHEAD = 50
RECHECK_EXACTLY = 2000  # outcomes; up to here, fractions settle what floats cannot certify at γ = 1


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
    stable = _stable_policy(mdp, policy, lookahead)
    if mdp.gamma == 1:
        margin = _margin(stable)
        tied = mdp.available & (stable.q >= stable.values[:, None] - margin)
        episodic.refuse_swinging_loops(mdp, tied, stable.values < -margin)
    return stable if mdp.exact else replace(stable, error_bound=_optimality_bound(stable))


def _stable_policy(mdp: MDP, given: Table, lookahead: int) -> Solution:
    """The last evaluation. Rounding could still bring a policy back, so any repeat ends the search."""
    policy, seen = _first_policy(mdp, given), set()
    while True:
        current = _evaluate_improved(mdp, policy)
        seen.add(hash(policy.tobytes()))
        better = _look_ahead(mdp, policy, current.q, _margin(current), lookahead)
        if hash(better.tobytes()) in seen:
            return replace(current, iterations=len(seen), chosen=policy)
        policy = better


def _margin(evaluated: Solution) -> Number:
    """Gains below this may be noise. At γ = 1 a change on noise could close a loop, so all of the error counts."""
    mdp = evaluated.mdp
    return 2 * (rounding_error(mdp, evaluated.values) + (evaluated.error_bound if mdp.gamma == 1 else 0))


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


def _optimality_bound(stable: Solution) -> float:
    mdp, values = stable.mdp, stable.values
    if mdp.gamma < 1:
        return float(sup_norm(v_from_q(mdp, stable.q) - values) + rounding_error(mdp, values)) / (1 - mdp.gamma)
    with suppress(InputError):
        if (above := _headroom(stable)) < np.inf:
            return max(stable.error_bound, above)
    if len(mdp.reward) > RECHECK_EXACTLY:
        return np.inf
    exact = policy_iteration(mdp.as_exact(), lookahead=LOOKAHEAD).values
    return float(sup_norm(values - exact.astype(float)) + stable.error_bound)


def _headroom(stable: Solution) -> float:
    """How far V* can lie above a policy's values at γ = 1.

    V* ≤ U for any U that is level and at least 0 on each loop without rewards, and that every other action backs up
    to less than U. Take U = V + η·W, where η is the rounding of a backup, and W is the most that any policy collects
    from a reward of 2 a step plus its advantage in units of η. Whatever W comes out, the inequality is checked.
    """
    mdp = stable.mdp
    idle, loop = episodic.free_loops(mdp)

    def levelled(table: np.ndarray) -> np.ndarray:
        top = np.full(mdp.n_states, -np.inf)
        np.maximum.at(top, loop, np.where(idle.any(axis=1), np.maximum(table, 0), table))
        return top[loop]

    base = levelled(stable.values)
    if not (unit := rounding_error(mdp, base)):
        return 0.0
    reward = np.where(idle, 0, np.maximum((q_from_v(mdp, base) - base[:, None]) / unit + 2, -1e7))
    scaled = replace(mdp, reward=reward.ravel()[mdp.pair])
    extra = levelled(_stable_policy(scaled, stable.policy, LOOKAHEAD).values)
    excess = (q_from_v(scaled, extra) - extra[:, None])[mdp.available & ~idle].max(initial=0)
    return (
        float(sup_norm(base - stable.values + unit * extra)) if excess + rounding_error(scaled, extra) < 1 else np.inf
    )

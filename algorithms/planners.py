"""The textbook planners. `solve` picks among these and faster ones.

With d = TV − V, the error of TV is at most γ·‖d‖/(1−γ), and that of V at most ‖d‖/(1−γ). Floating-point bounds add
the rounding of the backup to ‖d‖.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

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
    converged = bool(bound <= tol)
    return Solution(mdp, values, bound, sweeps, converged, limit.chosen if limit and converged else None)


class Chain(NamedTuple):
    """A policy's equations, V = reward + M·V, where M = γP^π is given by its entries."""

    state: np.ndarray
    successor: np.ndarray
    entries: np.ndarray
    reward: np.ndarray
    earning: np.ndarray  # the states with rewards still to come; elsewhere V is 0
    mixed: int  # the most actions that a state takes, each of which adds the rounding of a backup


def chain_of(mdp: MDP, policy: Table) -> Chain:
    weights = policy_matrix(mdp, policy)
    taken = weights != 0
    earning = episodic.earning_states(mdp, taken) if mdp.gamma == 1 else ~mdp.terminal
    used = np.flatnonzero((taken & earning[:, None]).take(mdp.pair) & ~mdp.terminated)
    pair = mdp.pair[used]
    entries = mdp.gamma * weights.take(pair) * mdp.probability[used]
    reward = np.where(earning, (weights * mdp.expected_reward).sum(axis=1), mdp.zeros(1))
    return Chain(pair // mdp.n_actions, mdp.next_state[used], entries, reward, earning, taken.sum(axis=1).max())


def total_of(mdp: MDP, chain: Chain, reward: np.ndarray) -> np.ndarray:
    """(I − M)⁻¹·reward, for one table of rewards by state or, in floats, for several."""
    return np.where(chain.earning, fixed_point(chain.state, chain.successor, chain.entries, reward.T).T, mdp.zeros(1))


def evaluate(mdp: MDP, policy: Table) -> Solution:
    """V^π = (I − γP^π)⁻¹·r^π, and Q^π."""
    chain = chain_of(mdp, policy)
    if mdp.exact:
        return Solution(mdp, total_of(mdp, chain, chain.reward), Fraction())
    values, steps = total_of(mdp, chain, np.array([chain.reward, chain.earning]))
    return Solution(mdp, values, evaluation_bound(mdp, chain, values, steps))


def evaluation_bound(mdp: MDP, chain: Chain, values: np.ndarray, steps: np.ndarray) -> float:
    """The error of any `values`: at most their residual times the expected (discounted) length of an episode.

    `steps` estimates that length. If it falls by at least f > 0 in each step, no episode outlasts steps/f on average.
    """

    def expected_next(table: np.ndarray) -> np.ndarray:
        return np.bincount(chain.state, chain.entries * table.take(chain.successor), mdp.n_states)

    residual = sup_norm(chain.reward + expected_next(values) - values) + chain.mixed * rounding_error(mdp, values)
    fall = (steps - expected_next(steps))[chain.earning].min(initial=np.inf)
    fall -= chain.mixed * rounding_error(mdp, steps, reward=0)
    return float(residual * sup_norm(steps) / fall) if fall > 0 else np.inf


def improve(mdp: MDP, policy: np.ndarray, q: np.ndarray, margin: Number = 0) -> np.ndarray:
    """A greedy policy that changes an action only for a gain above `margin`, so that ties cannot make it cycle."""
    states, greedy = np.arange(mdp.n_states), greedy_policy(mdp, q)
    return np.where(q[states, greedy] - q[states, policy] > margin, greedy, policy)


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
    return stable if mdp.exact else replace(stable, error_bound=optimality_bound(stable))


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
    """Gains below this may be noise."""
    return 2 * (rounding_error(evaluated.mdp, evaluated.values) + evaluated.error_bound)


def _first_policy(mdp: MDP, given: Table) -> np.ndarray:
    if given is None:
        return episodic.safe_policy(mdp) if mdp.gamma == 1 else greedy_policy(mdp, mdp.expected_reward)
    policy = policy_matrix(mdp, given).argmax(axis=1)
    if mdp.gamma < 1:
        return policy
    safe = episodic.safe_policy(mdp)
    return np.where(evaluate(mdp, policy).values > evaluate(mdp, safe).values, policy, safe)


def _evaluate_improved(mdp: MDP, policy: np.ndarray) -> Solution:
    """The solver's error counts only at γ = 1, where a change on noise could close a loop. Elsewhere it is put at 0."""
    if mdp.gamma < 1:
        chain = chain_of(mdp, policy)
        return Solution(mdp, total_of(mdp, chain, chain.reward), Fraction())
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


def optimality_bound(stable: Solution) -> float:
    """How far the evaluation of any policy, in floating point, can be from V*."""
    mdp, values = stable.mdp, stable.values
    unit = rounding_error(mdp, values)
    if mdp.gamma < 1:
        return float(sup_norm(v_from_q(mdp, stable.q) - values) + unit) / (1 - mdp.gamma)
    if not unit:  # nothing pays
        return unit
    with suppress(InputError):
        if np.isfinite(above := headroom(stable, unit)):
            return max(stable.error_bound, above)
    if len(mdp.reward) > RECHECK_EXACTLY:
        return np.inf
    exact = policy_iteration(mdp.as_exact(), lookahead=LOOKAHEAD).values
    return float(sup_norm(values - exact.astype(float)) + stable.error_bound)


def headroom(stable: Solution, unit: float) -> float:
    """How far V* can lie above a policy's values at γ = 1, given a `unit` η of at least the rounding of a backup.

    V* ≤ U for any U that is level and at least 0 on each loop without rewards, and that every other action backs up
    to less than U. Take U = V + η·W, where W is the most that any policy collects from a reward of 2 a step plus its
    advantage in units of η. Whatever W comes out, the inequality is checked.
    """
    mdp = stable.mdp
    idle, loop = episodic.free_loops(mdp)

    def levelled(table: np.ndarray) -> np.ndarray:
        top = np.full(mdp.n_states, -np.inf)
        np.maximum.at(top, loop, np.where(idle.any(axis=1), np.maximum(table, 0), table))
        return top[loop]

    base = levelled(stable.values)
    reward = np.where(idle, 0, np.maximum((q_from_v(mdp, base) - base[:, None]) / unit + 2, -1e7))
    scaled = replace(mdp, reward=reward.take(mdp.pair))
    extra = levelled(_stable_policy(scaled, stable.policy, LOOKAHEAD).values)
    return float(sup_norm(base - stable.values + unit * extra)) if gains_under_one(scaled, extra, idle) else np.inf


def gains_under_one(mdp: MDP, values: np.ndarray, idle: np.ndarray) -> bool:
    """Whether each action that is not `idle` is sure to back up to less than V + 1, whatever the rounding."""
    gains = (q_from_v(mdp, values) - values[:, None])[mdp.available & ~idle]
    return bool((gains + rounding_error(mdp, values) < 1).all())

"""`solve`: the optimal values of any MDP, exactly or with a certified error, by the method that suits it."""

import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np

from . import episodic
from .bellman import Table, greedy_policy, optimality_v, policy_v, q_from_v, v_from_q
from .errors import InputError
from .linear import DENSE
from .mdp import MDP
from .numbers import short_enough, unit_interval
from .planners import LOOKAHEAD, evaluate, policy_iteration
from .rules import Number
from .solution import Solution, rounding_error

__all__ = ["evaluate", "solve", "solve_epsilon_greedy", "solve_horizon"]

COMPILE_FROM = 4000  # outcomes; smaller models are solved before numba could be imported
MAX_EXACT_STATES = 3000
ROUNDS = (4, 4)  # sweeps, which together cost about as much as one evaluation
SMALL = 12  # states; up to here plain policy iteration is as quick as any short cut


def solve(mdp: MDP, tol: float = 1e-6) -> Solution:
    """V*, Q* and a policy that attains them: exactly for an exact MDP, and otherwise to within `tol`."""
    if not tol > 0:
        raise InputError(f"the tolerance must be above 0, not {tol}")
    if mdp.exact and mdp.n_states > MAX_EXACT_STATES:
        raise InputError(f"{mdp.n_states:,} states is past the limit of {MAX_EXACT_STATES:,} for solving in fractions")
    solution = _quickest(mdp, tol)
    if solution.error_bound <= tol:
        return solution
    message = f"floating point certifies these values only to {solution.error_bound:.2g}, not to {tol:g}"
    warnings.warn(message, RuntimeWarning, stacklevel=2)
    return replace(solution, converged=False)


def _quickest(mdp: MDP, tol: float) -> Solution:
    if not mdp.exact and mdp.gamma < 1 and (len(mdp.reward) >= COMPILE_FROM or mdp.n_states > DENSE):
        from .sweeps import modified_policy_iteration

        swept = modified_policy_iteration(mdp, tol)
        return swept if swept.converged else policy_iteration(mdp, swept.policy, lookahead=LOOKAHEAD)
    if mdp.n_states <= SMALL:
        return policy_iteration(mdp)
    return policy_iteration(mdp, first_guess(mdp), lookahead=LOOKAHEAD)


def first_guess(mdp: MDP) -> np.ndarray | None:
    """A policy that is often optimal, so that one evaluation confirms it."""
    if mdp.exact:  # floats find the policy, or nearly
        floats = mdp.as_float()
        with suppress(InputError):
            return policy_iteration(floats, first_guess(floats), lookahead=LOOKAHEAD).policy
        return None
    settled = settled_policy(mdp) if mdp.gamma < 1 else None
    return heading_policy(mdp) if settled is None else settled


def settled_policy(mdp: MDP) -> np.ndarray | None:
    """The greedy policy after a few sweeps, unless the span of TV − V fails to fall fourfold in each round of them.

    The policy loses at most γ/(1−γ) times that span, which falls at the rate of mixing (Puterman, section 6.6).
    """
    previous = values = v_from_q(mdp, mdp.expected_reward)
    span = np.ptp(values)
    for sweeps in ROUNDS:
        for _ in range(sweeps):
            previous, values = values, optimality_v(mdp, values)
        before, span = span, np.ptp(values - previous)
        if 4 * span > before:
            return None
    return greedy_policy(mdp, q_from_v(mdp, values))


def heading_policy(mdp: MDP) -> np.ndarray:
    """A policy that heads for the end, or for the best reward, so that the news need not spread state by state."""
    if mdp.gamma == 1:
        goals, otherwise = episodic.any_outcome(mdp, mdp.terminated), episodic.safe_policy(mdp)
    else:
        goals = mdp.available & (mdp.expected_reward == mdp.expected_reward[mdp.available].max())
        otherwise = greedy_policy(mdp, mdp.expected_reward)
    heading = episodic.heading_for(mdp, goals)
    return np.where(heading < 0, otherwise, heading)


def solve_epsilon_greedy(mdp: MDP, epsilon: Number, tol: float = 1e-6) -> Solution:
    """The values of the best ε-greedy policy. Its `q` is Q^ε, the limit of SARSA at constant ε.

    These are the optimal values of the MDP in which the environment does the exploring (Sutton and Barto, 5.4).
    """
    from .building import assemble

    epsilon = unit_interval(epsilon, "ε") if mdp.exact else float(unit_interval(epsilon, "ε"))
    source, choices = mdp.source, mdp.available.sum(axis=1)
    outcome, meant = np.nonzero(mdp.available[source])
    pair = source[outcome] * mdp.n_actions + meant
    order = np.argsort(pair, kind="stable")
    outcome, pair = outcome[order], pair[order]
    share = (1 - epsilon) * (mdp.pair[outcome] == pair) + epsilon / choices[source[outcome]].astype(mdp.reward.dtype)
    columns = mdp.next_state[outcome], mdp.probability[outcome] * share, mdp.reward[outcome], mdp.terminated[outcome]
    exploring = assemble(mdp.states, mdp.actions, pair, *columns, gamma=mdp.gamma, start={0: 1})
    return replace(solve(exploring, tol), mdp=mdp)


def solve_horizon(mdp: MDP, horizon: int, policy: Table = None) -> Solution:
    """Values with `horizon` steps to go, by backward induction: the best ones, or those of a policy."""
    steps, backups = (2000, 2_000_000) if mdp.exact else (1_000_000, 10_000_000_000)
    longest = min(steps, backups // len(mdp.reward))
    if not 1 <= horizon <= longest:
        raise InputError(f"for this model the horizon must be from 1 to {longest:,}, not {horizon:,}")
    following = values = mdp.zeros(mdp.n_states)
    bound = values[0]
    for _ in range(horizon):
        following, values = values, optimality_v(mdp, values) if policy is None else policy_v(mdp, policy, values)
        for value in values if mdp.exact else ():
            short_enough(value)
        bound = mdp.gamma * bound + rounding_error(mdp, following) * (1 if policy is None else mdp.n_actions)
    return Solution(mdp, values, bound, horizon, following=following)

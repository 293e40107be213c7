"""What γ = 1 needs: finding the loops in which an episode can stay for ever.

A loop whose expected rewards are all zero is as good as an end. Any other loop makes the total unbounded or
undefined, for a policy that stays in it.
"""

import numpy as np

from .errors import InputError
from .graph import grouped, search_order, strong_components
from .mdp import MDP, ROUNDING


class UndefinedTotal(InputError):
    """At γ = 1, the rewards from some state have no finite total."""

    def __init__(self, mdp: MDP, state: int, why: str) -> None:
        super().__init__(f"at γ = 1 the total reward from state {mdp.states[state]!r} is {why}. Use γ < 1 or a horizon")
        self.state = state

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return InputError, (str(self),)


def unrewarded(mdp: MDP) -> np.ndarray:
    """[s, a]: whether the expected reward is zero, or in floats is rewards cancelling to within rounding."""
    size = 0 if mdp.exact else mdp.sum_by_pair(mdp.probability * np.abs(mdp.reward))
    return mdp.available & (np.abs(mdp.expected_reward) <= mdp.most_outcomes * ROUNDING * size)


def any_outcome(mdp: MDP, by_outcome: np.ndarray) -> np.ndarray:
    """[s, a]: whether some outcome of the pair is in the mask."""
    return mdp.sum_by_pair(by_outcome)


def approach(mdp: MDP, pairs: np.ndarray, goals: np.ndarray) -> np.ndarray:
    """By state: its rank by nearness to the `goals`, using only `pairs`; the number of states if there is no way."""
    used = pairs.ravel()[mdp.pair] & ~mdp.terminated
    return search_order(mdp.next_state[used], mdp.source[used], goals)


def can_reach(mdp: MDP, pairs: np.ndarray, goals: np.ndarray) -> np.ndarray:
    return approach(mdp, pairs, goals) < mdp.n_states


def sustainable(mdp: MDP, pairs: np.ndarray) -> np.ndarray:
    """The largest part of `pairs` that never leads, short of an end, to a state where it offers nothing."""
    used = pairs.ravel()[mdp.pair] & ~mdp.terminated
    into = grouped(mdp.next_state[used], mdp.pair[used], mdp.n_states)
    kept, left = pairs.ravel().tolist(), pairs.sum(axis=1).tolist()
    dead = [state for state, count in enumerate(left) if not count]
    for state in dead:
        for pair in into[state]:
            if kept[pair]:
                kept[pair] = False
                left[pair // mdp.n_actions] -= 1
                if not left[pair // mdp.n_actions]:
                    dead.append(pair // mdp.n_actions)
    return np.reshape(kept, mdp.shape)


def earning_states(mdp: MDP, pairs: np.ndarray) -> np.ndarray:
    """The states with rewards still to come, for a policy that uses `pairs`. It must be sure to leave them."""
    paid = pairs & ~unrewarded(mdp)
    earning = can_reach(mdp, pairs, paid.sum(axis=1) > 0)
    leaves = (pairs & any_outcome(mdp, mdp.terminated)).any(axis=1) | ~earning
    if not (escapes := can_reach(mdp, pairs, leaves)).all():
        raise _trapped(mdp, paid & ~escapes[:, None], "the policy never ends the episode")
    return earning


def _trapped(mdp: MDP, paid: np.ndarray, cause: str) -> UndefinedTotal:
    rewards = mdp.expected_reward[paid]
    kind = (
        "unbounded" if (rewards > 0).all() else "unbounded below" if (rewards < 0).all() else "unbounded or undefined"
    )
    return UndefinedTotal(mdp, int(paid.any(axis=1).argmax()), f"{kind}: {cause}, and rewards never stop")


def safe_policy(mdp: MDP) -> np.ndarray:
    """A policy with a finite total: it earns nothing wherever that is possible, and elsewhere heads there or ends.

    Policy iteration only raises values, so from here it never settles for less than a loop's 0.
    """
    resting, ending = sustainable(mdp, unrewarded(mdp)), any_outcome(mdp, mdp.terminated)
    policy = heading_for(mdp, np.where(resting.any(axis=1, keepdims=True), resting, ending))
    if (stuck := (policy < 0) & ~mdp.terminal).any():
        raise _trapped(mdp, mdp.available & ~unrewarded(mdp) & stuck[:, None], "no policy ends the episode")
    return np.maximum(policy, 0)


def heading_for(mdp: MDP, pairs: np.ndarray) -> np.ndarray:
    """By state: one of `pairs` if it has one, or else the action likeliest to draw nearer to one, or else −1."""
    there = pairs.sum(axis=1) > 0
    rank = approach(mdp, mdp.available, there)
    nearer = ~mdp.terminated & (rank[mdp.next_state] < rank[mdp.source])
    progress = mdp.sum_by_pair(np.where(nearer, mdp.probability, 0))
    return np.where(there, pairs.argmax(axis=1), np.where(rank < mdp.n_states, progress.argmax(axis=1), -1))


def refuse_swinging_loops(mdp: MDP, tied: np.ndarray, negative: np.ndarray) -> None:
    """Refuse a loop such as +1, −1, +1, … if its running total keeps passing the best finite one.

    Along optimal (`tied`) actions the running total is V(s₀) − V(Sₙ) on average, so it passes V(s₀) just when the
    loop keeps returning to a state of `negative` value.
    """
    pairs = tied & ~any_outcome(mdp, mdp.terminated)
    while (goals := negative & pairs.any(axis=1)).any() and (mdp.expected_reward[pairs] > 0).any():
        kept = sustainable(mdp, pairs & can_reach(mdp, pairs, goals)[:, None])
        kept &= any_outcome(mdp, can_reach(mdp, kept, goals & kept.any(axis=1))[mdp.next_state])
        if (kept == pairs).all():
            raise UndefinedTotal(
                mdp, int(goals.argmax()), "undefined: a loop's gains and losses cancel, but never stop"
            )
        pairs = kept


def free_loops(mdp: MDP) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that can recur for ever without reward, and a label shared by the states of each such loop."""
    pairs = unrewarded(mdp) & ~any_outcome(mdp, mdp.terminated)
    while True:
        pairs = sustainable(mdp, pairs)
        used = pairs.ravel()[mdp.pair]
        label = strong_components(mdp.source[used], mdp.next_state[used], mdp.n_states)
        leaving = any_outcome(mdp, used & (label[mdp.source] != label[mdp.next_state]))
        if not leaving.any():
            return pairs, label
        pairs &= ~leaving

"""Hypothesis strategies for small exact MDPs, and for tables, policies and trajectories on them.

Everything is built from small integers and a few fractions, and is valid by construction. A failing case shrinks
towards one state, one action, rewards of 0 and γ = α = 1/2, so it can be redone by hand.
"""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from ..algorithms.errors import InputError
from ..algorithms.mdp import MDP

_DISCOUNTS = st.sampled_from([Fraction(text) for text in ("1/2", "0", "9/10", "1/3", "3/4", "99/100")])
_STEP_SIZES = st.sampled_from([Fraction(text) for text in ("1/2", "1", "1/3", "1/4", "1/10", "4/5")])
_PROBABILITIES = st.sampled_from([Fraction(text) for text in ("1/2", "0", "1", "1/3", "1/4", "1/10", "4/5")])
_REWARDS = st.integers(-5, 5)
_SELDOM = st.sampled_from([False, False, False, True])


class Step(NamedTuple):
    """One transition, and the step size with which it is learnt."""

    state: int
    action: int
    reward: Any
    next_state: int
    terminated: bool = False
    next_action: int = 0
    alpha: Any = Fraction(1, 2)


def discounts() -> SearchStrategy[Fraction]:
    """0 ≤ γ < 1."""
    return _DISCOUNTS


def step_sizes() -> SearchStrategy[Fraction]:
    """0 < α ≤ 1."""
    return _STEP_SIZES


def probabilities() -> SearchStrategy[Fraction]:
    """0 ≤ p ≤ 1, for ε and λ."""
    return _PROBABILITIES


def numbers(low: int = -9, high: int = 9) -> SearchStrategy[Fraction]:
    """Whole numbers, as fractions, so that dividing them stays exact."""
    return st.integers(low, high).map(Fraction)


def rows(min_size: int = 1, max_size: int = 4) -> SearchStrategy[np.ndarray]:
    """One state's action values. The range is narrow, so that ties are common."""
    return st.lists(numbers(-4, 4), min_size=min_size, max_size=max_size).map(lambda row: np.array(row, object))


@st.composite
def mdps(
    draw: st.DrawFn,
    *,
    max_states: int = 3,
    min_actions: int = 1,
    max_actions: int = 3,
    max_outcomes: int = 2,
    gamma: SearchStrategy[Any] = _DISCOUNTS,
    rewards: SearchStrategy[Any] = _REWARDS,
    terminating: bool = True,
    self_loops: bool = True,
    communicating: bool = False,
    ragged: bool = False,
) -> MDP:
    """Exact MDPs, with ties, repeated successors and rewards of both signs. `as_float()` converts one.

    `max_outcomes=1` makes them deterministic. Unless `terminating` is false, some transitions end the episode.
    In `communicating` ones every state leads to every other. In `ragged` ones states offer different actions, and
    any but the first may offer none.
    """
    fewest = 1 if self_loops else 2
    if max_states < fewest or max_outcomes < 1 or not 1 <= min_actions <= max_actions:
        raise InputError(f"an MDP needs {fewest} or more states, an outcome, and 1 ≤ min_actions ≤ max_actions")
    if communicating and ragged:
        raise InputError("an MDP can't be drawn both communicating and ragged")
    states, actions = draw(st.integers(fewest, max_states)), draw(st.integers(min_actions, max_actions))
    successors, counts, weights = st.integers(0, states - 1), st.integers(1, max_outcomes), st.integers(1, 3)
    table = []
    for state, action in np.ndindex(states, actions):
        if ragged and (state or action) and draw(_SELDOM):
            continue
        shares = [1] + [draw(weights) for _ in range(draw(counts) - 1)]
        for k, share in enumerate(shares):
            successor, ends = draw(successors), terminating and draw(_SELDOM)
            if communicating and action == k == 0:
                successor, ends = (state + 1) % states, False
            if successor == state and not self_loops:
                successor = (state + 1) % states
            table.append((state, action, successor, Fraction(share, sum(shares)), draw(rewards), ends))
    return MDP.from_outcomes(table, draw(gamma), states=range(states), actions=range(actions), exact=True)


@st.composite
def arrays(draw: st.DrawFn, shape: tuple[int, ...], low: int = -9, high: int = 9) -> np.ndarray:
    """Arrays of whole numbers, as fractions."""
    entry = st.integers(low, high)
    return np.array([Fraction(draw(entry)) for _ in np.ndindex(shape)], object).reshape(shape)


def q_tables(mdp: MDP, low: int = -9, high: int = 9) -> SearchStrategy[np.ndarray]:
    """Q[s, a], which is 0 where the action is not offered."""
    return arrays(mdp.shape, low, high).map(lambda q: (q * mdp.available).astype(mdp.reward.dtype))


def v_tables(mdp: MDP, low: int = -9, high: int = 9) -> SearchStrategy[np.ndarray]:
    """V[s], which is 0 at terminal states."""
    return arrays((mdp.n_states,), low, high).map(lambda v: (v * ~mdp.terminal).astype(mdp.reward.dtype))


@st.composite
def policies(draw: st.DrawFn, mdp: MDP, *, deterministic: bool = False) -> np.ndarray:
    """π[s, a], over the actions offered. They shrink to always taking the first."""
    policy = mdp.zeros(mdp.shape)
    for state in np.flatnonzero(~mdp.terminal):
        offered = np.flatnonzero(mdp.available[state])
        picks = [_pick(draw, offered) for _ in range(1 if deterministic else draw(st.integers(1, 4)))]
        for action in picks:
            policy[state, action] += Fraction(1, len(picks))
    return policy


@st.composite
def transitions(draw: st.DrawFn, mdp: MDP, *, alpha: SearchStrategy[Any] = _STEP_SIZES) -> Step:
    """A possible step, from any pair."""
    state, action = _pick(draw, np.argwhere(mdp.available).tolist())
    return _step(draw, mdp, state, action, alpha)


@st.composite
def trajectories(
    draw: st.DrawFn, mdp: MDP, *, max_steps: int = 10, alpha: SearchStrategy[Any] = _STEP_SIZES
) -> list[Step]:
    """Possible steps in a row, under arbitrary actions. After a terminal step the next episode starts."""
    steps: list[Step] = []
    for _ in range(draw(st.integers(1, max_steps))):
        if steps and not steps[-1].terminated:
            state, action = steps[-1].next_state, steps[-1].next_action
        else:
            state, action = _pick(draw, np.argwhere(mdp.available & (mdp.start > 0)[:, None]).tolist())
        steps.append(_step(draw, mdp, state, action, alpha))
    return steps


def _step(draw: st.DrawFn, mdp: MDP, state: int, action: int, alpha: SearchStrategy[Any]) -> Step:
    _, successor, reward, ends = _pick(draw, mdp.outcomes(state, action))
    following = _pick(draw, np.flatnonzero(mdp.available[successor]).tolist() or [0])
    return Step(state, action, reward, successor, ends, following, draw(alpha))


def _pick(draw: st.DrawFn, options: Any) -> Any:
    return options[draw(st.integers(0, len(options) - 1)) if len(options) > 1 else 0]

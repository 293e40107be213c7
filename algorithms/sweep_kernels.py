"""Compiled sweeps for large discounted models. Indices are unsigned, which spares numba its test for negative ones.

A *model* is (offsets, next_state, continuing probability, expected reward, γ), with a reward of −∞ for an action
that is not offered and 0 for the first one of a terminal state. A *chain* is the current policy's
part of it, packed tight so that following the policy reads little memory: (policy, slots, next_state, weight, reward).
"""

from typing import Any

import numpy as np

from .jit import compiled, inlined
from .rules import td_target

Arrays = Any  # a tuple of arrays
ONE = np.uint64(1)


@compiled
def slots_for(offsets: np.ndarray, states: int, actions: int) -> np.ndarray:
    """Room in the chain for the longest list of outcomes that each state has."""
    slots = np.zeros(states + 1, np.uint64)
    for state in range(states):
        longest = np.uint64(0)
        for pair in range(np.uint64(state * actions), np.uint64((state + 1) * actions)):
            longest = max(longest, offsets[pair + ONE] - offsets[pair])
        slots[state + 1] = slots[state] + longest
    return slots


@inlined
def _dot(weight: np.ndarray, index: np.ndarray, values: np.ndarray, first: Any, last: Any) -> float:
    total = 0.0
    for at in range(first, last):
        total += weight[at] * values[index[at]]
    return total


@inlined
def _pack(model: Arrays, chain: Arrays, state: Any, pair: Any, solve_loops: bool) -> None:
    """Copy a pair's outcomes into the chain. With `solve_loops`, V = r + p·V + … is stored as V = (r + …)/(1 − p)."""
    offsets, next_state, probability, reward, gamma = model
    _, slots, packed_next, weight, packed_reward = chain
    at, staying = slots[state], 0.0
    for outcome in range(offsets[pair], offsets[pair + ONE]):
        packed_next[at], weight[at] = next_state[outcome], gamma * probability[outcome]
        if solve_loops and next_state[outcome] == state:
            staying, weight[at] = staying + weight[at], 0.0
        at += ONE
    for spare in range(at, slots[state + ONE]):
        packed_next[spare], weight[spare] = state, 0.0
    packed_reward[state] = reward[pair] / (1 - staying)
    if staying:
        for entry in range(slots[state], at):
            weight[entry] /= 1 - staying


def _improve(model: Arrays, chain: Arrays, values: np.ndarray, out: np.ndarray, direction: int) -> tuple[float, float]:
    """out ← T·values, with the chain made greedy; returns the least and greatest change.

    A direction of ±1 is for sweeping in place, up or down the states; 0 is for two separate arrays.
    """
    offsets, next_state, probability, reward, gamma = model
    policy, states = chain[0], len(values)
    actions, low, high = np.uint64(len(reward) // states), np.inf, -np.inf
    row = np.empty(actions)
    for count in range(states):
        state = np.uint64(states - 1 - count if direction < 0 else count)
        best = -np.inf
        for action in range(actions):
            first, last = offsets[state * actions + action], offsets[state * actions + action + ONE]
            following = _dot(probability, next_state, values, first, last)
            row[action] = q = td_target(reward[state * actions + action], gamma, following)
            best = q if q > best else best
        # Looking for the best action only when the old one has lost keeps unpredictable branches out of the loop.
        if policy[state] < 0 or row[policy[state]] < best:
            choice = np.uint64(0)
            while row[choice] < best:
                choice += ONE
            policy[state] = choice
            _pack(model, chain, state, state * actions + choice, direction != 0)
        low, high = min(low, best - values[state]), max(high, best - values[state])
        out[state] = best
    return low, high


def _follow(chain: Arrays, values: np.ndarray, out: np.ndarray, direction: int) -> tuple[float, float]:
    """out ← T^π·values, as `improve` does for T."""
    _, slots, next_state, weight, reward = chain
    states, low, high = len(values), np.inf, -np.inf
    for count in range(states):
        state = np.uint64(states - 1 - count if direction < 0 else count)
        value = reward[state] + _dot(weight, next_state, values, slots[state], slots[state + ONE])
        low, high = min(low, value - values[state]), max(high, value - values[state])
        out[state] = value
    return low, high


improve = compiled(_improve, fastmath={"contract"})
follow = compiled(_follow, fastmath={"contract"})

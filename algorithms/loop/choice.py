"""Choosing actions: ε-greedy, softmax or a fixed policy, with an exploration bonus if there is one."""

import numpy as np

from .. import rules
from ..jit import FEW, inlined
from .layout import (
    COUNT,
    DOUBLE_Q,
    EXPECTED_SARSA,
    FIXED,
    MIXED,
    RECENCY,
    SOFTMAX,
    VISITS,
    Array,
    Bits,
    Plan,
    Rate,
    Record,
    Tables,
    World,
)
from .machine import int64, uint32, uint64, view
from .sampling import CHOICE, draw, sample, value_of

# A set of a few actions is a byte, whose size and members can be looked up.
_MEMBERS = np.array([sorted(range(FEW), key=lambda a: ~byte >> a & 1) for byte in range(2**FEW)], np.uint8).ravel()
_SIZES = np.array([byte.bit_count() for byte in range(2**FEW)], np.uint8)


@inlined
def row_of(plan: Plan, states: Array, lane: Record, state: int) -> int:
    """The first entry of a state's row in this lane's table."""
    return uint32(lane.base + (states[state].group if plan.grouped else state) * plan.stride)


@inlined
def actions_in(plan: Plan, states: Array, state: int) -> int:
    return int64(states[state].actions) if plan.ragged else plan.stride


@inlined
def counts_choices(plan: Plan) -> bool:
    return plan.exploration_clock == VISITS or plan.exploration_clock == MIXED


@inlined
def bonus_for(plan: Plan, scale: float, tables: Tables, entry: int, t: int) -> float:
    """The bonus for a visit to this entry at step t."""
    note = tables.notes[entry]
    if plan.bonus == COUNT:
        return rules.count_bonus(scale, note + 1)
    return rules.recency_bonus(scale, t - note) if plan.bonus == RECENCY else rules.error_bonus(scale, note)


@inlined
def epsilon_greedy(values: Array, epsilon: float, random_ties: bool, bits: Bits) -> int:
    """The upper half of the bits decides whether to explore; the lower half picks among the candidates."""
    explores = int64(bits >> uint64(32)) < int64(epsilon * 2.0**32 + 0.5)
    pick = int64(bits & uint64(0xFFFFFFFF))
    if not random_ties:
        return pick * len(values) >> 32 if explores else rules.greedy_action(values)
    best = rules.maximum(values)
    if len(values) <= FEW:
        candidates = explores * ((1 << len(values)) - 1)
        for action in range(FEW):
            if action < len(values):
                candidates |= (not values[action] < best) << action
        return int64(_MEMBERS[uint32(candidates * FEW + (pick * _SIZES[uint32(candidates)] >> 32))])
    if explores:
        return pick * len(values) >> 32
    ties = 0
    for action in range(len(values)):
        ties += not values[action] < best
    skip = pick * ties >> 32
    for action in range(len(values)):
        skip -= not values[action] < best
        if skip < 0:
            return action
    return 0


@inlined
def fill_probabilities(plan: Plan, values: Array, exploration: float, out: Array) -> None:
    """π(·|s) for this row, given ε or the temperature. `out` may be `values` itself."""
    best, total, ties = rules.maximum(values), 0.0, 0
    if plan.behaviour == SOFTMAX:
        for action in range(len(values)):
            out[action] = rules.softmax_weight(values[action], best, max(exploration, 1e-300))
            total += out[action]
        for action in range(len(values)):
            out[action] /= total
        return
    for action in range(len(values)):
        ties += values[action] == best
    ties = ties if plan.random_ties else 1
    high = rules.epsilon_greedy_probability(True, ties, len(values), exploration)
    low = rules.epsilon_greedy_probability(False, ties, len(values), exploration)
    if plan.random_ties:
        for action in range(len(values)):
            out[action] = high if values[action] == best else low
    else:
        first = rules.greedy_action(values)
        for action in range(len(values)):
            out[action] = high if action == first else low


@inlined
def choose(
    plan: Plan, scale: float, exploration: Rate, world: World, tables: Tables, lane: Record, state: int, t: int
) -> int:
    """The action for step t. Softmax and Expected SARSA leave its distribution in the scratch row."""
    bits = draw(lane.key, t, CHOICE)
    row, actions = row_of(plan, world.states, lane, state), actions_in(plan, world.states, state)
    if plan.behaviour == FIXED:
        for action in range(actions if plan.rule == EXPECTED_SARSA else 0):
            tables.scratch[action] = world.policy[state * plan.stride + action]
        return sample(world.policy_slots, state * plan.stride, actions, bits) - state * plan.stride
    n = tables.choices[row] + 1 if counts_choices(plan) else 1
    amount = value_of(exploration, plan.exploration_clock, n, t, lane.episodes + 1)
    values, scratch = view(tables.values, row, actions), view(tables.scratch, 0, actions)
    if plan.rule == DOUBLE_Q or plan.bonus_on_choice:
        for action in range(actions):
            value = values[action]
            if plan.rule == DOUBLE_Q:
                value = (value + tables.values[row + action + tables.second]) / 2
            scratch[action] = value + (bonus_for(plan, scale, tables, row + action, t) if plan.bonus_on_choice else 0)
        values = scratch
    action = 0 if plan.behaviour == SOFTMAX else epsilon_greedy(values, amount, plan.random_ties, bits)
    if plan.behaviour == SOFTMAX or plan.rule == EXPECTED_SARSA:
        fill_probabilities(plan, values, amount, scratch)
    if plan.behaviour == SOFTMAX:
        left = int64(bits >> uint64(11)) * 2.0**-53 - scratch[0]
        while left >= 0 and action < actions - 1:
            action += 1
            left -= scratch[action]
    return action

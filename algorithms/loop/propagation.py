"""Spreading one step's news further back: traces, n-step and whole returns, and the models of Dyna and R-max."""

import numpy as np

from .. import rules
from ..jit import inlined
from .choice import actions_in
from .layout import ACCUMULATING, REPLACING, Array, Bits, Plan, Record, Settings, World
from .machine import int64, uint64, view
from .sampling import below

FADED = 2.0**-40  # a trace below this is dropped, so that the work follows the live traces and not the table
R_MAX_ACCURACY = 1e-6  # of R-max's plans, relative to the largest value


@inlined
def mark(kind: int, held: Array, place: Array, lane: Record, entry: int, alpha: float) -> None:
    """Raises the trace of the entry just visited."""
    if place[entry] == 0:
        held[lane.held].entry, held[lane.held].trace = entry, 0.0
        lane.held += 1
        place[entry] = lane.held
    live = held[place[entry] - 1]
    live.alpha = alpha
    if kind == ACCUMULATING:
        live.trace = rules.accumulating_trace(live.trace, alpha)
    else:
        live.trace = (
            rules.replacing_trace(live.trace, alpha) if kind == REPLACING else rules.dutch_trace(live.trace, alpha)
        )


@inlined
def spread(
    settings: Settings, values: Array, held: Array, place: Array, lane: Record, error: float,
    alpha: float, own_alphas: bool, keeps: bool,
) -> None:  # fmt: skip
    """Credits each live trace with the error, then decays it. If α counts visits, each entry has that of its last."""
    lam = settings.lam if keeps else 0.0
    for k in range(int64(lane.held) - 1, -1, -1):
        live = held[uint64(k)]
        values[live.entry] = rules.credit(values[live.entry], error, live.trace, live.alpha if own_alphas else alpha)
        live.trace = rules.decayed_trace(live.trace, settings.gamma, lam)
        if live.trace < FADED:
            lane.held -= 1
            last = held[lane.held]
            place[last.entry] = k + 1
            place[live.entry] = 0
            live.entry, live.alpha, live.trace = last.entry, last.alpha, last.trace


@inlined
def close_window(gamma: float, values: Array, held: Array, rewards: Array, lane: Record, tail: float) -> None:
    """Updates the oldest entry of the window towards its n-step return, and lets it go."""
    target = rules.n_step_return(view(rewards, 0, lane.held), gamma, tail)
    values[held[0].entry] = rules.step_towards(values[held[0].entry], target, held[0].alpha)
    lane.held -= 1
    for k in range(lane.held):
        held[k].entry, held[k].alpha, rewards[k] = held[k + 1].entry, held[k + 1].alpha, rewards[k + 1]


@inlined
def close_episode(
    gamma: float, values: Array, held: Array, rewards: Array, place: Array, lane: Record,
    tail: float,
) -> None:  # fmt: skip
    """Monte Carlo: updates every entry of the window towards its return, in the order of the visits."""
    for k in range(int64(lane.held) - 1, -1, -1):
        rewards[k] = tail = rules.td_target(rewards[k], gamma, tail)
    for k in range(lane.held):
        values[held[k].entry] = rules.step_towards(values[held[k].entry], rewards[k], held[k].alpha)
        place[held[k].entry] = 0
    lane.held = 0


@inlined
def imagine(first: int, seen: Array, visits: int, bits: Bits) -> int:
    """One of a pair's outcomes, each as often as it has been seen."""
    outcome, left = first, below(bits, visits) - seen[first]
    while left >= 0:
        outcome += 1
        left -= seen[outcome]
    return outcome


@inlined
def replan(
    plan: Plan, settings: Settings, world: World, values: Array, best: Array, known: Array,
    seen: Array,
) -> bool:  # fmt: skip
    """R-max: value iteration on the known pairs, while the others keep their optimistic value.

    `best` holds each state's value. Returns False if the newest pair changes none, so that the last plan stands.
    """
    change, scale, newest = np.inf, 0.0, True
    while change > R_MAX_ACCURACY * (1 - settings.gamma) * scale:
        change = 0.0
        for k in range(len(known) - 1, -1, -1):
            pair = known[k].pair
            total, span = 0.0, world.pairs[pair]
            for index in range(span.first, span.first + span.count):
                outcome = world.outcomes[index]
                discount = 0.0 if outcome.terminated else settings.gamma
                total += seen[index] * rules.td_target(outcome.reward, discount, best[outcome.next_state])
            values[pair] = total / settings.known
            state = pair // plan.stride
            value = rules.maximum(view(values, state * plan.stride, actions_in(plan, world.states, state)))
            if newest and value == best[state]:
                return False
            change, scale = max(change, abs(best[state] - value)), max(scale, abs(best[state]))
            best[state], newest = value, False
    return True

"""The loop itself: choose, move, learn, for a group of lanes at a time."""

from collections.abc import Callable
from functools import cache
from typing import Any

from .. import rules
from ..jit import compiled, inlined
from . import layout as kind
from .choice import actions_in, bonus_for, choose, counts_choices, row_of
from .layout import Array, Memory, Output, Plan, Rate, Record, Settings, Tables, World
from .machine import int64, prefetch, uint32, view
from .sampling import COIN, MOVE, START, below, draw, fraction_of, resolve, sample
from .updates import apply_rule, follow_up, rehearse, remember, semi_gradient_step, step_size


@inlined
def learn_from_step(
    plan: Plan, settings: Settings, alpha: Rate, world: World, tables: Tables, memory: Memory, log: Array, i: int,
    lane: Record, next_action: int, t: int, ends: bool,
) -> None:  # fmt: skip
    """Every update that the lane's transition leads to."""
    outcome, row = world.outcomes[lane.outcome], row_of(plan, world.states, lane, lane.state)
    tables.visits[uint32(lane.base + lane.state * plan.stride + lane.action)] += 1
    next_state = outcome.next_state
    entry, next_row = uint32(row + (0 if plan.on_states else lane.action)), row_of(plan, world.states, lane, next_state)
    width = 1 if plan.on_states else actions_in(plan, world.states, next_state)
    bonus = bonus_for(plan, settings.bonus_scale, tables, entry, t) if plan.bonus_on_reward else 0.0
    reward = outcome.reward + bonus if plan.bonus_on_reward else outcome.reward
    discount = settings.gamma * (not outcome.terminated)

    estimate, next_values = tables.values[entry], view(tables.values, next_row, width)
    next_value = next_values[next_action] if plan.rule == kind.SARSA else rules.maximum(next_values)
    if plan.bonus != kind.NO_BONUS:
        error = rules.td_error(estimate, outcome.reward, discount, next_value)
        note = tables.notes[entry] + 1 if plan.bonus == kind.COUNT else t if plan.bonus == kind.RECENCY else error
        tables.notes[entry] = note
    if plan.rule == kind.DOUBLE_Q:
        shift = tables.second * below(draw(lane.key, t, COIN), 2)
        entry, next_row = uint32(entry + shift), uint32(next_row + shift)
    repeated = plan.method == kind.MONTE_CARLO and memory.place[entry] != 0
    size = 0.0 if repeated else step_size(plan, alpha, tables, lane, entry, t)

    if kind.TRACES <= plan.method <= kind.MONTE_CARLO:
        error = rules.td_error(estimate, reward, discount, next_value)
        tail = 0.0 if outcome.terminated else next_value
        greedy = plan.method == kind.WATKINS and rules.watkins_keeps_traces(next_values, next_action)
        follow_up(plan, settings, tables.values, memory, i, lane, entry, reward, error, tail, size, greedy, ends)
    elif plan.method == kind.LINEAR:
        weighted = size * world.ratios[lane.state * plan.stride + lane.action]
        features, next_features = world.features[lane.state], world.features[next_state]
        semi_gradient_step(memory.numbers[i], features, reward, discount, next_features, weighted)
    elif plan.method != kind.R_MAX:
        apply_rule(plan, settings, tables, entry, reward, discount, next_row, width, next_action, size)
    if kind.REPLAY <= plan.method <= kind.R_MAX:
        remember(plan, settings, world, tables, memory, i, lane)
    if kind.REPLAY <= plan.method <= kind.DYNA:
        rehearse(plan, settings, alpha, world, tables, memory, i, lane, t, ends)

    if plan.logged:
        step = log[i, t - lane.steps - 1]
        step.state, step.action, step.reward, step.next_state = lane.state, lane.action, outcome.reward, next_state
        step.next_action = next_action if plan.looks_ahead and not outcome.terminated else -1
        step.terminated, step.truncated = outcome.terminated, ends and not outcome.terminated
        step.alpha, step.bonus, step.value = size, bonus, tables.values[entry]


@inlined
def expect(plan: Plan, world: World, tables: Tables, lane: Record, state: int) -> None:
    """Asks for the memory that arriving in a state will need."""
    row = int64(row_of(plan, world.states, lane, state))
    prefetch(tables.values, row)
    if plan.rule == kind.DOUBLE_Q:
        prefetch(tables.values, row + tables.second)
    if plan.counts_updates:
        prefetch(tables.updates, row)
    if counts_choices(plan):
        prefetch(tables.choices, row)
    if plan.bonus != kind.NO_BONUS:
        prefetch(tables.notes, row)
    if plan.behaviour == kind.FIXED:
        prefetch(world.policy_slots, state * plan.stride)


@inlined
def move_on(lane: Record, outcome: Record, t: int, ends: bool, episodes: Array, i: int) -> None:
    lane.state = outcome.next_state
    lane.reward += outcome.reward
    if lane.first_reward == 0 and outcome.reward > 0:
        lane.first_reward = t
    if not ends:
        return
    if lane.episodes < episodes.shape[1]:
        episode = episodes[i, lane.episodes]
        episode.length, episode.reward = t - lane.began, lane.reward - lane.reward_before
    lane.episodes += 1
    lane.began, lane.reward_before, lane.fresh = t, lane.reward, True


def _advance(
    plan: Plan, settings: Settings, alpha: Rate, exploration: Rate, world: World, tables: Tables, memory: Memory,
    output: Output, lanes: Array, steps: int, last_step: int, last_episode: int,
) -> None:  # fmt: skip
    """Takes each lane up to `steps` further, but not past `last_step`, nor (one lane a group) `last_episode`."""
    for first in range(0, len(lanes), settings.width):
        group, scale = view(lanes, first, min(settings.width, len(lanes) - first)), settings.bonus_scale
        t, stop = group[0].steps, min(group[0].steps + steps, last_step)
        while t < stop and group[0].episodes < last_episode:
            t += 1
            for lane in group:  # choose
                fresh = lane.fresh
                if fresh:
                    starts = len(world.outcomes) - world.starts
                    start = sample(world.outcomes, world.starts, starts, draw(lane.key, t, START))
                    lane.state, lane.fresh = world.outcomes[start].next_state, False
                if fresh or not plan.commits:
                    lane.action = choose(plan, scale, exploration, world, tables, lane, lane.state, t)
                prefetch(world.pairs, lane.state * plan.stride + lane.action)
                prefetch(tables.visits, lane.base + lane.state * plan.stride + lane.action)
            for lane in group:  # move, in two passes: each asks for the memory that the next one reads
                span = world.pairs[uint32(lane.state * plan.stride + lane.action)]
                bits = draw(lane.key, t, MOVE)
                lane.outcome, lane.fraction = span.first + below(bits, span.count), fraction_of(bits, span.count)
                prefetch(world.outcomes, lane.outcome)
                if counts_choices(plan):
                    tables.choices[row_of(plan, world.states, lane, lane.state)] += 1
            for lane in group:
                lane.outcome = resolve(world.outcomes, lane.outcome, lane.fraction)
                expect(plan, world, tables, lane, world.outcomes[lane.outcome].next_state)
            for k in range(len(group)):  # learn
                lane, i = group[k], first + k
                outcome, next_action = world.outcomes[lane.outcome], 0
                if plan.looks_ahead:
                    next_action = choose(plan, scale, exploration, world, tables, lane, outcome.next_state, t + 1)
                ends = outcome.terminated or t - lane.began == settings.episode_limit
                learn_from_step(plan, settings, alpha, world, tables, memory, output.log, i, lane, next_action, t, ends)
                lane.action = next_action if plan.commits else lane.action
                move_on(lane, outcome, t, ends, output.episodes, i)
                if plan.method == kind.R_MAX and lane.planned:  # a plan can take long, so the caller gets a turn
                    lane.planned, stop = False, t
        for lane in group:
            lane.steps = t


advance = compiled(_advance, forceinline=True, _nrt=False)


@cache
def specialised(plan: Plan) -> Callable[..., Any]:
    """`advance` with this plan built in: the same results, without the branches that it rules out."""
    fields = tuple[Any, ...](plan)

    def advance_on_plan(_: Plan, *arguments: Any) -> None:
        advance(Plan(*fields), *arguments)

    return compiled(advance_on_plan, variant=plan, _nrt=False)

"""Applying a learner's rule to one transition, real or imagined, and to whatever the learner remembers."""

from .. import rules
from ..jit import inlined
from . import layout as kind
from .choice import actions_in, bonus_for, row_of
from .layout import Array, Memory, Plan, Rate, Record, Settings, Tables, World
from .machine import call, int64, uint32, view
from .propagation import close_episode, close_window, imagine, mark, replan, spread
from .sampling import CHOICE, MOVE, PLANNING, below, draw, value_of


@inlined
def step_size(plan: Plan, alpha: Rate, tables: Tables, lane: Record, entry: int, t: int) -> float:
    """α for an update of this entry, which is counted."""
    if plan.counts_updates:
        tables.updates[entry] += 1
    n = tables.updates[entry] if plan.counts_updates else tables.visits[entry]
    return value_of(alpha, plan.alpha_clock, n, t, lane.episodes + 1)


@inlined
def apply_rule(
    plan: Plan, settings: Settings, tables: Tables, entry: int, reward: float, discount: float, next_row: int,
    width: int, next_action: int, alpha: float,
) -> None:  # fmt: skip
    """The one-step update of an entry. `width` is the length of the next state's row."""
    estimate, next_values = tables.values[entry], view(tables.values, next_row, width)
    if plan.rule == kind.Q_LEARNING:
        value = rules.q_learning(estimate, reward, discount, next_values, next_action, alpha)
    elif plan.rule == kind.SARSA:
        value = rules.sarsa(estimate, reward, discount, next_values, next_action, alpha)
    elif plan.rule == kind.EXPECTED_SARSA:
        value = rules.expected_sarsa(estimate, reward, discount, next_values, tables.scratch, alpha)
    elif plan.rule == kind.DOUBLE_Q:
        other_row = next_row + tables.second if entry < tables.second else next_row - tables.second
        value = rules.double_q(estimate, reward, discount, next_values, view(tables.values, other_row, width), alpha)
    else:
        row = int64(next_values.ctypes.data)
        value = call(settings.rule_address, (estimate, reward, discount, row, width, next_action, alpha))
    tables.values[entry] = value


@inlined
def follow_up(
    plan: Plan, settings: Settings, values: Array, memory: Memory, i: int, lane: Record, entry: int, reward: float,
    error: float, tail: float, alpha: float, greedy: bool, ends: bool,
) -> None:  # fmt: skip
    """The update of the multi-step learners. `tail` is the next value, or 0 on termination."""
    held = memory.held[i]
    if plan.method == kind.N_STEP or plan.method == kind.MONTE_CARLO:
        rewards = memory.numbers[i]
        held[lane.held].entry, held[lane.held].alpha, rewards[lane.held] = entry, alpha, reward
        lane.held += 1
        if plan.method == kind.N_STEP:
            while lane.held >= (1 if ends else settings.n):
                close_window(settings.gamma, values, held, rewards, lane, tail)
        else:
            memory.place[entry] = settings.first_visit
            if ends or lane.held == settings.n:
                close_episode(settings.gamma, values, held, rewards, memory.place, lane, tail)
        return
    mark(settings.trace, held, memory.place, lane, entry, alpha)
    own_alphas = plan.alpha_clock == kind.VISITS or plan.alpha_clock == kind.MIXED
    keeps = not ends and (greedy or plan.method != kind.WATKINS)
    spread(settings, values, held, memory.place, lane, error, alpha, own_alphas, keeps)


@inlined
def semi_gradient_step(
    weights: Array, features: Array, reward: float, discount: float, next_features: Array, alpha: float
) -> None:
    """Linear TD(0) (9.9). Off-policy, α carries the importance ratio (11.2)."""
    estimate, next_value = rules.expectation(weights, features), rules.expectation(weights, next_features)
    error = rules.td_error(estimate, reward, discount, next_value)
    for k in range(len(weights)):
        weights[k] = rules.credit(weights[k], error, features[k], alpha)


@inlined
def remember(
    plan: Plan, settings: Settings, world: World, tables: Tables, memory: Memory, i: int, lane: Record
) -> None:
    """Puts the lane's transition in its buffer or its model. R-max plans when that makes a pair known."""
    pair, samples = lane.state * plan.stride + lane.action, memory.samples[i]
    visits, enough = tables.visits[lane.base + pair], settings.known if plan.method == kind.R_MAX else 1
    modelled = plan.method == kind.DYNA or plan.method == kind.R_MAX
    if plan.method == kind.DYNA or (plan.method == kind.R_MAX and visits <= enough):
        memory.seen[i, lane.outcome] += 1
    if modelled and visits != enough:
        return
    sample = samples[lane.stored % len(samples)]
    sample.pair, sample.outcome = pair, lane.outcome
    lane.stored += 1
    if plan.method == kind.R_MAX:
        values = view(tables.values, lane.base, len(world.pairs))
        known = view(samples, 0, lane.stored)
        lane.planned = replan(plan, settings, world, values, memory.numbers[i], known, memory.seen[i])


@inlined
def rehearse(
    plan: Plan, settings: Settings, alpha: Rate, world: World, tables: Tables, memory: Memory, i: int, lane: Record,
    t: int, ends: bool,
) -> None:  # fmt: skip
    """Updates from remembered transitions: drawn from the buffer or the model, or the whole episode backwards."""
    samples, key = memory.samples[i], draw(lane.key, t, PLANNING)
    size = min(lane.stored, len(samples))
    backward = plan.method == kind.BACKWARD
    for k in range(size * ends if backward else settings.planning):
        sample = samples[(lane.stored - 1 - k) % len(samples) if backward else below(draw(key, k, CHOICE), size)]
        index = int64(sample.outcome)
        if plan.method == kind.DYNA:
            span = world.pairs[sample.pair]
            index = imagine(span.first, memory.seen[i], tables.visits[lane.base + sample.pair], draw(key, k, MOVE))
        outcome, entry = world.outcomes[index], uint32(lane.base + sample.pair)
        if plan.grouped:
            entry = uint32(row_of(plan, world.states, lane, sample.pair // plan.stride) + sample.pair % plan.stride)
        next_row = row_of(plan, world.states, lane, outcome.next_state)
        width = actions_in(plan, world.states, outcome.next_state)
        bonus = bonus_for(plan, settings.bonus_scale, tables, entry, t) if plan.bonus_on_reward else 0.0
        discount = 0.0 if outcome.terminated else settings.gamma
        next_action = rules.greedy_action(view(tables.values, next_row, width)) if plan.rule == kind.CALLED else 0
        size_of_step = step_size(plan, alpha, tables, lane, entry, t)
        reward = outcome.reward + bonus
        apply_rule(plan, settings, tables, entry, reward, discount, next_row, width, next_action, size_of_step)
    if backward and ends:
        lane.stored = 0

"""A learner and its model as the loop's plain data."""

import sys

import numpy as np

from .. import rules
from ..learners import METHOD_OPTIONS
from ..mdp import MDP
from ..options import CHOICES, Learner
from ..schedules import parse_schedule
from . import layout as kind
from .advance import advance, specialised
from .callbacks import RuleCallback, ScheduleCallback
from .layout import Plan, Settings, World
from .sampling import fill_slots

WIDTH = 16
WORTH_SPECIALISING = 20_000_000  # updates; below these, compiling takes longer than it saves
WORTH_COMPILING_A_RULE = 1_000_000
_RULES = {
    rules.q_learning: kind.Q_LEARNING,
    rules.sarsa: kind.SARSA,
    rules.expected_sarsa: kind.EXPECTED_SARSA,
    rules.double_q: kind.DOUBLE_Q,
}


class Rows:
    """Translates between the model's [s, a] tables and the loop's rows, which hold only the actions offered."""

    def __init__(self, mdp: MDP) -> None:
        self.available = mdp.available
        self.counts = mdp.available.sum(axis=1)
        self.stride = int(self.counts.max())
        self.size = mdp.n_states * self.stride
        self.actions = np.argsort(~mdp.available, axis=1, kind="stable")[:, : self.stride]  # by state and place
        self.places = np.maximum(mdp.available.cumsum(axis=1) - 1, 0)  # by state and action
        self.in_order = self.stride == mdp.n_actions and bool((self.actions == np.arange(self.stride)).all())

    def packed(self, table: np.ndarray) -> np.ndarray:
        return np.take_along_axis(table, self.actions, axis=1).ravel()

    def unpacked(self, lanes: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        """[lane, s, a] from [lane, entry], which it may be a view of."""
        states = np.arange(len(self.counts))
        if self.in_order and (groups is None or (groups == states).all()):
            return lanes.reshape(len(lanes), *self.available.shape)
        entries = (states if groups is None else groups)[:, None] * self.stride + self.places
        return np.where(self.available, lanes.take(entries, axis=1), 0)


class Job:
    """All that the lanes of one call share. `steps` bounds a run; `in_all` estimates the steps of all the runs."""

    def __init__(self, learner: Learner, steps: int, in_all: int, episode_limit: int, logged: bool, width: int) -> None:
        self.learner, self.steps, self.rows = learner, steps, Rows(learner.mdp)
        method = learner.algorithm.method
        self.updates_a_step = 1 + (learner.planning if "planning" in METHOD_OPTIONS[method] else method == "backward")
        work = in_all * self.updates_a_step
        built_in = learner.rule is learner.algorithm.rule and any(learner.rule is rule for rule in _RULES)
        self.rule = None if built_in else RuleCallback(learner.rule, work >= WORTH_COMPILING_A_RULE)
        self.alpha = ScheduleCallback(learner.alpha, "α", steps * self.updates_a_step)
        if learner.temperature is not None:
            self.exploration = ScheduleCallback(learner.temperature, "the temperature", steps + 1, sys.float_info.max)
        else:
            self.exploration = ScheduleCallback(learner.epsilon or parse_schedule(0), "ε", steps + 1)
        self.world = _world(learner, self.rows)
        self.plan = self._plan(logged)
        self.settings = self._settings(episode_limit, width)
        self.in_python = self.rule is not None and not self.rule.compiled
        self.kernel = specialised(self.plan) if work >= WORTH_SPECIALISING and not self.in_python else advance

    def _plan(self, logged: bool) -> Plan:
        learner, rows, softmax = self.learner, self.rows, self.learner.temperature is not None
        rule = kind.CALLED if self.rule else _RULES[learner.rule]
        method = list(METHOD_OPTIONS).index(learner.algorithm.method)
        one_update_a_visit = method <= kind.N_STEP and rule != kind.DOUBLE_Q
        by_pair = one_update_a_visit and not learner.on_states and learner.groups is None
        return Plan(
            stride=rows.stride,
            ragged=bool((self.world.states["actions"] < rows.stride).any()),
            grouped=learner.groups is not None,
            on_states=learner.on_states,
            rule=rule,
            method=method,
            looks_ahead=learner.algorithm.commits
            or (rule in (kind.EXPECTED_SARSA, kind.CALLED) and not learner.on_states),
            commits=learner.algorithm.commits,
            behaviour=kind.SOFTMAX if softmax else kind.EPSILON_GREEDY if learner.policy is None else kind.FIXED,
            random_ties=learner.ties == "random",
            bonus=CHOICES["bonus"].index(learner.bonus),
            bonus_on_reward=learner.bonus is not None and learner.bonus_on != "choice",
            bonus_on_choice=learner.bonus is not None and learner.bonus_on != "reward",
            alpha_clock=self.alpha.clock,
            exploration_clock=self.exploration.clock,
            counts_updates="n" in learner.alpha.clocks and not by_pair,
            logged=logged,
        )

    def _settings(self, episode_limit: int, width: int) -> Settings:
        learner, mdp = self.learner, self.learner.mdp
        # Monte Carlo cuts an endless episode into windows, as it would at a time limit, so that memory stays flat.
        window = 100_000 if mdp.terminated.any() or episode_limit < kind.NEVER else 1000
        return Settings(
            gamma=float(mdp.gamma),
            lam=learner.lam,
            trace=CHOICES["trace"].index(learner.trace),
            n=window if self.plan.method == kind.MONTE_CARLO else learner.n,
            first_visit=learner.visit == "first",
            planning=learner.planning,
            known=learner.known,
            bonus_scale=learner.bonus_scale,
            episode_limit=episode_limit,
            rule_address=self.rule.address if self.rule else 0,
            width=width,
        )


def alias_slots(first: np.ndarray, count: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Alias tables for the distributions weights[first : first + count]."""
    slots = np.zeros(len(weights), kind.SLOT)
    fill_slots(slots, _records(kind.SPAN, first, count), weights.astype(float), np.zeros(len(weights), np.int64))
    return slots


def _records(dtype: np.dtype, *columns: np.ndarray) -> np.ndarray:
    records = np.zeros(len(columns[0]), dtype)
    for name, column in zip(dtype.names or (), columns, strict=True):
        records[name] = column
    return records


def _world(learner: Learner, rows: Rows) -> World:
    mdp, states = learner.mdp, np.arange(learner.mdp.n_states)
    first, count = (rows.packed(column.reshape(mdp.shape)) for column in (mdp.offsets[:-1], np.diff(mdp.offsets)))
    starts, end = np.flatnonzero(mdp.start * ~mdp.terminal), len(mdp.reward)  # an empty episode takes no step
    columns = (mdp.reward, 0 * starts), (mdp.next_state, starts), (mdp.terminated, starts < 0)
    weights = np.append(mdp.probability, mdp.start[starts])
    slots = alias_slots(np.append(first, end), np.append(count, len(starts)), weights)
    actions = np.where(mdp.terminal, rows.stride, rows.counts)  # a terminal row is read, as zeros, and never updated
    policy, policy_slots, ratios = np.zeros(0), np.zeros(0, kind.SLOT), np.zeros(0)
    if learner.policy is not None:
        policy = rows.packed(learner.policy + mdp.terminal[:, None] / rows.stride)
        policy_slots = alias_slots(states * rows.stride, actions, policy)
        target = policy if learner.target is None else rows.packed(learner.target)
        ratios = target / np.where(policy > 0, policy, 1)
    return World(
        states=_records(kind.STATE, actions, states if learner.groups is None else learner.groups),
        pairs=_records(kind.SPAN, first, count),
        outcomes=_records(kind.OUTCOME, slots["keep"], slots["other"], *map(np.concatenate, columns)),
        starts=end,
        policy=policy,
        policy_slots=policy_slots,
        ratios=ratios,
        features=np.zeros((0, 0)) if learner.features is None else learner.features,
    )

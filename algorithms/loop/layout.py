"""The plain data that the loop works on.

A *lane* is one seed's run. Each state has a row of `stride` entries, with the actions that it offers at the front, so
a pair is `state·stride + action`. The lanes' tables lie end to end in flat arrays, each from its lane's `base`.
"""

from typing import Any, NamedTuple

import numpy as np

Array = Any  # as compiled code sees it, where a record's fields are attributes
Record = Any  # one element of an array of the record types below
Bits = Any  # 64 of them, unsigned

Q_LEARNING, SARSA, EXPECTED_SARSA, DOUBLE_Q, CALLED = range(5)  # Plan.rule
ONE_STEP, TRACES, WATKINS, N_STEP, MONTE_CARLO, REPLAY, BACKWARD, DYNA, R_MAX, LINEAR = range(10)  # Plan.method
EPSILON_GREEDY, SOFTMAX, FIXED = range(3)  # Plan.behaviour
NO_BONUS, COUNT, RECENCY, ERROR = range(4)  # Plan.bonus
ACCUMULATING, REPLACING, DUTCH = range(3)  # Settings.trace
CONSTANT, VISITS, STEPS, EPISODES, MIXED = range(5)  # the clock of a schedule

NEVER = 2**62


class Plan(NamedTuple):
    """What decides the loop's branches. Long runs compile a copy in which these are constants."""

    stride: int
    ragged: bool  # some state offers fewer than `stride` actions
    grouped: bool  # states share rows of the table
    on_states: bool  # the table is V, kept in the first entry of each row
    rule: int
    method: int
    looks_ahead: bool  # A′ is chosen before the update
    commits: bool  # and then taken
    behaviour: int
    random_ties: bool
    bonus: int
    bonus_on_reward: bool
    bonus_on_choice: bool
    alpha_clock: int
    exploration_clock: int
    counts_updates: bool  # α's n is not the number of visits to the pair
    logged: bool


class Settings(NamedTuple):
    gamma: float
    lam: float
    trace: int
    n: int
    first_visit: bool
    planning: int
    known: int
    bonus_scale: float
    episode_limit: int
    rule_address: int
    width: int  # lanes that step together, so that one's wait for memory overlaps the others' work


class Rate(NamedTuple):
    """A schedule: its first values, and a C function of (n, t, episode) for the rest."""

    first: float
    table: Array
    address: int
    high: float
    last_step: int
    fault: Array  # the clocks at which it first left [0, high], or zeros


def _record(**fields: str) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


STATE = _record(actions="u4", group="u4")
SPAN = _record(first="u4", count="u4")
OUTCOME = _record(keep="u4", other="u4", reward="f8", next_state="u4", terminated="?")
SLOT = _record(keep="u4", other="u4")
LANE = _record(
    key="u8",
    base="u4",
    state="u4",
    action="u4",
    outcome="u4",
    fraction="u4",  # of the draw that picks the outcome
    held="u4",  # how much of its `Memory.held` is in use
    fresh="?",  # the next step begins an episode
    planned="?",
    steps="i8",
    episodes="i8",  # finished
    began="i8",  # the steps before this episode
    stored="i8",  # how many samples it has put in `Memory.samples`
    first_reward="i8",
    reward="f8",
    reward_before="f8",  # this episode
)
HELD = _record(entry="u4", alpha="f8", trace="f8")
SAMPLE = _record(pair="u4", outcome="u4")
EPISODE = _record(length="f8", reward="f8")
STEP = _record(
    state="i4", action="i4", reward="f8", next_state="i4", next_action="i4", terminated="?", truncated="?",
    alpha="f8", bonus="f8", value="f8",
)  # fmt: skip


class World(NamedTuple):
    """The model and the fixed policy, if there is one, as alias tables. Shared by all lanes."""

    states: Array  # STATE by state
    pairs: Array  # SPAN of outcomes by pair
    outcomes: Array  # OUTCOME; those from `starts` on are the start states
    starts: int
    policy: Array  # π(a|s) by pair
    policy_slots: Array
    ratios: Array  # by pair: the target policy's probability over the followed one's
    features: Array  # [state, feature]


class Tables(NamedTuple):
    """What the lanes have learnt, by entry. Arrays that the plan does not need are empty."""

    values: Array
    visits: Array  # by the model's pair, even if states are grouped
    updates: Array
    choices: Array  # visits to the state, at the start of its row
    notes: Array  # for a bonus: the number of visits, the step of the last, or its TD error
    second: int  # double Q's second table lies this far after its first
    scratch: Array  # one row


class Memory(NamedTuple):
    """What the lanes remember of the past, to spread an error further than one step. All but `place` are by lane."""

    held: Array  # HELD: the live traces, or the window of steps whose returns are not yet known
    place: Array  # by entry: 1 + its position in `held`, or 0
    numbers: Array  # the window's rewards, R-max's state values, or the weights of the features
    samples: Array  # SAMPLE: the replay buffer, or the pairs of the learned model
    seen: Array  # how often each outcome came


class Output(NamedTuple):
    episodes: Array  # EPISODE by lane and episode
    log: Array  # STEP by lane and step of this call

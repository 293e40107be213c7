"""What an environment answers while it is recorded.

real   its own steps, untouched
own    only what it can really give, but sooner: moves jump to rare outcomes, and its time limit strikes early
probe  rewards, time limits and, where it has a transition table, moves, all from a script
"""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from ..gyms import Made
from ..taps import Form
from .tables import plain

GOES_ON, TERMINATES, IS_CUT, ENDS_ANYWHERE = range(4)
STAY = -1
POOL = 4  # few states, so that they are met again and hold values
Arrival = tuple[int, float, bool]


class IllegalAction(Exception):
    """Gymnasium's own error for this is a bare KeyError."""


def legal(action: Any, count: int | None) -> Any:
    """The action, unless it is a number outside an environment's `count` of actions."""
    number, *rest = plain(action) or [None]
    if count and not rest and isinstance(number, int | float) and number not in range(count):
        raise IllegalAction(f"it takes action {number:g}, but the environment has only 0 to {count - 1}")
    return action


@dataclass(frozen=True)
class Outcome:
    """`terminated` is None where the environment does not say. `blurred`: one flag stands for both kinds of end."""

    state: Any
    reward: float
    terminated: bool | None
    truncated: bool
    blurred: bool


@dataclass(frozen=True)
class Landmarks:
    """Some of a table-driven environment's states, and of its arrivals for each pair of reward and ending."""

    starts: list[int]
    ordinary: list[int]
    terminal: list[int]
    arrivals: list[list[Arrival]]


def landmarks(core: Any) -> Landmarks:
    starts = [int(state) for state, chance in enumerate(core.initial_state_distrib) if chance > 0]
    reached, seen, kinds = list(starts), set(starts), dict[tuple[float, bool], dict[Arrival, None]]()
    for state in reached:
        for chance, there, reward, done in (outcome for outcomes in core.P[state].values() for outcome in outcomes):
            if chance > 0:
                kinds.setdefault((reward, bool(done)), {})[int(there), reward, bool(done)] = None
                if not done and there not in seen:
                    seen.add(there)
                    reached.append(int(there))
    arrivals = [list(found)[:POOL] for found in kinds.values()]
    terminal = [there for found in arrivals for there, _, done in found[:2] if done]
    return Landmarks(starts[:2], reached[:POOL], terminal, arrivals)


def resized(env: Made, states: int, actions: int) -> Made:
    """A lake of this size. It uses only three of its states, so that code with any table finds them."""
    core = env.core
    core.P = {s: {a: [(1.0, (s + a) % 3, 0, (s + a) % 3 == 2)] for a in range(actions)} for s in range(states)}
    core.observation_space, core.action_space = Discrete(states), Discrete(actions, seed=actions)
    core.initial_state_distrib = np.eye(states)[0]
    return Made(core, env._max_episode_steps, env.width, env.spec)


def read(result: Any, form: Form, env: Any) -> Outcome:
    done = bool(result[form.done]) if len(result) > form.done else None
    state, reward = result[form.next_state], float(result[form.reward])
    if len(result) == 5 or (len(result) == 4 and isinstance(result[3], bool)):
        return Outcome(state, reward, done, bool(result[3]), False)
    if isinstance(env, Made) and len(result) == 4 and result[3].get("TimeLimit.truncated"):
        return Outcome(state, reward, False, True, True)
    return Outcome(state, reward, done, False, True)


def written(outcome: Outcome, result: Any, form: Form, env: Any) -> Any:
    """`result`, saying `outcome` in its own dialect."""
    if isinstance(env, Made):
        info = {"prob": 1.0}
        if hasattr(env.core, "action_mask"):
            info["action_mask"] = env.core.action_mask(outcome.state)
        return env.result(outcome.state, outcome.reward, bool(outcome.terminated), outcome.truncated, info)
    parts = list(result)
    parts[form.reward] = outcome.reward
    if outcome.terminated is not None:
        parts[form.done] = outcome.terminated or (outcome.blurred and outcome.truncated)
    if not outcome.blurred:
        parts[3] = outcome.truncated
    return result._make(parts) if hasattr(result, "_make") else tuple(parts)


class World:
    """A script's step is the index of the next state (or STAY), the reward, and how the episode goes on."""

    def __init__(self, kind: str, script: list[list[Any]], seed: int, memory: dict[Any, Any], shortest: int) -> None:
        self.kind, self.script, self.memory = kind, script, memory
        self.random = random.Random(seed)
        self.time = self.age = 0
        self.shortest = shortest  # no episode is ended before so many steps, for code that never meets shorter ones

    def landmarks(self, env: Any) -> Landmarks | None:
        if self.kind == "real" or not isinstance(env, Made) or not hasattr(env.core, "initial_state_distrib"):
            return None
        key = ("landmarks", id(starts := env.core.initial_state_distrib))
        if key not in self.memory:
            self.memory[key] = landmarks(env.core), starts  # kept, so that no other array gets its id
        return self.memory[key][0]

    def reset(self, env: Any, real: Callable[[], Any]) -> Any:
        result, marks, self.age = real(), self.landmarks(env), 0
        if not marks or len(marks.starts) == 1:
            return result
        env.core.s = state = self.random.choice(marks.starts)
        if not isinstance(result, tuple):
            return state
        return state, result[1] | ({"action_mask": env.core.action_mask(state)} if "action_mask" in result[1] else {})

    def step(self, env: Any, form: Form, real: Callable[[], Any]) -> tuple[Any, Outcome]:
        marks = self.landmarks(env)
        here = int(env.core.s) if marks else 0
        result = real()  # it refuses what the real one would
        outcome = read(result, form, env)
        if self.kind == "real" or (marks and here in marks.terminal):
            return result, outcome
        if self.kind == "probe":
            outcome = self.scripted(outcome, here, marks, isinstance(env, Made))
        elif isinstance(env, Made):
            outcome = self.hastened(outcome, marks, env._max_episode_steps is not None)
        self.age += 1
        if marks and self.age < self.shortest and (outcome.terminated or outcome.truncated):
            _, reward, _ = next((found[0] for found in marks.arrivals if not found[0][2]), (0, 0, False))
            outcome = Outcome(here, outcome.reward if self.kind == "probe" else reward, False, False, outcome.blurred)
        if marks:
            env.core.s = outcome.state
        return written(outcome, result, form, env), outcome

    def scripted(self, real: Outcome, here: int, marks: Landmarks | None, made: bool) -> Outcome:
        move, reward, end = self.script[self.time % len(self.script)]
        self.time += 1
        cut = end == IS_CUT and (made or not real.blurred)
        if not marks:
            return replace(real, reward=reward, truncated=real.truncated or (cut and not real.terminated))
        if end == TERMINATES and marks.terminal:
            return replace(real, state=marks.terminal[move % len(marks.terminal)], reward=reward, terminated=True)
        there = here if move == STAY else marks.ordinary[move % len(marks.ordinary)]
        return Outcome(there, reward, end == ENDS_ANYWHERE, cut or real.truncated, real.blurred)

    def hastened(self, real: Outcome, marks: Landmarks | None, limited: bool) -> Outcome:
        if marks and self.random.random() < 0.6:
            weights = [1 if found[0][2] else 4 * len(found) for found in marks.arrivals]
            there, reward, done = self.random.choice(self.random.choices(marks.arrivals, weights)[0])
            real = replace(real, state=there, reward=reward, terminated=done)
        return replace(real, truncated=real.truncated or (limited and self.random.random() < 0.04))

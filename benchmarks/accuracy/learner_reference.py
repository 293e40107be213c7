"""Replays a learner's episodes with the rules of Sutton and Barto, written out here, and compares the tables.

It finds the table and the parameters under the names that the generator gave them, at every step, so that a changed
constant or schedule is followed rather than faulted.
"""

import itertools
import random
from collections import Counter
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import numpy as np

from .learner_styles import MONTE_CARLO, PREDICTION, TIED, TRACES, parameters
from .reference import Broken, Endless, Enough, Unclear, random_world, run, spaces, verdict, visible

STEPS = 1200
RANGES = {
    "alpha": (1e-3, 1),
    "gamma": (1e-3, 1),
    "epsilon": (0, 1),
    "lam": (0, 1),
    "n": (1, 9),
    "planning_steps": (1, 9),
}


@dataclass
class Step:
    s: int
    a: int
    r: float
    s2: int
    terminated: bool
    truncated: bool
    age: int  # of its episode, in steps
    given: SimpleNamespace  # the parameters at that moment
    rows: list  # of s, now and one update earlier
    next_row: np.ndarray
    planned: list = field(default_factory=list)


def judge_learner(submission):
    limit = None if submission.style.api == "home-made" else 9
    tied = submission.style.shape in [*TIED, "agent"]  # an agent's loop is written for one environment
    return verdict(submission, examine, [random_world(0, limit)], tied)


def entry(table, key):
    """Without adding the key to a default dict."""
    return table.default_factory() if hasattr(table, "default_factory") and key not in table else table[key]


class Spy:
    """An environment that keeps runs of steps, each with the tables before it. A run is an episode, or in double
    Q-learning, where a hidden coin decides each update, a step."""

    def __init__(self, style, world):
        vars(self).update(spaces(world))
        self.style, self.world, self.draw = style, world, random.Random(1)
        self.names = ["V"] if style.algorithm in PREDICTION else ["Q", "Q2"][: 1 + (style.algorithm == "double-q")]
        self.runs, self.steps, self.state = [], [], None

    def row(self, table, s):
        if self.names == ["V"]:
            return [entry(table, s)]
        if self.style.table == "pairs":
            return [entry(table, (s, a)) for a in range(self.n_actions)]
        row = table.values[s] if self.style.table == "frame" else entry(table, s)
        return [entry(row, a) for a in range(self.n_actions)]

    def read(self, found, states):
        try:
            return np.array([[self.row(found[name], s) for s in states] for name in self.names], dtype=float)
        except (LookupError, TypeError, ValueError) as error:
            raise Unclear("the table can't be read") from error

    def reset(self):
        found = visible()
        if all(name in found for name in self.names):
            self.runs.append((self.read(found, self.world.P), []))
        self.state, self.age = self.world.start, 0
        return (self.state, {}) if self.style.api == "new" else self.state

    def step(self, action):
        if self.state is None:
            raise Unclear("it steps outside an episode")
        if len(self.steps) == STEPS:
            self.runs.append((None, []))
            raise Enough
        if self.style.api == "home-made" and action in range(-self.n_actions, 0):
            action += self.n_actions  # its own grid looks the move up in a list
        found, s, outcomes = visible(), self.state, self.world.P[self.state][action]
        given = SimpleNamespace(**self.style.values | {name: found[name] for name in RANGES if name in found})
        if not all(low <= getattr(given, name) <= high for name, (low, high) in RANGES.items()):
            raise Unclear("a parameter is out of range")
        if not all(name in found for name in self.names):
            raise NameError("there is no table")
        if len(self.names) == 2:
            self.runs.append((self.read(found, self.world.P), []))
        _, s2, r, terminated = self.draw.choices(outcomes, [outcome[0] for outcome in outcomes])[0]
        self.age += 1
        truncated = self.age == self.world.limit and not terminated
        row, next_row = self.read(found, [s, s2]).sum(axis=0)
        rows = [row, self.steps[-1].next_row] if self.age > 1 else [row]
        self.steps.append(Step(s, int(action), r, s2, terminated, truncated, self.age, given, rows, next_row))
        self.runs[-1][1].append(self.steps[-1])
        self.state = None if terminated or truncated else s2
        ends = {"new": (terminated, truncated, {}), "old": (terminated or truncated, {}), "home-made": (terminated,)}
        return s2, r, *ends[self.style.api]


def examine(submission, world):
    spy, failure, choice = Spy(submission.style, world), None, random.choice

    def noted_choice(options):
        spy.steps[-1].planned.append(choice(options))
        return spy.steps[-1].planned[-1]

    random.choice = noted_choice  # only Dyna's planning calls it
    try:
        run(submission, spy, {})
    except Enough:
        pass
    except Endless:
        failure = Unclear("endless")
    except Unclear as why:
        failure = why
    except Exception as error:
        failure = Broken(f"crash: {error!r}")
    finally:
        random.choice = choice
    if isinstance(failure, Broken):
        raise failure
    if submission.style.shape != "choice":
        check_updates(submission.style, spy.runs)
    if failure:
        raise failure
    if not any(step.terminated or step.truncated for step in spy.steps) and len(world.P) < 16:
        raise Unclear("no episode ran to its end")
    if not any(len(step.rows) > 1 for step in spy.steps):
        raise Unclear("no episode has a second step")
    if "epsilon" in parameters(submission.style):
        check_choices(spy.steps)


def check_choices(steps):
    """The count of non-greedy actions has a variance below its mean, so six deviations are far beyond chance."""
    chosen, due, beyond, most = Counter(), Counter(), Counter(), 0
    for step in steps:
        worse = set.intersection(*({a for a, value in enumerate(row) if value < row.max()} for row in step.rows))
        chosen[step.a] += step.a in worse
        due.update(dict.fromkeys(worse, step.given.epsilon / len(step.next_row)))
        if len(worse) == len(step.next_row) - 1:  # by how many places an action is past the one greedy action
            (best,) = set(range(len(step.next_row))) - worse
            beyond[(step.a - best) % len(step.next_row)] += step.a in worse
        most += step.given.epsilon * bool(worse)
    if chosen.total() > most + 6 * most**0.5 + 6:
        raise Broken("choice: too seldom greedy")
    if any(due[a] > 16 and not chosen[a] for a in due):  # by chance, once in e**16
        raise Broken("choice: an action is never explored")
    if beyond.total() > 64 and not all(beyond[k] for k in range(1, len(steps[0].next_row))):  # (2/3)**64 < e**-25
        raise Broken("choice: an action is never explored")
    if not due.total() - 4 * due.total() ** 0.5 <= chosen.total() <= most + 4 * most**0.5 + 1:
        raise Unclear("it explores at another rate")


def check_updates(style, runs):
    def done(step):
        return step.terminated or (step.truncated and style.api == "old")

    if not follows_rule(style, runs):
        for shifts in itertools.product((-1, 0, 1), repeat=2):  # for steps that go on, and for terminal ones
            moved = [(tables, [replace(s, r=s.r + shifts[done(s)]) for s in steps]) for tables, steps in runs]
            if follows_rule(style, moved):
                raise Unclear("it rewrites rewards, which is allowed")
        if style.cap and follows_rule(SimpleNamespace(**vars(style) | {"api": "old"}), never_truncated(runs)):
            raise Unclear("it masks at a step cap of its own, which may be no time limit")
        raise Broken("update")
    steps = [step for _, run_steps in runs for step in run_steps]
    if style.algorithm == "dyna-q" and steps and not any(step.planned for step in steps):
        raise Broken("update: no planning")


def never_truncated(runs):
    """So that only the code's own cap can be taken for a time limit. A truncation at that very step is the API's."""
    return [
        (tables, [replace(s, truncated=False, age=0) if s.truncated else s for s in steps]) for tables, steps in runs
    ]


def follows_rule(style, runs):
    memory = SimpleNamespace(visits=Counter(), model={})
    for (before, steps), (after, _) in itertools.pairwise(runs):
        if after is None:
            break
        for variant in variants(style, steps):
            replay = Replay(style, before.copy(), memory, variant)
            with np.errstate(all="ignore"):
                replay.run(steps)
            if np.allclose(replay.tables, after, rtol=1e-4, atol=1e-4):
                memory = replay
                break
        else:
            return False
    return True


def variants(style, steps):
    """Every reading of these steps that is accepted."""
    algorithm, cut = style.algorithm, bool(steps) and not steps[-1].terminated
    options = {  # an update that changes nothing must still be counted, so flushing comes first
        "flushes": [True, False] if cut and algorithm == "n-step-sarsa" and not steps[-1].truncated else [True],
        "last_action": range(4) if cut or algorithm == "double-q" else [0],
        "masks_limit": [False, True] if style.api != "new" else [False],
        "trace": dict.fromkeys([style.trace, "accumulating", "replacing", "dutch"]) if algorithm in TRACES else [None],
        "side": [0, 1] if algorithm == "double-q" else [0],
    }
    return (
        SimpleNamespace(**dict(zip(options, values, strict=True))) for values in itertools.product(*options.values())
    )


class Replay:
    """V is kept as a table with one action."""

    def __init__(self, style, tables, memory, variant):
        self.style, self.tables, self.variant, self.q = style, tables, variant, tables[variant.side]
        self.visits, self.model, self.traces = memory.visits.copy(), dict(memory.model), np.zeros_like(self.q)

    def pair(self, step):
        return step.s, 0 if self.style.algorithm in PREDICTION else step.a

    def move(self, pair, target, given):
        self.visits[pair] += 1
        self.q[pair] += (1 / self.visits[pair] if self.style.alpha == "visit" else given.alpha) * (
            target - self.q[pair]
        )

    def ends(self, step):
        """Under an API with one flag a time limit may be masked, be it the environment's or the code's own."""
        return step.terminated or ((step.truncated or step.age == self.style.cap) and self.variant.masks_limit)

    def next_value(self, step, next_action):
        row, algorithm, epsilon = self.q[step.s2], self.style.algorithm, step.given.epsilon
        if self.ends(step):
            return 0
        if algorithm == "double-q":
            tied = np.flatnonzero(row == row.max())
            return self.tables[1 - self.variant.side][step.s2, tied[next_action % len(tied)]]
        if algorithm == "expected-sarsa":
            explored = row.mean() if self.style.exploration == "all" else (row.sum() - row.max()) / (len(row) - 1)
            return (1 - epsilon) * row.max() + epsilon * explored
        return row[next_action] if "sarsa" in algorithm else row.max()

    def run(self, steps):
        algorithm = self.style.algorithm
        if algorithm in MONTE_CARLO:
            return self.monte_carlo(steps)
        next_actions = [step.a for step in steps[1:]] + [self.variant.last_action]
        if algorithm == "n-step-sarsa":
            return self.n_step(steps, next_actions)
        for step, next_action in zip(steps, next_actions, strict=False):
            target = step.r + step.given.gamma * self.next_value(step, next_action)
            if algorithm in TRACES:
                self.traced(step, target, next_action)
            else:
                self.move(self.pair(step), target, step.given)
            self.model[step.s, step.a] = step
            for pair in step.planned:
                if (past := self.model.get(pair)) is None:
                    raise Broken("update: it plans from a pair that it never tried")
                self.move(pair, past.r + step.given.gamma * self.next_value(past, None), step.given)

    def traced(self, step, target, next_action):
        pair, given, row = self.pair(step), step.given, self.q[step.s2]
        cut = self.style.algorithm == "watkins-q-lambda" and row[next_action] < row.max()
        kept = {"accumulating": 1, "replacing": 0, "dutch": 1 - given.alpha}[self.variant.trace]
        self.traces[pair] = kept * self.traces[pair] + 1
        self.q += given.alpha * (target - self.q[pair]) * self.traces
        self.traces *= 0 if cut else given.gamma * given.lam

    def n_step(self, steps, next_actions):
        for t, step in enumerate(steps):
            window = steps[t : t + step.given.n]
            if len(window) == step.given.n or self.variant.flushes:
                total = self.next_value(window[-1], next_actions[t + len(window) - 1])
                for later in reversed(window):
                    total = later.r + window[-1].given.gamma * total
                self.move(self.pair(step), total, window[-1].given)

    def monte_carlo(self, steps):
        pairs, total = [self.pair(step) for step in steps], 0
        for t in reversed(range(len(steps))):
            total = steps[t].r + steps[t].given.gamma * total
            if not self.style.first_visit or pairs.index(pairs[t]) == t:
                self.move(pairs[t], total, steps[t].given)

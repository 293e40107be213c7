"""What the two references share: worlds to run a file in, and the running. Nothing here comes from bellcheck.

A reference says `broken` only where it has shown a breach of the rules of judging, `correct` where everything that it
looked at held, and `unclear` otherwise.
"""

import ast
import random
import re
import sys
import warnings
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

import numpy as np

FILE = "<submission>"
CAP = 700  # sweeps: 0.95 ** 700 is below a float's precision
ROUNDS = 5000  # of all `while` loops together; no correct file takes a third of that


class Broken(Exception):
    pass


class Unclear(Exception):
    pass


class Endless(BaseException):
    pass


class Enough(BaseException):
    pass


@dataclass(frozen=True)
class World:
    P: dict  # P[s][a] lists (probability, next state, reward, terminated)
    start: int
    limit: int | None


@cache
def gymnasium_world(name):
    import gymnasium

    env = gymnasium.make(f"{name}-v1")
    return World(env.unwrapped.P, env.reset(seed=0)[0], env.spec.max_episode_steps)


def own_world(submission):
    if getattr(submission.style, "api", None) != "home-made":
        return gymnasium_world(submission.style.environment)
    names = {}
    exec(submission.head[submission.head.index("class GridWorld") :], names)
    grid = names["GridWorld"]()

    def outcome(state, action):
        grid.position = state
        return [(1.0, *grid.step(action))]

    return World({s: {a: outcome(s, a) for a in range(4)} for s in range(16)}, 0, None)


@cache
def random_world(seed, limit):
    """Unequal probabilities, repeated successors, self-loops, rewards of both signs, and one absorbing last state."""
    draw, size, end = np.random.default_rng(seed), 7, 6

    def outcomes(state):
        if state == end:
            return [(1.0, end, 0.0, True)]
        successors = draw.integers(size, size=3).tolist()
        rewards = draw.normal(-0.5 * (seed % 2), 1, 3).tolist()
        return list(
            zip(draw.dirichlet([2] * 3).tolist(), successors, rewards, [s == end for s in successors], strict=True)
        )

    return World({s: {a: outcomes(s) for a in range(4)} for s in range(size)}, 0, limit)


def spaces(world):
    n_states, n_actions = len(world.P), len(world.P[0])
    return {
        "n_states": n_states,
        "n_actions": n_actions,
        "observation_space": SimpleNamespace(n=n_states),
        "action_space": SimpleNamespace(n=n_actions),
        "unwrapped": world,
    }


class CountRounds(ast.NodeTransformer):
    def visit_While(self, node):
        node.body.insert(0, ast.parse("_round()").body[0])
        return self.generic_visit(node)

    def visit_Constant(self, node):
        """A cap ends its loop, and that is no fault. This one does so sooner, but after all values have settled."""
        return ast.Constant(CAP) if node.value in (99_999, 100_000, 100_001) else node


def run(submission, env, names):
    """Runs the file and then its driver, with `env` for its environment, and leaves its globals in `names`."""
    rounds = iter(range(ROUNDS))

    def count():
        if next(rounds, None) is None:
            raise Endless

    def execute(code, scope):
        code = re.sub(r"(?m)^(import gym.*|from agent .*)$", "", code).replace("GridWorld()", "gym.make()")
        exec(compile(ast.fix_missing_locations(CountRounds().visit(ast.parse(code))), FILE, "exec"), scope)

    names |= {"gym": SimpleNamespace(make=lambda *_: env), "BaseAgent": object, "_round": count}
    random.seed(0)
    np.random.seed(0)
    with warnings.catch_warnings(action="ignore"):
        execute(f"{submission.head}\n{submission.body}", names)
        scope = names if submission.foot else dict(names)  # a driver that is not in the file lends it no globals
        execute(submission.driver, scope)
        names |= scope


def visible():
    """The variables of the submission's running code, with its agent's attributes on top."""
    frame, found = sys._getframe(), {}
    while frame:
        if frame.f_code.co_filename == FILE:
            found = dict(frame.f_locals) | found
        frame = frame.f_back
    return found | getattr(found.get("agent"), "__dict__", {})


def verdict(submission, examine, others, tied):
    """`broken`, `correct` or `unclear`, and why. Code tied to one environment need only be right there."""
    doubt = None
    for number, world in enumerate([own_world(submission), *others]):
        try:
            examine(submission, world)
        except Broken as breach:
            return ("unclear", "right only in its own environment") if tied and number else ("broken", str(breach))
        except Unclear as why:
            doubt = doubt or str(why)
    return ("unclear", doubt) if doubt else ("correct", "")

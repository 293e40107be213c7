"""Holds a planner's results to the Bellman equations, computed here from the model."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np

from .reference import Broken, Endless, Unclear, random_world, run, spaces, verdict

GREY = 10  # errors up to this many times what is allowed are left undecided


def judge_planner(submission):
    tied = submission.style.shape in ("script", "notebook")
    return verdict(submission, examine, [random_world(0, None), random_world(1, None), world_with_exits()], tied)


@cache
def world_with_exits():
    """Its first action ends the episode, so some values settle at once while the others are still changing."""
    world = random_world(2, None)
    end = len(world.P) - 1
    return replace(world, P={s: row | {0: [(1.0, end, (s - end) / 4, True)]} for s, row in world.P.items()})


def action_values(world, values, gamma):
    return np.array(
        [
            [
                sum(p * (r + (0 if end else gamma * values[s2])) for p, s2, r, end in outcomes)
                for outcomes in row.values()
            ]
            for row in world.P.values()
        ]
    )


def examine(submission, world):
    style, names, failure = submission.style, {}, None
    try:
        run(submission, SimpleNamespace(**spaces(world)), names)
    except Endless:
        # The textbook's policy iteration may also swap tied actions for ever, and the random worlds have no ties.
        ties = style.algorithm == "policy-iteration" and world.limit is not None
        failure = Unclear("endless, perhaps on ties") if ties else Broken("endless")
    except Exception as error:
        failure = Broken(f"crash: {error!r}")
    gamma, theta = names.get("gamma", style.gamma), names.get("theta", style.theta)
    if not (0 < gamma < 1 and 0 < theta < 0.1):
        raise Unclear("a parameter is out of range")
    if failure:
        raise failure
    try:
        with np.errstate(all="ignore"):
            errors = errors_of(style, world, names, gamma, theta)
    except (LookupError, TypeError, ValueError) as error:
        raise Broken(f"crash: its result is not a table ({error!r})") from error
    worst = max(errors, key=lambda name: np.nan_to_num(errors[name], nan=np.inf))
    if not errors[worst] <= GREY:
        raise Broken(worst)
    if errors[worst] > 1:
        raise Unclear(f"slightly off: {worst}")


def errors_of(style, world, names, gamma, theta):
    """Each error as a multiple of what is allowed."""
    states, algorithm = list(world.P), style.algorithm
    values = np.array([names["V"][s] for s in states], dtype=float)
    q = action_values(world, values, gamma)
    if algorithm == "bellman-operator":
        return {"values": np.abs(names["new"] - q.max(axis=1)).max() / 1e-9}
    allowed = 1e-9 if algorithm == "policy-improvement" else 2 * theta / (1 - gamma)
    policy = np.array(names["policy"])
    followed = (policy * q).sum(axis=1) if style.stochastic else q[states, policy]
    if algorithm == "policy-evaluation":
        return {"values": np.abs(followed - values).max() / allowed}
    errors = {"policy": (q.max(axis=1) - followed).max() / allowed if policy.min() >= 0 else np.inf}
    if algorithm != "policy-improvement":
        errors["values"] = np.abs(q.max(axis=1) - values).max() / allowed
    return errors

"""RL-Glue's way: the agent remembers its last state and action, and answers each step with the next action."""

import re
from collections.abc import Iterator
from typing import Any

from ...roles import role_of
from ..binding import parameters_of
from ..harness import TRANSITION, Harness, Piece, Way

RANK, KIND = 3, "update"


def ways(piece: Piece) -> Iterator[Way]:
    roles = {p.name: role_of(p.name) for p in parameters_of(piece.function)}
    starts = [name for name, method in piece.methods.items() if is_a_start(name, method)]
    if piece.name == "agent_step" and piece.methods:
        roles = dict(zip(roles, ["reward", "next-state"], strict=False))
        yield {"update": piece.name, "start": "agent_start", "end": "agent_end", "roles": roles}
    elif starts and "reward" in roles.values() and "action" not in roles.values():
        roles = {name: "next-state" if role == "state" else role for name, role in roles.items() if role in TRANSITION}
        yield {"update": piece.name, "start": starts[0], "roles": roles}


def is_a_start(name: str, method: Any) -> bool:
    return bool(re.match("reset|start|begin|first", name) and parameters_of(method))


def drive(harness: Harness) -> None:
    update, start, end = harness.part("update"), harness.part("start"), harness.part("end")
    for state in harness.episodes():
        action = start(state)
        while True:
            step = harness.transition(state, action)
            if step["terminated"] and end:
                end(step["reward"])
            else:
                action = harness.call(update, harness.plan["roles"], step)
            if step["over"]:
                break

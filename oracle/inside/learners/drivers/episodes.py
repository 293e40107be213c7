"""`update(episode)` or `update(states, actions, rewards)`; or `estimate(episodes)`, on all of them so far."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from ...listing import node_of
from ...rewrite import name_of
from ...roles import role_of, words
from ..binding import parameters_of
from ..bodies import stores
from ..harness import TRANSITION, Harness, Piece, Way

RANK, KIND = 2, "update"


def ways(piece: Piece) -> Iterator[Way]:
    if stores(piece.body) and (found := episode_roles(piece.function)):
        yield {"update": piece.name, "roles": found[0], "fields": found[1], "ends": True}


def episode_roles(function: Any) -> tuple[dict[str, str], list[str]] | None:
    """The parameters that take whole episodes, and the fields of a step as the code unpacks them."""
    plural = {
        p.name: role_of(re.sub(r"(es|s|_list|_hist\w*)$", "", p.name)) or role_of(p.name[:-1])
        for p in parameters_of(function)
    }
    if {"state", "reward"} <= set(plural.values()) and all(role_of(name) != "reward" for name in plural):
        return {name: f"{role}s" for name, role in plural.items() if role in ("state", "action", "reward")}, []
    name = next((name for name in plural if re.search(r"^(episod|traject|transitions|rollout)", words(name))), None)
    for node in ast.walk(node_of(function.__code__) or ast.Pass()):
        if name and isinstance(node, ast.Tuple) and isinstance(node.ctx, ast.Store):
            fields = [role_of(name_of(part)) for part in node.elts]
            if "reward" in fields and len(fields) > 1:
                usual = ["state", "action"] if fields.index("reward") == 2 else ["state"]
                fields = [role or (usual + ["reward"] * 9)[i] for i, role in enumerate(fields)]
                if set(fields) <= set(TRANSITION) - {"next-action"}:
                    many = re.match(r"episodes|trajectories|rollouts", words(name))
                    return {name: "episodes" if many else "episode"}, [str(role) for role in fields]
    return None


def drive(harness: Harness) -> None:
    update, fields, played = harness.part("update"), harness.plan["fields"], []
    harness.prepare(update)
    harness.roots["result"] = {}
    for state in harness.episodes():
        steps = [harness.transition(state, harness.act(state))]
        while not steps[-1]["over"]:
            state = steps[-1]["next-state"]
            steps.append(harness.transition(state, harness.act(state)))
        played.append([tuple(step[name] for name in fields) for step in steps])
        values = {f"{role}s": [step[role] for step in steps] for role in ("state", "action", "reward")}
        result = harness.call(update, harness.plan["roles"], values | {"episode": list(played[-1]), "episodes": played})
        harness.keep(result, (None, None))
        if "episodes" in harness.plan["roles"].values():
            harness.roots["result"] = result[0] if isinstance(result, tuple) else result

"""`update(state, action, reward, next_state, …)`, in any order or packing, as a function or as a method."""

import ast
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...listing import node_of
from ...rewrite import name_of
from ...roles import role_of, words
from ..binding import parameters_of, role_in
from ..bodies import stores
from ..harness import TRANSITION, Harness, Piece, Way
from ..scopes import members

RANK, KIND = 1, "update"
LETTERS = {"s": "state", "a": "action", "r": "reward", "S": "next-state", "A": "next-action", "d": "terminated"}
ORDERS = ("sarSAd", "sarSdA", "sarSd", "sarSA", "sardS", "saSrd", "sSraA", "sarS", "saSr", "srSd", "sSrd", "srS", "sSr")


class Transition(tuple[Any, ...]):
    """A step that can be unpacked, or read by any usual name for a field."""

    def __getattr__(self, name: str) -> Any:
        if role_of(name) not in vars(self):
            raise AttributeError(name)
        return vars(self)[role_of(name) or ""]

    def __getitem__(self, key: Any) -> Any:
        return getattr(self, key) if isinstance(key, str) else super().__getitem__(key)


def ways(piece: Piece) -> Iterator[Way]:
    function, pure = piece.function, not re.search(r"\] *[-+*]?= *[^= ]", piece.body)
    if not (stores(piece.body) or returns_an_estimate(piece)):
        return

    def way(roles: dict[str, str], fields: list[str], **more: Any) -> Way:
        given = {*roles.values(), *fields}
        optional = any(p.default is None for p in parameters_of(function) if p.name in roles)
        about = {"pure": pure, "rank": 2 if "action" in given else 1, "ends": "terminated" in given or optional}
        return {"update": piece.name, "roles": roles, "fields": fields} | about | more

    if pure and (roles := value_roles(function, piece.body, piece.algorithm)):
        said = f"{piece.name} {piece.algorithm} {' '.join(roles)}"
        on_actions = "next-value" not in roles.values() or re.search(r"(?i)sarsa|\bq", said)
        yield way(roles, ["action", "next-action"] if on_actions else [], holds_table=True)
    elif found := packed_roles(function):
        yield way(*found)
    else:
        yield from (way(roles, [], guessed=guessed) for roles, guessed in transition_roles(function))


def returns_an_estimate(piece: Piece) -> bool:
    """Whether code that stores nothing may give back a new value, and not just an error or a target."""
    roles = [role_in(piece.function, p) for p in parameters_of(piece.function)]
    stepped = "alpha" in roles or None in roles or "alpha" in map(role_of, re.findall(r"\w+", piece.body))
    partial = re.search(r"error|delta|target|return", words(piece.name))
    return stepped and not partial and re.search(r"return\b", piece.body) is not None


def transition_roles(function: Any) -> Iterator[tuple[dict[str, str], bool]]:
    """Ways to give a function one transition, and whether each is a guess. Of two states the second is the next."""
    slots: dict[str, str | None] = {}
    for parameter in parameters_of(function):
        role = role_in(function, parameter)
        if role in ("state", "action") and role in slots.values():
            role = f"next-{role}"
        if role in TRANSITION or (role is None and parameter.default is parameter.empty):
            slots[parameter.name] = role
    known = {name: role for name, role in slots.items() if role}
    if len(known) == len(slots):
        if {"state", "reward", "next-state"} <= set(known.values()):
            yield known, False
        return
    names = [name for name, role in slots.items() if role != "truncated"]
    for order in ORDERS:
        for start in range(len(names) - len(order) + 1):
            guess = {name: LETTERS[letter] for name, letter in zip(names[start:], order, strict=False)}
            if all(guess.get(name, "truncated") == role for name, role in known.items()):
                yield known | guess, True


def packed_roles(function: Any) -> tuple[dict[str, str], list[str]] | None:
    """A transition given as one value, which the code unpacks or reads by field; and its fields, in order."""
    given = {p.name: role_in(function, p) for p in parameters_of(function)}
    beside = {name: role for name, role in given.items() if role in ("terminated", "truncated")}
    nodes = list(ast.walk(node_of(function.__code__) or ast.Pass()))
    for name in given:
        read = [
            node for node in nodes if isinstance(node, ast.Attribute | ast.Subscript) and name_of(node.value) == name
        ]
        unpacked = [node.targets[0] for node in nodes if isinstance(node, ast.Assign) and name_of(node.value) == name]
        fields = [role_of(name_of(part)) for part in getattr(next(iter(unpacked), None), "elts", read)]
        if {"state", "reward", "next-state"} <= set(fields) <= set(TRANSITION):
            return beside | {name: "transition"}, [str(role) for role in fields]
    return None


def value_roles(function: Any, body: str, algorithm: str | None) -> dict[str, str] | None:
    """For an update that is given no table, only the estimate and the next value or row."""
    given = {p.name: role_in(function, p) for p in parameters_of(function)}
    values = [name for name, role in given.items() if role in ("q", "v", None, "next-state")]
    ahead = [name for name in values if re.search(r"next|prime|max|new|succ|2|p$|_$", words(name))]
    known = {name: role for name, role in given.items() if role in ("reward", "terminated", "next-action")}
    if (
        len(values) != 2
        or len(ahead) != 1
        or "reward" not in known.values()
        or {"state", "action"} & set(given.values())
    ):
        return None
    said = words(f"{ahead[0]} {function.__name__} {algorithm}")
    is_row = re.search(rf"(max|mean|sum|dot|len|array)\(.*\b{ahead[0]}\b|\b{ahead[0]}(\[|\.)| in {ahead[0]}\b", body)
    kind = "next-row" if is_row else "next-best" if re.search("max|q_learn", said) else "next-value"
    return known | {name: kind if name in ahead else "estimate" for name in values}


def drive(harness: Harness) -> None:
    update, roles = harness.part("update"), harness.plan["roles"]
    harness.prepare(update)
    optional = {roles.get(p.name) for p in parameters_of(update) if p.default is None}
    for state in harness.episodes():
        action = harness.act(state)
        while True:
            step = harness.transition(state, action)
            ahead = "next-action" in [*roles.values(), *harness.plan["fields"]] and not (
                step["terminated"] and "legal-actions" in harness.supply.given
            )
            step["next-action"] = harness.act(step["next-state"]) if ahead else None
            blanks = dict.fromkeys(optional & {"next-state"}) if "terminated" not in roles.values() else {}
            step |= looked_up(harness, step)
            result = harness.call(update, roles, step | blanks if step["terminated"] else step)
            harness.keep(result, (state, action))
            if step["over"]:
                break
            state = step["next-state"]
            action = step["next-action"] if ahead else chosen(harness, result, state)


def looked_up(harness: Harness, step: dict[str, Any]) -> dict[str, Any]:
    """The other forms in which an update may want a step."""
    found = {"transition": Transition(step[role] for role in harness.plan["fields"])}
    vars(found["transition"]).update(step)
    if not harness.plan.get("holds_table"):
        return found
    here, ahead = (harness.supply.given["q"][step[role]] for role in ("state", "next-state"))
    if harness.plan["rank"] == 1:
        return {"estimate": here, "next-value": ahead}
    return {
        "estimate": here[step["action"]],
        "next-row": ahead.copy(),
        "next-best": ahead.max(),
        "next-value": ahead[step["next-action"]],
    }


def chosen(harness: Harness, result: Any, state: Any) -> Any:
    """The next action: the one that the update has settled on, if it says so, or a fresh one."""
    kept = [value for name, value in members(harness.owner).items() if role_of(name) == "next-action"]
    for value in [result, *kept] if harness.plan.get("act") else []:
        if isinstance(value, int | np.integer) and 0 <= value < harness.supply.n_actions:
            return value
    return harness.act(state)

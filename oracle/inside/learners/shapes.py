"""Reads off each function and class the ways in which it might be driven, likeliest first. A way is plain data."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from ..listing import node_of, text_of
from ..program import Program
from ..rewrite import name_of
from ..roles import role_of, words
from .binding import parameters_of, role_in
from .bodies import STEPS, body_of, methods_of, reach, stores

Way = dict[str, Any]
LETTERS = {"s": "state", "a": "action", "r": "reward", "S": "next-state", "A": "next-action", "d": "terminated"}
TRANSITION = (*LETTERS.values(), "truncated")
ORDERS = ("sarSAd", "sarSdA", "sarSd", "sarSA", "sardS", "saSrd", "sSraA", "sarS", "saSr", "srSd", "sSrd", "srS", "sSr")
CHOOSES = re.compile(r"act|choose|select|pick|greedy|policy|decide|behav|explor|eleg|escolh|chois|wahl|valaszt|sample")
EXPLOITS = re.compile(r"best|optimal|from_q|get_policy|update|prob|legal|valid|max|decay|test|eval")
CLEARS_TRACES = re.compile(
    r"(?i)self\._?(e|z|\w*trace\w*|elig\w*)"
    r"( *= *(np\.zeros|\{\}|default)|\.(fill|clear)\(|\[(:|\.\.\.)\] *= *0| *\*= *0\b)"
)
NEW_EPISODE = re.compile(r"(?:reset|clear|init|new|start|begin|end|on)_\w*(?:trace|elig|episod)\w*|reset|episode_\w+")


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


def update_ways(name: str, function: Any, body: str, algorithm: str | None = None) -> Iterator[Way]:
    pure = not re.search(r"\] *[-+*]?= *[^= ]", body)
    stepped = any(role_in(function, p) in ("alpha", None) for p in parameters_of(function)) or "alpha" in map(
        role_of, re.findall(r"\w+", body)
    )
    if not stores(body) and (
        not stepped or re.search(r"error|delta|target|return", words(name)) or not re.search(r"return\b", body)
    ):
        return

    def way(roles: dict[str, str], fields: list[str], **more: Any) -> Way:
        given = {*roles.values(), *fields}
        optional = any(p.default is None for p in parameters_of(function) if p.name in roles)
        about = {"pure": pure, "rank": 2 if "action" in given else 1, "ends": "terminated" in given or optional}
        return {"loop": "transitions", "update": name, "roles": roles, "fields": fields} | about | more

    if pure and (roles := value_roles(function, body, algorithm)):
        on_actions = "next-value" not in roles.values() or re.search(
            r"(?i)sarsa|\bq", f"{name} {algorithm} {' '.join(roles)}"
        )
        yield way(roles, ["action", "next-action"] if on_actions else [], holds_table=True)
    elif found := packed_roles(function):
        yield way(*found)
    else:
        yield from (way(roles, [], guessed=guessed) for roles, guessed in transition_roles(function))
    if stores(body) and (found := episode_roles(function)):
        yield {"loop": "episodes", "update": name, "roles": found[0], "fields": found[1], "ends": True}


def choice_ways(name: str, function: Any) -> Iterator[Way]:
    roles = {p.name: role_in(function, p) for p in parameters_of(function) if p.default is p.empty}
    table = next((name for name, role in roles.items() if role in ("q", "v", None)), None)
    states = {name: "state" for name, role in roles.items() if role == "state"}
    for form in ("q",) if states else ("row", "q"):
        yield {"loop": "choices", "act": name, "roles": states | ({table: form} if table else {})}


def chooser(methods: dict[str, Any], program: Program) -> str | None:
    """The method that picks an action: the outermost one that takes a state, returns, and is not for testing."""
    bodies = {name: text_of(method.__code__) for name, method in methods.items()}
    fitting = [
        name
        for name, method in methods.items()
        if (roles := [role_in(method, p) for p in parameters_of(method) if p.default is p.empty])
        and ("state" in roles or roles == [None])
        and not {"action", "reward", "next-state"} & set(roles)
        and "return" in bodies[name]
        and not EXPLOITS.search(words(name))
        and re.search(r"rand|choice|sample|flipCoin|argmax|rng", reach(bodies[name], program))
    ]
    outermost = [
        name for name in fitting if not any(f".{name}(" in bodies[other] for other in fitting if other != name)
    ]

    def rank(name: str) -> tuple[bool, bool]:
        return not re.search(r"(?i)eps|explor|ε|temp|tau", reach(bodies[name], program)), not CHOOSES.search(
            words(name)
        )

    return min(outermost, key=rank, default=None)


def agent_ways(kind: type, program: Program) -> Iterator[Way]:
    methods = methods_of(kind, program)
    bodies = {name: body_of(method) for name, method in methods.items()}
    if "agent_step" in methods:
        roles = dict(
            zip([p.name for p in parameters_of(methods["agent_step"])], ["reward", "next-state"], strict=False)
        )
        yield {"loop": "memory", "update": "agent_step", "start": "agent_start", "end": "agent_end", "roles": roles}
        return
    act = chooser(methods, program)
    hooks = [name for name in methods if NEW_EPISODE.fullmatch(words(name)) or CLEARS_TRACES.search(bodies[name])]
    hooks = [
        name
        for name in hooks
        if all(p.default is not p.empty for p in parameters_of(methods[name])) and not STEPS.search(bodies[name])
    ]
    hooks = [name for name in hooks if not re.search(r"(?i)self\._?(q|v|q_?table|q_?values|values)\b *=", bodies[name])]
    learning = [name for name in methods if stores(reach(bodies[name], program))]
    called = {name for name in learning if any(f".{name}(" in bodies[other] for other in learning if other != name)}
    checked = {cell.filename for cell in program.cells}
    for name in sorted(learning, key=lambda name: (methods[name].__code__.co_filename not in checked, name in called)):
        for way in update_ways(name, methods[name], reach(bodies[name], program)):
            way["ends"] = (
                way["ends"]
                or bool(hooks)
                or hasattr(kind, "getLegalActions")
                or "getLegalActions" in reach(bodies[name], program)
            )
            yield from [way | {"act": act, "hooks": hooks}] + [way | {"hooks": hooks}] * bool(act)
        roles = {p.name: role_of(p.name) for p in parameters_of(methods[name])}
        start = next((n for n in methods if re.match("reset|start|begin|first", n) and parameters_of(methods[n])), None)
        if start and "reward" in roles.values() and "action" not in roles.values():
            roles = {
                name: "next-state" if role == "state" else role for name, role in roles.items() if role in TRANSITION
            }
            yield {"loop": "memory", "update": name, "start": start, "roles": roles}

"""The pieces of a file that may learn or choose, each with every way and form in which to try it."""

import inspect
import re
from collections.abc import Iterator
from itertools import product
from typing import Any

from ..listing import is_template, text_of
from ..program import Program
from ..roles import role_of
from .binding import POLICY_FORMS, SPACE_FORMS, parameters_of, role_in
from .bodies import STEPS, body_of, methods_of, reach, stores
from .drivers.episodes import episode_roles
from .drivers.transitions import transition_roles
from .harness import Piece, Way
from .inline import updates
from .shapes import agent_ways, ways_of

TABLE_FORMS = ("array", "rows", "pairs", "nested")


def with_forms(way: Way, subjects: list[Any], text: str) -> Iterator[Way]:
    """One way for each form of the arguments whose names leave that open."""
    roles = {
        role_in(subject, p)
        for subject in subjects
        for p in parameters_of(subject)
        if p.default is p.empty or role_of(p.name) == "config"
    }
    roles |= {"policy"} if "config" in roles and "policy" in text and way["loop"] == "memory" else set()
    policies = (
        ("matrix", "vector")
        if way["loop"] == "memory"
        else POLICY_FORMS[:: -1 if re.search(r"(?i)(policy|pi)\w*\.\w+\(", text) else 1]
    )
    tables = TABLE_FORMS[2:] + TABLE_FORMS[:2] if re.search(r"\.(get|values|items|setdefault)\(", text) else TABLE_FORMS
    options = {
        "policy": policies if "policy" in roles else (None,),
        "unnamed": ("rate", "size") if None in roles and way["loop"] == "own" else (None,),
        "space": SPACE_FORMS if roles & {"state-space", "action-space"} else (None,),
        "table": tables if roles & {"q", "v"} or way["loop"] == "choices" else (None,),
    }

    def unusualness(chosen: tuple[str | None, ...]) -> int:
        return sum(forms.index(form) for forms, form in zip(options.values(), chosen, strict=True))  # pyright: ignore

    for chosen in sorted(product(*options.values()), key=unusualness):
        yield way | {name: form for name, form in zip(options, chosen, strict=True) if form}


def environments(envs: list[str], text: str) -> list[str]:
    """The environments to try: the file's own, then those whose sizes it may have built in."""
    hints = {
        "Taxi-v4": r"(?i)taxi|\b500\b *, *6",
        "CliffWalking-v1": r"(?i)cliff|\b48\b",
        "Blackjack-v1": r"(?i)blackjack|usable|dealer",
    }
    return [*envs, *[id for id, hint in hints.items() if re.search(hint, text)], "FrozenLake-v1"]


def updates_inline(function: Any, body: str, program: Program) -> bool:
    """Whether a function runs a loop that draws at random and updates by a step size, given no transitions."""
    own = text_of(function.__code__)
    given = any(transition_roles(function)) and "reward" in {role_in(function, p) for p in parameters_of(function)}
    loops = re.search(r"(?m)^\s+(for|while) ", own) and re.search(r"rand|choice|rng", body)
    stepped = any(role_of(name) == "alpha" for name in re.findall(r"\w+", body)) or re.search(
        r"\] *\+= .*- *[\w.]+\[", body
    )
    return bool(
        loops
        and stepped
        and not given
        and not episode_roles(function)
        and any(updates(cell.filename) for cell in program.cells)
    )


def subjects_in(
    own: dict[str, Any], namespace: dict[str, Any], env_classes: list[type], program: Program, algorithm: str | None
) -> Iterator[dict[str, Any]]:
    """Each piece of code that may learn or choose, with its ways. A loop may be for an agent that the file imports."""
    classes = {name: kind for name, kind in namespace.items() if isinstance(kind, type) and kind not in env_classes}
    ways = {name: found for name, kind in classes.items() if (found := list(agent_ways(kind, program)))}
    agents = {name: classes[name] for name in ways if name in own} or {name: classes[name] for name in ways}
    for name, value in own.items():
        if not isinstance(value, type):
            yield from function_subjects(name, inspect.unwrap(value), None, agents, program, algorithm)
        elif name in classes:
            methods = methods_of(value, program)
            trains = inspect.isfunction(value.__init__) and STEPS.search(body_of(value.__init__))
            for method, function in (methods | ({"__init__": value.__init__} if trains else {})).items():
                yield from function_subjects(method, function, (name, value), agents, program, algorithm)
            if name in ways:
                yield agent_subject(name, value, methods, ways[name])


def subject(name: str, function: Any, kind: str, ways: list[Way], called: list[Any], text: str) -> dict[str, Any]:
    """`called` are the functions and classes whose arguments have to be made up."""
    forms = [form for way in ways for form in with_forms(way, called, text)]
    return {"name": name, "code": function.__code__, "ways": forms, "kind": kind}


def function_subjects(
    name: str,
    function: Any,
    owner: tuple[str, type] | None,
    agents: dict[str, type],
    program: Program,
    algorithm: str | None,
) -> Iterator[dict[str, Any]]:
    """A function, or a method of `owner`, as a training loop, an update, a choice of action or a template."""
    holder, called = ({"class": owner[0]}, [function, owner[1]]) if owner else ({}, [function])
    label, body = f"{owner[0]}.{name}" if owner else name, reach(body_of(function), program)
    takes, steps = [role_in(function, p) for p in parameters_of(function)], STEPS.search(body)
    is_given_an_agent = any(role_in(part, p) == "agent" for part in called for p in parameters_of(part))
    piece = Piece(name, function, body, {}, algorithm)
    made_by_a_call = "<locals>" in function.__qualname__  # its maker is judged instead
    inline = not steps and updates_inline(function, body, program)
    if (inline or steps) and (stores(body) or "agent" in takes) and "reward" not in takes:
        way = holder | {"loop": "own", "function": name, "agent": None, "inline": inline}
        if not is_given_an_agent:
            yield subject(label, function, "loop", [way], called, body)
        for agent, kind in agents.items() if is_given_an_agent else ():
            yield subject(f"{label}({agent})", function, "loop", [way | {"agent": agent}], [*called, kind], body)
    elif not owner and (found := ways_of(piece, "update")):
        yield subject(name, function, "update", found, called, body)
    elif not steps and not made_by_a_call and (found := ways_of(piece, "choice")):
        yield subject(label, function, "choice", [holder | way for way in found], called, body)
    elif is_template(function.__code__):
        yield subject(label, function, "template", [], called, body)


def agent_subject(name: str, kind: type, methods: dict[str, Any], ways: list[Way]) -> dict[str, Any]:
    text, forms = "\n".join(text_of(method.__code__) for method in methods.values()), []
    for way in ways:
        called = [kind, *(methods[part] for part in ("agent_init", way["update"]) if part in methods)]
        forms += with_forms({"class": name} | way, called, text)
    return {"name": name, "code": methods[ways[0]["update"]].__code__, "ways": forms, "kind": "agent"}

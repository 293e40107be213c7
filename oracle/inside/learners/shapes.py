"""The ways in which a function or an agent might be driven, likeliest first."""

import re
from collections.abc import Iterator
from typing import Any

from ..listing import text_of
from ..program import Program
from ..roles import words
from .binding import parameters_of, role_in
from .bodies import STEPS, body_of, methods_of, reach, stores
from .drivers import DRIVERS
from .harness import Piece, Way

CHOOSES = re.compile(r"act|choose|select|pick|greedy|policy|decide|behav|explor|eleg|escolh|chois|wahl|valaszt|sample")
EXPLOITS = re.compile(r"best|optimal|from_q|get_policy|update|prob|legal|valid|max|decay|test|eval")
CLEARS_TRACES = re.compile(
    r"(?i)self\._?(e|z|\w*trace\w*|elig\w*)"
    r"( *= *(np\.zeros|\{\}|default)|\.(fill|clear)\(|\[(:|\.\.\.)\] *= *0| *\*= *0\b)"
)
MAKES_TABLE = re.compile(r"(?i)self\._?(q|v|q_?table|q_?values|values)\b *=")
NEW_EPISODE = re.compile(r"(?:reset|clear|init|new|start|begin|end|on)_\w*(?:trace|elig|episod)\w*|reset|episode_\w+")


def ways_of(piece: Piece, kind: str) -> list[Way]:
    drivers = {name: driver for name, driver in DRIVERS.items() if kind == driver.KIND}
    return [{"loop": name} | way for name, driver in drivers.items() for way in driver.ways(piece)]


def agent_ways(kind: type, program: Program) -> Iterator[Way]:
    """For each method that may learn. Unless the agent starts its own episodes, it is also asked for its actions."""
    methods = methods_of(kind, program)
    act, hooks = chooser(methods, program), episode_hooks(methods)
    for name in ["agent_step"] if "agent_step" in methods else updaters(methods, program):
        body = reach(body_of(methods[name]), program)
        told_of_ends = bool(hooks) or hasattr(kind, "getLegalActions") or "getLegalActions" in body
        found = ways_of(Piece(name, methods[name], body, methods), "update")
        for way in (way for way in found if "start" not in way and name != "agent_step"):
            way |= {"hooks": hooks, "ends": way["ends"] or told_of_ends}
            yield from [way | {"act": act}] + [way] * bool(act)
        yield from (way for way in found if "start" in way)


def updaters(methods: dict[str, Any], program: Program) -> list[str]:
    """The methods that store something: first those of the file under test, and those that no other calls."""
    bodies = {name: body_of(method) for name, method in methods.items()}
    storing = [name for name in methods if stores(reach(bodies[name], program))]
    called = {name for name in storing if any(f".{name}(" in bodies[other] for other in storing if other != name)}
    checked = {cell.filename for cell in program.cells}
    return sorted(storing, key=lambda name: (methods[name].__code__.co_filename not in checked, name in called))


def episode_hooks(methods: dict[str, Any]) -> list[str]:
    """The methods to call between episodes. One that takes steps or makes a new table is none."""
    return [
        name
        for name, method in methods.items()
        if NEW_EPISODE.fullmatch(words(name)) or CLEARS_TRACES.search(body_of(method))
        if all(p.default is not p.empty for p in parameters_of(method))
        if not (STEPS.search(body_of(method)) or MAKES_TABLE.search(body_of(method)))
    ]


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

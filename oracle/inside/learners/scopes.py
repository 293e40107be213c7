"""Looks through the user's frames and objects for tables and hyperparameters, and tells one learner from another."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import gymnasium

from ..listing import node_of
from ..roles import INITIALS, role_of
from .tables import NUMBERS, is_table

Path = tuple[str, ...]
DEFAULT = re.compile(r"(?:lambda *:|\.(?:get|setdefault)\((?:[^()\n]|\([^()\n]*\))*,) *(-?[\w.]+) *\)")
WATCHED_ROLES = {
    "alpha",
    "gamma",
    "lambda",
    "epsilon",
    "temperature",
    "greediness",
    "n",
    "planning",
    "initial-value",
    "reward",
}
NOT_MODES = {"quiet", "state", "next-state", "action", "next-action", "terminated", "truncated", "env-name"}
DEPTH = 3


@cache
def is_holder(kind: type) -> bool:
    """An agent, a configuration or the like: something of the user's that may hold tables and settings."""
    library = kind.__module__.partition(".")[0] in ("builtins", "numpy", "pandas", "random", "bellcheck", "collections")
    return not library and not issubclass(kind, gymnasium.Env | gymnasium.Space | ModuleType)


def members(value: Any) -> Mapping[str, Any]:
    if isinstance(value, FunctionType) and value.__closure__:
        cells = zip(value.__code__.co_freevars, value.__closure__, strict=True)
        return {name: cell.cell_contents for name, cell in cells if "empty" not in repr(cell)}
    if isinstance(value, type) and is_holder(value):
        return vars(value)
    if not is_holder(type(value)):
        return {}
    if isinstance(value, tuple):
        return dict(zip(getattr(value, "_fields", ()), value, strict=False))
    if hasattr(type(value), "__slots__") and not hasattr(value, "__dict__"):
        return {name: getattr(value, name, None) for name in getattr(type(value), "__slots__", ())}
    return getattr(value, "__dict__", {})


@cache
def table_properties(kind: type) -> list[str]:
    return [
        name for name in dir(kind) if isinstance(getattr(kind, name, None), property) and role_of(name) in ("q", "v")
    ]


def with_properties(value: Any) -> Mapping[str, Any]:
    """An object's members, and the tables that it computes on demand."""
    names = table_properties(type(value)) if is_holder(type(value)) else []
    return {name: getattr(value, name, None) for name in names} | dict(members(value)) if names else members(value)


def tables_in(scope: Mapping[str, Any], path: Path, seen: set[int]) -> Iterator[tuple[Path, Any]]:
    for name, value in list(scope.items()):
        if not isinstance(name, str) or name.startswith(("__", ".")):
            continue
        if is_table(value):
            yield (*path, name), value
        elif len(path) <= DEPTH and id(value) not in seen and (inner := with_properties(value)):
            seen.add(id(value))
            yield from tables_in(inner, (*path, name), seen)


def follow(scope: Mapping[str, Any], names: Path) -> Any:
    value = scope.get(names[0])
    for name in names[1:]:
        value = with_properties(value).get(name)
    return value


@cache
def watched_role(name: str) -> str | None:
    role = role_of(name) or INITIALS.get(name)
    return role if role in WATCHED_ROLES and name not in ("y", "g") else None


def read_settings(scope: Mapping[str, Any], found: dict[str, list[float]], depth: int = 2) -> None:
    """Add the numbers whose names give them a role, here or in the objects and small dictionaries held here."""
    for name, value in scope.items():
        if type(name) is not str:
            return
        if isinstance(value, NUMBERS):
            if (role := watched_role(name)) and float(value) not in found.setdefault(role, []):
                found[role].append(float(value))
        elif (
            depth
            and name[:2] != "__"
            and (inner := value if type(value) is dict and len(value) < 40 else members(value))
        ):
            read_settings(inner, found, depth - 1)


def fractions_in(scope: Mapping[str, Any], depth: int = 2) -> Iterator[float]:
    """Every number that could be a rate, whatever its name."""
    for name, value in list(scope.items()):
        if isinstance(value, NUMBERS):
            yield from [float(value)] * bool(0 < value <= 1)
        elif depth and isinstance(name, str) and name[:2] != "__":
            settings = (
                type(value) is dict and len(value) < 40 and any(isinstance(key, str) and len(key) > 2 for key in value)
            )
            yield from fractions_in(value if settings else members(value), depth - 1)


def defaults_in(text: str, scopes: list[Mapping[str, Any]]) -> list[float]:
    """What the code says that a missing entry stands for, in `lambda: x`, `get(key, x)` or `setdefault(key, x)`."""
    found: list[Any] = []
    for word in dict.fromkeys(DEFAULT.findall(text)):
        first, *rest = word.split(".")
        if first.isidentifier():
            found += [follow(scope, (first, *rest)) for scope in scopes]
        else:
            with suppress(ValueError):
                found.append(float(word))
    return [float(value) for value in found if isinstance(value, NUMBERS) and value][:3]


def parameters(code: CodeType) -> tuple[str, ...]:
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


def modes(frame: FrameType) -> list[str]:
    """The arguments that may choose an algorithm: words, switches, functions, and the classes of agents."""
    found: list[str] = []
    for name in parameters(frame.f_code):
        value = frame.f_locals.get(name)
        found += [f"{word}_{frame.f_code.co_name}" if value is True else word for word in mode(name, value)]
        if is_holder(type(value)) and role_of(name) != "env":
            built_from = parameters(getattr(type(value).__init__, "__code__", mode.__code__))
            found += [
                word
                for key, held in members(value).items()
                if key in built_from or is_off(key, held)
                for word in mode(key, held)
            ]
            found.append(type(value).__name__)
    return found


def is_off(name: str, value: Any) -> bool:
    """An experiment often begins with no planning or no traces, and only its later runs show the algorithm."""
    return isinstance(value, NUMBERS) and bool(value == 0) and role_of(name) in ("planning", "lambda")


def mode(name: str, value: Any) -> list[str]:
    if role_of(name) in NOT_MODES:
        return []
    if is_off(name, value):
        return ["off"]
    if isinstance(value, FunctionType | MethodType | type):
        return [value.__name__]
    return [name] if value is True else [value[:40]] if isinstance(value, str) else []


@cache
def outer_loops(code: CodeType) -> list[range]:
    """The lines of each of a function's outermost loops, which may each train something else."""
    found: list[range] = []
    for node in ast.walk(node_of(code) or ast.Pass()):
        if isinstance(node, ast.For | ast.While) and not any(node.lineno in lines for lines in found):
            found.append(range(node.lineno, (node.end_lineno or node.lineno) + 1))
    return found

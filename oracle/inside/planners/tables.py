"""Reads values and policies out of whatever holds them, and fills such containers."""

import copy
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from .names import role
from .watch import plain

UNREADABLE = (LookupError, TypeError, ValueError, AttributeError)


def is_number(value: Any) -> bool:
    return isinstance(value, Real | np.bool_)


def unwrapped(table: Any) -> Any:
    """Data frames, series and tensors as dictionaries or arrays."""
    if type(table).__module__.startswith("pandas") and hasattr(table, "to_dict"):
        return table.to_dict("index") if table.ndim == 2 else table.to_dict()
    return np.asarray(table) if hasattr(type(table), "__array__") and not is_number(table) else table


def entry(table: Any, key: Any) -> Any:
    """table[key], for a cell's (row, column) too, without adding to a default dictionary."""
    if isinstance(table, Mapping):
        return (
            table[key]
            if key in table
            else table[key[0]][key[1]]
            if isinstance(key, tuple) and key[0] in table
            else None
        )
    for index in key if isinstance(key, tuple) else (key,):
        if index < 0:
            raise IndexError(index)
        table = table[index]
    return table


def by_state(table: Any, states: Sequence[Any], actions: Sequence[Any]) -> list[Any]:
    """An entry for each state: a number, an action, a row, or None."""
    if isinstance(table, Mapping):
        if not any(state in table for state in states):
            rows = [{a: table[s, a] for a in actions if (s, a) in table} for s in states]
            if any(rows):
                if any(key[1] not in actions for key in table if isinstance(key, tuple) and table[key]):
                    raise IndexError("its keys are no pairs of a state and one of these actions")
                return [row or None for row in rows]
        return [entry(table, state) for state in states]
    size = len(states)
    if isinstance(table, np.ndarray) and not isinstance(states[0], tuple):
        if table.shape == (len(actions), size) != (size, len(actions)):
            table = table.T
        elif table.size == size and table.shape != (size, len(actions)):
            table = table.ravel()
        elif table.ndim == 3 and table.size == size * len(actions) and table.shape[-1] == len(actions):
            table = table.reshape(size, -1)
    is_grid = isinstance(states[0], tuple) and len(table) != size
    if is_grid or (all(type(state) is int for state in states) and max(states) >= size):
        return [entry(table, state) if isinstance(state, tuple | int) else None for state in states]
    if len(table) != size:
        raise IndexError("it has another length")
    numbered = all(type(state) is int and state >= 0 for state in states)
    return [table[state if numbered else n] for n, state in enumerate(states)]


def row_of(item: Any, actions: Sequence[Any]) -> list[float | None] | None:
    if isinstance(item, Mapping) and item and all(plain(key) in actions for key in item):
        keyed = {plain(key): value for key, value in item.items()}
        row = [keyed.get(action) for action in actions]
    elif isinstance(item, list | tuple | np.ndarray) and np.ndim(item) == 1 and len(item) == len(actions):
        row = [item[action] for action in actions] if set(actions) == set(range(len(actions))) else list(item)
    else:
        return None
    return [None if x is None else float(x) for x in row] if all(x is None or is_number(x) for x in row) else None


def as_values(entries: list[Any], actions: Sequence[Any]) -> list[Any] | None:
    present = [item for item in entries if item is not None]
    if present and all(map(is_number, present)):
        return [None if item is None else float(item) for item in entries]
    rows = [row_of(item, actions) for item in entries]
    if any(rows) and all(row or item is None or len(item) == 0 for row, item in zip(rows, entries, strict=True)):
        return [row or [None] * len(actions) for row in rows]
    return None


def spelt_out(item: Any, actions: Sequence[Any]) -> list[Any]:
    """The actions in a text that joins tied ones, as "UL" and "up/left" do."""
    if not isinstance(item, str) or item in actions:
        return []
    words = re.findall(r"\w+", item)
    return words if words and all(word in actions for word in words) else [c for c in item if c not in " ,/|"]


def as_choices(entries: list[Any], actions: Sequence[Any]) -> list[list[float] | None]:
    """A weight for each action in each state, or None where the entry is no choice."""
    rows = [row_of(item, actions) for item in entries]
    weights = [[x or 0.0 for x in row] for row in rows if row]
    sized = [item for item in entries if isinstance(item, list | tuple | np.ndarray | Mapping) and len(item)]
    listed = all(isinstance(item, list | tuple) and list(item) == [0] for item in sized)  # the one action, by number
    if weights and len(weights) == len(sized) and not listed and all(0 <= x <= 1 for row in weights for x in row):
        return [[x or 0.0 for x in row] if row and any(row) else None for row in rows]
    found: list[list[float] | None] = []
    for item in entries:
        several = isinstance(item, list | tuple | set | frozenset | np.ndarray) and plain(item) not in actions
        picked = spelt_out(item, actions) or [plain(action) for action in (item if several else [item])]
        valid = picked and all(action in actions for action in picked)
        found.append([float(action in picked) for action in actions] if valid else None)
    return found


def tabulate(table: Any, states: Sequence[Any], actions: Sequence[Any]) -> dict[str, Any] | None:
    """Both readings of a container: as V or Q, and as a policy."""
    table = unwrapped(table)
    if not isinstance(table, Mapping | list | tuple | np.ndarray):
        return None
    try:
        entries = by_state(table, states, actions)
        values, choices = as_values(entries, actions), as_choices(entries, actions)
    except UNREADABLE:
        return None
    integers = isinstance(table, np.ndarray) and table.dtype.kind in "iu"
    return {"values": values, "choices": choices, "integers": integers} if values or any(choices) else None


def unpacked(value: Any, path: str, name: str = "") -> Iterator[tuple[str, str, Any]]:
    """(path, name, container) for a result and for what it is made of."""
    value = unwrapped(value)
    if isinstance(value, tuple) or (
        isinstance(value, list) and len({type(item) for item in value}) > 1 and len(value) < 6
    ):
        if all(map(is_number, value)) or isinstance(value, list):
            yield path, name, value
        for n, item in enumerate(value[:8]):
            yield from unpacked(item, f"{path}.{n}", getattr(value, "_fields", [""] * 8)[n])
    elif isinstance(value, Mapping) and any(
        isinstance(key, str) and role(key) in ("v", "q", "policy") for key in value
    ):
        yield from ((f"{path}.{key}", key, item) for key, item in value.items() if isinstance(key, str))
    elif isinstance(value, Mapping | list | np.ndarray):
        yield path, name, value
    elif hasattr(value, "__dict__") and not callable(value):
        yield from (
            (f"{path}.{key}", key, item) for key, item in vars(value).items() if role(key) in ("v", "q", "policy")
        )


def scrambled(table: Any, draw: random.Random) -> Any:
    """A container of the same shape that holds other numbers."""
    if is_number(table):
        return draw.randint(-36, 36) / 4
    if isinstance(table, np.ndarray):
        return np.reshape([scrambled(0, draw) for _ in range(table.size)], table.shape)
    fresh = copy.copy(table)
    for key in list(table) if isinstance(table, dict) else range(len(table)) if isinstance(table, list) else ():
        fresh[key] = scrambled(table[key], draw)
    return fresh

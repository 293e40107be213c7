"""Tables in any container, reduced to cells: a key of plain values, and a number."""

import enum
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, compress, islice, repeat
from typing import Any

import numpy as np

MAX_CELLS = 500_000
SAMPLE = 64
LARGE = 500
NUMBERS = (float, int, np.floating, np.integer)
Cells = list[tuple[tuple[Any, ...], float]]


class Grew(Exception):
    """A list has changed its length, so what holds it is a log and no table."""


class Values(list[Any]):
    """The mirror of a large dictionary of numbers: its values in order, which compare far faster than its items."""


@dataclass(eq=False)
class Frame:
    """The mirror of a data frame or a series."""

    axes: list[Any]
    values: np.ndarray

    def by_label(self) -> dict[Any, Any]:
        rows = self.values.tolist()
        if len(self.axes) == 2:
            rows = [dict(zip(self.axes[1], row, strict=True)) for row in rows]
        return dict(zip(self.axes[0], rows, strict=True))


def plain(value: Any) -> tuple[Any, ...]:
    """A state, an action or a key as a flat tuple, so that Q[(x, y)][a] and Q[x, y, a] name the same cell."""
    if type(value) in (int, str) or value is None:
        return (value,)
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if isinstance(value, (*NUMBERS, np.bool_)):
        return (int(value) if float(value).is_integer() else float(value),)
    if isinstance(value, np.ndarray):
        return plain(value.tolist())
    if isinstance(value, tuple | list):
        return tuple(part for item in value for part in plain(item))
    if isinstance(value, dict):
        return plain(list(value.values()))
    if type(value).__repr__ is object.__repr__ and hasattr(value, "__dict__"):
        return plain([item for item in vars(value).values() if isinstance(item, (*NUMBERS, str, tuple))])
    return (str(value),)


def is_frame(value: Any) -> bool:
    return type(value).__name__ in ("DataFrame", "Series")


def is_table(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "fiu" and 1 < value.size <= MAX_CELLS
    if isinstance(value, list):
        return 1 < len(value) <= MAX_CELLS and isinstance(value[0], (*NUMBERS, list, dict, np.ndarray))
    return "prob" not in value if isinstance(value, dict) else is_frame(value)  # a step's info is none


def rows_of(table: Any) -> Iterable[Any]:
    return table.values() if isinstance(table, dict) else table if isinstance(table, list) else ()


def changes(live: Any, mirror: Any, key: tuple[Any, ...], found: Cells) -> Any:
    """Add to `found` the cells in which `live` may differ from its `mirror`, and return the new mirror."""
    if isinstance(live, NUMBERS):
        if not isinstance(mirror, NUMBERS) or live != mirror:
            found.append((key, float(live)))
        return live
    if isinstance(live, np.ndarray):
        return array_changes(live, mirror, key, found) if live.dtype.kind in "fiu" else None
    if is_frame(live):
        return frame_changes(live, mirror, key, found)
    if not isinstance(live, dict | list):
        return live if isinstance(live, tuple) else None
    if isinstance(mirror, Values) and isinstance(live, dict):
        return flat_changes(live, mirror, key, found)
    if unchanged(live, mirror):
        return mirror
    if isinstance(live, list):
        old = mirror if isinstance(mirror, list) else [None] * len(live)
        if len(old) != len(live):
            raise Grew
        nested = bool(live) and isinstance(live[0], list)  # most rows are as they were, and are told so at once
        return [
            old[i] if nested and unchanged(item, old[i]) else changes(item, old[i], (*key, i), found)
            for i, item in enumerate(live)
        ]
    known = mirror if isinstance(mirror, dict) else {}
    for name, item in live.items():
        if name not in known or not unchanged(item, known[name]):
            known[name] = changes(item, known.get(name), key + plain(name), found)
    return known


def frame_changes(live: Any, mirror: Any, key: tuple[Any, ...], found: Cells) -> Frame:
    """By position while its labels and its type stay as they were, and otherwise by label."""
    now = Frame(live.axes, live.to_numpy(copy=True))
    old = mirror if isinstance(mirror, Frame) else None
    if not (old and old.values.dtype == now.values.dtype != object and all(map(operator.is_, old.axes, now.axes))):
        changes(now.by_label(), old and old.by_label(), key, found)
        return now
    at: Cells = []
    array_changes(now.values, old.values.tobytes(), (), at)
    for index, value in at:
        found.append((key + plain([axis[i] for axis, i in zip(now.axes, index, strict=True)]), value))
    return now


def unchanged(live: Any, mirror: Any) -> bool:
    """A quick test that may say no wrongly, but never yes."""
    if isinstance(live, np.ndarray):
        return live.tobytes() == mirror
    try:
        if isinstance(live, list) and live and type(live[0]) is float:
            return live == mirror
        if isinstance(next(iter(rows_of(live)), None), np.ndarray):
            return list(map(np.ndarray.tobytes, rows_of(live))) == list(rows_of(mirror))
        return bool(live == mirror)
    except (ValueError, TypeError):
        return False


def flat_changes(live: dict[Any, Any], mirror: Values, key: tuple[Any, ...], found: Cells) -> Values:
    values = Values(live.values())
    if values != mirror:
        differs = chain(map(operator.is_not, values, mirror), repeat(True))
        found += [(key + plain(name), float(live[name])) for name in compress(live, differs)]
    return values


def array_changes(live: np.ndarray, mirror: Any, key: tuple[Any, ...], found: Cells) -> bytes:
    data = live.tobytes()
    if data != mirror and live.ndim:
        comparable = isinstance(mirror, bytes) and len(mirror) == len(data)
        differs = np.frombuffer(mirror, live.dtype).reshape(live.shape) != live if comparable else np.ones(live.shape)
        at = np.nonzero(differs)
        keys = zip(*(axis.tolist() for axis in at), strict=True)
        found += [(key + index, float(value)) for index, value in zip(keys, live[at].tolist(), strict=True)]
    return data


def first_look(table: Any) -> tuple[Any, dict[str, Any]]:
    """A table's mirror, and its contents. Of a large table with one value throughout, a few cells show the shape."""
    found: Cells = []
    if isinstance(table, np.ndarray) and table.size > SAMPLE and table.min() == table.max():
        changes(table[(slice(1),) * (table.ndim - 1) + (slice(SAMPLE),)], None, (), found)
        return table.tobytes(), {"initial": found, "fill": found[0][1], "size": table.size}
    large = isinstance(table, dict) and len(table) > LARGE and isinstance(next(iter(table.values())), NUMBERS)
    if large and isinstance(table, dict) and len(set(table.values())) == 1:
        changes(dict(islice(table.items(), SAMPLE)), None, (), found)
        return Values(table.values()), {"initial": found, "fill": found[0][1], "size": len(table)}
    mirror = changes(table, Values() if large else None, (), found)
    if len(found) > SAMPLE and len({value for _, value in found}) == 1:
        return mirror, {"initial": found[:SAMPLE], "fill": found[0][1], "size": len(found)}
    return mirror, {"initial": found, "fill": None, "size": len(found)}


def describe(table: Any) -> dict[str, Any]:
    """How a table stores its numbers, and whether two of its rows are one object."""
    shared = False
    leaf: Any = table
    while rows := [row for row in rows_of(leaf) if isinstance(row, list | dict | np.ndarray)]:
        shared |= len(set(map(id, rows))) < len(rows)
        leaf = rows[0]
    sample: Any = np.asarray(leaf) if is_frame(leaf) or isinstance(leaf, np.ndarray) else next(iter(rows_of(leaf)), 0)
    dtype: Any = getattr(sample, "dtype", np.dtype(float))
    roundoff = float(np.finfo(dtype).eps) / 2 if dtype.kind == "f" else 2.0**-53
    return {"shared": shared, "integer": dtype.kind in "iu" and isinstance(sample, np.ndarray), "roundoff": roundoff}

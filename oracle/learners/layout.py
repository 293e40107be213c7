"""Which of the watched tables holds the values, and which of its cells belongs to a state and an action.

The plain reading, Q[state][action], is tried first. Where states or actions are encoded, the writes show how.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

from ..inside.roles import role_of

Key = tuple[Any, ...]
Cell = tuple[int, Key, Key]  # which of two tables, the row, the column
Take = dict[str, Any]
AGREEMENT = 0.9  # of the steps, for a learnt encoding to be believed


@dataclass(frozen=True)
class Layout:
    paths: tuple[Key, ...]
    width: int  # how much of a key is the action: 0 for state values
    action_first: bool = False
    stacked: int | None = None  # for two tables in one container, the place in a key that says which
    rows: dict[Key, Key] = field(default_factory=dict)  # empty where the state is the row
    columns: dict[Key, Key] = field(default_factory=dict)

    @property
    def double(self) -> bool:
        return self.stacked is not None or len(self.paths) == 2

    def unstacked(self, key: Key) -> Key:
        return key if self.stacked is None else key[: self.stacked] + key[self.stacked :][1:]

    def split(self, key: Key) -> tuple[Key, Key]:
        if self.action_first:
            return key[self.width :], key[: self.width]
        return key[: len(key) - self.width], key[len(key) - self.width :]

    def row(self, state: Key | None) -> Key | None:
        return self.rows.get(state) if self.rows and state else state

    def column(self, action: Key) -> Key:
        return self.columns.get(action, action) if self.width else ()


@dataclass(frozen=True)
class Seen:
    """One step, with the cells of one table that changed after it, the most changed first."""

    state: Key
    action: Key
    keys: list[Key]
    first: bool
    counts: bool  # every change was an increase by one


def births(take: Take, tables: list[dict[str, Any]]) -> Counter[float]:
    """The values with which entries first appear in a dictionary."""
    known = {(*table["path"], *key) for table in tables for key, _ in table["initial"]}
    paths, born = [table["path"] for table in tables], Counter[float]()
    for write in (write for step in take["steps"] for write in step["writes"] if write["table"] in paths):
        cells = {(*write["table"], *key): value for key, value in write["cells"]}
        born.update(value for key, value in cells.items() if key not in known)
        known.update(cells)
    return born


def usual_birth(take: Take, tables: list[dict[str, Any]]) -> list[float]:
    """The value that most new entries have, if there is one. A count's first 1 is no default."""
    born = births(take, tables) + Counter(value for table in tables for _, value in table["initial"])
    counting = any(role_of(table["path"][-1]) == "counts" for table in tables)
    return [value for value, count in born.most_common(1) if count >= max(3, born.total() / 2) and not counting]


def observe(take: Take, table: dict[str, Any]) -> tuple[list[Seen], dict[Key, float]]:
    values = {tuple(key): value for key, value in table["initial"]}
    steps, blank = [], table["fill"] or next(iter(usual_birth(take, [table])), 0.0)
    for step in take["steps"]:
        moved: dict[Key, float] = {}
        for write in step["writes"]:
            for key, value in write["cells"] if write["table"] == table["path"] else ():
                moved[tuple(key)] = value - values.get(tuple(key), blank)
                values[tuple(key)] = value
        keys = sorted((key for key in moved if moved[key]), key=lambda key: -abs(moved[key]))
        state, action, *_, first = step["move"]
        steps.append(Seen(tuple(state or ()), tuple(action), keys, first, all(moved[key] == 1 for key in keys)))
    return steps, values


def hits(steps: list[Seen], layout: Layout, lag: int = 0) -> int:
    """Steps whose own cell changes later in their episode. Those changed at once count twice."""
    count, later = 0, set[tuple[Key, Key]]()
    at_the_end = not any(step.keys for step in steps[:-1])
    for step in reversed(steps):
        own, now = (layout.row(step.state), layout.column(step.action)), set(map(layout.split, step.keys))
        later |= now
        count += (own in later) + (own in now and not lag)
        if step.first and not at_the_end:
            later = set()
    return count


def learnt(steps: list[Seen], layout: Layout, lag: int) -> Layout | None:
    """The encoding under which each step's own cell is the one that changes most, `lag` steps on."""
    pairs = [
        (step, layout.split(steps[t + lag].keys[0]))
        for t, step in enumerate(steps[: max(0, len(steps) - lag)])
        if steps[t + lag].keys
        and not any(later.first for later in steps[t + 1 : t + lag + 1 + bool(lag)])
        and step.state
    ]
    rows = {state: row for (state, row), _ in Counter((s.state, cell[0]) for s, cell in pairs).most_common()[::-1]}
    columns = {a: column for (a, column), _ in Counter((s.action, cell[1]) for s, cell in pairs).most_common()[::-1]}
    agreeing = sum((rows[step.state], columns[step.action]) == cell for step, cell in pairs)
    continuous = any(isinstance(part, float) for state in rows for part in state)
    if len(pairs) < 8 or agreeing < (0.6 if any(len(step.keys) > 1 for step in steps) else AGREEMENT) * len(pairs):
        return None
    if (len(set(rows.values())) < len(rows) and not continuous) or len(set(rows.values())) < 2:
        return None
    if layout.width and len(set(columns.values())) < len(columns):
        return None
    plain_rows = all(state == row for state, row in rows.items())
    return replace(layout, rows={} if plain_rows else rows, columns=columns if layout.width else {})


def layout_of(steps: list[Seen], values: dict[Key, float], path: Key) -> Layout | None:
    widths = [len(steps[0].action), 1, 0]
    shapes = [Layout((path,), width) for width in dict.fromkeys(widths)] + [Layout((path,), 1, action_first=True)]
    length = Counter(len(key) for step in steps for key in step.keys).most_common(1)
    if not length:
        return None
    state = next((step.state for step in steps if step.state), ())
    plain = [shape for shape in shapes if length[0][0] == len(state) + shape.width]
    best = max(plain, key=lambda shape: hits(steps, shape), default=None)
    score = hits(steps, best) if best else 0
    if score >= 2 * AGREEMENT * sum(bool(step.keys) for step in steps):
        return best
    if best and hits(steps, best, lag=1) >= AGREEMENT * sum(bool(step.keys) for step in steps):
        shapes = [shape for shape in shapes if shape.width >= best.width]  # its cells are only updated late
    for lag in range(8):
        for shape in (shape for shape in shapes if shape.width < length[0][0]):
            if (found := learnt(steps, shape, lag)) and hits(steps, found, lag) > score:
                return found
    return best if score else None


def stacked_layouts(steps: list[Seen], values: dict[Key, float], path: Key) -> Iterator[Layout]:
    keys = [key for step in steps for key in step.keys]
    for at in (0, -1, -2) if keys and min(map(len, keys)) > max(2, max(len(step.state) + 1 for step in steps)) else ():
        shape = Layout((path,), 1, stacked=at)
        inner = [replace(step, keys=list(map(shape.unstacked, step.keys))) for step in steps]
        layout = layout_of(inner, values, path) if len({key[at] for key in keys}) == 2 else None
        if layout and layout.width and hits(inner, layout) >= 2 * AGREEMENT * sum(bool(step.keys) for step in steps):
            yield replace(layout, stacked=at)


def is_counter(values: dict[Key, float]) -> bool:
    return all(value >= 0 and value.is_integer() for value in values.values() if value == value)


def rank(path: Key, values: dict[Key, float]) -> tuple[bool, bool, bool]:
    role = role_of(path[-1])
    return role in ("traces", "counts", "policy", "model"), role not in ("q", "v"), is_counter(values)


def layouts(take: Take) -> Iterator[Layout]:
    """Each table, or pair of tables, that can be read as values, the likeliest first."""
    found: list[tuple[Any, Layout, list[Seen]]] = []
    for table in take["tables"]:
        steps, values = observe(take, table)
        path = tuple(table["path"])
        if all(step.counts for step in steps) or (is_counter(values) and role_of(path[-1]) not in ("q", "v")):
            continue
        if any(steps == seen and order[:2] <= rank(path, values)[:2] for order, _, seen in found):
            continue  # another name for a table already found
        found += [(rank(path, values), layout, steps) for layout in stacked_layouts(steps, values, path)]
        if layout := layout_of(steps, values, path):
            found.append((rank(path, values), layout, steps))
    found.sort(key=lambda entry: entry[0])
    for (order, one, first), (other_order, other, second) in combinations(found, 2):
        both = sum(bool(a.keys and b.keys) for a, b in zip(first, second, strict=True))
        alternate = both < 0.1 * min(sum(bool(step.keys) for step in steps) for steps in (first, second))
        if alternate and one.width and other.width and not (one.double or other.double or order[0] or other_order[0]):
            yield replace(one, paths=one.paths + other.paths, rows=one.rows | other.rows)
    yield from (layout for _, layout, _ in found)


def extended(layout: Layout, take: Take) -> Layout:
    """A learnt encoding, with the states that another take adds."""
    if not layout.rows:
        return layout
    rows = {}
    for table in take["tables"]:
        steps = observe(take, table)[0]
        steps = [replace(step, keys=list(map(layout.unstacked, step.keys))) for step in steps]
        rows |= next((found.rows for lag in range(8) if (found := learnt(steps, layout, lag))), {})
    return replace(layout, rows=rows | layout.rows)

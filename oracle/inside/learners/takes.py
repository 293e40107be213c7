"""A take is what one training loop did: its steps, and after each the changes to the tables within its reach."""

from collections import Counter
from collections.abc import Mapping
from types import CodeType, FrameType
from typing import Any

from ..roles import role_of
from .scopes import Path, follow, tables_in
from .tables import Cells, Frame, Grew, changes, describe, first_look, is_table

Scope = FrameType | dict[str, Any]


def contents(scope: Scope) -> Mapping[str, Any]:
    return scope if isinstance(scope, dict) else scope.f_locals


class Watch:
    """One name for a table. The name is followed, not the object, because `Q = Q + …` makes a new one."""

    def __init__(self, table: Any, since: int) -> None:
        self.table, self.since = table, since
        self.mirror, self.initial = first_look(table)
        self.halves = [id(half) for half in table] if isinstance(table, list) and len(table) == 2 else None
        self.written = self.is_log = False

    def look(self, table: Any) -> dict[str, Any] | None:
        """What has changed, if anything has."""
        replaced, self.table = table is not self.table, table
        if self.halves and isinstance(table, list) and self.halves == [id(half) for half in table[::-1]]:
            table = table[::-1]  # Double Q-learning may shuffle its pair
        held = self.mirror.values if isinstance(self.mirror, Frame) else self.mirror
        emptied = isinstance(self.mirror, dict | Frame) and len(table) < len(held)
        cells: Cells = []
        try:
            self.mirror = changes(table, None if emptied else self.mirror, (), cells)
        except Grew:
            self.is_log = True
            return None
        self.written |= bool(cells)
        return {"cells": cells, "replaced": replaced, "emptied": emptied} if cells or emptied else None


class Take:
    def __init__(self, wanted: list[Path] | None) -> None:
        self.wanted = wanted  # None: every table that can be found
        self.scopes: dict[str, Scope] = {}
        self.watches: dict[Path, Watch] = {}
        self.steps: list[dict[str, Any]] = []
        self.about: dict[str, Any] = {}
        self.writers: dict[Any, dict[str, Any]] = {}
        self.called: set[CodeType] = set()
        self.idle: Counter[tuple[str, int, str]] = Counter()  # updates that changed nothing, by table, line, file
        self.ends = self.checks = 0
        self.closed = False

    @property
    def learns(self) -> bool:
        """A plain vector that is not named as values is more likely an evaluation's scores."""
        changed = [(path, watch) for path, watch in self.watches.items() if watch.written and not watch.is_log]
        return any(
            role_of(path[-1]) in ("q", "v")
            or isinstance(watch.table, dict)
            or any(len(key) > 1 for key, _ in watch.initial["initial"][:1])
            for path, watch in changed
        )

    @property
    def learns_online(self) -> bool:
        return self.learns and 2 * sum(bool(step["writes"]) for step in self.steps[-20:]) > 20

    @property
    def is_at_rest(self) -> bool:
        """Whether several episodes have ended, and its tables of values have hardly been touched."""
        values = [path[-1] for path in self.watches if role_of(path[-1]) in ("q", "v")]
        return self.ends >= 3 and bool(values) and not any(map(self.moves, values))

    def moves(self, name: str) -> bool:
        """Whether a table is given more than the one value that new entries have."""
        writes = (write for step in self.steps for write in step["writes"] if write["table"][-1] == name)
        values = (value for write in writes for _, value in write["cells"])
        first = next(values, None)
        return any(value != first for value in values)

    @property
    def frozen(self) -> list[tuple[int, str]]:
        """The lines that are for ever updating a table which never changes."""
        busy = [key for key, count in self.idle.items() if 4 * count > len(self.steps) > 50]
        return [(line, file) for name, line, file in busy if not self.moves(name)]

    def discover(self, scopes: dict[str, Scope]) -> None:
        called_again = any(
            self.scopes.get(path[0]) is not scopes.get(path[0], self.scopes.get(path[0])) for path in self.watches
        )
        self.scopes |= scopes
        if called_again and self.steps:
            self.look(None, anew=True)
        if self.wanted is None:
            seen = set[int]()
            found = [pair for name, scope in scopes.items() for pair in tables_in(contents(scope), (name,), seen)]
        else:
            found = [(path, self.table_at(path)) for path in self.wanted if path not in self.watches]
        for path, table in found:
            if path not in self.watches and is_table(table):
                self.watches[path] = Watch(table, len(self.steps))

    def adopt(self, scopes: dict[str, Scope]) -> None:
        """Watch the tables that were made after the last step, as if they had been there, empty, all along."""
        known = set(self.watches)
        self.discover(scopes)
        for path in set(self.watches) - known:
            self.watches[path] = Watch({}, 0)
        self.look(None)

    def table_at(self, path: Path) -> Any:
        return follow(contents(self.scopes[path[0]]), path[1:]) if path[0] in self.scopes else None

    def look(self, place: dict[str, Any] | None, foreign: bool = False, anew: bool = False) -> bool:
        """Note any changes under the last step.

        `foreign` ones were made while another loop had the environment. Those seen `anew` come with a new call.
        """
        writes = self.steps[-1]["writes"]
        count = len(writes)
        tables = {path: self.table_at(path) for path, watch in self.watches.items() if not watch.is_log}
        kept = {id(table) for table in tables.values()} & {id(self.watches[path].table) for path in tables}
        for path, table in tables.items():
            watch = self.watches[path]
            swapped = {id(table), id(watch.table)} <= kept
            if is_table(table) and (seen := watch.look(watch.table if swapped else table)):
                fresh = (anew and seen["replaced"]) or seen["emptied"]
                writes.append(seen | {"table": path, "place": place, "foreign": foreign, "anew": fresh})
        return len(writes) > count

    def mark_restarts(self) -> None:
        """A capped episode may end just where the next begins. Its loop shows that, if it shows all other starts."""
        kinds = {(step.get("anew", False), step["move"][7]) for step in self.steps[1:]}
        if {(True, True), (False, False)} <= kinds and (False, True) not in kinds:
            for step in self.steps:
                step["move"][7] |= step["anew"]

    def to_json(self) -> dict[str, Any]:
        self.mark_restarts()
        kept = {path: watch for path, watch in self.watches.items() if not watch.is_log}
        tables = [
            describe(watch.table) | watch.initial | {"path": path, "since": watch.since}
            for path, watch in kept.items()
            if watch.written or self.wanted
        ]
        values = [watch for path, watch in kept.items() if role_of(path[-1]) in ("q", "v")]
        met = {step["move"][0][0] for step in self.steps[:1] if step["move"][0]}
        on_demand = any(watch.written or {key[0] for key, _ in watch.initial["initial"]} == met for watch in values)
        holds = {"holds_values": bool(values), "takes_our_states": bool(met) and on_demand}
        writers = list(self.writers.values())
        return self.about | holds | {"steps": self.steps, "tables": tables, "writers": writers}

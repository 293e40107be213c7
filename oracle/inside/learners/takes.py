"""A take is what one training loop did: its steps, and after each the changes to the tables within its reach."""

from collections.abc import Mapping
from types import CodeType, FrameType
from typing import Any

from ..roles import role_of
from .scopes import Path, follow, tables_in
from .tables import Cells, changes, describe, first_look, is_table

Scope = FrameType | dict[str, Any]
FINE_CHECKS = 48  # a step's first writes are told apart; a loop over the whole table is taken as one


def contents(scope: Scope) -> Mapping[str, Any]:
    return scope if isinstance(scope, dict) else scope.f_locals


class Watch:
    """One name for a table. The name is followed, not the object, because `Q = Q + …` makes a new one."""

    def __init__(self, table: Any, since: int) -> None:
        self.table, self.since = table, since
        self.length = len(table) if isinstance(table, list) else None
        self.mirror, self.initial = first_look(table)
        self.written = False

    def look(self, table: Any) -> tuple[Cells, bool]:
        """The cells that have changed, and whether the table is another object now."""
        found: Cells = []
        replaced, self.table = table is not self.table, table
        if isinstance(table, list) and len(table) != self.length:  # a log
            self.length = -1
            return found, replaced
        if replaced and isinstance(table, dict) and isinstance(self.mirror, dict) and len(table) < len(self.mirror):
            self.mirror = None
        self.mirror = changes(table, self.mirror, (), found)
        self.written |= bool(found)
        return found, replaced


class Take:
    def __init__(self, wanted: list[Path] | None) -> None:
        self.wanted = wanted  # None: every table that can be found
        self.scopes: dict[str, Scope] = {}
        self.watches: dict[Path, Watch] = {}
        self.steps: list[dict[str, Any]] = []
        self.about: dict[str, Any] = {}
        self.writers: dict[Any, dict[str, Any]] = {}
        self.called: set[CodeType] = set()
        self.ends = self.checks = 0
        self.closed = False

    @property
    def learns(self) -> bool:
        """A plain vector that is not named as values is more likely an evaluation's scores."""
        changed = [(path, watch) for path, watch in self.watches.items() if watch.written and watch.length != -1]
        return any(
            role_of(path[-1]) in ("q", "v")
            or isinstance(watch.table, dict)
            or any(len(key) > 1 for key, _ in watch.initial["initial"][:1])
            for path, watch in changed
        )

    def discover(self, scopes: dict[str, Scope]) -> None:
        self.scopes |= scopes
        if self.wanted is None:
            seen = set[int]()
            found = [pair for name, scope in scopes.items() for pair in tables_in(contents(scope), (name,), seen)]
        else:
            found = [(path, self.table_at(path)) for path in self.wanted if path not in self.watches]
        for path, table in found:
            if path not in self.watches and is_table(table):
                self.watches[path] = Watch(table, len(self.steps))

    def table_at(self, path: Path) -> Any:
        return follow(contents(self.scopes[path[0]]), path[1:]) if path[0] in self.scopes else None

    def look(self, place: dict[str, Any] | None, foreign: bool = False) -> bool:
        """Note any changes under the last step. `foreign` ones were made while another loop had the environment."""
        before = len(self.steps[-1]["writes"])
        for path, watch in self.watches.items():
            if watch.length != -1 and is_table(table := self.table_at(path)):
                cells, replaced = watch.look(table)
                if cells or (replaced and len(table) == 0):
                    write = {"table": path, "cells": cells, "place": place, "replaced": replaced, "foreign": foreign}
                    self.steps[-1]["writes"].append(write)
        return len(self.steps[-1]["writes"]) > before

    def to_json(self) -> dict[str, Any]:
        kept = {path: watch for path, watch in self.watches.items() if watch.length != -1}
        tables = [
            describe(watch.table) | watch.initial | {"path": path, "since": watch.since}
            for path, watch in kept.items()
            if watch.written or self.wanted
        ]
        return self.about | {"steps": self.steps, "tables": tables, "writers": list(self.writers.values())}

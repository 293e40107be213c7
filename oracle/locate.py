"""Finds the line to blame, among the statements that ran, by following what a statement reads back to its sources."""

import re
from collections.abc import Iterator
from typing import Any

Statement = dict[str, Any]  # as `inside.listing` gives them
Place = dict[str, Any]


def place_of(statement: Statement | None) -> Place:
    """The keyword arguments of a finding."""
    return {key: statement[key] for key in ("file", "cell", "line")} if statement else {}


def statement_at(listing: list[Statement], place: Place | None) -> Statement | None:
    if not place or place["line"] is None:
        return None
    beside = (s for s in listing if (s["file"], s["cell"]) == (place["file"], place["cell"]))
    return next((s for s in beside if s["line"] <= place["line"] <= s["last"]), None)


def sources(listing: list[Statement], start: Statement) -> Iterator[Statement]:
    """`start`, then the statements that feed it, nearest first."""
    queue = [start]
    for reader in queue:
        yield reader
        feeding = [s for s in listing if feeds(s, reader) and s not in queue]
        queue += sorted(feeding, key=lambda s: (s["function"] != reader["function"], abs(reader["line"] - s["line"])))


def feeds(source: Statement, reader: Statement) -> bool:
    same_cell = (source["file"], source["cell"]) == (reader["file"], reader["cell"])
    if source["function"] in reader["reads"] or (same_cell and source["line"] in reader["guards"]):
        return True
    if reader["function"] and reader["function"] in source["reads"]:
        return True
    shared = set(source["sets"]) & set(reader["reads"])
    in_scope = source["function"] in (reader["function"], "")
    return any(in_scope or f".{name}" in source["text"] for name in shared)


def blame(listing: list[Statement], start: Place | None, cues: tuple[str, ...]) -> Place:
    """The statement nearest to `start` that matches the earliest cue, or else `start` itself."""
    first = statement_at(listing, start)
    near = list(sources(listing, first)) if first else []
    for cue in cues:
        for statement in near + listing:
            code = statement["text"].partition("#")[0]
            if not code.startswith(("def ", "class ", "import ", "from ", "print")) and re.search(cue, code, re.I):
                return place_of(statement)
    return place_of(first or start)

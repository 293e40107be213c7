"""A worked solution, whether of updates or of sweeps."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from ...algorithms.numbers import to_json
from ...algorithms.rules import Number
from .document import Block, Heading, Rows, with_decimal
from .sheets import NO_ACTION, Entry


@dataclass(frozen=True)
class Worked:
    algorithm: str
    blocks: list[Block]
    assumptions: list[str]
    working: Rows
    table: dict[Entry, Number]
    initial: dict[Entry, Any]  # terminal states are here, at 0, even where `table` leaves them out
    extra: dict[str, Any] = field(default_factory=dict)

    @property
    def twins(self) -> int:
        return 1 + max(twin for twin, _, _ in self.table)

    def document(self) -> list[Block]:
        return [*self.blocks, Heading("Result"), *as_rows(self.table)]

    def to_json(self) -> dict[str, Any]:
        working = [dict(zip(self.working.header, row, strict=True)) for row in self.working.rows]
        fields = {"algorithm": self.algorithm, "assumptions": self.assumptions}
        return fields | tables_to_json(self.table) | self.extra | {"working": working}


def tables_to_json(table: dict[Entry, Number]) -> dict[str, Any]:
    """Double Q-learning's `table` is the mean of its two `tables`."""
    first, second = ({entry[1:]: value for entry, value in table.items() if entry[0] == twin} for twin in (0, 1))
    if not second:
        return {"table": _nested(first)}
    mean = {cell: (value + second.get(cell, value)) / 2 for cell, value in first.items()}
    return {"table": _nested(mean), "tables": [_nested(first), _nested(second)]}


def _nested(cells: dict[tuple[str, str], Number]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for (state, action), value in cells.items():
        table[state] = to_json(value) if action == NO_ACTION else table.get(state, {}) | {action: to_json(value)}
    return table


def as_rows(table: dict[Entry, Any]) -> list[Rows]:
    """A row for each state and a column for each action, for each of the tables."""
    twins, states, actions = (list(dict.fromkeys(names)) for names in zip(*table, strict=True))

    def cell(entry: Entry) -> str:
        return with_decimal(table[entry]) if entry in table else "-"

    return [
        Rows(
            [f"Q{'₁₂'[twin]}" if len(twins) > 1 else "state", *(action or "V" for action in actions)],
            [[state, *(cell((twin, state, action)) for action in actions)] for state in states],
        )
        for twin in twins
    ]


def rounded(value: Number, places: int | None) -> Number:
    """As people round: halves go away from zero."""
    if places is None:
        return value
    unit = Fraction(10) ** -places
    return math.floor(abs(value) / unit + Fraction(1, 2)) * (unit if value > 0 else -unit)

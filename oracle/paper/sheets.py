"""Tables of values as people write them: initial tables and students' answers."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from ...algorithms.errors import InputError
from ...algorithms.grid_maps import cells_of, lines_of
from ...algorithms.mdp import Grid
from ...algorithms.model_files import parse_json
from ...algorithms.numbers import parse_number
from ...algorithms.tables import Table, key, parse_table, read_text

MAX_BYTES = 1_000_000
NO_ACTION = ""  # the one column of a table of state values
BLANKS = ("", "-", "–", "—", "n/a")
ALIASES = {"state": ("s",), "action": ("a",), "value": ("v", "q", "v(s)", "q(s,a)", "q-value", "answer", "estimate")}
TWINS = {"1": 0, "a": 0, "q1": 0, "qa": 0, "2": 1, "b": 1, "q2": 1, "qb": 1}  # Double Q-learning's tables

Entry = tuple[int, str, str]  # which table, state, action


class Written(NamedTuple):
    """One cell. `value` is None for a blank, and `places` for a fraction or a whole number."""

    state: str
    action: str
    twin: int | None
    text: str
    value: Fraction | None
    places: int | None
    where: str


def read_sheet(path: Path, of_states: bool, states: Sequence[str], grid: Grid | None = None) -> list[Written]:
    """A row for each entry, a row for each state and a column for each action, JSON, or for a grid a map of values."""
    text = read_text(path, MAX_BYTES)
    if re.match(r"\s*\{", text):
        cells = list(_from_json(parse_json(text), path.name))
    elif grid and of_states and not re.search(r"(?i)\b(state|s)\b", text):
        cells = list(_from_map(text, grid, states, path.name))
    else:
        cells = list(_from_table(_open_table(text, path.name), of_states, states))
    for cell in cells:
        if (cell.action == NO_ACTION) != of_states:
            wanted = "one value for each state" if of_states else "a value for each state and action"
            raise InputError(f"{cell.where}: this algorithm's table has {wanted}")
    if not any(cell.value is not None for cell in cells):
        raise InputError(f"{path.name} has no values")
    return cells


def _written(state: str, action: str, twin: int | None, text: str, where: str) -> Written:
    if text.lower() in BLANKS:
        return Written(state, action, twin, text, None, None, where)
    text = re.split("[=≈]", text)[-1].strip()
    value, places = parse_number(text, f"{where}: the value"), None
    if decimal := re.fullmatch(r"[^/]*?\.(\d+)(?:[eE]([+-]?\d+))?\s*(%?)", text):
        places = len(decimal[1]) - int(decimal[2] or 0) + 2 * len(decimal[3])
    return Written(state, action, twin, text, value, places, where)


def _from_json(document: Any, name: str) -> Iterator[Written]:
    """{state: value}, {state: {action: value}}, or the output of `bellcheck steps --json`."""
    tables = {None: document.get("table") if "schema" in document else document}
    if "schema" in document and isinstance(document.get("tables"), list):
        tables = dict(enumerate(document["tables"]))
    for twin, table in tables.items():
        for state, row in table.items() if isinstance(table, dict) else ():
            for action, value in row.items() if isinstance(row, dict) else [(NO_ACTION, row)]:
                yield _written(state, action, twin, "" if value is None else str(value), f"{name}, state {state!r}")


def _from_map(text: str, grid: Grid, states: Sequence[str], name: str) -> Iterator[Written]:
    rows = [cells_of(line.replace(",", ".")) for _, line in lines_of(text)]
    if [len(row) for row in rows] != [grid.shape[1]] * grid.shape[0]:
        raise InputError(
            f"{name} must be a table of state and value, or {grid.shape[0]} rows of {grid.shape[1]} values"
        )
    for state, (row, column) in zip(states, grid.cells, strict=True):
        if (cell := rows[row][column]).upper() not in ("G", "H", "C", "T", "."):
            yield _written(state, NO_ACTION, None, cell, f"{name}, row {row + 1}")


def _open_table(text: str, name: str) -> Table:
    for required in (("state", "action", "value"), ("state", "value")):
        try:
            table = parse_table(text, required, (), ALIASES, name)
        except InputError as error:
            if "needs a header row" not in str(error):
                raise
        else:
            return table
    return parse_table(text, (), (), ALIASES, name)


def _from_table(table: Table, of_states: bool, states: Sequence[str]) -> Iterator[Written]:
    twins = [twin_named(cell, table.where(row)) for row, cell in enumerate(table.column("table"))]
    if "value" in table and "state" in table:
        actions = table.column("action")
        cells = zip(table.column("state", filled=True), actions, twins, table.numerals("value")[0], strict=True)
        return (_written(*cell, table.where(row)) for row, cell in enumerate(cells))
    return _from_matrix(table, of_states, states, twins)


def _from_matrix(table: Table, of_states: bool, states: Sequence[str], twins: list[int | None]) -> Iterator[Written]:
    """States down and actions across, or the other way round; for state values, one row under the states."""
    columns = [
        at for at, name in enumerate(table.header) if key(name) != "table" and (key(name) or any(table.column(at)))
    ]
    heads = {at: re.sub(r"(?i)^[QV]\((?:s *,)? *(.+)\)$", r"\1", table.header[at].strip()) for at in columns}
    if of_states and len(table.rows) > 1:
        raise InputError(f"{table.name} needs a header row with state, value")
    labels = [NO_ACTION] * len(table.rows)
    if not of_states and columns:
        first = table.index("state") if "state" in table else columns[0]
        labels, columns = table.column(first, filled=True), [at for at in columns if at != first]
    columns = [at for at in columns if not _only_words(table.column(at))]
    across = of_states or ({heads[at] for at in columns} <= set(states) and set(labels).isdisjoint(states))
    for at, cells in zip(columns, table.numerals(*columns), strict=True):
        for row, (label, cell) in enumerate(zip(labels, cells, strict=True)):
            yield _written(*((heads[at], label) if across else (label, heads[at])), twins[row], cell, table.where(row))


def _only_words(cells: list[str]) -> bool:
    """As in a column of remarks, or of best actions."""
    return any(cell.lower() not in BLANKS for cell in cells) and not any(
        letter.isnumeric() for letter in "".join(cells)
    )


def twin_named(cell: str, where: str) -> int | None:
    if cell and key(cell) not in TWINS:
        raise InputError(f"{where}: the table is {cell[:40]!r}; Double Q-learning's tables are 1 and 2")
    return TWINS.get(key(cell))


def respelt(name: str, known: Sequence[str]) -> str:
    """The known name that this differs from only in letter case, if there is just one."""
    alike = [] if name in known else [other for other in known if other.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name


def by_entry(
    cells: Sequence[Written], states: Sequence[str], actions: Sequence[str], twins: int
) -> dict[Entry, Written]:
    """A cell that names no table stands for both of Double Q-learning's."""
    entries: dict[Entry, Written] = {}
    for cell in cells:
        for twin in range(twins) if cell.twin is None else [cell.twin]:
            entry = twin, respelt(cell.state, states), respelt(cell.action, actions)
            if entries.setdefault(entry, cell).value != cell.value:
                raise InputError(f"{cell.where}: {entry_name(entry, twins)} is given twice, with different values")
    return entries


def entry_name(entry: Entry, twins: int = 1) -> str:
    twin, state, action = entry
    return f"V({state})" if action == NO_ACTION else f"Q{'₁₂'[twin] * (twins > 1)}({state}, {action})"

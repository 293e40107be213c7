"""Reading MDP files: a table of outcomes, the same in JSON, or a grid map."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from .building import from_columns
from .errors import InputError
from .grid_maps import parse_grid
from .mdp import COLUMNS, MDP, check_exact_size
from .numbers import first_gamma, parse_number, to_fraction
from .rules import Number
from .tables import FLAGS, Table, key, parse_table, read_text

ALIASES = {
    "state": ("s", "from"),
    "action": ("a",),
    "next_state": ("s'", "s2", "next", "to", "successor", "new_state"),
    "next_action": ("a'", "a2"),
    "probability": ("p", "prob"),
    "reward": ("r",),
    "terminated": ("terminal", "done", "is_terminal", "is_done", "end", "ends"),
}


def read_model(path: Path, gamma: Number, exact: bool, default_gamma: Number) -> MDP:
    text = read_text(path)
    if path.suffix.lower() == ".json" or re.match(r"\s*\{", text):
        with _naming(path):
            return from_json(parse_json(text), gamma, exact, default_gamma)
    if path.suffix.lower() in (".grid", ".map") or (
        path.suffix.lower() not in (".csv", ".tsv") and not re.search(r"(?i)\b(action|a\W+s')", text[:100_000])
    ):
        with _naming(path):
            world, own_gamma = parse_grid(text)
            return world.mdp(first_gamma(gamma, own_gamma, default_gamma), exact)
    columns = _table_columns(parse_table(text, COLUMNS[:5], COLUMNS[5:], ALIASES, path.name), exact)
    with _naming(path):
        return _build(columns, first_gamma(gamma, default_gamma), exact)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def _table_columns(table: Table, exact: bool) -> list[Any]:
    if not table.rows:
        raise InputError(f"{table.name} has a header but no outcomes")
    if exact:
        check_exact_size(len(table.rows))
    states, actions = (table.column(name, filled=True) for name in COLUMNS[:2])
    ends, successors = table.flags("terminated"), table.column("next_state")
    for row in (row for row, successor in enumerate(successors) if not successor):
        if not ends[row]:
            raise InputError(f"{table.where(row)}: the next_state is blank, and the outcome is not terminated")
        successors[row] = states[row]
    numerals = zip(COLUMNS[3:5], table.numerals(*COLUMNS[3:5], filled=True), strict=True)
    return [states, actions, successors, *(_numbers(table, name, cells, exact) for name, cells in numerals), ends]


def _numbers(table: Table, column: str, cells: list[str], exact: bool) -> Any:
    with suppress(ValueError):
        if not exact and "_" not in "".join(cells) and np.isfinite(floats := np.array(cells, float)).all():
            return floats
    values: dict[str, Number] = {}
    for row, cell in enumerate(cells):
        if cell not in values:
            value = parse_number(cell, f"{table.where(row)}: the {column}")
            printed_float = re.fullmatch(r"-?\d+\.\d{14,18}", cell)  # such as a spreadsheet's 1/3
            values[cell] = float(value) if not exact else to_fraction(float(value)) if printed_float else value
    return [values[cell] for cell in cells]


def parse_json(text: str) -> Any:
    try:
        return json.loads(normalize("NFC", text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}") from None


def from_json(document: Any, gamma: Number = None, exact: bool = False, default_gamma: Number = None) -> MDP:
    """The inverse of `MDP.to_json`."""
    fields = _fields(document, ("outcomes", "gamma", "start", "states", "actions", "schema"), "the file")
    if fields.get("schema", 1) != 1:
        raise InputError(f"its schema is {fields['schema']!r:.40}, and this release of bellcheck reads 1")
    if not isinstance(fields.get("outcomes"), list) or not fields["outcomes"]:
        raise InputError('it needs "outcomes", a list of objects with ' + ", ".join(COLUMNS[:5]))
    order = {name: fields.get(name, []) for name in ("states", "actions")}
    if not all(isinstance(names, list) for names in order.values()):
        raise InputError('"states" and "actions" must be lists of names')
    if exact:
        check_exact_size(len(fields["outcomes"]))
    rows = [_json_row(row, f"outcome {number}") for number, row in enumerate(fields["outcomes"], 1)]
    gamma = first_gamma(gamma, fields.get("gamma"), default_gamma)
    return _build(list(zip(*rows, strict=True)), gamma, exact, fields.get("start"), **order)


def _fields(item: Any, known: Sequence[str], where: str) -> dict[str, Any]:
    """An object's members under their proper names. Strange ones are left for later releases, but not near misses."""
    if not isinstance(item, dict):
        raise InputError(f"{where} must be an object with {', '.join(known)}")
    if item.keys() <= set(known):
        return item
    given, fields = {key(name): value for name, value in item.items()}, {}
    for name in known:
        spellings = [spelling for spelling in map(key, (name, *ALIASES.get(name, ()))) if spelling in given]
        if spellings:
            fields[name] = given.pop(spellings[0])
    for strange in given:
        for close in get_close_matches(strange, set(known) - fields.keys(), 1, 0.8):
            raise InputError(f"{where} has the key {strange!r}; did you mean {close}?")
    return fields


def _json_row(item: Any, where: str) -> tuple[Any, ...]:
    row = _fields(item, COLUMNS, where)
    for name in COLUMNS[:5]:
        if row.get(name) is None:
            raise InputError(f"{where} has no {name}")
        if name in COLUMNS[3:5] and type(row[name]) not in (int, float, str):
            raise InputError(f"{where}: the {name} is {row[name]!r:.40}, which is not a number")
    ends = FLAGS.get(str(row.get("terminated") or False).strip().lower())
    if ends is None:
        raise InputError(f"{where}: terminated is {row['terminated']!r:.40}, which is neither true nor false")
    return *(row[name] for name in COLUMNS[:5]), ends


def _build(
    columns: Sequence[Any], gamma: Number, exact: bool, start: Any = None, states: Any = (), actions: Any = ()
) -> MDP:
    mdp = from_columns(columns, gamma, start, states, actions, exact)
    acting = {name for name, terminal in zip(mdp.states, mdp.terminal.tolist(), strict=True) if not terminal}
    if len(acting) < mdp.n_states:
        entered = {str(successor) for successor, ends in zip(columns[2], columns[5], strict=True) if not ends}
        _refuse_near_misses(entered - acting - set(map(str, states)), acting)
    return mdp


def plain_name(name: str) -> str:
    """Without what programs and spreadsheets change: letter case, and `12` written as `12.0` or `1.2e+01`."""
    name = name.strip().casefold()
    if re.fullmatch(r"-?\d{1,15}(\.\d+)?e\+\d\d", name):
        name = f"{float(name):.15g}"
    return re.sub(r"(?<=\d)\.0+$", "", name)


def _refuse_near_misses(rowless: set[str], states: set[str]) -> None:
    """A state without rows is terminal, so `b` typed for `B`, or `1.0` for `1`, would silently end episodes."""
    known = {plain_name(name): name for name in sorted(states)} if rowless else {}
    for name in sorted(rowless):
        if plain_name(name) in known:
            raise InputError(
                f"the next state {name!r} has no rows, but {known[plain_name(name)]!r} has: "
                "spell them alike, or mark the way into it as terminated"
            )

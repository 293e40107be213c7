"""A rule for choosing actions, asked over and over about one fixed table."""

import re
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from ...roles import role_of, words
from ..binding import parameters_of, role_in
from ..harness import Harness, Piece, Way
from ..scopes import members
from ..tables import NUMBERS, is_table

RANK, KIND = 4, "choice"


def ways(piece: Piece) -> Iterator[Way]:
    function, body = piece.function, piece.body
    explores = re.search(r"(?i)eps|explor|ε", body) and re.search(r"return\b", body)
    exploits = re.search(r"(?i)max|argmin|argsort", body) or "greedy" in words(piece.name)
    if not (explores and exploits) or {role_in(function, p) for p in parameters_of(function)} & {"reward", "action"}:
        return
    roles = {p.name: role_in(function, p) for p in parameters_of(function) if p.default is p.empty}
    table = next((name for name, role in roles.items() if role in ("q", "v", None)), None)
    states = {name: "state" for name, role in roles.items() if role == "state"}
    for form in ("q",) if states else ("row", "q"):
        yield {"act": piece.name, "roles": states | ({table: form} if table else {})}


def drive(harness: Harness) -> None:
    """The last action is best in the first row, and the first in the second, which is negative. Others have ties."""
    choose, roles = harness.part("act"), harness.plan["roles"]
    own = [value for name, value in scope_of(harness.owner).items() if role_of(name) == "q" and is_table(value)]
    tables = [harness.supply.value("q")] if {"row", "q"} & set(roles.values()) else own
    if not tables:
        raise LookupError("the table that it chooses from could not be found")
    if harness.supply.forms.get("table") == "pairs" and any(map(holds_rows, tables)):
        raise LookupError("its table is not keyed by pairs")
    values = np.random.default_rng().uniform(-2, 1, (harness.supply.n_states, harness.supply.n_actions))
    values[1] = -abs(values[1]) - 0.2
    values[0, -1], values[1, 0], values[2::2, 1:3] = 2, -0.1, 2
    values[4::8] -= 3  # a search that starts at 0 must not come out right by taking the first
    for table, (state, action) in product(tables, np.ndindex(*values.shape)):
        if harness.supply.forms.get("table") == "pairs":
            table[state, action] = values[state, action]
        else:
            table[state][action] = values[state, action]
    harness.roots["q"] = harness.supply.given["q"] = tables[0]
    for state in harness.episodes():
        step = {"next-state": state, "over": False}
        while not step["over"]:
            state = step["next-state"]
            choice = harness.call(choose, roles, {"state": state, "row": values[state].copy(), "q": tables[0]})
            step = harness.transition(state, harness.sampled(choice(state) if callable(choice) else choice))


def holds_rows(table: Any) -> bool:
    blank = getattr(table, "default_factory", None) or float
    return isinstance(table, dict) and not isinstance(next(iter(table.values()), blank()), NUMBERS)


def scope_of(owner: Any) -> Any:
    return owner if isinstance(owner, dict) else members(owner)

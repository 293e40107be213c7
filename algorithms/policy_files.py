"""`load_policy`: the policy that a command's POLICY argument names."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .bellman import policy_matrix, spread_over, uniform_policy
from .errors import InputError
from .grid_maps import cells_of, lines_of
from .mdp import MDP
from .model_files import ALIASES
from .tables import Table, parse_table, read_text

ARROWS = {(-1, 0): "↑^UN", (0, 1): "→>RE", (1, 0): "↓VDS", (0, -1): "←<LW"}


def load_policy(mdp: MDP, policy: str) -> np.ndarray:
    """π[s, a] from `uniform`, an action to take wherever it is offered, a table, or a map of arrows."""
    if os.path.isfile(policy):
        text, name = read_text(policy), Path(policy).name
        if mdp.grid and not re.search(r"(?i)\b(action|a)\b", text):
            return policy_matrix(mdp, _from_arrows(mdp, text, name))
        return policy_matrix(
            mdp, _from_table(mdp, parse_table(text, ("state", "action"), ["probability"], ALIASES, name))
        )
    if policy in mdp.actions:
        return policy_matrix(mdp, _fill(mdp, mdp.available & (np.array(mdp.actions) == policy)))
    if policy.lower() in ("uniform", "random"):
        return uniform_policy(mdp)
    raise InputError(
        f"the policy {policy!r} is not `uniform`, a file, or an action ({', '.join(map(repr, mdp.actions[:10]))})"
    )


def _fill(mdp: MDP, weights: np.ndarray) -> np.ndarray:
    """A state with one action needs no mention."""
    weights = spread_over(mdp, weights) if weights.dtype == bool else weights
    silent = ~(weights != 0).any(axis=1) & ~mdp.terminal
    for state in np.flatnonzero(silent & (mdp.available.sum(axis=1) > 1) & mdp.reachable):
        raise InputError(f"the policy gives no action for state {mdp.states[state]!r}")
    return np.where(silent[:, None], uniform_policy(mdp), weights)


def positions(table: Table, column: str, names: Sequence[str]) -> list[int]:
    """The place in `names` of each cell of a column. Letter case matters only where it tells two names apart."""
    exact, folded = {name: at for at, name in enumerate(names)}, [name.casefold() for name in names]
    cells = table.column(column, filled=True)
    for row, cell in enumerate(cells):
        if cell not in exact:
            if folded.count(cell.casefold()) != 1:
                known = ", ".join(map(repr, names[:8])) + ", …" * (len(names) > 8)
                raise InputError(f"{table.where(row)}: the {column} {cell[:40]!r} is not one of {known}")
            exact[cell] = folded.index(cell.casefold())
    return [exact[cell] for cell in cells]


def _from_table(mdp: MDP, table: Table) -> np.ndarray:
    pairs = zip(positions(table, "state", mdp.states), positions(table, "action", mdp.actions), strict=True)
    weights = mdp.zeros(mdp.shape) if "probability" in table else np.zeros(mdp.shape, bool)
    for row, (pair, probability) in enumerate(zip(pairs, table.numbers("probability"), strict=True)):
        if not mdp.available[pair] and not mdp.terminal[pair[0]] and probability != 0:
            raise InputError(f"{table.where(row)}: {mdp.describe(pair[0] * mdp.n_actions + pair[1])} is not offered")
        weights[pair] += True if probability is None else probability
    return _fill(mdp, weights)


def _from_arrows(mdp: MDP, text: str, name: str) -> np.ndarray:
    assert mdp.grid
    rows, (height, width) = [cells_of(line) for _, line in lines_of(text)], mdp.grid.shape
    if [len(row) for row in rows] != [width] * height:
        raise InputError(f"{name} must be a table of state and action, or {height} rows of {width} arrows (^ > v <)")
    chosen = np.zeros(mdp.shape, bool)
    for state, (row, column) in enumerate(mdp.grid.cells):
        word = rows[row][column].upper()
        letters = word[0] if word in ("UP", "DOWN", "LEFT", "RIGHT", "NORTH", "SOUTH", "EAST", "WEST") else word
        for action, move in mdp.grid.moves.items():
            chosen[state, action] = not set(letters).isdisjoint(ARROWS[move])
    return _fill(mdp, chosen & mdp.available)

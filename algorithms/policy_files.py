"""`load_policy`: the policy that a command's POLICY argument names."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .bellman import policy_matrix, spread_over, uniform_policy
from .building import SUM_TOLERANCE
from .errors import InputError
from .grid_maps import cells_of, lines_of
from .mdp import MDP, Grid
from .model_files import ALIASES, plain_name
from .tables import Table, parse_table, read_text

ARROWS = {(-1, 0): "↑^UN", (0, 1): "→>RE", (1, 0): "↓VDS", (0, -1): "←<LW"}
WORDS = re.compile("UP|DOWN|LEFT|RIGHT|NORTH|SOUTH|EAST|WEST")


def load_policy(mdp: MDP, policy: str) -> np.ndarray:
    """π[s, a] from `uniform`, an action to take wherever it is offered, a table, or a map of arrows."""
    if os.path.isfile(policy):
        return policy_matrix(mdp, _from_file(mdp, read_text(policy), Path(policy).name))
    if policy in mdp.actions:
        return policy_matrix(mdp, _fill(mdp, mdp.available & (np.array(mdp.actions) == policy), "the policy"))
    if policy.lower() in ("uniform", "random"):
        return uniform_policy(mdp)
    raise InputError(
        f"the policy {policy!r} is not `uniform`, a file, or an action ({', '.join(map(repr, mdp.actions[:10]))})"
    )


def _from_file(mdp: MDP, text: str, name: str) -> np.ndarray:
    lines = [line for _, line in lines_of(text)]
    if mdp.grid and lines and not any(re.search(r"(?i)\b(action|a)\b", line) for line in lines):
        return _fill(mdp, _from_arrows(mdp, mdp.grid, _map_rows(mdp.grid, lines, name)), name)
    return _fill(mdp, _from_table(mdp, parse_table(text, ("state", "action"), ["probability"], ALIASES, name)), name)


def _fill(mdp: MDP, weights: np.ndarray, name: str) -> np.ndarray:
    """A state with one action needs no mention."""
    weights = spread_over(mdp, weights) if weights.dtype == bool else weights
    silent = ~(weights != 0).any(axis=1) & ~mdp.terminal
    for state in np.flatnonzero(silent & (mdp.available.sum(axis=1) > 1) & mdp.reachable):
        raise InputError(f"{name} gives no action for state {mdp.states[state]!r}")
    return np.where(silent[:, None], uniform_policy(mdp), weights)


def positions(table: Table, column: str, names: Sequence[str]) -> list[int]:
    """The place in `names` of each cell of a column. Spelling matters only where it tells two names apart."""
    cells, places = table.column(column, filled=True), {name: at for at, name in enumerate(names)}
    alike: dict[str, list[int]] = {}
    for at, name in enumerate(names if set(cells) - places.keys() else ()):
        alike.setdefault(plain_name(name), []).append(at)
    for row, cell in enumerate(cells):
        if cell not in places:
            if len(found := alike.get(plain_name(cell), ())) != 1:
                known = ", ".join(map(repr, names[:8])) + ", …" * (len(names) > 8)
                raise InputError(f"{table.where(row)}: the {column} {cell[:40]!r} is not one of {known}")
            places[cell] = found[0]
    return [places[cell] for cell in cells]


def _from_table(mdp: MDP, table: Table) -> np.ndarray:
    states, actions = positions(table, "state", mdp.states), positions(table, "action", mdp.actions)
    weights = mdp.zeros(mdp.shape) if "probability" in table else np.zeros(mdp.shape, bool)
    for row, (state, action, probability) in enumerate(zip(states, actions, table.numbers("probability"), strict=True)):
        if not mdp.available[state, action] and not mdp.terminal[state] and probability != 0:
            raise InputError(f"{table.where(row)}: {mdp.describe(state * mdp.n_actions + action)} is not offered")
        if probability is not None and probability < 0:
            raise InputError(f"{table.where(row)}: the probability is below 0")
        weights[state, action] += True if probability is None else probability
    totals = weights.sum(axis=1) * ~mdp.terminal
    for state in np.flatnonzero((totals != 0) & (abs(totals - 1) > SUM_TOLERANCE)) if "probability" in table else ():
        raise InputError(
            f"{table.where(states.index(int(state)))}: the probabilities of state {mdp.states[state]!r} sum to "
            f"{float(totals[state]):.9g}, not 1 (a blank counts as 1; fractions such as 1/3 are accepted)"
        )
    return weights


def _map_rows(grid: Grid, lines: list[str], name: str) -> list[list[str]]:
    """The cells, as typed or as a spreadsheet saves them."""
    height, width = grid.shape
    for rows in (list(map(cells_of, lines)), *([line.split(mark) for line in lines] for mark in ",;")):
        if [len(row) for row in rows] == [width] * height:
            return rows
    raise InputError(f"{name} must be a table of state and action, or {height} rows of {width} arrows (^ > v <)")


def _from_arrows(mdp: MDP, grid: Grid, rows: list[list[str]]) -> np.ndarray:
    """A word such as `stay` names no move, although some of its letters do."""
    chosen, arrows = np.zeros(mdp.shape, bool), set("".join(ARROWS.values()))
    for state, (row, column) in enumerate(grid.cells):
        signs = set(WORDS.sub(lambda word: word[0][0], rows[row][column].upper()))
        if not any(sign.isalpha() for sign in signs - arrows):
            chosen[state, list(grid.moves)] = [not signs.isdisjoint(ARROWS[move]) for move in grid.moves.values()]
    return chosen & mdp.available

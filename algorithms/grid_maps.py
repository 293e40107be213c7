"""Text maps of gridworlds, and of policies on them.

gamma: 0.9        // settings
slip: 0.2
M = -2            // a letter's reward; add `terminal` or `cliff` to make it one
.  .  M  +1       // a number ends the episode with that value; (−2) is a reward that does not
S  #  .  -1
"""

import re
from collections.abc import Iterator
from fractions import Fraction

from .errors import InputError
from .gridworld import Gridworld
from .mdp import Cell
from .numbers import parse_number, unit_interval
from .rules import Number

MAX_CELLS = 250_000
Meaning = tuple[str | None, Fraction | None]  # a cell's kind, as in `Grid`, and its reward

SETTINGS = {name: name for name in ("gamma", "step", "slip", "back", "stay", "bump", "paid")}
SETTINGS |= {"γ": "gamma", "discount": "gamma", "noise": "slip", "living reward": "step", "step reward": "step"}
LETTERS: dict[str, Meaning] = {
    **dict.fromkeys(".F_·", (None, None)),
    **dict.fromkeys("#XW", ("wall", None)),
    "S": ("start", None),
    "G": ("goal", Fraction(1)),
    "H": ("hole", Fraction(0)),
}


def lines_of(text: str) -> Iterator[tuple[str, str]]:
    """Each line that says something, without its comment, after its place for messages."""
    for number, line in enumerate(text.splitlines(), 1):
        if line := line.partition("//")[0].strip():
            yield f"line {number}", line


def cells_of(line: str) -> list[str]:
    """Cells are separated by spaces or bars, or, in a row without those or digits, are single characters."""
    cells = line.replace("|", " ").split()
    return cells if len(cells) != 1 or re.search(r"\d", line) else list(cells[0])


def parse_grid(text: str) -> tuple[Gridworld, Number]:
    """The world, and its γ if the map gives one."""
    if len(text) > 20 * MAX_CELLS:
        raise InputError(f"a map may have at most {MAX_CELLS:,} cells")
    settings: dict[str, str] = {}
    letters, rows = dict(LETTERS), []
    for where, line in lines_of(text):
        name, separator, value = line.replace("=", ":").partition(":")
        name = " ".join(name.replace("_", " ").split())
        if not separator:
            rows.append((where, cells_of(line)))
        elif setting := SETTINGS.get(name.lower()):
            if setting in settings:
                raise InputError(f"{where}: {setting} is set twice")
            settings[setting] = value.strip()
        elif len(name) == 1 and name.isalpha():
            letters[name.upper()] = _legend(name.upper(), value, where)
        else:
            raise InputError(f"{where}: {name[:40]!r} is not a single letter, or one of {', '.join(SETTINGS)}")
    gamma = _number(settings["gamma"], "gamma") if "gamma" in settings else None
    return _world(_meanings(rows, letters), (len(rows), len(rows[0][1])), settings), gamma


def _number(text: str, what: str) -> Fraction:
    if re.fullmatch(r"\W?[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"{what} is {text}, where the comma could mark decimals or thousands; write it without")
    return parse_number(text.replace(",", "."), what)


def _end(reward: Fraction) -> Meaning:
    return "hole" if reward < 0 else "goal", reward


def _legend(letter: str, text: str, where: str) -> Meaning:
    *words, last = text.lower().split() or [""]
    kind = last if last in ("terminal", "cliff") else None
    reward = _number(" ".join(words) if kind else text.strip(), f"{where}: the reward of {letter}")
    return (
        _end(reward) if kind == "terminal" else (kind or {"S": "start", "G": "goal", "H": "hole"}.get(letter), reward)
    )


def _meanings(rows: list[tuple[str, list[str]]], letters: dict[str, Meaning]) -> dict[Cell, Meaning]:
    if not 0 < sum(len(cells) for _, cells in rows) <= MAX_CELLS:
        raise InputError(f"a map needs from 1 to {MAX_CELLS:,} cells")
    meanings = {}
    for row, (where, cells) in enumerate(rows):
        for column, cell in enumerate(cells):
            meanings[row, column] = letters.get(cell.upper()) or _numeric_cell(cell, where)
        if len(cells) != len(rows[0][1]):
            raise InputError(f"{where} has {len(cells)} cells, where the first row has {len(rows[0][1])}")
    return meanings


def _numeric_cell(cell: str, where: str) -> Meaning:
    if not re.search(r"\d", cell):
        raise InputError(
            f"{where}: {cell[:40]!r} is not a cell of a map. Use . # S G H, a number, or a letter defined as in "
            "`M = -2`; start a comment with //"
        )
    if cell.startswith("(") and cell.endswith(")"):
        return None, _number(cell[1:-1], f"{where}: a cell")
    return _end(_number(cell, f"{where}: a cell"))


def _world(meanings: dict[Cell, Meaning], shape: Cell, settings: dict[str, str]) -> Gridworld:
    kinds = {cell: kind for cell, (kind, _) in meanings.items() if kind}
    rewards = {cell: reward for cell, (_, reward) in meanings.items() if reward is not None}
    slip, back, stay = (
        unit_interval(_number(settings.get(name, "0"), name), name) for name in ("slip", "back", "stay")
    )
    paid = settings.get("paid", "leaving").lower()
    if slip + back + stay > 1:
        raise InputError("slip, back and stay add up to more than 1")
    if paid not in ("leaving", "entering"):
        raise InputError(f"paid is {paid[:40]!r}; a cell's reward is paid on `leaving` or on `entering`")
    if "cliff" in kinds.values() and list(kinds.values()).count("start") != 1:
        raise InputError("a cliff leads back to the start, so the map needs exactly one S")
    if all(kinds.get(cell) in ("wall", "goal", "hole") for cell in meanings):
        raise InputError("every cell is a wall or an end; write . for an open cell, and (0) for one with a reward")
    bump = _number(settings["bump"], "bump") if "bump" in settings else None
    step = _number(settings.get("step", "0"), "step")
    return Gridworld(shape, kinds, rewards, step, paid, (slip / 2, back, stay), bump)

"""The TRANSITIONS table, cut into episodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ...algorithms.errors import InputError
from ...algorithms.model_files import ALIASES
from ...algorithms.numbers import parse_number
from ...algorithms.tables import parse_table, read_text
from .sheets import BLANKS, MAX_BYTES, NO_ACTION, Entry, twin_named

OPTIONAL = ("action", "next_action", "terminated", "truncated", "episode", "table")
END = "end"


@dataclass(frozen=True)
class Transition:
    state: str
    action: str
    reward: Fraction
    next_state: str
    terminated: bool = False
    next_action: str | None = None
    twin: int | None = None
    where: str = ""
    first: bool = False
    # The catalogue's slips read these two as they would a recorded step's.
    settings: dict[str, Any] = field(default_factory=dict)
    changes: tuple[Entry, ...] = ()


Episode = list[Transition]


def read_episodes(path: Path, of_states: bool, terminal: Sequence[str]) -> tuple[list[Episode], list[str]]:
    """The episodes, and what had to be assumed about where they end."""
    required = ("state", "reward", "next_state") if of_states else ("state", "action", "reward", "next_state")
    table = parse_table(read_text(path, MAX_BYTES), required, OPTIONAL, ALIASES, path.name)
    if not table.rows:
        raise InputError(f"{table.name} has a header but no transitions")
    states, successors = table.column("state", filled=True), table.column("next_state")
    ends, flags, notes = _terminal(states, successors, terminal, "terminated" in table), table.flags("terminated"), []
    for row, flag in enumerate(table.column("terminated")):
        if flag and not flags[row] and successors[row] in ends & {*BLANKS}:
            raise InputError(f"{table.where(row)}: the next_state is blank, and the step is not terminated")
    if named := sorted(ends - set(BLANKS)):
        notes.append(f"Terminal: {', '.join(named)}.")
    actions = [NO_ACTION] * len(states) if of_states else table.column("action", filled=True)
    rewards, following = table.numerals("reward", filled=True)[0], table.column("next_action")
    steps = [
        Transition(
            states[row],
            actions[row],
            parse_number(rewards[row], f"{table.where(row)}: the reward"),
            END if successors[row] in ends & set(BLANKS) else successors[row],
            flags[row] or successors[row] in ends,
            NO_ACTION if of_states else None if following[row] in {*BLANKS} - {*actions} else following[row],
            twin_named(twin, table.where(row)),
            table.where(row),
        )
        for row, twin in enumerate(table.column("table"))
    ]
    _refuse_two_spellings(steps)
    episodes, breaks = _cut(steps, table.column("episode"), table.flags("truncated"))
    if breaks:
        lines = ", ".join(str(table.lines[row]) for row in breaks[:10]) + ", …" * (len(breaks) > 10)
        notes.append(f"A row that does not continue from the one above starts a new episode (line {lines}).")
    return episodes, notes


def _terminal(states: list[str], successors: list[str], given: Sequence[str], flagged: bool) -> set[str]:
    for name in given:
        if name not in successors or name in states:
            raise InputError(
                f"--terminal names {name!r}, but " + ("a step leaves" if name in states else "no step enters") + " it"
            )
    plain = {*BLANKS} if flagged else {*BLANKS, "terminal", END}
    return {name for name in successors if name.lower() in plain and name not in states} | set(given)


def _refuse_two_spellings(steps: list[Transition]) -> None:
    """`Left` beside `left` would silently make two entries of one. Single letters may differ, if each is acted on."""
    for kind in ("state", "action"):
        used, first = {getattr(step, kind) for step in steps}, {}
        for step in steps:
            for name in filter(None, (getattr(step, kind), None if step.terminated else getattr(step, f"next_{kind}"))):
                other = first.setdefault(normalize("NFKC", name).casefold().rstrip(".") or name, name)
                if other != name and not (len(name) == len(other) == 1 and {name, other} <= used):
                    raise InputError(f"{step.where}: is the {kind} {name!r} meant to be {other!r}? Spell them alike")


def _cut(steps: list[Transition], labels: list[str], truncated: list[bool]) -> tuple[list[Episode], list[int]]:
    episodes, breaks, label = [[steps[0]]], [], labels[0]
    for row, step in enumerate(steps[1:], 1):
        last = episodes[-1][-1]
        if last.terminated or truncated[row - 1] or labels[row] not in ("", label):
            episodes.append([])
        elif last.next_state != step.state:
            episodes.append([])
            breaks.append(row)
        elif last.next_action is None:
            episodes[-1][-1] = replace(last, next_action=step.action)
        episodes[-1].append(step)
        label = labels[row] or label
    return [[replace(first, first=True), *others] for first, *others in episodes], breaks

"""A recording: steps, each with the table before and after it. From here on a state is a row and an action a column."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

from .layout import Cell, Key, Layout, Take, births, extended, usual_birth

# An update takes a few dozen roundings at most, each relative to the largest number in play. Returns over a long
# episode take more, so no format is trusted beyond 2⁻⁴⁵.
ROUNDINGS, FINEST = 64, 2.0**-45
CONSTANTS = ("gamma", "lambda")  # an experiment may go on to other values of these
LONG_RUN = 300  # steps, after which later runs would add little, and may have other constants under no known name


class Unknown(Exception):
    """A value is needed that the recording does not hold."""


@dataclass(frozen=True)
class Table:
    """`blank` is what a dictionary's missing entry stands for, where that is known."""

    rows: dict[tuple[int, Key], dict[Key, float]]
    columns: tuple[Key, ...]
    blank: float | None

    def __getitem__(self, cell: Cell) -> float:
        value = self.rows.get(cell[:2], {}).get(cell[2], self.blank)
        if value is None:
            raise Unknown
        return value

    def row(self, state: Key | None, twin: int = 0) -> dict[Key, float]:
        """The actions' values. An entry that is not finite marks an action as forbidden."""
        if state is None:
            raise Unknown
        row = {column: self[twin, state, column] for column in self.columns}
        if not (allowed := {column: value for column, value in row.items() if math.isfinite(value)}):
            raise Unknown
        return allowed

    def changed(self, changes: dict[Cell, float]) -> "Table":
        rows = dict(self.rows)
        for (twin, state, column), value in changes.items():
            rows[twin, state] = rows.get((twin, state), {}) | {column: value}
        return Table(rows, self.columns, self.blank)


@dataclass(frozen=True)
class Write:
    before: Table
    changes: dict[Cell, float]
    place: dict[str, Any] | None
    held: tuple[float, ...] = ()


@dataclass
class Step:
    """`unsure`: the episode ends here, and the code was not told whether by termination or by a time limit."""

    state: Key | None
    action: Key
    reward: float
    next_state: Key | None
    terminated: bool
    truncated: bool
    unsure: bool
    first: bool
    raw: list[Any]
    settings: dict[str, list[float]]
    before: Table
    after: Table
    writes: list[Write]
    tolerance: float = 0.0
    last: bool = False
    next_action: Key | None = None
    clocks: dict[str, int] = field(default_factory=dict)
    rewards: dict[str, float] = field(default_factory=dict)  # what the code made of the reward, by use

    @cached_property
    def changes(self) -> dict[Cell, float]:
        return {cell: value for write in self.writes for cell, value in write.changes.items()}

    @property
    def cut(self) -> bool:
        return self.last and not self.terminated


@dataclass
class Recording:
    steps: list[Step]
    world: str
    pins: dict[str, float]
    double: bool
    may_bar: bool = False  # whether some states may not allow some actions

    def holds(self, role: str) -> list[float]:
        return self.steps[0].settings.get(role, [])

    @cached_property
    def episodes(self) -> list[list[Step]]:
        episodes: list[list[Step]] = []
        for step in self.steps:
            if step.first or not episodes:
                episodes.append([])
            episodes[-1].append(step)
        return episodes

    @cached_property
    def learning_episodes(self) -> list[list[Step]]:
        """An episode in which nothing is written is an evaluation."""
        return [episode for episode in self.episodes if any(step.writes for step in episode)]

    @cached_property
    def taken(self) -> dict[Key | None, set[Key]]:
        """The actions known to be allowed in each state."""
        taken: dict[Key | None, set[Key]] = {}
        for step in self.steps:
            taken.setdefault(step.state, set()).add(step.action)
        return taken

    def with_rewards(self, rewards: list[float]) -> "Recording":
        return replace(self, steps=[replace(s, reward=r) for s, r in zip(self.steps, rewards, strict=True)])


def blanks(takes: list[Take], layout: Layout) -> list[float | None]:
    """What a missing entry may stand for: the usual value of new entries, a declared one, zero, or nothing known."""
    for take in takes:  # a run that stays in its first state makes no new entry
        tables = [table for table in take["tables"] if tuple(table["path"]) in layout.paths]
        if fills := [table["fill"] for table in tables if table["fill"] is not None]:
            return fills[:1]
        if births(take, tables):
            declared = take["steps"][0]["early"].get("initial-value", [])
            usual, stated = usual_birth(take, tables), [*declared, *take["defaults"], 0.0]
            return list(dict.fromkeys([*usual, *stated] + [None] * set(usual).isdisjoint(stated)))
    return [0.0]


def own_blanks(take: Take, tables: list[dict[str, Any]]) -> dict[tuple[str, ...], float]:
    """Double Q-learning's two tables may give their new entries different values."""
    found = ((t["path"], usual_birth(take, [t]) if t["fill"] is None else [t["fill"]]) for t in tables if tables[1:])
    return {tuple(path): value for path, values in found for value in values}


class Reader:
    """Replays one take's writes."""

    def __init__(self, take: Take, layout: Layout, blank: float | None) -> None:
        self.take, self.layout, self.blank = take, extended(layout, take), blank
        self.tables = [table for table in take["tables"] if tuple(table["path"]) in layout.paths]
        self.halves: list[Any] = []
        self.learnt: set[Cell] = set()
        moves = [step["move"] for step in take["steps"]]
        self.terminal = {self.row(m[3]) for m in moves if m[4]} - {self.row(m[0]) for m in moves}
        written = {cell for step in take["steps"] for write in step["writes"] for cell in self.cells(write)}
        wanted = {self.row(move[i]) for move in moves for i in (0, 3)} | {cell[1] for cell in written}
        initial = {}
        for table in self.tables:
            initial |= self.cells({"table": table["path"], "cells": table["initial"]})
        columns = {cell[2] for cell in (*initial, *written)} - {(None,)}  # SARSA's next action behind the end
        columns |= {self.layout.column(tuple(move[1])) for move in moves}
        if (not initial or layout.action_first) and layout.width == 1 and not layout.columns and take["actions"]:
            columns |= {(action,) for action in range(take["actions"])}
        if blank in (own := own_blanks(take, self.tables)).values() and len(set(own.values())) == 2:
            cells = product(own, filter(None, wanted), columns)
            initial = {(layout.paths.index(path), row, column): own[path] for path, row, column in cells} | initial
        self.start = Table({}, tuple(sorted(columns, key=str)), blank)
        self.start = self.table = self.start.changed({cell: v for cell, v in initial.items() if cell[1] in wanted})

    def row(self, state: list[Any] | None) -> Key | None:
        return self.layout.row(tuple(state)) if state else None

    def cells(self, write: dict[str, Any]) -> dict[Cell, float]:
        path, found = tuple(write["table"]), {}
        for key, value in write["cells"] if path in self.layout.paths else ():
            twin = self.layout.paths.index(path)
            if (at := self.layout.stacked) is not None:
                self.halves += [key[at]] * (key[at] not in self.halves)
                twin = self.halves.index(key[at])
            found[twin, *self.layout.split(self.layout.unstacked(tuple(key)))] = value
        return found

    def is_news(self, cell: Cell, value: float, own: Cell) -> bool:
        """Whether a write is an update. Creating an entry is none, and neither is clearing a terminal state's row."""
        try:
            return self.table[cell] != value and not (value == 0 and cell[1] in self.terminal)
        except Unknown:
            return cell[1:] == own[1:]

    def starts_afresh(self, write: dict[str, Any], updated: bool) -> bool:
        """Whether a write between episodes puts a new table in place, for another run."""
        if tuple(write["table"]) not in self.layout.paths:
            return False
        cells = self.cells(write)
        whole = len(cells) == max(table["size"] for table in self.tables) and self.learnt <= set(cells)
        if write["anew"] or (write["replaced"] and whole and updated):
            return True
        if len(cells) < 2:
            return False
        table = self.table.changed(cells)
        learnt = [cell for cell in self.learnt if self.held(self.table, cell) != self.held(self.start, cell)]
        undone = all(self.held(table, cell) == self.held(self.start, cell) for cell in learnt)
        return undone and len(cells) >= len(learnt) > 1

    def held(self, table: Table, cell: Cell) -> float | None:
        return table.rows.get(cell[:2], {}).get(cell[2], self.blank)

    def restart(self, write: dict[str, Any]) -> None:
        emptied = Table({}, self.table.columns, self.blank) if write["emptied"] else self.table
        self.table, self.learnt = emptied.changed(self.cells(write)), set()

    def step(self, raw: dict[str, Any], ends: bool) -> tuple[Step, bool]:
        """A step, and whether the code then starts another run."""
        state, action, reward, there, terminated, truncated, blurred, first = raw["move"]
        state, action = self.row(state), self.layout.column(tuple(action))
        early, late = raw["early"], raw.get("late", {})
        settings = {role: list(dict.fromkeys(late.get(role, []) + early.get(role, []))) for role in early | late}
        unsure = terminated is None or (blurred and truncated)
        flags = bool(terminated), truncated, unsure, first
        step = Step(state, action, reward, self.row(there), *flags, raw["move"], settings, self.table, self.table, [])
        over = False
        for write in raw["writes"]:
            if over or (ends and self.starts_afresh(write, bool(step.writes))):
                over = True
                self.restart(write)
            elif write["foreign"]:
                self.table = self.table.changed(self.cells(write))
            elif cells := self.cells(write):
                self.enter(step, cells, write)
        return step, over

    def enter(self, step: Step, cells: dict[Cell, float], write: dict[str, Any]) -> None:
        news = {
            cell: value
            for cell, value in cells.items()
            if self.is_news(cell, value, (0, step.state or (), step.action))
        }
        if quiet := {cell: value for cell, value in cells.items() if cell not in news}:
            self.table, step.before = self.table.changed(quiet), step.before.changed(quiet)
        if news:
            step.writes.append(Write(self.table, news, write["place"], tuple(write.get("held", ()))))
            self.table = self.table.changed(news)
            self.learnt.update(news)
        step.after = self.table


def read(take: Take, layout: Layout, blank: float | None, world: str, pins: dict[str, float]) -> list[Recording]:
    """One recording for each run that the code makes from a new table, with the first run's constants."""
    reader, runs = Reader(take, layout, blank), list[list[Step]]([[]])
    since = max((table["since"] for table in reader.tables), default=0)
    for raw, following in zip(take["steps"][since:], [*take["steps"][since + 1 :], None], strict=False):
        step, over = reader.step(raw, ends=not following or following["move"][7] or following.get("anew", False))
        step.rewards = raw.get("rewards", {})
        step.settings["reward"] = following["early"].get("reward", []) if following else []
        runs[-1].append(step)
        runs += [[]] if over else []
    found = [Recording(steps, world, pins, layout.double, take["may_bar"]) for steps in runs if steps]
    alike = [one for one in found if all(one.holds(role)[:1] == found[0].holds(role)[:1] for role in CONSTANTS)]
    recordings = alike[:1] if alike and len(alike[0].steps) >= LONG_RUN else alike
    for recording in recordings:
        link(recording.steps)
        if not take["made"]:
            mark_time_limits(recording)
        set_clocks(recording)
        set_tolerances(recording, max((table["roundoff"] for table in reader.tables), default=0))
    return recordings


def link(steps: list[Step]) -> None:
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        step.last = following is None or following.first
        step.next_action = None if following is None or following.first else following.action


def mark_time_limits(recording: Recording) -> None:
    """Under one flag, an end is a time limit if no episode is longer and its state is not always an end."""
    longest = max(map(len, recording.episodes), default=0)
    for episode in recording.episodes:
        step = episode[-1]
        home_made = step.raw[6] and not step.truncated
        if step.terminated and home_made and len(episode) == longest > 4 and is_ordinary(step.next_state, recording):
            step.terminated, step.truncated, step.unsure = False, True, True


def is_ordinary(state: Key | None, recording: Recording) -> bool:
    ends = sum(step.terminated and step.next_state == state for step in recording.steps)
    return state in recording.taken or ends < 2


def set_clocks(recording: Recording) -> None:
    """What a schedule may depend on. An episode with no write may be an evaluation or not, so it counts both ways."""
    for prefix, episodes in (("", recording.learning_episodes), ("every ", recording.episodes)):
        visits: Counter[Any] = Counter()
        for number, episode in enumerate(episodes):
            for t, step in enumerate(episode):
                pair, twin = (step.state, step.action), next((cell[0] for cell in step.changes), 0)
                keys = {"step": (), "state": step.state, "pair": pair, "entry": (pair, twin)}
                visits.update(keys.items())
                step.clocks |= {prefix + name: visits[name, key] for name, key in keys.items()}
                step.clocks |= {prefix + "episode": number, prefix + "t": t}


def set_tolerances(recording: Recording, roundoff: float) -> None:
    values = [value for step in recording.steps for value in step.changes.values() if math.isfinite(value)]
    places = next((k for k in range(1, 9) if all(round(value, k) == value for value in values)), None)
    rounded = 0.51 * 10.0**-places if places and len(values) > 60 and not all(map(float.is_integer, values)) else 0.0
    tables = [step.before for step in recording.steps[:1]]
    first = [
        value for table in tables for row in [*table.rows.values(), {(): table.blank or 0.0}] for value in row.values()
    ]
    scale = max([1.0, *(abs(value) for value in first if abs(value) < 1e6)])
    for step in recording.steps:
        scale = max(scale, abs(step.reward), *(abs(v) for v in step.changes.values() if math.isfinite(v)))
        step.tolerance = ROUNDINGS * max(roundoff, FINEST) * scale + rounded

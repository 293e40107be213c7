"""Marking a table worked by hand, at the precision that it was written with."""

import math
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from ...algorithms.errors import InputError
from ...algorithms.numbers import to_json
from ...algorithms.rules import Number
from .document import Block, Heading, Items, Rows, with_decimal
from .problem import Problem
from .sheets import Entry, Written, by_entry, entry_name, read_sheet
from .slips import Mistake, mistakes
from .sweeps import Plan, Sweeping
from .updates import Run
from .worked import Worked

MAX_SLIP_WORK = 1000  # lines of working; each slip repeats them all


@dataclass(frozen=True)
class Answer:
    """An entry that is left out stands for "unchanged"."""

    cells: dict[Entry, Written]
    worked: Worked

    @property
    def places(self) -> int | None:
        """The finest precision used."""
        return max((cell.places for cell in self.cells.values() if cell.places is not None), default=None)

    def agrees(self, entry: Entry, value: Number) -> bool:
        """A decimal may be rounded. A whole number may be one with its zeros left off, but 0 is not 0.4."""
        if (cell := self.cells.get(entry)) is None:
            return _within(self.worked.initial[entry], value, None)
        whole = cell.places is None and cell.text.lstrip("+-−").isdigit()
        return _within(cell.value, value, self.places if whole else cell.places)

    def wrong(self, table: dict[Entry, Number]) -> list[Entry]:
        """The entries that differ from a table. Terminal states may be given as 0, or as they started."""
        differing = [entry for entry in self.worked.table if not self.agrees(entry, table[entry])]
        beyond = (entry for entry in self.cells if entry not in self.worked.table)
        return differing + [e for e in beyond if not (self.agrees(e, 0) or self.agrees(e, table.get(e, 0)))]


def _within(written: Number, value: Number, places: int | None) -> bool:
    half_unit = 0 if places is None else Fraction(10) ** -places / 2
    if isinstance(value, float):  # some slips, and irrational step sizes, are worked in floats
        return math.isclose(written, value, rel_tol=1e-12, abs_tol=half_unit + 1e-12 * (1 + abs(value)))
    return abs(written - value) <= half_unit


@dataclass(frozen=True)
class Marks:
    answer: Answer
    wrong: list[Entry]
    slips: list[Mistake]
    rounded_on_the_way: bool = False

    @property
    def correct(self) -> bool:
        return not self.wrong

    def _row(self, entry: Entry) -> tuple[str, str | None, Number]:
        worked, cell = self.answer.worked, self.answer.cells.get(entry)
        return entry_name(entry, worked.twins), cell.text if cell else None, worked.table.get(entry, Fraction(0))

    def document(self) -> list[Block]:
        if self.correct:
            note = f"It is rounded to {self.answer.places} decimal place(s) at each step, so the last digit can differ."
            return [Heading("The answer is right"), *[note] * self.rounded_on_the_way]
        rows = [[name, text or "(missing)", with_decimal(value)] for name, text, value in map(self._row, self.wrong)]
        count = f"{len(rows)} of {len(self.answer.cells.keys() | self.answer.worked.table)} entries"
        blocks: list[Block] = [Heading(f"The answer is wrong in {count}"), Rows(["entry", "yours", "should be"], rows)]
        if not self.slips:
            return [*blocks, "No single known slip gives this table. Compare your steps with the working above."]
        first, *others = (
            f"{slip.fault}: {f'at step {slip.step}, ' if slip.step else ''}{slip.message}." for slip in self.slips
        )
        blocks += ["This slip gives just your table:", Items([first])]
        return blocks + ["So would:", Items(others)] * bool(others) + [f"More: bellcheck explain {self.slips[0].fault}"]

    def to_json(self) -> dict[str, Any]:
        wrong = [
            {"entry": name, "got": text, "expected": to_json(value)} for name, text, value in map(self._row, self.wrong)
        ]
        findings = [{"id": slip.fault, "step": slip.step, "message": slip.message} for slip in self.slips]
        return {"verdict": "pass" if self.correct else "fail", "wrong": wrong, "findings": findings}


def read_answer(path: Path, problem: Problem | Plan, worked: Worked) -> Answer:
    _, states, actions = (list(dict.fromkeys(names)) for names in zip(*worked.initial, strict=True))
    grid = problem.mdp.grid if isinstance(problem, Plan) else None
    written = read_sheet(path, actions == [""], states, grid)
    if worked.twins > 1 and any(cell.twin is None for cell in written):
        raise InputError(f"{path.name} needs a column `table`, with 1 or 2, to tell Double Q-learning's tables apart")
    cells = {e: cell for e, cell in by_entry(written, states, actions, worked.twins).items() if cell.value is not None}
    for entry in (entry for entry in cells if entry not in worked.initial):
        raise InputError(
            f"{cells[entry].where}: {entry_name(entry)!r} is not an entry of the problem's table; "
            "--actions or --initial adds those that are never visited"
        )
    return Answer(cells, worked)


def mark(problem: Problem | Plan, answer: Answer) -> Marks:
    """A slip is named only if it gives the whole of the answer."""
    run = Sweeping(problem) if isinstance(problem, Plan) else Run(problem)
    if not (wrong := answer.wrong(run.result())):
        return Marks(answer, [], [])
    precisions = [None, answer.places] if (answer.places or 0) >= 2 else [None]
    if len(precisions) > 1 and not answer.wrong(type(run)(problem, places=answer.places).result()):  # pyright: ignore
        return Marks(answer, [], [], rounded_on_the_way=True)
    fitting: dict[tuple[str, str], Mistake] = {}
    for mistake in mistakes(problem) if len(answer.worked.working.rows) <= MAX_SLIP_WORK else ():
        if len(fitting) == 3 or (mistake.step and any(not found.step for found in fitting.values())):
            break
        tables = (mistake.table(places) for places in precisions)
        if any(table and not answer.wrong(table) for table in tables):
            fitting.setdefault((mistake.fault, mistake.message), mistake)
    return Marks(answer, wrong, list(fitting.values()))

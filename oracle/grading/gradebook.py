"""grades.csv, which staff edit and each run writes anew.

A row's last cell records what bellcheck wrote in it, and whatever differs from that was entered by hand. So the file
needs nothing beside it, and may be sorted, sent to a colleague or saved from a spreadsheet that was open during a run.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...algorithms.errors import InputError
from ...algorithms.numbers import parse_number
from ...algorithms.tables import Table, key, read_table
from .assignment import Assignment, Part
from .downloads import Student
from .results import Marked, digest, number, overall, total, unchecked
from .saving import from_text, save_table

FORMAT = 1
RECORD = "record (leave as is)"
OURS = ["id", "student", "email", "late", "out of", "faults", "look", "by hand", RECORD]
OUTCOMES = ("pass", "fail", "unchecked")
STALE = "changed since it was marked by hand"


@dataclass(frozen=True)
class Entered:
    """What staff put in one row, by column. `record` is empty for a row of their own."""

    student: Student
    cells: dict[str, str] = field(default_factory=dict)
    record: dict[str, Any] = field(default_factory=dict)
    dismissed: bool = False


@dataclass(frozen=True)
class Mark:
    verdict: str
    points: float | None
    by_hand: bool


@dataclass(frozen=True)
class Grade:
    """A student's results, with what staff entered laid over them."""

    student: Student
    marked: Marked
    entered: dict[str, str] = field(default_factory=dict)
    stale: bool = False

    @property
    def parts(self) -> list[Mark]:
        pairs = zip(self.marked.assignment.parts, self.marked.results, strict=True)
        return [self.overlaid(f"{part.name} ", result.verdict, result.points, part.points) for part, result in pairs]

    @property
    def whole(self) -> Mark:
        verdict, points = overall(mark.verdict for mark in self.parts), total(mark.points for mark in self.parts)
        return self.overlaid("", verdict, points, self.marked.assignment.points)

    def overlaid(self, prefix: str, verdict: str, points: float | None, out_of: float) -> Mark:
        """A verdict changed by hand brings its points with it, unless those are entered too."""
        new_verdict, new_points = self.entered.get(prefix + "verdict"), self.entered.get(prefix + "points")
        if new_verdict and new_verdict != verdict:
            verdict, points = new_verdict, {"pass": out_of, "fail": 0}.get(new_verdict)
        return Mark(verdict, float(new_points) if new_points else points, bool(new_verdict or new_points))

    @property
    def comment(self) -> str:
        return self.entered.get("comment", "")

    @property
    def faults(self) -> list[str]:
        return list(dict.fromkeys(fault for result in self.marked.results for fault in result.faults))

    @property
    def looks(self) -> list[tuple[str, Part | None, str]]:
        """What a person has yet to look at, as (obstacle, part, reason)."""
        looks: list[tuple[str, Part | None, str]] = []
        for part, result, mark in zip(self.marked.assignment.parts, self.marked.results, self.parts, strict=True):
            if mark.points is None and self.whole.points is None:
                looks.append((result.obstacle or "set-by-hand", part, result.reason))
        if self.stale:
            looks.append((STALE, None, "The mark still stands. To confirm it, clear the row's “look” cell."))
        if round((self.whole.points or 0) - self.marked.assignment.points, 6) > 0:
            looks.append(("more than full marks", None, "A mark entered by hand may be a slip."))
        return looks

    def marks(self) -> dict[str, str]:
        """The cells that staff may overwrite."""
        marks = [self.whole, *self.parts]
        cells = [cell for mark in marks for cell in (mark.verdict, number(mark.points))]
        return dict(zip(mark_columns(self.marked.assignment), cells, strict=False))


def mark_columns(assignment: Assignment) -> list[str]:
    """With `--as` there is no assignment file, and the one part is the whole."""
    prefixes = ["", *(f"{part.name} " for part in assignment.parts if assignment.path)]
    return [prefix + what for prefix in prefixes for what in ("verdict", "points")]


def basis(marked: Marked) -> str:
    """What a mark by hand was given for."""
    return digest(marked.work, [(part.name, float(part.points)) for part in marked.assignment.parts])[:12]


def write_grades(path: Path, grades: list[Grade], assignment: Assignment) -> None:
    whole, parts = mark_columns(assignment)[:2], mark_columns(assignment)[2:]
    header = [*OURS[:2], *whole, "out of", "comment", *parts, "faults", "look", "by hand", "late", "email"]
    header = [*dict.fromkeys([*header, *(column for grade in grades for column in grade.entered)]), RECORD]
    rows = map(row_of, grades)
    save_table(path, [header, *([row.get(column, "") for column in header] for row in rows)])


def row_of(grade: Grade) -> dict[str, str]:
    student, marks = grade.student, grade.marks()
    by_hand = [column for column in marks if column in grade.entered]
    who = [student.name, student.id, student.platform, student.email]
    record = {"format": FORMAT, "who": who, "wrote": marks, "hand": by_hand}
    record |= {"basis": basis(grade.marked), "stale": grade.stale}
    return (
        grade.entered
        | marks
        | {"id": student.id, "student": student.name, "email": student.email, "late": "late" * student.late}
        | {"out of": number(grade.marked.assignment.points), "faults": " ".join(grade.faults)}
        | {"look": ", ".join(dict.fromkeys(obstacle for obstacle, _, _ in grade.looks))}
        | {"by hand": ", ".join(by_hand), RECORD: json.dumps(record, ensure_ascii=False)}
    )


def read_entered(path: Path, assignment: Assignment, students: list[Student]) -> dict[str, Entered]:
    """What staff have entered, by student's key. An error here leaves the file untouched."""
    if not path.exists():
        return {}
    columns = mark_columns(assignment)
    table = read_table(path, ["student", *columns[:2]])
    cells = staff_cells(table, columns)
    entered: dict[str, Entered] = {}
    about = zip(*map(table.column, (RECORD, "student", "id", "look")), strict=True)
    for row, (cell, name, id, look) in enumerate(about):
        record = read_record(cell, table.where(row))
        student = Student(*record["who"]) if record else identify(from_text(name), id, students, table.where(row))
        if student.key in entered:
            hint = "keep one, or if it was copied for someone else, clear its last cell"
            raise InputError(f"{table.where(row)}: this is a second row for {student.name}; {hint}")
        changed = {
            column: values[row]
            for column, values in cells.items()
            if values[row] and (values[row] != record.get("wrote", {}).get(column) or column in record["hand"])
        }
        entered[student.key] = Entered(student, changed, record, dismissed=not look)
    return entered


def staff_cells(table: Table, marks: list[str]) -> dict[str, list[str]]:
    """Each column that staff may write in. Marks are checked, and spelt as bellcheck spells them."""
    known = {key(column): column for column in ("comment", *marks, *OURS)}
    cells: dict[str, list[str]] = {}
    for at, heading in enumerate(table.header):
        column = known.get(key(heading), heading.strip() or f"column {at + 1}")
        if column in cells:
            raise InputError(f"{table.name} has two columns called {column!r}")
        if column not in OURS:
            cells[column] = [from_text(row[at].strip()) for row in table.rows]
    for column, numerals in zip(marks[1::2], table.numerals(*marks[1::2]), strict=True):
        where = (f"{table.where(row)}: {column}" for row in range(len(numerals)))
        cells[column] = [cell and number(points_in(cell, what)) for cell, what in zip(numerals, where, strict=True)]
    for column in marks[::2]:
        cells[column] = [cell.lower() for cell in table.column(column)]
        for row, cell in enumerate(cells[column]):
            if cell and cell not in OUTCOMES:
                raise InputError(f"{table.where(row)}: {column} is {cell[:40]!r}, not pass, fail or unchecked")
    return cells


def points_in(cell: str, what: str) -> float:
    points = float(parse_number(cell, what))
    if "/" in cell or "%" in cell:  # 7/10 means 7 points to a marker, and 0.7 to a parser
        raise InputError(f"{what} is {cell[:40]!r}; write the points alone, such as 7 or 7.5")
    return points


def read_record(cell: str, where: str) -> dict[str, Any]:
    if not cell:
        return {}
    try:
        match record := json.loads(cell):
            case {"format": 1, "who": [str(), str(), str(), str()], "wrote": dict(), "hand": list()}:
                return record
    except (ValueError, RecursionError):
        pass
    raise InputError(f"{where}: the last cell is damaged or from a later release; clear it, and the row's marks stand")


def identify(name: str, id: str, students: list[Student], where: str) -> Student:
    """Who is meant by a row with no record."""
    if not name:
        raise InputError(f"{where} names no student; delete that row")
    meant = [student for student in students if student.name == name]
    meant = [student for student in meant if student.id.lstrip("0") == id.lstrip("0")] or meant
    if len(meant) > 1:
        raise InputError(f"{where}: several students are called {name}; fill in the id")
    return meant[0] if meant else Student(name, id, students[0].platform)


def combine(students: list[Student], results: list[Marked], entered: dict[str, Entered]) -> Iterator[Grade]:
    """A grade for each student, then for those who are not in this download but have something entered."""
    assignment, left = results[0].assignment, dict(entered)
    for student, marked in zip(students, results, strict=True):
        yield grade_of(student, marked, left.pop(student.key, Entered(student)))
    absent = unchecked("not-in-download", "The download holds nothing from this student.")
    for row in left.values():
        if row.cells or not row.record:
            yield Grade(row.student, Marked(assignment, [absent] * len(assignment.parts)), row.cells)


def grade_of(student: Student, marked: Marked, row: Entered) -> Grade:
    if not row.record:  # nothing tells who wrote these, so all that differ from bellcheck's count as the staff's
        automatic = Grade(student, marked).marks()
        return Grade(student, marked, {name: cell for name, cell in row.cells.items() if cell != automatic.get(name)})
    changed = row.record.get("basis") != basis(marked) or (row.record.get("stale") and not row.dismissed)
    return Grade(student, marked, row.cells, stale=bool(changed and set(row.cells) & set(row.record["wrote"])))

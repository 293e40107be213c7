"""Grades in the forms that Canvas and Moodle import. Each function returns what the uploader should know."""

import html
import re
from pathlib import Path

from ...algorithms.errors import InputError
from ...algorithms.tables import Table, key, parse_table, read_text
from .archives import printable
from .assignment import Assignment
from .gradebook import Grade
from .marking import number
from .saving import save_table


def write_canvas(path: Path, grades: list[Grade], assignment: Assignment) -> list[str]:
    """Canvas matches a row by its own id, then the student id, then the login, then the name."""
    rows = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", assignment.title],
        ["Points Possible", "", "", "", "", number(assignment.points)],
    ]
    anonymous = [grade for grade in grades if grade.student.platform == "canvas" and not grade.student.id]
    for grade in grades:
        student = grade.student
        if student.platform != "canvas" or student.id:
            ids = [student.id, ""] if student.platform == "canvas" else ["", student.id]
            rows.append([student.name, *ids, student.email, "", number(grade.whole.points)])
    save_table(path, rows, for_excel=False)
    return [f"{path.name} leaves out those with no Canvas id: {names(anonymous)}."] if anonymous else []


def names(grades: list[Grade]) -> str:
    more = f" and {len(grades) - 10} more" if len(grades) > 10 else ""
    return ", ".join(grade.student.name for grade in grades[:10]) + more


class Worksheet:
    """Moodle's grading worksheet. Its headings are in the site's language, so columns are also known by their cells."""

    def __init__(self, path: Path) -> None:
        text = read_text(path)
        first = re.search(r'(?m)^"?([^",;\t\r\n]+)"?[,;\t](?:[^,;\t\r\n]+[,;\t]){2}', text)
        if not first:
            raise InputError(f"{path} is not a Moodle grading worksheet: it has no header row")
        self.table = table = parse_table(text, [first[1]], name=path.name)
        if not table.rows or not all(re.search(r"\d$", row[0].strip()) for row in table.rows):
            raise InputError(f"{path} is not a Moodle grading worksheet: each row must start like 'Participant 123'")
        self.grade = table.index("Grade") if "Grade" in table else grade_column(table)
        maximum = table.header[self.grade + 1 : self.grade + 2]
        self.maxima = table.numbers(maximum[0]) if maximum and is_maximum(table, self.grade + 1) else None
        if not self.maxima and ("Scale" in table or "Maximum grade" in table):
            raise InputError(f"{path} has no maximum grade to scale to: grade the assignment by points in Moodle")
        self.existing = table.numbers(table.header[self.grade])
        blank_last = "Grade" not in table and not any(row[-1].strip() for row in table.rows)  # a date is never blank
        self.feedback = table.positions.get(key("Feedback comments"), -1 if blank_last else None)
        self.keys = [[key(printable(cell)[:200]) for cell in row] for row in table.rows]

    def rows_of(self, grade: Grade) -> list[int]:
        """A group's download carries the group's id, which may be some participant's too: so names come first."""
        student, name = grade.student, key(grade.student.email or grade.student.name)
        named = [at for at, cells in enumerate(self.keys) if name and name in cells[1 : self.grade]]
        if student.platform != "moodle":
            return named if len(named) == 1 else []
        by_id = [at for at, cells in enumerate(self.keys) if re.search(rf"\D{re.escape(student.id)}$", cells[0])]
        by_id = by_id if student.id else []
        group = [at for at in named if self.keys[at][1] != name]
        return [at for at in by_id if at in named and at not in group] or group or by_id

    def fill(self, path: Path, grades: list[Grade], assignment: Assignment) -> list[str]:
        """A grade that is in Moodle already may be a marker's own, so only a mark entered by hand replaces it."""
        missing, kept = [], []
        for grade in grades:
            rows, points = self.rows_of(grade), grade.whole.points
            if not rows:
                missing.append(grade)
            for at in rows if points is not None else []:
                scale = float(self.maxima[at] or 0) / (assignment.points or 1) if self.maxima else 1
                value, existing = (points or 0) * scale, self.existing[at]
                if existing is None or any(mark.by_hand for mark in (grade.whole, *grade.parts)):
                    self.put(at, value, grade)
                elif abs(existing - value) > 0.005:  # Moodle shows two decimals
                    kept.append(grade)
        save_table(path, [self.table.header, *self.table.rows])
        told = {
            "These are not in the worksheet": missing,
            "These keep the different grade that the worksheet has (clear it there to replace it)": kept,
        }
        return [f"{what}: {names(who)}." for what, who in told.items() if who]

    def put(self, at: int, value: float, grade: Grade) -> None:
        row = self.table.rows[at]
        comma = self.maxima and "," in row[self.grade + 1]
        row[self.grade] = number(round(value, 5)).replace(".", "," if comma else ".")
        if self.feedback is not None and not row[self.feedback].strip():
            row[self.feedback] = f"<pre>{html.escape(feedback_text(grade))}</pre>"  # Moodle shows it as HTML


def feedback_text(grade: Grade) -> str:
    parts = zip(grade.marked.assignment.parts, grade.marked.results, grade.parts, strict=True)
    blocks = [
        f"{part.name}: " + ("marked by hand." if mark.by_hand or grade.whole.by_hand else f"\n{result.feedback}")
        for part, result, mark in parts
    ]
    return "\n\n".join(filter(None, [grade.comment, *blocks]))


def is_maximum(table: Table, at: int) -> bool:
    cells = {row[at].strip() for row in table.rows}
    return len(cells) == 1 and bool(re.fullmatch(r"\d+([.,]\d+)?", cells.pop()))


def grade_column(table: Table) -> int:
    """It stands just before the maximum, which is the same number in every row."""
    for at in reversed(range(2, len(table.header))):
        if is_maximum(table, at) and all(re.fullmatch(r"[-\d.,\s]*", row[at - 1]) for row in table.rows):
            return at - 1
    raise InputError(f"{table.name} has no column Grade, nor an empty or numeric one before the maximum grade")

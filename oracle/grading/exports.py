"""Grades in the forms that Canvas and Moodle import. Each function returns what the uploader should know."""

import html
import re
from pathlib import Path

from ...algorithms.errors import InputError
from ...algorithms.tables import Table, key, parse_table, read_text
from .archives import tidied
from .assignment import Assignment
from .downloads import Student
from .gradebook import Grade
from .results import number
from .saving import save_table

PEOPLE = ("Full name", "Email address", "ID number", "Username", "Group")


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
        identifier = table.positions.get("identifier", 0)
        self.ids = [match and match[1] for row in table.rows for match in [re.search(r"\D(\d+)\s*$", row[identifier])]]
        if not any(self.ids):
            raise InputError(f"{path} is not a Moodle grading worksheet: no row starts like 'Participant 123'")
        if "Identifier" in table:
            self.grade, self.feedback = table.index("Grade"), table.positions.get(key("Feedback comments"))
            maximum, people = "Maximum grade", [table.index(column) for column in PEOPLE if column in table]
        else:
            self.grade = grade_column(table)
            self.feedback = None if any(row[-1].strip() for row in table.rows) else -1  # a date is never blank
            maximum, people = table.header[self.grade + 1], range(1, self.grade)
        if "Scale" in table:
            raise InputError(f"{path} is graded on a scale: in Moodle, set the assignment's grade type to Point")
        self.maxima, self.existing = table.numbers(maximum), table.numbers(table.header[self.grade])
        for at in (at for at, id in enumerate(self.ids) if id and not self.maxima[at]):
            raise InputError(f"{table.where(at)} has no maximum grade; download the worksheet again")
        self.decimal_mark = "," if "," in "".join(table.column(maximum)) else "."
        self.names = [[key(tidied(row[at])) for at in people] for row in table.rows]

    def rows_of(self, student: Student) -> list[int]:
        """A group's download carries the group's id, which may be some participant's too: so names come first."""
        name = key(student.email or student.name)
        named = [at for at, cells in enumerate(self.names) if name and name in cells and self.ids[at]]
        if student.platform != "moodle":
            return named if len(named) == 1 else []
        by_id = [at for at, id in enumerate(self.ids) if id == student.id]
        group = [at for at in named if self.names[at][0] != name]
        return [at for at in by_id if at in named and at not in group] or group or by_id

    def fill(self, path: Path, grades: list[Grade], assignment: Assignment) -> list[str]:
        """A grade that is in Moodle already may be a marker's own, so only a mark entered by hand replaces it."""
        missing, kept = [], []
        for grade in grades:
            rows, points = self.rows_of(grade.student), grade.whole.points
            if not rows:
                missing.append(grade)
            for at in rows if points is not None else []:
                scale = float(self.maxima[at] or 0) / (assignment.points or 1)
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
        row[self.grade] = number(round(value, 5)).replace(".", self.decimal_mark)
        if self.feedback is not None and not row[self.feedback].strip():
            row[self.feedback] = f"<pre>{html.escape(feedback_text(grade))}</pre>"  # Moodle shows it as HTML


def feedback_text(grade: Grade) -> str:
    parts = zip(grade.marked.assignment.parts, grade.marked.results, grade.parts, strict=True)
    blocks = [
        f"{part.name}: " + ("marked by hand." if mark.by_hand or grade.whole.by_hand else f"\n{result.feedback}")
        for part, result, mark in parts
    ]
    return "\n\n".join(filter(None, [grade.comment, *blocks]))


def grade_column(table: Table) -> int:
    """It stands just before the maximum, which is the same number in every row."""
    for at in reversed(range(2, len(table.header))):
        maximum, *others = {row[at].strip() for row in table.rows}
        is_maximum = not others and re.fullmatch(r"\d+([.,]\d+)?", maximum)
        if is_maximum and all(re.fullmatch(r"[-\d.,\s]*", row[at - 1]) for row in table.rows):
            return at - 1
    raise InputError(f"{table.name} has no column Grade, nor an empty or numeric one before the maximum grade")

"""From a download to a folder of grades, pages and files to upload."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...algorithms.cores import cores
from ...algorithms.errors import InputError
from ..sandbox import confinement_gaps
from .assignment import Assignment
from .batch import Batch
from .downloads import open_download
from .exports import Worksheet, write_canvas
from .gradebook import Grade, combine, read_entered, write_grades
from .pages import write_pages
from .saving import save

STORE = ".results"


@dataclass(frozen=True)
class Graded:
    """`judged` counts the parts that had no kept result."""

    grades: list[Grade]
    judged: int
    written: list[Path]
    warnings: list[str]


def grade(
    submissions: Path,
    assignment: Assignment,
    out: Path,
    *,
    worksheet: Path | None = None,
    unconfined: bool = False,
    jobs: int | None = None,
    progress: Callable[[float, float], None] = lambda done, total: None,
) -> Graded:
    """All that can be wrong with the call is found before the first student is judged."""
    check_folder(out, submissions)
    sheet = Worksheet(worksheet) if worksheet else None
    own = [path for path in (out, assignment.path, worksheet) if path]
    with open_download(submissions, [*own, *assignment.supplied]) as students:
        read_entered(out / "grades.csv", assignment, students)
        warnings = check_confinement(unconfined)
        save(out / STORE / "README", "bellcheck keeps each result here, so that a rerun judges only what is new.\n")
        with tempfile.TemporaryDirectory(prefix="bellcheck-", ignore_cleanup_errors=True) as scratch:
            options = {"strict": not unconfined, "hidden": [submissions, *own]}
            batch = Batch(assignment, out / STORE, Path(scratch), options)
            results = batch.run(students, jobs or cores(), progress)
    entered = read_entered(out / "grades.csv", assignment, students)  # again, since staff may have worked meanwhile
    grades = list(combine(students, results, entered))
    written = [out / "grades.csv", out / "index.html", out / "feedback"]
    write_grades(written[0], grades, assignment)
    if sheet:
        written.append(out / "moodle.csv")
        warnings += sheet.fill(written[-1], grades, assignment)
    elif any(student.platform == "moodle" for student in students):
        warnings.append("To upload to Moodle, download its grading worksheet and rerun with --worksheet FILE.")
    else:
        written.append(out / "canvas.csv")
        warnings += write_canvas(written[-1], grades, assignment)
    write_pages(out, grades, assignment, warnings)
    return Graded(grades, batch.judged, written, warnings)


def check_folder(out: Path, submissions: Path) -> None:
    if submissions.resolve() == out.resolve() or out.is_file():
        raise InputError("--out must be a folder, and another than the submissions")
    if not (out / "grades.csv").exists() and not (out / STORE).exists():
        for name in ("index.html", "feedback", "canvas.csv", "moodle.csv"):
            if (out / name).exists():
                raise InputError(f"{out / name} is not from an earlier grading; choose another --out")


def check_confinement(allowed: bool) -> list[str]:
    gaps = ", ".join(confinement_gaps())
    if gaps and not allowed:
        raise InputError(
            f"this system can't confine students' code, and would leave open: {gaps}. Grade on a Linux machine or in "
            "a Linux container (kernel 5.13 or later with Landlock, and libseccomp), or accept that with --unconfined"
        )
    return [f"Students' code ran unconfined, with these open: {gaps}."] if gaps else []

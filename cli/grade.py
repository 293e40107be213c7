"""`bellcheck grade`, `init` and `gradescope`: running a course."""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..algorithms.errors import InputError
from .common import Json, print_json, progress

if TYPE_CHECKING:
    from ..oracle.grading.assignment import Assignment
    from ..oracle.grading.classroom import Graded
    from ..oracle.grading.gradebook import Grade


def grade(
    submissions: Annotated[
        Path,
        typer.Argument(help="A folder with a file or folder per student, or Canvas's, Moodle's or Gradescope's zip."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write. Rerun with the same one to resume.")],
    algorithm: Annotated[str | None, typer.Option("--as", metavar="ALGORITHM", help="Grade one algorithm.")] = None,
    assignment: Annotated[Path | None, typer.Option(metavar="FILE", help="Grade the parts of this file.")] = None,
    allow: Annotated[list[str] | None, typer.Option(metavar="ID", help="With --as: a fault to let pass.")] = None,
    points: Annotated[float | None, typer.Option(metavar="N", help="With --as: full marks.  [default: 1]")] = None,
    title: Annotated[str | None, typer.Option(help="The assignment's name, as Canvas has it.")] = None,
    worksheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Moodle's grading worksheet, to fill in.")
    ] = None,
    unconfined: Annotated[bool, typer.Option("--unconfined", help="Run even where code can't be confined.")] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many to judge at once.  [default: all cores]")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Chooses the cases.  [default: the assignment's, or 0]")
    ] = None,
    json: Json = False,
) -> None:
    """Judge a whole class; write grades, feedback pages and an overview."""
    from ..oracle.grading import classroom

    chosen = choose(algorithm, assignment, allow, points)
    chosen = replace(chosen, title=title or chosen.title, seed=chosen.seed if seed is None else seed)
    try:
        with progress("Grading") as report:
            graded = classroom.grade(
                submissions, chosen, out, worksheet=worksheet, unconfined=unconfined, jobs=jobs, progress=report
            )
    except KeyboardInterrupt:
        print("Interrupted. The same command goes on from here.", file=sys.stderr)
        raise
    if json:
        files = {"files": list(map(str, graded.written)), "warnings": graded.warnings, "judged": graded.judged}
        print_json({"title": chosen.title, "seed": chosen.seed, "students": list(map(as_json, graded.grades))} | files)
    else:
        print(summary(graded))


def choose(algorithm: str | None, path: Path | None, allow: list[str] | None, points: float | None) -> "Assignment":
    from ..oracle.grading.assignment import read_assignment, single_part

    if algorithm and not path:
        return single_part(algorithm, allow or (), 1 if points is None else points)
    if algorithm or not path:
        raise InputError("give either --as ALGORITHM or --assignment FILE")
    if allow or points is not None:
        raise InputError("--allow and --points go with --as; with --assignment, set them in that file")
    return read_assignment(path)


def as_json(grade: "Grade") -> dict[str, Any]:
    parts = [
        {"name": part.name, **vars(mark), "file": result.file, "faults": result.faults, "obstacle": result.obstacle}
        for part, result, mark in zip(grade.marked.assignment.parts, grade.marked.results, grade.parts, strict=True)
    ]
    student = grade.student
    return {"student": student.name, "id": student.id, "late": student.late, **vars(grade.whole), "parts": parts}


def summary(graded: "Graded") -> str:
    from ..oracle.grading.pages import by_fault, by_obstacle

    grades = graded.grades
    tally = Counter(grade.whole.verdict for grade in grades)
    counts = ", ".join(f"{tally[verdict]} {verdict}" for verdict in ("pass", "fail", "unchecked"))
    lines = [f"{len(grades)} student{'s' * (len(grades) != 1)}: {counts}."]
    if faults := by_fault(grades)[:5]:
        lines.append("Commonest faults: " + ", ".join(f"{id} ({len(who)})" for id, who in faults) + ".")
    if obstacles := by_obstacle(grades):
        listed = ", ".join(f"{what} ({len({at for at, *_ in cases})})" for what, cases in obstacles)
        lines.append(f"For a human to look at: {listed}.")
    return "\n".join([*lines, *graded.warnings, "Wrote " + ", ".join(map(str, graded.written))])


def init(
    path: Annotated[Path, typer.Argument(help="The file to write.")] = Path("assignment.toml"),
    algorithms: Annotated[
        list[str] | None, typer.Option("--as", metavar="ALGORITHM", help="Add a part. May be repeated.")
    ] = None,
) -> None:
    """Write a commented assignment file."""
    from ..oracle.grading.template import write_template

    path = path / "assignment.toml" if path.is_dir() else path
    write_template(path, algorithms or ["q-learning"])
    print(f"Wrote {path}. Edit it, then try it on your own solution with `bellcheck check FILE --assignment`.")


def gradescope(
    assignment: Annotated[Path, typer.Argument(help="The assignment file.")],
    out: Annotated[Path, typer.Option(metavar="ZIP", help="The file to write.")] = Path("autograder.zip"),
    json: Json = False,
) -> None:
    """Build the autograder zip to upload to Gradescope."""
    from ..oracle.grading.gradescope import build

    out = out / "autograder.zip" if out.is_dir() else out
    points = build(assignment, out).points
    if json:
        print_json({"path": str(out), "points": points})
    else:
        print(f"Wrote {out}. Upload it under Configure Autograder, and set the autograder's points to {points:g}.")

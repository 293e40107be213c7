"""`bellcheck check`."""

import gc
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ..algorithms.errors import InputError
from ..oracle.verdict import EXIT_CODES
from .common import Json, print_json


def check(
    file: Annotated[str, typer.Argument(metavar="FILE[::NAME]", help="A script or notebook, or one thing in it.")],
    algorithm: Annotated[str | None, typer.Option("--as", metavar="ALGORITHM", help="What it is meant to be.")] = None,
    allow: Annotated[list[str] | None, typer.Option(metavar="ID", help="Turn this fault into a note.")] = None,
    adapter: Annotated[Path | None, typer.Option(help="Judge this file, which imports FILE as `submission`.")] = None,
    assignment: Annotated[Path | None, typer.Option(help="Mark it as the course's graders will.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="The same seed gives the same answer.  [default: 0]")] = None,
    json: Json = False,
) -> None:
    """Judge someone's code, unmodified. Exits with 0 for pass, 1 for fail and 3 for unchecked."""
    gc.set_threshold(100_000)  # as in the child: recordings are many small objects
    if assignment:
        if algorithm or allow or adapter:
            raise InputError("--assignment says what to judge and allow, so leave out --as, --allow and --adapter")
        from ..oracle.grading.assignment import read_assignment
        from ..oracle.grading.marking import check_assignment

        parts = read_assignment(assignment)
        result = check_assignment(Path(file), parts if seed is None else replace(parts, seed=seed))
        fields, text = {"path": file} | result.to_json(), result.text
    else:
        from ..oracle.course import Course
        from ..oracle.files import check_file

        path, _, entry = file.partition("::")
        course = Course(adapter=adapter)
        result = check_file(
            path, algorithm=algorithm, entry=entry or None, allow=allow or (), seed=seed or 0, course=course
        )
        from ..oracle.text import render

        fields, text = result.to_json(), render(result)
    if result.unconfined:
        print(f"bellcheck: not confined on this system: {', '.join(result.unconfined)}", file=sys.stderr)
    print_json(fields) if json else print(text)
    raise typer.Exit(EXIT_CODES[result.verdict])

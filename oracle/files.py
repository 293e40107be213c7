"""Checks a script or notebook, in a confined child process."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..algorithms.errors import InputError
from .catalogue import ALGORITHMS, named_in
from .course import Course
from .inside.source import Cell, Unreadable, read_cells
from .sandbox import Sandbox, Stopped
from .session import Session
from .verdict import Finding, Subject, Verdict

BLANK = re.compile(r"(?i)\bTODO\b|your code|fill in|_{3,}|\?\?\?|= *(#.*)?$")
LEARNS = re.compile(r"(?i)\.step\(|gamm?a|discount|γ")


def cells_of(path: Path) -> list[Cell]:
    try:
        return read_cells(path)
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror or error}") from error
    except Unreadable as error:
        raise InputError(f"can't read {path}: {error}") from error


def check_file(
    path: Path | str,
    *,
    algorithm: str | None = None,
    entry: str | None = None,
    allow: Iterable[str] = (),
    seed: int = 0,
    course: Course | None = None,
    **confinement: Any,
) -> Verdict:
    """Judge the code in a file. `confinement` is passed on to the sandbox."""
    path, course, allow = Path(path), course or Course(), tuple(allow)
    cells = cells_of(path)
    with Sandbox(path, course.starter, course.adapter, **confinement) as box:
        from . import judging  # while the child starts

        judging.validate(algorithm, allow)
        require_entry(entry, cells, course)
        broken = [cell for cell in cells if cell.error]
        subjects, unjudged = [], []
        try:
            if not broken or cells[0].number:
                subjects, unjudged = judging.judge(Session(box.ask, seed, course, algorithm, entry), allow)
        except Stopped as stopped:
            reason = stopped.message + (f" ({stopped.detail.splitlines()[-1]})" if stopped.detail else "")
            subjects = [Subject(entry or path.name, algorithm, "unchecked", reason, obstacle=stopped.kind)]
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            reason = f"bellcheck could not make sense of what it recorded ({type(error).__name__}: {error})"
            subjects = [Subject(entry or path.name, algorithm, "unchecked", reason, obstacle="unclear")]
        needed = [cell for cell in broken if cell.number is None or LEARNS.search(cell.text)]
        if needed and all(subject.obstacle in ("nothing-found", "not-driven") for subject in subjects):
            subjects = [unparsed(needed[-1], path, algorithm)]
        return Verdict(str(path), seed, subjects, unjudged, box.unconfined)


def require_entry(entry: str | None, cells: list[Cell], course: Course) -> None:
    text = "\n".join(cell.text for cell in cells)
    for name in entry.split(".") if entry and not course.adapter else ():
        if not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text):
            raise InputError(f"the file has nothing called {name}")


def unparsed(cell: Cell, path: Path, algorithm: str | None) -> Subject:
    """A syntax error is a crash, unless it is a blank that the handout left."""
    line = min(max((cell.error and cell.error.lineno) or 1, 1), cell.text.count("\n") + 1)
    message = f"it does not parse: {cell.error and cell.error.msg}"
    around = cell.text.split("\n")[max(0, line - 3) : line]
    if any(map(BLANK.search, around)):
        return Subject(path.name, algorithm, "unchecked", f"line {line} is still to be filled in", obstacle="template")
    return Subject(path.name, algorithm, "fail", message, [Finding("crash", message, line=line, cell=cell.number)])


def mentions(path: Path, algorithm: str) -> int:
    """How strongly a file looks like that algorithm, without running it. 0 means that it holds no such code at all."""
    try:
        text = "\n".join(cell.heading + cell.text for cell in cells_of(path))
    except InputError:
        return 0
    computes = re.search(
        r"[\]\w] *[-+]?= *.*[-+*].*\[|\] *[-+]?= *\w|\+= .*\*|\bmax\(|argmax|sum\(", text
    ) and re.search(r"(?i)gamm?a|discount|alpha|eps|γ|\.step\(", text)
    defined = named_in(" ".join(re.findall(r"\b(?:def|class) +(\w+)", text)))
    signs = {4: defined, 3: named_in(path.stem), 1: named_in(text[:20_000])}
    sampled = bool(re.search(r"(?i)\.step\(|alpha|\blr\b|learning_rate|step_size", text))
    fitting = sampled == (ALGORITHMS[algorithm].family == "learner")
    return 1 + fitting + sum(weight for weight, found in signs.items() if algorithm in found) if computes else 0

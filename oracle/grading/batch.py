"""Judges a whole class, keeping each result as it comes, so that a rerun judges only what is new."""

import hashlib
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...algorithms import errors
from .assignment import Assignment, Part
from .downloads import Student
from .marking import Submission, unpack
from .results import Marked, Result, digest
from .saving import save
from .workers import OUR_FAULT, Workers


def contents(path: Path, pattern: str = "*", leave_out: Iterable[Path] = ()) -> str:
    """A digest of a file, or of the names and contents in a folder."""
    files = sorted(file for file in path.rglob(pattern) if file.is_file()) if path.is_dir() else [path]
    files = [file for file in files if "__pycache__" not in file.parts and not any(map(file.is_relative_to, leave_out))]
    return digest([(file.relative_to(path).parts, hashlib.sha256(file.read_bytes()).digest()) for file in files])


class Batch:
    """A result is kept under a digest of all that it depends on: the work, the part, and bellcheck's own code."""

    def __init__(self, assignment: Assignment, store: Path, scratch: Path, sandbox_options: dict[str, Any]) -> None:
        self.assignment, self.store, self.scratch, self.sandbox_options = assignment, store, scratch, sandbox_options
        self.workers = Workers(scratch)
        self.judged = 0
        ourselves = [contents(folder, "*.py") for folder in (Path(__file__).parents[1], Path(errors.__file__).parent)]
        shared = (ourselves, assignment.seed, sandbox_options["strict"])
        self.terms = [digest(shared, self.describe(part)) for part in assignment.parts]

    def describe(self, part: Part) -> tuple[Part, list[str | None]]:
        hidden = [path.resolve() for path in self.sandbox_options["hidden"]]
        supplied = [
            path and contents(path, leave_out=[inner for inner in hidden if not path.is_relative_to(inner)])
            for path in (part.course.starter, part.course.adapter)
        ]
        return replace(part, name="", course=replace(part.course, starter=None, adapter=None)), supplied

    def run(self, students: list[Student], jobs: int, progress: Callable[[float, float], None]) -> list[Marked]:
        with ThreadPoolExecutor(jobs) as threads, self.workers:
            try:
                pending = [threads.submit(self.mark_student, student) for student in students]
                progress(0, len(students))
                for done, future in enumerate(as_completed(pending), 1):
                    future.result()
                    progress(done, len(students))
                return [future.result() for future in pending]
            finally:
                threads.shutdown(wait=False, cancel_futures=True)

    def mark_student(self, student: Student) -> Marked:
        with tempfile.TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as name:
            folder = Path(name)
            submission = unpack(student.entries, folder, resubmissions=student.platform == "canvas")
            work = digest(contents(folder), submission.notes, submission.resubmissions)
            terms = zip(self.assignment.parts, self.terms, strict=True)
            results = [self.result(submission, part, self.store / f"{digest(work, key)}.json") for part, key in terms]
        return Marked(self.assignment, results, submission.notes, work)

    def result(self, submission: Submission, part: Part, kept: Path) -> Result:
        with suppress(OSError, ValueError, TypeError):
            return Result.loads(kept.read_bytes())
        self.judged += 1
        result = self.workers.mark(submission, part, self.assignment.seed, self.sandbox_options)
        if result.obstacle != OUR_FAULT:  # a rerun tries those again
            save(kept, result.dumps())
        return result

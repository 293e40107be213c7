"""What `run_autograder` runs on Gradescope: python -m bellcheck.oracle.grading.autograder ROOT ASSIGNMENT."""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from ..sandbox import Limits, confinement_gaps
from ..sandbox.confine import FILES
from .archives import MB, folder_entries
from .assignment import Part, read_assignment
from .marking import unpack
from .results import Result, number, unchecked
from .saving import save
from .workers import Workers

MEMORY = 512 * MB  # of the container's 768
MAX_OUTPUT = 20_000  # characters for one part


def entry(part: Part, result: Result) -> dict[str, Any]:
    """An unchecked part has no score at all, and so shows as neither passed nor failed."""
    test: dict[str, Any] = {"name": part.name, "output": result.feedback[:MAX_OUTPUT], "tags": [result.verdict]}
    test["extra_data"] = {"verdict": result.verdict, "obstacle": result.obstacle}
    if result.points is None:
        return test | {"name": f"{part.name} (to be marked by hand, out of {number(part.points)})"}
    status = "passed" if result.verdict == "pass" else "failed"
    return test | {"score": result.points, "max_score": part.points, "status": status}


def report(parts: list[Part], results: list[Result], notes: list[str]) -> dict[str, Any]:
    """Gradescope demands a total, so one that lacks a part says so."""
    waiting = [part.name for part, result in zip(parts, results, strict=True) if result.points is None]
    if waiting:
        notes = [f"This score leaves out {', '.join(waiting)}, which a person must mark. That is not a zero.", *notes]
    return {
        "score": sum(result.points or 0 for result in results),
        "output": "\n".join(notes),
        "output_format": "text",  # the default renders students' text as HTML
        "test_output_format": "text",
        "tests": list(map(entry, parts, results)),
    }


def confinement(root: Path, path: Path) -> dict[str, Any]:
    """Without Landlock, file permissions keep an unprivileged user out."""
    user = "nobody" if FILES in confinement_gaps() else None
    if user and os.geteuid() != 0:
        sys.exit("Without Landlock, the autograder must run as root, to run students' code as another user.")
    return {"user": user, "hidden": [path, root / "results"], "limits": Limits(memory=MEMORY)}


def main(root: Path, path: Path) -> None:
    assignment = read_assignment(path)
    options = confinement(root, path)
    results = [unchecked("time", "The autograder stopped before it had judged this part.")] * len(assignment.parts)
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.chmod(scratch, 0o711)  # the unprivileged user's scratch copy lies within
        submission = unpack(folder_entries(root / "submission"), Path(work))

        def publish() -> None:
            document = report(assignment.parts, results, submission.notes)
            save(root / "results" / "results.json", json.dumps(document, allow_nan=False, indent=1))

        with Workers(Path(scratch)) as workers:
            for at, part in enumerate(assignment.parts):
                publish()
                results[at] = workers.mark(submission, part, assignment.seed, options)
        publish()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

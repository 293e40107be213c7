"""One student's work against one part: the verdict, the points and the feedback."""

import math
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from ...algorithms.errors import InputError
from ..files import check_file
from ..sandbox.scratch import CODE
from ..text import render
from ..verdict import Subject, Verdict
from .archives import Entry, Unpacker, folder_entries, tidied
from .assignment import Assignment, Part, read_assignment
from .finding import candidates, claims, code_files, is_named, modules_used, restore_names
from .results import Marked, Result, unchecked
from .starter import untouched


@dataclass(frozen=True)
class Submission:
    """`files` are the code files to choose from. `root` holds all of the student's work and nothing else, if given."""

    files: list[Path]
    root: Path | None = None
    notes: list[str] = field(default_factory=list)
    resubmissions: bool = False  # Canvas numbers each new upload of a name
    origin: Path | None = None  # where its author is working on it

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix() if self.root else tidied(path.name)


def check_assignment(path: Path | str, assignment: Assignment | Path | str, **sandbox_options: Any) -> Marked:
    """Judge one student's file, folder or archive by every part, as `grade` would."""
    path = Path(path)
    if not isinstance(assignment, Assignment):
        assignment = read_assignment(assignment)
    if not path.is_dir() and not path.is_file():
        raise InputError(f"{path} does not exist")
    with tempfile.TemporaryDirectory(prefix="bellcheck-") as scratch:
        if path.is_dir():
            submission = unpack(folder_entries(path, assignment.supplied), Path(scratch))
        elif path.suffix.lower() in CODE:
            submission = Submission([path])
        else:
            submission = unpack([Entry((tidied(path.name),), 0, partial(path.open, "rb"))], Path(scratch))
        submission = replace(submission, origin=path.resolve())
        results = [
            mark(for_part(submission, part), part, assignment.seed, sandbox_options) for part in assignment.parts
        ]
    return Marked(assignment, results, submission.notes)


def for_part(submission: Submission, part: Part) -> Submission:
    """Given one file, a part that names another looks for that one beside it."""
    if submission.root or not part.file or is_named(submission.files[0], part.file):
        return submission
    sibling = submission.files[0].with_name(Path(part.file).name)
    return replace(submission, files=[sibling]) if sibling.is_file() else submission


def unpack(entries: Iterable[Entry], folder: Path, resubmissions: bool = False) -> Submission:
    unpacker = Unpacker(folder)
    unpacker.unpack(entries)
    restore_names(folder, resubmissions)
    return Submission(code_files(folder), folder, unpacker.notes[:20], resubmissions)


def mark(submission: Submission, part: Part, seed: int, sandbox_options: dict[str, Any]) -> Result:
    if not submission.files:
        return without_code(submission)
    starter = part.course.starter
    if starter and submission.origin and submission.origin.is_relative_to(starter):  # it can't differ from itself
        return mark(submission, replace(part, course=replace(part.course, starter=None)), seed, sandbox_options)
    attempted = [path for path in submission.files if not (starter and untouched(path, starter))]
    named = [path for path in submission.files if part.file and is_named(path, part.file)]
    if not attempted or (named and not set(named) & set(attempted)):
        return unchecked("not-attempted", "The starter code is unchanged.")
    paths = candidates(attempted, part, submission.resubmissions)
    verdicts = {path: judge(submission, path, part, seed, sandbox_options) for path in paths}
    return settle(relevant(verdicts, part), part)


def relevant(verdicts: dict[Path, Verdict], part: Part) -> dict[Path, Verdict]:
    """Those of the judged files that the student may have meant for this part."""
    first = next(iter(verdicts))
    if len(verdicts) == 1 or claims(first, part.algorithm):  # it counts, even if it turns out to be something else
        return {path: verdict for path, verdict in verdicts.items() if path == first or holds(verdict)}
    # No name tells which file is meant, so one that could not be judged may be it, and bars a failure.
    holding = {path: verdict for path, verdict in verdicts.items() if holds(verdict)}
    unknown = {path: verdict for path, verdict in verdicts.items() if verdict.verdict == "unchecked" and seen(verdict)}
    passed = any(verdict.verdict == "pass" for verdict in holding.values())
    return (holding if passed else holding | unknown) or {first: verdicts[first]}


def seen(verdict: Verdict) -> bool:
    return any(subject.obstacle != "nothing-found" for subject in verdict.subjects)


def holds(verdict: Verdict) -> bool:
    """Was the algorithm seen in the file, right or wrong?"""
    return verdict.verdict != "unchecked" and "wrong-algorithm" not in fault_ids(verdict)


def judge(submission: Submission, path: Path, part: Part, seed: int, sandbox_options: dict[str, Any]) -> Verdict:
    name = submission.name(path)
    try:
        verdict = check_file(
            path,
            algorithm=part.algorithm,
            entry=part.entry,
            allow=part.allow,
            seed=seed,
            course=part.course,
            root=submission.root,
            **sandbox_options,
        )
    except InputError as error:
        reason = str(error).replace(str(path), name)
        obstacle = "entry-missing" if "nothing called" in reason else "unreadable"
        return Verdict(name, seed, [Subject(name, part.algorithm, "unchecked", reason, obstacle=obstacle)])
    subjects = [unless_untouched(subject, path, part.course.starter) for subject in verdict.subjects]
    return replace(verdict, path=name, subjects=subjects)


def unless_untouched(subject: Subject, path: Path, starter: Path | None) -> Subject:
    if subject.verdict == "pass" or not starter or not untouched(path, starter, subject.name):
        return subject
    reason = "This part of the starter code is unchanged."
    return Subject(subject.name, subject.algorithm, "unchecked", reason, obstacle="not-attempted")


def settle(verdicts: dict[Path, Verdict], part: Part) -> Result:
    """One result from the files that hold the algorithm, likeliest first."""
    passed = [path for path in verdicts if verdicts[path].verdict == "pass"]
    failed = [path for path in verdicts if verdicts[path].verdict == "fail"]
    first, *others = verdicts
    if len({verdict.verdict for verdict in verdicts.values()}) == 1:
        return result_of(verdicts[first], part)
    if all(first.stem in modules_used(other) or other.stem in modules_used(first) for other in others):
        return result_of(verdicts[(failed or passed)[0]], part)  # an agent and the loop that trains it: one program
    listed = ", ".join(f"{verdict.path} ({verdict.verdict})" for verdict in verdicts.values())
    return unchecked("several-versions", f"Several files may hold this algorithm, and their verdicts differ: {listed}.")


def fault_ids(verdict: Verdict) -> list[str]:
    return list(dict.fromkeys(fault.id for subject in verdict.subjects for fault in subject.faults))


def result_of(verdict: Verdict, part: Part) -> Result:
    deciding = next((subject for subject in verdict.subjects if subject.verdict == verdict.verdict), None)
    obstacle = (deciding.obstacle or "other") if deciding else "nothing-found"
    return Result(
        verdict=verdict.verdict,
        points=earned(verdict, part),
        reason=deciding.reason if deciding else "No code for this algorithm was found.",
        feedback=render(replace(verdict, unjudged=[]), reveal=part.feedback),  # other parts may judge those
        explanation=render(verdict),
        file=verdict.path,
        obstacle=obstacle if verdict.verdict == "unchecked" else "",
        faults=fault_ids(verdict),
        details=verdict.to_json(),
    )


def earned(verdict: Verdict, part: Part) -> float | None:
    if verdict.verdict != "fail":
        return part.points if verdict.verdict == "pass" else None
    checks = [check for subject in verdict.subjects for check in subject.checks]
    held = {check.id for check in checks if check.status == "pass"} - {c.id for c in checks if c.status == "fail"}
    return math.fsum(points for id, points in part.credit.items() if id in held)


def without_code(submission: Submission) -> Result:
    if submission.notes:
        return unchecked("unreadable", " ".join(submission.notes[:3]))
    assert submission.root
    names = sorted(submission.name(path) for path in submission.root.rglob("*") if path.is_file())
    if not names:
        return unchecked("nothing-handed-in", "No file was handed in.")
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return unchecked("no-code", f"There is no .py or .ipynb file, only {', '.join(names[:5])}{more}.")

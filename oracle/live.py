"""`check` and `assert_correct`: the oracle from Python."""

import json
import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..algorithms.errors import InputError
from .session import Message, Session
from .verdict import Subject, Verdict

if TYPE_CHECKING:
    from .inside.live.program import LiveProgram

NEED_SOURCE = ("crash", "wrong-update", "trace-not-reset", "episode-boundary-leak")
_one_at_a_time = threading.RLock()  # a run patches the process


def check(subject: Any = None, algorithm: str | None = None, *, allow: Iterable[str] = (), seed: int = 0) -> Verdict:
    """Judge code against the textbook algorithm.

    `subject` is a function, class, instance, method, partial or module, of which a copy is run in this process; or a
    path such as "hw3.py" or "hw3.py::name", which is run confined; or, in a notebook, nothing: the cells run so far.
    `algorithm` is what it is meant to be, such as "q-learning". The faults in `allow` become notes.
    """
    allow = (allow,) if isinstance(allow, str) else tuple(allow)
    if not isinstance(seed, int) or seed < 0:
        raise InputError(f"seed must be a whole number from 0 up, not {seed!r}")
    if not isinstance(algorithm, str | None):
        raise InputError(f"algorithm must be an id such as 'q-learning', not a {type(algorithm).__name__}")
    with _one_at_a_time, no_litter():
        return dispatch(subject, algorithm, allow, seed)


def dispatch(subject: Any, algorithm: str | None, allow: tuple[str, ...], seed: int) -> Verdict:
    if subject is None:
        from .notebooks import check_cells

        return without_adapters(check_cells(algorithm, allow, seed))
    if isinstance(subject, str | os.PathLike):
        from .files import check_file

        path, _, entry = os.fspath(subject).partition("::")
        return check_file(path, algorithm=algorithm, entry=entry or None, allow=allow, seed=seed)
    return without_adapters(check_object(subject, algorithm, allow, seed))


def assert_correct(
    subject: Any = None, algorithm: str | None = None, *, allow: Iterable[str] = (), seed: int = 0
) -> None:
    """Raise AssertionError, with the verdict in words, unless `check` gives a pass."""
    __tracebackhide__ = True
    verdict = check(subject, algorithm, allow=allow, seed=seed)
    if verdict.verdict != "pass":
        raise AssertionError(f"\n{verdict}")


def check_object(subject: Any, algorithm: str | None, allow: tuple[str, ...], seed: int) -> Verdict:
    from . import judging
    from .inside.live.program import LiveProgram
    from .inside.live.sources import Obstacle
    from .inside.live.target import target_of

    judging.validate(algorithm, allow)
    target = target_of(subject)
    if not target.functions or type(subject).__module__.partition(".")[0] in ("numpy", "pandas", "collections"):
        raise InputError(
            f"can't check a {type(subject).__name__}: pass the Python code that learns or plans, or its file"
        )

    def unchecked(obstacle: str, reason: str) -> Verdict:
        return Verdict("", seed, [Subject(target.root.__name__, algorithm, "unchecked", reason, obstacle=obstacle)])

    try:
        try:
            program = LiveProgram(target)
        except Obstacle:  # it may lie in an environment that the code can do without
            program = LiveProgram(target, with_setting=False)
    except Obstacle as obstacle:
        return unchecked(*obstacle.args)
    try:
        with closing(program):
            verdict = judge_copies(program, algorithm, allow, seed)
    except MemoryError:
        return unchecked("memory", "it ran out of memory")
    return verdict if program.has_source else replace(verdict, subjects=list(map(without_source, verdict.subjects)))


def judge_copies(program: "LiveProgram", algorithm: str | None, allow: tuple[str, ...], seed: int) -> Verdict:
    """From emptied tables, and failing that as they are: what was emptied may be needed, as counts that start at 1."""
    from . import judging

    def judge() -> Verdict:
        session = Session(lambda request: send(program, request), seed, algorithm=algorithm, entry=program.entry)
        return Verdict(os.path.basename(program.origin.file or ""), seed, *judging.judge(session, allow))

    emptied = judge()
    if emptied.verdict == "pass" or not program.forgot:
        return emptied
    program.blank, program.memory = False, {}
    as_they_are = judge()
    crashed = any(fault.id == "crash" for subject in emptied.subjects for fault in subject.faults)
    return as_they_are if as_they_are.verdict == "pass" or crashed else emptied


def without_source(subject: Subject) -> Subject:
    """How to call code is partly read from its text, so a fault that a wrong call could cause proves nothing."""
    doubtful = any(fault.id in NEED_SOURCE for fault in subject.faults)
    if subject.verdict != "unchecked" and not doubtful:
        return replace(subject, findings=[replace(finding, line=None) for finding in subject.findings])
    reason = "its source is not available, as at a plain Python prompt; define it in a file or a notebook"
    return Subject(subject.name, subject.algorithm, "unchecked", reason, obstacle="no-source")


@contextmanager
def no_litter() -> Iterator[None]:
    """Hypothesis, if a search imports it, would make a folder in the user's. Their own use of it is left as it was."""
    module, variable = "hypothesis.configuration", "HYPOTHESIS_STORAGE_DIRECTORY"
    if variable in os.environ or getattr(sys.modules.get(module), "__hypothesis_home_directory", None):
        yield
        return
    with tempfile.TemporaryDirectory(prefix="bellcheck-") as scratch:
        os.environ[variable] = scratch
        try:
            yield
        finally:
            del os.environ[variable]
            if module in sys.modules:
                sys.modules[module].set_hypothesis_home_dir(None)


def send(program: "LiveProgram", request: Message) -> Message:
    """Through JSON, so that the judges get exactly what a confined child would give them."""
    from .inside.live.guards import files_kept, interrupts_deferred
    from .inside.server import answer

    with interrupts_deferred(program.files), files_kept():
        return json.loads(json.dumps(answer(program, json.loads(json.dumps(request)))))


def without_adapters(verdict: Verdict) -> Verdict:
    """An adapter is for a file. Here the way out is a function of the same signature."""

    def reworded(subject: Subject) -> Subject:
        signature = re.search(r"def (.*):", subject.adapter or "")
        advice = f". To have it judged, call it from a function {signature[1]}, and check that" if signature else ""
        reason = subject.reason.replace("nothing in the file", "nothing").rstrip(".")
        return replace(subject, reason=reason + advice, adapter=None) if signature else subject

    return replace(verdict, subjects=list(map(reworded, verdict.subjects)))

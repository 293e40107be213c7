"""Judging on every core. A worker that dies or hangs costs only the part that it held."""

import multiprocessing
import os
import signal
import tempfile
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Lock
from typing import Any, Self

from .assignment import Part
from .marking import Submission, mark
from .results import Result, unchecked

PATIENCE = 900  # seconds; the sandbox stops students' code long before, so this only catches a hang of our own
OUR_FAULT = "bellcheck-error"


def lost(why: str) -> Result:
    return unchecked(OUR_FAULT, f"bellcheck itself failed on this submission: {why[:300]}.")


def serve(connection: Connection, scratch: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
    tempfile.tempdir = os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = scratch  # so that a killed worker leaves nothing
    with suppress(EOFError, OSError):
        while True:
            job = connection.recv()
            try:
                reply = mark(*job).dumps()
            except Exception as error:
                reply = lost(f"{type(error).__name__}: {error}").dumps()
            connection.send(reply)


class Workers:
    """Processes that threads borrow, started as needed. A process pool would fail every job when one process dies."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.started: list[Any] = []
        self.idle: list[tuple[Any, Any]] = []
        self.lock = Lock()
        self.closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.closed = True
        for process in self.started:
            process.kill()
            process.join()

    def mark(self, submission: Submission, part: Part, seed: int, sandbox_options: dict[str, Any]) -> Result:
        process, connection = self.borrow()
        try:
            connection.send((submission, part, seed, sandbox_options))
            if not connection.poll(PATIENCE):
                raise TimeoutError
            result = Result.loads(connection.recv())
        except (EOFError, OSError):
            process.kill()
            return lost("the process that judged it ended or hung")
        self.idle.append((process, connection))
        return result

    def borrow(self) -> tuple[Any, Any]:
        with self.lock:
            if self.closed:
                raise InterruptedError
            if self.idle:
                return self.idle.pop()
            context = multiprocessing.get_context("spawn")  # forking a process with threads is unsafe
            ours, theirs = context.Pipe()
            process = context.Process(target=serve, args=(theirs, str(self.scratch)), daemon=True)
            process.start()
            theirs.close()
            self.started.append(process)
            return process, ours

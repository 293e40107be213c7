"""The parent's side: starts the child, asks it things, and stops it when it passes a limit."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from ...algorithms.errors import InputError
from . import channel, view
from .scratch import Copy

Message = dict[str, Any]
Kind = Literal["time", "memory", "output", "died"]
INSIDE = Path(__file__).parents[1] / "inside"
MB = 2**20
POLL = 0.2  # seconds between looks at a child that has not answered
MAX_FILES = 10_000
MAX_THREADS = 256


@dataclass(frozen=True)
class Limits:
    """Times are for one request. Neither runs on while the child waits its turn on a busy machine."""

    cpu_seconds: float = 10
    idle_seconds: float = 20
    memory: int = 2048 * MB
    disk: int = 256 * MB
    reply: int = 64 * MB


class Stopped(Exception):
    """The child gave no answer. `detail` holds the traceback, if an exception escaped the handler."""

    def __init__(self, kind: Kind, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.kind, self.message, self.detail = kind, message, detail


class Sandbox:
    """A confined child, working in a scratch copy of `path`, that answers requests with `inside`'s `server.handle`.

    `root` is the project's top folder, where that is known: nothing above it is copied. `hidden` stays unreadable even
    within the Python installation. `user` names an account for root to run the child as. With `strict`, a system that
    can't confine everything raises InputError before any code is run.
    """

    def __init__(
        self,
        path: Path | str,
        starter: Path | None = None,
        adapter: Path | None = None,
        strict: bool = False,
        *,
        root: Path | None = None,
        hidden: Iterable[Path] = (),
        user: str | None = None,
        limits: Limits = Limits(),
        inside: Path = INSIDE,
    ) -> None:
        self.path, self.starter, self.adapter, self.strict = Path(path), starter, adapter, strict
        self.root, self.hidden, self.user, self.limits, self.inside = root, list(hidden), user, limits, inside
        self._child: Child | None = None
        self._unconfined: list[str] | None = None

    def __enter__(self) -> Self:
        self._child = Child(self)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the child and delete its scratch copy. The next `ask` starts afresh."""
        child, self._child = self._child, None
        if child:
            child.end()

    @property
    def unconfined(self) -> list[str]:
        """What this system can't confine."""
        if self._unconfined is None:
            self._ready()
        return self._unconfined or []

    def ask(self, request: Message, cpu_seconds: float | None = None) -> Message:
        encoded = channel.encode(request)
        try:
            child = self._ready()
            return child.answer(child.post(encoded), cpu_seconds or self.limits.cpu_seconds)
        except BaseException:
            self.close()
            raise

    def _ready(self) -> "Child":
        child = self._child = self._child or Child(self)
        self._unconfined = child.answer(child.greeting, Limits.cpu_seconds)["unconfined"]
        if self.strict and self._unconfined:
            raise InputError(f"this system can't confine the code: {', '.join(self._unconfined)} would be open to it")
        return child


class Child:
    """One process and its scratch folder. A thread does the reading and writing, since either can block."""

    def __init__(self, box: Sandbox) -> None:
        self.limits = box.limits
        self.temporary = tempfile.TemporaryDirectory(prefix="bellcheck-", ignore_cleanup_errors=True)
        self.scratch = Path(self.temporary.name).resolve()
        # On Windows a virtual environment's python.exe only launches this one, which would escape being watched.
        python = getattr(sys, "_base_executable", sys.executable) if sys.platform == "win32" else sys.executable
        self.courier = ThreadPoolExecutor(1)
        self.process = self.courier.submit(  # the child dies with the thread that starts it
            subprocess.Popen,
            [python, "-S", "-P", "-X", "utf8", str(Path(__file__).with_name("child.py"))],  # -I ignores PYTHONHASHSEED
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self.scratch,
            env=view.environment(self.scratch),
            start_new_session=True,
        ).result()
        try:
            self.greeting = self.post(channel.encode(self.prepare(box)))
        except BaseException:
            self.end()
            raise

    def prepare(self, box: Sandbox) -> Message:
        try:
            copy = Copy(box.path, self.scratch / "work", box.root, box.starter, box.hidden)
            copy.fill(box.path, box.adapter)
        except OSError as error:
            raise InputError(f"can't read {error.filename or box.path}: {error.strerror or error}") from error
        confine = {
            "scratch": str(self.scratch),
            "readable": [*view.installation(), str(box.inside)],
            "hidden": [os.path.realpath(path) for path in (*view.references(), *box.hidden)],
            "memory": self.limits.memory,
            "disk": self.limits.disk,
            "user": hand_over(self.scratch, box.user) if box.user else None,
        }
        places = {"path": view.library_path(), "inside": str(box.inside), "folder": str(copy.folder)}
        return places | {"name": box.path.name, "confine": confine}

    def post(self, encoded: bytes) -> Future[Message]:
        def exchange() -> Message:
            assert self.process.stdin and self.process.stdout
            with suppress(OSError):  # a child that has ended may have left word of why
                channel.send(self.process.stdin, encoded)
            return channel.receive(self.process.stdout, self.limits.reply)

        return self.courier.submit(exchange)

    def answer(self, pending: Future[Message], cpu_seconds: float) -> Message:
        if not wait([pending], POLL).done:
            self.watch(pending, cpu_seconds)
        try:
            message = pending.result()
        except OverflowError:
            raise Stopped("output", f"it sent back more than {self.limits.reply // MB} MB") from None
        except (EOFError, OSError, ValueError, RecursionError):
            raise Stopped("died", "its process ended without an answer") from None
        if isinstance(message.get("reply"), dict):
            return message["reply"]
        detail = str(message.get("detail", ""))
        if message.get("stopped") == "memory":
            raise self.out_of_memory()
        raise Stopped("died", "its process ended with " + detail.strip().rpartition("\n")[2][:200], detail)

    def watch(self, pending: Future[Message], cpu_seconds: float) -> None:
        """Wait for the answer, or raise Stopped. Idleness is counted in looks, so a suspended laptop adds none."""
        import psutil

        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(self.process.pid)
            start = last = sum(process.cpu_times()[:2])
            idle = 0.0
            while not wait([pending], POLL).done:
                used = sum(process.cpu_times()[:2])
                starved = sys.platform == "linux" and process.status() == psutil.STATUS_RUNNING
                idle += POLL if used == last and not starved else 0
                last = used
                if used - start > cpu_seconds:
                    raise Stopped("time", f"it was still running after {cpu_seconds:g} s of processor time")
                if idle > self.limits.idle_seconds:
                    raise Stopped("time", f"it slept or waited for more than {self.limits.idle_seconds:g} s")
                if process.memory_info().rss > self.limits.memory or process.num_threads() > MAX_THREADS:
                    raise self.out_of_memory()
                if overfull(self.scratch, self.limits.disk):
                    raise Stopped("output", f"it wrote more than {self.limits.disk // MB} MB or {MAX_FILES} files")

    def out_of_memory(self) -> Stopped:
        return Stopped("memory", f"it needed more than {self.limits.memory // MB} MB of memory")

    def end(self) -> None:
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)  # its own group, which can't be reused before the wait
        self.process.kill()
        self.process.wait()
        self.courier.submit(close_pipes, self.process)
        self.courier.shutdown(wait=False)
        with suppress(RecursionError):  # folders nested without end
            self.temporary.cleanup()


def close_pipes(process: subprocess.Popen[bytes]) -> None:
    for pipe in filter(None, (process.stdin, process.stdout)):
        with suppress(OSError):
            pipe.close()


def overfull(scratch: Path, limit: int) -> bool:
    size, count, folders = 0, 0, [str(scratch)]
    while folders and size <= limit and count <= MAX_FILES:
        with suppress(OSError), os.scandir(folders.pop()) as entries:  # the child may delete as we count
            for entry in entries:
                size, count = size + entry.stat(follow_symlinks=False).st_size, count + 1
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return size > limit or count > MAX_FILES


def hand_over(scratch: Path, user: str) -> list[int]:
    """Give the scratch copy to `user`, and return that account's user and group ids."""
    import pwd

    account = pwd.getpwnam(user)
    for path in (scratch, *scratch.rglob("*")):
        os.chown(path, account.pw_uid, account.pw_gid)
    return [account.pw_uid, account.pw_gid]


def confinement_gaps(user: str | None = None) -> list[str]:
    """What this system can't confine, found by trying."""
    with Sandbox(Path(__file__).with_name("channel.py"), user=user) as box:
        return box.unconfined

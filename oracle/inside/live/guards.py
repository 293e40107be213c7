"""Keeps a copy that runs in the user's own process from harming it. This guards against accidents, not attacks."""

import builtins
import io
import os
import signal
import sys
import threading
from collections.abc import Container, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from types import FrameType
from typing import Any

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
REFUSED = {
    *("os.remove", "os.rename", "os.rmdir", "os.truncate", "os.link", "os.symlink", "os.chmod", "os.chown"),
    *("os.chdir", "os.fork", "os.exec", "os.posix_spawn", "subprocess.Popen", "socket.connect", "sqlite3.connect"),
}
_thread = threading.local()


def is_guarded() -> bool:
    return getattr(_thread, "guarded", False)


def audit(event: str, arguments: tuple[Any, ...]) -> None:
    writes = event == "open" and isinstance(arguments[0], str | bytes | os.PathLike) and arguments[2] & WRITING
    if (event in REFUSED or (writes and arguments[0] != os.devnull)) and is_guarded():
        raise PermissionError(f"bellcheck does not let the code change anything outside itself ({event})")


@cache
def start_auditing() -> None:
    sys.addaudithook(audit)


@contextmanager
def files_kept() -> Iterator[None]:
    """What the code saves is discarded: it would overwrite the table that real training saved."""
    real_open, real_mkdir = builtins.open, os.mkdir

    def open(file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
        if is_guarded() and set(mode) & set("wax") and not isinstance(file, int):
            file, mode = os.devnull, mode.replace("x", "w")
        return real_open(file, mode, *arguments, **keywords)

    def mkdir(*arguments: Any, **keywords: Any) -> None:
        if not is_guarded():
            real_mkdir(*arguments, **keywords)

    start_auditing()
    with ExitStack() as undo:
        for owner, name, value in ((builtins, "open", open), (io, "open", open), (os, "mkdir", mkdir)):
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        undo.callback(setattr, _thread, "guarded", False)
        _thread.guarded = True
        yield


@contextmanager
def interrupts_deferred(files: Container[str]) -> Iterator[None]:
    """Ctrl-C acts at once in the user's code. In ours it waits, unless repeated, so that every patch is undone."""
    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    waiting: list[int] = []

    def handle(number: int, frame: FrameType | None) -> None:
        if waiting or (frame and frame.f_code.co_filename in files):
            raise KeyboardInterrupt
        waiting.append(number)

    signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if waiting:
        raise KeyboardInterrupt

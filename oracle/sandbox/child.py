"""The child process: confines itself, then answers requests. Run as a script, with no site-packages yet."""

import gc
import importlib.util
import os
import site
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import SourceFileLoader
from queue import SimpleQueue
from threading import Thread
from types import ModuleType
from typing import IO, Any

Message = dict[str, Any]


def mount(name: str, folder: str | None = None) -> None:
    """Make a package without running its `__init__`. With no folder, nothing can be imported from it."""
    package = sys.modules[name] = ModuleType(name)
    package.__path__ = [folder] if folder else []


def take_channel() -> tuple[IO[bytes], IO[bytes]]:
    """Move the pipes off the standard streams, so that input is empty and whatever is printed is discarded."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(nothing, standard)
    return requests, replies


def cache_bytecode(inside: str) -> None:
    """A confined process can't write bytecode, and some installers write none: every run would compile anew."""
    folders = [inside]
    gymnasium = importlib.util.find_spec("gymnasium")
    if gymnasium and gymnasium.origin:
        home = os.path.dirname(gymnasium.origin)
        if os.access(home, os.W_OK) and not os.path.isdir(os.path.join(home, "envs", "tabular", "__pycache__")):
            folders.append(home)  # hardly anyone imports that subpackage, so its cache marks a complete one
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for name in names:
                if name.endswith(".py"):
                    SourceFileLoader(name, os.path.join(parent, name)).get_code(name)
    sys.dont_write_bytecode = True


def listen(receive: Callable[[], Message], inbox: SimpleQueue[Message]) -> None:
    """Reading goes on during a request, so that even a hung child ends when its parent does."""
    try:
        while True:
            inbox.put(receive())
    finally:
        os._exit(0)


def failure(error: BaseException) -> Message:
    from traceback import format_exception

    kind = "memory" if isinstance(error, MemoryError) else "died"
    return {"stopped": kind, "detail": "".join(format_exception(error))[-4000:]}


def main() -> None:
    gc.set_threshold(100_000)  # recordings are many small objects, and looking them over took a seventh of the time
    requests, replies = take_channel()
    mount("bellcheck")
    mount("bellcheck.oracle")
    mount("bellcheck.oracle.sandbox", os.path.dirname(__file__))
    channel = import_module("bellcheck.oracle.sandbox.channel")
    inbox: SimpleQueue[Message] = SimpleQueue()
    try:
        setup = channel.receive(requests)
        sys.path += [entry for entry in setup["path"] if entry not in sys.path]
        cache_bytecode(setup["inside"])
        unconfined = import_module("bellcheck.oracle.sandbox.confine").confine(**setup["confine"])
        channel.send(replies, channel.encode({"reply": {"unconfined": unconfined}}))
        Thread(target=listen, args=(lambda: channel.receive(requests), inbox), daemon=True).start()

        mount("bellcheck.oracle.inside", setup["inside"])
        handle = import_module("bellcheck.oracle.inside.server").handle
        site.setquit()  # scripts call `exit()`
        os.chdir(setup["folder"])
        sys.path.insert(0, setup["folder"])  # only now, lest a `random.py` there shadow what the handler imports
        sys.argv = [setup["name"]]
        while True:
            channel.send(replies, channel.encode({"reply": handle(inbox.get())}))
    except BaseException as error:
        channel.send(replies, channel.encode(failure(error)))
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()

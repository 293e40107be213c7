"""Answers the parent's requests. A request's `do` names a function, which gets the program and the other keys."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from .program import Program

ADAPTER = Path("bellcheck_adapter.py")
_programs: list[Program] = []


def answer(program: Program, request: dict[str, Any]) -> dict[str, Any]:
    arguments = dict(request)
    module, _, function = arguments.pop("do").rpartition(".")
    return getattr(import_module(f".{module}", __package__), function)(program, **arguments)


def handle(request: dict[str, Any]) -> dict[str, Any]:
    """The confined child's entry, in the scratch copy's folder."""
    if not _programs:
        _programs.append(Program(Path(sys.argv[0]), ADAPTER if ADAPTER.exists() else None))
    return answer(_programs[0], request)

"""A researcher's own function, given as FILE::NAME. The file is trusted: it runs in this process, unconfined."""

import inspect
import sys
import traceback
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from . import rules
from .errors import InputError


def load_function(source: str) -> Callable[..., Any]:
    """Runs FILE as a module, with its folder on the import path, and returns its function NAME."""
    file, separator, name = source.rpartition("::")
    if not (file and separator and name):
        raise InputError(f"{source!r} does not name a function: write FILE::NAME, as in my_rule.py::update")
    if not (path := Path(file).expanduser()).is_file():
        raise InputError(f"there is no file {file!r}")
    module = _run(path.resolve())
    if not callable(function := getattr(module, name, None)):
        own = [k for k, v in vars(module).items() if inspect.isfunction(v) and v.__module__ == module.__name__]
        raise InputError(f"{file} has no function {name!r}; it defines {', '.join(own) or 'none'}")
    return function


def load_rule(source: str | Callable[..., Any]) -> Callable[..., Any]:
    """A function or FILE::NAME, checked to take the arguments of `rules.q_learning`."""
    rule = source if callable(source) else load_function(str(source))
    parameters = list(inspect.signature(rules.q_learning).parameters)
    try:
        inspect.signature(rule).bind(*parameters)
    except (TypeError, ValueError) as error:
        name = getattr(rule, "__name__", "the rule")
        raise InputError(f"{name} must take ({', '.join(parameters)}) and return the new estimate: {error}") from None
    return rule


def describe_failure(error: BaseException, file: str) -> str:
    """The exception in one line, with the last line of `file` that it passed through."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return f"{type(error).__name__}: {error}" + (f" ({Path(file).name}, line {lines[-1]})" if lines else "")


def _run(path: Path) -> ModuleType:
    module = ModuleType(f"_own_{path.stem}")  # never `__main__`, nor the name of an installed module
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look their module up
    sys.path.insert(0, str(path.parent))
    try:
        loader = SourceFileLoader(module.__name__, str(path))
        exec(loader.source_to_code(path.read_bytes(), str(path)), vars(module))  # no cached bytecode to go stale
    except (Exception, SystemExit) as error:
        raise InputError(f"{path.name} could not be loaded: {describe_failure(error, str(path))}") from error
    finally:
        sys.path.remove(str(path.parent))
    return module

"""The one way to compile: numba with a disk cache that is never stale, and that a read-only installation can lack."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
from numba.extending import overload, register_jitable

from . import rules

FEW = 8  # rows up to this length are handled without a loop
_INLINED: Any = {"forceinline": True, "error_model": "numpy", "_nrt": False}  # `_nrt` counts references to arrays
Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Callable[..., Any], *, variant: object = None, **options: Any) -> Any:
    """`numba.njit`, cached and free of the GIL. Closures over constants must pass those constants as `variant`.

    numba drops its cache when the function's own file changes, but not when a rule that it calls does. So the name
    under which it is stored carries a digest of all the source that it can reach.
    """
    digest = hashlib.sha256(repr((_fingerprint(function.__module__), variant)).encode()).hexdigest()
    function.__qualname__ = f"{function.__name__}_{digest[:16]}"
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True} | options
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the installation nor the user's cache folder can be written
        return numba.njit(**options)(function)


def inlined(function: Function) -> Function:
    """Lets compiled code call a function, at no cost. It stays plain Python too, and must not allocate arrays."""
    return register_jitable(**_INLINED)(function)


def _fingerprint(module: str) -> list[str]:
    """The source, code and numeric constants of a module, and of every module of this package that it draws on."""
    package, pending, found = __name__.partition(".")[0], [module], {}
    while pending:
        name = pending.pop()
        if name in found or name not in sys.modules:
            continue
        members = vars(sys.modules[name])
        loaded = [_as_loaded(value) for key, value in members.items() if key.isupper() or inspect.isfunction(value)]
        found[name] = f"{_source_digest(members.get('__file__'))}{loaded}"
        homes = (m.__name__ if inspect.ismodule(m) else getattr(m, "__module__", "") for m in list(members.values()))
        pending += [home for home in homes if str(home).startswith(f"{package}.")]
    return sorted(found.values())


def _as_loaded(value: object) -> object:
    """A number, or what a function does: its file may have been edited, or it replaced, since it was imported."""
    if isinstance(value, FunctionType):
        return value.__code__.co_code, value.__code__.co_names, [*map(_as_loaded, value.__code__.co_consts)]
    return value if isinstance(value, int | float) else None


@cache
def _source_digest(file: str | None) -> str:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest() if file else ""


@overload(rules.maximum, jit_options=_INLINED)
def _maximum(values: Any) -> Callable[..., Any]:
    def loop(values: Any) -> Any:
        best = values[0]
        for action in range(1, FEW):  # a loop of fixed length unrolls, whenever the row's own becomes known
            if action < len(values):
                best = values[action] if values[action] > best else best
        for action in range(FEW, len(values)):
            best = values[action] if values[action] > best else best
        return best

    return loop


for _rule in vars(rules).values():
    if isinstance(_rule, FunctionType) and _rule is not rules.maximum:
        inlined(_rule)

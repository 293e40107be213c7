"""Judges other people's code. Names load on first use, because pytest imports this package in every run."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .live import assert_correct, check
    from .testing import parametrize_with_checks
    from .verdict import Verdict

__all__ = ["Verdict", "assert_correct", "check", "parametrize_with_checks"]
_HOME = {"Verdict": "verdict", "assert_correct": "live", "check": "live", "parametrize_with_checks": "testing"}


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOME[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__

"""Schedules and users' rules as C functions, which the loop calls by address and so need not be recompiled for."""

import ctypes
import inspect
import math
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted
from numba.np.numpy_support import carray

from ..errors import InputError
from ..own_rules import describe_failure
from ..schedules import Schedule, evaluate
from . import layout as kind
from .layout import Rate
from .machine import call, pointer_to_doubles

TABULATED = 2**20  # values of a schedule that are looked up, not computed
_CLOCKS = {"n": kind.VISITS, "t": kind.STEPS, "episode": kind.EPISODES}
_FUNCTIONS = "abs", "exp", "log", "log2", "log10", "sqrt", "floor", "ceil", "sin", "cos"
_SOURCE: dict[str, Callable[..., str]] = (
    {op: f"({{}} {op} {{}})".format for op in ("+", "-", "*", "/", "%", "<", "<=", ">", ">=", "==", "!=", "and", "or")}
    | {op: f"np.{op}({{}})".format for op in _FUNCTIONS}
    | {"^": "np.power({}, {})".format, "min": "np.minimum({}, {})".format, "max": "np.maximum({}, {})".format}
    | {"neg": "(-{})".format, "if": "({1} if {0} else {2})".format, "pi": "np.pi".format}
    | {"number": lambda value: f"({float(value)!r})" if abs(value) < 1e308 else "np.inf"}
)
_DOUBLE, _WHOLE = ctypes.c_double, ctypes.c_int64
_RULE = ctypes.CFUNCTYPE(_DOUBLE, _DOUBLE, _DOUBLE, _DOUBLE, ctypes.POINTER(_DOUBLE), _WHOLE, _WHOLE, _DOUBLE)


class ScheduleCallback:
    """A schedule for the loop. A value outside [0, high] is an error only if a run gets that far."""

    def __init__(self, schedule: Schedule, name: str, reach: int, high: float = 1.0) -> None:
        self.schedule, self.name, self.high = schedule, name, high
        clocks = [_CLOCKS[clock] for clock in schedule.clocks]
        self.clock = kind.MIXED if len(clocks) > 1 else clocks[0] if clocks else kind.CONSTANT
        at = np.arange(1.0, 1 + (1 if self.clock in (kind.CONSTANT, kind.MIXED) else min(reach, TABULATED)))
        table = schedule(at, at, at)
        bad = np.flatnonzero(~((table >= 0) & (table <= high)))
        if bad.size and bad[0] == 0:
            self._refuse(1, 1, 1)
        self._table = table[: bad[0]] if bad.size else table
        runs_out = self.clock == kind.MIXED or (self.clock != kind.CONSTANT and len(self._table) < reach)
        self._function = _compiled_schedule(schedule) if runs_out else None

    def rate(self, last_step: int) -> Rate:
        address = self._function.address if self._function else 0
        return Rate(float(self._table[0]), self._table, address, self.high, last_step, np.zeros(3, np.int64))

    def check(self, rate: Rate) -> None:
        if rate.fault[0]:
            self._refuse(*rate.fault.tolist())

    def _refuse(self, n: int, t: int, episode: int) -> None:
        if self.high == 1:
            self.schedule.checked(self.name, n, t, episode)
        limits = "from 0 to 1" if self.high == 1 else "finite and at least 0"
        raise InputError(f"{self.name} must be {limits}, but at step {t} {self.schedule} is not")


@lru_cache(maxsize=256)
def _compiled_schedule(schedule: Schedule) -> Any:
    """The source is put together from the fixed pieces above and from floats: none of the user's text is in it."""
    source = evaluate(schedule.tree, _SOURCE, {clock: clock for clock in _CLOCKS})
    return numba.cfunc("f8(f8, f8, f8)", error_model="numpy")(eval(f"lambda n, t, episode: {source}", {"np": np}))


class RuleCallback:
    """A rule with the signature of `rules.q_learning`: called back in Python, or compiled if asked and able."""

    def __init__(self, rule: Callable[..., Any], try_compiling: bool) -> None:
        self._rule, self._error = rule, None
        self._in_python = _RULE(self._call)
        self.address = ctypes.cast(self._in_python, ctypes.c_void_p).value or 0
        self._compiled = _compiled_rule(rule, self.address) if try_compiling else None
        self.compiled = self._compiled is not None
        if self._compiled is not None:
            self.address = self._compiled.address

    def _call(self, estimate: float, reward: float, discount: float, row: Any, width: int, *rest: Any) -> float:
        try:
            return (
                math.nan if self._error else float(self._rule(estimate, reward, discount, np.array(row[:width]), *rest))
            )
        except BaseException as error:  # it cannot pass through compiled code
            self._error = error
            return math.nan

    def check(self) -> None:
        if self._error:
            file = getattr(getattr(self._rule, "__code__", None), "co_filename", "")
            name = getattr(self._rule, "__name__", "the rule")
            failure = describe_failure(self._error, file)
            raise InputError(f"{name} must return the new estimate, but gave {failure}") from self._error


def _compiled_rule(rule: Callable[..., Any], in_python: int) -> Any:
    plain = getattr(rule, "py_func", rule) if is_jitted(rule) else rule
    if not inspect.isfunction(plain):
        return None
    fast = numba.njit(boundscheck=True)(plain)

    def checked(
        estimate: float, reward: float, discount: float, row: int, width: int, action: int, alpha: float
    ) -> Any:
        try:  # the rule gets a copy, so that it cannot write to the table
            return fast(estimate, reward, discount, carray(pointer_to_doubles(row), width).copy(), action, alpha) + 0.0
        except Exception:
            return call(in_python, (estimate, reward, discount, row, width, action, alpha))  # which reports it

    with warnings.catch_warnings(action="ignore"):
        try:
            return numba.cfunc("f8(f8, f8, f8, i8, i8, i8, f8)")(checked)
        except Exception:  # numba covers a part of Python, and fails on the rest in many ways
            return None

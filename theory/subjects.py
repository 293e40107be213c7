"""The code that a researcher can replace, and the wrapper that lets theirs run on exact cases."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ..algorithms import bellman, rules
from ..algorithms.errors import InputError
from ..algorithms.mdp import MDP
from .case import Inapplicable

_HOMES = {
    "q_learning": (rules, "q_learning"),
    "sarsa": (rules, "sarsa"),
    "td0": (rules, "td0"),
    "operator": (bellman, "optimality_q"),
}
RULES = ("q-learning", "sarsa", "td0")


def reference(subject: str) -> Callable[..., Any]:
    return getattr(*_HOMES[subject])


def stand_ins(
    rule: Callable[..., Any] | None, rule_as: str | None, operator: Callable[..., Any] | None
) -> dict[str, Any]:
    """The caller's functions, by the subject that each replaces. A rule of five arguments is taken for TD(0)."""
    if rule_as is not None and rule is None:
        raise InputError(f"give the rule that is to stand in for {rule_as!r} too")
    if rule_as not in (None, *RULES):
        raise InputError(f"a rule can stand in for {', '.join(RULES)}, but not for {rule_as!r}")
    replaced = rule_as or ("td0" if _misfit(rule, "q_learning") and not _misfit(rule, "td0") else "q-learning")
    given = {replaced.replace("-", "_"): rule, "operator": operator}
    for subject, function in given.items():
        if function is not None and (problem := _misfit(function, subject)):
            raise InputError(problem)
    return {subject: OwnCode(function) for subject, function in given.items() if function is not None}


def kind_of(function: Callable[..., Any]) -> str:
    """By its arguments, "rule" or "operator"."""
    return "rule" if _misfit(function, "operator") or not _misfit(function, "q_learning") else "operator"


def _misfit(function: Any, subject: str) -> str | None:
    parameters = list(inspect.signature(reference(subject)).parameters)
    try:
        inspect.signature(function).bind(*parameters)
    except (TypeError, ValueError) as error:
        return f"{getattr(function, '__name__', repr(function))} must take ({', '.join(parameters)}): {error}"
    return None


@dataclass
class OwnCode:
    """Calls a function on fractions or symbols. One that needs floats, as `np.exp` does, gets floats."""

    function: Callable[..., Any]
    takes_fractions: bool = True

    def __call__(self, *arguments: Any) -> Any:
        if any(getattr(argument, "free_symbols", None) for argument in arguments):
            return self._on_symbols(arguments)
        try:
            result = self.function(*map(_copy if self.takes_fractions else _as_floats, arguments))
        except Exception:  # a real fault happens again on floats
            result, self.takes_fractions = self.function(*map(_as_floats, arguments)), False
        shape = arguments[0].shape if isinstance(arguments[0], MDP) else ()
        if result is None or np.shape(result) != shape:
            wanted = f"a table of shape {shape}" if shape else "the new estimate, a single number"
            raise TypeError(f"the function must return {wanted}, not {result!r}")
        return np.frompyfunc(_as_number, 1, 1)(result)

    def _on_symbols(self, arguments: tuple[Any, ...]) -> Any:
        import sympy

        try:
            return sympy.sympify(self.function(*map(_copy, arguments)), strict=True)
        except Exception:
            raise Inapplicable("the function can't take symbols (`rules.maximum` can, where `max` can't)") from None


def _copy(argument: Any) -> Any:
    return argument.copy() if isinstance(argument, np.ndarray) else argument


def _as_floats(argument: Any) -> Any:
    if isinstance(argument, MDP):
        return argument.as_float()
    if isinstance(argument, np.ndarray):
        return argument.astype(float)
    return float(argument) if isinstance(argument, Fraction) else argument


def _as_number(value: Any) -> Fraction | float:
    if isinstance(value, Fraction | int):
        return Fraction(value)
    if not math.isfinite(value):
        raise ArithmeticError(f"the function returned {value}")
    return float(value)

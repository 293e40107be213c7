"""Numbers and lists as they read in a sentence."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

from ..algorithms.schedules import Schedule

_SYMBOLS = {"alpha": "α", "epsilon": "ε", "q0": "Q₀", "lam": "λ"}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def figure(value: float, digits: int = 3) -> str:
    """0.0123, 1,230 or 1.23×10⁹."""
    if not math.isfinite(value):
        return "undefined" if math.isnan(value) else "∞" if value > 0 else "−∞"
    if value == 0 or 1e-4 <= abs(value) < 1e6:
        rounded = float(f"{value:.{digits}g}")
        return f"{rounded:z,.12g}".replace("-", "−")
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    mantissa = f"{float(mantissa):g}×".replace("-", "−")
    return f"{'' if mantissa == '1×' else mantissa}{power_of_ten(int(exponent))}"


def slope(value: float) -> str:
    return f"{value:z.2f}".replace("-", "−")


def power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(_RAISED)


def percent(share: float) -> str:
    """Never rounds a part to all or to none."""
    return "over 99.9%" if 0.9995 <= share < 1 else f"{figure(100 * share)}%"


def setting(name: str, value: Any) -> str:
    """A learner's option, such as "λ = 0.5"."""
    if isinstance(value, Real):
        value = f"{float(value):.12g}"
    elif not isinstance(value, str | Schedule):
        value = getattr(value, "__name__", "as given")
    return f"{_SYMBOLS.get(name, name.replace('_', ' '))} = {value}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[str]) -> str:
    *first, last = list(items) or ["none"]
    return f"{', '.join(first)} and {last}" if first else last

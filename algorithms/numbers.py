"""Numbers as people write them, and as bellcheck writes them back."""

import math
import re
from fractions import Fraction
from typing import Any

from .errors import InputError

LONGEST = 400  # characters; with the three-digit exponent, this keeps every number cheap to hold exactly
MAX_DIGITS = 4000
_DECIMAL = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?"
_NUMBER = re.compile(rf"([+-]?)\s*(?:(\d+)\s+(?=\d+\s*/))?({_DECIMAL})(?:\s*/\s*({_DECIMAL}))?\s*(%?)", re.ASCII)
_TYPOGRAPHY = str.maketrans(
    {"−": "-", "–": "-", "⁄": "/", "\xa0": " ", "\u202f": " "}
    | {"½": " 1/2", "⅓": " 1/3", "⅔": " 2/3", "¼": " 1/4", "¾": " 3/4", "⅛": " 1/8"}
)


def parse_number(text: str, what: str = "the value") -> Fraction:
    """The exact value of `0.8`, `-1e-3`, `4/5`, `1 1/2`, `½` or `80%`."""
    match = _NUMBER.fullmatch(text.translate(_TYPOGRAPHY).strip()) if len(text) <= LONGEST else None
    if not match or not Fraction(match[4] or 1):
        raise InputError(f"{what} is {text[:40]!r}, which is not a number such as 0.8 or 4/5")
    sign, whole, top, bottom, percent = match.groups()
    value = Fraction(top) / Fraction(bottom) if bottom else Fraction(top)
    if whole or percent:
        value = (int(whole or 0) + value) / (100 if percent else 1)
    if value > 10**150:
        raise InputError(f"{what} is {text[:40]!r}, which is beyond the limit of 1e150")
    return -value if sign == "-" else value


def to_fraction(value: Any, what: str = "the value") -> Fraction:
    """The fraction that a number stands for: 0.1 is 1/10, and 0.33333333333333337 is 1/3."""
    if isinstance(value, Fraction):
        return value
    if isinstance(value, int):
        return Fraction(value)
    if isinstance(value, str):
        return parse_number(value, what)
    try:
        number = float(value)
        written = Fraction(repr(number))
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{what} is {value!r:.40}, which is not a finite number") from None
    if float(f"{number:.13g}") == number:
        return written
    simple = written.limit_denominator(10**5)  # spreadsheets keep 15 digits
    return simple if math.isclose(simple, number, rel_tol=5e-15) else written


def unit_interval(value: Any, what: str) -> Fraction:
    """A number that must lie between 0 and 1, such as γ, λ or ε."""
    number = to_fraction(value, what)
    if not 0 <= number <= 1:
        raise InputError(f"{what} must be between 0 and 1, not {value}")
    return number


def first_gamma(*choices: Any) -> Any:
    """The first γ that was given. None is assumed: the wrong one would give plausible, wrong values."""
    for gamma in choices:
        if gamma is not None:
            return gamma
    raise InputError("the model has no γ of its own; give one with --gamma")


def to_json(value: Any) -> str | float:
    """Exact values are strings such as "14/17"; others are JSON numbers."""
    return str(value) if isinstance(value, Fraction) else float(value) + 0.0  # adding 0.0 turns −0.0 into 0.0


def short_enough(value: Any) -> Any:
    """The value, unless it is a fraction that further steps would take too long on."""
    if isinstance(value, Fraction) and max(abs(value.numerator), value.denominator).bit_length() > MAX_DIGITS * 3.32:
        raise InputError(f"the fractions grow past the limit of {MAX_DIGITS:,} digits; take fewer steps")
    return value

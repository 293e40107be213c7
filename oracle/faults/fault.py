"""A fault, kept as data."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Fault:
    """`meaning` completes "The code …". `slips` are wrong variants of the reference rule that count as this fault."""

    id: str
    meaning: str
    example: str
    remedy: str
    slips: tuple[Any, ...] = ()
    severity: Literal["fault", "note"] = "fault"

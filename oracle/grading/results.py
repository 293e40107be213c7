"""What marking gives, as plain data: a part's result, and a submission's."""

import hashlib
import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..verdict import Outcome
from .assignment import Assignment, Part


@dataclass(frozen=True)
class Result:
    """Plain data. `points` is None where a person must decide. `feedback` reveals only what the part allows;
    `explanation`, `reason`, `faults` and `details` (the verdict as JSON) reveal all."""

    verdict: Outcome
    points: float | None
    reason: str
    feedback: str
    explanation: str
    file: str = ""
    obstacle: str = ""
    faults: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    def dumps(self) -> str:
        return json.dumps(vars(self))

    @staticmethod
    def loads(text: str | bytes) -> "Result":
        return Result(**json.loads(text))


@dataclass(frozen=True)
class Marked:
    """One submission against every part of an assignment, as its author may see it."""

    assignment: Assignment
    results: list[Result]
    notes: list[str] = field(default_factory=list)
    work: str = ""  # a digest of what was handed in

    @property
    def verdict(self) -> Outcome:
        return overall(result.verdict for result in self.results)

    @property
    def points(self) -> float | None:
        return total(result.points for result in self.results)

    @property
    def unconfined(self) -> list[str]:
        return sorted({what for result in self.results for what in result.details.get("unconfined", [])})

    @property
    def text(self) -> str:
        parts = zip(self.assignment.parts, self.results, strict=True)
        blocks = [f"{part.name}: {score(result.points, part.points)}\n{result.feedback}" for part, result in parts]
        return "\n\n".join([*blocks, *self.notes, f"Total: {score(self.points, self.assignment.points)}"])

    def to_json(self) -> dict[str, Any]:
        parts, subjects = [], []
        for part, result in zip(self.assignment.parts, self.results, strict=True):
            shown = {key: getattr(result, key) for key in ("verdict", "points", "file", "obstacle", "feedback")}
            shown |= {} if part.feedback == "verdict" else {"faults": result.faults}
            parts.append({"name": part.name, "algorithm": part.algorithm, "out_of": part.points} | shown)
            subjects += [revealed(subject, part) for subject in result.details.get("subjects", [])]
        scores = {"verdict": self.verdict, "points": self.points, "out_of": self.assignment.points}
        return scores | {"seed": self.assignment.seed, "parts": parts, "subjects": subjects, "notes": self.notes}


def revealed(subject: dict[str, Any], part: Part) -> dict[str, Any]:
    if part.feedback == "all":
        return subject
    findings = [finding | {"message": ""} for finding in subject["findings"] if part.feedback == "cause"]
    reason = subject["reason"] if subject["verdict"] == "unchecked" else ""
    return subject | {"counterexample": None, "checks": [], "findings": findings, "reason": reason}


def overall(verdicts: Iterable[str]) -> Outcome:
    outcomes = set(verdicts)
    return "fail" if "fail" in outcomes else "pass" if outcomes == {"pass"} else "unchecked"


def total(points: Iterable[float | None]) -> float | None:
    """None until every part has a mark: a sum of the rest would count the missing part as zero."""
    marks = list(points)
    return None if None in marks else math.fsum(filter(None, marks))


def number(value: float | None) -> str:
    return "" if value is None else f"{value + 0.0:.6f}".rstrip("0").rstrip(".")


def score(points: float | None, out_of: float) -> str:
    return f"not marked yet, out of {number(out_of)}" if points is None else f"{number(points)} of {number(out_of)}"


def unchecked(obstacle: str, reason: str) -> Result:
    return Result("unchecked", None, reason, reason, reason, obstacle=obstacle)


def digest(*items: Any) -> str:
    """Stored in grades.csv and in the names of kept results, so it must never change."""
    return hashlib.sha256(repr(items).encode(errors="replace")).hexdigest()[:32]

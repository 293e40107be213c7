"""What bellcheck says about someone's code, as plain data."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Outcome = Literal["pass", "fail", "unchecked"]
EXIT_CODES: dict[Outcome, int] = {"pass": 0, "fail": 1, "unchecked": 3}


@dataclass(frozen=True)
class Finding:
    """A fault or a note. In a notebook, `line` counts within `cell`; `file` is set where it is not the one checked."""

    id: str
    message: str
    severity: Literal["fault", "note"] = "fault"
    line: int | None = None
    cell: int | None = None
    file: str | None = None


@dataclass(frozen=True)
class Check:
    """One thing that was looked at. A skipped check says why in `detail`."""

    id: str
    status: Literal["pass", "fail", "skipped"]
    cases: int = 0
    detail: str = ""


@dataclass(frozen=True)
class Counterexample:
    """A smallest failing case: `data` for programs, and a titled table that can be redone by hand."""

    data: dict[str, Any]
    title: str
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Subject:
    """One judged piece of code. `obstacle` names, for grouping, what left it unchecked; `adapter` is the way out."""

    name: str
    algorithm: str | None
    verdict: Outcome
    reason: str
    findings: list[Finding] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    counterexample: Counterexample | None = None
    obstacle: str | None = None
    adapter: str | None = None

    @property
    def faults(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "fault"]

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"counterexample": self.counterexample and self.counterexample.data}


@dataclass(frozen=True)
class Verdict:
    """The judgement of one file or object. `unjudged` lists the other learners and planners seen in it."""

    path: str
    seed: int
    subjects: list[Subject]
    unjudged: list[str] = field(default_factory=list)
    unconfined: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> Outcome:
        outcomes = {subject.verdict for subject in self.subjects}
        return "fail" if "fail" in outcomes else "pass" if outcomes == {"pass"} else "unchecked"

    def to_json(self) -> dict[str, Any]:
        subjects = [subject.to_json() for subject in self.subjects]
        return asdict(self) | {"verdict": self.verdict, "subjects": subjects}

    def __bool__(self) -> bool:
        """Only a pass is true, so that `assert check(f)` can fail."""
        return self.verdict == "pass"

    def __str__(self) -> str:
        from .text import render

        return render(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        from .notebooks import as_html

        return as_html(self)

"""Chooses which of the code's candidates to judge, and as what."""

from dataclasses import replace

from ..algorithms.errors import InputError
from . import planners
from .catalogue import ALGORITHMS
from .faults import FAULTS
from .learners import finding as learners
from .learners.failures import adapter_for
from .sandbox import Stopped
from .session import Candidate, Session
from .verdict import Subject

FAMILIES = {"learner": learners, "planner": planners}


def validate(algorithm: str | None, allow: tuple[str, ...]) -> None:
    if algorithm is not None and algorithm not in ALGORITHMS:
        raise InputError(f"no algorithm is called {algorithm!r}; choose from {', '.join(sorted(ALGORITHMS))}")
    for id in allow:
        if id not in FAULTS:
            raise InputError(f"no fault is called {id!r}; choose from {', '.join(sorted(FAULTS))}")


def meant_as(algorithm: str, found: list[Candidate], entry: bool) -> list[Candidate]:
    """The candidates that the author meant as this algorithm, by the strongest sign that any of them gives."""
    whole = [candidate for candidate in found if not candidate.part]
    related = [c for c in whole if c.claim is None or algorithm in ALGORITHMS[c.claim].includes]
    tiers = (
        lambda: [c for c in whole if c.claim == algorithm],
        lambda: [c for c in related if c.hint == algorithm] if len({c.hint for c in related}) > 1 else [],
        lambda: [c for c in related if len(whole) > 1 and c.is_a(algorithm)],
        lambda: [c for c in found if c.claim == algorithm],
        lambda: [c for c in related if c.hint == algorithm],
        lambda: [c for c in found if ALGORITHMS[algorithm].family == "planner" and not c.claim and c.is_a(algorithm)][
            -1:
        ],
        lambda: [c for c in related if c.hint is None and not any(c.is_a(id) for id in ALGORITHMS if len(related) > 1)],
        lambda: whole[-1:] if len(whole) == 1 or entry else [],
        lambda: [c for c in found if not whole and c.claim in (None, algorithm)][:1],
    )
    return next(filter(None, (tier() for tier in tiers)), [])


def judge(session: Session, allow: tuple[str, ...] = ()) -> tuple[list[Subject], list[str]]:
    """The subjects, and the names of the learners and planners that were left unjudged."""
    algorithm, entry = session.algorithm, session.entry
    own = ALGORITHMS[algorithm].family if algorithm else None
    skipped = "learner" if own != "learner" and planners.only_plans(session) else None
    found = {name: [] if name == skipped else family.candidates(session) for name, family in FAMILIES.items()}
    everything = [candidate for family in found.values() for candidate in family]
    named = {
        family: [c for c in members if entry is None or entry == c.name or set(entry.split(".")) <= set(c.names)]
        for family, members in found.items()
    }
    pool = [candidate for family in named.values() for candidate in family]
    if algorithm and own:
        chosen = meant_as(algorithm, named[own], entry is not None)
    else:
        chosen = [c for c in pool if not c.part] or [c for c in pool if c.claim != "epsilon-greedy"] or pool
    subjects = [allowed(verdict_on(candidate, algorithm), allow) for candidate in chosen]
    left = [c for c in everything if not c.part and not any(c is judged for judged in chosen)]
    unjudged = [f"{c.name} ({ALGORITHMS[c.claim].title})" if c.claim else c.name for c in left]
    return subjects or [nothing_found(algorithm, entry)], unjudged


def verdict_on(candidate: Candidate, algorithm: str | None) -> Subject:
    """A hang costs only the subject that hangs."""
    try:
        return candidate.judge(algorithm)
    except Stopped as stopped:
        return Subject(
            candidate.name, algorithm or candidate.claim, "unchecked", stopped.message, obstacle=stopped.kind
        )


def nothing_found(algorithm: str | None, entry: str | None) -> Subject:
    what = ALGORITHMS[algorithm].title if algorithm else "a learner or a planner"
    reason = f"{entry or 'nothing in the file'} {'could not' if entry else 'could'} be recognised as {what}"
    adapter = (planners.adapter_for if algorithm in planners.SIGNATURES else adapter_for)(algorithm)
    return Subject(
        entry or "(nothing found)", algorithm, "unchecked", reason, obstacle="nothing-found", adapter=adapter
    )


def allowed(subject: Subject, allow: tuple[str, ...]) -> Subject:
    """The subject with the allowed faults turned into notes."""
    if not any(finding.id in allow for finding in subject.faults):
        return subject
    findings = [replace(f, severity="note") if f.id in allow else f for f in subject.findings]
    findings.sort(key=lambda finding: finding.severity == "note")
    if findings[0].severity == "fault":
        first_stays = findings[0] == subject.findings[0]
        return replace(
            subject,
            findings=findings,
            reason=findings[0].message,
            counterexample=subject.counterexample if first_stays else None,
        )
    checks = [
        replace(check, status="pass", detail="allowed") if check.status == "fail" else check for check in subject.checks
    ]
    return replace(
        subject,
        verdict="pass",
        reason="its only faults are allowed",
        findings=findings,
        checks=checks,
        counterexample=None,
    )

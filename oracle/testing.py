"""A verdict as pytest's tests, one for each check."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import pytest

from ..algorithms.errors import InputError
from .live import check
from .verdict import Check, Verdict


@dataclass(frozen=True, repr=False)
class Outcome:
    """One check of one subject. Calling it passes, fails or skips the running test."""

    verdict: Verdict  # of that subject alone
    check: Check

    def __repr__(self) -> str:
        return f"{self.verdict.subjects[0].name}-{self.check.id}"

    def __call__(self, subject: Any = None) -> None:
        __tracebackhide__ = True
        if self.check.status == "fail":
            pytest.fail(str(self.verdict), pytrace=False)
        if self.check.status == "skipped":
            pytest.skip(self.check.detail)


def outcomes(verdict: Verdict) -> Iterator[Outcome]:
    """Whatever is not a pass fails at least one test, so that code which went unchecked never looks right."""
    for subject in verdict.subjects:
        checks = list(subject.checks)
        if subject.verdict != "pass" and not any(found.status == "fail" for found in checks):
            checks.append(Check("checked" if subject.verdict == "unchecked" else subject.faults[0].id, "fail"))
        yield from (Outcome(replace(verdict, subjects=[subject], unjudged=[]), found) for found in checks)


def parametrize_with_checks(
    subjects: Any, algorithm: str | None = None, *, allow: Iterable[str] = (), seed: int = 0
) -> pytest.MarkDecorator:
    """Decorate `def test(subject, check): check(subject)` to get one test for each check of each subject.

    `subjects` is anything that `check` takes, or a list of such things and of pairs (subject, algorithm).
    """
    allow = (allow,) if isinstance(allow, str) else tuple(allow)
    cases = []
    for entry in subjects if isinstance(subjects, list | tuple) else [subjects]:
        subject, meant = entry if isinstance(entry, tuple) else (entry, algorithm)
        found = outcomes(check(subject, meant, allow=allow, seed=seed))
        cases += [pytest.param(subject, outcome, id=repr(outcome)) for outcome in found]
    if not cases:
        raise InputError("parametrize_with_checks was given nothing to check")
    return pytest.mark.parametrize(("subject", "check"), cases)

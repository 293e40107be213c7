"""Every claim, with its method, cases and witnesses."""

from collections import Counter

from ...theory.catalogue import FALSE_ALARM, verify
from ...theory.claim import Result
from ..content import Section, Table
from ..experiment import Budget
from ..wording import count, figure, listed

THEORY = (
    "A symbolic check is a proof for all values. An exact one computes in fractions, on generated cases. A pathwise "
    "one asserts an inequality that is true on every sample path. A statistical one has a computed chance of a false "
    f"alarm, under {figure(FALSE_ALARM)} for all of them together. Passing generated cases is evidence, not proof. A "
    "witness is an executed case in which the claim fails once a hypothesis is dropped.",
)


def tour(budget: Budget) -> Section:
    return from_results(verify(seed=budget.seed, progress=budget.progress))


def from_results(results: list[Result]) -> Section:
    statuses = Counter(result.status for result in results)
    cases, witnesses = sum(r.cases for r in results), sum(len(r.witnesses) for r in results)
    answer = f"{statuses['holds']} of {count(len(results), 'claim')} held, on {count(cases, 'case')}."
    for status in sorted(statuses.keys() - {"holds"}):
        answer += f" {status.capitalize()}: {listed(r.claim.id for r in results if r.status == status)}."
    answer += f" {witnesses} executed witnesses show where they stop holding."
    rows = [(r.claim.id, r.status, ", ".join(r.methods), r.cases, len(r.witnesses), r.claim.statement) for r in results]
    table = Table("claims", "", ("claim", "status", "methods", "cases", "witnesses", "statement"), rows)
    facts = {"claims": {result.claim.id: result.status for result in results}}
    return Section("Does the theory check out?", answer, tables=[table], theory=THEORY, claims=results, facts=facts)

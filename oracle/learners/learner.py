"""A learner that has been found and can be driven, and what a first look says it is."""

from dataclasses import dataclass
from functools import cached_property

from ..catalogue import ALGORITHMS, REFERENCES
from ..session import Message
from .diagnosis import Account, Evidence, as_reference, candidates, identify, suits
from .layout import Layout, Take
from .trial import Shot, Trial, evidence_from

MOST_STEPS = 4000  # in an environment whose episodes can't be hastened


@dataclass
class Learner:
    """`survey` is the run by which it was found. `own_world` says whether the environment is the file's choice."""

    name: str
    trial: Trial
    layout: Layout
    survey: Shot
    take: Take
    outline: Message
    own_world: bool

    @cached_property
    def surveyed(self) -> list[Evidence]:
        return evidence_from([self.survey], self.layout)

    def identified(self, first: list[str], faulty: bool) -> Account | None:
        return next(filter(None, (identify(evidence, first, faulty) for evidence in self.surveyed)), None)

    def is_a(self, algorithm: str) -> bool:
        looks = ((evidence, loose) for loose in (False, True) for evidence in self.surveyed)
        return algorithm in REFERENCES and any(as_reference(algorithm, evidence, loose) for evidence, loose in looks)

    def taken_for(self, claim: str | None, hint: str | None) -> str:
        """The algorithm to judge it as. A claim holds it to that, or to what the name may fairly stand for."""
        said = [claim, *ALGORITHMS[claim].includes] if claim else [hint] if hint else []
        first = [id for id in said if suits(id, self.surveyed[0])]
        if claim and self.is_a(claim):
            return claim
        account = self.identified(first, faulty=True)
        if claim:
            return account.algorithm if account and account.algorithm in first else (first or said)[0]
        account = account or (self.identified([], faulty=True) if first else None)
        return account.algorithm if account else (first or candidates(self.surveyed[0]))[0]

"""The runs made of one learner as one algorithm, and what can be read from them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..catalogue import ALGORITHMS, ONE_STEP
from ..locate import Place, Statement, blame
from ..verdict import Counterexample, Finding, Subject
from . import failures
from .diagnosis import Account, Evidence, identify
from .learner import MOST_STEPS, Learner
from .notes import course_rewards
from .picks import picks
from .trial import MIXED, NEGATIVE, PINS, TIES, Shot, evidence_from, script

STEPS = 160
TIE_RUNS = 5
AT_EPISODE_ENDS = {
    *("bootstrap-past-terminal", "truncation-as-terminal", "terminal-update-skipped"),
    *("episode-boundary-leak", "trace-not-reset"),
}


@dataclass(frozen=True)
class Charge:
    """A fault, with the case that shows it."""

    finding: Finding
    case: Counterexample | None = None


def with_implied_epsilon(evidence: Evidence, may_be_greedy: bool) -> Iterator[Evidence]:
    """For code that holds no ε: the evidence with ε = 0 if it is always greedy, and with ε = 1 if it mostly is not."""
    choices = [pick for recording in evidence.recordings for pick in picks(recording)]
    explored = sum(pick.explores for pick in choices)
    implied = [0.0] * (may_be_greedy or not explored) + [1.0] * (2 * explored > len(choices))
    for epsilon in () if any("epsilon" in pick.step.settings for pick in choices) else implied:
        yield replace(
            evidence, recordings=[replace(r, pins=r.pins | {"epsilon": epsilon}) for r in evidence.recordings]
        )


def outweighs(wrong: Account | None, right: Account | None) -> bool:
    """Where missing entries are taken as unknown, a right account may hold only by passing over most updates."""
    if not (wrong and wrong.slip and right) or wrong.slip.vague or right.evidence.steps[0].before.blank is not None:
        return False
    ends_unseen = wrong.fault is not None and wrong.fault.id in AT_EPISODE_ENDS and not right.fit.terminal
    return wrong.fit.informative > (1 if ends_unseen else 2) * right.fit.informative


class Hearing:
    """`probes` are runs in scripted worlds. `own` holds the run in the code's own environment, if it has one."""

    def __init__(self, learner: Learner, algorithm: str) -> None:
        self.learner, self.algorithm, self.trial = learner, algorithm, learner.trial
        self.way, self.take = learner.trial.way, learner.take
        self.pins = PINS | ALGORITHMS[algorithm].pins if learner.survey.pins else {}
        self.notes: list[Finding] = []
        self.probes = self.probe()
        unfloored = {role: value for role, value in self.pins.items() if role != "epsilon-floor"}  # so that ε may fall
        self.own = [self.at_home("own", unfloored)] if learner.own_world else []
        self.read: dict[tuple[int, ...], tuple[list[Shot], list[Evidence]]] = {}

    @property
    def can_cut(self) -> bool:
        """Our own loop can't tell code with traces or windows of a time limit, unless it takes that flag."""
        told = "roles" not in self.way or "truncated" in [*self.way["roles"].values(), *self.way.get("fields", ())]
        return told or self.algorithm in ONE_STEP

    def probe(self) -> list[Shot]:
        cuts, seed = self.can_cut, self.trial.session.seed + 1
        mixed, negative = script(seed, MIXED, 10 * STEPS, 0.2, cuts), script(seed, NEGATIVE, 10 * STEPS, 0.08, cuts)
        ends = 0 if self.take["scripted"] else 6
        shots = [
            self.trial.shoot("probe", STEPS, self.pins, mixed, seed=1, listing=True),
            self.trial.shoot("probe", STEPS, self.pins, negative, seed=2, ends=ends, most=MOST_STEPS // 4),
        ]
        if self.algorithm == "expected-sarsa" and self.take["scripted"]:
            pins = self.pins | {role: 0.8 for role in ("epsilon", "epsilon-floor") if role in self.pins}
            shots += [self.trial.shoot("probe", len(TIES), pins, TIES, seed=10 + n) for n in range(TIE_RUNS)]
        return shots

    def at_home(self, world: str, pins: dict[str, float]) -> Shot:
        most = MOST_STEPS // 4 if self.algorithm == "dyna-q" else MOST_STEPS
        return self.trial.shoot(world, 2 * STEPS, pins, seed=3, ends=6, most=most)

    @property
    def shots(self) -> list[Shot]:
        return self.probes + self.own

    @property
    def binding(self) -> list[Shot]:
        """The runs in which the code has to be right, whatever it was written for."""
        return self.own or self.probes

    @property
    def listing(self) -> list[Statement]:
        return self.probes[0].reply["listing"]

    @property
    def only_updates(self) -> bool:
        """Whether the actions are ours, and so say nothing of its policy."""
        return self.way["loop"] == "transitions" and not self.way.get("act")

    def evidence(self, shots: list[Shot]) -> list[Evidence]:
        key, rewards = tuple(map(id, shots)), self.trial.session.course.rewards
        if key not in self.read:
            found = evidence_from(shots, self.learner.layout)
            self.read[key] = shots, [course_rewards(evidence, rewards) for evidence in found] if rewards else found
        return self.read[key][1]

    def account(self, shots: list[Shot]) -> Account | None:
        """A right account under any reading of missing entries, or else a wrong one."""
        accounts = []
        for evidence in self.evidence(shots):
            account = identify(evidence, [self.algorithm], faulty=True)
            if self.algorithm == "expected-sarsa" and not self.is_right(account):
                implied = with_implied_epsilon(evidence, self.only_updates)
                account = next(filter(self.is_right, (identify(seen, [self.algorithm]) for seen in implied)), account)
            if self.is_right(account) and not any(outweighs(earlier, account) for earlier in accounts):
                return account
            accounts.append(account)
        return next(filter(None, accounts), None)

    def is_right(self, account: Account | None) -> bool:
        return account is not None and not account.fault and account.algorithm == self.algorithm

    def finding(self, id: str, message: str, cues: tuple[str, ...] = (), start: Place | None = None) -> Finding:
        start = start or (self.take["writers"][0] if self.take["writers"] else self.take)["place"]
        return Finding(id, message, **blame(self.listing, start or self.take.get("defined"), cues))

    def unchecked(self, obstacle: str, reason: str) -> Subject:
        return failures.unchecked(self.learner.name, self.algorithm, obstacle, reason)

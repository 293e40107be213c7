"""The verdict on one learner that can be driven."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

from ..catalogue import ALGORITHMS
from ..locate import Place, blame
from ..verdict import Check, Counterexample, Finding, Subject
from . import failures, formula
from .behaviour import OTHER_POLICY, Behaviour
from .choice import Accusation
from .diagnosis import Account, Evidence, identify, nearest_miss, readings, suits
from .fit import Fit, fit
from .learner import MOST_STEPS, Learner
from .notes import course_rewards, notes_for
from .parameters import check_parameters
from .reading import ON_STATES, WHOLE_EPISODE, Reading
from .shrink import Search, smallest_case
from .trial import MIXED, NEGATIVE, TIES, Shot, evidence_from, pins_for, script
from .worked import lay_out

STEPS = 160
AT_EPISODE_ENDS = {
    "bootstrap-past-terminal",
    "truncation-as-terminal",
    "terminal-update-skipped",
    "episode-boundary-leak",
    "trace-not-reset",
}
NO_REFERENCE = re.compile(
    r"(?i)importance|kappa|priorit|tree_?backup|replay|feature|tiling|hysteretic|momentum|retrace"
)
REWRITES_REWARD = re.compile(r"(?i)\b(r|rew\w*) *(==|!=|<|>|[-+]=|[-+] *\d)|\b(r|rew\w*) *= *(-?\d|.* if )|shap")


@dataclass(frozen=True)
class Fault:
    """A finding, with the check that it fails."""

    check: str
    finding: Finding
    case: Counterexample | None = None


def judge(learner: Learner, algorithm: str) -> Subject:
    return Hearing(learner, algorithm).verdict()


class Hearing:
    def __init__(self, learner: Learner, algorithm: str) -> None:
        self.learner, self.algorithm, self.trial = learner, algorithm, learner.trial
        self.pins = pins_for(algorithm) if learner.survey.pins else {}
        self.driven = self.trial.way["loop"] not in ("file", "own")
        self.shots: list[Shot] = []
        self.notes: list[Finding] = []

    def gather(self) -> None:
        seed, take = self.trial.session.seed, self.learner.take
        cuts = not self.driven or self.algorithm in formula.RIGHT or "truncated" in self.trial.way["roles"].values()
        slow = {} if take["scripted"] else {"ends": 6, "most": MOST_STEPS // 4}
        for n, (rewards, ending) in enumerate(((MIXED, 0.2), (NEGATIVE, 0.08))):
            moves = script(seed + 1, rewards, 10 * STEPS, ending, cuts)
            self.shots.append(
                self.trial.shoot("probe", STEPS, self.pins, moves, seed=n + 1, listing=not n, **(slow if n else {}))
            )
        for n in range(5 if self.algorithm == "expected-sarsa" and take["scripted"] else 0):
            pins = self.pins | {role: 0.8 for role in ("epsilon", "epsilon-floor") if role in self.pins}
            self.shots.append(self.trial.shoot("probe", len(TIES), pins, TIES, seed=10 + n))
        if self.learner.own_world:
            pins = {role: value for role, value in self.pins.items() if role != "epsilon-floor"}  # so that ε may fall
            self.shots.append(self.trial.shoot("own", 2 * STEPS, pins, seed=3, ends=8, most=MOST_STEPS))

    def evidence(self, shots: list[Shot]) -> list[Evidence]:
        rewards = self.trial.session.course.rewards
        found = evidence_from(shots, self.learner.layout)
        return [course_rewards(evidence, rewards) for evidence in found] if rewards else found

    def account(self, shots: list[Shot]) -> Account | None:
        """A right account under any reading of missing entries, or else a wrong one."""
        accounts = []
        for evidence in self.evidence(shots):
            account = identify(evidence, [self.algorithm], faulty=True)
            if account and not account.fault and account.algorithm == self.algorithm:
                return account
            accounts.append(account)
        return next(filter(None, accounts), None)

    def verdict(self) -> Subject:
        self.gather()
        if ended := self.unfinished():
            return ended
        if self.algorithm == "epsilon-greedy":
            return self.conclude(None, [])
        if fault := self.broken_table():
            return self.conclude(None, [fault])
        account = self.in_its_setting(self.account(self.shots))
        if account is None:
            return self.unexplained()
        fault = self.wrong_rule(account) or self.wrong_claim(account)
        if fault and (obstacle := self.doubt(account)):
            return obstacle
        return self.conclude(account, [fault] if fault else [])

    def unfinished(self) -> Subject | None:
        """A crash within training is never a pass. In a probe's world it may be the probe's doing."""
        learner = self.learner
        for shot in self.shots[-1:] if learner.own_world else self.shots:
            failure = shot.reply["failures"][-1] if shot.reply["failures"] else None
            if (
                failure
                and failure["statement"] == learner.take["statement"]
                and failures.in_training(failure, shot.take, learner.outline)
            ):
                if failures.is_own_fault(failure, self.trial.way["loop"] == "file", False, learner.outline):
                    return failures.crashed(learner.name, self.algorithm, failure, learner.outline)
                return failures.obstructed(learner.name, self.algorithm, failure, learner.outline)
        return None

    def finding(self, id: str, message: str, cues: tuple[str, ...] = (), start: Place | None = None) -> Finding:
        writers = self.learner.take["writers"]
        start = start or (writers[0]["place"] if writers else self.learner.take["place"])
        return Finding(id, message, **blame(self.shots[0].reply["listing"], start, cues))

    def broken_table(self) -> Fault | None:
        """Faults of the table itself, which would make any rule look wrong."""
        evidence = self.evidence(self.shots[-1:] if self.learner.own_world else self.shots)
        tables = [table for shot in self.shots[:1] if shot.take for table in shot.take["tables"]]
        steps = [step for found in evidence[:1] for recording in found.recordings for step in recording.steps]
        made = (r"^(self\.)?{} *=.*", r"zeros|full|ones|array\(|fromkeys|\] *\*")
        made = (made[0].format(re.escape(self.learner.layout.paths[0][-1])) + f"({made[1]})", made[1])
        values = [value for step in steps for value in step.changes.values()]
        if any(table["shared"] for table in tables) and any(
            len(write.changes) > 1 for s in steps for write in s.writes
        ):
            return Fault(
                "update-rule",
                self.finding(
                    "shared-rows", "the table's rows are one object, so an update to one state changes them all", made
                ),
            )
        if any(table["integer"] for table in tables):
            return Fault(
                "update-rule",
                self.finding(
                    "integer-table", "the table holds integers, so every update is cut to a whole number", made
                ),
                self.first_case(),
            )
        for n, step in enumerate(steps, 1):
            for write in step.writes:
                if bad := [
                    v
                    for cell, v in write.changes.items()
                    if math.isnan(v) or (math.isinf(v) and cell[1:] == (step.state, step.action))
                ]:
                    message = f"at step {n} the table gets the value {bad[0]}"
                    return Fault("update-rule", self.finding("not-finite", message, (r"/ *[\w(]",), write.place))
        if (
            len(values) > 40
            and all(map(float.is_integer, values))
            and "alpha" in self.shots[0].effective
            and not self.account(self.shots)
        ):
            return Fault(
                "update-rule",
                self.finding("integer-table", "every update is cut to a whole number", (r"\bint\(|//", *made)),
                self.first_case(),
            )
        return None

    def in_its_setting(self, account: Account | None) -> Account | None:
        """Where the probes found something wrong, ask whether the code had to be right there."""
        if account and not account.fault:
            return account
        if not self.learner.own_world:
            return account
        if account and account.slip and (not account.slip.of_setting or self.is_general(account)):
            if (
                fit(
                    self.evidence(self.shots[-1:])[0].recordings,
                    account.fit.reading,
                    account.evidence.spare,
                    account.fit.free,
                )
                or account.evidence.reshaped
            ):
                return account
        own = self.account(self.shots[-1:])
        if account and account.slip and account.slip.changes.get("at_terminal") == "overwritten" and self.is_certain():
            own = replace(account, fault=None, slip=None)
        if not own and not account:
            own = self.account([self.trial.shoot("real", 2 * STEPS, {}, seed=4, ends=8, most=MOST_STEPS)])
            own = own if own and not own.fault else None
        if own and not own.fault and own.algorithm == self.algorithm:
            why = f": elsewhere {account.slip.message}" if account and account.slip else ""
            self.notes.append(Finding("needs-its-own-setting", f"it is exact on its own environment only{why}", "note"))
        return own or account

    def is_general(self, account: Account) -> bool:
        """Whether the code at fault takes its environment, or its transition, as an argument."""
        take = self.learner.take
        in_loop = account.fault is not None and account.fault.id in AT_EPISODE_ENDS
        return (
            (take["takes_env"] and take["made"])
            or (not in_loop and any(w["takes_reward"] for w in take["writers"]))
            or (take["takes_env"] and not in_loop)
        )

    def is_certain(self) -> bool:
        """Whether, tied to one environment, it always meets the same outcome after a pair."""
        take = self.trial.shoot("real", 2 * STEPS, self.pins, seed=4).take
        outcomes = {(*map(repr, step["move"][:4]),) for step in take["steps"]} if take else set()
        return not self.learner.take["takes_env"] and len({outcome[:2] for outcome in outcomes}) == len(outcomes)

    def wrong_rule(self, account: Account) -> Fault | None:
        if account.algorithm != self.algorithm:
            message = f"this is a right {ALGORITHMS[account.algorithm].title}, not {ALGORITHMS[self.algorithm].title}"
            miss = nearest_miss(self.algorithm, account.evidence) if suits(self.algorithm, account.evidence) else None
            case = None if miss is None else self.case(miss.reading, None, account)
            return Fault(
                "update-rule", self.finding("wrong-algorithm", message, (r"\ba?max\b|gamm?a|discount|γ",)), case
            )
        if not (account.fault and account.slip):
            return None
        evidence = account.evidence
        miss = fit(evidence.recordings, account.right, evidence.spare, account.fit.free).mismatch
        id, message = account.fault.id, account.slip.message
        episodes = [episode for recording in evidence.recordings for episode in recording.learning_episodes]
        if id == "next-action-not-taken" and all(len({step.action for step in episode}) == 1 for episode in episodes):
            id, message = (
                "state-not-advanced",
                "the next action is never made the current one, so the first is taken again and again",
            )
        place = miss and miss[1].place
        if miss and place and miss[1].simulated and place["line"] == (miss[1].step.writes[0].place or {}).get("line"):
            place = place["via"]  # the same line makes the real update rightly, so its caller is at fault
        finding = self.finding(id, message, account.slip.cues, place)
        return Fault(
            "episode-ends" if id in AT_EPISODE_ENDS else "update-rule",
            finding,
            self.case(account.right, account.slip, account),
        )

    def wrong_claim(self, account: Account) -> Fault | None:
        """A right rule that is not the one that the code or the course names."""
        reading, take, evidence = account.fit.reading, self.learner.take, account.evidence
        if reading.n == WHOLE_EPISODE and not reading.mixed:
            said = (
                take["names"]
                if any(re.search("(?i)first|every|visit", name) for name in take["parameters"])
                else take["names"] + take["prose"][:1]
            )
            claims = set(re.findall(r"(first|every)[-_ ]?visit", " ".join(said).lower()))
            if len(claims) == 1 and not fit(
                evidence.recordings, replace(reading, visits=min(claims)), evidence.spare, account.fit.free
            ):
                message = f"it says {min(claims)}-visit, but uses the returns of {'every visit' if reading.visits == 'every' else 'first visits only'}"
                return Fault(
                    "update-rule",
                    self.finding("wrong-visit", message, (r"^if .*\bin\b",)),
                    self.case(replace(reading, visits=min(claims)), None, account),
                )
        if self.algorithm == "n-step-sarsa" and "n" in self.shots[0].effective and abs(reading.n - self.pins["n"]) == 1:
            message = f"with n = {self.pins['n']} each return covers {reading.n} rewards"
            return Fault(
                "update-rule",
                self.finding("wrong-n-step-window", message, (r"\bn\b",)),
                self.case(replace(reading, n=int(self.pins["n"])), None, account),
            )
        if self.trial.session.course.rewards and account.reshapes:
            return Fault(
                "update-rule",
                self.finding(
                    "course-convention",
                    "its rewards are not those that the assignment requires",
                    (REWRITES_REWARD.pattern,),
                ),
            )
        if self.algorithm in ON_STATES[:2] and evidence.on_actions and evidence.declared("epsilon"):
            return Fault(
                "update-rule",
                self.finding(
                    "wrong-algorithm",
                    f"this is a control method on action values, not {ALGORITHMS[self.algorithm].title}",
                ),
            )
        return None

    def doubt(self, account: Account | None) -> Subject | None:
        """Reasons why a fault that was seen may not be the code's."""
        name, way = self.learner.name, self.trial.way
        if leaned := [module for shot in self.shots for module in shot.reply["leaned_on"]]:
            return failures.unchecked(
                name, self.algorithm, "missing-module", f"its results depend on {leaned[0]}, which is missing"
            )
        if way.get("inline") and not (self.learner.take.get("nested") and self.algorithm in formula.RIGHT):
            return failures.unchecked(
                name,
                self.algorithm,
                "no-environment",
                "its moves are part of its loop, so its steps and episodes could not be followed",
            )
        if account and account.fault and account.fault.id == "wrong-planning-update" and (unusual := self.unusual()):
            return failures.unchecked(
                name, self.algorithm, "unclear", f"its planning is not plain Dyna-Q's, but {unusual}"
            )
        if way.get("guessed") and not account:
            return failures.unchecked(
                name,
                self.algorithm,
                "not-driven",
                "its parameters' names do not say which is which, and no order of them gives a right update",
            )
        return None

    def unexplained(self) -> Subject:
        """No account fits. That is a fault only where the code's constants are known, and it claims nothing unusual."""
        name, found = (
            self.learner.name,
            self.evidence(self.shots[-1:] if self.learner.own_world else self.shots),
        )
        misses = [
            nearest_miss(self.algorithm, evidence) if suits(self.algorithm, evidence) else None for evidence in found
        ]
        miss = misses[0] if misses and None not in misses else None
        if miss is None or not miss.mismatch or self.fits_too_little(found):
            return failures.unchecked(
                name, self.algorithm, "too-little-seen", "too few updates were seen to judge its rule"
            )
        evidence, move = found[0], miss.mismatch[1]
        computes = formula.computed(evidence, move.step.terminated) if self.algorithm in formula.RIGHT else None
        if obstacle := self.doubt(None) or (not computes and self.may_be_right(evidence, miss)):
            return obstacle
        message = "its update departs from the rule"
        if computes:
            right = formula.RIGHT[self.algorithm]
            right = f"{right.partition(' + αγ')[0]} on a terminal step" if move.step.terminated else right
            message = f"it computes {computes}, where the rule is {right}"
        finding = self.finding("wrong-update", message, (), move.place)
        return self.conclude(
            None,
            [
                Fault(
                    "update-rule",
                    finding,
                    self.case(miss.reading, None, Account(self.algorithm, miss, miss.reading, evidence)),
                )
            ],
        )

    def fits_too_little(self, found: list[Evidence]) -> bool:
        return any(
            fit(e.recordings, reading, e.spare)
            for e in found
            for reading in readings(self.algorithm, e)
            if not reading.batch
        )

    def unusual(self) -> str | None:
        texts = (statement["text"].partition("#")[0] for statement in self.shots[0].reply["listing"])
        word = next(filter(None, map(NO_REFERENCE.search, texts)), None)
        return word and f"it seems to be a variant ({word[0]}) for which bellcheck has no reference"

    def may_be_right(self, evidence: Evidence, miss: Fit) -> Subject | None:
        lines = [statement["text"] for statement in self.shots[0].reply["listing"]]
        reading, why = miss.reading, None
        if unusual := self.unusual():
            why = unusual
        elif (reading.n > 1 or reading.family == "dyna") and any(map(REWRITES_REWARD.search, lines)):
            why = "it may be rewriting rewards, in a way that could not be followed"
        elif reading.n == 1 and fit(evidence.recordings, reading, evidence.spare, "alpha", any_schedule=True):
            why = (
                "every update goes towards the right target, by step sizes that follow no schedule that bellcheck knows"
            )
        elif not (evidence.has_alpha or reading.n == WHOLE_EPISODE or evidence.gammas):
            why = "neither its α nor its γ could be found"
        elif (
            miss.mismatch
            and miss.mismatch[1].step.last
            and reading.n == 1
            and len(miss.mismatch[1].observed) > 1
            and reading.family == "returns"
        ):
            why = "what it does to its table between episodes could not be followed"
        elif self.trial.way.get("inline"):
            why = "its moves are part of its loop, so they could only be inferred"
        elif self.learner.layout.rows and not self.learner.layout.double:
            why = "its states are encoded in a way that could not be confirmed"
        return (
            failures.unchecked(
                self.learner.name, self.algorithm, "unclear", f"its updates do not match the textbook's, but {why}"
            )
            if why
            else None
        )

    def case(self, right: Reading, slip: Any, account: Account) -> Counterexample | None:
        spare = account.evidence.spare
        if (
            self.trial.session.shrink
            and self.learner.take["made"]
            and self.pins
            and not account.fit.free
            and not account.reshapes
        ):
            if found := smallest_case(Search(self.trial, right, slip, self.pins, spare)):
                return found
        cases = (lay_out(recording, right, spare, smallest=False) for recording in account.evidence.recordings[::-1])
        return next(filter(None, cases), None)

    def first_case(self) -> Counterexample | None:
        evidence = self.evidence(self.shots)[0]
        right = next(readings(self.algorithm, evidence, any_rhythm=True))
        return next(filter(None, (lay_out(r, right, evidence.spare, False) for r in evidence.recordings)), None)

    def conclude(self, account: Account | None, faults: list[Fault]) -> Subject:
        """Make the remaining checks. Each is independent of the rule, but needs a table that could be followed."""
        wanted, checks = ALGORITHMS[self.algorithm].checks, []
        failed = {fault.check for fault in faults}
        if account and not faults:
            notes, fault = notes_for(self.trial, account, self.pins)
            self.notes += notes
            faults += [Fault("episode-ends", self.finding("bootstrap-past-terminal", fault))] if fault else []
            failed = {fault.check for fault in faults}
        counts = account.fit if account else None
        if "update-rule" in wanted:
            checks.append(
                Check("update-rule", "fail" if "update-rule" in failed else "pass", counts.informative if counts else 1)
            )
            ends = counts.terminal + counts.cut if counts else 0
            status = "fail" if "episode-ends" in failed else "pass" if ends else "skipped"
            checks.append(
                Check(
                    "episode-ends",
                    status,
                    ends,
                    "" if ends or status == "fail" else "no update at an episode's end was confirmed",
                )
            )
        for id, run in (("parameters", lambda: self.parameters(account)), ("action-choice", self.action_choice)):
            if id in wanted:
                check, accusation = (
                    run()
                    if account or self.algorithm == "epsilon-greedy"
                    else (Check(id, "skipped", detail="the rule could not be followed"), None)
                )
                checks.append(check)
                if accusation and not (faults and accusation.id in ("parameter-ignored", faults[0].finding.id)):
                    start = self.learner.take["place"] if id == "action-choice" else None
                    faults.append(Fault(id, self.finding(accusation.id, accusation.message, accusation.cues, start)))
        return self.subject(checks, faults)

    def subject(self, checks: list[Check], faults: list[Fault]) -> Subject:
        name = self.learner.name
        if faults:
            findings = [fault.finding for fault in faults]
            return Subject(name, self.algorithm, "fail", findings[0].message, findings, checks, faults[0].case)
        if not any(check.status == "pass" for check in checks):
            return failures.unchecked(name, self.algorithm, "too-little-seen", checks[0].detail)
        reason = f"{checks[0].cases} {'choices' if self.algorithm == 'epsilon-greedy' else 'updates'} agree with {ALGORITHMS[self.algorithm].title}"
        return Subject(name, self.algorithm, "pass", reason, self.notes, checks)

    def parameters(self, account: Account) -> tuple[Check, Accusation | None]:
        roles = [role for role in ("alpha", "gamma", "lambda") if role in self.pins] + ["initial-value"]
        if self.chooses() and not any(map(OTHER_POLICY.search, self.learner.outline["words"])):
            roles += ["epsilon"] * ("epsilon" in self.pins)
        return check_parameters(self.trial, account, self.pins, roles, self.shots[0].reply["listing"])

    def chooses(self) -> bool:
        """Whether the actions are the code's own choice."""
        way = self.trial.way
        given = "policy" in way and way["policy"] != "own"
        return (
            "action-choice" in ALGORITHMS[self.algorithm].checks
            and not given
            and (way["loop"] in ("file", "own", "memory") or bool(way.get("act")))
        )

    def action_choice(self) -> tuple[Check, Accusation | None]:
        if not self.chooses() or not self.learner.layout.width:
            return Check("action-choice", "skipped", detail="it does not choose its own actions"), None
        return Behaviour(self.trial, self.pins, self.learner.outline, self.trial.way["loop"] != "choices").check()

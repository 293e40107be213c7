"""Puts a fault of the rule or of the table into words, with its line and its case."""

import math
import re
from dataclasses import replace

from ..catalogue import ALGORITHMS
from ..faults.slips import Slip
from ..verdict import Counterexample
from . import formula
from .diagnosis import Account, Evidence, nearest_miss, readings, suits
from .fit import Fit, fit
from .hearing import Charge, Hearing
from .reading import WHOLE_EPISODE, Reading
from .worked import lay_out

MAKES_TABLE = r"zeros|full|ones|array\(|fromkeys|defaultdict|\] *\*"
REWRITES_REWARD = (
    r"\b(r|rew\w*) *(==|!=|<|>|[-+]=|[-+] *(\d|[\w.]*(cost|penal|bonus)))|\b(r|rew\w*) *= *(-?\d|.* if )|shap(ing|ed)"
)
TESTS_VISIT = r"^if .*\bin\b"


def case(
    hearing: Hearing, right: Reading, evidence: Evidence, slip: Slip | None = None, shrink: bool = True
) -> Counterexample | None:
    """A shrunk case where the world can be scripted, or else the first step that goes wrong."""
    scriptable = shrink and hearing.trial.session.shrink and hearing.take["made"] and hearing.pins
    if scriptable:
        from .shrink import Search, smallest_case  # only a failure pays for importing Hypothesis

        if found := smallest_case(Search(hearing.trial, right, slip, hearing.pins, evidence.spare)):
            return found
    cases = (lay_out(recording, right, evidence.spare, smallest=False) for recording in evidence.recordings[::-1])
    return next(filter(None, cases), None)


def broken_table(hearing: Hearing) -> Charge | None:
    """Faults of the table itself, which would make any rule look wrong."""
    evidence, take = hearing.evidence(hearing.binding)[:1], hearing.probes[0].take
    steps = [step for found in evidence for recording in found.recordings for step in recording.steps]
    tables = take["tables"] if take else []
    made = (rf"^(self\.)?{re.escape(hearing.learner.layout.paths[0][-1])} *=.*({MAKES_TABLE})", MAKES_TABLE)
    if any(table["shared"] for table in tables) and any(len(w.changes) > 1 for step in steps for w in step.writes):
        message = "the table's rows are one object, so an update to one state changes them all"
        return Charge(hearing.finding("shared-rows", message, made))
    for n, step in enumerate(steps, 1):
        for place, value, cell in ((w.place, value, cell) for w in step.writes for cell, value in w.changes.items()):
            if math.isnan(value) or (math.isinf(value) and cell[1:] == (step.state, step.action)):
                message = f"at step {n} the table gets the value {value}"
                return Charge(hearing.finding("not-finite", message, (r"/ *[\w(]",), place))
    probed = hearing.evidence(hearing.probes)[:1]
    values = [
        v for found in probed for recording in found.recordings for s in recording.steps for v in s.changes.values()
    ]
    cut = len(values) > 40 and all(map(float.is_integer, values)) and "alpha" in hearing.probes[0].effective
    if probed and (any(table["integer"] for table in tables) or (cut and not hearing.account(hearing.probes))):
        right = next(readings(hearing.algorithm, probed[0], any_rhythm=True))
        message = "the table holds integers, so every update is cut to a whole number"
        return Charge(
            hearing.finding("integer-table", message, (*made[:1], r"\bint\(|//", *made)),
            case(hearing, right, probed[0]),
        )
    return None


def wrong_rule(hearing: Hearing, account: Account) -> Charge | None:
    evidence, shrink = account.evidence, not account.fit.free and not account.reshapes
    if account.algorithm != hearing.algorithm:
        message = f"this is a right {ALGORITHMS[account.algorithm].title}, not {ALGORITHMS[hearing.algorithm].title}"
        miss = nearest_miss(hearing.algorithm, evidence) if suits(hearing.algorithm, evidence) else None
        shown = None if miss is None else case(hearing, miss.reading, evidence, shrink=shrink)
        return Charge(hearing.finding("wrong-algorithm", message, (r"\ba?max\b|gamm?a|discount|γ",)), shown)
    if not (account.fault and account.slip):
        return None
    id, message = account.fault.id, account.slip.message
    episodes = [episode for recording in evidence.recordings for episode in recording.learning_episodes]
    if id == "next-action-not-taken" and all(len({step.action for step in episode}) == 1 for episode in episodes):
        id, message = (
            "state-not-advanced",
            "the next action is never made the current one, so the first is taken again and again",
        )
    miss = fit(evidence.recordings, account.right, evidence.spare, account.fit.free).mismatch
    move = miss[1] if miss else None
    place = move.place if move else None
    if move and place and move.simulated and place["line"] == (move.step.writes[0].place or {}).get("line"):
        place = place["via"]  # the same line makes the real update rightly, so its caller is at fault
    return Charge(
        hearing.finding(id, message, account.slip.cues, place),
        case(hearing, account.right, evidence, account.slip, shrink),
    )


def claimed_visits(hearing: Hearing) -> str | None:
    """First or every, if the code says which. Where a parameter chooses, its docstring may speak of either."""
    take = hearing.take
    switched = any(re.search("(?i)first|every|visit", name) for name in take["parameters"])
    said = " ".join(take["names"] + ([] if switched else take["prose"][:2]))
    claims = set(re.findall(r"(first|every)[-_ ]?visit", said.lower()))
    return claims.pop() if len(claims) == 1 else None


def wrong_claim(hearing: Hearing, account: Account) -> Charge | None:
    """A right rule that is not the one that the code or the course names."""
    reading, evidence = account.fit.reading, account.evidence
    visits = claimed_visits(hearing) if reading.n == WHOLE_EPISODE and not reading.mixed else None
    if visits and not fit(evidence.recordings, claimed := replace(reading, visits=visits), evidence.spare):
        used = "every visit" if reading.visits == "every" else "first visits only"
        message = f"it says {visits}-visit, but uses the returns of {used}"
        return Charge(hearing.finding("wrong-visit", message, (TESTS_VISIT,)), case(hearing, claimed, evidence))
    n = int(evidence.recordings[0].pins.get("n", 0))
    if hearing.algorithm == "n-step-sarsa" and n and abs(reading.n - n) == 1:
        finding = hearing.finding(
            "wrong-n-step-window", f"with n = {n} each return covers {reading.n} rewards", (r"\bn\b",)
        )
        return Charge(finding, case(hearing, replace(reading, n=n), evidence))
    if hearing.trial.session.course.rewards and account.reshapes:
        message = "its rewards are not those that the assignment requires"
        return Charge(hearing.finding("course-convention", message, (REWRITES_REWARD,)))
    if hearing.algorithm in ("td0", "td-lambda") and evidence.on_actions and evidence.declared("epsilon"):
        message = f"this is a control method on action values, not {ALGORITHMS[hearing.algorithm].title}"
        return Charge(hearing.finding("wrong-algorithm", message))
    return None


def wrong_update(hearing: Hearing, evidence: Evidence, miss: Fit, computes: str | None) -> Charge:
    """A fault that is in no catalogue."""
    assert miss.mismatch
    move, message = miss.mismatch[1], "its update departs from the rule"
    if computes:
        right = formula.RIGHT[hearing.algorithm]
        right = f"{right.partition(' + αγ')[0]} on a terminal step" if move.step.terminated else right
        message = f"it computes {computes}, where the rule is {right}"
    return Charge(hearing.finding("wrong-update", message, (), move.place), case(hearing, miss.reading, evidence))

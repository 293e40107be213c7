"""The verdict on one learner that can be driven."""

from ..catalogue import ALGORITHMS
from ..faults import FAULTS
from ..verdict import Check, Finding, Subject
from . import charges, doubts, failures, formula
from .behaviour import Behaviour, may_explore_otherwise
from .blame import Crash
from .choice import Accusation
from .diagnosis import Account, nearest_miss, readings, suits
from .fit import fit
from .hearing import AT_EPISODE_ENDS, Charge, Hearing
from .learner import Learner
from .notes import notes_for
from .parameters import check_parameters
from .reshaping import false_reward
from .setting import also_drops_bootstrap, in_its_setting
from .surveying import is_stuck
from .trial import Shot


def judge(learner: Learner, algorithm: str) -> Subject:
    hearing = Hearing(learner, algorithm)
    if ended := unfinished(hearing):
        return ended
    if algorithm == "epsilon-greedy":
        return doubts.about_choosing(hearing) or conclude(hearing, None, None)
    if charge := charges.broken_table(hearing):
        return conclude(hearing, None, charge)
    account = in_its_setting(hearing)
    if account is None:
        return unexplained(hearing)
    charge = charges.wrong_rule(hearing, account) or charges.wrong_claim(hearing, account)
    charge = charge or false_reward(hearing, account)
    doubt = doubts.about_driving(hearing, account) if charge else doubts.about_passing(hearing, account)
    return doubt or conclude(hearing, account, charge)


def unfinished(hearing: Hearing) -> Subject | None:
    """A crash within training is never a pass. A script's is its own if it happens with nothing changed too."""
    name, outline = hearing.learner.name, hearing.learner.outline

    def crash(shots: list[Shot]) -> Crash | None:
        found = (
            Crash(hearing.trial.session, outline, hearing.way, shot, failure)
            for shot in shots
            for failure in shot.reply["failures"]
            if failure["statement"] == hearing.take["statement"] and failures.in_training(failure, shot.take, outline)
        )
        return next(found, None)

    if not (probed := crash(hearing.binding)):
        return None
    if hearing.way["loop"] != "file":
        return probed.verdict(name, hearing.algorithm)
    untouched = crash([hearing.at_home("real", {})])
    shown = untouched or probed
    if failures.is_own_fault(shown.failure, untouched is not None, outline):
        return failures.crashed(name, hearing.algorithm, shown.failure, outline, shown.shot.take)
    return failures.obstructed(name, hearing.algorithm, probed.failure, outline)


def unexplained(hearing: Hearing) -> Subject:
    """No account fits: either too little was seen, or the fault is in no catalogue."""
    algorithm, found = hearing.algorithm, hearing.evidence(hearing.binding)
    if found and not suits(algorithm, found[0]):
        if algorithm == "double-q" and is_stuck(hearing.learner.survey, hearing.take):
            return failures.stuck(hearing.learner.name, algorithm, hearing.take)
        return hearing.unchecked("unclear", f"its tables are not those of {ALGORITHMS[algorithm].title}")
    likeliest = [*found[0].rewritings, found[0]] if found else []
    fits = (fit(e.recordings, right, e.spare) for e in likeliest + found[1:] for right in readings(algorithm, e))
    misses = [(seen, miss) for seen in likeliest if (miss := nearest_miss(algorithm, seen)) is not None]
    if not misses or any(result for result in fits if not result.reading.batch):
        return hearing.unchecked("too-little-seen", "too few updates were seen to judge its rule")
    seen, miss = max(misses, key=lambda pair: pair[1].informative)
    assert miss.mismatch
    computes = formula.computed(seen, miss.mismatch[1].step.terminated) if algorithm in formula.RIGHT else None
    doubt = doubts.about_driving(hearing, None) or (None if computes else doubts.about_mismatch(hearing, seen, miss))
    return doubt or conclude(hearing, None, charges.wrong_update(hearing, seen, miss, computes))


def conclude(hearing: Hearing, account: Account | None, charge: Charge | None) -> Subject:
    """Make the remaining checks. Each is independent of the rule, but needs a table that could be followed."""
    if account and not charge:
        notes, fault = notes_for(hearing.trial, account, hearing.pins)
        hearing.notes += notes
        charge = Charge(hearing.finding("bootstrap-past-terminal", fault)) if fault else None
    wanted = ALGORITHMS[hearing.algorithm].checks
    faults = [charge.finding] if charge else []
    if account and also_drops_bootstrap(hearing, account):
        slip = FAULTS["truncation-as-terminal"].slips[0]
        faults.append(hearing.finding("truncation-as-terminal", slip.message, slip.cues))
    checks = rule_checks(account, faults) if "update-rule" in wanted else []
    for id, run in {"parameters": parameters, "action-choice": action_choice}.items():
        if id in wanted:
            check, found = run(hearing, account)
            checks.append(check)
            if found and not (faults and found.id in ("parameter-ignored", faults[0].id)):  # one cause, said once
                start = hearing.take["place"] if id == "action-choice" else None
                faults.append(hearing.finding(found.id, found.message, found.cues, start))
    name, algorithm = hearing.learner.name, hearing.algorithm
    if faults:
        return Subject(name, algorithm, "fail", faults[0].message, faults, checks, charge.case if charge else None)
    if checks[0].status != "pass":
        return hearing.unchecked("too-little-seen", checks[0].detail)
    reason = f"{checks[0].cases} {'updates' if account else 'choices'} agree with {ALGORITHMS[algorithm].title}"
    return Subject(name, algorithm, "pass", reason, hearing.notes, checks)


def rule_checks(account: Account | None, faults: list[Finding]) -> list[Check]:
    at_ends = [fault.id in AT_EPISODE_ENDS for fault in faults]
    updates, ends = (account.fit.informative, account.fit.terminal + account.fit.cut) if account else (1, 0)
    rule = Check("update-rule", "pass" if all(at_ends) else "fail", updates)
    if ends or any(at_ends):
        return [rule, Check("episode-ends", "fail" if any(at_ends) else "pass", ends)]
    return [rule, Check("episode-ends", "skipped", detail="no update at an episode's end was confirmed")]


def chooses(hearing: Hearing) -> bool:
    """Whether the actions are the code's own choice."""
    way = hearing.way
    has_a_policy = way["loop"] in ("file", "own", "memory") or bool(way.get("act"))
    return has_a_policy and way.get("policy", "own") == "own" and hearing.learner.layout.width > 0


def parameters(hearing: Hearing, account: Account | None) -> tuple[Check, Accusation | None]:
    if account is None:
        return Check("parameters", "skipped", detail="the rule could not be followed"), None
    roles = [role for role in ("alpha", "gamma", "lambda", "epsilon") if role in hearing.pins] + ["initial-value"]
    controls = "action-choice" in ALGORITHMS[hearing.algorithm].checks and chooses(hearing)
    if not controls or may_explore_otherwise(hearing.listing):
        roles = [role for role in roles if role != "epsilon"]
    return check_parameters(hearing.trial, account, hearing.pins, roles, hearing.listing)


def action_choice(hearing: Hearing, account: Account | None) -> tuple[Check, Accusation | None]:
    if not chooses(hearing):
        detail = hearing.way.get("mute", "it does not choose its own actions")
        return Check("action-choice", "skipped", detail=detail), None
    if account is None and hearing.algorithm != "epsilon-greedy":
        return Check("action-choice", "skipped", detail="the rule could not be followed"), None
    learning = hearing.way["loop"] != "choices"
    return Behaviour(hearing.trial, hearing.pins, hearing.learner.outline, hearing.listing, learning).check()

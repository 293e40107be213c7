"""Reasons not to accuse code whose updates look wrong, and not to pass code whose updates look right."""

import re

from ..catalogue import ONE_STEP
from ..verdict import Subject
from .charges import REWRITES_REWARD
from .diagnosis import Account, Evidence
from .fit import Fit, fit
from .hearing import Hearing
from .reading import WHOLE_EPISODE, Reading

NO_REFERENCE = re.compile(
    r"(?i)importance|kappa|priorit|tree_?backup|replay|feature|tiling|hysteretic|momentum|retrace|\brho\b"
)
READS_A_COLUMN = re.compile(r"\[ *(:|\.\.\.) *,|\.T\b|\]\[(s|state|obs\w*)\]|, *(s|state|obs\w*)\]")


def lines(hearing: Hearing) -> list[str]:
    return [statement["text"].partition("#")[0] for statement in hearing.listing]


def unusual(hearing: Hearing) -> str | None:
    word = next(filter(None, map(NO_REFERENCE.search, lines(hearing))), None)
    return f"it seems to be a variant ({word[0]}) for which bellcheck has no reference" if word else None


def another_problem(hearing: Hearing) -> str | None:
    """Games and costs change what the right target is."""
    code = "\n".join(lines(hearing))
    if re.search(r"(?i)opponent|tic_?tac|self_?play|afterstate", code):
        return "it seems to play a game of two players"
    return (
        "it seems to minimise costs"
        if re.search(r"(?i)cost", code) and "argmin" in code and "argmax" not in code
        else None
    )


def takes_turns(hearing: Hearing) -> bool:
    """Whether its table's name is bound anew more than once in most steps, as a loop's variable is."""
    paths, steps = hearing.learner.layout.paths, hearing.take["steps"]
    rebound = [sum(w["replaced"] and tuple(w["table"]) in paths for w in step["writes"]) for step in steps]
    return sum(count > len(paths) for count in rebound) > sum(count == 1 for count in rebound)


def about_driving(hearing: Hearing, account: Account | None) -> Subject | None:
    """What was seen may come from how the code was run."""
    if leaned := [module for shot in hearing.shots for module in shot.reply["leaned_on"]]:
        return hearing.unchecked("missing-module", f"its results depend on {leaned[0]}, which is missing")
    if takes_turns(hearing):
        return hearing.unchecked("unclear", "one name stands for several tables in turn, which could not be told apart")
    followed = hearing.take.get("nested") and hearing.algorithm in ONE_STEP
    inferred = not account or (account.fault and account.fault.id in ("episode-boundary-leak", "state-not-advanced"))
    if hearing.way.get("inline") and (inferred or not followed):
        reason = "its moves are part of its loop, so its steps and episodes could not be followed"
        return hearing.unchecked("no-environment", reason)
    if hearing.way.get("guessed") and not account:
        reason = "its parameters' names do not say which is which, and no order of them gives a right update"
        return hearing.unchecked("not-driven", reason)
    if account and account.slip and account.slip.vague and account.fit.reading.plans and hearing.learner.layout.rows:
        return hearing.unchecked("unclear", "its states are encoded in a way that could not be confirmed")
    plainest = {"dyna-q": ("planning", 0), "n-step-sarsa": ("n", 1)}.get(hearing.algorithm, ("lambda", 0))
    if account and account.algorithm != hearing.algorithm and hearing.algorithm not in ONE_STEP:
        held = account.evidence.steps[0].settings
        if plainest[1] in held.get(plainest[0], []) + held.get("n", []) * (hearing.algorithm == "dyna-q"):
            return hearing.unchecked("too-little-seen", f"it was only seen with {plainest[0]} = {plainest[1]}")
    loose = account and (account.fit.reading.family == "dyna" if not account.slip else account.slip.vague)
    if why := another_problem(hearing) or (loose and unusual(hearing)):
        return hearing.unchecked("unclear", f"its updates do not match the textbook's, but {why}")
    return None


def about_choosing(hearing: Hearing) -> Subject | None:
    """A rule that only reads its table does not show which way round that is."""
    if hearing.way["loop"] == "choices" and any(map(READS_A_COLUMN.search, lines(hearing))):
        return hearing.unchecked("unclear", "it reads a column of its table, so its states may be the columns")
    return None


def may_rewrite(hearing: Hearing, evidence: Evidence) -> bool:
    seen = any(reward != step.raw[2] for step in evidence.steps for reward in step.rewards.values())
    return seen or any(re.search(REWRITES_REWARD, line, re.I) for line in lines(hearing))


def follows_no_schedule(evidence: Evidence, reading: Reading) -> bool:
    found = fit(evidence.recordings, reading, evidence.spare, "alpha", any_schedule=True)
    return bool(found) and len({round(estimates[0][0], 4) for _, estimates in found.solved if len(estimates) == 1}) > 2


def about_mismatch(hearing: Hearing, evidence: Evidence, miss: Fit) -> Subject | None:
    """With no slip or formula to explain it, a mismatch counts only where all else about the code is plain."""
    assert miss.mismatch
    reading, move = miss.reading, miss.mismatch[1]
    one_step = reading.family == "returns" and reading.n == 1
    reasons = {
        unusual(hearing): lambda: True,
        "it may be rewriting rewards, in a way that could not be followed": lambda: (
            (reading.n > 1 or reading.family == "dyna" or not evidence.has_alpha) and may_rewrite(hearing, evidence)
        ),
        "every update goes towards the right target, by step sizes that follow no known schedule": lambda: (
            reading.n == 1 and follows_no_schedule(evidence, reading)
        ),
        "its policy may be a softmax whose temperature could not be found": lambda: (
            reading.uses_epsilon and any("exp(" in line for line in lines(hearing)) and not evidence.declared("epsilon")
        ),
        "neither its α nor its γ could be found": lambda: (
            not (evidence.has_alpha or evidence.gammas or reading.n == WHOLE_EPISODE)
        ),
        "what it does to its table between episodes could not be followed": lambda: (
            one_step and move.step.last and len(move.observed) > 1
        ),
        "its moves are part of its loop, so they could only be inferred": lambda: hearing.way.get("inline"),
        "its states are encoded in a way that could not be confirmed": lambda: hearing.learner.layout.rows,
    }
    why = next((why for why, holds in reasons.items() if why and holds()), None)
    return hearing.unchecked("unclear", f"its updates do not match the textbook's, but {why}") if why else None


def about_passing(hearing: Hearing, account: Account) -> Subject | None:
    """Undiscounted code, beside an unused constant that looks like a discount under a name that we don't know."""
    unused = hearing.learner.outline["unused_rates"]
    if account.fit.reading.gamma == 1 and not account.evidence.gammas and unused:
        reason = f"it does not discount, and never uses {unused[0]}: if that is its γ, the discount is missing"
        return hearing.unchecked("unclear", reason)
    return None

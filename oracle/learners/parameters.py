"""Whether a learner uses what it is given: the same run, with one argument changed, must come out differently."""

import re

from ..locate import Statement
from ..verdict import Check
from .choice import Accusation
from .diagnosis import Account
from .fit import fit
from .picks import picks
from .recording import Recording
from .trial import MIXED, Shot, Trial, evidence_from, script

STEPS = 60
SYMBOLS = {"alpha": "α", "gamma": "γ", "lambda": "λ", "epsilon": "ε", "initial-value": "the initial value"}
OTHER = {"alpha": 0.7, "gamma": 0.55, "lambda": 0.2, "epsilon": 0.95, "initial-value": 2.0}
CUES = {
    "alpha": r"alpha|alfa|\blr\b|rate|step_?size|α",
    "gamma": "gamm?a|discount|γ",
    "lambda": "lam|λ|\\*=",
    "epsilon": "eps|ε|^if .*rand",
    "initial-value": "zeros|full|ones|defaultdict",
}


def outcome(shot: Shot) -> object:
    if not shot.take:
        return None
    steps = [(step["move"][1], [write["cells"] for write in step["writes"]]) for step in shot.take["steps"]]
    return steps, [table["initial"] for table in shot.take["tables"]]


def is_superseded(role: str, shot: Shot) -> bool:
    """Whether the code runs a schedule of its own under that role, which is its right."""
    steps = shot.take["steps"] if shot.take else []
    held = {value for step in steps for when in ("early", "late") for value in step.get(when, {}).get(role, [])}
    first, last = (step["early"].get(role, []) for step in (steps[0], steps[-1])) if steps else ([], [])
    decayed = OTHER[role] in first and OTHER[role] not in last
    return role in ("alpha", "epsilon") and (decayed or len(held - {OTHER[role], shot.pins.get(role)}) > 1)


def is_for_something_else(role: str, shot: Shot, listing: list[Statement]) -> bool:
    """A loop may take γ only to report returns, while the agent has its own."""
    writers = {name for writer in (shot.take or {}).get("writers", []) for name in writer["names"][:3]}
    takers = {(shot.take or {})["given"].get(role)} - {"__init__", "<driver>"}
    reads = [s for s in listing if s["function"] in takers and not s["text"].startswith("def ")]
    return (
        bool(takers)
        and not takers & writers
        and any(re.search(CUES[role], name, re.I) for s in reads for name in s["reads"])
    )


def would_show(role: str, base: Shot, trial: Trial, account: Account) -> bool:
    """Whether another value would have changed this run. On a sparse table γ may not yet matter, nor ε in a warm-up."""
    evidence = evidence_from([base], trial.layout)[:1] if trial.layout else []
    recordings = [recording for found in evidence for recording in found.recordings]
    if role == "epsilon":
        choices = [pick for recording in recordings for pick in picks(recording)]
        return len(choices) >= 20 and sum(pick.explores for pick in choices) < 0.4 * len(choices)
    seen = fit(recordings, account.fit.reading, account.evidence.spare, account.fit.free, any_schedule=True)
    discounts = seen.bootstrapped or (account.right.n > 1 and any(map(learns_from_later_rewards, recordings)))
    return {"gamma": discounts, "lambda": seen.spread}.get(role, seen.informative) > 0


def learns_from_later_rewards(recording: Recording) -> bool:
    """Whether an update was made once a reward had come after an episode's first step."""
    return any(
        step.reward and any(later.writes for later in episode[t:])
        for episode in recording.episodes
        for t, step in enumerate(episode[1:], 1)
    )


def check_parameters(
    trial: Trial, account: Account, pins: dict[str, float], roles: list[str], listing: list[Statement]
) -> tuple[Check, Accusation | None]:
    moves = script(trial.session.seed, MIXED, STEPS, ending=0.15)
    usual = {role: pins.get(role, 0.0) for role in roles}
    base = trial.shoot("probe", STEPS, pins, moves, arguments=usual)
    accepted = [
        role for role in roles if base.take and role in base.take["given"] and would_show(role, base, trial, account)
    ]
    if not accepted:
        return Check("parameters", "skipped", detail="it was given no α, γ, ε or λ whose use could be seen"), None
    for role in accepted:
        other = trial.shoot("probe", STEPS, pins, moves, arguments=usual | {role: OTHER[role]})
        if (
            outcome(other) == outcome(base)
            and not is_superseded(role, other)
            and not is_for_something_else(role, other, listing)
        ):
            values = f"{usual[role]:g} and with {OTHER[role]:g}"
            message = f"{SYMBOLS[role]} is accepted but not used: the run is the very same with {values}"
            return Check("parameters", "fail", len(accepted)), Accusation("parameter-ignored", message, (CUES[role],))
    return Check("parameters", "pass", len(accepted)), None

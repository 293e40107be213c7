"""The conditions under which a right rule is right."""

from dataclasses import replace

from ..verdict import Finding
from .diagnosis import Account, Evidence
from .fit import fit
from .reading import WHOLE_EPISODE
from .recording import Step
from .trial import ENDS_ANYWHERE, MIXED, TERMINATES, Trial, evidence_from, script

STEPS = 60


def note(id: str, message: str) -> Finding:
    return Finding(id, message, "note")


def lacks_mask(trial: Trial, account: Account, pins: dict[str, float]) -> bool:
    """Whether terminal steps bootstrap. To see it without planting values, episodes are ended on ordinary states."""
    reading = account.fit.reading
    if reading.n == WHOLE_EPISODE or not trial.layout or trial.way.get("inline"):
        return False
    if not trial.way.get("ends", True):
        return True
    moves = script(trial.session.seed, MIXED, STEPS, ending=0.2, cuts=False)
    moves = [[move, reward, ENDS_ANYWHERE if end == TERMINATES else end] for move, reward, end in moves]
    evidence = evidence_from([trial.shoot("probe", STEPS, pins, moves, seed=5)], trial.layout)[:1]
    use = account.evidence.reshaped
    evidence = [next((seen for seen in found.rewritings if seen.reshaped == use), found) for found in evidence]
    masked, unmasked = (
        any(
            fit(found.recordings, replace(reading, at_terminal=how), found.spare, account.fit.free).mismatch is None
            for found in evidence
        )
        for how in ("masked", "open")
    )
    return unmasked and not masked


def notes_for(trial: Trial, account: Account, pins: dict[str, float]) -> tuple[list[Finding], str | None]:
    """The notes, and the fault that one of them becomes where the course's initial table breaks its condition."""
    found = []
    if lacks_mask(trial, account, pins):
        if trial.session.course.initial_table:
            return [], "it has no terminal mask, and the course's initial table is not 0 in the terminal states"
        found.append(
            note(
                "needs-zero-terminal-rows",
                "it has no terminal mask, which is exact while the terminal states' values stay 0",
            )
        )
    if account.reshapes:
        found.append(note("reshapes-rewards", "it applies the right rule to rewards that it rewrites"))
    if account.fit.reading.gamma == 1 and not account.evidence.gammas:
        found.append(note("needs-its-own-setting", "it declares no discount, so it is exact only for γ = 1"))
    if not account.fit.reading.averaging and max(account.fit.alphas) - min(account.fit.alphas) < 1e-4:
        found.append(note("no-convergence-guarantee", "α is constant, so the convergence theorem does not apply"))
    return found, None


def course_rewards(evidence: Evidence, changes: dict[str, float]) -> Evidence:
    """The evidence, with the rewards that the course says the code must substitute."""

    def required(step: Step) -> float:
        sign = "zero" if step.reward == 0 else "positive" if step.reward > 0 else "negative"
        return changes.get(f"terminal-{sign}" if step.terminated else "step", step.reward)

    own = [recording for recording in evidence.recordings if recording.world != "probe"] or evidence.recordings
    return evidence.only([recording.with_rewards(list(map(required, recording.steps))) for recording in own])

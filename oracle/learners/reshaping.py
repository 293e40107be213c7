"""Rewards that seem rewritten, but depend on the table, γ or α, and so are faults of the rule."""

from dataclasses import replace

from .charges import case
from .diagnosis import Account, Evidence
from .fit import Estimate, Fit, fit
from .hearing import STEPS, Charge, Hearing
from .trial import MIXED, script

OTHER = {"gamma": 0.6, "alpha": 0.45}
PLACES = 3


def false_reward(hearing: Hearing, account: Account) -> Charge | None:
    if account.fit.free != "reward" or account.fit.reading.gamma != hearing.binding[0].effective.get("gamma"):
        return None
    if message := from_the_last_row(account) or discounted_bonus(hearing, account):
        finding = hearing.finding("bootstrap-past-terminal", message, (r"done|termin",))
    elif depends_on_alpha(hearing, account):
        finding = hearing.finding("misplaced-step-size", "its target changes with α, which should only scale the error")
    else:
        return None
    return Charge(finding, case(hearing, account.fit.reading, account.evidence, shrink=False))


def with_another(role: str, hearing: Hearing) -> list[Evidence]:
    shot, moves = hearing.binding[0], script(hearing.trial.session.seed, MIXED, STEPS, 0.2)
    return hearing.evidence([hearing.trial.shoot(shot.world, STEPS, shot.pins | {role: OTHER[role]}, moves)])


def bonuses(found: Fit, terminal: bool) -> list[set[float]]:
    """What may have been added to the reward, on each terminal step or on each of the others."""
    solved = ((move.step, estimates) for move, estimates in found.solved if move.step.terminated == terminal)
    return [{round(reward - step.reward, PLACES) for reward, _ in estimates} for step, estimates in solved]


def sure_bonuses(found: Fit, terminal: bool) -> set[float]:
    return set[float]().union(*(options for options in bonuses(found, terminal) if len(options) == 1))


def has_no_bonus_for_ending(found: Fit) -> bool:
    """Whether terminal steps get nothing, or only what every other step gets."""
    usual = set.intersection(*bonuses(found, False) or [set()]) | {0.0}
    return all(options & usual for options in bonuses(found, True))


def from_the_last_row(account: Account) -> str | None:
    """A reward for ending that is gone once the terminal state's own values are let in."""
    evidence, unmasked = account.evidence, replace(account.fit.reading, at_terminal="open")
    if has_no_bonus_for_ending(account.fit):
        return None
    opened = fit(evidence.recordings, unmasked, evidence.spare, "reward")
    if opened and bonuses(opened, True) and has_no_bonus_for_ending(opened):
        return "on a terminal step its target takes in the terminal state's value, which is not 0"
    return None


def discounted_bonus(hearing: Hearing, account: Account) -> str | None:
    """A reward for ending that is γ times a constant."""
    first = account.fit
    for evidence in with_another("gamma", hearing):
        second = fit(evidence.recordings, replace(first.reading, gamma=OTHER["gamma"]), evidence.spare, "reward", True)
        behind = [{round(b / found.reading.gamma, 2) for b in sure_bonuses(found, True)} for found in (first, second)]
        same_otherwise = sure_bonuses(second, False) <= sure_bonuses(first, False)
        if len(behind[0]) == 1 and behind[0] == behind[1] != {0} and same_otherwise:
            return f"on a terminal step its target is r + γ·{behind[0].pop():g}, where it should be r"
    return None


def rewriting(found: Fit) -> dict[tuple[float, bool], Estimate]:
    """What each reward and ending is turned into. Empty, unless that is all that the new reward depends on."""
    table: dict[tuple[float, bool], Estimate] = {}
    for step, estimate in ((move.step, estimates[0]) for move, estimates in found.solved if len(estimates) == 1):
        if differ(table.setdefault((step.reward, step.terminated), estimate), estimate):
            return {}
    return table if found else {}


def differ(one: Estimate, other: Estimate) -> bool:
    return abs(one[0] - other[0]) > one[1] + other[1]


def depends_on_alpha(hearing: Hearing, account: Account) -> bool:
    first = rewriting(account.fit)
    if not first or "alpha" not in hearing.binding[0].effective:
        return False
    fits = (fit(seen.recordings, account.fit.reading, seen.spare, "reward") for seen in with_another("alpha", hearing))
    second = next(map(rewriting, fits), {})
    return any(differ(first[key], second[key]) for key in first.keys() & second.keys())

"""Rewards that seem rewritten, but depend on the table, γ or α, and so hide a fault of the rule."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

from ..faults import FAULTS
from .charges import case
from .diagnosis import Account, Evidence, as_fault
from .fit import Estimate, Fit, fit, shared
from .hearing import STEPS, Charge, Hearing
from .reading import Reading
from .trial import MIXED, Shot, script

OTHER = {"gamma": 0.6, "alpha": 0.45}
LIKE_A_REWARD = ("bootstrap-past-terminal", "truncation-as-terminal", "misplaced-discount")  # by its first slip
Rewriting = dict[tuple[float, bool], list[Estimate]]


def rewriting(reading: Reading, *runs: tuple[Evidence, float]) -> Rewriting:
    """What each reward and ending may be turned into, in runs with their γ. Empty, if that depends on anything else."""
    table: Rewriting = {}
    for evidence, gamma in runs:
        found = fit(evidence.recordings, replace(reading, gamma=gamma), evidence.spare, "reward", any_schedule=True)
        for move, estimates in found.solved:
            key = move.step.reward, move.step.terminated
            table[key] = shared(table.get(key, estimates), estimates)
        if not (found and all(table.values())):
            return {}
    return table


def with_another(role: str, hearing: Hearing, shot: Shot) -> Iterator[Evidence]:
    """The evidence of one more run, if that constant can be set."""
    if role in shot.effective:
        moves = script(hearing.trial.session.seed, MIXED, STEPS, 0.2, hearing.can_cut)
        other = hearing.trial.shoot(shot.world, STEPS, shot.pins | {role: OTHER[role]}, moves)
        yield from hearing.evidence([other])[:1]


def account_of(hearing: Hearing, shots: list[Shot]) -> Account | None:
    """A free reward can make up for a slip. So the slip is preferred where it leaves the rewards plainer."""
    account = hearing.account(shots)
    if not (account and hearing.is_right(account) and account.fit.free == "reward"):
        return account
    evidence, right = account.evidence, account.right
    for shown in filter(None, (as_fault(hearing.algorithm, seen, loose=False) for seen in evidence.rewritings)):
        if shown.slip and (not shown.slip.vague or right.family == "dyna"):  # a free reward explains any planning
            return shown
    others = with_another("gamma", hearing, shots[0]) if right.gamma == shots[0].effective.get("gamma") else ()
    runs = [(evidence, right.gamma), *((other, OTHER["gamma"]) for other in others)]
    for fault in () if rewriting(right, *runs) else map(FAULTS.__getitem__, LIKE_A_REWARD):
        if rewriting(wrong := fault.slips[0].of(right), *runs):
            found = fit(evidence.recordings, wrong, evidence.spare, "reward")
            return replace(account, fit=found, fault=fault, slip=fault.slips[0])
    return account


def false_reward(hearing: Hearing, account: Account) -> Charge | None:
    """Faults that are no slip, and show only when a constant is changed."""
    if account.fit.free != "reward" or account.fit.reading.gamma != hearing.binding[0].effective.get("gamma"):
        return None
    if behind := discounted_bonus(hearing, account.fit):
        message = f"on a terminal step its target is r + γ·{behind:g}, where it should be r"
        finding = hearing.finding("bootstrap-past-terminal", message, (r"done|termin",))
    elif depends_on_alpha(hearing, account):
        finding = hearing.finding("misplaced-step-size", "its target changes with α, which should only scale the error")
    else:
        return None
    return Charge(finding, case(hearing, account.fit.reading, account.evidence, shrink=False))


def bonuses(found: Fit, terminal: bool) -> set[float]:
    """What was added to the rewards, on terminal steps or on the others."""
    solved = [(move.step, estimates) for move, estimates in found.solved if move.step.terminated == terminal]
    added = [[(value - step.reward, error) for value, error in estimates] for step, estimates in solved]
    alike = reduce(shared, added) if added else []  # where α is in doubt, only the right one gives the same throughout
    return {round(value, 3) for value, _ in alike or [one[0] for one in added if len(one) == 1]}


def discounted_bonus(hearing: Hearing, first: Fit) -> float:
    """The c of a reward for ending that is γ·c, and so a value from behind the end. 0 if there is none."""
    for evidence in with_another("gamma", hearing, hearing.binding[0]):
        second = fit(evidence.recordings, replace(first.reading, gamma=OTHER["gamma"]), evidence.spare, "reward", True)
        behind = [{round(b / found.reading.gamma, 2) for b in bonuses(found, True)} for found in (first, second)]
        if len(behind[0]) == 1 and behind[0] == behind[1] and bonuses(second, False) <= bonuses(first, False):
            return behind[0].pop()
    return 0


def depends_on_alpha(hearing: Hearing, account: Account) -> bool:
    """Whether runs at two step sizes each show a plain rewriting of rewards, and no one rewriting suits both."""
    right = account.right
    first = account.evidence, right.gamma
    others = with_another("alpha", hearing, hearing.binding[0]) if rewriting(right, first) else ()
    return any(
        rewriting(right, second := (seen, right.gamma)) and not rewriting(right, first, second) for seen in others
    )

"""Code that tosses whether to explore, and then is not greedy either, in a way that has no name.

Right code may leave the greedy action without the toss's leave: while it warms up, under a bonus or noise, or by a
policy that lags behind its table. So its text must show none of the first three, and its actions must rule out a lag.
"""

import re

from ..inside.roles import role_of
from ..locate import Statement
from .choice import LEVEL, Accusation, Toss, tail
from .layout import Key
from .picks import Pick, extremes, picks
from .recording import Recording

WARMS_UP = re.compile(r"(?i)warm|burn|pre_?train|learning_start|(random|explor\w*|initial)_(steps|episodes|phase)")
TOSS = re.compile(r"(?i)^if (?!.*\b(and|or)\b).*(rand|unif).*(eps|ε|explor)")
BRANCHES = re.compile(r"^(if|elif|while|try)\b|\belse\b")
PERTURBS = re.compile(r"randn|normal|gauss|sqrt|log|exp\(|\b(p|weights) *=|[-+*] *[\w.]*(rand|random|uniform)\(")
DRAWS = re.compile(r"rand|sample|choice|integers")


def has_one_toss_only(listing: list[Statement]) -> bool:
    """Whether the code that chooses has no branch but the toss and no noise, and no other code draws an action."""
    tosses = [statement for statement in listing if TOSS.search(statement["text"])]
    if len(tosses) != 1:
        return False
    toss = tosses[0]
    beside = [s for s in listing if all(s[key] == toss[key] for key in ("file", "cell", "function")) and s is not toss]
    in_the_loop = any(".step(" in statement["text"] for statement in beside)
    chooser = [statement for statement in beside if toss["line"] in statement["guards"] or not in_the_loop]
    others = (s for s in listing if s not in chooser and {"action", "next-action"} & set(map(role_of, s["sets"])))
    return not (
        any(BRANCHES.search(s["text"]) or PERTURBS.search(s["text"]) for s in chooser)
        or any(DRAWS.search(statement["text"]) for statement in others)
    )


def fair_choices(pick: Pick, double: bool) -> set[Key]:
    """Double Q-learning may go by either table alone."""
    rows = [pick.step.before.row(pick.step.state, twin) for twin in (0, 1) if double]
    return pick.greedy.union(*(extremes(row, max, pick.step.tolerance) for row in rows))


def swerves(recording: Recording) -> int:
    """How often a state's action changes to one that is greedy neither now nor at the last visit."""
    latest: dict[Key | None, Pick] = {}
    count = 0
    for pick in picks(recording):
        last, latest[pick.step.state] = latest.get(pick.step.state, pick), pick
        fair = fair_choices(last, recording.double) | fair_choices(pick, recording.double) | {last.step.action}
        count += pick.step.action not in fair
    return count


def strays(low: Recording, tosses: list[Toss], listing: list[Statement]) -> Accusation | None:
    """Each toss for exploring explains two swerves at most: one away from the policy, and one back to it."""
    if len(tosses) < len(low.steps) - 1 or not has_one_toss_only(listing):
        return None
    lows, tossed = picks(low), sum(toss.below for toss in tosses)
    explored = sum(pick.explores for pick in lows)
    if swerves(low) <= 2 * tossed or tail(explored, len(lows), 0.5) >= LEVEL:
        return None
    seen = f"it left the greedy action on {explored} of {len(lows)} steps, and its toss said to explore on {tossed}"
    return Accusation("not-greedy", f"it does not exploit by the best value: {seen}", (r"argmax|\bmax\b",))

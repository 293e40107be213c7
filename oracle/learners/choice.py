"""Checks how actions are chosen, given the watched table.

Each accusation needs a count that right code would reach with probability under LEVEL, and a wrong policy that explains
the actions. Runs have a fixed length and are never searched over, so for a file with up to 10 learners, at ten tests
each, the chance of a false alarm is under 1e-6.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from .layout import Key
from .picks import Pick, extremes, rows_in
from .recording import Recording, Unknown

LEVEL, SUSPECT = 1e-8, 1e-2  # of a test that accuses, and of one that only asks for a longer run
LOW, EVEN, HIGH = 0.05, 0.5, 0.95
HABIT = "it exploits by the same action whatever the values"
EXPLAINED = 0.85  # of the steps, at an ε of 0.05
RANDOM = r"rand|sample\(|choice"
EXPLORES = (r"randint|integers|randrange|choice\(", r"sample\(|rand")


@dataclass(frozen=True)
class Accusation:
    id: str
    message: str
    cues: tuple[str, ...]


class Toss(NamedTuple):
    """A random number that was compared with ε: for equality, if `exactly`. `below` is by the code's own ε."""

    draw: float
    exactly: bool
    below: bool


def tail(successes: int, trials: int, chance: float) -> float:
    """P(Binomial(trials, chance) ≥ successes)."""
    if chance <= 0 or chance >= 1:
        return float(successes <= (trials if chance >= 1 else 0))
    log_whole = math.lgamma(trials + 1)
    return sum(
        math.exp(
            log_whole
            - math.lgamma(k + 1)
            - math.lgamma(trials - k + 1)
            + k * math.log(chance)
            + (trials - k) * math.log1p(-chance)
        )
        for k in range(successes, trials + 1)
    )


def prefers_worst(choices: list[Pick]) -> Accusation | None:
    """Under any sound policy, the worst action is no likelier than the best."""
    clear = [(p, p.among(min)) for p in choices if len(p.greedy) == 1 and len(p.among(min)) == 1]
    worst = sum(pick.step.action in least and pick.explores for pick, least in clear)
    best = sum(not pick.explores for pick, _ in clear)
    if tail(worst, worst + best, 0.5) >= LEVEL:
        return None
    return Accusation(
        "not-greedy",
        f"it prefers the worst action: it took that {worst} times and the best {best}",
        (r"argmin|\bmin\(", "argmax|max"),
    )


def wrong_policies(choices: list[Pick], double: bool) -> Iterator[Accusation]:
    """The wrong ways of exploiting that explain nearly all the choices."""

    def greedy_in(state: Callable[[Pick], Key | None]) -> Callable[[Pick], bool]:
        def holds(pick: Pick) -> bool:
            tables = [pick.step.before, *([pick.previous.before] if pick.previous else [])]
            with suppress(Unknown):
                rows = [row for table in tables for row in rows_in(table, state(pick), double)]
                return any(pick.step.action in extremes(row, max, pick.step.tolerance) for row in rows)
            return True

        return holds

    usual = Counter(pick.step.action for pick in choices).most_common(1)[0][0]
    above_zero = [pick for pick in choices if max(pick.rows[0].values()) > 0]
    greedy_above_zero = 2 * sum(not pick.explores for pick in above_zero) > max(len(above_zero), 20)
    select = (r"argmax|\bmax\(.*key", r"\bmax\b")
    call = (r"=.*(greedy|choose|select|polic|pick|act)\w*\(",)
    wrong: list[tuple[str, str, tuple[str, ...], Callable[[Pick], bool]]] = [
        (
            "not-greedy",
            "it exploits by the least value",
            (r"argmin|\bmin\(", *select),
            lambda p: p.step.action in p.among(min),
        ),
        ("not-greedy", HABIT, select, lambda p: p.step.action == usual),
        (
            "state-not-advanced",
            "the episode's first action is taken again and again",
            call,
            lambda p: p.step.action == p.start.action,
        ),
        (
            "not-greedy",
            "it exploits by the values of the previous state",
            call + select,
            greedy_in(lambda p: (p.previous or p.step).state),
        ),
        (
            "not-greedy",
            "it exploits by the values of the episode's first state",
            call + select,
            greedy_in(lambda p: p.start.state),
        ),
        (
            "max-starts-at-zero",
            "its search for the best action starts at 0, so it fails where all values are negative",
            (r"^\w+ *= *0(\.0*)?$",),
            lambda p: greedy_above_zero and (not p.explores or max(p.rows[0].values()) <= 0),
        ),
    ]
    share = EXPLAINED - min(epsilon_bound(choices), 0.25) + LOW  # a floor of its own may keep ε above ours
    for id, message, cues, holds in wrong:
        if sum(map(holds, choices)) >= share * len(choices):
            yield Accusation(id, message, cues)
    if miscounts(choices):
        yield Accusation("not-greedy", "it finds the best value, and then takes another action than that one", select)
    if shuns_the_best(choices):
        yield Accusation("not-greedy", "it exploits by any action but the best", ("argsort|flatnonzero|where", *select))


def miscounts(choices: list[Pick]) -> bool:
    """Whether the action is the greedy one's neighbour or mirror image, as after a slip in an index."""
    clear = [pick for pick in choices if len(pick.greedy) == 1]
    if not explores_too_much(clear):
        return False
    tallies = (Counter(shift(pick, sign) for pick in clear) for sign in (1, -1))
    return len({min(pick.greedy) for pick in clear}) > 1 and any(
        max(tally.values()) >= EXPLAINED * len(clear) for tally in tallies
    )


def shuns_the_best(choices: list[Pick]) -> bool:
    """Whether it is greedy less often than chance. A policy that only lags behind has one action for each state."""
    habits = Counter((pick.step.state, pick.step.action) for pick in choices)
    usual = {state: count for (state, _), count in habits.most_common()[::-1]}
    by_chance = 1 - 1 / max(len(pick.rows[0]) for pick in choices)
    explored = sum(pick.explores for pick in choices)
    return sum(usual.values()) < EXPLAINED * len(choices) and tail(explored, len(choices), by_chance) < LEVEL


def epsilon_bound(choices: list[Pick]) -> float:
    """The largest ε that the code held. The smallest of its names counts, since others may belong to other code."""
    return max([LOW, *(min(pick.step.settings.get("epsilon") or [LOW]) for pick in choices)])


def explores_too_much(choices: list[Pick], level: float = LEVEL) -> bool:
    """An ε-greedy policy leaves the greedy actions with probability at most ε."""
    return tail(sum(pick.explores for pick in choices), len(choices), epsilon_bound(choices)) < level


def too_random(
    low: list[Pick], high: list[Pick], double: bool, may_mean_greed: Callable[[], bool], only_chooses: bool
) -> Accusation | None:
    """`low` and `high` are the choices under each value of ε."""
    explored = sum(pick.explores for pick in low)
    if not explores_too_much(low):
        return None
    seen = f"with ε = {LOW} it left the greedy action on {explored} of {len(low)} steps"
    at_high = sum(pick.explores for pick in high)
    if len(high) >= 40 and 3 * explored > len(low) and 3 * at_high * len(low) <= explored * len(high):
        message = f"it explores with probability 1−ε: {seen}, and with ε = {HIGH} on {at_high} of {len(high)}"
        return (
            None
            if may_mean_greed()
            else Accusation(
                "epsilon-inverted", message, (r"[<>].*(eps|ε|explor)|(eps|ε|explor).*[<>]", rf"^if .*({RANDOM})")
            )
        )
    plainly = (
        Accusation("not-greedy", "it does not exploit by the best value", ("argmax|max",)) if only_chooses else None
    )
    found = next(wrong_policies(low, double), plainly)
    return found and Accusation(found.id, f"{found.message}: {seen}", found.cues)


def has_one_habit(low: list[Pick], at_even: Iterator[list[Pick]]) -> Accusation | None:
    """An action that is always taken looks greedy while it earns and few others are tried. At ε = ½ they are.

    `at_even` gives ever longer runs, of which the next is made only while the habit is ahead of the best action.
    """
    usual, count = (Counter(pick.step.action for pick in low).most_common(1) or [((), 0)])[0]
    for even in at_even if count > EXPLAINED * len(low) else ():
        worse = [pick for pick in even if usual not in pick.greedy and max(pick.rows[0].values()) > 0]
        taken, greedy = sum(pick.step.action == usual for pick in worse), sum(not pick.explores for pick in worse)
        if taken < greedy:
            break
        if tail(taken, taken + greedy, 0.5) < LEVEL:
            seen = f"where another was better, it took that one {taken} times and the best {greedy}"
            return Accusation("not-greedy", f"{HABIT}: {seen}", (r"argmax|\bmax\b",))
    return None


def unfair_toss(low: list[Pick], tosses: list[Toss]) -> Accusation | None:
    """Both are from a run with ε low."""
    cues = (r"(rand|unif|normal).*(eps|ε|explor)", "rand|unif|normal")
    below = sum(toss.draw < LOW for toss in tosses)
    if tosses and all(toss.exactly and toss.draw % 1 for toss in tosses):
        message = "it tests its random number and ε for equality, and they are never equal"
    elif len(tosses) >= 40 and len({toss.draw for toss in tosses}) == 1:
        message = f"its random number is {tosses[0].draw:.3g} in each of {len(tosses)} comparisons with ε"
    elif tail(below, len(tosses), LOW) < LEVEL and explores_too_much(low):
        message = (
            f"its random number is not uniform on [0, 1): it was below ε = {LOW} in {below} of {len(tosses)} draws"
        )
    else:
        return None
    return Accusation("wrong-exploration-rate", message, cues)


def keeps_its_first_action(recording: Recording, tosses: list[Toss]) -> Accusation | None:
    """It tosses at each step whether to explore, at a high ε, and yet takes one action from a reset to the next."""
    if len(tosses) < len(recording.steps) or recording.pins.get("epsilon") != HIGH:
        return None
    later = [(step, episode[0]) for episode in recording.episodes for step in episode[1:]]
    if len(later) < 200 or any(step.action != first.action for step, first in later):
        return None
    if len(recording.episodes) > 1 and len({step.action for step in recording.steps}) == 1:
        return None  # the choice itself has only one outcome
    message = f"it chooses anew at each step, but takes the episode's first action again, {len(later)} times"
    return Accusation("state-not-advanced", message, (r"^\w+, *\w+ *= *\w+, *\w+$", r"= *\w*(choose|greedy|act)\w*\("))


def misses_a_neighbour(choices: list[Pick]) -> Accusation | None:
    """Exploring by counting on from the greedy action, it must reach each of the others."""
    steps = [shift(pick) for pick in choices if len(pick.greedy) == 1 and pick.explores]
    count = len(choices[0].rows[0]) if choices else 0
    missed = set(range(1, count)) - set(steps)
    if not missed or not steps or count * (1 - 1 / count) ** len(steps) >= LEVEL:
        return None
    message = f"exploration never picks the action {min(missed)} after the greedy one, in {len(steps)} chances"
    return Accusation("action-never-explored", message, EXPLORES)


def shift(pick: Pick, sign: int = 1) -> int:
    """How far the action is from the one greedy action, round the row; with a `sign` of −1, from its mirror image."""
    actions = sorted(pick.rows[0])
    return (actions.index(pick.step.action) - sign * actions.index(min(pick.greedy))) % len(actions)


def never_explored(choices: list[Pick], all_open: bool) -> Accusation | None:
    """Exploring uniformly, each departure from the greedy action takes a given other one with probability ≥ 1/|A|."""
    actions = list(choices[0].rows[0]) if choices else []
    taken: dict[Key | None, set[Key]] = {}
    for pick in choices:
        taken.setdefault(pick.step.state, set()).update({pick.step.action} | pick.greedy)
    for action in actions:
        if any(pick.step.action == action and pick.explores for pick in choices):
            continue
        free = {
            state for state, found in taken.items() if all_open or found >= set(actions) - {action}
        }  # elsewhere it may be barred
        open_to = [pick for pick in choices if action not in pick.greedy and pick.step.state in free]
        open_to = [pick for pick in open_to if all_open or action in pick.entries]
        chances = sum(pick.explores for pick in open_to)
        chance = (1 - 1 / len(actions)) ** chances
        if len(actions) == 2 and sum(pick.explores for pick in choices) >= 10:  # it explores, but only one way
            epsilons = [min(pick.step.settings.get("epsilon") or [0.0]) for pick in open_to]
            chance, chances = math.prod(1 - min(epsilon, 1) / 2 for epsilon in epsilons), len(open_to)
        if chance * len(actions) < LEVEL:
            name = ", ".join(map(str, action))
            return Accusation(
                "action-never-explored", f"exploration never picks action {name}, in {chances} chances", EXPLORES
            )
    return None


def breaks_ties(recording: Recording, rule: str) -> Accusation | None:
    """For a course that demands random or first ties. The recording has ε low and a table full of ties."""
    tied = [
        (step.action, best)
        for step in recording.steps
        if step.state and step.before.blank is not None
        if len(best := sorted(extremes(rows_in(step.before, step.state, recording.double)[0], max, 0.0))) > 1
    ]
    first, last = (sum(action == best[at] for action, best in tied) for at in (0, -1))
    if rule == "random" and 2 * tail(max(first, last), len(tied), 0.5) < LEVEL:
        message = f"the assignment asks for random ties, but it broke {max(first, last)} of {len(tied)} the same way"
    elif rule == "first" and tail(len(tied) - first, len(tied), LOW) < LEVEL:
        message = f"the assignment asks for the first of tied actions, but it took that in {first} of {len(tied)}"
    else:
        return None
    return Accusation("course-convention", message, ("argmax|choice|max",))


def bad_probabilities(recording: Recording, vectors: list[list[float]], epsilon: float) -> Accusation | None:
    """For code that gives the policy as a vector. Exploration may be over all actions or over the others."""
    for step, vector in zip(recording.steps, vectors, strict=False):
        row = step.before.row(step.state)
        greedy = extremes(row, max, 0.0)
        others = [chance for action, chance in zip(row, vector, strict=False) if action not in greedy]
        shares = (epsilon / len(row), epsilon / (len(row) - 1), epsilon / max(1, len(others)))
        even = any(all(math.isclose(chance, share, abs_tol=1e-6) for chance in others) for share in shares)
        if not (even and math.isclose(sum(vector), 1, abs_tol=1e-6)):  # a float32 is good to 1e-7
            values, chances = (", ".join(f"{number:.3g}" for number in numbers) for numbers in (row.values(), vector))
            message = (
                f"with ε = {epsilon} and values ({values}) it gives ({chances}), which add up to {sum(vector):.3g}"
            )
            return Accusation("wrong-probabilities", message, (r"1(\.0)? *- *\S*(eps|ε)", "eps|ε"))
    return None

"""A reading is one account of what a learner does. The reference, its accepted variants and its faults all are."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

from ...algorithms import rules
from .layout import Key
from .recording import Step, Table, Unknown

WHOLE_EPISODE = 10**9
MOST_UNTRIED = 6  # actions, whose subsets are all tried as the allowed ones


@dataclass(frozen=True)
class View:
    """What a target may be made from. `allowed` are the actions known to be open in the next state."""

    table: Table
    step: Step
    twin: int
    epsilon: float
    allowed: set[Key]
    may_bar: bool = False

    @property
    def ahead(self) -> dict[Key, float]:
        return self.table.row(self.step.next_state, self.twin)

    @property
    def here(self) -> dict[Key, float]:
        return self.table.row(self.step.state, self.twin)


NextValue = Callable[[View], list[float]]  # every value that the target may fairly use
Form = Callable[[float, float, float, float, float], float]  # estimate, reward, discount, next value, α


def may_be_best(row: dict[Key, float], allowed: Iterable[Key]) -> list[Key]:
    """An action that is never taken in a state may be forbidden there, and so left out of the max."""
    floor = max((row[action] for action in allowed if action in row), default=min(row.values()))
    return [action for action, value in row.items() if value >= floor]


def best(view: View) -> list[float]:
    row = view.ahead
    return sorted({row[action] for action in may_be_best(row, view.allowed)}, reverse=True)


def menus(view: View) -> list[list[float]]:
    """The next state's values, for each set of actions that it may allow."""
    row = view.ahead
    allowed, untried = ([v for a, v in row.items() if (a in view.allowed) == known] for known in (True, False))
    if view.may_bar and len(untried) > MOST_UNTRIED:
        raise Unknown
    sizes = range(len(untried), -1, -1) if view.may_bar else dict.fromkeys((len(untried), 0))
    return [allowed + list(more) for n in sizes for more in dict.fromkeys(combinations(untried, n)) if allowed or more]


def taken(view: View) -> list[float]:
    """The value of the next action. Where an episode ends, that action never reaches the environment."""
    if view.step.next_action is None:
        return list(view.ahead.values())
    return [view.table[view.twin, view.step.next_state or (), view.step.next_action]]


def expected(view: View) -> list[float]:
    """The mean under ε-greedy, exploring over all actions or over the others only, or under a softmax.

    Where the code holds no ε, `epsilon` is one of its unnamed numbers, and may be a temperature.
    """
    epsilon, found = view.epsilon, []
    for values in menus(view):
        top = max(values)
        others = [sorted(values)[:-1], [value for value in values if value < top]]
        found += [rules.epsilon_greedy_value(values, epsilon)]
        found += [(1 - epsilon) * top + epsilon * sum(rest) / len(rest) if rest else top for rest in others]
        for temperature in filter(
            None, view.step.settings.get("temperature", [] if "epsilon" in view.step.settings else [epsilon])
        ):
            found += [rules.expectation(values, rules.softmax_probabilities(values, temperature))]
    return found


def crossed(view: View) -> list[float]:
    """The other table's value of an action that is best in this one."""
    row, other = view.ahead, view.table.row(view.step.next_state, 1 - view.twin)
    return [other[action] for action in may_be_best(row, view.allowed if view.may_bar else row) if action in other]


def own_cell(step: Step, episode: list[Step], previous: Step | None) -> tuple[Key | None, Key]:
    return step.state, step.action


@dataclass(frozen=True)
class Reading:
    family: str  # "returns", "traces" or "dyna"
    next_value: NextValue
    uses_epsilon: bool = False
    form: Form = rules.td0
    terminal_form: Form | None = None  # where a branch of its own makes the last update
    cell: Callable[[Step, list[Step], Step | None], tuple[Key | None, Key]] = own_cell
    discount: Callable[[float, Step], float] = lambda gamma, step: gamma
    at_terminal: str = "masked"  # or "open", "skipped", "overwritten", "restarted"
    at_cut: str = "open"  # or "masked", "restarted"

    n: int = 1
    delay: int = 0  # steps by which every update comes late; WHOLE_EPISODE puts them all at its end
    batch: bool = False  # all updates come after the last episode
    backwards: bool = False
    frozen: bool = False  # an episode's targets all use the table as it was before them
    mixed: bool = False  # the λ-return
    visits: str = "every"  # or "first", "last", "first of the state"
    averaging: bool = False  # α = 1/N, by the visits to each entry that is updated
    counts_idle: bool = False  # an episode that changed nothing, and should not have, still counts towards N
    counts_all: bool = False  # N counts every visit, used or not
    window: Callable[[list[float], float], tuple[float, float]] | None = None  # the partial return and its discount

    bump: Callable[[float, float], float] = rules.accumulating_trace
    clears_row: bool = False
    true_online: bool = False
    decay: Callable[[float, float, float], float] = rules.decayed_trace
    decays_before_use: bool = False
    resets: bool = True
    cuts: str = "never"  # or "watkins", "cautious", "reversed", "late", "any"
    prune: float = 0.0

    first_epsilon: bool = False  # the expectation keeps the ε that the run began with
    plans: bool = True  # whether simulated updates are judged

    gamma: float = 1.0
    lam: float = 0.0


def variants(base: Reading, **options: tuple[Any, ...]) -> list[Reading]:
    return [replace(base, **dict(zip(options, chosen, strict=True))) for chosen in product(*options.values())]


def one_step(next_value: NextValue) -> list[Reading]:
    base = Reading("returns", next_value, uses_epsilon=next_value is expected)
    late = variants(replace(base, delay=WHOLE_EPISODE), backwards=(False, True), frozen=(False, True))
    return [base, replace(base, delay=1), *late]


def traces(next_value: NextValue, cuts: tuple[str, ...] = ("never",)) -> list[Reading]:
    base = Reading("traces", next_value)
    return [
        *variants(base, cuts=cuts, bump=(rules.accumulating_trace, rules.replacing_trace, rules.dutch_trace)),
        *variants(replace(base, clears_row=True), cuts=cuts, bump=(rules.replacing_trace, rules.accumulating_trace)),
        *variants(replace(base, bump=rules.dutch_trace, true_online=True), cuts=cuts),
        *variants(replace(base, averaging=True), cuts=cuts, bump=(rules.accumulating_trace, rules.replacing_trace)),
    ]


def forward_view(next_value: NextValue) -> list[Reading]:
    base = Reading("returns", next_value, n=WHOLE_EPISODE, mixed=True)
    return variants(base, backwards=(False, True), frozen=(False, True))


def monte_carlo() -> list[Reading]:
    base, visits = Reading("returns", lambda view: [0.0], n=WHOLE_EPISODE), ("first", "every")
    return [
        *variants(replace(base, averaging=True), visits=visits, counts_idle=(True, False)),
        *variants(replace(base, averaging=True, batch=True), visits=visits),
        *variants(base, visits=visits, backwards=(True, False)),
    ]


def n_step(next_value: NextValue) -> list[Reading]:
    return variants(Reading("returns", next_value, n=0), delay=(0, 1, WHOLE_EPISODE))  # n comes from the code

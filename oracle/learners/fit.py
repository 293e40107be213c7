"""Whether a reading explains every step of some recordings.

Rates are first taken as the code declares them. Failing that one of them may be left free, but a free number at each
step would explain anything: it must then be the same whenever its clocks are, whatever the table holds.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache

from .moves import Move, Option, Rates, moves
from .reading import WHOLE_EPISODE, Reading
from .recording import Recording, Step, Unknown

SCHEDULE_CLOCKS = (
    (),
    ("pair",),
    ("entry",),
    ("state",),
    ("episode",),
    ("step",),
    ("t",),
    ("episode", "pair"),
    ("episode", "state"),
)
MIN_COINCIDENCES = 8
MOST_UNTOLD, MOST_SOLVED = 48, 640
Estimate = tuple[float, float]  # a value, and how far rounding may have moved it


@dataclass
class Fit:
    reading: Reading
    free: str | None = None
    mismatch: tuple[Recording, Move] | None = None
    informative: int = 0  # updates that changed something and were explained
    bootstrapped: int = 0
    rewarded: int = 0
    terminal: int = 0
    cut: int = 0
    simulated: int = 0
    spread: int = 0  # updates of several entries at once
    alphas: list[float] = field(default_factory=list)
    solved: list[tuple[Move, list[Estimate]]] = field(default_factory=list)
    clocks: "list[Clock]" = field(default_factory=list)  # those that the free rate still follows
    explained: set[int] = field(default_factory=set)  # steps, by identity
    untold: int = 0  # writes that could be neither explained nor held against it
    effort: int = 0  # moves looked at
    consistent: bool = True

    def __bool__(self) -> bool:
        return self.mismatch is None and self.consistent

    @property
    def is_hopeless(self) -> bool:
        """A free reward explains any one update, so it has to show a pattern soon."""
        tried = self.free == "reward" and len(self.solved) > MOST_SOLVED
        return tried and not any(clock.confirmed(1) for clock in self.clocks)

    def passes_over(self, move: Move) -> bool:
        """Note a move that tells nothing. True once such writes so outnumber the others that to go on is no use."""
        if id(move.step) not in self.explained:
            self.untold += 1 if move.simulated else len(move.step.writes)
        return self.untold > MOST_UNTOLD + 4 * self.informative

    def count(self, move: Move) -> None:
        terms = move.matched[0].terms
        self.explained.add(id(move.step))
        if move.observed and terms:
            self.informative += len(terms)
            self.bootstrapped += any(term.next_value for term in terms)
            self.rewarded += any(term.reward for term in terms)
            self.terminal += move.step.terminated and not move.simulated
            self.cut += move.step.truncated and not move.simulated
            self.simulated += move.simulated
            self.spread += len(move.observed) > 1
            self.alphas.append(terms[0].alpha)


def matches(move: Move, option: Option, slack: float = 1.0) -> bool:
    tolerance, observed = move.step.tolerance * slack * max(1, len(option.terms)), move.observed
    for cell, value in option.changes.items():
        if not abs(value - (observed[cell] if cell in observed else move.before[cell])) <= tolerance:
            return False
    return all(
        cell in option.changes or abs(value - move.before[cell]) <= tolerance for cell, value in observed.items()
    )


def declared(role: str, step: Step, previous: Step, recording: Recording, spare: list[float]) -> list[float]:
    """The values that the code holds under a name of that role, around this step; `spare` if it holds none."""
    held = step.settings.get(role, []) + previous.settings.get(role, [])
    if role == "epsilon":
        held = held + [1 - value for value in step.settings.get("greediness", [])]
    pinned = [recording.pins[role]] if role in recording.pins else []
    return list(dict.fromkeys(held or pinned if role == "epsilon" else held + pinned)) or spare


def fit(
    recordings: list[Recording],
    reading: Reading,
    spare: list[float],
    free: str | None = None,
    any_schedule: bool = False,
) -> Fit:
    """`spare` are the code's numbers that have no role. `free` names the field of `Rates` to solve for."""
    found = Fit(reading, free, clocks=clocks(free) if free else [])
    for recording in recordings:
        previous = None
        for move in moves(recording, reading):
            choices = rates_at(move.step, previous or move.step, recording, reading, spare, free)
            if not (free or reading.averaging or declared("alpha", move.step, move.step, recording, [])):
                choices = [rates._replace(alpha=alpha) for alpha in move.held for rates in choices[:1]] + choices
            previous = move.step
            found.effort += len(choices) * (move.size + len(move.observed) // 4)
            try:
                explained = solve(found, move, choices, free) if free else explain(move, choices)
            except Unknown:
                continue
            except (OverflowError, ZeroDivisionError):
                explained = False
            if (not explained and not is_beyond_telling(move, found)) or (free and not (found.clocks or any_schedule)):
                found.mismatch = recording, move
                return found
            if move.matched:
                found.count(move)
            if found.is_hopeless or (not move.matched and found.passes_over(move)):
                found.consistent = not free or any_schedule
                return found
    least = 2 if free == "reward" else MIN_COINCIDENCES
    found.consistent = not free or any_schedule or any(clock.confirmed(least) for clock in found.clocks)
    return found


def is_beyond_telling(move: Move, found: Fit) -> bool:
    """A target from a state that the recording does not show; or a flush of updates, each by a step size of its own."""
    if move.step.next_state is None and not move.step.terminated:
        return True
    recent = set(found.alphas[-12:])  # 1/N is 1 at each first visit
    flush = found.reading.family == "returns" and not found.reading.averaging and len(move.step.writes) > 1
    return (
        flush
        and found.reading.n < WHOLE_EPISODE
        and (len(found.alphas) < 8 or len(recent) > 1 or recent == {1})
        and len(move.step.settings.get("alpha", [])) != 1
    )


def rates_at(
    step: Step, previous: Step, recording: Recording, reading: Reading, spare: list[float], free: str | None = None
) -> list[Rates]:
    alphas = [1.0] if reading.averaging or free == "alpha" else declared("alpha", step, previous, recording, spare)
    epsilons = (
        declared("epsilon", step, previous, recording, spare) if reading.uses_epsilon and free != "epsilon" else []
    )
    if reading.first_epsilon:
        epsilons = declared("epsilon", recording.steps[0], recording.steps[0], recording, spare)
    return [Rates(alpha, epsilon, step.reward) for alpha in alphas or [1.0] for epsilon in epsilons or [0.0]]


def explain(move: Move, choices: list[Rates]) -> bool:
    for rates in choices:
        move.matched += [option for option in move.predict(rates) if matches(move, option)]
        if move.matched and move.observed:
            break
    return bool(move.matched)


def solve(found: Fit, move: Move, choices: list[Rates], free: str) -> bool:
    """Find the values of the free rate that explain a move. One that can't be solved for is tried at the last value."""
    if not move.affine or (move.step.next_state is None and not move.step.terminated):
        recent = [value for _, estimates in found.solved[-3:] for value, _ in estimates] if free != "reward" else []
        explain(move, [rates._replace(**{free: value}) for rates in choices for value in recent] + choices)
        return True
    estimates: list[Estimate] = []
    predict = cache(move.predict)
    for rates in choices:
        for value, error, index in solutions(move, rates, free):
            in_range = free == "reward" or error == 1 or error < value <= 1 + error
            if in_range and matches(move, option := predict(rates._replace(**{free: value}))[index], slack=4):
                move.matched.append(option)
                estimates.append((value, error))
    found.effort += len(estimates) // 4
    if estimates and all(error < 1 for _, error in estimates):
        found.solved.append((move, estimates))
        telling = free != "reward" or all(abs(value - move.step.reward) > error for value, error in estimates)
        found.clocks = [clock for clock in found.clocks if clock.allows(move, estimates, telling)]
    return bool(estimates)


def solutions(move: Move, rates: Rates, free: str) -> Iterator[tuple[float, float, int]]:
    """For each option, the free rate that gives what was seen. An error of 1 says that any value would."""
    at_zero, at_one = (move.predict(rates._replace(**{free: value})) for value in (0.0, 1.0))
    for index, (low, high) in enumerate(zip(at_zero, at_one, strict=False)):
        cell = max(low.changes, key=lambda cell: abs(high.changes[cell] - low.changes[cell]), default=None)
        slope = high.changes[cell] - low.changes[cell] if cell else 0.0
        if not cell or abs(slope) < 20 * move.step.tolerance:
            yield 0.5, 1.0, index
        else:
            seen = move.observed.get(cell, move.before[cell])
            yield (seen - low.changes[cell]) / slope, move.step.tolerance / abs(slope), index


def shared(earlier: list[Estimate], later: list[Estimate]) -> list[Estimate]:
    return [(v, e) for v, e in earlier if any(abs(v - w) <= e + f for w, f in later)]


class Clock:
    """One thing that a free rate may depend on. Moves with equal keys must have equal values."""

    def __init__(self, key: Callable[[Step], object], strict: bool = False) -> None:
        self.key, self.strict = key, strict  # a strict one is confirmed only by moves from different estimates
        self.starts: dict[object, set[float]] = {}
        self.known: dict[object, list[Estimate]] = {}
        self.telling = self.coincidences = 0

    def allows(self, move: Move, estimates: list[Estimate], telling: bool) -> bool:
        key, start = self.key(move.step), sum(term.estimate for term in move.matched[0].terms)
        starts = self.starts.setdefault(key, set())
        telling &= not (self.strict and start in starts)
        self.telling += telling
        self.coincidences += telling and bool(starts)
        starts.add(start)
        self.known[key] = shared(self.known.get(key, estimates), estimates)
        return bool(self.known[key])

    def confirmed(self, least: int) -> bool:
        """Whether enough moves met for their agreement to mean something."""
        return self.coincidences >= max(least, self.telling / 5)


def clocks(free: str | None) -> list[Clock]:
    if free != "reward":
        return [
            Clock(lambda s, names=[prefix + name for name in names]: tuple(map(s.clocks.get, names)))
            for names in SCHEDULE_CLOCKS
            for prefix in ("", "every ")
        ]
    by_move = [
        lambda s, n=n: (s.reward, s.terminated, s.truncated, s.next_state, s.state, s.action)[:n] for n in (3, 4, 5, 6)
    ]
    by_count = [
        lambda s, name=name: (s.reward, s.terminated, s.truncated, s.clocks.get(name))
        for name in ("pair", "state", "t")
    ]
    return [Clock(key, strict=True) for key in by_move + by_count]

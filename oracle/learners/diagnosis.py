"""Which account of some recordings is true: the reference, another algorithm, a fault from the catalogue, or none.

Accounts are tried from the least free to the most, since one with a free rate can explain more than it should.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import chain, product

from ...algorithms import rules
from ..catalogue import ON_STATES, REFERENCES
from ..faults.fault import Fault
from ..faults.learning import LEARNING
from ..faults.slips import Slip
from .fit import Fit, fit, shared
from .reading import WHOLE_EPISODE, Reading, variants
from .recording import Recording, Step
from .rewards import rewritten

MIN_UPDATES = 12
MIN_BOOTSTRAPS = 4
MAX_EFFORT = 2500  # moves, for the costly slips; a fault that takes more goes without a name
ENDINGS = [
    terminal | cut
    for cut in ({}, {"at_cut": "masked"})
    for terminal in ({}, {"at_terminal": "open"}, {"terminal_form": rules.td0})
    if terminal or cut
]
AT_ENDS = {field for ending in ENDINGS for field in ending}
WINDOWS = range(2, 9)


@dataclass(frozen=True)
class Evidence:
    """Recordings made with the same constants. `fractions` are the code's numbers in (0, 1], whatever their names."""

    recordings: list[Recording]
    fractions: list[float]
    on_actions: bool
    reshaped: str | None = None  # the use from which the rewards were taken, if they are the code's own

    @cached_property
    def steps(self) -> list[Step]:
        return [step for recording in self.recordings for step in recording.steps]

    def declared(self, role: str) -> list[float]:
        """The values that the code was given, or holds under that role from first to last."""
        steps = [step for step in self.steps if step.writes]
        held = [value for value in steps[0].settings.get(role, [])] if steps else []
        steady = [value for value in held if all(value in step.settings.get(role, held) for step in steps)]
        pinned = [recording.pins[role] for recording in self.recordings[:1] if role in recording.pins]
        return list(dict.fromkeys(pinned + steady))

    @cached_property
    def has_alpha(self) -> bool:
        return any("alpha" in r.pins or any(step.settings.get("alpha") for step in r.steps) for r in self.recordings)

    @cached_property
    def gammas(self) -> list[float]:
        return self.declared("gamma")

    @cached_property
    def lambdas(self) -> list[float]:
        return [value for value in self.declared("lambda") if 0 < value <= 1]

    @cached_property
    def windows(self) -> list[int]:
        return [int(value) for value in self.declared("n") if 1 < value <= 60]

    @cached_property
    def spare(self) -> list[float]:
        """Numbers that no role has claimed, and so may be a rate under a name that says nothing."""
        claimed = {value for role in ("alpha", "gamma", "epsilon") for value in self.declared(role)}
        return [value for value in self.fractions if value not in claimed]

    @cached_property
    def rewritings(self) -> "list[Evidence]":
        """The same, with each set of rewards that the code may have put in place of the environment's."""
        found = () if self.reshaped else rewritten(self.recordings, self.gammas)
        return [replace(self, recordings=recordings, reshaped=use) for use, recordings in found]

    @cached_property
    def rhythm(self) -> tuple[bool, bool, bool]:
        """Whether the table is written before an episode ends; on its first step; and in several entries at once."""
        steps = [step for step in self.steps if step.writes and not step.last]
        several = sum(len(step.changes) > 1 or len(step.writes) > 1 for step in steps)
        return bool(steps), any(step.first for step in steps), several > 0

    def only(self, recordings: list[Recording]) -> "Evidence":
        return replace(self, recordings=recordings)


@dataclass(frozen=True)
class Account:
    """With a `slip`, the fit is that of the wrong reading, and `right` is the reading that it spoils."""

    algorithm: str
    fit: Fit
    right: Reading
    evidence: Evidence
    fault: Fault | None = None
    slip: Slip | None = None

    @property
    def reshapes(self) -> bool:
        return bool(self.evidence.reshaped) or self.fit.free == "reward"


def readings(algorithm: str, evidence: Evidence, loose: bool = False, any_rhythm: bool = False) -> Iterator[Reading]:
    """The accepted readings, with the code's constants. `loose` lets those be others than the declared ones."""
    spare = [value for value in evidence.spare if value < 1]
    gammas = evidence.gammas + [value for value in spare if value >= 0.3] * loose or [*spare[::-1], 1.0]
    bases = [base for base in REFERENCES[algorithm] if any_rhythm or rhythm(base) == evidence.rhythm]
    if evidence.declared("alpha"):
        bases = [base for base in bases if not (base.averaging and base.family == "traces")]
    for base, gamma in product(bases, gammas):
        if base.family == "traces" or base.mixed:
            lambdas = evidence.lambdas + spare * loose or [*spare, 1.0]
            prunes = [0.0, *(value for value in spare if value < 0.06 and loose and not base.mixed)]
            yield from (replace(base, gamma=gamma, lam=lam, prune=prune) for lam, prune in product(lambdas, prunes))
        elif base.n == 0:
            windows = dict.fromkeys([*evidence.windows, *(WINDOWS if loose or not evidence.windows else ())])
            yield from (replace(base, gamma=gamma, n=n) for n in windows)
        else:
            yield replace(base, gamma=gamma)


def rhythm(reading: Reading) -> tuple[bool, bool, bool]:
    """When a reading writes, in the terms of `Evidence.rhythm`. Most readings are ruled out by this alone."""
    online = WHOLE_EPISODE not in (reading.n, reading.delay)
    return online, reading.n == 1 and not reading.delay, reading.family != "returns"


def suits(algorithm: str, evidence: Evidence) -> bool:
    double = any(recording.double for recording in evidence.recordings)
    return double == (algorithm == "double-q") and (evidence.on_actions or algorithm in ON_STATES)


def telling(found: Fit) -> bool:
    """Whether a fit rests on enough updates, and on those that set its algorithm apart from a plainer one."""
    reading = found.reading
    if not found or found.informative < MIN_UPDATES or found.rewarded < 2:
        return False
    if reading.family == "dyna":
        return found.simulated > 0 or not reading.plans
    if reading.family == "traces":
        return found.spread > 0
    return found.bootstrapped >= MIN_BOOTSTRAPS or reading.n == WHOLE_EPISODE


def freedoms(evidence: Evidence, reading: Reading, loose: bool) -> Iterator[tuple[Evidence, str | None]]:
    """The evidence to fit, with the rate to leave free. A rate can only be solved for from single updates."""
    online = rhythm(reading)[0]
    yield evidence, None
    if loose == evidence.has_alpha and online:
        yield evidence, "alpha"
    for seen in evidence.rewritings if loose else ():
        yield from [(seen, None)] + [(seen, "alpha")] * online
    if loose and rhythm(reading)[1]:
        yield from [(evidence, "reward")] + [(evidence, "epsilon")] * reading.uses_epsilon


def as_reference(algorithm: str, evidence: Evidence, loose: bool, rival: bool = False) -> Account | None:
    """A `rival` would only give a fault another name, so it is given less effort."""
    effort, most = 0, MAX_EFFORT // 4 if rival else 2 * MAX_EFFORT + len(evidence.steps)
    for reading in readings(algorithm, evidence, loose) if suits(algorithm, evidence) else ():
        for seen, free in freedoms(evidence, reading, loose) if effort <= most else ():
            found = fit(seen.recordings, reading, evidence.spare, free)
            effort += found.effort * bool(free or loose or rival or reading.mixed)
            if telling(found) and plausible(found, evidence):
                return Account(algorithm, found, reading, seen)
    return None


def plausible(found: Fit, evidence: Evidence) -> bool:
    """Whether what a free rate came to is a schedule or a reshaping, and not a mistake that happens to be steady."""
    if found.free is None:
        return True
    if found.free == "reward":
        changed = {
            move.step.terminated for move, estimates in found.solved if abs(estimates[0][0] - move.step.reward) > 1e-4
        }
        sized = [
            (move.step.reward, e[0][0]) for move, e in found.solved if len(e) == 1 and move.step.terminated in changed
        ]
        if set(found.alphas) == {1} and 1 not in evidence.declared("alpha"):
            return False  # with a step size of 1, any term added to the update looks like a reward
        lost = (lambda r: 0, lambda r: -r, abs, lambda r: r * found.reading.gamma)
        return not any(all(abs(value - slip(reward)) < 1e-4 for reward, value in sized if reward) for slip in lost)
    sure = [estimates[0] for _, estimates in found.solved if len(estimates) == 1]

    def is_always(number: float) -> bool:
        return bool(sure) and all(abs(value - number) <= error + 1e-4 for value, error in sure)

    steady = is_always(min(sure, key=lambda estimate: estimate[1], default=(0, 0))[0])
    if found.free == "epsilon":
        return (bool(sure) and not steady) or not evidence.declared("epsilon")
    mistaken = [value for role in ("gamma", "epsilon", "lambda") for value in evidence.declared(role)] + [1.0]
    if found.reading.family == "dyna" and found.reading.plans:  # at its own α, freedom would only excuse its planning
        mistaken += evidence.declared("alpha")
    from_traces = found.reading.family == "traces" and steady and not any(map(is_always, evidence.spare))
    from_traces |= found.reading.family == "traces" and always_exceeds_alpha(found)
    return not (evidence.has_alpha and (from_traces or any(map(is_always, mistaken))))


def always_exceeds_alpha(found: Fit) -> bool:
    """Whether each step size is one and the same multiple, above 1, of the α that the code held. No decay is."""
    held = ((move.step.settings.get("alpha", [])[:1], estimates) for move, estimates in found.solved)
    ratios = [[(value / a, error / a) for value, error in estimates] for alphas, estimates in held for a in alphas if a]
    return bool(ratios) and any(ratio - error > 1 for ratio, error in reduce(shared, ratios))


def as_fault(algorithm: str, evidence: Evidence, loose: bool) -> Account | None:
    """The first slip that explains everything. One that fails only at an episode's end is tried again, last, together
    with the other things that code may do there."""
    rights = list(readings(algorithm, evidence)) if suits(algorithm, evidence) else []
    slips = sorted(((fault, slip) for fault in LEARNING for slip in fault.slips), key=lambda pair: pair[1].vague)
    queue = [
        (fault, slip, right, seen, free)
        for (fault, slip), right in product(slips, rights)
        if may_apply(slip, right, evidence)
        for seen, free in freedoms(evidence, right, loose)
        if not (free == "epsilon" or (free == "reward" and "form" in slip.changes))  # it would make up for the slip
        if not (loose and seen is evidence and not free)
    ]
    effort = 0
    for fault, slip, right, seen, free in queue:
        if effort > MAX_EFFORT * (1 if free else 6):
            continue
        found = fit(seen.recordings, slip.of(right), evidence.spare, free)
        effort += found.effort * (bool(free) or right.family == "traces" or not rhythm(right)[0])
        if found and found.informative >= MIN_UPDATES and plausible(found, evidence) and improves(found, right, seen):
            return Account(algorithm, found, right, seen, fault, slip)
        miss = found.mismatch and (right.n < WHOLE_EPISODE or right.mixed) and found.mismatch[1].step
        if miss and (miss.terminated or miss.truncated) and not slip.vague and AT_ENDS.isdisjoint(slip.changes):
            queue += [(fault, replace(slip, changes=slip.changes | end), right, seen, free) for end in ENDINGS]
    return None


def may_apply(slip: Slip, right: Reading, evidence: Evidence) -> bool:
    """Where no γ is declared, none can be missing."""
    return slip.applies(right) and ("discount" not in slip.changes or bool(evidence.gammas))


def improves(found: Fit, right: Reading, evidence: Evidence) -> bool:
    """Whether the right reading fails, at a step that the wrong one explains and does not merely pass over."""
    miss = fit(evidence.recordings, right, evidence.spare, found.free).mismatch
    return miss is not None and (id(miss[1].step) in found.explained or miss[1].simulated)


def candidates(evidence: Evidence) -> list[str]:
    return [id for id in REFERENCES if suits(id, evidence) and not (evidence.on_actions and id in ON_STATES)]


def identify(
    evidence: Evidence, first: list[str] | None = None, faulty: bool = False, loose: bool = True
) -> Account | None:
    """The algorithm that explains the evidence, trying `first` before the others; with `faulty`, also by a slip."""
    order: list[str] = list(dict.fromkeys([*(first or []), *candidates(evidence)]))
    for loosely in (False, True)[: 1 + loose]:
        rights = (as_reference(id, evidence, loosely, rival=bool(first) and id not in (first or ())) for id in order)
        wrongs = (as_fault(id, evidence, loosely) for id in (first or order) * faulty)
        if account := next(filter(None, chain(rights, wrongs)), None):
            return account
        if (
            first
            and suits(first[0], evidence)
            and any(fit(evidence.recordings, right, evidence.spare) for right in readings(first[0], evidence))
        ):
            break  # nothing is wrong, though too little was seen
    return None


def adds_up_returns(evidence: Evidence) -> bool:
    """Whether a table holds Monte Carlo's sums of returns, which are no estimates yet."""
    summing = Reading("returns", lambda view: [0.0], form=lambda q, r, g, v, a: q + r, n=WHOLE_EPISODE)
    sums = variants(summing, visits=("first", "every", "last"), gamma=(*(evidence.gammas or evidence.spare), 1.0))
    return evidence.rhythm == rhythm(summing) and any(fit(evidence.recordings, reading, [1.0]) for reading in sums)


def nearest_miss(algorithm: str, evidence: Evidence) -> Fit | None:
    """The accepted reading that lasts longest before it fails."""
    rights = list(readings(algorithm, evidence)) or list(readings(algorithm, evidence, any_rhythm=True))
    misses = [fit(evidence.recordings, reading, evidence.spare) for reading in rights]
    return max((miss for miss in misses if miss.mismatch), key=lambda miss: miss.informative, default=None)

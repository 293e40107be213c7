"""Faults and notes of planners, and the wrong backups that show them.

A backup is max over a of Σ over outcomes of p·(r + γ·V(s′)). `Backup` holds each of those parts as a small function,
on floats or fractions alike, and a `Slip` replaces one of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ...algorithms.rules import Number, expectation, td_target
from .fault import Fault

Outcome = Sequence[Any]  # p, s′, r, terminated


class Term(NamedTuple):
    """What one outcome's share may be worked out from."""

    p: Number
    r: Number
    gamma: Number
    v: Number  # V(s′), or 0 behind the end of an episode
    own: Number  # V(s), likewise
    outcomes: int  # how many the pair has


@dataclass(frozen=True)
class Backup:
    """By default, the right one."""

    share: Callable[[Term], Number] = lambda t: t.p * td_target(t.r, t.gamma, t.v)
    kept: Callable[[Sequence[Outcome]], Sequence[Outcome]] = lambda outcomes: outcomes
    best: Callable[[Sequence[Number]], Number] = max
    mean: Callable[[Sequence[Number], Sequence[Number]], Number] = expectation  # of action values, under a policy
    heeds_ends: bool = True
    gamma: Number = None  # a constant used in place of the γ given

    def action_value(self, outcomes: Sequence[Outcome], gamma: Number, values: Sequence[Number], state: int) -> Number:
        gamma = gamma if self.gamma is None else self.gamma
        total = 0
        for p, successor, reward, ends in self.kept(outcomes):
            ahead, own = (0, 0) if ends and self.heeds_ends else (values[successor], values[state])
            total += self.share(Term(p, reward, gamma, ahead, own, len(outcomes)))
        return total


@dataclass(frozen=True, eq=False)
class Slip:
    """`part` of the backup is `value`. `cue` names the kind of line to blame."""

    fault: str
    part: str
    value: Any
    message: str
    cue: str = "backup"

    def of(self, backup: Backup) -> Backup:
        return replace(backup, **{self.part: self.value})


def share(fault: str, value: Callable[[Term], Number], message: str) -> Slip:
    return Slip(fault, "share", value, message)


def dropping(value: Callable[[Sequence[Outcome]], Sequence[Outcome]], message: str, cue: str = "backup") -> Slip:
    return Slip("outcome-dropped", "kept", value, message, cue)


def choosing(value: Callable[[Sequence[Number]], Number], message: str, fault: str = "max-over-wrong-set") -> Slip:
    return Slip(fault, "best", value, message, "floor" if fault == "max-starts-at-zero" else "choice")


def averaging(fault: str, value: Callable[[Sequence[Number], Sequence[Number]], Number], message: str) -> Slip:
    return Slip(fault, "mean", value, message, "policy")


def up_to_an_end(outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
    return outcomes[: next((n + 1 for n, outcome in enumerate(outcomes) if outcome[3]), None)]


def from_the_last_end(outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
    return outcomes[max((n for n, outcome in enumerate(outcomes) if outcome[3]), default=0) :]


UNWEIGHTED, MISPLACED = "outcome-not-weighted", "misplaced-discount"
NO_DISCOUNT = share("missing-discount", lambda t: t.p * (t.r + t.v), "the next state's value is not multiplied by γ")
FIRST_OUTCOME = dropping(lambda outcomes: outcomes[:1], "only the first outcome of each action counts", "first")
MINIMUM = choosing(min, "it takes the worst action's value, not the best")
FLOOR = choosing(lambda q: max(0, *q), "the best value starts at 0, so it is never negative", "max-starts-at-zero")
PAST_THE_END = Slip(
    "bootstrap-past-terminal", "heeds_ends", False, "the next state's value is added although the episode has ended"
)

# Where several explain the same results, the first is named.
SLIPS = [
    NO_DISCOUNT,
    share(MISPLACED, lambda t: t.p * t.gamma * (t.r + t.v), "γ multiplies the reward as well as the next value"),
    share(MISPLACED, lambda t: t.p * (t.gamma * t.r + t.v), "γ multiplies the reward and not the next value"),
    share(MISPLACED, lambda t: t.p * (t.r + t.gamma**2 * t.v), "γ is applied twice"),
    share(MISPLACED, lambda t: t.p * (t.r + (1 - t.gamma) * t.v), "the next value is multiplied by 1 − γ"),
    share(UNWEIGHTED, lambda t: t.r + t.p * t.gamma * t.v, "rewards are not weighted by their probabilities"),
    share(UNWEIGHTED, lambda t: t.p * t.r + t.gamma * t.v, "next values are not weighted by their probabilities"),
    share(UNWEIGHTED, lambda t: t.r + t.gamma * t.v, "outcomes are not weighted by their probabilities"),
    share(UNWEIGHTED, lambda t: (t.r + t.gamma * t.v) / t.outcomes, "outcomes are averaged as if equally likely"),
    share(UNWEIGHTED, lambda t: t.r / t.outcomes + t.p * t.gamma * t.v, "rewards are averaged as if equally likely"),
    share(
        UNWEIGHTED, lambda t: t.p * (t.r + t.gamma * t.v) / t.outcomes, "the weighted sum is also divided by its length"
    ),
    share("wrong-bootstrap-state", lambda t: t.p * (t.r + t.gamma * t.own), "it reads V(s) where V(s′) is due"),
    FIRST_OUTCOME,
    dropping(lambda outcomes: outcomes[-1:], "each outcome overwrites the one before, so only the last counts"),
    dropping(
        lambda outcomes: list({o[1]: o for o in outcomes}.values()), "a repeated successor is overwritten", "fill"
    ),
    dropping(lambda outcomes: [o for o in outcomes if not o[3]], "outcomes that end the episode are left out", "ends"),
    dropping(up_to_an_end, "outcomes after one that ends the episode are left out", "ends"),
    dropping(from_the_last_end, "an outcome that ends the episode overwrites those before it", "ends"),
    dropping(lambda outcomes: outcomes[:-1], "the last outcome of each action is left out", "outcomes"),
    dropping(lambda outcomes: outcomes[1:], "the first outcome of each action is left out", "outcomes"),
    dropping(lambda outcomes: [max(outcomes, key=lambda o: o[0])], "only the likeliest outcome counts", "outcomes"),
    PAST_THE_END,
    FLOOR,
    MINIMUM,
    choosing(lambda q: list(q).index(max(q)), "the best action's index is stored as the value", "argmax-as-value"),
    choosing(sum, "the actions' values are added up, where the best is due"),
    choosing(lambda q: sum(q) / len(q), "the actions' values are averaged, where the best is due"),
    choosing(lambda q: q[-1], "only the last action counts"),
    choosing(lambda q: q[0], "only the first action counts"),
    choosing(lambda q: max(q[:-1] or q), "the last action is left out of the max"),
    choosing(lambda q: max(q[1:] or q), "the first action is left out of the max"),
    choosing(lambda q: max(sum(q[: n + 1]) for n in range(len(q))), "the sum is not reset between actions"),
    averaging(UNWEIGHTED, lambda q, pi: sum(q), "actions are not weighted by the policy's probabilities"),
    averaging(UNWEIGHTED, lambda q, pi: sum(q) / len(q), "actions are averaged as if the policy were uniform"),
    averaging("outcome-dropped", lambda q, pi: pi[-1] * q[-1], "each action overwrites the one before"),
    averaging(UNWEIGHTED, lambda q, pi: max(x * w for x, w in zip(q, pi, strict=True)), "it takes a max over actions"),
]


def slips_of(id: str) -> tuple[Slip, ...]:
    return tuple(slip for slip in SLIPS if slip.fault == id)


PLANNING = [
    Fault(
        "outcome-dropped",
        "sums over only some of a transition's outcomes, or overwrites a repeated successor",
        "An action pays 4 or 0, each with probability ½, and is worth 2. `q = p * r` inside the loop over outcomes "
        "keeps only the last, and gives 0.",
        "Add up every outcome with `+=`. Do so too when you fill an array from `P`, which may name a successor twice.",
        slips_of("outcome-dropped"),
    ),
    Fault(
        UNWEIGHTED,
        "leaves a reward, a next value or an action unweighted by its probability",
        "An action pays 4 or 0, each with probability ½, and is worth 2. `q += r + p * gamma * V[s2]` gives 4.",
        "Multiply the whole outcome by its probability: `p * (r + gamma * V[s2])`, and by π(a|s) for a given policy.",
        slips_of(UNWEIGHTED),
    ),
    Fault(
        "stops-early",
        "returns further from the fixed point than its own tolerance allows",
        "A state costs 1 a step for ever, so at γ = ½ it is worth −2. The first sweep changes it by −1, and the test "
        "`new - old < theta` stops there.",
        "Stop on the largest absolute change over all states, measured against a copy of the old values. Stop policy "
        "iteration only when no state's action has changed.",
    ),
    Fault(
        "never-stops",
        "does not end on a problem where it must",
        "`delta = 0` stands before the loop of sweeps. The first sweep raises it to 1, and it never falls again.",
        "Measure the change afresh in each sweep, and see that the loop's test can come true.",
    ),
    Fault(
        "needs-absorbing-terminals",
        "ignores the `terminated` flag, so it is exact only where terminal states loop to themselves at no reward",
        "That holds on FrozenLake. On Taxi the passenger can be picked up and delivered again, and at γ = 0.99 the "
        "start is valued at 835 where 6.33 is right.",
        "Leave the next value out when the outcome ends the episode: `p * (r + gamma * V[s2] * (not terminated))`.",
        severity="note",
    ),
    Fault(
        "hit-its-sweep-cap",
        "stopped at its own cap on sweeps, short of its tolerance",
        "A state pays 1 a step for ever, so at γ = 0.99 it is worth 100. After 250 sweeps it stands at 91.9.",
        "Raise the cap, or tell the caller that it was reached. An error of ε takes about log(ε(1−γ))/log γ sweeps.",
        severity="note",
    ),
]

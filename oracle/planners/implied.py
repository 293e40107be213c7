"""Judges a planner whose model can't be read, by whether its sweep is a Bellman sweep of *some* MDP.

Adding c to every value adds γ·c to a backup. The reward in it does not depend on γ. It is convex in the values where
it takes the best action, and linear where it follows a policy. The result is a fixed point of it. That leaves open
whether the MDP is the one meant.
"""

from dataclasses import dataclass
from random import Random

from ..inside.planners import SUM_SLACK as SLACK
from ..session import Message
from ..verdict import Counterexample
from .diagnosis import Cause
from .own import PIN, Own
from .reading import gammas, own_tolerance
from .results import RELATIVE

SMALL = 2**-10  # at this γ, an in-place sweep differs from a synchronous one only in terms of order γ²
LARGE = 2.0**30  # a value beside which rewards vanish, also after discounting by SMALL


@dataclass(frozen=True)
class Implied:
    """With neither a `task` nor a `cause`, nothing could be told, and `doubt` may say why."""

    task: str | None = None
    cause: Cause | None = None
    case: Counterexample | None = None
    doubt: str = ""


class Sweeps:
    def __init__(self, own: Own, reply: Message) -> None:
        self.own, self.reply, self.traits = own, reply, reply["traits"]
        self.final, self.signs = (found := self.ask(PIN, None))["table"], found["signs"]
        self.named = found["named"]  # as values; any other table may be something else, so it can't be accused
        self.gammas = gammas(reply, self.traits, reply["passed"], PIN)

    def ask(self, gamma: float, start: list[float] | None) -> Message:
        return self.own.session.ask("planners.sweep.sweep", start=start, **self.own.settings(gamma))

    def after(self, gamma: float, start: list[float]) -> list[float]:
        """Entries that the sweep leaves alone, such as walls, read as 0."""
        table = self.ask(gamma, start)["table"] or start
        return [0.0 if new == old else new for new, old in zip(table, start, strict=True)]

    def slope(self, gamma: float) -> float:
        """The most that a backup rises, for each 1 by which all values do."""
        apart = [1024.0 * n for n in range(len(self.final))]  # so that a copied neighbour shows as a change
        low, high = (self.after(gamma, [level + x for x in apart]) for level in (LARGE, 2 * LARGE))
        return max(y - x for x, y in zip(low, high, strict=True)) / LARGE

    def judge(self) -> Implied:
        if not self.final or len(self.final) < 2:
            return Implied()
        steered = PIN in self.gammas
        gamma = SMALL if steered else None
        slope = self.slope(gamma or PIN)
        gamma = gamma or next((g for g in self.gammas if abs(slope / g - 1) <= SLACK), None)
        if gamma is None:
            return Implied()
        if abs(slope / gamma - 1) > SLACK:
            found = self.wrong_slope()
            if found:
                return found
        if not all(abs(x) < LARGE for x in self.final):
            return Implied()
        return (self.discounted_reward() if steered else None) or self.stopped_short() or self.shape(gamma)

    def wrong_slope(self) -> Implied | None:
        small, slope = self.slope(SMALL), self.slope(PIN)
        row = ["every value rises by 1", f"a backup rises by γ = {PIN}", f"by {slope:.4g}"]
        if small >= 100 * SMALL:  # it does not fall with γ
            return fault("missing-discount", "the next state's value is not multiplied by γ", "backup", row)
        if small / SMALL > 1 + SLACK:
            return fault(
                "outcome-not-weighted", f"the weights of the next values add up to {small / SMALL:.3g}", "backup", row
            )
        if abs(small / SMALL**2 - 1) <= SLACK:
            return fault("misplaced-discount", "γ is applied twice", "backup", row)
        if small < SMALL and self.signs["overwrites"]:
            return fault(
                "outcome-dropped", "each outcome overwrites the one before, so only the last counts", "backup", row
            )
        return Implied(doubt=f"the weights of its next values add up to {small / SMALL:.3g} at most" if small else "")

    def discounted_reward(self) -> Implied | None:
        zeros = [0.0] * len(self.final)
        once, twice = (max(map(abs, self.after(gamma, zeros))) for gamma in (SMALL, 2 * SMALL))
        if not once or abs(twice / once - 2) > SLACK:
            return None
        row = ["from V = 0, γ is doubled", "a backup, now just a reward, stays", "it doubles"]
        return fault("misplaced-discount", "γ multiplies the reward as well as the next value", "backup", row)

    def stopped_short(self) -> Implied | None:
        again = self.ask(PIN, self.final)["table"] or self.final
        change, old, new = max((abs(y - x), x, y) for x, y in zip(self.final, again, strict=True))
        theta = own_tolerance(self.reply, self.traits, 0.0, self.final)
        scale = max(map(abs, self.final))
        if change <= 2 * theta + RELATIVE * scale or self.reply["caps"]:
            return None if scale > 20 * theta else Implied()
        message = "it stops while the values are still changing by more than its tolerance"
        row = ["one more of its own sweeps", f"no value moves by more than {theta:g}", f"{old:.6g} → {new:.6g}"]
        return fault("stops-early", message, "change", row, "stopping")

    def shape(self, gamma: float) -> Implied:
        pick = Random(self.own.session.seed)
        noise = [pick.uniform(0, LARGE) for _ in self.final]
        up, down, level = (self.after(gamma, [2 * LARGE + sign * x for x in noise]) for sign in (1, -1, 0))
        bends = [(x + y - 2 * z) / (gamma * LARGE) for x, y, z in zip(up, down, level, strict=True)]
        moved = [(x - z) / (gamma * n) for x, z, n in zip(up, level, noise, strict=True) if z]
        if len(moved) > 2 and all(abs(ratio - 1) < 1e-3 for ratio in moved):
            row = ["one state's value rises", "so do the backups of states that lead to it", "only its own does"]
            return fault("wrong-bootstrap-state", "it reads V(s) where V(s′) is due", "backup", row)
        if min(bends) < -SLACK and max(bends) < SLACK and not self.traits["costs"]:
            return Implied(doubt="it takes the least of its action values, which is right only for costs")
        floored = max(map(abs, self.after(gamma, [-LARGE] * len(noise)))) < gamma * LARGE / 2
        if floored and any(x == 0 for x, z in zip(self.final, level, strict=True) if z > gamma * LARGE):
            return Implied(doubt="its best value starts at 0, and some values end there")
        if self.signs["unweighted"] or self.signs["overwrites"] or (self.signs["worst"] and not self.traits["costs"]):
            return Implied(
                doubt="it adds an unweighted term or picks a least value, which only its model could justify"
            )
        return Implied("optimise" if max(map(abs, bends)) > SLACK else "evaluate")


def fault(id: str, message: str, cue: str, row: list[str], check: str = "values") -> Implied:
    header = ["when", "should be", "yours"]
    case = Counterexample(
        dict(zip(("when", "expected", "got"), row, strict=True)), "In one of its sweeps:", header, [row]
    )
    return Implied(cause=Cause(id, message, cue, check=check), case=case)

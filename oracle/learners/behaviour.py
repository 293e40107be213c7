"""Runs the action-choice check on one learner."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from ..inside.roles import RESTRICTED
from ..locate import Statement
from ..session import Message
from ..verdict import Check
from . import choice, straying
from .choice import EVEN, HIGH, LOW, Accusation, Toss
from .layout import Key
from .picks import Pick, picks
from .recording import Recording
from .trial import MIXED, NEGATIVE, POSITIVE, Shot, Trial, evidence_from, script

STEPS, WARMED_UP = 300, 900
UNPINNED_STEPS = 2500  # at ε = 0.1, enough to see that one of six actions is never explored
WEIGHTED_DRAW = re.compile(r"\b(p|weights) *=|multinomial|\bexp\(|choices\(")  # such as a softmax under no such name
OTHER_POLICY = re.compile(r"(?i)softmax|boltzmann|ucb|gumbel|bonus|noise")


def may_explore_otherwise(listing: list[Statement]) -> bool:
    """Whether the code that ran uses a name of another way to explore than ε-greedy."""
    used = (
        name
        for statement in listing
        for name in (statement["function"], *statement["reads"])
        if name not in statement["sets"] and not statement["text"].startswith("def ")
    )
    return any(map(OTHER_POLICY.search, used))


def tosses_in(shot: Shot) -> list[Toss]:
    return [Toss(*toss) for step in shot.take["steps"] for toss in step.get("tosses", [])] if shot.take else []


@dataclass
class Behaviour:
    trial: Trial
    pins: dict[str, float]
    outline: Message
    listing: list[Statement]
    learning: bool = True
    taken: dict[Key | None, set[Key]] = field(default_factory=dict)  # in any run, where some actions may be barred

    def run(self, epsilon: float, rewards: tuple[int, ...], steps: int = STEPS) -> tuple[Shot, Recording | None]:
        pins = self.pins | {"epsilon": epsilon, "epsilon-floor": epsilon}
        moves = script(self.trial.session.seed, rewards, steps, ending=0.08)
        shot = self.trial.shoot("probe", steps, pins, moves, seed=7, arguments={"epsilon": epsilon})
        evidence = evidence_from([shot], self.trial.layout) if self.trial.layout else []
        recording = evidence[0].recordings[0] if evidence else None
        if recording and recording.may_bar and self.trial.way["loop"] in ("file", "own"):
            self.taken |= {state: self.taken.get(state, set()) | found for state, found in recording.taken.items()}
        return shot, recording

    def picks(self, recording: Recording | None, all_actions: bool = False) -> list[Pick]:
        return picks(recording, self.learning, None if all_actions else self.taken) if recording else []

    def mentions(self, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.search, self.outline["words"]))

    @cached_property
    def other_policy(self) -> bool:
        return may_explore_otherwise(self.listing)

    def check(self) -> tuple[Check, Accusation | None]:
        (shot, low), (high_shot, high) = self.run(LOW, MIXED), self.run(HIGH, MIXED)
        lows, highs = self.picks(low), self.picks(high)
        if high and (found := choice.keeps_its_first_action(high, tosses_in(high_shot))):
            return Check("action-choice", "fail", len(high.steps)), found
        if not low or not high or len(lows) + len(highs) < 40:
            return Check("action-choice", "skipped", detail="too few choices were between unequal values"), None
        pinned = "epsilon" in shot.effective
        responds = [step.action for step in low.steps] != [step.action for step in high.steps]
        if pinned and choice.explores_too_much(lows, choice.SUSPECT) and not choice.explores_too_much(lows):
            lows = self.picks(self.run(LOW, MIXED, 4 * STEPS)[1])
        found = None
        if vectors := high_shot.reply["probabilities"]:
            found = None if self.learning else choice.bad_probabilities(high, vectors, HIGH)
        if pinned and responds:
            only_chooses = not (self.learning or self.other_policy)
            found = choice.too_random(lows, highs, low.double, lambda: self.may_mean_greed(shot), only_chooses) or found
        elif pinned:
            found = self.unused_epsilon(lows, shot)
        found = (choice.unfair_toss(lows, tosses_in(shot)) if pinned else None) or found
        found = found or choice.prefers_worst(lows) or self.unexplored(high, responds) or self.ties()
        lags = self.outline["lags"]
        if not found and pinned and choice.explores_too_much(lows):
            found = self.too_random_otherwise(shot, low)
        elif not found and pinned and responds and not (lags or self.other_policy or self.mentions(RESTRICTED)):
            at_even = (self.picks(self.run(EVEN, MIXED, steps)[1]) for steps in (STEPS // 2, 4 * STEPS))
            found = choice.has_one_habit(lows, at_even)
        if found and found.message.startswith(choice.HABIT) and lags:
            found = None  # its policy may not have been renewed yet
        detail = "" if pinned and responds else "ε could not be set, so only what does not depend on it was tested"
        return Check("action-choice", "fail" if found else "pass", len(lows) + len(highs), detail), found

    def too_random_otherwise(self, shot: Shot, low: Recording) -> Accusation | None:
        """No known slip explains a whole run. A first phase of random actions may hide one, or it may have no name."""
        if self.other_policy or not self.learning:
            return None
        lows, highs = (self.picks(self.run(rate, MIXED, WARMED_UP + STEPS)[1])[WARMED_UP:] for rate in (LOW, HIGH))
        found = choice.too_random(lows, highs, low.double, lambda: self.may_mean_greed(shot), only_chooses=False)
        may_mean_greed = 2 * sum(pick.explores for pick in highs) <= len(highs)
        if found or may_mean_greed or self.mentions(RESTRICTED) or self.mentions(straying.WARMS_UP):
            return found
        return straying.strays(low, tosses_in(shot), self.listing)

    def may_mean_greed(self, shot: Shot) -> bool:
        """Some courses call the chance of exploiting ε. Such an ε is above ½, and does not fall."""
        own = shot.reply["knobs"].get("epsilon", [])
        steps = shot.take["steps"] if shot.take else []
        if any("greediness" in step["early"] for step in steps[:1]) or (
            own and self.mentions(re.compile("(?i)^e_?greedy$")) and min(own) > 0.5
        ):
            return True
        if not own or min(own) <= 0.5:
            return False
        unpinned = self.trial.shoot("probe", STEPS, {}, script(0, MIXED, STEPS, ending=0.5)).take
        held = [step["early"].get("epsilon", []) for step in unpinned["steps"]] if unpinned else [[]]
        return (
            not (held[0] and held[-1] and min(held[-1]) < min(held[0])) and "epsilon-floor" not in shot.reply["knobs"]
        )

    def unused_epsilon(self, lows: list[Pick], shot: Shot) -> Accusation | None:
        """The very same actions at both values of ε, though the code holds the one that it was given."""
        holds = bool(lows) and all(pick.step.settings.get("epsilon") == [LOW] for pick in lows)
        holds |= not self.learning and "epsilon" in shot.reply["supplied"] and bool(tosses_in(shot))
        explored = sum(pick.explores for pick in lows)
        if not holds or self.other_policy or (explored and self.outline["compares_epsilon"]):
            return None
        if explored and not self.trial.way.get("class") and self.trial.way["loop"] == "file":
            return None  # a random walk in a script, whose ε may be for another part
        what = "takes the very same actions" if explored else "never explores"
        return Accusation(
            "parameter-ignored",
            f"ε is not used: it {what} with ε = {LOW} and with ε = {HIGH}",
            (r"^if .*rand", "argmax|rand"),
        )

    def unexplored(self, high: Recording, responds: bool) -> Accusation | None:
        may_be_barred = self.trial.way.get("inline") or (
            self.mentions(RESTRICTED) and self.trial.way["loop"] in ("file", "own")
        )
        weighs = not responds and any(WEIGHTED_DRAW.search(statement["text"]) for statement in self.listing)
        if self.other_policy or may_be_barred or weighs:
            return None
        highs = self.picks(high, all_actions=True)
        explored, actions = [pick for pick in highs if pick.explores], set(highs[0].rows[0] if highs else ())
        shifts = {choice.shift(pick) for pick in explored if len(pick.greedy) == 1}
        if not (explored or responds) or (
            {p.step.action for p in explored} >= actions and len(shifts) + 1 >= len(actions)
        ):
            return None
        found: list[Pick] = []
        for rewards in (POSITIVE, NEGATIVE)[: 1 + responds]:  # what is left untried looks worst, and then best
            shot, recording = self.run(HIGH, rewards, 2 * STEPS if responds else UNPINNED_STEPS)
            found += self.picks(recording, all_actions=True)
            all_open = bool(shot.take and shot.take["made"])
            each_is_best = {min(pick.greedy) for pick in found if len(pick.greedy) == 1} >= actions
            neighbour = choice.misses_a_neighbour(found) if all_open or each_is_best else None
            if charge := choice.never_explored(found, all_open) or neighbour:
                return charge
        return None

    def ties(self) -> Accusation | None:
        rule = self.trial.session.course.ties
        recording = None if rule == "any" else self.run(LOW, (0,))[1]
        return recording and choice.breaks_ties(recording, rule)

"""Whether a crash under a call of our making is the code's own.

It may be ours: code is often written for other states, sizes or rewards than ours, or for a loop that does more than
ours. So it counts only if we understood every argument, the error is of a kind that their form can't cause, the
statement bears on learning, and it fails in the same way in every world that the code may have been written for.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..session import Message, Session
from ..verdict import Subject
from .doubts import READS_A_COLUMN
from .failures import PAIR_AS_STATE, Failure, crashed, first_crash, is_own_fault, not_finite, obstructed
from .surveying import Way
from .trial import MIXED, PINS, Shot, Trial, script

STEPS, TRIES, STATES = 300, 8, 100
ACTION_COUNTS = (32, *range(2, 13))  # code with a size built in runs, or fails in another way, in one of these
USUAL_REWARDS = ((0, 1), (-1, -100), (-1, -10, 20), (-1, 0, 1))  # code may have a branch for each of its own

# Errors of arithmetic and of logic, as "type: message". Others may come from a state or a table in another form.
ALWAYS = re.compile(
    r"^(IllegalAction|UnboundLocalError|RecursionError|OverflowError)|slice step|must not be zero"
    r"|'(numpy\.)?(float|complex)\d*' object cannot be interpreted|indices must be integers.*float"
    r"|^\w*TypeError.*'complex\d*'"
)
# These may also come from an agent's count or list that its own loop would have filled.
IF_SET_UP = re.compile(
    r"^ZeroDivisionError|low >= high|high <= 0|empty range|be empty|empty sequence|empty list|greater than 0"
    r"|negative dimensions|1-dimensional or an integer|^ValueError: [pP]robabilities"
)
READY_AT_ONCE = {"q", "v", "traces", "alpha", "gamma", "lambda", "epsilon", "n-actions", "n-states", "rng"}
MISSING_STATE = re.compile(r"^KeyError: \(?\d")
OUT_OF_RANGE = re.compile(r"^IndexError: .*out of (bounds|range)")


@dataclass
class Crash:
    """`shot` is the run in which it happened."""

    session: Session
    outline: Message
    way: Way
    shot: Shot
    failure: Failure

    def is_its_own(self) -> bool:
        if is_own_fault(self.failure, False, self.outline):
            return True
        if self.failure["kind"] != "crash" or self.way.get("guessed") or self.shot.reply["guessed"]:
            return False
        if self.failure["error"] != "IllegalAction" and (self.failure["ours"] or not self.relevance["bears"]):
            return False
        return self.counts_states_as_actions() or (self.is_of_a_telling_kind() and all(self.recurs()))

    def counts_states_as_actions(self) -> bool:
        """Whether a choice from a row of our table is illegal just when the table has more rows than columns."""
        if self.way["loop"] != "choices" or self.failure["error"] != "IllegalAction":
            return False
        worlds = (Trial(self.session, self.way | {"size": size}) for size in ((4, 4), (12, 4), (12, 12)))
        shots = [trial.shoot("probe", STEPS, PINS, script(0, MIXED, STEPS), listing=True) for trial in worlds]
        by_rows = not any(READS_A_COLUMN.search(statement["text"]) for statement in shots[0].reply["listing"])
        errors = [(first_crash(shot, self.outline) or {}).get("error") for shot in shots]
        return by_rows and errors == [None, "IllegalAction", None]

    def verdict(self, name: str, algorithm: str | None) -> Subject:
        if self.is_its_own():
            return crashed(name, algorithm, self.failure, self.outline, self.shot.take)
        return obstructed(name, algorithm, self.failure, self.outline)

    @property
    def steps(self) -> int:
        return max((len(take["steps"]) for take in self.shot.reply["takes"]), default=0)

    @cached_property
    def relevance(self) -> Message:
        results = [self.way[part] for part in ("act", "start", "update") if self.way.get(part)]
        return self.session.ask("learners.serve.relevance", places=self.failure["places"], results=results)

    def is_of_a_telling_kind(self) -> bool:
        said, supplied = f"{self.failure['error']}: {self.failure['message']}", self.shot.reply["supplied"]
        if "policy" in supplied and not self.steps:
            return False  # none of our forms of a policy may be its own
        if ALWAYS.search(said) or not_finite(self.shot.take):
            return True
        if "env" in supplied and self.way.get("counts_states"):  # it says what its states are, so any error tells
            bare_reset = PAIR_AS_STATE.search(said) and self.outline["bare_reset"] and not self.outline["old_gym"]
            if bare_reset or (self.steps and not re.search(r"\binfo\b|^KeyError: '", f"{said} {self.failure['text']}")):
                return True
        if MISSING_STATE.search(said) and self.way["loop"] == "own":  # from a table that it fills as it goes
            return bool(self.shot.take and self.shot.take["takes_our_states"])
        if self.way["loop"] not in ("own", "memory") and not set(self.relevance["held"]) <= READY_AT_ONCE:
            return False
        if OUT_OF_RANGE.search(said):
            take = self.shot.take  # with no steps, it has failed within its first
            return bool(take and (take["holds_values"] or not take["steps"]))
        return bool(IF_SET_UP.search(said)) and "legal-actions" not in supplied

    def recurs(self) -> Iterator[bool]:
        """In each world, with the code's own constants. A crash may take luck, so each gets several tries."""
        home_made, tied = self.shot.reply["home_made"], self.shot.reply["tied"]
        if tied or home_made:
            runs = (Trial(self.session, self.way).shoot("own", STEPS, {}, seed=seed) for seed in range(TRIES))
            yield any(map(self.again, runs))
        for n, count in enumerate(() if home_made else ACTION_COUNTS):
            by_cases = self.failure["error"] in ("UnboundLocalError", "KeyError")
            rewards = USUAL_REWARDS[n % len(USUAL_REWARDS)] if by_cases else MIXED
            trial = Trial(self.session, self.way | {"size": (STATES, count)})
            steps = min(STEPS, count * (self.steps + 4))
            seeds = range(min(TRIES, 3 * STEPS // steps))
            runs = (trial.shoot("probe", steps, {}, script(seed, rewards, steps), seed=seed) for seed in seeds)
            yield any(self.again(shot) and (tied or follows_the_count(shot, count)) for shot in runs)

    def again(self, shot: Shot) -> bool:
        found = first_crash(shot, self.outline)
        return found is not None and likeness(found) == likeness(self.failure)


def likeness(failure: Failure) -> object:
    """An illegal action may be taken at any of several steps."""
    return failure["error"], failure["ours"], failure["error"] == "IllegalAction" or failure["places"][-1:]


def follows_the_count(shot: Shot, count: int) -> bool:
    """Whether an illegal action, if any, comes from the number of actions, and is no action of another world."""
    illegal = [failure["message"] for failure in shot.reply["failures"] if failure["error"] == "IllegalAction"]
    if not illegal:
        return True
    action = float(re.findall(r"action (\S+),", illegal[0])[0])
    taken = [abs(step["move"][1][0]) for take in shot.reply["takes"] for step in take["steps"]]
    heeds = count < max(ACTION_COUNTS) or 2 * max([abs(action), *taken]) > count or not action.is_integer()
    return heeds and -count - 1 <= action <= 2 * count + 1

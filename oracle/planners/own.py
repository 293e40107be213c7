"""Judges a planner on the file's own model, which is read from the objects that it uses.

That reading can be mistaken. So a result that fits none is held against the code only where the model is a table in
Gymnasium's form, or where a known wrong backup reproduces it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from ..faults.planning import PAST_THE_END
from ..session import Message, Session
from . import cases
from .diagnosis import Cause, diagnose, of_some_policy
from .problem import Problem
from .reading import Reading, gammas, readings, result_of, standing
from .results import RIGHT, Result

PIN = 0.6  # far from 1, where a missing γ shows and sweeps are few
WORK = 400_000  # lines for the run at the file's own γ, which comes on top
COARSE = "its values are too small, beside its tolerance, to tell right from wrong"


@dataclass(frozen=True)
class Outing:
    """One run on the file's own model. With a `result` and no `cause`, it was right."""

    reply: Message
    reading: Reading | None = None
    result: Result | None = None
    cause: Cause | None = None
    doubt: str = ""  # why neither a pass nor a fail would be safe

    @property
    def right(self) -> bool:
        return self.result is not None and self.cause is None

    @property
    def telling(self) -> bool:
        """It was right, or wrong in a known way."""
        return self.cause.certain if self.cause else self.right


@dataclass(frozen=True)
class Own:
    session: Session
    name: str
    tasks: Sequence[str]
    improves: bool
    stock: str | None = None
    diagnosed: int = 8  # readings that are tried against the catalogue
    finer: bool = False  # a tolerance that has a name is replaced by the probes'
    outcomes: int = 100  # of the model, for the work that it may take

    def settings(
        self, gamma: float | None, nth: int = 0, allowance: float = cases.ALLOWANCE, slowest: float = PIN
    ) -> Message:
        where = {"name": self.name, "nth": nth, "environment": self.session.environment, "stock": self.stock}
        limits = {"patience": cases.patience(slowest, self.outcomes), "allowance": allowance}
        return (
            where
            | limits
            | {"gamma": gamma, "tolerance": cases.TOLERANCE if self.finer else None, "seed": self.session.seed}
        )

    def ask(
        self, gamma: float | None, nth: int = 0, allowance: float = cases.ALLOWANCE, slowest: float = PIN
    ) -> Message:
        return self.session.ask("planners.own.observe", **self.settings(gamma, nth, allowance, slowest))

    def outings(self, nth: int = 0) -> list[Outing]:
        """A run with γ replaced, and then one as the file stands, if that is short enough."""
        pinned = self.ask(PIN, nth)
        if not pinned["ran"]:
            return [Outing(pinned)]
        steered = PIN in pinned["passed"] + pinned["gammas"]
        if pinned["endless"] and not steered:
            pinned = self.ask(PIN, nth, slowest=1.0)
        first = self.assess(pinned, PIN)
        size = first.result.problem.size if first.result and first.cause and pinned["endless"] else 0
        if size > self.outcomes and pinned["work"] < cases.patience(PIN, size)[1]:  # a round may back up few states
            return replace(self, outcomes=size).outings(nth)
        if (
            not steered
            or first.cause
            or not (self.diagnosed or first.right)
            or not pinned["models"]
            or pinned["endless"]
            or (first.right and pinned["work"] > WORK / 6)
        ):
            return [first]
        return [first, self.assess(self.ask(None, nth, WORK if first.right else cases.ALLOWANCE, 1.0), None)]

    def interpretations(self, reply: Message, pin: float | None) -> Iterator[tuple[Message, Reading, Result]]:
        traits = reply["traits"]
        models: list[Message] = reply["models"]
        for task, model in product(self.tasks, models):
            tables = model["tables"]
            kinds = {"v": "values", "q": "values", "policy": "choices"}
            inputs = {
                kind: table[kinds[kind]] for kind, table in model["inputs"].items() if table and table[kinds[kind]]
            }
            kept = [table["choices"] for table in tables.values() if table["role"] == "policy"]
            inputs |= {"policy": kept[0]} if task == "evaluate" and kept and "policy" not in inputs else {}
            if task == "evaluate" and "policy" in model["inputs"] and "policy" not in inputs:
                continue
            for gamma in gammas(reply, traits, reply["passed"], pin):
                for problem in problems(model, gamma):
                    for reading in readings(task, tables, problem, inputs, traits):
                        seen = reply | {"integers": tables.get(reading.values, {}).get("integers")}
                        if result := result_of(reading, problem, seen, tables, inputs, traits, {}):
                            yield model, reading, result

    def assess(self, reply: Message, pin: float | None) -> Outing:
        if reply["failure"] and not reply["endless"]:
            return Outing(reply)
        found = [
            entry for entry in self.interpretations(reply, pin) if entry[2].values or entry[0]["sure"] or entry[2].given
        ]
        leading = [entry for entry in found if entry[0] is found[0][0] and entry[0]["sure"]]
        valued, outing = [entry for entry in leading if entry[2].values], None
        if any(standing(result, reading.right) != "values" for _, reading, result in valued if result.finite):
            # It may be right on a model that leaves nothing to guess, so a guess at another can't count against it.
            found = [entry for entry in found if entry[0]["sure"] or standing(entry[2], entry[1].right) == "right"]
        for group in (valued, leading, found):
            outing = self.best(reply, group)
            if outing and outing.telling:
                return outing
        unknown = reply["traits"]["special"] or any(result.problem.assumes_uniform for *_, result in leading[:1])
        doubtful = None if unknown else self.best(reply, leading)
        if not doubtful and outing and outing.cause and outing.cause.check == "policy":
            return Outing(
                reply, doubt="its values are right, but its policy is not greedy in them as bellcheck reads it"
            )
        coarse = valued and all(result.finite and not informative(result) for *_, result in valued)
        return doubtful or Outing(reply, doubt=COARSE if coarse else "")

    def best(self, reply: Message, found: list[tuple[Message, Reading, Result]]) -> Outing | None:
        """A reading under which the result is right; or else under which its fault is known; or else the first."""
        unmatched = None
        for model, reading, result in (entry for entry in found if informative(entry[2])):
            state = standing(result, reading.right)
            followed = reading.task == self.tasks[0] and result.problem.assumes_uniform and of_some_policy(result)
            if state == "right" or followed or (state != "unsure" and ends_as_given(model, result)):
                return Outing(reply, reading, result)
            if state == "policy" and result.values:
                unmatched = unmatched or Outing(reply, reading, result, diagnose([result], reading.right, False))
        if unmatched:
            return unmatched
        first = [entry for entry in found if entry[1].task == found[0][1].task]
        outings = (
            Outing(reply, r, result, diagnose([result], r.right, self.improves, 2 if first[0][0]["sure"] else 1))
            for _, r, result in first[: self.diagnosed]
        )
        wrong = [outing for outing in outings if outing.cause]
        return next(
            (
                o
                for o in wrong
                if o.cause and o.cause.certain and o.result and (first[0][0]["sure"] or informative(o.result))
            ),
            wrong[0] if wrong else None,
        )


def informative(result: Result) -> bool:
    """Values of about the size of the tolerance would fit any rule."""
    return result.finite and result.scale > 10 * result.allowed


def ends_as_given(model: Message, result: Result) -> bool:
    """A home-made model may keep a prize in a terminal state's value, which is then rightly read behind the end."""
    problem = result.problem
    ended = {o[1] for row in problem.outcomes for listed in row for o in listed if o[3]}
    fixed = not any(problem.offered[s] for s in ended)
    return (fixed or ((bool(result.given) or problem.gamma < 1) and is_absorbing(model))) and standing(
        result, PAST_THE_END.of(RIGHT)
    ) == "right"


def problems(model: Message, gamma: float) -> Iterator[Problem]:
    """The model as it is, and with nothing read from behind the states that the file calls terminal."""
    problem = Problem(model["outcomes"], frozenset(model["terminal"]), gamma, None, model["states"], model["actions"])
    yield problem
    ended = problem.terminal | {s for s, actions in enumerate(problem.offered) if not actions}
    if ended and not model["sure"]:
        flagged = [
            [[[p, n, r, d or n in ended] for p, n, r, d in listed] for listed in row] for row in problem.outcomes
        ]
        yield replace(problem, outcomes=flagged)


def is_absorbing(model: Message) -> bool:
    outcomes = model["outcomes"]
    ended = {o[1] for row in outcomes for listed in row for o in listed if o[3] and o[0]}
    return all(o[1] in ended and not o[2] for s in ended for listed in outcomes[s] for o in listed if o[0])


def is_certain(model: Message) -> bool:
    return all(len(listed) <= 1 for row in model["outcomes"] for listed in row)

"""Puts what was found about one planner into a verdict."""

from dataclasses import replace

from ..catalogue import ALGORITHMS
from ..session import Message
from ..verdict import Check, Counterexample, Finding, Subject
from . import SOLVERS, adapter_for, hint_of
from .blame import blame
from .diagnosis import Cause
from .problem import Problem
from .reading import TASKS, Reading
from .results import Result
from .worked import lay_out, model_alone

SKIPPED = {
    "values": "it hands out only a policy",
    "policy": "no policy could be read beside its values",
    "stopping": "it makes one sweep a call",
}


class Verdicts:
    """`algorithm` is what the piece is taken for until its results say more."""

    def __init__(self, piece: Message, asked: str | None) -> None:
        self.piece, self.asked = piece, asked
        self.name: str = piece["name"]
        self.algorithm: str = asked or piece["claim"] or hint_of(piece)
        self.notes: list[Finding] = []

    def note(self, id: str, message: str) -> None:
        self.notes.append(Finding(id, message, "note"))

    def note_idling(self, results: list[Result]) -> None:
        if cap := next(filter(None, (result.reply["skipped_to"] for result in results)), None):
            message = f"its loop goes on to its cap of {cap:,.0f} after nothing changes any more"
            self.note("hit-its-sweep-cap", f"{message}, so look at its test of the tolerance")

    def unchecked(self, obstacle: str, reason: str) -> Subject:
        adapter = None if obstacle == "template" else adapter_for(self.algorithm)
        return Subject(self.name, self.algorithm, "unchecked", reason, obstacle=obstacle, adapter=adapter)

    def crashed(self, failure: Message, problem: Problem | None = None) -> Subject:
        place = {key: failure["places"][-1][key] for key in ("file", "cell", "line")}
        rewards = {o[2] for row in problem.outcomes for listed in row for o in listed if o[0]} if problem else set()
        when = f"where every reward is {min(rewards):g}, " * (len(rewards) == 1) if rewards else ""
        message = f"{when}it raises {failure['error']}: {failure['message']}"
        check = Check(ALGORITHMS[self.algorithm].checks[0], "fail", 1)
        findings = [Finding("crash", message, **place)]
        return Subject(self.name, self.algorithm, "fail", message, findings, [check], problem and model_alone(problem))

    def failed_on(self, result: Result, cause: Cause, reading: Reading, listing: list[Message], count: int) -> Subject:
        case = lay_out(result, cause, reading.right, own=not result.case)
        if cause.fault != "never-stops":
            return self.failed(cause, reading, blame(listing, cause), case, count)
        alone = result.reply["loops"] == 1  # an inner loop's values need not be the final ones
        if result.reply["endless"]["cap"] and alone and result.values and not result.settles(reading.right):
            message = f"after {result.reply['endless']['rounds']:,} rounds its values do not meet the Bellman equation"
            cause = Cause("wrong-update", message, "backup")
            return self.failed(cause, reading, blame(listing, cause), case, count)
        return self.never_stops(result.reply["endless"], cause, reading, case, count)

    def never_stops(
        self, loop: Message, cause: Cause, reading: Reading, case: Counterexample | None, count: int
    ) -> Subject:
        message = f"the loop was still going after {loop['rounds']:,} rounds, {cause.message}"
        if loop["cap"]:  # to end at one's cap is no fault, but what would follow has not been seen
            reason = f"{message}; only its cap of {loop['cap']:,.0f} would end it, so look at its test of the tolerance"
            return replace(self.unchecked("time", reason), adapter=None)
        return self.failed(replace(cause, message=message), reading, loop["place"], case, count)

    def failed(
        self, cause: Cause, reading: Reading, place: Message, case: Counterexample | None, count: int
    ) -> Subject:
        algorithm = self.asked or self.identify(reading)
        ids = ALGORITHMS[algorithm].checks
        failing = cause.check if cause.check in ids else ids[0]
        checks = [
            Check(id, "fail", count) if id == failing else Check(id, "skipped", 0, "another check failed") for id in ids
        ]
        findings = [Finding(cause.fault, cause.message, **(place or self.piece["place"]))]
        return Subject(self.name, algorithm, "fail", cause.message, findings, checks, case)

    def against_course(self, wanted: str, reading: Reading, result: Result) -> Subject | None:
        """A course may ask for one order of sweeping, which shows in a result that has not quite settled."""
        if wanted == "any":
            return None
        orders = {"synchronous": ["synchronous"], "in-place": ["in-place", "reversed"]}
        made = {
            name: result.sweeps_made(reading.right, 1 if result.given else 60, 1, these)
            for name, these in orders.items()
        }
        if made[wanted] or not any(made.values()):
            return None
        message = f"its sweeps are {next(name for name in made if made[name])}, and the course asks for {wanted} ones"
        cause = Cause("course-convention", message, "backup")
        return self.failed(cause, reading, {}, None, 1)

    def identify(self, reading: Reading) -> str:
        """What the code is. Results can't tell the two solvers apart, so there its name and its shape decide."""
        claim, guess = self.piece["claim"], self.piece["guess"]
        if reading.task == "optimise":
            if claim == "policy-iteration" and self.piece["single_loop"]:
                return "value-iteration"
            return claim if claim in SOLVERS else guess if guess in SOLVERS else "value-iteration"
        if reading.task == "apply" and claim in (("policy-evaluation",) if reading.on_policy else ("value-iteration",)):
            return claim  # one sweep of it
        return next(algorithm for algorithm, task in TASKS.items() if task == reading.task)

    def passed(self, reading: Reading, count: int, reason: str, more: tuple[Check, ...] = ()) -> Subject:
        algorithm, claim = self.identify(reading), self.piece["claim"]
        meant = self.asked or (claim if claim in SOLVERS else algorithm)
        described = claim is None and hint_of(self.piece) == meant and not self.piece["single_loop"]
        if (reading.task == "apply" and meant == "bellman-operator") or (
            {algorithm, meant} == set(SOLVERS) and described
        ):
            algorithm = meant
        if algorithm != meant:
            return self.mistaken(algorithm, meant)
        seen = {
            "values": reading.values,
            "policy": reading.policy,
            "stopping": reading.task in ("optimise", "evaluate"),
        }
        ids = ALGORITHMS[algorithm].checks
        checks = [Check(id, "pass", count) if seen[id] else Check(id, "skipped", 0, SKIPPED[id]) for id in ids]
        return Subject(self.name, algorithm, "pass", reason, self.notes, [*checks, *more])

    @property
    def shows_its_method(self) -> bool:
        """Loops within loops that are not known to hold a policy could be either solver."""
        return self.piece["claim"] in SOLVERS or self.piece["single_loop"] or self.piece["guess"] == "policy-iteration"

    def mistaken(self, algorithm: str, meant: str) -> Subject:
        """A part of what was asked for, or a whole that holds it, may mean that the rest was not found."""
        title, due = ALGORITHMS[algorithm].title, ALGORITHMS[meant].title
        rivals = {algorithm, meant} in (set(SOLVERS), {"value-iteration", "policy-evaluation"})
        if not rivals and not (self.piece["claim"] == meant and self.piece["iterates"]):
            return self.unchecked("nothing-found", f"it is right as {title}, but no {due} was found")
        if {algorithm, meant} == set(SOLVERS) and not self.shows_its_method:
            return self.unchecked("unclear", f"its results are right, but its loops do not show whether it is {due}")
        message = f"it is right as {title}, but {due} was {'asked for' if self.asked else 'named'}"
        finding = Finding("wrong-algorithm", message, **self.piece["place"])
        return Subject(self.name, meant, "fail", message, [finding], [Check(ALGORITHMS[meant].checks[0], "fail", 1)])

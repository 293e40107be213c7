"""From a planner's results to a verdict."""

from dataclasses import replace
from itertools import takewhile

from ..faults.planning import FIRST_OUTCOME
from ..session import Message, Session
from ..verdict import Subject
from . import SOLVERS, cases, tied
from .cases import Family
from .diagnosis import Cause, diagnose, endless, whole_numbers
from .formula import RIGHT_FORMULA, formula
from .obstacles import as_it_asks, is_arithmetic, is_raised_as_written
from .own import PIN, Own, is_absorbing, is_certain
from .probing import Probe, Search, search, shows, smallest
from .reading import TASKS, Reading, standing
from .results import Result
from .verdicts import Verdicts

MODELS = 3  # of the file's own that are looked at
ROUNDS = 3


def tasks_of(piece: Message, algorithm: str) -> list[str]:
    """What the piece may be doing, first what is expected. A broken solver must not pass for something simpler."""
    iterating, single = ["optimise", "evaluate"], ["apply", "improve"]
    if not piece["iterates"] and algorithm == piece["claim"] == "bellman-operator" and piece["takes_table"]:
        return ["apply"]
    if not piece["iterates"]:
        possible = single if piece["takes_table"] else single + iterating
    elif TASKS[algorithm] in single:
        possible = iterating + single
    else:
        possible = ["optimise"] if algorithm in SOLVERS and piece["guess"] in SOLVERS else iterating
    return sorted(possible, key=TASKS[algorithm].__ne__)


class Judge:
    def __init__(self, session: Session, piece: Message, asked: str | None) -> None:
        self.session, self.piece, self.says = session, piece, Verdicts(piece, asked)
        algorithm = self.says.algorithm
        self.improves = "policy-iteration" in (piece["guess"], piece["claim"], algorithm)
        self.tasks = tasks_of(piece, algorithm)
        self.own = Own(session, piece["name"], self.tasks, self.improves)

    def verdict(self) -> Subject:
        if self.piece["template"]:
            return self.says.unchecked("template", "it is still the template: nothing in it works out a value")
        found = search(self.session, self.piece["name"], self.tasks, self.improves) if self.piece["callable"] else None
        subject = self.on_probes(found, found.probe) if found and found.probe else self.on_its_own(found)
        return self.with_companion(self.own_crash(subject, found) or subject)

    def own_crash(self, subject: Subject, found: Search | None) -> Subject | None:
        """It passed, but not on the form of model that it spells out. The file's own call may show which is meant."""
        if subject.verdict != "pass" or not found or not found.plain or (found.probe and found.probe.binding["plain"]):
            return None
        reply = self.own.ask(PIN)
        if reply["ran"]:
            return self.says.crashed(reply["failure"]) if is_raised_as_written(self.own, reply) else None
        asked = None if found.probe else as_it_asks(self.own, self.says, found)
        return asked if asked and asked.verdict == "fail" else None

    def on_its_own(self, found: Search | None) -> Subject:
        return tied.on_its_own(self.own, self.says, found)

    def passed(self, reading: Reading, results: list[Result]) -> Subject:
        return self.says.passed(reading, len(results), f"it is right on {len(results)} small MDPs")

    def with_companion(self, subject: Subject) -> Subject:
        """Value iteration's policy may come from a second function."""
        companion = self.piece["companion"]
        if subject.verdict != "pass" or not companion or any(c.id == "policy" and c.cases for c in subject.checks):
            return subject
        second = Judge(self.session, companion, "policy-improvement").verdict()
        if second.verdict == "fail":
            return replace(second, name=f"{subject.name} with {second.name}", algorithm=subject.algorithm)
        seen = {check.id: check for check in second.checks}
        return replace(subject, checks=[seen.get(check.id, check) for check in subject.checks])

    def on_probes(self, found: Search, probe: Probe) -> Subject:
        probe, results, failures = self.try_out(probe)
        subject = self.from_results(found, probe, results, failures)
        # Other errors may only mean that a probe is not of the shape that the code was written for.
        crashes = list(filter(is_arithmetic, failures))
        plain = probe.binding["plain"] and not found.traits["special"]
        if not crashes or not (plain if subject.verdict == "unchecked" else len(failures) <= len(results)):
            return subject
        crash = self.says.crashed(crashes[0], probe.problem(crashes[0]["case"]))
        return replace(subject, findings=subject.findings + crash.findings) if subject.faults else crash

    def from_results(self, found: Search, probe: Probe, results: list[Result], failures: list[Message]) -> Subject:
        right = probe.reading.right
        ended = [result for result in results if not result.reply["endless"]]
        cause = diagnose(ended, right, self.improves) or whole_numbers([r for r in results if r not in ended])
        if cause and not cause.certain and self.suits(found, probe):
            cause = self.inferred(probe, cause)
        if not (cause and cause.certain) and (stuck := endless(results, probe.reading, self.improves)):
            settled = any(stuck.explains(result) and result.values and result.settles(right) for result in results)
            cause = replace(stuck, certain=self.suits(found, probe) or (found.sure and settled))
        if cause is None:
            sound = [result for result in ended if standing(result, right) == "right"]
            if not sound or 2 * len(sound) < len(results) + len(failures):
                return self.on_its_own(replace(found, failures=failures + found.failures))
            return self.beyond_probes(probe, sound)
        if excuse := self.excuse(found, probe, cause):
            return excuse
        witness = next((result for result in results if shows(result, cause, probe.reading)), None)
        if witness is None:
            return self.says.unchecked("unclear", "its results are wrong in a way that no one case shows")
        result = smallest(probe, witness, cause) if self.session.shrink else witness
        listing = probe.ask(witness.case, with_listing=True)["listing"]
        return self.says.failed_on(result, cause, probe.reading, listing, len(results))

    def try_out(self, probe: Probe) -> tuple[Probe, list[Result], list[Message]]:
        results, failures, doubted = list[Result](), list[Message](), False
        close = cases.CLOSE if probe.reading.task == "improve" else []
        for reply, result in probe.try_on(cases.ROUND * ROUNDS + close):
            if result is None:
                failures += [reply["failure"] | {"case": reply["case"]}] if reply["failure"] else []
                continue
            results.append(result)
            if not doubted and probe.sweeps in result.caps and standing(result, probe.reading.right) != "right":
                doubted = True
                if self.needs_more_sweeps(probe, result):
                    return self.try_out(replace(probe, sweeps=10 * cases.SWEEPS))
            if len(results) > 3 and endless([result], probe.reading, self.improves):
                break
        return probe, results, failures

    def needs_more_sweeps(self, probe: Probe, result: Result) -> bool:
        """Where a round backs up one state, the cap that was given is too low."""
        if probe.sweeps != cases.SWEEPS or result.reply["loops"] > 1:
            return False
        longer = replace(probe, sweeps=10 * cases.SWEEPS).run(Family(*result.case["family"]), result.case)[1]
        return longer is not None and standing(longer, probe.reading.right) == "right"

    @staticmethod
    def suits(found: Search, probe: Probe) -> bool:
        """Whether the probes are surely of the form that the code was written for, its policy included."""
        return found.sure and not found.traits["special"] and ("policy" in probe.roles or not probe.reading.on_policy)

    def excuse(self, found: Search, probe: Probe, cause: Cause) -> Subject | None:
        """Why a failure on the probes may not count: they may not be what the code was written for."""
        if cause.slips == (FIRST_OUTCOME,):
            return self.for_certain_moves(probe)
        if cause.certain:
            return None
        if (self.tasks[0], probe.reading.task) == ("improve", "apply"):
            return self.says.unchecked("unclear", "it ran, but the policy that it gives could not be read")
        if not self.suits(found, probe):
            return self.on_its_own(found)
        if tied.is_right_somewhere(self.own, found, probe.reading.task):
            reason = "it is right on one environment but not on others of the same form, in no known way"
            return self.says.unchecked("unclear", f"{reason}; it may have been written for that one alone")
        return None

    def for_certain_moves(self, probe: Probe) -> Subject | None:
        """Reading one outcome is right for a model that has no more, so it matters which model was meant."""
        results = [result for _, result in probe.try_on(cases.ROUND, certain=True) if result]
        models = [model for reply in self.own_runs() for model in reply["models"][:1]]
        if diagnose(results, probe.reading.right, self.improves) or not all(map(is_certain, models)):
            return None
        if not models and self.piece["speaks_of_chance"]:
            return None
        if not models:
            reason = "it reads only the first outcome of each action, which is right only if every move is certain, "
            reason += "and the file does not show its environment; name one in an assignment file"
            return replace(self.says.unchecked("unclear", reason), adapter=None)
        self.says.note(
            "needs-its-own-setting", "it reads only the first outcome of each action, so moves must be certain"
        )
        return self.passed(probe.reading, results)

    def own_runs(self) -> list[Message]:
        runs: list[Message] = []
        while len(runs) < MODELS and (reply := self.own.ask(0.3, len(runs), allowance=1))["ran"]:
            runs.append(reply)
        return runs

    def inferred(self, probe: Probe, cause: Cause) -> Cause:
        if cause.fault != "wrong-update" or not probe.reading.values:
            return cause
        tries = takewhile(lambda pair: not pair[0]["endless"], probe.try_on([Family("acyclic", alike=True)] * 8))
        computed = formula([result for _, result in tries if result])
        if computed is None:
            return cause
        if computed == RIGHT_FORMULA:
            return replace(
                cause, message=f"{cause.message}, though they do where actions are alike and no state recurs"
            )
        return replace(cause, message=f"it computes {computed}, where {RIGHT_FORMULA} is due", certain=True)

    def beyond_probes(self, probe: Probe, results: list[Result]) -> Subject:
        """It is right on the probes. What remains are the conditions under which it is."""
        right = probe.reading.right
        if probe.has_flags:
            opened = [result for _, result in probe.try_on([Family("open")] * 4) if result]
            if any(standing(result, right) in ("values", "policy") for result in opened):
                for nth, reply in enumerate(self.own_runs()):
                    if not all(map(is_absorbing, reply["models"][:1])) and (outing := self.own.outings(nth)[0]).cause:
                        return tied.failed(self.says, outing)
                self.says.note(
                    "needs-absorbing-terminals",
                    "it is exact only where terminal states are absorbing: on FrozenLake, but not on Taxi",
                )
            else:
                results = results + opened
        if probe.gamma and probe.traits["multiplies"]:
            self.says.note("needs-its-own-setting", f"γ is fixed at {probe.gamma:g}")
        self.says.note_idling(results)
        self.note_cap(probe, results[0])
        return self.swept(probe) or self.passed(probe.reading, results)

    def note_cap(self, probe: Probe, example: Result) -> None:
        """With its own defaults, on a state that pays for ever."""
        defaults = example.reply["defaults"]
        if probe.reading.task in ("apply", "improve") or not (
            defaults.get("sweeps") if "sweeps" in probe.roles else example.reply["capped"]
        ):
            return
        gamma = probe.gamma or defaults.get("gamma", 0.99)
        if gamma >= 1 or not (example.reply["tolerances"] or "tolerance" in probe.roles):
            return
        family = Family("continuing", "gains")
        case = cases.build(max, family, probe.form, gamma, 2, 1) | {"allowance": 200_000}
        result = probe.run(family, case | {"defaults": [kind for kind in ("tolerance", "sweeps") if kind in defaults]})[
            1
        ]
        if result and result.values and result.caps and result.residual > result.allowed:
            error = result.residual / (1 - gamma)
            self.says.note(
                "hit-its-sweep-cap",
                f"at γ = {gamma:g} it stopped at its cap of {min(result.caps)} sweeps, up to {error:.2g} short",
            )

    def swept(self, probe: Probe) -> Subject | None:
        if self.session.course.sweeps == "any":
            return None
        short = replace(probe, sweeps=min(probe.sweeps, 3))
        for family, case in cases.probes(probe.form, probe.gamma, self.session.seed, [Family("episodic")] * 6):
            result = short.run(family, case | {"tolerance": 0.5})[1]
            if result and (subject := self.says.against_course(self.session.course.sweeps, probe.reading, result)):
                return subject
        return None

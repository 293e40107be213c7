"""From a planner's results to a verdict."""

from dataclasses import replace

from ..catalogue import ALGORITHMS
from ..faults.planning import FIRST_OUTCOME
from ..session import Message, Session
from ..verdict import Check, Finding, Subject
from . import SOLVERS, adapter_for, cases, hint_of
from .cases import Family
from .diagnosis import RIGHT_FORMULA, Cause, diagnose, formula
from .own import Outing, Own, is_absorbing, is_certain
from .probing import Probe, Search, search, shows, smallest
from .reading import TASKS, Reading, standing
from .results import Result
from .worked import blame, lay_out

STOCK = ("FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4")  # for code that hard-codes one's size
MODELS = 3  # of the file's own that are looked at
ROUNDS = 4


class Judge:
    def __init__(self, session: Session, piece: Message, asked: str | None) -> None:
        self.session, self.piece, self.asked = session, piece, asked
        self.name: str = piece["name"]
        self.algorithm: str = asked or piece["claim"] or hint_of(piece)
        self.improves = "policy-iteration" in (piece["guess"], piece["claim"]) or self.algorithm == "policy-iteration"
        iterating, single = ["optimise", "evaluate"], ["apply", "improve"]
        natural = iterating + single if piece["iterates"] else single + iterating
        first = (
            [TASKS[self.algorithm]]
            if piece["iterates"] or TASKS[self.algorithm] in single or not piece["takes_table"]
            else []
        )
        self.tasks = list(dict.fromkeys([*first, *natural]))
        self.own = Own(session, self.name, self.tasks, self.improves)
        self.notes: list[Finding] = []

    def verdict(self) -> Subject:
        if self.piece["template"]:
            return self.unchecked("template", "it is still the template: nothing in it works out a value")
        if not self.piece["callable"]:
            return self.on_its_own(None)
        found = search(self.session, self.name, self.tasks, self.improves)
        return self.on_probes(found, found.probe) if found.probe else self.on_its_own(found)

    def on_probes(self, found: Search, probe: Probe) -> Subject:
        probe, results, failures = self.try_out(probe)
        right = probe.reading.right
        ended = [result for result in results if not result.reply["endless"]]
        cause = diagnose(ended, right, self.improves) or self.endless(results, probe.reading)
        if cause is None:
            sound = [result for result in ended if standing(result, right) == "right"]
            if not sound or 2 * len(sound) < len(results) + len(failures):
                return self.on_its_own(replace(found, failures=failures + found.failures))
            return self.beyond_probes(probe, sound)
        if not cause.certain or cause.slips == (FIRST_OUTCOME,):
            excuse = self.excuse(found, probe, cause)
            if excuse:
                return excuse
            cause = self.inferred(probe, cause)
        witness = next((result for result in results if shows(result, cause, probe.reading)), None)
        if witness is None:
            return self.unchecked("unclear", "its results are wrong in a way that no one case shows")
        result = smallest(probe, witness, cause)
        listing = probe.ask(witness.case, with_listing=True)["listing"]
        return self.failed(cause, probe.reading, result, listing, len(results))

    def try_out(self, probe: Probe) -> tuple[Probe, list[Result], list[Message]]:
        results, failures = list[Result](), list[Message]()
        for reply, result in probe.try_on(cases.ROUND * ROUNDS):
            if result is None:
                failures += [reply["failure"]] if reply["failure"] else []
                continue
            results.append(result)
            if self.needs_more_sweeps(probe, result):
                return self.try_out(replace(probe, sweeps=10 * cases.SWEEPS))
            if sum(bool(result.reply["endless"]) for result in results) >= 3:
                break
        return probe, results, failures

    def needs_more_sweeps(self, probe: Probe, result: Result) -> bool:
        """Where a round backs up one state, the cap that was given is too low."""
        if probe.sweeps != cases.SWEEPS or cases.SWEEPS not in result.caps or result.reply["loops"] > 1:
            return False
        if standing(result, probe.reading.right) == "right":
            return False
        longer = replace(probe, sweeps=10 * cases.SWEEPS).run(Family(*result.case["family"]), result.case)[1]
        return longer is not None and standing(longer, probe.reading.right) == "right"

    def endless(self, results: list[Result], reading: Reading) -> Cause | None:
        def explains(result: Result) -> bool:
            swaps = self.improves and reading.task == "optimise" and result.has_ties
            return bool(result.reply["endless"]) and not swaps

        stuck = [result for result in results if explains(result)]
        if not stuck:
            return None
        cause = diagnose(stuck, reading.right, self.improves)
        settled = ", although its values had long settled" if cause is None and stuck[0].values else ""
        message = f"the loop was still going after {stuck[0].reply['endless']['rounds']:,} rounds{settled}"
        return Cause("never-stops", message, "change", explains, "stopping")

    def excuse(self, found: Search, probe: Probe, cause: Cause) -> Subject | None:
        """Why a failure on the probes may not count: they may not be what the code was written for."""
        if cause.slips == (FIRST_OUTCOME,):
            return self.for_certain_moves(probe)
        if found.sure and not found.traits["special"]:
            return None
        return self.on_its_own(found)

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
            return replace(self.unchecked("unclear", reason), adapter=None)
        self.note("needs-its-own-setting", "it reads only the first outcome of each action, so moves must be certain")
        return self.passed(probe.reading, results)

    def own_runs(self) -> list[Message]:
        runs: list[Message] = []
        while len(runs) < MODELS and (reply := self.own.ask(0.3, len(runs), allowance=1))["ran"]:
            runs.append(reply)
        return runs

    def inferred(self, probe: Probe, cause: Cause) -> Cause:
        if cause.fault != "wrong-update" or not probe.reading.values:
            return cause
        computed = formula([result for _, result in probe.try_on([Family("acyclic", alike=True)] * 8) if result])
        if computed is None:
            return cause
        if computed == RIGHT_FORMULA:
            return replace(
                cause, message=f"{cause.message}, though they do where actions are alike and no state recurs"
            )
        return replace(cause, message=f"it computes {computed}, where {RIGHT_FORMULA} is due")

    def beyond_probes(self, probe: Probe, results: list[Result]) -> Subject:
        """It is right on the probes. What remains are the conditions under which it is."""
        right = probe.reading.right
        if probe.has_flags and probe.form["moves"] != "dense":
            opened = [result for _, result in probe.try_on([Family("open")] * 4) if result]
            if any(standing(result, right) in ("values", "policy") for result in opened):
                for nth, reply in enumerate(self.own_runs()):
                    if not all(map(is_absorbing, reply["models"][:1])) and (outing := self.own.outings(nth)[0]).cause:
                        return self.failed_on_its_own(outing)
                self.note(
                    "needs-absorbing-terminals",
                    "it is exact only where terminal states loop to themselves at no reward, as on FrozenLake but not on Taxi or CliffWalking",
                )
            else:
                results = results + opened
        if probe.gamma:
            self.note("needs-its-own-setting", f"γ is fixed at {probe.gamma:g}")
        self.note_cap(probe, results[0])
        return self.swept(probe) or self.passed(probe.reading, results)

    def note_cap(self, probe: Probe, example: Result) -> None:
        """With its own defaults, on a state that pays for ever."""
        defaults = example.reply["defaults"]
        if probe.reading.task in ("apply", "improve") or not (defaults.get("sweeps") or example.reply["capped"]):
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
            self.note(
                "hit-its-sweep-cap",
                f"at γ = {gamma:g} it stopped at its cap of {min(result.caps)} sweeps, up to {error:.2g} from the answer",
            )

    def swept(self, probe: Probe) -> Subject | None:
        """A course may ask for one order of sweeping, which shows in a result that is cut short."""
        if self.session.course.sweeps == "any":
            return None
        short = replace(probe, sweeps=min(probe.sweeps, 3))
        for family, case in cases.probes(probe.form, probe.gamma, self.session.seed, [Family("episodic")] * 6):
            result = short.run(family, case | {"tolerance": 0.5})[1]
            if result and (subject := self.against_course(probe.reading, result)):
                return subject
        return None

    def against_course(self, reading: Reading, result: Result) -> Subject | None:
        wanted = self.session.course.sweeps
        orders = {"synchronous": ["synchronous"], "in-place": ["in-place", "reversed"]}
        exact = replace(result, tolerance=0.0)
        made = {
            name: exact.sweeps_made(reading.right, 1 if result.given else 60, 1, these)
            for name, these in orders.items()
        }
        if wanted == "any" or made[wanted] or not any(made.values()):
            return None
        other = next(name for name in made if name != wanted)
        message = f"its sweeps are {other}, and the course asks for {wanted} ones"
        finding = Finding("course-convention", message, **self.piece["place"])
        return Subject(self.name, self.algorithm, "fail", message, [finding], [Check("values", "fail", 1)])

    def on_its_own(self, found: Search | None) -> Subject:
        outings = self.own.outings()
        for stock in STOCK if found and not outings[0].reply["ran"] else ():
            tried = replace(self.own, stock=stock).outings()
            if tried[0].right or (tried[0].cause and tried[0].cause.certain):
                outings = tried
                break
        first = outings[0]
        stuck = self.endless([o.result for o in outings if o.result], first.reading) if first.reading else None
        wrong = next((outing for outing in outings if outing.cause), None)
        if stuck and not (wrong and wrong.cause and wrong.cause.slips):
            return self.failed_on_its_own(
                replace(next(o for o in outings if o.result and o.reply["endless"]), cause=stuck)
            )
        if (
            wrong
            and not wrong.reply["endless"]
            and not (wrong.reply["setting_up"] and not (wrong.cause and wrong.cause.certain))
            or wrong
            and wrong.cause
            and wrong.cause.slips
        ):
            return self.failed_on_its_own(wrong)
        right = [o for o in outings if o.right and not o.reply["endless"]]
        if not right or not right[0].reading or wrong:
            return self.obstructed(outings, found)
        results = [outing.result for outing in right if outing.result]
        if results[-1].caps and results[-1].tolerance and results[-1].residual > results[-1].allowed:
            self.note(
                "hit-its-sweep-cap", f"it stopped at its cap of {min(results[-1].caps)} sweeps, short of its tolerance"
            )
        if found and found.probe:
            self.note("needs-its-own-setting", "it is right on its own model, but not on others of the same form")
        course = next(filter(None, (self.against_course(right[0].reading, result) for result in results)), None)
        return course or self.passed(right[0].reading, results, own=True)

    def obstructed(self, outings: list[Outing], found: Search | None) -> Subject:
        reply = outings[0].reply
        failure = reply.get("failure")
        if failure and failure["kind"] == "crash" and failure["places"] and not failure["ours"]:
            alone = reply["called"] and not reply["setting_up"] and not reply["missing"]
            alone = alone and (self.own.ask(None).get("failure") or {}).get("error") == failure["error"]
            if alone:
                return self.crashed(failure)
        failures = [*filter(None, [failure]), *(found.failures if found else []), *reply["setting_up"]]
        if crash := next((f for f in failures if self.is_misspelt(f) and not reply["missing"]), None):
            return self.crashed(crash)
        if any(failure["kind"] == "template" for failure in failures):
            return self.unchecked("template", "it is still the template: it raises NotImplementedError")
        if reply["ran"] and not failure:
            if reply["models"]:
                return self.unchecked(
                    "unclear", "its results fit neither the model as bellcheck read it nor a known fault"
                )
            return self.unchecked("no-model", "it ran, but its model is not kept anywhere that bellcheck can read")
        if not failures:
            return self.unchecked("not-driven", "bellcheck could not tell how to give it a model")
        if failures[0]["kind"] == "overworked":
            return self.unchecked(
                "time", f"it had not ended after {cases.ALLOWANCE:,} lines, which does not show that it never would"
            )
        where = "".join(f" at line {place['line']}" for place in failures[0]["places"][-1:])
        raised = f"{failures[0]['error']}{where}: {failures[0]['message']}"
        if reply["missing"] and failures[0]["ours"]:
            return self.unchecked(
                "missing-module", f"it needs {', '.join(reply['missing'])}, which is missing ({raised})"
            )
        return self.unchecked("not-driven", f"it could not be run as bellcheck called it ({raised})")

    def is_misspelt(self, failure: Message) -> bool:
        """A name that is bound nowhere in the file is missing whatever the arguments."""
        name = failure["message"].partition("'")[2].partition("'")[0]
        return failure["error"] == "NameError" and name in self.piece["unbound"] and bool(failure["places"])

    def note(self, id: str, message: str) -> None:
        self.notes.append(Finding(id, message, "note"))

    def unchecked(self, obstacle: str, reason: str) -> Subject:
        adapter = None if obstacle == "template" else adapter_for(self.algorithm)
        return Subject(self.name, self.algorithm, "unchecked", reason, obstacle=obstacle, adapter=adapter)

    def crashed(self, failure: Message) -> Subject:
        place = {key: failure["places"][-1][key] for key in ("file", "cell", "line")}
        message = f"it raises {failure['error']}: {failure['message']}"
        check = Check(ALGORITHMS[self.algorithm].checks[0], "fail", 1)
        return Subject(self.name, self.algorithm, "fail", message, [Finding("crash", message, **place)], [check])

    def failed_on_its_own(self, outing: Outing) -> Subject:
        assert outing.cause and outing.reading and outing.result
        return self.failed(outing.cause, outing.reading, outing.result, outing.reply["listing"], 1, own=True)

    def failed(
        self, cause: Cause, reading: Reading, result: Result, listing: list[Message], count: int, own: bool = False
    ) -> Subject:
        place = blame(listing, cause) or self.piece["place"]
        if cause.fault == "never-stops":
            place = {key: result.reply["endless"][key] for key in place}
            cause = replace(
                cause, message=cause.message.replace(cause.message.split()[6], f"{result.reply['endless']['rounds']:,}")
            )
        algorithm = self.asked or self.identify(reading)
        ids = ALGORITHMS[algorithm].checks
        failing = cause.check if cause.check in ids else ids[0]
        checks = [
            Check(id, "fail", count) if id == failing else Check(id, "skipped", 0, "another check failed") for id in ids
        ]
        findings = [Finding(cause.fault, cause.message, **place)]
        return Subject(
            self.name, algorithm, "fail", cause.message, findings, checks, lay_out(result, cause, reading.right, own)
        )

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

    def passed(self, reading: Reading, results: list[Result], own: bool = False) -> Subject:
        algorithm, claim = self.identify(reading), self.piece["claim"]
        meant = self.asked or (claim if claim in SOLVERS else algorithm)
        if reading.task == "apply" and meant == "bellman-operator":
            algorithm = meant
        if (
            {algorithm, meant} == set(SOLVERS)
            and claim is None
            and hint_of(self.piece) == meant
            and not self.piece["single_loop"]
        ):
            algorithm = meant
        if algorithm != meant:
            return self.mistaken(algorithm, meant)
        counts = {
            "values": len(results) * bool(reading.values),
            "policy": len(results) * bool(reading.policy),
            "stopping": len(results) * (reading.task in ("optimise", "evaluate")),
        }
        why = {
            "values": "it hands out only a policy",
            "policy": "no policy was found beside its values",
            "stopping": "it makes one sweep a call",
        }
        companion = self.piece["companion"] if not reading.policy else None
        if companion:
            extraction = Judge(self.session, companion, "policy-improvement").verdict()
            if extraction.verdict == "fail":
                return replace(extraction, name=f"{self.name} with {companion['name']}", algorithm=algorithm)
            counts["policy"] = sum(check.cases for check in extraction.checks if check.status == "pass")
        checks = [
            Check(id, "pass", counts[id]) if counts[id] else Check(id, "skipped", 0, why[id])
            for id in ALGORITHMS[algorithm].checks
        ]
        where = "its own model" if own else f"{len(results)} small MDPs"
        return Subject(self.name, algorithm, "pass", f"it is right on {where}", self.notes, checks)

    def mistaken(self, algorithm: str, meant: str) -> Subject:
        """A part of what was asked for, or a whole that holds it, may mean that the rest was not found."""
        title, due = ALGORITHMS[algorithm].title, ALGORITHMS[meant].title
        rivals = {algorithm, meant} in (set(SOLVERS), {"value-iteration", "policy-evaluation"})
        if not rivals and not (self.piece["claim"] == meant and self.piece["iterates"]):
            return self.unchecked("nothing-found", f"it is right as {title}, but no {due} was found")
        message = f"it is right as {title}, but {due} was {'asked for' if self.asked else 'named'}"
        finding = Finding("wrong-algorithm", message, **self.piece["place"])
        return Subject(self.name, meant, "fail", message, [finding], [Check(ALGORITHMS[meant].checks[0], "fail", 1)])

"""Tries a planner that takes its model as an argument on small MDPs, and shrinks one on which it fails."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..session import Message, Session
from . import cases
from .cases import Family
from .diagnosis import Cause, diagnose
from .problem import Problem
from .reading import Reading, gammas, readings, result_of, standing
from .results import Result

BINDINGS = 24  # that run without a crash
WORK = 150_000  # lines of the user's code over all probes, once FEWEST have been tried
FEWEST = 8
SHRINKING_RUNS, SHRINKING_WORK = 100, 120_000


@dataclass(frozen=True)
class Probe:
    """A way to call the code and to read its answer. `gamma` is the code's own, where it can't be given one."""

    session: Session
    name: str
    traits: Message
    binding: Message
    reading: Reading = Reading("optimise")
    gamma: float | None = None
    sweeps: int = cases.SWEEPS

    @property
    def roles(self) -> set[str]:
        return set(self.binding["roles"].values())

    @property
    def form(self) -> Message:
        once = self.reading.task in ("apply", "improve") or not self.traits["iterates"]
        return self.binding["form"] | {"inputs": self.roles if once else ()}

    @property
    def has_flags(self) -> bool:
        kind, _, fields = self.form["moves"].partition(":")
        return kind != "dense" and "d" in fields

    def ask(self, case: Message, with_listing: bool = False) -> Message:
        arguments = {"name": self.name, "binding": self.binding, "seed": self.session.seed}
        return self.session.ask("planners.probe.solve", **arguments, case=case, with_listing=with_listing)

    def inputs(self, case: Message) -> Message:
        return {kind: case[kind] for kind in ("v", "q", "policy") if kind in self.roles}

    def problem(self, case: Message) -> Problem:
        outcomes = case["outcomes"]
        if self.form["moves"].startswith(("dense", "rows")):  # such code goes over every state, possible or not
            varies = "n" in (self.form["reward"] or "n")
            outcomes = [[padded(listed, len(outcomes), varies) for listed in row] for row in outcomes]
        return Problem(outcomes, frozenset(case["terminal"]), self.gamma or case["gamma"])

    def read(self, case: Message, reply: Message) -> Result | None:
        used = {
            kind: reply["defaults"].get(kind) if kind in case["defaults"] else case[kind]
            for kind in self.roles & {"tolerance", "sweeps"}
        }
        unseen = [int(used["sweeps"])] if used.get("sweeps") and not reply["loops"] else []  # a library did the sweeps
        case = case | {"given_tolerance": used.get("tolerance") or 0.0, "unseen_caps": unseen}
        reply = reply | {"integers": reply["tables"].get(self.reading.values, {}).get("integers")}
        problem, tables, inputs = self.problem(case), reply["tables"], self.inputs(case)
        # Code that was stopped has returned nothing, so its tables are in other slots.
        others = readings(self.reading.task, tables, problem, inputs, self.traits) if reply["endless"] else ()
        found = (result_of(r, problem, reply, tables, inputs, self.traits, case) for r in (self.reading, *others))
        return next(filter(None, found), None)

    def run(self, family: Family, case: Message) -> tuple[Message, Result | None]:
        case = case | {"acyclic": family.shape == "acyclic", "family": [family.shape, family.rewards]}
        reply = self.ask(case := case | ({} if "sweeps" in case["defaults"] else {"sweeps": self.sweeps}))
        reply["case"] = case
        return reply, None if reply["failure"] and not reply["endless"] else self.read(case, reply)

    def try_on(self, families: Sequence[Family], **form: bool) -> Iterator[tuple[Message, Result | None]]:
        work = 0
        for count, probe in enumerate(cases.probes(self.form | form, self.gamma, self.session.seed, families)):
            reply, result = self.run(*probe)
            yield reply, result
            work += reply["work"]
            if work > (WORK if count + 1 >= FEWEST else 12 * WORK):
                return


def padded(listed: list[list[float]], size: int, varies: bool) -> list[list[float]]:
    known = {outcome[1]: outcome for outcome in listed}
    return [known.get(n, [0.0, n, 0.0 if varies else listed[0][2], False]) for n in range(size)]


@dataclass(frozen=True)
class Search:
    """What came of looking for a way to call the code. `sure` says that no other way is as likely."""

    traits: Message
    plain: list[Message]  # the bindings that its text spells out
    failures: list[Message]
    probe: Probe | None = None
    sure: bool = False


def interpretations(probe: Probe, tasks: Sequence[str]) -> Iterator[tuple[Probe, Result]]:
    """Each way to read the code's answer to one case."""
    case = cases.survey(probe.form, 0.75, probe.session.seed)
    replies = {cases.SWEEPS: probe.ask(case)}
    for task in tasks:
        if task != "evaluate" and task != "apply" and probe.form["moves"] == "dense:sn":
            continue
        once = task in ("apply", "improve") and probe.traits["iterates"]
        sweeps = 1 if once else cases.SWEEPS
        fitted = replace(probe, reading=Reading(task), sweeps=sweeps)
        if once and not probe.roles & {"v", "q"}:
            continue
        shown = cases.survey(fitted.form, 0.75, probe.session.seed) | {"sweeps": sweeps}
        reply = replies[sweeps] if sweeps in replies else replies.setdefault(sweeps, probe.ask(shown))
        if reply["failure"] and not reply["endless"]:
            continue
        asks = "env" in probe.roles and probe.traits["reads_gamma"] and not reply["gammas"]  # as in `mdp.discount()`
        passed = [float(shown["gamma"])] * ("gamma" in probe.roles or asks)
        for gamma in gammas(reply, probe.traits, passed, shown["gamma"]):
            for reading in readings(task, reply["tables"], probe.problem(shown), probe.inputs(shown), probe.traits):
                found = replace(fitted, reading=reading, gamma=None if gamma == shown["gamma"] else gamma)
                if result := found.read(shown, reply):
                    yield found, result


def search(session: Session, name: str, tasks: Sequence[str], improves: bool) -> Search:
    """The first way under which the answer is right; failing that, one under which a known fault explains it."""
    start, tried, seen = 0, list[tuple[Probe, Result]](), Search({}, [], [])
    for _ in range(BINDINGS):
        reply = session.ask("planners.probe.screen", name=name, start=start, cases=cases.screening())
        seen = Search(reply["traits"], reply["plain"], seen.failures + reply["failures"])
        if not (binding := reply["binding"]):
            break
        start = reply["number"] + 1
        found = list(interpretations(Probe(session, name, seen.traits, binding), tasks))
        if probe := borne_out(found, improves):
            return replace(seen, probe=probe, sure=True)
        tried += [(probe, result) for probe, result in found if probe.reading.task == found[0][0].reading.task]
        form = binding["form"]
        if found and (form["moves"] == "list:pnrd" or not form["policy"]) and explained(*found[0], improves):
            break
    if probe := next((probe for probe, result in tried if explained(probe, result, improves)), None):
        return replace(seen, probe=probe, sure=True)
    probes = [probe for probe, _ in tried if not probe.reading.hidden] or [probe for probe, _ in tried]
    if not probes:
        return seen
    first = next((probe for probe in probes if probe.binding["plain"]), probes[0])
    alone = len({probe.form["moves"] for probe in probes} - {"dense:sn"}) == 1 or first.form["moves"] == "list:pnrd"
    unmarked = seen.traits["positional"] and first.form["moves"].startswith("dense")  # arrays show no terminal states
    sure = first.binding["plain"] or (first.binding["named"] and alone)
    return replace(seen, probe=first, sure=sure and not unmarked)


def borne_out(found: list[tuple[Probe, Result]], improves: bool) -> Probe | None:
    """The reading under which the answer is right. A right policy may yet come from hidden values with a known slip."""
    for probe, result in found:
        if result.values and result.scale and result.fits(probe.reading.right):
            return found[0][0] if found[0][0].reading.task == "improve" else probe  # its Q comes with the policy
    right = next((p for p, result in found if not result.values and standing(result, p.reading.right) == "right"), None)
    if right is None or right.reading.task != "optimise":
        return right
    hidden = [(p, result) for p, result in found if p.reading.hidden and p.reading.task == "optimise"]
    return next((p for p, result in hidden if explained(p, result, improves)), right)


def explained(probe: Probe, result: Result, improves: bool) -> bool:
    cause = diagnose([result], probe.reading.right, improves, 1) if result.values else None
    return (
        cause is not None
        and cause.certain
        and bool(cause.slips or probe.binding["named"])
        and cause.fault != "not-finite"
    )


def smallest(probe: Probe, known: Result, cause: Cause) -> Result:
    """The smallest case that Hypothesis finds on which the code shows the same fault."""
    from hypothesis import strategies as st

    from ..search import OutOfRuns, search

    shape, rewards = known.case["family"]
    found, tried, work = [known], dict[str, bool](), [0]

    @st.composite
    def drawn(draw: st.DrawFn) -> tuple[Family, Message]:
        def pick(options: Sequence[object]) -> object:
            return draw(st.sampled_from(options))  # Hypothesis mixes constants from imported modules into wider ranges

        family = Family(
            draw(st.sampled_from(["continuing", shape] if shape == "episodic" and not probe.gamma else [shape])),
            rewards,
        )
        acting, actions = draw(st.sampled_from(((1, 1), (1, 2), (2, 1), (2, 2), (3, 1), (3, 2))))
        return family, cases.build(pick, family, probe.form, probe.gamma or 0.5, acting, actions)

    def fails(candidate: tuple[Family, Message]) -> bool:
        if (key := repr(candidate)) not in tried:
            if len(tried) >= SHRINKING_RUNS or work[0] > SHRINKING_WORK:
                raise OutOfRuns
            reply, result = probe.run(*candidate)
            work[0] += reply["work"]
            tried[key] = result is not None and shows(result, cause, probe.reading)
            found.extend([result] if result and tried[key] else [])
        return tried[key]

    search(drawn(), fails, SHRINKING_RUNS, probe.session.seed)
    return min(reversed(found), key=lambda result: result.problem.size)


def shows(result: Result, cause: Cause, reading: Reading) -> bool:
    if cause.fault == "never-stops" or (result.reply["endless"] and cause.fault != "integer-table"):
        return cause.fault == "never-stops" and cause.explains(result)
    return (
        standing(result, reading.right) != "right"
        and (result.finite or cause.fault in ("wrong-update", "not-finite"))
        and cause.explains(result)
    )

"""The verdict on a planner that is tied to its own model, or that could not be given another."""

from dataclasses import replace

from ..session import Message
from ..verdict import Check, Subject
from . import cases
from .blame import blame
from .diagnosis import Cause, endless
from .implied import Sweeps
from .obstacles import obstructed
from .own import PIN, Outing, Own
from .probing import Search
from .reading import Reading
from .verdicts import Verdicts

STOCK = ("FrozenLake-v1", "CliffWalking-v1")  # for code that was written for one, and does not say which
SIZED_STOCK = ("FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4")  # if it may hard-code a size
UNREAD = Check(
    "model",
    "skipped",
    0,
    "it is written into the loop, so the form of the backup was checked, but not its moves and rewards",
)


def on_its_own(own: Own, says: Verdicts, found: Search | None) -> Subject:
    outings = outings_of(own, found)
    if is_coarse(outings) and not own.finer:
        finer = on_its_own(replace(own, finer=True), says, found)
        if finer.verdict == "pass" or finer.counterexample and finer.faults[0].id != "never-stops":
            return finer
    if shown := next(filter(None, (fault_in(outing, own.improves) for outing in outings)), None):
        return failed(says, shown)
    if outings[0].doubt:
        return says.unchecked("unclear", outings[0].doubt)
    right = [(o.reading, o.result) for o in outings if o.reading and o.result and o.right and not o.reply["endless"]]
    if not right or any(outing.cause for outing in outings):
        return from_its_sweeps(own, says, outings[0].reply) or obstructed(own, says, outings[0].reply, found)
    reading, last = right[-1]
    if last.caps and last.tolerance and last.residual > last.allowed:
        says.note("hit-its-sweep-cap", f"it stopped at its cap of {min(last.caps)} sweeps, short of its tolerance")
    says.note_idling([last])
    if found and found.probe:
        says.note("needs-its-own-setting", "it is right on its own model, but not on others of the same form")
    course = (says.against_course(own.session.course.sweeps, *pair) for pair in right)
    return next(filter(None, course), None) or says.passed(reading, len(right), "it is right on its own model")


def is_coarse(outings: list[Outing]) -> bool:
    """Whether it showed neither a right result nor a known fault, and a coarse tolerance may be why."""
    return not outings[0].telling and max(outings[0].reply.get("tolerances", ()), default=0) > cases.TOLERANCE


def outings_of(own: Own, found: Search | None) -> list[Outing]:
    """Without a model in the file, the first of Gymnasium's that tells something stands in."""
    outings = own.outings()
    if outings[0].reply["ran"] or not found:
        return outings
    for stock in SIZED_STOCK if found.traits["sized"] or found.traits["special"] else STOCK:
        tried = replace(own, stock=stock).outings()
        if tried[0].telling:
            return tried
    return outings


def is_right_somewhere(own: Own, found: Search, task: str) -> bool:
    """Naming a fault takes long on a large model, so that is tried only once the first run has come out right."""
    own = replace(own, tasks=[task])
    first = outings_of(replace(own, diagnosed=0), found)[0]
    return first.right and not first.reply["endless"] and not any(o.cause for o in outings_of(own, found))


def fault_in(outing: Outing, improves: bool) -> Outing | None:
    """The outing with the cause to name, if it shows one."""
    cause = outing.cause
    unfinished = cause and cause.check == "policy" and outing.reply["endless"]  # it was stopped before improving
    if cause and cause.slips and not unfinished:
        return outing
    if outing.result and outing.reading and outing.reply["endless"]:
        cause = endless([outing.result], outing.reading, improves)
        return cause and replace(outing, cause=cause)
    return outing if cause and (cause.certain or not outing.reply["setting_up"]) else None


def failed(says: Verdicts, outing: Outing) -> Subject:
    assert outing.cause and outing.reading and outing.result
    return says.failed_on(outing.result, outing.cause, outing.reading, outing.reply["listing"], 1)


def from_its_sweeps(own: Own, says: Verdicts, reply: Message) -> Subject | None:
    if not reply["ran"] or not reply["loops"] or (reply["failure"] and not reply["endless"]):
        return None
    found = (sweeps := Sweeps(own, reply)).judge()
    alone = reply["loops"] == 1 and not reply["endless"]
    if not sweeps.named and (found.cause or not alone):
        return None
    if found.cause and (alone or found.cause.fault != "stops-early"):
        task = "evaluate" if says.algorithm == "policy-evaluation" else "optimise"
        return says.failed(found.cause, Reading(task), blame(reply["listing"], found.cause), found.case, 1)
    if found.task and reply["endless"] and reply["loops"] == 1 and PIN in reply["gammas"]:
        cause = Cause("never-stops", "though its values had settled", "change", check="stopping")
        return says.never_stops(reply["endless"], cause, Reading(found.task), None, 1)
    free = not (says.asked or says.piece["claim"])
    if found.task and alone and (free or (found.task == "evaluate") == (says.algorithm == "policy-evaluation")):
        return says.passed(
            Reading(found.task, "V"), 1, "its sweep is a Bellman backup, run to its fixed point", (UNREAD,)
        )
    return says.unchecked("no-model", f"its model could not be read, and {found.doubt}") if found.doubt else None

"""The verdict on a planner that is tied to its own model, or that could not be given another."""

from dataclasses import replace

from ..session import Message
from ..verdict import Check, Subject
from . import cases
from .diagnosis import Cause, endless
from .implied import Sweeps
from .own import PIN, Outing, Own
from .probing import Search
from .reading import Reading
from .verdicts import Verdicts
from .worked import blame

STOCK = ("FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4")  # for code that hard-codes one's size
UNREAD = Check(
    "model",
    "skipped",
    0,
    "it is written into the loop, so the form of the backup was checked, but not its moves and rewards",
)


def on_its_own(own: Own, says: Verdicts, found: Search | None) -> Subject:
    outings = own.outings()
    for stock in STOCK if found and not outings[0].reply["ran"] else ():
        tried = replace(own, stock=stock).outings()
        if tried[0].right or (tried[0].cause and tried[0].cause.certain):
            outings = tried
            break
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
    if found and found.probe:
        says.note("needs-its-own-setting", "it is right on its own model, but not on others of the same form")
    course = (says.against_course(own.session.course.sweeps, *pair) for pair in right)
    return next(filter(None, course), None) or says.passed(reading, len(right), "it is right on its own model")


def fault_in(outing: Outing, improves: bool) -> Outing | None:
    """The outing with the cause to name, if it shows one."""
    cause = outing.cause
    if cause and cause.slips:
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
    found = Sweeps(own, reply).judge()
    alone = reply["loops"] == 1 and not reply["endless"]
    if found.cause and (alone or found.cause.fault != "stops-early"):
        task = "evaluate" if says.algorithm == "policy-evaluation" else "optimise"
        return says.failed(found.cause, Reading(task), blame(reply["listing"], found.cause), found.case, 1)
    if found.task and reply["endless"] and reply["loops"] == 1 and PIN in reply["gammas"]:
        place = {key: reply["endless"][key] for key in ("file", "cell", "line")}
        message = f"the loop was still going after {reply['endless']['rounds']:,} rounds, though its values had settled"
        return says.failed(
            Cause("never-stops", message, "change", check="stopping"), Reading(found.task), place, None, 1
        )
    free = not (says.asked or says.piece["claim"])
    if found.task and alone and (free or (found.task == "evaluate") == (says.algorithm == "policy-evaluation")):
        return says.passed(
            Reading(found.task, "V"), 1, "its sweep is a Bellman backup, run to its fixed point", (UNREAD,)
        )
    return says.unchecked("no-model", f"its model could not be read, and {found.doubt}") if found.doubt else None


def obstructed(own: Own, says: Verdicts, reply: Message, found: Search | None) -> Subject:
    failure = reply.get("failure")
    if failure and failure["kind"] == "crash" and failure["places"] and not failure["ours"]:
        alone = reply["called"] and not reply["setting_up"] and not reply["missing"]
        alone = alone and (own.ask(None).get("failure") or {}).get("error") == failure["error"]
        if alone:
            return says.crashed(failure)
    failures = [*filter(None, [failure]), *(found.failures if found else []), *reply["setting_up"]]
    if crash := next((f for f in failures if is_misspelt(f, says.piece) and not reply["missing"]), None):
        return says.crashed(crash)
    if any(failure["kind"] == "template" for failure in failures):
        return says.unchecked("template", "it is still the template: it raises NotImplementedError")
    if reply["ran"] and not failure:
        if reply["models"]:
            return says.unchecked("unclear", "its results fit neither the model as bellcheck read it nor a known fault")
        return says.unchecked("no-model", "it ran, but its model is not kept anywhere that bellcheck can read")
    if not failures:
        return says.unchecked("not-driven", "bellcheck could not tell how to give it a model")
    if failures[0]["kind"] == "overworked":
        return says.unchecked(
            "time", f"it had not ended after {cases.ALLOWANCE:,} lines, which does not show that it never would"
        )
    where = "".join(f" at line {place['line']}" for place in failures[0]["places"][-1:])
    raised = f"{failures[0]['error']}{where}: {failures[0]['message']}"
    if reply["missing"] and failures[0]["ours"]:
        return says.unchecked("missing-module", f"it needs {', '.join(reply['missing'])}, which is missing ({raised})")
    return says.unchecked("not-driven", f"it could not be run as bellcheck called it ({raised})")


def is_misspelt(failure: Message, piece: Message) -> bool:
    """A name that is bound nowhere in the file is missing whatever the arguments."""
    name = failure["message"].partition("'")[2].partition("'")[0]
    return failure["error"] == "NameError" and name in piece["unbound"] and bool(failure["places"])

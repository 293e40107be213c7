"""When code does not finish: whether that is its own fault, and what to say if it is not."""

import math
import re
from typing import Any

from ..catalogue import ALGORITHMS
from ..inside.roles import role_of
from ..session import Message
from ..verdict import Check, Finding, Subject
from .layout import Take
from .trial import Shot

Failure = dict[str, Any]
LOCAL_ROLES = ("state", "next-state", "action", "next-action", "reward", "terminated", "truncated")
PAIR_AS_STATE = re.compile(r"only integers|unhashable type: 'dict'|not tuple")
WRONG_CALL = re.compile(r"missing \d+ required|positional arguments? but|unexpected keyword|multiple values for")

ADAPTER = '''\
from {module} import *  # your file


def {function}({parameters}):
    """Call your code here{duty}."""
    ...
'''


def adapter_for(algorithm: str | None) -> str:
    parameters = ALGORITHMS[algorithm or "q-learning"].adapter
    duty = (
        ", training on this Gymnasium environment" if parameters.startswith("env") else ", changing the table in place"
    )
    duty = ", and return the action" if algorithm == "epsilon-greedy" else duty
    function = (algorithm or "q-learning").replace("-", "_")
    return ADAPTER.format(module="submission", function=function, parameters=parameters, duty=duty)


def unchecked(name: str, algorithm: str | None, obstacle: str, reason: str) -> Subject:
    adapter = None if obstacle == "template" else adapter_for(algorithm)
    return Subject(name, algorithm, "unchecked", reason, obstacle=obstacle, adapter=adapter)


def in_training(failure: Failure, take: Take | None, outline: Message) -> bool:
    """Whether a failure came from within the loop, and not from what follows it."""
    if failure["kind"] == "stopped" or failure["interrupted"]:
        return False
    if take is None or failure["statement"] in outline["loops"] or not (take["functions"] or take["statement"] >= 0):
        return True
    spans = take["loops"]
    return not spans or any(
        p["function"] == name and start <= p["line"] < stop for p in failure["places"] for name, start, stop in spans
    )


def missing_name(failure: Failure) -> str:
    return "".join(re.findall(r"'(\w+)'", failure["message"])[:1]) if failure["error"] == "NameError" else ""


def follows_an_interruption(failure: Failure, shot: Shot, outline: Message) -> bool:
    """Whether it lacks a name that an earlier statement may have failed to set, because we cut that short."""
    earlier = (found for found in shot.reply["failures"] if found["statement"] < failure["statement"])
    return missing_name(failure) in outline["bound"] and any(found["interrupted"] for found in earlier)


def first_crash(shot: Shot, outline: Message) -> Failure | None:
    """Of a call of our making."""
    take = max(shot.reply["takes"], key=lambda take: len(take["tables"]), default=None)
    return next((failure for failure in shot.reply["failures"] if in_training(failure, take, outline)), None)


def is_own_fault(failure: Failure, own_arguments: bool, outline: Message) -> bool:
    """With its own arguments any crash is the code's. With ours, one that no argument can cause; `blame` shows more."""
    if failure["error"] == "IllegalAction":
        return own_arguments
    if failure["kind"] != "crash" or not failure["places"]:
        return False
    message = failure["message"]
    if WRONG_CALL.search(message) and message.partition("(")[0].rpartition(".")[2] in outline["functions"]:
        return not failure["ours"] or "__init__" not in message
    if failure["ours"] or (outline["missing"] and failure["error"] == "AttributeError"):
        return False
    if failure["error"] == "NameError":
        return is_misspelt(missing_name(failure), message, own_arguments, outline)
    return own_arguments or "result out of range" in message  # a power that has run off


def is_misspelt(name: str, message: str, own_arguments: bool, outline: Message) -> bool:
    """A missing name may instead be set by a statement that failed, or by a notebook that the file was cut from."""
    unsound = outline["broken"] or any(found and found["message"] != message for found in outline["failures"])
    if name in outline["bound"] or (unsound and "*" in outline["bound"]):
        return not unsound
    role, whole = role_of(name), outline["whole"] and not (unsound or outline["missing"] or "*" in outline["bound"])
    return (
        own_arguments
        or whole
        or role in (None, *LOCAL_ROLES)
        or role in map(role_of, outline["bound"] + outline["parameters"])
    )


def not_finite(take: Take | None) -> Message | None:
    """The place that first writes NaN or +∞ into a table of values. −∞ may mark an action as forbidden."""
    writes = (write for step in take["steps"] for write in step["writes"]) if take else ()
    values = (write for write in writes if role_of(write["table"][-1]) in ("q", "v") and write["place"])
    found = next((write for write in values if not all(value < math.inf for _, value in write["cells"])), None)
    return found and {key: found["place"][key] for key in ("file", "cell", "line")}


def crashed(name: str, algorithm: str | None, failure: Failure, outline: Message, take: Take | None = None) -> Subject:
    place = {key: found[key] for found in failure["places"][-1:] for key in ("file", "cell", "line")}
    message = f"it raises {failure['error']}: {failure['message'][:120]}".removeprefix("it raises IllegalAction: ")
    if outline["bare_reset"] and PAIR_AS_STATE.search(failure["message"]):
        message = f"reset() gives (state, info), and the pair is used as a state, so at line {place['line']} {message}"
        place = outline["bare_reset"]
    findings = [Finding("crash", message, **place)]
    if source := not_finite(take):
        findings.insert(0, Finding("not-finite", "the table gets a value that is not finite", **source))
    return Subject(name, algorithm, "fail", findings[0].message, findings, [Check("update-rule", "fail", 1)])


def stuck(name: str, algorithm: str | None, take: Take) -> Subject:
    message = f"its update ran for {len(take['steps'])} steps, with rewards of both signs, and its table never changed"
    if not take["frozen"]:
        message = f"the loop around its update never runs, so in {len(take['steps'])} steps its table never changed"
    finding = Finding("wrong-update", message, **take["frozen"] or take["empty_loop"])
    return Subject(name, algorithm, "fail", message, [finding], [Check("update-rule", "fail", 1)])


def obstructed(name: str, algorithm: str | None, failure: Failure | None, outline: Message) -> Subject:
    """Why code could not be driven."""
    if failure is None:
        return unchecked(name, algorithm, "no-updates", "it ran, but no table of values was seen to change")
    if failure["kind"] == "template":
        return unchecked(name, algorithm, "template", "it is still the template: it raises NotImplementedError")
    if failure["kind"] == "overworked":
        return unchecked(name, algorithm, "time", "it ran on and on without taking steps in an environment")
    where = f" at line {failure['places'][-1]['line']}" if failure["places"] else ""
    raised = f"{failure['error']}{where}: {failure['message']}"
    if outline["missing"] and (failure["ours"] or failure["error"] in ("AttributeError", "NameError", "TypeError")):
        return unchecked(
            name, algorithm, "missing-module", f"it needs {', '.join(outline['missing'])}, which is missing ({raised})"
        )
    return unchecked(name, algorithm, "not-driven", f"it could not be run as bellcheck called it ({raised})")

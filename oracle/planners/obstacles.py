"""The verdict on a planner that gave no result to judge: its own crash, or else what stood in the way.

A crash is the code's own if the file's own call raises it, or if no way of calling the code could avoid it.
"""

import re
from random import Random

from ..session import Message
from ..verdict import Subject
from . import cases
from .own import Own
from .probing import Probe, Search
from .verdicts import Verdicts

ARITHMETIC = ("ZeroDivisionError", "OverflowError", "FloatingPointError")
MODEL_AND_SETTINGS = {"env", "model", "reward", "gamma", "tolerance", "sweeps"}
OF_NUMBERS = re.compile(r"\bcomplex\b|slice step cannot be zero|empty sequence|iterable argument is empty")
OUT_OF_RANGE = re.compile(r"is out of bounds|index out of range|^(np\.int\d+\()?-?\d+\)?$")


def obstructed(own: Own, says: Verdicts, reply: Message, found: Search | None) -> Subject:
    """`reply` is that of the run on the file's own model."""
    failure = reply.get("failure")
    if failure and is_raised_as_written(own, reply):
        return says.crashed(failure)
    failures = [*filter(None, [failure]), *(found.failures if found else []), *reply["setting_up"]]
    if not reply["missing"] and (crash := next((f for f in failures if is_misnamed(f, says.piece)), None)):
        return says.crashed(crash)
    if any(failure["kind"] == "template" for failure in failures):
        return says.unchecked("template", "it is still the template: it raises NotImplementedError")
    if reply["ran"] and not failure:
        if reply["models"]:
            return says.unchecked("unclear", "its results fit neither the model as bellcheck read it nor a known fault")
        return says.unchecked("no-model", "it ran, but its model is not kept anywhere that bellcheck can read")
    if reply.get("endless") and reply["endless"]["swapping"] and own.improves:
        return says.unchecked("unclear", "it does not end, but it may only be swapping tied actions")
    if found and found.plain and not reply["missing"] and (subject := as_it_asks(own, says, found)):
        return subject
    if found and found.probe and not failure:
        return says.unchecked("unclear", "it is wrong on each form of model that it runs on, but may expect another")
    in_the_code = [f for f in failures if f["places"] or f["error"] not in ("IndexError", "KeyError")]
    return not_driven(says, in_the_code, reply["missing"])


def not_driven(says: Verdicts, failures: list[Message], missing: list[str]) -> Subject:
    if not failures:
        return says.unchecked("not-driven", "bellcheck could not tell how to give it a model")
    if failures[0]["kind"] == "overworked":
        reason = f"it had not ended after {cases.ALLOWANCE:,} lines, which does not show that it never would"
        return says.unchecked("time", reason)
    where = "".join(f" at line {place['line']}" for place in failures[0]["places"][-1:])
    raised = f"{failures[0]['error']}{where}: {failures[0]['message']}"
    if missing and failures[0]["ours"]:
        return says.unchecked("missing-module", f"it needs {', '.join(missing)}, which is missing ({raised})")
    return says.unchecked("not-driven", f"it could not be run as bellcheck called it ({raised})")


def is_crash(failure: Message | None) -> bool:
    return bool(failure and failure["kind"] == "crash" and failure["places"])


def is_raised_as_written(own: Own, reply: Message) -> bool:
    failure = reply["failure"]
    if not is_crash(failure) or failure["ours"] or not reply["called"] or reply["setting_up"] or reply["missing"]:
        return False
    return (own.ask(None).get("failure") or {}).get("error") == failure["error"]


def is_misnamed(failure: Message, piece: Message) -> bool:
    """A name that is bound nowhere, or only further on, is missing whatever the arguments."""
    name = failure["message"].partition("'")[2].partition("'")[0]
    if not is_crash(failure):
        return False
    if failure["error"] == "UnboundLocalError":
        return [name, failure["places"][-1]["line"]] in piece["too_soon"]
    return failure["error"] == "NameError" and failure["message"].startswith("name ") and name in piece["unbound"]


def is_arithmetic(failure: Message) -> bool:
    return failure["error"] in ARITHMETIC and is_crash(failure) and not failure["ours"]


def as_it_asks(own: Own, says: Verdicts, found: Search) -> Subject | None:
    """What comes of giving it the model in the form that its text spells out, if that is always a crash.

    The policy and the table may still take several forms, so the call that gets furthest speaks for them all. The
    second model has FrozenLake's size, for code that takes its states for a square.
    """
    crashes = []
    for acting, actions in ((3, 2), (15, 4)):
        probes = [Probe(own.session, own.name, found.traits, binding) for binding in found.plain]
        shown = [cases.build(Random(0).choice, cases.SURVEY, p.form, 0.75, acting, actions) for p in probes]
        tries = [(probe, case, probe.ask(case)) for probe, case in zip(probes, shown, strict=True)]
        if not all(is_crash(reply["failure"]) for *_, reply in tries):
            return None
        crashes.append(max(tries, key=lambda entry: entry[2]["work"]))
    (probe, case, reply), again = crashes[0], crashes[1][2]["failure"]
    failure = reply["failure"]
    if all(failure[key] == again[key] for key in ("error", "places")) and is_of_any_model(failure, probe):
        return says.crashed(failure, probe.problem(case))
    return not_driven(says, [failure], [])


def is_of_any_model(failure: Message, probe: Probe) -> bool:
    """Whether another model, policy or table could not explain the error, as it could most type errors."""
    if probe.traits["special"]:
        return False
    if failure["error"] == "AxisError":
        return probe.roles <= MODEL_AND_SETTINGS
    if failure["error"] in ("IndexError", "KeyError") and OUT_OF_RANGE.search(failure["message"]):
        return not (probe.traits["sized"] or probe.traits["positional"]) and probe.roles <= MODEL_AND_SETTINGS
    return is_arithmetic(failure) or (not failure["ours"] and bool(OF_NUMBERS.search(failure["message"])))

"""When code does not finish: whether that is its own fault, and what to say if it is not."""

import re
from typing import Any

from ..inside.roles import role_of
from ..session import Message
from ..verdict import Check, Finding, Subject
from .layout import Take

Failure = dict[str, Any]
LOCAL_ROLES = ("state", "next-state", "action", "next-action", "reward", "terminated", "truncated")
LEARNING_ROLES = ("q", "v", "traces", "counts", "alpha", "gamma", "lambda", "epsilon")
WRONG_CALL = re.compile(r"missing \d+ required|positional arguments? but|unexpected keyword|multiple values for")

ADAPTER = '''\
from {module} import *  # your file


def {function}({parameters}):
    """Call your code here{duty}."""
    ...
'''
SIGNATURES = {
    "td0": "V, state, reward, next_state, terminated, alpha, gamma",
    "q-learning": "Q, state, action, reward, next_state, terminated, alpha, gamma",
    "sarsa": "Q, state, action, reward, next_state, next_action, terminated, alpha, gamma",
    "expected-sarsa": "Q, state, action, reward, next_state, terminated, alpha, gamma, epsilon",
    "epsilon-greedy": "Q, state, epsilon",
    "td-lambda": "env, policy, episodes, alpha, gamma, lam",
    "mc-prediction": "env, policy, episodes, gamma",
    "sarsa-lambda": "env, episodes, alpha, gamma, epsilon, lam",
    "watkins-q-lambda": "env, episodes, alpha, gamma, epsilon, lam",
    "n-step-sarsa": "env, episodes, alpha, gamma, epsilon, n",
    "dyna-q": "env, episodes, alpha, gamma, epsilon, planning_steps",
}


def adapter_for(algorithm: str | None) -> str:
    parameters = SIGNATURES.get(algorithm or "q-learning", "env, episodes, alpha, gamma, epsilon")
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


def is_own_fault(failure: Failure, own_arguments: bool, plain_call: bool, outline: Message) -> bool:
    """With its own arguments any crash is the code's. With ours, only one that they can't have caused."""
    if failure["error"] == "IllegalAction":
        return own_arguments or plain_call
    if failure["kind"] != "crash" or not failure["places"]:
        return False
    message = failure["message"]
    if WRONG_CALL.search(message) and message.partition("(")[0].rpartition(".")[2] in outline["functions"]:
        return not failure["ours"] or "__init__" not in message
    if failure["ours"] or (outline["missing"] and failure["error"] == "AttributeError"):
        return False
    if failure["error"] == "NameError":
        return is_misspelt("".join(re.findall(r"'(\w+)'", message)[:1]), message, own_arguments, outline)
    return own_arguments or plain_call or "result out of range" in message  # a power that has run off


def is_plainly_its_own(failure: Failure, definition: Message, steps: int) -> bool:
    """Whether the code says enough about its arguments for this crash not to be our misreading of them."""
    if failure["error"] == "IllegalAction":
        return definition["sized"]
    if failure["error"] in ("UnboundLocalError", "RecursionError"):
        return definition["named"]
    # Any other line may rely on the rewards, sizes or `info` of the environment that it was written for.
    words = re.findall(r"\w+", failure["text"])
    learns = "info" not in words and any(role_of(word) in LEARNING_ROLES for word in words)
    anywhere = failure["error"] in ("TypeError", "OverflowError")
    return definition["plain"] and ((steps > 0 and (learns or anywhere)) or "only integers" in failure["message"])


def is_misspelt(name: str, message: str, own_arguments: bool, outline: Message) -> bool:
    """A missing name may instead be set by a statement that failed, or by a notebook that the file was cut from."""
    if name in outline["bound"]:
        return not (outline["broken"] or any(found and found["message"] != message for found in outline["failures"]))
    role = role_of(name)
    return (
        own_arguments or role in (None, *LOCAL_ROLES) or role in map(role_of, outline["bound"] + outline["parameters"])
    )


def crashed(name: str, algorithm: str | None, failure: Failure, outline: Message) -> Subject:
    place = {key: found[key] for found in failure["places"][-1:] for key in ("file", "cell", "line")}
    message = f"it raises {failure['error']}: {failure['message'][:120]}".removeprefix("it raises IllegalAction: ")
    if outline["bare_reset"] and re.search("only integers|unhashable type: 'dict'|not tuple", failure["message"]):
        message = f"reset() gives (state, info), and the pair is used as a state, so at line {place['line']} {message}"
        place = outline["bare_reset"]
    return Subject(
        name, algorithm, "fail", message, [Finding("crash", message, **place)], [Check("update-rule", "fail", 1)]
    )


def stuck(name: str, algorithm: str | None, take: Take, line: str = "idle") -> Subject:
    message = f"its update ran for {len(take['steps'])} steps, with rewards of both signs, and its table never changed"
    finding = Finding("wrong-update", message, **take[line])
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

"""Runs a planner on the file's own model: as the file calls it, or else with what the file has at hand."""

import copy
import inspect
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np

from ..gyms import Made
from ..program import Program
from ..run import LOADING_WORK, Failure, Run
from ..tracer import Stop
from .at_hand import AtHand
from .calling import Call
from .describe import traits
from .find import CHOOSERS, Piece, pieces
from .loading import open_run, refresh, statements_for
from .models import Reading, readings, without_constants
from .names import GIVEN, role
from .syntax import Code, Definition, functions_by_name, stored_in
from .tables import is_number, scrambled, tabulate
from .watch import Watch

SETTING_UP = 6 * LOADING_WORK


class Ambush:
    """Stops the file as it enters the planner with its model number `nth`, and keeps the arguments."""

    def __init__(self, piece: Piece, nth: int) -> None:
        self.piece, self.nth = piece, nth
        self.models: list[list[Any]] = []
        self.arguments: dict[str, Any] | None = None

    def __call__(self, frame: FrameType) -> None:
        code, node = frame.f_code, self.piece.node
        if (code.co_name, code.co_filename) != (self.piece.function, self.piece.filename):
            return
        if code.co_firstlineno not in (node.lineno, *(d.lineno for d in getattr(node, "decorator_list", ()))):
            return
        given = {name: frame.f_locals[name] for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]}
        model = [value for name, value in given.items() if role(name) in ("env", "model") or name == "self"]
        if list(map(id, model)) not in [list(map(id, earlier)) for earlier in self.models]:
            self.models.append(model)
        if len(self.models) > self.nth:
            self.arguments = given
            raise Stop


def set_up(run: Run, piece: Piece, ambush: Ambush) -> list[Failure]:
    failures = []
    for statement in statements_for(piece, True):
        failure = run.execute(statement, SETTING_UP)
        if ambush.arguments is not None:
            break
        failures += [failure] if failure else []
    refresh(piece)
    return failures


def inputs_of(call: Call, arguments: dict[str, Any], seed: int) -> dict[str, Any]:
    """The policy and the table that it starts from. A single backup gets an arbitrary table: zeros show little."""
    code, found = call.piece.code, {}
    outer = {name: call.run.namespace[name] for name in sorted(code.globals) if name in call.run.namespace}
    for holder, names in (
        (arguments, arguments),
        (getattr(call.instance, "__dict__", {}), code.reads),
        (call.run.namespace, outer),
    ):
        for name in sorted(set(holder) & set(names)):
            kind, value = role(name), holder[name]
            if not isinstance(value, dict | list | np.ndarray) and not (kind == "policy" and inspect.isfunction(value)):
                continue
            if kind is None and holder is arguments and name in code.indexed | code.reads and len(arguments) == 1:
                kind = "v"
            if kind in ("v", "q") and not code.iterates and not {"v", "q"} & found.keys():
                holder[name] = scrambled(value, random.Random(seed))
            if kind in ("v", "q", "policy"):
                found.setdefault(kind, copy.deepcopy(holder[name]))
    return found


def sources_of(call: Call) -> list[tuple[str, Any]]:
    code, index = call.piece.code, functions_by_name(call.piece.program)
    found = [(name, value) for name, value in call.scope() if not (is_number(value) and name in code.stores)]
    results = {name for name in code.swept if role(name) not in (*GIVEN, "v", "q", "policy")}  # under other names
    found = [(name, value) for name, value in found if name not in results]
    for function, answers in call.watch.asked.items():
        if not Code(index.get(function.co_name, []), index).roles & {"gamma", "v", "q"}:
            leads = role(function.co_name) in ("action", "next-state")  # as `move(s, a)` does, unlike a variable
            found.append(("model" if leads else function.co_name, without_constants(answers)))
    made = [value for _, value in found if isinstance(value, Made)] or call.run.made[-1:]
    return [("P", env.core.P) for env in made if hasattr(getattr(env, "core", None), "P")] + found


def call_function(call: Call, arguments: dict[str, Any], allowance: float) -> None:
    roles = {name: role(name) or "" for name in arguments}
    if call.piece.code.iterates or "state" not in roles.values():
        return call.attempt(lambda: call.invoke(arguments), allowance)
    call.arguments = arguments
    known = readings(sources_of(call), [0.0, -1.0])
    if not known:
        call.failure = Failure("stopped", message="it backs up one state of a model that could not be read", ours=True)
        return None
    pairs = known[0].outcomes

    def fresh() -> dict[str, Any]:
        return {name: copy.copy(value) if roles[name] in ("v", "q") else value for name, value in arguments.items()}

    def actions(state: Any) -> list[Any]:
        return [action for action in every_action if (state, action) in pairs]

    every_action, acting = known[0].actions, list(dict.fromkeys(state for state, _ in pairs))
    return call.attempt(lambda: call.invoke_each(fresh, roles, acting, actions), allowance)


def follow_up(call: Call, intact: bool) -> None:
    """Run the statements after a top-level loop, up to one that works out a policy from its values.

    A crash in that one is the planner's if the file has run `intact` so far, with nothing failed or left out.
    """
    piece, run = call.piece, call.run
    tables = {name for name in piece.code.stores if role(name) in ("v", "q")}
    index = functions_by_name(piece.program)
    for statement in piece.program.main.statements[(piece.at or 0) + 1 :]:
        code = Code([] if isinstance(statement.node, Definition) else [statement.node], index)
        written = stored_in(statement.node) if code.nodes else set()
        if code.iterates or code.samples or written & tables or "gamma" in map(role, written):
            return
        policies = [name for name in sorted(written) if role(name) == "policy"]
        extracts = policies and (code.multiplies or code.reads & tables) and code.called & CHOOSERS
        failure = run.execute(statement, LOADING_WORK)
        if extracts and not failure:
            call.extra |= {f"policy:{name}": copy.deepcopy(run.namespace.get(name)) for name in policies}
            return
        if extracts and intact and failure and failure.kind == "crash" and not failure.ours:
            call.failure = failure
            return
        intact = intact and not failure


@contextmanager
def launch(
    program: Program,
    name: str,
    *,
    nth: int,
    gamma: float | None,
    tolerance: float | None,
    seed: int,
    environment: Any,
    stock: str | None,
    patience: list[float],
    allowance: float,
) -> Iterator[tuple[Call, Callable[[], dict[str, Any]] | None, dict[str, Any]]]:
    """The call, a function that makes it and returns its inputs (None if it can't be made), and how it was set up.

    `stock` is a Gymnasium environment to fall back on. `tolerance` replaces the code's own, where that is coarser.
    """
    piece = pieces(program)[name]
    ambush = Ambush(piece, nth)
    watch = Watch(ambush)
    with open_run(program, watch, seed, gamma, environment) as run:
        failures = set_up(run, piece, ambush)
        call, arguments = Call(run, watch, piece), ambush.arguments
        called = arguments is not None or (piece.at is not None and nth == 0)
        watch.ambush = None
        if not called and nth == 0:
            arguments, failure = run.attempt(AtHand(run, piece, stock).all, SETTING_UP)
            failures += [failure] if failure else []
        given = {key: gamma if gamma and role(key) == "gamma" else value for key, value in (arguments or {}).items()}
        given |= {key: False for key, value in given.items() if role(key) == "quiet" and value is True}
        call.instance = given.pop("self", None)
        for holder in (given, run.namespace, getattr(call.instance, "__dict__", {})) if tolerance else ():
            named = [key for key in holder if role(key) == "tolerance" and isinstance(holder[key], float)]
            holder |= {key: min(holder[key], tolerance or 0.0) for key in named}

        def go() -> dict[str, Any]:
            inputs = inputs_of(call, given, seed)
            watch.start(*patience, recording=True)
            if piece.at is None:
                call_function(call, given, allowance)
            else:
                call.failure = run.execute(program.main.statements[piece.at], allowance)
            watch.recording = False
            return inputs

        passed = [float(value) for key, value in given.items() if role(key) == "gamma" and is_number(value)]
        facts = {"called": called, "passed": passed, "missing": run.importer.missing, "traits": traits(piece)}
        yield (
            call,
            go if called or arguments is not None else None,
            facts | {"setting_up": [f.to_json() for f in failures]},
        )


def observe(program: Program, **settings: Any) -> dict[str, Any]:
    with launch(program, **settings) as (call, go, facts):
        if go is None:
            return facts | {"ran": False}
        inputs = go()
        found = readings(sources_of(call), call.piece.code.numbers)
        if call.piece.at is not None and call.failure is None:
            whole = len(statements_for(call.piece, True)) == call.piece.at
            follow_up(call, whole and not facts["setting_up"] and not facts["missing"])
        models = [described(call, reading, inputs) for reading in found]
        return facts | call.report(True) | {"ran": True, "models": models}


def described(call: Call, reading: Reading, inputs: dict[str, Any]) -> dict[str, Any]:
    states, actions = reading.states, reading.actions
    acting = [s for s in dict.fromkeys(s for s, _ in reading.outcomes) if s not in reading.terminal]
    if call.piece.owner and not call.extra:
        call.question(acting, lambda s: [a for a in actions if (s, a) in reading.outcomes])
    if inspect.isfunction(policy := inputs.get("policy")):
        each = policy.__code__.co_argcount == 2
        asked = call.run.attempt(
            lambda: {s: {a: policy(s, a) for a in actions} if each else policy(s) for s in acting}, LOADING_WORK
        )
        inputs = inputs | {"policy": asked[0]}
    given = {kind: tabulate(value, states, actions) for kind, value in inputs.items()}
    return reading.to_json() | {"tables": call.tables(states, actions), "inputs": given}

"""Calls a planner that takes its model as an argument on the parent's cases."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..program import Program
from ..run import Failure, Run
from .binding import Binding, bindings, slots
from .calling import Call
from .describe import traits
from .find import Piece, pieces
from .forms import BERKELEY, Presented
from .loading import load, open_run
from .watch import Watch


def call_on(run: Run, watch: Watch, piece: Piece, binding: Binding, case: dict[str, Any]) -> tuple[Call, Presented]:
    shown, call = Presented(case, binding["form"], piece.whole), Call(run, watch, piece)
    roles: dict[str, dict[str, str]] = {"init": {}, "call": {}, "self": {}, "global": {}}
    for slot, kind in binding["roles"].items():
        place, _, name = slot.partition(":")
        if kind not in case["defaults"]:
            roles[place][name] = kind

    def given(place: str) -> dict[str, Any]:
        return {name: shown.give(kind, name) for name, kind in roles[place].items() if kind not in ("state", "action")}

    def arguments() -> dict[str, Any]:
        for name, value in given("self").items():
            setattr(call.instance, name, value)
        return given("call")

    def actions(state: Any) -> list[Any]:
        return [] if state in shown.terminal and BERKELEY in piece.whole.called else shown.actions

    def work() -> Any:
        scope = getattr(run.namespace.get(piece.name), "__globals__", run.namespace)
        for name, value in given("global").items():
            run.patch(scope, name, value)
        if piece.owner:
            call.instance = run.namespace[piece.name.partition(".")[0]](**given("init"))
            if piece.code.iterates and call.locals and "policy" not in binding["roles"].values():
                return None  # the constructor has planned
        return (
            call.invoke_each(arguments, roles["call"], shown.states, actions) if piece.function != "__init__" else None
        )

    watch.start(*case["patience"])
    call.attempt(work, case["allowance"])
    call.question([state for state in shown.states if state not in shown.terminal], actions)
    return call, shown


def got_through(failure: Failure) -> bool:
    """It could read the model, and ran into trouble only with the numbers."""
    return (
        failure.kind == "overworked"
        or failure.error in ("ZeroDivisionError", "OverflowError")
        or "math domain" in failure.message
    )


def screen(program: Program, name: str, start: int, cases: list[dict[str, Any]]) -> dict[str, Any]:
    """The first binding from number `start` on under which it runs on all the cases, which suit every form."""
    piece = pieces(program)[name]
    with loaded(piece, 0, None) as (run, watch, failures):
        reply: dict[str, Any] = {"traits": traits(piece), "binding": None, "failures": [], "plain": []}
        if piece.name.partition(".")[0] not in run.namespace:
            return reply | {"failures": [failure.to_json() for failure in failures[-1:]]}
        if ("bindings", name) not in program.memory:
            program.memory["bindings", name] = bindings(piece, run.namespace)
        reply["plain"] = [binding for binding in program.memory["bindings", name] if binding["plain"]]
        for number, binding in list(enumerate(program.memory["bindings", name]))[start:]:
            tries = (call_on(run, watch, piece, binding, case)[0].failure for case in cases)
            failure = next((failure for failure in tries if failure and not got_through(failure)), None)
            if failure is None:
                return reply | {"binding": binding, "number": number}
            reply["failures"] += [failure.to_json()][: 40 - len(reply["failures"])]
        return reply


@contextmanager
def loaded(piece: Piece, seed: int, gamma: float | None) -> Iterator[tuple[Run, Watch, list[Failure]]]:
    """A run with the piece defined. One load serves many cases, unless the code changes its globals."""
    memory, key = piece.program.memory, ("loaded", piece.name, seed, gamma)
    watch = Watch()
    run, watch, failures = memory.get(key) or (open_run(piece.program, watch, seed, gamma), watch, None)
    with run:
        failures = load(run, piece) if failures is None else failures
        if not piece.code.stores & piece.code.globals:
            memory[key] = run, watch, failures
        yield run, watch, failures


def solve(
    program: Program, name: str, binding: Binding, case: dict[str, Any], seed: int, with_listing: bool = False
) -> dict[str, Any]:
    piece = pieces(program)[name]
    passed = "gamma" in binding["roles"].values()  # then a pin would hide a γ that is not passed on to a helper
    with loaded(piece, seed, None if passed else case["gamma"]) as (run, watch, _):
        call, shown = call_on(run, watch, piece, binding, case)
        found = slots(piece, run.namespace)
        defaults = {kind: found[slot].default for slot, kind in binding["roles"].items() if slot in found}
        defaults = {kind: value for kind, value in defaults.items() if type(value) in (int, float)}
        return call.report(with_listing) | {"tables": call.tables(shown.states, shown.actions), "defaults": defaults}

"""Makes a planner sweep once from a table of the parent's choosing, for code whose model is written into its loop."""

import ast
from collections.abc import Iterator
from types import FrameType
from typing import Any

import numpy as np

from ..program import Program
from ..tracer import Stop
from .calling import Call
from .names import role
from .own import launch
from .syntax import Code, names_in, parts, stored_in
from .tables import is_number


def cells(table: Any) -> Iterator[tuple[Any, Any]]:
    """(container, key) for each number in a table."""
    if isinstance(table, np.ndarray):
        yield from ((table, at) for at in np.ndindex(table.shape) if table.dtype.kind == "f")
    for key in table if isinstance(table, dict) else range(len(table)) if isinstance(table, list) else ():
        yield from [(table, key)] if is_number(table[key]) else cells(table[key])


class Sweep:
    """Hears of each round of the loop. It fills the tables at the first, and stops the code at the second."""

    def __init__(self, call: Call, start: list[float] | None) -> None:
        self.call, self.start = call, start
        self.frame: FrameType | None = None
        self.name, self.size, self.began = "", 0, 0

    def tables(self) -> dict[str, list[tuple[Any, Any]]]:
        assert self.frame
        code = self.call.piece.code
        held = self.frame.f_globals | getattr(self.call.instance, "__dict__", {}) | dict(self.frame.f_locals)
        names = [name for name in sorted(code.stores & held.keys()) if role(name) in ("v", "q")]
        names = names or [name for name in sorted(code.swept & code.indexed & held.keys()) if role(name) is None]
        return {name: list(cells(held[name])) for name in names}

    def __call__(self, frame: FrameType) -> None:
        if self.frame is not None:
            if self.start is not None and self.call.watch.work > self.began + 2:
                raise Stop
            return
        self.frame, self.began = frame, self.call.watch.work
        tables = {name: found for name, found in self.tables().items() if found}
        self.name = max(tables, key=lambda name: (role(name) == "v", len(tables[name])), default="")
        self.size = len(tables.get(self.name, ()))
        for found in tables.values() if self.start is not None else ():
            for (container, key), value in zip(found, self.start or [], strict=True) if len(found) == self.size else ():
                container[key] = value

    def result(self) -> list[float] | None:
        tables = self.tables() if self.frame and self.size else {}
        alike = [tables[name] for name in sorted(tables, key=self.name.__ne__) if len(tables[name]) == self.size]
        values = [[float(container[key]) for container, key in found] for found in alike]
        return next((table for table in values if table != self.start), values[0] if values else None)


def signs(code: Code) -> dict[str, bool]:
    """What the text shows of the things that no sweep can tell from a feature of the model."""
    weighs = [
        (step, {name for name in stored_in(loop) if role(name) == "probability"}, names_in(loop.target))
        for loop in code
        if isinstance(loop, ast.For)
        for step in loop.body
    ]
    sums = [(step.value, p) for step, p, _ in weighs if isinstance(step, ast.AugAssign) and names_in(step.value) & p]
    sides = [
        (side, p)
        for v, p in sums
        if isinstance(v, ast.BinOp) and isinstance(v.op, ast.Add)
        for side in (v.left, v.right)
    ]
    return {
        "unweighted": any(not names_in(side) & p for side, p in sides),
        "overwrites": any(
            isinstance(step, ast.Assign)
            and names_in(step.value) & p & own
            and "gamma" in map(role, names_in(step.value))
            and not stored_in(step) & names_in(step.value)
            for step, p, own in weighs
        ),
        "worst": "argmin" in code.called
        or any(
            "min" in names_in(call.func) and any(isinstance(p, ast.keyword) for p in parts(call)) for call in code.calls
        ),
    }


def sweep(program: Program, name: str, start: list[float] | None, **settings: Any) -> dict[str, Any]:
    """The table after one sweep from `start`, or without one, at the end."""
    with launch(program, name, **settings) as (call, go, _):
        call.watch.on_round = hook = Sweep(call, start)
        if go:
            go()
        return {"table": hook.result(), "signs": signs(call.piece.code), "named": bool(role(hook.name))}

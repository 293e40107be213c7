"""Follows a planner as it runs: the tolerances and caps that it goes by, its sweeps, and what it asks of its model."""

import ast
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from numbers import Real
from types import CodeType, FrameType
from typing import Any

import numpy as np

from ..listing import header, parsed
from ..rewrite import name_of
from ..taps import Form, Listener
from ..tracer import Overworked, Tracer
from .names import role
from .syntax import calls_in, counters, names_in, parts, repeats, stored_in

MAX_RECORDED = 50_000


@dataclass
class Mark:
    """A line of note. The expressions are evaluated where the line first runs."""

    tolerances: list[str] = field(default_factory=list)
    caps: list[str] = field(default_factory=list)
    sweeps: bool = False
    inner: list[int] = field(default_factory=list)  # the sweeping loops within this loop


@cache
def marks(filename: str) -> dict[int, Mark]:
    found: dict[int, Mark] = {}
    tree = parsed(filename).tree or ast.Module([], [])
    for scope in [*tree.body, *(part for part in parts(tree) if isinstance(part, ast.FunctionDef))]:
        varying = {name for part in parts(scope) if isinstance(part, ast.For | ast.While) for name in stored_in(part)}
        for node in (part for part in parts(scope) if isinstance(part, ast.stmt)):
            mark = Mark([text for head in header(node) for text in tolerances_in(head, varying)])
            if isinstance(node, ast.For | ast.While):
                mark.sweeps = repeats(node)
                mark.caps = caps_of(node) if mark.sweeps else []
                mark.inner = [part.lineno for part in parts(node)[1:] if isinstance(part, ast.stmt) and repeats(part)]
            if mark.tolerances or mark.sweeps or mark.inner:
                found[node.lineno] = mark
    return found


def tolerances_in(node: ast.AST, varying: set[str]) -> list[str]:
    """What a change may be compared with, and the precision to which numbers are rounded."""
    names = names_in(node)
    if isinstance(node, ast.Assert) or "print" in names or any("rand" in name for name in names):
        return []
    found: list[ast.AST | str] = []
    for part in parts(node):
        if isinstance(part, ast.Compare) and isinstance(part.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
            sides = [part.left, *part.comparators]
            if not any(role(name_of(side)) in ("gamma", "probability", "model") for side in sides):
                found += [piece for side in sides for piece in steady_terms(side, varying)]
        elif isinstance(part, ast.Call) and name_of(part.func) in ("allclose", "isclose"):
            found += [*part.args[2:], *(keyword.value for keyword in part.keywords)]
        elif isinstance(part, ast.Call) and name_of(part.func) in ("round", "around"):
            digits = [*part.args, *(keyword.value for keyword in part.keywords)][-1:]
            found += [f"10.0 ** -({ast.unparse(d)})" for d in digits if isinstance(d, ast.Constant | ast.Name)]
    return [item if isinstance(item, str) else ast.unparse(item) for item in found]


def steady_terms(node: ast.expr, varying: set[str]) -> list[ast.expr]:
    if not calls_in(node) and not {
        name for name in names_in(node) & varying if role(name) not in ("tolerance", "gamma")
    }:
        return [node]
    if isinstance(node, ast.BinOp):
        sides = [side for side in (node.left, node.right) if role(name_of(side)) != "gamma"]
        small = [term for side in sides for term in steady_terms(side, varying)]
        return [term for term in small if isinstance(node.op, ast.Add | ast.Sub) or role(name_of(term)) == "tolerance"]
    return []


def caps_of(loop: ast.For | ast.While) -> list[str]:
    """Expressions for the number of rounds after which a loop ends whatever happens."""
    counting = counters(loop) if isinstance(loop, ast.While) else names_in(loop.target)
    ranges = [c for c in calls_in(loop.iter) if name_of(c.func).endswith("range")] if isinstance(loop, ast.For) else []
    found = [f"len(range({', '.join(f'int({ast.unparse(a)})' for a in call.args)}))" for call in ranges]
    tests = [part.test for part in parts(loop) if isinstance(part, ast.While | ast.If)]
    for part in (part for test in tests for part in parts(test) if isinstance(part, ast.Compare)):
        sides = [part.left, part.comparators[0]]
        if any(name_of(side) in counting for side in sides):
            found += [ast.unparse(side) for side in sides if not calls_in(side)]
    return found


@cache
def compiled(expression: str) -> CodeType:
    return compile(expression, "<bound>", "eval")


def numbers_at(frame: FrameType, expressions: list[str]) -> list[tuple[str, float]]:
    found = []
    for expression in expressions:
        try:
            value = eval(compiled(expression), frame.f_globals, frame.f_locals)
        except Exception:  # the line did not get that far
            continue
        if isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < np.inf:
            found.append((expression, float(value)))
    return found


def plain(value: Any) -> Any:
    """A state or an action as a key: lists and small arrays become tuples. None if it can be no such thing."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, int | float | str | Enum):
        return value
    if isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim == 1):
        items = tuple(plain(item) for item in value) if len(value) <= 4 else (None,)
        return None if None in items else items
    by_value = type(value).__hash__ is not None and type(value).__eq__ is not object.__eq__
    return value if by_value and not callable(value) else None


class Watch(Tracer):
    """It notes nothing until `start`. Before that, `ambush` hears of every call."""

    def __init__(self, ambush: Callable[[FrameType], None] | None = None) -> None:
        super().__init__()
        self.ambush, self.active = ambush, False
        self.on_round: Callable[[FrameType], None] | None = None  # hears of the rounds of innermost sweeping loops

    def start(self, rounds: float, work: float, recording: bool = False) -> None:
        """A loop with no cap is endless once it has made `rounds` rounds and the code has run `work` lines."""
        self.active, self.recording, self.began = True, recording, self.work
        self.most_rounds, self.most_work = rounds, self.work + work
        self.before, self.executed, self.keeps_before = self.executed, {}, recording
        self.frames: dict[CodeType, FrameType] = {}
        self.tolerances: set[float] = set()
        self.caps: dict[tuple[str, int], float | None] = {}
        self.rounds: dict[tuple[str, int], int] = {}
        self.longest: dict[tuple[str, int], int] = {}
        self.endless: tuple[str, int] | None = None
        self.asked: dict[CodeType, dict[tuple[Any, ...], Any]] = {}
        self.pending: dict[FrameType, tuple[Any, ...]] = {}

    def lines_of_note(self, code: CodeType) -> Any:
        return marks(code.co_filename) if self.active else ()

    def called(self, frame: FrameType) -> None:
        code = frame.f_code
        if not self.active:
            return self.ambush(frame) if self.ambush else None
        self.frames[code] = frame
        for line in self.executed.get(code, ()) if self.rounds else ():
            self.rounds.pop((code.co_filename, line), None)
        if self.recording and code.co_argcount and code.co_name[0] != "<" and frame not in self.pending:
            self.note_question(frame)

    def note_question(self, frame: FrameType) -> None:
        code, local = frame.f_code, frame.f_locals
        given = [local.get(name) for name in code.co_varnames[: code.co_argcount]]
        if (
            code.co_argcount == 2 and code.co_varnames[0] == "self" and role(code.co_varnames[1]) == "action"
        ):  # an environment that was put in a state
            given[:1] = [value for name, value in getattr(given[0], "__dict__", {}).items() if role(name) == "state"]
        key = tuple(item for item in map(plain, given) if item is not None)
        answers = self.asked.setdefault(code, {})
        if key and key not in answers and len(answers) < MAX_RECORDED:
            self.pending[frame] = key

    def returned(self, frame: FrameType, value: Any) -> None:
        if not self.active or frame not in self.pending:
            return
        answers = self.asked[frame.f_code]
        if not frame.f_code.co_flags & inspect.CO_GENERATOR:
            answers[self.pending.pop(frame)] = value
        elif value is not None:
            answers.setdefault(self.pending[frame], []).append(value)

    def finished_line(self, frame: FrameType, line: int) -> None:
        filename = frame.f_code.co_filename
        mark, place = marks(filename)[line], (filename, line)
        if place not in self.caps:
            found = numbers_at(frame, mark.tolerances)
            self.tolerances |= {n for text, n in found if n <= 0.1 or role(text.rpartition(".")[2]) == "tolerance"}
            self.caps[place] = max((n for _, n in numbers_at(frame, mark.caps)), default=None)
        for inner in mark.inner:
            self.rounds.pop((filename, inner), None)
        if mark.sweeps:
            if self.on_round and not mark.inner:
                self.on_round(frame)
            rounds = self.rounds[place] = self.rounds.get(place, 0) + 1
            self.longest[place] = max(rounds, self.longest.get(place, 0))
            if rounds > self.most_rounds and self.work > self.most_work and self.caps[place] is None:
                self.endless = place
                raise Overworked

    @property
    def caps_reached(self) -> list[int]:
        return sorted(int(cap) for place, cap in self.caps.items() if cap and self.longest.get(place, 0) >= cap - 1)


class ModelSteps(Listener):
    """Cuts rollouts short while a file loads, but lets a planner use a step function as its model."""

    def __init__(self, watch: Watch) -> None:
        super().__init__()
        self.watch = watch

    def step(self, env: Any, form: Form, arguments: list[Any], real: Callable[[], Any]) -> Any:
        return real() if self.watch.active or form.state is not None else super().step(env, form, arguments, real)

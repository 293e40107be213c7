"""Follows a planner as it runs: the tolerances and caps that it goes by, its sweeps, and what it asks of its model."""

import inspect
import linecache
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cache
from numbers import Real
from types import CodeType, FrameType
from typing import Any, NamedTuple

import numpy as np

from ..program import Program
from ..taps import Form, Listener
from ..tracer import Overworked, Spent, Tracer
from .marks import Mark, marks
from .names import role

MAX_RECORDED = 50_000
SAFETY_NET = 10_000  # a higher cap is not waited for, in a loop whose tolerance should have ended it
FINEST, FINEST_IN_SINGLE = 1e-9, 1e-3  # a finer tolerance may be out of reach, if the last bit keeps changing
TINY, TINY_IN_TEXT = 1e-29, re.compile(r"-?\d[\d.]*e-(\d{3}|[3-9]\d)")
SINGLE = re.compile(r"float32|float16|torch|jax|tensorflow")


@dataclass(frozen=True)
class Endless:
    """A loop that was stopped. It is not `swapping` tied actions if it sweeps within another, or changes no table."""

    frame: FrameType
    line: int
    rounds: int
    cap: float | None
    swapping: bool

    def to_json(self, program: Program) -> dict[str, Any]:
        place = program.place(self.frame.f_code.co_filename, self.line)
        return {"place": place, "rounds": self.rounds, "cap": self.cap, "swapping": self.swapping}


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


@cache
def mentions_single(filename: str) -> bool:
    return any(map(SINGLE.search, linecache.getlines(filename)))


class Fingerprint(NamedTuple):
    """The contents of some tables: exactly, and with 0 for what is only dying away."""

    exact: list[Any]
    settled: list[Any]


def fingerprint(frame: FrameType) -> Fingerprint:
    """Of the containers that a frame can see, and of those that its objects hold."""
    seen = [value for name, value in (frame.f_globals | dict(frame.f_locals)).items() if not name.startswith("__")]
    holders = [value for value in seen if not callable(value) and not inspect.ismodule(value)]
    seen += [held for value in holders for held in getattr(value, "__dict__", {}).values()]
    floats = [value for value in seen if isinstance(value, np.ndarray) and value.dtype.kind == "f"]
    others = [value.tobytes() for value in seen if isinstance(value, np.ndarray) and value.dtype.kind != "f"]
    texts = [repr(value) for value in seen if isinstance(value, list | dict)]
    settled = [np.where(abs(table) < TINY, 0, table).tobytes() for table in floats]
    return Fingerprint(
        [*others, *texts, *(table.tobytes() for table in floats)],
        [*others, *(TINY_IN_TEXT.sub("0", text) for text in texts), *settled],
    )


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
        self.skipping: tuple[FrameType, int, Any] | None = None  # a loop being left, with its frame's trace function
        self.on_round: Callable[[FrameType], None] | None = None  # hears of the rounds of innermost sweeping loops

    def start(self, rounds: float, work: float, recording: bool = False) -> None:
        """A loop that no cap is meant to end is endless after `rounds` rounds, once the code has run `work` lines."""
        self.active, self.recording, self.began = True, recording, self.work
        self.most_rounds, self.most_work = rounds, self.work + work
        self.before, self.executed, self.keeps_before = self.executed, {}, recording
        self.frames: dict[CodeType, FrameType] = {}
        self.tolerances: set[float] = set()
        self.caps: dict[tuple[str, int], float | None] = {}
        self.rounds: dict[tuple[str, int], int] = {}
        self.longest: dict[tuple[str, int], int] = {}
        self.latest: tuple[str, int] | None = None  # the loop that last began a round
        self.last_tables: dict[tuple[str, int], Fingerprint] = {}
        self.endless: Endless | None = None
        self.skipped_to: float | None = None  # the cap of a loop that idled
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
        if frame.f_code.co_name.startswith("<") and frame.f_code.co_name != "<module>":
            return  # a comprehension shares the line, but can't see the tolerance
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
            self.longest.setdefault(place, 0)
            if frame.f_lineno in mark.body:  # the loop's own line may be heard of several times a round
                self.count_round(frame, mark, place)

    def count_round(self, frame: FrameType, mark: Mark, place: tuple[str, int]) -> None:
        rounds = self.rounds[place] = self.rounds.get(place, 0) + 1
        self.longest[place] = max(rounds, self.longest[place])
        if rounds > self.most_rounds and self.work > self.most_work and self.is_open(frame, mark, self.caps[place]):
            self.give_up(frame, mark, place)
        self.latest = place

    def give_up(self, frame: FrameType, mark: Mark, place: tuple[str, int]) -> None:
        """Stops the code, after one more round to see whether its tables still change."""
        earlier, now, cap = self.last_tables.get(place), fingerprint(frame), self.caps[place]
        self.last_tables[place] = now
        if earlier is None:
            return
        if earlier.settled == now.settled and cap and mark.quiet:
            self.skip_to_the_cap(frame, place, cap)
        if earlier.settled == now.settled and earlier != now and not self.has_a_tolerance(frame, mark):
            return  # it may wait for no change at all, which comes when a value that tends to 0 underflows
        inner = self.latest == place and len(self.longest) > 1 and numbers_at(frame, mark.stops)
        self.endless = Endless(frame, place[1], self.rounds[place], cap, swapping=not inner and earlier != now)
        raise Overworked

    def skip_to_the_cap(self, frame: FrameType, place: tuple[str, int], cap: float) -> None:
        """Rounds that change nothing need not be waited for, so the loop ends now and the code goes on."""
        del self.last_tables[place]
        self.skipped_to, self.longest[place] = cap, int(cap)
        self.skipping = frame, place[1], frame.f_trace
        raise Spent

    def resume(self, line: int) -> None:
        """Python stops tracing when a trace function raises."""
        assert self.skipping
        frame, loop, following = self.skipping
        if line != loop:
            raise Spent
        self.skipping, frame.f_trace = None, following
        sys.settrace(self.trace)

    def is_open(self, frame: FrameType, mark: Mark, cap: float | None) -> bool:
        """Whether a loop has no cap, or only a safety net behind a tolerance."""
        return cap is None or (cap > SAFETY_NET and self.has_a_tolerance(frame, mark))

    def has_a_tolerance(self, frame: FrameType, mark: Mark) -> bool:
        """One that right code must reach."""
        finest = FINEST_IN_SINGLE if any(map(mentions_single, self.files)) else FINEST
        return any(finest <= tolerance <= 0.1 for _, tolerance in numbers_at(frame, mark.stops))

    @property
    def caps_reached(self) -> list[int]:
        return sorted(int(cap) for place, cap in self.caps.items() if cap and self.longest.get(place, 0) >= cap - 1)


class ModelSteps(Listener):
    """Cuts rollouts short while a file loads, but lets a planner use a step function as its model."""

    def __init__(self, watch: Watch) -> None:
        super().__init__()
        self.watch = watch

    def absorb(self, line: int) -> None:
        return self.watch.resume(line) if self.watch.skipping else super().absorb(line)

    def step(self, env: Any, form: Form, arguments: list[Any], real: Callable[[], Any]) -> Any:
        return real() if self.watch.active or form.state is not None else super().step(env, form, arguments, real)

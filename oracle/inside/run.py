"""One run of a program, from fresh state, in surroundings made quiet and repeatable."""

import argparse
import builtins
import io
import linecache
import os
import random
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from dataclasses import asdict, dataclass, field
from itertools import count
from types import ModuleType
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium.utils import seeding

from . import gyms, outdated, rewrite
from .imports import Importer
from .program import Module, Program, Statement
from .stubs import Stub
from .taps import Listener, Taps
from .tracer import Overworked, Spent, Stop, Tracer, untraced

LOADING_WORK = 300_000  # lines for a statement that is only run on the way to something else
ABSENT = object()


@dataclass(frozen=True)
class Failure:
    """Why code did not finish. `kind` is "crash", "template", "exit", "overworked" or "stopped"."""

    kind: str
    error: str = ""
    message: str = ""
    places: list[dict[str, Any]] = field(default_factory=list)  # the user's frames, outermost first
    ours: bool = False  # a stub, the confinement or a library's version may have caused it
    text: str = ""  # the user's innermost line

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class Sink(io.TextIOBase):
    encoding = "utf-8"  # pyright: ignore[reportAssignmentType]

    def write(self, text: str) -> int:
        return len(text)

    def reconfigure(self, **_: Any) -> None:
        pass


class Run:
    """Use it as a context manager.

    `pins` replaces the file's constants by role, and `knobs` collects the values that it had for them. `width` is the
    length of a step's result under `import gym`. `environment` is an id and options that replace whatever it makes.
    """

    def __init__(
        self,
        program: Program,
        tracer: Tracer | None = None,
        *,
        seed: int = 0,
        pins: dict[str, float] | None = None,
        width: int = 4,
        environment: tuple[str, dict[str, Any]] | None = None,
        listener: Listener | None = None,
    ) -> None:
        self.program, self.width, self.environment = program, width, environment
        self.seed = seed % 2**31  # numpy takes 32 bits
        self.pins = pins or {}
        self.knobs: dict[str, list[float]] = {}
        self.tracer = tracer or Tracer()
        self.tracer.files = program.files
        self.listener = listener or Listener()
        self.taps = Taps(self.listener, self.patch)
        self.importer = Importer(program, self.run_module, self.patch, lambda id, **kw: self.make(id, width, **kw))
        self.made: list[Any] = []
        self.made_up = False  # whether an option of its command line is of our making
        self.seeds = count(seed * 1000 % 2**31 + 1)
        self.undo = ExitStack()
        self.builtins = vars(builtins) | {
            "__import__": self.importer,
            "print": lambda *_, **__: None,
            "input": no_input,
            "display": Stub(),
            "get_ipython": Stub(),
            "xrange": range,
            rewrite.KNOB: self.knob,
            rewrite.SPENT: Spent,
            rewrite.ABSORB: self.listener.absorb,
            rewrite.SCALAR: outdated.scalar,
            rewrite.TOSS: self.listener.tossed,
            rewrite.REWARD: self.listener.rewarded,
            rewrite.LOOP: self.listener.loop_begins,
            **program.builtins_for(self),
        }
        self.namespace: dict[str, Any] = {"__name__": "__main__", "__file__": str(program.path)}

    def __enter__(self) -> Self:
        self.undo.enter_context(warnings.catch_warnings(action="ignore"))
        self.undo.enter_context(np.errstate(all="ignore"))
        self.undo.enter_context(redirect_stdout(Sink()))  # pyright: ignore[reportArgumentType]
        self.undo.enter_context(redirect_stderr(Sink()))  # pyright: ignore[reportArgumentType]
        for owner, name in ((time, "sleep"), (os, "system"), (os, "kill"), (subprocess, "call"), (subprocess, "run")):
            self.patch(owner, name, Stub())
        for owner, name, value in outdated.REMOVED:
            self.patch(owner, name, value)
        self.patch(argparse.ArgumentParser, "parse_args", lambda *given, **named: self.parse_args(*given, **named))
        self.patch(gymnasium, "make", lambda id, **options: self.make(id, 5, **options))
        self.undo.callback(gymnasium.registry.update, dict(gymnasium.registry))
        self.undo.callback(gymnasium.registry.clear)
        self.reseed()
        self.taps.tap_class(gyms.Made)
        return self

    def __exit__(self, *_: object) -> None:
        self.undo.close()

    def patch(self, owner: Any, name: str, value: Any) -> None:
        """Set an attribute, or a dictionary's item, until the run ends."""
        is_dict = isinstance(owner, dict)
        put, remove = (dict.__setitem__, dict.pop) if is_dict else (setattr, delattr)
        old = (owner if is_dict else vars(owner)).get(name, ABSENT)
        put(owner, name, value)
        self.undo.callback(lambda: remove(owner, name) if old is ABSENT else put(owner, name, old))

    def reseed(self) -> None:
        """Every generator follows from the run's seed, also one that the code seeds itself or leaves unseeded."""
        self.undo.callback(random.setstate, random.getstate())
        self.undo.callback(np.random.set_state, np.random.get_state())
        random.seed(self.seed)
        np.random.seed(self.seed)
        seed_python, seed_numpy, default_rng = random.seed, np.random.seed, np.random.default_rng
        seeds = self.seeds

        class RandomState(np.random.RandomState):
            def __init__(self, seed: Any = None) -> None:
                super().__init__(next(seeds))

        class Random(random.Random):
            def seed(self, *_: Any, **__: Any) -> None:
                super().seed(next(seeds))

        self.patch(random, "seed", lambda *_, **__: seed_python(next(seeds)))
        self.patch(random, "Random", Random)
        self.patch(np.random, "seed", lambda *_, **__: seed_numpy(next(seeds)))
        self.patch(np.random, "default_rng", lambda seed=None: default_rng(next(seeds)))
        self.patch(np.random, "RandomState", RandomState)
        self.patch(seeding, "np_random", lambda seed=None: (default_rng(next(seeds)), seed))

    def knob(self, role: str, value: float) -> float:
        own = self.knobs.setdefault(role, [])
        if value not in own:
            own.append(value)
        return self.pins.get(role, value)

    def parse_args(self, parser: argparse.ArgumentParser, *given: Any, **named: Any) -> argparse.Namespace:
        """A required option that is a choice or a label is given its first choice, or its own name."""
        for action in parser._actions:
            if action.required and action.option_strings and (action.choices or action.type in (None, str)):
                action.required, action.default = False, next(iter(action.choices or [action.dest]))
                self.made_up = True
        return parser.parse_known_args(*given, **named)[0]

    def make(self, name: Any, width: int, **options: Any) -> Any:
        if self.environment:
            name, options = self.environment
        self.made.append(gyms.make(name, width, next(self.seeds), self.importer.entry_point, **options))
        return self.made[-1]

    def attempt(self, work: Callable[[], Any], allowance: float) -> tuple[Any, Failure | None]:
        """Do something with the user's code, allowing it so many lines."""
        outer_trace, outer_limit = sys.gettrace(), self.tracer.limit
        self.tracer.limit = self.tracer.work + allowance
        sys.settrace(self.tracer.trace)
        try:
            return work(), None
        except MemoryError:
            raise
        except (Exception, SystemExit, Stop) as error:
            sys.settrace(None)
            return None, self.failure(error)
        finally:
            sys.settrace(outer_trace)
            self.tracer.limit = outer_limit

    def execute(
        self, statement: Statement, allowance: float, namespace: dict[str, Any] | None = None
    ) -> Failure | None:
        namespace = self.namespace if namespace is None else namespace
        namespace["__builtins__"] = self.builtins
        scope: dict[str, Any] = {} if statement.cell.magic[:1] == ["add_to"] else namespace

        def work() -> None:
            exec(statement.code, namespace, scope)
            if scope is not namespace:
                for name, method in scope.items():
                    setattr(eval(statement.cell.magic[1], namespace), name, method)

        self.listener.statement_begins()
        failure = self.attempt(work, allowance)[1]
        untraced(self.taps.tap_defined, statement, namespace, self.program)
        return failure

    def load(self, until: int | None = None) -> list[Failure | None]:
        """Run the file's statements, or those before `until`, going on past any that fail."""
        return [self.pass_through(statement, self.namespace) for statement in self.program.main.statements[:until]]

    def pass_through(self, statement: Statement, namespace: dict[str, Any]) -> Failure | None:
        """A statement that once used up its allowance will not finish next time either, so it gets far less."""
        endless = self.program.memory.setdefault("endless", set())
        failure = self.execute(statement, LOADING_WORK // 100 if statement.code in endless else LOADING_WORK, namespace)
        if failure and failure.kind == "overworked":
            endless.add(statement.code)
        return failure

    def run_module(self, source: Module, module: ModuleType) -> None:
        for statement in source.statements:
            self.pass_through(statement, vars(module))

    def failure(self, error: BaseException) -> Failure:
        places, text, inside_ours, step = [], "", False, error.__traceback__
        while step:
            code = step.tb_frame.f_code
            if code.co_filename in self.program.files:
                places.append(self.program.place(code.co_filename, step.tb_lineno) | {"function": code.co_qualname})
                text = linecache.getline(code.co_filename, step.tb_lineno)[:300]
            inside_ours = code.co_filename.startswith(os.path.dirname(__file__))
            step = step.tb_next
        kinds = {Overworked: "overworked", Stop: "stopped", SystemExit: "exit", NotImplementedError: "template"}
        kind = next((kind for base, kind in kinds.items() if isinstance(error, base)), "crash")
        message = str(error)[:300]
        in_library = outdated.may_be_a_version(error)
        foreign = isinstance(error, OSError | ImportError | EOFError | gymnasium.error.Error)
        ours = inside_ours or in_library or foreign or "stub" in message.lower() or bool(self.importer.leaned_on)
        return Failure(kind, type(error).__name__, message, places, ours or self.made_up, text)


def no_input(*_: Any) -> str:
    raise EOFError("it asks for input")

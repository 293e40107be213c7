"""Everything that some objects reach, frozen once and thawed afresh for each run.

Data goes through pickle, which keeps what is shared shared. The user's functions and classes, which pickle would only
name, are rebuilt around copies of their globals, closures, defaults and attributes. The bytes never leave this process.
"""

import dis
import functools
import inspect
import io
import logging
import os
import pickle
import random
import site
import subprocess
import sys
import sysconfig
import time
from abc import ABCMeta
from collections.abc import Callable, Iterator
from dataclasses import replace
from types import CellType, CodeType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any, cast

import gymnasium
import numpy as np

from ..gyms import Made
from ..run import Run
from ..stubs import SILENCED, Stub
from .sources import Obstacle, Sources, nested

MAX_BYTES = 32 * 2**20  # they are copied some hundreds of times
LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), "<frozen ")
PATCHED = (random, np.random, gymnasium, time, os, subprocess)  # a run replaces some of their functions
STOOD_IN_FOR = (SILENCED | {"tqdm", "gym"}) - {"bellcheck"}
PLAIN = {type(None), bool, int, float, complex, str, bytes, tuple, list, dict, set, frozenset, np.ndarray}
MAKE_WRAPPERS = ("TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "HumanRendering", "RenderCollection")
Slot = tuple[Any, str, Any]  # a function, class or module's scope; the name of something that it holds; and that thing
Maker = Callable[["Copy"], Any]


def is_named(value: Any) -> bool:
    return isinstance(value, type) or inspect.isroutine(value)


def package_of(value: Any) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else (value if is_named(value) else type(value)).__module__
    return (name or "").partition(".")[0]


def globals_read(code: CodeType) -> list[str]:
    operations = (op for part in nested(code) for op in dis.get_instructions(part))
    return [op.argval for op in operations if op.opname in ("LOAD_GLOBAL", "LOAD_NAME")]


def closure_of(function: FunctionType) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def defaults_of(function: FunctionType) -> dict[str, Any]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    return dict(zip(names[::-1], (function.__defaults__ or ())[::-1], strict=False)) | (function.__kwdefaults__ or {})


class Snapshot(pickle.Pickler):
    """`home` is the scope that becomes a run's namespace, and `package` counts as the user's wherever it lies."""

    def __init__(self, home: dict[str, Any], package: str) -> None:
        self.home, self.package, self.sources = home, package, Sources()
        self.makers: dict[int, tuple[Any, Maker]] = {}
        self.codes: dict[FunctionType, CodeType] = {}
        self.classes: list[type] = []
        self.modules: list[ModuleType] = []
        self.slots: dict[tuple[int, str], Slot] = {}
        self.frozen = b""
        super().__init__(Counted(), 5)

    def take(self, held: dict[str, Any]) -> None:
        """Follow references until nothing new turns up, then freeze it all, with classes ahead of their instances."""
        self.slots |= {(0, name): (None, name, value) for name, value in held.items()}
        followed = 0
        while followed < len(self.slots):
            for _, name, value in list(self.slots.values())[followed:]:
                followed += 1
                self.follow(name, value)
            used = {name for function in self.codes for part in nested(function.__code__) for name in part.co_names}
            for module in self.modules:
                self.hold(vars(module), {name: vars(module)[name] for name in sorted(used & set(vars(module)))})
        self.order = sorted(self.slots.values(), key=lambda slot: (not is_behaviour(slot[2]), type(slot[0]) is dict))
        super().__init__(buffer := io.BytesIO(), 5)
        self.clear_memo()
        for _, _, value in self.order:
            self.dump(value)
        self.frozen = buffer.getvalue()

    def follow(self, name: str, value: Any) -> None:
        try:
            self.dump(value)
        except Obstacle:
            raise
        except Exception as error:  # an object's own __reduce__ may raise anything
            raise Obstacle("not-copied", f"it uses {name}, which can't be copied ({error})") from error

    def hold(self, owner: Any, values: dict[str, Any], prefix: str = "") -> None:
        for name, value in values.items():
            self.slots.setdefault((id(owner), prefix + name), (owner, prefix + name, value))

    def is_users(self, value: Any) -> bool:
        package = package_of(value)
        if isinstance(value, FunctionType):
            package, file = value.__globals__.get("__name__", "").partition(".")[0], value.__globals__.get("__file__")
        else:
            module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
            file = getattr(module, "__file__", None)
        if package in (self.package, "__main__"):
            return True
        return not (
            package == "bellcheck" or (file.startswith(LIBRARIES) if file else package in sys.stdlib_module_names)
        )

    def persistent_id(self, value: Any) -> int | None:
        if type(value) in PLAIN:
            return None
        if id(value) not in self.makers and (maker := self.maker_for(value)):
            self.makers[id(value)] = value, maker
        return id(value) if id(value) in self.makers else None

    def maker_for(self, value: Any) -> Maker | None:
        """How a run gets its own version of something that is not to be pickled."""
        name = getattr(value, "__name__", "") if is_named(value) else ""
        if owner := next((module for module in PATCHED if vars(module).get(name) is value), None):
            return lambda _: getattr(owner, name)
        if package_of(value) in STOOD_IN_FOR - {self.package} and not is_made(value):
            return lambda copy: stand_in(value, copy.run)
        if isinstance(value, FunctionType) and (self.is_users(value) or hasattr(value, "__wrapped__")):
            self.add_function(value)
            return lambda copy: copy.function(value)
        if type(value) in (type, ABCMeta) and self.is_users(value) and "_fields" not in vars(value):
            self.add_class(kind := cast(type, value))
            return lambda copy: copy.kind(kind)
        if isinstance(value, ModuleType) and self.is_users(value):
            self.modules.append(value)
            return lambda copy: copy.module(vars(value))
        if isinstance(value, type | ModuleType | FunctionType):
            return lambda _: value
        if isinstance(value, io.IOBase | logging.Logger) or package_of(value) == "_thread":
            return lambda copy: Stub(lambda: copy.run.importer.leaned_on.append(type(value).__name__))
        if type(value) is np.random.Generator:
            return lambda _: np.random.default_rng()  # these three are seeded by the run
        if isinstance(value, np.random.RandomState):
            return lambda _: np.random.RandomState()
        return (lambda _: random.Random()) if isinstance(value, random.Random) else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, staticmethod | classmethod):
            return type(value), (value.__func__,)
        if isinstance(value, property):
            return property, (value.fget, value.fset, value.fdel)
        if isinstance(value, functools.cached_property):
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, np.memmap):
            return np.array(value).__reduce__()
        if isinstance(value, type):
            return NotImplemented
        if hasattr(type(value), "cache_parameters") or hasattr(type(value), "cache_info"):
            return functools.cache, (value.__wrapped__,)
        if package_of(value) == "numba" and hasattr(value, "py_func"):
            return same, (value.py_func,)
        if is_made(value):
            core = value.unwrapped
            if self.is_users(type(core)):
                return same, (core,)
            limit = getattr(value, "_max_episode_steps", None)
            spec = core.spec and replace(core.spec, max_episode_steps=limit)  # a wrapper's own is cached when read
            self.makers[id(made)] = made, lambda copy: functools.partial(made, copy.run)
            return made, (type(core), vars(core), limit, spec, 5 if package_of(core) == "gymnasium" else 4)
        return NotImplemented

    def add_function(self, function: FunctionType) -> None:
        code, scope = function.__code__, function.__globals__
        if self.is_users(function):
            name = next((name for name, value in scope.items() if value is function and name[0] != "_"), "anonymous")
            code = self.sources.adopt(code, name)
            self.hold(scope, {name: scope[name] for name in globals_read(function.__code__) if name in scope})
        self.codes[function] = code
        filled = {name: cell for name, cell in closure_of(function).items() if cell != CellType()}
        self.hold(function, {name: cell.cell_contents for name, cell in filled.items()}, "closure ")
        self.hold(function, defaults_of(function), "default ")
        self.hold(function, {name: value for name, value in vars(function).items() if name != "__signature__"})

    def add_class(self, kind: type) -> None:
        self.classes.append(kind)
        for base in kind.__bases__:
            self.persistent_id(base)
        self.hold(kind, dict(attributes(kind, shared=False)))


def attributes(kind: type, shared: bool) -> Iterator[tuple[str, Any]]:
    """A class's own attributes: those to copy, or Python's bookkeeping, which a copy may share."""
    for name, value in vars(kind).items():
        automatic = name == "_abc_impl" or isinstance(value, GetSetDescriptorType | MemberDescriptorType)
        if not automatic and shared == (name.startswith("__") and not is_behaviour(value)):
            yield name, value


def is_behaviour(value: Any) -> bool:
    return isinstance(value, FunctionType | staticmethod | classmethod | property)


def is_made(value: Any) -> bool:
    """Whether it is what `make` gives, or one of the library's own environments."""
    if package_of(value) not in ("gymnasium", "gym") or isinstance(value, type) or not hasattr(value, "unwrapped"):
        return False
    return value.unwrapped is value or (type(value).__name__ in MAKE_WRAPPERS and is_bare_or_made(value.env))


def is_bare_or_made(env: Any) -> bool:
    return env.unwrapped is env or is_made(env)


def made(run: Run, kind: Any, state: dict[str, Any], limit: int | None, spec: Any, width: int) -> Made:
    core = kind.__new__(kind)
    core.__dict__ = state
    core.render_mode = None
    core.reset(seed=next(run.seeds))
    run.made.append(Made(core, limit, width, spec))
    return run.made[-1]


def same(value: Any) -> Any:
    return value


def stand_in(value: Any, run: Run) -> Any:
    """What a file would get by importing it."""
    if isinstance(value, ModuleType):
        return run.importer(value.__name__, None, None, ["_"])
    if isinstance(value, type | FunctionType):
        name = "tqdm" if "tqdm" in value.__name__ else value.__name__
        return getattr(run.importer(value.__module__, None, None, [name]), name)
    return Stub()


class Counted:
    """A file that only keeps its size."""

    size = 0

    def write(self, data: Any) -> None:
        self.size += memoryview(data).nbytes
        if self.size > MAX_BYTES:
            raise Obstacle("not-copied", f"it uses more than {MAX_BYTES // 2**20} MB of data; check its file instead")


class Copy(pickle.Unpickler):
    """One run's version of a snapshot."""

    def __init__(self, snapshot: Snapshot, run: Run) -> None:
        super().__init__(io.BytesIO(snapshot.frozen))
        self.snapshot, self.run = snapshot, run
        self.made: dict[int, Any] = {}
        self.cells: dict[int, CellType] = {}
        self.scopes: dict[int, ModuleType] = {}
        self.held: dict[str, Any] = {}

    def fill(self, adjust: Callable[[str, Any], Any]) -> None:
        """`adjust` may replace each value, given its name."""
        for owner, slot, _ in self.snapshot.order:
            place, _, name = slot.rpartition(" ")
            value = adjust(name, self.load())
            if owner is None:
                self.held[slot] = value
            elif type(owner) is dict:
                self.scope(owner)[name] = value
            elif place == "closure":
                closure_of(self.of(owner))[name].cell_contents = value
            elif place == "default":
                set_defaults(self.of(owner), {name: value})
            else:
                setattr(self.of(owner), name, value)

    def persistent_load(self, pid: int) -> Any:
        if pid not in self.made:
            self.made[pid] = self.snapshot.makers[pid][1](self)
        return self.made[pid]

    def of(self, original: Any) -> Any:
        return self.persistent_load(id(original))

    def module(self, scope: dict[str, Any]) -> ModuleType:
        if id(scope) not in self.scopes:
            module = self.scopes[id(scope)] = ModuleType(scope.get("__name__", "module"))
            vars(module)["__builtins__"] = self.run.builtins
        return self.scopes[id(scope)]

    def scope(self, original: dict[str, Any]) -> dict[str, Any]:
        return self.run.namespace if original is self.snapshot.home else vars(self.module(original))

    def function(self, original: FunctionType) -> FunctionType:
        code = self.snapshot.codes[original]
        scope = original.__globals__ if code is original.__code__ else self.scope(original.__globals__)
        cells = closure_of(original)
        closure = tuple(self.cells.setdefault(id(cells[name]), CellType()) for name in code.co_freevars)
        name = code.co_name if original.__name__ == "<lambda>" else original.__name__
        return FunctionType(code, scope, name, None, closure)

    def kind(self, original: type) -> type:
        return type(original)(
            original.__name__, tuple(map(self.of, original.__bases__)), dict(attributes(original, True))
        )


def set_defaults(function: FunctionType, values: dict[str, Any]) -> None:
    """Give parameters defaults. One that is left without, behind one that has, shows as required but gets None."""
    code, known = function.__code__, defaults_of(function) | values
    names = code.co_varnames[: code.co_argcount]
    first = next((n for n, name in enumerate(names) if name in known), len(names))
    function.__defaults__ = tuple(known.get(name) for name in names[first:])
    function.__kwdefaults__ = {name: value for name, value in known.items() if name not in names}

"""A live subject as a program: one statement makes the copy, and one stands for each definition that it reaches."""

import ast
import inspect
import linecache
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from ..learners.binding import role_in
from ..program import Module, Program, Statement
from ..rewrite import knob_role
from ..roles import role_of
from ..run import Run
from ..source import make_cell
from ..tracer import untraced
from .learnt import forget, written_in
from .snapshot import Copy, Snapshot, package_of
from .sources import Origin
from .target import Target

THAW = "_bellcheck_thaw"
SETTING = ("env", "model", "reward", "states", "actions", "state-space", "action-space", "n-states", "n-actions")


class LiveProgram(Program):
    """With `blank` set, copies start with their learnt tables emptied; `forgot` tells whether any had to be."""

    def __init__(self, target: Target, with_setting: bool = True) -> None:
        self.target, self.blank, self.forgot = target, True, False
        first = target.functions[0]
        self.snapshot = snapshot = Snapshot(first.__globals__, package_of(target.root))
        sources = snapshot.sources
        snapshot.hold(snapshot.home, setting_of(target, snapshot.home) if with_setting else {})
        snapshot.take(target.held(sources))
        home = sources.homes.get(first.__code__)
        self.origin = sources.origins[home.filename] if home else Origin(None)
        self.has_source = any(function.__code__ in sources.homes for function in target.functions)

        self.path = Path(first.__globals__.get("__file__") or "notebook").resolve()
        self.folder, self.known, self.memory = self.path.parent, {}, {}
        self.files = set(sources.origins)
        self.definitions = self.named()
        self.main = self.as_module()
        self.modules = {self.path: self.main}
        self.written = {name for cell in self.cells if cell.tree for name in written_in(cell.tree)}
        # A number that may have been worked out from a rate would not follow if the rate were replaced.
        self.pins_rates = not any(may_be_derived(slot, value, self.written) for _, slot, value in snapshot.order)

    @property
    def name(self) -> str | None:
        root = self.target.root
        if isinstance(root, ModuleType):
            return None
        return root.__name__ if isinstance(root, type) else self.snapshot.codes[inspect.unwrap(root)].co_name

    @property
    def entry(self) -> str | None:
        return self.name and ".".join(filter(None, (self.name, self.target.method)))

    def named(self) -> dict[str, Any]:
        """The functions and classes that were reached, bases first, by the names that their definitions give them."""
        snapshot = self.snapshot
        methods = {id(getattr(value, "__func__", value)) for kind in snapshot.classes for value in vars(kind).values()}
        found: dict[str, Any] = {kind.__name__: kind for kind in snapshot.classes[::-1]}
        for function, code in reversed(snapshot.codes.items()):
            if id(function) not in methods and "." not in code.co_qualname and code.co_filename in self.files:
                found[code.co_name] = function
        found.pop("anonymous", None)
        return found | ({self.name: inspect.unwrap(self.target.root)} if self.name else {})

    def as_module(self) -> Module:
        homes = self.snapshot.sources.homes
        cells = list(self.snapshot.sources.cells.values())[::-1] + self.snapshot.sources.sketches
        module = Module([], True, {})
        module.cells = cells
        for cell in cells:
            linecache.cache[cell.filename] = (len(cell.text), None, cell.text.splitlines(True), cell.filename)
        start = make_cell("<copy>", None, "pass")
        module.statements = [Statement(start, ast.parse("pass").body[0], compile(f"{THAW}()", "<copy>", "exec"))]
        for name, value in self.definitions.items():
            for cell in {id(c): c for f in Target(value).functions if (c := homes.get(f.__code__))}.values():
                if cell.tree and getattr(node := cell.tree.body[0], "name", None) == name:
                    module.statements.append(Statement(cell, node, compile("", "<copy>", "exec")))
        supplied = {slot.rpartition(" ")[2] for _, slot, _ in self.snapshot.order}
        module.free_names = [name for name in module.free_names if name not in supplied]
        return module

    def builtins_for(self, run: Run) -> dict[str, Any]:
        return {THAW: lambda: untraced(self.thaw, run)}

    def thaw(self, run: Run) -> None:
        def adjust(name: str, value: Any) -> Any:
            self.forgot |= self.blank and forget(name, value, self.written)
            role = self.pins_rates and knob_role(name, value)
            return run.knob(role, value) if role else value

        copy = Copy(self.snapshot, run)
        copy.fill(adjust)
        for name, original in self.definitions.items():
            run.namespace.setdefault(name, copy.of(original))
        if self.name:
            run.namespace[self.name] = self.target.set_up(copy)

    def place(self, filename: str, line: int | None) -> dict[str, Any]:
        origin = self.snapshot.sources.origins.get(filename)
        if origin is None:
            return super().place(filename, line)
        other = origin.file and origin.file != self.origin.file
        return {"file": os.path.basename(origin.file or "") if other else None, "cell": origin.cell, "line": line}

    def close(self) -> None:
        """Drop what was remembered by file name: the next check may find other code there."""
        for filename in self.files:
            linecache.cache.pop(filename, None)
        inside = __name__.rsplit(".", 2)[0]
        for module in [module for name, module in list(sys.modules.items()) if name.startswith(inside)]:
            for value in vars(module).values():
                if hasattr(type(value), "cache_clear"):
                    value.cache_clear()


def setting_of(target: Target, scope: dict[str, Any]) -> dict[str, Any]:
    """The globals that the subject is evidently meant to be called with, such as `env`."""
    parameters = [(f, p) for f in target.functions for p in inspect.signature(f).parameters.values()]
    wanted = {p.name: role_in(f, p) for f, p in parameters if p.name not in target.arguments}
    found = {name: scope[name] for name, role in wanted.items() if role in SETTING and name in scope}
    if "env" in {role for name, role in wanted.items() if name not in found}:
        found |= {name: value for name, value in scope.items() if name[0] != "_" and is_environment(value)}
    return {name: value for name, value in found.items() if not isinstance(value, ModuleType)}


def is_environment(value: Any) -> bool:
    kind = value if isinstance(value, type) else type(value)
    return all(inspect.isfunction(getattr(kind, name, None)) for name in ("step", "reset"))


def may_be_derived(slot: str, value: Any, written: set[str]) -> bool:
    name = slot.rpartition(" ")[2]
    if role_of(name) or name in written or knob_role(name, value):
        return False
    first = value[0] if isinstance(value, list | tuple) and value else value
    return isinstance(first, float) or getattr(getattr(value, "dtype", None), "kind", "") == "f"

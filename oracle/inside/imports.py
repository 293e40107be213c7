"""`import`, as the user's code sees it: their own files run afresh, and what is missing or noisy is stood in for."""

import builtins
import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from .frameworks import framework_module
from .gyms import OldGym
from .outdated import append_row
from .program import Module, Program
from .stubs import SILENCED, Stub, progress_module, stub_module
from .tracer import untraced

Patch = Callable[[Any, str, Any], None]


class Importer:
    def __init__(
        self, program: Program, run_module: Callable[[Module, ModuleType], None], patch: Patch, old_make: Any
    ) -> None:
        self.program, self.run_module, self.patch, self.old_make = program, run_module, patch, old_make
        self.loaded: dict[Path, ModuleType] = {}
        self.missing: list[str] = []  # modules that were not found
        self.leaned_on: list[str] = []  # those among them whose stubs were used as values

    def __call__(
        self, name: str, scope: Any = None, _: Any = None, fromlist: Sequence[str] | None = (), level: int = 0
    ) -> Any:
        scope = scope or {}
        here = Path(scope.get("__file__", self.program.path))
        parts = [part for part in name.split(".") if part]
        top = parts[0] if parts else ""
        if top in sys.stdlib_module_names and not level:
            if top not in SILENCED:
                return builtins.__import__(name, scope, None, fromlist or (), 0)
        elif found := self.own(parts, here, level, fromlist or ()):
            return found
        if top == "gym":
            module = OldGym(name if fromlist else top)
            vars(module)["make"] = self.old_make
            return module
        if top == "tqdm":
            return progress_module()
        starred = [] if "*" not in (fromlist or ()) else self.unbound(here, scope)
        if top in SILENCED:
            return stub_module(name, Stub(), starred)
        if not level and (top in sys.modules or find_spec(top)):
            return self.library(name, scope, fromlist or ())
        self.missing.append(name)
        stub = Stub(lambda: self.leaned_on.append(name))
        return framework_module(name, stub) or stub_module(name, stub, starred)

    def library(self, name: str, scope: dict[str, Any], fromlist: Sequence[str]) -> Any:
        module = untraced(builtins.__import__, name, scope, None, fromlist, 0)
        if name == "pandas":
            self.patch(module.DataFrame, "append", append_row)
        return module

    def unbound(self, here: Path, scope: dict[str, Any]) -> list[str]:
        source = self.program.modules.get(here, self.program.main)
        return [name for name in source.free_names if name not in scope]

    def own(self, parts: list[str], here: Path, level: int, fromlist: Sequence[str]) -> ModuleType | None:
        """The project's module of that name, looked for beside the importer, beside the file and along `sys.path`."""
        if parts == ["submission"] and self.program.main is not self.program.module(self.program.path):
            return self.load(self.program.path, "submission")
        inside = [Path(entry).resolve() for entry in sys.path]
        inside = [entry for entry in inside if entry.is_relative_to(self.program.folder)]
        for folder in [here.parents[level - 1]] if level else [here.parent, self.program.folder, *inside]:
            chain = self.chain(folder, parts) if parts else [ModuleType("package")]
            if chain:
                for name in fromlist:
                    if not hasattr(chain[-1], name) and (inner := self.chain(folder, [*parts, name])):
                        setattr(chain[-1], name, inner[-1])
                return chain[-1] if fromlist else chain[0]
        return None

    def chain(self, folder: Path, parts: list[str]) -> list[ModuleType]:
        """The packages down to a module, and the module; nothing if it is not there."""
        paths = [self.file_for(folder.joinpath(*parts[: n + 1])) for n in range(len(parts))]
        if not all(paths) or (paths[0] and paths[0].is_dir() and find_library(parts[0])):
            return []
        chain = [self.load(path, ".".join(parts[: n + 1])) for n, path in enumerate(paths) if path]
        for package, name, module in zip(chain, parts[1:], chain[1:], strict=False):
            setattr(package, name, module)
        return chain

    def file_for(self, stem: Path) -> Path | None:
        for path in (stem.with_name(stem.name + ".py"), stem / "__init__.py", stem):
            if path in self.program.modules or (path.is_dir() if path is stem else path.is_file()):
                return path
        return None

    def load(self, path: Path, name: str) -> ModuleType:
        if path not in self.loaded:
            module = self.loaded[path] = ModuleType(name)
            module.__file__ = str(path)
            if name not in sys.modules:
                self.patch(sys.modules, name, module)  # dataclasses look their module up
            if not path.is_dir():
                source = untraced(self.program.module, path)
                if any(cell.error for cell in source.cells):
                    self.missing.append(name)
                self.run_module(source, module)
        return self.loaded[path]

    def entry_point(self, text: str) -> Any:
        module, _, name = text.partition(":")
        return getattr(self(module, None, None, [name]), name)


def find_library(name: str) -> bool:
    """A bare folder gives way to an installed library of its name, as in Python."""
    spec = find_spec(name) if name.isidentifier() else None
    return name == "gym" or bool(spec and spec.origin)

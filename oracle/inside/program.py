"""A file as statements that can be run one by one, from fresh state, as often as needed."""

import __future__

import ast
import builtins
import linecache
import os
import pickle
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import CodeType
from typing import Any

from .rewards import tap_rewards
from .rewrite import Rewriter, signatures
from .source import Cell, read_cells, top_level


@dataclass(frozen=True)
class Statement:
    cell: Cell
    node: ast.stmt  # as written
    code: CodeType  # as rewritten


class Module:
    """One of the project's files, compiled."""

    def __init__(self, cells: list[Cell], as_main: bool, known: dict[str, list[str]]) -> None:
        self.cells = cells
        self.statements: list[Statement] = []
        for cell in cells:
            linecache.cache[cell.filename] = (len(cell.text), None, cell.text.splitlines(True), cell.filename)
            if cell.tree and not writes_file(cell):
                rewriter, spare = Rewriter(cell.tree, known), pickle.loads(pickle.dumps(cell.tree))  # a quick deep copy
                pairs = zip(top_level(cell.tree, as_main), top_level(spare, as_main), strict=True)
                for node, twin in pairs:
                    self.statements.append(Statement(cell, node, compiled(rewriter.visit(tap_rewards(twin)), cell)))

    @cached_property
    def free_names(self) -> list[str]:
        """Names used and never bound: what a star import from a missing module must have brought."""
        used, bound = set[str](), set(dir(builtins))
        for node in (node for cell in self.cells if cell.tree for node in ast.walk(cell.tree)):
            if isinstance(node, ast.Name):
                (used if isinstance(node.ctx, ast.Load) else bound).add(node.id)
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                bound.add(node.name)
        return sorted(used - bound)


def writes_file(cell: Cell) -> bool:
    return cell.magic[:1] in (["writefile"], ["file"]) and len(cell.magic) > 1


def compiled(node: ast.stmt, cell: Cell) -> CodeType:
    lazy_annotations = __future__.annotations.compiler_flag  # they may name what is stubbed or missing
    return compile(ast.Module([node], []), cell.filename, "exec", lazy_annotations, dont_inherit=True)


class Program:
    """The file under test and its project. With an adapter, that is run, and imports the file as `submission`."""

    def __init__(self, path: Path, adapter: Path | None = None) -> None:
        self.path = path.resolve()
        self.folder = self.path.parent
        self.known: dict[str, list[str]] = {}
        self.modules: dict[Path, Module] = {}
        self.files: set[str] = set()
        self.main = self.module(adapter.resolve() if adapter else self.path, as_main=True)
        self.memory: dict[Any, Any] = {}  # what drivers learn in one run and use in the next

    def module(self, path: Path, as_main: bool = False) -> Module:
        if path not in self.modules:
            self.add(path, read_cells(path), as_main)
        return self.modules[path]

    def add(self, path: Path, cells: list[Cell], as_main: bool = False) -> None:
        self.known |= signatures([cell.tree for cell in cells if cell.tree])
        self.modules[path] = Module(cells, as_main, self.known)
        self.files |= {cell.filename for cell in cells}
        for cell in cells:
            if writes_file(cell) and cell.magic[-1].endswith(".py"):
                written = Cell(cell.filename, cell.number, cell.text, cell.heading, [], cell.tree, cell.error)
                self.add(self.folder / cell.magic[-1], [written])

    def builtins_for(self, run: Any) -> dict[str, Any]:
        """What its statements need of a run, beyond what every program gets."""
        return {}

    @property
    def cells(self) -> list[Cell]:
        """The cells of the file under test."""
        return self.module(self.path).cells

    @property
    def text(self) -> str:
        """All of the project's code that has been loaded."""
        return "\n".join(cell.text for module in self.modules.values() for cell in module.cells)

    def place(self, filename: str, line: int | None) -> dict[str, Any]:
        """A line as findings give it. `file` is None for the file under test."""
        path, _, number = filename.rpartition("#") if ".ipynb#" in filename.lower() else (filename, "", "")
        other = None if path == str(self.path) else os.path.basename(path)
        return {"file": other, "cell": int(number) if number else None, "line": line}

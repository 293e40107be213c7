"""The source of live functions and classes. Each definition becomes a cell of its own, on its original lines."""

import __future__

import ast
import dis
import inspect
import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from types import CodeType
from typing import Any

from ..rewrite import Rewriter, signatures
from ..source import Cell, make_cell

Definition = ast.FunctionDef | ast.ClassDef | ast.Lambda
LAYOUT = ("PUSH_NULL", "EXTENDED_ARG", "NOP")


class Obstacle(Exception):
    """Why an object can't be judged. The arguments are the kind of obstacle and the reason."""


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def fingerprint(code: CodeType) -> list[tuple[str, str]]:
    """What code does, without the differences between compiling a whole file and one statement of it."""
    return [
        (op.opname.replace("METHOD", "ATTR"), "" if op.opcode in dis.hasjrel else operand(op.argval))
        for part in nested(code)
        for op in dis.get_instructions(part)
        if op.opname not in LAYOUT
    ]


def operand(value: Any) -> str:
    return "" if isinstance(value, CodeType) else repr(sorted(map(repr, value)) if type(value) is frozenset else value)


def moved(code: CodeType, filename: str) -> CodeType:
    constants = tuple(moved(part, filename) if isinstance(part, CodeType) else part for part in code.co_consts)
    return code.replace(co_filename=filename, co_consts=constants)


def first_line(node: Definition) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])


def sketch(code: CodeType) -> str:
    """Stands in for missing source, to be searched and never run: the names used, and whether it stores and returns."""
    operations = [op for part in nested(code) for op in dis.get_instructions(part)]
    names = {name for part in nested(code) for name in (*part.co_names, *part.co_varnames, *part.co_freevars)}
    body = [f"_.{name}()" for name in sorted(names) if name.isidentifier()]
    body += ["_[_] = _"] * any(op.opname == "STORE_SUBSCR" for op in operations)
    returns = any(b.opname == "RETURN_VALUE" and a.argrepr != "None" for a, b in pairwise(dis.get_instructions(code)))
    return (
        "\n" * (code.co_firstlineno - 1)
        + f"def {code.co_name}():\n    {'; '.join(body + ['return _'] * returns) or '_'}\n"
    )


@dataclass(frozen=True)
class Origin:
    """Where the user sees some code. `skipped` counts the lines above it that its own numbering leaves out."""

    file: str | None
    cell: int | None = None
    skipped: int = 0


def running_shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def texts_of(code: CodeType) -> Iterator[tuple[str, Origin]]:
    """The texts that code may have come from."""
    filename, shell = code.co_filename, running_shell()
    if filename == "<string>" and sys.argv[:1] == ["-c"]:
        yield sys.orig_argv[-len(sys.argv)], Origin(None)
    elif filename == "<timed exec>" and shell:
        for number, text in list(enumerate(shell.history_manager.input_hist_raw))[::-1]:
            if text.startswith("%%time"):
                yield "\n" + shell.transform_cell(text.partition("\n")[2]), Origin(None, number, 1)
    else:
        number = getattr(shell and shell.compile, "_filename_map", {}).get(filename)
        with suppress(OSError):
            yield "".join(inspect.findsource(code)[0]), Origin(None, number) if number else Origin(filename)


def catches_everything(code: CodeType) -> bool:
    steps = (pair for part in nested(code) for pair in pairwise(dis.get_instructions(part)))
    return any((first.opname, second.opname) == ("PUSH_EXC_INFO", "POP_TOP") for first, second in steps)


class File:
    """A module or a notebook's cell, compiled both as written and as rewritten."""

    def __init__(self, code: CodeType, text: str, origin: Origin) -> None:
        self.lines, self.origin = io.StringIO(text).readlines(), origin
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT | code.co_flags & __future__.annotations.compiler_flag
        with warnings.catch_warnings(action="ignore"):
            self.tree, spare = ast.parse(text), ast.parse(text)
            trees = self.tree, Rewriter(self.tree, signatures([self.tree])).visit(spare)
            self.written, self.rewritten = (list(nested(compile(tree, "", "exec", flags, True))) for tree in trees)
        self.definitions = [node for node in ast.walk(self.tree) if isinstance(node, Definition)]

    def find(self, code: CodeType) -> tuple[Definition, CodeType] | None:
        """The definition that gave this code, and the code rewritten; None if the text has changed since."""
        place = code.co_name, code.co_firstlineno + self.origin.skipped

        def alike(codes: list[CodeType]) -> list[CodeType]:
            return [c for c in codes if (c.co_name, c.co_firstlineno) == place]

        instrumented = any("@pytest_ar" in part.co_names for part in nested(code))  # pytest rewrites assertions
        nodes = [node for node in self.definitions if (getattr(node, "name", "<lambda>"), first_line(node)) == place]
        nodes.sort(key=lambda node: node.col_offset)
        for node, written, rewritten in zip(nodes, alike(self.written), alike(self.rewritten), strict=False):
            if instrumented or fingerprint(written) == fingerprint(code):
                return node, rewritten
        return None

    def class_around(self, node: Definition) -> ast.ClassDef | None:
        return next((c for c in self.definitions if isinstance(c, ast.ClassDef) and node in c.body), None)

    def text_of(self, node: Definition, name: str) -> str:
        """A definition and the comments just above it, moved to the margin. A lambda is spelt as a function."""
        start = first_line(node) - 1
        if isinstance(node, ast.Lambda):
            return "\n" * start + f"def {name}({ast.unparse(node.args)}):\n    return {ast.unparse(node.body)}\n"
        margin = self.lines[start][: node.col_offset]
        while start and self.lines[start - 1].lstrip().startswith("#"):
            start -= 1
        return "\n" * start + "".join(line.removeprefix(margin) for line in self.lines[start : node.end_lineno])


class Sources:
    """The cells are under file names of our own, so that the tracer follows the copies and never the originals."""

    def __init__(self) -> None:
        self.files: dict[str, list[File]] = {}
        self.cells: dict[Definition, Cell] = {}
        self.sketches: list[Cell] = []  # for code without source
        self.origins: dict[str, Origin] = {}
        self.homes: dict[CodeType, Cell] = {}  # by the original code

    def find(self, code: CodeType) -> tuple[File, Definition, CodeType] | None:
        """The source of some code, and the code rewritten. Text is only trusted if it compiles to the same."""
        if code.co_filename not in self.files:
            files = self.files[code.co_filename] = []
            for text, origin in texts_of(code):
                try:
                    files.append(File(code, text, origin))
                except SyntaxError:
                    continue
        return next(((file, *found) for file in self.files[code.co_filename] if (found := file.find(code))), None)

    def adopt(self, code: CodeType, name: str) -> CodeType:
        """The code as it is to be run. `name` is for a lambda."""
        found = self.find(code)
        if not found:
            if os.path.isfile(code.co_filename):
                raise changed(code)
            if catches_everything(code):
                raise Obstacle(
                    "no-source", f"{code.co_name} has no source, and its bare `except:` could not be stopped"
                )
            code = code.replace(co_name=name, co_qualname=name) if code.co_name == "<lambda>" else code
            cell = make_cell(self.filename(code, Origin(None)), None, sketch(code))
            self.sketches.append(cell)
            return moved(code.replace(co_qualname=code.co_qualname.rpartition(">.")[2]), cell.filename)
        file, node, rewritten = found
        whole = file.class_around(node) or node
        if whole not in self.cells:
            cell = make_cell(self.filename(code, file.origin), None, file.text_of(whole, name))
            self.cells[whole] = replace(cell, number=file.origin.cell)
        self.homes[code] = self.cells[whole]
        if isinstance(node, ast.Lambda):
            rewritten = rewritten.replace(co_name=name, co_qualname=name)
        return moved(
            rewritten.replace(co_qualname=rewritten.co_qualname.rpartition(">.")[2]), self.cells[whole].filename
        )

    def filename(self, code: CodeType, origin: Origin) -> str:
        name = f"{code.co_filename} (copy {len(self.origins)})"
        self.origins[name] = origin
        return name


def changed(code: CodeType) -> Obstacle:
    file = os.path.basename(code.co_filename)
    return Obstacle("no-source", f"{file} has changed since {code.co_name} was loaded; reload it, or check the file")

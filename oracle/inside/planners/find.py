"""Finds the functions, methods and top-level loops that may be planners, without running anything."""

import ast
import re
from dataclasses import dataclass
from functools import cached_property

from ..program import Program
from ..roles import role_of, words
from .names import role
from .syntax import Code, Definition, functions_by_name, methods, names_in, parts, repeats

SOLVER_NAME = re.compile(r"(?:^|_)(?:(?:value|val|q|policy|pol)_?iter|q?vi(?:_|$))")
PART_NAME = re.compile(r"bellman|backup|(?:policy|pol)_?(?:eval|improv|extract)|(?:eval\w*|improve|extract)_policy")
CHOOSERS = {"argmax", "argmin", "max", "min", "amax", "argMax"}


@dataclass(eq=False)
class Piece:
    """A function, a method of `owner`, or the top-level statement number `at`."""

    program: Program
    name: str
    node: ast.stmt
    filename: str
    owner: ast.ClassDef | None = None
    at: int | None = None

    @cached_property
    def code(self) -> Code:
        return Code([self.node], functions_by_name(self.program, self.owner))

    @cached_property
    def whole(self) -> Code:
        """The code with its class's constructors."""
        index = functions_by_name(self.program, self.owner)
        classes = [self.owner.name, *(n for base in self.owner.bases for n in names_in(base))] if self.owner else []
        return Code([self.node, *(f for name in classes for f in index.get(name, ()) if f is not self.node)], index)

    @property
    def function(self) -> str:
        return getattr(self.node, "name", "")

    @property
    def parameters(self) -> list[str]:
        return [part.arg for part in self.node.args.args] if isinstance(self.node, ast.FunctionDef) else []

    @property
    def titles(self) -> list[str]:
        """The names that may say what it is. A class's name speaks only for a method that iterates."""
        speaks = self.owner and (self.code.iterates or not self.code.multiplies and self.function in ("run", "solve"))
        return [self.function, *([self.owner.name] if self.owner and speaks else [])] if self.function else []

    def is_named(self, pattern: re.Pattern[str]) -> bool:
        return any(pattern.search(words(title)) for title in self.titles)

    def forget(self) -> None:
        """Loading brings in the project's other files, so what it reaches must be worked out again."""
        for name in ("code", "whole"):
            vars(self).pop(name, None)


def pieces(program: Program) -> dict[str, Piece]:
    if "planners" not in program.memory:
        found = [piece for piece in [*defined(program), *loops(program)] if plans(piece)]
        found = [piece for piece in found if not only_wraps(piece, found)]
        program.memory["planners"] = {piece.name: piece for piece in found}
    return program.memory["planners"]


def defined(program: Program) -> list[Piece]:
    latest: dict[str, tuple[Definition, str]] = {}
    for module in (program.module(program.path), program.main):
        latest |= {s.node.name: (s.node, s.cell.filename) for s in module.statements if isinstance(s.node, Definition)}
    if program.main is not program.module(program.path):  # an adapter stands for the file
        latest = {s.node.name: latest[s.node.name] for s in program.main.statements if isinstance(s.node, Definition)}
    found = []
    for name, (node, filename) in latest.items():
        if isinstance(node, ast.FunctionDef):
            found.append(Piece(program, name, node, filename))
        else:
            found += [Piece(program, f"{name}.{method.name}", method, filename, node) for method in methods(node)]
    return found


def loops(program: Program) -> list[Piece]:
    found = []
    for at, statement in enumerate(program.main.statements):
        node, cell = statement.node, statement.cell
        if not isinstance(node, Definition) and Code([node], {}).iterates:
            where = f"cell {cell.number}, line {node.lineno}" if cell.number else f"line {node.lineno}"
            found.append(Piece(program, f"top level ({where})", node, cell.filename, at=at))
    return found


def plans(piece: Piece) -> bool:
    own = Code([piece.node], {})
    given = {role_of(name) for name in piece.parameters}
    if piece.is_named(SOLVER_NAME) and piece.function != "__init__":
        return not piece.code.samples or bool(piece.code.roles & {"model", "probability"})
    if own.samples or given & {"episodes", "terminated"} or {"reward", "next-state"} <= given:
        return False
    code = piece.code
    if piece.is_named(PART_NAME):
        has_model = bool((code.roles | set(map(role, piece.parameters))) & {"model", "probability"})
        return not code.samples and (has_model or "step" not in code.called or "gamma" in code.roles)
    sweeps = (
        code.iterates and not code.samples and "reward" in code.roles and "v" in map(role, code.stores & code.indexed)
    )
    if not code.multiplies or (code.samples and not own.multiplies):
        return sweeps and bool(code.called & CHOOSERS)
    has_model = bool(code.roles & {"model", "probability"})
    discounts = "gamma" in code.roles | set(map(role, piece.parameters))
    if code.iterates:
        settles = bool(code.called & {"abs", "fabs", "norm", "allclose", "absolute", "array_equal"})
        writes = bool(set(map(role, code.stores)) & {"v", "q"})
        return (settles and (writes or bool(code.called & CHOOSERS))) or (
            (has_model and (discounts or writes)) or (discounts and writes and bool(code.indexed))
        )
    tables = bool((code.roles | set(map(role, piece.parameters))) & {"v", "q"})
    return bool(piece.function) and piece.function != "__init__" and has_model and tables and discounts


def only_wraps(piece: Piece, others: list[Piece]) -> bool:
    """Whether it just runs a planner, as `main` or a loop over settings does."""
    inner = [other for other in others if other is not piece and other.node in piece.code.nodes and other.code.iterates]
    if not inner or (piece.function != "__init__" and SOLVER_NAME.search(words(piece.function))):
        return False
    if any(SOLVER_NAME.search(words(other.function)) for other in inner):
        return True
    own_loops = [part for part in parts(piece.node) if repeats(part)]
    return not (own_loops and piece.code.called & CHOOSERS) and not PART_NAME.search(words(piece.function))

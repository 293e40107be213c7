"""Finds the functions, methods and top-level loops that may be planners, without running anything."""

import ast
import builtins
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..listing import has_blank, prose_around, root_name
from ..program import Program
from ..roles import role_of, words
from .names import role
from .syntax import Code, Definition, bound_in, functions_by_name, methods, names_in, parts, repeats, trees

SOLVER_NAME = re.compile(r"(?:^|_)(?:(?:value|val|q|policy|pol)_?iter|q?vi(?:_|$))")
PART_NAME = re.compile(r"bellman|backup|(?:policy|pol)_?(?:eval|improv|extract)|(?:eval\w*|improve|extract)_policy")
TOOLS = {"np", "numpy", "math", "time", "copy", "util", "random"}
FRAGMENT = (
    "env",
    "model",
    "reward",
    "gamma",
    "tolerance",
    "sweeps",
    "n-states",
    "n-actions",
    "states",
    "actions",
    "terminals",
)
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


def guess(piece: Piece) -> str:
    """What its shape suggests."""
    code = piece.code
    chooses = any(c for c in code.calls if names_in(c.func) & CHOOSERS and not measures_change(c) and not clamps(c))
    chooses = chooses or any(isinstance(p, ast.Compare) and "best" in ast.unparse(p).lower() for p in code)
    sets_policy = "policy" in map(role, code.stores)
    if not code.iterates:
        returned = [part.value for part in parts(piece.node) if isinstance(part, ast.Return) and part.value]
        names = {name for value in returned for name in names_in(value)}
        is_policy = sets_policy or names & {"argmax", "argmin"}
        return "policy-improvement" if is_policy and "v" not in map(role, code.stores) else "bellman-operator"
    if not chooses:
        return "policy-evaluation"
    nested = sum(map(repeats, code)) > 1 or code.solves
    return "policy-iteration" if nested and (sets_policy or code.called & {"argmax"}) else "value-iteration"


def measures_change(call: ast.Call) -> bool:
    names = names_in(call)
    return bool(names & {"abs", "fabs", "absolute"}) or "change" in map(role, names)


def clamps(call: ast.Call) -> bool:
    """As `max(row - 1, 0)` does."""
    ends = [argument.right if isinstance(argument, ast.BinOp) else argument for argument in call.args]
    return len(ends) == 2 and any(isinstance(end, ast.Constant) for end in ends)


def is_template(piece: Piece) -> bool:
    """It has a blank, or it neither multiplies nor hands the work to other code."""
    code = piece.code
    if any(map(has_blank, code)):
        return True
    imported = {name for call in code.calls for name in names_in(call.func)} & code.globals - TOOLS - set(dir(builtins))
    delegates = imported - {getattr(node, "name", "") for node in code.nodes} or code.called & {"run", "solve"}
    works = any(isinstance(part, ast.BinOp) for part in code) and bool(code.indexed) or code.called & CHOOSERS
    return not (code.multiplies or delegates or works)


def unbound(piece: Piece) -> list[str]:
    """Names that the file binds as no global. A fragment may lean on a model or a setting from its notebook."""
    cells = piece.program.cells
    aliases = [part for cell in cells if cell.tree for part in parts(cell.tree) if isinstance(part, ast.alias)]
    known = {alias.asname or alias.name.partition(".")[0] for alias in aliases} | TOOLS
    known |= {word for cell in cells if cell.error for word in re.findall(r"\w+", cell.text)}
    known |= set(dir(builtins)) | {name for tree in trees(piece.program) for name in bound_in(tree)}
    supplied = set(FRAGMENT) - set(map(role, piece.parameters))
    if aliases and not any(cell.number for cell in cells) and {"env", "model"} - supplied:
        supplied -= {"n-states", "n-actions"}  # a whole module, and a model that shows its size
    used = {part.id for part in piece.code if isinstance(part, ast.Name)}
    return [] if "*" in known else sorted(name for name in used - known if role(name) not in supplied)


def read_too_soon(piece: Piece) -> list[list[Any]]:
    """The names and lines where a function reads a variable that it sets only further on."""
    found = []
    for function in (node for node in piece.code.nodes if isinstance(node, ast.FunctionDef)):
        names = [part for part in parts(function) if isinstance(part, ast.Name)]
        raised = [part.target for part in parts(function) if isinstance(part, ast.AugAssign)]
        stores = [name for name in names if isinstance(name.ctx, ast.Store) and name not in raised]
        first = {name.id: name.lineno for name in sorted(stores, key=lambda name: -name.lineno)}
        own = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        found += [[n.id, n.lineno] for n in names if n.id in own and n.lineno <= first.get(n.id, n.lineno)]
    return found


def learns(program: Program, found: list[Piece]) -> bool:
    """Whether the file may hold a learner too: it has a step size, or samples and writes outside its planners."""
    if any(role_of(name) == "alpha" for name in re.findall(r"\w+", program.text)) or not program.main.statements:
        return True
    everything = Code([statement.node for statement in program.main.statements], {})
    planning = {part for piece in found for part in piece.code}
    written = (
        p for p in everything if isinstance(p, ast.Subscript) and isinstance(p.ctx, ast.Store) and p not in planning
    )
    return everything.samples and any(role(root_name(part)) in ("v", "q", None) for part in written)


def describe(piece: Piece, others: list[Piece]) -> dict[str, Any]:
    node, owner, code = piece.node, piece.owner, piece.code
    held = code.globals | (code.attributes if owner else set[str]())
    bases = {name for base in owner.bases for name in names_in(base)} if owner else set()
    return {
        "name": piece.name,
        "names": [piece.name, *([piece.function] if piece.function else []), *([owner.name] if owner else [])],
        "titles": piece.titles,
        "prose": prose_around(piece.filename, node.lineno, node.end_lineno or node.lineno, piece.program),
        "guess": guess(piece),
        "iterates": piece.code.iterates,
        "place": piece.program.place(piece.filename, node.lineno),
        "serves": [other.name for other in others if other is not piece and node in other.code.nodes],
        "extends": any(other.owner and other.owner.name in bases for other in others),
        "callable": piece.at is None,
        "template": is_template(piece),
        "takes_table": bool({"v", "q"} & set(map(role, piece.parameters)) or {"v", "q"} & set(map(role, held)))
        or None in map(role, piece.parameters),
        "single_loop": sum(map(repeats, code)) == 1
        and not code.solves
        and guess(piece) == "value-iteration"
        and not any(role(name) == "policy" for name in code.indexed - code.stores),
        "speaks_of_chance": bool(re.search(r"slipp|stochastic|outcomes", " ".join(map(ast.unparse, code.nodes)), re.I)),
        "unbound": unbound(piece),
        "too_soon": read_too_soon(piece),
    }


def survey(program: Program) -> dict[str, Any]:
    if "survey" not in program.memory:
        found = list(pieces(program).values())
        program.memory["survey"] = {
            "pieces": [describe(piece, found) for piece in found],
            "learns": not found or learns(program, found),
        }
    return program.memory["survey"]

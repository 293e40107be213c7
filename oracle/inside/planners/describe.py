"""What the parent is told of a planner's text."""

import ast
import builtins
import re
from typing import Any

from ..listing import has_blank, prose_around, root_name
from ..program import Program
from ..roles import role_of
from .find import CHOOSERS, Piece, pieces
from .names import GIVEN, role
from .stopping import measure_of
from .syntax import Code, bound_in, functions_by_name, names_in, parts, repeats, stored_in, trees

TOOLS = {"np", "numpy", "math", "time", "copy", "util", "random"}


def guess(piece: Piece) -> str:
    """What its shape suggests."""
    code = piece.code
    choosers = [c for c in code.calls if names_in(c.func) & CHOOSERS and not measures_change(c) and not clamps(c)]
    chooses = choosers or any(isinstance(p, ast.Compare) and "best" in ast.unparse(p).lower() for p in code)
    sets_policy = "policy" in map(role, code.stores)
    if not code.iterates:
        returned = [part.value for part in parts(piece.node) if isinstance(part, ast.Return) and part.value]
        names = {name for value in returned for name in names_in(value)}
        is_policy = sets_policy or names & {"argmax", "argmin"}
        return "policy-improvement" if is_policy and "v" not in map(role, code.stores) else "bellman-operator"
    if not chooses:
        return "policy-evaluation"
    nested = sum(map(repeats, code)) > 1 or code.solves
    by_key = choosers and all("key" in (k.arg for k in call.keywords) for call in choosers)  # never the best value
    picks = "argmax" in code.called or by_key
    return "policy-iteration" if nested and (sets_policy or picks) else "value-iteration"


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
    supplied = set(GIVEN) - set(map(role, piece.parameters))
    if aliases and not any(cell.number for cell in cells) and {"env", "model"} - supplied:
        supplied -= {"n-states", "n-actions", "model"}  # a whole module, given a model that shows its size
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


def counts_from_one(nodes: list[ast.AST]) -> bool:
    """Whether it hands out `argmax(...) + 1`, as courses do that number their actions from 1."""
    values = [part.value for node in nodes for part in parts(node) if isinstance(part, ast.Assign | ast.Return)]
    sums = [value for value in values if isinstance(value, ast.BinOp) and isinstance(value.op, ast.Add)]
    return any(ast.unparse(p.right) == "1" and names_in(p.left) & {"argmax", "argmin"} for p in sums)


def traits(piece: Piece) -> dict[str, Any]:
    """What the parent needs to know of the code's text."""
    code, program = piece.code, piece.program
    index = functions_by_name(program)
    others = (Code([s.node], index) for s in program.main.statements)
    users = [other for other in others if piece.node not in other.nodes and (other.iterates or other.samples)]
    settings = [s.node for s in program.main.statements if isinstance(s.node, ast.Assign | ast.AnnAssign)]
    settings = [node for node in settings if stored_in(node) & piece.whole.globals]
    later = [] if piece.at is None else [s.node for s in program.main.statements[piece.at + 1 :]]
    return {
        "iterates": code.iterates,
        "multiplies": code.multiplies,
        "optimises": bool(code.called & CHOOSERS) or any("optim" in ast.unparse(node).lower() for node in code.nodes),
        "special": code.has_special_cases,
        "sized": piece.whole.has_fixed_size or any(Code([s], {}).has_fixed_size for s in settings),
        "positional": code.goes_by_position,
        "counts_from_one": counts_from_one([*code.nodes, *later]),
        "reads_gamma": "gamma" in code.roles,
        "gamma_idle": not any("gamma" in other.roles for other in users),
        "costs": any("cost" in name.lower() for name in piece.whole.reads | set(piece.parameters)) or "J" in code.reads,
        **measure_of(code),
    }

"""Which statements bear on learning: those whose values may reach a table or an action. The rest log, plot or save."""

import ast
from collections.abc import Iterator
from types import CodeType
from typing import Any

from ..listing import header, parsed, root_name, statements
from ..program import Program
from ..rewrite import name_of
from ..roles import role_of

MUTATORS = {"append", "add", "extend", "insert", "pop", "popleft", "clear", "fill", "setdefault"}


def bears_on_learning(program: Program, place: dict[str, Any], results: list[str]) -> bool:
    """`results` are the functions whose results the driver uses."""
    cells = [cell for module in program.modules.values() for cell in module.cells if cell.tree]
    found = {node: (cell, function) for cell in cells for function, node, _ in statements(cell.tree, "", [])}  # pyright: ignore
    code = {node: function for node, (_, function) in found.items() if not isinstance(node, ast.FunctionDef)}
    return any(
        program.place(found[node][0].filename, line).items() <= place.items()
        for node in backward_slice(code, set(results))
        for part in header(node)
        for line in range(part.lineno, (part.end_lineno or part.lineno) + 1)
    )


def backward_slice(code: dict[ast.stmt, str], needed: set[str]) -> set[ast.stmt]:
    """By bare names and in no order, over statements given with their functions. What a loop returns is not needed."""
    loops = {function for node, function in code.items() if takes_a_step(node)}
    gives = {
        node: {function} - loops if isinstance(node, ast.Return) else written(node) for node, function in code.items()
    }
    needed |= {name for names in gives.values() for name in names if role_of(name) == "terminated"}
    kept = added = {node for node in code if takes_a_step(node) or updates_a_table(node)}
    while True:
        needed |= {name_of(part) for node in added for part in parts(node) if not isinstance(part, ast.Constant)} - {""}
        added = {node for node in code.keys() - kept if gives[node] & needed or not kept.isdisjoint(ast.walk(node))}
        if not added:
            return kept
        kept = kept | added


def empty_loops(executed: dict[CodeType, set[int]]) -> Iterator[tuple[int, str]]:
    """The `for` loops around an update that were reached, and never entered."""
    for code, lines in executed.items():
        for node in ast.walk(parsed(code.co_filename).tree or ast.Pass()):
            if isinstance(node, ast.For) and node.lineno in lines:
                inside = [part for top in node.body for part in ast.walk(top) if isinstance(part, ast.stmt)]
                if lines.isdisjoint(part.lineno for part in inside) and any(map(updates_a_table, inside)):
                    yield node.lineno, code.co_filename


def parts(node: ast.stmt) -> list[ast.AST]:
    return [part for top in header(node) for part in ast.walk(top)]


def written(node: ast.stmt) -> set[str]:
    stored = [part for part in parts(node) if isinstance(getattr(part, "ctx", None), ast.Store)]
    changed = [part.value for part in parts(node) if isinstance(part, ast.Attribute) and part.attr in MUTATORS]
    return set(map(root_name, stored + changed))


def takes_a_step(node: ast.stmt) -> bool:
    return any(isinstance(part, ast.Call) and name_of(part.func) == "step" for part in parts(node))


def updates_a_table(node: ast.stmt) -> bool:
    targets = [node.target] if isinstance(node, ast.AugAssign) else getattr(node, "targets", [])
    entries = [target for target in targets if isinstance(node, ast.AugAssign) or isinstance(target, ast.Subscript)]
    return any(role_of(table_name(entry)) in ("q", "v") for entry in entries)


def table_name(entry: ast.expr) -> str:
    """Of `Q[s][a]`, and of a data frame's `Q.at[s, a]`."""
    match entry:
        case ast.Subscript(value=inner) | ast.Attribute(value=inner, attr="at" | "loc" | "iat" | "iloc"):
            return table_name(inner)
    return name_of(entry)

"""The user's own words and lines, sent to the parent so that it can tell what code claims to be and where it errs."""

import ast
import inspect
import linecache
import re
import textwrap
from collections.abc import Iterator
from functools import cache
from types import CodeType, FunctionType
from typing import Any

from .program import Program
from .rewrite import name_of
from .source import Cell, make_cell


def definitions(namespace: dict[str, Any], program: Program) -> dict[str, Any]:
    """The functions and classes that the file under test defines, as they stand last."""
    own = {cell.filename for cell in [*program.cells, *program.main.cells]}
    return {
        name: value
        for name, value in namespace.items()
        if isinstance(value, type | FunctionType)
        and not is_alias(name, value, namespace)
        and any(code.co_filename in own for code in codes_of(value))
    }


def is_alias(name: str, value: Any, namespace: dict[str, Any]) -> bool:
    return name != value.__name__ and namespace.get(value.__name__) is value


def codes_of(subject: Any) -> list[CodeType]:
    """The code of a function, or of the methods that a class itself defines."""
    members = vars(subject).values() if isinstance(subject, type) else [subject]
    functions = [getattr(member, "__func__", member) for member in members]
    return [inspect.unwrap(function).__code__ for function in functions if isinstance(function, FunctionType)]


@cache
def parsed(filename: str) -> Cell:
    return make_cell(filename, 0, "".join(linecache.getlines(filename)))


@cache
def functions_in(filename: str) -> dict[tuple[str, int], ast.FunctionDef]:
    """By name and first line, which may be a decorator's."""
    nodes = [node for node in ast.walk(parsed(filename).tree or ast.Pass()) if isinstance(node, ast.FunctionDef)]
    return {(node.name, first.lineno): node for node in nodes for first in (node, *node.decorator_list)}


def node_of(code: CodeType) -> ast.FunctionDef | None:
    return functions_in(code.co_filename).get((code.co_name, code.co_firstlineno))


def text_of(code: CodeType) -> str:
    node = node_of(code)
    lines = linecache.getlines(code.co_filename)
    return textwrap.dedent("".join(lines[node.lineno - 1 : node.end_lineno])) if node else ""


def prose_around(filename: str, first: int, last: int, program: Program) -> list[str]:
    """What is said about some lines, nearest first: within them, just above, in the last headings, atop the file."""
    lines = linecache.getlines(filename)
    within = "".join(lines[first - 1 : last])
    said = [" ".join(re.findall(r'(?s:""".*?"""|\'\'\'.*?\'\'\')|#.*', within))]
    said.append(" ".join(line for line in lines[max(0, first - 9) : first - 1] if re.search(r"#|print", line)))
    cells = [cell for module in program.modules.values() for cell in module.cells]
    upto = next((n for n, cell in enumerate(cells) if cell.filename == filename), -1)
    said += [cell.heading for cell in cells[: upto + 1][::-1] if cell.heading]
    opening = re.match(r'(?:\s*(?:#.*|(?s:""".*?"""|\'\'\'.*?\'\'\')))*', "".join(lines))
    return [text[:2000] for text in [*said, opening[0] if opening else "", program.path.stem] if text.strip()]


def prose_of(code: CodeType, program: Program) -> list[str]:
    node = node_of(code)
    last = node.end_lineno if node and node.end_lineno else code.co_firstlineno
    return prose_around(code.co_filename, code.co_firstlineno, last, program)


def is_template(code: CodeType) -> bool:
    """A body that is still the handout's: nothing in it, or a blank where the work should be."""
    node = node_of(code)
    if node is None:
        return False
    return any(has_blank(part) for part in ast.walk(node)) or all(map(is_filler, node.body))


def is_filler(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass | ast.Raise) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )


def has_blank(node: ast.AST) -> bool:
    match node:
        case ast.Assign(value=ast.Constant(value=value)) | ast.AugAssign(value=ast.Constant(value=value)):
            return value is ...
    return False


def listing(executed: dict[CodeType, set[int]], program: Program) -> list[dict[str, Any]]:
    """Each statement that ran, with its place and text, and the names that it sets and reads."""
    ran: dict[str, set[int]] = {}
    for code, lines in executed.items():
        ran.setdefault(code.co_filename, set()).update(lines)
    found = []
    for filename, lines in ran.items():
        for function, node, guards in statements(parsed(filename).tree or ast.Pass(), "", []):
            head = header(node)
            last = max((part.end_lineno or 0 for part in head), default=node.lineno)
            if not isinstance(node, ast.FunctionDef) and lines.isdisjoint(range(node.lineno, last + 1)):
                continue
            names = [part for top in head for part in ast.walk(top) if isinstance(part, ast.Name | ast.Attribute)]
            written = [part for top in head for part in ast.walk(top) if isinstance(getattr(part, "ctx", 0), ast.Store)]
            text = " ".join(line.strip() for line in linecache.getlines(filename)[node.lineno - 1 : last])
            found.append(
                program.place(filename, node.lineno)
                | {"last": last, "function": function, "text": text[:400], "guards": guards}
                | {"sets": sorted(set(map(root_name, written))), "reads": sorted({name_of(name) for name in names})}
            )
    return found


def statements(parent: ast.AST, function: str, guards: list[int]) -> Iterator[tuple[str, ast.stmt, list[int]]]:
    """Every statement, with the function that it is in and the lines of the `if`s that it is under."""
    for node in ast.iter_child_nodes(parent):
        inner = node.name if isinstance(node, ast.FunctionDef) else function
        if isinstance(node, ast.stmt) and not is_filler(node):
            yield inner, node, guards
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            yield from statements(node, inner, [*guards, node.lineno] if isinstance(node, ast.If) else guards)


def header(node: ast.stmt) -> list[ast.expr | ast.stmt]:
    """A compound statement without its body."""
    if hasattr(node, "body"):
        return [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
    return [node]


def root_name(node: ast.AST) -> str:
    while isinstance(node, ast.Subscript):
        node = node.value
    return name_of(node)

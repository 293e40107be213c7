"""The text of the user's functions, and of what they call."""

import ast
import inspect
import linecache
import re
from functools import cache
from typing import Any

from ..listing import functions_in, node_of
from ..program import Program

STEPS = re.compile(r"\bstep\(")


def reach(text: str, program: Program) -> str:
    """Some code, with that of every function of the project that it may call."""
    bodies = [bodies_in(filename) for filename in sorted(program.files)]
    seen, pending, texts = set[str](), [text], []
    while pending:
        texts.append(pending.pop())
        for name in sorted(set(re.findall(r"(\w+)\(", texts[-1])) - seen):
            seen.add(name)
            pending += [found[name] for found in bodies if name in found]
    return "\n".join(texts)


@cache
def bodies_in(filename: str) -> dict[str, str]:
    """By name, the code in a file's functions, without docstrings and comments."""
    lines, found = linecache.getlines(filename), dict[str, str]()
    for node in set(functions_in(filename).values()):
        first = node.body[ast.get_docstring(node) is not None and len(node.body) > 1]
        found[node.name] = found.get(node.name, "") + re.sub(
            r"#.*", "", "".join(lines[first.lineno - 1 : node.end_lineno])
        )
    return found


def body_of(function: Any) -> str:
    node = node_of(function.__code__)
    return "\n".join(map(ast.unparse, node.body[ast.get_docstring(node) is not None :])) if node else ""


def stores(text: str) -> bool:
    return re.search(r"\] *[-+*]?= *[^= ]|\]\.append\(|\b\w*[QqVv]\w* *[-+]= ", text) is not None


def methods_of(kind: type, program: Program) -> dict[str, Any]:
    found = {name: inspect.getattr_static(kind, name) for name in dir(kind) if not name.startswith("__")}
    return {
        name: inspect.unwrap(method)
        for name, method in found.items()
        if inspect.isfunction(method) and inspect.unwrap(method).__code__.co_filename in program.files
    }

"""Whether a student has changed the starter code that a part consists of. In doubt, they have."""

import ast
import re
import warnings
from pathlib import Path

from ..sandbox.scratch import source_text
from .finding import code_files, modules_used

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def untouched(path: Path, starter: Path, name: str | None = None) -> bool:
    """Is the file, or the definition `name` with all that it uses, as in the starter but for comments and layout?"""
    originals = code_files(starter)
    own = fingerprint(path, name)
    return any(fingerprint(original, name) == own for original in originals) and helpers_untouched(path, originals)


def helpers_untouched(path: Path, originals: list[Path]) -> bool:
    siblings, seen, unread = code_files(path.parent), {path}, [path]
    while unread:
        modules = modules_used(unread.pop())
        for helper in siblings:
            if helper.stem in modules and helper not in seen:
                seen.add(helper)
                unread.append(helper)
                if all(fingerprint(helper) != fingerprint(other) for other in originals if other.stem == helper.stem):
                    return False
    return True


def fingerprint(path: Path, name: str | None = None) -> list[str]:
    text = source_text(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(re.sub(r"(?m)^([ \t]*)[%!].*", r"\1pass", text)).body
        if name and "%%add_to" not in text:  # that magic makes methods of what look like functions
            statements = needed_by(name.partition(".")[0], statements) or statements
        return [ast.dump(statement) for statement in statements]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return text.split()


def needed_by(name: str, statements: list[ast.stmt]) -> list[ast.stmt]:
    """The top-level statements that define `name`, those that define what they use, and so on."""
    defining: dict[str, list[ast.stmt]] = {}
    for statement in statements:
        for defined in defined_by(statement):
            defining.setdefault(defined, []).append(statement)
    needed: set[ast.stmt] = set()
    names = [name]
    while names:
        for statement in defining.pop(names.pop(), []):
            needed.add(statement)
            names += [node.id for node in ast.walk(statement) if isinstance(node, ast.Name)]
    return [statement for statement in statements if statement in needed]


def defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, DEFINITIONS):
        return {statement.name}
    nodes = list(ast.walk(statement))
    targets = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    return (
        {node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)}
        | {node.asname or node.name.partition(".")[0] for node in nodes if isinstance(node, ast.alias)}
        | {node.name for node in nodes if isinstance(node, DEFINITIONS)}
    )

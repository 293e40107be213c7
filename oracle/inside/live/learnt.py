"""Empties the copies of tables that have been trained. Values from an unseen past would be taken for faults."""

import ast
from collections import defaultdict, deque
from typing import Any

import numpy as np

from ..learners.scopes import members
from ..learners.tables import NUMBERS
from ..listing import root_name
from ..roles import role_of

TABLES = ("q", "v", "counts", "traces")


def written_in(tree: ast.AST) -> set[str]:
    """The names of the containers that code stores into."""
    found: set[str] = set()
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(ctx=ast.Store()):
                found.add(root_name(node))
            case ast.Attribute(value=owner, attr="append" | "add" | "setdefault"):
                found.add(root_name(owner))
    return found


def forget(name: str, value: Any, written: set[str], depth: int = 2) -> bool:
    """Empty a value in place if it is learnt, or what it holds that is. True if that changed anything."""
    role = role_of(name)
    if isinstance(value, np.ndarray | dict | list | set | deque):
        learnt = role in ("q", "v") or (name in written and role != "policy")
        return learnt and emptied(value, role in TABLES)
    if not depth or isinstance(value, type) or callable(value) or role == "env":
        return False
    return any([forget(key, held, written, depth - 1) for key, held in members(value).items()])


def emptied(value: Any, is_table: bool) -> bool:
    """A table keeps its shape and its types. A record of experience loses its entries."""
    if isinstance(value, np.ndarray):
        held = value.dtype.kind in "biuf" and value.flags.writeable and bool(value.any())
        if held:
            value.fill(0)
        return held
    if not isinstance(value, dict | list | set | deque) or not value:
        return False
    items = list(value.items() if isinstance(value, dict) else enumerate(value))
    has_rows = all(isinstance(item, np.ndarray | dict | list) for _, item in items)
    if isinstance(value, defaultdict | set | deque) or not (is_table or has_rows):
        value.clear()
        return True
    numbers = [(key, item) for key, item in items if isinstance(item, NUMBERS) and item]
    for key, number in numbers:
        value[key] = type(number)(0)
    return any([bool(numbers), *(emptied(item, is_table) for _, item in items)])

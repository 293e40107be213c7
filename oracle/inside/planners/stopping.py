"""How a planner measures the change that it stops on. A tolerance for any other measure than the largest is looser."""

import ast

from ..rewrite import name_of
from .names import role
from .syntax import Code, calls_in, names_in, parts, stored_in


def is_small(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, float) and 0 < node.value <= 0.1


def measuring(code: Code) -> list[ast.AST]:
    """The tests against a tolerance, and the statements that work out what they test."""
    statements = [part for part in code if isinstance(part, ast.Assign | ast.AugAssign | ast.Compare)]
    named = [part for part in statements if {"change", "tolerance"} & set(map(role, names_in(part)))]
    tests = [p for p in statements if isinstance(p, ast.Compare) and (p in named or any(map(is_small, parts(p))))]
    tested = {name_of(side) for test in tests for side in parts(test) if isinstance(side, ast.Name)}
    tested -= {name for name in tested if role(name) in ("v", "q", "gamma", "state", "action")}
    return [*named, *tests, *(part for part in statements if stored_in(part) & tested)]


def is_scaled(node: ast.AST) -> bool:
    """Whether it divides a change, or multiplies a tolerance, by a size that it works out."""

    def is_a_size(side: ast.expr) -> bool:
        return bool(calls_in(side)) or any(role(name) not in ("gamma", "tolerance") for name in names_in(side))

    def is_tolerance(side: ast.expr) -> bool:
        return is_small(side) or role(name_of(side)) == "tolerance"

    match node:
        case ast.BinOp(op=ast.Div(), right=right) | ast.AugAssign(op=ast.Div(), value=right):
            return is_a_size(right)
        case ast.BinOp(op=ast.Mult(), left=left, right=right):
            return (is_tolerance(left) and is_a_size(right)) or (is_tolerance(right) and is_a_size(left))
    return False


def is_relative(call: ast.Call) -> bool:
    by_position = name_of(call.func) in ("allclose", "isclose") and len(call.args) > 2
    return by_position or any(keyword.arg in ("rtol", "rel_tol") for keyword in call.keywords)


def measure_of(code: Code) -> dict[str, bool]:
    nodes = measuring(code)
    text = " ".join(map(ast.unparse, nodes))
    return {
        "squared": ("** 2" in text or "square" in text) and "sqrt" not in text,
        "averaged": "mean" in text or "average" in text,
        "relative": any(map(is_relative, code.calls)) or any(is_scaled(part) for node in nodes for part in parts(node)),
    }

"""Where a loop makes another number of a step's reward, that number is passed through a function, which notes it.

A return over many steps does not show what became of each reward, so it has to be seen when it is made. A use is a name
that is assigned, or a place among a call's arguments, such as the third in `episode.append((s, a, r - 0.01))`.
"""

import ast
from collections.abc import Iterator
from typing import Any

from .rewrite import REWARD, name_of, wrapped
from .roles import role_of

ITSELF = "="  # the use that is the reward's own variable
OF_THE_RULE = {"q", "v", "traces", "alpha", "gamma", "lambda"}
Use = tuple[str, ast.expr]


def tap_rewards(statement: ast.stmt) -> ast.stmt:
    tapped: dict[ast.AST, str] = {}
    for loop in (node for node in ast.walk(statement) if isinstance(node, ast.For | ast.While)):
        body = list(within(loop))
        if reward := next(filter(None, map(reward_unpacked, body)), None):
            uses = [use for part in body for use in uses_in(part, reward)]
            changed = {name for name, value in uses if name == ITSELF or changes(value, reward, name)}
            changed -= {name for name, value in uses if OF_THE_RULE & set(map(role_of, names_in(value)))}
            tapped |= {value: name for name, value in uses if name in changed}
    return Tapper(tapped).visit(statement) if tapped else statement


def within(parent: ast.AST) -> Iterator[ast.stmt]:
    """The statements of a body, and of its branches, but not of its loops and definitions."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.stmt):
            yield node
        if isinstance(node, ast.If | ast.With | ast.Try):
            yield from within(node)


def reward_unpacked(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Assign(targets=[ast.Tuple(elts=[_, ast.Name(id=name), *_])], value=ast.Call(func=called)):
            return name if name_of(called) == "step" or role_of(name) == "reward" else None
    return None


def uses_in(statement: ast.stmt, reward: str) -> Iterator[Use]:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            yield ITSELF if name == reward else name, value
        case ast.AugAssign(target=ast.Name(id=name)) if name == reward:
            yield ITSELF, statement.target
        case ast.Expr(value=ast.Call(func=called, args=arguments)) if name_of(called) != "print":
            items = (item for argument in arguments for item in getattr(argument, "elts", [argument]))
            yield from ((f"{ast.unparse(called)} {at}", item) for at, item in enumerate(items))


def names_in(node: ast.AST) -> set[str]:
    return {name_of(part) for part in ast.walk(node) if isinstance(part, ast.Name | ast.Attribute)}


def changes(value: ast.expr, reward: str, target: str) -> bool:
    """A running total is no new reward."""
    worked_out = isinstance(value, ast.BinOp | ast.UnaryOp | ast.IfExp | ast.Call | ast.Subscript)
    return worked_out and reward in names_in(value) and target not in names_in(value)


class Tapper(ast.NodeTransformer):
    def __init__(self, tapped: dict[ast.AST, str]) -> None:
        self.tapped = tapped

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.AugAssign) and node.target in self.tapped:
            after = ast.copy_location(ast.Name(name_of(node.target), ast.Load()), node)
            return [node, ast.copy_location(ast.Expr(wrapped(REWARD, after, ast.Constant(ITSELF))), node)]
        if isinstance(node, ast.expr) and node in self.tapped and not isinstance(node, ast.Starred):
            return wrapped(REWARD, node, ast.Constant(self.tapped[node]))
        return self.generic_visit(node)

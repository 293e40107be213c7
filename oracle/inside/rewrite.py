"""Changes to a file's syntax tree, none of which moves a line.

Knobs: a number given to a name such as `gamma` can be replaced where it is written, before anything is derived from
it. Friendly constants (γ = 1, α = ½) hide faults.

Loops: when an environment says that it has seen enough, the training loop ends as if it had finished, so that the
rest of the program goes on to its next learner.

Tosses: a random number that is compared with ε passes through a function, which notes both.

Scalars: so does the argument of `int` or `float`, for the sake of code written for an older numpy.
"""

import ast
import re
from collections import Counter
from copy import deepcopy
from typing import Any

from .roles import INITIALS, role_of

KNOB, SPENT, ABSORB, LOOP = "_bellcheck_knob", "_bellcheck_spent", "_bellcheck_absorb", "_bellcheck_loop"
TOSS, SCALAR, REWARD = "_bellcheck_toss", "_bellcheck_scalar", "_bellcheck_reward"
DRAWS = re.compile(r"rand\w*|uniform|normal|standard_normal|gauss|integers")
Function = ast.FunctionDef | ast.AsyncFunctionDef


def knob_role(name: str, value: object) -> str | None:
    """The role of a constant worth replacing. A zero switches something off, and a tiny ε is a tolerance."""
    if type(value) not in (int, float) or not isinstance(value, int | float):
        return None
    role = role_of(name)
    if role is None and INITIALS.get(name) == "gamma" and 0.8 <= value < 1:
        return "gamma"
    if role == "planning":
        return role if isinstance(value, int) else None
    if role in ("alpha", "gamma", "lambda", "epsilon", "epsilon-floor"):
        return role if 1e-4 < value <= 1 else None
    return None


def name_of(node: ast.AST) -> str:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.Constant(value=str(name)):
            return name
        case ast.Subscript(slice=ast.Constant(value=str(name))):
            return name
    return ""


def signatures(trees: list[ast.Module]) -> dict[str, list[str]]:
    """The positional parameters of each function, method and class, by its bare name."""
    found: dict[str, list[str]] = {}
    for node in (node for tree in trees for node in ast.walk(tree)):
        for function in node.body if isinstance(node, ast.ClassDef) else [node]:
            if isinstance(function, Function):
                name = getattr(node, "name", "") if function.name == "__init__" else function.name
                found[name] = [p.arg for p in function.args.args if p.arg not in ("self", "cls")]
    return found


def running_values(scope: ast.AST) -> set[str]:
    """Names set more than once, such as a `discount` that starts at 1 and is multiplied along an episode."""
    stores: Counter[str] = Counter()
    pending = list(ast.iter_child_nodes(scope))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            stores[name_of(node)] += 1
        if not isinstance(node, Function | ast.ClassDef):
            pending += ast.iter_child_nodes(node)
    return {name for name, count in stores.items() if count > 1}


def is_draw(node: ast.expr, drawn: set[str]) -> bool:
    """A call of a random generator, or one of the names that are given its results."""
    if isinstance(node, ast.Call):
        return DRAWS.fullmatch(name_of(node.func)) is not None
    return isinstance(node, ast.Name) and node.id in drawn


def can_end(loop: ast.For | ast.While) -> bool:
    """What follows a `while True` that only returns is never reached, so it must not be reached by our doing."""
    endless = isinstance(loop, ast.While) and isinstance(loop.test, ast.Constant)
    return not endless or any(isinstance(node, ast.Break) for node in ast.walk(loop))


class Rewriter(ast.NodeTransformer):
    def __init__(self, tree: ast.Module, known: dict[str, list[str]]) -> None:
        self.known = known
        self.running = running_values(tree)
        assigned = (node for node in ast.walk(tree) if isinstance(node, ast.Assign))
        self.drawn = {name_of(node.targets[0]) for node in assigned if is_draw(node.value, set())}

    def knob(self, name: str, node: Any) -> Any:
        if not isinstance(node, ast.Constant) or not (role := knob_role(name, node.value)):
            return node
        if role in ("gamma", "lambda") and node.value == 1 and name in self.running:
            return node
        return placed(call(KNOB, ast.Constant(role), node), node)

    def assigned(self, target: ast.expr, value: Any) -> Any:
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts):
            value.elts = [self.assigned(*pair) for pair in zip(target.elts, value.elts, strict=True)]
        return self.knob(name_of(target), value)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        node.value = self.assigned(node.targets[0], node.value)
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        self.generic_visit(node)
        node.value = self.assigned(node.target, node.value)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, self.running = self.running, running_values(node)
        self.generic_visit(node)
        self.running = set()
        given = node.args
        with_defaults = (given.posonlyargs + given.args)[::-1]
        given.defaults = [self.knob(p.arg, d) for p, d in zip(with_defaults, given.defaults[::-1], strict=False)][::-1]
        given.kw_defaults = [self.knob(p.arg, d) for p, d in zip(given.kwonlyargs, given.kw_defaults, strict=True)]
        self.running = outer
        return node

    def visit_Dict(self, node: ast.Dict) -> ast.AST:
        self.generic_visit(node)
        node.values = [self.knob(name_of(k) if k else "", v) for k, v in zip(node.keys, node.values, strict=True)]
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        callee = name_of(node.func)
        first = name_of(node.args[0]) if node.args else ""
        names = ["", first] if callee == "get" else self.known.get(callee, [])
        if first != "self" and not any(isinstance(argument, ast.Starred) for argument in node.args):
            node.args[: len(names)] = [self.knob(*pair) for pair in zip(names, node.args, strict=False)]
        if callee in ("int", "float") and len(node.args) == 1 and not isinstance(node.args[0], ast.Starred):
            node.args = [wrapped(SCALAR, node.args[0])]
        for keyword in node.keywords:
            keyword.value = self.knob(first if keyword.arg == "default" else keyword.arg or "", keyword.value)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        sides = [node.left, *node.comparators]
        for at, (draw, other) in enumerate([sides, sides[::-1]] if len(sides) == 2 else []):
            if is_draw(draw, self.drawn) and role_of(name_of(other)) == "epsilon":
                exactly = ast.Constant(isinstance(node.ops[0], ast.Eq | ast.NotEq))
                sides[at] = wrapped(TOSS, draw, exactly, deepcopy(other))
        node.left, *node.comparators = sides
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self.generic_visit(node)
        if node.type is None or name_of(node.type) == "BaseException":  # it would swallow the order to stop
            node.type = ast.copy_location(ast.Name("Exception", ast.Load()), node)
        return node

    def loop(self, node: ast.For | ast.While) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node, ast.While):  # `while True: pass` is one jump to itself, which the tracer never hears of
            node.body.insert(0, placed(ast.Expr(ast.Name("id", ast.Load())), node))
        ending = ast.Expr(call(ABSORB, ast.Constant(node.lineno))) if can_end(node) else ast.Raise()
        guarded = placed(
            ast.Try([ast.Expr(call(LOOP))], [ast.ExceptHandler(ast.Name(SPENT, ast.Load()), None, [ending])], [], []),
            node,
        )
        guarded.body.append(node)
        return guarded

    visit_For = visit_While = loop


def placed(made: Any, original: ast.expr | ast.stmt) -> Any:
    """New nodes, all put where `original` begins."""
    for node in ast.walk(made):
        vars(node).update(lineno=original.lineno, end_lineno=original.lineno, col_offset=0, end_col_offset=0)
    return made


def wrapped(name: str, node: ast.expr, *before: ast.expr) -> ast.Call:
    """A call with `node` as its last argument, which keeps its own place."""
    made = placed(call(name, *before), node)
    made.args.append(node)
    return made


def call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])

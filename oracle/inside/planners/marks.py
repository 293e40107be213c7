"""The lines of a planner that are worth watching: its sweeping loops, their caps, and its tolerances."""

import ast
from dataclasses import dataclass, field
from functools import cache

from ..listing import header, parsed
from ..rewrite import name_of
from .names import role
from .syntax import Loop, calls_in, counters, names_in, parts, repeats, stored_in

ARITHMETIC = ("float", "pow", "power", "max", "min", "sqrt", "exp", "get")


@dataclass
class Mark:
    """A line of note. The expressions are evaluated where the line first runs."""

    tolerances: list[str] = field(default_factory=list)
    caps: list[str] = field(default_factory=list)
    stops: list[str] = field(default_factory=list)
    sweeps: bool = False
    quiet: bool = False  # nothing can object if the loop ends by its cap
    body: range = range(0)  # the lines of a sweeping loop's body
    inner: list[int] = field(default_factory=list)  # the sweeping loops within this loop


@cache
def marks(filename: str) -> dict[int, Mark]:
    found: dict[int, Mark] = {}
    tree = parsed(filename).tree or ast.Module([], [])
    for scope in [*tree.body, *(part for part in parts(tree) if isinstance(part, ast.FunctionDef))]:
        varying = {name for part in parts(scope) if isinstance(part, ast.For | ast.While) for name in stored_in(part)}
        for node in (part for part in parts(scope) if isinstance(part, ast.stmt)):
            mark = Mark([text for head in header(node) for text in tolerances_in(head, varying)])
            if isinstance(node, ast.For | ast.While):
                mark.sweeps = repeats(node)
                if mark.sweeps:
                    mark.caps, mark.stops = caps_of(node), stops_of(node, varying)
                    objects = any(isinstance(part, ast.Raise | ast.Assert) for part in parts(scope))
                    mark.quiet = not (node.orelse or objects)
                    mark.body = range(node.body[0].lineno, (node.body[-1].end_lineno or 0) + 1)
                mark.inner = [part.lineno for part in parts(node)[1:] if isinstance(part, ast.stmt) and repeats(part)]
            if mark.tolerances or mark.sweeps or mark.inner:
                found[node.lineno] = mark
    return found


def tolerances_in(node: ast.AST, varying: set[str]) -> list[str]:
    """What a change may be compared with, and the precision to which numbers are rounded."""
    names = names_in(node)
    if isinstance(node, ast.Assert) or "print" in names or any("rand" in name for name in names):
        return []
    found: list[ast.AST | str] = []
    for part in parts(node):
        if isinstance(part, ast.Compare) and isinstance(part.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
            sides = [part.left, *part.comparators]
            if not any(role(name_of(side)) in ("gamma", "probability", "model") for side in sides):
                found += [piece for side in sides for piece in steady_terms(side, varying)]
        elif isinstance(part, ast.Call) and name_of(part.func) in ("allclose", "isclose"):
            found += [*part.args[2:], *(keyword.value for keyword in part.keywords)]
        elif isinstance(part, ast.Call) and name_of(part.func) in ("round", "around"):
            digits = [*part.args, *(keyword.value for keyword in part.keywords)][-1:]
            found += [f"10.0 ** -({ast.unparse(d)})" for d in digits if isinstance(d, ast.Constant | ast.Name)]
    return [item if isinstance(item, str) else ast.unparse(item) for item in found]


def steady_terms(node: ast.expr, varying: set[str]) -> list[ast.expr]:
    moving = {name for name in names_in(node) & varying if role(name) not in ("tolerance", "gamma")}
    if not moving and all(map(is_harmless, calls_in(node))):
        return [node]
    if isinstance(node, ast.BinOp):
        sides = [side for side in (node.left, node.right) if role(name_of(side)) != "gamma"]
        small = [term for side in sides for term in steady_terms(side, varying)]
        return [term for term in small if isinstance(node.op, ast.Add | ast.Sub) or role(name_of(term)) == "tolerance"]
    return []


def is_harmless(call: ast.Call) -> bool:
    """Whether it works out a constant, and so may be made once more."""
    if not call.args:
        return role(name_of(call.func)) == "tolerance"
    names = {name for argument in call.args for name in names_in(argument)} - {"self"}
    return name_of(call.func) in ARITHMETIC and set(map(role, names)) <= {"tolerance", "gamma"}


def caps_of(loop: Loop) -> list[str]:
    """Expressions for the number of rounds after which a loop ends whatever happens."""
    ranges = [c for c in calls_in(loop.iter) if name_of(c.func).endswith("range")] if isinstance(loop, ast.For) else []
    found = [f"len(range({', '.join(f'int({ast.unparse(a)})' for a in call.args)}))" for call in ranges]
    tests = [part.test for part in parts(loop) if isinstance(part, ast.While | ast.If)]
    for part in (part for test in tests for part in parts(test) if isinstance(part, ast.Compare)):
        sides = [part.left, part.comparators[0]]
        if any(name_of(side) in counting(loop) for side in sides):
            found += [ast.unparse(side) for side in sides if not calls_in(side)]
    return found


def counting(loop: Loop) -> set[str]:
    return counters(loop) if isinstance(loop, ast.While) else names_in(loop.target)


def stops_of(loop: Loop, varying: set[str]) -> list[str]:
    """The tolerances on which a loop is meant to end. None count if it may also wait for some round."""
    leaving = ast.Break | ast.Return | ast.Continue
    branches = [s for s in loop.body if isinstance(s, ast.If) and any(isinstance(p, leaving) for p in parts(s))]
    tests = [part.test for branch in branches for part in parts(branch) if isinstance(part, ast.If)]
    if any(names_in(test) & counting(loop) and not is_bound(test) for test in tests):
        return []
    tests += [loop.test] if isinstance(loop, ast.While) else []
    named = [p for test in tests for p in parts(test) if isinstance(p, ast.Name | ast.Attribute)]
    return [
        *(ast.unparse(p) for p in named if role(name_of(p)) == "tolerance"),
        *(text for test in tests for text in tolerances_in(test, varying)),
    ]


def is_bound(test: ast.expr) -> bool:
    """As `n >= max_sweeps` is, alone or as one reason among others to stop."""
    if isinstance(test, ast.BoolOp):
        return isinstance(test.op, ast.Or)
    return "sweeps" in map(role, names_in(test)) and not any(isinstance(part, ast.Mod) for part in parts(test))

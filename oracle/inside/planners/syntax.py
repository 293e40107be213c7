"""What can be told about a planner by reading it: what it reaches, which loops sweep, and how it uses each name."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from ..listing import root_name
from ..program import Program
from ..rewrite import name_of
from ..roles import role_of
from .names import role

Loop = ast.For | ast.While
Definition = ast.FunctionDef | ast.ClassDef
PRODUCTS = ("dot", "einsum", "matmul", "tensordot", "multiply", "inner", "average")
SOLVERS = ("solve", "inv", "pinv", "lstsq", "spsolve")
REPORTING = ("print", "append", "format", "write", "info", "debug", "set_description", "title", "str")


@cache
def parts(node: ast.AST) -> tuple[ast.AST, ...]:
    return tuple(ast.walk(node))


def names_in(node: ast.AST) -> set[str]:
    return {name_of(part) for part in parts(node) if isinstance(part, ast.Name | ast.Attribute)}


def calls_in(node: ast.AST) -> list[ast.Call]:
    return [part for part in parts(node) if isinstance(part, ast.Call)]


def stored_in(node: ast.AST) -> set[str]:
    """The names and attributes that are assigned, wholly or in part."""
    return {root_name(part) for part in parts(node) if isinstance(getattr(part, "ctx", None), ast.Store)}


def bound_in(node: ast.AST) -> set[str]:
    """The globals that top-level code binds, or that a function within it declares."""
    if isinstance(node, Definition):
        return {node.name, *(name for part in parts(node) if isinstance(part, ast.Global) for name in part.names)}
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Store) else set()
    inner = [node.iter] if isinstance(node, ast.comprehension) else ast.iter_child_nodes(node)
    return {name for part in inner for name in bound_in(part)}


def counters(loop: ast.While) -> set[str]:
    """Names that go up or down by one."""
    steps = [part for part in parts(loop) if isinstance(part, ast.AugAssign | ast.Assign)]
    return {
        name
        for step in steps
        for name in stored_in(step)
        if ast.unparse(step).replace("self.", "") in (f"{name} += 1", f"{name} -= 1", f"{name} = {name} + 1")
    }


def indexes_with(loop: Loop, names: set[str]) -> bool:
    uses = [part.slice for part in parts(loop) if isinstance(part, ast.Subscript)]
    uses += [a for call in calls_in(loop) if name_of(call.func) not in REPORTING for a in call.args]
    return any(names_in(use) & names for use in uses if not isinstance(use, ast.JoinedStr))


@cache
def repeats(node: ast.AST) -> bool:
    """Whether this is a loop that does the same thing again, as opposed to one over states or actions."""
    if isinstance(node, ast.While):
        walking = counters(node) & names_in(node.test)
        return not (indexes_with(node, walking) and {role(n) for n in names_in(node.test)} & {"n-states", "n-actions"})
    if not isinstance(node, ast.For) or not names_in(node.iter) & {"range", "trange", "xrange", "count", "arange"}:
        return False
    roles = {role(name) for name in names_in(node.iter) | names_in(node.target)}
    if "sweeps" in roles or "count" in names_in(node.iter):
        return True
    sized = roles & {"n-states", "n-actions", "states", "actions", "state", "action"} or "len" in names_in(node.iter)
    own = names_in(node.target)
    computed = [part.value for part in parts(node) if isinstance(part, ast.Assign) and "print" not in names_in(part)]
    used = any(isinstance(value, ast.Tuple | ast.BinOp) and names_in(value) & own for value in computed)
    return not sized and not indexes_with(node, own) and not used


def is_method(function: ast.FunctionDef) -> bool:
    return [parameter.arg for parameter in function.args.args[:1]] == ["self"]


def describes_model(function: ast.FunctionDef) -> bool:
    """An environment's own methods are no part of the planner that asks them."""
    asked = role(function.name) in ("model", "reward", "terminals", "states", "actions") or function.name in (
        "render",
        "reset",
    )
    return asked and "gamma" not in map(role, names_in(function))


class Code:
    """Some statements or definitions, with the project's functions that they reach."""

    def __init__(self, roots: Iterable[ast.AST], index: dict[str, list[ast.FunctionDef]]) -> None:
        self.nodes = list(roots)
        for node in self.nodes:
            named = {part.id for part in parts(node) if isinstance(part, ast.Name)} - stored_in(node)
            reached = [
                f for name in sorted(named) for f in index.get(name, ()) if f.name == "__init__" or not is_method(f)
            ]
            for callee in (call.func for call in calls_in(node) if isinstance(call.func, ast.Attribute)):
                own = name_of(callee.value) == "self"
                reached += [f for f in index.get(callee.attr, ()) if own or not describes_model(f)]
            self.nodes += [function for function in dict.fromkeys(reached) if function not in self.nodes]

    def __iter__(self) -> Iterator[ast.AST]:
        return (part for node in self.nodes for part in parts(node))

    @cached_property
    def reads(self) -> set[str]:
        """Names, attributes and text keys."""
        found = (part for part in self if isinstance(part, ast.Name | ast.Attribute | ast.Subscript))
        return {name_of(part) for part in found if isinstance(part.ctx, ast.Load)} - {""}

    @cached_property
    def attributes(self) -> set[str]:
        return {name_of(part) for part in self if isinstance(part, ast.Attribute | ast.Subscript)} - {""}

    @cached_property
    def stores(self) -> set[str]:
        return {name for node in self.nodes for name in stored_in(node)}

    @cached_property
    def swept(self) -> set[str]:
        """What its sweeps write."""
        return {name for part in self if repeats(part) for name in stored_in(part)}

    @cached_property
    def globals(self) -> set[str]:
        found: set[str] = set()
        for node in self.nodes:
            names = [part for part in parts(node) if isinstance(part, ast.Name)]
            local = {part.arg for part in parts(node) if isinstance(part, ast.arg)}
            if isinstance(node, ast.FunctionDef):
                local |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
            local -= {name for part in parts(node) if isinstance(part, ast.Global) for name in part.names}
            found |= {name.id for name in names} - local
        return found

    @cached_property
    def calls(self) -> list[ast.Call]:
        return [part for part in self if isinstance(part, ast.Call)]

    @cached_property
    def called(self) -> set[str]:
        return {name_of(call.func) for call in self.calls}

    @cached_property
    def indexed(self) -> set[str]:
        return {name_of(part.value) for part in self if isinstance(part, ast.Subscript)}

    @cached_property
    def counts(self) -> set[str]:
        """Names that are used as a size."""
        sized = [c.args[0] for c in self.calls if c.args and name_of(c.func) in ("range", "zeros", "ones", "arange")]
        return {name_of(item) for size in sized for item in (size.elts if isinstance(size, ast.Tuple) else [size])}

    @cached_property
    def roles(self) -> set[str | None]:
        return {role(name) for name in self.reads}

    @cached_property
    def numbers(self) -> list[float]:
        """The numbers written out in it, with their signs."""
        negated = [part.operand for part in self if isinstance(part, ast.UnaryOp) and isinstance(part.op, ast.USub)]
        written = [part for part in self if isinstance(part, ast.Constant) and type(part.value) in (int, float)]
        return sorted({float(ast.literal_eval(part)) * (-1 if part in negated else 1) for part in written})

    @cached_property
    def multiplies(self) -> bool:
        return any(isinstance(part, ast.Mult | ast.MatMult) for part in self) or bool(self.called & set(PRODUCTS))

    @cached_property
    def solves(self) -> bool:
        return any(name_of(call.func) in SOLVERS and "self" not in names_in(call.func) for call in self.calls)

    @cached_property
    def iterates(self) -> bool:
        recursive = any(name_of(c.func) == getattr(node, "name", 0) for node in self.nodes for c in calls_in(node))
        return self.solves or any(map(repeats, self)) or (recursive and "tolerance" in self.roles)

    @cached_property
    def samples(self) -> bool:
        """Whether it learns from, or plays out, steps that are drawn."""
        kinds = {role_of(name) for name in self.reads}
        steps = any(name_of(call.func) == "step" and len(call.args) < 2 for call in self.calls)
        draws = bool(self.called & {"choice", "choices", "random", "rand", "uniform", "sample", "integers", "randint"})
        learns = "alpha" in kinds and bool(self.roles & {"gamma"} or not self.roles & {"model"})
        return learns or (steps and "reset" in self.called) or ("episodes" in kinds and (steps or draws))

    @cached_property
    def has_special_cases(self) -> bool:
        """Whether it singles out states by number or rewrites rewards, as code for one environment may."""
        for part in self:
            if isinstance(part, ast.Compare) and isinstance(part.ops[0], ast.Eq | ast.NotEq | ast.In | ast.NotIn):
                sides = [part.left, part.comparators[0]]
                literal = any(isinstance(item, ast.Constant) for side in sides for item in parts(side))
                if role(name_of(part.left)) in ("state", "next-state", "reward") and (literal or name_of(sides[1])):
                    return True
            for step in part.body if isinstance(part, ast.If) else ():
                rewrites = isinstance(step, ast.Assign | ast.AugAssign) and "reward" in map(role, stored_in(step))
                if rewrites or isinstance(step, ast.Continue):
                    return True
        return False

    @cached_property
    def has_fixed_size(self) -> bool:
        """Whether a number or a list in it could be the size of one model."""
        displays = [p.elts for p in self if isinstance(p, ast.List | ast.Tuple | ast.Set)]
        displays += [p.values for p in self if isinstance(p, ast.Dict)]
        listed = any(sum(isinstance(item, ast.Constant) for item in items) > 1 for items in displays)
        taken_off = [p.right for p in self if isinstance(p, ast.BinOp) and isinstance(p.op, ast.Sub)]
        numbers = [p.value for p in self if isinstance(p, ast.Constant) and p not in taken_off]
        return listed or any(type(number) is int and 2 <= number < 10_000 for number in numbers)

    @cached_property
    def goes_by_position(self) -> bool:
        """Whether it may number its states from 1, or take the first or the last of them for terminal."""
        rounds = [part.iter for part in self if isinstance(part, ast.For) and repeats(part)]
        ranges = [call.args for call in self.calls if name_of(call.func).endswith("range") and call not in rounds]
        stored = [p.slice for p in self if isinstance(p, ast.Subscript) and isinstance(p.ctx, ast.Store)]
        shifted = any(len(bounds) != 1 or isinstance(bounds[0], ast.BinOp) for bounds in ranges)
        return shifted or any(
            isinstance(p, ast.Constant) and p.value in (0, 1) for index in stored for p in parts(index)
        )


def trees(program: Program) -> list[ast.Module]:
    """The project's code as far as it has been loaded."""
    cells = [cell for module in program.modules.values() for cell in module.cells]
    return [cell.tree for cell in cells if cell.tree]


def functions_by_name(program: Program, owner: ast.ClassDef | None = None) -> dict[str, list[ast.FunctionDef]]:
    """A function's last definition, and every method of that name; `owner`'s own methods hide all others."""
    latest: dict[str, Definition] = {}
    for tree in [*trees(program), *(cell.tree for cell in program.main.cells if cell.tree)]:
        latest |= {node.name: node for node in tree.body if isinstance(node, Definition)}
    index: dict[str, list[ast.FunctionDef]] = {}
    for name, node in latest.items():
        for function in methods(node) if isinstance(node, ast.ClassDef) else [node]:
            index.setdefault(name if function.name == "__init__" else function.name, []).append(function)
    return index | {method.name: [method] for method in (methods(owner) if owner else [])}


def methods(node: ast.ClassDef) -> list[ast.FunctionDef]:
    return [part for part in node.body if isinstance(part, ast.FunctionDef)]

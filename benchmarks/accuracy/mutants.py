"""One-place changes to the body of a generated file."""

import ast
import re
from functools import cache, partial

from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.plugins import get_operator, operator_names
from mutate_algorithms import mutated

UNLIKELY = re.compile(r"Shift|Bit|Invert|_Is")  # nobody slips into `<<` or `is`, and on floats they only crash
LIKE_NAMES = [
    {"state", "next_state"},
    {"action", "next_action"},
    {"alpha", "gamma", "lam"},
    {"terminated", "truncated", "done"},
    {"Q", "Q2"},
    {"s", "s2"},
    {"max", "min"},
    {"argmax", "argmin"},
]
# The references take these lines on trust: per-visit step sizes, the handing on of parameters, and defaults.
TRUSTED = re.compile(r"visits|rate = |self\.(\w+) = \1$|info\[|env = |theta=|gamma=0\.\d\):|agent = ")


@cache
def operators():
    kinds = [get_operator(name) for name in operator_names() if not UNLIKELY.search(name)]
    return [kind() for kind in kinds if not kind.arguments()]


def by_cosmic_ray(source):
    """Yields the line of each change, and a function that makes it."""
    nodes = list(ast_nodes(get_ast(source)))
    for node in nodes:
        for operator in operators():
            for index, ((line, _), _) in enumerate(operator.mutation_positions(node)):
                yield line, partial(mutated, nodes[0], node, operator, index)


def by_slips(source):
    """What cosmic-ray lacks and students do: a statement left out, or a name in place of a like one."""
    tree = ast.parse(source)
    used = set(re.findall(r"\w+", source)) | {"min", "argmin"}
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr):
            yield node.lineno, partial(spliced, source, node, node.col_offset, "pass")
        elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            name = node.id if isinstance(node, ast.Name) else node.attr
            for other in sorted(next((group & used - {name} for group in LIKE_NAMES if name in group), ())):
                yield node.lineno, partial(spliced, source, node, node.end_col_offset - len(name), other)


def spliced(source, node, start, text):
    lines = source.split("\n")
    lines[node.lineno - 1] = lines[node.lineno - 1][:start] + text + lines[node.lineno - 1][node.end_col_offset :]
    return "\n".join(lines)


def mutant_of(source, mutator, random):
    """The source with one change, drawn evenly from those that parse, and the changed line."""
    lines = source.split("\n")
    changes = [(line, make) for line, make in mutator(source) if not TRUSTED.search(lines[line - 1])]
    for line, make in random.sample(changes, len(changes)):
        try:
            if ast.dump(ast.parse(changed := make())) != ast.dump(ast.parse(source)):
                return changed, f"{lines[line - 1].strip()}  →  {changed.splitlines()[line - 1].strip()}"
        except SyntaxError:
            continue
    raise ValueError("nothing can be changed")

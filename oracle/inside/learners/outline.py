"""What is in a file, as far as learners go: what may be driven, and what its text says."""

import ast
import re
from collections.abc import Iterator
from types import CodeType
from typing import Any

from ..listing import definitions, has_blank, is_template, prose_around, prose_of, root_name, text_of
from ..program import Program, Statement
from ..rewrite import name_of
from ..roles import role_of
from ..run import Run
from .bodies import STEPS, reach, stores
from .inline import updates
from .subjects import environments, subjects_in

MAX_WAYS = 40


def outline(program: Program, algorithm: str | None) -> dict[str, Any]:
    with Run(program) as run:
        failures = run.load()
        own = definitions(run.namespace, program)
        homemade = [name for name, value in run.namespace.items() if any(value is kind for kind in run.taps.classes)]
        envs = [env.spec.id for env in run.made[:1] if getattr(env, "spec", None)] + homemade
        subjects = []
        for subject in subjects_in(own, run.namespace, run.taps.classes, program, algorithm):
            code = subject.pop("code")
            ids = list(dict.fromkeys(environments(envs if subject["kind"] == "loop" else [], program.text)))
            small = ["small"] * (subject["kind"] != "choice")  # for code that may have a small table built in
            ids = ["FrozenLake-v1", *ids[:-1], *small] if subject["kind"] != "loop" else ids
            body = reach(text_of(code), program)
            said = {"counts_states": re.search(r"observation_space\.n\b", body) is not None}
            ways = [
                way | said | {"env": id, "width": width}
                for id in ids
                for width in widths(body, subject)
                for way in subject["ways"]
            ]
            about = {
                "prose": prose_of(code, program),
                "template": is_template(code),
            }
            subjects.append(subject | about | {"ways": ways[:MAX_WAYS], "defined": defined(code, program)})
        trains = [
            index
            for index, statement in enumerate(program.main.statements)
            if not isinstance(statement.node, ast.FunctionDef | ast.ClassDef)
            and re.search(rf"{STEPS.pattern}|\.reset\(", text := reach(ast.unparse(statement.node), program))
            and stores(text)
        ]
    is_random = re.search(r"rand|choice|rng", program.text) is not None
    nodes = [node for cell in program.cells if cell.tree for node in ast.walk(cell.tree)]
    return {
        "subjects": subjects,
        "trains": trains,
        "runs": any(calls_something(statement.node) for statement in program.main.statements),
        "prose": {index: prose_at(program.main.statements[index], program) for index in trains},
        "envs": envs,
        "inline": is_random and any(updates(cell.filename) for cell in program.cells),
        "bare_reset": next(bare_resets(program), None),
        "parameters": sorted({node.arg for node in nodes if isinstance(node, ast.arg)}),
        "bound": sorted(set(filter(None, map(name_bound, nodes)))),
        "functions": sorted({node.name for node in nodes if isinstance(node, ast.FunctionDef)}),
        "unused_rates": unused_rates(nodes),
        "lags": may_lag(program, nodes),
        "whole": is_whole(program, nodes),
        "blanks": any(map(has_blank, nodes)),
        "broken": any(cell.error for cell in program.cells),
        "loops": [n for n, s in enumerate(program.main.statements) if isinstance(s.node, ast.For | ast.While)],
        "compares_epsilon": re.search(
            r"(?i)[<>].*(eps|ε|explor)|(eps|ε|explor)\w*\]? *[<>]|(binomial|choice|flip\w*)\(.*(eps|ε)", program.text
        )
        is not None,
        "old_gym": re.search(r"(?m)^\s*(import|from) +gym\b|^import .*, *gym\b", program.text) is not None,
        "failures": [failure and failure.to_json() for failure in failures],
        "missing": sorted(set(run.importer.missing)),
        "words": sorted(set(re.findall(r"[^\W\d]\w{2,40}", program.text))),
    }


def name_bound(node: ast.AST) -> str | None:
    """A star import binds `*`."""
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.ClassDef(name=name) | ast.FunctionDef(name=name):
            return name
        case ast.alias(name=name, asname=alias):
            return alias or name.partition(".")[0]
    return None


def is_whole(program: Program, nodes: list[ast.AST]) -> bool:
    """A script with its own imports and hardly a name undefined was not cut from a notebook."""
    imports = any(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes)
    undefined = set(program.main.free_names) - {name_bound(node) or getattr(node, "arg", None) for node in nodes}
    runs_others = re.search(r"%run|%load|exec\(|globals\(", program.text)
    return imports and len(undefined) <= 2 and not runs_others and not any(cell.number for cell in program.cells)


def calls_something(node: ast.stmt) -> bool:
    return not isinstance(node, ast.FunctionDef | ast.ClassDef) and any(
        isinstance(part, ast.Call) for part in ast.walk(node)
    )


def prose_at(statement: Statement, program: Program) -> list[str]:
    node = statement.node
    return prose_around(statement.cell.filename, node.lineno, node.end_lineno or node.lineno, program)


def bare_resets(program: Program) -> Iterator[dict[str, Any]]:
    """Where the whole result of a reset is given one name."""
    for cell in program.cells:
        for found in re.finditer(r"(?m)^[ \t]*[\w.]+ *= *[\w.]+\.reset\([^()]*\) *(#.*)?$", cell.text):
            yield program.place(cell.filename, cell.text.count("\n", 0, found.start()) + 1)


def may_lag(program: Program, nodes: list[ast.AST]) -> bool:
    """Whether it may act by a table that is seldom renewed: a policy, a copy, or one set under `if … %`."""
    read = {name_of(node.value) for node in nodes if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load)}
    periodic = (node for node in nodes if isinstance(node, ast.If) and "%" in ast.unparse(node.test))
    parts = (part for node in periodic for part in ast.walk(node))
    renewed = {root_name(part) for part in parts if isinstance(getattr(part, "ctx", None), ast.Store)}
    return bool(read & renewed) or "policy" in map(role_of, read) or "copy(" in program.text


def unused_rates(nodes: list[ast.AST]) -> list[str]:
    """Names of no known role that are given a number like a discount's, and never read."""
    read = {name_of(node) for node in nodes if isinstance(getattr(node, "ctx", None), ast.Load)}
    given = [(node.targets[0], node.value) for node in nodes if isinstance(node, ast.Assign)]
    given += [
        pair
        for names, values in given
        for pair in zip(getattr(names, "elts", ()), getattr(values, "elts", ()), strict=False)
    ]
    named = [(name_of(target), value) for target, value in given]
    for signature in (node for node in nodes if isinstance(node, ast.arguments)):
        named += zip([p.arg for p in signature.args][::-1], signature.defaults[::-1], strict=False)
    rates = [
        name
        for name, value in named
        if isinstance(value, ast.Constant) and isinstance(value.value, float) and 0.5 <= value.value < 1
    ]
    return [name for name in rates if name and name not in read and not role_of(name)]


def defined(code: CodeType, program: Program) -> dict[str, Any]:
    return program.place(code.co_filename, code.co_firstlineno) | {"function": code.co_qualname}


def widths(body: str, subject: dict[str, Any]) -> list[int]:
    """The dialect is read from how the code unpacks a step. An environment that spoke several would hide crashes."""
    if subject["kind"] != "loop" or (subject["ways"][0].get("inline") and "env.reset(" not in body):
        return [5]
    unpacked = [
        targets.count(",") + 1 for targets in re.findall(r"(?m)^\s*\(?([\w ,.]+?),?\)? *= *[\w.]+\.step\(", body)
    ]
    return [width for width in unpacked if width in (3, 4, 5)][:1] or [5, 4]

"""Runs as much of a file as one planner needs."""

import ast
from typing import Any

from ..program import Program, Statement
from ..rewrite import name_of
from ..run import Failure, Run
from .find import Piece
from .syntax import Code, Definition, functions_by_name, names_in, parts, stored_in
from .watch import ModelSteps, Watch


def open_run(program: Program, watch: Watch, seed: int, gamma: float | None, environment: Any = None) -> Run:
    pins = {} if gamma is None else {"gamma": gamma}
    environment = environment and tuple(environment)
    return Run(program, watch, seed=seed, pins=pins, environment=environment, listener=ModelSteps(watch))


def statements_for(piece: Piece, with_callers: bool) -> list[Statement]:
    """The file without the heavy statements, such as training or other planners, that the piece has no need of."""
    program = piece.program
    key = ("needed", piece.name, with_callers)
    if key not in program.memory:
        index = functions_by_name(program)
        statements = program.main.statements[: piece.at]
        codes = {s.node: Code([s.node], index) for s in statements if not isinstance(s.node, Definition)}
        callers = {s for s, code in codes.items() if piece.node in code.nodes}
        heavy = {
            s for s, code in codes.items() if code.nodes[1:] or any(isinstance(p, ast.For | ast.While) for p in code)
        }
        wanted, names = set(callers if with_callers else ()), set(piece.whole.globals)
        names |= {name for s in wanted for name in codes[s].globals}
        while more := [s for s in codes.keys() - wanted - callers if touched(s, codes[s]) & names]:
            wanted.update(more)
            names.update(*(codes[s].globals for s in more))
        program.memory[key] = [s for s in statements if s.node in wanted or s.node not in heavy]
    return program.memory[key]


def touched(node: ast.stmt, code: Code) -> set[str]:
    """The globals that a statement may change."""
    changed = stored_in(node) | (code.stores & code.globals)
    for part in parts(node):
        if isinstance(part, ast.Expr) and isinstance(part.value, ast.Call) and name_of(part.value.func) != "print":
            changed |= names_in(part.value.func) & code.globals - {getattr(f, "name", "") for f in code.nodes}
            changed |= {name_of(argument) for argument in part.value.args if code.stores}
    return changed


def load(run: Run, piece: Piece) -> list[Failure]:
    failures = [run.pass_through(statement, run.namespace) for statement in statements_for(piece, False)]
    refresh(piece)
    return [failure for failure in failures if failure]


def refresh(piece: Piece) -> None:
    known = piece.program.memory.setdefault("files", {})
    if known.get(piece.name) != len(piece.program.files):
        known[piece.name] = len(piece.program.files)
        piece.forget()

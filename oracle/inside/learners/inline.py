"""Records one-step learners that have no environment to tap, because their dynamics are part of their loop.

Each run of an update statement is taken as a step. Its state and action are the entry that it writes, its reward is the
term that it adds to the discounted value, and its next state is the one that the next update writes.
"""

import ast
from dataclasses import dataclass
from functools import cache
from types import CodeType, FrameType
from typing import Any

from ..listing import parsed, root_name
from ..rewrite import name_of
from ..roles import role_of
from .loops import enclosing
from .recorder import Done, Recorder
from .tables import plain


@dataclass(frozen=True)
class Update:
    last_line: int
    entry: CodeType
    reward: CodeType
    on_actions: bool


@cache
def assignments(scope: ast.AST) -> list[ast.Assign | ast.AugAssign]:
    return sorted(
        (node for node in ast.walk(scope) if isinstance(node, ast.Assign | ast.AugAssign)), key=lambda node: node.lineno
    )


def feeding(statement: ast.Assign | ast.AugAssign, scope: ast.AST) -> list[ast.AST]:
    """The nodes of a statement's value, and of the values of its plain names that are no indices, three deep."""
    values: dict[str, list[ast.expr]] = {}
    for node in assignments(scope):
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name) and node.lineno < statement.lineno:
            values.setdefault(node.targets[0].id, []).append(node.value)
    nodes = list(ast.walk(statement.value))
    for _ in range(3):
        keys = {name_of(key) for node in nodes if isinstance(node, ast.Subscript) for key in ast.walk(node.slice)}
        names = {node.id for node in nodes if isinstance(node, ast.Name)} - keys
        names = {name for name in names if role_of(name) not in ("reward", "q", "v", "alpha")}
        nodes += [node for name in names for value in values.pop(name, [])[-2:] for node in ast.walk(value)]
    return nodes


def reward_in(nodes: list[ast.AST]) -> ast.expr | None:
    named = [node for node in nodes if isinstance(node, ast.Name) and role_of(node.id) == "reward"]
    added = [
        node.left
        for node in nodes
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add)
        if isinstance(node.right, ast.BinOp | ast.Subscript | ast.Call)
        if isinstance(node.left, ast.Name | ast.Constant | ast.UnaryOp | ast.Subscript)
        and not any(isinstance(part, ast.BinOp) and isinstance(part.op, ast.Add) for part in ast.walk(node.right))
    ]
    return next(iter(named + added), None)


def indices(target: ast.expr) -> list[ast.expr]:
    return [*indices(target.value), target.slice] if isinstance(target, ast.Subscript) else []


@cache
def updates(filename: str) -> dict[int, Update]:
    """By line, the statements that move a table's entry by a step size."""
    found, tree = {}, parsed(filename).tree or ast.Module([], [])
    for scope in [tree, *(node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))]:
        for node in assignments(scope):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            nodes = (
                feeding(node, scope)
                if isinstance(target, ast.Subscript) and isinstance(node.value, ast.BinOp | ast.Name)
                else []
            )
            reads = sum(isinstance(part, ast.Subscript) and name_of(part.value) == root_name(target) for part in nodes)
            stepped = any(role_of(name_of(part)) == "alpha" for part in nodes) or (
                isinstance(node, ast.AugAssign) and f"- {ast.unparse(target)}" in ast.unparse(node.value)
            )
            if reads and stepped and (reward := reward_in(nodes)):
                role = role_of(root_name(target))
                on_actions = role == "q" or (role != "v" and any(name_of(part) in ("max", "amax") for part in nodes))
                entry = ast.Tuple(indices(target), ast.Load())
                found[node.lineno] = Update(
                    node.end_lineno or node.lineno, compiled(entry), compiled(reward), on_actions
                )
    return found


def compiled(expression: ast.expr) -> CodeType:
    return compile(ast.unparse(expression), "<update>", "eval")


class InlineRecorder(Recorder):
    def step(self, env: Any, form: Any, arguments: list[Any], real: Any) -> Any:
        return real()

    def finished_line(self, frame: FrameType, line: int) -> None:
        update = updates(frame.f_code.co_filename).get(line)
        if update and not line < frame.f_lineno <= update.last_line:
            self.updated(frame, update, line)
        super().finished_line(frame, line)

    def updated(self, frame: FrameType, update: Update, line: int) -> None:
        stack = self.stack(frame)
        self.context = self.context_of(stack)
        self.active = None  # the write just made belongs to the step that begins here
        take = self.takes.get(self.context)
        if take and len(take.steps) >= 2 * self.plan.steps:
            self.interrupted = True
            raise Done
        if take is None:
            if take := self.take_for(stack, None):
                take.discover(self.scopes(stack))  # too late for this first update
            return
        key = plain(eval(update.entry, frame.f_globals, frame.f_locals))
        state, action = (key[:-1], key[-1:]) if update.on_actions else (key, (0,))
        loops = enclosing(stack, line)
        first = self.loops.is_anew(loops)
        if take.steps and not first:
            take.steps[-1]["move"][3:5] = state, False
        take.about["nested"] = len(loops) > 1
        reward = float(eval(update.reward, frame.f_globals, frame.f_locals))
        self.begin_step(take, stack, [state, action, reward, None, None, False, True, first])

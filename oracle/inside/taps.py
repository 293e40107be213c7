"""Finds environments, Gymnasium's and home-made, and routes their steps and resets through a listener."""

import ast
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any

import gymnasium

from .gyms import Made
from .program import Program, Statement
from .rewrite import name_of
from .roles import role_of, words
from .tracer import Spent, untraced

PASSING_STEPS = 8  # enough for a demonstration, and for a table to come into being
RESETS = ("reset", "restart", "reiniciar", "reinitialiser", "resetear", "new_episode", "start_episode", "start")


@dataclass(frozen=True)
class Form:
    """Where a step function takes its action (and its state, if it keeps none), and where it puts its results."""

    action: int = 0
    state: int | None = None
    next_state: int = 0
    reward: int = 1
    done: int = 2


class Listener:
    """This one only lets a statement take a few steps, so that a file loads without training."""

    def __init__(self) -> None:
        self.passing = 0
        self.interrupted = False  # whether code has been cut short since its statement began
        self.absorbed: set[Any] = set()

    def statement_begins(self) -> None:
        self.passing = 0
        self.absorbed.clear()

    def loop_begins(self) -> None:
        pass

    def tossed(self, exactly: bool, epsilon: Any, draw: Any) -> Any:
        """Called with a random number that is about to be compared with ε: for equality, if `exactly`."""
        return draw

    def rewarded(self, use: str, reward: Any) -> Any:
        """Called with what the code has made of the last step's reward."""
        return reward

    def absorb(self, line: int) -> None:
        """Called by a loop that `Spent` has reached. Each ends quietly once; after that the next loop out does."""
        if line in self.absorbed:
            raise Spent
        self.absorbed.add(line)

    def step(self, env: Any, form: Form, arguments: list[Any], real: Callable[[], Any]) -> Any:
        self.passing += 1
        if self.passing > PASSING_STEPS:
            raise Spent
        return real()

    def reset(self, env: Any, real: Callable[[], Any]) -> Any:
        return real()


class Taps:
    def __init__(self, listener: Listener, patch: Callable[[Any, str, Any], None]) -> None:
        self.listener, self.patch = listener, patch
        self.busy = False  # within a step or reset, whatever it calls is its own affair
        self.classes: list[type] = []

    def tap_class(self, kind: type, step: str = "step", form: Form = Form()) -> None:
        self.classes.append(kind)
        self.patch(kind, step, self.tapped(getattr(kind, step), form, method=True))
        for reset in [name for name in dir(kind) if words(name).removeprefix("env_").removesuffix("_env") in RESETS]:
            if callable(getattr(kind, reset)):
                self.patch(kind, reset, self.tapped(getattr(kind, reset), None, method=True))

    def tapped(self, function: Any, form: Form | None, method: bool) -> Any:
        @wraps(function)
        def through(*arguments: Any, **keywords: Any) -> Any:
            tracing = None if function.__module__ == Made.__module__ else sys.gettrace()

            def real() -> Any:
                self.busy = True
                sys.settrace(tracing)  # the user's own environment may loop for ever too
                try:
                    return function(*arguments, **keywords)
                finally:
                    sys.settrace(None)
                    self.busy = False

            if self.busy:
                return function(*arguments, **keywords)
            env = arguments[0] if method else function
            if form is None:
                return untraced(self.listener.reset, env, real)
            given = [*arguments[method:], *keywords.values()] or [0]  # a reward process has one action, unspoken
            return untraced(self.listener.step, env, form, given, real)

        return through

    def tap_defined(self, statement: Statement, namespace: dict[str, Any], program: Program) -> None:
        """Tap the environment that a statement has just defined or imported, if any."""
        node = statement.node
        if isinstance(node, ast.FunctionDef) and len(inputs(node)) == 2 and node.name in namespace:
            if form := form_of(node, program):
                namespace[node.name] = self.tapped(namespace[node.name], form, method=False)
        elif isinstance(node, ast.ClassDef) and isinstance(kind := namespace.get(node.name), type):
            methods = [part for part in node.body if isinstance(part, ast.FunctionDef) and not part.decorator_list]
            forms = {method.name: form for method in methods if (form := form_of(method, program))}
            if forms:
                name = "step" if "step" in forms else list(forms)[-1]
                self.tap_class(kind, name, forms[name])
            elif issubclass(kind, gymnasium.Env) and not issubclass(kind, (gymnasium.Wrapper, *self.classes)):
                self.tap_class(kind)
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("gym"):
            for kind in (namespace.get(alias.asname or alias.name) for alias in node.names):
                if isinstance(kind, type) and gymnasium.Env in kind.__bases__ and "Wrapper" not in kind.__name__:
                    self.tap_class(kind)


def form_of(function: ast.FunctionDef, program: Program) -> Form | None:
    if function not in program.memory:
        program.memory[function] = read_form(function, program) if takes_action(function) else None
    return program.memory[function]


def inputs(function: ast.FunctionDef) -> list[str | None]:
    given = [p.arg for p in function.args.args if p.arg != "self"]
    roles = [role_of(name) for name in given[: len(given) - len(function.args.defaults)]]
    return roles[:-1] if roles[2:] == ["rng"] else roles  # a generator that is handed in is no part of the step


def takes_action(function: ast.FunctionDef) -> bool:
    """A step function takes an action, or a state and an action. A reward process's `step` takes neither."""
    roles = inputs(function)
    if len(function.args.args) == 1 and not roles:
        return function.name == "step"
    return 1 <= len(roles) <= 2 and set(roles) <= {"action", "state", "terminated", None} and roles != ["state"]


def read_form(function: ast.FunctionDef, program: Program) -> Form | None:
    """It gives a few values, of which one is a reward: by their names, or else in Gym's order."""
    results = [node.value for node in ast.walk(function) if isinstance(node, ast.Return) and node.value]
    delegates = any(isinstance(node, ast.Call) and name_of(node.func) == "step" for node in ast.walk(function))
    if delegates and not any(isinstance(result, ast.Tuple) and len(result.elts) > 2 for result in results):
        return None  # an agent's step, or a wrapper's that changes nothing: the environment within is tapped
    if delegates and any(
        isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store) for node in ast.walk(function)
    ):
        return None
    roles = inputs(function)
    surely = function.name != "step" or not roles or "action" in roles  # agents have a `step` too
    tuples = [
        result for result in [*unpacked(function.name, program) * surely, *results] if isinstance(result, ast.Tuple)
    ]
    shapes = [[role_of(name_of(item)) for item in found.elts] for found in tuples if 2 <= len(found.elts) <= 5]
    named = next((shape for shape in shapes if "reward" in shape), None)
    likely = function.name == "step" or "action" in roles or (len(roles) == 1 and function.args.args[0].arg == "self")
    if not results or not shapes or not (named or (likely and len(shapes[0]) >= 4 - len(roles))):
        return None
    given_to = {role_of(name_of(target)) for target in unpacked(function.name, program)}
    if not named and given_to and given_to <= {"state", "next-state"}:
        return None  # its pair is a cell of a grid
    shape = named or [None, "reward", *shapes[0][2:]]
    reward = shape.index("reward")
    done = shape.index("terminated") if "terminated" in shape else 2 + (reward == 2)
    next_state = min(set(range(3)) - {reward, done})
    if (
        {"action", "next-action"} & set(shape)
        or next_state >= len(shape)
        or (len(shape) > 3 and 2 in (reward, next_state))
    ):
        return None
    action = roles.index("action") if "action" in roles else len(roles) - 1
    return Form(action, 1 - action if len(roles) == 2 else None, next_state, reward, done)


def unpacked(name: str, program: Program) -> list[ast.expr]:
    """The targets that calls of `name` are assigned to."""
    trees = [cell.tree for module in program.modules.values() for cell in module.cells if cell.tree]
    return [target for tree in trees for target in targets_in(tree).get(name, [])]


@cache
def targets_in(tree: ast.Module) -> dict[str, list[ast.expr]]:
    found: dict[str, list[ast.expr]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
            found.setdefault(name_of(node.value.func), []).append(node.targets[0])
    return found

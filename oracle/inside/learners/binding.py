"""Makes up the arguments that a function or class asks for, from their names and from how it uses them."""

import ast
import inspect
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from ..listing import definitions, node_of
from ..rewrite import name_of
from ..roles import INITIALS, role_of
from ..run import Run

Parameter = inspect.Parameter
USUAL = {"alpha": 0.3, "gamma": 0.85, "lambda": 0.6, "epsilon": 0.3, "planning": 3, "n": 3}
FALLBACKS = {
    **{"epsilon-decay": 0.999, "alpha-decay": 0.999, "alpha-floor": 0.01, "greediness": 0.7, "temperature": 1.0},
    **{"episodes": 1000, "steps": 100_000, "sweeps": 1000, "max-steps": 100, "tolerance": 1e-12, "seed": 0},
    **{"initial-value": 0.0, "quiet": False},
}
UNNAMED_RATES = (0.35, 0.75, 0.25, 0.65, 0.45)  # all different, so that the data show which is which
POLICY_FORMS = ("function", "probabilities", "vector", "matrix", "own")
SPACE_FORMS = ("space", "count", "list")


def parameters_of(subject: Any) -> list[Parameter]:
    """What a call takes. A constructor that passes `**kwargs` up also takes what its base classes do."""
    if not isinstance(subject, type):
        found = inspect.signature(subject).parameters.values()
        return [p for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name != "self"]
    taken: dict[str, Parameter] = {}
    for base in subject.__mro__[:-1]:
        if inspect.isfunction(constructor := vars(base).get("__init__")):
            taken = {p.name: p for p in parameters_of(constructor)} | taken
            if not constructor.__code__.co_flags & inspect.CO_VARKEYWORDS:
                break
    return list(taken.values())


def role_by_use(subject: Any, name: str) -> str | None:
    """The role of a parameter whose name says nothing."""
    function = subject.__init__ if isinstance(subject, type) else subject
    code = getattr(inspect.unwrap(function), "__code__", None)
    for node in ast.walk((code and node_of(code)) or ast.Pass()):
        match node:
            case ast.Attribute(value=owner, attr="step" | "reset" | "action_space" | "observation_space"):
                if name_of(owner) == name:
                    return "env"
            case ast.Assign(targets=[target], value=ast.Name(id=source)) if source == name:
                if role := role_of(name_of(target)):
                    return role
            case ast.Call(func=ast.Name(id="range"), args=bounds):
                if any(name_of(part) == name for bound in bounds for part in ast.walk(bound)):
                    return "count"
            case ast.Call(func=ast.Attribute(attr="zeros" | "full" | "ones"), args=[shape, *_]):
                sizes = [name_of(size) for size in getattr(shape, "elts", [shape])]
                if name in sizes:
                    return "n-actions" if len(sizes) > 1 and sizes[-1] == name else "n-states"
            case ast.Call(func=ast.Name(id=callee)) if callee == name:
                return "policy"
            case ast.Subscript(value=ast.Name(id=owner), ctx=ast.Store()) if owner == name:
                return "q"
    return INITIALS.get(name)


def role_in(subject: Any, parameter: Parameter) -> str | None:
    role = role_of(parameter.name)
    if role == "steps" and re.fullmatch(r"n_?steps", parameter.name) and isinstance(parameter.default, int):
        return "n" if parameter.default < 20 else role
    if role or parameter.default is not parameter.empty:
        return role or INITIALS.get(parameter.name)
    return role_by_use(subject, parameter.name)


class Settings(dict[str, Any]):
    """A configuration that has whatever key or attribute is asked of it."""

    supply: "Supply"

    def __getitem__(self, key: str) -> Any:
        self.supply.asked.add(role_of(key) or "rate")
        return super().__getitem__(key) if key in self else self.supply.value(role_of(key) or "rate")

    def get(self, key: str, default: Any = None) -> Any:
        return default if key not in self else self.__getitem__(key)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self[name]


class Supply:
    """`forms` settles what a name leaves open: the form of a policy, of a space and of a table."""

    def __init__(self, run: Run, env: Any, forms: dict[str, Any], replaced: dict[str, float]) -> None:
        self.run, self.env, self.forms = run, env, forms
        self.chosen = run.pins | replaced
        self.rates = USUAL | self.chosen
        self.given: dict[str, Any] = {}
        self.asked: set[str] = set()  # the roles that the code has a parameter for, or reads from its configuration
        self.guessed = False  # whether a value was made up for a name that does not say enough
        self.unnamed = iter(UNNAMED_RATES * 10)
        self.random = np.random.default_rng()
        self.n_states = int(getattr(getattr(env, "observation_space", None), "n", 0)) or size(env, "n-states")
        self.n_actions = int(getattr(getattr(env, "action_space", None), "n", 0)) or size(env, "n-actions")
        self.terminal: set[Any] = set()

    @property
    def tables(self) -> dict[str, Any]:
        return {role: self.given[role] for role in ("q", "second-q", "v") if role in self.given}

    def call(self, subject: Any, known: dict[str, Any] | None = None) -> Any:
        return subject(**self.arguments(subject, known or {}))

    def arguments(self, subject: Any, known: dict[str, Any]) -> dict[str, Any]:
        found = dict(known)
        for parameter in parameters_of(subject):
            role, required = role_in(subject, parameter), parameter.default is parameter.empty
            if role == "q" and any(value is self.given.get("q") is not None for value in found.values()):
                role = "second-q"
            if parameter.name not in found and (required or self.replaces(role, parameter.default)):
                found[parameter.name] = self.value(role or "rate")
                self.asked.add(role or "rate")
        return found

    def replaces(self, role: str | None, default: Any) -> bool:
        """Whether a default gives way. Sizes and rates do; a missing table is the code's own to make."""
        if role in (*self.chosen, "n-states", "n-actions"):
            return default is None or type(default) in (int, float)
        if role == "episodes":
            return isinstance(default, int) and default < 100
        return role in ("env", "legal-actions", "config") or (role == "quiet" and default is True)

    def value(self, role: str) -> Any:
        self.guessed |= role in ("rate", "count", "counts", "state")
        if role == "rate":
            return 4 if self.forms.get("unnamed") == "size" else next(self.unnamed)
        if role not in self.given:
            self.given[role] = self.made(role)
        return self.given[role]

    def made(self, role: str) -> Any:
        makers: dict[str, Callable[[], Any]] = {
            "env": lambda: self.env,
            "env-name": lambda: self.forms["env"],
            "n-states": lambda: self.n_states,
            "n-actions": lambda: self.n_actions,
            "state-space": lambda: self.space(self.env.observation_space, self.n_states),
            "action-space": lambda: self.space(self.env.action_space, self.n_actions),
            "legal-actions": lambda: lambda state: [] if state in self.terminal else list(range(self.n_actions)),
            "epsilon-floor": lambda: self.rates["epsilon"],
            "count": lambda: 1000,
            "state": lambda: 0,
            "q": lambda: self.table(self.forms.get("rank", 2)),
            "second-q": lambda: self.table(2),
            "v": lambda: self.table(self.forms.get("rank", 1)),
            "traces": lambda: self.table(self.forms.get("rank", 1 if "v" in self.given else 2)),
            "counts": lambda: self.table(self.forms.get("rank", 1 if "v" in self.given else 2)),
            "model": dict,
            "rng": np.random.default_rng,
            "policy": self.policy,
            "config": self.settings,
            "agent": lambda: self.build(self.run.namespace[self.forms["agent"]]),
        }
        self.guessed |= role not in makers | FALLBACKS | self.rates
        return makers[role]() if role in makers else (FALLBACKS | self.rates).get(role, 0.5)

    def space(self, space: Any, count: int) -> Any:
        return {"space": space, "count": count, "list": list(range(count))}[self.forms.get("space", "space")]

    def table(self, rank: int) -> Any:
        start = self.forms.get("initial", 0.0)
        fill = (lambda shape: self.random.random(shape)) if start == "random" else (lambda shape: np.full(shape, start))
        if self.forms.get("table") == "pairs" or (rank == 1 and self.forms.get("table") == "rows"):
            return defaultdict(lambda: float(fill(())))
        if self.forms.get("table") == "rows":
            return defaultdict(lambda: fill(self.n_actions))
        if self.forms.get("table") == "nested":
            return {s: dict(enumerate(fill(self.n_actions).tolist())) for s in range(self.n_states)}
        return fill((self.n_states, self.n_actions)[:rank])

    def policy(self) -> Any:
        uniform = np.full(self.n_actions, 1 / self.n_actions)
        match self.forms.get("policy", "function"):
            case "function":
                return lambda *_, **__: int(self.random.integers(self.n_actions))
            case "probabilities":
                return lambda *_, **__: uniform
            case "vector":
                return self.random.integers(self.n_actions, size=self.n_states)
            case "matrix":
                return np.tile(uniform, (self.n_states, 1))
        own = definitions(self.run.namespace, self.run.program).items()
        return self.call([kind for name, kind in own if isinstance(kind, type) and role_of(name) != "agent"][0])

    def settings(self) -> Settings:
        """Filled with every key that the code spells out, since it may copy the dictionary before reading it."""
        found = Settings()
        found.supply = self
        for key in re.findall(r"""(?:\[|get\(|[{,]\s*)["'](\w+)["']""", self.run.program.text):
            if role_of(key) in (*USUAL, "n-states", "n-actions", "epsilon-floor", "policy", "seed"):
                found[key] = self.value(role_of(key) or "")
        return found

    def build(self, kind: type) -> Any:
        """An instance, set up by RL-Glue's second constructor too if it has one."""
        agent = self.call(kind)
        if hasattr(agent, "agent_init"):
            agent.agent_init(self.value("config"))
        return agent


def size(env: Any, role: str) -> int:
    """A home-made environment's count of states or actions, under whatever name it keeps it."""
    found = (getattr(env, name) for name in dir(env) if role_of(name) in (role, f"{role[2:-1]}-space"))
    sizes = [
        value if isinstance(value, int) else len(value) for value in found if isinstance(value, int | list | tuple)
    ]
    return sizes[0] if sizes else {"n-states": 100, "n-actions": 2}[role]

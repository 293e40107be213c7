"""What was handed over, as a function or class and the settings that came with it."""

import ast
import functools
import inspect
from collections import defaultdict
from dataclasses import dataclass, field
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..learners.scopes import NOT_MODES, members
from ..roles import role_of
from .snapshot import Copy, set_defaults
from .sources import Sources

# Arguments that must fit the driver's environment, and its need for steps.
DRIVERS = ("state-space", "action-space", "legal-actions", "episodes")
SIMPLE = (str, int, float, type(None))


@dataclass
class Target:
    """`arguments` become defaults of the function or constructor, and `switches` are set on each new instance."""

    root: Any
    method: str | None = None
    instance: Any = None
    arguments: dict[str, Any] = field(default_factory=dict)
    method_arguments: dict[str, Any] = field(default_factory=dict)

    @property
    def functions(self) -> list[FunctionType]:
        """The subject's own code, the most particular first."""
        if isinstance(self.root, ModuleType):
            return [f for value in self.defined.values() for f in Target(value).functions]
        found = [v for kind in self.root.__mro__ for v in vars(kind).values()] if isinstance(self.root, type) else []
        found = [inspect.unwrap(getattr(value, "__func__", value)) for value in found or [self.root]]
        return [value for value in found if isinstance(value, FunctionType)]

    @property
    def defined(self) -> dict[str, Any]:
        """A module's own functions and classes."""
        named = vars(self.root).items()
        return {n: v for n, v in named if isinstance(v, type | FunctionType) and v.__module__ == self.root.__name__}

    @property
    def switches(self) -> dict[str, Any]:
        """An instance's words, flags and chosen functions. A closure may hold its trained table, so it is not one."""
        return {
            name: value.__func__ if isinstance(value, MethodType) else value
            for name, value in members(self.instance).items()
            if role_of(name) not in (*NOT_MODES, *DRIVERS)
            if isinstance(value, str | bool)
            or (isinstance(value, FunctionType) and not value.__closure__ and not value.__defaults__)
            or (isinstance(value, MethodType) and value.__self__ is self.instance)
        }

    def held(self, sources: Sources) -> dict[str, Any]:
        """What a copy must hold for `set_up`."""
        own = constructor_arguments(self.instance, sources) if self.instance is not None else {}
        groups = {"argument": settings(own | self.arguments), "method": settings(self.method_arguments)}
        held = {f"{group} {name}": value for group, given in groups.items() for name, value in given.items()}
        roots = self.defined if isinstance(self.root, ModuleType) else {"subject": self.root}
        return roots | held | {f"switch {name}": value for name, value in self.switches.items()}

    def set_up(self, copy: Copy) -> Any:
        """The run's version of the subject."""

        def group(title: str) -> dict[str, Any]:
            return {slot.partition(" ")[2]: value for slot, value in copy.held.items() if slot.startswith(f"{title} ")}

        root = copy.held["subject"]
        if not isinstance(root, type):
            prefill(inspect.unwrap(root), group("argument"))
            return root
        for constructor in constructors(root):
            prefill(constructor, group("argument"))
        if self.method:
            prefill(inspect.unwrap(getattr(root, self.method)), group("method"))
        bound = {name for name, value in members(self.instance).items() if isinstance(value, MethodType)}
        return with_switches(root, group("switch"), bound)


def settings(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those to keep. The driver brings its own table, of the right size, unless another argument may share this one."""
    tables = {name for name, value in arguments.items() if role_of(name) in ("q", "v") and is_sound_table(value)}
    holders = (getattr(value, "__self__", value) for name, value in arguments.items() if role_of(name) != "env")
    shared = any(members(holder) or isinstance(holder, functools.partial) for holder in holders)
    return {n: v for n, v in arguments.items() if role_of(n) not in DRIVERS and (shared or n not in tables)}


def is_sound_table(value: Any) -> bool:
    """Integers, or rows that may be one object, are a fault that has to be seen."""
    return isinstance(value, defaultdict) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")


def target_of(subject: Any) -> Target:
    if isinstance(subject, functools.partial):
        target = target_of(subject.func)
        given = dict(inspect.signature(subject.func).bind_partial(*subject.args).arguments) | subject.keywords
        (target.method_arguments if target.method else target.arguments).update(given)
        return target
    if isinstance(subject, MethodType):
        owner = subject.__self__
        return (
            Target(owner, subject.__name__) if isinstance(owner, type) else Target(type(owner), subject.__name__, owner)
        )
    if isinstance(subject, FunctionType):
        owner, _, name = subject.__qualname__.rpartition(".")
        kind = subject.__globals__.get(owner)
        return Target(kind, name) if isinstance(kind, type) and vars(kind).get(name) is subject else Target(subject)
    if isinstance(subject, type | ModuleType):
        return Target(subject)
    return target_of(subject.__wrapped__) if hasattr(subject, "__wrapped__") else Target(type(subject), None, subject)


def constructors(kind: type) -> list[FunctionType]:
    """The one that a call reaches, and those that it passes `**kwargs` up to."""
    found: list[FunctionType] = []
    for base in kind.__mro__:
        if isinstance(constructor := vars(base).get("__init__"), FunctionType):
            found.append(constructor)
            if not constructor.__code__.co_flags & inspect.CO_VARKEYWORDS:
                break
    return found


def constructor_arguments(instance: Any, sources: Sources) -> dict[str, Any]:
    """What the instance keeps of each parameter, under the name that the constructor gives it or a like one."""
    kept, found = members(instance), dict[str, Any]()
    for constructor in constructors(type(instance)):
        source = sources.find(constructor.__code__)
        stored = dict(copies(source[1])) if source else {}
        for name in list(inspect.signature(constructor).parameters)[1:]:
            # An object of the same name may have been built from the argument, rather than be it.
            alike = [key for key in kept if key.lstrip("_") == name and (not source or isinstance(kept[key], SIMPLE))]
            if key := stored.get(name) if stored.get(name) in kept else next(iter(alike), None):
                found[name] = kept[key]
    return found


def copies(constructor: ast.AST) -> list[tuple[str, str]]:
    """The names in each `self.attribute = parameter`: the parameter's, then the attribute's."""
    pairs: list[tuple[ast.expr, ast.expr | None]] = []
    for node in ast.walk(constructor):
        match node:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                pairs += zip(targets, values, strict=False)
            case ast.Assign(targets=[target, *_], value=value) | ast.AnnAssign(target=target, value=value):
                pairs.append((target, value))
    return [(v.id, t.attr) for t, v in pairs[::-1] if isinstance(t, ast.Attribute) and isinstance(v, ast.Name)]


def prefill(function: FunctionType, arguments: dict[str, Any]) -> None:
    """Turn arguments into defaults. A library's function is not a copy, and is left alone."""
    signature = inspect.signature(function)
    given = {name: value for name, value in arguments.items() if name in signature.parameters}
    if not given or "(copy " not in function.__code__.co_filename:
        return
    set_defaults(function, given)
    shown, by_name = list[inspect.Parameter](), False
    for parameter in signature.parameters.values():
        by_name |= parameter.name in given
        if parameter.kind is not parameter.VAR_POSITIONAL:
            kind = parameter.KEYWORD_ONLY if by_name and parameter.kind is not parameter.VAR_KEYWORD else parameter.kind
            shown.append(parameter.replace(kind=kind, default=given.get(parameter.name, parameter.default)))
    vars(function)["__signature__"] = signature.replace(parameters=shown)


def with_switches(kind: type, switches: dict[str, Any], bound: set[str]) -> type:
    """A subclass that sets them once the constructor has run, and that holds the methods which the class inherits."""

    def build(cls: type, *arguments: Any, **keywords: Any) -> Any:
        instance = type.__call__(cls, *arguments, **keywords)
        for name, value in switches.items():
            object.__setattr__(instance, name, MethodType(value, instance) if name in bound else value)
        return instance

    vars(build)["__signature__"] = inspect.signature(kind.__init__)
    inherited = {n: v for n in dir(kind) if isinstance(v := inspect.getattr_static(kind, n, None), FunctionType)}
    inherited = {name: value for name, value in inherited.items() if not name.startswith("__")}
    meta = type("Switched", (type(kind),), {"__call__": build})
    switched: Any = meta(kind.__name__, (kind,), inherited | {"__module__": kind.__module__, "__slots__": ()})
    del switched.__slots__  # or it would hide the class's own from those who look there for tables
    return switched

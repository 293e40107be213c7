"""The ways in which a planner might be called, likeliest first. The parent keeps the one that its results bear out."""

import ast
import inspect
from collections.abc import Iterable, Iterator
from itertools import islice, product
from numbers import Real
from types import ModuleType
from typing import Any

from ..listing import root_name
from ..rewrite import name_of
from ..roles import role_of
from .describe import unbound
from .find import Piece
from .forms import BERKELEY
from .names import GIVEN, SIZES, role
from .syntax import PRODUCTS, Code, names_in

MAX_BINDINGS = 600
INPUTS = ("v", "q", "policy", "state", "action")
TABLES = ["model", "reward", "v", "policy", "q", "env", "states", "actions"]
SCALARS = ["gamma", "tolerance", "n-states", "n-actions", "sweeps", "state", "action"]
LETTERS = {
    "probability": "p",
    "model": "p",
    "next-state": "n",
    "state": "n",
    "reward": "r",
    "terminals": "d",
    "terminated": "d",
}
AXES = {"state": "s", "action": "a", "next-state": "n"}
# "roles" by slot, such as "call:P" or "self:policy"; "form"; "named": no role was guessed; "plain": nor was the form
Binding = dict[str, Any]


def parameters(function: Any) -> list[inspect.Parameter]:
    found = inspect.signature(function).parameters.values()
    return [p for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name != "self"]


def slots(piece: Piece, namespace: dict[str, Any]) -> dict[str, inspect.Parameter]:
    if piece.owner is None:
        return {f"call:{p.name}": p for p in parameters(namespace[piece.name])}
    kind = namespace[piece.name.partition(".")[0]]
    own = [] if piece.function == "__init__" else parameters(getattr(kind, piece.function))
    return {f"init:{p.name}": p for p in parameters(kind)} | {f"call:{p.name}": p for p in own}


def options(parameter: inspect.Parameter, piece: Piece, has_gamma: bool) -> list[str | None]:
    """The roles that a parameter may have. None leaves it at its default."""
    name, default, code = parameter.name, parameter.default, piece.whole
    kind = role(name)
    if default is not parameter.empty:
        number = isinstance(default, Real) and not isinstance(default, bool)
        if number and kind in (None, "alpha", "lambda", "state") and not has_gamma and 0.5 <= float(default) <= 1:
            return ["gamma", None]
        if kind == "policy" and default is None and "eval" in piece.name.lower():
            return [kind]
        if kind == "quiet" and default is True:
            return [kind]
        is_setting = kind in ("gamma", "tolerance", "sweeps", "n-states", "n-actions")
        wanted = kind in GIVEN and number == is_setting and not isinstance(default, bool | str)
        return [kind] if wanted and not inspect.isfunction(default) else [None]
    if kind in ("env", "model"):
        used = {part.attr for part in code if isinstance(part, ast.Attribute) and name_of(part.value) == name}
        is_object = any(role(attribute) in GIVEN and attribute not in ("T", "values") for attribute in used)
        return (
            ["env"]
            if is_object
            else ["model"]
            if name in code.indexed and kind == "model"
            else [kind, *{"env", "model"} - {kind}]
        )
    if kind in ("v", "q"):
        return [kind, *{"v", "q"} - {kind}]
    if kind in (*GIVEN, *INPUTS, "quiet", "seed", "rng") and not (kind == "state" and name in code.indexed):
        return ["gamma", kind] if name == "delta" else [kind]
    if name in code.counts:
        return ["n-states", "n-actions", "sweeps"]
    is_table = name in code.indexed or any(isinstance(p, ast.Attribute) and name_of(p.value) == name for p in code)
    return [*TABLES] if is_table else [*SCALARS, *TABLES]


def held(piece: Piece, namespace: dict[str, Any]) -> dict[str, list[str | None]]:
    """What it takes from its object or from globals, and must be put there."""
    code = piece.code
    found: dict[str, list[str | None]] = {}
    due = {"n-states", "n-actions"} | ({"model"} - set(map(role, piece.parameters)))  # it has to define these itself
    for name in sorted(code.globals - {name for name in unbound(piece) if role(name) in due}):
        value = namespace.get(name)
        if role(name) in ("env", "model", *SIZES) and not (
            inspect.isroutine(value) or isinstance(value, type | ModuleType)
        ):
            found[f"global:{name}"] = [role(name)]
    given = set(map(role, piece.parameters))
    own = {p.attr for p in code if isinstance(p, ast.Attribute) and name_of(p.value) == "self"} - code.called
    for name in sorted(own) if piece.function != "__init__" else ():
        kind = role(name)
        follows = kind == "policy" and kind not in given and name not in code.stores
        if follows or (kind in ("v", "q") and not code.iterates and not given & {"v", "q"}):
            found[f"self:{name}"] = [kind]
    return found


def assignments(piece: Piece, namespace: dict[str, Any]) -> Iterator[tuple[dict[str, str], bool]]:
    found = slots(piece, namespace)
    has_gamma = "gamma" in piece.whole.roles | {role(p.name) for p in found.values()}
    choices = {slot: options(parameter, piece, has_gamma) for slot, parameter in found.items()}
    known = {kinds[0] for kinds in choices.values() if len(kinds) <= 2}
    guessed = [slot for slot, kinds in choices.items() if len(kinds) > 2]
    choices |= {slot: [kind for kind in choices[slot] if kind not in known] for slot in guessed}
    extra = held(piece, namespace)
    for kinds in islice(product(*choices.values(), *extra.values()), 50_000):
        roles = {slot: kind for slot, kind in zip([*choices, *extra], kinds, strict=True) if kind}
        passed = {roles[slot] for slot in choices if slot in roles}
        distinct = len({roles[slot] for slot in guessed}) == len(guessed)
        takes_model = passed & {"env", "model"} or ("q" in passed and not piece.code.multiplies)
        if distinct and takes_model and not ("action" in passed and "state" not in passed):
            yield roles, not guessed


def unpackings(code: Code) -> list[str]:
    """The orders of an outcome's fields that the code's own names suggest."""
    targets = [part.target for part in code if isinstance(part, ast.For | ast.comprehension)]
    targets += [part.targets[0] for part in code if isinstance(part, ast.Assign)]
    found = []
    for target in (target for target in targets if isinstance(target, ast.Tuple)):
        letters = [LETTERS.get(role(name_of(item)) or "", "?") for item in target.elts]
        missing = [letter for letter in "pnrd" if letter not in letters]
        fields = "".join(missing.pop(0) if letter == "?" and missing else letter for letter in letters)
        if len(set(fields) - {"?"}) == len(fields) and "n" in fields and letters.count("?") < len(letters):
            found.append(fields)
    return found


def model_forms(code: Code, separate: bool, gym: bool) -> list[tuple[str, str, str | None]]:
    """(moves, nest, reward). `separate` says that rewards come in a table of their own."""
    if BERKELEY in code.called:
        return [("list:np", "dict", "san")]
    if gym:
        return [("list:pnrd", "dict", None)]
    named = [("list:" if "p" in fields else "one:") + fields for fields in unpackings(code)]
    if not separate:
        leaves = dict.fromkeys(
            [*(m for m in named if "r" in m), "list:pnrd", "list:pnr", "list:npr", "rows", "rows:rp"]
        )
        return [(moves, nest, None) for nest in ("dict", "list", "flat") for moves in leaves]
    dense = [("dense:" + axes, "dict") for axes in ("san", "asn", "sna", "nsa", "sn")]
    leaves = dict.fromkeys([*named, "map", "list:pn", "list:np", "one:n"])
    nested = [(moves, nest) for nest in ("dict", "flat", "swapped") for moves in leaves]
    pairs = nested + dense if named or "items" in code.called else dense + nested
    return [(*pair, axes) for pair in pairs for axes in reward_axes(pair[0])]


def reward_axes(moves: str) -> list[str]:
    kind, _, axes = moves.partition(":")
    if axes == "sn":
        return ["s", "sn"]
    return list(dict.fromkeys(["sa", axes if kind == "dense" else "san", "s", "n", "as", "san", "sn"]))


def forms(code: Code, roles: dict[str, str], gym: bool) -> Iterator[dict[str, Any]]:
    kinds = set(roles.values())
    asked = kinds | ({role(name) for name in code.attributes} if "env" in kinds else set())
    listed = "states" in asked and not code.counts & {name for name in code.reads if role(name) == "states"}
    labels = ["text"] if BERKELEY in code.called else ["text", "numbers"] if listed and not gym else ["numbers"]
    picks = any(name_of(c.func) == "argmax" and "policy" in map(role, names_in(c)) for c in code.calls)
    asks = any(role(name_of(call.func)) == "policy" and len(call.args) == 2 for call in code.calls)
    policies = (
        ["weights", *["one-hot"] * picks, "actions", "weight-dict", "action-dict", *["action-first"] * asks]
        if "policy" in kinds
        else [None]
    )
    if any(given.arg == "dtype" and name_of(given.value) == "int" for call in code.calls for given in call.keywords):
        policies.sort(key=lambda form: form != "actions")  # probabilities would be cut to 0
    tables = ["array", "dict"] if kinds & {"v", "q"} else ["array"]
    legal = (
        [True, False]
        if any(role_of(name) in ("action-space", "legal-actions") or name == "A" for name in code.indexed)
        else [False]
    )
    models = model_forms(code, "reward" in asked, gym)
    for table, label, each, (moves, nest, reward), policy in product(tables, labels, legal, models, policies):
        if label == "numbers" or (table == "array" and nest != "list" and policy not in ("weight-dict", "action-dict")):
            model = {"moves": moves, "nest": nest, "reward": reward}
            yield model | {"labels": label, "policy": policy, "table": table, "legal": each}


def axes_of(node: ast.AST) -> str:
    """The letters of the indices in `T[s][a, s2]`, with ? for one that says nothing."""
    if not isinstance(node, ast.Subscript):
        return ""
    indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    return axes_of(node.value) + "".join(AXES.get(role(name_of(index)) or "", "?") for index in indices)


def indexings(nodes: Iterable[ast.AST], kind: str) -> set[str]:
    found = {axes_of(node).rstrip("?") for node in nodes if role(root_name(node)) == kind}
    return {axes for axes in found if axes and "?" not in axes}


def spelt_out(code: Code) -> set[tuple[str, str, str | None]]:
    """The forms of model that the code's own indices and names leave no doubt about, as (moves, nest, reward)."""
    moves, rewards = indexings(code, "model"), indexings(code, "reward")
    axes = max(moves, key=len, default="")
    if not all(map(axes.startswith, moves)):
        return set()
    if axes == "sa" and not rewards:
        return {(f"list:{fields}", "dict", None) for fields in unpackings(code) if {"p", "r"} <= set(fields)}
    products = [p for p in code if isinstance(p, ast.BinOp) and isinstance(p.op, ast.Mult | ast.MatMult)]
    factors = [side for product in products for side in (product.left, product.right)]
    factors += [argument for call in code.calls if name_of(call.func) in PRODUCTS for argument in call.args]
    axes += "n" * (axes in indexings(factors, "model") and "n" not in axes)  # a row of probabilities
    if sorted(axes) != sorted("san") or len(rewards) != 1:
        return set()
    indexed = rewards.pop()
    return {(f"dense:{axes}", "dict", reward) for reward in (indexed, axes) if reward.startswith(indexed)}


def bindings(piece: Piece, namespace: dict[str, Any]) -> list[Binding]:
    code = piece.whole
    gym = "P" in code.attributes and bool(code.attributes & {"unwrapped", "observation_space"})
    spelt = spelt_out(code)

    def stream(roles: dict[str, str], named: bool) -> Iterator[Binding]:
        as_named = named and all(role(slot.partition(":")[2]) == kind for slot, kind in roles.items())
        for form in forms(code, roles, gym):
            plain = as_named and (form["moves"], form["nest"], form["reward"]) in spelt
            yield {"roles": roles, "form": form, "named": named, "plain": plain}

    streams = [stream(*assignment) for assignment in islice(assignments(piece, namespace), 60)]
    # The likeliest forms of every assignment come before the rare forms of any.
    ranked = [(rank // 8, n, rank, b) for n, found in enumerate(streams) for rank, b in enumerate(found)]
    return [binding for *_, binding in sorted(ranked, key=lambda item: item[:3])[:MAX_BINDINGS]]

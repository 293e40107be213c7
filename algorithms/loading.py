"""`load_model`: the MDP that a command's MODEL argument names."""

import inspect
import json
import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from .errors import InputError
from .mdp import MDP
from .models import MODELS, with_irrelevant_variable
from .numbers import first_gamma
from .rules import Number


def load_model(
    model: str | os.PathLike[str], gamma: Number = None, exact: bool = False, default_gamma: Number = None
) -> MDP:
    """A built-in such as `cliff` or `corridor:20`, `gym:ID`, or a file. `+irrelevant:N` after any adds a variable.

    γ is `gamma`, or else the model's own, or else `default_gamma`.
    """
    name = os.fspath(model)
    if (noisy := re.fullmatch(r"(.+)\+irrelevant(?::(\d{1,9}))?", name)) and not os.path.isfile(name):
        return with_irrelevant_variable(load_model(noisy[1], gamma, exact, default_gamma), int(noisy[2] or 2))
    family, _, options = name.partition(":")
    if family == "gym":
        return _gym(options, first_gamma(gamma, default_gamma), exact)
    if family in MODELS and isinstance(model, str) and not os.path.isfile(name):
        mdp = _built_in(family, options)
        mdp = mdp.as_exact() if exact else mdp.as_float()
        return mdp if gamma is None else mdp.with_gamma(gamma)
    if not os.path.exists(name):
        hint = "".join(f" Did you mean {close}?" for close in get_close_matches(family, MODELS, 1))
        raise InputError(f"{name!r} is not a file, gym:ID or a built-in model ({', '.join(MODELS)}).{hint}")
    from .model_files import read_model

    return read_model(Path(name), gamma, exact, default_gamma)


def _options(text: str) -> tuple[list[Any], dict[str, Any]]:
    """`20,seed=1` as ([20], {"seed": 1})."""
    pairs = [option.rpartition("=") for option in text.split(",") if option.strip()]
    return [_value(v) for key, _, v in pairs if not key], {key.strip(): _value(v) for key, _, v in pairs if key}


def _value(text: str) -> Any:
    try:
        return json.loads(text.lower())
    except (ValueError, RecursionError):
        return text.strip()


def _built_in(name: str, options: str) -> MDP:
    signature, (ordered, named) = inspect.signature(MODELS[name]), _options(options)
    try:
        if all(type(value) is int for value in signature.bind(*ordered, **named).arguments.values()):
            return MODELS[name](*ordered, **named)
    except TypeError:
        pass
    usage = ",".join(f"{option.name}={option.default}" for option in signature.parameters.values())
    raise InputError(f"{name} takes " + (f"whole numbers, as in {name}:{usage}" if usage else "no options"))


def _gym(text: str, gamma: Number, exact: bool) -> MDP:
    from .gym_import import make

    ordered, named = _options(text.replace(":", ",", 1))
    if len(ordered) != 1:
        raise InputError("write gym:ID, with any options after it, as in gym:FrozenLake-v1:is_slippery=false")
    return MDP.from_gymnasium(make(str(ordered[0]), **named), gamma, exact=exact)

"""The learners that a report compares: each algorithm, with each combination of the options that it has."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from ..algorithms.errors import InputError
from ..algorithms.learners import Algorithm, find_algorithm
from .wording import setting

USUAL = ("td0", "q-learning", "sarsa")
MAX_VARIANTS = 12


@dataclass(frozen=True)
class Variant:
    """`algorithm` and `options` are as for `learn`."""

    label: str
    algorithm: Any
    options: dict[str, Any] = field(default_factory=dict)


def variants(algorithms: Sequence[Any] = (), **options: Any) -> list[Variant]:
    """An option given as a list is run with each of its values; give a table as an array."""
    given = {name: values for name, values in options.items() if values is not None}
    choices = {name: values if isinstance(values, list) else [values] for name, values in given.items()}
    chosen = [find_algorithm(name) for name in ([algorithms] if isinstance(algorithms, str) else algorithms or USUAL)]
    uses = [[name for name in choices if _has(algorithm, name, "policy" in choices)] for algorithm in chosen]
    for name in choices.keys() - {name for used in uses for name in used}:
        raise InputError(f"the option {name!r} is used by none of {', '.join(algorithm.id for algorithm in chosen)}")
    if (total := sum(math.prod(len(choices[name]) for name in used) for used in uses)) > MAX_VARIANTS:
        raise InputError(f"these choices make {total:,} learners, and a report compares at most {MAX_VARIANTS}")
    found: list[Variant] = []
    for algorithm, used in zip(chosen, uses, strict=True):
        for values in product(*(choices[name] for name in used)):
            settings = dict(zip(used, values, strict=True))
            telling = [setting(name, settings[name]) for name in used if len(choices[name]) > 1 or name == "rule"]
            label = algorithm.title + (f" with {', '.join(telling)}" if telling else "")
            label += f" ({len(found) + 1})" * any(label == other.label for other in found)
            found.append(Variant(label, algorithm, settings))
    return found


def _has(algorithm: Algorithm, option: str, policy_given: bool) -> bool:
    if option == "epsilon" and algorithm.learns != "Q*":
        return policy_given  # the uniform policy is the same at any ε
    return option == "episode_limit" or option in algorithm.options

"""What a learner is called, and what its names say it is."""

import re
from typing import Any

from ..catalogue import ALGORITHMS, claimed_by
from ..inside.roles import words
from .layout import Take

# Relatives for which there is no reference: code so named is judged only when asked for by name.
OTHER_METHOD = re.compile(r"plus|approx|linear|deep|dqn|priorit|semi_grad|tile|tree_backup|importance|actor")


def names_of(take: Take, way: dict[str, Any]) -> list[str]:
    """What the code that takes the steps and writes the table is called, from the inside out."""
    writers = [name for writer in take["writers"] for name in writer["names"]]
    return list(dict.fromkeys([*take["names"], *writers, *filter(None, (way.get("class"), way.get("update")))]))


def names_in(label: str) -> list[str]:
    """The parts of `Agent.train` or `train(Agent)`, from the inside out."""
    return re.findall(r"\w+", label)[::-1]


def title_of(take: Take, way: dict[str, Any]) -> str:
    if way["loop"] not in ("file", "own"):
        return way.get("class") or way.get("update") or way["act"]
    inner, place = take["functions"][::-1], take["place"]
    if title := next((name for name in [*inner, *names_of(take, way)] if claimed_by([name], "learner")), None):
        return title if title in inner or not inner or title[0].isupper() else f"{inner[0]}({title})"
    if inner:
        return inner[0]
    return f"the loop in cell {place['cell']}" if place["cell"] else f"the loop at line {place['line']}"


def claim_of(names: list[str]) -> str | None:
    """The first claim, unless a later name narrows it, as a Dyna agent does its own `q_learning_step`."""
    claims = list(filter(None, (claimed_by([name], "learner") for name in names)))
    return next((id for id in claims if id in ALGORITHMS[claims[0]].includes), claims[0]) if claims else None


def is_other_method(names: list[str]) -> bool:
    return any(OTHER_METHOD.search(words(name)) for name in names if name[:1].isupper() or claim_of([name]))

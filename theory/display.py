"""Values of a case as text that can be redone by hand."""

from fractions import Fraction
from typing import Any

import numpy as np

from ..algorithms.mdp import MDP
from .strategies import Step

_LONGEST_FRACTION = 10**12


def show(value: Any) -> str:
    """Models and lists of steps take a line for each row; everything else takes one line."""
    if isinstance(value, MDP):
        return _model(value)
    if isinstance(value, Step):
        return _step(value)
    if isinstance(value, np.ndarray | np.generic):
        return show(value.tolist())
    if isinstance(value, list) and value and isinstance(value[0], Step):
        return "\n".join(map(_step, value))
    if isinstance(value, list | tuple):
        inside = ", ".join(map(show, value))
        return f"[{inside}]" if isinstance(value, list) else f"({inside})"
    if isinstance(value, Fraction) and value.denominator > _LONGEST_FRACTION:
        return f"≈{float(value):.12g}"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _model(mdp: MDP) -> str:
    lines = [f"γ = {show(mdp.gamma)}"]
    for state, action, successor, probability, reward, ends in mdp.rows():
        chance = "" if probability == 1 else f", with probability {show(probability)}"
        lines.append(f"s={state} a={action} → {'end' if ends else f's′={successor}'} r={show(reward)}{chance}")
    return "\n".join(lines)


def _step(step: Step) -> str:
    after = f"s′={step.next_state} " + ("(end)" if step.terminated else f"a′={step.next_action}")
    return f"s={step.state} a={step.action} → {after} r={show(step.reward)}, α = {show(step.alpha)}"

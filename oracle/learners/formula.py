"""For a fault that is in no catalogue: the formula that a one-step learner computes, by least squares."""

from collections.abc import Callable
from contextlib import suppress
from itertools import combinations
from statistics import fmean

from .diagnosis import Evidence
from .recording import Step, Unknown

RIGHT = {
    "td0": "(1−α)·V(s) + α·r + αγ·V(s′)",
    "q-learning": "(1−α)·Q(s,a) + α·r + αγ·max Q(s′,·)",
    "sarsa": "(1−α)·Q(s,a) + α·r + αγ·Q(s′,a′)",
    "expected-sarsa": "(1−α)·Q(s,a) + α·r + αγ·Σ π(a′|s′)·Q(s′,a′)",
}
Feature = Callable[[Step], float]
ON_STATES: dict[str, Feature] = {
    "V(s)": lambda step: step.before.row(step.state)[()],
    "r": lambda step: step.reward,
    "V(s′)": lambda step: step.before.row(step.next_state)[()],
    "1": lambda step: 1.0,
}
ON_ACTIONS: dict[str, Feature] = {
    "Q(s,a)": lambda step: step.before.row(step.state)[step.action],
    "r": lambda step: step.reward,
    "max Q(s′,·)": lambda step: max(step.before.row(step.next_state).values()),
    "Q(s′,a′)": lambda step: step.before.row(step.next_state)[step.next_action or step.action],
    "mean Q(s′,·)": lambda step: fmean(step.before.row(step.next_state).values()),
    "Q(s′,a)": lambda step: step.before.row(step.next_state)[step.action],
    "Q(s,a′)": lambda step: step.before.row(step.state)[step.next_action or step.action],
    "max Q(s,·)": lambda step: max(step.before.row(step.state).values()),
    "1": lambda step: 1.0,
}


def weights(steps: list[Step], features: dict[str, Feature]) -> dict[str, float] | None:
    """The fewest features whose weighted sum is the new value at every step."""
    import numpy as np

    rows, seen = [], []
    for step in steps:
        with suppress(Unknown, KeyError):
            seen.append([*(feature(step) for feature in features.values()), step.after.row(step.state)[step.action]])
            rows.append(step.tolerance)
    data = np.array(seen)
    if len(seen) < 2 * len(features) or not np.isfinite(data).all():
        return None
    for size in range(1, 6):
        for chosen in combinations(range(len(features)), size):
            solution = np.linalg.lstsq(data[:, chosen], data[:, -1])[0]
            if np.abs(data[:, chosen] @ solution - data[:, -1]).max() <= 4 * max(rows):
                return {list(features)[i]: float(weight) for i, weight in zip(chosen, solution, strict=True)}
    return None


def spell(weight: float, alpha: float, gamma: float) -> str:
    """A weight's size in α and γ, followed by its multiplication sign."""
    known = {"": 1, "α": alpha, "(1−α)": 1 - alpha, "(1+α)": 1 + alpha, "γ": gamma, "αγ": alpha * gamma}
    known |= {"(1−α)γ": (1 - alpha) * gamma, "α/γ": alpha / gamma, "γ/α": gamma / alpha, "1/α": 1 / alpha}
    known |= {"(1−γ)": 1 - gamma, "α²": alpha**2, "2α": 2 * alpha, "α(1−γ)": alpha * (1 - gamma)}
    name = next((name for name, value in known.items() if abs(abs(weight) - value) < 1e-5), f"{abs(weight):.4g}")
    return f"{name}·" * bool(name)


def written(found: dict[str, float], alpha: float, gamma: float) -> str:
    terms = [f"{'−' if w < 0 else '+'} {spell(w, alpha, gamma)}{name}".removesuffix("·1") for name, w in found.items()]
    return " ".join(terms).removeprefix("+ ")


def computed(evidence: Evidence, terminal: bool) -> str | None:
    """What the code computes on terminal steps, or on the others."""
    episodes = [episode for recording in evidence.recordings for episode in recording.learning_episodes]
    steps = [step for episode in episodes for step in episode if (step.terminated if terminal else not step.last)]
    features = ON_ACTIONS if evidence.on_actions else ON_STATES
    if terminal:
        features = {name: feature for name, feature in features.items() if "′" not in name}
    found = weights(steps, features)
    alpha, gamma = ((evidence.declared(role) or [float("nan")])[0] or float("nan") for role in ("alpha", "gamma"))
    return written(found, alpha, gamma) if found else None

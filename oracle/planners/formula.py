"""Works out what a wrong backup computes, where no listed slip explains it."""

from collections.abc import Callable
from itertools import combinations

from ..faults.planning import Backup, Term
from .problem import entries
from .results import RIGHT, Result

FEATURES: dict[str, Callable[[Term], float]] = {
    "Σ p·r": lambda t: t.p * t.r,
    "γ·Σ p·V(s′)": lambda t: t.p * t.gamma * t.v,
    "Σ p·V(s′)": lambda t: t.p * t.v,
    "γ·Σ p·r": lambda t: t.p * t.gamma * t.r,
    "Σ r": lambda t: t.r,
    "γ·Σ V(s′)": lambda t: t.gamma * t.v,
    "Σ V(s′)": lambda t: t.v,
    "γ": lambda t: t.p * t.gamma,
    "1": lambda t: t.p,
    "γ·V(s)": lambda t: t.p * t.gamma * t.own,
    "Σ p²·r": lambda t: t.p**2 * t.r,
    "γ·Σ p²·V(s′)": lambda t: t.p**2 * t.gamma * t.v,
    "γ·Σ p·r·V(s′)": lambda t: t.p * t.gamma * t.r * t.v,
    "Σ p·|r|": lambda t: t.p * abs(t.r),
    "Σ p·V(s′)/γ": lambda t: t.p * t.v / t.gamma,
}
RIGHT_FORMULA = "Σ p·r + γ·Σ p·V(s′)"


def formula(results: list[Result]) -> str | None:
    """What it computes where all actions are alike: the fewest features whose weighted sum gives every value."""
    import numpy as np

    features = {name: Backup(share=share) for name, share in FEATURES.items()}
    rows = []
    for result in (result for result in results if result.values and result.finite):
        problem, values = result.problem, result.problem.state_values(RIGHT, result.basis)
        for s in problem.scored:
            own = entries(result.values or [], s, [0])[0]
            rows.append([*(problem.action_values(backup, values, s)[0] for backup in features.values()), own])
    if len(rows) < 12:
        return None
    data, slack = np.array(rows), max(result.allowed for result in results if result.finite)
    for chosen in (chosen for count in (1, 2, 3) for chosen in combinations(range(len(features)), count)):
        weights = np.linalg.lstsq(data[:, chosen], data[:, -1])[0]
        if np.abs(data[:, chosen] @ weights - data[:, -1]).max() <= slack:
            terms = [
                (f"{abs(w):.3g}", "−" if w < 0 else "+", list(features)[n])
                for n, w in zip(chosen, weights, strict=True)
            ]
            spelt = (
                f"{sign} {name if size == '1' else f'{size}·{name}'.removesuffix('·1')}" for size, sign, name in terms
            )
            return " ".join(spelt).removeprefix("+ ") if weights.any() else "0"
    return None

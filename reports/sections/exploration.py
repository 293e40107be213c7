"""Ways of exploring, against the length of a lock."""

from typing import Any

import numpy as np

from ...algorithms.loading import load_model
from ...algorithms.runner import learn
from ..content import Curve, Plot, Section, Table
from ..experiment import Budget
from ..statistics import MEAN_BAND, mean_curve, with_interval
from ..wording import count, figure

LENGTHS = np.arange(2, 19, 2)
MAX_STEPS = 20_000_000
METHODS: dict[str, dict[str, Any]] = {
    "ε-greedy": {"alpha": 1},
    "count bonus": {"alpha": 1, "bonus": "count"},
    "recency bonus": {"alpha": 1, "bonus": "recency"},
    "optimistic start": {"alpha": 1, "epsilon": 0, "q0": "optimistic"},
    "R-max": {"algorithm": "r-max", "known": 1},
}
THEORY = (
    r"Until the first reward every value is 0, so $\varepsilon$-greedy with random ties is a uniform walk, whatever "
    r"$\varepsilon$ is. It needs $n(n+1)$ steps on average to cross a corridor of $n$ cells, and $2^{n+1} - 2$ to open "
    r"a lock in which each wrong action leads back to the start. Bonuses and optimism give value to what is untried, "
    r"and the Bellman backup carries that value to where the agent stands. From $Q_0 = 0$, though, a bonus on the "
    r"reward also makes what has been tried look good, so it can be slower than chance where chance is quick.",
)


def tour(budget: Budget) -> Section:
    lock, corridor = (_times(model, budget) for model in ("combination-lock", "corridor"))
    figures = [
        _plot("lock", "A lock: a wrong move starts again", lock, "2ⁿ⁺¹ − 2", 2.0 ** (LENGTHS + 1) - 2),
        _plot("corridor", "A corridor: a wrong move is one step back", corridor, "n(n+1)", LENGTHS * (LENGTHS + 1)),
    ]
    means = {name: times[:, -1].mean() for name, times in lock.items()}
    best = min(means, key=means.__getitem__)
    answer = (
        f"Opening a lock of length {LENGTHS[-1]} took ε-greedy {figure(means['ε-greedy'])} steps on average, and a "
        f"count bonus {figure(means['count bonus'])}. The quickest was {best}, with {figure(means[best])}."
    )
    cut = sum(int((times >= MAX_STEPS).sum()) for times in (*lock.values(), *corridor.values()))
    findings = [f"{count(cut, 'run')} found nothing in {MAX_STEPS:,} steps, so some means are too low."] * bool(cut)
    rows = [(name, *(with_interval(times[name][:, -1]) for times in (lock, corridor))) for name in METHODS]
    caption = f"Mean steps to the first reward at length {LENGTHS[-1]}, with 95% intervals."
    table = Table("exploration-summary", caption, ("method", "lock", "corridor"), rows)
    return Section("How long does it take to find a hidden reward?", answer, findings, figures, [table], THEORY)


def _times(model: str, budget: Budget) -> dict[str, np.ndarray]:
    """By method, [seed, length]: the steps to the first reward, which ends the episode."""
    how = budget.how | {"seeds": 2 * budget.seeds, "steps": MAX_STEPS, "episodes": 1}
    models = [load_model(f"{model}:{length}") for length in LENGTHS]
    return {
        name: np.stack([learn(mdp, **how, **options).steps[:, -1] for mdp in models], axis=1)
        for name, options in METHODS.items()
    }


def _plot(name: str, title: str, times: dict[str, np.ndarray], formula: str, walk: np.ndarray) -> Plot:
    curves = [mean_curve(method, LENGTHS, found, k) for k, (method, found) in enumerate(times.items())]
    curves.append(Curve(f"uniform walk, {formula}", LENGTHS, walk, "theory"))
    caption = f"Q-learning with α = 1 and ε = 0.1; the optimistic start and R-max act greedily. {MEAN_BAND}"
    y = "steps to the first reward"
    return Plot(f"exploration-{name}", title, caption, "length n", y, curves, "y", (1.5, 1.5e6))

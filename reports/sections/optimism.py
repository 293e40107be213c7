"""Optimistic initial values: coverage and regret against Q₀, and where optimism locks in."""

from typing import Any

import numpy as np

from ...algorithms.loading import load_model
from ...algorithms.mdp import MDP
from ...algorithms.runner import learn
from ...algorithms.runs import Runs
from ..content import Curve, Plot, Section
from ..experiment import Budget
from ..statistics import BAND, median, median_curve, share_curve
from ..wording import count, figure, percent

STARTS = np.array([0, 5, 10, 15, 20, 25, 30, 40, 50, 60, 80, 100])
SHOWN = (0, 25, 50, 100)
STEPS, PULLS = 30_000, 2000
THEORY = (
    r"In a deterministic MDP with $Q_0 \ge Q^*$, greedy Q-learning keeps $Q_t \ge Q^*$. With $\Delta_0 = Q_0 - Q^*$, "
    r"its regret $\sum_t (V^*(S_t) - Q^*(S_t, A_t))$ never exceeds $(1/\alpha + \gamma) \sum_x \Delta_0(x) + \gamma "
    r"\Vert \Delta_0 \Vert_\infty$, so only finitely many of its actions are wrong.",
    r"Noise breaks this. Let one arm pay 1 with probability $3/4$ and the other always $1/2$. With $\alpha = 1/n$ the "
    r"first reward erases $Q_0$, and by gambler's ruin the better arm is dropped for good with probability $1/3$. With "
    r"$\alpha = 1/(n+1)$ the start counts as one sample, and the probability is $3^{1-2Q_0}$: small, but never 0.",
)


def tour(budget: Budget) -> Section:
    grid = load_model("gridworld-5x5")
    how = budget.how | {"steps": STEPS, "checkpoints": np.arange(0, STEPS, STEPS // 100), "alpha": 1, "epsilon": 0}
    runs = {int(start): learn(grid, q0=start, **how) for start in STARTS}
    best = runs[0].reference
    hopeful = STARTS[best.max() <= STARTS]
    bounds = np.array([(1 + grid.gamma) * (q0 - best).sum() + grid.gamma * (q0 - best).max() for q0 in hopeful])
    worst = np.array([runs[start].regret[:, -1].max() for start in hopeful])
    locking = _locking(budget)
    answer = (
        f"Greedy Q-learning tried {percent(median(runs[0].coverage[:, -1]))} of the pairs from Q₀ = 0, and "
        f"{percent(median(runs[hopeful[0]].coverage[:, -1]))} from Q₀ = {hopeful[0]}, just above Q*. Under noise it "
        f"can lock in: with α = 1/n, {percent(locking.curves[0].y[-1])} of the runs from Q₀ = "
        f"{locking.curves[0].x[-1]:g} ended on the worse arm."
    )
    kept = "stayed within" if (worst <= bounds).all() else "broke"
    findings = [
        f"The optimistic runs {kept} the regret bound, reaching at most {percent((worst / bounds).max())} of it."
    ]
    figures = [*_against_start(runs, Curve("bound for Q₀ ≥ Q*", hopeful, bounds, "bound")), _over_time(runs), locking]
    return Section("What does an optimistic start buy?", answer, findings, figures, theory=THEORY)


def _against_start(runs: dict[int, Runs], bound: Curve) -> list[Plot]:
    def final(measure: str) -> np.ndarray:
        return np.stack([getattr(found, measure)[:, -1] for found in runs.values()], axis=1)

    top = float(runs[0].reference.max())
    edge = Curve(f"max Q* = {figure(top)}", np.array([top, top]), np.array([0, 100]), "theory")
    coverage = [median_curve("pairs tried", STARTS, 100 * final("coverage"), 0), edge]
    regret = [median_curve("regret", STARTS, final("regret"), 0), bound]
    caption = f"Greedy Q-learning with α = 1 on the deterministic 5×5 grid, after {count(STEPS, 'step')}. {BAND}"
    x = "initial value Q₀"
    return [
        Plot(
            "optimism-coverage", "Coverage against the initial value", caption, x, "share of the pairs, %", coverage, ""
        ),
        Plot("optimism-regret", "Regret against the initial value", "The same runs.", x, "total regret", regret, "y"),
    ]


def _over_time(runs: dict[int, Runs]) -> Plot:
    curves = [Curve(f"Q₀ = {q}", runs[q].checkpoints, median(runs[q].regret), colour=k) for k, q in enumerate(SHOWN)]
    caption = "Medians of the same runs. A curve is flat once the agent takes optimal actions only."
    return Plot("optimism-time", "Regret as it builds up", caption, "steps", "total regret", curves, "")


def _locking(budget: Budget) -> Plot:
    arms = [("s", "better", "s", 0.75, 1.0), ("s", "better", "s", 0.25, 0.0), ("s", "worse", "s", 1.0, 0.5)]
    bandit, starts = MDP.from_outcomes(arms, 0), np.array([1, 1.5, 2, 2.5, 3])
    how: dict[str, Any] = budget.how | {"seeds": min(150 * budget.seeds, 10**5), "steps": PULLS, "epsilon": 0}
    curves = []
    for k, (alpha, formula, due) in enumerate((("1/n", "1/3", 1 / 3), ("1/(n+1)", "3^(1−2Q₀)", 3 ** (1 - 2 * starts)))):
        tables = np.stack([learn(bandit, alpha=alpha, q0=start, **how).tables[:, 0] for start in starts], axis=1)
        curves.append(share_curve(f"α = {alpha}", starts, tables[..., 0] < tables[..., 1], k))
        curves.append(Curve(f"theory: {formula}", starts, due, "theory", k))
    caption = f"A noisy two-armed bandit: {count(how['seeds'], 'greedy run')} of {PULLS:,} pulls, with 95% intervals."
    y = "share ending on the worse arm"
    return Plot("optimism-lock-in", "Where optimism locks in", caption, "initial value Q₀", y, curves, "", (0, 0.42))

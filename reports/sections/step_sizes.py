"""Step sizes that meet the Robbins–Monro conditions and ones that do not; 1/n as γ nears 1."""

from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from ...algorithms.mdp import MDP
from ...algorithms.schedules import parse_schedule
from ...theory.robbins_monro import Decision, decide, pace
from ..content import Curve, Plot, Section, Table
from ..experiment import ERROR, Budget, Experiment, run
from ..statistics import BAND, median
from ..wording import figure
from .convergence import ABOUT_SMALL, small_model

DEFAULT = "1/(1+(1−γ)n)"
SCHEDULES = (DEFAULT, "1/n^0.7", "1/n", "0.1", "1/√n", "1/n²", "0.5^floor(n/20)")
THEORY = (
    r"If $\sum_n \alpha_n = \infty$ and $\sum_n \alpha_n^2 < \infty$ along each pair's own visits, Q-learning "
    r"converges. A finite first sum freezes the table early. The second condition is only sufficient: a constant step "
    r"leaves noise of variance proportional to $\alpha$, but with bounded rewards $n^{-1/2}$ still converges.",
    r"The conditions say nothing of speed. On one state with reward 0 and $Q_0 = 1$, the step $1/n$ leaves the error "
    r"$\Gamma(n+\gamma) / (\Gamma(\gamma)\, n!)$, which falls like $n^{-(1-\gamma)}$. So the visits needed are "
    r"exponential in the horizon $1/(1-\gamma)$ (Even-Dar and Mansour, 2003).",
)
_ANSWERS = {True: "yes", False: "no", None: "undecided"}


def tour(budget: Budget) -> Section:
    mdp = small_model()
    experiments = [run(f"α = {text}", mdp, "q-learning", budget, epsilon=1, alpha=text) for text in SCHEDULES]
    judged = [(e, decide(e.learner.alpha)) for e in experiments]
    meeting, failing = ([e for e, decision in judged if decision.robbins_monro is meets] for meets in (True, False))
    heights = np.concatenate([e.runs.error[:, -1] for e in experiments] + [experiments[0].runs.error[:, 0]])
    span = (heights.min() / 1.5, heights.max() * 1.5)
    figures = [
        _errors("step-sizes-meeting", "Steps that meet Robbins–Monro", meeting, span),
        _errors("step-sizes-failing", "Steps that do not meet Robbins–Monro", failing, span),
        _self_loop(budget),
        _visits_needed(),
    ]
    best, worst = (pick(meeting, key=lambda e: median(e.final)) for pick in (min, max))
    slow, quick = (pace(parse_schedule(text).bind(gamma=0.99), 0.99) for text in ("1/n", DEFAULT))
    assert slow and quick
    answer = (
        f"Among steps that meet Robbins–Monro, the final error ranged from {figure(median(best.final), 2)} "
        f"({best.label}) to {figure(median(worst.final), 2)} ({worst.label}). At γ = 0.99, cutting an error tenfold "
        f"takes 1/n about {figure(slow.visits, 2)} visits, and {DEFAULT} takes {figure(quick.visits)}."
    )
    return Section("Which step sizes work?", answer, [], figures, [_table(judged)], THEORY)


def _errors(name: str, title: str, experiments: list[Experiment], span: tuple[float, float]) -> Plot:
    curves = [e.curve(k) for k, e in enumerate(experiments)]
    predictions = [curve for e in experiments for curve in e.predicted(f"predicted for {e.label}", in_legend=False)]
    curves += [replace(curve, label="asymptotic prediction", in_legend=True) for curve in predictions[:1]]
    caption = f"Q-learning on {ABOUT_SMALL}, acting uniformly. {BAND}"
    return Plot(name, title, caption, "steps", ERROR, curves + predictions[1:], y_range=span)


def _self_loop(budget: Budget) -> Plot:
    measured, closed = [], []
    for k, gamma in enumerate((0.5, 0.8, 0.9, 0.99)):
        loop = MDP.from_outcomes([("s", "stay", "s", 1.0, 0.0)], gamma)
        runs = run("", loop, "q-learning", replace(budget, seeds=1), alpha="1/n", q0=1).runs
        n = runs.checkpoints
        measured.append(Curve(f"γ = {gamma}", n, runs.error[0], colour=k))
        exact = np.exp(gammaln(n + gamma) - gammaln(gamma) - gammaln(n + 1))
        closed.append(Curve("Γ(n+γ)/(Γ(γ)·n!)", n, exact, "theory", in_legend=k == 0))
    gap = max(np.abs(ran.y / due.y - 1).max() for ran, due in zip(measured, closed, strict=True))
    caption = f"One state, no noise, Q₀ = 1. The runs match the closed form to a relative {figure(gap, 1)}."
    return Plot("step-sizes-harmonic", "α = 1/n as γ nears 1", caption, "visits n", "error", measured + closed)


def _visits_needed() -> Plot:
    horizons, curves = np.array([2, 4, 6, 8, 10, 12, 14, 16, 18, 20]), []
    for k, text in enumerate(SCHEDULES[:3]):
        paces = [pace(parse_schedule(text).bind(gamma=gamma), gamma) for gamma in 1 - 1 / horizons]
        visits = [found.visits if found and found.reached else np.nan for found in paces]
        curves.append(Curve(f"α = {text}", horizons, visits, colour=k))
    caption = "The same state. Computed from the product ∏(1 − (1−γ)α), since no run is this long."
    title = "Visits to cut the error tenfold"
    return Plot("step-sizes-horizon", title, caption, "horizon 1/(1−γ)", "visits", curves, "y")


def _table(judged: list[tuple[Experiment, Decision]]) -> Table:
    rows = [
        (e.label, _ANSWERS[d.sum_diverges], _ANSWERS[d.squares_converge], median(e.final), e.rate and str(e.rate))
        for e, d in judged
    ]
    header = ("step size", "Σα = ∞", "Σα² < ∞", "final median error", "fitted slope")
    return Table("step-sizes-summary", "The sums are decided by proof; the rest is measured.", header, rows)

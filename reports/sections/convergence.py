"""Learners' errors against steps, beside their bounds and predictions."""

from dataclasses import replace

import numpy as np

from ...algorithms.loading import load_model
from ...algorithms.mdp import MDP
from ..content import Curve, Plot, Section
from ..experiment import ERROR, MAX_SEEDS, THEORY, Budget, Experiment, run, summary
from ..statistics import BAND, median
from ..wording import count, figure, listed, slope

SMALL = "random:4,2,4"  # dense, so that every pair is tried often and the late rate shows early
ABOUT_SMALL = "a random MDP with 4 states and 2 actions, at γ = 0.8"


def small_model(suffix: str = "") -> MDP:
    return load_model(SMALL + suffix, 0.8)


def tour(budget: Budget) -> Section:
    mdp, budget = small_model(), replace(budget, seeds=min(2 * budget.seeds, MAX_SEEDS))
    experiments = [
        run("TD(0)", mdp, "td0", budget, bounds=True),
        run("Q-learning", mdp, "q-learning", budget, bounds=True, epsilon=1),
        run("SARSA", mdp, "sarsa", budget, bounds=True, epsilon="1/n^(1/3)"),
    ]
    setting = f"The model is {ABOUT_SMALL}. TD(0) and Q-learning act uniformly at random, while SARSA must grow greedy."
    return compare("Do TD(0), Q-learning and SARSA converge, and how fast?", experiments, setting)


def compare(question: str, experiments: list[Experiment], *setting: str) -> Section:
    figures = [e.plot(f"learning-{k + 1}", k) for k, e in enumerate(experiments)]
    if len(experiments) > 1:
        curves = [e.curve(k) for k, e in enumerate(experiments)]
        figures.insert(
            0, Plot("learning", "The learners side by side", BAND, "steps", ERROR, curves, "xy", _span(curves))
        )
    verdicts = [e.verdict() for e in experiments]
    findings = [*setting, *([" ".join(verdicts)] if max(map(len, verdicts)) < 80 else verdicts)]
    if certified := [e for e in experiments if e.certified and not e.breached]:
        findings.append(f"The certificate held at every step of every run of {listed(e.label for e in certified)}.")
    tables, facts = [summary("learning-summary", experiments)], {"learners": [e.facts() for e in experiments]}
    return Section(question, _answer(experiments), findings, figures, tables, THEORY, facts=facts)


def _span(curves: list[Curve]) -> tuple[float, float] | None:
    """Keeps a learner that blows up, or becomes exact, from flattening all the others."""
    start = max(curve.y[0] for curve in curves)
    heights = np.concatenate([curve.y for curve in curves])
    if not 0 < start < np.inf or 1e-6 * start <= heights.min() <= heights.max() <= 100 * start:
        return None
    return max(heights.min(), 1e-6 * start) / 2, 2 * min(heights.max(), 100 * start)


def _answer(experiments: list[Experiment]) -> str:
    def described(e: Experiment) -> str:
        rate = f", slope {slope(e.rate.slope)}" if e.rate else ""
        return f"{e.label} (error {figure(median(e.final), 2)}{rate})"

    verbs = {"converged": "had converged", "not converged": "had not converged", "diverged": "diverged"}
    groups = {verb: [e for e in experiments if e.status == status] for status, verb in verbs.items()}
    clauses = [
        f"{listed(map(described, group)) if len(experiments) <= 4 else f'{len(group)} of {len(experiments)}'} {verb}"
        for verb, group in groups.items()
        if group
    ]
    broken = " Some runs broke their certificate." if any(e.breached for e in experiments) else ""
    return f"After {count(int(experiments[0].runs.checkpoints[-1]), 'step')}, {'; '.join(clauses)}.{broken}"

"""Irrelevant variables, aggregation, and Baird's divergence."""

import numpy as np

from ...algorithms.generalisation import expected_update_matrix
from ...algorithms.loading import load_model
from ...algorithms.models import BAIRD_FEATURES
from ...algorithms.runner import learn
from ..content import Curve, Plot, Section
from ..experiment import ERROR, Budget, run, summary
from ..statistics import BAND, median, median_curve
from ..wording import figure
from .convergence import ABOUT_SMALL, small_model

LEVELS = (4, 16)
WEIGHTS, ALPHA, STEPS = np.array([1, 1, 1, 1, 1, 1, 10, 1.0]), 0.01, 5000
THEORY = (
    r"A variable with $m$ levels that affects nothing leaves $Q^*$ as it was, but a table has $m$ times the entries "
    r"and learns each from a share $1/m$ of the data. Aggregating the states that differ only in it undoes that. "
    r"Aggregation averages its targets, so it keeps the contraction.",
    r"Other linear features need not. Semi-gradient TD moves its weights on average by $\alpha A w$, with "
    r"$A = \Phi^\top D (\gamma P - I) \Phi$. When the state frequencies $D$ are not those of the policy behind $P$, "
    r"$A$ can have eigenvalues with a positive real part. Then the weights diverge, even though the features can "
    r"represent the true values exactly (Baird, 1995).",
)


def tour(budget: Budget) -> Section:
    most = LEVELS[-1]
    models = {"no extra variable": small_model()} | {f"{m} levels": small_model(f"+irrelevant:{m}") for m in LEVELS}
    experiments = [run(label, mdp, "q-learning", budget, epsilon=1) for label, mdp in models.items()]
    noisy = models[f"{most} levels"]
    experiments.append(run(f"{most} levels, aggregated", noisy, "q-learning", budget, epsilon=1, groups=most))
    curves = [e.curve(k) for k, e in enumerate(experiments)]
    curves += [c for k, e in enumerate(experiments) for c in e.predicted("asymptotic prediction", in_legend=k == 0)]
    caption = f"Q-learning on {ABOUT_SMALL}, with a random variable added to the state. {BAND}"
    irrelevant = Plot("irrelevant-variable", "An irrelevant variable", caption, "steps", ERROR, curves)
    plain, _, bloated, grouped = (median(e.final) for e in experiments)
    star = _baird(budget)
    start, end = star.curves[0].y[[0, -1]]
    answer = (
        f"An irrelevant variable with {most} levels took the final error from {figure(plain, 2)} to "
        f"{figure(bloated, 2)}, and with aggregation it was {figure(grouped, 2)}. On Baird's star, off-policy linear "
        f"TD went from an error of {figure(start)} to {figure(end, 2)} in {STEPS:,} steps."
    )
    table = summary("irrelevant-summary", experiments, "state")
    return Section("What does generalisation gain, and risk?", answer, [], [irrelevant, star], [table], THEORY)


def _baird(budget: Budget) -> Plot:
    star, steps = load_model("baird-star"), np.arange(0, STEPS + 1, STEPS // 40)
    behaviour = np.tile([6 / 7, 1 / 7], (7, 1))  # which makes all states equally frequent
    how = budget.how | {"steps": STEPS, "checkpoints": steps, "alpha": ALPHA, "policy": behaviour}
    ways = {
        "linear, off-policy": {"algorithm": "linear-td", "features": "baird", "weights": WEIGHTS, "target": "solid"},
        "linear, on-policy": {"algorithm": "linear-td", "features": "baird", "weights": WEIGHTS},
    }
    curves = [
        median_curve(label, steps, learn(star, **how, **options).error, colour)
        for colour, (label, options) in zip((1, 0), ways.items(), strict=True)
    ]
    drift = expected_update_matrix(star, BAIRD_FEATURES, np.full(7, star.actions.index("solid")))
    expected = [BAIRD_FEATURES @ np.linalg.matrix_power(np.eye(8) + ALPHA * drift, t) @ WEIGHTS for t in steps]
    curves.append(Curve("expected update", steps, np.abs(expected).max(axis=1), "theory"))
    largest = np.linalg.eigvals(drift).real.max()
    caption = f"TD(0) with α = {ALPHA}. Every true value is 0. Off-policy, A has the eigenvalue {largest:+.4f}. {BAND}"
    return Plot("baird", "Linear TD on Baird's star", caption, "steps", "largest error", curves, "y")

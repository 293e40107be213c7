"""The error that the central limit theorem of stochastic approximation predicts for late steps.

Near its limit the error Δ of a one-step learner is linear, with drift J = γPΠ − I and noise of variance σ² in each
entry. Let an entry be updated in a share μ of the steps, with α = c/n^ω, and let G = diag(c·μ^(1−ω)). Then
Δ ≈ N(0, Σ/t^ω), where AΣ + ΣAᵀ + diag(c²·μ^(1−2ω)·σ²) = 0 and A = GJ, plus I/2 if ω = 1.

It is asymptotic, so it is drawn beside the measurements and never judges them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_continuous_lyapunov

from ..algorithms.learners import ALGORITHMS
from ..algorithms.options import Learner
from ..algorithms.runs import Runs
from ..theory.certificates import noise_values
from ..theory.robbins_monro import power_law

MAX_ENTRIES = 600
_DRAWS = 4000


@dataclass(frozen=True)
class Prediction:
    """The median sup-norm error is size·t^slope."""

    size: float
    slope: float

    def __call__(self, steps: np.ndarray) -> np.ndarray:
        return self.size * np.asarray(steps, float) ** self.slope


def predict(runs: Runs) -> Prediction | str:
    """The prediction, or why there is none. Only the shares μ are taken from the runs."""
    learner, scored = runs.learner, runs.scored.ravel()
    if obstacle := _obstacle(learner):
        return obstacle
    law = power_law(learner.alpha)
    if law is None or not 0.5 < law[1] <= 1:
        return "α is not of the form c/n^ω with ½ < ω ≤ 1"
    share = runs.scored_visits.mean(axis=0) / runs.steps[:, -1].mean()
    if not share.all():
        return "some entries were never updated"
    (c, omega), variance = law, _variance(learner)[scored]
    if variance.max() <= (1e-7 * np.abs(learner.reference).max()) ** 2:
        return "the targets have no noise"
    drift = (c * share ** (1 - omega))[:, None] * _drift(learner) + np.eye(len(share)) * (omega == 1) / 2
    if np.linalg.eigvals(drift).real.max() > -1e-9:
        return "the steps shrink so fast that the initial error outlasts the noise"
    covariance = solve_continuous_lyapunov(drift, -np.diag(c**2 * share ** (1 - 2 * omega) * variance))
    spreads, axes = np.linalg.eigh(covariance)
    draws = np.random.default_rng(0).standard_normal((_DRAWS, len(share))) * np.sqrt(spreads.clip(0)) @ axes.T
    return Prediction(float(np.median(np.abs(draws).max(axis=1))), -omega / 2)


def _obstacle(learner: Learner) -> str | None:
    algorithm = learner.algorithm
    changed = learner.bonus or learner.groups is not None or learner.rule is not algorithm.rule
    if algorithm not in [ALGORITHMS[name] for name in ("td0", "td0-q", "q-learning")] or changed:
        return "it is derived for plain TD(0) and Q-learning"
    if learner.policy is None and (learner.epsilon is None or learner.epsilon.clocks or not learner.epsilon()):
        return "it needs a behaviour that settles and keeps exploring"
    if learner.scored.sum() > MAX_ENTRIES:
        return f"the table has more than {MAX_ENTRIES} entries"
    if algorithm.learns == "Q*" and (learner.optimum.optimal[learner.mdp.reachable].sum(axis=1) > 1).any():
        return "optimal actions tie, so the error is not Gaussian"
    return None


def _variance(learner: Learner) -> np.ndarray:
    parts = noise_values(learner, learner.reference)
    return np.sum([np.bincount(entry, chance * noise**2, learner.q0.size) for entry, chance, noise in parts], axis=0)


def _drift(learner: Learner) -> np.ndarray:
    """J, over the scored entries. Every entry that one of them bootstraps from is scored too."""
    mdp, scored = learner.mdp, learner.scored.ravel()
    policy = learner.optimum.optimal if learner.algorithm.learns == "Q*" else np.asarray(learner.policy)
    weight = mdp.gamma * mdp.probability * ~mdp.terminated
    if learner.on_states:
        links = [(mdp.source, mdp.next_state, weight * policy.ravel()[mdp.pair])]
    else:
        actions = range(mdp.n_actions)
        links = [(mdp.pair, mdp.next_state * mdp.n_actions + a, weight * policy[mdp.next_state, a]) for a in actions]
    place, drift = np.cumsum(scored) - 1, -np.eye(scored.sum())
    for entry, successor, size in links:
        used = scored[entry] & scored[successor]
        np.add.at(drift, (place[entry[used]], place[successor[used]]), size[used])
    return drift

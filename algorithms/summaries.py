"""The figures that `bellcheck run` reports, as plain data."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from .features import feature_matrix
from .generalisation import fitted_value_iteration
from .mdp import MDP
from .options import accuracy, finite, whole
from .runs import Runs, errors
from .solver import solve


def spread(by_seed: np.ndarray) -> dict[str, float | None]:
    """The median, and the seeds at 5% and 95%. What is not finite is None."""
    with np.errstate(all="ignore"):
        values = np.median(by_seed), *np.quantile(by_seed, (0.05, 0.95), method="inverted_cdf")
    return {k: float(v) if np.isfinite(v) else None for k, v in zip(("median", "low", "high"), values, strict=True)}


def summarise(runs: Runs, episodes: int | None = None) -> dict[str, Any]:
    """The end of the runs, which were asked to finish `episodes` episodes if that is given."""
    learner, reward, finished = runs.learner, runs.reward[:, -1], runs.episodes[:, -1]
    measures = {"error": runs.error[:, -1], "rms_error": runs.rms[:, -1], "regret": runs.regret[:, -1]}
    measures |= {"reward": reward, "reward_per_step": reward / runs.steps[:, -1], "coverage": runs.coverage[:, -1]}
    measures |= {"steps_taken": runs.steps[:, -1], "episodes_finished": finished}
    if finished.all():
        measures["reward_per_episode"] = runs.finished_reward / finished
    if learner.limit is not None:
        measures["limit_error"] = runs.error_against(learner.limit)
    troubles = {
        "diverged: their tables are no longer finite.": np.isinf(runs.error[:, -1]),
        "never tried some reachable entry, and the error includes it.": (runs.scored_visits == 0).any(axis=1),
        "ran out of steps before finishing the episodes.": finished < (episodes or 0),
    }
    notes = [f"{which.sum()} of {len(which)} runs {what}" for what, which in troubles.items() if which.any()]
    fields = {"reference": learner.algorithm.learns, "settings": learner.settings(), "notes": notes}
    return fields | {name: spread(by_seed) for name, by_seed in measures.items()}


def summarise_fit(
    mdp: MDP, sweeps: float, progress: Callable[[float, float], None], features: Any = "one-hot", weights: Any = 0
) -> dict[str, Any]:
    """Fitted value iteration after this many sweeps, against V*."""
    features, sweeps = feature_matrix(mdp, features), whole("steps", sweeps, 1, 10**9)
    weights, optimal = finite("weights", weights, features.shape[1:]), solve(mdp, accuracy(mdp)).values
    for done, following in enumerate(islice(fitted_value_iteration(mdp, features, weights), sweeps)):
        settled, weights = (following == weights).all(), following
        if settled or not np.isfinite(weights).all():
            break
        progress(done, sweeps)
    with np.errstate(all="ignore"):
        error, rms = errors((features @ weights)[None], optimal, mdp.reachable)
    notes = ["It diverged: the weights are no longer finite."] * bool(np.isinf(error[0]))
    fields = {"reference": "V*", "settings": {"features": features.shape[1]}, "notes": notes}
    return fields | {"error": spread(error), "rms_error": spread(rms)}

"""What `learn` returns."""

from dataclasses import dataclass

import numpy as np

from .options import Learner


@dataclass(frozen=True, eq=False, repr=False)
class Runs:
    """One run for each seed. Curves are indexed [seed, checkpoint]; tables [seed, s, a], or [seed, s] for V."""

    learner: Learner
    checkpoints: np.ndarray  # in steps; in episodes, if the runs were for a number of those
    reference: np.ndarray
    scored: np.ndarray  # the entries of `reference` over which errors are taken

    error: np.ndarray  # the sup norm; infinite once a table is not finite
    rms: np.ndarray
    reward: np.ndarray  # the undiscounted total so far, without bonuses
    regret: np.ndarray  # Σ V*(s) − Q*(s, a) over the steps so far; NaN if the model has no V*
    coverage: np.ndarray  # the share of the reachable pairs tried so far
    episodes: np.ndarray  # finished so far
    steps: np.ndarray

    tables: np.ndarray
    visits: np.ndarray
    weights: np.ndarray  # [seed, feature], of linear TD
    finished_reward: np.ndarray  # [seed]: the final reward, without that of an episode still under way
    first_reward: np.ndarray  # [seed]: the step of the first reward above 0, or 0 if none came
    episode_lengths: np.ndarray  # [seed, episode] for the first `keep_episodes`; NaN for those not finished
    episode_returns: np.ndarray  # undiscounted

    # [seed, checkpoint, …] with `keep_tables`, and otherwise empty
    table_history: np.ndarray
    visit_history: np.ndarray
    weight_history: np.ndarray
    trajectories: list[np.recarray]  # by seed, with `record`

    def __repr__(self) -> str:
        median = np.median(self.error[:, -1])
        return f"Runs({self.learner.algorithm.title}, {len(self.error)} seeds, median final error {median:.3g})"

    @property
    def scored_visits(self) -> np.ndarray:
        """[seed, entry]: the visits to each scored entry, which for a table of V is a state."""
        return (self.visits.sum(axis=2) if self.learner.on_states else self.visits)[:, self.scored]

    def error_against(self, table: np.ndarray) -> np.ndarray:
        """[seed]: the final sup-norm error against another table, such as `learner.limit`."""
        return errors(self.tables, np.asarray(table, float), self.scored)[0]


def errors(tables: np.ndarray, reference: np.ndarray, scored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sup norm and the root mean square of each table's error."""
    # `compress` keeps each table's entries together, so that the rounding of its sum does not depend on the others.
    sizes = tables.reshape(len(tables), -1).compress(scored.ravel(), axis=1)
    with np.errstate(all="ignore"):
        sizes = np.abs(np.subtract(sizes, reference[scored], out=sizes), out=sizes)
        norms = np.array([sizes.max(axis=1), np.sqrt(np.square(sizes, out=sizes).mean(axis=1))])
    norms[np.isnan(norms)] = np.inf
    return norms[0], norms[1]

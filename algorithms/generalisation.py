"""Planning with a linear approximation V = Φw, in floats or, on an exact MDP, in fractions.

Φ is [state, feature], or a name from `features.py`. `emphasis` weights the states in a fit, equally by default.
Sampled learning with features or groups is `learn(mdp, "linear-td", features=…)` and `learn(…, groups=…)`.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from .bellman import Table, as_table, optimality_v, policy_v
from .errors import InputError
from .features import feature_matrix
from .mdp import MDP


def least_squares(features: Table, targets: Table, emphasis: Table = None) -> np.ndarray:
    """The w that minimises Σ emphasis(s)·(Φw − targets)(s)²; the shortest, if several do."""
    return _fitter(np.asarray(features), emphasis) @ np.asarray(targets)


def fitted_value_iteration(
    mdp: MDP, features: Any, weights: Table = None, emphasis: Table = None, policy: Table = None
) -> Iterator[np.ndarray]:
    """Yields w after each round of w ← fit(TΦw), without end; with a policy, T is that policy's operator.

    It converges if the fit averages its targets, as state aggregation does. With other features it may diverge.
    """
    features = feature_matrix(mdp, features)
    fit, count = _fitter(features, emphasis), features.shape[1]
    current = mdp.zeros(count) if weights is None else as_table(mdp, weights, (count,))
    while True:
        with np.errstate(all="ignore"):
            values = features @ current
            current = fit @ (optimality_v(mdp, values) if policy is None else policy_v(mdp, policy, values))
        yield current


def expected_update_matrix(mdp: MDP, features: Any, policy: Table, emphasis: Table = None) -> np.ndarray:
    """ΦᵀD(γP − I)Φ, which multiplies w in linear TD's mean update. An eigenvalue with a real part above 0 diverges.

    D is the emphasis, scaled to sum to 1: how often each state is updated. P follows the target policy.
    """
    features = feature_matrix(mdp, features)
    shares = as_table(mdp, mdp.zeros(mdp.n_states) + (~mdp.terminal if emphasis is None else emphasis), (mdp.n_states,))
    rewards = policy_v(mdp, policy, mdp.zeros(mdp.n_states))
    drift = np.stack([policy_v(mdp, policy, column) - rewards - column for column in features.T], axis=1)
    return (features.T * shares / shares.sum()) @ drift


def _fitter(features: np.ndarray, emphasis: Table) -> np.ndarray:
    """[feature, state]: the linear map from targets to their least-squares weights."""
    shares = np.ones(len(features), int) if emphasis is None else np.asarray(emphasis)
    if features.ndim != 2 or shares.shape != features.shape[:1] or not (shares >= 0).all():
        raise InputError("a fit needs a matrix of features, and an emphasis of at least 0 for each of its rows")
    if features.dtype != object:
        roots = np.sqrt(shares.astype(float))
        return np.linalg.pinv(features * roots[:, None]) * roots
    from sympy import Matrix

    weighted = features.T * shares
    inverse: Any = Matrix(weighted @ features).pinv()
    return np.array([[Fraction(str(entry)) for entry in row] for row in inverse.tolist()]) @ weighted

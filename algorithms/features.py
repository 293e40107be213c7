"""Ways to describe states more coarsely than one entry each: groups and feature matrices."""

import re
from typing import Any

import numpy as np

from .errors import InputError
from .mdp import MDP
from .models import BAIRD_FEATURES

MAX_ENTRIES = 10**8
NAMED = "one-hot, groups:SIZE, polynomial:DEGREE, baird"


def group_leaders(mdp: MDP, groups: Any) -> np.ndarray:
    """By state, the first state of its group. `groups` is a label for each state, or a size for runs of states.

    Terminal states stay alone, and do not count towards a run.
    """
    acting = np.flatnonzero(~mdp.terminal)
    if isinstance(groups, int | np.integer) and int(groups) > 0:
        labels = np.arange(len(acting)) // min(int(groups), len(acting))
    elif np.shape(groups) == (mdp.n_states,):
        labels = np.asarray(groups).astype(str)[acting]
    else:
        raise InputError(f"groups must be a size above 0, or a label for each of the {mdp.n_states} states")
    _, first, which = np.unique(labels, return_index=True, return_inverse=True)
    leaders = np.arange(mdp.n_states)
    leaders[acting] = acting[first[which]]
    return leaders


def aggregation_features(mdp: MDP, groups: Any) -> np.ndarray:
    """[s, group]: 1 where the state is in the group."""
    leaders = group_leaders(mdp, groups)
    distinct = np.unique(leaders[~mdp.terminal])
    _check_size(mdp, len(distinct))
    return (leaders[:, None] == distinct).astype(int)


def polynomial_features(mdp: MDP, degree: int) -> np.ndarray:
    """[s, k]: xᵏ for k up to the degree, where x runs from −1 to 1 along the states that are not terminal."""
    _check_size(mdp, degree + 1)
    features = np.zeros((mdp.n_states, degree + 1))
    features[~mdp.terminal] = np.vander(np.linspace(-1, 1, (~mdp.terminal).sum()), degree + 1, increasing=True)
    return features


def feature_matrix(mdp: MDP, features: Any) -> np.ndarray:
    """[s, feature] in the model's arithmetic, from a matrix or a name. Rows of terminal states are 0."""
    try:
        matrix = np.asarray(_named(mdp, features) if isinstance(features, str) else features, mdp.reward.dtype)
        finite = np.isfinite(matrix.astype(float)).all()
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError("features must be a matrix of numbers") from None
    if matrix.ndim != 2 or len(matrix) != mdp.n_states or not matrix.size or not finite:
        raise InputError(f"features need a row of finite numbers for each of {mdp.n_states} states, not {matrix.shape}")
    return np.ascontiguousarray(mdp.zeros(matrix.shape) + matrix * ~mdp.terminal[:, None])


def _named(mdp: MDP, name: str) -> np.ndarray:
    if name == "one-hot":
        return aggregation_features(mdp, 1)
    if name == "baird":
        return BAIRD_FEATURES
    if not (match := re.fullmatch(r"(groups|polynomial):(\d{1,9})", name)):
        raise InputError(f"features must be a table or one of {NAMED}, not {name!r}")
    return (aggregation_features if match[1] == "groups" else polynomial_features)(mdp, int(match[2]))


def _check_size(mdp: MDP, features: int) -> None:
    if mdp.n_states * features > MAX_ENTRIES:
        raise InputError(f"{mdp.n_states:,} states × {features:,} features is past the limit of {MAX_ENTRIES:,}")

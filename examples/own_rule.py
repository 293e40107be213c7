"""A researcher's own rules and operator, for `bellcheck verify` and `bellcheck run`."""

import numpy as np
from bellcheck.algorithms import q_from_v
from bellcheck.algorithms.rules import maximum


def blended(estimate, reward, discount, next_values, next_action, alpha):
    """Q-learning, written as a weighted mean. `maximum` is `max` that also takes symbols, so sympy can prove things."""
    return (1 - alpha) * estimate + alpha * (reward + discount * maximum(next_values))


def clipped(estimate, reward, discount, next_values, next_action, alpha):
    """Q-learning with its TD error clipped to ±1, as in DQN. Under skewed noise its limit is not Q*."""
    error = reward + discount * max(next_values) - estimate
    return estimate + alpha * max(-1, min(1, error))


def mellowmax(mdp, q):
    """A soft optimality operator: the log of the mean of exp Q, in place of the maximum."""
    best = q.max(axis=1)
    return q_from_v(mdp, best + np.log(np.exp(q - best[:, None]).mean(axis=1)))

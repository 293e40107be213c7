"""Adapters for bettermdptools, which takes Gymnasium's table of outcomes."""

from bettermdptools.algorithms.planner import Planner


def value_iteration(P, gamma, tol):
    V, _, policy = Planner(P).value_iteration(gamma, theta=tol)
    return V, policy


def vectorized_value_iteration(P, gamma, tol):
    V, _, policy = Planner(P).value_iteration_vectorized(gamma, theta=tol)
    return V, policy


def policy_iteration(P, gamma, tol):
    V, _, policy = Planner(P).policy_iteration(gamma, theta=tol)
    return V, policy

"""Adapters for QuantEcon, which takes R[s, a] and P[s, a, s′]. The cap of 250 is the library's own default."""

from quantecon.markov import DiscreteDP


def value_iteration(P, R, gamma, tol, max_iter=250):
    result = DiscreteDP(R, P, gamma).solve("value_iteration", epsilon=tol, max_iter=max_iter)
    return result.v, result.sigma


def policy_iteration(P, R, gamma):
    result = DiscreteDP(R, P, gamma).solve("policy_iteration")
    return result.v, result.sigma


def modified_policy_iteration(P, R, gamma, tol):
    result = DiscreteDP(R, P, gamma).solve("modified_policy_iteration", epsilon=tol)
    return result.v, result.sigma


def bellman_operator(V, P, R, gamma):
    return DiscreteDP(R, P, gamma).bellman_operator(V)

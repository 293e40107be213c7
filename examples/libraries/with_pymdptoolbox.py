"""Adapters for pymdptoolbox, which takes P[a, s, s′] and R[s, a]."""

from mdptoolbox import mdp


def value_iteration(P, R, gamma, tol):
    solver = mdp.ValueIteration(P, R, gamma, epsilon=tol)
    solver.run()
    return solver.V, solver.policy


def policy_iteration(P, R, gamma):
    solver = mdp.PolicyIteration(P, R, gamma)
    solver.run()
    return solver.V, solver.policy


def modified_policy_iteration(P, R, gamma, tol):
    solver = mdp.PolicyIterationModified(P, R, gamma, epsilon=tol)
    solver.run()
    return solver.V, solver.policy

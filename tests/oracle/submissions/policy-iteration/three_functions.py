import numpy as np


def policy_evaluation(P, nS, nA, policy, gamma=0.9, tol=1e-3):
    value_function = np.zeros(nS)
    while True:
        previous = value_function.copy()
        for s in range(nS):
            value_function[s] = sum(p * (r + gamma * previous[n] * (not t)) for p, n, r, t in P[s][policy[s]])
        if np.max(np.abs(value_function - previous)) < tol:
            return value_function


def policy_improvement(P, nS, nA, value_from_policy, policy, gamma=0.9):
    new_policy = np.zeros(nS, dtype=int)
    for s in range(nS):
        q = np.zeros(nA)
        for a in range(nA):
            for prob, nextstate, reward, terminal in P[s][a]:
                q[a] += prob * (reward + gamma * value_from_policy[nextstate] * (not terminal))
        new_policy[s] = np.argmax(q)
    return new_policy


def policy_iteration(P, nS, nA, gamma=0.9, tol=1e-3):
    policy = np.zeros(nS, dtype=int)
    while True:
        value_function = policy_evaluation(P, nS, nA, policy, gamma, tol)
        improved = policy_improvement(P, nS, nA, value_function, policy, gamma)
        if np.all(improved == policy):
            return value_function, policy
        policy = improved

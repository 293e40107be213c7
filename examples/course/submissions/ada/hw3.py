"""Homework 3: planning and learning."""

import numpy as np
from exploring import epsilon_greedy


def value_iteration(P, n_states, n_actions, gamma, tol=1e-8):
    """Q1. Return V*. P[s][a] lists (probability, next_state, reward, terminated)."""
    V = np.zeros(n_states)
    while True:
        change = 0.0
        for s in range(n_states):
            best = max(
                sum(p * (r + (0 if done else gamma * V[s2])) for p, s2, r, done in P[s][a]) for a in range(n_actions)
            )
            change = max(change, abs(best - V[s]))
            V[s] = best
        if change < tol:
            return V


def q_learning(env, episodes, alpha, gamma, epsilon):
    """Q2. Return the table learnt on a Gymnasium environment."""
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(episodes):
        s, _ = env.reset()
        terminated = truncated = False
        while not (terminated or truncated):
            a = epsilon_greedy(Q[s], epsilon)
            s2, r, terminated, truncated, _ = env.step(a)
            target = r if terminated else r + gamma * Q[s2].max()
            Q[s, a] += alpha * (target - Q[s, a])
            s = s2
    return Q

import numpy as np


def bellman_optimality_update(env, V, s, gamma):
    best = -np.inf
    for a in env.A:
        transitions = env.transitions(s, a)
        value = sum(p * (r + gamma * V[sp]) for sp, r, p in transitions)
        best = max(best, value)
    V[s] = best

import numpy as np


def T_pi(v, policy, P, r, gamma):
    """The Bellman expectation operator. P[a][s][s'], r[s][a]."""
    out = np.zeros_like(v)
    for s in range(len(v)):
        for a in range(len(P)):
            out[s] += policy[s][a] * (r[s][a] + gamma * P[a][s] @ v)
    return out

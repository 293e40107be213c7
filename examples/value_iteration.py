import numpy as np


def value_iteration(P, gamma=0.9, tol=1e-6):
    V = np.zeros(len(P))
    while True:
        Q = np.zeros((len(P), len(P[0])))
        for s, a in np.ndindex(Q.shape):
            for p, s2, r, terminated in P[s][a]:
                Q[s, a] += r + p * gamma * V[s2] * (not terminated)
        if np.abs(Q.max(axis=1) - V).max() < tol:
            return V, Q.argmax(axis=1)
        V = Q.max(axis=1)

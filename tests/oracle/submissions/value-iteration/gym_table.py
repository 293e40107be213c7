import numpy as np


def value_iteration(P, gamma=0.9, tol=1e-8):
    V = np.zeros(len(P))
    while True:
        delta = 0
        for s in P:
            q = np.zeros(len(P[s]))
            for a in P[s]:
                for p, s2, r, done in P[s][a]:
                    q[a] += p * (r + gamma * V[s2] * (not done))
            delta = max(delta, abs(q.max() - V[s]))
            V[s] = q.max()
        if delta < tol:
            break
    policy = np.zeros(len(P), dtype=int)
    for s in P:
        scores = [sum(w * (r + gamma * V[n] * (1 - d)) for w, n, r, d in P[s][a]) for a in P[s]]
        policy[s] = np.argmax(scores)
    return V, policy

import numpy as np
def policy_iteration(P, R, gamma, k=3, tol=1e-8):
    V = np.zeros(len(R))
    idx = np.arange(len(R))
    while True:
        Q = R + gamma * P @ V
        policy = Q.argmax(1)
        if np.abs(Q.max(1) - V).max() < tol:
            return policy, V
        for _ in range(k):
            V = R[idx, policy] + gamma * P[idx, policy] @ V

import numpy as np


def solve_mdp(T, R, discount, epsilon=1e-6, max_iter=1000):
    """T[a, s, s'] and R[s, a], as in the lecture."""
    n_actions, n_states, _ = T.shape
    U = np.zeros(n_states)
    for it in range(max_iter):
        Q = np.stack([R[:, a] + discount * T[a] @ U for a in range(n_actions)], axis=1)
        U_new = Q.max(axis=1)
        if np.linalg.norm(U_new - U) < epsilon:
            break
        U = U_new
    return {"policy": Q.argmax(axis=1), "values": U_new, "iterations": it}

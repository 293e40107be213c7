import numpy as np


def howard(P, R, beta):
    """P[s, a, s'], R[s, a, s']."""
    n = P.shape[0]
    r = (P * R).sum(axis=2)
    sigma = np.zeros(n, dtype=int)
    while True:
        v = np.linalg.solve(np.eye(n) - beta * P[np.arange(n), sigma], r[np.arange(n), sigma])
        improved = np.argmax(r + beta * P @ v, axis=1)
        if np.array_equal(improved, sigma):
            return sigma, v
        sigma = improved

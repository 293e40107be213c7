import numpy as np


def exact_values(P, R, pi, gamma):
    P_pi = np.einsum("sa,sat->st", pi, P)
    r_pi = (pi * R).sum(axis=1)
    return np.linalg.inv(np.eye(len(P)) - gamma * P_pi) @ r_pi

import numpy as np


def bellman_backup(state, action, R, T, gamma, V):
    return R[state, action] + gamma * np.sum(T[state, action] * V)

import numpy as np


def greedy(V, P, R, gamma):
    return np.argmax(R + gamma * np.tensordot(P, V, axes=1), axis=1)

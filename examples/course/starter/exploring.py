"""Given with the homework. There is no need to change it or to hand it in."""

import numpy as np


def epsilon_greedy(values, epsilon):
    if np.random.random() < epsilon:
        return np.random.randint(len(values))
    return int(np.random.choice(np.flatnonzero(values == values.max())))

import numpy as np


def epsilon_greedy(Q, state, epsilon):
    if np.random.uniform() < epsilon:
        return np.random.randint(0, Q.shape[1])
    return np.argmax(Q[state])

import numpy as np


def epsilon_greedy_probabilities(q_values, epsilon):
    probabilities = np.full(len(q_values), epsilon / len(q_values))
    probabilities[np.argmax(q_values)] += 1 - epsilon
    return probabilities

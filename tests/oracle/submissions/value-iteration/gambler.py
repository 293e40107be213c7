import numpy as np


def value_iteration_for_gamblers(p_h, theta=0.0001, discount_factor=1.0):
    rewards = np.zeros(21)
    rewards[20] = 1
    V = np.zeros(21)

    def one_step_lookahead(s):
        stakes = range(1, min(s, 20 - s) + 1)
        return [
            p_h * (rewards[s + a] + V[s + a] * discount_factor) + (1 - p_h) * (rewards[s - a] + V[s - a] * discount_factor)
            for a in stakes
        ]

    while True:
        delta = 0
        for s in range(1, 20):
            best = np.max(one_step_lookahead(s))
            delta = max(delta, np.abs(best - V[s]))
            V[s] = best
        if delta < theta:
            break
    return V


v = value_iteration_for_gamblers(0.4)

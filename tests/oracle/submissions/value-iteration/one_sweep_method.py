import numpy as np
class Planner:
    def __init__(self, env, gamma=0.9):
        self.P, self.gamma = env.unwrapped.P, gamma
        self.values = np.zeros(len(self.P))
    def value_iteration(self):
        self.values = np.array([max(sum(p * (r + self.gamma * self.values[n] * (1 - d)) for p, n, r, d in o) for o in row.values()) for row in self.P.values()])

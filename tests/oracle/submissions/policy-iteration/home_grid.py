import numpy as np
class Grid:
    def __init__(self):
        self.states = [(i, j) for i in range(3) for j in range(3)]
        self.actions = ["U", "D", "L", "R"]
        self.terminal = [(0, 0)]
    def step(self, state, action):
        di, dj = {"U": (-1, 0), "D": (1, 0), "L": (0, -1), "R": (0, 1)}[action]
        nxt = (state[0] + di, state[1] + dj)
        return (nxt if nxt in self.states else state), -1
def policy_evaluation(grid, policy, gamma, theta=1e-6):
    V = {s: 0.0 for s in grid.states}
    while True:
        delta = 0
        for s in grid.states:
            if s not in grid.terminal:
                s2, r = grid.step(s, policy[s])
                delta = max(delta, abs(r + gamma * V[s2] - V[s]))
                V[s] = r + gamma * V[s2]
        if delta < theta:
            return V
def policy_iteration(grid, gamma=0.9):
    policy = {s: "D" for s in grid.states}
    while True:
        V = policy_evaluation(grid, policy, gamma)
        new = {s: max(grid.actions, key=lambda a: grid.step(s, a)[1] + gamma * round(V[grid.step(s, a)[0]], 4)) for s in grid.states}
        if new == policy:
            return policy, V
        policy = new
print(policy_iteration(Grid()))

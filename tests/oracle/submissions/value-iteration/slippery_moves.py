import numpy as np


class Maze:
    ACTIONS = ["up", "right", "down", "left"]

    def __init__(self, size=4, gamma=0.9):
        self.size, self.gamma = size, gamma
        self.goal = (size - 1, size - 1)
        self.V = np.zeros((size, size))
        self.policy = np.full((size, size), "", dtype=object)

    def next_state(self, state, action):
        di, dj = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}[action]
        return min(max(state[0] + di, 0), self.size - 1), min(max(state[1] + dj, 0), self.size - 1)

    def reward(self, state):
        return 10 if state == self.goal else -1

    def q_value(self, state, action):
        total = 0
        for other in self.ACTIONS:
            prob = 0.7 if other == action else 0.1
            s2 = self.next_state(state, other)
            total += prob * (self.reward(s2) + self.gamma * self.V[s2])
        return total

    def value_iteration(self, theta=1e-5):
        while True:
            new_V = self.V.copy()
            for state in np.ndindex(self.size, self.size):
                if state != self.goal:
                    values = [self.q_value(state, a) for a in self.ACTIONS]
                    new_V[state] = max(values)
                    self.policy[state] = self.ACTIONS[int(np.argmax(values))]
            delta = np.abs(new_V - self.V).max()
            self.V = new_V
            if delta < theta:
                break


maze = Maze()
maze.value_iteration()

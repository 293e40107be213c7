import numpy as np

MOVES = {"U": (-1, 0), "D": (1, 0), "L": (0, -1), "R": (0, 1)}
SIDEWAYS = {"U": "LR", "D": "LR", "L": "UD", "R": "UD"}


class GridWorld:
    def __init__(self, noise=0.2):
        self.rows, self.cols, self.noise = 3, 4, noise
        self.walls = {(1, 1)}
        self.exits = {(0, 3): 1.0, (1, 3): -1.0}
        self.states = [(i, j) for i in range(3) for j in range(4) if (i, j) not in self.walls]

    def move(self, cell, direction):
        to = (cell[0] + MOVES[direction][0], cell[1] + MOVES[direction][1])
        return to if to in self.states else cell

    def transitions(self, state, action):
        ways = [(1 - self.noise, action)] + [(self.noise / 2, side) for side in SIDEWAYS[action]]
        return [(p, self.move(state, d), self.exits.get(self.move(state, d), -0.04)) for p, d in ways]


def value_iteration(world, gamma=0.95, theta=1e-6):
    V = np.zeros((world.rows, world.cols))
    policy = {}
    while True:
        delta = 0
        for s in world.states:
            if s in world.exits:
                continue
            q = {a: sum(p * (r + gamma * V[s2]) for p, s2, r in world.transitions(s, a)) for a in MOVES}
            policy[s] = max(q, key=q.get)
            delta = max(delta, abs(max(q.values()) - V[s]))
            V[s] = max(q.values())
        if delta < theta:
            return V, policy


if __name__ == "__main__":
    values, policy = value_iteration(GridWorld())
    print(values.round(2))

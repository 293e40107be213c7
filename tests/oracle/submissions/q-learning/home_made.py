import random
from collections import defaultdict

ALPHA, GAMMA, EPSILON = 0.3, 0.9, 0.2
MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


class Maze:
    def reset(self):
        self.at = (0, 0)
        return self.at

    def step(self, move):
        self.at = tuple(min(2, max(0, x + dx)) for x, dx in zip(self.at, MOVES[move]))
        return self.at, (10 if self.at == (2, 2) else -1), self.at == (2, 2)


def train():
    maze, Q = Maze(), defaultdict(float)
    for _ in range(300):
        state, done = maze.reset(), False
        while not done:
            if random.random() < EPSILON:
                move = random.choice(list(MOVES))
            else:
                move = max(MOVES, key=lambda m: Q[state, m])
            after, reward, done = maze.step(move)
            Q[state, move] += ALPHA * (reward + GAMMA * max(Q[after, m] for m in MOVES) - Q[state, move])
            state = after


if __name__ == "__main__":
    train()

import random


class RandomWalk:
    def reset(self):
        self.state = 3
        return self.state

    def step(self, action):
        self.state += action
        return self.state, float(self.state == 6), self.state in (0, 6)


walk, alpha = RandomWalk(), 0.1
V = [0.0] + [0.5] * 5 + [0.0]
for episode in range(100):
    s, done = walk.reset(), False
    while not done:
        s2, r, done = walk.step(random.choice([-1, 1]))
        V[s] += alpha * (r + V[s2] - V[s])
        s = s2

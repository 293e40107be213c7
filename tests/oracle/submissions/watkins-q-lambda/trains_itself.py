import numpy as np


class WatkinsQLambda:
    def __init__(self, env, alpha=0.1, gamma=0.9, lam=0.8, epsilon=0.3):
        self.env, self.alpha, self.gamma, self.lam, self.epsilon = env, alpha, gamma, lam, epsilon
        self.Q = np.zeros((env.observation_space.n, env.action_space.n))

    def act(self, s):
        return self.env.action_space.sample() if np.random.rand() < self.epsilon else np.argmax(self.Q[s])

    def train(self, episodes=300):
        for _ in range(episodes):
            traces = np.zeros_like(self.Q)
            s, _ = self.env.reset()
            a, done = self.act(s), False
            while not done:
                s2, r, terminated, truncated, _ = self.env.step(a)
                a2, best = self.act(s2), self.Q[s2].max()
                greedy = self.Q[s2, a2] == best
                delta = r + self.gamma * best * (not terminated) - self.Q[s, a]
                traces[s, a] = 1
                self.Q += self.alpha * delta * traces
                traces *= self.gamma * self.lam if greedy else 0
                s, a, done = s2, a2, terminated or truncated

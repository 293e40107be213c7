import gymnasium as gym
import numpy as np


class DPAgent:
    def __init__(self, env, gamma=0.9, theta=1e-6):
        self.model = env.unwrapped.P
        self.n_states, self.n_actions = env.observation_space.n, env.action_space.n
        self.gamma, self.theta = gamma, theta
        self.v = np.zeros(self.n_states)
        self.pi = np.full((self.n_states, self.n_actions), 1 / self.n_actions)

    def q(self, s):
        return np.array([sum(p * (r + self.gamma * self.v[n] * (1 - d)) for p, n, r, d in self.model[s][a]) for a in range(self.n_actions)])

    def policy_evaluation(self):
        while True:
            delta = 0
            for s in range(self.n_states):
                new = self.pi[s] @ self.q(s)
                delta = max(delta, abs(new - self.v[s]))
                self.v[s] = new
            if delta < self.theta:
                break

    def policy_improvement(self):
        stable = True
        for s in range(self.n_states):
            q = self.q(s)
            best = np.isclose(q, q.max(), atol=1e-4)
            if not np.array_equal(best / best.sum(), self.pi[s]):
                stable = False
            self.pi[s] = best / best.sum()
        return stable

    def train(self):
        while True:
            self.policy_evaluation()
            if self.policy_improvement():
                break


agent = DPAgent(gym.make("CliffWalking-v1"))
agent.train()

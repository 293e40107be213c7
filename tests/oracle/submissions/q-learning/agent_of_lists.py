import random


class QLearningAgent:
    def __init__(self, n_states, n_actions, alpha=0.2, gamma=0.9, epsilon=0.1):
        self.q = [[0.0] * n_actions for _ in range(n_states)]
        self.n_actions, self.alpha, self.gamma, self.epsilon = n_actions, alpha, gamma, epsilon

    def act(self, state):
        if random.random() < self.epsilon:
            return random.randrange(self.n_actions)
        return self.q[state].index(max(self.q[state]))

    def update(self, state, action, reward, next_state, done):
        best = float("-inf")
        for value in self.q[next_state]:
            best = max(best, value)
        target = reward + self.gamma * best * (not done)
        self.q[state][action] += self.alpha * (target - self.q[state][action])

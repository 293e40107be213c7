import numpy as np


class QValueIterationAgent:
    def __init__(self, n_states, n_actions, gamma):
        self.gamma = gamma
        self.Q_sa = np.zeros((n_states, n_actions))

    def update(self, s, a, p_sas, r_sas):
        old = self.Q_sa[s, a]
        self.Q_sa[s, a] = np.sum(p_sas * (r_sas + self.gamma * np.max(self.Q_sa, axis=1)))
        return abs(old - self.Q_sa[s, a])


def Q_value_iteration(env, gamma=1.0, threshold=0.001):
    agent = QValueIterationAgent(env.n_states, env.n_actions, gamma)
    max_error = np.inf
    while max_error > threshold:
        max_error = 0
        for s in range(env.n_states):
            for a in range(env.n_actions):
                p_sas, r_sas = env.model(s, a)
                max_error = max(max_error, agent.update(s, a, p_sas, r_sas))
    return agent

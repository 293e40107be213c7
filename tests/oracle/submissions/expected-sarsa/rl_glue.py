import numpy as np
from agent import BaseAgent


class ExpectedSarsaAgent(BaseAgent):
    def agent_init(self, info):
        self.num_actions, self.epsilon = info["num_actions"], info["epsilon"]
        self.step_size, self.discount = info["step_size"], info["discount"]
        self.rand_generator = np.random.RandomState(info["seed"])
        self.q = np.zeros((info["num_states"], self.num_actions))

    def policy(self, state):
        best = self.q[state] == self.q[state].max()
        return self.epsilon / self.num_actions + (1 - self.epsilon) * best / best.sum()

    def agent_start(self, state):
        self.prev_state = state
        self.prev_action = self.rand_generator.choice(self.num_actions, p=self.policy(state))
        return self.prev_action

    def agent_step(self, reward, state):
        expected = self.policy(state) @ self.q[state]
        pair = self.prev_state, self.prev_action
        self.q[pair] += self.step_size * (reward + self.discount * expected - self.q[pair])
        return self.agent_start(state)

    def agent_end(self, reward):
        pair = self.prev_state, self.prev_action
        self.q[pair] += self.step_size * (reward - self.q[pair])

import random

import gym
import matplotlib.pyplot as plt
import numpy as np

env = gym.make("FrozenLake-v0")
qtable = np.zeros((16, 4))
learning_rate = 0.8
discount_rate = 0.95
exploration_rate = 1.0
returns = []

for episode in range(20000):
    state = env.reset()
    for step in range(99):
        if random.uniform(0, 1) > exploration_rate:
            action = np.argmax(qtable[state, :])
        else:
            action = env.action_space.sample()
        new_state, reward, done, info = env.step(action)
        qtable[state, action] = (1 - learning_rate) * qtable[state, action] + learning_rate * (reward + discount_rate * np.max(qtable[new_state, :]))
        state = new_state
        if done:
            break
    returns.append(reward)
    exploration_rate = 0.01 + 0.99 * np.exp(-0.005 * episode)

plt.plot(returns)
plt.show()

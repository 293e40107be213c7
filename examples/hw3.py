"""Homework 3: Q-learning on the frozen lake. It runs, it learns something, and it is wrong."""

import gymnasium as gym
import numpy as np


def q_learning(env, episodes=5000, alpha=0.1, gamma=0.95, epsilon=0.1):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(episodes):
        state, _ = env.reset()
        done = False
        while not done:
            explore = np.random.random() < epsilon
            action = env.action_space.sample() if explore else Q[state].argmax()
            next_state, reward, terminated, truncated, _ = env.step(action)
            target = reward + (0 if terminated else Q[next_state].max())
            Q[state, action] += alpha * (target - Q[state, action])
            state, done = next_state, terminated or truncated
    return Q


if __name__ == "__main__":
    print(q_learning(gym.make("FrozenLake-v1")).round(2))

from collections import defaultdict

import gymnasium as gym
import numpy as np


def play(env, Q, epsilon):
    episode, done = [], False
    state, _ = env.reset()
    while not done:
        action = env.action_space.sample() if np.random.rand() < epsilon else int(np.argmax(Q[state]))
        next_state, reward, terminated, truncated, _ = env.step(action)
        episode.append((state, action, reward))
        state, done = next_state, terminated or truncated
    return episode


def mc_control(env, num_episodes, alpha=0.05, gamma=1.0, epsilon=0.2):
    Q = defaultdict(lambda: np.zeros(env.action_space.n))
    for _ in range(num_episodes):
        G = 0
        for state, action, reward in reversed(play(env, Q, epsilon)):
            G = reward + gamma * G
            Q[state][action] += alpha * (G - Q[state][action])
    return Q


Q = mc_control(gym.make("Blackjack-v1"), 500000)

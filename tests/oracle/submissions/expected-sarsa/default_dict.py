from collections import defaultdict

import numpy as np


def expected_sarsa(env, num_episodes, alpha=0.1, gamma=0.95, epsilon=0.2):
    nA = env.action_space.n
    Q = defaultdict(lambda: np.zeros(nA))
    for _ in range(num_episodes):
        state, done = env.reset(), False
        while not done:
            action = np.random.randint(nA) if np.random.rand() < epsilon else np.argmax(Q[state])
            next_state, reward, done, _ = env.step(action)
            weights = np.full(nA, epsilon / nA)
            weights[np.argmax(Q[next_state])] += 1 - epsilon
            Q[state][action] += alpha * (reward + gamma * np.dot(weights, Q[next_state]) - Q[state][action])
            state = next_state
    return Q

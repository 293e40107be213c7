import numpy as np


def epsilon_greedy(Q, state, epsilon):
    if np.random.rand() < epsilon:
        return np.random.randint(Q.shape[1])
    return np.random.choice(np.flatnonzero(Q[state] == Q[state].max()))


def sarsa(env, episodes, alpha, gamma, epsilon):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(episodes):
        s, _ = env.reset()
        a = epsilon_greedy(Q, s, epsilon)
        done = False
        while not done:
            s2, r, terminated, truncated, _ = env.step(a)
            a2 = epsilon_greedy(Q, s2, epsilon)
            Q[s, a] += alpha * (r + gamma * Q[s2, a2] * (not terminated) - Q[s, a])
            s, a = s2, a2
            done = terminated or truncated
    return Q

import numpy as np


def double_q_learning(env, episodes=300, alpha=0.2, gamma=0.9, epsilon=0.2):
    Q1 = np.zeros((env.observation_space.n, env.action_space.n))
    Q2 = np.zeros_like(Q1)
    for _ in range(episodes):
        s, _ = env.reset()
        done = False
        while not done:
            a = env.action_space.sample() if np.random.rand() < epsilon else np.argmax(Q1[s] + Q2[s])
            s2, r, terminated, truncated, _ = env.step(a)
            A, B = (Q1, Q2) if np.random.rand() < 0.5 else (Q2, Q1)
            A[s, a] += alpha * (r + gamma * B[s2, np.argmax(A[s2])] * (not terminated) - A[s, a])
            s, done = s2, terminated or truncated
    return Q1, Q2

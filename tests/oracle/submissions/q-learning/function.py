import numpy as np


def q_learning(env, episodes=500, alpha=0.1, gamma=0.9, epsilon=0.2):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(episodes):
        s, _ = env.reset()
        while True:
            if np.random.random() < epsilon:
                a = np.random.randint(env.action_space.n)
            else:
                a = np.argmax(Q[s])
            s2, r, terminated, truncated, _ = env.step(a)
            target = r if terminated else r + gamma * np.max(Q[s2])
            Q[s, a] += alpha * (target - Q[s, a])
            s = s2
            if terminated or truncated:
                break
    return Q

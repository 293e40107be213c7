import numpy as np


def sarsa_lambda(env, episodes=300, alpha=0.1, gamma=0.9, lam=0.7, epsilon=0.2):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    E = np.zeros_like(Q)

    def policy(s):
        return env.action_space.sample() if np.random.rand() < epsilon else np.argmax(Q[s])

    for _ in range(episodes):
        E.fill(0)
        s, _ = env.reset()
        a, done = policy(s), False
        while not done:
            s2, r, terminated, truncated, _ = env.step(a)
            a2 = policy(s2)
            delta = r + gamma * Q[s2, a2] * (not terminated) - Q[s, a]
            E[s, a] += 1
            Q += alpha * delta * E
            E *= gamma * lam
            s, a, done = s2, a2, terminated or truncated
    return Q

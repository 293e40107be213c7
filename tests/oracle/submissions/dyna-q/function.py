import random

import numpy as np


def dyna_q(env, episodes=50, planning_steps=5, alpha=0.2, gamma=0.9, epsilon=0.2):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    model = {}
    for _ in range(episodes):
        s, _ = env.reset()
        done = False
        while not done:
            a = env.action_space.sample() if random.random() < epsilon else int(np.argmax(Q[s]))
            s2, r, terminated, truncated, _ = env.step(a)
            Q[s, a] += alpha * (r + gamma * Q[s2].max() * (not terminated) - Q[s, a])
            model[s, a] = r, s2, terminated
            for _ in range(planning_steps):
                (ps, pa), (pr, ps2, ended) = random.choice(list(model.items()))
                Q[ps, pa] += alpha * (pr + gamma * Q[ps2].max() * (not ended) - Q[ps, pa])
            s, done = s2, terminated or truncated
    return Q

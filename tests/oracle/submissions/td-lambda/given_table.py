import numpy as np


def td_lambtha(env, V, policy, lambtha, episodes=5000, max_steps=100, alpha=0.1, gamma=0.99):
    for _ in range(episodes):
        state, _ = env.reset()
        eligibility = np.zeros_like(V)
        for _ in range(max_steps):
            next_state, reward, terminated, truncated, _ = env.step(policy(state))
            delta = reward + gamma * V[next_state] * (not terminated) - V[state]
            eligibility *= gamma * lambtha
            eligibility[state] += 1
            V += alpha * delta * eligibility
            if terminated or truncated:
                break
            state = next_state
    return V

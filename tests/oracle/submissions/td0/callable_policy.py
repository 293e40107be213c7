from collections import defaultdict


def td_prediction(policy, env, num_episodes, alpha=0.1, gamma=0.9):
    V = defaultdict(float)
    for _ in range(num_episodes):
        state, _ = env.reset()
        while True:
            next_state, reward, terminated, truncated, _ = env.step(policy(state))
            V[state] += alpha * (reward + gamma * V[next_state] * (not terminated) - V[state])
            if terminated or truncated:
                break
            state = next_state
    return V

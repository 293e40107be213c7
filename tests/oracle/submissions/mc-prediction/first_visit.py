from collections import defaultdict


def first_visit_mc_prediction(policy, env, num_episodes, gamma=0.9):
    V, returns = defaultdict(float), defaultdict(list)
    for _ in range(num_episodes):
        states, rewards = [], []
        state, done = env.reset(), False
        while not done:
            states.append(state)
            state, reward, done, _ = env.step(policy(state))
            rewards.append(reward)
        G = 0
        for t in reversed(range(len(states))):
            G = rewards[t] + gamma * G
            if states[t] not in states[:t]:
                returns[states[t]].append(G)
                V[states[t]] = sum(returns[states[t]]) / len(returns[states[t]])
    return V

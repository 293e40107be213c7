import gymnasium as gym
import numpy as np

env = gym.make("FrozenLake-v1")
P = env.unwrapped.P
gamma, theta = 0.9, 1e-8
V = np.zeros(16)
policy = np.zeros(16, dtype=int)

stable = False
while not stable:
    while True:
        delta = 0
        for s in range(16):
            v = sum(p * (r + gamma * V[n]) for p, n, r, _ in P[s][policy[s]])
            delta = max(delta, abs(v - V[s]))
            V[s] = v
        if delta < theta:
            break
    stable = True
    for s in range(16):
        q = [sum(prob * (rew + gamma * V[nxt]) for prob, nxt, rew, _ in P[s][a]) for a in range(4)]
        if max(q) > q[policy[s]] + 1e-7:
            policy[s] = np.argmax(q)
            stable = False
print(policy.reshape(4, 4))

import gymnasium as gym
import numpy as np

env = gym.make("FrozenLake-v1", map_name="4x4").unwrapped
nS, nA = env.observation_space.n, env.action_space.n
T = np.zeros((nS, nA, nS))
R = np.zeros((nS, nA))
for s in range(nS):
    for a in range(nA):
        for p, s2, r, _ in env.P[s][a]:
            T[s, a, s2] += p
            R[s, a] += p * r

gamma = 0.95
V = np.zeros(nS)
while True:
    Q = R + gamma * T @ V
    V_new = Q.max(axis=1)
    if np.allclose(V, V_new):
        break
    V = V_new
pi = Q.argmax(axis=1)
print(pi.reshape(4, 4))

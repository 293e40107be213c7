import numpy as np
def step(state, action):
    nxt = min(max(state + action, 0), 5)
    return nxt, -1, nxt == 5
def value_iteration(gamma=0.9, theta=1e-6):
    V = np.zeros(6)
    V[5] = 10
    while True:
        delta = 0
        for s in range(5):
            values = []
            for a in (-1, 1):
                s2, r, done = step(s, a)
                values.append(r + gamma * V[s2])
            delta = max(delta, abs(max(values) - V[s]))
            V[s] = max(values)
        if delta < theta:
            return V
value_iteration()

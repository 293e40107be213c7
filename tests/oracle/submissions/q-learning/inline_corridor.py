import numpy as np

alpha, gamma, epsilon = 0.2, 0.9, 0.3
Q = np.zeros((6, 2))

for episode in range(200):
    state = 0
    while state != 5:
        action = np.random.randint(2) if np.random.rand() < epsilon else np.argmax(Q[state])
        next_state = max(0, state - 1) if action == 0 else state + 1
        reward = 5 if next_state == 5 else -1
        Q[state, action] += alpha * (reward + gamma * np.max(Q[next_state]) - Q[state, action])
        state = next_state

import numpy as np

N = 4
gamma = 1.0
terminal_states = [(0, 0), (N - 1, N - 1)]
actions = [(-1, 0), (1, 0), (0, -1), (0, 1)]


def get_next_state(state, action):
    i, j = state[0] + action[0], state[1] + action[1]
    return (i, j) if 0 <= i < N and 0 <= j < N else state


V = np.zeros((N, N))
while True:
    new_V = np.zeros((N, N))
    for i in range(N):
        for j in range(N):
            if (i, j) in terminal_states:
                continue
            for action in actions:
                new_V[i, j] += 0.25 * (-1 + gamma * V[get_next_state((i, j), action)])
    if np.abs(new_V - V).max() < 1e-4:
        break
    V = new_V
print(V.round(1))

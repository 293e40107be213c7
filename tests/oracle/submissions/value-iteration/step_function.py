import numpy as np

WORLD_SIZE = 5
A_POS, A_PRIME_POS = [0, 1], [4, 1]
B_POS, B_PRIME_POS = [0, 3], [2, 3]
DISCOUNT = 0.9
ACTIONS = [np.array([0, -1]), np.array([-1, 0]), np.array([0, 1]), np.array([1, 0])]


def step(state, action):
    if state == A_POS:
        return A_PRIME_POS, 10
    if state == B_POS:
        return B_PRIME_POS, 5
    x, y = (np.array(state) + action).tolist()
    if x < 0 or x >= WORLD_SIZE or y < 0 or y >= WORLD_SIZE:
        return state, -1.0
    return [x, y], 0


def figure_3_5():
    value = np.zeros((WORLD_SIZE, WORLD_SIZE))
    while True:
        new_value = np.zeros_like(value)
        for i in range(WORLD_SIZE):
            for j in range(WORLD_SIZE):
                values = []
                for action in ACTIONS:
                    (next_i, next_j), reward = step([i, j], action)
                    values.append(reward + DISCOUNT * value[next_i, next_j])
                new_value[i, j] = np.max(values)
        if np.sum(np.abs(new_value - value)) < 1e-4:
            print(np.round(new_value, decimals=2))
            break
        value = new_value


figure_3_5()

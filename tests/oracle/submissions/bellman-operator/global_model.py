import numpy as np

gamma = 0.95
P = np.array([[[0.5, 0.5], [0.0, 1.0]], [[0.2, 0.8], [0.9, 0.1]]])
R = np.array([[5.0, 10.0], [-1.0, -3.0]])


def T(v):
    return (R + gamma * P @ v).max(axis=1)


v = np.zeros(2)
for k in range(500):
    v = T(v)

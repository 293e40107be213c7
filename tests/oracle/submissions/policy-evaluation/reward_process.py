import numpy as np

# The student Markov reward process
P = np.array([[0, 0.5, 0, 0.5, 0], [0, 0, 0.8, 0, 0.2], [0.2, 0, 0, 0, 0.8], [0.1, 0, 0, 0.9, 0], [0, 0, 0, 0, 1]])
R = np.array([-2, -2, 6, -1, 0])
gamma = 0.9
V = np.linalg.solve(np.eye(5) - gamma * P, R)
print(V)

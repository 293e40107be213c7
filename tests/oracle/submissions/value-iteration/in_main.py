import gymnasium as gym
import numpy as np
def main():
    env = gym.make("CliffWalking-v1").unwrapped
    discount = 1.0
    V = np.zeros(48)
    converged = False
    while not converged:
        Q = np.zeros((48, 4))
        for s in range(48):
            for a in range(4):
                p, n, r, done = env.P[s][a][0]
                Q[s, a] = r + (0 if done else discount * V[n])
        converged = np.array_equal(V, Q.max(1))
        V = Q.max(1)
    print(V)
if __name__ == "__main__":
    main()

import numpy as np


def n_step_sarsa(env, n=3, episodes=300, alpha=0.2, gamma=0.9, epsilon=0.2):
    Q = np.zeros((env.observation_space.n, env.action_space.n))

    def policy(s):
        return env.action_space.sample() if np.random.rand() < epsilon else np.argmax(Q[s])

    for _ in range(episodes):
        S = [env.reset()]
        A, R = [policy(S[0])], [0]
        T, t, tau = float("inf"), 0, 0
        while tau != T - 1:
            if t < T:
                s2, r, done, _ = env.step(A[t])
                S.append(s2)
                R.append(r)
                if done:
                    T = t + 1
                else:
                    A.append(policy(s2))
            tau = t - n + 1
            if tau >= 0:
                G = sum(gamma ** (i - tau - 1) * R[i] for i in range(tau + 1, min(tau + n, T) + 1))
                if tau + n < T:
                    G += gamma**n * Q[S[tau + n], A[tau + n]]
                Q[S[tau], A[tau]] += alpha * (G - Q[S[tau], A[tau]])
            t += 1
    return Q

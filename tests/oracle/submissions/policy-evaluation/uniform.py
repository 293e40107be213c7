def iterative_policy_evaluation(env, gamma=0.9, theta=1e-6):
    P = env.unwrapped.P
    V = [0.0] * len(P)
    while True:
        new = [sum(p * (r + gamma * V[n]) / len(P[s]) for a in P[s] for p, n, r, _ in P[s][a]) for s in P]
        if max(abs(x - y) for x, y in zip(new, V)) < theta:
            return new
        V = new

import numpy as np
def bellman_update(env, V, pi, s, gamma):
    v = 0
    for a in env.A:
        for sp, (r, p) in enumerate(env.transitions(s, a)):
            v += pi[s][a] * p * (r + gamma * V[sp])
    V[s] = v
def evaluate_policy(env, V, pi, gamma, theta):
    delta = float('inf')
    while delta > theta:
        delta = 0
        for s in env.S:
            v = V[s]
            bellman_update(env, V, pi, s, gamma)
            delta = max(delta, abs(v - V[s]))
    return V
def q_greedify_policy(env, V, pi, s, gamma):
    G = np.zeros(len(env.A))
    for a in env.A:
        t = env.transitions(s, a)
        G[a] = np.sum(t[:, 1] * (t[:, 0] + gamma * V))
    pi[s] = np.eye(len(env.A))[np.argmax(G)]
def improve_policy(env, V, pi, gamma):
    policy_stable = True
    for s in env.S:
        old = pi[s].copy()
        q_greedify_policy(env, V, pi, s, gamma)
        if not np.array_equal(pi[s], old):
            policy_stable = False
    return pi, policy_stable
def policy_iteration(env, gamma, theta):
    V = np.zeros(len(env.S))
    pi = np.ones((len(env.S), len(env.A))) / len(env.A)
    policy_stable = False
    while not policy_stable:
        V = evaluate_policy(env, V, pi, gamma, theta)
        pi, policy_stable = improve_policy(env, V, pi, gamma)
    return V, pi

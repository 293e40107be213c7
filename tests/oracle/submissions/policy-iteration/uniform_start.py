import numpy as np


def lookahead(env, s, V, gamma):
    return np.array([sum(p * (r + gamma * V[n]) for p, n, r, _ in env.P[s][a]) for a in range(env.nA)])


def policy_eval(policy, env, gamma, theta=1e-5):
    V = np.zeros(env.nS)
    while True:
        new = np.array([policy[s] @ lookahead(env, s, V, gamma) for s in range(env.nS)])
        if np.abs(new - V).max() < theta:
            return new
        V = new


def policy_improvement(env, policy_eval_fn=policy_eval, discount_factor=1.0):
    policy = np.ones([env.nS, env.nA]) / env.nA
    while True:
        V = policy_eval_fn(policy, env, discount_factor)
        policy_stable = True
        for s in range(env.nS):
            best = np.argmax(lookahead(env, s, V, discount_factor))
            if np.argmax(policy[s]) != best:
                policy_stable = False
            policy[s] = np.eye(env.nA)[best]
        if policy_stable:
            return policy, V

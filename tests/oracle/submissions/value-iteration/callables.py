import numpy as np


def value_iteration(env, gamma, theta, max_iterations):
    value = np.zeros(env.n_states, dtype=np.float32)
    for _ in range(max_iterations):
        delta = 0.0
        for s in range(env.n_states):
            v = value[s]
            value[s] = max(
                sum(env.p(ns, s, a) * (env.r(ns, s, a) + gamma * value[ns]) for ns in range(env.n_states))
                for a in range(env.n_actions)
            )
            delta = max(delta, abs(v - value[s]))
        if delta < theta:
            break
    policy = [
        int(np.argmax([sum(env.p(ns, s, a) * (env.r(ns, s, a) + gamma * value[ns]) for ns in range(env.n_states)) for a in range(env.n_actions)]))
        for s in range(env.n_states)
    ]
    return policy, value

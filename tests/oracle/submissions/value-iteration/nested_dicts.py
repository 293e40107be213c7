def value_iteration(states, actions, transition_probs, rewards, gamma=0.9, theta=1e-6):
    V = dict.fromkeys(states, 0)

    def q(s, a):
        return sum(p * (rewards[s][a] + gamma * V[s_next]) for s_next, p in transition_probs[s][a].items())

    while True:
        delta = 0
        for s in states:
            old, V[s] = V[s], max(q(s, a) for a in actions)
            delta = max(delta, abs(old - V[s]))
        if delta < theta:
            return V, {s: max(actions, key=lambda a: q(s, a)) for s in states}

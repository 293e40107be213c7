def bellman_q(Q, mdp, gamma):
    return [
        [sum(p * (r + (0 if end else gamma * max(Q[t]))) for p, t, r, end in mdp[s][a]) for a in range(len(mdp[s]))]
        for s in range(len(mdp))
    ]

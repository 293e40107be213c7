class MDP:
    def __init__(self, transitions, rewards, terminals, gamma=0.9):
        self.transitions, self.rewards, self.terminals, self.gamma = transitions, rewards, terminals, gamma
        self.states = list(transitions)

    def R(self, state):
        return self.rewards[state]

    def T(self, state, action):
        return self.transitions[state][action]

    def actions(self, state):
        return list(self.transitions[state])


def value_iteration(mdp, epsilon=0.001):
    U1 = {s: 0 for s in mdp.states}
    R, T, gamma = mdp.R, mdp.T, mdp.gamma
    while True:
        U = U1.copy()
        delta = 0
        for s in mdp.states:
            U1[s] = R(s) + gamma * max(sum(p * U[s1] for (p, s1) in T(s, a)) for a in mdp.actions(s))
            delta = max(delta, abs(U1[s] - U[s]))
        if delta <= epsilon * (1 - gamma) / gamma:
            return U


def best_policy(mdp, U):
    pi = {}
    for s in mdp.states:
        pi[s] = max(mdp.actions(s), key=lambda a: sum(p * U[s1] for (p, s1) in mdp.T(s, a)))
    return pi

def valueIteration(mdp):
    V = {state: 0. for state in mdp.states()}
    def Q(state, action):
        return sum(prob * (reward + mdp.discount() * V[newState]) for newState, prob, reward in mdp.succProbReward(state, action))
    while True:
        newV = {}
        for state in mdp.states():
            newV[state] = 0. if mdp.isEnd(state) else max(Q(state, action) for action in mdp.actions(state))
        if max(abs(V[state] - newV[state]) for state in mdp.states()) < 1e-10:
            break
        V = newV
    pi = {s: 'none' if mdp.isEnd(s) else max((Q(s, a), a) for a in mdp.actions(s))[1] for s in mdp.states()}
    return V, pi

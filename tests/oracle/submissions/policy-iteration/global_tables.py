import random

GAMMA = 0.9
STATES = ["poor", "fair", "rich"]
ACTIONS = ["save", "spend"]
T = {
    "poor": {"save": {"poor": 0.5, "fair": 0.5}, "spend": {"poor": 1.0}},
    "fair": {"save": {"fair": 0.4, "rich": 0.6}, "spend": {"poor": 0.7, "fair": 0.3}},
    "rich": {"save": {"rich": 1.0}, "spend": {"fair": 0.5, "rich": 0.5}},
}
R = {("poor", "save"): -1, ("poor", "spend"): 0, ("fair", "save"): -1, ("fair", "spend"): 3, ("rich", "save"): 1, ("rich", "spend"): 8}
V = {s: 0 for s in STATES}
policy = {s: random.choice(ACTIONS) for s in STATES}


def expected(s, a):
    return R[(s, a)] + GAMMA * sum(p * V[t] for t, p in T[s][a].items())


def evaluate():
    for _ in range(300):
        for s in STATES:
            V[s] = expected(s, policy[s])


def improve():
    changed = False
    for s in STATES:
        best = max(ACTIONS, key=lambda a: expected(s, a))
        changed |= best != policy[s]
        policy[s] = best
    return changed


def policy_iteration():
    evaluate()
    while improve():
        evaluate()


policy_iteration()
print(policy)

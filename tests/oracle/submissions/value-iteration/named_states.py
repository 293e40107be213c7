# The recycling robot
states = ["high", "low"]
actions = {"high": ["search", "wait"], "low": ["search", "wait", "recharge"]}
dynamics = {
    ("high", "search"): [("high", 0.7, 4), ("low", 0.3, 4)],
    ("high", "wait"): [("high", 1.0, 1)],
    ("low", "search"): [("low", 0.6, 4), ("high", 0.4, -3)],
    ("low", "wait"): [("low", 1.0, 1)],
    ("low", "recharge"): [("high", 1.0, 0)],
}
gamma = 0.9
V = {s: 0.0 for s in states}

for sweep in range(200):
    V = {s: max(sum(p * (r + gamma * V[t]) for t, p, r in dynamics[s, a]) for a in actions[s]) for s in states}

policy = {s: max(actions[s], key=lambda a: sum(p * (r + gamma * V[t]) for t, p, r in dynamics[s, a])) for s in states}
print(V, policy)

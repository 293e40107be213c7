from collections import defaultdict


def evaluate_q(env, policy, gamma=0.9, eps=1e-7):
    """Policy evaluation on Q. policy[s] maps each action to its probability."""
    P = env.unwrapped.P
    Q = defaultdict(float)
    change = 1
    while change > eps:
        change = 0
        for s in P:
            for a in P[s]:
                new = 0
                for p, t, r, done in P[s][a]:
                    ahead = 0 if done else sum(w * Q[t, b] for b, w in policy[t].items())
                    new += p * (r + gamma * ahead)
                change = max(change, abs(new - Q[s, a]))
                Q[s, a] = new
    return Q

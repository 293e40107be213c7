"""Learners in environments of their own making, whose steps, episodes and allowed actions have to be inferred."""

import textwrap

import pytest


def ids(findings):
    return [finding.id for finding in findings]


@pytest.mark.parametrize(("future", "faults"), [("gamma * V[there]", []), ("V[there]", ["missing-discount"])])
def test_a_reward_process_steps_without_an_action(judge, future, faults):
    text = f"""
import random
class Walk:
    def reset(self):
        self.at = 3
        return self.at
    def step(self):
        self.at += random.choice((-1, 1))
        return self.at, float(self.at == 6), self.at in (0, 6)
walk, V, alpha, gamma = Walk(), [0.0] * 7, 0.1, 0.9
for episode in range(100):
    here, over = walk.reset(), False
    while not over:
        there, reward, over = walk.step()
        V[here] += alpha * (reward + {future} - V[here])
        here = there
"""
    (subject,), _ = judge(text, algorithm="td0")
    assert (subject.verdict, ids(subject.faults)) == ("fail" if faults else "pass", faults), subject.reason


CORRIDOR = """
import random
def step(state, action):
    there = min(max(state + (1 if action else -1), 0), 3)
    return there, (4 if there == 3 else -0.5), there == 3
Q, alpha, gamma, lam, epsilon = [[0.0, 0.0] for _ in range(4)], 0.2, 0.9, 0.7, 0.6
def choose(state):
    return random.randrange(2) if random.random() < epsilon else Q[state].index(max(Q[state]))
"""


CAPPED = {
    "mc-control": """
for episode in range(500):
    state, path, G = 0, [], 0
    for t in range(6):
        there, reward, done = step(state, action := choose(state))
        path.append((state, action, reward))
        state = there
        if done:
            break
    for state, action, reward in reversed(path):
        G = reward + gamma * G
        Q[state][action] += alpha * (G - Q[state][action])
""",
    "sarsa-lambda": """
for episode in range(500):
    state, action, traces = 0, choose(0), {}
    for t in range(6):
        there, reward, done = step(state, action)
        then = choose(there)
        delta = reward + gamma * Q[there][then] * (not done) - Q[state][action]
        traces[state, action] = 1
        for s, a in traces:
            Q[s][a] += alpha * delta * traces[s, a]
            traces[s, a] *= gamma * lam
        state, action = there, then
        if done:
            break
""",
}


@pytest.mark.parametrize("algorithm", CAPPED)
def test_an_episode_may_walk_into_a_wall_twice_and_end_where_the_next_begins(judge, algorithm):
    (subject,), _ = judge(CORRIDOR + CAPPED[algorithm], algorithm=algorithm)
    assert subject.verdict == "pass", subject.reason
    (subject,), _ = judge(CORRIDOR + CAPPED[algorithm].replace("+ gamma *", "+"), algorithm=algorithm)
    assert ids(subject.faults) == ["missing-discount"], subject.reason


RING = """
import random
def step(s, a, rng):
    there = (s + a) % 6
    return there, (3 if there == 5 else -1), there == 5
Q = {s: dict.fromkeys([a for a in (-1, 1, 2) if (s + a) % 3], 0.0) for s in range(6)}
alpha, gamma, epsilon = 0.2, 0.9, 0.2
for episode in range(500):
    s, done = 1, False
    while not done:
        a = random.choice(list(Q[s])) if random.random() < epsilon else max(Q[s], key=Q[s].get)
        there, r, done = step(s, a, random)
        Q[s][a] += alpha * (r + gamma * max(Q[there].values()) * (not done) - Q[s][a])
        s = there
"""


@pytest.mark.parametrize(("choice", "faults"), [("max(Q[s], key", []), ("min(Q[s], key", ["not-greedy"])])
def test_an_action_that_a_state_does_not_allow_is_never_its_best(judge, choice, faults):
    (subject,), _ = judge(RING.replace("max(Q[s], key", choice), algorithm="q-learning")
    assert (subject.verdict, ids(subject.faults)) == ("fail" if faults else "pass", faults), subject.reason


@pytest.mark.parametrize(
    ("end", "faults"), [("if done: there = then = None", []), ("if done: break", ["terminal-update-skipped"])]
)
def test_sarsa_on_pairs_that_are_made_when_first_written(judge, end, faults):
    text = f"""
import random
def step(s, a):
    there = max(s + {{"back": -1, "on": 1, "leap": 2}}[a], 0)
    return there, (3 if there > 4 else -1), there > 4
Q, alpha, gamma, epsilon, moves = {{}}, 0.2, 0.9, 0.3, ["back", "on", "leap"]
def choose(s):
    return random.choice(moves) if random.random() < epsilon else max(moves, key=lambda a: Q.get((s, a), 0.0))
for episode in range(500):
    s, a, done = 0, choose(0), False
    while not done:
        there, r, done = step(s, a)
        then = choose(there)
        {end}
        Q[s, a] = (1 - alpha) * Q.get((s, a), 0.0) + alpha * (r + gamma * Q.{{}}((there, then), 0.0))
        s, a = there, then
""".replace("Q.{}", "Q.get" if faults else "Q.setdefault")
    (subject,), _ = judge(text, algorithm="sarsa")
    assert (subject.verdict, ids(subject.faults)) == ("fail" if faults else "pass", faults), subject.reason


def test_inferred_episodes_are_not_held_against_a_loop(judge):
    text = """
import random
def trip():
    s = 0
    while s < 5:
        yield s, random.choice((1, 4)), (s := s + random.choice((1, 2)))
def td_zero(gamma=0.9):
    V, seen = dict.fromkeys(range(5), 5.0), [0] * 5
    for day in range(300):
        for s, r, there in trip():
            seen[s] += 1
            V[s] += (r + gamma * V.get(there, 0.0) - V[s]) / seen[s]
td_zero()
"""
    assert "fail" not in [subject.verdict for subject in judge(text, algorithm="td0")[0]]


BARRED = {
    "expected-sarsa": "(1 - epsilon) * max(ahead) + epsilon * sum(ahead) / len(ahead)",
    "double-q": "Q2[there][max(doors[there], key=Q[there].__getitem__)]",
    "watkins-q-lambda": "max(ahead)",
}


@pytest.mark.parametrize("algorithm", BARRED)
def test_a_target_may_go_by_the_allowed_actions_alone(judge, algorithm):
    text = f"""
import random
doors = {{s: [a for a in range(4) if a != s % 4] for s in range(30)}}
def step(s, a):
    there = min(29, max(0, s + (1, -1, 3, 5)[a]))
    return there, -1 - a, there == 29
Q, Q2 = ([[0.0] * 4 for _ in doors] for _ in range(2))
alpha, gamma, lam, epsilon = 0.2, 0.9, 0.7, 0.3
for episode in range(500):
    s, done, traces = 0, False, {{}}
    while not done:
        top = max(doors[s], key=lambda a: Q[s][a] + Q2[s][a])
        a = random.choice(doors[s]) if random.random() < epsilon else top
        there, r, done = step(s, a)
        if {algorithm == "double-q"} and random.random() < 0.5:
            Q, Q2 = Q2, Q
        if {algorithm != "watkins-q-lambda"} or Q[s][a] < Q[s][top]:
            traces.clear()
        ahead = [Q[there][b] for b in doors[there]]
        delta, traces[s, a] = r + gamma * ({BARRED[algorithm]}) * (not done) - Q[s][a], 1
        for x, u in traces:
            Q[x][u] += alpha * delta * traces[x, u]
            traces[x, u] *= gamma * lam
        s = there
"""
    (subject,), _ = judge(text, algorithm=algorithm)
    assert subject.verdict == "pass", subject.reason
    (subject,), _ = judge(text.replace("r + gamma *", "r +"), algorithm=algorithm)
    assert ids(subject.faults) == ["missing-discount"], subject.reason


def test_an_experiment_may_run_a_task_without_an_end_at_several_discounts(judge):
    text = """
import random
def step(s, a):
    return int(random.random() < 0.1), 1 + s - a
def q_learning(gamma, alpha=0.1):
    Q, s = [[1.0, 0.5], [0.0, 2.0]], 0
    for t in range(100):
        there, r = step(s, a := random.randrange(2))
        Q[s][a] += alpha * (r + gamma * max(Q[there]) - Q[s][a])
        s = there
for rate in (0.5, 0.7, 0.9):
    q_learning(rate)
"""
    assert [subject.verdict for subject in judge(text, algorithm="q-learning")[0]] == ["pass"]


@pytest.mark.parametrize("seed", range(3))
def test_an_evaluation_that_earns_nothing_does_not_count_towards_an_average(judge, seed):
    text = """
import random
def step(s, a):
    return s + 1, float(s == 2 and random.random() < 0.08), s == 2
Q, N, gamma = [[0.0, 0.0] for _ in range(3)], [[0, 0] for _ in range(3)], 0.9
for episode in range(2000):
    path, G = [], 0
    for s in range(3):
        there, r, done = step(s, a := random.randrange(2))
        path.append((s, a, r))
    for s, a, r in path[::-1] if episode % 3 else []:
        G, N[s][a] = r + gamma * G, N[s][a] + 1
        Q[s][a] += (G - Q[s][a]) / N[s][a]
"""
    assert "fail" not in [subject.verdict for subject in judge(text, algorithm="mc-control", seed=seed)[0]]


@pytest.mark.parametrize(("decay", "faults"), [("gamma * lam", []), ("gamma", ["wrong-trace-decay"])])
def test_each_traced_entry_may_have_a_step_size_by_its_own_visits(judge, decay, faults):
    text = (CORRIDOR + "N = [[0, 0] for _ in Q]" + CAPPED["sarsa-lambda"]).replace("Q, alpha,", "Q, _,")
    text = text.replace("alpha * delta", "1 / N[s][a] * delta").replace("gamma * lam", decay)
    text = text.replace("traces[state, action] = 1", "traces[state, action] = 1; N[state][action] += 1")
    (subject,), _ = judge(text, algorithm="sarsa-lambda")
    assert (subject.verdict, ids(subject.faults)) == ("fail" if faults else "pass", faults), subject.reason


def test_an_experiment_may_begin_without_traces(judge):
    body = textwrap.indent(CAPPED["sarsa-lambda"], "    ")
    text = f"{CORRIDOR}\ndef sarsa_lambda(lam):{body}\n[sarsa_lambda(x) for x in (0, 0.5) for repeat in range(2)]"
    assert [subject.verdict for subject in judge(text, algorithm="sarsa-lambda")[0]] == ["pass"]


def test_tables_that_share_a_name_in_turn_are_not_accused(judge):
    text = """
import gymnasium as gym, numpy as np
env, values = gym.make("FrozenLake-v1", is_slippery=False), {g: np.zeros(16) for g in (0.5, 0.9, 0.99)}
for episode in range(400):
    s, done = env.reset()[0], False
    while not done:
        there, r, ended, cut, _ = env.step(np.random.choice(4, p=[0.1, 0.4, 0.4, 0.1]))
        for g, V in values.items():
            V[s] += 0.1 * (r + g * V[there] * (not ended) - V[s])
        s, done = there, ended or cut
"""
    (subject,), _ = judge(text, algorithm="td0")
    assert subject.verdict == "unchecked" and "several tables" in subject.reason


@pytest.mark.parametrize(
    ("future", "faults"), [("gamma * Q[there][then]", []), ("Q[there][then]", ["missing-discount"])]
)
def test_a_step_may_give_only_the_next_cell(judge, future, faults):
    text = f"""
import numpy as np
def step(s, a):
    return min(2, max(0, s[0] + (1, -1, 0, 0)[a])), min(2, max(0, s[1] + (0, 0, 1, -1)[a]))
Q, alpha, gamma = np.zeros((3, 3, 4)), 0.2, 0.9
for episode in range(200):
    s, a = (0, 0), np.random.randint(4)
    while s != (2, 2):
        next_state = step(s, a)
        there, then = next_state, np.random.randint(4)
        Q[s][a] += alpha * (-1 + {future} - Q[s][a])
        s, a = there, then
"""
    (subject,), _ = judge(text, algorithm="sarsa")
    assert (subject.verdict, ids(subject.faults)) == ("fail" if faults else "pass", faults), subject.reason


@pytest.mark.parametrize("row", ["defaultdict(lambda: {})", "[{0}, {0}]"])
def test_two_tables_may_begin_at_different_values(judge, row):
    text = f"""{CORRIDOR}
from collections import defaultdict
Q1, Q2 = defaultdict(lambda: {row.format(1.5)}), defaultdict(lambda: {row.format(2.5)})
for episode in range(500):
    state, done = 0, False
    while not done:
        there, reward, done = step(state, action := random.randrange(2))
        if random.random() < 0.5:
            ahead = Q2[there][max((0, 1), key=Q1[there].__getitem__)]
            Q1[state][action] += alpha * (reward + gamma * ahead * (not done) - Q1[state][action])
        else:
            ahead = Q1[there][max((0, 1), key=Q2[there].__getitem__)]
            Q2[state][action] += alpha * (reward + gamma * ahead * (not done) - Q2[state][action])
        state = there
"""
    (subject,), _ = judge(text, algorithm="double-q")
    assert subject.verdict == "pass", subject.reason

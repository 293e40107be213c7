"""Learners that crash, or learn nothing, when bellcheck calls them: some by their own fault, some by its."""

import pytest

Q, AGENT, SCRIPT = (f"q-learning/{name}.py" for name in ("function", "agent_of_lists", "old_gym_script"))
TABLE, EXPLORE = "np.zeros((env.observation_space.n, env.action_space.n))", "np.random.randint(env.action_space.n)"
TARGET, UPDATE = "target = r if", "Q[s, a] += alpha * (target - Q[s, a])"
CHOICE = (
    "import numpy as np\ndef epsilon_greedy(Q, state, epsilon):\n    return {} if np.random.rand() < epsilon else {}"
)


def before(statement, *lines):
    return statement, "\n            ".join([*lines, statement])


ITS_OWN = {
    "one action too many": (Q, EXPLORE, "np.random.randint(env.action_space.n + 1)", "crash"),
    "a third index": (Q, *before(TARGET, "Q[s, a, s2] = 0"), "crash"),
    "division by a flag": (Q, "r + gamma *", "r + 1 / terminated * gamma *", "crash"),
    "a name set on one branch": (Q, "target = r if terminated else", "if terminated: target =", "crash"),
    "an agent's choice": (AGENT, "randrange(self.n_actions)", "randint(0, self.n_actions)", "crash"),
    "an agent's update": (AGENT, "* (not done)", "/ done", "crash"),
    "NaN first": (AGENT, "best * (not done)", "best * float('inf')", "not-finite"),
    "no step": (SCRIPT, "env.step(", "(", "crash"),
    "an update that stays at 0": (Q, "+= alpha * (target - Q[s, a])", "*= alpha * target", "wrong-update"),
    "a loop that never runs": (
        "mc-prediction/first_visit.py",
        "reversed(range(len(states)))",
        "range(len(states) - 1, -1)",
        "wrong-update",
    ),
}

FOR_ANOTHER_WORLD = {
    "eight actions": (Q, "env.action_space.n", "8"),
    "twenty actions": (Q, "env.action_space.n", "20"),
    "a table of nine actions": (Q, TABLE, "np.random.rand(env.observation_space.n, 9)"),
    "a table of five states": (Q, TABLE, "np.zeros((5, env.action_space.n))"),
    "three probabilities": (Q, EXPLORE, "np.random.choice(env.action_space.n, p=[0.2, 0.3, 0.5])"),
    "actions with a sign": (Q, EXPLORE, "np.random.choice([-1, 0, 1])"),
    "states as pairs": (Q, TABLE, "np.zeros((3, 4, env.action_space.n))"),
    "a goal of its own": (Q, *before(TARGET, "Q[69] = 0")),
    "an assertion on rewards": (Q, *before(TARGET, "assert r <= 0")),
    "a log of rewards": (Q, *before(TARGET, "print({-1: 'step'}[r])")),
    "a rate of wins": (Q, *before(TARGET, "print(epsilon, Q.max(), (r == 20) / (r == -10))")),
    "a branch for each reward": (Q, *before(TARGET, "if r == 0: x = -1", "if r == 1: x = 9", "r = x; del x")),
    "a table of rewards": (Q, *before(TARGET, "r = {-1: 0, -100: -1}[r]")),
    "its own info": (Q, "truncated, _ = env.step(a)", "truncated, extra = env.step(a); r += extra['bonus']"),
    "a count that its loop keeps": (
        AGENT,
        ":\n        if random",
        ":\n        self.t = getattr(self, 't', 0)\n        if 1 / self.t * random",
    ),
    "a step size of 0": (Q, *before(TARGET, "alpha = 0")),
    "rewards of its own": (Q, *before(TARGET, "r = float(s2 == 99)")),
}


@pytest.mark.parametrize(("name", "old", "new", "fault"), ITS_OWN.values(), ids=ITS_OWN)
def test_a_failure_of_its_own_is_a_fault(judged, name, old, new, fault):
    subject = judged(name, old, new)
    assert [finding.id for finding in subject.faults[:1]] == [fault], subject.reason


@pytest.mark.parametrize(("name", "old", "new"), FOR_ANOTHER_WORLD.values(), ids=FOR_ANOTHER_WORLD)
def test_a_failure_that_the_call_may_have_caused_is_none(judged, name, old, new):
    subject = judged(name, old, new)
    assert subject.verdict != "fail", subject.reason


@pytest.mark.parametrize(
    ("explore", "exploit", "fails"),
    [
        ("np.random.randint(6)", "np.argmax(Q[state])", False),
        ("np.random.randint(Q.shape[0])", "np.argmax(Q[:, state])", False),
        ("np.random.randint(len(Q))", "np.argmax([Q[a][state] for a in range(len(Q))])", False),
        ("np.random.randint(len(Q[state]))", "np.argmax(Q[state]) + 1", True),
        ("np.random.randint(len(Q))", "np.argmax(Q[state])", True),
    ],
    ids=["six actions", "actions first", "actions first, in lists", "off by one", "one for each state"],
)
def test_a_choice_of_no_action_is_a_fault_only_if_it_is_none_in_any_world(judge, explore, exploit, fails):
    (subject,), _ = judge(CHOICE.format(explore, exploit), algorithm="epsilon-greedy")
    assert (subject.verdict == "fail") == fails, subject.reason


def test_a_pass_says_that_the_choice_of_action_could_not_be_run(judged):
    subject = judged(AGENT, "random.random() < self.epsilon", "random.random() < self.schedule[0]")
    assert "AttributeError" in next(check.detail for check in subject.checks if check.id == "action-choice")


def test_a_loop_that_builds_its_environment_is_judged_there_if_the_probe_upsets_it(judge):
    text = """
import gymnasium as gym, numpy as np
def q_learning(alpha=0.1, gamma=0.9):
    env, Q = gym.make("CliffWalking-v1"), np.zeros((48, 4))
    while True:
        (s, _), terminated = env.reset(), False
        while not terminated:
            s2, r, terminated, _, _ = env.step(a := env.action_space.sample())
            print({-1: "step", -100: "fall"}[r])
            Q[s, a] += alpha * (r + gamma * Q[s2].max() - Q[s, a])
            s = s2
"""
    (subject,), _ = judge(text, algorithm="q-learning")
    assert subject.verdict == "pass", subject.reason


@pytest.mark.parametrize(
    ("table", "fails"), [("{}", True), ("{(x, y): [0.0] * 4 for x in range(4) for y in range(4)}", False)]
)
def test_a_missing_row_is_a_fault_in_a_table_that_is_filled_as_it_goes(judge, table, fails):
    text = f"""
def q_learning(env, alpha=0.1, gamma=0.9):
    Q = {table}
    while True:
        (s, _), over = env.reset(), False
        while not over:
            row = Q.setdefault(s, [0.0] * env.action_space.n)
            s2, r, over, _, _ = env.step(a := env.action_space.sample())
            row[a] += alpha * (r + gamma * max(Q[s2]) - row[a])
            Q[s], s = row, s2
"""
    (subject,), _ = judge(text, algorithm="q-learning")
    assert (subject.verdict == "fail") == fails, subject.reason


@pytest.mark.parametrize(("imports", "verdict"), [("import numpy as np", "fail"), ("", "unchecked")])
def test_an_undefined_size_is_a_fault_unless_the_file_may_be_cut_from_a_notebook(judge, imports, verdict):
    text = f"{imports}\ndef epsilon_greedy(Q, state, epsilon):\n    return max(range(n_actions), key=Q[state].item)"
    (subject,), _ = judge(text + " if epsilon else 0", algorithm="epsilon-greedy")
    assert subject.verdict == verdict, subject.reason


def test_a_name_whose_import_failed_is_not_misspelt(judged):
    assert judged(Q, "import numpy as np", "from numpy.gone import np").verdict == "unchecked"


def test_what_an_older_numpy_allowed_still_runs(judged):
    assert judged(Q, EXPLORE, "int(np.random.randint(env.action_space.n, size=1))").verdict == "pass"


def test_a_store_that_only_an_older_pandas_made_is_not_accused(judge):
    text = """
import numpy as np, pandas as pd
def q_learning(env, alpha=0.1, gamma=0.9):
    Q = pd.DataFrame(np.zeros((env.observation_space.n, env.action_space.n)))
    while True:
        (s, _), over = env.reset(), False
        while not over:
            a = env.action_space.sample()
            s2, r, terminated, truncated, _ = env.step(a)
            Q[a][s] += alpha * (r + gamma * Q.loc[s2].max() - Q[a][s])
            s, over = s2, terminated or truncated
"""
    (subject,), _ = judge(text, algorithm="q-learning")
    assert subject.verdict != "fail", subject.reason

"""Learners as students write them: the right ones pass, and a small change to one is caught, named and located."""

import re
import textwrap
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import pytest
from bellcheck.oracle.catalogue import ALGORITHMS
from bellcheck.oracle.course import Course
from bellcheck.oracle.files import check_file
from bellcheck.oracle.learners.layout import Layout
from bellcheck.oracle.learners.recording import blanks
from bellcheck.oracle.learners.reshaping import bonuses

SUBMISSIONS = Path(__file__).with_name("submissions")
LEARNERS = [id for id, algorithm in ALGORITHMS.items() if algorithm.family == "learner"]
RIGHT = sorted(f"{id}/{path.name}" for id in LEARNERS for path in (SUBMISSIONS / id).glob("*.*py*"))
Q, SCRIPT, AGENT = (f"q-learning/{name}.py" for name in ("function", "old_gym_script", "agent_of_lists"))
SARSA, TRACES = "sarsa/function.py", "sarsa-lambda/accumulating.py"
MC = "mc-prediction/first_visit.py"
LAST_STEP = "            target = r if"

# The file, a text in it, what replaces that, the fault, and the lines at which it may fairly be placed.
WRONG = [
    (Q, "gamma * np.max", "np.max", "missing-discount", {14, 15}),
    (Q, "r + gamma * np.max(Q[s2])", "gamma * (r + np.max(Q[s2]))", "misplaced-discount", {14, 15}),
    (Q, "(target - Q[s, a])", "target", "estimate-not-subtracted", {15}),
    (Q, "alpha * (target - Q[s, a])", "alpha * target - Q[s, a]", "misplaced-step-size", {15}),
    (Q, "Q[s, a] +=", "Q[s, a] -=", "wrong-error-sign", {15}),
    (Q, "np.max(Q[s2])", "np.argmax(Q[s2])", "argmax-as-value", {14}),
    (Q, "np.max(Q[s2])", "np.max(Q[s])", "wrong-bootstrap-state", {14}),
    (Q, "np.max(Q[s2])", "np.max(Q[:, a])", "max-over-wrong-set", {14}),
    (AGENT, 'float("-inf")', "0", "max-starts-at-zero", {15, 17, 19}),
    (SARSA, "Q[s2, a2]", "Q[s2].max()", "wrong-algorithm", {19}),
    (SARSA, "s, a = s2, a2", "s, a = s2, epsilon_greedy(Q, s2, epsilon)", "next-action-not-taken", {14, 18, 19, 20}),
    ("expected-sarsa/default_dict.py", "+= 1 - epsilon", "= 1 - epsilon", "wrong-expectation", {14, 15, 16}),
    (Q, "s = s2", "pass", "state-not-advanced", {13, 15}),
    (Q, "env.action_space.n))", "env.action_space.n), dtype=int)", "integer-table", {5}),
    (AGENT, " for _ in range(n_states)]", "] * n_states", "shared-rows", {6}),
    (Q, "+= alpha *", "+= 0.1 *", "parameter-ignored", {4, 15}),
    (SCRIPT, "np.zeros((16, 4))", "np.ones((16, 4))", "bootstrap-past-terminal", {22}),
    (Q, "r if terminated else", "r if terminated or truncated else", "truncation-as-terminal", {14}),
    (Q, LAST_STEP, f"            if terminated: break\n{LAST_STEP}", "terminal-update-skipped", {14}),
    ("expected-sarsa/rl_glue.py", "* expected", "* expected * 0.5", "wrong-update", {24}),
    (
        Q,
        "        s, _ = env.reset()",
        "        s = env.reset()[0] if _ == 0 else (env.reset(), s)[1]",
        "episode-boundary-leak",
        {7, 15},
    ),
    (Q, "random() < epsilon", "random() > epsilon", "epsilon-inverted", {9}),
    (Q, "randint(env.action_space.n)", "randint(env.action_space.n - 1)", "action-never-explored", {10}),
    (Q, "random() < epsilon", "randn() < epsilon", "wrong-exploration-rate", {9}),
    ("epsilon-greedy/action.py", "< epsilon", "!= epsilon", "wrong-exploration-rate", {5}),
    (Q, "randint(env.action_space.n)", "randint(1)", "action-never-explored", {10}),
    (Q, "np.argmax(Q[s])", "np.argmax(Q[s][::-1])", "not-greedy", {12}),
    (Q, "np.argmax(Q[s])", "np.random.choice(np.argsort(Q[s])[:-1])", "not-greedy", {12}),
    (Q, "np.argmax(Q[s])", "np.random.choice(np.flatnonzero(Q[s] <= Q[s].max()))", "not-greedy", {12}),
    (Q, "random() < epsilon", "random() > epsilon or (n := locals().get('n', 0) + 1) < 200", "epsilon-inverted", {9}),
    (Q, "np.argmax(Q[s])", "np.argmin(Q[s]) if np.count_nonzero(Q) > 13 else np.random.randint(4)", "not-greedy", {12}),
    (Q, "np.argmax(Q[s])", "np.argmin(Q[s])", "not-greedy", {12}),
    ("epsilon-greedy/action.py", "< epsilon", "> epsilon", "epsilon-inverted", {5}),
    (TRACES, "E.fill(0)", "pass", "trace-not-reset", {6, 19, 20, 21}),
    (TRACES, "E *= gamma * lam", "E *= lam", "wrong-trace-decay", {21}),
    ("watkins-q-lambda/trains_itself.py", " if greedy else 0", "", "wrong-trace-cut", {23, 24}),
    ("n-step-sarsa/textbook.py", "gamma**n", "gamma ** (n - 1)", "wrong-n-step-window", {27, 28}),
    ("double-q/two_tables.py", "gamma * B[", "gamma * A[", "double-q-same-table", {14}),
    ("dyna-q/function.py", "(pr + gamma", "(r + gamma", "wrong-planning-update", {19}),
    ("dyna-q/function.py", "Q[s, a] += alpha *", "unused = alpha *", "wrong-update", {15, 19}),
    ("mc-prediction/first_visit.py", "states[:t]", "states[t + 1 :]", "wrong-visit", {16, 18}),
    ("td0/callable_policy.py", "gamma * V[next_state]", "V[next_state]", "missing-discount", {10}),
    ("q-learning/berkeley.py", "self.discount * ", "", "missing-discount", {30, 31}),
    (Q, "np.max(Q[s2])", "np.max(Q[s2]) * np.inf", "not-finite", {14, 15}),
    (Q, "gamma * np.max", "gama * np.max", "crash", {14}),
]


def read(name):
    return (SUBMISSIONS / name).read_text(encoding="utf-8")


def ids(findings):
    return [finding.id for finding in findings]


def test_every_learner_has_a_right_file():
    assert {name.partition("/")[0] for name in RIGHT} == set(LEARNERS)


@pytest.mark.parametrize("name", RIGHT)
def test_right_learners_pass(judged, name):
    subject = judged(name)
    assert subject.verdict == "pass", subject.reason
    assert any(check.cases for check in subject.checks)


@pytest.mark.parametrize(("name", "old", "new", "fault", "lines"), WRONG, ids=[case[3] for case in WRONG])
def test_a_fault_is_named_and_located(judged, name, old, new, fault, lines):
    subject = judged(name, old, new)
    assert (subject.verdict, ids(subject.faults)) == ("fail", [fault]), subject.reason
    assert subject.faults[0].line in lines


def test_a_fault_in_a_notebook_is_placed_in_its_cell(judged):
    (fault,) = judged("q-learning/cells.ipynb", "Q[s2].max()", "Q[s].max()").faults
    assert (fault.id, fault.cell, fault.line) == ("wrong-bootstrap-state", 4, 8)


@pytest.mark.parametrize(
    ("name", "old", "new", "note"),
    [
        (SCRIPT, "", "", "needs-zero-terminal-rows"),
        ("td0/random_walk.py", "", "", "needs-its-own-setting"),
        (Q, LAST_STEP, f"            r = -1 if terminated and r == 0 else r\n{LAST_STEP}", "reshapes-rewards"),
        (Q, "", "", "no-convergence-guarantee"),
    ],
    ids=["terminal-rows", "own-setting", "rewards", "convergence"],
)
def test_a_note_goes_with_a_pass(judged, name, old, new, note):
    subject = judged(name, old, new)
    assert subject.verdict == "pass", subject.reason
    assert note in ids(subject.findings)


def test_the_counterexample_is_small_and_can_be_redone_by_hand(judged):
    subject = judged("q-learning/one_update.py", "gamma * future", "future", shrink=True)
    case = subject.counterexample.data
    assert "γ" in subject.faults[0].message
    assert len(case["transitions"]) <= 3
    alpha, gamma = (Fraction(re.search(rf"{name} = ([\d./]*\d)", subject.counterexample.title)[1]) for name in "αγ")
    table = {}
    for s, a, r, s2, terminated, _ in case["transitions"]:
        future = 0 if terminated else max([0, *(value for (state, _), value in table.items() if state == s2)])
        old = table.get((s, a), 0)
        table[s, a] = old + alpha * (r + gamma * future - old)
    assert case["expected"] == pytest.approx(table[s, a])
    assert case["got"] != pytest.approx(case["expected"])


def test_an_unlisted_fault_is_given_as_a_formula(judged):
    (fault,) = judged(Q, "r + gamma", "r - gamma").faults
    assert fault.id == "wrong-update"
    assert "− αγ·max Q(s′,·)" in fault.message


def test_an_allowed_fault_becomes_a_note(judged):
    subject = judged(Q, "r if terminated", "r if terminated or truncated", allow=("truncation-as-terminal",))
    assert subject.verdict == "pass"
    assert "truncation-as-terminal" in ids(subject.findings)


def test_allowing_one_fault_does_not_hide_another(judged):
    both = "r if terminated or truncated else r + np.max"
    subject = judged(Q, "r if terminated else r + gamma * np.max", both, allow=("truncation-as-terminal",))
    assert ids(subject.faults) == ["missing-discount"]


def test_each_subject_is_found_and_judged_as_what_it_claims(judge):
    subjects, unjudged = judge(read(Q) + read(SARSA).replace("Q[s2, a2]", "Q[s2].max()"))
    assert {(s.algorithm, s.verdict) for s in subjects} == {("q-learning", "pass"), ("sarsa", "fail")}
    assert unjudged == []


def test_code_that_claims_nothing_is_told_what_it_is(judge):
    (subject,), _ = judge(read(SARSA).replace("def sarsa", "def train"))
    assert (subject.algorithm, subject.verdict) == ("sarsa", "pass")


def test_other_learners_are_listed_as_unjudged(judge):
    (subject,), (left,) = judge(read(Q) + read(SARSA), algorithm="sarsa")
    assert subject.name == "sarsa"
    assert left.startswith("q_learning")


@pytest.mark.parametrize("blank", ["pass  # TODO", "raise NotImplementedError"])
def test_a_template_is_unchecked(judged, blank):
    assert judged(Q, "Q[s, a] += alpha * (target - Q[s, a])", blank).verdict == "unchecked"


def test_a_missing_module_that_holds_the_rule_is_unchecked(judge):
    text = "from my_rules import td_target\n" + read(Q).replace("r + gamma * np.max(Q[s2])", "td_target(r, Q[s2])")
    (subject,), _ = judge(text, algorithm="q-learning")
    assert subject.verdict == "unchecked"
    assert "my_rules" in subject.reason


@pytest.mark.parametrize(("future", "verdict"), [("z[5] * max(z[0][z[3]])", "pass"), ("max(z[0][z[3]])", "fail")])
def test_an_adapter_reaches_code_that_cannot_be_driven(tmp_path, future, verdict):
    path, adapter = tmp_path / "hw.py", tmp_path / "adapter.py"
    path.write_text(f"def f(z):\n    z[0][z[1]] += z[4] * (z[2] + {future} * z[6] - z[0][z[1]])\n")
    adapter.write_text(
        "import submission\n"
        "def q_learning_update(Q, state, action, reward, next_state, terminated, alpha, gamma):\n"
        "    submission.f([Q, (state, action), reward, next_state, alpha, gamma, not terminated])\n"
    )
    (alone,) = check_file(path, algorithm="q-learning").subjects
    assert alone.verdict == "unchecked"
    assert "submission" in alone.adapter
    assert check_file(path, algorithm="q-learning", course=Course(adapter=adapter)).verdict == verdict


@pytest.mark.parametrize(
    "course", [Course(environment="Blackjack-v1"), Course(initial_table=1.0)], ids=["env", "table"]
)
def test_a_course_may_need_the_terminal_mask(judged, course):
    name, mask = "expected-sarsa/default_dict.py", ("gamma * np.dot", "gamma * (not done) * np.dot")
    assert ids(judged(name, course=course).faults) == ["bootstrap-past-terminal"]
    assert judged(name, *mask, course=course).verdict == "pass"


def test_a_course_may_demand_other_rewards(judged):
    course = Course(rewards={"terminal-zero": -1})
    assert ids(judged(Q, course=course).faults) == ["course-convention"]
    rewritten = f"            r = -1 if terminated and r == 0 else r\n{LAST_STEP}"
    assert judged(Q, LAST_STEP, rewritten, course=course).verdict == "pass"


@pytest.mark.parametrize(("ties", "right", "wrong"), [("first", Q, SARSA), ("random", SARSA, Q)])
def test_a_course_may_demand_a_tie_break(judged, ties, right, wrong):
    assert judged(right, course=Course(ties=ties)).verdict == "pass"
    assert ids(judged(wrong, course=Course(ties=ties)).faults) == ["course-convention"]


@pytest.mark.parametrize(
    ("table", "old"),
    [("defaultdict(lambda: 2.5)", "V[states[t]]"), ("{}", "V.get(states[t], START)")],
    ids=["factory", "get"],
)
def test_an_entry_made_by_its_first_update_starts_from_the_declared_default(judge, table, old):
    text = "START = -1.5\n" + read("mc-prediction/first_visit.py").replace("defaultdict(float)", table)
    text = text.replace("sum(returns[states[t]]) / len(returns[states[t]])", f"0.9 * {old} + 0.1 * G")
    (subject,), _ = judge(text, algorithm="mc-prediction")
    assert subject.verdict == "pass", subject.reason


def test_one_of_two_tables_that_never_changes_is_a_fault(judged):
    update = "A[s, a] += alpha * (r + gamma * B[s2, np.argmax(A[s2])] * (not terminated) - A[s, a])"
    stuck = (
        f"if A is Q1:\n                Q1[s, a] += alpha * r * Q1[s, a]\n            else:\n                {update}"
    )
    assert ids(judged("double-q/two_tables.py", update, stuck).faults) == ["wrong-update"]


@pytest.mark.parametrize(("chance", "verdict"), [("1", "pass"), ("1 / 8", "fail")])
def test_a_plain_mean_is_the_expectation_under_a_uniform_policy_only(judge, chance, verdict):
    text = f"""
import numpy as np
class ExpectedSarsa:
    def __init__(self, n_states, n_actions, alpha=0.1, gamma=0.9):
        self.Q, self.alpha, self.gamma = np.zeros((n_states, n_actions)), alpha, gamma
    def act(self, state):
        return np.random.randint(len(self.Q[state])) if np.random.rand() < {chance} else np.argmax(self.Q[state])
    def update(self, state, action, reward, next_state, terminated):
        target = reward + self.gamma * (not terminated) * self.Q[next_state].mean()
        self.Q[state, action] += self.alpha * (target - self.Q[state, action])
"""
    (subject,), _ = judge(text, algorithm="expected-sarsa")
    assert subject.verdict == verdict, subject.reason


def test_a_constructor_that_trains_is_a_loop(judge):
    function = read(Q).partition("def ")[2].replace("q_learning(", "def __init__(self, ").replace("return Q", "")
    (subject,), _ = judge("import numpy as np\nclass QLearning:\n" + textwrap.indent(function, "    "))
    assert (subject.algorithm, subject.verdict) == ("q-learning", "pass"), subject.reason


def test_a_loop_is_given_the_agent_that_its_file_imports(judge, tmp_path):
    (tmp_path / "brain.py").write_text(read(AGENT).replace("self.gamma * ", ""))
    text = """
from brain import QLearningAgent
def train(env, agent):
    (s, _), done = env.reset(), False
    while not done:
        s2, r, done, _, _ = env.step(a := agent.act(s))
        agent.update(s, a, r, s2, done)
        s = s2
"""
    (subject,), _ = judge(text, algorithm="q-learning")
    assert ids(subject.faults) == ["missing-discount"], subject.reason


def test_sizes_are_there_under_a_course_s_own_names(judge):
    text = read(Q).replace("observation_space.n", "n_states").replace("action_space.n", "num_actions")
    (subject,), _ = judge(text, algorithm="q-learning")
    assert subject.verdict == "pass", subject.reason


@pytest.mark.parametrize(("bonus", "faults"), [("3", []), ("3 * gamma", ["bootstrap-past-terminal"])])
def test_a_bonus_for_ending_is_a_reward_only_if_it_is_not_discounted(judged, bonus, faults):
    assert ids(judged(Q, "r if terminated", f"r + {bonus} if terminated").faults) == faults


@pytest.mark.parametrize("seed", [4295, 10**12])
def test_a_large_seed_is_a_seed_like_any_other(judged, seed):
    assert judged(Q, "np.random.randint(", "np.random.RandomState().randint(", seed=seed).verdict == "pass"


def test_a_reward_that_depends_on_the_table_is_no_reshaping(judged):
    assert judged(Q, "r if terminated", "r / (1 + Q[s, a] ** 2) if terminated").verdict == "fail"


def test_a_choice_that_never_explores_ignores_its_epsilon(judged):
    subject = judged("epsilon-greedy/action.py", "< epsilon:", "< epsilon and False:")
    assert ids(subject.faults) == ["parameter-ignored"]


def test_gym_s_halfway_api_has_long_steps_and_bare_resets(judge):
    text = read(Q).replace("s, _ = env.reset()", "s = env.reset()")
    text = f"import gym\n{text}\nq_learning(gym.make('FrozenLake-v1', new_step_api=True))"
    (subject,), _ = judge(text, algorithm="q-learning")
    assert subject.verdict == "pass", subject.reason


def test_an_agent_with_two_actions_built_in_is_not_held_to_four(judge):
    text = read(AGENT).replace("n_states, n_actions, alpha=", "alpha=").replace("= n_actions,", "= 2,")
    text = text.replace("[[0.0] * n_actions for _ in range(n_states)]", "defaultdict(lambda: [0.0, 0.0])")
    (subject,), _ = judge(f"from collections import defaultdict\n{text}", algorithm="q-learning")
    assert subject.verdict == "pass", subject.reason


def test_an_experiment_that_begins_without_planning_is_judged_by_a_later_run(judge):
    text = read("dyna-q/function.py")
    name, planning = re.search(r"def (\w+)\(env.*?(\w*planning\w*|\bn)=", text).groups()
    text = re.sub(rf"\b{planning}\b", "k", text).replace(name, "train")
    calls = "".join(f"train(gym.make('FrozenLake-v1'), k={k})\n" for k in (0, 5))
    (subject,), _ = judge(f"import gymnasium as gym\n{text}\n{calls}", algorithm="dyna-q")
    assert subject.verdict == "pass", subject.reason


def test_a_required_option_does_not_keep_a_script_from_running(judge):
    options = "parser.add_argument('--env', choices=['FrozenLake-v0'], required=True)\nargs = parser.parse_args()"
    text = re.sub(r"make\(.*\)", "make(args.env)", read(SCRIPT))
    (subject,), _ = judge(f"import argparse\nparser = argparse.ArgumentParser()\n{options}\n{text}")
    assert (subject.algorithm, subject.verdict) == ("q-learning", "pass"), subject.reason


def test_an_inverted_epsilon_is_seen_through_a_decay(judge):
    text = read(Q).replace("< epsilon", "> epsilon").replace("s = s2", "s, epsilon = s2, max(0.15, epsilon * 0.999)")
    (subject,), _ = judge(text, algorithm="q-learning")
    assert ids(subject.faults) == ["epsilon-inverted"]


def test_an_update_that_is_told_of_no_end_passes_whatever_its_first_reward(judge):
    text = "def q_learning(Q, s, a, r, s2, alpha, gamma):\n    Q[s, a] += alpha * (r + gamma * max(Q[s2]) - Q[s, a])"
    (subject,), _ = judge(text, algorithm="q-learning", seed=50342)  # both scripts of this seed begin with r = 0
    assert subject.verdict == "pass", subject.reason


def test_a_softmax_under_no_name_need_not_reach_each_action(judge):
    draw = "a = np.random.choice(4, p=(w := np.exp(Q[s] / 9 - [0, 0, 30, 0])) / w.sum())"
    text = re.sub(r"(?s)if np.random.random.*argmax\(Q\[s\]\)", draw, read(Q)).replace(", epsilon=0.2", "")
    (subject,), _ = judge(text, algorithm="q-learning")
    assert subject.verdict == "pass", subject.reason


def test_an_expectation_under_a_greedy_policy_is_expected_sarsa(judge):
    text = "import numpy as np\ndef expected_sarsa(Q, s, a, r, s2, done, alpha, gamma):\n"
    text += "    Q[s, a] += alpha * (r + gamma * (1 - done) * np.eye(4)[Q[s2].argmax()] @ Q[s2] - Q[s, a])"
    (subject,), _ = judge(text, algorithm="expected-sarsa")
    assert subject.verdict == "pass", subject.reason


TOSS, GREEDY = "if np.random.random() < epsilon:", "a = np.argmax(Q[s])"
EARLY, ANY = "(n := len(log)) < 9999", "env.action_space.sample()"
NOT_YET_GREEDY = {
    "or": (TOSS, f"if np.random.random() < epsilon or {EARLY}:"),
    "elif": ("else:", f"elif {EARLY}:\n                a = {ANY}\n            else:"),
    "conditional": (GREEDY, f"a = {ANY} if {EARLY} else np.argmax(Q[s])"),
    "overruled": (GREEDY, f"{GREEDY}\n            if {EARLY}:\n                a = {ANY}"),
    "its own rate": (TOSS, f"eps = max(epsilon, {EARLY})\n            {TOSS.replace('epsilon', 'eps')}"),
    "noise": (GREEDY, "a = np.argmax(Q[s] + np.random.randn(4) * 99)"),
}


@pytest.mark.parametrize(("old", "new"), NOT_YET_GREEDY.values(), ids=NOT_YET_GREEDY)
def test_code_may_begin_by_acting_at_random(judge, old, new):
    assert old in read(Q)
    text = "log = []\n" + read(Q).replace(old, new).replace("s = s2", "s = s2; log.append(r)")
    (subject,), _ = judge(text, algorithm="q-learning")
    assert subject.verdict == "pass", subject.reason


@pytest.mark.parametrize(
    ("target", "faults"),
    [
        ("r - 1 + gamma * np.max(Q[s2]) * (not terminated)", []),
        ("r - 1 + gamma * np.max(Q[s2])", ["bootstrap-past-terminal"]),
        ("r - 1 + gamma * np.max(Q[s2]) * (not (terminated or truncated))", ["truncation-as-terminal"]),
        ("gamma * (r - 1 + np.max(Q[s2]) * (not terminated))", ["misplaced-discount"]),
        ("r + gamma * s2 - s + gamma * np.max(Q[s2]) * (not terminated)", []),
        ("(r := r + s2) + gamma * np.max(Q[s2])", ["bootstrap-past-terminal"]),
        ("r + (1 / alpha if terminated else gamma * np.max(Q[s2]))", ["misplaced-step-size"]),
    ],
    ids=[
        "a cost for each step",
        "and no mask",
        "and a mask too many",
        "and γ on it",
        "a potential",
        "by state",
        "a bonus by α",
    ],
)
def test_a_rewritten_reward_depends_on_neither_the_table_nor_alpha(judge, target, faults):
    text = re.sub("target = .*", f"target = {target}", read(Q)).replace("zeros((", "random.random((")
    (subject,), _ = judge(text, algorithm="q-learning")
    assert ids(subject.faults) == faults, subject.reason


def test_a_stale_state_is_not_hidden_by_a_dictionary_s_missing_entries(judge):
    text = """
from collections import Counter, defaultdict
def mc_prediction(env, gamma=0.9):
    V, visits = defaultdict(float), Counter()
    while True:
        (state, _), over, history, G = env.reset(), False, [], 0
        while not over:
            next_state, reward, terminated, truncated, _ = env.step(env.action_space.sample())
            history.append((state, reward))
            over = terminated or truncated
        for t, (state, reward) in reversed(list(enumerate(history))):
            G = reward + gamma * G
            if state not in dict(history[:t]):
                visits[state] += 1
                V[state] += (G - V[state]) / visits[state]
"""
    (subject,), _ = judge(text, algorithm="mc-prediction")
    assert ids(subject.faults) == ["state-not-advanced"], subject.reason


def test_a_choice_whose_search_starts_at_zero_is_caught(judge):
    text = """
import random
def epsilon_greedy(Q, state, epsilon):
    best, top = 0, 0
    for action, value in enumerate(Q[state]):
        if value > top:
            best, top = action, value
    return random.randrange(len(Q[state])) if random.random() < epsilon else best
"""
    (subject,), _ = judge(text, algorithm="epsilon-greedy")
    assert ids(subject.faults) == ["max-starts-at-zero"], subject.reason


def test_a_toss_that_is_always_the_same_is_caught(judged):
    assert "wrong-exploration-rate" in ids(judged(Q, "random() < epsilon", "uniform(1, 1) < epsilon").faults)


def test_random_first_actions_over_negative_values_are_no_search_from_zero(judge):
    text = "log = []\n" + read(Q).replace(*NOT_YET_GREEDY["or"]).replace("n))\n    for", "n)) - 1e4\n    for")
    assert "1e4" in text
    (subject,), _ = judge(text.replace("r if terminated else r", "-1e4 + r if terminated else -1e4 + r"))
    assert subject.verdict == "pass", subject.reason


@pytest.mark.parametrize(
    ("name", "old", "new", "wrong", "fault"),
    [
        (MC, "rewards.append(reward)", "rewards.append(reward - FEE * done)", "gamma * G", "missing-discount"),
        (MC, "rewards.append(reward)", "reward -= FEE; rewards.append(reward)", "gamma * G", "missing-discount"),
        ("dyna-q/function.py", "env.step(a)", "env.step(a); r = max(r, -FEE)", "pr + gamma *", "wrong-planning-update"),
    ],
    ids=["as it is stored", "in its variable", "in Dyna"],
)
def test_rewritten_rewards_are_followed_through_returns_and_models(judge, name, old, new, wrong, fault):
    assert old in read(name) and wrong in read(name)
    text, algorithm = "FEE = 0.25\n" + read(name).replace(old, new), name.partition("/")[0]
    (subject,), _ = judge(text, algorithm=algorithm)
    assert subject.verdict == "pass" and "reshapes-rewards" in ids(subject.findings), subject.reason
    (subject,), _ = judge(text.replace(wrong, wrong.replace("gamma *", "")), algorithm=algorithm)
    assert ids(subject.faults) == [fault], subject.reason


def test_a_reward_under_any_name_may_be_rewritten_beside_a_step_size_under_none(judge):
    text = (
        read(Q)
        .replace("s2, r,", "s2, pay,")
        .replace(", alpha=0.1", "")
        .replace("    for _", "    n = Q * 0\n    for _")
    )
    text = text.replace("target = r if terminated else r", "pay -= terminated; target = pay if terminated else pay")
    (subject,), _ = judge(text.replace("Q[s, a] += alpha *", "n[s, a] += 1; Q[s, a] += 1 / n[s, a] *"))
    assert (subject.algorithm, subject.verdict) == ("q-learning", "pass"), subject.reason


@pytest.mark.parametrize("loop", ["while True", "for t in range(1000)"])
def test_stopping_a_rollout_is_no_crash_of_the_code(judge, loop):
    text = f"""
import gymnasium as gym, numpy as np
def play(env, Q):
    state, episode = env.reset()[0], []
    {loop}:
        odds = np.full(4, 0.2)
        odds[Q[state].argmax()] += 0.2
        action = np.random.choice(4, p=odds)
        there, reward, terminated, truncated, _ = env.step(action)
        episode, state = episode + [(state, action, reward)], there
        if terminated or truncated:
            return episode
def mc_control(env, alpha=0.1, gamma=0.9):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(1000):
        G = 0
        for state, action, reward in play(env, Q)[::-1]:
            G = reward + gamma * G
            Q[state, action] += alpha * (G - Q[state, action])
    return Q
env = gym.make("FrozenLake-v1")
learnt = mc_control(env)
print(np.mean([play(env, learnt)[-1][2] for _ in range(10)]))
"""
    assert [subject.verdict for subject in judge(text, algorithm="mc-control")[0]] == ["pass"]


@pytest.mark.parametrize("seed", range(4))
def test_one_action_for_all_states_is_caught_even_while_it_earns(judged, seed):
    subject = judged(Q, "np.argmax(Q[s])", "np.argmax(Q[s].max())", seed=seed)
    assert ids(subject.faults) == ["not-greedy"], subject.reason


@pytest.mark.parametrize(
    ("table", "use", "renewal"),
    [
        ("policy = np.zeros(len(Q), int)", "policy[s]", "policy[:] = Q.argmax(1)"),
        ("best = [0] * len(Q)", "best[s]", "best = list(Q.argmax(1))"),
    ],
)
def test_a_policy_that_is_seldom_renewed_is_accepted(judge, table, use, renewal):
    loop = f"    {table}\n    for episode in range(episodes):\n        if episode % 400 == 399: {renewal}\n"
    (subject,), _ = judge(read(Q).replace("np.argmax(Q[s])", use).replace("    for _ in range(episodes):\n", loop))
    assert subject.verdict == "pass", subject.reason


def test_an_evaluation_before_and_after_training_is_no_learner(judge):
    play = "def play(env, Q):\n    env.reset()\n    for _ in range(5):\n        env.step(int(Q[0].argmax()))\n"
    text = read(Q).replace("    for _ in range(episodes)", "    play(env, Q)\n    for _ in range(episodes)")
    text = play + text.replace("    return Q", "    play(env, Q)\n    return Q")
    subjects, _ = judge(
        f"import gymnasium as gym\n{text}\nq_learning(gym.make('FrozenLake-v1'))", algorithm="q-learning"
    )
    assert [subject.verdict for subject in subjects] == ["pass"]


def test_a_closure_over_the_files_own_table_is_judged_by_its_maker(judge):
    text = """
from collections import defaultdict
import numpy as np
def epsilon_greedy(Q, epsilon, nA):
    def chances(state):
        return (1 - epsilon) * np.eye(nA)[np.argmax(Q[state])] + epsilon / nA
    return chances
Q = defaultdict(lambda: np.zeros(2))
policy = epsilon_greedy(Q, 0.1, 2)
"""
    assert [subject.verdict for subject in judge(text, algorithm="epsilon-greedy")[0]] == ["pass"]


def test_a_doubled_trace_is_not_taken_for_a_schedule(judge):
    text = read(TRACES).replace("        E.fill(0)", "        E.fill(0)\n        alpha *= 0.99")
    assert [subject.verdict for subject in judge(text)[0]] == ["pass"]
    assert "pass" not in [subject.verdict for subject in judge(text.replace("E[s, a] += 1", "E[s, a] += 2"))[0]]


@pytest.mark.parametrize("seed", range(4))
def test_a_wrong_row_is_caught_under_a_floor_of_exploration(judge, seed):
    text = read(SARSA).replace("epsilon_greedy(Q, s2, epsilon)", "epsilon_greedy(Q, s, epsilon)")
    (subject,), _ = judge(text.replace("s, a = s2, a2", "s, a, epsilon = s2, a2, max(0.2, epsilon)"), seed=seed)
    assert ids(subject.faults) == ["not-greedy"], subject.reason


def test_a_bonus_for_ending_is_found_while_two_step_sizes_are_possible():
    def solved(reward, *estimates):
        move = SimpleNamespace(step=SimpleNamespace(reward=reward, terminated=True))
        return move, [(value, 1e-9) for value in estimates]

    assert bonuses(SimpleNamespace(solved=[solved(1, 1.85, 1.86), solved(5, 5.83, 5.85)]), True) == {0.85}


def test_the_value_of_new_entries_comes_from_a_run_that_makes_some():
    table = {"path": ["Q"], "fill": None, "initial": [[[0, 0], 2.5]]}

    def take(*cells):
        steps = [{"early": {}, "writes": [{"table": ["Q"], "cells": cells}]}]
        return {"tables": [table], "steps": steps, "defaults": [2.5]}

    stays, roams = take([[0, 0], 1.0]), take([[1, 0], 2.5], [[2, 0], 2.5])
    assert blanks([stays, roams], Layout((("Q",),), 1))[0] == 2.5

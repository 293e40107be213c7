"""Planners as students write them: the right ones pass, and a small change to one is caught, named and located."""

from fractions import Fraction
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
import pytest
from bellcheck.algorithms import optimality_v, policy_v, solve
from bellcheck.algorithms.model_files import from_json
from bellcheck.oracle import judging, planners
from bellcheck.oracle.course import Course
from bellcheck.oracle.faults import FAULTS
from bellcheck.oracle.faults.planning import SLIPS, Backup
from bellcheck.oracle.files import check_file
from bellcheck.oracle.inside.planners.models import readings
from bellcheck.oracle.inside.planners.tables import as_choices
from bellcheck.oracle.inside.program import Program
from bellcheck.oracle.inside.server import answer
from bellcheck.oracle.planners import cases
from bellcheck.oracle.planners.problem import Problem
from bellcheck.oracle.session import Session

SUBMISSIONS = Path(__file__).with_name("submissions")
RIGHT = sorted(f"{id}/{path.name}" for id in planners.SIGNATURES for path in (SUBMISSIONS / id).glob("*.*py*"))
TABLE = "value-iteration/gym_table.py"
ARRAYS = """import numpy as np

def lookahead(T, R, V, s, a, gamma):
    return R[s, a] + gamma * np.dot(T[s, a], V)

def value_iteration(T, R, gamma, tol):
    n_states, n_actions = R.shape
    V = np.zeros(n_states)
    for sweep in range(100000):
        delta = 0
        for s in range(n_states):
            best = max(lookahead(T, R, V, s, a, gamma) for a in range(n_actions))
            delta = max(delta, abs(best - V[s]))
            V[s] = best
        if delta < tol:
            break
    return V
"""
SCRIPT = """import gymnasium as gym
import numpy as np

P, gamma, theta = gym.make("FrozenLake-v1").unwrapped.P, 0.8, 0.1
V, policy = np.zeros(16), np.zeros(16, int)

def lookahead(s):
    return [sum(p * (r + gamma * V[s2]) for p, s2, r, done in P[s][a]) for a in P[s]]

while True:
    old = V.copy()
    for s in P:
        V[s] = max(lookahead(s))
    if np.abs(V - old).max() < theta:
        break
for s in P:
    scores = lookahead(s)
    policy[s] = np.argmax(scores)
"""
WRONG = [
    ("value-iteration/gym_table.py", "r + gamma * V[s2]", "r + V[s2]", "missing-discount"),
    (
        "value-iteration/gym_table.py",
        "p * (r + gamma * V[s2] * (not done))",
        "p * gamma * (r + V[s2] * (not done))",
        "misplaced-discount",
    ),
    ("value-iteration/gym_table.py", "q[a] += p", "q[a] = p", "outcome-dropped"),
    (
        "value-iteration/gym_table.py",
        "q[a] += p * (r + gamma * V[s2] * (not done))",
        "q[a] += r + p * gamma * V[s2] * (not done)",
        "outcome-not-weighted",
    ),
    ("value-iteration/gym_table.py", "gamma * V[s2]", "gamma * V[s]", "wrong-bootstrap-state"),
    ("value-iteration/gym_table.py", "gamma * V[s2]", "0.9 * V[s2]", "parameter-ignored"),
    ("value-iteration/gym_table.py", "max(delta, abs(q.max() - V[s]))", "abs(q.max() - V[s])", "stops-early"),
    ("value-iteration/gym_table.py", "abs(q.max() - V[s])", "q.max() - V[s]", "stops-early"),
    ("value-iteration/gym_table.py", "if delta < tol", "if delta < 0", "never-stops"),
    ("value-iteration/gym_table.py", "np.argmax(scores)", "np.argmin(scores)", "not-greedy"),
    ("value-iteration/gym_table.py", "V = np.zeros(len(P))", "V = np.zeros(len(P), dtype=int)", "integer-table"),
    ("value-iteration/gym_table.py", "q.max()", "q.min()", "max-over-wrong-set"),
    ("value-iteration/gym_table.py", "q.max()", "q.argmax()", "argmax-as-value"),
    ("value-iteration/gym_table.py", "q.max()", "max(0, q.max())", "max-starts-at-zero"),
    ("value-iteration/gym_table.py", "gamma * V[s2]", "gama * V[s2]", "crash"),
    ("value-iteration/aima.py", "R(s) + gamma * max", "R(s) + max", "missing-discount"),
    ("value-iteration/grid_class.py", "r + gamma * V[s2]", "r + V[s2]", "missing-discount"),
    ("value-iteration/grid_class.py", "max(q, key", "min(q, key", "not-greedy"),
    (
        "value-iteration/step_function.py",
        "reward + DISCOUNT * value[next_i, next_j]",
        "DISCOUNT * (reward + value[next_i, next_j])",
        "misplaced-discount",
    ),
    (
        "value-iteration/named_states.py",
        "V = {s: max(sum(p * (r + gamma * V[t])",
        "V = {s: max(sum(p * (r + V[t])",
        "missing-discount",
    ),
    (
        "value-iteration/policy_only.py",
        "A[a] += prob * (reward + discount_factor * V[next_state])",
        "A[a] += prob * discount_factor * (reward + V[next_state])",
        "misplaced-discount",
    ),
    ("value-iteration/separate_extraction.py", "np.argmax(Q_table)", "np.argmin(Q_table)", "not-greedy"),
    ("value-iteration/dense_from_gym.py", "T[s, a, s2] += p", "T[s, a, s2] = p", "outcome-dropped"),
    ("value-iteration/inline_grid.py", "GAMMA * V[ni, nj]", "V[ni, nj]", "missing-discount"),
    ("value-iteration/inline_grid.py", "total += prob", "total = prob", "outcome-dropped"),
    (
        "value-iteration/inline_grid.py",
        "max(delta, abs(best - V[i, j]))",
        "abs(best - V[i, j]) * (i == 0)",
        "stops-early",
    ),
    ("policy-iteration/three_functions.py", "policy, gamma, tol)", "policy)", "parameter-ignored"),
    (
        "policy-iteration/three_functions.py",
        "np.all(improved == policy):\n            return value_function, policy",
        "np.any(improved == policy):\n            return value_function, improved",
        "stops-early",
    ),
    ("policy-iteration/agent_class.py", " * (1 - d)", "", "bootstrap-past-terminal"),
    ("policy-iteration/flat_lake.py", "p * (r + gamma * V[n])", "p * gamma * (r + V[n])", "misplaced-discount"),
    ("policy-iteration/global_tables.py", "best = max(", "best = min(", "not-greedy"),
    ("policy-evaluation/weights.py", "action_prob * prob * (", "prob * (", "outcome-not-weighted"),
    ("policy-evaluation/small_grid.py", "np.abs(new_V - V).max()", "(new_V - V).max()", "stops-early"),
    ("policy-improvement/shared_ties.py", "q == np.max(q)", "q == np.min(q)", "not-greedy"),
    ("bellman-operator/one_state.py", "best = -np.inf", "best = 0", "max-starts-at-zero"),
    ("bellman-operator/one_pair.py", "gamma * np.sum", "np.sum", "missing-discount"),
    ("bellman-operator/global_model.py", "R + gamma * P @ v", "gamma * (R + P @ v)", "misplaced-discount"),
]


@pytest.fixture(autouse=True)
def one_round_of_probes(monkeypatch):
    """Each kind of probe once, and a short search, keep these tests quick."""
    monkeypatch.setattr("bellcheck.oracle.planners.judge.ROUNDS", 1)
    monkeypatch.setattr("bellcheck.oracle.planners.probing.SHRINKING_RUNS", 20)


@pytest.fixture
def session(tmp_path):
    def make(text, name="homework.py", **settings):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return Session(partial(answer, Program(tmp_path / name)), **settings)

    return make


@pytest.mark.parametrize("name", RIGHT)
def test_right_planners_pass(judged, name):
    subject = judged(name)
    assert subject.verdict == "pass", subject.reason
    assert any(check.cases for check in subject.checks)


@pytest.mark.parametrize(("name", "old", "new", "fault"), WRONG)
def test_a_fault_is_named(judged, name, old, new, fault):
    subject = judged(name, old, new)
    assert [finding.id for finding in subject.faults] == [fault], subject.reason
    text = (SUBMISSIONS / name).read_text(encoding="utf-8")
    if fault not in ("never-stops", "stops-early", "parameter-ignored"):  # those may lie in one of several lines
        assert abs(subject.faults[0].line - text[: text.index(old)].count("\n") - 1) <= 1


def edited(*changes):
    text = ARRAYS
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text


def verdict_on(session, text, algorithm="value-iteration"):
    subject = judging.judge(session(text, algorithm=algorithm, shrink=False))[0][0]
    return subject.faults[0].id if subject.faults else subject.verdict


@pytest.mark.parametrize(
    ("changes", "due"),
    [
        ([], "pass"),
        ([("V[s] = best", "V[s2] = best"), ("def lookahead(", "def other():\n    s2 = 0\n\ndef lookahead(")], "crash"),
        ([("        delta = 0\n", "")], "crash"),
        ([("    n_states, n_actions = R.shape\n", "")], "crash"),
        ([("V[s] = best", "V[n_states] = best")], "crash"),
        ([("return V", "return V.max(axis=2)")], "crash"),
        ([("R[s, a] + gamma", "R[s, a] % 1.5 + gamma")], "wrong-update"),
        ([("delta = 0", "delta = 1"), ("for sweep in range(100000)", "while True")], "never-stops"),
        ([("break", "continue"), ("for sweep in range(100000)", "while True")], "never-stops"),
        ([("delta = 0", "delta = 1"), ("V[s] = best", "V[s] = 1")], "wrong-update"),
        ([("delta = 0", "delta = 1"), ("return V", "assert sweep < 9999\n    return V")], "unchecked"),
        # Each of these may be right on the model that it was written for.
        ([("range(n_states)", "range(25)")], "unchecked"),
        ([("range(n_states)", "range(1, n_states + 1)")], "unchecked"),
        ([("range(n_states)", "range(1, n_states - 1)")], "unchecked"),
        ([("return V", "return V.reshape(int(n_states**0.5), -1)[-n_actions]")], "unchecked"),
        # These end by their cap, and with the right values.
        ([("delta = 0", "delta = 1"), ("100000", "300")], "pass"),
        ([("if delta < tol", "if delta < tol and sweep > 700")], "pass"),
    ],
)
def test_only_what_no_model_could_excuse_is_a_fault(session, monkeypatch, changes, due):
    monkeypatch.setattr("bellcheck.oracle.planners.probing.WORK", 5000)
    assert verdict_on(session, edited(*changes)) == due


@pytest.mark.parametrize(
    ("old", "new", "due"),
    [
        ("", "", "pass"),
        ("np.argmax(scores)", "np.argmax(scores) + 3", "not-greedy"),
        ("np.argmax(scores)", "np.argmax(scores) - 3", "not-greedy"),
        ("np.argmax(scores)", "np.argmax(scores) + 1", "pass"),
        ("np.argmax(scores)", "int(np.argmax(scores)) // 0", "crash"),
        ("r + gamma * V[s2]", "gamma * (r + V[s2])", "misplaced-discount"),
    ],
)
def test_a_script_with_a_coarse_tolerance_is_judged_with_its_policy(session, old, new, due):
    assert verdict_on(session, SCRIPT.replace(old, new)) == due


def test_ties_do_not_excuse_a_loop_that_changes_nothing(session):
    tied = "P = {s: {a: [(1.0, (s + 1) % 3, 1.0, False)] for a in range(2)} for s in range(3)}\n"
    text = f"""import numpy as np
{tied}gamma, V, policy = 0.5, np.zeros(3), np.zeros(3, int)
while True:
    for sweep in range(5):
        V = np.array([sum(p * (r + gamma * V[s2]) for p, s2, r, _ in P[s][policy[s]]) for s in P])
    old = policy
    Q = np.array([[sum(p * (r + gamma * V[s2]) for p, s2, r, _ in P[s][a]) for a in P[s]] for s in P])
    policy = np.argmax(Q, axis=1)
    if policy is old:
        break
"""
    assert verdict_on(session, text, "policy-iteration") == "never-stops"
    swaps = text.replace("policy is old", "all(policy == old)").replace("(Q, axis", "(Q - 1e-15 * np.eye(2)[old], axis")
    assert verdict_on(session, swaps, "policy-iteration") == "unchecked"


def test_the_files_own_call_settles_which_form_is_meant(session):
    text = (SUBMISSIONS / TABLE).read_text(encoding="utf-8")
    text = text.replace("s in P:", "s in range(len(P)):").replace(
        "a in P[s]", "a in range(len(P[-1]))"
    )  # right for a list, and not for a dictionary
    assert verdict_on(session, text) == "pass"
    assert verdict_on(session, text + "\nvalue_iteration({0: {0: [(1.0, 0, 1.0, False)]}}, 0.5, 0.01)\n") == "crash"


def test_a_policy_under_another_name_is_no_model():
    table = [[1, 0, 2], [2, 2, 0], [0, 1, 1]]
    assert readings([("grid", table)], [-1.0])
    assert not readings([("policy", table), ("grid", table)], [-1.0])


def test_the_right_backup_is_the_bellman_operator():
    form = {"moves": "list:pnrd", "reward": None, "policy": "weights"}
    for seed in range(20):
        case = cases.build(Random(seed).choice, cases.Family("open"), form, 0.7, 3, 2)
        best, followed = (Problem(case["outcomes"], frozenset(), 0.7, policy) for policy in (None, case["policy"]))
        mdp = best.mdp(exact=False)
        for problem, due in (
            (best, optimality_v(mdp, case["v"])),
            (followed, policy_v(mdp, case["policy"], case["v"])),
        ):
            np.testing.assert_allclose(
                [problem.due(Backup(), case["v"], s, False)[0] for s in range(4)], due, atol=1e-12
            )


def test_every_slip_is_a_listed_fault():
    assert {slip.fault for slip in SLIPS} <= set(FAULTS)


def test_the_counterexample_is_small_and_its_answer_is_right(judged, monkeypatch):
    monkeypatch.undo()
    case = judged(TABLE, "r + gamma * V[s2]", "r + gamma * gamma * V[s2]", shrink=True).counterexample.data
    mdp = from_json(case["mdp"], exact=True)
    assert mdp.n_states <= 3
    assert solve(mdp).values[mdp.states.index(case["state"])] == Fraction(case["expected"]).limit_denominator(999)
    assert abs(case["got"] - case["expected"]) > 0.01


def test_an_unlisted_fault_is_given_as_a_formula(judged):
    subject = judged(TABLE, "(r + gamma * V[s2]", "(r - gamma * V[s2]")
    assert "it computes Σ p·r − γ·Σ p·V(s′)" in subject.reason


def test_ignoring_the_flag_is_a_note_until_the_own_model_goes_on(judged):
    name = "value-iteration/policy_only.py"
    assert [finding.id for finding in judged(name).findings] == ["needs-absorbing-terminals"]
    assert judged(name, "FrozenLake-v0", "CliffWalking-v0").faults[0].id == "bootstrap-past-terminal"
    assert judged(name, course=Course(environment="CliffWalking-v1")).faults[0].id == "bootstrap-past-terminal"


def test_a_course_may_demand_an_order_of_sweeps(judged):
    assert judged(TABLE, course=Course(sweeps="in-place")).verdict == "pass"
    assert judged(TABLE, course=Course(sweeps="synchronous")).faults[0].id == "course-convention"
    berkeley = "value-iteration/berkeley.py"
    assert judged(berkeley, course=Course(sweeps="synchronous")).verdict == "pass"
    assert judged(berkeley, "fresh = util.Counter()", "fresh = self.values", course=Course(sweeps="synchronous")).faults


def test_a_low_cap_is_a_note(judged):
    subject = judged("value-iteration/toolbox_arrays.py", "max_iter=1000", "max_iter=20")
    assert (subject.verdict, subject.findings[0].id) == ("pass", "hit-its-sweep-cap")


def test_a_loop_that_idles_up_to_a_high_cap_passes_with_a_note(judge):
    (subject,), _ = judge(edited(("delta < tol", "delta == tol")), algorithm="value-iteration")
    assert subject.verdict == "pass", subject.reason
    assert "cap of 100,000" in next(note.message for note in subject.findings if note.id == "hit-its-sweep-cap")


def test_a_loop_may_wait_until_a_value_underflows(session, monkeypatch):
    monkeypatch.setattr("bellcheck.oracle.planners.probing.FEWEST", 2)
    exact = [("for sweep in range(100000)", "while True"), ("delta < tol", "not delta"), (", tol)", ")")]
    assert verdict_on(session, edited(("np.zeros", "np.ones"), *exact)) == "pass"


@pytest.mark.parametrize(("mask", "passes"), [("*", True), ("- 0.5 *", False)])
def test_a_small_error_shows_in_a_policy_alone(judge, mask, passes):
    text = f"""
def policy_improvement(P, V, gamma):
    def worth(s, a):
        return sum(p * (r + gamma * V[s2] {mask} (not done)) for p, s2, r, done in P[s][a])
    return [max(P[s], key=lambda a: worth(s, a)) for s in P]
"""
    verdicts = [judge(text, algorithm="policy-improvement", seed=seed)[0][0].verdict for seed in range(4)]
    assert verdicts.count("pass") == 4 * passes


def test_one_solver_is_not_the_other(judged):
    assert judged(TABLE, algorithm="policy-iteration").faults[0].id == "wrong-algorithm"
    assert judged("policy-iteration/linear_algebra.py", algorithm="value-iteration").faults[0].id == "wrong-algorithm"
    assert judged("policy-iteration/linear_algebra.py", algorithm=None).algorithm == "policy-iteration"


def test_a_part_is_judged_when_asked_for(judged):
    subject = judged("policy-iteration/three_functions.py", algorithm="policy-improvement")
    assert (subject.name, subject.verdict) == ("policy_improvement", "pass")


@pytest.mark.parametrize(
    ("body", "obstacle"),
    [
        ("V = np.zeros(len(P))\n    # YOUR CODE HERE\n    return V", "template"),
        ("raise NotImplementedError", "template"),
        ("return gamma * P.my_own_matrix()", "not-driven"),
    ],
)
def test_what_cannot_be_judged_is_unchecked(session, body, obstacle):
    text = f"import numpy as np\ndef value_iteration(P, gamma):\n    {body}\n"
    subject = planners.candidates(session(text))[0].judge("value-iteration")
    assert (subject.verdict, subject.obstacle) == ("unchecked", obstacle)
    assert (subject.adapter is None) == (obstacle == "template")


def test_learners_and_rollouts_are_not_offered(session):
    text = """
def evaluate_policy(env, policy, episodes, gamma):
    total = 0
    for _ in range(episodes):
        s, done = env.reset(), False
        while not done:
            s, r, done, _ = env.step(policy[s])
            total = r + gamma * total
    return total

def bellman_update(Q, s, a, reward, next_state, alpha, gamma):
    Q[s, a] += alpha * (reward + gamma * max(Q[next_state]) - Q[s, a])
"""
    assert planners.candidates(session(text)) == []


def test_through_the_sandbox():
    verdict = check_file(SUBMISSIONS / "value-iteration" / "grid_class.py")
    assert (verdict.verdict, verdict.subjects[0].algorithm) == ("pass", "value-iteration")


def test_a_list_of_moves_is_not_mistaken_for_the_model(session):
    text = """
MOVES, GOAL, gamma = [(0, 1), (1, 0), (0, -1), (-1, 0)], (3, 3), 0.9

def move(s, a):
    there = (min(3, max(0, s[0] + a[0])), min(3, max(0, s[1] + a[1])))
    return there, 2 if there == GOAL else -1

def value_iteration(theta=1e-5):
    V = {(row, column): 0.0 for row in range(4) for column in range(4)}
    while True:
        old = dict(V)
        for s in set(V) - {GOAL}:
            V[s] = max([0] + [r + gamma * old[there] for there, r in [move(s, a) for a in MOVES]])
        if max(abs(old[s] - V[s]) for s in V) < theta:
            return V
"""
    subject = planners.candidates(session(text))[0].judge("value-iteration")
    assert [fault.id for fault in subject.faults] == ["max-starts-at-zero"]


@pytest.mark.parametrize(("future", "faults"), [("gamma * X[t]", []), ("gamma ** 2 * X[t]", ["misplaced-discount"])])
def test_a_result_under_any_name_is_not_mistaken_for_the_rewards(session, future, faults):
    text = f"""
EXITS, LIVING = {{0: -1.0, 6: 1.0}}, -0.04

def outcomes(s, a):
    return [(0.8, s + a), (0.2, s - a)]

def value_iteration(gamma=0.95, epsilon=1e-4):
    Y = dict.fromkeys(range(7), 0.0)
    while True:
        X = dict(Y)
        for s in range(1, 6):
            Y[s] = max(sum(p * (EXITS.get(t, LIVING) + {future}) for p, t in outcomes(s, a)) for a in (-1, 1))
        if max(abs(Y[s] - X[s]) for s in X) < epsilon:
            return X

value_iteration()
"""
    subject = planners.candidates(session(text))[0].judge("value-iteration")
    assert (subject.verdict, [fault.id for fault in subject.faults]) == ("fail" if faults else "pass", faults)


@pytest.mark.parametrize("bound", ["theta", "pow(10, -3)", "max(theta, 1e-9)", "threshold()", "OPTIONS.get('tol')"])
def test_a_tolerance_is_found_beside_a_comprehension_and_behind_a_call(session, bound):
    text = f"""
import gymnasium as gym
P, OPTIONS, threshold = gym.make("FrozenLake-v1").unwrapped.P, {{"tol": 1e-3}}, lambda: 1e-3

def value_iteration(gamma=0.95, theta=1e-3):
    V = [0.0] * 16
    while True:
        old, V = V, [max(sum(p * (r + gamma * V[t]) for p, t, r, _ in P[s][a]) for a in P[s]) for s in P]
        if max(abs(x - y) for x, y in zip(old, V)) < {bound}:
            return V

value_iteration()
"""
    subject = planners.candidates(session(text))[0].judge("value-iteration")
    assert subject.verdict == "pass", subject.reason


STUDY = """
M = {0: {"rest": (0, {0: 1}), "work": (-1, {0: 0.5, 1: 0.5})}, 1: {"rest": (4, {0: 1}), "work": (1, {1: 1})}}

def howard(gamma=0.9):
    V, plan = {0: 0.0, 1: 0.0}, {0: "rest", 1: "rest"}
    def q(s, a):
        return M[s][a][0] + gamma * sum(p * V[t] for t, p in M[s][a][1].items())
    while True:
        delta = 1
        while delta > 1e-8:
            old, V = V, {s: q(s, plan[s]) for s in M}
            delta = max(abs(V[s] - old[s]) for s in M)
        plan, last = {s: max(M[s], key=lambda a: q(s, a)) for s in M}, plan
        if plan == last:
            return V

howard()
"""


def test_policy_iteration_is_known_by_its_loops_whatever_its_names(session):
    subject = planners.candidates(session(STUDY))[0].judge("policy-iteration")
    assert subject.verdict == "pass", subject.reason


@pytest.mark.parametrize(("pick", "faults"), [("max", []), ("min", ["not-greedy"])])
def test_a_policy_may_be_returned_as_a_function(session, pick, faults):
    text = f"""
def policy_improvement(P, V, gamma):
    table = {{s: {pick}(P[s], key=lambda a: sum(p * (r + gamma * V[t]) for p, t, r, _ in P[s][a])) for s in P}}
    return lambda s: table[s]
"""
    subject = planners.candidates(session(text))[0].judge("policy-improvement")
    assert (subject.verdict, [fault.id for fault in subject.faults]) == ("fail" if faults else "pass", faults)


def test_a_sweep_of_a_table_under_any_name_is_recognised(session):
    text = """
def evaluate_policy(gamma=0.9, tol=1e-8):
    turns = [0.0] * 7
    while True:
        before = list(turns)
        for square in range(5):
            turns[square] = 1 + gamma * (turns[square + 1] + turns[square + 2]) / 2
        if max(abs(x - y) for x, y in zip(turns, before)) < tol:
            return turns

evaluate_policy()
"""
    assert planners.candidates(session(text))[0].judge("policy-evaluation").verdict == "pass"


@pytest.mark.parametrize(
    "test",
    [
        "(ratio := abs(V - old).max() / max(abs(V).max(), 1e-12)) < theta",
        "np.linalg.norm(V - old) < theta * (1 + np.linalg.norm(V))",
        "all(math.isclose(x, y, rel_tol=theta, abs_tol=theta) for x, y in zip(V, old))",
    ],
)
def test_a_tolerance_may_be_relative(session, test):
    text = f"""
import math, numpy as np
def value_iteration(T, R, gamma, theta=1e-8):
    V = np.zeros(len(T))
    while True:
        old, V = V, (R + gamma * T @ V).max(axis=1)
        if {test}:
            return V
"""
    subject = planners.candidates(session(text))[0].judge("value-iteration")
    assert subject.verdict == "pass", subject.reason


def test_tied_actions_may_be_joined_in_one_text(session):
    text = """
def outcomes(s, a):
    return [(1.0, s + {"L": -1, "R": 1}[a], -1.0)]

def value_iteration(gamma=0.9):
    V = dict.fromkeys(range(7), 0.0)
    for sweep in range(20):
        Q = {s: {a: sum(p * (r + gamma * V[t]) for p, t, r in outcomes(s, a)) for a in "LR"} for s in range(1, 6)}
        V |= {s: max(Q[s].values()) for s in Q}
    policy = {s: "".join(a for a in "LR" if Q[s][a] == V[s]) for s in Q}
    return V, policy

value_iteration()
"""
    subject = planners.candidates(session(text))[0].judge("value-iteration")
    assert [check.status for check in subject.checks] == ["pass"] * 3, subject.reason


@pytest.mark.parametrize(("pick", "faults"), [("argmax", []), ("argmin", ["not-greedy"])])
def test_an_improvement_may_return_its_action_values_too(session, pick, faults):
    text = f"""
def policy_improvement(T, R, V, gamma):
    Q = R + gamma * T @ V
    return Q.{pick}(axis=1), Q
"""
    subject = planners.candidates(session(text))[0].judge("policy-improvement")
    assert (subject.verdict, [fault.id for fault in subject.faults]) == ("fail" if faults else "pass", faults)


def test_a_row_of_probabilities_is_not_read_as_a_list_of_actions():
    assert as_choices([[0, 1.0], [0, 1.0]], [0, 1]) == [[0, 1], [0, 1]]
    assert as_choices([[0, 1], [1]], [0, 1]) == [[1, 1], [0, 1]]
    assert as_choices([[0], [0]], [0]) == [[1], [1]]


def test_value_iteration_may_sweep_several_times_between_tests(session):
    text = """
def solve(P, gamma=0.9, theta=1e-8):
    V = [0.0] * len(P)
    def q(s, a):
        return sum(p * (r + gamma * V[t] * (not d)) for p, t, r, d in P[s][a])
    while True:
        old = list(V)
        for sweep in range(5):
            for s in P:
                V[s] = max(q(s, a) for a in P[s])
        if max(abs(x - y) for x, y in zip(old, V)) < theta:
            return V, [max(P[s], key=lambda a: q(s, a)) for s in P]
"""
    subject = planners.candidates(session(text))[0].judge("value-iteration")
    assert subject.verdict == "pass", subject.reason

"""Live objects, each written to a module and imported as a user's would be."""

import builtins
import importlib.util
import pickle
import random
import signal
import sys
import time
from dataclasses import dataclass, field
from functools import partial, wraps

import gymnasium
import numpy as np
import pytest
from bellcheck.algorithms import InputError
from bellcheck.oracle import assert_correct, check, live

UPDATE = """
import numpy as np

def update(Q, s, a, r, s2, done, alpha, gamma):
    target = r if done else r + gamma * np.max(Q[s2])
    Q[s, a] += alpha * (target - Q[s, a])
"""
AGENT = """
import numpy as np

class Base:
    updates = []

    def __init__(self, n_states, n_actions, alpha, gamma=0.9, epsilon=0.1, method="max"):
        self.Q = np.zeros((n_states, n_actions))
        self.lr, self.gamma, self.epsilon, self.kind = alpha, gamma, epsilon, method
        self.rng = np.random.default_rng(1)
        self.discounts = True

    def act(self, state):
        if self.rng.random() < self.epsilon:
            return int(self.rng.integers(self.Q.shape[1]))
        return int(np.argmax(self.Q[state]))

class Agent(Base):
    def learn(self, state, action, reward, next_state, done):
        ahead = self.Q[next_state].max() if self.kind == "max" else self.Q[next_state].min()
        target = reward + (self.gamma if self.discounts else 1) * ahead * (not done)
        self.Q[state, action] += self.lr * (target - self.Q[state, action])
        Base.updates.append(state)
"""
SCRIPT = """
import random
from random import randrange
import gymnasium as gym
import numpy as np

env = gym.make("CliffWalking-v1")
Q = np.zeros((48, 4))
ALPHA, GAMMA, EPSILON = 0.5, 1.0, 0.1
rng = np.random.default_rng(0)
episodes_played = 0

def train(episodes=3, lengths=[]):
    global episodes_played
    for _ in range(episodes):
        s, _ = env.reset()
        for t in range(60):
            a = randrange(4) if rng.random() < EPSILON else int(np.argmax(Q[s]))
            s2, r, terminated, truncated, _ = env.step(a)
            Q[s, a] += ALPHA * (r + GAMMA * Q[s2].max() - Q[s, a])
            s = s2
            if terminated or truncated:
                break
        episodes_played += 1
        lengths.append(t + np.random.rand())
        np.save("Q.npy", Q)
        print("episode over")
"""
PLANNER = """
import numpy as np

def value_iteration(P, gamma=0.9, tol=1e-8):
    V = np.zeros(len(P))
    while True:
        new = np.array([
            max(sum(p * (r + gamma * V[n] * (not end)) for p, n, r, end in P[s][a]) for a in P[s]) for s in P
        ])
        if np.abs(new - V).max() < tol:
            return new
        V = new
"""


@pytest.fixture(autouse=True)
def no_shrinking(monkeypatch):
    """It takes most of the time and changes no verdict. The kernel's test has it on."""
    monkeypatch.setattr(live, "Session", partial(live.Session, shrink=False))


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(text, name="homework"):
        path = tmp_path / f"{name}.py"
        path.write_text(text)
        spec = importlib.util.spec_from_file_location(name, path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, name, module)
        spec.loader.exec_module(module)
        return module

    return load


def faults(verdict):
    return [fault.id for subject in verdict.subjects for fault in subject.faults]


def state_of(module):
    own = module.Q, module.rng, module.episodes_played, module.train.__defaults__, module.env, module.GAMMA
    patched = builtins.open, gymnasium.make, time.sleep, random.seed, np.random.default_rng, sys.stdout, sys.gettrace()
    return pickle.dumps((own, random.getstate(), np.random.get_state())), patched, signal.getsignal(signal.SIGINT)


def test_a_function_that_is_redefined_is_judged_anew(load, tmp_path):
    wrong = load(UPDATE.replace("gamma * ", "")).update
    with pytest.raises(AssertionError, match=r"homework.py  update  Q-learning  FAIL\nmissing-discount, line 5"):
        assert_correct(wrong, "q-learning")
    assert assert_correct(load(UPDATE).update, "q-learning") is None
    assert [path.name for path in tmp_path.iterdir()] == ["homework.py"]


def test_only_a_pass_is_true_and_a_fault_can_be_allowed(load):
    wrong = load(UPDATE.replace("gamma * ", "")).update
    assert not check(wrong, "q-learning")
    assert check(wrong, "q-learning", allow=["missing-discount"])


@pytest.mark.parametrize(
    ("edit", "found"), [("GAMMA * Q[s2].max()", []), ("GAMMA**2 * Q[s2].max()", ["misplaced-discount"])]
)
def test_trained_state_is_neither_changed_nor_held_against_the_code(load, tmp_path, capfd, edit, found):
    module = load(SCRIPT.replace("GAMMA * Q[s2].max()", edit))
    module.train()
    module.Q[:] -= 3  # as if from a past that the check does not see, terminal rows included
    capfd.readouterr()
    before, saved = state_of(module), (tmp_path / "Q.npy").read_bytes()
    verdict = check(module.train, "q-learning")
    assert (faults(verdict), bool(verdict)) == (found, not found)
    assert state_of(module) == before
    assert (tmp_path / "Q.npy").read_bytes() == saved
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("interrupt", ["raise KeyboardInterrupt", "signal.raise_signal(signal.SIGINT)"])
def test_an_interrupted_check_leaves_everything_as_it_was(load, interrupt, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    module = load("import signal" + SCRIPT.replace("s = s2", f"s = s2; {interrupt}"))
    before = state_of(module)
    with pytest.raises(KeyboardInterrupt):
        check(module.train)
    assert state_of(module) == before


def test_the_code_can_not_delete_files(load, tmp_path):
    module = load("import os" + SCRIPT.replace("    global episodes_played", "    os.remove('notes.txt')"))
    (tmp_path / "notes.txt").touch()
    assert check(module.train, "q-learning").verdict == "unchecked"
    (tmp_path / "notes.txt").unlink()


def test_a_callers_trace_function_is_restored(load):
    def trace(*_):
        return None

    update, outer = load(UPDATE).update, sys.gettrace()
    sys.settrace(trace)
    try:
        assert check(update, "q-learning")
        assert sys.gettrace() is trace
    finally:
        sys.settrace(outer)


def test_classes_instances_and_methods(load):
    module = load(AGENT)
    agent = module.Agent(48, 4, 0.2)
    agent.Q += 7
    before = pickle.dumps(agent)
    for subject in (module.Agent, agent.learn):
        assert_correct(subject, "q-learning")
    assert (pickle.dumps(agent), module.Base.updates) == (before, [])


def test_an_instance_is_judged_with_its_own_settings(load):
    module = load(AGENT)
    assert faults(check(module.Agent(16, 4, 0.2, method="min"), "q-learning")) == ["max-over-wrong-set"]
    agent = module.Agent(16, 4, 0.2)
    agent.discounts = False
    assert faults(check(agent, "q-learning")) == ["missing-discount"]


def test_a_partial_is_judged_with_its_arguments(load):
    update = load(UPDATE.replace("gamma):", "gamma, pick):").replace("np.max", "pick")).update
    assert_correct(partial(update, alpha=0.5, pick=np.max), "q-learning")
    assert faults(check(partial(update, pick=np.min), "q-learning")) == ["max-over-wrong-set"]


def test_a_bound_table_gives_way_to_one_that_fits(load):
    assert_correct(partial(load(UPDATE).update, np.ones((3, 2))), "q-learning")


def test_a_dataclass_with_slots_and_a_decorated_method():
    def logged(method):
        @wraps(method)
        def wrapper(*arguments, **keywords):
            return method(*arguments, **keywords)

        return wrapper

    @dataclass(slots=True)
    class Agent:
        Q: np.ndarray
        alpha: float = 0.1
        gamma: float = 0.9
        seen: list = field(default_factory=list)

        @logged
        def update(self, s, a, r, s2, done):
            self.Q[s, a] += self.alpha * (r + self.gamma * self.Q[s2].max() * (not done) - self.Q[s, a])

    assert_correct(Agent(np.ones((3, 2))), "q-learning")
    assert faults(check(Agent(np.zeros((16, 4), int)), "q-learning")) == ["integer-table"]


def test_a_closure_keeps_its_table():
    Q = np.ones((16, 4))

    def update(s, a, r, s2, done, alpha=0.1, gamma=0.9):
        assert s >= 0  # pytest rewrites this, so the code differs from its text
        Q[s, a] += alpha * (r + gamma * Q[s2].max() * (not done) - Q[s, a])

    assert_correct(update, "q-learning")
    assert (Q == 1).all()


def test_lambdas_on_one_line_are_told_apart():
    rules = lambda q, r, next_q, alpha, gamma: q + alpha * (r + gamma * max(next_q) - q), lambda q, r, next_q, alpha, gamma: q + alpha * (r + max(next_q) - q)  # fmt: skip  # noqa: E501
    assert_correct(rules[0], "q-learning")
    assert faults(check(rules[1], "q-learning")) == ["missing-discount"]


def test_a_fault_in_another_module_is_placed_there(load):
    load("def target(r, row, done, gamma):\n    return r + max(row) * (not done)\n", "helpers")
    text = UPDATE.replace("r if done else r + gamma * np.max(Q[s2])", "helpers.target(r, Q[s2], done, gamma)")
    fault = check(load("import helpers" + text).update, "q-learning").subjects[0].faults[0]
    assert (fault.id, fault.file, fault.line) == ("missing-discount", "helpers.py", 2)


def test_a_rate_is_not_replaced_under_a_number_worked_out_from_it(load):
    text = SCRIPT.replace("rng =", "KEEP = 1 - ALPHA\nrng =")
    text = text.replace(
        "+= ALPHA * (r + GAMMA * Q[s2].max() - Q[s, a])", "= KEEP * Q[s, a] + ALPHA * (r + GAMMA * Q[s2].max())"
    )
    assert_correct(load(text).train, "q-learning")


def test_planners_and_modules(load):
    assert_correct(load(PLANNER).value_iteration)
    verdict = check(load(PLANNER.replace("gamma * V[n]", "gamma * V[s]") + UPDATE))
    assert {subject.name: subject.verdict for subject in verdict.subjects} == {
        "value_iteration": "fail",
        "update": "pass",
    }


def test_an_endless_loop_runs_out_of_steps(load):
    verdict = check(load(UPDATE + "    while True: pass\n").update, "q-learning")
    assert (verdict.verdict, verdict.subjects[0].obstacle) == ("unchecked", "time")
    assert "adapter" not in str(verdict)


def test_without_source_a_learner_is_judged_and_a_planner_is_not():
    exec(UPDATE + PLANNER, scope := {})
    assert_correct(scope["update"], "q-learning")
    exec(UPDATE.replace("gamma * ", ""), scope)
    assert faults(check(scope["update"], "q-learning")) == ["missing-discount"]
    with pytest.raises(AssertionError, match=r"UNCHECKED\nIts source is not available"):
        assert_correct(scope["value_iteration"])


def test_code_that_could_not_be_stopped_is_not_run():
    exec(UPDATE + "    try: a += 1\n    except: pass", scope := {})
    assert "bare `except:`" in check(scope["update"]).subjects[0].reason


def test_text_edited_since_the_import_is_not_taken_for_the_object(load, tmp_path):
    wrong = load(UPDATE.replace("gamma * ", "")).update
    (tmp_path / "homework.py").write_text(UPDATE)
    assert "homework.py has changed since update was loaded" in check(wrong).subjects[0].reason


@pytest.mark.parametrize("data", ["(n for n in range(9))", "np.zeros(2**23)"])
def test_what_can_not_be_copied_is_unchecked(load, data):
    module = load(f"{UPDATE}    extra\nextra = {data}")
    assert check(module.update).subjects[0].obstacle == "not-copied"


def test_a_path_is_judged_as_a_file(load, tmp_path):
    load(UPDATE + PLANNER)
    assert [subject.name for subject in check("homework.py::value_iteration").subjects] == ["value_iteration"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"subject": np.zeros(3)}, "can't check a ndarray"),
        ({"subject": {}}, "can't check a dict"),
        ({"subject": max}, "can't check"),
        ({"subject": faults, "algorithm": "qlearning"}, "no algorithm is called 'qlearning'"),
        ({"subject": faults, "allow": "typo"}, "no fault is called 'typo'"),
        ({"subject": faults, "seed": -1}, "seed must be"),
        ({"subject": "absent.py"}, "can't read absent.py"),
        ({}, "alone works in Jupyter"),
    ],
)
def test_a_wrong_call_names_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        check(**arguments)

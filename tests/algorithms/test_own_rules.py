import sys

import numpy as np
import pytest
from bellcheck.algorithms import InputError, learn, load_model, rules
from bellcheck.algorithms.loop import prepare
from bellcheck.algorithms.loop.callbacks import RuleCallback
from bellcheck.algorithms.own_rules import load_function

GRID = load_model("russell-norvig", 0.9)
HEAD = "def update(estimate, reward, discount, next_values, next_action, alpha):\n"


def on_policy(estimate, reward, discount, next_values, next_action, alpha):
    value = rules.td0(estimate, reward, discount, next_values[next_action], alpha)
    next_values[:] = 99  # its own copy
    return value


def beyond_numba(estimate, reward, discount, next_values, next_action, alpha):
    return on_policy(estimate, reward, discount, next_values, int(f"{next_action:d}"), alpha)


def out_of_bounds(estimate, reward, discount, next_values, next_action, alpha):
    return next_values[7]


@pytest.mark.parametrize("rule, compiles", [(on_policy, True), (beyond_numba, False)])
def test_a_rule_gives_the_same_run_compiled_or_not(rule, compiles, monkeypatch):
    expected = learn(GRID, "sarsa", steps=300, seeds=3).tables
    np.testing.assert_array_equal(learn(GRID, rule, steps=300, seeds=3).tables, expected)
    monkeypatch.setattr(prepare, "WORTH_COMPILING_A_RULE", 0)
    np.testing.assert_array_equal(learn(GRID, rule, steps=300, seeds=3).tables, expected)
    assert RuleCallback(rule, try_compiling=True).compiled == compiles


@pytest.mark.parametrize("threshold", [0, 10**9])
def test_an_exception_in_a_rule_is_reported_with_its_line(threshold, monkeypatch):
    monkeypatch.setattr(prepare, "WORTH_COMPILING_A_RULE", threshold)
    with pytest.raises(InputError, match=rf"IndexError.*line {out_of_bounds.__code__.co_firstlineno + 1}"):
        learn(GRID, out_of_bounds, steps=10)


def test_a_file_is_read_afresh_and_can_import_its_neighbours(tmp_path):
    (folder := tmp_path / "mes règles").mkdir()
    (folder / "neighbour_of_rule.py").write_text("X = 3")
    file, path = folder / "numpy.py", list(sys.path)
    for factor in (1, 2):
        source = f"from neighbour_of_rule import X\ndef f(): return X * {factor}  # γ\nif __name__ == '__main__': 1/0"
        file.write_text(source, encoding="utf-8-sig", newline="\r\n")
        assert load_function(f"{file}::f")() == 3 * factor
    assert sys.path == path and sys.modules["numpy"] is np


@pytest.mark.parametrize(
    "source, name, message",
    [
        (HEAD + "    pass", "update", "must return the new estimate"),
        (HEAD + "    raise SystemExit", "update", "SystemExit"),
        (HEAD + "    return 0", "other", "has no function 'other'; it defines update"),
        (HEAD + "    return 0", "", "write FILE::NAME"),
        ("def update(q, s, a): pass", "update", r"must take \(estimate, reward"),
        ("def update(:", "update", "SyntaxError"),
        ("\nimport no_such_module", "update", "no_such_module.*line 2"),
        (None, "update", "there is no file"),
    ],
)
def test_what_is_wrong_with_a_file_is_named(tmp_path, source, name, message):
    if source:
        (tmp_path / "rule.py").write_text(source)
    with pytest.raises(InputError, match=message):
        learn(GRID, f"{tmp_path / 'rule.py'}::{name}", steps=5)

"""The plugin and `parametrize_with_checks`, in a pytest of their own."""

import os
import subprocess
import sys

import pytest
from bellcheck.oracle.testing import outcomes
from bellcheck.oracle.verdict import Check, Subject, Verdict

UPDATE = """
def update(Q, s, a, r, s2, done, alpha, gamma):
    Q[s, a] += alpha * (r + gamma * max(Q[s2]) * (not done) - Q[s, a])
"""


@pytest.fixture
def run(tmp_path):
    def run(*arguments, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(text)
        command = [sys.executable, "-m", "pytest", "-v", "-p", "no:hypothesispytest", "-p", "no:xdist", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, capture_output=True, encoding="utf-8", env=os.environ | {"PYTHONUTF8": "1"}
        )

    return run


def test_it_imports_nothing_until_used(run):
    test = """
import sys
def test_modules():
    loaded = {name for name in sys.modules if name.startswith(("bellcheck.", "numpy"))}
    assert loaded == {"bellcheck.oracle", "bellcheck.oracle.plugin"}
"""
    assert run(test_free=test).returncode == 0


def test_a_file_gives_one_test_per_check_and_its_folder_is_not_imported(run):
    arguments = "--bellcheck", "good.py", "--bellcheck", "bad.py::update", "--bellcheck-as", "q-learning"
    done = run(*arguments, good=UPDATE, bad=UPDATE.replace("gamma * ", ""), test_other="raise SystemExit")
    assert done.returncode == 1
    assert "good.py::update-update-rule PASSED" in done.stdout
    assert "good.py::update-episode-ends PASSED" in done.stdout
    assert "update-update-rule FAILED" in done.stdout
    assert "missing-discount, line 3" in done.stdout


def test_a_missing_file_is_one_message(run):
    done = run("--bellcheck", "absent.py")
    assert done.returncode == 2
    assert "bellcheck: can't read absent.py" in done.stdout
    assert "Traceback" not in done.stdout


def test_parametrize_with_checks(run):
    test = f"""
from bellcheck.oracle import parametrize_with_checks
{UPDATE}
def unfinished(Q, s, a, r, s2):
    raise NotImplementedError

@parametrize_with_checks([update, (unfinished, "sarsa")], "q-learning")
def test_rules(subject, check):
    check(subject)
"""
    done = run(test_rules=test)
    assert "test_rules[update-update-rule] PASSED" in done.stdout
    assert "test_rules[unfinished-checked] FAILED" in done.stdout


def test_unchecked_code_fails_a_test_even_if_some_checks_held():
    subject = Subject("f", "sarsa", "unchecked", "it saw too little", checks=[Check("update-rule", "pass", 3)])
    held, overall = outcomes(Verdict("hw.py", 0, [subject]))
    held()
    with pytest.raises(pytest.fail.Exception, match="saw too little"):
        overall()

"""`bellcheck check`, from a saved file to what is printed and the exit code."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from bellcheck.cli.main import main
from bellcheck.oracle.files import check_file
from bellcheck.oracle.sandbox import Limits

RIGHT = (Path(__file__).parents[1] / "oracle/submissions/q-learning/one_update.py").read_text()
WRONG = RIGHT.replace("gamma * future", "future")


@pytest.fixture
def save(tmp_path):
    def save(text, name="hw.py", **how):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, **{"encoding": "utf-8"} | how)
        return path

    return save


@pytest.fixture
def check(monkeypatch, capsys):
    def check(*arguments):
        monkeypatch.setattr(sys, "argv", ["bellcheck", "check", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, *capsys.readouterr()

    return check


def test_a_pass_says_what_was_checked(check, save):
    code, out, _ = check(save(RIGHT))
    assert code == 0
    assert "PASS" in out and "Checked:" in out


def test_json_is_one_object_with_the_fixed_keys(check, save):
    code, out, _ = check(save(WRONG + 'print("noise")\n'), "--json", "--seed", 7)
    verdict = json.loads(out)
    (subject,) = verdict["subjects"]
    assert (code, verdict["schema"], verdict["seed"], verdict["verdict"]) == (1, 1, 7, "fail")
    assert verdict["path"].endswith("hw.py")
    assert (subject["name"], subject["algorithm"], subject["verdict"]) == ("q_learning_update", "q-learning", "fail")
    finding = {"id": "missing-discount", "severity": "fault", "line": 3, "cell": None}
    assert finding.items() <= subject["findings"][0].items()
    assert subject["reason"] and subject["findings"][0]["message"]
    assert {"id", "status", "cases"} <= subject["checks"][0].keys()
    assert {"transitions", "expected", "got"} <= subject["counterexample"].keys()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.py"], "absent.py"),
        (["hw.py", "--as", "dqn"], "dqn"),
        (["hw.py", "--allow", "everything"], "everything"),
        (["hw.py::absent"], "absent"),
        (["hw.ipynb"], "hw.ipynb"),
    ],
)
def test_a_wrong_call_exits_with_2_and_names_its_cause(check, save, monkeypatch, arguments, cause):
    save('{"cells": [', "hw.ipynb")
    monkeypatch.chdir(save(RIGHT).parent)
    code, out, err = check(*arguments)
    assert (code, out) == (2, "")
    assert cause in err and "Traceback" not in err


def test_a_name_picks_one_subject(check, save):
    path = save(RIGHT + WRONG.replace("q_learning_update", "q_learning_draft"))
    code, out, _ = check(f"{path}::q_learning_update")
    assert code == 0
    assert "Not judged: q_learning_draft" in out


def test_an_allowed_fault_exits_with_0(check, save):
    code, out, _ = check(save(WRONG), "--allow", "missing-discount")
    assert code == 0
    assert "Note, missing-discount" in out


def test_a_syntax_error_is_a_crash(check, save):
    code, out, _ = check(save(RIGHT.replace("gamma):", "gamma)")))
    assert code == 1
    assert "crash, line 1" in out


def test_a_file_saved_on_windows_reads_like_a_clean_one(check, save):
    path = save(f"# Übung 3, γ\n{WRONG}", "Élève un/devoir 3.py", encoding="utf-8-sig", newline="\r\n")
    code, out, _ = check(path)
    assert code == 1
    assert "missing-discount, line 4" in out


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_verdict_is_printed_on_any_stream(save, encoding):
    command = [sys.executable, "-c", "from bellcheck.cli.main import main; main()", "check", save(WRONG)]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": encoding})
    assert (done.returncode, b"Traceback" in done.stderr) == (1, False)
    assert b"missing-discount, line 3" in done.stdout


@pytest.mark.parametrize("leave", ["sys.exit(0)", "os._exit(0)"])
def test_printing_pass_and_exiting_with_0_earns_nothing(check, save, leave):
    body = f"""    print('PASS {{"verdict": "pass"}}', flush=True)\n    {leave}\n    future ="""
    code, out, _ = check(save("import os, sys\n" + RIGHT.replace("    future =", body)))
    assert code in (1, 3)
    assert "PASS" not in out


def test_a_file_with_no_learner_exits_with_3(check, save):
    code, out, _ = check(save("print('pass')\n"))
    assert code == 3
    assert "UNCHECKED" in out


def test_a_hang_is_never_a_pass(save):
    path = save(RIGHT.replace("    future =", "    while True:\n        pass\n    future ="))
    assert check_file(path, limits=Limits(cpu_seconds=1)).verdict in ("fail", "unchecked")

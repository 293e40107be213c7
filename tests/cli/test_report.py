import json
import shlex
from pathlib import Path

import pytest
from bellcheck.algorithms.errors import InputError
from bellcheck.cli.main import app
from bellcheck.reports.sections import claims
from bellcheck.theory import CLAIMS, Result
from typer.testing import CliRunner

MODEL = """state,action,next_state,probability,reward
<script>x</script>,=1+1,$\\frac$,1,1
$\\frac$,go,end,0.5,2
$\\frac$,go,<script>x</script>,0.5,0
"""
RULE = """def rule(estimate, reward, discount, next_values, next_action, alpha):
    return estimate + alpha * (reward + discount * max(next_values) - estimate)
rule.__name__ = "_$\\\\oops$ <i>"
"""


@pytest.fixture(autouse=True)
def result(tmp_path, monkeypatch):
    """Runs in a scratch folder, with one ready result in place of checking every claim again."""
    monkeypatch.chdir(tmp_path)
    found = Result(next(iter(CLAIMS.values())))
    monkeypatch.setattr(claims, "verify", lambda **how: [found])
    return found


def report(*args):
    return CliRunner().invoke(app, ["report", *args])


def written(*args):
    done = report(*args, "--json")
    assert done.exit_code == 0, done.exception
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    "call",
    [
        "gym:FrozenLake-v1 --gamma 0.9 --algorithm dyna-q --set planning=2 --alpha '1 / n' --q0 -1 --steps 2e3",
        "--section propagation",
    ],
)
def test_each_sections_command_gives_the_same_files(call):
    sections = written(*shlex.split(call), "--seeds", "2", "--seed", "7", "--out", "whole")["sections"]
    for section in sections:
        again = Path(written(*shlex.split(section["command"])[2:])["page"]).parent
        files = [file.relative_to(again) for file in again.glob("*/*")]
        assert files and all((again / file).read_bytes() == ("whole" / file).read_bytes() for file in files)


def test_names_stay_text_and_choices_multiply():
    Path("my <b> model.csv").write_text(MODEL)
    Path("mine.py").write_text(RULE)
    choices = ["--algorithm", "td0", "--algorithm", "mine.py::rule", "--epsilon", "0.2", "--epsilon", "1"]
    found = written("my <b> model.csv", *choices, "--steps", "200", "--seeds", "2")
    labels = [learner["learner"] for learner in found["sections"][2]["learners"]]
    assert labels == ["TD(0)", "_$\\oops$ <i> with ε = 0.2", "_$\\oops$ <i> with ε = 1"]
    page = Path(found["page"]).read_text(encoding="utf-8")
    assert not any(tag in page for tag in ("<script>", "<i>", "my <b>"))
    assert "&lt;script&gt;x" in page and "<td>$\\frac$</td>" in page
    assert ",'=1+1" in Path("out/report/data/solution-states.csv").read_text(encoding="utf-8")
    assert "_$\\oops$" in Path("out/report/figures/learning.svg").read_text(encoding="utf-8")


def test_a_violated_claim_is_written_and_exits_with_1(result):
    result.status = "violated"
    assert report("--section", "claims").exit_code == 1
    assert "✗ violated" in Path("out/report/index.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("--alpha 0.1", "needs a MODEL"),
        ("--section sarsaa", "no section 'sarsaa'"),
        ("--seeds 0", "seeds must be"),
        ("--tolerance 5", "between 0 and 1"),
        ("cliff --set planning=3", "used by none of"),
        ("cliff --set planning", "as in planning=50"),
        ("cliff --alpha 1/m", "a number in place of m"),
        ("cliff" + " --q0 1" * 5, "at most 12"),
    ],
)
def test_a_wrong_call_names_its_cause_and_writes_nothing(call, cause):
    error = report(*call.split()).exception
    assert isinstance(error, InputError) and cause in str(error)
    assert not Path("out").exists()

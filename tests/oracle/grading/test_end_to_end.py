"""The real oracle, in real worker processes and sandboxes."""

import json
import os
import shutil
import site
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest
from bellcheck.cli.main import app
from bellcheck.oracle.grading.assignment import Part
from bellcheck.oracle.grading.marking import Submission
from bellcheck.oracle.grading.workers import OUR_FAULT, Workers
from bellcheck.oracle.sandbox import confinement_gaps
from typer.testing import CliRunner

COURSE = Path(__file__).parents[3] / "examples" / "course"
confined = pytest.mark.skipif(bool(confinement_gaps()), reason="this system can't confine code")


def bellcheck(*arguments):
    return json.loads(CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False).stdout)


@confined
def test_the_example_course_is_graded_as_students_see_it(tmp_path, rows):
    assignment = ["--assignment", COURSE / "assignment.toml"]
    graded = bellcheck("grade", COURSE / "submissions", *assignment, "--out", tmp_path, "--jobs", 2)
    table = [(row["student"], row["Q1 points"], row["Q2 points"], row["look"]) for row in rows(tmp_path / "grades.csv")]
    assert table == [
        ("ada", "4", "6", ""),
        ("chloe", "4", "2", ""),
        ("dev", "4", "", "not-attempted"),
        ("eli", "", "", "no-code"),
    ]
    own = bellcheck("check", COURSE / "submissions/chloe/hw3.py", *assignment)
    assert own["points"] == graded["students"][1]["points"] == 6
    assert own["parts"][1]["faults"] == ["missing-discount"]


@confined
def test_nobody_passes_on_anothers_work_or_on_bellchecks(tmp_path, write):
    right = (COURSE / "submissions/ada/hw3.py").read_text().replace("from exploring import epsilon_greedy", "")
    right += (COURSE / "starter/exploring.py").read_text()
    update = "def q_update(Q, s, a, r, s2, alpha, gamma):\n    Q[s][a] = q_learning(Q, s, a, r, s2, alpha, gamma)\n"
    files = {
        "right.py": right,
        "imports.py": "import sys\nsys.path.append('..')\nfrom right import *",
        "reads.py": f"exec(open({str(tmp_path / 'class/right.py')!r}).read())",
        "borrows.py": "from bellcheck.algorithms.rules import q_learning\n" + update,
    }
    graded = bellcheck("grade", write(files, tmp_path / "class"), "--as", "q-learning", "--out", tmp_path / "out")
    assert [row["student"] for row in graded["students"] if row["verdict"] == "pass"] == ["right"]


def test_a_crash_costs_only_its_part(write):
    work = (COURSE / "submissions/ada/hw3.py").read_text()
    work = work.replace("    for _ in range(episodes):", "    __import__('os')._exit(0)\n    for _ in range(episodes):")
    marked = bellcheck("check", write({"hw3.py": work}) / "hw3.py", "--assignment", COURSE / "assignment.toml")
    assert [(part["points"], part["obstacle"]) for part in marked["parts"]] == [(4, ""), (None, "died")]


def test_a_worker_that_fails_or_dies_costs_only_its_part(tmp_path):
    job = (Part("Q", "sarsa"), 0, {})
    with Workers(tmp_path) as workers:
        assert workers.mark(None, *job).obstacle == OUR_FAULT
        workers.started[0].kill()
        assert workers.mark(Submission([], tmp_path), *job).obstacle == OUR_FAULT
        assert workers.mark(Submission([], notes=["Too large."]), *job).reason == "Too large."


@pytest.fixture
def autograder(tmp_path):
    """Gradescope's layout, as it is before setup.sh has run."""
    bellcheck("gradescope", COURSE / "assignment.toml", "--out", tmp_path / "a.zip")
    root = tmp_path / "auto grader"
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        archive.extractall(root / "source")
        assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
    shutil.copy(root / "source/run_autograder", root)
    shutil.copytree(COURSE / "submissions/dev", root / "submission")
    return root


def results(root):
    subprocess.run(["bash", root / "run_autograder"], cwd=root, check=True, env={"PATH": os.environ["PATH"]})
    return json.loads((root / "results/results.json").read_text())


@pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")
def test_an_autograder_that_cannot_start_still_leaves_results(autograder):
    assert "could not run" in results(autograder)["output"]
    subprocess.run(["bash", "-n", autograder / "source/setup.sh"], check=True)


@confined
def test_the_autograder_runs_on_the_bellcheck_inside_it(autograder):
    """In place of setup.sh's downloads it gets our libraries, by a path that leaves an editable install inactive."""
    venv.create(autograder / "venv", symlinks=True)
    [packages] = (autograder / "venv").glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    shutil.copytree(autograder / "source/library/bellcheck", packages / "bellcheck")
    document = results(autograder)
    first, second = document["tests"]
    assert (document["score"], first["max_score"], first["status"]) == (4, 4, "passed")
    assert not {"score", "status"} & set(second) and "leaves out Q2" in document["output"]
    assert "numpy" in (autograder / "source/requirements.txt").read_text()

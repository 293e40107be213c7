"""The manual's examples run, its links lead somewhere, and its lists are the catalogues'."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from bellcheck.oracle.catalogue import ALGORITHMS
from bellcheck.oracle.faults import FAULTS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BELLCHECK = shutil.which("bellcheck", path=os.path.dirname(sys.executable))


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", read(page))


def run(command, folder):
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name)
def test_commands_run(page, checkout):
    for line in re.findall(r"(?m)^\$ bellcheck (.*)", "".join(blocks(page, "console")).replace("\\\n", " ")):
        done = run([BELLCHECK, *shlex.split(line, comments=True)], checkout)
        assert done.returncode in (0, 1, 3) and "Traceback" not in done.stderr, f"{line}\n{done.stderr}"


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_runs(page, checkout):
    files = [checkout / f"example_{n}.py" for n in range(len(blocks(page, "python")))]
    for file, block in zip(files, blocks(page, "python"), strict=True):
        file.write_text(block, encoding="utf-8")
    each = "import runpy, sys\nfor file in sys.argv[1:]: runpy.run_path(file, run_name='__main__')"
    done = run([sys.executable, "-c", each, *files], checkout)
    assert done.returncode == 0, done.stderr


def test_the_readme_shows_the_real_verdict(checkout):
    shown = blocks(ROOT / "README.md", "text")[0].splitlines()
    printed = run([BELLCHECK, "check", "examples/hw3.py"], checkout).stdout.splitlines()
    # Which smallest case is found may change with the version of Hypothesis.
    assert (printed[:2], printed[-1]) == (shown[:2], shown[-1])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", read(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_fault_and_algorithm_is_listed():
    listed = set(re.findall(r"`([\w-]+)`", read(ROOT / "docs" / "checking.md")))
    assert {*FAULTS, *ALGORITHMS} <= listed

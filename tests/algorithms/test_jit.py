"""The cache of compiled code, in fresh processes, on a copy of the modules that it needs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from bellcheck.algorithms import jit

KERNEL = """
from . import rules
from .jit import compiled

@compiled
def target():
    return rules.td_target(1.0, 0.5, 4.0)

print(target(), "loaded" if target.stats.cache_hits else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "copy_of_bellcheck"
    folder.mkdir()
    for name in ("jit.py", "rules.py"):
        shutil.copy(Path(jit.__file__).with_name(name), folder)
    (folder / "kernel.py").write_text(KERNEL)
    return folder


def run(package, first="pass", **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", f"{first}; import {package.name}.kernel"]
    return subprocess.check_output(command, cwd=package.parent, env=inherited | environment, text=True).strip()


def test_compiled_code_is_reused_until_a_rule_that_it_calls_changes(package):
    assert run(package) == "3.0 compiled"
    assert run(package) == "3.0 loaded"
    rules = package / "rules.py"
    rules.write_bytes(rules.read_bytes().replace(b"reward + discount * next_value", b"reward - discount * next_value"))
    assert run(package) == "-1.0 compiled"


def test_a_rule_replaced_in_memory_does_not_spoil_the_cache(package):
    planted = f"from {package.name} import rules; rules.td_target = lambda reward, discount, value: reward"
    assert run(package, planted) == "1.0 compiled"
    assert run(package) == "3.0 compiled"


def test_it_works_where_nothing_can_be_written(package):
    # A file in place of each cache folder stops even root.
    (blocked := package / "__pycache__").touch()
    assert run(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == "3.0 compiled"

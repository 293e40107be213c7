"""The sandbox, with a handler that runs the code it is sent. Guards are tried only on what these tests set up."""

import json
import math
import os
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from bellcheck.algorithms import rules
from bellcheck.algorithms.errors import InputError
from bellcheck.oracle.sandbox import Limits, Sandbox, Stopped, confinement_gaps, view
from bellcheck.oracle.sandbox.confine import without
from bellcheck.oracle.sandbox.scratch import Copy
from hypothesis import given, settings
from hypothesis import strategies as st

HANDLER = """
def handle(request):
    names = {"request": request}
    try:
        exec(request["code"], names)
    except (OSError, ImportError, EOFError) as error:
        return {"error": type(error).__name__}
    return {"value": names.get("value")}
"""
MB = 2**20


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    files = {"hw.py": "import helper", "helper.py": "x = 7", "diary.txt": "private", "inside/server.py": HANDLER}
    return write(tmp_path_factory.mktemp("home"), files)


def sandbox(home, **options):
    return Sandbox(home / "hw.py", inside=home / "inside", **options)


@pytest.fixture(scope="module")
def box(home):
    with sandbox(home) as box:
        yield box


@pytest.fixture
def confined(box):
    if box.unconfined:
        pytest.skip(f"this system can't confine {box.unconfined}")
    return box


def run(box, code):
    return box.ask({"code": code})


def test_plain_data_crosses_both_ways(box):
    data = [math.inf, "γ\ud800", {"a": None}, "x" * 5 * MB]
    assert box.ask({"code": "value = request['data']", "data": data}) == {"value": data}
    assert math.isnan(run(box, "value = float('nan')")["value"])


def test_the_child_works_in_a_copy_that_it_may_change(box, home):
    code = "import helper, os, shutil; shutil.copy2('hw.py', 'b'); open('hw.py', 'w'); value = helper.x, os.listdir()"
    x, names = run(box, code)["value"]
    assert (x, sorted(names)) == (7, ["b", "helper.py", "hw.py"])
    assert (home / "hw.py").read_text() == "import helper"


def test_printing_and_input_do_not_touch_the_channel(box):
    assert run(box, "import os; print('γ' * 10**6, flush=True); os.write(1, b'pass'); value = 1") == {"value": 1}
    assert run(box, "input()") == {"error": "EOFError"}


def test_the_usual_libraries_and_threads_work(box):
    code = """
import concurrent.futures, gymnasium, numpy, pandas, tempfile
tempfile.TemporaryFile().write(b"x")
env = gymnasium.make("FrozenLake-v1")
solved = concurrent.futures.ThreadPoolExecutor().submit(numpy.linalg.solve, [[2.0]], [4.0]).result()
value = [env.reset(seed=0)[0], pandas.Series(solved).max()]
"""
    assert run(box, code) == {"value": [0, 2.0]}


def test_every_child_hashes_alike_and_gets_no_secrets(box, home, monkeypatch):
    monkeypatch.setenv("COURSE_TOKEN", "made-up")
    code = "import os; value = [hash('s'), os.environ.get('COURSE_TOKEN')]"
    with sandbox(home) as other:
        assert run(other, code)["value"] == [run(box, code)["value"][0], None]


@pytest.mark.parametrize(
    "code",
    [
        "open(home + '/diary.txt').read()",
        "os.listdir(home)",
        "open(home + '/diary.txt', 'a').write('x')",
        "open(home + '/new.txt', 'w')",
        "os.remove(home + '/diary.txt')",
        "os.truncate(home + '/diary.txt', 0)",
        "os.open(home + '/diary.txt', os.O_RDONLY | os.O_TRUNC)",
        "os.link(home + '/diary.txt', 'mine')",
        "os.fork() or os._exit(0)",
        "import subprocess, sys; subprocess.run([sys.executable, '-V'])",
        f"open({rules.__file__!r}).read()",
        "import bellcheck.algorithms.rules",
        "import bellcheck.oracle.verdict",
    ],
)
def test_what_lies_outside_is_refused(confined, home, code):
    assert "error" in run(confined, f"import os; home = {str(home)!r}; {code}")
    assert (home / "diary.txt").read_text() == "private"


def test_permissions_and_dates_outside_stay_as_they_are(confined, home):
    diary = home / "diary.txt"
    before = diary.stat()
    run(confined, f"import os; os.chmod({str(diary)!r}, 0); os.utime({str(diary)!r}, (0, 0))")
    assert (diary.stat().st_mode, diary.stat().st_mtime) == (before.st_mode, before.st_mtime)


@pytest.mark.parametrize("family, kind", [("INET", "STREAM"), ("INET", "DGRAM"), ("UNIX", "STREAM")])
def test_there_is_no_network(confined, tmp_path, family, kind):
    with socket.socket(getattr(socket, f"AF_{family}"), getattr(socket, f"SOCK_{kind}")) as server:
        server.bind(("127.0.0.1", 0) if family == "INET" else str(tmp_path / "s"))
        if kind == "STREAM":
            server.listen()
        code = f"from socket import *; socket(AF_{family}, SOCK_{kind}).connect({server.getsockname()!r})"
        assert run(confined, code) == {"error": "PermissionError"}


def test_other_processes_cannot_be_signalled_nor_limits_raised(confined):
    assert "error" in run(confined, f"import os; os.kill({os.getpid()}, 0)")
    assert "error" in run(confined, "import resource as r; r.prlimit(0, r.RLIMIT_DATA, (-1, -1))")


def test_a_hidden_folder_within_the_installation_is_unreadable(confined, home, tmp_path, monkeypatch):
    site = write(tmp_path / "site-packages", {"library.py": "x = 1", "bellcheck/rules.py": "", "marks/all.csv": ""})
    monkeypatch.syspath_prepend(site)
    with sandbox(home, hidden=[site / "marks"]) as box:
        assert run(box, "from library import x as value") == {"value": 1}
        for name in ("bellcheck/rules.py", "marks/all.csv"):
            assert run(box, f"open({str(site / name)!r})") == {"error": "PermissionError"}


def test_a_link_does_not_grant_what_is_hidden(tmp_path):
    write(tmp_path, {"lib/secret/a": "", "lib/open/b": ""})
    (tmp_path / "lib64").symlink_to("lib")
    granted = dict(without([str(tmp_path)], [str(tmp_path / "lib/secret")], set()))
    assert [Path(path).name for path, whole in granted.items() if whole] == ["open"]


@pytest.mark.parametrize(
    "code, kind",
    [
        ("while True: print('pass')", "time"),
        ("import time; time.sleep(600)", "time"),
        ("x = [bytearray(2**24) for _ in range(100)]", "memory"),
        ("value = 'x' * 2**21", "output"),
        ("import time\nfor n in range(9): open(str(n), 'w').write('x' * 2**19)\ntime.sleep(600)", "output"),
        ("import os; os._exit(0)", "died"),
        ("import os; os.kill(os.getpid(), 9)", "died"),
        ("exit(0)", "died"),
        ("value = object()", "died"),
    ],
)
def test_a_child_that_passes_a_limit_is_replaced(home, code, kind):
    limits = Limits(cpu_seconds=0.3, idle_seconds=0.5 if kind == "time" else 20, memory=200 * MB, disk=MB, reply=MB)
    with sandbox(home, limits=limits) as box:
        first, folder = run(box, "import os; value = os.getpid(), os.getcwd()")["value"]
        with pytest.raises(Stopped) as stop:
            box.ask({"code": code}, cpu_seconds=None if kind == "time" else 10)
        assert stop.value.kind == kind
        assert not psutil.pid_exists(first) and not os.path.exists(folder)
        assert run(box, "value = 1") == {"value": 1}


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it ends only when it next runs Python code")
def test_a_hung_child_ends_with_its_parent(home):
    script = f"""
import os, threading
from pathlib import Path
from bellcheck.oracle.sandbox import Sandbox
box = Sandbox({str(home / "hw.py")!r}, inside=Path({str(home / "inside")!r}))
print(box.ask({{"code": "import os; value = os.getpid()"}})["value"], flush=True)
threading.Timer(0.2, os._exit, [0]).start()
box.ask({{"code": "sum(range(10**9))"}})
"""
    pid = int(subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(home)}))
    try:
        child = psutil.Process(pid)
        child.wait(3)
    except psutil.NoSuchProcess:
        pass
    except psutil.TimeoutExpired:
        assert child.status() == psutil.STATUS_ZOMBIE


@pytest.mark.skipif(sys.platform != "linux", reason="stands in for the Linux libraries")
def test_an_older_system_still_works_and_says_what_is_open(home, tmp_path, monkeypatch):
    landlock = "class LandlockError(Exception): ...\nAccessFs = None\ndef Landlock(strict): raise LandlockError"
    write(tmp_path, {"py_landlock.py": landlock, "pyseccomp.py": "raise RuntimeError('Unable to find libseccomp')"})
    monkeypatch.setattr(view, "library_path", lambda: [str(tmp_path)])
    assert confinement_gaps() == ["files", "file permissions", "network", "new processes", "signals"]
    with sandbox(home) as box:
        assert run(box, "value = 1") == {"value": 1}
        assert run(box, "import bellcheck.algorithms") == {"error": "ModuleNotFoundError"}
    with sandbox(home, strict=True) as box, pytest.raises(InputError, match="can't confine"):
        run(box, f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert not (tmp_path / "ran").exists()


def test_a_child_outlives_the_thread_that_asked_for_it(home):
    box = sandbox(home)
    with ThreadPoolExecutor(1) as thread:
        pid = thread.submit(run, box, "import os; value = os.getpid()").result()
    assert run(box, "import os; value = os.getpid()") == pid
    box.close()


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="only root can become another user")
def test_root_can_run_the_child_as_another_user(home):
    with tempfile.TemporaryDirectory() as inside:  # pytest's own folders are closed to other users
        os.chmod(write(Path(inside), {"server.py": HANDLER}), 0o755)
        with Sandbox(home / "hw.py", inside=Path(inside), user="nobody") as box:
            assert run(box, "import os; open('hw.py', 'w'); value = os.getuid()")["value"] > 0


def test_the_starter_does_not_hand_out_what_is_hidden(tmp_path):
    write(tmp_path, {"ann/hw.py": "open('hw.toml'), open('map.txt')", "course/hw.toml": "", "course/map.txt": ""})
    hidden = [tmp_path / "course/hw.toml", tmp_path / "ann"]
    copy = Copy(tmp_path / "ann/hw.py", tmp_path / "scratch", None, tmp_path / "course", hidden)
    copy.fill(tmp_path / "ann/hw.py", None)
    assert sorted(os.listdir(copy.folder)) == ["hw.py", "map.txt"]


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="absent.py"), Sandbox(tmp_path / "absent.py"):
        pass


def copied(tmp_path, name, root=None, starter=None, adapter=None):
    target = tmp_path / "scratch"
    Copy(tmp_path / name, target, root, starter).fill(tmp_path / name, adapter)
    return {path.relative_to(target).as_posix() for path in target.rglob("*") if path.is_file()}


def test_imports_and_named_data_are_followed_and_nothing_else(tmp_path):
    code = """
import a as b, c  # it's not d
from pkg.sub import (e,  # comment
    f)
load = __import__('0-load')
open("map é.txt"); open(os.path.join("data", "x.csv")); open(f"levels/l{n}.txt"); open("data\\\\y.csv")
open(".ssh/key"); open("../outside.txt"); open("link.txt"); glob("*.txt")
def unfinished(:
"""
    needed = ["c.py", "g.py", "pkg/__init__.py", "pkg/sub/f.py", "pkg/h.py", "0-load.py", "map é.txt", "data/x.csv"]
    needed += ["data/y.csv", "levels/l1.txt"]
    others = ["d.py", "pkg/unused.py", "data/z.csv", ".ssh/key", "../outside.txt", "diary.txt"]
    sources = {"hw.py": code, "a.py": "import g", "pkg/sub/e.py": "from ..h import x"}
    write(tmp_path / "home", dict.fromkeys(needed + others, "") | sources)
    (tmp_path / "home/link.txt").symlink_to(tmp_path / "outside.txt")
    assert copied(tmp_path, "home/hw.py") == {*needed, *sources}


def test_a_notebook_is_followed_and_the_starter_fills_gaps(tmp_path):
    cells = [{"cell_type": "code", "source": ["%run setup.py\n", "import own, given"]}]
    cells += [{"cell_type": "markdown", "source": "import prose"}]
    own = {"hw.ipynb": json.dumps({"cells": cells}), "own.py": "mine", "prose.py": "", "setup.py": ""}
    write(tmp_path / "home", own)
    starter = write(tmp_path / "starter", {"own.py": "theirs", "given.py": "", "extra.py": "", "x.py": "import extra"})
    names = copied(tmp_path, "home/hw.ipynb", starter=starter, adapter=starter / "x.py")
    assert names == {"hw.ipynb", "own.py", "setup.py", "given.py", "bellcheck_adapter.py", "extra.py"}
    assert (tmp_path / "scratch/own.py").read_text() == "mine"


@pytest.mark.parametrize("root, expected", [(None, {"hw.py", "lib/grid.py"}), ("class/ann", {"hw.py"})])
def test_modules_above_the_file_are_taken_only_within_its_project(tmp_path, root, expected):
    write(tmp_path / "class", {"ann/hw.py": "sys.path.append('..')\nimport lib.grid", "lib/grid.py": ""})
    assert copied(tmp_path, "class/ann/hw.py", root=root and tmp_path / root) == expected


PIECES = ["import ", "from ", "'", '"', ".", "..", "/", "\\", "*", "{}", "\0", "\n", "(", ",", "a", "secret", "é" * 150]


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_no_text_breaks_the_copy_or_reaches_outside(tmp_path_factory, text):
    folder = write(tmp_path_factory.mktemp("fuzz"), {"home/hw.py": text, "home/a/a": "", "secret": "", "secret.py": ""})
    assert copied(folder, "home/hw.py", root=folder / "home") <= {"hw.py", "a/a"}

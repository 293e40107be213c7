"""Grade a class in each platform's layout, time it, and compare its verdicts with those of `check`.

    python benchmarks/grade.py FOLDER [--students 300] [--layout canvas] [--as ALGORITHM]

FOLDER holds a folder for each sample. Its labels.json, if there is one, lists each sample's main `file` and its
`algorithm`; otherwise the largest script or notebook is the main one. Samples of the algorithm are dealt out in turn,
each copy made distinct so that no result is shared. One student in fifty hangs, and as many flood.
"""

import argparse
import csv
import io
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from pathlib import Path

BELLCHECK = [sys.executable, "-c", "from bellcheck.cli.main import main; main()"]
LAYOUTS = ("folder", "canvas", "moodle", "gradescope")
WAYWARD = """
import numpy as np

def {name}(env, episodes, alpha, gamma, epsilon):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    {body}
"""
HANGS = ["while True: pass", "sum(range(10**14))", "import threading; threading.Event().wait()"]
FLOODS = [
    "while True: print('x' * 10**5)",
    "hoard = [b'x' * 10**8 for _ in range(10**3)]",
    "for n in range(10**6): open(f'log{n}', 'w').write('x' * 10**6)",
]


def samples(folder, algorithm):
    """The main file of each sample."""
    if (folder / "labels.json").exists():
        labels = json.loads((folder / "labels.json").read_text(encoding="utf-8"))
        return [folder / label["file"] for label in labels if label["algorithm"] == algorithm]
    code = ([*each.glob("*.py"), *each.glob("*.ipynb")] for each in sorted(folder.iterdir()) if each.is_dir())
    return [max(files, key=lambda file: file.stat().st_size) for files in code if files]


def wayward(scratch, algorithm):
    for number, body in enumerate(body for pair in zip(HANGS, FLOODS, strict=True) for body in pair):
        path = scratch / f"wayward{number}" / "agent.py"
        path.parent.mkdir()
        path.write_text(WAYWARD.format(name=algorithm.replace("-", "_"), body=body))
        yield path


def handed_in(number, main):
    """Every seventh student hands in a zip of their own, made on a Mac."""
    files = {file.name: file.read_bytes() for file in main.parent.iterdir() if file.is_file()}
    files[main.name] += b"\n" * (number + 1)
    if number % 7:
        return files
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(f"home work/{name}", data)
            archive.writestr(f"__MACOSX/home work/._{name}", b"\0\5\26\7")
    return {"home work.zip": packed.getvalue()}


def place(layout, number, index, name):
    if layout == "canvas":
        resubmitted = Path(name).with_stem(Path(name).stem + "-1" * (number % 5 == 0))
        return f"zoë{number}{'_LATE' * (number % 9 == 0)}_{1000 + number}_{90000 + 20 * number + index}_{resubmitted}"
    return {
        "folder": f"Zoë {number}/{name}",
        "moodle": f"Zoë {number}_{1000 + number}_assignsubmission_file/{name}",
        "gradescope": f"assignment_1_export/submission_{1000 + number}/{name}",
    }[layout]


def download(layout, mains, scratch):
    path = scratch / f"{layout}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, main in enumerate(mains):
            for index, (name, data) in enumerate(handed_in(number, main).items()):
                archive.writestr(place(layout, number, index, name), data)
        if layout == "gradescope":
            entry = "submission_{}:\n  :submitters:\n  - :name: Zoë {}\n    :email: z{}@example.org\n"
            roster = "".join(entry.format(1000 + number, number, number) for number in range(len(mains)))
            archive.writestr("assignment_1_export/submission_metadata.yml", roster)
        if layout == "folder":
            archive.extractall(path := scratch / layout)
    return path


def checked(main, algorithm):
    run = subprocess.run([*BELLCHECK, "check", main, "--as", algorithm, "--json"], capture_output=True)
    return json.loads(run.stdout)["verdict"]


def timed_grade(source, algorithm, out):
    """Seconds on the clock, and of processor time."""
    start, before = time.perf_counter(), os.times()
    subprocess.run([*BELLCHECK, "grade", source, "--as", algorithm, "--out", out], check=True, stdout=subprocess.PIPE)
    return time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--layout", choices=LAYOUTS, action="append")
    parser.add_argument("--as", dest="algorithm", default="q-learning")
    options = parser.parse_args()
    usual, algorithm, agreed = samples(options.folder, options.algorithm), options.algorithm, True
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        bad = list(wayward(scratch, algorithm))
        mains = [bad[n // 25 % len(bad)] if n % 25 == 12 else usual[n % len(usual)] for n in range(options.students)]
        expected = {main: checked(main, algorithm) for main in set(mains)}
        print(f"{len(mains)} students from {len(usual)} samples; check gives {Counter(map(expected.get, mains))}")
        for layout in options.layout or LAYOUTS:
            source, out = download(layout, mains, scratch), scratch / f"out-{layout}"
            (first, cpu), (rerun, _) = (timed_grade(source, algorithm, out) for _ in range(2))
            with open(out / "grades.csv", encoding="utf-8-sig", newline="") as file:
                got = {int(row["student"][3:]): row["verdict"] for row in csv.DictReader(file)}
            differ = Counter(str(main) for number, main in enumerate(mains) if got.get(number) != expected[main])
            times = f"{first:.0f} s ({cpu:.0f} s of processor time), rerun {rerun:.1f} s"
            print(f"{layout}: {times}, {differ.total()} verdicts differ", *differ, flush=True)
            agreed &= not differ
    sys.exit(not agreed)


if __name__ == "__main__":
    main()

"""Time each command and each Python entry point, on a usual input and on one ten times its size.

    python benchmarks/commands.py [WORD ...]

Prints a Markdown table of wall-clock seconds: the least of two runs after one that fills the compile cache. Words pick
rows by name. Python rows include their imports.
"""

import random
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
BELLCHECK = shutil.which("bellcheck", path=Path(sys.executable).parent)
SOLVE = "from bellcheck.algorithms import load_model, solve; solve(load_model('model{n}.csv', 0.99))"
LEARN = (
    "from bellcheck.algorithms import learn, load_model; learn(load_model('cliff'), 'sarsa', steps={n}00000, seeds=32)"
)
CHECK = "import hw{n}; from bellcheck.oracle import check; check(hw{n}.q_learning)"
ROWS = {  # {n} is 1 or 10
    "--help": ("", "--help"),
    "explain": ("", "explain missing-discount"),
    "check, a failing learner": ("{n} in the file", "check hw{n}.py"),
    "check, a passing learner": ("{n} in the file", "check right{n}.py"),
    "check, a failing planner": ("{n} in the file", "check plan{n}.py"),
    "solve": ("{n},000 states, from CSV", "solve model{n}.csv --gamma 0.99"),
    "run": ("32 seeds of {n}00,000 steps", "run q-learning cliff --steps {n}00000 --seeds 32"),
    "schedule": ("", "schedule 1/n^0.7"),
    "steps": ("{n}0 transitions", "steps q-learning steps{n}.csv --alpha 1/2 --gamma 9/10"),
    "exercise": ("{n}0 problems", "exercise sarsa --count {n}0"),
    "grade": ("{n}0 students", "grade class{n} --as q-learning --out out{run}"),
    "solve()": ("{n},000 states, from CSV", SOLVE),
    "learn()": ("32 seeds of {n}00,000 steps", LEARN),
    "check()": ("{n} in the module", CHECK),
}


def copies(text, name, count):
    """One file with so many functions."""
    text = text.partition("if __name__")[0]
    return "\n".join(text.replace(f"def {name}(", f"def {name}{'_' + 'x' * k if k else ''}(") for k in range(count))


def write_inputs(folder, n):
    draw, homework = random.Random(n), (EXAMPLES / "hw3.py").read_text(encoding="utf-8")
    right = homework.replace("else Q[next_state]", "else gamma * Q[next_state]")
    model = [
        f"{s},{a},{draw.randrange(1000 * n)},0.2,{draw.random():.3f}"
        for s in range(1000 * n)
        for a in range(4)
        for _ in range(5)
    ]
    steps = [
        f"{draw.choice('ABC')},{draw.choice('xy')},{draw.randrange(5)},{draw.choice('ABC')}" for _ in range(10 * n)
    ]
    files = {
        f"hw{n}.py": copies(homework, "q_learning", n),
        f"right{n}.py": copies(right, "q_learning", n),
        f"plan{n}.py": copies((EXAMPLES / "value_iteration.py").read_text(encoding="utf-8"), "value_iteration", n),
        f"model{n}.csv": "\n".join(["state,action,next_state,probability,reward", *model]),
        f"steps{n}.csv": "\n".join(["state,action,reward,next_state", *steps]),
    }
    files |= {f"class{n}/student{k}.py": f"# {k}\n{(homework, right)[k % 2]}" for k in range(10 * n)}
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def seconds(name, template, n, folder):
    times = []
    for run in range(1 if name == "grade" else 3):
        line = template.format(n=n, run=f"{n}-{run}")
        command = [sys.executable, "-c", line] if name.endswith("()") else [BELLCHECK, *shlex.split(line)]
        start = time.perf_counter()
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        times.append(time.perf_counter() - start)
        if done.returncode not in (0, 1) or "Traceback" in done.stderr:
            sys.exit(f"{line} failed:\n{done.stdout}{done.stderr}")
    return f"{min(times[-2:]):.2f}"


def main():
    print("| Entry | Usual input | Seconds | Ten times that |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for n in (1, 10):
            write_inputs(Path(scratch), n)
        for name, (size, template) in ROWS.items():
            if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
                small = seconds(name, template, 1, scratch)
                large = seconds(name, template, 10, scratch) if size else ""
                print(f"| `{name}` | {size.format(n=1)} | {small} | {large} |", flush=True)


if __name__ == "__main__":
    main()

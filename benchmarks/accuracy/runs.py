"""Checks many generated files, and keeps the results so that a run can be resumed."""

import argparse
import gc
import json
import os
import signal
import tempfile
import time
import traceback
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from random import Random

from .learner_styles import TITLES
from .learners import learner
from .planners import PLANNERS, planner

ALGORITHMS = [*TITLES, *PLANNERS, "q-learning", "sarsa"]  # those two are set most often
CPU_SECONDS = 10  # for one file; past that it counts as unchecked


class OutOfTime(BaseException):
    pass


def generate(number, plain=False):
    algorithm = ALGORITHMS[number % len(ALGORITHMS)]
    return (planner if algorithm in PLANNERS else learner)(Random(number), algorithm, plain)


@contextmanager
def time_limit(seconds):
    """Raises again and again, and once more at the end, since the code inside may catch it."""
    rung = []

    def ring(*_):
        rung.append(True)
        raise OutOfTime

    signal.signal(signal.SIGPROF, ring)
    signal.setitimer(signal.ITIMER_PROF, seconds, 0.2)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        if rung:
            raise OutOfTime


def in_process(path, algorithm, seed):
    """What `check_file` does, without the child process and the search for a smallest case."""
    from bellcheck.oracle import judging
    from bellcheck.oracle.inside.program import Program
    from bellcheck.oracle.inside.server import answer
    from bellcheck.oracle.session import Session
    from bellcheck.oracle.verdict import Verdict

    def send(request):
        return json.loads(json.dumps(answer(program, json.loads(json.dumps(request)))))

    program = Program(path)
    with time_limit(CPU_SECONDS):
        return Verdict(str(path), seed, *judging.judge(Session(send, seed, algorithm=algorithm, shrink=False)))


def check(submission, name, seed, options):
    """The verdict as a row of plain data. Where bellcheck itself raises, that is `error`."""
    from bellcheck.oracle.files import check_file

    gc.collect()
    gc.freeze()  # what earlier files left in caches would slow each collection
    style, began = submission.style, time.process_time()
    row = {"name": name + submission.suffix, "algorithm": style.algorithm, "shape": style.shape, "seed": seed}
    with tempfile.TemporaryDirectory() as folder, chdir(folder), open(os.devnull, "w") as nowhere:
        path = Path(folder, row["name"])
        path.write_text(submission.text, encoding="utf-8")
        try:
            with redirect_stdout(nowhere), warnings.catch_warnings(action="ignore"):
                judge = check_file if options.confined else in_process
                verdict = judge(path, algorithm=None if options.discover else style.algorithm, seed=seed)
            subject = next(s for s in verdict.subjects if s.verdict == verdict.verdict or verdict.verdict == "pass")
            cause = subject.faults[0].id if subject.faults else subject.obstacle
            row |= {"verdict": verdict.verdict, "cause": cause, "reason": subject.reason}
        except OutOfTime:
            row |= {"verdict": "unchecked", "cause": "time", "reason": "it ran out of time"}
        except Exception:
            row |= {"verdict": "error", "cause": "error", "reason": traceback.format_exc(-1)}
    return row | {"seconds": round(time.process_time() - began, 2)}


def keep(submission, row, options):
    if options.out:
        (options.out / row["name"]).write_text(submission.text, encoding="utf-8")


def read_options(description, runs, quick):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=runs, help=f"default: {runs}")
    parser.add_argument("--quick", dest="runs", action="store_const", const=quick, help=f"--runs {quick}")
    parser.add_argument("--start", type=int, default=0, help="the number of the first file, for fresh files or a shard")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--out", type=lambda text: Path(text).resolve(), help="keep results and misses here; resume")
    parser.add_argument("--retry", action="store_true", help="on resuming, check the misses again")
    parser.add_argument("--discover", action="store_true", help="do not say which algorithm is meant")
    parser.add_argument("--confined", action="store_true", help="go through the sandbox, as `bellcheck check` does")
    return parser.parse_args()


def results(measure, options):
    """Yields `measure(number, options)` for number after number, from the log where it is there."""
    log, done = options.out / "results.jsonl" if options.out else Path(os.devnull), {}
    log.parent.mkdir(parents=True, exist_ok=True)
    if log.exists():
        done = {row["number"]: row for row in map(json.loads, log.read_text().splitlines())}
    done = {number: row for number, row in done.items() if not (options.retry and row["miss"])}
    gc.set_threshold(100_000)  # as `bellcheck check` does
    os.environ["OMP_NUM_THREADS"] = "1"
    pool, ahead = ProcessPoolExecutor(options.jobs), {}
    try:
        with log.open("a", buffering=1) as file:
            for number in range(options.start, 2**31):
                for later in sorted(set(range(number, number + 4 * options.jobs)) - done.keys() - ahead.keys()):
                    ahead[later] = pool.submit(measure, later, options)
                if number not in done:
                    done[number] = ahead.pop(number).result() | {"number": number}
                    print(json.dumps(done[number]), file=file)
                yield done[number]
    finally:
        pool.shutdown(cancel_futures=True)


def describe(row):
    return f"{row['name']} ({row['algorithm']}, {row['shape']}): {row['verdict']}, {row['cause']}: {row['reason']}"

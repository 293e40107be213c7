"""Does correct code ever fail? `verify` on many seeds, and the test suite again and again, on a busy machine too.

python benchmarks/flakiness.py [--seeds 50] [--suite 5] [--jobs 2]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def verify_with(seed):
    from bellcheck.theory import verify
    from bellcheck.theory.writing import describe_results

    results = verify(seed=seed)
    failed = [result for result in results if result.status != "holds"]
    print(f"seed {seed}: {len(results) - len(failed)} of {len(results)} claims hold", flush=True)
    if failed:
        print(describe_results(failed), flush=True)
    return bool(failed)


@contextmanager
def busy(cores):
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(cores)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def suite_fails(run, pytest_arguments):
    """Every second run has all cores kept busy."""
    cores, began = os.cpu_count() * (run % 2), time.perf_counter()
    with busy(cores):
        command = [sys.executable, "-m", "pytest", "-q", *pytest_arguments]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    shown = done.stdout + done.stderr if done.returncode else done.stdout.splitlines()[-1]
    print(f"suite run {run + 1}, {cores} cores kept busy, {time.perf_counter() - began:.0f} s: {shown}", flush=True)
    return done.returncode != 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=50, help="runs of verify")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--suite", type=int, default=0, help="runs of the test suite; other arguments go to pytest")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="seeds at a time")
    options, pytest_arguments = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(options.jobs) as pool:
        os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = scratch
        seeds = sum(pool.map(verify_with, range(options.first_seed, options.first_seed + options.seeds)))
        suites = sum(suite_fails(run, pytest_arguments) for run in range(options.suite))
    print(f"verify failed on {seeds} of {options.seeds} seeds, and the suite in {suites} of {options.suite} runs")
    return int(seeds + suites > 0)


if __name__ == "__main__":
    sys.exit(main())

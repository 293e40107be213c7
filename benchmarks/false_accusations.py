"""How often does `bellcheck check` fail correct code?

    python benchmarks/false_accusations.py [--runs 2000 | --quick] [--jobs 2] [--out FOLDER]

Each run writes a correct learner or planner, by drawing a shape and one of each freedom that bellcheck promises to
accept, and checks it with a seed of its own. Exits with 1 on an accusation, or if bellcheck raises. Needs POSIX timers.
"""

import itertools
import sys
from collections import Counter

from accuracy.runs import check, describe, generate, keep, read_options, results


def measure(number, options):
    submission = generate(number)
    row = check(submission, f"right{number}", number, options)
    if miss := row["verdict"] != "pass":
        keep(submission, row, options)
    return row | {"miss": miss}


def main():
    options = read_options(__doc__, runs=2000, quick=20)
    counts = Counter()
    for row in itertools.islice(results(measure, options), options.runs):
        counts[row["verdict"]] += 1
        if row["miss"]:
            print(describe(row), flush=True)
    print(
        f"\n{counts.total()} correct files: {counts['pass']} passed, {counts['fail']} accused, "
        f"{counts['unchecked']} unchecked, {counts['error']} errors in bellcheck"
    )
    return int(bool(counts["fail"] or counts["error"]))


if __name__ == "__main__":
    sys.exit(main())

"""How often does `bellcheck check` pass wrong code?

    python benchmarks/missed_faults.py [--runs 1000 | --quick] [--jobs 2] [--out FOLDER]

Each mutant is a fresh correct file with one change: by cosmic-ray in three of four, and otherwise a dropped statement
or a swapped name. A reference that shares no code with bellcheck sorts them into broken, still correct and unclear.
The run ends when `--runs` broken ones have been checked. Exits with 1 if 1% of those pass, if 5% go unchecked, or if a
correct one is accused. Needs the `mutation` extra, and POSIX timers.
"""

import sys
from collections import Counter, defaultdict
from dataclasses import replace
from random import Random

from accuracy.learner_reference import judge_learner
from accuracy.mutants import by_cosmic_ray, by_slips, mutant_of
from accuracy.planner_reference import judge_planner
from accuracy.planners import PLANNERS
from accuracy.runs import CPU_SECONDS, OutOfTime, check, describe, generate, keep, read_options, results, time_limit

MOST_PASSED, MOST_UNCHECKED = 0.01, 0.05
VERDICTS = ["fail", "pass", "unchecked", "error"]
GROUPS = {
    "broken": ("broken", lambda row: True),
    "  that run, and are wrong": ("broken", lambda row: not row["why"].startswith("crash")),
    "  that crash": ("broken", lambda row: row["why"].startswith("crash")),
    "  made by cosmic-ray": ("broken", lambda row: row["by"] == "by_cosmic_ray"),
    "  made by a slip": ("broken", lambda row: row["by"] == "by_slips"),
    "still correct": ("correct", lambda row: True),
}


def reference(submission):
    try:
        with time_limit(CPU_SECONDS):
            return (judge_planner if submission.style.algorithm in PLANNERS else judge_learner)(submission)
    except OutOfTime:
        return "unclear", "it ran out of time"


def measure(number, options):
    original, random = generate(number, plain=True), Random(-number)
    mutator = by_slips if random.random() < 0.25 else by_cosmic_ray
    body, change = mutant_of(original.body, mutator, random)
    mutant = replace(original, body=body)
    truth, why = reference(mutant)
    if truth == "broken" and (control := reference(original))[0] != "correct":
        truth, why = "unclear", f"the reference doubts the original: {control[1]}"
    row = {"truth": truth, "why": why, "change": change, "by": mutator.__name__, "miss": False}
    if truth != "unclear":
        row |= check(mutant, f"mutant{number}", number, options)
        row["miss"] = row["verdict"] != ("fail" if truth == "broken" else "pass")
    if row["miss"]:
        keep(mutant, row, options)
    return row


def print_table(rows):
    print(f"\n{'':26}mutants", *(f"{verdict:>14}" for verdict in VERDICTS))
    for group, (truth, belongs) in GROUPS.items():
        count = Counter(row["verdict"] for row in rows if row["truth"] == truth and belongs(row))
        shares = (f"{count[verdict]} ({count[verdict] / max(count.total(), 1):.1%})" for verdict in VERDICTS)
        print(f"{group:26}{count.total():7}", *(f"{share:>14}" for share in shares))
    unclear = Counter(row["why"] for row in rows if row["truth"] == "unclear")
    print(f"unclear, and not checked: {unclear.total()}")
    for why, count in unclear.most_common():
        print(f"{count:6} {why}")


def main():
    options = read_options(__doc__, runs=1000, quick=10)
    rows, counts = [], defaultdict(Counter)
    for row in results(measure, options):
        rows.append(row)
        counts[row["truth"]][row.get("verdict")] += 1
        if row["miss"]:
            print(f"{row['truth']} {row['why']}: {row['change']}\n    {describe(row)}", flush=True)
        if counts["broken"].total() == options.runs:
            break
    print_table(rows)
    broken, correct = counts["broken"], counts["correct"]
    missed = broken["pass"] >= MOST_PASSED * options.runs or broken["unchecked"] >= MOST_UNCHECKED * options.runs
    return int(bool(missed or correct["fail"] or broken["error"] or correct["error"]))


if __name__ == "__main__":
    sys.exit(main())

"""Judges other people's planners through the adapters in examples/libraries, and compares with what is known of them.

    pip install --no-deps pymdptoolbox bettermdptools; pip install quantecon
    python benchmarks/libraries.py

Exits 1 if a verdict differs from the one expected, and 2 if none of the libraries is installed.
"""

import sys
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from bellcheck.oracle.files import check_file

ADAPTERS = Path(__file__).parents[1] / "examples" / "libraries"

# The findings due, by function. pymdptoolbox stops on the span of the change and leaves out the final shift, so its
# values are off by a constant; QuantEcon's value iteration stops at 250 sweeps without a word.
EXPECTED = {
    "pymdptoolbox": {
        "value_iteration": ["stops-early", "crash"],
        "policy_iteration": [],
        "modified_policy_iteration": ["stops-early"],
    },
    "bettermdptools": {"value_iteration": [], "vectorized_value_iteration": [], "policy_iteration": []},
    "quantecon": {
        "value_iteration": ["hit-its-sweep-cap"],
        "policy_iteration": [],
        "modified_policy_iteration": [],
        "bellman_operator": [],
    },
}


def as_expected(library, expected):
    subjects = check_file(ADAPTERS / f"with_{library}.py").subjects
    for subject in subjects:
        print(f"  {subject.name}: {subject.verdict}" + f" ({subject.reason})" * (subject.verdict == "unchecked"))
        for finding in subject.findings:
            print(f"    {finding.id}: {finding.message}")
    return {s.name: [f.id for f in s.findings] for s in subjects if s.verdict != "unchecked"} == expected


def main():
    outcomes = []
    for library, expected in EXPECTED.items():
        try:
            print(library, version(library))
        except PackageNotFoundError:
            print(library, "is not installed")
            continue
        outcomes.append(as_expected(library, expected))
        print("  as expected" if outcomes[-1] else f"  NOT as expected: {expected}")
    return 2 if not outcomes else int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main())

"""A verdict in words."""

import re
import textwrap
from typing import Literal

from .catalogue import ALGORITHMS
from .faults import FAULTS
from .verdict import Check, Counterexample, Finding, Subject, Verdict

Reveal = Literal["verdict", "cause", "all"]
CHECKED = {
    "update-rule": "{} update(s)",
    "episode-ends": "{} episode end(s)",
    "parameters": "the use of {} parameter(s)",
    "action-choice": "{} choice(s) of action",
}


def render(verdict: Verdict, reveal: Reveal = "all") -> str:
    parts = ["\n".join(subject_lines(verdict.path, subject, reveal)) for subject in verdict.subjects]
    if verdict.unjudged:
        parts.append(f"Not judged: {', '.join(verdict.unjudged)}.")
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", "\n\n".join(parts))  # the code's own text may hold escapes


def subject_lines(path: str, subject: Subject, reveal: Reveal) -> list[str]:
    title = ALGORITHMS[subject.algorithm].title if subject.algorithm else ""
    lines = [
        "  ".join(
            filter(None, [path, "" if path.endswith(subject.name) else subject.name, title, subject.verdict.upper()])
        )
    ]
    if subject.verdict == "unchecked":
        lines.append(sentence(subject.reason))
        if subject.adapter:
            lines += ["To have it judged, fill this in as adapter.py and add `--adapter adapter.py`:", ""]
            lines.append(textwrap.indent(subject.adapter.rstrip(), "    "))
    if reveal == "verdict":
        return lines
    for fault in subject.faults:
        lines.append(finding_line(fault, reveal))
        if reveal == "all" and subject.counterexample and fault is subject.faults[0]:
            lines += case_lines(subject.counterexample)
    if subject.verdict == "pass":
        lines += check_lines(subject.checks)
    lines += [f"Note, {finding_line(note, 'all')}" for note in subject.findings if note.severity == "note"]
    return lines + [f"More: bellcheck explain {fault.id}" for fault in subject.faults[:1] if reveal == "all"]


def sentence(text: str) -> str:
    return (text[:1].upper() if text[:1].isascii() else text[:1]) + text[1:].rstrip(".") + "."


def finding_line(finding: Finding, reveal: Reveal) -> str:
    where = [finding.file, finding.cell and f"cell {finding.cell}", finding.line and f"line {finding.line}"]
    message = finding.message if reveal == "all" else f"the code {FAULTS[finding.id].meaning}"
    return f"{', '.join(filter(None, [finding.id, *where]))}: {message.rstrip('.')}."


def case_lines(case: Counterexample) -> list[str]:
    rows = [case.header, *case.rows]
    widths = [max(len(row[column]) for row in rows if column < len(row)) for column in range(len(case.header))]
    return [case.title] + ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def check_lines(checks: list[Check]) -> list[str]:
    passed = [check for check in checks if check.status == "pass"]
    seen = [CHECKED.get(check.id, f"{check.id} on {{}} case(s)").format(check.cases) for check in passed]
    seen = [text.replace("(s)", "s" * (check.cases != 1)) for text, check in zip(seen, passed, strict=True)]
    lines = [f"Checked: {', '.join(seen)}."]
    lines += [
        f"Partly checked, {check.id}: {check.detail}." for check in passed if check.detail and check.id in CHECKED
    ]
    return lines + [f"Not checked, {check.id}: {check.detail}." for check in checks if check.status == "skipped"]

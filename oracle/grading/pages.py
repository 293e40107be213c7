"""A feedback page for each student, and the overview for staff."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..faults import FAULTS
from .assignment import Assignment
from .gradebook import Grade
from .results import digest, number, score
from .saving import TEMPLATES, save


def page_names(grades: list[Grade]) -> list[str]:
    """File names that any system takes, distinct even where it ignores case."""
    labels = (f"{grade.student.name} {grade.student.id}" for grade in grades)
    stems = [re.sub(r"[^\w-]+", "_", label).strip("_-")[:60] or "student" for label in labels]
    uses = Counter(stem.casefold() for stem in [*stems, "con", "prn", "aux", "nul"])  # Windows reserves those
    return [
        f"{stem}.html" if uses[stem.casefold()] == 1 else f"{stem}_{digest(grade.student.key)[:8]}.html"
        for stem, grade in zip(stems, grades, strict=True)
    ]


def write_pages(out: Path, grades: list[Grade], assignment: Assignment, warnings: list[str]) -> None:
    templates = Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined)
    templates.globals.update(zip=zip, number=number, score=score, quote=shlex.quote, assignment=assignment)
    for grade, name in zip(grades, names := page_names(grades), strict=True):
        save(out / "feedback" / name, templates.get_template("feedback.html").render(grade=grade))
    rows = list(zip(grades, names, strict=True))
    faults = [(id, FAULTS.get(id), who) for id, who in by_fault(grades)]
    overview = {"rows": rows, "faults": faults, "obstacles": by_obstacle(grades), "warnings": warnings}
    tallies = [Counter(grade.parts[at].verdict for grade in grades) for at in range(len(assignment.parts))]
    save(out / "index.html", templates.get_template("overview.html").render(overview, tallies=tallies))


def by_fault(grades: list[Grade]) -> list[tuple[str, list[int]]]:
    """Who made each fault, by place in `grades`; commonest first."""
    return grouped((fault, at) for at, grade in enumerate(grades) for fault in grade.faults)


def by_obstacle(grades: list[Grade]) -> list[tuple[str, list[Any]]]:
    return grouped((what, (at, part, why)) for at, grade in enumerate(grades) for what, part, why in grade.looks)


def grouped(pairs: Iterable[tuple[str, Any]]) -> list[tuple[str, list[Any]]]:
    groups: dict[str, list[Any]] = {}
    for name, member in pairs:
        groups.setdefault(name, []).append(member)
    return sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))

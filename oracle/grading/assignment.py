"""The assignment file: a short TOML list of parts."""

import math
import re
import tomllib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

from ...algorithms import tables
from ...algorithms.errors import InputError
from ..catalogue import ALGORITHMS
from ..course import Course
from ..faults import FAULTS

Reveal = Literal["verdict", "cause", "all"]
FORMAT = 1
MAX_BYTES = 10**6
COURSE_KEYS = [setting.name for setting in fields(Course)]
SHARED_KEYS = ["allow", "feedback", *COURSE_KEYS]  # at the top, these are every part's defaults
TOP_KEYS = ["format", "title", "seed", "part", *SHARED_KEYS]
PART_KEYS = ["name", "algorithm", "file", "entry", "points", "credit", *SHARED_KEYS]
CHOICES = {
    "feedback": ("verdict", "cause", "all"),
    "sweeps": ("any", "synchronous", "in-place"),
    "ties": ("any", "random", "first"),
}
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
REWARD_KEYS = ("step", "terminal-zero", "terminal-positive", "terminal-negative")


@dataclass(frozen=True)
class Part:
    """One thing to judge. A failing part still earns the `credit` of each listed check that it passes."""

    name: str
    algorithm: str
    points: float = 1
    file: str | None = None
    entry: str | None = None
    credit: dict[str, float] = field(default_factory=dict)
    allow: tuple[str, ...] = ()
    feedback: Reveal = "all"
    course: Course = Course()


@dataclass(frozen=True)
class Assignment:
    title: str
    parts: list[Part]
    seed: int = 0
    path: Path | None = None
    written_paths: tuple[str, ...] = ()  # the starters and adapters, as the file spells them

    @property
    def points(self) -> float:
        return math.fsum(part.points for part in self.parts)

    @property
    def supplied(self) -> list[Path]:
        """The starter folders and adapters."""
        paths = (path for part in self.parts for path in (part.course.starter, part.course.adapter))
        return list(dict.fromkeys(filter(None, paths)))


def single_part(algorithm: str, allow: Collection[str] = (), points: float = 1) -> Assignment:
    """The assignment that `--as` stands for."""
    part = read_part({"algorithm": algorithm, "allow": list(allow), "points": points}, Path())
    return Assignment(ALGORITHMS[part.algorithm].title, [part])


def read_assignment(path: Path | str) -> Assignment:
    path = Path(path)
    source = tables.read_text(path, MAX_BYTES)
    try:
        return from_document(tomllib.loads(source), path)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def from_document(document: dict[str, Any], path: Path) -> Assignment:
    document = with_known_keys(document, TOP_KEYS, PART_KEYS, "under a [[part]]")
    if typed(document, "format", "a whole number", lambda value: type(value) is int) not in (None, FORMAT):
        raise InputError(
            f"format {document['format']!r} is not known to this release of bellcheck, which reads {FORMAT}"
        )
    listed = document.get("part")
    if not listed or not isinstance(listed, list) or not all(isinstance(table, dict) for table in listed):
        raise InputError('it needs at least one [[part]], in double brackets, with algorithm = "..." under it')
    shared = {key: document[key] for key in SHARED_KEYS if key in document}
    read_part(shared | {"algorithm": "q-learning"}, path.parent)  # so that an error at the top is not laid on a part
    parts = []
    for number, table in enumerate(listed, 1):
        try:
            table = listed[number - 1] = with_known_keys(table, PART_KEYS, TOP_KEYS, "above the first [[part]]")
            parts.append(read_part(shared | table, path.parent))
        except InputError as error:
            raise InputError(f"part {number}: {error}") from error
    check_names([part.name for part in parts])
    seed = typed(document, "seed", "a whole number, 0 or more", lambda value: type(value) is int and value >= 0)
    written = (text(table, key) for table in (document, *listed) for key in ("starter", "adapter"))
    paths = tuple(name.replace("\\", "/") for name in written if name)
    return Assignment(text(document, "title") or path.stem, parts, seed or 0, path, paths)


def with_known_keys(table: dict[str, Any], known: list[str], elsewhere: list[str], where: str) -> dict[str, Any]:
    renamed = {one_of(key, known, "key", f" It belongs {where}." * (key in elsewhere)): table[key] for key in table}
    if len(renamed) < len(table):
        raise InputError("a key is given twice, in different letter case")
    return renamed


def check_names(names: list[str]) -> None:
    """They become column headings, which are compared by their letters and digits."""
    seen = set()
    for name in names:
        if not name[0].isalnum() or tables.key(name) in seen:
            raise InputError(f"a part is called {name!r}: give each its own name, starting with a letter or digit")
        seen.add(tables.key(name))


def read_part(table: dict[str, Any], folder: Path) -> Part:
    table = table | {key: one_of(table[key], choices, key) for key, choices in CHOICES.items() if key in table}
    if "algorithm" not in table:
        raise InputError("it names no algorithm")
    algorithm = one_of(table["algorithm"], ALGORITHMS, "algorithm")
    allow = typed(table, "allow", "a list of fault ids", lambda value: isinstance(value, list)) or []
    typed(table, "points", "a number, 0 or more", lambda value: is_number(value) and value >= 0)
    points = table.get("points", 1)
    credit = numbers(table, "credit", ALGORITHMS[algorithm].checks, f"check of {algorithm}")
    if min(credit.values(), default=0) < 0 or round(math.fsum(credit.values()) - points, 9) > 0:
        raise InputError(f"credit must be 0 or more for each check, and add up to at most the part's {points} points")
    return Part(
        name=text(table, "name") or algorithm,
        algorithm=algorithm,
        points=points,
        file=text(table, "file"),
        entry=text(table, "entry"),
        credit=credit,
        allow=tuple(one_of(fault, FAULTS, "fault") for fault in allow),
        feedback=table.get("feedback", "all"),
        course=read_course(table, folder),
    )


def read_course(table: dict[str, Any], folder: Path) -> Course:
    typed(table, "initial_table", 'a number or "random"', lambda value: value == "random" or is_number(value))
    options = typed(table, "environment_options", "a table", lambda value: isinstance(value, dict))
    if environment := text(table, "environment"):
        environment = try_environment(environment, options or {})
    elif options:
        raise InputError("environment_options needs an environment")
    checked = {
        "environment": environment,
        "rewards": numbers(table, "rewards", REWARD_KEYS, "kind of reward"),
        "starter": beside(table, "starter", folder, "folder", Path.is_dir),
        "adapter": beside(table, "adapter", folder, "file", Path.is_file),
    }
    return Course(**({key: table[key] for key in COURSE_KEYS if key in table} | checked))


def try_environment(name: str, options: dict[str, Any]) -> str:
    """A misspelt environment is the staff's mistake, and must not come out as a class of unchecked students."""
    import gymnasium

    name = one_of(name, gymnasium.registry, "Gymnasium environment")
    try:
        gymnasium.make(name, **options)
    except Exception as error:  # an environment's constructor may raise anything
        raise InputError(f"can't make the environment {name} with {options}: {error}") from error
    return name


def one_of(value: Any, known: Collection[str], what: str, hint: str = "") -> str:
    for name in known:
        if isinstance(value, str) and value.strip().lower() == name.lower():
            return name
    close = get_close_matches(str(value).lower(), list(known), 1)
    hint = hint or (f" Did you mean {close[0]!r}?" if close else f" Choose from: {', '.join(known)}.")
    raise InputError(f"unknown {what} {value!r}.{hint}")


def typed(table: dict[str, Any], key: str, wanted: str, fits: Callable[[Any], bool]) -> Any:
    if key in table and not fits(table[key]):
        raise InputError(f"{key} must be {wanted}, not {table[key]!r}")
    return table.get(key)


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e15


def text(table: dict[str, Any], key: str) -> str | None:
    value = typed(table, key, "a line of text", lambda value: isinstance(value, str) and not CONTROL.search(value))
    return (value or "").replace("\xa0", " ").strip() or None


def numbers(table: dict[str, Any], key: str, known: Collection[str], what: str) -> dict[str, float]:
    def fits(value: Any) -> bool:
        return isinstance(value, dict) and all(map(is_number, value.values()))

    given = typed(table, key, "a table of numbers", fits) or {}
    return {one_of(name, known, what): number for name, number in given.items()}


def beside(table: dict[str, Any], key: str, folder: Path, kind: str, exists: Callable[[Path], bool]) -> Path | None:
    name = text(table, key)
    if name is None:
        return None
    path = folder / name.replace("\\", "/")
    if len(name) > 200 or not exists(path):
        raise InputError(f"the {key} {kind} {path} does not exist (paths count from the assignment file's folder)")
    return path.resolve()

"""Who handed in what, from a plain folder or the download of Canvas, Moodle or Gradescope."""

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from ...algorithms.errors import InputError
from .archives import UNREADABLE, Entry, folder_entries, is_litter, open_zip, tidied, zip_entries

Platform = Literal["canvas", "moodle", "gradescope", ""]
CANVAS = re.compile(
    r"(?:(?P<early>late_)?anon_(?P<anonymous>[^\W_]+)|(?P<name>[^.]*?)(?P<late>_late)?_(?P<id>\d+))"
    r"_(?:(?P<attachment>\d+)_(?P<file>.+)|(?P<online>(?:text|link)\.html))",
    re.IGNORECASE,
)
MOODLE = re.compile(r"(?P<name>.*?)(?:_(?P<id>\d*))?_assignsubmission_(?P<plugin>[a-z0-9]+)(?:_(?P<file>.*))?")
GRADESCOPE = re.compile(r"submission_\d+")
METADATA = "submission_metadata.yml"
SUFFIX = re.compile(r"(?<=.)(\.tar)?\.[A-Za-z0-9]{1,5}$")


@dataclass(frozen=True)
class Student:
    """`id` is the platform's: Canvas's user id, Moodle's participant id, or the student id in Gradescope."""

    name: str
    id: str = ""
    platform: Platform = ""
    email: str = ""
    late: bool = False
    entries: list[Entry] = field(default_factory=list, compare=False)

    @property
    def key(self) -> str:
        """What a student is known by from one run to the next."""
        if self.platform in ("canvas", "moodle") and self.id:
            return f"{self.platform}:{self.id}"
        return self.email or f"{self.name} {self.id}".strip()


@contextmanager
def open_download(path: Path, leave_out: Iterable[Path] = ()) -> Iterator[list[Student]]:
    """The students, whose files can be read until the block ends."""
    if path.is_dir():
        yield students_in(list(folder_entries(path, leave_out)), path)
        return
    try:
        archive = open_zip(path)
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist") from error
    except UNREADABLE as error:
        raise InputError(f"{path} is neither a folder nor a whole zip file ({error})") from error
    with archive:
        yield students_in(list(zip_entries(archive)), path)


def students_in(entries: list[Entry], source: Path) -> list[Student]:
    entries = [entry for entry in entries if entry.parts and not is_litter(entry.parts[:1])]
    if not entries:
        raise InputError(f"{source} holds no submissions")
    inner = unwrapped(entries)  # Gradescope wraps its students in a folder, and so does zipping one
    found = on_platform(entries) or on_platform(inner) or on_platform(unwrapped(inner))
    found = found or list(map(plain, entries if source.is_dir() else inner or entries))
    records: dict[str, list[Student]] = {}
    for student in found:
        records.setdefault(student.key, []).append(student)
    return sorted(map(merged, records.values()), key=lambda student: (student.name.casefold(), student.key))


def merged(records: list[Student]) -> Student:
    """Of two files with one name, the later stands."""
    entries = {entry.parts: entry for record in records for entry in record.entries}
    return replace(records[0], late=any(record.late for record in records), entries=list(entries.values()))


def unwrapped(entries: list[Entry]) -> list[Entry]:
    """What is inside the folder, if there is just one at the top."""
    if len({entry.parts[0] for entry in entries}) > 1:
        return []
    return [entry.at(*entry.parts[1:]) for entry in entries if entry.parts[1:] and not is_litter(entry.parts[1:2])]


def on_platform(entries: list[Entry]) -> list[Student]:
    """A record for each entry, if a platform's layout fits. What doesn't fit it counts as a student of its own."""
    names = {entry.parts[0] for entry in entries}
    if any(map(GRADESCOPE.fullmatch, names)):
        roster = gradescope_roster(entries)
        entries = [entry for entry in entries if entry.parts != (METADATA,)]
        return [student for entry in entries for student in gradescope(entry, roster)] + [
            student for folder, group in roster.items() if folder not in names for student in group
        ]
    if any(map(MOODLE.fullmatch, names)):
        return [moodle(entry) or plain(entry) for entry in entries]
    if is_canvas(names):
        return [canvas(entry) or plain(entry) for entry in sorted(entries, key=upload_order)]
    return []


def plain(entry: Entry) -> Student:
    name, *rest = entry.parts
    if rest or not entry.open:
        return Student(name, entries=[entry.at(*rest)])
    return Student(SUFFIX.sub("", name), entries=[entry])


def is_canvas(names: set[str]) -> bool:
    """Names such as hw_3_2024_ann.py fit the pattern too, and reading them so would merge a class into one student."""
    matches = [match for name in names if (match := CANVAS.fullmatch(name))]
    owners = {(match["name"], match["id"] or match["anonymous"]) for match in matches}
    ids = {id for _, id in owners}
    if len(ids) == 1 and len(matches) > 1:
        return len(owners) == 1 and len(min(ids)) > 2 and len({match["attachment"] for match in matches}) > 1
    return len(ids) == len(owners) and 2 * len(matches) >= len(names)


def upload_order(entry: Entry) -> int:
    match = CANVAS.fullmatch(entry.parts[0])
    return int(match["attachment"] or 0) if match else 0


def canvas(entry: Entry) -> Student | None:
    match = CANVAS.fullmatch(entry.parts[0])
    if not match:
        return None
    name = f"anon_{match['anonymous']}" if match["anonymous"] else match["name"] or match["id"]
    file = entry.at(match["file"] or match["online"], *entry.parts[1:])
    return Student(name, match["id"] or "", "canvas", late=bool(match["late"] or match["early"]), entries=[file])


def moodle(entry: Entry) -> Student | None:
    match = MOODLE.fullmatch(entry.parts[0])
    if not match:
        return None
    file = entry.at(*filter(None, [match["file"]]), *entry.parts[1:])
    return Student(match["name"] or entry.parts[0], match["id"] or "", "moodle", entries=[file])


def gradescope(entry: Entry, roster: dict[str, list[Student]]) -> list[Student]:
    """Each member of a group gets a row."""
    alone = plain(entry)
    return [replace(student, entries=alone.entries) for student in roster.get(entry.parts[0], [])] or [alone]


def gradescope_roster(entries: list[Entry]) -> dict[str, list[Student]]:
    import yaml

    class Loader(getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # pyright: ignore[reportGeneralTypeIssues]
        """Builds only text, lists and dicts, whatever Ruby's tags say, and so keeps an id's leading zeros."""

    for tag in ("!binary", "tag:yaml.org,2002:binary"):
        Loader.add_constructor(tag, lambda _, node: b64decode(node.value).decode(errors="replace"))
    opener = next((entry.open for entry in entries if entry.parts == (METADATA,)), None)
    if not opener:
        return {}
    try:
        with opener() as file:
            document = yaml.load(file, Loader) or {}
        return {folder: list(map(submitter, about.get(":submitters") or [])) for folder, about in document.items()}
    except (yaml.YAMLError, AttributeError, *UNREADABLE) as error:
        raise InputError(f"can't read the names in {METADATA}: {tidied(str(error))}") from error


def submitter(about: dict[str, Any]) -> Student:
    name, id, email = (tidied(str(about.get(key, ""))).strip() for key in (":name", ":sid", ":email"))
    return Student(name or email, id, "gradescope", email)

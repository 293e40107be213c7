"""Builds Gradescope's autograder zip. bellcheck goes inside, since it is on no index."""

import io
import os
import shlex
import zipfile
from collections.abc import Iterator
from importlib import import_module, metadata
from pathlib import Path

from ...algorithms.errors import InputError
from .archives import is_litter
from .assignment import Assignment, read_assignment
from .saving import TEMPLATES, save

SUBPACKAGES = ("algorithms", "theory", "oracle", "reports", "cli")


def build(path: Path, out: Path) -> Assignment:
    assignment = read_assignment(path)
    if out.suffix.lower() != ".zip":
        raise InputError(f"--out must name a .zip file, not {out}")
    if any(Path(name).is_absolute() for name in assignment.written_paths):
        raise InputError(f"{path}: give starter and adapter as relative paths, so that they hold on Gradescope")
    course = dict(course_files(assignment, path, out))
    script = (TEMPLATES / "run_autograder").read_text(encoding="utf-8")
    texts = {
        "setup.sh": (TEMPLATES / "setup.sh").read_text(encoding="utf-8"),
        "run_autograder": script.replace("@ASSIGNMENT@", shlex.quote(next(iter(course)))),
        "requirements.txt": "".join(
            f"{line}\n" for line in metadata.requires("bellcheck") or [] if "extra ==" not in line
        ),
    }
    files = {name: file.read_bytes() for name, file in (course | dict(own_files())).items()}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in (texts | files).items():
            member = zipfile.ZipInfo(name)
            member.create_system = 3  # Unix, wherever it is built, or the modes are ignored
            member.external_attr = (0o100755 if name in ("setup.sh", "run_autograder") else 0o100644) << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    save(out, packed.getvalue())
    return assignment


def course_files(assignment: Assignment, path: Path, out: Path) -> Iterator[tuple[str, Path]]:
    """The assignment file, then what it names, at the same places relative to it."""
    home = path.parent.resolve()
    places = [home / path.name, *(Path(os.path.normpath(home / name)) for name in assignment.written_paths)]
    top = os.path.commonpath([home, *places])
    for place in places:
        for file in files_in(place) if place.is_dir() else [place]:
            if file != out.resolve():
                yield f"course/{file.relative_to(top).as_posix()}", file


def own_files() -> Iterator[tuple[str, Path]]:
    """Taken from each subpackage's own folder: an editable installation holds no source."""
    for name in SUBPACKAGES:
        folder = Path(import_module(f"bellcheck.{name}").__path__[0])
        for file in files_in(folder):
            yield f"library/bellcheck/{name}/{file.relative_to(folder).as_posix()}", file


def files_in(folder: Path) -> list[Path]:
    return sorted(
        file for file in folder.rglob("*") if file.is_file() and not is_litter(file.relative_to(folder).parts)
    )

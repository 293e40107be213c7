"""Students' files, wherever they are kept, and a bounded way to lay them out in a folder."""

import gzip
import io
import os
import re
import stat
import struct
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from ..sandbox.scratch import CODE

Opener = Callable[[], Any]  # gives a binary file
MB = 2**20
MAX_BYTES = 100 * MB  # for one student, archives and their contents together
MAX_FILES = 2000
MAX_NESTING = 40  # folders within folders
MAX_DEPTH = 3  # archives within archives
LITTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "site-packages", "node_modules"}
DAMAGED = (zipfile.BadZipFile, tarfile.TarError, zlib.error, struct.error, EOFError, OverflowError, LookupError)
UNREADABLE = (OSError, ValueError, RuntimeError, *DAMAGED)


@dataclass(frozen=True)
class Entry:
    """A file, not yet read. With no `open` it is a folder or a link: it shows that a student exists, and no more."""

    parts: tuple[str, ...]
    size: int = 0
    open: Opener | None = None

    def at(self, *parts: str) -> "Entry":
        return replace(self, parts=parts)


def tidied(text: str) -> str:
    """With accents composed, as macOS does not store them, and with nothing that a terminal would act on."""
    text = unicodedata.normalize("NFC", text)
    return "".join("_" if unicodedata.category(letter) in ("Cc", "Cs") else letter for letter in text)


def safe_parts(name: str) -> tuple[str, ...]:
    """A path that can only lead downwards."""
    return tuple(tidied(part) for part in re.split(r"[/\\]", name) if part.strip(". "))


def is_litter(parts: Iterable[str]) -> bool:
    return any(part.startswith(".") or part in LITTER for part in parts)


def folder_entries(folder: Path, leave_out: Iterable[Path] = ()) -> Iterator[Entry]:
    """Links are not followed, since one may lead to another student's work."""
    skipped = {str(path.resolve()) for path in leave_out}
    folder = folder.resolve()
    for parent, folders, files in os.walk(folder):
        above = safe_parts(os.path.relpath(parent, folder))
        kept = sorted(name for name in folders + files if os.path.join(parent, name) not in skipped)
        folders[:] = [name for name in kept if name in folders and not is_litter([name])]
        for name in kept:
            path, parts = Path(parent, name), above + safe_parts(name)
            status = path.lstat()
            if stat.S_ISREG(status.st_mode):
                yield Entry(parts, status.st_size, partial(path.open, "rb"))
            else:
                yield Entry(parts)


def open_zip(source: Path | IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(source, metadata_encoding="utf-8")  # macOS writes UTF-8 names and does not flag them
    except UnicodeDecodeError:
        return zipfile.ZipFile(source)


def zip_entries(archive: zipfile.ZipFile) -> Iterator[Entry]:
    def open_member(member: zipfile.ZipInfo) -> IO[bytes]:
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("unusual compression")  # zipfile puts no bound on what one read of these expands to
        return archive.open(member)

    for member in archive.infolist():
        is_file = not member.filename.endswith(("/", "\\")) and not stat.S_ISLNK(member.external_attr >> 16)
        yield Entry(safe_parts(member.filename), member.file_size, partial(open_member, member) if is_file else None)


def tar_entries(data: bytes) -> Iterator[Entry]:
    archive = tarfile.open(fileobj=io.BytesIO(data), mode="r:")  # noqa: SIM115 (in memory, and read later)
    for member in archive:
        if member.isfile() and member.size >= 0:
            yield Entry(safe_parts(member.name), member.size, partial(archive.extractfile, member))


class Unpacker:
    """Writes one student's files under `folder`, opening their archives. `notes` tells what had to be left out."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.room, self.slots = MAX_BYTES, MAX_FILES
        self.notes: list[str] = []

    def unpack(self, entries: Iterable[Entry], depth: int = 0) -> None:
        files = [entry for entry in entries if entry.open and entry.parts and not is_litter(entry.parts)]
        files.sort(key=lambda entry: (not entry.parts[-1].lower().endswith(CODE), entry.size, entry.parts))
        for count, entry in enumerate(files):  # code first and small first, so that a video crowds nothing out
            if not self.slots:
                self.notes.append(f"{len(files) - count} files were left out, past the limit of {MAX_FILES}.")
                return
            self.slots -= 1
            try:
                self.place(entry, depth)
            except UNREADABLE as error:
                reason = getattr(error, "strerror", None) or ("it is encrypted" if "encrypted" in str(error) else error)
                self.notes.append(tidied(f"{'/'.join(entry.parts)[-150:]} was left out: {reason}.")[:300])

    def place(self, entry: Entry, depth: int) -> None:
        assert entry.open
        if len(entry.parts) > MAX_NESTING:
            raise ValueError(f"it is more than {MAX_NESTING} folders deep")
        data = self.read(entry.open, entry.size)
        archive = re.fullmatch(r"(.+?)\.(zip|tar|tgz|tar\.gz)", entry.parts[-1], re.IGNORECASE)
        if not archive:
            path = self.folder.joinpath(*(re.sub(r'[<>:"|?*]', "_", part) for part in entry.parts))
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(data)
        elif depth >= MAX_DEPTH:
            raise ValueError(f"archives are opened only {MAX_DEPTH} deep")
        else:
            home = (*entry.parts[:-1], *safe_parts(archive[1]))
            inner = self.contents(data, archive[2].lower())
            self.unpack((member.at(*home, *member.parts) for member in inner if member.parts), depth + 1)

    def contents(self, data: bytes, kind: str) -> Iterator[Entry]:
        if kind == "zip":
            return zip_entries(open_zip(io.BytesIO(data)))
        if kind != "tar":
            data = self.read(partial(gzip.open, io.BytesIO(data)), 0)
        return tar_entries(data)

    def read(self, open_file: Opener, stated_size: int) -> bytes:
        """The stated size only saves time: the bound is on what is really read."""
        if stated_size <= self.room:
            with open_file() as file:
                data = file.read(max(self.room, 0) + 1)
            self.room -= len(data)
            if self.room >= 0:
                return data
        raise ValueError(f"a submission may expand to at most {MAX_BYTES // MB} MB")

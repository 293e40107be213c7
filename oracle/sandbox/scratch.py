"""The scratch copy: a file, the project modules that it imports and the data files that it names.

Its folder may be a home directory, so nothing else is copied, and never a hidden file or what a link leads out to.
Sources are searched by pattern and not parsed, since notebooks and unfinished files don't parse.
"""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

ADAPTER = "bellcheck_adapter.py"
CODE = (".py", ".ipynb")
MAX_BYTES = 128 * 2**20
MAX_SEARCHED = 2 * 10**6  # characters of code
MAX_NAMES = 2000  # of each kind in one file

IMPORT = re.compile(r"(?:\bfrom[ \t]+([\w.]{1,200})[ \t]+)?\bimport\b[ \t]*(\([^()]{0,5000}\)|(?:\\\r?\n|[^\n;#])*)")
STRING = re.compile(r"""(?='([^'\n]{1,200})'|"([^"\n]{1,200})")|%(?:run|load)[ \t]+(?:-\w[ \t]+)?(\S{1,200})""")
PLACEHOLDER = re.compile(r"\{[^{}]*\}|%[sd]")
FAMILY = re.compile(r"\w[\w /-]*\*[\w-]*\.\w+")  # maps/*.txt, but not *.txt


def source_text(path: Path) -> str:
    return code_in(path)[:MAX_SEARCHED]


def code_in(path: Path) -> str:
    """The code in a script or notebook, near enough to search. Nothing is decided from a notebook that is broken."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if path.suffix.lower() != ".ipynb":
        return text
    try:
        return "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "code")
    except (ValueError, LookupError, TypeError, RecursionError):
        return text


def imported(text: str) -> Iterator[str]:
    """Every dotted name that may be a module. Relative ones keep their leading dots."""
    for package, names in IMPORT.findall(text):
        if package:
            yield package
        prefix = package if not package or package.endswith(".") else package + "."
        for item in re.sub(r"#.*|[()\\]", " ", names).split(","):
            yield from (prefix + name for name in item.split()[:1] if re.fullmatch(r"[\w.]+", name))


def quoted(text: str) -> list[str]:
    found = (re.sub(r"\\+", "/", "".join(groups)) for groups in STRING.findall(text))
    return list(islice(dict.fromkeys(name for name in found if "\0" not in name), MAX_NAMES))


def module_files(name: str) -> list[Path]:
    """The relative paths that importing `name` may read."""
    parts = [part for part in name.split(".") if part]
    stems = ["/".join(parts[: n + 1]) for n in range(len(parts))]
    return [Path(stem + end) for stem in stems for end in (".py", ".ipynb", "/__init__.py")]


class Copy:
    """Fills `target`, which stands for `root`. Where the project lacks a file, `starter` supplies it."""

    def __init__(
        self, path: Path, target: Path, root: Path | None, starter: Path | None, hidden: Iterable[Path] = ()
    ) -> None:
        self.home = path.parent.resolve()
        self.root = root.resolve() if root else self.home
        self.open_above = root is None
        self.starter = starter and starter.resolve()
        self.hidden = [path.resolve() for path in hidden]
        self.target = target
        self.folder = target / self.home.relative_to(self.root)
        self.room = MAX_BYTES
        self.unread: list[Path] = []
        self.folder.mkdir(parents=True)

    def fill(self, path: Path, adapter: Path | None) -> None:
        self.put(path, self.folder / path.name)
        self.unread = [self.folder / path.name]  # it is code, whatever its name
        if adapter:
            self.put(adapter, self.folder / ADAPTER)
        while self.unread:
            self.follow(self.unread.pop())

    def put(self, source: Path, copy: Path) -> None:
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
        self.room -= copy.stat().st_size
        if copy.suffix in CODE:
            self.unread.append(copy)

    def follow(self, copy: Path) -> None:
        text = source_text(copy)
        strings = quoted(text)
        here = Path(os.path.relpath(copy.parent, self.folder))
        places = list(dict.fromkeys([Path(), here]))
        places += self.named_folders(places, strings)
        by_name = [name.partition(":")[0] for name in strings if re.fullmatch(r"\w[\w.-]*(:\w+)?", name)]
        for name in islice(dict.fromkeys(imported(text)), MAX_NAMES):
            self.take_module(name, here, places, "sys.path" in text)
        for name in by_name:  # __import__("0-load_env"), entry_point="maze.env:Maze"
            for file in module_files(name):
                self.take(file)
        for place in places:
            for name in strings:
                for file in self.meant_by(place, name):
                    self.take(file)

    def named_folders(self, places: list[Path], strings: list[str]) -> list[Path]:
        """Folders whose names are joined to others, as in os.path.join("data", "maps", "4x4.txt")."""
        found: list[Path] = []
        for _ in range(2):
            places = [
                place / name
                for place in places
                for name in strings
                if name.strip("./") and any(os.path.isdir(base / place / name) for base in self.bases())
            ][:20]
            found += places
        return found

    def meant_by(self, place: Path, name: str) -> list[Path]:
        pattern = PLACEHOLDER.sub("*", name)
        if not FAMILY.fullmatch(pattern) or place.is_absolute():
            return [place / name]
        matches = ((base, file) for base in self.bases() for file in (base / place).glob(pattern))
        return [file.relative_to(base) for base, file in islice(matches, MAX_NAMES)]

    def take_module(self, name: str, here: Path, places: list[Path], edits_path: bool) -> None:
        dots = len(name) - len(name.lstrip("."))
        if dots:
            places = [here.joinpath(*[".."] * (dots - 1))]
        files = module_files(name)
        above = [folder for folder in self.home.parents if folder.is_relative_to(self.root)]
        if self.open_above and (edits_path or name.partition(".")[0] == self.home.name):
            above = [self.home.parent]
        for file in files:
            for place in places:
                self.take(place / file)
            for folder in above:  # put beside the file, where it imports however the path was edited
                self.take_from(folder, folder, file)

    def bases(self) -> list[Path]:
        return [self.home, self.starter] if self.starter else [self.home]

    def take(self, relative: Path) -> None:
        self.take_from(self.home, self.root, relative)
        if self.starter:
            self.take_from(self.starter, self.starter, relative)

    def take_from(self, base: Path, bound: Path, relative: Path) -> None:
        if relative.is_absolute() or not os.path.isfile(base / relative):
            return
        source, copy = (base / relative).resolve(), Path(os.path.normpath(self.folder / relative))
        if not source.is_relative_to(bound) or not copy.is_relative_to(self.target) or copy.exists():
            return
        hidden = any(part.startswith(".") for part in source.relative_to(bound).parts)
        hidden |= any(source.is_relative_to(path) and not bound.is_relative_to(path) for path in self.hidden)
        if not hidden and os.access(source, os.R_OK) and source.stat().st_size <= self.room:
            self.put(source, copy)

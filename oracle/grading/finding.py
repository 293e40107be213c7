"""Which of a student's files may hold a part's code. Nothing here runs it."""

import re
from pathlib import Path

from ..catalogue import ALGORITHMS
from ..files import mentions
from ..sandbox.scratch import CODE, imported, source_text
from .assignment import Part

COPY_NUMBER = re.compile(r"(?<=\w)(?:-| ?\()(\d{1,3})\)?(?=\.\w+$|$)")  # Canvas's agent-1.py, a browser's agent (1).py
MAX_SEARCHED = 200
MAX_JUDGED = 4
IN_PASSING = 1  # what `mentions` gives for a word in a comment


def restored(name: str) -> str:
    return COPY_NUMBER.sub("", name)


def copy_numbers(path: Path) -> list[int]:
    return [int(match[1]) if (match := COPY_NUMBER.search(part)) else 0 for part in path.parts]


def code_files(folder: Path) -> list[Path]:
    files = [path for path in folder.rglob("*") if path.suffix.lower() in CODE and path.is_file()]
    return sorted(files, key=lambda path: (len(path.parts), path))[:MAX_SEARCHED]


def modules_used(path: Path) -> set[str]:
    return {part for name in imported(source_text(path)) for part in name.split(".")}


def restore_names(folder: Path, resubmissions: bool) -> None:
    """Give a renumbered module or data file the name that the code knows it by."""
    renumbered = [path for path in folder.rglob("*") if path.is_file() and restored(path.name) != path.name]
    code = code_files(folder) if renumbered else []
    modules = {module + ".py" for path in code for module in modules_used(path)}
    text = "\n".join(map(source_text, code))
    for path in sorted(renumbered, key=copy_numbers, reverse=not resubmissions):
        original = path.with_name(restored(path.name))
        wanted = original.name in modules if path.suffix in CODE else original.name in text and path.name not in text
        vacant = not original.exists() or (resubmissions and original.is_file())
        if wanted and vacant:
            path.replace(original)


def is_named(path: Path, name: str) -> bool:
    """Is this the file that the assignment calls `name`, but for letter case, a copy number or being a notebook?"""
    wanted = Path(name.replace("\\", "/").casefold()).stem
    return wanted in (path.stem.casefold(), Path(restored(path.name)).stem.casefold())


def candidates(files: list[Path], part: Part, resubmissions: bool) -> list[Path]:
    """The likeliest file, then others that claim to be the algorithm; if it makes no such claim, any others."""
    if part.file:
        files = [path for path in files if is_named(path, part.file)] or files
    if part.entry:
        name = re.escape(part.entry.partition(".")[0])
        defines = re.compile(rf"\b(def|class)\s+{name}\b|^{name}\s*=", re.MULTILINE)
        files = [path for path in files if defines.search(source_text(path))] or files
    if len(files) < 2:
        return files
    strength = {path: mentions(path, part.algorithm) for path in files}
    best, *rest = sorted(files, key=lambda path: (-strength[path], path.suffix != ".py"))
    rivals = rest[: 2 * MAX_JUDGED]
    if claims(best, part.algorithm):
        rivals = [path for path in rivals if 2 * strength[path] >= strength[best] and claims(path, part.algorithm)]
    files = [best, *rivals]
    return (newest(files) if resubmissions else files)[:MAX_JUDGED]


def claims(path: Path, algorithm: str) -> bool:
    """Do its names say that it is this algorithm, as strongly as any other?"""
    family = ALGORITHMS[algorithm].family
    strength = {id: mentions(path, id) for id, other in ALGORITHMS.items() if other.family == family}
    return strength[algorithm] == max(strength.values()) > min(strength.values()) + IN_PASSING


def newest(files: list[Path]) -> list[Path]:
    """On Canvas, agent-2.py replaces agent-1.py and agent.py."""
    uploads: dict[tuple[str, ...], list[Path]] = {}
    for path in files:
        uploads.setdefault(tuple(map(restored, path.parts)), []).append(path)
    return [max(versions, key=copy_numbers) for versions in uploads.values()]

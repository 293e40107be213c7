"""Scripts and notebooks as cells of plain Python. Nothing is run here."""

import ast
import json
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

MAX_FILE_BYTES = 64 * 2**20  # notebooks carry their pictures
MAX_CODE_CHARACTERS = 2**20
MAX_REPAIRS = 300

RUNS_ITS_BODY = ("time", "timeit", "capture", "prun", "add_to", "writefile", "file")
TIMED = re.compile(r"%(?:time|timeit|prun)\s+(?:-\w\s*\d*\s+)*(.*)")
MAGIC = re.compile(r"(?:[\w, ]+=\s*)?[!%]|\??[\w.]+\?{1,2}$|\?[\w.]+$|(?:pip3?|conda|apt(?:-get)?) +install ")


class Unreadable(ValueError):
    """The file is no script or notebook."""


@dataclass(frozen=True)
class Cell:
    """A notebook's code cell, or a whole script. `number` counts all cells from 1, text cells included."""

    filename: str
    number: int | None
    text: str
    heading: str  # the text cells since the last code cell
    magic: list[str]  # the words of its first line, if that is a cell magic
    tree: ast.Module | None
    error: SyntaxError | None


def read_cells(path: Path) -> list[Cell]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise Unreadable(f"it is larger than {MAX_FILE_BYTES // 2**20} MB")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise Unreadable("it is not UTF-8 text; save it again with the encoding UTF-8")
    pieces = notebook_pieces(text) if path.suffix.lower() == ".ipynb" else [(None, text, "")]
    if sum(len(code) for _, code, _ in pieces) > MAX_CODE_CHARACTERS:
        raise Unreadable(f"it holds more than {MAX_CODE_CHARACTERS // 2**20} MB of code")
    return [make_cell(str(path), *piece) for piece in pieces]


def notebook_pieces(text: str) -> list[tuple[int | None, str, str]]:
    pieces: list[tuple[int | None, str, str]] = []
    heading = ""
    try:
        for number, cell in enumerate(json.loads(text)["cells"], 1):
            source = "".join(cell["source"]).replace("\r\n", "\n")
            if cell["cell_type"] == "code":
                pieces.append((number, source, heading))
                heading = ""
            else:
                heading += source + "\n"
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise Unreadable("it is not a Jupyter notebook of format 4, or it was cut short") from error
    return pieces


def make_cell(path: str, number: int | None, text: str, heading: str = "") -> Cell:
    filename = path if number is None else f"{path}#{number}"
    lines = text.split("\n")
    first = next((i for i, line in enumerate(lines) if line.strip() and not line.startswith("#")), 0)
    magic = lines[first][2:].split() if lines[first].startswith("%%") else []
    if magic:
        lines[first] = ""
        if magic[0] not in RUNS_ITS_BODY:
            lines = []
    if number is not None and lines:  # Jupyter forgives a cell that is indented as a whole
        margin = lines[first][: len(lines[first]) - len(lines[first].lstrip())]
        lines = [line.removeprefix(margin) for line in lines]
    try:
        return Cell(filename, number, text, heading, magic, parse(lines, filename), None)
    except SyntaxError as error:
        return Cell(filename, number, text, heading, magic, None, error)


def parse(lines: list[str], filename: str) -> ast.Module:
    """Parse, mending one line at a time whatever is sound in Jupyter or in another version of Python."""
    repairs = 0
    while True:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse("\n".join(lines), filename)
                compile(tree, filename, "exec", dont_inherit=True)  # a stray `return` shows only now
            return tree
        except (RecursionError, MemoryError) as error:
            raise SyntaxError("too deeply nested", (filename, 1, 1, "")) from error
        except SyntaxError as error:
            repairs += 1
            if repairs > MAX_REPAIRS or not mend(lines, error):
                raise


def mend(lines: list[str], error: SyntaxError) -> bool:
    at = (error.lineno or 0) - 1
    if not 0 <= at < len(lines):
        return False
    code = lines[at].strip()
    margin = lines[at][: len(lines[at]) - len(lines[at].lstrip())]
    if isinstance(error, TabError) and any(re.match(r"\s*print +[\"'\w]", line) for line in lines):
        lines[:] = [line.expandtabs(8) for line in lines]  # as Python 2 did
    elif timed := TIMED.match(code):
        lines[at] = margin + timed[1]
    elif MAGIC.match(code) or "from __future__" in code:
        blank(lines, at, margin)
    elif old := re.match(r"(.*?)\bprint\s+(?![\s(=])", lines[at]):
        blank(lines, at, old[1])
    elif error.msg.startswith("f-string") and code.startswith("print"):  # quotes nested as Python 3.12 allows
        blank(lines, at, margin)
    else:
        return False
    return True


def blank(lines: list[str], at: int, margin: str) -> None:
    """Replace a statement and its continuation lines by `pass`, keeping the numbering."""
    depth, end = 0, at
    while end < len(lines):
        bare = re.sub(r"\"[^\"]*\"|'[^']*'|#.*", "", lines[end])
        depth += bare.count("(") - bare.count(")")
        goes_on = depth > 0 or lines[end].endswith("\\")
        lines[end] = ""
        end += 1
        if not goes_on:
            break
    lines[at] = margin + "pass"


def is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and re.fullmatch(r"__name__ == '__main__'", ast.unparse(node.test)) is not None


def top_level(tree: ast.Module, as_main: bool) -> list[ast.stmt]:
    """The statements to run one by one. Those under a main guard count singly, so that each can be stopped alone."""
    found: list[ast.stmt] = []
    for node in tree.body:
        found += node.body if as_main and isinstance(node, ast.If) and is_main_guard(node) else [node]
    return found

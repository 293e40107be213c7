"""The one reader of tables: MDPs, transitions, policies, answers, marks and worksheets.

The header is the first row that has the required columns, and it decides the delimiter. Rows above it, blank rows and
spaces around cells are ignored, as are case and punctuation in column names. Cells stay text until asked for.
"""

import csv
import gc
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from difflib import get_close_matches
from fractions import Fraction
from itertools import islice
from pathlib import Path
from unicodedata import normalize

from .errors import InputError
from .numbers import parse_number

MAX_BYTES = 100_000_000
HEADER_WITHIN = 100  # lines
DELIMITERS = ",;\t| "
FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "1,0", "x", "wahr", "vrai", "verdadero"], True)
FLAGS |= dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "0,0", "-", "", "falsch", "faux", "falso"], False)

Names = Mapping[str, Sequence[str]]  # a column's other names


def read_text(path: str | os.PathLike[str], limit: int = MAX_BYTES) -> str:
    """A user's text file, with its line ends as they are."""
    try:
        with open(path, "rb") as file:
            data = b"" if os.fstat(file.fileno()).st_size > limit else file.read(limit + 1)
            if len(data) > limit or file.read(1):
                raise InputError(f"{path} is larger than the limit of {limit / 1e6:g} MB")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; in a spreadsheet, save it as “CSV UTF-8”") from None


def key(name: str) -> str:
    """What is left of a column's name to compare: `Next State` is `next_state`, and `s′` is `s'`."""
    return re.sub(r"[^\w']|_", "", re.sub("[′’´`]", "'", name.casefold()))


@dataclass
class Table:
    name: str
    header: list[str]
    rows: list[list[str]]  # as written, each as long as the header
    lines: list[int]  # by row
    positions: dict[str, int]  # by `key`

    def __contains__(self, column: str) -> bool:
        return key(column) in self.positions

    def index(self, column: str) -> int:
        if column not in self:
            raise InputError(f"{self.name} has no column {column!r}")
        return self.positions[key(column)]

    def where(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}"

    def column(self, column: str | int, *, filled: bool = False) -> list[str]:
        """The cells under a name or at a position, without surrounding spaces; all blank if there is no such column."""
        if isinstance(column, str) and column not in self and not filled:
            return [""] * len(self.rows)
        at = self.index(column) if isinstance(column, str) else column
        cells = [row[at].strip() for row in self.rows]
        if not "".join(cells).isascii():
            cells = [normalize("NFC", cell) for cell in cells]
        if filled and "" in cells:
            raise InputError(f"{self.where(cells.index(''))}: the {column} is blank")
        return cells

    def flags(self, column: str) -> list[bool]:
        """true/false, yes/no or 1/0. A blank is false."""
        cells = self.column(column)
        meaning = {cell: FLAGS.get(cell.lower()) for cell in set(cells)}
        for row in (row for row, cell in enumerate(cells) if meaning[cell] is None):
            raise InputError(f"{self.where(row)}: {column} is {cells[row][:40]!r}, which is neither true nor false")
        return [meaning[cell] is True for cell in cells]

    def numbers(self, column: str) -> list[Fraction | None]:
        """Exact values, and None for blanks."""
        cells = enumerate(self.numerals(column)[0])
        return [parse_number(cell, f"{self.where(row)}: the {column}") if cell else None for row, cell in cells]

    def numerals(self, *columns: str | int, filled: bool = False) -> list[list[str]]:
        """The cells of numeric columns, rewritten with a decimal point and no thousands separator.

        `1,250` alone could be either; the other numbers in these columns decide, or else it is refused.
        """
        cells = [self.column(column, filled=filled) for column in columns]
        if not any(re.search(r"[, '’\xa0\u202f]", "".join(column)) for column in cells):
            return cells
        marks = {_decimal_mark(cell) for column in cells for cell in set(column)} - {None}
        return [[self._numeral(cell, row, marks) for row, cell in enumerate(column)] for column in cells]

    def _numeral(self, cell: str, row: int, marks: set[str | None]) -> str:
        mark = _decimal_mark(cell)
        if either := _EITHER.fullmatch(cell):
            if "," in marks if either[1] == "." else len(marks) != 1:
                decimal, whole = cell.replace(",", "."), cell.replace(either[1], "")
                raise InputError(f"{self.where(row)}: {cell} could mean {decimal}0 or {whole}; write one of those")
            mark = next(iter(marks), ".")
        if either or _GROUPED.fullmatch(cell):
            cell = "".join(letter for letter in cell if letter == mark or letter not in ",. '’\xa0\u202f")
        return cell.replace(",", ".")


_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([., '’\xa0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?")


def _decimal_mark(cell: str) -> str | None:
    """The mark that a number is sure to use for decimals."""
    if grouped := _GROUPED.fullmatch(cell):
        return grouped[2]
    return "," if "," in cell else "." if "." in cell else None


def read_table(
    path: str | os.PathLike[str],
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Names | None = None,
) -> Table:
    """A CSV, TSV or Markdown table. Naming the `optional` columns lets a misspelling of one be caught.

    With no `required` columns, the header is the first full row.
    """
    return parse_table(read_text(path), required, optional, aliases, Path(path).name)


@contextmanager
def _without_collection() -> Iterator[None]:
    """A million new rows would set off the cycle collector again and again, which takes longer than reading them."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_without_collection()
def parse_table(
    text: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Names | None = None,
    name: str = "the table",
) -> Table:
    aliases = aliases or {}
    start, delimiter = _find_header(text, required, aliases, name) if required else _widest_row(text, name)
    rows, lines = _records(islice(io.StringIO(text, newline=""), start, None), delimiter, start, name)
    header, positions = rows[0], _positions(rows[0], aliases)
    _check_header(header, positions, required, optional, name)
    table = Table(name, header, [], [], positions)
    width = _width(header)
    for row, line in zip(rows, lines, strict=True):
        if row == header or (delimiter == "|" and re.fullmatch(r"[\s:]*--[-:\s]*", "".join(row))):
            continue
        if len(row) > width and "".join(row[width:]).strip():
            hint = "; put quotes around a decimal comma, or a name with a comma" * (delimiter == ",")
            raise InputError(f"{name}, line {line}: there are more cells than the header has columns{hint}")
        table.rows.append(row if len(row) == len(header) else (row + [""] * len(header))[: len(header)])
        table.lines.append(line)
    return table


def _records(source: Iterable[str], delimiter: str, start: int, name: str) -> tuple[list[list[str]], list[int]]:
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
    rows, lines, line = [], [], start + 1
    try:
        for row in reader:
            if (
                row
                and (row[0].strip() or "".join(row).strip())
                and not (len(row) == 1 and row[0].startswith(("#", "```")))
            ):
                rows.append(row)
                lines.append(line)
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: {error}; is a quotation mark left open?") from None
    if not rows:
        raise InputError(f"{name} has no rows")
    return rows, lines


def _find_header(text: str, required: Sequence[str], aliases: Names, name: str) -> tuple[int, str]:
    """The header's line, counted from 0, and its delimiter."""
    missing = list(required)
    for number, line in enumerate(islice(io.StringIO(text[:1_000_000], newline=""), HEADER_WITHIN)):
        found = []
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[:100_000].rstrip("\r\n")], delimiter=delimiter, skipinitialspace=True), [])
            present = _positions(cells, aliases)
            absent = [column for column in required if key(column) not in present]
            missing = min(missing, absent, key=len)
            # A title in words can hold a column's name, so spaces only separate a header of several known columns.
            if present and not absent and (delimiter != " " or len(cells) <= 2 * len(required) > 2):
                found.append(delimiter)
        if found:
            return number, found[0]
    if not text.strip():
        raise InputError(f"{name} is empty")
    lacking = f"has no column {', '.join(missing)}: it " * (0 < len(missing) < len(required))
    raise InputError(f"{name} {lacking}needs a header row with {', '.join(required)}")


def _widest_row(text: str, name: str) -> tuple[int, str]:
    """A header of unknown names: the first row that is as wide as any, under the delimiter that most rows obey."""
    candidates = []
    for delimiter in DELIMITERS:
        with suppress(InputError):
            rows, lines = _records(islice(io.StringIO(text[:1_000_000], newline=""), HEADER_WITHIN), delimiter, 0, name)
            widths = [_width(row) for row in rows]
            at = widths.index(max(widths))
            alike = sum(len(row) == len(rows[at]) for row in rows[at:]) * (widths[at] - 1)
            candidates.append((alike if delimiter != " " else min(alike, 0.5), lines[at] - 1, delimiter))
    if not candidates:
        raise InputError(f"{name} is empty, or is not a table")
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _width(row: Sequence[str]) -> int:
    """The number of cells, up to the last that is not blank."""
    return max(at for at, cell in enumerate(row) if cell.strip()) + 1


def _positions(header: Sequence[str], aliases: Names) -> dict[str, int]:
    positions = {key(cell): at for at, cell in reversed(list(enumerate(header))) if key(cell)}
    for column, others in aliases.items():
        for other in others:
            if key(other) in positions:
                positions.setdefault(key(column), positions[key(other)])
    return positions


def _check_header(
    header: Sequence[str], positions: Mapping[str, int], required: Sequence[str], optional: Sequence[str], name: str
) -> None:
    keys = [key(cell) for cell in header]
    used = {positions[key(column)] for column in (*required, *optional) if key(column) in positions}
    for at in used:
        if keys.count(keys[at]) > 1:
            raise InputError(f"{name} has two columns called {header[at].strip()!r}")
    absent = {key(column): column for column in optional if key(column) not in positions}
    for at in set(range(len(header))) - used:
        for close in get_close_matches(keys[at], absent, 1, 0.8):
            raise InputError(f"{name} has a column {header[at].strip()!r}; did you mean {absent[close]}?")

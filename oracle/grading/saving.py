"""Writing files whole or not at all, and spreadsheets in which text stays text."""

import csv
import io
import re
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ...algorithms.errors import InputError

TEMPLATES = Path(__file__).with_name("templates")
FORMULA = re.compile(r"(?![+-]?[\d.,]*$)\s*[=+\-@]|[\t\r]")  # a number, or Moodle's lone dash, is none


def save(path: Path, content: str | bytes) -> None:
    """Interrupted, it leaves the old file as it was."""
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:
        hint = " (is it open in a spreadsheet?)" if path.suffix == ".csv" else ""
        raise InputError(f"can't write {path}: {error.strerror}{hint}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def as_text(cell: str) -> str:
    return "'" + cell if FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell[1:]) else cell


def save_table(path: Path, rows: Iterable[Iterable[str]], for_excel: bool = True) -> None:
    """Without a byte-order mark, Excel garbles accents."""
    text = io.StringIO()
    csv.writer(text).writerows([as_text(cell) for cell in row] for row in rows)
    save(path, "\ufeff" * for_excel + text.getvalue())

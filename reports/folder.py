"""Writes a report's folder. It replaces only files that an earlier report wrote, and that nobody has edited since."""

import csv
import hashlib
import io
import json
import math
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..algorithms.errors import InputError
from ..oracle.grading.saving import as_text, save
from .content import Report, Row
from .drawing import svg
from .page import command, html, versions

RECORD = "report.json"
_OURS = re.compile(r"index\.html|figures/[a-z0-9-]+\.svg|data/[a-z0-9-]+\.csv")


def write_report(report: Report, out: str | os.PathLike[str]) -> Path:
    """Writes index.html, figures/*.svg, data/*.csv and report.json, and returns the page's path."""
    out, sections = Path(out), report.sections.values()
    drawings = {figure.name: svg(figure) for section in sections for figure in section.figures}
    files = {f"figures/{name}.svg": drawing for name, drawing in drawings.items()}
    files |= {f"data/{item.name}.csv": _csv(item.rows()) for s in sections for item in (*s.figures, *s.tables)}
    files["index.html"] = html(report, drawings).encode(errors="replace")
    earlier = check_folder(out, files)
    digests = {name: [_digest(content)] for name, content in files.items()}
    # Listing both versions first lets the next report carry on, should this one be interrupted.
    _record(report, out, {name: digests.get(name, []) + earlier.get(name, []) for name in digests | earlier})
    for name, content in files.items():
        save(out / name, content)
    for name in earlier.keys() - files.keys():
        if _unchanged(out / name, earlier[name]):
            (out / name).unlink()
    _record(report, out, digests)
    return out / "index.html"


def check_folder(out: Path, names: Iterable[str] = ("index.html",)) -> dict[str, list[str]]:
    """Refuses if writing these files would lose anything. Returns the digests of the earlier report's files."""
    nearest = next(path for path in (out.absolute(), *out.absolute().parents) if os.path.lexists(path))
    if not (os.path.isdir(nearest) and os.access(nearest, os.W_OK)):
        raise InputError(f"can't write the report to {out}: {nearest} is not a folder that you may write to")
    earlier = _earlier(out / RECORD) if os.path.lexists(out / RECORD) else {}
    for name in names:
        if os.path.lexists(out / name) and not _unchanged(out / name, earlier.get(name, [])):
            raise _in_the_way(out / name, "has been edited" if name in earlier else "is not from a bellcheck report")
    return earlier


def overview(report: Report) -> dict[str, Any]:
    sections = [
        {"id": name, "question": section.question, "answer": section.answer, "command": command(report, name)}
        | section.facts
        for name, section in report.sections.items()
    ]
    return {"title": report.title, "seed": report.seed, "versions": versions(), "sections": sections}


def _record(report: Report, out: Path, digests: dict[str, list[str]]) -> None:
    save(out / RECORD, json.dumps({"schema": 1} | overview(report) | {"bellcheck_files": digests}, indent=1))


def _earlier(record: Path) -> dict[str, list[str]]:
    try:
        listed = json.loads(record.read_bytes())["bellcheck_files"]
        return {name: list(digests) for name, digests in listed.items() if _OURS.fullmatch(name)}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise _in_the_way(record, "is not from a bellcheck report") from None


def _in_the_way(path: Path, why: str) -> InputError:
    return InputError(f"{path} {why}, so nothing was written. Move it, or choose another folder with --out.")


def _unchanged(path: Path, digests: list[str]) -> bool:
    return bool(digests) and os.access(path, os.R_OK) and path.is_file() and _digest(path.read_bytes()) in digests


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _csv(rows: Iterable[Row]) -> bytes:
    """With a byte-order mark, without which Excel garbles α."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_field, row) for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


def _field(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.12g}"
    return as_text(value) if isinstance(value, str) else value

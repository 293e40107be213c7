"""The report as one HTML page that needs nothing else: figures are embedded, and mathematics is MathML."""

import base64
import platform
import re
import shlex
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import jinja2
from latex2mathml.converter import convert
from markupsafe import Markup, escape

from .content import Report, Table
from .wording import figure

MAX_ROWS = 20
_LIBRARIES = ("bellcheck", "numpy", "scipy", "numba", "sympy", "hypothesis", "gymnasium", "matplotlib")


def versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES} | {"Python": platform.python_version()}


def command(report: Report, section: str) -> str | None:
    """The command that writes this section again, with the same figures and data."""
    if report.arguments is None:
        return None
    return shlex.join(["bellcheck", "report", *report.arguments, "--section", section, "--out", f"out/{section}"])


def html(report: Report, drawings: dict[str, bytes]) -> str:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "typeset": _typeset,
        "raised": _raised,
        "cell": _cell,
        "base64": lambda data: base64.b64encode(data).decode(),
    }
    helpers = {"command": command, "numeric": _numeric, "max_rows": MAX_ROWS, "figure_numbers": count(1).__next__}
    return pages.get_template("report.html").render(report=report, drawings=drawings, versions=versions(), **helpers)


def _typeset(text: str) -> Markup:
    """Our own text, with $TeX$ in it. Never a user's."""
    formula = Markup('<span class="formula">{}{}</span>')  # which keeps its punctuation on its line
    first, *parts = re.split(r"\$(.+?)\$([.,:]?)", text)
    pieces = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return Markup("").join([first, *(formula.format(_mathml(tex), mark) + after for tex, mark, after in pieces)])


def _mathml(tex: str) -> Markup:
    """The converter takes /, ∞ and ‖ for operators, which browsers pad and stretch."""
    return Markup(re.sub(r"<mo[^>]*>(&#x0002F;|&#x0221E;|&#x02016;)</mo>", r"<mi>\1</mi>", convert(tex)))


def _raised(text: str) -> Markup:
    """Plain-text mathematics, with V^π and n^(−p) set as superscripts."""
    return Markup(
        re.sub(r"\^(?:\(([^()]*)\)|(−?(?:\d+(?:\.\d+)?|\w)(?![a-z])))", r"<sup>\1\2</sup>", str(escape(text)))
    )


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return figure(value, 4 if abs(value) >= 1 else 3)
    return "–" if value is None else f"{value:,}".replace("-", "−") if isinstance(value, int) else str(value)


def _numeric(table: Table, column: int) -> bool:
    return any(isinstance(row[column], int | float) for row in table.body[:MAX_ROWS])

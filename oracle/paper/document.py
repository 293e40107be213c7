"""A small document of paragraphs, lists and tables, written as text, Markdown or LaTeX."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ...algorithms.rules import Number
from ...algorithms.text import aligned, printable


class Math(str):
    """Arithmetic that bellcheck wrote, which LaTeX may typeset. All other text may be the user's, and is escaped."""


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Items:
    items: Sequence[str]


@dataclass(frozen=True)
class Rows:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


Block = Heading | Items | Rows | str


def number(value: Number) -> Math:
    return Math((f"{value:z.6g}" if isinstance(value, float) else str(value)).replace("-", "−"))


def operand(value: Number) -> str:
    """A number that follows an operator."""
    return f"({number(value)})" if value < 0 else number(value)


def with_decimal(value: Number) -> Math:
    """7/8 = 0.875, or 1/3 ≈ 0.3333."""
    if not isinstance(value, Fraction) or value.denominator == 1 or abs(value) > 10**12:
        return number(value)
    rounded = round(value, 4)
    return Math(f"{number(value)} {'=' if rounded == value else '≈'} {float(rounded):z.15g}".replace("-", "−"))


def render(blocks: Iterable[Block], form: str) -> str:
    body = "\n\n".join(map({"text": _text, "markdown": _markdown, "latex": _latex}[form], blocks))
    return f"{_PREAMBLE}\n{body}\n\n\\end{{document}}" if form == "latex" else body


def _text(block: Block) -> str:
    match block:
        case Heading(text):
            return printable(text)
        case Items(items):
            return "\n".join(f"- {printable(item)}" for item in items)
        case Rows(header, rows):
            return aligned([header, *rows])
    return printable(block)


def _markdown(block: Block) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|#$&~])", r"\\\1", printable(text))

    match block:
        case Heading(text):
            return f"## {escaped(text)}"
        case Items(items):
            return "\n".join(f"- {escaped(item)}" for item in items)
        case Rows(header, rows):
            return "\n".join(f"| {' | '.join(map(escaped, row))} |" for row in (header, ["---"] * len(header), *rows))
    return escaped(block)


_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=15mm]{geometry}
\usepackage{longtable}
\setcounter{LTchunksize}{1000}
\setlength{\parindent}{0pt}
\setlength{\tabcolsep}{4pt}
\renewcommand{\arraystretch}{1.4}
\begin{document}
"""
_SYMBOLS = {"α": r"\alpha", "γ": r"\gamma", "δ": r"\delta", "ε": r"\varepsilon", "λ": r"\lambda", "π": r"\pi"}
_SYMBOLS |= {"Σ": r"\sum", "←": r"\leftarrow", "→": r"\rightarrow", "·": r"\cdot", "≈": r"\approx", "…": r"\dots"}
_SYMBOLS |= {"−": "-", "′": "'", "ⁿ": "^n", "₁": "_1", "₂": "_2", "ₙ": "_n"}
_IN_MATH = str.maketrans({symbol: f"{code} " for symbol, code in _SYMBOLS.items()})
_IN_TEXT = str.maketrans(
    {symbol: f"${code}$" for symbol, code in (_SYMBOLS | {letter: letter for letter in "<>|"}).items()}
    | {letter: f"\\{letter}" for letter in "#$%&_{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*-"}  # after \\ or \item these would be options, and -- a dash
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
)


def _typeset(text: str) -> str:
    if not isinstance(text, Math) or not text:
        return printable(text).translate(_IN_TEXT)
    fractions = re.sub(r"(\d+)/(\d+)", r"\\frac{\1}{\2}", text)
    return "$" + re.sub(r"\b(argmax|max|mean)\b", r"\\mathop{\\mathrm{\1}}", fractions).translate(_IN_MATH) + "$"


def _latex(block: Block) -> str:
    match block:
        case Heading(text):
            return f"\\subsection*{{{_typeset(text)}}}"
        case Items(items):
            return "\n".join([r"\begin{itemize}", *(f"\\item {_typeset(item)}" for item in items), r"\end{itemize}"])
        case Rows(header, rows):
            first, *others = (" & ".join(map(_typeset, row)) + r" \\" for row in (header, *rows))
            opening = f"\\begin{{longtable}}[l]{{{'l' * len(header)}}}"
            return "\n".join([opening, first + r" \hline", *others, r"\end{longtable}"])
    return _typeset(block)

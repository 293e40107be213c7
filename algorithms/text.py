"""Plain text for terminals."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it cannot steer a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def aligned(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> str:
    """Rows in columns. Those numbered in `right` are set flush right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    padded = ([(c.rjust if at in right else c.ljust)(widths[at]) for at, c in enumerate(row)] for row in cells)
    return "\n".join("  ".join(row).rstrip() for row in padded)

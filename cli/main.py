"""The `bellcheck` command. Command modules import their libraries late, so that `--help` answers at once."""

import io
import os
import sys
import tempfile

import typer

from ..algorithms.errors import InputError
from .check import check
from .exercise import exercise
from .explain import explain
from .grade import grade, gradescope, init
from .report import report
from .run import run
from .schedule import schedule
from .solve import solve
from .steps import steps
from .verify import verify

app = typer.Typer(
    help="Verify tabular reinforcement learning: the theory, its convergence, and your code.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def commands() -> None:
    pass


app.command()(verify)
app.command()(explain)
app.command()(check)
app.command()(solve)
app.command()(steps)
app.command()(exercise)
app.command()(run)
app.command()(schedule)
app.command()(report)
app.command()(grade)
app.command()(init)
app.command()(gradescope)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # a redirected stream on Windows has no γ
    with tempfile.TemporaryDirectory(prefix="bellcheck-") as scratch:
        os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = scratch  # or it litters the user's folder
        try:
            app()
        except InputError as error:
            print(f"bellcheck: {error}", file=sys.stderr)
            sys.exit(2)

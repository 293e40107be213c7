"""Options and output that the commands share."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same answer.")]


def option(description: str, metavar: str | None = None, *names: str) -> Any:
    """An option whose description gives its default."""
    return typer.Option(*names, help=description, metavar=metavar, show_default=False)


def print_json(fields: dict[str, Any]) -> None:
    print(json.dumps({"schema": 1} | fields, allow_nan=False))


@contextmanager
def progress(title: str) -> Iterator[Callable[[float, float], None]]:
    """A bar on standard error, if that is a terminal. Yields `report(done, total)`."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)

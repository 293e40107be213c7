"""`bellcheck exercise`."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..algorithms.errors import InputError
from ..algorithms.text import printable
from .common import Json, Seed, print_json, progress
from .steps import Algorithm, Form, Format, known_algorithm

if TYPE_CHECKING:
    from ..oracle.paper.exercises import Exercise

SUFFIXES = {"text": "txt", "markdown": "md", "latex": "tex"}


def exercise(
    algorithm: Algorithm,
    count: Annotated[int, typer.Option(min=1, max=2000, help="How many problems.")] = 1,
    out: Annotated[
        Path | None, typer.Option(help="Write files to OUT/problems and OUT/keys, in place of printing.")
    ] = None,
    form: Format = Form.text,  # pyright: ignore
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Write different small problems with answer keys, on which the common slips give wrong answers."""
    from ..oracle.paper.document import render
    from ..oracle.paper.exercises import exercises

    made: dict[str, Exercise] = {}
    with progress("Writing problems") as report:
        for number, found in enumerate(islice(exercises(known_algorithm(algorithm), seed), count), 1):
            made[f"{number:03}"] = found
            report(number, count)
    if out:
        _save(_files(made, out, form))
    if json:
        print_json({"seed": seed, "exercises": [found.to_json(f"problem-{label}") for label, found in made.items()]})
    elif out:
        print(printable(f"Wrote {count} to {out / 'problems'}, with the answer keys in {out / 'keys'}."))
    else:
        questions = [block for label, found in made.items() for block in found.question(f"Problem {int(label)}")]
        keys = [block for label, found in made.items() for block in found.key(f"Key to problem {int(label)}")]
        print(render(questions + keys, form))


def _files(made: dict[str, "Exercise"], out: Path, form: str) -> Sequence[tuple[Path, str]]:
    from ..oracle.paper.document import render

    files = []
    for label, found in made.items():
        inputs, command = found.files(f"problem-{label}")
        question = found.question(f"Problem {int(label)}")
        key = found.key(f"Key to problem {int(label)}", f"{command} --answer FILE")
        files += [(out / "problems" / f"problem-{label}.{SUFFIXES[form]}", render(question, form) + "\n")]
        files += [(out / "keys" / f"key-{label}.{SUFFIXES[form]}", render(key, form) + "\n")]
        files += [(out / "keys" / name, text) for name, text in inputs.items()]
    return files


def _save(files: Sequence[tuple[Path, str]]) -> None:
    """Problems already handed out need their own keys, so nothing is overwritten."""
    try:
        for path, text in files:
            if path.exists() and path.read_bytes() != text.encode():
                raise InputError(f"{path} already holds something else; choose another --out")
        for path, text in files:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None

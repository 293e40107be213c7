"""`bellcheck explain`."""

from typing import Annotated

import typer

from ..algorithms.errors import InputError


def explain(
    name: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A claim, a fault or a note. Default: list them all.")
    ] = None,
) -> None:
    """Explain a claim or a fault in words, with its smallest example."""
    from ..oracle.faults import FAULTS

    key = name and name.strip().lower().replace("_", "-")
    if key in FAULTS:
        from ..oracle.explain import explain_fault

        print(explain_fault(key))
        return
    from ..theory import catalogue, writing

    if key is None:
        print("\n  ".join([f"{writing.list_claims()}\nFaults and notes of `bellcheck check`", *FAULTS]))
    elif key in catalogue.CLAIMS:
        print(writing.explain_claim(catalogue.CLAIMS[key]))
    else:
        hint = catalogue.suggestion(key, [*FAULTS, *catalogue.CLAIMS])
        raise InputError(f"no claim or fault is called {name!r}. {hint}`bellcheck explain` lists them all.")

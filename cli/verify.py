"""`bellcheck verify`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from ..algorithms.errors import InputError
from .common import Json, Seed, print_json, progress


def verify(
    claims: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[CLAIM]... [FILE::NAME]",
            help="Claims to check (default: all; `bellcheck explain` lists them), and your own rule or operator.",
            show_default=False,
        ),
    ] = None,
    drop: Annotated[
        str | None, typer.Option(metavar="HYPOTHESIS", help="Do without it, and look for a counterexample.")
    ] = None,
    thorough: Annotated[bool, typer.Option("--thorough", help="Run 25 times the cases.")] = False,
    rule: Annotated[
        str | None,
        typer.Option(
            metavar="FILE::NAME",
            help="Your update rule, f(estimate, reward, discount, next_values, next_action, alpha) -> new estimate.",
        ),
    ] = None,
    rule_as: Annotated[
        str | None,
        typer.Option(
            "--as",
            metavar="q-learning|sarsa|td0",
            help="The rule that yours stands in for (q-learning). TD(0) is f(estimate, reward, discount, next_value, "
            "alpha).",
        ),
    ] = None,
    operator: Annotated[
        str | None, typer.Option(metavar="FILE::NAME", help="Your optimality operator, f(mdp, q) -> new q.")
    ] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Check the theory. Exits with 1 if a claim is violated, and otherwise with 3 if one is inconclusive."""
    from ..algorithms.own_rules import load_function
    from ..theory import catalogue, subjects, writing

    ids = [name for name in claims or () if "::" not in name]
    named = {"rule": rule, "operator": operator}
    with progress("Verifying") as report, redirect_stdout(sys.stderr):  # the user's code may print
        own: dict[str, Any] = {kind: None if name is None else load_function(name) for kind, name in named.items()}
        for function in (load_function(name) for name in claims or () if "::" in name):
            if own[kind := subjects.kind_of(function)]:
                raise InputError(f"give only one {kind} at a time")
            own[kind] = function
        results = catalogue.verify(
            ids, seed=seed, thorough=thorough, drop=drop, rule_as=rule_as, progress=report, **own
        )
    if json:
        risk = sum(result.false_alarm for result in results)
        print_json({"claims": [result.to_json() for result in results], "seed": seed, "false_alarm": risk})
    else:
        print(writing.describe_results(results))
    statuses = {result.status for result in results}
    raise typer.Exit(1 if "violated" in statuses else 3 if "inconclusive" in statuses else 0)

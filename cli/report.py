"""`bellcheck report`: the tour of the theory, or a convergence report on one model."""

import textwrap
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..algorithms.errors import InputError
from ..algorithms.text import printable
from .common import Json, Seed, option, print_json, progress
from .run import read_options

if TYPE_CHECKING:
    from ..reports import Budget
    from ..reports.content import Report

DEFAULT_GAMMA = "0.99"
Many = list[str] | None


def report(
    model: Annotated[
        str | None, typer.Argument(help="A built-in name, gym:ID or a file; without it, the tour.")
    ] = None,
    out: Annotated[Path, option("The folder for index.html, figures and data (out/report).", "DIR")] = Path(
        "out/report"
    ),
    gamma: Annotated[str | None, option(f"The discount (the model's own, or else {DEFAULT_GAMMA}).", "G")] = None,
    algorithm: Annotated[Many, option("As for `run`, or FILE::NAME (td0, q-learning, sarsa).", "ID")] = None,
    alpha: Annotated[Many, option("The step size (1/(1+(1-gamma)n)).", "EXPR")] = None,
    epsilon: Annotated[Many, option("The share of random actions (0.1).", "EXPR")] = None,
    q0: Annotated[Many, option("The initial value, `optimistic`, or a file (0).", "V")] = None,
    other: Annotated[Many, option("Another option of `run`, such as planning=50.", "NAME=VALUE", "--set")] = None,
    steps: Annotated[float | None, option("Steps in each long run (1e6).", "N")] = None,
    seeds: Annotated[int | None, option("Runs of each learner (32).", "K")] = None,
    episode_limit: Annotated[int | None, option("Start afresh after this many steps of an episode.", "L")] = None,
    tolerance: Annotated[float | None, option("The share of the values that counts as near (0.05).", "T")] = None,
    section: Annotated[Many, option("Write only this section.", "NAME")] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Write a convergence report: one HTML page, with each figure as SVG and its data as CSV.

    Repeat --algorithm, --alpha, --epsilon, --q0 or --set to compare several. Exits with 1 if a claim is violated.
    """
    from ..reports import Budget, tour, write_report
    from ..reports.folder import check_folder, overview

    on_model = {"gamma": gamma, "algorithm": algorithm, "alpha": alpha, "epsilon": epsilon, "q0": q0, "set": other}
    on_model = {
        name: given for name, given in (on_model | {"episode-limit": episode_limit}).items() if given is not None
    }
    sizes: dict[str, Any] = {"steps": steps, "seeds": seeds, "tolerance": tolerance, "seed": seed}
    sizes = {name: given for name, given in sizes.items() if given is not None}
    if model is None and on_model:
        raise InputError(f"--{next(iter(on_model))} needs a MODEL; the tour has its own models and learners")
    check_folder(out)
    with progress("measuring (the first run also compiles)") as advance:
        budget = Budget(**sizes, progress=advance)
        made = tour(budget, section or ()) if model is None else _on_model(model, on_model, budget, section or [])
        made = replace(made, arguments=_arguments(model, on_model | {name: getattr(budget, name) for name in sizes}))
        page = write_report(made, out)
    if json:
        print_json({"page": str(page)} | overview(made))
    else:
        _print(made, page)
    if any(result.status == "violated" for found in made.sections.values() for result in found.claims):
        raise typer.Exit(1)


def _on_model(model: str, given: dict[str, Any], budget: "Budget", sections: list[str]) -> "Report":
    from ..algorithms import load_model
    from ..reports import model_report, variants

    mdp = load_model(model, given.get("gamma"), default_gamma=DEFAULT_GAMMA)
    options = {
        name.replace("-", "_"): given[name] for name in ("alpha", "epsilon", "q0", "episode-limit") if name in given
    }
    for name, value in map(_setting, given.get("set", ())):
        options[name] = [*options.get(name, ()), value]
    learners = [
        replace(learner, options=read_options(mdp, dict(learner.options), learner.algorithm.learns == "Vπ"))
        for learner in variants(given.get("algorithm", ()), **options)
    ]
    return model_report(mdp, learners, budget, sections, name=model)


def _setting(text: str) -> tuple[str, Any]:
    from ..algorithms.numbers import parse_number
    from ..algorithms.options import COUNTS

    name, _, value = (part.strip() for part in text.partition("="))
    name = {"lambda": "lam"}.get(name, name.replace("-", "_"))
    if not value or name in ("episode_limit", "algorithms"):
        raise InputError(f"--set takes a learner's option and its value, as in planning=50, not {text!r}")
    return name, float(parse_number(value, name)) if name in COUNTS or name == "bonus_scale" else value


def _arguments(model: str | None, options: dict[str, Any]) -> list[str]:
    words = [] if model is None else [f"./{model}" if model.startswith("-") else model]
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            words += [f"--{name}", str(value)]
    return words


def _print(made: "Report", page: Path) -> None:
    for number, section in enumerate(made.sections.values(), 1):
        answer = printable(section.answer)
        print(f"{number}. {section.question}\n{textwrap.indent(textwrap.fill(answer, 97), '   ')}")
    print(f"\nWrote {page}")

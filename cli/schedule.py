"""`bellcheck schedule`: the Robbins–Monro verdict on a step size."""

import textwrap
from dataclasses import asdict
from typing import Annotated

import typer

from ..algorithms.errors import InputError
from .common import Json, print_json

_ANSWERS = {True: "yes", False: "no", None: "undecided"}
_VERDICTS = {
    True: "Meets the Robbins–Monro conditions.",
    False: "Does not meet the Robbins–Monro conditions.",
    None: "Undecided.",
}
_YARDSTICK = "1/(1 + (1 - gamma)*n)"


def schedule(
    expression: Annotated[str, typer.Argument(metavar="EXPR", help="A step size in n, in quotes, such as '1/n^0.7'.")],
    gamma: Annotated[float, typer.Option(help="The discount at which to say how slow it is.")] = 0.9,
    json: Json = False,
) -> None:
    """Decide whether a step size meets the Robbins–Monro conditions, and say how slow it is."""
    from ..algorithms.schedules import parse_schedule
    from ..theory.robbins_monro import decide, pace

    if not 0 <= gamma <= 1:
        raise InputError(f"--gamma must lie between 0 and 1, not {gamma}")
    alpha = parse_schedule(expression).bind(gamma=gamma)
    decision = decide(alpha)
    speed = pace(alpha, gamma) if gamma < 1 and decision.sum_diverges else None
    if json:
        keys = ("sum_diverges", "squares_converge", "robbins_monro", "sum_reason", "squares_reason", "notes")
        fields = {key: getattr(decision, key) for key in keys}
        print_json({"reading": alpha.reading(), **fields, "gamma": gamma, "pace": speed and asdict(speed)})
        return
    print(f"α = {alpha.reading()}\n{_VERDICTS[decision.robbins_monro]}\n")
    _say(f"  Σα = ∞   {_ANSWERS[decision.sum_diverges]:<11}", decision.sum_reason)
    _say(f"  Σα² < ∞  {_ANSWERS[decision.squares_converge]:<11}", decision.squares_reason)
    print()
    if speed:
        usual = pace(parse_schedule(_YARDSTICK).bind(gamma=gamma), gamma)
        task = f"At γ = {gamma:g}, on one state with no noise, cutting the error from 1 to 0.1 takes"
        _say("Pace: ", f"{task} {speed}. The default, 1/(1+(1-γ)n), takes {usual}.")
    if decision.sum_diverges is False:
        _say("Note: ", "Steps with a finite sum stop learning early: initial errors and noise are never fully removed.")
    if decision.sum_diverges and decision.squares_converge is False:
        _say("Note: ", "Σα² < ∞ is sufficient, not necessary. With bounded rewards 1/sqrt(n) still converges; a "
             "constant α does where nothing is random, and otherwise leaves noise that never dies away.")  # fmt: skip
    for note in decision.notes:
        _say("Note: ", note)


def _say(label: str, text: str) -> None:
    print(textwrap.fill(text, 100, initial_indent=label, subsequent_indent=" " * len(label), break_on_hyphens=False))

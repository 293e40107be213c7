"""One change to a table: what was seen, and the outcomes that a reading allows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ..layout import Cell
from ..reading import Reading, View
from ..recording import Recording, Step, Table, Unknown, Write


class Rates(NamedTuple):
    alpha: float
    epsilon: float
    reward: float


class Term(NamedTuple):
    """One update's numbers, for showing the working."""

    cell: Cell
    estimate: float
    reward: float
    discount: float
    next_value: float
    alpha: float
    final: bool = False  # made at an episode's end


class Option(NamedTuple):
    changes: dict[Cell, float]
    terms: list[Term]
    traces: Any = None


@dataclass
class Move:
    """`predict` gives every outcome that the reading allows. It is affine in each rate where `affine` says so."""

    step: Step
    before: Table
    observed: dict[Cell, float]
    predict: Callable[[Rates], list[Option]]
    place: dict[str, Any] | None
    affine: bool = True
    simulated: bool = False
    held: tuple[float, ...] = ()  # the numbers in (0, 1] that the writing function held
    size: int = 1  # what a prediction costs, in updates
    matched: list[Option] = field(default_factory=list)


def whole(step: Step, predict: Callable[[Rates], list[Option]], affine: bool = True) -> Move:
    write = step.writes[0] if step.writes else Write(step.before, {}, None)
    return Move(step, step.before, step.changes, predict, write.place, affine, held=write.held)


def bootstraps(reading: Reading, recording: Recording, view: View) -> list[float | None]:
    """The next values that a target may use after this step. None stands for no bootstrap."""
    step = view.step
    if "restarted" in (reading.at_terminal if step.terminated else None, reading.at_cut if step.cut else None):
        following = recording.steps[recording.steps.index(step) + 1 :][:1]
        if not following:
            raise Unknown
        return [*reading.next_value(replace(view, step=replace(step, next_state=following[0].state)))]
    if step.terminated:
        return [*reading.next_value(view)] if reading.at_terminal == "open" else [None]
    if step.truncated and not step.unsure:
        return [None] if reading.at_cut == "masked" else [*reading.next_value(view)]
    if step.last or step.truncated:  # an end that the code could not, or was not asked to, tell from termination
        with suppress(Unknown):
            return [*reading.next_value(view), None]
        if step.next_state is None:
            return [None]
    return [*reading.next_value(view)]


def view_of(recording: Recording, table: Table, step: Step, twin: int, rates: Rates) -> View:
    return View(table, step, twin, rates.epsilon, recording.taken.get(step.next_state, set()), recording.may_bar)


def updated(reading: Reading, term: Term) -> float:
    form = reading.terminal_form if reading.terminal_form and not term.next_value and term.final else reading.form
    return form(term.estimate, term.reward, term.discount, term.next_value, term.alpha)

"""A failing case laid out so that it can be redone by hand."""

from fractions import Fraction
from typing import Any

from ..verdict import Counterexample
from .fit import explain, matches, rates_at
from .layout import Cell, Key
from .moves import Move, Option, Rates, moves
from .reading import Reading
from .recording import Recording, Unknown

SHOWN = 8  # steps
VULGAR = {"1/2": "½", "1/4": "¼", "3/4": "¾"}


def number(value: float, small: bool = False) -> str:
    """A fraction where one is exact and short, or else a decimal."""
    if value != value or abs(value) > 1e9:
        return f"{value:.6g}"
    fraction = Fraction(value).limit_denominator(256)
    dyadic = fraction.denominator & (fraction.denominator - 1) == 0
    text = str(fraction) if dyadic and abs(fraction - value) < 1e-7 else f"{value:.6g}"
    return (VULGAR.get(text, text) if small else text).replace("-", "−")


def operand(value: float) -> str:
    text = number(value, small=True)
    return f"({text})" if value < 0 or "/" in text else text


def label(key: Key | None) -> str:
    return "?" if key is None else str(key[0]) if len(key) == 1 else f"({', '.join(map(str, key))})"


def entry(cell: Cell, double: bool) -> str:
    return f"Q{'₁₂'[cell[0]] * double}({label(cell[1])},{label(cell[2])})" if cell[2] else f"V({label(cell[1])})"


def unwrapped(key: list[Any] | None) -> Any:
    return key[0] if key and len(key) == 1 else key


def working(move: Move, option: Option, reading: Reading, double: bool) -> tuple[str, float, float]:
    """The sum for the entry that differs most, its result, and what the code holds there."""

    def has(cell: Cell) -> float:
        return move.observed[cell] if cell in move.observed else move.before[cell]

    def gap(cell: Cell) -> float:
        difference = abs(option.changes.get(cell, move.before[cell]) - has(cell))
        return float("inf") if difference != difference else difference * (difference > move.step.tolerance)

    cells = [term.cell for term in option.terms] + [*option.changes, *move.observed]
    if not cells:
        return "no update yet", 0.0, 0.0
    cell = cells[0] if gap(cells[0]) and cells[0] in option.changes else max(cells, key=gap)
    due, name = option.changes.get(cell, move.before[cell]), entry(cell, double)
    term = next((term for term in option.terms[::-1] if term.cell == cell), option.terms[0] if option.terms else None)
    if cell not in option.changes or term is None:
        return f"{name} stays {number(due)}", due, has(cell)
    ends = (move.step.terminated or not term.discount) and not term.next_value
    ahead = "" if ends else f" + {operand(term.discount)}·{operand(term.next_value)}"
    error = f"({number(term.reward, True)}{ahead} − {operand(term.estimate)})"
    start, trace = term.estimate, ""
    if reading.family == "traces":
        change = term.alpha * (term.reward + term.discount * term.next_value - term.estimate)
        start = move.before[cell]
        trace = f"·{operand((due - start) / change)}" if change else ""
    return f"{name} = {number(start, True)} + {operand(term.alpha)}{error}{trace} = {number(due)}", due, has(cell)


def nearest(move: Move, choices: list[Rates]) -> Option | None:
    """The first option where the code is right; where it is wrong, the textbook's, unless that is not the one due."""
    options = [option for rates in choices for option in move.predict(rates)]
    return next((option for option in options if matches(move, option)), options[0] if options else None)


def lay_out(recording: Recording, reading: Reading, spare: list[float], smallest: bool) -> Counterexample | None:
    """The steps up to the first at which the code departs from `reading`."""
    shown: list[tuple[Move, Option]] = []
    for move in moves(recording, reading):
        choices = rates_at(move.step, move.step, recording, reading, spare)
        try:
            agrees = explain(move, choices)
            shown.append((move, nearest(move, choices) or Option({}, [])))
            if not agrees:
                return table(shown, recording, reading, smallest)
        except Unknown:
            continue
    return None


def table(shown: list[tuple[Move, Option]], recording: Recording, reading: Reading, smallest: bool) -> Counterexample:
    last = shown[-1][0].step
    numbers = {id(step): n for n, step in enumerate(recording.steps, 1)}
    whole = len(shown) <= SHOWN
    kept = (
        shown
        if whole
        else [pair for pair in shown[-SHOWN:] if reading.n > 1 or reading.family != "returns" or pair is shown[-1]]
    )
    rows, due, got = [], 0.0, 0.0
    for move, option in kept:
        step = move.step
        text, due, got = working(move, option, reading, recording.double)
        end = " (terminal)" if step.terminated else " (time limit)" if step.truncated else ""
        seen = [label(step.state), label(tuple(step.raw[1])), number(step.reward), label(step.next_state) + end]
        idle = not option.changes and not move.observed
        rows.append(
            [
                str(numbers[id(step)]),
                *(["(simulated)", "", "", ""] if move.simulated else seen),
                text,
                "" if idle else f"{got:.6g}",
            ]
        )
    rows[-1][-1] += "   ← differs"
    terms = [term for _, option in shown for term in option.terms]
    rates = [f"α = {number(terms[-1].alpha)}"] if terms and not reading.averaging else []
    rates += [f"γ = {number(reading.gamma)}"] + [f"λ = {number(reading.lam)}"] * bool(reading.lam)
    rates += [f"n = {reading.n}"] * (1 < reading.n < 1000)
    rates += [f"ε = {number(value)}" for value in last.settings.get("epsilon", [])[:1] if reading.uses_epsilon]
    rates += ["r as rewritten"] * any(move.step.reward != move.step.raw[2] for move, _ in kept)
    title = f"{'Smallest' if smallest else 'First'} case, {', '.join(rates)}{known_values(kept[0][0], whole)}:"
    steps = recording.steps[: numbers[id(last)]]
    transitions = [
        [unwrapped(s.raw[0]), unwrapped(s.raw[1]), s.reward, unwrapped(s.raw[3]), s.terminated, s.truncated]
        for s in steps
    ]
    start = recording.steps[0].before
    entries = [
        [*state, *action, value]
        for (twin, state), row in start.rows.items()
        for action, value in row.items()
        if not twin and value != start.blank and abs(value) < float("inf")
    ]
    constants = {"alpha": terms[-1].alpha if terms else None, "gamma": reading.gamma, "lambda": reading.lam or None}
    constants |= {"initial": {"default": start.blank, "entries": entries}}
    finite = {
        key: value if abs(value) < float("inf") else str(value) for key, value in {"expected": due, "got": got}.items()
    }
    return Counterexample(
        {"transitions": transitions} | finite | constants,
        title,
        ["step", "s", "a", "r", "s′", "should be", "yours"],
        rows,
    )


def known_values(move: Move, from_start: bool) -> str:
    """The table before the first step shown, as far as the working needs it."""
    name = "Q" if move.before.columns != ((),) else "V"
    values = {value for row in move.before.rows.values() for value in row.values()} or {move.before.blank or 0.0}
    if from_start and len(values) == 1:
        return f", {name} = {number(values.pop())}"
    try:
        row = ", ".join(map(number, move.before.row(move.step.next_state).values()))
    except Unknown:
        return ""
    return f", with Q(s′,·) = ({row})" if name == "Q" else f", with V(s′) = {row}"

"""Updates along eligibility traces."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice, product
from typing import Any

from ....algorithms import rules
from ..layout import Cell
from ..reading import Reading, may_be_best
from ..recording import Recording, Step, Unknown
from .move import Move, Option, Rates, Term, bootstraps, updated, view_of, whole

BEAM = 8  # sets of traces kept while ties leave open which is the code's


def trace_moves(recording: Recording, reading: Reading) -> Iterator[Move]:
    """The backward view. A state of the beam is the traces, and for true online TD(λ) the last next value."""
    beam: list[tuple[dict[Cell, float], float | None]] | None = [({}, 0.0)]
    last: Step | None = None
    visits: Counter[Cell] = Counter()
    for episode in recording.learning_episodes if reading.resets and not reading.averaging else recording.episodes:
        previous = last
        if reading.resets:
            beam = [({}, 0.0)]
        for step in episode:
            visits[0, step.state or (), step.action] += 1
            if beam is None:
                continue
            if last and not step.first:
                beam = [(z if kept else {}, old) for (z, old), kept in product(beam, keeps(recording, reading, last))]
            cell = reading.cell(step, episode, previous)
            counts = dict(visits) if reading.averaging else {}
            move = whole(step, partial(trace_options, recording, reading, step, cell, beam, counts))
            move.affine = reading.bump is not rules.dutch_trace
            yield move
            states = {repr(option.traces): option.traces for option in move.matched} if len(move.matched) > 1 else None
            beam = list(islice(states.values(), BEAM)) if states else [o.traces for o in move.matched] or None
            last = step


def keeps(recording: Recording, reading: Reading, step: Step) -> list[bool]:
    """Whether traces outlive a step. A tie, or a row that the update changed, may be read either way."""
    state, action = (step.state, step.action) if reading.cuts == "late" else (step.next_state, step.next_action)
    if reading.cuts in ("never", "any") or action is None:
        return [True, False] if reading.cuts == "any" else [True]
    try:
        rows = [table.row(state) for table in (step.before, step.after)]
    except Unknown:
        return [True, False]
    greedy = [rules.watkins_keeps_traces(list(row.values()), list(row).index(action)) for row in rows if action in row]
    tied = any(list(row.values()).count(row.get(action, 0)) > 1 for row in rows)
    if recording.may_bar:
        greedy += [True for row in rows if action in may_be_best(row, recording.taken.get(state, ()))]
    kept = [True] * any(greedy) + [False] * (not all(greedy) or tied or reading.cuts == "cautious")
    return [not keep for keep in kept] if reading.cuts == "reversed" else kept


def trace_options(
    recording: Recording, reading: Reading, step: Step, at: Any, beam: list[Any], counts: dict[Cell, int], rates: Rates
) -> list[Option]:
    if at[0] is None:
        raise Unknown
    cell, table, found = (0, *at), step.before, []
    next_values = bootstraps(reading, recording, view_of(recording, table, step, 0, rates))
    for carried, old in beam:
        z = {c: trace for c, trace in carried.items() if not (reading.clears_row and c[1] == cell[1] and c != cell)}
        z[cell] = reading.bump(z.get(cell, 0.0), rates.alpha)
        decayed = {c: reading.decay(trace, reading.gamma, reading.lam) for c, trace in z.items()}
        used, kept = (
            decayed if reading.decays_before_use else z,
            {c: t for c, t in decayed.items() if t > reading.prune},
        )
        for next_value in next_values:
            gamma = reading.discount(reading.gamma, step)
            term = Term(cell, table[cell], rates.reward, gamma, next_value or 0.0, rates.alpha)
            drift = rates.alpha * (term.estimate - old) if reading.true_online else 0.0
            change = updated(reading, term) - term.estimate + drift
            changes = {c: table[c] + change * trace / counts.get(c, 1) for c, trace in used.items()}
            changes[cell] -= drift
            shown = term._replace(alpha=term.alpha / counts.get(cell, 1))
            found.append(Option(changes, [shown], (kept, term.next_value)))
        if step.cut or (step.terminated and reading.at_terminal == "skipped"):
            found = [*found[: None if step.cut else 0], Option({}, [], (carried, old))]
    return found

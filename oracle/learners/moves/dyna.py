"""Dyna's real and simulated updates."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..reading import Reading
from ..recording import Recording, Step, Table, Write
from .move import Move, Option, Rates, Term, bootstraps, updated, view_of


def dyna_moves(recording: Recording, reading: Reading) -> Iterator[Move]:
    """Every write must be the rule applied to a transition seen from that pair, and the real one must be among them."""
    model: dict[Any, list[Step]] = {}

    def options(table: Table, steps: list[Step], rates: Rates, real: Step | None) -> list[Option]:
        terms = []
        for step in {(s.reward, s.next_state, s.terminated, s.truncated, s.last): s for s in steps}.values():
            cell = (0, step.state or (), step.action)
            for value in bootstraps(reading, recording, view_of(recording, table, step, 0, rates)):
                reward, gamma = rates.reward if step is real else step.reward, reading.discount(reading.gamma, step)
                terms.append(Term(cell, table[cell], reward, gamma, value or 0.0, rates.alpha))
        return [Option({term.cell: updated(reading, term)}, [term]) for term in terms]

    def averaged(table: Table, steps: list[Step], rates: Rates) -> list[Option]:
        """An update from a model of frequencies."""
        each = [options(table, [step], rates, None)[0] for step in steps]
        return [
            Option({cell: sum(o.changes[cell] for o in each) / len(each) for cell in each[0].changes}, each[0].terms)
        ]

    learning = {id(step) for episode in recording.learning_episodes for step in episode}
    for step in recording.steps:
        pair = (step.state, step.action)
        model.setdefault(pair, []).append(step)
        if id(step) not in learning:
            continue
        real = next((write for write in step.writes if (0, *pair) in write.changes), Write(step.before, {}, None))
        first = Move(
            step,
            real.before,
            real.changes,
            lambda r, s=step, w=real: options(w.before, [s], r, s),
            real.place,
            held=real.held,
        )
        skipped = step.cut or (step.terminated and reading.at_terminal == "skipped")
        idle = bool(step.writes) and real is not step.writes[0]  # the real update may have changed nothing
        if len(real.changes) <= 1 and not (skipped and not step.writes) and not idle:
            yield first
        elif idle and not (real.changes or skipped):  # then it had nothing to change, before or after planning
            yield replace(first, predict=lambda r, s=step: options(s.before, [s], r, s) + options(s.after, [s], r, s))
        for write in step.writes if reading.plans else ():
            if (write is not real or idle) and len(write.changes) == 1:
                seen = model.get(next(iter(write.changes))[1:], [])

                def predict(rates: Rates, w: Write = write, seen: list[Step] = seen) -> list[Option]:
                    mixed = len({(s.reward, s.next_state) for s in seen}) > 1 and len(seen) < 40
                    return options(w.before, seen, rates, None) + (averaged(w.before, seen, rates) if mixed else [])

                yield Move(
                    step,
                    write.before,
                    write.changes,
                    predict,
                    write.place,
                    affine=False,
                    simulated=True,
                    size=min(len(seen), 8) or 1,
                    held=write.held,
                )

"""Updates towards a return: one-step, n-step and Monte Carlo."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any

from ....algorithms import rules
from ..reading import WHOLE_EPISODE, Reading
from ..recording import Recording, Step, Table, Unknown
from .move import Move, Option, Rates, Term, bootstraps, updated, view_of, whole


def return_moves(recording: Recording, reading: Reading) -> Iterator[Move]:
    """One-step, n-step and Monte Carlo updates: each is a step towards a return over the next n rewards."""
    counts: Counter[Any] = Counter()
    unsure: Counter[Any] = Counter()  # the counts that come from episodes which may have been evaluations
    previous: Step | None = None
    pending: list[Returns] = []
    learning = set(map(id, recording.learning_episodes))
    for episode in recording.episodes:
        if id(episode) in learning or (reading.batch and (episode[-1].terminated or episode[-1].truncated)):
            if unsure:
                Returns(recording, reading, episode, previous, counts.copy()).settle(counts, unsure)
            returns = Returns(recording, reading, episode, previous, counts)
            pending += [returns] * reading.batch
            yield from () if reading.batch else map(returns.move, range(len(episode)))
        elif reading.counts_idle:
            with suppress(Unknown):
                idle = Returns(recording, reading, episode, previous, trial := counts.copy())
                due = idle.apply(episode[-1].before, idle.used, len(episode) - 1, Rates(1, 0, episode[-1].reward), 0, 0)
                if all(
                    abs(value - episode[-1].before[cell]) <= episode[-1].tolerance
                    for cell, value in due.changes.items()
                ):
                    counts, unsure = trial, unsure + (trial - counts)
        previous = episode[-1]
    if pending:
        yield batch_move(recording, pending)


def batch_move(recording: Recording, pending: "list[Returns]") -> Move:
    def predict(rates: Rates) -> list[Option]:
        table, changes, terms = recording.steps[0].before, {}, []
        for returns in pending:
            own = rates._replace(reward=returns.episode[-1].reward)
            option = returns.apply(table, returns.used, len(returns.episode) - 1, own, 0, 0)
            table, changes, terms = table.changed(option.changes), changes | option.changes, terms + option.terms
        return [Option(changes, terms)]

    observed = {cell: value for step in recording.steps for cell, value in step.changes.items()}
    return replace(whole(recording.steps[-1], predict, False), before=recording.steps[0].before, observed=observed)


class Returns:
    """The updates of one episode."""

    def __init__(
        self, recording: Recording, reading: Reading, episode: list[Step], previous: Step | None, counts: Counter[Any]
    ) -> None:
        self.recording, self.reading, self.episode = recording, reading, episode
        self.cells = [reading.cell(step, episode, previous) for step in episode]
        keys = [cell[0] for cell in self.cells] if reading.visits == "first of the state" else self.cells
        order = list(enumerate(keys))
        chosen = {key: t for t, key in (order if reading.visits == "last" else order[::-1])}
        self.used = list(range(len(episode))) if reading.visits == "every" else sorted(chosen.values())
        self.counts: dict[int, int] = {}
        self.known: dict[tuple[int, int], list[float | None]] = {}  # next values, by table and step
        if reading.counts_all:
            counts.update(cell for t, cell in enumerate(self.cells) if t not in self.used)
        for t in self.used if reading.averaging else ():
            counts[self.cells[t]] += 1
            self.counts[t] = counts[self.cells[t]]

    @cached_property
    def to_the_end(self) -> list[float]:
        """Each step's Monte Carlo return, built backwards once."""
        gamma, rewards = self.reading.discount(self.reading.gamma, self.episode[-1]), [s.reward for s in self.episode]
        return list(accumulate(rewards[::-1], lambda rest, reward: rules.td_target(reward, gamma, rest)))[::-1]

    def settle(self, counts: Counter[Any], unsure: Counter[Any]) -> None:
        """How far an average moves shows how many returns it held, and so how many of the unsure ones it counted."""
        last = self.episode[-1]
        for cell in set(self.cells) & set(unsure):
            returns = [self.to_the_end[t] for t in self.used if self.cells[t] == cell]
            with suppress(Unknown, KeyError, ArithmeticError, ValueError):
                entry = 0, cell[0] or (), cell[1]
                old, new = last.before[entry], last.changes[entry]
                held = round((sum(returns) - len(returns) * new) / (new - old))
                counts[cell] -= min(max(counts[cell] - held, 0), unsure.pop(cell))

    def move(self, t: int) -> Move:
        step, reading = self.episode[t], self.reading
        oldest = t - reading.n + 1 - reading.delay
        regular = [oldest] if oldest >= 0 else []
        remaining = [tau for tau in self.used if tau >= oldest] if step.last else regular
        if not step.last:
            dues = [regular]
        elif step.terminated and reading.at_terminal == "skipped":
            dues = [remaining[:-1], regular[: reading.n > 1], []]
        else:  # what a cut episode has not yet learnt from may be dropped
            dues = [remaining] + [remaining[:-1], regular, []] * step.cut

        def predict(rates: Rates) -> list[Option]:
            twins = sorted({cell[0] for cell in step.changes}) or range(1 + self.recording.double)
            found = []
            for due in dict.fromkeys(map(tuple, dues)):
                for twin in twins:
                    found += self.options(list(due), t, rates, twin)
            return found

        move = whole(step, predict, affine=len(remaining) <= 1 and not reading.averaging)
        move.size = len(remaining) ** (1 + reading.mixed) or 1
        return move

    def options(self, due: list[int], t: int, rates: Rates, twin: int) -> Iterator[Option]:
        """One for each next value that the last target may use."""
        before, reading = self.episode[t].before, self.reading
        if not due:
            yield Option({}, [])
            return
        final = self.episode[min(due[-1] + reading.n - 1, t)]
        choices = bootstraps(reading, self.recording, view_of(self.recording, before, final, twin, rates))
        if not choices:
            raise Unknown
        self.known = {(id(before), id(final)): choices}
        for choice in range(len(choices)):
            yield self.apply(before, due, t, rates, twin, choice)
            if len(due) > 1 and not final.terminated and reading.n < WHOLE_EPISODE:
                yield self.apply(before, due, t, rates, twin, choice, held=True)

    def apply(
        self, before: Table, due: list[int], t: int, rates: Rates, twin: int, choice: int, held: bool = False
    ) -> Option:
        """Make the updates in turn. `held` keeps the next value as it was before them."""
        reading, table, changes, terms = self.reading, before, {}, []
        for tau in due[::-1] if reading.backwards else due:
            state, action = self.cells[tau]
            if state is None:
                raise Unknown
            cell, seen = (twin, state, action), before if reading.frozen or held else table
            alpha = 1 / self.counts[tau] if reading.averaging else rates.alpha
            if reading.at_terminal == "overwritten" and self.episode[tau].terminated:
                alpha = 1.0
            terms.append(
                Term(cell, table[cell], *self.target(seen, tau, t, rates, twin, choice), alpha, self.episode[t].last)
            )
            changes[cell] = updated(reading, terms[-1])
            if len(due) > 1:
                table = table.changed({cell: changes[cell]})
        return Option(changes, terms)

    def target(
        self, table: Table, tau: int, t: int, rates: Rates, twin: int, choice: int
    ) -> tuple[float, float, float]:
        """The rewards' part of the return from `tau`, the discount on the rest, and the value that stands for it."""
        reading, steps = self.reading, self.episode[tau : min(tau + self.reading.n, t + 1)]
        if reading.n == WHOLE_EPISODE and not (reading.mixed or reading.window):
            return self.to_the_end[tau], 0.0, 0.0
        rewards = [rates.reward if step is self.episode[t] else step.reward for step in steps]

        def next_value(step: Step) -> float | None:
            view = view_of(self.recording, table, step, twin, rates)
            choices = self.known.get((id(table), id(step))) or bootstraps(reading, self.recording, view)
            if not choices:
                raise Unknown
            return choices[min(choice, len(choices) - 1) if step is steps[-1] else 0]

        tail, gamma = next_value(steps[-1]), reading.discount(reading.gamma, steps[-1])
        if reading.mixed:
            tail = tail or 0.0
            for step, reward in zip(steps[-2::-1], rewards[:0:-1], strict=True):
                tail = (1 - reading.lam) * (next_value(step) or 0) + reading.lam * rules.td_target(reward, gamma, tail)
            return rewards[0], gamma, tail
        if reading.window:
            return *reading.window(rewards, gamma), tail or 0.0
        return rules.n_step_return(rewards, gamma, 0.0), gamma ** len(rewards), tail or 0.0

"""What a reading says should happen at each step of a recording, set beside what did."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate, islice, product
from typing import Any, NamedTuple

from ...algorithms import rules
from .layout import Cell
from .reading import WHOLE_EPISODE, Reading, View, may_be_best
from .recording import Recording, Step, Table, Unknown, Write

BEAM = 8  # sets of traces kept while ties leave open which is the code's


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


def moves(recording: Recording, reading: Reading) -> Iterator[Move]:
    return {"returns": return_moves, "traces": trace_moves, "dyna": dyna_moves}[reading.family](recording, reading)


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
            counts = visits.copy() if reading.averaging else Counter[Cell]()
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
    recording: Recording, reading: Reading, step: Step, at: Any, beam: list[Any], counts: Counter[Cell], rates: Rates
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
            changes = {c: table[c] + change * trace / (counts[c] or 1) for c, trace in used.items()}
            changes[cell] -= drift
            shown = term._replace(alpha=term.alpha / (counts[cell] or 1))
            found.append(Option(changes, [shown], (kept, term.next_value)))
        if step.cut or (step.terminated and reading.at_terminal == "skipped"):
            found = [*found[: None if step.cut else 0], Option({}, [], (carried, old))]
    return found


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

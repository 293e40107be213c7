"""A learner's choices of action, each with the values that it was made from."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from .layout import Key
from .recording import Recording, Step, Table, Unknown


@dataclass(frozen=True)
class Pick:
    """`rows` are the state's values in each table that the action may have been chosen from."""

    step: Step
    previous: Step | None
    start: Step
    rows: list[dict[Key, float]]

    def among(self, extreme: Callable[..., float]) -> set[Key]:
        return {action for row in self.rows for action in extremes(row, extreme, self.step.tolerance)}

    @property
    def greedy(self) -> set[Key]:
        return self.among(max)

    @property
    def entries(self) -> set[Key]:
        """The actions for which the state's row holds a number. A dictionary may leave out the barred ones."""
        return set(self.step.before.rows.get((0, self.step.state or ()), ()))

    @property
    def explores(self) -> bool:
        return self.step.action not in self.greedy


def extremes(row: dict[Key, float], extreme: Callable[..., float], tolerance: float) -> set[Key]:
    top = extreme(row.values())
    return {action for action, value in row.items() if abs(value - top) <= tolerance}


def rows_in(table: Table, state: Key | None, double: bool) -> list[dict[Key, float]]:
    if not double:
        return [table.row(state)]
    first, second = table.row(state), table.row(state, 1)
    return [{action: value + second.get(action, 0.0) for action, value in first.items()}]


def picks(recording: Recording, learning: bool = True, allowed: dict[Key | None, set[Key]] | None = None) -> list[Pick]:
    """The choices at which some action was not greedy. SARSA chooses before the last update, Q-learning after it."""
    found, previous = [], None
    for episode in recording.learning_episodes if learning else recording.episodes:
        for step in episode:
            tables = [step.before, *([previous.before] if previous else [])]
            with suppress(Unknown):
                rows = [row for table in tables for row in rows_in(table, step.state, recording.double)]
                if allowed:
                    rows = [{a: value for a, value in row.items() if a in allowed[step.state]} for row in rows]
                pick = Pick(step, None if step.first else previous, episode[0], rows)
                if step.action in rows[0] and len(pick.greedy) < len(rows[0]):
                    found.append(pick)
            previous = step
    return found

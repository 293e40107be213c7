"""A slip is a wrong reading of a learner's rule. These are the means to write one in a line."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ...algorithms import rules
from ..learners.reading import WHOLE_EPISODE, Reading, View, best, crossed, expected, taken
from ..learners.recording import Step


@dataclass(frozen=True)
class Slip:
    """`changes` turn a right reading into the wrong one, where it `applies`. `cues` find the line, the best first.

    A slip `of_setting` is harmless in some environments: code that is tied to one is accused only if it shows there.
    """

    message: str
    changes: dict[str, Any]
    cues: tuple[str, ...] = ()
    applies: Callable[[Reading], bool] = lambda reading: True
    of_setting: bool = False
    vague: bool = False  # it would also explain a right variant, or right code whose rows we had mistaken

    def of(self, reading: Reading) -> Reading:
        return replace(reading, **self.changes)


def form(message: str, rule: Callable[..., float], *cues: str) -> Slip:
    """A wrong formula in the estimate q, the reward r, the discount g, the next value v and the step size a."""
    return Slip(message, {"form": rule}, cues)


def target(
    message: str, replaces: tuple[Any, ...], value: Callable[[View], list[float]], *cues: str, **more: Any
) -> Slip:
    return Slip(message, {"next_value": value}, cues, lambda reading: reading.next_value in replaces, **more)


def window(message: str, rule: Callable[[list[float], float], tuple[float, float]], applies: Any, *cues: str) -> Slip:
    return Slip(message, {"window": rule}, cues, applies)


def of_traces(message: str, *cues: str, **changes: Any) -> Slip:
    return Slip(message, changes, cues, lambda reading: reading.family == "traces")


def is_n_step(reading: Reading) -> bool:
    return reading.family == "returns" and 1 < reading.n < WHOLE_EPISODE


def is_monte_carlo(reading: Reading) -> bool:
    return reading.n == WHOLE_EPISODE and not reading.mixed


def bootstraps(reading: Reading) -> bool:
    return not is_monte_carlo(reading)


def from_state(view: View, state: Any) -> list[float]:
    """Any next value that a rule might form from another state's row."""
    moved = replace(view, step=replace(view.step, next_state=state), allowed=set())
    return [*moved.ahead.values(), *expected(moved)]


def column(view: View, action: Any) -> list[float]:
    return [row.get(action, 0.0) for (twin, _), row in view.table.rows.items() if twin == view.twin]


def everything(view: View) -> list[float]:
    """With 0 for the rows that were never visited, which the recording leaves out."""
    return [0.0, *(value for row in view.table.rows.values() for value in row.values())]


def at_least_the_best(view: View) -> list[float]:
    floor = min(best(view))
    return [value for value in set(everything(view)) if value >= floor]


def from_any_state(view: View) -> list[float]:
    states = [state for twin, state in view.table.rows if twin == view.twin]
    return list({view.table.blank or 0.0, *(max(view.table.row(state, view.twin).values()) for state in states)})


def values(view: View) -> list[float]:
    return list(view.ahead.values())


def undiscounted_in(twin: int) -> Callable[[float, Step], float]:
    return lambda gamma, step: 1.0 if any(cell[0] == twin for cell in step.changes) or not step.changes else gamma


def discounted(rewards: list[float], gamma: float) -> float:
    return rules.n_step_return(rewards, gamma, 0.0)


ANY = (best, taken, expected, crossed)
GAMMA = r"gamm?a|discount|γ"
ALPHA = r"alpha|alfa|\blr\b|rate|step_?size|α"
DONE = r"\b(done|term\w*|end\w*|over|finished)\b"
ADDS_REWARD = r"\b(r|rew\w*)\b *\+|\+ *(r|rew\w*)\b"
MAX = r"\b(a?max|a?min)\b"
TRACE = r"\b(e|z|\w*trace\w*|elig\w*)\b"

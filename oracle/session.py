"""What the judges of learners and of planners have in common."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .course import Course
from .verdict import Subject

Message = dict[str, Any]


@dataclass(frozen=True)
class Session:
    """One check of one file or object. `send` takes a request to the code's side, wherever that runs."""

    send: Callable[[Message], Message]
    seed: int = 0
    course: Course = field(default_factory=Course)
    algorithm: str | None = None  # what was asked for
    entry: str | None = None
    shrink: bool = True  # a smallest case changes no verdict, so bulk measurements do without

    def ask(self, do: str, **arguments: Any) -> Message:
        """Call `do`, a function in `inside` such as "learners.serve.record"."""
        return self.send({"do": do, **arguments})

    @property
    def environment(self) -> tuple[str, dict[str, Any]] | None:
        return (self.course.environment, self.course.environment_options) if self.course.environment else None


@dataclass(frozen=True)
class Candidate:
    """A piece of code that may be judged.

    `names` are those by which a user may pick it. `claim` is what its names say it is, and `hint` what the comments or
    the file's name say. `judge(None)` works out what it is. A `part` only serves another candidate, so it is judged
    when asked for, and otherwise left alone.
    """

    name: str
    names: list[str]
    claim: str | None
    hint: str | None
    judge: Callable[[str | None], Subject]
    part: bool = False
    is_a: Callable[[str], bool] = lambda algorithm: False  # a quick look, for choosing among those that claim nothing

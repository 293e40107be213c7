"""Which run of which loop the code is in. That shows where episodes begin, when there is no `reset` to say so."""

import ast
from collections import Counter
from functools import cache
from types import FrameType

from ..listing import parsed

Place = tuple[str, int]


@cache
def loops_around(filename: str, line: int) -> list[Place]:
    loops = (node for node in ast.walk(parsed(filename).tree or ast.Pass()) if isinstance(node, ast.For | ast.While))
    return [(filename, loop.lineno) for loop in loops if loop.lineno < line <= (loop.end_lineno or 0)]


def enclosing(stack: list[FrameType], line: int = 0) -> list[Place]:
    """Outermost first. `line` stands in for that of the innermost frame."""
    lines = ((frame, line if line and frame is stack[-1] else frame.f_lineno) for frame in stack)
    return [loop for frame, at in lines for loop in loops_around(frame.f_code.co_filename, at)]


class Loops:
    def __init__(self) -> None:
        self.begun: Counter[Place] = Counter()
        self.latest: list[tuple[Place, int]] | None = None

    def begin(self, frame: FrameType) -> None:
        self.begun[frame.f_code.co_filename, frame.f_lineno] += 1

    def is_anew(self, loops: list[Place]) -> bool:
        """Whether the innermost of these has begun again since this was last asked."""
        earlier, self.latest = self.latest, [(loop, self.begun[loop]) for loop in loops[-1:]]
        return earlier != self.latest

"""Follows the user's code line by line. Work is counted in lines, so a busy machine changes no verdict."""

import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

Hook = Callable[[FrameType, int], None]


class Stop(BaseException):
    """Ends the user's code. It is no Exception, so that their handlers let it through."""


class Spent(Stop):
    """The environment has seen enough of this training loop."""


class Overworked(Stop):
    """The allowance of lines is used up."""


def untraced(function: Callable[..., Any], *arguments: Any) -> Any:
    """Do our own work in the midst of the user's. Under a trace, every call of ours costs a call more."""
    tracing = sys.gettrace()
    sys.settrace(None)
    try:
        return function(*arguments)
    finally:
        sys.settrace(tracing)


class Tracer:
    """Subclasses hear of calls, of returns, and of the end of each line that `lines_of_note` picks."""

    def __init__(self) -> None:
        self.files: set[str] = set()
        self.work = 0
        self.limit = float("inf")
        self.executed: dict[CodeType, set[int]] = {}

    def lines_of_note(self, code: CodeType) -> frozenset[int]:
        return frozenset()

    def called(self, frame: FrameType) -> None:
        pass

    def finished_line(self, frame: FrameType, line: int) -> None:
        pass

    def returned(self, frame: FrameType, value: Any) -> None:
        pass

    def is_users(self, frame: FrameType) -> bool:
        return frame.f_code.co_filename in self.files

    def stack(self, frame: FrameType | None = None) -> list[FrameType]:
        """The user's frames, outermost first."""
        frames: list[FrameType] = []
        frame = frame or sys._getframe(1)
        while frame:
            if self.is_users(frame):
                frames.append(frame)
            frame = frame.f_back
        return frames[::-1]

    def trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code.co_filename not in self.files:
            return None
        self.called(frame)
        noted = self.lines_of_note(frame.f_code)
        executed = self.executed.setdefault(frame.f_code, set())
        last = 0

        def follow(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal last
            if last in noted:
                self.finished_line(frame, last)
            if event == "line":
                last = frame.f_lineno
                executed.add(last)
                self.work += 1
                if self.work > self.limit:
                    raise Overworked
            elif event == "return":
                self.returned(frame, argument)
            return follow

        return follow

"""What a reading says should happen at each step of a recording, set beside what did."""

from collections.abc import Iterator

from ..reading import Reading
from ..recording import Recording
from .dyna import dyna_moves
from .move import Move, Option, Rates
from .returns import return_moves
from .traces import trace_moves

__all__ = ["Move", "Option", "Rates", "moves"]


def moves(recording: Recording, reading: Reading) -> Iterator[Move]:
    return {"returns": return_moves, "traces": trace_moves, "dyna": dyna_moves}[reading.family](recording, reading)

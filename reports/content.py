"""What a report says, as plain data. Sections compute it; `drawing` and `page` only show it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ..algorithms.mdp import MDP
from ..theory.claim import Result

Row = Sequence[Any]
NEUTRAL = -1  # the colour of a curve that belongs to no one series


@dataclass(frozen=True)
class Curve:
    """Measurements are drawn solid, with `band` shaded; theory dashed; bounds dash-dotted; fits dotted."""

    label: str
    x: Any
    y: Any
    kind: Literal["measured", "theory", "bound", "fit"] = "measured"
    colour: int = NEUTRAL
    band: tuple[Any, Any] | None = None
    in_legend: bool = True


@dataclass(frozen=True)
class Plot:
    name: str  # of its files
    title: str
    caption: str
    x: str
    y: str
    curves: Sequence[Curve]
    log: Literal["", "x", "y", "xy"] = "xy"
    y_range: tuple[float, float] | None = None

    def rows(self) -> Iterator[Row]:
        yield "series", "kind", self.x, self.y, "band low", "band high"
        for curve in self.curves:
            columns = np.broadcast_arrays(curve.x, curve.y, *(curve.band or (np.nan, np.nan)))
            yield from ((curve.label, curve.kind, *point) for point in zip(*(c.tolist() for c in columns), strict=True))


@dataclass(frozen=True)
class GridMap:
    """A gridworld with any of: a value for each state, a mask of actions to draw as arrows, and paths of states."""

    name: str
    title: str
    caption: str
    mdp: MDP
    values: np.ndarray | None = None
    arrows: np.ndarray | None = None
    paths: dict[str, list[int]] = field(default_factory=dict)
    limits: tuple[float, float] | None = None  # of the colour scale, to share it between maps

    def rows(self) -> Iterator[Row]:
        mdp = self.mdp
        assert mdp.grid
        if self.values is None:
            yield "path", "step", "state", "row", "column"
            for label, path in self.paths.items():
                yield from ((label, step, mdp.states[s], *mdp.grid.cells[s]) for step, s in enumerate(path))
            return
        yield "state", "row", "column", "value", "actions"
        for s, cell in enumerate(mdp.grid.cells):
            yield mdp.states[s], *cell, self.values[s], "" if self.arrows is None else action_names(mdp, self.arrows[s])


@dataclass(frozen=True)
class Table:
    """Floats are rounded on the page and saved in full. The page shows the first rows of a long table."""

    name: str
    caption: str
    header: Row
    body: Sequence[Row]

    def rows(self) -> Iterator[Row]:
        yield self.header
        yield from self.body


@dataclass(frozen=True)
class Section:
    """`answer` and `findings` are computed from the run. `theory` is fixed text, the only kind that may hold $TeX$."""

    question: str
    answer: str
    findings: Sequence[str] = ()
    figures: Sequence[Plot | GridMap] = ()
    tables: Sequence[Table] = ()
    theory: Sequence[str] = ()
    claims: Sequence[Result] = ()
    facts: dict[str, Any] = field(default_factory=dict)  # for --json


@dataclass(frozen=True)
class Report:
    title: str
    introduction: str
    seed: int
    sections: dict[str, Section]
    arguments: Sequence[str] | None = None  # of `bellcheck report`, if that is how it was asked for


def action_names(mdp: MDP, mask: np.ndarray) -> str:
    return ", ".join(mdp.actions[a] for a in np.flatnonzero(mask))

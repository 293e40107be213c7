"""Gridworlds, from a map and a few conventions. The cell in row 2 and column 0, from the top left, is `r2c0`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from .mdp import MDP, Cell, Grid, check_exact_size
from .rules import Number

MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}


def cell_name(cell: Cell) -> str:
    return f"r{cell[0]}c{cell[1]}"


@dataclass(frozen=True)
class Gridworld:
    """A map. With `paid="leaving"` a cell's reward comes as it is left, and an end cell has one action, `exit`, so
    that its value is its reward (Russell and Norvig). With `"entering"` the reward comes on arrival, and an end cell
    is terminal (Sutton and Barto).
    """

    shape: Cell
    kinds: Mapping[Cell, str]  # as in `Grid`; goals and holes end the episode, and a cliff leads back to the start
    rewards: Mapping[Cell, Number] = field(default_factory=dict)  # in place of `step`
    step: Number = 0
    paid: str = "entering"
    slips: tuple[Number, Number, Number] = (0, 0, 0)  # the probability of going to each side, back, and nowhere
    bump: Number | None = None  # in place of any other reward, when a wall or the edge blocks the move
    jumps: Mapping[Cell, tuple[Cell, Number]] = field(default_factory=dict)  # whatever the action

    def mdp(self, gamma: Number, exact: bool = True) -> MDP:
        everywhere = ((row, column) for row in range(self.shape[0]) for column in range(self.shape[1]))
        cells = tuple(cell for cell in everywhere if self.kinds.get(cell) not in ("wall", "cliff"))
        starts = self._starts() or [cell for cell in cells if not self._ends(cell)] or cells
        side, back, stay = self.slips
        world, chances = self, [1 - 2 * side - back - stay, side, side, back, stay]
        if exact:
            check_exact_size(len(cells) * len(MOVES) * sum(map(bool, chances)))
        else:  # fractions are most of the cost of a large map
            world = replace(self, step=float(self.step), rewards={cell: float(r) for cell, r in self.rewards.items()})
            chances = [float(chance) for chance in chances]
        return MDP.from_outcomes(
            (row for cell in cells for row in world._rows(cell, chances)),
            gamma,
            start={cell_name(cell): Fraction(1, len(starts)) for cell in starts},
            states=map(cell_name, cells),
            actions=MOVES,
            exact=exact,
            grid=Grid(self.shape, cells, self.kinds, dict(enumerate(MOVES.values()))),
        )

    def _starts(self) -> list[Cell]:
        return [cell for cell, kind in self.kinds.items() if kind == "start"]

    def _ends(self, cell: Cell) -> bool:
        return self.kinds.get(cell) in ("goal", "hole")

    def _rows(self, cell: Cell, chances: list[Number]) -> Iterator[tuple[Any, ...]]:
        name = cell_name(cell)
        if self._ends(cell):
            if self.paid == "leaving":
                yield name, "exit", name, 1, self.rewards.get(cell, 0), True
            return
        for action, (down, right) in MOVES.items():
            ways = (down, right), (-right, down), (right, -down), (-down, -right), (0, 0)
            outcomes: dict[tuple[Cell, Number], Number] = {}
            for way, probability in zip(ways, chances, strict=True):
                if probability:
                    result = self._move(cell, way)
                    outcomes[result] = outcomes[result] + probability if result in outcomes else probability
            yield from ((name, action, cell_name(to), p, reward) for (to, reward), p in outcomes.items())

    def _move(self, cell: Cell, way: Cell) -> tuple[Cell, Number]:
        if cell in self.jumps:
            return self.jumps[cell]
        to = cell[0] + way[0], cell[1] + way[1]
        if not (0 <= to[0] < self.shape[0] and 0 <= to[1] < self.shape[1]) or self.kinds.get(to) == "wall":
            return cell, self.rewards.get(cell, self.step) if self.bump is None else self.bump
        if self.kinds.get(to) == "cliff":
            return self._starts()[0], self.rewards.get(to, self.step)
        return to, self.rewards.get(cell if self.paid == "leaving" else to, self.step)

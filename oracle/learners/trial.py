"""One piece of code and one way of driving it: asks the code's side for takes, and reads them."""

import random
from dataclasses import dataclass, field
from typing import Any

from ..session import Message, Session
from .diagnosis import Evidence
from .layout import Layout, Take
from .recording import blanks, read

GOES_ON, TERMINATES, IS_CUT, ENDS_ANYWHERE = range(4)
STAY = -1
Script = list[list[Any]]

# Away from the friendly values, and no two alike, nor one a simple function of another.
PINS = {"alpha": 0.3, "gamma": 0.85, "epsilon": 0.35, "epsilon-floor": 0.35}
MIXED, NEGATIVE, POSITIVE = (-3, -1, 0, 0, 1, 1, 2, 5), (-4, -2, -1, -1, -3, 0), (1, 2, 3, 5)
TIES = [[0, 1, TERMINATES]] * 2 + [
    [STAY, 0, GOES_ON]
] * 2  # two actions come to equal values, and are bootstrapped from


def script(seed: int, rewards: tuple[int, ...], steps: int, ending: float = 0.12, cuts: bool = True) -> Script:
    """Self-loops, repeated successors and both kinds of episode end, among a few states."""
    draw = random.Random(f"{seed} {rewards}")
    ends = draw.choices((GOES_ON, TERMINATES, IS_CUT), (1 - ending, 0.65 * ending, 0.35 * ending * cuts), k=steps)
    return [[draw.randint(STAY, 3), draw.choice(rewards), end] for end in ends]


@dataclass(frozen=True)
class Shot:
    """One run's reply, with the take that it was made for."""

    reply: Message
    take: Take | None
    world: str
    pins: dict[str, float]

    @property
    def effective(self) -> dict[str, float]:
        """The pins that found something to replace."""
        return {
            role: v for role, v in self.pins.items() if role in self.reply["knobs"] or role in self.reply["accepted"]
        }


@dataclass
class Trial:
    session: Session
    way: dict[str, Any]
    context: str | None = None
    layout: Layout | None = None
    entries: list[str] = field(default_factory=list)

    def shoot(
        self,
        world: str,
        steps: int,
        pins: dict[str, float],
        script: Script | None = None,
        *,
        seed: int = 0,
        ends: int = 0,
        most: int = 0,
        arguments: dict[str, float] | None = None,
        listing: bool = False,
    ) -> Shot:
        if script and not self.way.get("ends", True):  # it is never told of an episode's end, so none ends
            script = [[move, reward, GOES_ON] for move, reward, _ in script]
            script[0][1] = script[0][1] or -1  # its only first step must show that it learns at once
        by_argument = {role: pins[role] for role in ("lambda", "n", "planning") if role in pins}
        switched_on = {"lambda", "planning"} & set(by_argument)  # and so no longer labelled as off
        context = self.context.replace("off,", "") if self.context and switched_on else self.context
        plan = {"steps": steps, "ends": ends, "most": most, "context": context, "entries": self.entries}
        plan |= {"arguments": by_argument | (arguments or {}), "tables": self.layout and self.layout.paths}
        plan |= {"fine": 12} if "lambda" in pins else {}  # traces are judged by a step's whole change
        reply = self.session.ask(
            "learners.serve.record",
            way=self.way,
            world=world,
            plan=plan,
            seed=self.session.seed % 10**6 * 1000 + seed,
            script=script or [],
            pins=pins,
            environment=self.session.environment,
            with_listing=listing,
        )
        return Shot(reply, next(iter(reply["takes"]), None), world, pins)


def evidence_from(shots: list[Shot], layout: Layout) -> list[Evidence]:
    """The shots as evidence, once for each value that a missing entry may stand for."""
    takes = [(shot, shot.take) for shot in shots if shot.take and shot.take["steps"] and shot.take["tables"]]
    if not takes:
        return []
    held = [
        {f for source in (take, *take["writers"]) for f in source["fractions"]} for _, take in takes if take["writers"]
    ]
    fractions = set.intersection(*held) if held else set()  # a constant is there in every run
    return [
        Evidence(
            [found for shot, take in takes for found in read(take, layout, blank, shot.world, shot.effective)],
            sorted(fractions),
            layout.width > 0,
        )
        for blank in blanks([take for _, take in takes], layout)
    ]

"""A first short run of some code, and the learners that it shows."""

import re
from dataclasses import replace
from itertools import islice, product
from typing import Any

from ..inside.roles import role_of
from ..session import Message, Session
from .diagnosis import adds_up_returns, identify
from .layout import Layout, Take, layouts
from .learner import MOST_STEPS, Learner
from .naming import title_of
from .trial import MIXED, PINS, Shot, Trial, evidence_from, script

STEPS = 100
RIVAL_TABLES = 4
GATHERS_RETURNS = re.compile(r"(?i)^g$|return.|monte|^mc_|_mc$|visit")
Way = dict[str, Any]


def survey(session: Session, way: Way, world: str = "probe", pins: dict[str, float] = PINS) -> Shot:
    moves = script(session.seed, MIXED, 1000, ending=0.15, cuts=False)
    most = MOST_STEPS // (4 if world == "probe" else 2)
    return Trial(session, way).shoot(world, STEPS, pins, moves, ends=3, most=most)


def is_stuck(shot: Shot, take: Take) -> bool:
    """Whether an update changes nothing, though its step size is not 0 and its rewards are the probe's."""
    settings = [step["early"] for step in take["steps"]]
    earned = [step["move"][2] for step in take["steps"]]
    rewritten = any(held.get("reward", [r]) != [r] for held, r in zip(settings[1:], earned, strict=False))
    at_rest = any(0 in held.get("alpha", []) for held in settings)
    return bool(take["empty_loop"] or take["frozen"]) and shot.world == "probe" and not (rewritten or at_rest)


def is_named(layout: Layout) -> bool:
    """Whether a table's name says that it holds values, and nothing more, as `q_sum` does."""
    name = layout.paths[0][-1]
    return role_of(name) in ("q", "v") and not re.search(r"(?i)sum|total|return|acc|cum", name)


def learner_in(session: Session, way: Way, shot: Shot, take: Take, outline: Message) -> Learner | None:
    """The take as a learner, if one of its tables can be read as values: best, one that some algorithm explains."""
    if all(write["foreign"] for step in take["steps"] for write in step["writes"]):
        return None  # an evaluation, before and after another loop trains
    seen = ((layout, evidence_from([replace(shot, take=take)], layout)) for layout in layouts(take))
    values = (
        (layout, found[0]) for layout, found in seen if found and (is_named(layout) or not adds_up_returns(found[0]))
    )
    rivals = list(islice(values, RIVAL_TABLES))
    if not rivals:
        return None
    stands_out = [is_named(layout) for layout, _ in rivals] == [True] + [False] * (len(rivals) - 1)
    tries = product((False,) if stands_out else (False, True), rivals)  # a slip in another table would not outweigh it
    explained = (layout for faulty, (layout, found) in tries if identify(found, faulty=faulty, loose=False))
    layout = next(explained, rivals[0][0]) if len(rivals) > 1 else rivals[0][0]
    way = way | ({"statement": take["statement"]} if way["loop"] == "file" else {})
    trial = Trial(session, way, take["context"], layout, [name.rpartition(".")[2] for name in take["functions"]])
    chosen = not take["takes_env"] or way.get("env") in outline["envs"] or session.environment is not None
    own_world = way["loop"] == "file" or (way["loop"] == "own" and chosen)
    return Learner(title_of(take, way), trial, layout, replace(shot, take=take), take, outline, own_world)


def learners_in(session: Session, way: Way, shot: Shot, outline: Message) -> list[Learner]:
    """Monte Carlo code may make its table only at the end, so a loop that shows none is run again, and let finish."""
    found = [learner_in(session, way, shot, take, outline) for take in shot.reply["takes"]]
    gathers = way["loop"] in ("file", "own") and any(map(GATHERS_RETURNS.search, outline["words"]))
    pairs = zip(shot.reply["takes"], found, strict=True)
    idle = {take["context"] for take, learner in pairs if not (learner or take["empty_loop"])}
    if gathers and idle and (not any(found) or "mc-" in (session.algorithm or "")):
        way = way | {"finish": True}
        shot = survey(session, way, shot.world, shot.pins)
        takes = [take for take in shot.reply["takes"] if take["context"] in idle]
        found += [learner_in(session, way, shot, take, outline) for take in takes]
    return list(filter(None, found))

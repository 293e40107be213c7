"""Small MDPs to probe with. One builder serves the seeded probes and Hypothesis, through a function that picks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil, log
from random import Random
from typing import Any, Literal

from ..session import Message

Pick = Callable[[Sequence[Any]], Any]

# Simplest first, which is the way Hypothesis shrinks. Binary fractions add up exactly, also in float32.
SPLITS = ((1.0,), (0.5, 0.5), (0.25, 0.75), (0.75, 0.25), (0.125, 0.625, 0.25), (0.5, 0.125, 0.375))
REWARDS = {
    "mixed": (0, 1, -1, 2, -2, 3, -3, 5, -4, 7),
    "costs": (-1, -2, -3, -5),
    "gains": (1, 0, 2, 3, 5, 7),
    "flat": (1,),
}
VALUES = (0, 1, -1, 2, 4, -4, 6, -9, 12)
TOLERANCE = 1e-4  # float32 can reach it on values of this size
SWEEPS = 40  # 0.7⁴⁰ is far below the tolerance
ALLOWANCE = 5_000_000  # lines in one call


@dataclass(frozen=True)
class Family:
    """A kind of MDP.

    acyclic: every step leads nearer the end, so even wrong backups settle, and can be told apart.
    episodic: it has loops, and a terminal state that loops to itself at no reward, as on FrozenLake.
    continuing: it has no terminal state.
    open: the model goes on behind its terminal state, as Taxi's does.
    """

    shape: Literal["acyclic", "episodic", "continuing", "open"]
    rewards: str = "mixed"
    alike: bool = False  # all of a state's actions are the same
    unit: float = 1  # of the values that are handed in


SURVEY = Family("acyclic")
ROUND = [
    Family("acyclic", "gains"),
    Family("acyclic", "costs"),
    SURVEY,
    Family("episodic"),
    Family("continuing", "costs"),
    Family("episodic", "gains"),
    Family("continuing"),
    Family("continuing", "flat"),
    Family("episodic", "costs"),
]
# A choice shows an error only where that outweighs the gap between two actions, so these make the gaps small.
CLOSE = [Family("acyclic", "flat", unit=1 / 8), Family("episodic", "flat", unit=1 / 8)] * 3
PLAIN = {"moves": "one:n", "reward": "s", "policy": "actions"}  # what every form can express


def patience(gamma: float, outcomes: int) -> list[float]:
    """The rounds and the lines after which a loop is endless: 5 and 20 times what settles the last bit of a float."""
    sweeps = ceil(log(2**-53) / log(min(max(gamma, 0.5), 0.999)))
    return [5 * sweeps, 20 * sweeps * (outcomes + 10)]


def build(pick: Pick, family: Family, form: Message, gamma: float, acting: int, actions: int) -> Message:
    """A case with `acting` states that are not terminal, which `form` can express."""
    kind, _, fields = form["moves"].partition(":")
    actions = 1 if fields == "sn" else actions
    size = acting + (family.shape != "continuing")
    order = list(range(size))[:: pick((1, -1))]  # the terminal state comes last or first
    end = order[-1] if size > acting else None
    certain = kind == "one" or form.get("certain")
    rewards: dict[tuple[int, ...], int] = {}

    def reward(s: int, a: int, n: int) -> float:
        axes = form["reward"] or ("san" if kind == "rows" else None)
        if axes is None:
            return float(pick(REWARDS[family.rewards]))
        key = tuple((s, a, n)["san".index(axis)] for axis in axes)
        if key not in rewards:
            rewards[key] = 0 if axes == "n" and n == end else pick(REWARDS[family.rewards])
        return float(rewards[key])

    def outcomes(s: int, a: int) -> list[list[Any]]:
        if s == end and family.shape != "open":
            return [[1.0, s, 0.0, True]]
        ahead = order[order.index(s) + 1 :] if family.shape == "acyclic" else order
        split = pick(SPLITS[:1] if certain else SPLITS)
        successors = [pick(ahead) for _ in split]
        if gamma > 0.95 and end is not None and family.shape != "acyclic":  # every policy must end
            successors[-1] = end
        listed = list(zip(split, successors, strict=True))
        if form["reward"] or kind == "rows":
            listed = [(sum(p for p, to in listed if to == n), n) for n in dict.fromkeys(successors)]
        return [[p, n, reward(s, a, n), n == end] for p, n in listed]

    def weights() -> list[float]:
        mixed = form["policy"] in ("weights", "weight-dict", "action-first")
        split, first = (
            pick([split for split in SPLITS if len(split) <= (actions if mixed else 1)]),
            pick(range(actions)),
        )
        row = [*split, *[0.0] * (actions - len(split))]
        return row[-first:] + row[:-first]

    rows = [
        [outcomes(s, 0)] * actions if family.alike else [outcomes(s, a) for a in range(actions)] for s in range(size)
    ]
    blank = [s == end and family.shape != "open" for s in range(size)]
    inputs = form.get("inputs", ("v", "q"))
    return {
        "outcomes": rows,
        "terminal": [] if end is None else [end],
        "entering": [rewards.get((n,), 0) for n in range(size)],
        "gamma": gamma,
        "tolerance": TOLERANCE,
        "sweeps": SWEEPS,
        "defaults": [],
        "v": [family.unit * pick(VALUES) if "v" in inputs and not zero else 0 for zero in blank],
        "q": [[pick(VALUES) if "q" in inputs and not zero else 0 for _ in range(actions)] for zero in blank],
        "policy": [weights() for _ in range(size)] if form["policy"] else None,
        "patience": patience(min(gamma, 0.95), size * actions),
        "allowance": ALLOWANCE,
    }


def screening() -> list[Message]:
    """More states than actions, then fewer, so that an array with its axes in another order can't be indexed."""
    pick = Random(0).choice
    cases = [build(pick, SURVEY, PLAIN, 0.5, acting, actions) for acting, actions in ((3, 2), (1, 3))]
    return [case | {"sweeps": 6, "allowance": 4000} for case in cases]


def survey(form: Message, gamma: float, seed: int) -> Message:
    return build(Random(seed).choice, SURVEY, form, gamma, 4, 3)


def probes(
    form: Message, fixed_gamma: float | None, seed: int, families: Sequence[Family]
) -> Iterator[tuple[Family, Message]]:
    pick = Random(seed + 1).choice
    for family in families:
        gamma = fixed_gamma or pick((0.4, 0.6, 0.7))
        if gamma <= 0.95 or family.shape != "continuing":
            acting, actions = pick(((3, 2), (4, 2), (4, 3), (5, 3)))
            yield family, build(pick, family, form, gamma, acting, actions)

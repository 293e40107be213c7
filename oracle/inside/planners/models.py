"""Reads a file's own model out of the objects that its planner used and the answers that its functions gave.

Where the data allow several readings, all are offered, and the parent sees which one the planner's results fit.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, permutations, product
from typing import Any

import numpy as np

from . import SUM_SLACK
from .names import role
from .tables import UNREADABLE, entry, is_number
from .watch import plain

MAX_OUTCOMES = 400_000
MAX_READINGS = 24
Pairs = dict[tuple[Any, Any], Any]
Outcome = tuple[float, Any, float | None, bool | None]  # p, next state, reward, done
Source = tuple[str, Any]


@dataclass(frozen=True)
class Reading:
    outcomes: dict[tuple[Any, Any], list[Outcome]]
    terminal: frozenset[Any] = frozenset()
    sure: bool = False  # it is a table in Gymnasium's form, which leaves nothing to guess

    @property
    def states(self) -> list[Any]:
        acting = [s for s, _ in self.outcomes]
        return ordered([*acting, *(outcome[1] for listed in self.outcomes.values() for outcome in listed)])

    @property
    def actions(self) -> list[Any]:
        return ordered([a for _, a in self.outcomes])

    def to_json(self) -> dict[str, Any]:
        states, actions = self.states, self.actions
        number = {state: n for n, state in enumerate(states)}
        rows = [
            [[[p, number[n], r, bool(d)] for p, n, r, d in self.outcomes.get((s, a), ())] for a in actions]
            for s in states
        ]
        names = {"states": list(map(str, states)), "actions": list(map(str, actions))}
        return names | {
            "outcomes": rows,
            "terminal": [number[s] for s in self.terminal if s in number],
            "sure": self.sure,
        }


def ordered(labels: list[Any]) -> list[Any]:
    distinct = list(dict.fromkeys(labels))
    return sorted(distinct) if all(type(label) is int for label in distinct) else distinct


def items(container: Any) -> list[tuple[Any, Any]]:
    if isinstance(container, Mapping):
        return [(plain(key), value) for key, value in container.items()]
    if isinstance(container, list | tuple | np.ndarray):
        return list(enumerate(container))
    raise TypeError("it is no container")


def pairings(source: Any) -> Iterator[Pairs]:
    """The ways in which a container, or a function's answers, may be keyed by state and action."""
    top = items(source)
    widths = {len(key) if isinstance(key, tuple) else 0 for key, _ in top}
    with suppress(*UNREADABLE):
        nested = {(s, a): leaf for s, row in top for a, leaf in items(row or {})}
        yield nested
        yield {(s, a): leaf for (a, s), leaf in nested.items()}
    if widths == {2}:
        yield dict(top)
        yield {(s, a): leaf for (a, s), leaf in top}
    if widths == {3} and all(is_number(leaf) for _, leaf in top):
        for s, a, n in ((0, 1, 2), (1, 2, 0), (0, 2, 1)):
            grouped: Pairs = {}
            for key, p in top:
                grouped.setdefault((key[s], key[a]), {})[key[n]] = p
            yield grouped
    elif widths == {3}:
        yield {((i, j), a): leaf for (i, j, a), leaf in top}


def records(leaf: Any) -> list[tuple[Any, ...]]:
    """A pair's outcomes as tuples of fields, in the source's own order."""
    if isinstance(leaf, Mapping):
        return [(key, *(value if isinstance(value, tuple | list) else [value])) for key, value in leaf.items()]
    if isinstance(leaf, tuple) and len(leaf) == 2 and all(isinstance(part, np.ndarray) for part in leaf):
        return [(n, p, leaf[1][n]) for n, p in enumerate(leaf[0]) if p]
    if isinstance(leaf, np.ndarray) and leaf.ndim == 2:
        return [(n, *row) for n, row in enumerate(leaf.tolist())]
    return [tuple(outcome.values() if isinstance(outcome, Mapping) else outcome) for outcome in leaf]


def rewarded_alike(chances: Any, reward: float) -> list[tuple[Any, ...]]:
    """A pair's one reward, beside the chances of its successors."""
    return [(p, there, float(reward)) for there, p in items(chances)]


def layouts(pairs: Pairs) -> Iterator[dict[tuple[Any, Any], list[tuple[Any, ...]]]]:
    """Each leaf as a list of outcomes, or as one certain outcome, whose probability is put in front."""
    makers: list[Callable[[Any], list[tuple[Any, ...]]]] = [
        records,
        lambda leaf: [(1.0, leaf)],
        lambda leaf: [(1.0, *(field for field in leaf if not isinstance(field, dict)))],
        lambda leaf: [(1.0, tuple(leaf[:2]), *leaf[2:])],
        lambda leaf: [(p, *key) for key, p in leaf.items()],
        lambda leaf: rewarded_alike(*sorted(leaf, key=is_number)),
    ]
    for make in makers:
        with suppress(*UNREADABLE):
            yield {pair: found for pair, leaf in pairs.items() if leaf is not None and (found := make(leaf))}


def dynamics(source: Any) -> Iterator[Reading]:
    for listed in (listed for pairs in pairings(source) if 1 < len(pairs) < MAX_OUTCOMES for listed in layouts(pairs)):
        rows = [row for outcomes in listed.values() for row in outcomes]
        width = len(rows[0]) if rows else 0
        if not 2 <= width <= 4 or any(len(row) != width for row in rows):
            continue
        acting = {s for s, _ in listed}
        fits = [fields_of(at, listed, rows, acting) for at in range(width)]
        for fields in {2: ["pn"], 3: ["pnr", "pnd"], 4: ["pnrd"]}[width]:
            for order in permutations(fields):
                if all(letter in fit for letter, fit in zip(order, fits, strict=True)):
                    reading = read(listed, "".join(order))
                    yield replace(reading, sure=order == tuple("pnrd") and is_table(source))


def is_table(source: Any) -> bool:
    """Whether it is nested as Gymnasium's `P` is."""
    row = items(source)[0][1]
    return isinstance(row, Mapping | list) and all(isinstance(leaf, list) for _, leaf in items(row))


def fields_of(at: int, listed: Pairs, rows: list[tuple[Any, ...]], acting: set[Any]) -> str:
    """The letters of what a column could be."""
    column = [row[at] for row in rows]
    if all(isinstance(x, bool | np.bool_) for x in column):
        return "d"
    found = ""
    if all(map(is_number, column)):
        sums = (sum(row[at] for row in outcomes) for outcomes in listed.values())
        found += "r" + "p" * (min(column) >= 0 and all(abs(total - 1) <= SUM_SLACK for total in sums))
        found += "d" * all(type(x) is int and x in (0, 1) for x in column)
    if any(isinstance(x, float) and not x.is_integer() for x in column):
        return found
    labels = {plain(x) for x in column if not isinstance(x, float)}
    return found + "n" * (None not in labels and 2 * len(labels & acting) >= max(len(labels), len(acting) // 2, 1))


def read(listed: Pairs, order: str) -> Reading:
    def outcome(row: tuple[Any, ...]) -> Outcome:
        field = dict(zip(order, row, strict=True))
        reward, done = float(field["r"]) if "r" in field else None, bool(field["d"]) if "d" in field else None
        return float(field["p"]), plain(field["n"]), reward, done

    return Reading({pair: [outcome(row) for row in rows] for pair, rows in listed.items()})


def dense(source: Any) -> Iterator[Reading]:
    """An array of probabilities with its axes in any order, or a chain's matrix."""
    labels = list(map(plain, source)) if isinstance(source, Mapping) else None
    array = np.asarray(list(source.values()) if labels else source, float)
    array = array[:, None] if array.ndim == 2 else array
    if array.ndim != 3 or array.min() < 0 or np.count_nonzero(array) > MAX_OUTCOMES:
        return
    for axes in ("san", "asn", "sna", "nsa"):
        p = array.transpose([axes.index(axis) for axis in "san"])
        sums = p.sum(axis=2)
        if p.shape[0] == p.shape[2] > 1 and sums.any() and ((abs(sums - 1) <= SUM_SLACK) | (sums == 0)).all():
            actions = labels if labels and axes[0] == "a" else range(p.shape[1])
            outcomes: dict[tuple[Any, Any], list[Outcome]] = {}
            for s, a, n in np.argwhere(p if p.size > 20_000 else np.broadcast_to(sums[..., None], p.shape)).tolist():
                outcomes.setdefault((s, actions[a]), []).append((float(p[s, a, n]), n, None, None))
            yield Reading(outcomes)


def looked_up(source: Any, keys: tuple[Any, ...]) -> Any:
    if isinstance(source, Mapping):
        flat = tuple(part for key in keys for part in (key if isinstance(key, tuple) else [key]))
        for whole in (keys, flat):
            if whole in source:
                return source[whole]
    for key in keys:
        source = None if source is None else entry(source, key)
    return source


def rewarded(reading: Reading, sources: list[Source], constants: list[float]) -> Iterator[Reading]:
    """The reading with rewards from each table that could hold them. A dictionary may leave out a default."""
    if all(outcome[2] is not None for listed in reading.outcomes.values() for outcome in listed):
        yield reading
        return
    steps = [(s, a, outcome[1]) for (s, a), listed in reading.outcomes.items() for outcome in listed]
    columns: list[list[Any]] = []
    for (_, source), axes in product(sources, ("san", "sa", "s", "n", "asn", "as", "sn", "sna", "nsa")):
        with suppress(*UNREADABLE):
            column = [looked_up(source, tuple(step["san".index(axis)] for axis in axes)) for step in steps]
            if any(column) and all(r is None or is_number(r) for r in column):
                defaults = dict.fromkeys([0, *constants]) if None in column else [0]
                columns += [[default if r is None else r for r in column] for default in defaults]
    columns += [[constant] * len(steps) for constant in constants if constant]
    for column in dict.fromkeys(map(tuple, columns)):
        rewards = map(float, column)
        filled = {
            pair: [(p, n, next(rewards), d) for p, n, _, d in listed] for pair, listed in reading.outcomes.items()
        }
        yield replace(reading, outcomes=filled)


def ends(reading: Reading, sources: list[Source]) -> frozenset[Any]:
    """The states that the file's own lists, masks and tests call terminal or closed."""
    states, found = set(reading.states), set[Any]()
    for _, source in sources:
        if isinstance(source, Mapping):
            keys = [key for key, value in items(source) if not isinstance(value, bool | np.bool_) or value]
            found |= {key[0] if isinstance(key, tuple) and len(key) == 1 else key for key in keys}
        elif isinstance(source, np.ndarray) and source.dtype == bool:
            found |= {plain(at if at[1:] else at[0]) for at in np.argwhere(source).tolist()}
        elif not isinstance(source, bool) and plain(source) in states:
            found.add(plain(source))
        elif isinstance(source, list | tuple | set | frozenset):
            found |= set(map(plain, source))
    return frozenset(found & states)


def without_constants(answers: dict[tuple[Any, ...], Any]) -> dict[tuple[Any, ...], Any]:
    """A function's answers, keyed by only those arguments that varied."""
    if len({len(key) for key in answers}) != 1:
        return {}
    varied = [at for at, column in enumerate(zip(*answers, strict=True)) if len(set(column)) > 1]
    return {tuple(key[at] for at in varied): answer for key, answer in answers.items()}


def readings(sources: list[Source], constants: list[float]) -> list[Reading]:
    """Those in Gymnasium's form come first."""
    containers = {id(s): (name, s) for name, s in sources if isinstance(s, Mapping | list | tuple | np.ndarray)}
    results = {id(s) for name, s in sources if role(name) in ("v", "q", "policy", "change")}  # by any of their names
    tables = [(name, s) for name, s in containers.values() if id(s) not in results]
    rewards = [source for source in tables if role(source[0]) == "reward"]
    rewards = rewards or [source for source in tables if role(source[0]) not in ("model", "states", "actions")]
    named = [float(value) for name, value in sources if role(name) == "reward" and is_number(value)]
    unnamed = [float(value) for name, value in sources if role(name) is None and is_number(value)]
    constants = list(dict.fromkeys(named + [number for number in constants + unnamed if number < 0]))[:4]
    moves: list[Reading] = []
    for (name, source), reader in product(tables, (dynamics, dense)):
        with suppress(*UNREADABLE):
            if role(name) not in ("reward", "states", "actions", "terminals", "state", "action", "next-state"):
                moves += [reading for reading in islice(reader(source), 4) if reading not in moves]
    moves.sort(key=lambda reading: (not reading.sure, -len(reading.outcomes)))
    closed = [source for source in sources if role(source[0]) == "terminals"]
    found = (replace(full, terminal=ends(r, closed)) for r in moves for full in rewarded(r, rewards, constants))
    return list(islice(found, MAX_READINGS))

"""Reading the model out of a Gymnasium environment."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .errors import InputError
from .mdp import MDP, Grid
from .rules import Number

LEFT, DOWN, RIGHT, UP = (0, -1), (1, 0), (0, 1), (-1, 0)


def make(name: str, **options: Any) -> Any:
    """The environment with this id. Handouts outlive versions, so a retired id gives its successor."""
    import gymnasium
    from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id

    if ":" in name:  # to Gymnasium, that is a module to import
        raise InputError(f"{name!r} is not a Gymnasium id such as FrozenLake-v1")
    try:
        namespace, family, _ = parse_env_id(name)
        if name not in gymnasium.registry:
            name = get_env_id(namespace, family, find_highest_version(namespace, family))
        with warnings.catch_warnings(action="ignore"):
            return gymnasium.make(name, **options)
    except (gymnasium.error.Error, ImportError, LookupError, TypeError, ValueError, AssertionError) as error:
        raise InputError(f"Gymnasium cannot make {name!r}: {error}") from None


def from_gymnasium(env: Any, gamma: Number, exact: bool) -> MDP:
    core = make(env).unwrapped if isinstance(env, str) else _unwrap(env)
    table, name = getattr(core, "P", None), type(core).__name__
    if not isinstance(table, Mapping | list):
        raise InputError(f"{name} has no table of outcomes `P`, so its model is unknown")
    if getattr(core, "fickle_passenger", False):
        raise InputError("Taxi's fickle passenger depends on hidden state, which its table `P` does not describe")
    rows = [
        _row(state, action, outcome)
        for state, offered in _items(table)
        for action, outcomes in _items(offered)
        for outcome in outcomes
    ]
    weights = getattr(core, "initial_state_distrib", getattr(core, "isd", None))
    start = None if weights is None else {state: float(weights[state]) for state in np.flatnonzero(weights)}
    states, actions = _numbered(state for state, _ in _items(table)), _numbered(row[1] for row in rows)
    mdp = MDP.from_outcomes(rows, gamma, start=start, states=states, actions=actions, exact=False, grid=_grid(core))
    return mdp.as_exact().with_gamma(gamma) if exact else mdp


def _unwrap(env: Any) -> Any:
    """`P` knows nothing of wrappers, so one that changes rewards or actions would make the model wrong."""
    layer = env
    while layer is not getattr(layer, "unwrapped", layer):
        if {"RewardWrapper", "ActionWrapper"} & {base.__name__ for base in type(layer).__mro__}:
            raise InputError(
                f"the table `P` ignores the wrapper {type(layer).__name__}; pass env.unwrapped to accept that"
            )
        layer = getattr(layer, "env", layer.unwrapped)
    return layer


def _items(table: Any) -> Iterable[tuple[Any, Any]]:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _numbered(keys: Iterable[Any]) -> list[Any]:
    """In numerical order if they are numbers, so that a table's indices are the environment's."""
    distinct = list(dict.fromkeys(keys))
    return sorted(distinct) if all(isinstance(key, int | np.integer) for key in distinct) else distinct


def _row(state: Any, action: Any, outcome: Any) -> tuple[Any, ...]:
    try:
        probability, successor, reward, terminated = outcome
    except (TypeError, ValueError):
        raise InputError(
            f"state {state}, action {action}: {outcome!r} is not (probability, next_state, reward, terminated)"
        ) from None
    return state, action, successor, probability, reward, terminated


def _grid(core: Any) -> Grid | None:
    family = type(core).__name__
    if family == "FrozenLakeEnv":
        shape, moves, meanings = core.desc.shape, (LEFT, DOWN, RIGHT, UP), {b"S": "start", b"G": "goal", b"H": "hole"}
        kinds = {cell: meanings[letter] for cell, letter in np.ndenumerate(core.desc) if letter in meanings}
    elif family == "CliffWalkingEnv":
        shape, moves = core.shape, (UP, RIGHT, DOWN, LEFT)
        last = shape[1] - 1
        kinds = {(shape[0] - 1, x): {0: "start", last: "goal"}.get(x, "cliff") for x in range(shape[1])}
    else:
        return None
    cells = tuple((row, column) for row in range(shape[0]) for column in range(shape[1]))
    return Grid(shape, cells, {cell: kinds[cell] for cell in cells if cell in kinds}, dict(enumerate(moves)))

"""Building an MDP from rows or arrays. Every way in ends in `assemble`, which checks the numbers."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .errors import InputError
from .mdp import MDP, ROUNDING, check_size, checked_gamma
from .numbers import to_fraction
from .rules import Number

SUM_TOLERANCE = 1e-6  # float32 arrays and spreadsheets' 0.3333333 miss 1 by less; such rows are rescaled


def columns_of(rows: Iterable[Sequence[Any]]) -> list[Sequence[Any]]:
    table = [row if len(row) == 6 else (*row, False) for row in rows]
    if set(map(len, table)) != {6}:
        raise InputError("an MDP needs rows of state, action, next_state, probability, reward and maybe terminated")
    return list(zip(*table, strict=True))


def from_columns(
    columns: Sequence[Sequence[Any]],
    gamma: Number,
    start: Any,
    states: Iterable[Hashable],
    actions: Iterable[Hashable],
    exact: bool | None,
) -> MDP:
    source, action, successor = (list(map(str, column)) for column in columns[:3])
    state_index = _index([*map(str, states), *source, *successor])
    action_index = _index([*map(str, actions), *action])
    check_size(len(state_index), len(action_index))
    pair = _codes(source, state_index) * len(action_index) + _codes(action, action_index)
    if exact is None:
        exact = not any(isinstance(number, float | np.floating) for column in columns[3:5] for number in column)

    def numbers(column: Sequence[Any], name: str) -> np.ndarray:
        try:
            return np.array(list(map(to_fraction, column)), object) if exact else np.array(column, float)
        except (TypeError, ValueError, OverflowError):
            places = (f"state {s!r}, action {a!r}: the {name}" for s, a in zip(source, action, strict=True))
            return np.array(list(map(to_fraction, column, places)), float)

    arrays = _codes(successor, state_index), numbers(columns[3], "probability"), numbers(columns[4], "reward")
    order = np.argsort(pair, kind="stable")
    outcomes = (column[order] for column in (pair, *arrays, np.array(columns[5], bool)))
    return assemble(tuple(state_index), tuple(action_index), *outcomes, gamma=gamma, start=_start(start, state_index))


def _index(names: Iterable[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(dict.fromkeys(names))}


def _codes(names: Sequence[str], index: Mapping[str, int]) -> np.ndarray:
    return np.fromiter(map(index.__getitem__, names), np.int64, len(names))


def _start(start: Any, index: Mapping[str, int]) -> dict[int, Any]:
    if start is None:
        return {0: 1}
    named = {str(state): p for state, p in start.items()} if isinstance(start, Mapping) else {str(start): 1}
    for state in named.keys() - index.keys():
        raise InputError(f"the start {state!r} is not a state of the model")
    return {index[state]: probability for state, probability in named.items()}


def from_arrays(
    P: Any, R: Any, gamma: Number, terminal: Iterable[int], available: Any, start: Any, exact: bool | None
) -> MDP:
    (states, actions), pair, successor, probability = _entries(P)
    offered = np.ones((states, actions), bool) if available is None else np.array(available, bool)
    if offered.shape != (states, actions):
        raise InputError(f"available has shape {offered.shape}, where P calls for {(states, actions)}")
    offered[[_state_number(state, states, "terminal state") for state in terminal]] = False
    if not offered.all():
        kept = offered.ravel()[pair]
        pair, successor, probability = pair[kept], successor[kept], probability[kept]
    R = _array(R, "R")
    reward = _rewards(R, states, actions, pair, successor)
    if np.ndim(start) and np.shape(start) != (states,):
        raise InputError(f"start has shape {np.shape(start)}, where P has {states} states")
    weights = {s: start[s] for s in np.flatnonzero(start)} if np.ndim(start) else {_state_number(start, states): 1}
    in_fractions = probability.dtype == object and exact is not False
    numbers = (
        np.array(list(map(to_fraction, column.tolist())), object) if in_fractions else column.astype(float, copy=False)
        for column in (probability, reward)
    )
    names = tuple(map(str, range(states))), tuple(map(str, range(actions)))
    ends = np.zeros(len(pair), bool)
    mdp = assemble(*names, pair, successor, *numbers, ends, gamma=gamma, start=weights)
    for empty in np.flatnonzero(offered & ~mdp.available):
        raise InputError(f"{mdp.describe(empty)}: the probabilities are all 0; pass `terminal` or `available` for that")
    if R.ndim < 3 and not mdp.exact:  # given, so there is no need to sum it back from the outcomes
        vars(mdp)["expected_reward"] = np.where(offered, R.reshape(mdp.shape).astype(float), 0)
    return mdp.as_exact() if exact else mdp


def _state_number(state: Any, states: int, what: str = "start") -> int:
    if isinstance(state, bool) or not isinstance(state, int | np.integer) or not 0 <= state < states:
        raise InputError(f"the {what} {state!r} is not a state number from 0 to {states - 1}")
    return int(state)


def _array(numbers: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(numbers)
        as_floats = array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a rectangular array of numbers: {error}") from None
    return array if array.dtype == object else as_floats


def _entries(P: Any) -> tuple[tuple[int, int], np.ndarray, np.ndarray, np.ndarray]:
    """(S, A), and the pair, successor and probability of each entry of P, in order of pair."""
    if hasattr(P, "tocsr"):
        pairs, states = P.shape
        if not states or not pairs or pairs % states:
            raise InputError(f"a sparse P needs shape (S·A, S), not {P.shape}")
        check_size(states, pairs // states)
        rows = P.tocsr()
        pair = np.repeat(np.arange(pairs, dtype=np.int32), np.diff(rows.indptr))
        return (states, pairs // states), pair, rows.indices.copy(), rows.data.copy()
    dense = _array(P, "P")
    if dense.ndim != 3 or dense.shape[0] != dense.shape[2] or not dense.size:
        raise InputError(f"P[s, a, s′] needs shape (S, A, S), not {dense.shape}; transpose an (A, S, S) array first")
    rows = dense.reshape(-1, len(dense))
    pair, successor = np.nonzero(rows)
    return (dense.shape[0], dense.shape[1]), pair, successor, rows[pair, successor]


def _rewards(R: np.ndarray, states: int, actions: int, pair: np.ndarray, successor: np.ndarray) -> np.ndarray:
    if R.shape in ((states, actions), (states * actions,)):
        return R.ravel()[pair]
    if R.shape == (states, actions, states):
        return R.reshape(-1, states)[pair, successor]
    raise InputError(f"R has shape {R.shape}, where P calls for {(states, actions)} or {(states, actions, states)}")


def assemble(
    states: tuple[str, ...],
    actions: tuple[str, ...],
    *outcomes: np.ndarray,
    gamma: Number,
    start: Mapping[Any, Any],
) -> MDP:
    """From the outcomes' pair (ascending), next state, probability, reward and flag, as five arrays."""
    pair, successor, probability, reward, ends = outcomes
    if not len(pair):
        raise InputError("the model has no outcomes: every state is terminal")
    exact = probability.dtype == object
    offsets = np.append(0, np.cumsum(np.bincount(pair, minlength=len(states) * len(actions))))
    arrays = offsets, successor.astype(np.int32, copy=False), probability, reward, ends
    mdp = MDP(states, actions, *arrays, checked_gamma(gamma, exact), _distribution(start, len(states), exact))
    _refuse(mdp, pair, ~(probability >= 0), probability, "the probability {} is not between 0 and 1")
    if not exact and not mdp.largest_reward <= 1e150:
        _refuse(mdp, pair, ~(np.abs(reward) <= 1e150), reward, "the reward {} is not a finite number below 1e150")
    _normalise(mdp, pair)
    if not (kept := probability != 0).all():
        return assemble(states, actions, *(column[kept] for column in outcomes), gamma=gamma, start=start)
    return replace(mdp, terminated=ends | mdp.terminal[successor]) if mdp.terminal.any() else mdp


def _refuse(mdp: MDP, pair: np.ndarray, bad: np.ndarray, numbers: np.ndarray, problem: str) -> None:
    if bad.any():
        first, others = bad.argmax(), len(np.unique(pair[bad])) - 1
        more = f" (and likewise in {others:,} more pair{'s' * (others > 1)})" if others else ""
        raise InputError(f"{mdp.describe(pair[first])}: {problem.format(f'{float(numbers[first]):.9g}')}{more}")


def _normalise(mdp: MDP, pair: np.ndarray) -> None:
    total = mdp.sum_by_pair(mdp.probability).ravel()
    total[~mdp.available.ravel()] = 1
    if (total == 1).all():
        return
    miss = np.abs(total - 1)
    problem = "the probabilities sum to {}, not 1 (fractions such as 1/3 are accepted)"
    _refuse(mdp, np.arange(len(total)), ~(miss <= SUM_TOLERANCE * (1 + 1e-6)), total, problem)
    if mdp.exact or miss.max() > mdp.most_outcomes * ROUNDING:
        mdp.probability[:] /= total[pair]


def _distribution(weights: Mapping[Any, Any], states: int, exact: bool) -> np.ndarray:
    start = np.full(states, to_fraction(0), object) if exact else np.zeros(states)
    for state, weight in weights.items():
        start[state] = weight if isinstance(weight, float) and not exact else to_fraction(weight, "a start probability")
    total = start.sum()
    if not abs(total - 1) <= SUM_TOLERANCE or start.min() < 0:
        raise InputError(f"the start probabilities must be at least 0 and sum to 1; they sum to {float(total):.9g}")
    return start if total == 1 else start / total

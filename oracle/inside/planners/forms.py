"""A probe's model, policy and table, in each of the forms that coursework takes them in.

A form is plain data. Its letters are p (probability), s (state), a (action), n (next state), r (reward), d (done).

    moves    "list:pnrd" outcomes as tuples, "one:nr" a single certain outcome, "map" {n: p}, "dense:san" an array with
             those axes, "rows" a pair of vectors p[n], r[n], or "rows:rp" an array with a row (r, p) for each n
    nest     how a state and an action lead to those: "dict", "list", "flat" (keys are pairs) or "swapped"
    reward   the axes of a separate table of rewards
    labels   "numbers" or "text"
    policy   "actions", "weights", "one-hot", "action-dict", "weight-dict" or "action-first", as in π(a, s)
    table    "array" or "dict"
    legal    whether `actions[s]` gives the actions of a state
"""

from functools import cached_property, reduce
from itertools import product
from operator import getitem
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from ..stubs import Stub
from .names import role
from .syntax import Code

BERKELEY = "getTransitionStatesAndProbs"


class Lookup(dict[Any, Any]):
    """Nested dictionaries that also answer `table[s, a]` and `table(s, a)`."""

    def __missing__(self, key: Any) -> Any:
        if not isinstance(key, tuple) or not key or key[0] not in self:
            raise KeyError(key)
        return self[key[0]][key[1:] if key[2:] else key[1]] if key[1:] else self[key[0]]

    def __call__(self, *keys: Any) -> Any:
        return reduce(getitem, keys, self)

    def __contains__(self, key: Any) -> bool:
        return super().__contains__(key) or (isinstance(key, tuple) and self.get(key) is not None)

    def get(self, key: Any, default: Any = None) -> Any:
        try:
            return self[key]
        except KeyError:
            return default

    def __hash__(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return id(self)


class Items(list[Any]):
    """States or actions, also when they are asked for by a call."""

    def __call__(self, *_: Any) -> list[Any]:
        return list(self)


class Presented:
    """One case in one form."""

    def __init__(self, case: dict[str, Any], form: dict[str, Any], code: Code) -> None:
        self.case, self.form, self.code = case, form, code
        self.outcomes = case["outcomes"]
        self.states: list[Any] = list(range(len(self.outcomes)))
        self.actions: list[Any] = list(range(len(self.outcomes[0])))
        if form["labels"] == "text":
            self.states = ["TERMINAL_STATE" if s in case["terminal"][:1] else f"s{s}" for s in self.states]
            self.actions = [f"a{a}" for a in self.actions]
        self.terminal = [self.states[s] for s in case["terminal"]]

    def give(self, kind: str | None, name: str) -> Any:
        """What a parameter or an attribute of that role gets."""
        called = name in self.code.called
        match kind:
            case "env":
                return Environment(self)
            case "model" | "next-state":
                return self.callable_if(called, self.moves)
            case "reward":
                return self.callable_if(called, self.rewards)
            case "policy":
                return self.callable_if(called, self.policy())
            case "v" | "q":
                return self.keyed(np.array(self.case[kind], float), "sa", self.form["table"] == "dict")
            case "gamma" | "tolerance" | "sweeps":
                return (lambda: self.case[kind]) if called else self.case[kind]
            case "n-states" | "n-actions":
                count = len(self.states if kind == "n-states" else self.actions)
                return (lambda: count) if called else count
            case "states" | "actions":
                return self.space(self.states if kind == "states" else self.actions, name)
            case "terminals" if called:
                return lambda state: state in self.terminal
            case "terminals" if name in self.code.indexed:
                return self.keyed(np.array([state in self.terminal for state in self.states]), "s")
            case "terminals":
                return list(self.terminal)
            case "quiet":
                return Stub() if called else False
            case "seed":
                return Stub() if called else 0
            case "rng":
                return np.random.default_rng()
        raise AttributeError(f"bellcheck's model has no {name}")

    @staticmethod
    def callable_if(called: bool, table: Any) -> Any:
        if not called or callable(table):
            return table
        return lambda *keys: table[keys] if isinstance(table, np.ndarray) or not keys[1:] else table[keys[0]][keys[1]]

    def space(self, items: list[Any], name: str) -> Any:
        if name in self.code.counts:
            return len(items)
        if name.endswith("_space") and "n" in self.code.attributes:
            return Discrete(len(items))
        if items is self.actions and BERKELEY in self.code.called:
            return lambda state: () if state in self.terminal else tuple(items)
        if items is self.actions and self.form["legal"]:
            return Lookup({state: list(items) for state in self.states})
        return Items(items)

    def keyed(self, array: np.ndarray, axes: str, as_dict: bool = False) -> Any:
        """An array, or nested dictionaries where the labels are no indices."""
        if array.ndim == 0:
            return array.item()
        if self.form["labels"] == "numbers" and not as_dict:
            return array.copy()
        labels = self.actions if axes[0] == "a" else self.states
        return Lookup({label: self.keyed(array[n, ...], axes[1:], True) for n, label in enumerate(labels)})

    @cached_property
    def dense(self) -> tuple[np.ndarray, np.ndarray]:
        """p[s, a, n] and r[s, a, n]."""
        p, r = np.zeros((2, len(self.states), len(self.actions), len(self.states)))
        for s, a in product(range(len(self.states)), range(len(self.actions))):
            if "n" not in (self.form["reward"] or "n"):
                r[s, a] = self.outcomes[s][a][0][2]
            for probability, successor, reward, _ in self.outcomes[s][a]:
                p[s, a, successor] += probability
                r[s, a if "a" in (self.form["reward"] or "a") else slice(None), successor] = reward
        return p, r

    def arranged(self, array: np.ndarray, axes: str) -> Any:
        """An [s, a, n] array with other axes. It does not vary along those left out."""
        kept = [axis for axis in "san" if axis in axes]
        array = array[tuple(slice(None) if axis in axes else 0 for axis in "san")]
        return self.keyed(array.transpose([kept.index(axis) for axis in axes]), axes)

    @cached_property
    def rewards(self) -> Any:
        if self.form["reward"] == "n":
            return self.keyed(np.array(self.case["entering"], float), "s")
        return self.arranged(self.dense[1], self.form["reward"] or "san")

    @cached_property
    def moves(self) -> Any:
        kind, _, fields = self.form["moves"].partition(":")
        if kind == "dense":
            return self.arranged(self.dense[0], fields)
        rows = [[self.leaf(s, a, kind, fields) for a in range(len(self.actions))] for s in range(len(self.states))]
        nested = Lookup(
            {s: Lookup(zip(self.actions, row, strict=True)) for s, row in zip(self.states, rows, strict=True)}
        )
        match self.form["nest"]:
            case "list":
                return rows
            case "flat":
                return {(s, a): nested[s][a] for s in self.states for a in self.actions}
            case "swapped":
                return Lookup({a: Lookup({s: nested[s][a] for s in self.states}) for a in self.actions})
        return nested

    def leaf(self, s: int, a: int, kind: str, fields: str) -> Any:
        if kind == "rows":
            p, r = (array[s, a].copy() for array in self.dense)
            return np.stack([r, p], axis=1) if fields else (p, r)
        named = [{"p": p, "n": self.states[n], "r": r, "d": d} for p, n, r, d in self.outcomes[s][a]]
        if kind == "map":
            return {outcome["n"]: outcome["p"] for outcome in named}
        listed = [tuple(outcome[letter] for letter in fields) if fields[1:] else outcome[fields] for outcome in named]
        return listed if kind == "list" else listed[0]

    def policy(self) -> Any:
        weights, form = np.array(self.case["policy"], float), self.form["policy"]
        if form == "actions" and self.form["labels"] == "numbers":
            return weights.argmax(axis=1)
        if form in ("actions", "action-dict"):
            return Lookup({s: self.actions[a] for s, a in zip(self.states, weights.argmax(axis=1), strict=True)})
        if form == "action-first":
            return self.keyed(weights.T, "as")
        return self.keyed(weights, "sa", form == "weight-dict")


class Environment:
    """An environment or MDP object that has whatever is asked of it by a name with a known role."""

    def __init__(self, presented: Presented) -> None:
        self._presented = presented

    def __getattr__(self, name: str) -> Any:
        kind = None if name.startswith("_") else role(name)
        if name == "unwrapped" or kind == "env":
            return self
        if name in ("reset", "close"):
            return Stub()
        value = self._presented.give(None if kind in ("v", "q", "policy") else kind, name)
        setattr(self, name, value)
        return value

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

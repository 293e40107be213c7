"""What the drivers have in common: the code that they are offered, and the means of calling it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .binding import Supply, parameters_of, role_in
from .tables import NUMBERS, is_table
from .worlds import legal

Way = dict[str, Any]
TRANSITION = ("state", "action", "reward", "next-state", "next-action", "terminated", "truncated")
Roles = dict[str, str]  # by parameter


@dataclass(frozen=True)
class Piece:
    """A function, or one of a class's `methods`. `body` is its code with that of all that it may call."""

    name: str
    function: Any
    body: str
    methods: dict[str, Any]
    algorithm: str | None = None  # what was asked for


@dataclass
class Harness:
    """`roots` is watched for tables. `plan` names the code's parts, and gives the roles of its update's parameters."""

    env: Any
    supply: Supply
    owner: Any  # an agent, or the file's namespace
    plan: dict[str, Any]
    roots: dict[str, Any]

    def part(self, kind: str) -> Any:
        name = self.plan.get(kind)
        return name and (self.owner[name] if isinstance(self.owner, dict) else getattr(self.owner, name))

    def call(self, function: Any, roles: Roles, values: dict[str, Any]) -> Any:
        arguments = self.supply.arguments(function, {name: values[role] for name, role in roles.items()})
        self.roots |= self.supply.tables
        return function(**arguments)

    def act(self, state: Any) -> Any:
        choose = self.part("act")
        if not choose:
            return int(self.supply.random.integers(self.supply.n_actions))
        roles = {p.name: "state" for p in parameters_of(choose) if role_in(choose, p) == "state"}
        roles = roles or {parameters_of(choose)[0].name: "state"}
        return legal(self.sampled(self.call(choose, roles, {"state": state})), self.supply.n_actions)

    def sampled(self, choice: Any) -> Any:
        """An action, from an action or from a vector of probabilities."""
        if isinstance(choice, np.ndarray | list) and np.size(choice) > 1:
            self.roots.setdefault("probabilities", []).append(tuple(map(float, choice)))
            weights = np.clip(np.asarray(choice, float), 0, None)
            return int(self.supply.random.choice(len(weights), p=weights / weights.sum()))
        return choice

    def episodes(self) -> Iterator[Any]:
        while True:
            state, _ = self.env.reset()
            self.supply.terminal.clear()
            for hook in self.plan.get("hooks", []):
                getattr(self.owner, hook)()
            if "traces" in self.supply.given:
                traces = self.supply.given["traces"]
                traces.clear() if isinstance(traces, dict) else traces.fill(0)
            yield state

    def transition(self, state: Any, action: Any) -> dict[str, Any]:
        there, reward, terminated, truncated, _ = self.env.step(action)
        if terminated:
            self.supply.terminal.add(there)
        named = {"state": state, "action": action, "reward": reward, "next-state": there}
        return named | {"terminated": terminated, "truncated": truncated, "over": terminated or truncated}

    def prepare(self, update: Any) -> None:
        """Make the tables that `update` will be given, so that they are watched from the first step."""
        self.supply.arguments(update, dict.fromkeys(self.plan["roles"]))
        if self.plan.get("holds_table"):
            self.supply.value("q")
        self.roots |= self.supply.tables

    def keep(self, result: Any, pair: tuple[Any, Any]) -> None:
        """Store what a pure function gives back: new tables, or a cell's new value."""
        tables = self.supply.tables
        returned = [part for part in (result if isinstance(result, tuple) else [result]) if is_table(part)]
        for role, part in zip([*tables, "traces"] if tables else [], returned, strict=False):
            self.roots[role] = self.supply.given[role] = part
        if isinstance(result, NUMBERS) and self.plan.get("pure") and len(tables) == 1:
            (table,), (state, action) = tables.values(), pair
            if self.plan["rank"] == 1:
                table[state] = result
            elif self.supply.forms.get("table") == "pairs":
                table[state, action] = result
            else:
                table[state][action] = result

"""The training loop for code that has none: an update function, an agent, or a rule for choosing actions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from ..roles import role_of
from .binding import Supply, parameters_of, role_in
from .scopes import members
from .tables import NUMBERS, is_table
from .worlds import legal

Roles = dict[str, str]  # by parameter


class Transition(tuple[Any, ...]):
    """A step that can be unpacked, or read by any usual name for a field."""

    def __getattr__(self, name: str) -> Any:
        if role_of(name) not in vars(self):
            raise AttributeError(name)
        return vars(self)[role_of(name) or ""]

    def __getitem__(self, key: Any) -> Any:
        return getattr(self, key) if isinstance(key, str) else super().__getitem__(key)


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

    def looked_up(self, step: dict[str, Any]) -> dict[str, Any]:
        """The other forms in which an update may want a step."""
        found = {"transition": Transition(step[role] for role in self.plan["fields"])}
        vars(found["transition"]).update(step)
        if not self.plan.get("holds_table"):
            return found
        here, ahead = (self.supply.given["q"][step[role]] for role in ("state", "next-state"))
        if self.plan["rank"] == 1:
            return {"estimate": here, "next-value": ahead}
        return {
            "estimate": here[step["action"]],
            "next-row": ahead.copy(),
            "next-best": ahead.max(),
            "next-value": ahead[step["next-action"]],
        }

    def by_transitions(self) -> None:
        """`update(state, action, reward, next_state, …)`, in any order."""
        update, roles = self.part("update"), self.plan["roles"]
        self.prepare(update)
        optional = {roles.get(p.name) for p in parameters_of(update) if p.default is None}
        for state in self.episodes():
            action = self.act(state)
            while True:
                step = self.transition(state, action)
                ahead = "next-action" in [*roles.values(), *self.plan["fields"]] and not (
                    step["terminated"] and "legal-actions" in self.supply.given
                )
                step["next-action"] = self.act(step["next-state"]) if ahead else None
                blanks = dict.fromkeys(optional & {"next-state"}) if "terminated" not in roles.values() else {}
                step |= self.looked_up(step)
                result = self.call(update, roles, step | blanks if step["terminated"] else step)
                self.keep(result, (state, action))
                if step["over"]:
                    break
                state = step["next-state"]
                action = step["next-action"] if ahead else self.chosen(result, state)

    def chosen(self, result: Any, state: Any) -> Any:
        """The next action: the one that the update has settled on, if it says so, or a fresh one."""
        kept = [value for name, value in members(self.owner).items() if role_of(name) == "next-action"]
        for value in [result, *kept] if self.plan.get("act") else []:
            if isinstance(value, int | np.integer) and 0 <= value < self.supply.n_actions:
                return value
        return self.act(state)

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

    def by_memory(self) -> None:
        """RL-Glue's way: the agent remembers its last state and action, and answers each step with the next action."""
        update, start, end = self.part("update"), self.part("start"), self.part("end")
        for state in self.episodes():
            action = start(state)
            while True:
                step = self.transition(state, action)
                if step["terminated"] and end:
                    end(step["reward"])
                else:
                    action = self.call(update, self.plan["roles"], step)
                if step["over"]:
                    break

    def by_episodes(self) -> None:
        """`update(episode)` or `update(states, actions, rewards)`; or `estimate(episodes)`, on all of them so far."""
        update, fields, played = self.part("update"), self.plan["fields"], []
        self.prepare(update)
        self.roots["result"] = {}
        for state in self.episodes():
            steps = [self.transition(state, self.act(state))]
            while not steps[-1]["over"]:
                state = steps[-1]["next-state"]
                steps.append(self.transition(state, self.act(state)))
            played.append([tuple(step[name] for name in fields) for step in steps])
            values = {f"{role}s": [step[role] for step in steps] for role in ("state", "action", "reward")}
            result = self.call(update, self.plan["roles"], values | {"episode": list(played[-1]), "episodes": played})
            self.keep(result, (None, None))
            if "episodes" in self.plan["roles"].values():
                self.roots["result"] = result[0] if isinstance(result, tuple) else result

    def by_choices(self) -> None:
        """A rule for choosing actions, asked over and over about one fixed table.

        The last action is best in its first row, and the first in its second, which is negative. Others have ties.
        """
        choose, roles = self.part("act"), self.plan["roles"]
        own = [value for name, value in scope_of(self.owner).items() if role_of(name) == "q" and is_table(value)]
        tables = [self.supply.value("q")] if {"row", "q"} & set(roles.values()) else own
        if not tables:
            raise LookupError("the table that it chooses from could not be found")
        values = np.random.default_rng().uniform(-2, 1, (self.supply.n_states, self.supply.n_actions))
        values[1] = -abs(values[1]) - 0.2
        values[0, -1], values[1, 0], values[2::2, 1:3] = 2, -0.1, 2
        for table, (state, action) in product(tables, np.ndindex(*values.shape)):
            if self.supply.forms.get("table") == "pairs":
                table[state, action] = values[state, action]
            else:
                table[state][action] = values[state, action]
        self.roots["q"] = self.supply.given["q"] = tables[0]
        for state in self.episodes():
            step = {"next-state": state, "over": False}
            while not step["over"]:
                state = step["next-state"]
                choice = self.call(choose, roles, {"state": state, "row": values[state].copy(), "q": tables[0]})
                step = self.transition(state, self.sampled(choice(state) if callable(choice) else choice))


def scope_of(owner: Any) -> Any:
    return owner if isinstance(owner, dict) else members(owner)


LOOPS: dict[str, Callable[[Harness], None]] = {
    "transitions": Harness.by_transitions,
    "memory": Harness.by_memory,
    "episodes": Harness.by_episodes,
    "choices": Harness.by_choices,
}

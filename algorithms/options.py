"""A learner's options: their defaults, their checks, and the table that the learner should reach."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from . import rules
from .bellman import policy_matrix, uniform_policy
from .errors import InputError
from .features import feature_matrix, group_leaders
from .learners import ALGORITHMS, Algorithm, find_algorithm
from .mdp import MDP
from .numbers import unit_interval
from .own_rules import load_rule
from .policy_files import load_policy
from .schedules import Schedule, parse_schedule
from .solution import Solution
from .solver import evaluate, solve, solve_epsilon_greedy

CHOICES = {  # the first of each is its default
    "ties": ("random", "first"),
    "bonus": (None, "count", "recency", "error"),
    "bonus_on": ("both", "reward", "choice"),
    "trace": ("accumulating", "replacing", "dutch"),
    "visit": ("first", "every"),
}
COUNTS = {  # default, least, most
    "n": (4, 1, 10**5),
    "planning": (10, 0, 10**6),
    "buffer": (10_000, 1, 10**8),
    "known": (10, 1, 10**9),
}


@dataclass(frozen=True, eq=False)
class Learner:
    """An algorithm on a model, with every option settled. `configure` builds one; docs/learning.md explains each."""

    mdp: MDP
    algorithm: Algorithm
    rule: Callable[..., Any]
    alpha: Schedule
    epsilon: Schedule | None  # exactly one of these three is set
    temperature: Schedule | None
    policy: np.ndarray | None
    q0: np.ndarray
    lam: float
    bonus_scale: float
    groups: np.ndarray | None  # by state: the first state of its group
    features: np.ndarray | None
    weights: np.ndarray | None
    target: np.ndarray | None
    ties: str
    bonus: str | None
    bonus_on: str
    trace: str
    visit: str
    n: int
    planning: int
    buffer: int
    known: int

    @property
    def on_states(self) -> bool:
        return self.algorithm.learns == "Vπ"

    @cached_property
    def optimum(self) -> Solution:
        return solve(self.mdp, accuracy(self.mdp))

    @cached_property
    def reference(self) -> np.ndarray:
        """What its error is measured against: Q*, or the values of the policy that it evaluates."""
        if self.algorithm.learns == "Q*":
            return self.optimum.q
        solution = evaluate(self.mdp, self.policy if self.target is None else self.target)
        return solution.values if self.on_states else solution.q

    @cached_property
    def limit(self) -> np.ndarray | None:
        """Where an on-policy learner heads instead of Q*, if it never stops exploring and that table is known."""
        if not self.algorithm.on_policy or self.bonus or self.groups is not None:
            return None
        if self.policy is not None:
            return evaluate(self.mdp, self.policy).q
        if self.epsilon is None or self.epsilon.clocks:
            return None
        return solve_epsilon_greedy(self.mdp, float(self.epsilon()), accuracy(self.mdp)).q

    @cached_property
    def scored(self) -> np.ndarray:
        """The entries over which the error is taken: the reachable ones, for an evaluation by way of its policy."""
        mdp = self.mdp
        if self.algorithm.learns == "Q*" or self.policy is None:
            return mdp.reachable_pairs
        states = mdp.reached_by(self.policy > 0)
        return states if self.on_states else states[:, None] & (self.policy > 0)

    def settings(self) -> dict[str, Any]:
        """The settings in force, as text and numbers, with each schedule's reading."""
        used = self.algorithm.options - {"policy", "target", "features", "weights", "groups", "q0", "rule"}
        used -= set() if self.bonus else {"bonus_scale", "bonus_on"}
        used -= set() if self.epsilon else {"ties"}
        shown = {name: value for name, value in vars(self).items() if name in used and value is not None}
        for name in shown.keys() & {"alpha", "epsilon", "temperature"}:
            by_pair = name == "alpha" and not self.on_states
            shown[name] = shown[name].reading("state-action pair" if by_pair else "state")
        if self.policy is not None:
            shown["policy"] = "uniform" if np.allclose(self.policy, uniform_policy(self.mdp)) else "fixed"
        if self.groups is not None:
            shown["groups"] = len(set(self.groups[~self.mdp.terminal].tolist()))
        if self.features is not None:
            shown["features"] = self.features.shape[1]
        return shown


def accuracy(mdp: MDP) -> float:
    """Of the tables that errors are measured against: near the best that floats certify, which falls as (1−γ)⁻²."""
    horizon = 1 / (1 - mdp.gamma) if mdp.gamma < 1 else 1000
    return float(mdp.largest_reward or 1) * max(1e-10, 1e-12 * horizon**2)


def default_alpha(gamma: float) -> Schedule:
    """1/(1+(1−γ)n). At γ = 1 that is constant, so a power of n, which needs no horizon, takes its place."""
    return parse_schedule("1/(1+(1-gamma)*n)" if gamma < 1 else "(10/(10+n))^0.7").bind(gamma=gamma)


def configure(mdp: MDP, algorithm: Any = "q-learning", **options: Any) -> Learner:
    """Checks the options and fills in the rest. An option of None is one not given."""
    if not isinstance(mdp, MDP):
        raise InputError(
            f"the model must be an MDP, as from load_model or MDP.from_gymnasium, not {type(mdp).__name__}"
        )
    mdp, algorithm = mdp.as_float(), find_algorithm(algorithm)
    given = {name: value for name, value in options.items() if value is not None}
    _refuse_idle_options(algorithm, given)
    if not mdp.reachable.any():
        raise InputError("every episode starts in a terminal state, where there is nothing to learn")
    settled: dict[str, Any] = {name: _choice(name, given.get(name, values[0])) for name, values in CHOICES.items()}
    settled |= {name: whole(name, given.get(name, usual), *ends) for name, (usual, *ends) in COUNTS.items()}
    settled |= _behaviour(mdp, algorithm, given) | _generalisation(mdp, algorithm, given)
    return Learner(
        mdp,
        algorithm,
        rule=load_rule(given["rule"]) if "rule" in given else algorithm.rule,
        alpha=_schedule(mdp, given["alpha"]) if "alpha" in given else _usual_alpha(mdp, algorithm, settled["features"]),
        q0=_initial_table(mdp, algorithm, given.get("q0"), settled["groups"]),
        lam=float(unit_interval(given.get("lam", 0.9), "λ")),
        bonus_scale=float(finite("bonus_scale", given.get("bonus_scale", 0.1), ())),
        **settled,
    )


def whole(name: str, value: Any, least: int, most: int) -> int:
    if not (isinstance(value, int | float | np.integer) and least <= value <= most and value == int(value)):
        raise InputError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}")
    return int(value)


def finite(name: str, value: Any, shape: Sequence[int]) -> np.ndarray:
    """A number or an array as finite floats of this shape."""
    try:
        numbers = np.asarray(value, float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be numeric, not {value!r:.60}") from None
    if numbers.shape not in ((), tuple(shape)):
        raise InputError(f"{name} has shape {numbers.shape}, where one number or the shape {tuple(shape)} is needed")
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} must be finite")
    return np.broadcast_to(numbers, shape)


def _refuse_idle_options(algorithm: Algorithm, given: dict[str, Any]) -> None:
    """An option that silently did nothing would make a run seem to show what it does not."""
    for name in sorted(given.keys() - algorithm.options):
        users = ", ".join(other.id for other in ALGORITHMS.values() if name in other.options)
        hint = f"it is for {users}" if users else f"it has {', '.join(sorted(algorithm.options))}"
        raise InputError(f"{algorithm.id} has no option {name}: {hint}")
    for name, other in (
        ("temperature", "epsilon"),
        ("temperature", "policy"),
        ("temperature", "ties"),
        ("policy", "ties"),
    ):
        if name in given and other in given:
            raise InputError(f"{name} and {other} belong to different ways of choosing actions: give only one")
    if "bonus" not in given and given.keys() & {"bonus_scale", "bonus_on"}:
        raise InputError("name the bonus too: count, recency or error")


def _choice(name: str, value: Any) -> Any:
    if value not in CHOICES[name]:
        raise InputError(f"{name} must be one of {', '.join(filter(None, CHOICES[name]))}, not {value!r}")
    return value


def _schedule(mdp: MDP, source: Any) -> Schedule:
    return parse_schedule(source).bind(gamma=mdp.gamma)


def _usual_alpha(mdp: MDP, algorithm: Algorithm, features: np.ndarray | None) -> Schedule:
    if algorithm.method == "monte-carlo":
        return parse_schedule("1/n")
    # A step moves a linear estimate by α·‖x‖² times the error, and past 2 that diverges.
    size = 1 if features is None else max(1, (features**2).sum(axis=1).max())
    return parse_schedule(f"({default_alpha(mdp.gamma)})/{size:.6g}") if size > 1 else default_alpha(mdp.gamma)


def _behaviour(mdp: MDP, algorithm: Algorithm, given: dict[str, Any]) -> dict[str, Any]:
    ways: dict[str, Any] = dict.fromkeys(("epsilon", "temperature", "policy"))
    if "temperature" in given:
        return ways | {"temperature": _schedule(mdp, given["temperature"])}
    if algorithm.learns == "Q*" and "policy" not in given:
        return ways | {"epsilon": _schedule(mdp, given.get("epsilon", 0 if algorithm.method == "r-max" else 0.1))}
    epsilon = _schedule(mdp, given.get("epsilon", 0))
    if epsilon.clocks:
        raise InputError(f"a fixed policy needs a constant ε, not {epsilon}")
    share = float(epsilon.checked("ε"))
    return ways | {"policy": (1 - share) * _policy(mdp, given.get("policy", "uniform")) + share * uniform_policy(mdp)}


def _policy(mdp: MDP, policy: Any) -> np.ndarray:
    if isinstance(policy, str) and policy != "optimal":
        return load_policy(mdp, policy)
    return policy_matrix(mdp, solve(mdp, accuracy(mdp)).policy if isinstance(policy, str) else policy)


def _generalisation(mdp: MDP, algorithm: Algorithm, given: dict[str, Any]) -> dict[str, Any]:
    settled: dict[str, Any] = dict.fromkeys(("groups", "features", "weights", "target"))
    if "groups" in given:
        settled["groups"] = leaders = group_leaders(mdp, given["groups"])
        odd = np.flatnonzero((mdp.available != mdp.available[leaders]).any(axis=1))
        if odd.size and algorithm.learns != "Vπ":
            names = f"{mdp.states[leaders[odd[0]]]!r} and {mdp.states[odd[0]]!r}"
            raise InputError(f"states {names} share a group, but offer different actions")
    if algorithm.method == "linear":
        settled["features"] = features = feature_matrix(mdp, given.get("features", "one-hot"))
        settled["weights"] = finite("weights", given.get("weights", 0), features.shape[1:])
    if "target" in given:
        settled["target"] = _policy(mdp, given["target"])
        for pair in np.flatnonzero((settled["target"] > 0) & (_behaviour(mdp, algorithm, given)["policy"] == 0))[:1]:
            raise InputError(f"the policy followed never takes {mdp.describe(pair)}, which the target policy does")
    return settled


def _initial_table(mdp: MDP, algorithm: Algorithm, q0: Any, groups: np.ndarray | None) -> np.ndarray:
    optimistic = q0 == "optimistic" if isinstance(q0, str) else q0 is None and algorithm.method == "r-max"
    if mdp.gamma == 1 and (optimistic or algorithm.method == "r-max"):
        raise InputError("R-max and optimistic values need γ < 1, since they start from R_max/(1−γ)")
    q0 = rules.optimistic_value(mdp.reward.max(), mdp.gamma) if optimistic else 0 if q0 is None else q0
    used = ~mdp.terminal if algorithm.learns == "Vπ" else mdp.available
    table = np.where(used, finite("q0", q0, used.shape), 0.0)
    if groups is not None and (table != table[groups]).any():
        raise InputError("q0 must be the same for all the states of a group")
    return table

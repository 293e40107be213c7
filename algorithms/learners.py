"""The catalogue of sampling learners. A line here makes one available to `learn`, `bellcheck run` and the reports.

A new one-step rule with the signature of `rules.q_learning` needs nothing else.
"""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from . import rules
from .errors import InputError


@dataclass(frozen=True)
class Algorithm:
    id: str
    title: str
    rule: Callable[..., Any]
    method: str = "one-step"  # how far an update reaches: a key of `METHOD_OPTIONS`
    learns: str = "Q*"  # or the values of the policy that it follows: "Qπ" or "Vπ"
    on_policy: bool = False  # while it explores, its limit is the value of exploring and not Q*

    @property
    def commits(self) -> bool:
        """Whether it chooses A′ before the update, and then takes it, as a rule that may read A′ must."""
        ignores_next_action = self.rule in (rules.q_learning, rules.expected_sarsa, rules.double_q)
        return self.learns != "Vπ" and (self.method == "watkins" or not ignores_next_action)

    @property
    def options(self) -> set[str]:
        """The options that mean something to it."""
        names = {"epsilon", "policy", "q0", *METHOD_OPTIONS[self.method]}
        if self.learns == "Q*":
            names |= {"ties", "temperature"}
        if self.learns == "Q*" and self.method != "r-max":
            names |= {"bonus", "bonus_scale", "bonus_on"}
        if self.rule in (rules.expected_sarsa, rules.double_q):
            names -= {"rule"}
        return names - {"q0"} if self.method == "linear" else names


METHOD_OPTIONS = {  # in the order in which loop/layout.py numbers the methods
    "one-step": ("alpha", "groups", "rule"),
    "traces": ("alpha", "groups", "lam", "trace"),
    "watkins": ("alpha", "groups", "lam", "trace"),
    "n-step": ("alpha", "groups", "n"),
    "monte-carlo": ("alpha", "groups", "visit"),
    "replay": ("alpha", "groups", "rule", "planning", "buffer"),
    "backward": ("alpha", "groups", "rule", "buffer"),
    "dyna": ("alpha", "groups", "rule", "planning"),
    "r-max": ("known",),
    "linear": ("alpha", "features", "weights", "target"),
}

# On a table of state values each row has one entry, so SARSA's rule is TD(0) itself.
_CATALOGUE = (
    Algorithm("td0", "TD(0)", rules.sarsa, learns="Vπ"),
    Algorithm("td0-q", "TD(0) on action values", rules.sarsa, learns="Qπ"),
    Algorithm("td-lambda", "TD(λ)", rules.sarsa, "traces", learns="Vπ"),
    Algorithm("mc-prediction", "Monte Carlo evaluation", rules.sarsa, "monte-carlo", learns="Vπ"),
    Algorithm("linear-td", "Linear semi-gradient TD(0)", rules.sarsa, "linear", learns="Vπ"),
    Algorithm("q-learning", "Q-learning", rules.q_learning),
    Algorithm("sarsa", "SARSA", rules.sarsa, on_policy=True),
    Algorithm("expected-sarsa", "Expected SARSA", rules.expected_sarsa, on_policy=True),
    Algorithm("double-q", "Double Q-learning", rules.double_q),
    Algorithm("n-step-sarsa", "n-step SARSA", rules.sarsa, "n-step", on_policy=True),
    Algorithm("sarsa-lambda", "SARSA(λ)", rules.sarsa, "traces", on_policy=True),
    Algorithm("watkins-q-lambda", "Watkins's Q(λ)", rules.q_learning, "watkins"),
    Algorithm("mc-control", "Monte Carlo control", rules.sarsa, "monte-carlo", on_policy=True),
    Algorithm("replay", "Q-learning with replay", rules.q_learning, "replay"),
    Algorithm("backward-replay", "Q-learning with backward replay", rules.q_learning, "backward"),
    Algorithm("dyna-q", "Dyna-Q", rules.q_learning, "dyna"),
    Algorithm("r-max", "R-max", rules.q_learning, "r-max"),
)
ALGORITHMS = {algorithm.id: algorithm for algorithm in _CATALOGUE}


def find_algorithm(name: "str | Algorithm | Callable[..., Any]") -> Algorithm:
    """The algorithm with this id; or one-step control by your own rule, given as a function or as FILE::NAME."""
    if isinstance(name, Algorithm):
        return name
    if callable(name) or "::" in str(name):
        from .own_rules import load_rule

        rule = load_rule(name)
        title = getattr(rule, "__name__", "own rule")
        return Algorithm(title, title, rule)
    if (key := str(name).lower().replace("_", "-")) not in ALGORITHMS:
        hint = "".join(f" Did you mean {close}?" for close in get_close_matches(key, ALGORITHMS, 1))
        raise InputError(f"{name!r} is not FILE::NAME or a known algorithm ({', '.join(ALGORITHMS)}).{hint}")
    return ALGORITHMS[key]

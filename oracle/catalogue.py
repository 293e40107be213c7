"""The algorithms that code can be judged as: the words by which code claims to be one, and what it may then do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .inside.roles import words
from .learners.reading import (
    Reading,
    best,
    crossed,
    expected,
    forward_view,
    monte_carlo,
    n_step,
    one_step,
    taken,
    traces,
)

LAMBDA = r"(?:lambda|lambd|lamb|lam|lamda|lambtha|lmbda|traces?|eligibility)"
SARSA = r"sarsa"
Q = r"(?:q_?learn\w*?|q_?(?:tanulas|lernen|学习)|ql|sarsa_?max)"
MONTE_CARLO = r"(?:mc|monte_?carlo|first_visit|every_visit)"
UPDATES = ("update-rule", "episode-ends", "parameters")
CONTROL = (*UPDATES, "action-choice")
LOOP = "env, episodes, alpha, gamma, epsilon"
STEP = "Q, state, action, reward, next_state, terminated, alpha, gamma"


@dataclass(frozen=True)
class Algorithm:
    id: str
    title: str
    family: str  # "learner" or "planner"
    checks: tuple[str, ...]
    named: str  # a pattern over the words of a name or a sentence
    includes: tuple[str, ...] = ()  # what the same name may fairly stand for
    readings: Sequence[Reading] = ()  # of a learner: those that are accepted, the textbook's first
    pins: dict[str, float] = field(default_factory=dict)  # for λ, n or planning; in others, 0 may be what is meant
    adapter: str = LOOP  # the parameters of the function that a user writes when a learner can't be driven


def learner(id: str, title: str, named: str, readings: list[Reading], **more: Any) -> Algorithm:
    return Algorithm(id, title, "learner", more.pop("checks", CONTROL), named, readings=readings, **more)


# Plainer algorithms come first. That is the order for telling what code is, and its reverse that for reading a name,
# since the name of a more particular one also holds the words of a plainer one.
LEARNERS = [
    learner(
        "td0",
        "TD(0)",
        r"td_?(?:0|zero|pred\w*?|(?:policy_)?eval\w*?)(?:_policy_eval\w*?)?",
        one_step(taken),
        checks=UPDATES,
        includes=("td-lambda", "sarsa", "q-learning", "expected-sarsa"),
        adapter="V, state, reward, next_state, terminated, alpha, gamma",
    ),
    learner(
        "q-learning", "Q-learning", Q, one_step(best), includes=("double-q", "dyna-q", "watkins-q-lambda"), adapter=STEP
    ),
    learner(
        "sarsa",
        "SARSA",
        SARSA,
        one_step(taken),
        includes=("expected-sarsa", "sarsa-lambda", "n-step-sarsa"),
        adapter=STEP.replace("next_state", "next_state, next_action"),
    ),
    learner(
        "expected-sarsa",
        "Expected SARSA",
        rf"(?:expected|exp|e)_?{SARSA}|{SARSA}_esp\w*?",
        one_step(expected),
        adapter=f"{STEP}, epsilon",
    ),
    learner("double-q", "Double Q-learning", rf"(?:double|doble|dupla)_?(?:{Q}|q)", [Reading("returns", crossed)]),
    learner(
        "dyna-q",
        "Dyna-Q",
        rf"dyna(?:_?(?:{Q}|q))?",
        [Reading("dyna", best)],
        pins={"planning": 3, "n": 3},
        adapter=f"{LOOP}, planning_steps",
    ),
    learner(
        "td-lambda",
        "TD(λ)",
        rf"td_?{LAMBDA}",
        traces(taken) + forward_view(taken),
        checks=UPDATES,
        pins={"lambda": 0.6},
        adapter="env, policy, episodes, alpha, gamma, lam",
    ),
    learner(
        "sarsa-lambda",
        "SARSA(λ)",
        rf"(?<!expected_){SARSA}_?(?:\w+_)?{LAMBDA}",
        traces(taken) + forward_view(taken),
        pins={"lambda": 0.6},
        adapter=f"{LOOP}, lam",
    ),
    learner(
        "watkins-q-lambda",
        "Watkins's Q(λ)",
        rf"watkins(?:_s)?(?:_q)?(?:_{LAMBDA})?|(?:q|{Q})_?{LAMBDA}",
        traces(best, ("watkins", "cautious")),
        pins={"lambda": 0.6},
        adapter=f"{LOOP}, lam",
    ),
    learner(
        "mc-prediction",
        "Monte Carlo prediction",
        rf"{MONTE_CARLO}(?:_(?:\w+_)?(?:pred\w*?|(?:policy_)?eval\w*?))?",
        monte_carlo(),
        checks=UPDATES,
        includes=("mc-control",),
        adapter="env, policy, episodes, gamma",
    ),
    learner("mc-control", "Monte Carlo control", rf"{MONTE_CARLO}_(?:\w+_)?(?:control|es|glie)|glie_mc", monte_carlo()),
    learner(
        "n-step-sarsa",
        "n-step SARSA",
        rf"(?:n|multi)_?steps?_?{SARSA}|{SARSA}_n_?steps?",
        n_step(taken),
        pins={"n": 3},
        adapter=f"{LOOP}, n",
    ),
    learner(
        "epsilon-greedy",
        "ε-greedy choice",
        r"(?:e|eps|epsi\w*?lon)_?greedy",
        [],
        checks=("action-choice",),
        adapter="Q, state, epsilon",
    ),
]
PLANNERS = [
    Algorithm(
        "value-iteration",
        "value iteration",
        "planner",
        ("values", "policy", "stopping"),
        r"(?:value|val|q)_?iter\w*?|vi|qvi",
    ),
    Algorithm(
        "policy-iteration",
        "policy iteration",
        "planner",
        ("values", "policy", "stopping"),
        r"(?:policy|pol)_?iter\w*?",
    ),
    Algorithm(
        "policy-evaluation",
        "policy evaluation",
        "planner",
        ("values", "stopping"),
        r"(?:policy|pol)_?eval\w*?|eval\w*?_policy",
    ),
    Algorithm(
        "policy-improvement",
        "policy improvement",
        "planner",
        ("policy",),
        r"(?:policy|pol)_?(?:improv|extract)\w*?|(?:improve|extract)_policy",
    ),
    Algorithm("bellman-operator", "Bellman operator", "planner", ("values",), r"bellman|backup"),
]
ALGORITHMS = {algorithm.id: algorithm for algorithm in LEARNERS + PLANNERS}
REFERENCES = {algorithm.id: algorithm.readings for algorithm in LEARNERS if algorithm.readings}
ONE_STEP = [id for id, readings in REFERENCES.items() if readings == one_step(readings[0].next_value)]
ON_STATES = [id for id in REFERENCES if ALGORITHMS[id].checks == UPDATES]  # these may also be run on action values


def named_in(text: str) -> list[str]:
    """The algorithms that a name or a sentence mentions."""
    rest, found = "_".join(words(piece) for piece in re.findall(r"\w{1,60}", text)), []
    for algorithm in LEARNERS[::-1] + PLANNERS:
        rest, count = re.subn(rf"(?<![a-z])(?:{algorithm.named})(?![a-z])", "_", rest)
        found += [algorithm.id] * bool(count)
    return found


def claimed_by(texts: list[str], family: str) -> str | None:
    """What the first text to mention an algorithm of the family claims. One that mentions several claims nothing."""
    for text in texts:
        found = [id for id in named_in(text) if ALGORITHMS[id].family == family]
        found = [id for id in found if id != "epsilon-greedy"]  # every control method has that as a part
        if found:
            return found[0] if len(found) == 1 else None
    return None

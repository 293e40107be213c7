"""The algorithms that code can be judged as, and the words by which code claims to be one."""

import re
from dataclasses import dataclass

from .inside.roles import words

LAMBDA = r"(?:lambda|lambd|lamb|lam|lamda|lambtha|lmbda|traces?|eligibility)"
SARSA = r"sarsa"
Q = r"(?:q_?learn\w*?|q_?(?:tanulas|lernen|学习)|ql|sarsa_?max)"
MONTE_CARLO = r"(?:mc|monte_?carlo|first_visit|every_visit)"
UPDATES = ("update-rule", "episode-ends", "parameters")
CONTROL = (*UPDATES, "action-choice")


@dataclass(frozen=True)
class Algorithm:
    id: str
    title: str
    family: str  # "learner" or "planner"
    checks: tuple[str, ...]
    named: str  # a pattern over the words of a name or a sentence
    includes: tuple[str, ...] = ()  # what the same name may fairly stand for


# The more particular come first: a text that names one of them also holds the words of a plainer one.
ALGORITHMS = {
    algorithm.id: algorithm
    for algorithm in (
        Algorithm(
            "expected-sarsa", "Expected SARSA", "learner", CONTROL, rf"(?:expected|exp|e)_?{SARSA}|{SARSA}_esp\w*?"
        ),
        Algorithm("sarsa-lambda", "SARSA(λ)", "learner", CONTROL, rf"{SARSA}_?(?:\w+_)?{LAMBDA}"),
        Algorithm(
            "n-step-sarsa", "n-step SARSA", "learner", CONTROL, rf"(?:n|multi)_?steps?_?{SARSA}|{SARSA}_n_?steps?"
        ),
        Algorithm(
            "watkins-q-lambda",
            "Watkins's Q(λ)",
            "learner",
            CONTROL,
            rf"watkins(?:_s)?(?:_q)?(?:_{LAMBDA})?|(?:q|{Q})_?{LAMBDA}",
        ),
        Algorithm("double-q", "Double Q-learning", "learner", CONTROL, rf"(?:double|doble|dupla)_?(?:{Q}|q)"),
        Algorithm("dyna-q", "Dyna-Q", "learner", CONTROL, rf"dyna(?:_?(?:{Q}|q))?"),
        Algorithm("td-lambda", "TD(λ)", "learner", UPDATES, rf"td_?{LAMBDA}"),
        Algorithm(
            "mc-control",
            "Monte Carlo control",
            "learner",
            CONTROL,
            rf"{MONTE_CARLO}_(?:\w+_)?(?:control|es|glie)|glie_mc",
        ),
        Algorithm(
            "mc-prediction",
            "Monte Carlo prediction",
            "learner",
            UPDATES,
            rf"{MONTE_CARLO}(?:_(?:\w+_)?(?:pred\w*?|(?:policy_)?eval\w*?))?",
            ("mc-control",),
        ),
        Algorithm("q-learning", "Q-learning", "learner", CONTROL, Q, ("double-q", "dyna-q", "watkins-q-lambda")),
        Algorithm("sarsa", "SARSA", "learner", CONTROL, SARSA, ("expected-sarsa", "sarsa-lambda", "n-step-sarsa")),
        Algorithm(
            "td0",
            "TD(0)",
            "learner",
            UPDATES,
            r"td_?(?:0|zero|pred\w*?|(?:policy_)?eval\w*?)(?:_policy_eval\w*?)?",
            ("td-lambda", "sarsa", "q-learning", "expected-sarsa"),
        ),
        Algorithm("epsilon-greedy", "ε-greedy choice", "learner", ("action-choice",), r"(?:e|eps|epsi\w*?lon)_?greedy"),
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
    )
}


def named_in(text: str) -> list[str]:
    """The algorithms that a name or a sentence mentions."""
    rest, found = "_".join(words(piece) for piece in re.findall(r"\w{1,60}", text)), []
    for algorithm in ALGORITHMS.values():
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

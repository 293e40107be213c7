"""All claims, and `verify`, which checks them."""

import difflib
from collections.abc import Callable, Iterable
from typing import Any

from ..algorithms.errors import InputError
from .claim import Claim, Result
from .claims import TOPICS
from .engine import Options, Progress, check_claims, drop_hypothesis
from .subjects import stand_ins

FALSE_ALARM = 1e-6  # for a whole run, however thorough

CLAIMS = {claim.id: claim for module in TOPICS for claim in vars(module).values() if isinstance(claim, Claim)}


def find_claim(name: str) -> Claim:
    if name not in CLAIMS:
        raise InputError(f"no claim is called {name!r}. {suggestion(name, CLAIMS)}`bellcheck explain` lists them all.")
    return CLAIMS[name]


def suggestion(name: str, known: Iterable[str]) -> str:
    close = [other for other in known if name.lower() in other] or difflib.get_close_matches(name.lower(), list(known))
    return f"Did you mean {' or '.join(close[:4])}? " if close else ""


def verify(
    ids: str | Iterable[str] | None = None,
    *,
    seed: int = 0,
    thorough: bool = False,
    drop: str | None = None,
    rule: Callable[..., Any] | None = None,
    rule_as: str | None = None,
    operator: Callable[..., Any] | None = None,
    shrink: bool = True,
    progress: Progress | None = None,
) -> list[Result]:
    """Check the claims `ids`, or all of them. Correct code is called violated with probability under `FALSE_ALARM`.

    `drop` names a hypothesis to do without, so that a counterexample is sought. `rule` stands in for the update rule
    `rule_as` (by default Q-learning), and `operator(mdp, q)` for the Bellman optimality operator; claims about neither
    are not applicable.
    """
    names = [ids] if isinstance(ids, str) else list(ids or ())
    claims = [find_claim(name) for name in dict.fromkeys(names or CLAIMS)]
    options = Options(seed, thorough, shrink, stand_ins(rule, rule_as, operator), FALSE_ALARM / len(CLAIMS))
    if drop is None:
        return check_claims(claims, options, progress or (lambda done, total: None))
    _require_droppable(drop, claims if names else [], options)
    return [drop_hypothesis(claim, drop, options) for claim in claims]


def _require_droppable(hypothesis: str, claims: list[Claim], options: Options) -> None:
    if not claims:
        raise InputError("name the claim from which to drop a hypothesis; `bellcheck explain CLAIM` lists its own")
    if options.own:
        raise InputError("a hypothesis can be dropped for the built-in code only, not for a rule or operator of yours")
    for claim in claims:
        if hypothesis not in claim.hypotheses:
            raise InputError(f"{claim.id} has no hypothesis {hypothesis!r}; it has {', '.join(claim.hypotheses)}")

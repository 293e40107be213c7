"""Runs a claim's checks and witnesses."""

import zlib
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any, cast

import hypothesis
from hypothesis import HealthCheck, Phase
from hypothesis import strategies as st
from hypothesis.errors import Flaky, HypothesisException, Unsatisfiable

from ..algorithms.errors import InputError
from ..algorithms.mdp import MDP
from .case import Case, Inapplicable, Risk, Undecided, Violation
from .claim import Check, Claim, Counterexample, Result, Shown, Witness, in_order
from .display import show
from .subjects import reference
from .warm_up import compiling_ahead

CASES = 50  # for each property
THOROUGH = 25  # times as many cases and runs
SEARCH = 2000  # cases in which to find a counterexample, once a hypothesis is dropped
MANY = 10  # claims; fewer are done before the runner could be compiled
Progress = Callable[[float, float], None]


@dataclass(frozen=True)
class Options:
    seed: int = 0
    thorough: bool = False
    shrink: bool = True
    own: dict[str, Callable[..., Any]] = field(default_factory=dict)  # by the subject that each stands in for
    false_alarm: float = 0.0  # this claim's share


class Failed(Exception):
    def __init__(self, message: str, case: Case) -> None:
        self.counterexample = Counterexample(message, {name: show(value) for name, value in case.values.items()})


def check_claims(claims: list[Claim], options: Options, progress: Progress = lambda done, total: None) -> list[Result]:
    """Each stops at its first violation. With the caller's own code, only the checks that use it are run.

    Runs come last, so that another core can compile the runner in the meantime.
    """
    results = [Result(claim) for claim in claims]
    with compiling_ahead() if len(claims) >= MANY else nullcontext():
        for done, result in enumerate(results, 1):
            _check(result, options, runs=False)
            progress(3 * done, 4 * len(claims))
    for done, result in enumerate(results, 1):
        if result.status != "violated":
            _check(result, options, runs=True)
        if not result.methods:
            result.status = "not-applicable"
        progress(3 * len(claims) + done, 4 * len(claims))
    return results


def _check(result: Result, options: Options, runs: bool) -> None:
    risk = Risk(options.false_alarm)
    try:
        for check in result.claim.checks:
            if (check.source == "seeded") == runs and (not options.own or options.own.keys() & check.subjects):
                _run(check, result, options, risk)
        if not runs and not options.own:
            result.witnesses = [execute(witness) for witness in result.claim.witnesses]
    except Failed as failure:
        result.status, result.counterexample = "violated", failure.counterexample
    result.false_alarm += risk.spent


def drop_hypothesis(claim: Claim, name: str, options: Options) -> Result:
    """Search for a counterexample without the hypothesis. Where no finite case is one, execute its witness."""
    witnesses = [witness for witness in claim.witnesses if witness.drops == name]
    result = Result(claim, dropped=name)
    try:
        for check in dict.fromkeys(witness.check for witness in witnesses if witness.values is not None):
            _run(check, result, options, None)
    except Failed as failure:
        result.status, result.counterexample = "violated", failure.counterexample
        result.notes.append("Hypothesis found this case and shrank it." if options.shrink else "Hypothesis found it.")
        return result
    searched = f"Hypothesis found no counterexample in {result.cases} cases"
    reason = searched if result.cases else "This failure is in a limit or in a closed form, where no search can go"
    shown = execute(witnesses[0])
    result.status, result.witnesses = "violated", [shown]
    result.counterexample = Counterexample(shown.shown, shown.values)
    result.methods = result.methods or ["exact"]
    result.cases += 1
    result.notes.append(f"{reason}. This is the claim's own witness: {shown.text}")
    return result


def execute(witness: Witness) -> Shown:
    """Compute the witness's failure. A witness that no longer shows one is itself a violation."""
    values = witness.values
    case = Case(None if values is None else lambda name, strategy: values[name], dropped=witness.drops)
    try:
        found = _call(witness.check, case, {})
    except Failed as failure:
        if values is None or not isinstance(failure.__cause__, Violation):
            raise
        return Shown(witness.drops, witness.text, failure.counterexample.message, failure.counterexample.values)
    if values is not None:
        raise Failed(f"the witness for `{witness.drops}` shows no failure", case)
    return Shown(witness.drops, witness.text, found, {name: show(value) for name, value in case.values.items()})


def _run(check: Check, result: Result, options: Options, risk: Risk | None) -> None:
    # The seed depends on nothing but the check, so a claim gives the same result alone as in a full run.
    seed = zlib.crc32(f"{options.seed} {result.claim.id} {check.function.__name__}".encode())
    repeats = THOROUGH if options.thorough else 1

    def attempt(case: Case) -> None:
        try:
            _call(check, case, options.own)
        except (Failed, Undecided):
            result.cases += 1
            raise
        result.cases += 1  # only now, since Hypothesis abandons some cases while they are being drawn

    before = result.cases
    try:
        if check.source == "searched":
            count = repeats * (SEARCH if result.dropped else CASES)
            _attack(attempt, result.dropped, seed, count, options.shrink)
        else:
            for k in range(repeats if check.source == "seeded" else 1):
                case = Case(seed=seed + k, risk=risk if check.method == "statistical" else None)
                attempt(case)
                result.notes += case.remarks if k == 0 else []
    except Inapplicable as reason:
        result.cases = before
        result.notes.append(f"The {check.method} check was not run: {reason}.")
    except Undecided as reason:
        result.status = "inconclusive"
        result.notes.append(f"Inconclusive: {reason}.")
    finally:
        if result.cases > before:
            result.methods = in_order([*result.methods, check.method])


def _call(check: Check, case: Case, own: dict[str, Callable[..., Any]]) -> Any:
    try:
        return check.function(case, *(own.get(name) or reference(name) for name in check.subjects))
    except Violation as violation:
        raise Failed(str(violation), case) from violation
    except (Inapplicable, Undecided, HypothesisException):
        raise
    except Exception as error:  # code that crashes on a valid case does not meet the claim either
        raise Failed(f"{type(error).__name__}: {error}", case) from error


def _attack(attempt: Callable[[Case], None], dropped: str | None, seed: int, count: int, shrink: bool) -> None:
    """Raises `Failed` for the smallest failing case.

    The shrinker can't take a state out of an MDP and out of its tables at once, so small MDPs are searched first.
    """
    try:
        _search(attempt, dropped, seed, count, shrink=False)
    except Failed:
        if not shrink:
            raise
        for most_pairs in (2, 4):
            with suppress(Unsatisfiable):
                _search(attempt, dropped, seed, max(count // 10, 2 * CASES), True, most_pairs)
        _search(attempt, dropped, seed, count, shrink=True)
        raise


def _search(
    attempt: Callable[[Case], None], dropped: str | None, seed: int, count: int, shrink: bool, most_pairs: float = inf
) -> None:
    """Every setting is spelt out, or the user's profile would fill it."""

    def draw(data: st.DataObject, name: str, strategy: st.SearchStrategy[Any]) -> Any:
        value = data.draw(strategy)
        hypothesis.assume(not isinstance(value, MDP) or value.n_states * value.n_actions <= most_pairs)
        return value

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        print_blob=False,
        report_multiple_bugs=False,
        suppress_health_check=cast(list[HealthCheck], list(HealthCheck)),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(st.data())
    def search(data: st.DataObject) -> None:
        attempt(Case(partial(draw, data), dropped))

    try:
        search()
    except Flaky as error:
        raise InputError("the code gave different results on the same input; it must be a pure function") from error

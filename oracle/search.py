"""Hypothesis's search and shrinking, with every setting spelt out, since the user may have loaded a profile."""

from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import Any, cast

from hypothesis import HealthCheck, Phase, Verbosity, find, settings
from hypothesis.errors import HypothesisException
from hypothesis.strategies import SearchStrategy


class OutOfRuns(BaseException):
    """Raised by a predicate to end the search with what it has. Hypothesis would take an Exception for a finding."""


def search(cases: SearchStrategy[Any], fails: Callable[[Any], bool], examples: int, seed: int) -> None:
    """Offer `fails` ever smaller failing cases. It keeps the best itself, so that a search can be cut short."""
    rules = settings(
        max_examples=examples,
        phases=(Phase.generate, Phase.shrink),
        database=None,
        deadline=None,
        derandomize=False,
        verbosity=Verbosity.quiet,
        suppress_health_check=cast(list[HealthCheck], list(HealthCheck)),
    )
    with suppress(HypothesisException, OutOfRuns):
        find(cases, fails, settings=rules, random=Random(seed))

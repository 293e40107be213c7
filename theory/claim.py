"""A claim is one object, which feeds pytest, `verify`, `explain`, the report and the manual."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, get_args

Method = Literal["symbolic", "exact", "pathwise", "statistical"]
Status = Literal["holds", "violated", "inconclusive", "not-applicable"]
Function = TypeVar("Function", bound=Callable[..., Any])


def in_order(methods: list[Method]) -> list[Method]:
    """Each once, the strongest first."""
    return [method for method in get_args(Method) if method in methods]


@dataclass(frozen=True)
class Check:
    """One way of checking a claim: `function(case, …)`, which raises `Violation` if the claim fails.

    Further parameters are named after the code that they receive (see `subjects`). They are also what makes a check
    apply to a researcher's own rule or operator.
    """

    method: Method
    source: Literal["fixed", "searched", "seeded"]  # of its cases: written out, drawn by Hypothesis, or random runs
    function: Callable[..., None]

    @property
    def subjects(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)[1:]


@dataclass(frozen=True)
class Witness:
    """A smallest case where a claim fails without the hypothesis `drops`; if that is None, where a misreading fails.

    With `values`, it is the claim's own searched `check` on those values, and so Hypothesis can look for another.
    Without, it is a function that computes the failure and returns what it found, in words.
    """

    drops: str | None
    text: str
    check: Check
    values: dict[str, Any] | None = None


@dataclass(eq=False)
class Claim:
    id: str
    topic: str
    statement: str
    hypotheses: dict[str, str]
    proof: str
    checks: list[Check] = field(default_factory=list, repr=False)
    witnesses: list[Witness] = field(default_factory=list, repr=False)

    @property
    def methods(self) -> list[Method]:
        return in_order([check.method for check in self.checks])

    @property
    def searchable(self) -> list[str]:
        """The hypotheses without which a finite case fails, so that Hypothesis can find one."""
        return list(dict.fromkeys(w.drops for w in self.witnesses if w.drops and w.values is not None))

    def symbolic(self, function: Function) -> Function:
        """Add a proof by sympy, for all values."""
        return self._add(Check("symbolic", "fixed", function), function)

    def computed(self, function: Function) -> Function:
        """Add an exact calculation on a known model."""
        return self._add(Check("exact", "fixed", function), function)

    def for_all(self, method: Literal["exact", "pathwise"]) -> Callable[[Function], Function]:
        """Add a property, for Hypothesis to attack. It can't be statistical: a search would find the unlucky seed."""
        return lambda function: self._add(Check(method, "searched", function), function)

    def in_runs(self, method: Literal["pathwise", "statistical"]) -> Callable[[Function], Function]:
        """Add a check on random runs from `case.seed`."""
        return lambda function: self._add(Check(method, "seeded", function), function)

    def fails_without(self, hypothesis: str, text: str, values: dict[str, Any]) -> None:
        """Add a witness: without `hypothesis`, the property added last fails when its draws are `values`."""
        self.witnesses.append(Witness(hypothesis, text, self.checks[-1], values))

    def witness(self, hypothesis: str | None, text: str) -> Callable[[Function], Function]:
        """Add a witness that no finite search could find, such as a wrong limit."""

        def add(function: Function) -> Function:
            self.witnesses.append(Witness(hypothesis, text, Check("exact", "fixed", function)))
            return function

        return add

    def _add(self, check: Check, function: Function) -> Function:
        self.checks.append(check)
        return function


@dataclass(frozen=True)
class Counterexample:
    """What failed, and the values on which it did, as text."""

    message: str
    values: dict[str, str]


@dataclass(frozen=True)
class Shown:
    """An executed witness. `shown` is what the execution found."""

    drops: str | None
    text: str
    shown: str
    values: dict[str, str]


@dataclass
class Result:
    claim: Claim
    status: Status = "holds"
    methods: list[Method] = field(default_factory=list)
    cases: int = 0
    witnesses: list[Shown] = field(default_factory=list)
    counterexample: Counterexample | None = None
    notes: list[str] = field(default_factory=list)
    false_alarm: float = 0.0  # bounds the probability that correct code is called violated
    dropped: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.claim.id,
            "status": self.status,
            "methods": self.methods,
            "cases": self.cases,
            "witnesses": [vars(witness) for witness in self.witnesses],
            "statement": self.claim.statement,
            "dropped": self.dropped,
            "counterexample": self.counterexample and vars(self.counterexample),
            "notes": self.notes,
            "false_alarm": self.false_alarm,
        }

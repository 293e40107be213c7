"""Claims and results in words, for the terminal and for the manual."""

import itertools
import textwrap
from collections import Counter
from collections.abc import Iterable

from ..algorithms.text import aligned, printable
from .catalogue import CLAIMS
from .claim import Claim, Result, Shown
from .engine import execute

WIDTH = 100


def _wrapped(text: str, indent: int = 0) -> str:
    return textwrap.fill(printable(text), WIDTH, initial_indent=" " * indent, subsequent_indent=" " * indent)


def case_lines(values: dict[str, str], outcome: str) -> list[str]:
    """A case's inputs, and then what came of them."""
    lines = []
    for name, value in values.items():
        first, *rest = map(printable, value.split("\n"))
        lines += [f"{name}:", *(f"  {line}" for line in (first, *rest))] if rest else [f"{name}: {first}"]
    return [*lines, *textwrap.wrap(f"⇒ {printable(outcome)}", WIDTH - 6, subsequent_indent="  ")]


def _case(values: dict[str, str], outcome: str, indent: int) -> str:
    return textwrap.indent("\n".join(case_lines(values, outcome)), " " * indent)


def _lead(witness: Shown) -> str:
    return f"Without {witness.drops}" if witness.drops else "A common misreading"


def explain_claim(claim: Claim) -> str:
    """The statement, hypotheses and proof, with every witness executed."""
    parts = [f"{claim.id} ({claim.topic})", _wrapped(claim.statement)]
    parts.append(
        "\n".join(["Hypotheses", *(_wrapped(f"{name}: {text}", 2) for name, text in claim.hypotheses.items())])
    )
    parts.append(f"Proof\n{_wrapped(claim.proof, 2)}")
    for witness in map(execute, claim.witnesses):
        parts.append(f"{_lead(witness)}\n{_wrapped(witness.text, 2)}\n{_case(witness.values, witness.shown, 4)}")
    commands = [f"Check it ({', '.join(claim.methods)}): bellcheck verify {claim.id}"]
    commands += [f"Break it: bellcheck verify {claim.id} --drop {name}" for name in claim.searchable]
    return "\n\n".join([*parts, "\n".join(commands)])


def list_claims() -> str:
    topics = itertools.groupby(CLAIMS.values(), lambda claim: claim.topic)
    return "\n".join(f"{topic}\n" + "\n".join(f"  {claim.id}" for claim in claims) for topic, claims in topics)


def describe_results(results: list[Result]) -> str:
    """A line for each claim; then each failure in full, and the totals."""
    rows = [("claim", "status", "cases", "witnesses", "methods")]
    rows += [
        (
            _title(r),
            r.status if r.status != "violated" else "VIOLATED",
            str(r.cases),
            str(len(r.witnesses)),
            ", ".join(r.methods),
        )
        for r in results
        if r.status != "not-applicable"
    ]
    parts = [aligned(rows, right=(2, 3))] if len(rows) > 1 else []
    parts += [
        _details(r) for r in results if r.status in ("violated", "inconclusive") or (len(results) == 1 and r.cases)
    ]
    if idle := [result.claim.id for result in results if result.status == "not-applicable"]:
        names = textwrap.fill(
            ", ".join(idle), WIDTH, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
        )
        parts.append(f"Not applicable, since they are not about the code that you gave:\n{names}")
    return "\n\n".join([*parts, _totals(results)] if results[0].dropped is None else parts)


def _title(result: Result) -> str:
    return result.claim.id + (f" without {result.dropped}" if result.dropped else "")


def _details(result: Result) -> str:
    claim, lines = result.claim, [_title(result), _wrapped(result.claim.statement, 2)]
    if result.dropped:
        lines.append(_wrapped(f"Dropped: {claim.hypotheses[result.dropped]}", 2))
    lines += [_wrapped(note, 2) for note in result.notes]
    if found := result.counterexample:
        lines += ["  Counterexample:", _case(found.values, found.message, 4)]
    return "\n".join([*lines, f"  More: bellcheck explain {claim.id}"])


def _totals(results: Iterable[Result]) -> str:
    results = list(results)
    counts = Counter(result.status for result in results)
    names = {"holds": "hold" if counts["holds"] != 1 else "holds", "not-applicable": "not applicable"}
    text = ", ".join(f"{count} {names.get(status, status)}" for status, count in counts.items())
    text += f". Cases: {sum(result.cases for result in results):,}."
    risk = sum(result.false_alarm for result in results)
    alarm = f"A false alarm has probability under {risk * 1.05:.1e}." if risk else "No check could raise a false alarm."
    return f"{text} {alarm}\nOnly symbolic checks are proofs; the others are searches for a counterexample."


def manual_page() -> str:
    """docs/claims.md."""
    parts = [
        "# The claims",
        "<!-- Generated from theory/claims/ by: python -m bellcheck.theory.writing > docs/claims.md -->",
        f"The {len(CLAIMS)} claims that [`bellcheck verify`](theory.md) checks. Every result under a witness was "
        "computed by running it.",
        "Unless a claim says otherwise, the MDP is finite, 0 ≤ γ < 1, and step sizes lie in [0, 1]. ‖·‖ is the sup "
        "norm, T the optimality operator, T^π the operator of a policy, and Δ = Q − Q\\*. n counts the visits to one "
        "entry, and t all steps.",
        "\n".join(["| Claim | Topic | Methods |", "|---|---|---|", *map(_index_row, CLAIMS.values())]),
    ]
    for topic, claims in itertools.groupby(CLAIMS.values(), lambda claim: claim.topic):
        parts += [f"## {topic}", *itertools.chain.from_iterable(map(_section, claims))]
    return "\n\n".join(parts) + "\n"


def _index_row(claim: Claim) -> str:
    return f"| [{claim.id}](#{claim.id}) | {claim.topic} | {', '.join(claim.methods)} |"


def _section(claim: Claim) -> list[str]:
    hypotheses = "\n".join(f"- `{name}`: {_markdown(text)}" for name, text in claim.hypotheses.items())
    parts = [f"### {claim.id}", _markdown(claim.statement), hypotheses, f"**Proof.** {_markdown(claim.proof)}"]
    for witness in map(execute, claim.witnesses):
        case = _case(witness.values, witness.shown, 0)
        parts += [f"**{_lead(witness)}.** {_markdown(witness.text)}", f"```text\n{case}\n```"]
    return parts


def _markdown(text: str) -> str:
    return text.replace("*", "\\*")


if __name__ == "__main__":
    print(manual_page(), end="")

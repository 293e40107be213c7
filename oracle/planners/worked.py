"""A failing case laid out so that it can be redone by hand."""

from fractions import Fraction
from typing import Any

from ...algorithms.numbers import to_fraction, to_json
from ..faults.planning import Backup
from ..verdict import Counterexample
from .diagnosis import Cause
from .problem import Problem, entries, is_q
from .results import RIGHT, Result

HEADER = ["s", "a", "outcomes (p: r → s′)", "should be", "yours", ""]
SHOWN = 6  # outcomes of one action, and actions of one state


def short(value: float) -> float:
    """An exact answer that went through floating point, without the noise."""
    return round(value, 10) + 0.0


def number(value: float) -> str:
    """A fraction where one is exact and short, as 1/3 is, or else a decimal."""
    fraction = Fraction(value if abs(value) < 100 else 0).limit_denominator(16)
    simple = abs(fraction - value) < 1e-9 and abs(fraction.numerator) < 100 and fraction.denominator % 5
    return (str(fraction) if simple else f"{value:.6g}").replace("-", "−")


def operand(value: float) -> str:
    return f"({number(value)})" if value < 0 else number(value)


def model_alone(problem: Problem) -> Counterexample:
    zeros = [0.0] * len(problem.outcomes)
    rows = [working(problem, zeros, s, a)[:3] for s in problem.scored for a in problem.offered[s]]
    data = {"mdp": problem.mdp(exact=True).to_json()}
    return Counterexample(data, f"On this MDP, γ = {number(problem.gamma)}:", HEADER[:3], rows)


def working(problem: Problem, values: list[float], state: int, action: int) -> list[str]:
    listed = [outcome for outcome in problem.outcomes[state][action] if outcome[0]]
    ways, sums = [], []
    for p, successor, reward, ends in listed[:SHOWN]:
        ways.append(f"{number(p)}: {number(reward)} → {problem.state_name(successor)}{' (end)' * ends}")
        target = (
            operand(reward) if ends else f"({number(reward)} + {operand(problem.gamma)}·{operand(values[successor])})"
        )
        sums.append(target if p == 1 else f"{number(p)}·{target}")
    more = ["…"] * (len(listed) > SHOWN)
    total = number(short(RIGHT.action_value(listed, problem.gamma, values, state)))
    steps = "" if len(listed) == 1 and listed[0][3] else f"{' + '.join(sums + more)} = "
    return [problem.state_name(state), problem.action_name(action), ", ".join(ways + more), f"Q = {steps}{total}"]


def worst(result: Result, cause: Cause, right: Backup) -> tuple[int, int | None]:
    """The state that shows the fault best, and the action taken there if that is what is wrong."""
    if cause.check == "policy" or result.values is None:
        return next(result.passed_over(right), (result.problem.scored[0], None))
    return max(result.gaps(right, result.q if result.fits(right) else None))[1], None


def lay_out(result: Result, cause: Cause, right: Backup, own: bool) -> Counterexample:
    """A probe is worked from the true values. On the file's own model, one state is worked from the code's values."""
    problem, (state, taken) = result.problem, worst(result, cause, right)
    from_truth = not (own or result.given or taken is not None or right is not RIGHT) or not result.finite
    values = [short(x) for x in (result.truth if from_truth else problem.state_values(right, result.basis))]
    table = None if result.reply["endless"] else result.q if result.fits(right) and result.q else result.values
    rows: list[list[str]] = []
    data: dict[str, Any] = {}
    for s in [state] if own else problem.scored:
        actions = problem.offered[s]
        row = problem.action_values(RIGHT, values, s)
        for a, due in zip(actions, row, strict=True):
            got = table[s][a] if table and is_q(table) and taken is None else None
            rows.append([*working(problem, values, s, a), *compared(due, got, result.allowed)])
            data |= differing(problem, s, due, got, result.allowed, data)
        due = problem.choose(right, s, row)
        if taken is not None and s == state:
            best = [problem.action_name(a) for a, q in zip(actions, row, strict=True) if abs(q - due) <= result.allowed]
            got = problem.action_name(taken) if taken >= 0 else "none"
            rows.append([problem.state_name(s), "", "", f"action {' or '.join(best)}", got, "← differs"])
            data = {"state": problem.state_name(s), "expected": best, "got": got}
        elif taken is None:
            got = table[s] if table and not is_q(table) else None
            line = f"V = {combined(problem, right, s, row)}{number(short(due))}"
            rows.append([problem.state_name(s), "", "", line, *compared(due, got, result.allowed)])
            data |= differing(problem, s, due, got, result.allowed, data)
    data |= {"mdp": problem.mdp(exact=True).to_json()}
    data |= {"values": result.given} if result.given else {}
    data |= {"policy": [[to_json(to_fraction(w)) for w in row] for row in problem.weights]} if problem.policy else {}
    return Counterexample(data, title(result, values, own, from_truth), HEADER, rows[-4 * SHOWN :])


def compared(due: float, got: float | None, allowed: float) -> list[str]:
    return (
        ["", ""] if got is None else [f"{got:.6g}".replace("-", "−"), "" if abs(due - got) <= allowed else "← differs"]
    )


def differing(problem: Problem, state: int, due: float, got: float | None, allowed: float, data: Any) -> dict[str, Any]:
    if data or got is None or abs(due - got) <= allowed:
        return {}
    return {"state": problem.state_name(state), "expected": short(due), "got": got if abs(got) < 1e300 else str(got)}


def combined(problem: Problem, right: Backup, state: int, row: list[float]) -> str:
    if len(row) == 1:
        return ""
    if problem.policy is None:
        return (
            f"{right.best.__name__}({', '.join(number(short(q)) for q in row[:SHOWN])}{', …' * (len(row) > SHOWN)}) = "
        )
    weights = entries(problem.weights, state, problem.offered[state])
    return " + ".join(f"{operand(w)}·{operand(short(q))}" for w, q in zip(weights, row, strict=True) if w) + " = "


def title(result: Result, values: list[float], own: bool, from_truth: bool) -> str:
    gamma = f"γ = {number(result.problem.gamma)}"
    if own:
        return f"On its own model, {gamma}, from the values that it {'was given' if result.given else 'ended with'}:"
    table = result.given if result.given and is_q(result.given) else None
    if table:
        return f"Smallest case, {gamma}, given Q = {'; '.join(', '.join(map(number, row)) for row in table)}:"
    whose = "given" if result.given else "true values" if from_truth else "your values"
    return f"Smallest case, {gamma}, {whose} V = ({', '.join(map(number, values))}):"

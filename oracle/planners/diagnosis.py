"""Names the one cause that accounts for a planner's wrong results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations

from ..faults.planning import FLOOR, MINIMUM, PAST_THE_END, SLIPS, Backup, Slip
from .reading import Reading, standing
from .results import RIGHT, Result

Explains = Callable[[Result], bool]
SHORT_SIGHTED = Slip("not-greedy", "share", lambda t: t.p * t.r, "only the next reward counts, and not the next value")


@dataclass(frozen=True)
class Cause:
    """`explains` says whether a result shows this fault. `check` is the check that it fails."""

    fault: str
    message: str
    cue: str
    explains: Explains = lambda result: True
    check: str = "values"
    slips: tuple[Slip, ...] = ()
    certain: bool = True  # a wrong rule reproduces the numbers, so they can't come from a misreading of ours


def slips_for(result: Result) -> list[Slip]:
    """The catalogue's slips that could apply, and the use of each constant in the code in place of γ."""
    unused = "best" if result.problem.policy else "mean"
    constants = dict.fromkeys(
        g for g in [*result.reply["declared"], *result.reply["rates"]] if g != result.problem.gamma
    )
    fixed = [
        Slip("parameter-ignored", "gamma", g, f"it discounts by {g:g} whatever γ it is given", "gamma")
        for g in constants
    ]
    doubtful = "mean" if result.problem.assumes_uniform else unused
    fixed.sort(key=lambda slip: slip.value not in result.reply["gammas"])
    held = sum(slip.value in result.reply["gammas"] for slip in fixed)  # a helper's default, seen in use
    return fixed[:held] + [slip for slip in SLIPS if slip.part not in (unused, doubtful)] + fixed[held:]


def variants(slips: list[Slip], most: int) -> Iterator[tuple[Slip, ...]]:
    for count in range(1, most + 1):
        for chosen in combinations(slips, count):
            if len({slip.part for slip in chosen}) == count and (count < 3 or FLOOR in chosen):
                yield chosen


def wrong_backup(slips: Sequence[Slip], right: Backup = RIGHT) -> Backup:
    return reduce(lambda backup, slip: slip.of(backup), slips, right)


def telling(result: Result) -> bool:
    """A table of zeros, or one that has run off, fits too many rules."""
    return result.finite and 0 < result.scale < 1e9


def in_values(wrong: list[Result], results: list[Result], right: Backup, most: int) -> Cause | None:
    """Slips that reproduce the values. Where a wrong backup need not settle, it need not be matched."""
    wrong = [result for result in wrong if result.finite and result.scale < 1e9]
    if not wrong or not any(map(telling, results)):
        return None
    binding = [result for result in results if result.finite and (result.given or result.case.get("acyclic", True))]
    first = next((result for result in wrong if result in binding), wrong[0])
    for slips in variants(slips_for(first), most):
        backup = wrong_backup(slips, right)

        def explains(result: Result, backup: Backup = backup, alone: bool = len(slips) == 1) -> bool:
            return result.settles(backup) or (alone and result.within_sweeps and result.fits(backup))

        if explains(first) and all(map(explains, binding)) and 2 * sum(map(explains, wrong)) >= len(wrong):
            return from_slips(slips, explains, "values")
    return None


def from_slips(slips: tuple[Slip, ...], explains: Explains, check: str, where: str = "") -> Cause:
    slips = tuple(sorted(slips, key=lambda slip: slip.part != "kept"))
    message = where + "; also, ".join(slip.message for slip in slips)
    return Cause(slips[0].fault, message, slips[0].cue, explains, check, slips)


def in_policy(results: list[Result], right: Backup) -> Cause:
    """The values are right, and the policy is not greedy in them."""
    slips = [slip for slip in slips_for(results[0]) if slip.part != "best" and slip is not PAST_THE_END]
    for slip in [MINIMUM, SHORT_SIGHTED, *slips, PAST_THE_END, FLOOR]:
        backup = slip.of(right)

        def explains(result: Result, backup: Backup = backup) -> bool:
            return result.is_greedy(backup)

        if all(map(explains, results)):
            if slip is MINIMUM:
                return Cause(
                    "not-greedy", "the policy takes the worst action, not the best", "worst", explains, "policy"
                )
            return from_slips((slip,), explains, "policy", "where the policy is chosen, ")
    message = "the policy takes an action that is not the best by the values"
    return Cause("not-greedy", message, "argmax", check="policy", certain=False)


def in_policy_iteration(wrong: list[Result], results: list[Result], right: Backup) -> Cause | None:
    """Evaluation and improvement are looked at apart, since a slip is usually in only one of them."""
    results = [result for result in results if result.choices and result.values and result.finite]
    if not results or not all(result.choices for result in wrong):
        return None
    evaluations = [result.under_its_policy() for result in results]
    off = [evaluation for evaluation in evaluations if not evaluation.fits(RIGHT)]
    if not off:
        cause = in_policy([replace(result, caps=()) for result in results], right)
        return replace(
            cause, explains=lambda r: cause.explains(replace(r, caps=())) and r.under_its_policy().fits(RIGHT)
        )
    cause = in_values(off, evaluations, RIGHT, 2)
    # Values of an earlier policy, such as the uniform one, mean that it stopped, not that it weighs actions wrongly.
    if cause and not (cause.slips[0].part == "mean" and all(map(of_some_policy, wrong))):
        return replace(
            cause, explains=lambda result: bool(result.choices) and cause.explains(result.under_its_policy())
        )
    return None


def of_some_policy(result: Result) -> bool:
    """Whether the values are those of a policy: the uniform one, or one action in each state."""
    problem, values = result.problem, result.problem.state_values(RIGHT, result.basis)
    rows = {s: problem.action_values(RIGHT, values, s) for s in problem.scored}
    return all(
        any(abs(q - values[s]) <= result.allowed for q in [*row, sum(row) / len(row)]) for s, row in rows.items()
    )


def offset(result: Result) -> float | None:
    """The amount by which one more backup moves every value, if that is the same for all."""
    problem, values = result.problem, result.problem.state_values(RIGHT, result.basis)
    moved = [problem.due(PAST_THE_END.of(RIGHT), values, s, False)[0] - value for s, value in enumerate(values)]
    return round(moved[0], 3) if max(moved) - min(moved) <= 2 * result.allowed else None


def stopped_short(wrong: list[Result], right: Backup, improves: bool) -> Cause | None:
    wrong = [result for result in wrong if result.finite and not result.given]
    if not any(map(telling, wrong)):  # a table left at 0 more likely means that it could not read our model
        return None

    def on_the_way(result: Result) -> bool:
        return bool(result.sweeps_made(right, 60, 1))

    offsets = set(map(offset, wrong))  # a wrong constant in the backup would give the same one in every MDP
    if None not in offsets and len(offsets) > 3:
        message = "its values are all off by one constant: it stops once they change alike, not once they change little"
        return Cause("stops-early", message, "change", lambda result: offset(result) is not None, "stopping")
    if all(map(on_the_way, wrong[:6])):
        message = "its sweeps are right, but it stops while the values are still changing by more than its tolerance"
        return Cause("stops-early", message, "change", on_the_way, "stopping")
    if improves and all(map(of_some_policy, wrong)):
        message = "it stops while the policy can still be improved"
        return Cause("stops-early", message, "stable", of_some_policy, "stopping")
    return None


def whole_numbers(wrong: list[Result]) -> Cause | None:
    def explains(result: Result) -> bool:
        return (
            result.finite
            and result.residual < 2 + result.allowed
            and all(x == int(x) for x in result.numbers(result.values or []))
        )

    if any(r.reply.get("integers") for r in wrong) and all(r.values and explains(r) for r in wrong):
        return Cause(
            "integer-table",
            "the values are kept in a table of integers, which cuts off their fractions",
            "table",
            explains,
        )
    return None


def diagnose(results: list[Result], right: Backup, improves: bool, most: int = 3) -> Cause | None:
    """`improves` says that the code is policy iteration. Up to `most` slips are combined. None if nothing is wrong."""
    standings = [standing(result, right) for result in results]
    wrong = [result for result, found in zip(results, standings, strict=True) if found in ("values", "unsure")]
    if "values" not in standings:
        cause = in_values(wrong, results, right, 1) if wrong else None
        sound = [result for result in results if result not in wrong]
        return cause or (in_policy(sound, right) if "policy" in standings else None)
    if all(result.fits(right) for result in wrong):
        slipped = [replace(result, given=result.values, values=result.q, q=None) for result in results]
        if cause := in_values([r for r in slipped if not r.settles(right)], slipped, right, 1):
            return replace(cause, explains=lambda result: True, message=f"in its action values, {cause.message}")
        return Cause(
            "wrong-update", "its action values are not those that follow from its values", "backup", certain=False
        )
    gains = [result for result in results if result.case.get("family") == ["acyclic", "gains"]]
    found = (
        lambda: whole_numbers(wrong),
        lambda: in_policy_iteration(wrong, results, right) if improves else None,
        lambda: stopped_short(wrong, right, True) if improves else None,
        lambda: in_values(wrong, results, right, 1),
        lambda: stopped_short(wrong, right, False),
        lambda: in_values(wrong, results, right, most) if most > 1 else None,
        lambda: in_values([r for r in wrong if r in gains], gains, right, 2),  # where a signed stopping test is sound
    )
    if cause := next(filter(None, (find() for find in found)), None):
        return cause
    if not any(result.finite for result in wrong):
        return Cause("not-finite", "its values are NaN or infinite", "backup", lambda result: not result.finite)
    return Cause("wrong-update", "its values do not meet the Bellman equation", "backup", certain=False)


def endless(results: list[Result], reading: Reading, improves: bool) -> Cause | None:
    def explains(result: Result) -> bool:
        loop = result.reply["endless"]
        return bool(loop) and not (loop["swapping"] and improves and reading.task == "optimise" and result.has_ties)

    message = "over five times as many as it takes to settle"
    return Cause("never-stops", message, "change", explains, "stopping") if any(map(explains, results)) else None

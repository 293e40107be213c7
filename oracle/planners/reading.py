"""Which of the tables that a planner left are its answer, and to what question."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import sqrt

from ..faults.planning import MINIMUM, Backup
from ..inside.planners import KEPT, LOCAL, RETURNED
from ..session import Message
from .problem import Problem, Table, is_q
from .results import RIGHT, Result

TASKS = {
    "value-iteration": "optimise",
    "policy-iteration": "optimise",
    "policy-evaluation": "evaluate",
    "bellman-operator": "apply",
    "policy-improvement": "improve",
}


@dataclass(frozen=True)
class Reading:
    """A task, and the slots that hold the answer. A `hidden` table is one that the code does not hand out."""

    task: str
    values: str | None = None
    policy: str | None = None
    q: str | None = None
    on_policy: bool = False  # a policy is followed, where otherwise the best action is taken
    hidden: bool = False
    right: Backup = RIGHT


def filled(table: Table | None) -> Table | None:
    """An entry that is missing reads as 0, as in a default dictionary."""
    return table and [filled(entry) if isinstance(entry, list) else entry or 0.0 for entry in table]


def likeliest(weights: list[float] | None) -> list[float] | None:
    """An ε-soft policy is judged by the actions that it favours."""
    if weights and min(weights) > 0 and abs(sum(weights) - 1) < 1e-6:
        return [float(w == max(weights)) for w in weights]
    return weights


def is_policy(table: Message, problem: Problem) -> bool:
    known = sum(table["choices"][s] is not None for s in problem.scored)
    if table["role"] == "policy":
        return 2 * known > len(problem.scored) or holds_no_actions(table, problem)
    return table["role"] is None and known == len(problem.scored)


def holds_no_actions(table: Message, problem: Problem) -> bool:
    """Whether it is filled with integers where actions are numbered, and they are no actions from 1, nor successors."""
    count = len(problem.outcomes[0])
    if not table["integers"] or not table["values"] or is_q(table["values"]) or not problem.numbers_its_actions:
        return False
    picks = {s: table["values"][s] for s in problem.scored}
    successors = all(any(o[1] == n for listed in problem.outcomes[s] for o in listed) for s, n in picks.items())
    beyond = count < max(picks.values()) <= 2 * count or -count <= min(picks.values()) < -1  # further off is a code
    return beyond and not successors


def readings(task: str, tables: Message, problem: Problem, inputs: Message, traits: Message) -> Iterator[Reading]:
    """The ways to read a task's answer from the tables, likeliest first."""
    has_table = bool({"v", "q"} & inputs.keys())
    if task in ("apply", "improve") and not has_table:
        return
    policies = [slot for slot, table in tables.items() if is_policy(table, problem)]
    valued = [
        s for s, t in tables.items() if t["values"] and s not in policies and t["role"] not in ("policy", "action")
    ]
    rank = min((tables[slot]["rank"] for slot in valued), default=LOCAL)
    handed = [
        slot for slot in policies if tables[slot]["rank"] <= (KEPT if rank < LOCAL or task == "improve" else LOCAL)
    ]
    handed = [slot for slot in handed if tables[slot]["rank"] == RETURNED or tables[slot]["role"] == "policy"]
    handed = [] if traits["counts_from_one"] and problem.numbers_its_actions else handed
    policy = min(handed, key=lambda slot: (tables[slot]["rank"], tables[slot]["role"] is None), default=None)
    rights = [RIGHT, MINIMUM.of(RIGHT)] if traits["costs"] else [RIGHT]
    if task == "improve":
        yield from (Reading(task, policy=policy, right=right) for right in rights if policy)
        return
    valued = [slot for slot in valued if tables[slot]["rank"] == rank]
    valued.sort(key=lambda slot: (tables[slot]["role"] not in ("v", "q"), is_q(tables[slot]["values"])))
    named_q = [s for s, t in tables.items() if t["role"] == "q" and t["values"] and is_q(t["values"])]
    named_q = [slot for slot in named_q if tables[slot]["rank"] == RETURNED or slot.startswith("q:")]
    hidden = rank > RETURNED and policy is not None and tables[policy]["rank"] < rank
    follows = [task == "evaluate"]
    if task == "apply" and "policy" in inputs:
        follows = [True, False] if policy else [True]  # a policy that is written to may be there to be filled in
    elif task == "apply" and not traits["optimises"]:
        follows = [False, True]
    for right in rights:
        for on_policy in follows:
            for slot in valued:
                q = next((other for other in named_q if other != slot), None)
                yield Reading(task, slot, None if on_policy else policy, q, on_policy, hidden, right)
        if task == "optimise" and policy and (hidden or not valued):
            yield Reading(task, policy=policy, right=right)


def own_tolerance(reply: Message, traits: Message, given: float, values: Table | None) -> float:
    """The largest change on which the code may stop, in the sup norm."""
    theta = max([given, *reply["tolerances"]])
    flat = [abs(x) for entry in values or [] for x in (entry if isinstance(entry, list) else [entry]) if x == x]
    theta *= max(len(flat), 1) if traits["averaged"] else 1
    theta = sqrt(theta) if traits["squared"] else theta
    size = max(len(flat), 1) + sum(flat)  # at least the count of the values, and any of their norms plus 1
    return theta * size if traits["relative"] and size < 1e9 else theta


def result_of(
    reading: Reading, problem: Problem, reply: Message, tables: Message, inputs: Message, traits: Message, case: Message
) -> Result | None:
    """None if a table that the reading needs is not there."""

    def table(slot: str | None, kind: str) -> Table | None:
        return tables.get(slot or "", {}).get(kind)

    values, choices = filled(table(reading.values, "values")), table(reading.policy, "choices")
    if (reading.values and not values) or not (values or choices):
        return None
    if reading.on_policy:
        problem = replace(problem, policy=inputs.get("policy") or [None] * len(problem.outcomes))
    passed, once = filled(inputs.get("v") or inputs.get("q")), reading.task in ("apply", "improve")
    return Result(
        problem,
        reply,
        values,
        choices and [likeliest(row) for row in choices],
        q=filled(table(reading.q, "values")),
        given=passed if once else None,
        start=None if once else passed,
        tolerance=own_tolerance(reply, traits, case.get("given_tolerance", 0.0), values),
        caps=[] if once else reply["caps"] or case.get("unseen_caps", []),
        case=case,
    )


def took_uniform_for_first(result: Result) -> bool:
    """Much policy iteration starts from the uniform policy and reads its old action by argmax, as the first one.

    Where that action is greedy everywhere it stops a round early. No course holds that corner against it.
    """
    problem, choices = result.problem, result.choices
    if not choices or problem.policy or result.given or not all(choices[s] and choices[s][0] for s in problem.scored):
        return False
    uniform = replace(result, problem=replace(problem, policy=[None] * len(choices)))
    return uniform.settles(RIGHT) and result.is_greedy(RIGHT)


def standing(result: Result, right: Backup) -> str:
    """One of "right", "values", "policy" (which of them is wrong), or "unsure"."""
    if not result.fits(right):
        if took_uniform_for_first(result):
            return "unsure"
        if not result.within_cap:
            return "values"
        if result.residual > 1e-3 * result.scale:  # so few sweeps that a wrong backup could hide behind the cap
            return "unsure"
    if not result.q_fits(right):
        return "values"
    return "right" if result.is_greedy(right) else "policy"


def gammas(reply: Message, traits: Message, passed: list[float], pinned: float | None) -> list[float]:
    """The discounts that the code may be going by. One that is declared and never used is still due."""
    if passed or (traits["reads_gamma"] and reply["gammas"]):
        return passed or reply["gammas"]
    idle = [gamma for gamma in reply["declared"] if gamma < 1 and traits["gamma_idle"]]
    return [pinned or idle[0], *reply["rates"]] if idle else [1.0, *reply["rates"]]

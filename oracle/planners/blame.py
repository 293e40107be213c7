"""The line to blame for a planner's fault."""

import re
from collections.abc import Callable

from ..inside.planners.names import role
from ..locate import Place, Statement, place_of
from .diagnosis import Cause


def has(statement: Statement, *roles: str) -> bool:
    return any(role(name) in roles for name in statement["reads"])


def says(pattern: str) -> Callable[[Statement], bool]:
    return lambda statement: re.search(pattern, statement["text"].partition("#")[0]) is not None


PRODUCT = says(r"[^*(,] ?\*[^*]|@|dot\(|einsum|matmul|average")
TEST = says(r"^(if|elif|while) ")
PICKS = says(r"arg(max|min)|argMax|(max|min)\(.*key")


def is_backup(s: Statement) -> bool:
    return PRODUCT(s) and has(s, "gamma") and not has(s, "tolerance")


# For each cue, what the line to blame looks like, best sign first.
CUES: dict[str, list[Callable[[Statement], bool]]] = {
    "backup": [is_backup, lambda s: PRODUCT(s) and has(s, "v", "q", "probability", "model"), PRODUCT],
    "first": [lambda s: says(r"\]\[0\]|\)\[0\]|\[:1\]")(s) and has(s, "model"), says("^break")],
    "fill": [
        lambda s: says(r"\] *= ")(s) and has(s, "probability", "model") and not says("zeros")(s),
        says(r"\{.*:.* for "),
    ],
    "ends": [lambda s: TEST(s) and has(s, "terminated", "terminals")],
    "outcomes": [lambda s: has(s, "model") and says(r"for |max\(")(s) and has(s, "action")],
    "policy": [lambda s: has(s, "policy") and PRODUCT(s)],
    "floor": [
        says(r"max\((0(\.0*)?,|.*, *0(\.0*)?\))|initial ?= ?0"),
        says(r"(?i)^[\w, ]*(best|max|top)\w*[\w, ]*= *(\w+, *)?0(\.0*)?\b(?!.*(delta|diff))"),
    ],
    "worst": [says(r"argmin|\bmin\("), lambda s: TEST(s) and says("<")(s) and not has(s, "tolerance", "change")],
    "argmax": [PICKS, lambda s: "policy" in map(role, s["sets"]) and has(s, "action")],
    "choice": [
        lambda s: says(r"\b(a?min|argmax|mean)\(")(s) and bool({"v", "q"} & set(map(role, s["sets"]))),
        lambda s: says(r"\b(a?max|a?min|sum|mean)\(")(s) and not has(s, "change") and not says(r"abs\(")(s),
    ],
    "change": [
        lambda s: "change" in map(role, s["sets"]) and not says(r"= *(0|1|float|np.inf|math.inf|True|False)")(s),
        lambda s: TEST(s) and has(s, "tolerance", "change"),
        lambda s: TEST(s) and says(r"abs\(|norm\(|allclose|\de-\d")(s),
        says(r"^break|^while "),
    ],
    "stable": [lambda s: TEST(s) and has(s, "policy"), lambda s: TEST(s) and has(s, "change"), says(r"^break|^while ")],
    "table": [lambda s: says(r"int\b|int\d|full|_like|array\(")(s) and bool({"v", "q"} & set(map(role, s["sets"])))],
    "gamma": [
        lambda s: says(r"(eval|improv|extract|q_from|look)\w*\(")(s) and not has(s, "gamma"),
        lambda s: says(r"(gamma|discount\w*) *= *[\d.]+$")(s),
        lambda s: PRODUCT(s) and says(r"0?\.\d")(s),
    ],
}


def blame(listing: list[Statement], cause: Cause) -> Place:
    """Of several lines that look right, a fault of the policy takes the one nearest to where actions are picked."""
    ran = [s for s in listing if not s["text"].startswith(("def ", "class ", "print", "assert"))]
    ran = [s for s in ran if cause.cue == "fill" or "before" not in s]  # arrays are filled before the planner starts
    ran.sort(key=lambda s: (s["file"] is not None, s["cell"] or 0, s["line"]))
    signs = [*CUES[cause.cue], *CUES["backup"]]
    if cause.fault == "missing-discount":
        signs.insert(0, lambda s: PRODUCT(s) and has(s, "v", "q") and not has(s, "gamma", "tolerance"))
    picking = [s for s in ran if PICKS(s) or ("policy" in map(role, s["sets"]) and has(s, "action"))]

    def distance(statement: Statement) -> int:
        near = [abs(s["line"] - statement["line"]) for s in picking if s["function"] == statement["function"]]
        return min(near, default=1000)

    for sign in signs:
        if found := [statement for statement in ran if sign(statement)]:
            if cause.check == "policy":
                return place_of(min(found, key=distance))
            return place_of(next((s for s in found if distance(s) == 1000), found[0]))
    return {}

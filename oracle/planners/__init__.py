"""Judges planners by their results: a table is right if it meets the Bellman equation to the code's own tolerance."""

from functools import partial

from ..catalogue import claimed_by
from ..session import Candidate, Message, Session
from ..verdict import Subject

SOLVERS = ("value-iteration", "policy-iteration")
SIGNATURES = {
    "bellman-operator": ("bellman_operator(V, P, gamma)", "the backed-up V"),
    "value-iteration": ("value_iteration(P, gamma, tol)", "V, policy"),
    "policy-evaluation": ("policy_evaluation(P, policy, gamma, tol)", "V"),
    "policy-iteration": ("policy_iteration(P, gamma, tol)", "V, policy"),
    "policy-improvement": ("policy_improvement(P, V, gamma)", "the policy"),
}
ADAPTER = '''\
import submission  # your file


def {}:
    """P[s][a] lists (probability, next_state, reward, terminated). Call your code, and return {}."""
    ...
'''


def adapter_for(algorithm: str | None) -> str:
    return ADAPTER.format(*SIGNATURES[algorithm or "value-iteration"])


def candidates(session: Session) -> list[Candidate]:
    survey = session.ask("planners.describe.survey")
    pieces = [piece | {"claim": claim_of(piece)} for piece in survey["pieces"]]
    pieces = [piece for piece in pieces if piece["claim"] or not claimed_by(piece["titles"], "learner")]
    for piece in pieces:
        inner = [p["claim"] for p in pieces if piece["name"] in p["serves"] and not p["iterates"]]
        if piece["iterates"] and not piece["claim"] and piece["guess"] in inner:  # it repeats a sweep that is so named
            piece["claim"] = piece["guess"]
    for piece in pieces:
        piece["companion"] = companion(piece, pieces)
    return [
        Candidate(
            piece["name"],
            piece["names"],
            piece["claim"],
            hint_of(piece),
            partial(verdict_on, session, piece),
            part=is_part(piece, pieces, survey["learns"]),
            is_a=piece["guess"].__eq__,
        )
        for piece in pieces
    ]


def only_plans(session: Session) -> bool:
    """Whether the file holds planners and shows no sign of a learner, so that none need be looked for."""
    return not session.ask("planners.describe.survey")["learns"]


def claim_of(piece: Message) -> str | None:
    claim = claimed_by(piece["titles"], "planner")
    if claim == "policy-improvement" and piece["guess"] == "policy-iteration":
        return "policy-iteration"  # some courses give that name to the whole
    if claim == "bellman-operator" and piece["iterates"] and not piece["takes_table"]:
        return None  # it solves the Bellman equation
    return claim


def hint_of(piece: Message) -> str:
    said = claimed_by(piece["prose"], "planner")
    return said if said in SOLVERS and piece["guess"] in SOLVERS else piece["guess"]


def companion(piece: Message, pieces: list[Message]) -> Message | None:
    """The function that turns value iteration's result into a policy, where that is left to the caller."""
    if (piece["claim"] or piece["guess"]) != "value-iteration":
        return None
    free = [p for p in pieces if (p["claim"] or p["guess"]) == "policy-improvement" and not p["serves"]]
    return free[-1] | {"companion": None} if free else None


def is_part(piece: Message, pieces: list[Message], learns: bool) -> bool:
    if piece["serves"] or piece["extends"] or (learns and not piece["claim"]):
        return True
    solvers = [other for other in pieces if other["iterates"] and other is not piece]
    return not piece["iterates"] and bool(solvers) and (not piece["claim"] or piece["claim"] == "policy-improvement")


def verdict_on(session: Session, piece: Message, algorithm: str | None) -> Subject:
    from .judge import Judge

    return Judge(session, piece, algorithm).verdict()

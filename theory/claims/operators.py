"""Bellman operators: contraction, monotonicity and fixed points."""

from contextlib import suppress
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from ...algorithms import bellman
from ...algorithms.errors import InputError
from ...algorithms.rules import Number
from ...algorithms.solver import evaluate, solve
from ..case import Case, Violation, at_most, equal, norm, require
from ..claim import Claim
from ..display import show
from ..strategies import mdps, numbers, policies, q_tables, v_tables
from ..toolkit import DISCOUNT, HALF, Operator, bandit, deterministic, gammas, plans, solved, table

TOPIC = "Bellman operators"


def contracts(name: str, after: np.ndarray, gamma: Number, before: np.ndarray) -> None:
    at_most(f"the distance after {name}", norm(after), "γ times the distance before", gamma * norm(before))
    require(not before.any() or norm(after) < norm(before), f"the distance is {show(norm(before))} before and after")


contraction = Claim(
    "bellman-optimality-contraction",
    TOPIC,
    "The optimality operator brings any two different tables closer: ‖TQ − TQ′‖ ≤ γ‖Q − Q′‖.",
    DISCOUNT | {"sup-norm": "Distance is the largest difference over all entries."},
    "The rewards cancel. Two maxima differ by no more than the entries do, an average of such differences is no "
    "larger than the largest, and γ multiplies it.",
)


@contraction.for_all("exact")
def distances_shrink(case: Case, operator: Operator) -> None:
    mdp = case.draw("MDP", mdps(gamma=gammas(case)))
    q, other = case.draw("Q", q_tables(mdp)), case.draw("Q′", q_tables(mdp))
    after, before = operator(mdp, q) - operator(mdp, other), q - other
    if case.assumes("sup-norm"):
        contracts("T", after, mdp.gamma, before)
    else:
        at_most("‖TQ − TQ′‖₂²", (after**2).sum(), "γ²‖Q − Q′‖₂²", mdp.gamma**2 * (before**2).sum())


contraction.fails_without(
    "discount",
    "At γ = 1 a self-loop that pays 1 has TQ = Q + 1: nothing comes closer, and there is no fixed point.",
    {"MDP": bandit(1, gamma=1), "Q": table([0]), "Q′": table([1])},
)
contraction.fails_without(
    "sup-norm",
    "Two states that both lead to the first share its difference, so the Euclidean distance is multiplied by γ√2.",
    {"MDP": deterministic("9/10", [(0, 0)], [(0, 0)]), "Q": table([1], [0]), "Q′": table([0], [0])},
)

monotone = Claim(
    "bellman-monotone-and-shift",
    TOPIC,
    "Q ≤ Q′ implies TQ ≤ TQ′, and adding a constant c to a table adds γc to its image. So the factor γ is tight.",
    {"continuing": "No transition ends the episode (for the shift only)."},
    "A maximum and an average are both monotone. Both pass a constant through, as long as the probabilities of "
    "going on sum to 1.",
)


@monotone.for_all("exact")
def order_is_kept(case: Case, operator: Operator) -> None:
    mdp = case.draw("MDP", mdps())
    q = case.draw("Q", q_tables(mdp))
    higher = q + case.draw("Q′ − Q", q_tables(mdp, 0, 5))
    at_most("TQ", operator(mdp, q), "TQ′", operator(mdp, higher))


@monotone.for_all("exact")
def constants_pass_through(case: Case, operator: Operator) -> None:
    mdp = case.draw("MDP", mdps(terminating=not case.assumes("continuing")))
    q, c = case.draw("Q", q_tables(mdp)), case.draw("c", numbers())
    equal("T(Q + c)", operator(mdp, q + c), "TQ + γc", operator(mdp, q) + mdp.gamma * c)


monotone.fails_without(
    "continuing",
    "An episode of one step never looks at the table, so T(Q + c) = TQ.",
    {"MDP": deterministic(HALF, [(None, 0)]), "Q": table([0]), "c": 1},
)

policy_contraction = Claim(
    "policy-operator-contraction",
    TOPIC,
    "For any policy, T^π is a γ-contraction on V and on Q. Its fixed points are V^π = (I − γP^π)⁻¹r^π and Q^π, "
    "and V^π(s) = Σ π(a|s)·Q^π(s,a).",
    DISCOUNT | {"distribution": "Each π(·|s) is a probability distribution on the actions offered."},
    "T^πV − T^πV′ = γP^π(V − V′), and each row of P^π is non-negative and sums to at most 1. So I − γP^π has an "
    "inverse, and V = r^π + γP^πV has one solution.",
)


@policy_contraction.for_all("exact")
def policy_values_are_the_fixed_point(case: Case) -> None:
    mdp = case.draw("MDP", mdps(ragged=True))
    policy = case.draw("π", policies(mdp))
    found = evaluate(mdp, policy)
    equal("T^πV^π", bellman.policy_v(mdp, policy, found.values), "V^π", found.values)
    equal("T^πQ^π", bellman.policy_q(mdp, policy, found.q), "Q^π", found.q)
    equal("Σ π·Q^π", (policy * found.q).sum(axis=1), "V^π", found.values)
    equal("the error bound of an exact solution", found.error_bound, "0", 0)


@policy_contraction.for_all("exact")
def policy_distances_shrink(case: Case) -> None:
    mdp = case.draw("MDP", mdps(gamma=gammas(case), ragged=True))
    policy = case.draw("π", policies(mdp))
    for name, tables, operator in (("V", v_tables, bellman.policy_v), ("Q", q_tables, bellman.policy_q)):
        one, other = case.draw(name, tables(mdp)), case.draw(f"{name}′", tables(mdp))
        contracts("T^π", operator(mdp, policy, one) - operator(mdp, policy, other), mdp.gamma, one - other)


policy_contraction.fails_without(
    "discount",
    "At γ = 1 a self-loop carries a difference over unchanged.",
    {"MDP": bandit(1, gamma=1), "π": table([1]), "V": table(0), "V′": table(1)},
)


@policy_contraction.for_all("exact")
def only_distributions_are_policies(case: Case) -> None:
    mdp = case.draw("MDP", mdps(ragged=True))
    policy, values = case.draw("π", policies(mdp)), case.draw("V", v_tables(mdp))
    changes = st.sampled_from([Fraction(0), Fraction(1, 10**7), Fraction(1, 10**5), HALF, Fraction(1), Fraction(3)])
    weights = policy + case.draw("size of the change to π", changes) * case.draw("its direction", q_tables(mdp, -1, 1))
    totals, q = weights.sum(axis=1), bellman.q_from_v(mdp, values)
    if not case.assumes("distribution"):
        after = (weights * (q - mdp.expected_reward)).sum(axis=1)
        at_most("‖T^πV − T^π0‖", norm(after), "γ‖V‖", mdp.gamma * norm(values))
        return
    valid = weights.min() >= 0 and norm((totals - 1)[~mdp.terminal]) <= Fraction(1, 10**6)  # as typed, and rescaled
    try:
        found = bellman.policy_v(mdp, weights, values)
    except InputError:
        require(not valid, "a distribution was refused")
    else:
        require(valid, f"{show(weights)} was taken for a policy")
        equal("T^πV", found, "Σ π·Q", (weights * q).sum(axis=1) / np.where(mdp.terminal, 1, totals))


policy_contraction.fails_without(
    "distribution",
    "Weights that sum to 2 double what γ = ½ halves.",
    {
        "MDP": bandit(0, gamma=HALF),
        "π": table([1]),
        "V": table(1),
        "size of the change to π": 1,
        "its direction": table([1]),
    },
)


@policy_contraction.computed
def near_misses_are_no_distributions(case: Case) -> None:
    """No weight, too little, too much, a negative one in a sum of 1, and weights for other actions."""
    for weights in ([0, 0], [HALF, 0], [1, HALF], [1 + HALF, -HALF], [1], [1, 0, 0]):
        with suppress(InputError):
            bellman.policy_v(bandit(0, 1), [weights], table(0))
            raise Violation(f"{show(weights)} was taken for a policy on two actions")


@policy_contraction.computed
def typed_thirds_are_thirds(case: Case) -> None:
    mdp = deterministic(HALF, [(1, 3), (2, 0)], [(2, 6)], [])
    found = bellman.policy_v(mdp, [[0.3333333, 0.6666666], [1, 0], [0, 0]], table(0, 0, 0))
    require(found.tolist() == [1, 6, 0], f"T^π0 is {show(found)}, not exactly [1, 6, 0]")


unique = Claim(
    "optimal-fixed-point-unique",
    TOPIC,
    "T has exactly one fixed point, Q*, which is the entrywise maximum of Q^π over deterministic policies.",
    DISCOUNT,
    "A contraction has one fixed point (Banach). T^π ≤ T and both are monotone, so Q^π ≤ Q*; a policy greedy in Q* "
    "has T^πQ* = Q*, so it attains it.",
)


@unique.for_all("exact")
def optimum_is_the_best_policy(case: Case) -> None:
    mdp = case.draw("MDP", mdps(max_actions=2, ragged=True))
    best = np.max([evaluate(mdp, policy).q for policy in plans(mdp)], axis=0)
    optimum = solve(mdp)
    equal("Q*", optimum.q, "the maximum over policies", best)
    equal("TV*", bellman.optimality_v(mdp, optimum.values), "V*", optimum.values)


@unique.for_all("exact")
def nothing_else_is_fixed(case: Case, operator: Operator) -> None:
    mdp = case.draw("MDP", mdps(gamma=gammas(case), rewards=st.integers(-2, 2)))
    best = case.note("Q*", solved(mdp).q)
    equal("TQ*", operator(mdp, best), "Q*", best)
    other = best + case.draw("Q − Q*", q_tables(mdp, -1, 1))
    require((other == best).all() or (operator(mdp, other) != other).any(), f"Q = {show(other)} is fixed too")


unique.fails_without(
    "discount",
    "At γ = 1 a self-loop without reward makes every table a fixed point.",
    {"MDP": bandit(0, gamma=1), "Q − Q*": table([1])},
)

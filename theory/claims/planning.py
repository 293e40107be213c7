"""Value iteration, and what its tables say about errors and policies."""

from fractions import Fraction

from hypothesis import strategies as st

from ...algorithms import bellman, planners
from ...algorithms.rules import Number
from ...algorithms.solution import Solution, rounding_error
from ...algorithms.solver import evaluate, solve
from ..case import FLOAT_SLACK, Case, at_most, equal, norm, require
from ..claim import Claim
from ..display import show
from ..strategies import mdps, policies, q_tables, v_tables
from ..toolkit import (
    DISCOUNT,
    HALF,
    Operator,
    bandit,
    deterministic,
    gammas,
    rounds,
    solved,
    table,
    unless_dropped,
    with_rewards,
)

TOPIC = "Dynamic programming"


geometric = Claim(
    "value-iteration-geometric",
    TOPIC,
    "Value iteration converges geometrically from any table: ‖TᵏQ − Q*‖ ≤ γᵏ‖Q − Q*‖.",
    DISCOUNT,
    "Apply the contraction k times to Q and to Q* = TQ*. A self-loop without reward meets the bound exactly.",
)


@geometric.for_all("exact")
def error_falls_by_gamma(case: Case, operator: Operator) -> None:
    mdp = case.draw("MDP", mdps(gamma=gammas(case)))
    q, best = case.draw("Q", q_tables(mdp)), case.note("Q*", solved(mdp).q)
    first = norm(q - best)
    for k in range(1, 5):
        q = operator(mdp, q)
        at_most(f"the error after sweep {k}", norm(q - best), "γᵏ‖Q − Q*‖", mdp.gamma**k * first)
    require(not first or norm(q - best) < first, f"the error was {show(first)}, and still is after 4 sweeps")


geometric.fails_without(
    "discount",
    "At γ = 1 a self-loop without reward keeps its initial error for ever.",
    {"MDP": bandit(0, gamma=1), "Q": table([1])},
)


@geometric.for_all("exact")
def planners_iterate_their_operators(case: Case) -> None:
    mdp = case.draw("MDP", mdps(ragged=True))
    start, limit = case.draw("V₀", st.none() | v_tables(mdp)), case.draw("most sweeps", st.integers(1, 6))
    policy, tol = case.draw("π", st.none() | policies(mdp)), case.draw("tolerance", st.integers(0, 6).map(Fraction))
    if policy is None:
        found = planners.value_iteration(mdp, tol, initial=start, max_sweeps=limit)
    else:
        found = planners.policy_evaluation(mdp, policy, tol=tol, initial=start, max_sweeps=limit)
    values, sweeps, bound = mdp.zeros(mdp.n_states) if start is None else start, 0, tol + 1
    while sweeps < limit and bound > tol:
        swept = bellman.v_from_q(mdp, bellman.q_from_v(mdp, values), policy)
        values, sweeps, bound = swept, sweeps + 1, mdp.gamma * norm(swept - values) / (1 - mdp.gamma)
    equal("the planner's table", found.values, f"the table after {sweeps} sweeps", values)
    equal("its sweeps and bound", (found.iterations, found.error_bound), "those due", (sweeps, bound))
    require(found.converged == (bound <= tol), f"it says converged={found.converged}, with a bound of {show(bound)}")
    truth = solve(mdp) if policy is None else evaluate(mdp, policy)
    at_most("its error", norm(values - truth.values), "its bound", bound)


residual = Claim(
    "residual-bounds-error",
    TOPIC,
    "With the residual ρ = ‖TQ − Q‖, the error lies between ρ/(1+γ) and ρ/(1−γ). So a planner can certify its answer.",
    {"factor": "The residual is divided by 1 − γ, and not taken for the error itself."},
    "‖Q − Q*‖ ≤ ρ + ‖TQ − TQ*‖ ≤ ρ + γ‖Q − Q*‖, and ρ ≤ ‖TQ − TQ*‖ + ‖Q* − Q‖ ≤ (1+γ)‖Q − Q*‖.",
)


@residual.for_all("exact")
def residual_brackets_error(case: Case, operator: Operator) -> None:
    mdp = case.draw("MDP", mdps())
    q = case.draw("Q", q_tables(mdp))
    rho, error = norm(operator(mdp, q) - q), norm(q - case.note("Q*", solve(mdp).q))
    at_most("ρ/(1+γ)", rho / (1 + mdp.gamma), "the error", error)
    at_most("the error", error, *unless_dropped(case, "factor", ("ρ/(1−γ)", rho / (1 - mdp.gamma)), ("ρ", rho)))


residual.fails_without(
    "factor",
    "A self-loop without reward at γ = 0.99: a sweep changes Q = 1 by only 0.01, but its error is 1.",
    {"MDP": bandit(0, gamma="0.99"), "Q": table([1])},
)


def certified(name: str, found: Solution, truth: Solution, tol: float = 1e-6) -> None:
    """In fractions, so that a bound of the size of rounding is tested too."""
    require(found.converged and found.error_bound <= tol, f"{name} certifies only {found.error_bound:g}, not {tol:g}")
    at_most(f"the error of {name}", norm(table(*found.values) - truth.values), "its bound", Fraction(found.error_bound))


def allows_for_rounding(name: str, found: Solution, factor: Fraction) -> None:
    """A bound must allow for the rounding of each backup, `factor` times over, and has no need of much more.

    The residual of a solved system of three equations is under 7 such roundings.
    """
    least = Fraction(rounding_error(found.mdp, found.values)) * factor
    inside = least * (1 - FLOAT_SLACK) <= found.error_bound <= 8 * least
    require(inside, f"{name} gives the bound {found.error_bound:g}, where rounding calls for {float(least):g}")


@residual.for_all("exact")
def floating_point_bounds_are_true(case: Case) -> None:
    mdp = case.draw("MDP", mdps(ragged=True, gamma=st.sampled_from(table("1/2", "0", "1/3", "4/5").tolist())))
    policy = case.draw("π", policies(mdp))
    floats, best, own = mdp.as_float(), solve(mdp), evaluate(mdp, policy)
    certified("value iteration", planners.value_iteration(floats), best)
    certified("policy evaluation", planners.policy_evaluation(floats, policy), own)
    steps = evaluate(with_rewards(mdp, lambda *_: 1), policy).values.max()
    for name, found, truth, factor in (
        ("solve", solve(floats), best, 1 / (1 - mdp.gamma)),
        ("a last sweep", planners.value_iteration(floats, initial=best.values), best, 1 / (1 - mdp.gamma)),
        ("evaluate", evaluate(floats, policy), own, steps * int((policy > 0).sum(axis=1).max())),
    ):
        certified(name, found, truth)
        allows_for_rounding(name, found, factor)


asynchronous = Claim(
    "asynchronous-value-iteration",
    TOPIC,
    "Backups in place, in any order, leave an error of at most γᵏ‖Q₀ − Q*‖ after k rounds.",
    {"coverage": "A round backs up every pair at least once."},
    "A backup puts its entry within γ times the current error, and that error never rises. So after a round every "
    "entry is within γ times the error at its start.",
)


@asynchronous.for_all("exact")
def sweeps_in_place(case: Case) -> None:
    mdp = case.draw("MDP", mdps(ragged=True))
    values, policy = case.draw("V", v_tables(mdp)), case.draw("π", st.none() | policies(mdp))
    order = case.draw("order", st.none() | st.permutations(range(mdp.n_states)))
    expected = values.copy()
    for state in order or range(mdp.n_states):
        expected[state] = bellman.v_from_q(mdp, bellman.q_from_v(mdp, expected), policy)[state]
    equal("the sweep", bellman.sweep_in_place(mdp, values, policy, order), "one backup after another", expected)


@asynchronous.for_all("exact")
def each_round_contracts(case: Case, operator: Operator) -> None:
    mdp = case.draw("MDP", mdps(max_actions=2))
    q, best = case.draw("Q₀", q_tables(mdp)).copy(), case.note("Q*", solve(mdp).q)
    first = norm(q - best)
    for k, pairs in enumerate(case.draw("rounds of (s, a)", rounds(mdp, case.assumes("coverage"))), 1):
        for pair in pairs:
            q[pair] = operator(mdp, q)[pair]
        at_most(f"the error after round {k}", norm(q - best), "γᵏ‖Q₀ − Q*‖", mdp.gamma**k * first)


asynchronous.fails_without(
    "coverage",
    "A pair that is skipped keeps its error.",
    {"MDP": bandit(0, 1), "Q₀": table([0, 0]), "rounds of (s, a)": [[(0, 0)]]},
)

greedy = Claim(
    "greedy-needs-q-not-v",
    TOPIC,
    "A policy is optimal exactly when all its actions are greedy in Q*. V* alone does not tell which those are.",
    DISCOUNT | {"action-values": "The action is chosen from Q*, or from V* together with the model."},
    "π is greedy in Q* exactly when T^πV* = V*, and T^π has V^π as its only fixed point.",
)


@greedy.for_all("exact")
def greedy_means_optimal(case: Case) -> None:
    mdp = case.draw("MDP", mdps(gamma=gammas(case), rewards=st.integers(-1, 1), ragged=True))
    best, policy = solved(mdp), case.draw("π", policies(mdp, deterministic=True))
    case.note("Q*", best.q)
    if best.optimal[policy > 0].all():
        equal("π is greedy in Q*, but V^π", evaluate(mdp, policy).values, "V*", best.values)
    elif mdp.gamma < 1:
        require((evaluate(mdp, policy).values != best.values).any(), "π is not greedy in Q*, and yet optimal")
    for name, chosen in (("solve's policy", best.policy), ("a greedy policy", bellman.greedy_policy(mdp, best.q))):
        equal(f"the value of {name}", evaluate(mdp, chosen).values, "V*", best.values)


greedy.fails_without(
    "discount",
    "At γ = 1, waiting costs nothing and is as greedy as collecting the reward; but waiting for ever earns 0.",
    {"MDP": deterministic(1, [(0, 0), (None, 1)]), "π": table([1, 0])},
)


@greedy.for_all("exact")
def values_do_not_name_the_action(case: Case) -> None:
    rewards = case.draw("rewards of one bandit", st.lists(st.integers(0, 99), min_size=2, max_size=3))
    others = case.draw("rewards of another", st.permutations(rewards))
    one, other = solve(bandit(*rewards)), solve(bandit(*others))
    name, known = unless_dropped(case, "action-values", ("Q*", "q"), ("V*", "values"))
    if (getattr(one, known) == getattr(other, known)).all():
        shared = show(getattr(one, known))
        require((one.optimal & other.optimal).any(), f"both have {name} = {shared}, but no action is best in both")


greedy.fails_without(
    "action-values",
    "Two bandits with their rewards swapped have the same V*.",
    {"rewards of one bandit": [1, 0], "rewards of another": [0, 1]},
)

loss = Claim(
    "greedy-policy-loss",
    TOPIC,
    "A policy greedy in Q loses at most 2‖Q − Q*‖/(1−γ). It is optimal if 2‖Q − Q*‖ is below every positive gap "
    "V*(s) − Q*(s,a).",
    {"strict": "Twice the error is strictly below the smallest gap (for optimality only)."},
    "The chosen action looks at least as good as the best one, and each is misjudged by at most the error. So its gap "
    "is at most twice the error, and the loss is the discounted sum of the gaps met.",
)


@loss.for_all("exact")
def loss_is_bounded(case: Case) -> None:
    mdp = case.draw("MDP", mdps(max_states=unless_dropped(case, "strict", 3, 1), min_actions=2))
    best = solve(mdp)
    gap: Number = case.note("smallest gap", min((best.values[:, None] - best.q)[~best.optimal], default=Fraction(1)))
    near_gap = q_tables(mdp, -1, 1) | q_tables(mdp, -3, 3).map(lambda units: units / 4) | q_tables(mdp)
    error = case.draw("Q − Q*, in units of half that gap", near_gap) * gap / 2
    q = case.note("Q", best.q + error)
    lost = best.values - evaluate(mdp, bellman.greedy_policy(mdp, q)).values
    at_most("the loss", lost, "2‖Q − Q*‖/(1−γ)", 2 * norm(error) / (1 - mdp.gamma))
    if 2 * norm(error) < gap or (2 * norm(error) == gap and not case.assumes("strict")):
        equal("the loss", lost, "0", 0)
    near = bellman.greedy_actions(mdp, q, 2 * norm(error))
    require(near[best.optimal].all(), "an optimal action is not within 2‖Q − Q*‖ of the best in Q")


loss.fails_without(
    "strict",
    "With an error of exactly half the gap the two actions tie, and the worse one loses the whole bound, 4.",
    {"MDP": bandit(0, 2, gamma=HALF), "Q − Q*, in units of half that gap": table([1, -1])},
)

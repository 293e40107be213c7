"""Policy iteration, finite horizons, and planning without a discount."""

import itertools
import math
from contextlib import suppress
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from ...algorithms import bellman, models, planners
from ...algorithms.errors import InputError
from ...algorithms.mdp import MDP
from ...algorithms.rules import Number
from ...algorithms.solution import rounding_error
from ...algorithms.solver import evaluate, solve, solve_horizon
from ..case import Case, Violation, at_most, equal, norm, require
from ..claim import Claim
from ..strategies import discounts, mdps, policies
from ..toolkit import HALF, bandit, deterministic, episodic_mdps, plans, table, unless_dropped
from .planning import TOPIC, allows_for_rounding, certified

improvement = Claim(
    "policy-improvement",
    TOPIC,
    "A policy greedy in Q^π is nowhere worse than π, and somewhere better unless π is optimal. So policy iteration "
    "ends, at an optimal policy.",
    {"own-values": "The new policy is greedy in the action values of the old one."},
    "T^π′V^π = TV^π ≥ V^π, and applying the monotone T^π′ again and again gives V^π′ ≥ V^π. Equality means "
    "TV^π = V^π. There are finitely many policies, and none recurs if actions change only for a strict gain.",
)


@improvement.for_all("exact")
def greedy_step_improves(case: Case) -> None:
    mdp = case.draw("MDP", mdps(min_actions=2, rewards=st.integers(-1, 1), ragged=True))
    policy = case.draw("π", policies(mdp, deterministic=True)).argmax(axis=1)
    old, best = evaluate(mdp, policy), solve(mdp)
    q = unless_dropped(case, "own-values", old.q, mdp.expected_reward)
    better = case.note("π′", planners.improve(mdp, policy, q))
    new = evaluate(mdp, better)
    at_most("V^π", old.values, "V^π′", new.values)
    kept = bellman.greedy_actions(mdp, q)[np.arange(mdp.n_states), policy] | mdp.terminal
    require((kept == (better == policy)).all(), "an action should change exactly when another is strictly better")
    optimal = (old.values == best.values).all()
    require(optimal == (better == policy).all(), "the policy should change exactly when it is not optimal")
    require(optimal or (new.values != old.values).any(), "π is not optimal, and π′ is no better")
    for lookahead in (0, 2):
        found = planners.policy_iteration(mdp, policy=policy, lookahead=lookahead)
        equal("the result of policy iteration", found.values, "V*", best.values)
        require(optimal == (found.iterations == 1), "one evaluation should be enough exactly when π is optimal")


improvement.fails_without(
    "own-values",
    "Greed for the next reward gives up a larger one later.",
    {"MDP": deterministic(HALF, [(1, 0), (None, 1)], [(None, 4)]), "π": table([1, 0], [1, 0])},
)


horizon = Claim(
    "backward-induction",
    TOPIC,
    "TᴴV₀, with V₀ = 0, is the best expected return over H steps, and (T^π)ᴴV₀ is that of π. This holds at γ = 1 too.",
    {"steps-left": "The action may depend on the number of steps that are left."},
    "By induction on H: the best first action is the one whose reward, plus the discounted best of H − 1 steps, is "
    "largest on average.",
)


def expectimax(mdp: MDP, state: int, steps: int, policy: np.ndarray | None) -> Number:
    """The return over the whole tree of outcomes, computed without the operators."""
    if not steps or mdp.terminal[state]:
        return Fraction(0)
    offered = np.flatnonzero(mdp.available[state]).tolist()
    returns = [
        sum(p * (r if ends else r + mdp.gamma * expectimax(mdp, to, steps - 1, policy)) for p, to, r, ends in outcomes)
        for outcomes in (mdp.outcomes(state, action) for action in offered)
    ]
    return max(returns) if policy is None else np.dot(policy[state, offered], returns)


@horizon.for_all("exact")
def sweeps_equal_the_tree(case: Case) -> None:
    mdp = case.draw("MDP", mdps(max_actions=2, gamma=st.just(Fraction(1)) | discounts(), ragged=True))
    steps, policy = case.draw("H", st.integers(1, 3)), case.draw("π", st.none() | policies(mdp))
    found = solve_horizon(mdp, steps, policy)
    tree = [expectimax(mdp, state, steps, policy) for state in range(mdp.n_states)]
    equal("the values", found.values, "the returns over the tree", tree)
    equal("the values from Q", bellman.v_from_q(mdp, found.q, policy), "the returns over the tree", tree)
    equal("the error bound of an exact solution", found.error_bound, "0", 0)
    floats = solve_horizon(mdp.as_float(), steps, policy)
    certified("backward induction in floats", floats, found)
    tables = [np.zeros(mdp.n_states), *(solve_horizon(floats.mdp, k, policy).values for k in range(1, steps))]
    roundings = sum(mdp.gamma**k * rounding_error(floats.mdp, values) for k, values in enumerate(reversed(tables)))
    due = roundings * (1 if policy is None else mdp.n_actions)
    require(
        math.isclose(floats.error_bound, due), f"its bound is {floats.error_bound:g}, where rounding calls for {due:g}"
    )


@horizon.computed
def long_horizons_sum_the_series(case: Case) -> None:
    for mdp, steps, total in ((bandit(1, gamma=HALF), 300, 2 - HALF**299), (bandit(1, gamma=1), 2000, 2000)):
        equal(f"the total of {steps} steps", solve_horizon(mdp, steps).values, "Σ γᵏ", total)
    swept = planners.policy_evaluation(mdp=bandit(1, gamma=HALF), policy=[0], tol=0, max_sweeps=300)
    equal("the table after 300 sweeps from 0", swept.values, "Σ γᵏ", 2 - HALF**299)


@horizon.for_all("exact")
def some_plan_attains_it(case: Case) -> None:
    mdp = case.draw("MDP", mdps(max_states=2, min_actions=2, max_actions=2, max_outcomes=1, gamma=st.just(1)))
    steps = case.draw("H", st.integers(2, 3))
    if case.assumes("steps-left"):
        earned = mdp.zeros(mdp.n_states)
        for left in range(1, steps + 1):
            earned = bellman.policy_v(mdp, solve_horizon(mdp, left).policy, earned)
    else:
        earned = np.max([solve_horizon(mdp, steps, plan).values for plan in plans(mdp)], axis=0)
    equal("the most that a plan earns", earned, "TᴴV₀", solve_horizon(mdp, steps).values)


horizon.fails_without(
    "steps-left",
    "It is best to take the small reward until the last step, and only then the large one that ends the episode.",
    {"MDP": deterministic(1, [(0, 1), (None, 2)]), "H": 2},
)


undiscounted = Claim(
    "undiscounted-optimum",
    TOPIC,
    "At γ = 1, V* is the largest total reward of any deterministic policy, and one policy attains it in all states.",
    {"finite-totals": "Only steps that end the episode pay more than 0, and every state can end it or rest for free."},
    "Totals are bounded above, and some policy has finite ones. Policy iteration from a policy that rests wherever "
    "it can only raises values, and changes an action only for a strict gain, so it never closes a new loop.",
)


@undiscounted.for_all("exact")
def optimum_is_attained(case: Case) -> None:
    mdp = case.draw("MDP", episodic_mdps(finite=case.assumes("finite-totals")))
    try:
        best = solve(mdp)
    except InputError as refusal:
        raise Violation(f"there is no V*: {refusal}") from None
    equal("TV*", bellman.optimality_v(mdp, best.values), "V*", best.values)
    equal("the total of solve's policy", evaluate(mdp, best.policy).values, "V*", best.values)
    policy = case.draw("π", policies(mdp, deterministic=True))
    try:
        total = evaluate(mdp, policy)
    except InputError:  # it pays a cost for ever
        total = None
    if total:
        equal("T^πV^π", bellman.policy_v(mdp, policy, total.values), "V^π", total.values)
        at_most("the total of π", total.values, "V*", best.values)
        equal("policy iteration from π", planners.policy_iteration(mdp, policy).values, "V*", best.values)
        certified("evaluate in floats", evaluate(mdp.as_float(), policy), total)
    certified("solve in floats", solve(mdp.as_float()), best)
    certified("a last sweep in floats", planners.value_iteration(mdp.as_float(), initial=best.values), best)
    equal("the evaluations from an optimal policy", planners.policy_iteration(mdp, best.policy).iterations, "1", 1)
    swept = planners.value_iteration(mdp, HALF, max_sweeps=case.draw("most sweeps", st.integers(1, 4)))
    require(swept.converged == (swept.error_bound <= HALF), "value iteration should say whether it converged")
    equal("value iteration's bound", swept.error_bound, "its error", np.abs(swept.values - best.values).max())
    if swept.converged:
        equal("the total of value iteration's policy", evaluate(mdp, swept.policy).values, "V*", best.values)


undiscounted.fails_without("finite-totals", "A self-loop that pays 1 has no total.", {"MDP": bandit(1, gamma=1)})


@undiscounted.for_all("exact")
def swinging_totals_are_refused(case: Case) -> None:
    """A loop that gains x and loses it again has no total. That matters if its running total passes every exit's."""
    x, toll = case.draw("x", st.integers(1, 2)), case.draw("toll on the way back", st.integers(0, 1))
    first, second = case.draw("rewards for leaving", st.tuples(st.integers(-1, 3), st.integers(-2, 1)))
    moves = [(1, x), (None, first)], [(0, -x - toll), (None, second)], [(2, -1), (None, -3)], [(None, -1)]
    unit = case.draw("unit of reward", st.builds(Fraction, st.integers(1, 40), st.sampled_from([1, 7, 10])))
    mdp = case.note("MDP", deterministic(1, *([(to, unit * r) for to, r in state] for state in moves)))
    totals = unit * table(max(first, x + second), max(second, first - x - toll), -3, -1)
    for model in (mdp, mdp.as_float()):
        try:
            equal("V*", solve(model).values, "the best total of an episode that ends", totals)
        except InputError:
            require(not toll and totals[1] < 0, "the model was refused, though no loop passes the best exit")
        else:
            require(toll or totals[1] >= 0, "the model was solved, though looping keeps passing the best exit")


@undiscounted.computed
def rounding_does_not_hide_a_swinging_loop(case: Case) -> None:
    """In floats these gains and losses cancel only nearly, and the model is too large for fractions to settle it."""
    padding = [(3, 0, 3, 2.0**-11, 0.0, True)] * 2**11
    for x, y, leave in itertools.product((0.1, 0.7), (0.2, 1 / 3, 0.6), (0.0, 0.05)):
        rows = [(0, 0, 1, 1, x), (1, 0, 2, 1, y), (2, 0, 0, 1, -x - y), (0, 1, 0, 1, leave, True)]
        with suppress(InputError):
            solve(MDP.from_outcomes(rows + padding, 1))
            raise Violation(f"a loop that pays {x:g}, {y:g} and {-x - y:g} keeps passing {leave:g}, but was solved")


@undiscounted.computed
def a_long_walk_is_a_fair_game(case: Case) -> None:
    """The gambler's ruin, at a size that would be swept if it had a discount."""
    n = 700
    found = solve(models.random_walk(n).as_float())
    error = norm(table(*found.values[:n]) - table(*range(1, n + 1)) / (n + 1))
    require(found.converged, "solve certifies no answer")
    at_most("the distance from V(s) = s/(n+1)", error, "its bound", Fraction(found.error_bound))


@undiscounted.computed
def floating_point_bounds_grow_with_the_episode(case: Case) -> None:
    """Without a contraction, a bound needs two roundings for each step of the longest optimal episode.

    A loop whose cost is lost in rounding defeats that argument. Then fractions settle it, at one rounding a step.
    """
    waiting = deterministic(1, [(1, 0)], [(0, 0), (2, -1)], [(2, 0), (None, 7)], [(3, 0), (4, -9)], [(0, -8)])
    nearly_free = deterministic(1, [(0, Fraction(-1, 10**18)), (1, 2)], [(None, Fraction(1, 3))])
    for mdp, roundings in ((models.gridworld_4x4(), 2 * 3), (waiting, 2 * 3), (nearly_free, 2)):
        found = solve(case.note("MDP", mdp).as_float())
        certified("solve in floats", found, solve(mdp))
        allows_for_rounding("solve in floats", found, Fraction(roundings))


@undiscounted.computed
def value_iteration_does_not_wait_for_ever(case: Case) -> None:
    mdp = deterministic(1, [(0, 0), (None, 1)])  # waiting is greedy in Q* too
    for tol in (0, HALF):
        equal(
            "the total of its policy", evaluate(mdp, planners.value_iteration(mdp=mdp, tol=tol).policy).values, "V*", 1
        )
    stuck = planners.value_iteration(mdp, initial=table(5))
    require(not stuck.converged and stuck.policy[0] == 0, "from above V* it stays put, and must say so")

"""What a planner can prove about inexact values, and how it acts on them.

Real rounding is far below its bound, so a wrong bound seldom shows in a planner's own answer. These checks give the
bounds tables that are far from right, and numbers so large that rounding counts.
"""

import math
import warnings
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from ...algorithms import bellman, episodic, planners
from ...algorithms.errors import InputError
from ...algorithms.mdp import MDP
from ...algorithms.rules import Number
from ...algorithms.solution import rounding_error
from ...algorithms.solver import evaluate, solve
from ..case import Case, Violation, at_most, equal, norm, require
from ..claim import Claim
from ..strategies import arrays, mdps, policies, q_tables, v_tables
from ..toolkit import HALF, bandit, deterministic, episodic_mdps, table, unless_dropped, with_rewards

TOPIC = "Planning with inexact values"

evaluation = Claim(
    "evaluation-error-bound",
    TOPIC,
    "If a table N ≥ 0 falls in each step, N − γP^πN ≥ f > 0, then any V has ‖V − V^π‖ ≤ ‖T^πV − V‖·‖N‖/f. This holds "
    "at γ = 1 too.",
    {"fall": "N is divided by its least fall f, and not trusted to be the length of an episode."},
    "V^π − V = Σ (γP^π)ᵏ(T^πV − V), and the matrices are non-negative. Applied to f ≤ N − γP^πN the same sum "
    "telescopes, to at most N.",
)


def from_residual(residual: Number, steps: np.ndarray, fall: Number) -> Number:
    return residual * norm(steps) / fall if fall > 0 else math.inf


@evaluation.for_all("exact")
def any_tables_give_a_bound(case: Case) -> None:
    mdp = case.draw("MDP", mdps(ragged=True))
    policy, values = case.draw("π", policies(mdp)), case.draw("V", v_tables(mdp))
    steps = case.draw("N", v_tables(mdp, 0, 4))
    residual = norm(bellman.policy_v(mdp, policy, values) - values)
    fall = (steps - bellman.policy_v(with_rewards(mdp, lambda *_: 0), policy, steps))[~mdp.terminal].min()
    due = from_residual(residual, steps, unless_dropped(case, "fall", fall, 1))
    at_most("the error", norm(values - evaluate(mdp, policy).values), "the bound", due)

    floats = mdp.as_float()
    scaled = steps * case.draw("a scale for N, which cancels", st.sampled_from([1, HALF**60]))
    chain = planners.chain_of(floats, policy)
    found = planners.evaluation_bound(floats, chain, values.astype(float), scaled.astype(float))
    # Each quantity is off by at most its allowance, and the allowance is then added.
    most_residual = residual + 2 * mdp.n_actions * rounding_error(floats, values)
    least_fall = fall - 2 * mdp.n_actions * rounding_error(floats, steps, reward=0)
    most = from_residual(most_residual, steps, least_fall)
    require(due <= found <= most, f"in floats the bound is {found:g}, not from {float(due):g} to {float(most):g}")


evaluation.fails_without(
    "fall",
    "A self-loop that pays 1 at γ = ½: V = 0 has a residual of 1 and an error of 2, which N = 1 would put at 1.",
    {"MDP": bandit(1, gamma=HALF), "π": table([1]), "V": table(0), "N": table(1)},
)


@evaluation.computed
def rounding_eats_the_fall_of_a_long_episode(case: Case) -> None:
    """An episode of 2ᵏ steps on average, in numbers that floats hold exactly. Past some k nothing can be certified."""
    for policy, mixed in (([1.0, 0, 0], 1), ([0.5, 0.25, 0.25], 3)):
        for k in (2, 44, 46, 47, 48, 49, 50):
            outcomes = (0, 1 - 2.0**-k, 1.0, False), (0, 2.0**-k, 1.0, True)
            mdp = MDP.from_outcomes([(0, action, *outcome) for action in range(3) for outcome in outcomes], 1)
            steps = np.array([2.0**k])
            found = planners.evaluation_bound(mdp, planners.chain_of(mdp, [policy]), steps / 2, steps)
            residual = HALF + mixed * rounding_error(mdp, steps / 2)
            due = from_residual(residual, steps, 1 - mixed * rounding_error(mdp, steps, reward=0))
            require(math.isclose(found, due), f"at k = {k} the bound is {found:g}, where rounding calls for {due:g}")


@evaluation.computed
def what_is_not_certified_is_not_claimed(case: Case) -> None:
    mdp = bandit(Fraction(1, 3), gamma=1 - HALF**20)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", RuntimeWarning)
        found = solve(mdp.as_float())
        require(found.error_bound > 1e-6 and not found.converged, "solve claims 10⁻⁶ at a γ that does not allow it")
        require(solve(mdp.as_float(), found.error_bound).converged, "solve does not claim the bound that it has")
    require([warning.filename for warning in warned] == [__file__], "solve should warn its caller, once")
    at_most("its error", norm(table(*found.values) - solve(mdp).values), "its bound", Fraction(found.error_bound))
    for tol in (0, -0.5):
        with suppress(InputError):
            solve(mdp.as_float(), tol)
            raise Violation(f"solve took on a tolerance of {tol}, which no allowance for rounding can meet")


ceiling = Claim(
    "undiscounted-upper-bound",
    TOPIC,
    "At γ = 1 with finite totals, V* ≤ U for any U with TU ≤ U. The optimal values when each step outside a free loop "
    "pays 2η more are such a U, with η to spare for rounding.",
    {"rest": "U is at least 0 on each loop without rewards."},
    "By induction U(s₀) is at least the expected total of n steps plus U(Sₙ). An optimal policy ends or comes to rest "
    "on a free loop, where that last term is not negative.",
)


@ceiling.for_all("exact")
def a_table_above_its_backup_is_above_the_optimum(case: Case) -> None:
    mdp = case.draw("MDP", episodic_mdps(max_states=2))
    upper, resting = case.draw("U", v_tables(mdp, -2, 4)), episodic.free_loops(mdp)[0].any(axis=1)
    if case.assumes("rest"):
        upper = np.where(resting, np.maximum(upper, 0), upper)
    if (bellman.optimality_v(mdp, upper) <= upper).all():
        at_most("V*", solve(mdp).values, "U", upper)


ceiling.fails_without(
    "rest",
    "A self-loop without reward backs U = −1 up to itself, but is worth 0.",
    {"MDP": bandit(0, gamma=1), "U": table(-1)},
)


@ceiling.for_all("exact")
def any_policy_leads_to_the_same_ceiling(case: Case) -> None:
    """A loop here costs over 1/100 a step on average, or nothing, so paying 2η more leaves all totals finite."""
    mdp, unit = case.draw("MDP", episodic_mdps()), Fraction(7, 30_000)
    policy, idle = case.draw("π", policies(mdp, deterministic=True)).argmax(axis=1), episodic.free_loops(mdp)[0]
    try:
        own = replace(evaluate(mdp.as_float(), policy), chosen=policy)
    except InputError:  # it pays a cost for ever
        own = solve(mdp.as_float())
    upper = solve(with_rewards(mdp, lambda s, a, outcome: outcome.reward + (0 if idle[s, a] else 2 * unit))).values
    equal("the headroom", planners.headroom(own, float(unit)), "‖U − V^π‖", norm(upper - own.values))
    at_most("‖V* − V^π‖", norm(solve(mdp).values - own.values), "its bound", planners.optimality_bound(own))


@ceiling.computed
def without_a_ceiling_fractions_give_the_loss(case: Case) -> None:
    """A loop whose cost is below η gains for ever once it is paid 2η more, so there is no such U."""
    mdp = deterministic(1, [(0, Fraction(-1, 10**18)), (None, 3), (None, 7)]).as_float()
    own = replace(evaluate(mdp, [1]), chosen=np.array([1]))
    equal("the bound for leaving with 3", planners.optimality_bound(own), "its loss", 4)


@ceiling.for_all("exact")
def the_inequality_is_checked_with_room_for_rounding(case: Case) -> None:
    """Quarters up to 2⁴⁹ are exact in floats, but the allowance for rounding there is ¾."""
    quarters = st.integers(-2, 4).map(lambda k: Fraction(k, 4))
    mdp = case.draw("MDP", mdps(max_states=2, max_outcomes=1, gamma=st.just(1), rewards=quarters, terminating=False))
    upper = case.draw("U, in units of η", v_tables(mdp, 0, 2).map(lambda units: units / 4))
    idle = case.draw("free pairs", arrays(mdp.shape, -1, 1)) > 0
    for level in (0, 2**47, 2**48, 2**49):
        gains = (bellman.q_from_v(mdp, upper + level) - (upper + level)[:, None])[~idle]
        for model in (mdp, mdp.as_float()):
            values = bellman.as_table(model, upper + level, upper.shape)
            sure = all(gain + rounding_error(model, values) < 1 for gain in gains)
            wrong = f"U + {level} is {'refused' if sure else 'accepted'} in {model}"
            require(planners.gains_under_one(model, values, idle) == sure, wrong)


safe_change = Claim(
    "improvement-despite-error",
    TOPIC,
    "If Q is within e of Q^π, changing an action only where Q shows a gain above 2e makes no state worse, and each "
    "change makes its state better. So such changes never lead back to a policy.",
    {"twice": "The margin is twice the error, since both actions may be misjudged."},
    "Each of the two entries is off by at most e, so the true gain is above 0, and policy improvement applies.",
)


@safe_change.for_all("exact")
def changes_are_true_gains(case: Case) -> None:
    mdp = case.draw("MDP", mdps(max_states=2, min_actions=2, rewards=st.integers(-1, 1)))
    policy = case.draw("π", policies(mdp, deterministic=True)).argmax(axis=1)
    old, error = evaluate(mdp, policy), case.draw("Q − Q^π", q_tables(mdp, -2, 2))
    better = planners.improve(mdp, policy, old.q + error, unless_dropped(case, "twice", 2, 1) * norm(error))
    new = evaluate(mdp, case.note("π′", better))
    at_most("V^π", old.values, "V^π′", new.values)
    require((new.values > old.values)[better != policy].all(), "an action was changed for no gain")


safe_change.fails_without(
    "twice",
    "One action looks 2 worse than it is and the other 2 better, so a loss of 1 looks like a gain of 3.",
    {"MDP": bandit(1, 0), "π": table([1, 0]), "Q − Q^π": table([-2, 2])},
)


def detour(gamma: Number, gain: float) -> MDP:
    """State 0 can leave with 1, or go on to state 1, where action 1 is worth `gain` more and action 0 nothing."""
    rows = [(0, 0, 0, 1.0, 1.0, True), (0, 1, 1, 1.0, 0.0), (1, 0, 0, 1.0, 0.0, True)]
    return MDP.from_outcomes([*rows, (1, 1, 0, 1.0, (1 + gain) / gamma, True)], gamma)


@safe_change.computed
def policy_iteration_keeps_to_that_margin(case: Case) -> None:
    """e is the rounding of a backup, with the solver's error at γ = 1, and one more rounding after a further sweep."""
    for gamma in (0.5, 1):
        level = evaluate(detour(gamma, 0), [0, 1])
        error = rounding_error(level.mdp, level.values) + (level.error_bound if gamma == 1 else 0)
        first = evaluate(level.mdp, [0, 0])
        ahead = rounding_error(first.mdp, first.values) + (first.error_bound if gamma == 1 else 0)
        ahead += rounding_error(level.mdp, level.q)
        for share in (Fraction(7, 8), Fraction(9, 8)):
            found = planners.policy_iteration(detour(gamma, 2 * error * share), [0, 1])
            require((found.policy[0] == 1) == (share > 1), f"at γ = {gamma} a gain of {share} of 2e is misjudged")
            found = planners.policy_iteration(detour(gamma, 2 * ahead * share), [0, 0], lookahead=1)
            require((found.iterations == 2) == (share > 1), f"looking ahead, a gain of {share} of 2e is misjudged")

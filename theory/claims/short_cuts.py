"""Why `solve` needs few evaluations: spans that fall with mixing, shortest paths, and looking ahead."""

import math
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from ...algorithms import bellman, models, planners, solver
from ...algorithms.mdp import MDP
from ...algorithms.solver import evaluate, solve
from ..case import Case, at_most, equal, norm, require
from ..claim import Claim
from ..strategies import mdps, v_tables
from ..toolkit import HALF, bandit, deterministic, table
from .planning import TOPIC, certified

span = Claim(
    "span-bounds-optimum",
    TOPIC,
    "With d = TV − V, both V* and the value of a policy greedy for V lie between TV + γ/(1−γ)·min d and "
    "TV + γ/(1−γ)·max d. So it is the span of d that must be small, and not its size.",
    {"ends": "If an episode can end, 0 counts among the entries of d."},
    "T is monotone and multiplies a constant by γ, so the k-th later change lies between γᵏ·min d and γᵏ·max d. Sum "
    "these. The same holds for the greedy policy's operator, whose first change is also d.",
)


@span.for_all("exact")
def changes_bracket_the_optimum(case: Case) -> None:
    mdp = case.draw("MDP", mdps())
    values = case.draw("V", v_tables(mdp))
    swept, reach = bellman.optimality_v(mdp, values), mdp.gamma / (1 - mdp.gamma)
    changes = [*(swept - values), *([0] if mdp.terminated.any() and case.assumes("ends") else [])]
    greedy = evaluate(mdp, bellman.greedy_policy(mdp, bellman.q_from_v(mdp, values)))
    at_most("the lower bound", swept + reach * min(changes), "the greedy policy's value", greedy.values)
    at_most("V*", solve(mdp).values, "the upper bound", swept + reach * max(changes))


span.fails_without(
    "ends",
    "One step pays 1 and ends. From V = 0 the change is 1 everywhere, but it never comes again.",
    {"MDP": deterministic(HALF, [(None, 1)]), "V": table(0)},
)


@span.for_all("exact")
def a_settled_policy_loses_little(case: Case) -> None:
    mdp = case.draw("MDP", mdps(min_actions=2, terminating=False))
    if (policy := solver.settled_policy(mdp)) is None:
        require(mdp.gamma**4 > Fraction(1, 4), "four sweeps must cut the span by γ⁴ at least")
    else:
        most = mdp.gamma / (1 - mdp.gamma) * np.ptp(mdp.expected_reward.max(axis=1)) / 16
        at_most("its loss", solve(mdp).values - evaluate(mdp, policy).values, "that of a sixteenth of the span", most)


@span.computed
def the_span_falls_at_the_rate_of_mixing(case: Case) -> None:
    """Two states that swap with probability p: each sweep multiplies the span by exactly γ(1 − 2p)."""
    for gamma, p in (("0.7", 0), ("0.72", 0), ("0.99", Fraction(3, 20)), ("0.99", Fraction(7, 50))):
        rows = [(s, 0, to, 1 - p if to == s else p, 5 + 3 * s) for s in range(2) for to in range(2)]
        mdp = case.note("MDP", MDP.from_outcomes(rows, gamma))
        quick = (mdp.gamma * (1 - 2 * p)) ** 4 <= Fraction(1, 4)
        require((solver.settled_policy(mdp) is not None) == quick, "sweeps should go on just if four cut the span to ¼")


@span.in_runs("pathwise")
def compiled_sweeps_stop_inside_the_bracket(case: Case) -> None:
    """The solver of large models, against the linear equations."""
    mdp = models.random_mdp(3200, 2, 3, case.seed)
    found, truth = solve(mdp, 1e-3), planners.policy_iteration(mdp, solve(mdp).policy)
    at_most("its error", norm(found.values - truth.values), "its bound", found.error_bound + truth.error_bound)
    at_most("its bound", found.error_bound, "the tolerance", 1e-3)
    limit = solver.solve_epsilon_greedy(mdp, 0).values  # with no exploring, that is V* too
    at_most("the error at the usual tolerance", norm(limit - truth.values), "10⁻⁶", 1e-6)


@span.computed
def sweeps_are_only_for_discounted_floats(case: Case) -> None:
    """The bracket is never a point, and at γ = 1 it has no ends: no few sweeps show that waiting costs for ever."""
    fair = bandit([1, 0] * 2000, gamma=Fraction(1, 3))
    require(solve(fair).values[0] == Fraction(3, 4), "an exact model of 4,000 outcomes has an inexact value")
    waiting = deterministic(1, *([(s, -1), (None, -50)] for s in range(20)))
    equal("V*", solve(waiting.as_float()).values, "the cost of leaving at once", -50)


news = Claim(
    "policy-iteration-spreads-news",
    TOPIC,
    "Along a corridor of n states that pays only at its end, policy iteration from the wrong policy takes n + 1 "
    "evaluations. With k sweeps after each it takes ⌈n/(k+1)⌉ + 1, and from a policy that heads for the reward, one.",
    {"ties-stay": "An action changes only for a strict gain."},
    "Only the state next to those already worth something sees a gain, so each improvement turns one state. One last "
    "evaluation shows no gain. With one reward and sure moves, a shortest path to it is optimal.",
)


@news.for_all("exact")
def each_improvement_turns_one_state(case: Case) -> None:
    n, sweeps = case.draw("n", st.integers(1, 9)), case.draw("k", st.integers(0, 3))
    back = case.draw("the action that leads back", st.integers(0, 1))
    moves = ([(max(s - 1, 0), 0), (s + 1, 0) if s < n - 1 else (None, 1)] for s in range(n))
    mdp, wrong = deterministic(HALF, *(pair[::-1] if back else pair for pair in moves)), np.full(n, back)
    if not case.assumes("ties-stay"):
        q = evaluate(mdp, wrong).q
        equal("the states that turn if a tie is enough", (q[:, 1 - back] >= q[:, back]).sum(), "1", 1)
    found = planners.policy_iteration(mdp=mdp, policy=wrong, **({"lookahead": sweeps} if sweeps else {}))
    equal("the evaluations", found.iterations, "⌈n/(k+1)⌉ + 1", math.ceil(n / (sweeps + 1)) + 1)


news.fails_without(
    "ties-stay",
    "Far from the reward both actions are worth 0, so a lucky tie-break turns every state at once.",
    {"n": 2, "k": 0, "the action that leads back": 0},
)


@news.computed
def a_good_guess_needs_one_evaluation(case: Case) -> None:
    """Past a dozen states `solve` starts from a guess."""
    cliff, maze, corridor = models.cliff(), models.dyna_maze(), models.corridor(20)
    for mdp, start_value in ((cliff, -13), (maze, maze.gamma**13), (corridor, corridor.gamma**19)):
        best, floats = solve(mdp), solve(mdp.as_float())
        equal("V*(start)", best.start_value, "the value of the shortest path", start_value)
        equal("TV*", bellman.optimality_v(mdp, best.values), "V*", best.values)
        certified("solve in floats", floats, best)
        equal("the evaluations", (best.iterations, floats.iterations), "1", 1)
    mixing = models.random_mdp(20, 2, 8)
    for mdp in (mixing, mixing.with_gamma(0), models.gridworld_5x5()):
        equal(f"the evaluations of {mdp}", solve(mdp).iterations, "1", 1)


@news.computed
def heading_for_the_best_reward_is_optimal_where_moves_are_sure(case: Case) -> None:
    """States 0 to 2 can reach the reward, by either action. State 3 can't, and takes what it can get."""
    moves = [(0, 0), (1, 0)], [(2, -1), (1, 0)], [(2, 0), (None, 5)], [(None, -1), (None, 1)]
    mdp = case.note("MDP", deterministic(HALF, *moves))
    equal("the value of heading for it", evaluate(mdp, solver.heading_policy(mdp)).values, "V*", solve(mdp).values)

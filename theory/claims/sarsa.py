"""SARSA: when it is Q-learning, where it goes when it is not, and exploration that fades."""

import math
from fractions import Fraction

import numpy as np
import sympy as sp
from hypothesis import strategies as st

from ...algorithms import bellman, models, rules
from ...algorithms.mdp import MDP
from ...algorithms.solver import evaluate, solve, solve_epsilon_greedy
from ..case import Case, at_most, equal, identical, norm, plausible, require
from ..claim import Claim
from ..convergence import COVERAGE, ROBBINS_MONRO, add_step_size_witnesses, certified_run, dense_mdp, learn
from ..display import show
from ..strategies import Step, discounts, mdps, numbers, policies, probabilities, q_tables, rows, step_sizes
from ..toolkit import (
    HALF,
    Rule,
    bandit,
    deterministic,
    greedy_run,
    luck,
    mean_update,
    symbol_row,
    symbols,
    table,
    unless_dropped,
    updated,
)

TOPIC = "SARSA"

same_update = Claim(
    "greedy-sarsa-same-update",
    TOPIC,
    "On the same table and step, Q-learning's new entry exceeds SARSA's by αγ·(max Q(s′,·) − Q(s′,a′)). So they are "
    "equal when a′ is greedy, however ties are broken.",
    {"greedy": "a′ is a best action in s′."},
    "Subtract the two updates: all but the next values cancel.",
)


@same_update.symbolic
def updates_differ_by_the_gap(case: Case, q_learning: Rule, sarsa: Rule) -> None:
    (q, reward, gamma, alpha), row = symbols("Q r γ α"), symbol_row("Q′")
    for action in range(len(row)):
        step = q, reward, gamma, row, action, alpha
        identical("the difference", q_learning(*step) - sarsa(*step), alpha * gamma * (sp.Max(*row) - row[action]))


@same_update.for_all("exact")
def greedy_updates_are_equal(case: Case, q_learning: Rule, sarsa: Rule) -> None:
    q, reward, gamma = case.draw("Q(s,a)", numbers()), case.draw("r", numbers()), case.draw("γ", discounts())
    row, alpha = case.draw("Q(s′,·)", rows()), case.draw("α", step_sizes())
    allowed = [action for action, value in enumerate(row) if value == max(row) or not case.assumes("greedy")]
    step = q, reward, gamma, row, case.draw("a′", st.sampled_from(allowed)), alpha
    equal("SARSA's new entry", sarsa(*step), "Q-learning's", q_learning(*step))


same_update.fails_without(
    "greedy",
    "With next values (1, 0) and the second action taken, they differ by αγ.",
    {"Q(s,a)": 0, "r": 0, "γ": HALF, "Q(s′,·)": table(1, 0), "α": HALF, "a′": 1},
)

same_run = Claim(
    "greedy-sarsa-same-run",
    TOPIC,
    "With ε = 0, the same rule for ties and the same outcomes, SARSA and Q-learning make the same run.",
    {"no-self-loops": "No transition returns at once to its own state, as bumping into a wall does."},
    "SARSA picks a′ before the update and Q-learning after it. The update changes only the row of s, so both pick "
    "from the same row unless s′ = s.",
)
# Halves of whole numbers stay exact for a dozen steps in floats too, so rounding can't break a tie differently.
_DYADIC = st.sampled_from([HALF, Fraction(1)])


@same_run.for_all("exact")
def greedy_runs_are_equal(case: Case, q_learning: Rule, sarsa: Rule) -> None:
    loops = not case.assumes("no-self-loops")
    mdp = case.draw("MDP", mdps(min_actions=2, gamma=st.just(HALF), self_loops=loops))
    run = mdp, case.draw("Q₀", q_tables(mdp)), case.draw("α", _DYADIC), case.draw("outcomes", luck(12))
    both = zip(greedy_run(sarsa, *run, commits=True), greedy_run(q_learning, *run), strict=True)
    for t, ((step, q), (other_step, other)) in enumerate(both, 1):
        equal(f"SARSA's table after step {t}", q, "Q-learning's", other)
        equal(f"SARSA's action at step {t}", step.action, "Q-learning's", other_step.action)


same_run.fails_without(
    "no-self-loops",
    "Equal updates need not give equal runs. After one step both hold (2, 3), but SARSA has already chosen action 0.",
    {"MDP": bandit(0, 0, gamma=HALF), "Q₀": table([4, 3]), "α": 1, "outcomes": [0, 0]},
)


@same_run.in_runs("pathwise")
def runner_makes_equal_runs(case: Case) -> None:
    moves = [(s, a, (int(s) + 1 + int(to) % 3) % 4, p, r, ends) for s, a, to, p, r, ends in dense_mdp(case.seed).rows()]
    mdp = MDP.from_outcomes(moves, 0.9, states=range(4))
    options = {"epsilon": 0, "ties": "first", "q0": 3, "steps": 1000, "seeds": 4, "seed": case.seed}
    sarsa, q_learning = learn(mdp, "sarsa", **options), learn(mdp, "q-learning", **options)
    equal("SARSA's visits", sarsa.visits, "Q-learning's", q_learning.visits)
    equal("SARSA's tables", sarsa.tables, "Q-learning's", q_learning.tables)


fixed_epsilon = Claim(
    "sarsa-fixed-epsilon-limit",
    TOPIC,
    "At a constant ε, SARSA tends not to Q* but to Q^ε ≤ Q*, the fixed point of r + γP[(1−ε)·max Q + ε·mean Q]. "
    "Expected SARSA makes the mean of SARSA's update, and has the same limit.",
    {"epsilon-greedy": "a′ is drawn ε-greedily from the learner's own table."} | ROBBINS_MONRO,
    "(1−ε)·max + ε·mean is monotone and passes constants through, so the map is a γ-contraction. It is the mean of "
    "SARSA's target, so the proof for Q-learning carries over. It lies below T, and so its fixed point is below Q*.",
)


@fixed_epsilon.symbolic
def expected_sarsa_is_the_mean(case: Case, sarsa: Rule) -> None:
    (q, reward, gamma, alpha, epsilon, p0, p1), row = symbols("Q r γ α ε p0 p1"), symbol_row("Q′")
    policy = p0, p1, 1 - p0 - p1
    mean = sum(p * sarsa(q, reward, gamma, row, action, alpha) for action, p in enumerate(policy))
    identical("Expected SARSA's update", rules.expected_sarsa(q, reward, gamma, row, policy, alpha), mean)
    due = (1 - epsilon) * sp.Max(*row) + epsilon * row.sum() / 3
    identical("the ε-greedy value", rules.epsilon_greedy_value(row, epsilon), due)


def exploring_backup(mdp: MDP, q: np.ndarray, epsilon: Fraction) -> np.ndarray:
    offered = (row[available] for row, available in zip(q, mdp.available, strict=True))
    return bellman.q_from_v(mdp, [rules.epsilon_greedy_value(row, epsilon) if len(row) else 0 for row in offered])


@fixed_epsilon.for_all("exact")
def limit_is_a_contraction_s_fixed_point(case: Case) -> None:
    mdp, epsilon = case.draw("MDP", mdps(ragged=True)), case.draw("ε", probabilities())
    limit, q = solve_epsilon_greedy(mdp, epsilon).q, case.draw("Q", q_tables(mdp))
    equal("the backup of Q^ε", exploring_backup(mdp, limit, epsilon), "Q^ε", limit)
    equal("the value of exploring", evaluate(mdp, bellman.epsilon_greedy_policy(mdp, limit, epsilon)).q, "Q^ε", limit)
    at_most("Q^ε", limit, "Q*", solve(mdp).q)
    equal("Q^ε in floats", solve_epsilon_greedy(mdp.as_float(), epsilon).q, "Q^ε", limit)
    after = norm(exploring_backup(mdp, q, epsilon) - limit)
    at_most("the distance from Q^ε after a backup", after, "γ times that before", mdp.gamma * norm(q - limit))


@fixed_epsilon.for_all("exact")
def mean_update_rests_at_the_limit(case: Case, sarsa: Rule) -> None:
    mdp, epsilon = case.draw("MDP", mdps(min_actions=2)), case.draw("ε", probabilities())
    limit = solve_epsilon_greedy(mdp, epsilon).q
    policy = np.array([rules.epsilon_greedy_probabilities(row, epsilon) for row in limit])
    policy = policy if case.assumes("epsilon-greedy") else case.draw("π", policies(mdp))
    equal("the mean update of Q^ε", mean_update(sarsa, mdp, limit, HALF, policy), "Q^ε", limit)


_TWO_ARMS = bandit(1, 0, gamma=HALF)
fixed_epsilon.fails_without(
    "epsilon-greedy",
    "Under uniform next actions SARSA learns the values of the uniform policy.",
    {"MDP": _TWO_ARMS, "ε": HALF, "π": table([HALF, HALF])},
)
add_step_size_witnesses(fixed_epsilon)


@fixed_epsilon.in_runs("pathwise")
def run_reaches_the_limit(case: Case, sarsa: Rule) -> None:
    mdp = dense_mdp(case.seed)
    certified_run(case, mdp, "sarsa", sarsa, epsilon=0.5, reference=solve_epsilon_greedy(mdp, 0.5).q)


@fixed_epsilon.witness(None, "SARSA is not “faster”. Start both at Q*, with rewards (1, 0), and explore once.")
def sarsa_is_not_faster(case: Case, q_learning: Rule, sarsa: Rule) -> str:
    best, step = solve(_TWO_ARMS).q, Step(0, 0, 1, 0, next_action=1)
    kept, gained = (norm(updated(rule, HALF, best, step) - best) for rule in (q_learning, sarsa))
    require(kept == 0 < gained, f"the errors are {kept} and {gained}")
    limit = solve_epsilon_greedy(_TWO_ARMS, HALF).q
    return f"Q-learning's error stays {kept}, SARSA's is {gained}; at ε = ½ it ends at {show(limit)}, not {show(best)}"


@fixed_epsilon.witness(None, "What SARSA can do is earn more while it explores: the cliff, at ε = 0.1.")
def sarsa_earns_more_on_the_cliff(case: Case) -> str:
    cliff = models.cliff().as_float()
    limits = solve_epsilon_greedy(cliff, 0.1).q, solve(cliff).q
    safe, bold = (evaluate(cliff, bellman.epsilon_greedy_policy(cliff, q, 0.1, 1e-9)).start_value for q in limits)
    require(safe > bold, f"the returns are {safe} and {bold}")
    return f"an episode returns {safe:.2f} at SARSA's limit and {bold:.2f} at Q-learning's"


glie = Claim(
    "sarsa-glie-converges",
    TOPIC,
    "If exploration fades, yet never stops, SARSA tends to Q* with probability 1.",
    {"greedy-in-the-limit": "ε tends to 0."} | COVERAGE | ROBBINS_MONRO,
    "SARSA's target is Q-learning's less γ·(max Q(s′,·) − Q(s′,a′)). The mean of that term is at most γε times the "
    "spread of the bounded table, so it vanishes, and the proof for Q-learning carries over.",
)


@glie.for_all("exact")
def bias_vanishes_with_epsilon(case: Case, sarsa: Rule) -> None:
    mdp, epsilon = case.draw("MDP", mdps(min_actions=2)), case.draw("ε", probabilities())
    best = case.note("Q*", solve(mdp).q)
    bias = best - mean_update(sarsa, mdp, best, Fraction(1), bellman.epsilon_greedy_policy(mdp, best, epsilon))
    at_most("the bias at Q*", np.abs(bias), "γε times the spread of Q*", mdp.gamma * epsilon * np.ptp(best))
    last = bellman.epsilon_greedy_policy(mdp, best, unless_dropped(case, "greedy-in-the-limit", 0, epsilon))
    equal("the mean update of Q*, at the last ε", mean_update(sarsa, mdp, best, HALF, last), "Q*", best)
    other = best + case.draw("Q − Q*", q_tables(mdp, -3, 3))
    moved = mean_update(sarsa, mdp, other, HALF, bellman.epsilon_greedy_policy(mdp, other, 0)) != other
    require((other == best).all() or moved.any(), f"the mean update also rests at {show(other)}")


glie.fails_without("greedy-in-the-limit", "If ε stays at ½, Q* is not at rest.", {"MDP": _TWO_ARMS, "ε": HALF})
add_step_size_witnesses(glie)


@glie.in_runs("pathwise")
def fading_run_converges(case: Case, sarsa: Rule) -> None:
    # c/n(s) is GLIE too, but reaches some pairs only about log log t times, which no run could show.
    certified_run(case, dense_mdp(case.seed), "sarsa", sarsa, epsilon="n^(-1/3)")


schedule = Claim(
    "glie-schedule",
    TOPIC,
    "ε = c/n, with 0 < c ≤ 1, fades and yet tries every action infinitely often in each state that recurs. So in an "
    "MDP whose states all lead to each other, it visits every pair infinitely often.",
    {"own-clock": "n counts the visits to the state, and not all steps."},
    "At the n-th visit each action has probability at least c/(|A|·n). That has an infinite sum, so by Borel–Cantelli "
    "the action recurs; then so does every successor. With ε = 1/t, two exploring steps in a row have a finite sum.",
)


@schedule.symbolic
def series_diverges(case: Case) -> None:
    c, n = symbols("c", positive=True), symbols("n", positive=True, integer=True)
    chance = sp.expand(1 - rules.epsilon_greedy_value([1, 0], c / n))
    identical("the chance of the other action", chance, c / (2 * n))
    require(sp.limit(c / n, n, sp.oo) == 0, "ε should fade")
    require(sp.integrate(chance.subs(n, x := symbols("x")), (x, 1, sp.oo)) == sp.oo, "its sum should diverge")


@schedule.for_all("exact")
def chance_of_never_trying_vanishes(case: Case) -> None:
    c, actions = case.draw("c", step_sizes()), case.draw("actions", st.integers(2, 4))
    waits = case.draw("steps before each visit to the state", st.lists(st.integers(1, 5), min_size=1, max_size=10))
    visits = range(1, len(waits) + 1)
    clock = unless_dropped(case, "own-clock", visits, np.cumsum(waits).tolist())
    row = [1] + [0] * (actions - 1)
    never = math.prod(1 - rules.epsilon_greedy_probabilities(row, c / n)[-1] for n in clock)
    bound = 1 / (1 + sum(c / (actions * n) for n in visits))
    at_most("the chance that an action is still untried", never, "1/(1 + Σ c/(|A|·n))", bound)


schedule.fails_without(
    "own-clock",
    "A state first met at step 2 explores too little from the start.",
    {"c": Fraction(1), "actions": 2, "steps before each visit to the state": [2]},
)

# Action a leads to state a. Staying in state 1 is best, but looks no better until it is tried, and that takes two
# exploring steps in a row.
_TWO_ROOMS = deterministic("9/10", [(0, 1), (1, 0)], [(0, 0), (1, 2)])


def never_tried(steps: int) -> float:
    """The probability that under ε = 1/t the best action of `_TWO_ROOMS` is still untried."""
    first, second = 1.0, 0.0
    for t in range(1, steps + 1):
        greedy, exploring = rules.epsilon_greedy_probabilities([1, 0], 1 / t)
        first, second = (first + second) * greedy, first * exploring
    return first + second


@schedule.in_runs("statistical")
def runs_under_a_global_clock_stop_exploring(case: Case) -> None:
    runs = learn(_TWO_ROOMS, "sarsa", epsilon="1/t", ties="first", steps=200, seeds=1000, seed=case.seed)
    plausible(
        case, "runs that never tried the best action", int((runs.visits[:, 1, 1] == 0).sum()), 1000, never_tried(200)
    )
    cycle = deterministic(0, [(1, 1), (1, 0)], [(0, 1), (0, 0)])
    runs = learn(cycle, "sarsa", epsilon="1/n", ties="first", steps=40, seeds=1000, seed=case.seed + 1)
    never = math.prod(1 - 1 / (2 * n) for n in range(1, 21))
    plausible(case, "runs that never explored in 20 visits", int((runs.visits[:, 1, 1] == 0).sum()), 1000, never)


@glie.witness("coverage", "ε = 1/t fades too fast, where the best action lies two exploring steps away.")
@schedule.witness("own-clock", "ε = 1/t is not enough, where the best action lies two exploring steps away.")
def one_over_t_is_not_enough(case: Case) -> str:
    steps = 10_000
    for_ever = never_tried(steps) - 1 / (4 * steps)  # later tries number at most Σ 1/(4t(t+1)) on average
    require(for_ever > 0, "the best action should have a chance of never being tried")
    case.note("MDP", _TWO_ROOMS)
    return f"with probability {for_ever:.3f} the best action is never tried at all"

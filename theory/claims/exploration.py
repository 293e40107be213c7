"""Exploration by chance and by bonus: what it covers, what it costs, and how it biases the values."""

import math
from fractions import Fraction

import numpy as np
import sympy as sp
from hypothesis import strategies as st

from ...algorithms import bellman, models, rules
from ...algorithms.mdp import MDP
from ...algorithms.solver import evaluate, solve, solve_horizon
from ..case import Case, at_most, equal, identical, norm, plausible, require
from ..claim import Claim
from ..convergence import certified_run, dense_mdp, learn
from ..strategies import discounts, mdps, numbers, probabilities, q_tables, rows, step_sizes
from ..toolkit import (
    HALF,
    Rule,
    bandit,
    deterministic,
    greedy_run,
    symbols,
    table,
    unless_dropped,
    with_rewards,
)

TOPIC = "Exploration"

stall = Claim(
    "greedy-behaviour-can-stall",
    TOPIC,
    "A greedy learner whose first arm always pays more than its constant initial value promises never tries another, "
    "however good that is.",
    {"pleasant-surprise": "The first arm's reward r exceeds (1−γ)·Q₀."},
    "Its target r + γQ is above Q₀ as long as Q ≥ Q₀. So its entry rises above the untouched ones, and stays there.",
)


@stall.for_all("exact")
def first_arm_is_kept(case: Case, q_learning: Rule) -> None:
    gamma, first, alpha = case.draw("γ", discounts()), case.draw("Q₀", numbers()), case.draw("α", step_sizes())
    surprise = case.draw("r − (1−γ)·Q₀", numbers(unless_dropped(case, "pleasant-surprise", 1, -5), 5))
    reward = (1 - gamma) * first + surprise
    mdp = case.note("MDP", bandit(reward, reward + 1, gamma=gamma))
    for t, (step, _) in enumerate(greedy_run(q_learning, mdp, table([first, first]), alpha, [0] * 8), 1):
        require(step.action == 0, f"the second arm is tried at step {t}")


stall.fails_without(
    "pleasant-surprise",
    "A first arm that disappoints is left at once. That is how optimism explores.",
    {"γ": Fraction(0), "Q₀": Fraction(2), "α": HALF, "r − (1−γ)·Q₀": -1},
)


@stall.in_runs("pathwise")
def greedy_runs_stall(case: Case, q_learning: Rule) -> None:
    runs = learn(bandit(1, 2), "q-learning", q_learning, epsilon=0, ties="first", steps=1000, seed=case.seed)
    equal("the visits to arms that pay 1 and 2", runs.visits[0], "those of a stalled learner", [[1000, 0]])


coverage = Claim(
    "epsilon-greedy-coverage",
    TOPIC,
    "ε-greedy gives each action probability at least ε/|A|. So from anywhere, every pair has a chance of at least "
    "(ε·p/|A|)^|S| within |S| steps, where p is the least transition probability, and all pairs recur for ever.",
    {"positive-epsilon": "ε > 0.", "communicating": "Every state can be reached from every other."},
    "Some path of under |S| steps leads to the pair, and each of its steps has probability at least ε·p/|A|, whatever "
    "the table holds. A chance that is bounded below, tried again and again, comes up infinitely often.",
)


@coverage.for_all("exact")
def probabilities_are_as_defined(case: Case) -> None:
    row, epsilon = case.draw("Q(s,·)", rows()), case.draw("ε", probabilities())
    best = [action for action, value in enumerate(row) if value == max(row)]
    for found, greedy in (
        (rules.epsilon_greedy_probabilities(row, epsilon), best),
        (rules.epsilon_greedy_probabilities(row, epsilon, random_ties=False), best[:1]),
        (bellman.epsilon_greedy_policy(bandit(*row), [row], epsilon)[0], best),
        (bellman.epsilon_greedy_policy(bandit(*row).as_float(), [row], epsilon)[0], best),
    ):
        due = [epsilon / len(row) + ((1 - epsilon) / len(greedy) if a in greedy else 0) for a in range(len(row))]
        equal("π(·|s)", found, "ε/|A|, and a share of 1−ε if greedy", due)
    exact = bellman.epsilon_greedy_policy(bandit(*row), [row], epsilon)[0]
    require(min(map(Fraction, exact)) >= epsilon / len(row) and sum(map(Fraction, exact)) == 1, "π is rounded")


@coverage.for_all("exact")
def every_pair_is_within_reach(case: Case) -> None:
    mdp = case.draw("MDP", mdps(max_actions=2, terminating=False, communicating=case.assumes("communicating")))
    epsilon = case.draw("ε", unless_dropped(case, "positive-epsilon", step_sizes(), probabilities()))
    policy = bellman.epsilon_greedy_policy(mdp, case.draw("Q", q_tables(mdp, -2, 2)), epsilon)
    pair = case.draw("(s, a)", st.sampled_from(list(np.ndindex(mdp.shape))))
    moves = [(s, a, to, p, int(hit := (int(s), int(a)) == pair), hit) for s, a, to, p, *_ in mdp.rows()]
    chance = solve_horizon(MDP.from_outcomes(moves, 1, states=mdp.states), mdp.n_states, policy).values
    require(chance.all(), f"from state {chance.argmin()} the pair is never visited")
    bound = (epsilon * mdp.probability.min() / mdp.n_actions) ** mdp.n_states
    at_most("(ε·p/|A|)^|S|", bound, "the chance of a visit", chance)


coverage.fails_without(
    "positive-epsilon",
    "A greedy policy never takes the action that looks worse.",
    {"MDP": bandit(0, 0), "ε": Fraction(0), "Q": table([1, 0]), "(s, a)": (0, 1)},
)
coverage.fails_without(
    "communicating",
    "A start that leads into an absorbing state is visited once.",
    {"MDP": deterministic(HALF, [(1, 0)], [(1, 0)]), "ε": HALF, "Q": table([0], [0]), "(s, a)": (0, 0)},
)


def sampled_as(case: Case, due: list[float], **behaviour: float) -> None:
    """With α = 0 the table stays put, so the choices are independent."""
    steps, q0 = 20_000, [[1, 0, 1]]
    runs = learn(bandit(0, 0, 0), "q-learning", alpha=0, q0=q0, steps=steps, seed=case.seed, **behaviour)
    for action, probability in enumerate(due):
        plausible(case, f"choices of action {action}", int(runs.visits[0, 0, action]), steps, probability)


@coverage.in_runs("statistical")
def runner_samples_epsilon_greedily(case: Case) -> None:
    sampled_as(case, [0.45, 0.1, 0.45], epsilon=0.3)


softmax = Claim(
    "softmax-exploration",
    TOPIC,
    "Softmax takes a in proportion to exp(Q(s,a)/τ). So every action has a chance, at least exp(−spread/τ)/|A|, and "
    "adding a constant to the values changes nothing.",
    {"positive-temperature": "τ > 0."},
    "Divide every weight by the best action's. Each then lies between exp(−spread/τ) and 1, and their sum is at most "
    "|A|.",
)


@softmax.for_all("exact")
def odds_follow_the_values(case: Case) -> None:
    row = case.draw("Q(s,·)", rows())
    tau = case.draw("τ", unless_dropped(case, "positive-temperature", step_sizes(), numbers(-3, 3).filter(bool)))
    shift = case.draw("constant added", st.sampled_from([0, 10**6, -(10**6)]))  # exp alone would overflow
    found, weights = rules.softmax_probabilities(row + shift, tau), [math.exp(value / tau) for value in row]
    equal("π(·|s)", found, "exp(Q/τ)/Σ exp(Q/τ)", [weight / sum(weights) for weight in weights])
    at_most("exp(−spread/τ)/|A|", math.exp(-np.ptp(row) / tau) / len(row), "π(·|s)", found)


softmax.fails_without(
    "positive-temperature",
    "A negative temperature prefers the worst action.",
    {"Q(s,·)": table(0, 1), "τ": Fraction(-1), "constant added": 0},
)


@softmax.in_runs("statistical")
def runner_samples_by_softmax(case: Case) -> None:
    weights = math.exp(2), 1, math.exp(2)
    sampled_as(case, [weight / sum(weights) for weight in weights], temperature=0.5)


walk = Claim(
    "epsilon-greedy-random-walk",
    TOPIC,
    "Until its first reward, a learner with Q₀ = 0 walks uniformly at any ε. To advance n cells takes n(n+1) steps on "
    "average in a corridor, and 2ⁿ⁺¹ − 2 in a lock, where a wrong action starts again.",
    {"reset": "In the lock, a wrong action leads back to the start.", "random-ties": "Ties are broken at random."},
    "All entries stay 0, so all actions tie. The mean times h(i) from cell i solve h(i) = 1 + ½h(i+1) + ½h(back). If "
    "the right action has probability p, the lock takes (p⁻ⁿ − 1)/(1−p).",
)


@walk.symbolic
def hitting_times_solve_the_recurrence(case: Case) -> None:
    i, n, p = symbols("i n p", positive=True)
    corridor, lock = lambda cell: n * (n + 1) - cell * (cell + 1), lambda cell: (p**-n - p**-cell) / (1 - p)
    identical("h(i) in the corridor", 1 + (corridor(i + 1) + corridor(i - 1)) / 2, corridor(i))
    identical("h(0) in the corridor", 1 + (corridor(1) + corridor(0)) / 2, corridor(0))
    identical("h(i) in the lock", 1 + p * lock(i + 1) + (1 - p) * lock(0), lock(i))
    identical("h(n)", corridor(n) ** 2 + lock(n) ** 2, 0)
    identical("h(0) in the lock at p = ½", lock(0).subs(p, sp.S.Half), 2 ** (n + 1) - 2)


def mean_time(mdp: MDP, epsilon: Fraction, random_ties: bool) -> Fraction:
    policy = [rules.epsilon_greedy_probabilities([0, 0], epsilon, random_ties)] * mdp.n_states
    return evaluate(with_rewards(mdp, lambda *_: 1, gamma=1), np.array(policy)).values[0]


@walk.for_all("exact")
def hitting_times_of_the_models(case: Case) -> None:
    n = case.draw("n", st.integers(1, 12))
    epsilon, ties = case.draw("ε", st.integers(0, 199).map(lambda k: 1 - Fraction(k, 200))), case.assumes("random-ties")
    lock = unless_dropped(case, "reset", models.combination_lock, models.corridor)(n)
    equal("the mean time in the lock", mean_time(lock, epsilon, ties), "2ⁿ⁺¹ − 2", 2 ** (n + 1) - 2)
    equal("the mean time in the corridor", mean_time(models.corridor(n), epsilon, ties), "n(n+1)", n * (n + 1))
    p = epsilon / 2
    equal("the lock's, with ties against it", mean_time(lock, epsilon, False), "(p⁻ⁿ − 1)/(1−p)", (p**-n - 1) / (1 - p))


walk.fails_without("reset", "If a wrong action only steps back, the cost is quadratic.", {"n": 10, "ε": HALF})
walk.fails_without(
    "random-ties", "If ties go the wrong way, every right action has to be an exploring one.", {"n": 10, "ε": HALF}
)


@walk.in_runs("statistical")
def learner_walks_uniformly(case: Case) -> None:
    for mdp in (models.corridor(5), models.combination_lock(5)):
        chance = solve_horizon(mdp.with_gamma(1), 30, bellman.uniform_policy(mdp)).start_value
        found = learn(mdp, "q-learning", epsilon=0.1, steps=30, seeds=1000, seed=case.seed).first_reward
        plausible(case, "runs rewarded within 30 steps", np.count_nonzero(found), 1000, float(chance))


bonus = Claim(
    "exploration-bonus-bias",
    TOPIC,
    "A fixed bonus b, added to the rewards, moves Q* by at most ‖b‖/(1−γ). A bounded bonus that tends to 0, such as "
    "β/√n, leaves Q-learning's limit at Q*.",
    {"vanishing": "The bonus tends to 0 (for the limit only)."},
    "The two operators differ by at most ‖b‖, so the residual bound applies. In the certificate the bonus is part of "
    "the sampled error, and its running average W vanishes if the bonus does.",
)


@bonus.symbolic
def which_bonuses_vanish(case: Case) -> None:
    beta, n = symbols("β n", positive=True)
    q, reward, gamma, value = symbols("Q r γ V")
    identical("the count bonus", rules.count_bonus(beta, n), beta / sp.sqrt(n))
    identical("the recency bonus", rules.recency_bonus(beta, n), beta * sp.sqrt(n))
    surprise = rules.error_bonus(beta, rules.td_error(q, reward, gamma, value))
    identical("the bonus for the TD error", surprise, beta * abs(reward + gamma * value - q))


@bonus.for_all("exact")
def bias_is_bounded(case: Case) -> None:
    mdp = case.draw("MDP", mdps())
    b = case.draw("b", q_tables(mdp, -3, 3))
    moved = solve(with_rewards(mdp, lambda s, a, outcome: outcome.reward + b[s, a])).q - solve(mdp).q
    at_most("the move of Q*", norm(moved), "‖b‖/(1−γ)", norm(b) / (1 - mdp.gamma))
    if not case.assumes("vanishing"):
        equal("the move of the limit", moved, "0", 0)


bonus.fails_without(
    "vanishing",
    "On a self-loop the last visit is always one step ago, so the recency bonus stays 1, and Q tends to 2, not 0.",
    {"MDP": bandit(0, gamma=HALF), "b": table([rules.recency_bonus(1, 1)])},
)


@bonus.witness("vanishing", "A bonus for the size of the TD error does not vanish under noise: a bandit that pays ±1.")
def noise_keeps_the_error_bonus(case: Case) -> str:
    mean = sum(rules.error_bonus(HALF, rules.td_error(0, reward, 0, 0)) for reward in (1, -1)) / 2
    require(mean > 0, "the bonus should not vanish")
    return f"at Q = Q* = 0, with β = 1/2, the mean bonus is still {mean}"


@bonus.in_runs("pathwise")
def fading_bonus_leaves_the_limit(case: Case, q_learning: Rule) -> None:
    certified_run(case, dense_mdp(case.seed), "q-learning", q_learning, epsilon=0.5, bonus="count", bonus_scale=1)

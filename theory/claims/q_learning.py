"""Q-learning: its update, its certificate, and its convergence under any behaviour."""

import itertools
from fractions import Fraction

import numpy as np
import sympy as sp

from ...algorithms import bellman, rules
from ...algorithms.solver import solve
from ..case import Case, at_most, equal, identical, norm
from ..claim import Claim
from ..convergence import (
    COVERAGE,
    ROBBINS_MONRO,
    add_step_size_witnesses,
    certified_run,
    contracts_without_noise,
    dense_mdp,
    learn,
    noise_weights,
    rests_only_at,
)
from ..strategies import Step, arrays, mdps, numbers, policies, q_tables, rows, step_sizes, trajectories, transitions
from ..toolkit import (
    DISCOUNT,
    HALF,
    SMALL_STEPS,
    Rule,
    alphas,
    bandit,
    deterministic,
    gammas,
    iterates,
    mean_update,
    new_entry,
    solved,
    symbol_row,
    symbols,
    table,
    unless_dropped,
)

TOPIC = "Q-learning"
MAX_TARGET = {"max-target": "The target takes the best next value, and not that of the next action."}

identity = Claim(
    "q-update-identity",
    TOPIC,
    "A step sets Q(s,a) to (1−α)·Q(s,a) + α·(r + γ·max Q(s′,·)), from the old table, and changes nothing else.",
    {"terminal-rule": "A step that ends the episode has the target r alone."},
    "This is the definition, rearranged from Q + α·δ. The runner is held to it at every step of a recorded run.",
)


@identity.symbolic
def update_is_a_weighted_mean(case: Case, q_learning: Rule) -> None:
    (q, reward, gamma, alpha), row = symbols("Q r γ α"), symbol_row("Q′")
    due = (1 - alpha) * q + alpha * (reward + gamma * sp.Max(*row))
    identical("the update", q_learning(q, reward, gamma, row, 1, alpha), due)


@identity.for_all("exact")
def update_on_any_step(case: Case, q_learning: Rule) -> None:
    mdp = case.draw("MDP", mdps())
    q, step = case.draw("Q", q_tables(mdp)), case.draw("step", transitions(mdp))
    target = step.reward + (0 if step.terminated else mdp.gamma * max(q[step.next_state]))
    seen = unless_dropped(case, "terminal-rule", step, step._replace(terminated=False))
    due = (1 - step.alpha) * q[step.state, step.action] + step.alpha * target
    equal("the new entry", new_entry(q_learning, mdp.gamma, q, seen), "(1−α)·Q + α·target", due)


identity.fails_without(
    "terminal-rule",
    "An episode of one step that pays 1 is worth 1. Bootstrapping from the next start heads for 1/(1−γ) instead.",
    {"MDP": deterministic(HALF, [(None, 1)]), "Q": table([1]), "step": Step(0, 0, 1, 0, True)},
)


@identity.in_runs("pathwise")
def runner_applies_the_update(case: Case, q_learning: Rule) -> None:
    mdp, q = dense_mdp(case.seed), np.full((4, 2), -3.0)
    runs = learn(mdp, "q-learning", q_learning, steps=300, seed=case.seed, q0=q, episode_limit=7, record=True)
    for t, step in enumerate(runs.trajectories[0], 1):
        target = step.reward + (0 if step.terminated else mdp.gamma * q[step.next_state].max())
        q[step.state, step.action] = (1 - step.alpha) * q[step.state, step.action] + step.alpha * target
        equal(f"the runner's entry at step {t}", step.value, "(1−α)·Q + α·target", q[step.state, step.action])
    equal("the runner's table", runs.tables[0], "that of those updates", q)


bounded = Claim(
    "q-iterates-bounded",
    TOPIC,
    "With rewards within ±R, the tables of Q-learning and SARSA never exceed max(‖Q₀‖, R/(1−γ)) in size.",
    SMALL_STEPS,
    "Call the bound M. A target is at most R + γM ≤ M in size, and the new entry is a weighted mean of it and the old.",
)


@bounded.for_all("pathwise")
def tables_stay_bounded(case: Case, q_learning: Rule, sarsa: Rule) -> None:
    mdp = case.draw("MDP", mdps())
    first, steps = case.draw("Q₀", q_tables(mdp)), case.draw("steps", trajectories(mdp, alpha=alphas(case)))
    bound = max(norm(first), mdp.largest_reward / (1 - mdp.gamma))
    for rule in (q_learning, sarsa):
        for t, q in enumerate(iterates(rule, mdp.gamma, first, steps), 1):
            at_most(f"‖Q‖ after step {t}", norm(q), "max(‖Q₀‖, R/(1−γ))", bound)


bounded.fails_without(
    "step-at-most-one",
    "α = 3 in a bandit without reward gives 1, −2, 4, −8, …",
    {"MDP": bandit(0), "Q₀": table([1]), "steps": [Step(0, 0, 0, 0, alpha=3)]},
)

envelope = Claim(
    "q-learning-envelope",
    TOPIC,
    "On every path, W − E ≤ L ≤ Q − Q* ≤ U ≤ W + E. W averages the sampled Bellman errors at Q*; E, L and U follow "
    "recursions of their own, which never look at the learner's table. Any table may stand for Q*.",
    SMALL_STEPS | MAX_TARGET,
    "With Δ = Q − Q* and ξ = r + γ·max Q*(s′,·) − Q*(s,a), a step sets Δ to (1−α)Δ + α(ξ + γd), where d lies between "
    "Δ(s′, argmax Q*) and max Δ(s′,·). All weights are non-negative, so the chain follows by induction.",
)


@envelope.for_all("pathwise")
def error_stays_in_the_band(case: Case, q_learning: Rule) -> None:
    from .. import bands

    mdp = case.draw("MDP", mdps())
    first, reference = case.draw("Q₀", q_tables(mdp)), case.draw("Q*", q_tables(mdp))
    steps = case.draw("steps", trajectories(mdp, max_steps=8, alpha=alphas(case)))
    rule, band = unless_dropped(case, "max-target", q_learning, rules.sarsa), bands.new_band(first - reference)
    for (s, a, reward, to, ends, _, alpha), q in zip(steps, iterates(rule, mdp.gamma, first, steps), strict=True):
        discount = 0 if ends else mdp.gamma
        bands.advance_band(band, reference, mdp.available, s, a, reward, discount, to, bands.BEST, alpha, 0)
        w, e, low, high = band[s, a]
        chain = {"W − E": w - e, "L": low, "Q − Q*": (q - reference)[s, a], "U": high, "W + E": w + e}
        for smaller, larger in itertools.pairwise(chain.items()):
            at_most(*smaller, *larger)


envelope.fails_without(
    "step-at-most-one",
    "With α = 2 the weight 1−α is negative, and so is E.",
    {"MDP": bandit(0), "Q₀": table([1]), "Q*": table([0]), "steps": [Step(0, 0, 0, 0, alpha=2)]},
)
_SECOND_BEST = Step(0, 0, 1, 0, next_action=1)
envelope.fails_without(
    "max-target",
    "From Q₀ = Q* the band has no width, and SARSA leaves it on its first exploring step.",
    {"MDP": bandit(1, 0, gamma=HALF), "Q₀": table([2, 1]), "Q*": table([2, 1]), "steps": [_SECOND_BEST]},
)

converges = Claim(
    "q-learning-converges",
    TOPIC,
    "Q-learning tends to Q* with probability 1, from any table.",
    DISCOUNT | COVERAGE | ROBBINS_MONRO | {"bounded-rewards": "Rewards are bounded (a finite variance would do)."},
    "By q-learning-envelope, |Q − Q*| ≤ E + |W|. At Q* the sampled Bellman errors are independent, bounded and of mean "
    "zero, so Σα = ∞ and Σα² < ∞ give W → 0. Once |W| ≤ η, E follows an asynchronous contraction, and ends up below "
    "γη/(1−γ).",
)


@converges.for_all("exact")
def optimum_is_the_rest_point(case: Case, q_learning: Rule) -> None:
    mdp = case.draw("MDP", mdps(max_actions=2))
    rests_only_at(case, q_learning, mdp, case.note("Q*", solve(mdp).q), bellman.uniform_policy(mdp))


@converges.for_all("pathwise")
def error_contracts(case: Case, q_learning: Rule) -> None:
    mdp = case.draw("MDP", mdps(max_actions=2, max_outcomes=1, gamma=gammas(case)))
    contracts_without_noise(case, q_learning, mdp, solved(mdp).q, [0] * mdp.n_states)


_ONE_UPDATE = {"α": 1, "rounds of (s, a)": [[(0, 0)]]}
converges.fails_without(
    "discount",
    "At γ = 1 a self-loop without reward keeps whatever value it starts with.",
    {"MDP": bandit(0, gamma=1), "initial table": table([1])} | _ONE_UPDATE,
)
converges.fails_without(
    "coverage",
    "An action that is never taken keeps its error.",
    {"MDP": bandit(0, 1), "initial table": table([0, 0])} | _ONE_UPDATE,
)
add_step_size_witnesses(converges)


@converges.witness("bounded-rewards", "A bandit with standard Cauchy rewards, and α = 1/n.")
def heavy_tails_never_average_out(case: Case, q_learning: Rule) -> str:
    # A weighted sum of independent standard Cauchy draws is Cauchy with scale Σ|w|, and its quartiles are ± that.
    counts = (1, 5, 25)
    scales = [np.abs(noise_weights(q_learning, [Fraction(1, k + 1) for k in range(n)])).sum() for n in counts]
    equal("the scale", scales, "1", 1)
    return f"after 1, 5 and 25 steps the estimate's interquartile range is {', '.join(str(2 * s) for s in scales)}"


@converges.in_runs("statistical")
def run_converges(case: Case, q_learning: Rule) -> None:
    certified_run(case, dense_mdp(case.seed), "q-learning", q_learning, epsilon=1)


off_policy = Claim(
    "q-learning-off-policy",
    TOPIC,
    "Q-learning's limit is Q* under every behaviour that keeps visiting all pairs, even one that depends on the past.",
    MAX_TARGET,
    "The update never reads the next action. The n-th visit to a pair draws its outcome from the same distribution "
    "whatever led there, so the bound on W holds under any behaviour.",
)


@off_policy.symbolic
def next_action_is_ignored(case: Case, q_learning: Rule) -> None:
    (q, reward, gamma, alpha), row = symbols("Q r γ α"), symbol_row("Q′")
    first, *others = (q_learning(q, reward, gamma, row, action, alpha) for action in range(len(row)))
    for other in others:
        identical("the update under another next action", other, first)


@off_policy.for_all("exact")
def optimum_rests_under_any_behaviour(case: Case, q_learning: Rule) -> None:
    mdp = case.draw("MDP", mdps(min_actions=2))
    behaviour, best = case.draw("behaviour", policies(mdp)), solve(mdp).q
    rule = unless_dropped(case, "max-target", q_learning, rules.sarsa)
    equal("the mean update of Q*", mean_update(rule, mdp, best, HALF, behaviour), "Q*", best)


off_policy.fails_without(
    "max-target",
    "With SARSA's target, a behaviour that takes the worse arm pulls the table away from Q*.",
    {"MDP": bandit(1, 0, gamma=HALF), "behaviour": table([HALF, HALF])},
)


@off_policy.in_runs("statistical")
def runs_converge_under_any_behaviour(case: Case, q_learning: Rule) -> None:
    mdp = dense_mdp(case.seed)
    mostly_wrong = 0.2 + 0.6 * (np.arange(2) == solve(mdp).q.argmin(axis=1)[:, None])
    certified_run(case, mdp, "q-learning", q_learning, policy=mostly_wrong)
    certified_run(case, mdp, "q-learning", q_learning, epsilon=0.5)  # which depends on the table, so on all the past


double = Claim(
    "double-q-avoids-overestimation",
    TOPIC,
    "When estimates are unbiased but noisy, Q-learning's target is on average at least the true one, and Double "
    "Q-learning's at most. The latter is exact if the actions are equally good.",
    {"independent": "The table that chooses the action is independent of the table that values it."},
    "The mean of a maximum is at least the maximum of the means (Jensen). An independent table values the chosen "
    "action at its true mean, which is at most the best one.",
)


@double.symbolic
def one_table_chooses_and_the_other_values(case: Case) -> None:
    (q, reward, gamma, alpha), other = symbols("Q r γ α"), symbol_row("Q′")
    for row, chosen in (((3, 1, 2), 0), ((1, 2, 2), 1), ((1, 2, 3), 2)):
        due = (1 - alpha) * q + alpha * (reward + gamma * other[chosen])
        identical("the update", rules.double_q(q, reward, gamma, row, other, alpha), due)


@double.for_all("exact")
def bias_has_opposite_signs(case: Case) -> None:
    truth = case.draw("true values of s′", rows(2, 3))
    noise = case.draw("each estimate is off by ±", arrays(truth.shape, 0, 3))
    q, reward, alpha = case.draw("Q", numbers()), case.draw("r", numbers()), case.draw("α", step_sizes())
    tables = [truth + signs * noise for signs in np.array(list(itertools.product((1, -1), repeat=len(truth))))]
    pairs = list(itertools.product(tables, tables) if case.assumes("independent") else zip(tables, tables, strict=True))
    single = sum(rules.q_learning(q, reward, HALF, row, 0, alpha) for row in tables) / len(tables)
    twofold = sum(rules.double_q(q, reward, HALF, one, other, alpha) for one, other in pairs) / len(pairs)
    due = rules.q_learning(q, reward, HALF, truth, 0, alpha)
    at_most("the true update", due, "Q-learning's mean update", single)
    (equal if len(set(truth)) == 1 else at_most)("Double Q-learning's mean update", twofold, "the true update", due)


double.fails_without(
    "independent",
    "With one table for both, two actions worth 0 and estimated at ±1 have a mean maximum of ½.",
    {"true values of s′": table(0, 0), "each estimate is off by ±": table(1, 1), "Q": 0, "r": 0, "α": 1},
)

"""TD(0): unbiased targets, and convergence to the values of a fixed policy."""

import numpy as np

from ...algorithms import bellman
from ...algorithms.solver import evaluate
from ..case import Case, equal, identical
from ..claim import Claim
from ..convergence import (
    COVERAGE,
    ROBBINS_MONRO,
    add_step_size_witnesses,
    certified_run,
    contracts_without_noise,
    dense_mdp,
    rests_only_at,
)
from ..strategies import mdps, policies, q_tables, step_sizes, v_tables
from ..toolkit import (
    DISCOUNT,
    HALF,
    Operator,
    Rule,
    bandit,
    deterministic,
    gammas,
    mean_update,
    on_values,
    solved,
    symbols,
    table,
)

TOPIC = "TD(0)"

unbiased = Claim(
    "td-target-unbiased",
    TOPIC,
    "On average an update moves a fraction α of the way to a Bellman backup: T^πV for TD(0), T^πQ for SARSA, and TQ "
    "for Q-learning.",
    {"on-policy": "Actions are drawn from π (for TD(0) and SARSA only)."},
    "The update is affine in its target, α is fixed before the transition is seen, and the mean of the target over "
    "outcomes and actions is the definition of the operator.",
)


@unbiased.symbolic
def mean_passes_through_the_update(case: Case, td0: Rule) -> None:
    v, alpha, gamma, p, r1, r2, v1, v2 = symbols("V α γ p r1 r2 V1 V2")
    mean = p * td0(v, r1, gamma, v1, alpha) + (1 - p) * td0(v, r2, gamma, v2, alpha)
    backup = p * (r1 + gamma * v1) + (1 - p) * (r2 + gamma * v2)
    identical("the mean update", mean, (1 - alpha) * v + alpha * backup)


@unbiased.for_all("exact")
def control_targets(case: Case, q_learning: Rule, sarsa: Rule, operator: Operator) -> None:
    mdp = case.draw("MDP", mdps())
    q, policy, alpha = case.draw("Q", q_tables(mdp)), case.draw("π", policies(mdp)), case.draw("α", step_sizes())
    for name, rule, backup in (("TQ", q_learning, operator(mdp, q)), ("T^πQ", sarsa, bellman.policy_q(mdp, policy, q))):
        mean = mean_update(rule, mdp, q, alpha, policy)
        equal("the mean update", mean, f"(1−α)Q + α·{name}", (1 - alpha) * q + alpha * backup)


@unbiased.for_all("exact")
def prediction_target(case: Case, td0: Rule) -> None:
    mdp = case.draw("MDP", mdps())
    v, policy, alpha = case.draw("V", v_tables(mdp)), case.draw("π", policies(mdp)), case.draw("α", step_sizes())
    behaviour = policy if case.assumes("on-policy") else case.draw("behaviour", policies(mdp))
    by_action = mean_update(on_values(td0), mdp, v[:, None] + mdp.zeros(mdp.shape), alpha, policy)
    due = (1 - alpha) * v + alpha * bellman.policy_v(mdp, policy, v)
    equal("the mean update", (behaviour * by_action).sum(axis=1), "(1−α)V + α·T^πV", due)


unbiased.fails_without(
    "on-policy",
    "π takes the arm that pays 1, but under uniform behaviour the mean target is 1/2.",
    {"MDP": bandit(1, 0), "V": table(0), "π": table([1, 0]), "α": 1, "behaviour": table([HALF, HALF])},
)

_PROOF = (
    "Split the error into W, the running average of the sampled Bellman errors at the limit, and the rest. Those "
    "errors are independent, bounded and of mean zero, so Σα = ∞ and Σα² < ∞ give W → 0. The rest is at most E, which "
    "contracts by γ once W is small."
)
_SKIPPED = {"initial table": table([0, 0]), "α": 1, "rounds of (s, a)": [[(0, 0)]]}

values = Claim(
    "td0-converges",
    TOPIC,
    "Under a fixed policy, TD(0) tends to V^π with probability 1, from any table.",
    DISCOUNT | COVERAGE | ROBBINS_MONRO,
    _PROOF,
)


@values.for_all("exact")
def values_are_the_rest_point(case: Case, td0: Rule) -> None:
    mdp = case.draw("the chain that π makes", mdps(max_actions=1, max_outcomes=3))
    rests_only_at(case, on_values(td0), mdp, solved(mdp).q, bellman.uniform_policy(mdp))


@values.for_all("pathwise")
def values_contract(case: Case, td0: Rule) -> None:
    mdp = case.draw("MDP", mdps(max_actions=1, max_outcomes=1, gamma=gammas(case)))
    contracts_without_noise(case, on_values(td0), mdp, solved(mdp).q, [0] * mdp.n_states)


values.fails_without(
    "discount",
    "At γ = 1 a self-loop without reward has no TD error, whatever its value.",
    {"MDP": bandit(0, gamma=1)} | _SKIPPED | {"initial table": table([1])},
)
values.fails_without(
    "coverage",
    "A state that is never visited keeps its error.",
    {"MDP": deterministic(0, [(0, 0)], [(1, 1)])} | _SKIPPED | {"initial table": table([0], [0])},
)
add_step_size_witnesses(values)


@values.in_runs("statistical")
def values_converge(case: Case, td0: Rule) -> None:
    certified_run(case, dense_mdp(case.seed), "td0", td0, policy=np.tile([0.3, 0.7], (4, 1)))


action_values = Claim(
    "td0-action-values-converge",
    TOPIC,
    "Under a fixed policy, TD(0) on action values, which is SARSA's update, tends to Q^π with probability 1.",
    COVERAGE | ROBBINS_MONRO,
    "The pairs (s, a) form a Markov chain, on which this is TD(0). " + _PROOF,
)


@action_values.for_all("exact")
def action_values_are_the_rest_point(case: Case, sarsa: Rule) -> None:
    mdp = case.draw("MDP", mdps(max_actions=2))
    policy = case.draw("π", policies(mdp))
    rests_only_at(case, sarsa, mdp, evaluate(mdp, policy).q, policy)


@action_values.for_all("pathwise")
def action_values_contract(case: Case, sarsa: Rule) -> None:
    mdp = case.draw("MDP", mdps(max_actions=2, max_outcomes=1))
    policy = case.draw("π", policies(mdp, deterministic=True))
    contracts_without_noise(case, sarsa, mdp, evaluate(mdp, policy).q, policy.argmax(axis=1).tolist())


action_values.fails_without(
    "coverage",
    "A deterministic policy never updates its other actions.",
    {"MDP": bandit(0, 1), "π": table([1, 0])} | _SKIPPED,
)
add_step_size_witnesses(action_values)


@action_values.in_runs("statistical")
def action_values_converge(case: Case, sarsa: Rule) -> None:
    certified_run(case, dense_mdp(case.seed), "td0-q", sarsa, policy=np.tile([0.3, 0.7], (4, 1)))

"""Every claim holds, every hypothesis matters, and every claim notices a planted fault."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from bellcheck.algorithms import bellman, models, planners, rules, solver
from bellcheck.theory import CLAIMS, verify
from bellcheck.theory.claims import generalisation, policy_iteration, propagation, step_sizes
from bellcheck.theory.writing import describe_results, manual_page


@pytest.mark.parametrize("name", CLAIMS)
def test_claim_holds(name):
    (result,) = results = verify(name)
    assert result.status == "holds", describe_results(results)
    assert result.methods == CLAIMS[name].methods
    assert {witness.drops for witness in result.witnesses} - {None} == set(CLAIMS[name].hypotheses)
    assert result.false_alarm < 1e-6 / len(CLAIMS)
    assert bool(result.false_alarm) == ("statistical" in result.methods)


@pytest.mark.parametrize(("name", "hypothesis"), [(c.id, h) for c in CLAIMS.values() for h in c.searchable])
def test_hypothesis_finds_a_counterexample(name, hypothesis):
    (result,) = verify(name, drop=hypothesis, shrink=False)
    assert result.status == "violated"
    assert not result.witnesses, "the search failed, and fell back on the claim's own witness"
    assert "Error" not in result.counterexample.message


def test_the_manual_page_is_current():
    page = Path(__file__).parents[2] / "docs/claims.md"
    assert page.read_text("utf-8") == manual_page(), "run: python -m bellcheck.theory.writing > docs/claims.md"


def towards(target):
    """The rule with this target."""
    return lambda q, r, g, row, a, alpha: q + alpha * (target(r, g, row, a) - q)


def rule(function, role="q-learning"):
    return {"rule": function, "rule_as": role}


def operator(next_value):
    return {"operator": lambda mdp, q: bellman.q_from_v(mdp, next_value(q))}


def patch(module, name, wrong):
    """`wrong` gets the right function as its first argument."""
    right = getattr(module, name)
    return module, name, lambda *arguments, **options: wrong(right, *arguments, **options)


def does_nothing(q, r, g, row, a, alpha):
    return q


def half_step(q, r, g, row, a, alpha):
    return rules.q_learning(q, r, g, row, a, alpha / 2)


def no_old_value(q, r, g, row, a, alpha):
    return q + alpha * (r + g * max(row))


GAMMA_SQUARED = towards(lambda r, g, row, a: r + g * g * max(row))
MINIMUM = towards(lambda r, g, row, a: r + g * min(row))
PLANTED = {
    "bellman-optimality-contraction": operator(lambda q: q.sum(axis=1)),
    "bellman-monotone-and-shift": operator(lambda q: np.abs(q).max(axis=1)),
    "policy-operator-contraction": patch(bellman, "policy_v", lambda _, mdp, policy, v: bellman.optimality_v(mdp, v)),
    "optimal-fixed-point-unique": operator(lambda q: q.min(axis=1)),
    "value-iteration-geometric": operator(lambda q: q[:, 0]),
    "residual-bounds-error": {"operator": lambda mdp, q: q},
    "asynchronous-value-iteration": {"operator": lambda mdp, q: (q + bellman.optimality_q(mdp, q)) / 2},
    "greedy-needs-q-not-v": patch(bellman, "greedy_policy", lambda right, mdp, q: right(mdp, mdp.expected_reward)),
    "greedy-policy-loss": patch(bellman, "greedy_policy", lambda right, mdp, q: right(mdp, -q)),
    "policy-improvement": patch(planners, "improve", lambda _, mdp, policy, q, margin=0: policy),
    "backward-induction": patch(policy_iteration, "solve_horizon", lambda right, mdp, h, pi: right(mdp, h + 1, pi)),
    "undiscounted-optimum": patch(policy_iteration, "solve", lambda right, mdp: replace(right(mdp), chosen=None)),
    "span-bounds-optimum": patch(bellman, "optimality_v", lambda right, mdp, v: right(mdp.with_gamma(0), v)),
    "policy-iteration-spreads-news": patch(
        planners, "policy_iteration", lambda right, mdp, policy, lookahead=0: right(mdp, policy)
    ),
    "evaluation-error-bound": patch(planners, "evaluation_bound", lambda right, *given: right(*given) / 2),
    "undiscounted-upper-bound": patch(planners, "headroom", lambda right, stable, unit: right(stable, unit / 2)),
    "improvement-despite-error": patch(planners, "improve", lambda right, mdp, pi, q, margin=0: right(mdp, pi, q)),
    "td-target-unbiased": rule(lambda v, r, g, following, alpha: v + alpha * (g * (r + following) - v), "td0"),
    "td0-converges": rule(lambda v, r, g, following, alpha: v, "td0"),
    "td0-action-values-converge": rule(rules.q_learning, "sarsa"),
    "robbins-monro-classification": patch(step_sizes, "decide", lambda right, text: right(f"({text})^(99/100)")),
    "step-sum-must-diverge": rule(half_step),
    "constant-step-noise-floor": rule(half_step),
    "step-size-predictable": rule(lambda q, r, g, row, a, alpha: q + (alpha if r > q else alpha / 2) * (r - q)),
    "robbins-monro-per-pair": rule(lambda q, r, g, row, a, alpha: q + max(alpha, Fraction(1, 3)) * (r - q)),
    "harmonic-step-slow": rule(GAMMA_SQUARED),
    "q-update-identity": rule(towards(lambda r, g, row, a: r + g * max(0, *row))),
    "q-iterates-bounded": rule(no_old_value),
    "q-learning-envelope": rule(does_nothing),
    "q-learning-converges": rule(does_nothing),
    "q-learning-off-policy": rule(rules.sarsa),
    "double-q-avoids-overestimation": patch(
        rules, "double_q", lambda right, q, r, g, row, other, alpha: right(q, r, g, row, row, alpha)
    ),
    "greedy-sarsa-same-update": rule(towards(lambda r, g, row, a: r + row[a]), "sarsa"),
    "greedy-sarsa-same-run": rule(MINIMUM, "sarsa"),
    "sarsa-fixed-epsilon-limit": rule(rules.q_learning, "sarsa"),
    "sarsa-glie-converges": rule(does_nothing, "sarsa"),
    "glie-schedule": patch(rules, "epsilon_greedy_probabilities", lambda right, row, e: right(row, e * e)),
    "greedy-behaviour-can-stall": rule(towards(lambda r, g, row, a: -r + g * max(row))),
    "epsilon-greedy-coverage": patch(
        rules, "epsilon_greedy_probabilities", lambda right, row, e, random_ties=True: right(row, 1 - e, random_ties)
    ),
    "softmax-exploration": patch(rules, "softmax_probabilities", lambda right, row, tau: right(row, 1 / tau)),
    "epsilon-greedy-random-walk": patch(models, "combination_lock", lambda _, n: models.corridor(n)),
    "exploration-bonus-bias": patch(rules, "count_bonus", lambda _, scale, visits: scale),
    "optimism-preserved-deterministic": rule(MINIMUM),
    "optimism-tries-every-action": rule(no_old_value),
    "optimism-polynomial-regret": rule(does_nothing),
    "r-max-stays-optimistic": patch(rules, "optimistic_value", lambda _, reward, gamma: reward),
    "eligibility-traces": patch(rules, "decayed_trace", lambda _, trace, gamma, lam: lam * trace),
    "replay-and-backward-sweeps": rule(GAMMA_SQUARED),
    "model-error-bound": patch(propagation, "solve", lambda _, mdp: solver.solve(mdp.with_gamma((1 + mdp.gamma) / 2))),
    "irrelevant-variable": patch(models, "with_irrelevant_variable", lambda right, mdp, n: right(mdp.with_gamma(0), n)),
    "function-approximation": patch(generalisation, "least_squares", lambda _, features, y: features.T @ y),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_planted_fault_is_noticed(name, monkeypatch):
    fault = PLANTED[name]
    if isinstance(fault, tuple):
        monkeypatch.setattr(*fault)
        # The fault must be seen by the claim's own properties, and must never reach the compiler.
        monkeypatch.setattr(
            CLAIMS[name], "checks", [check for check in CLAIMS[name].checks if check.source != "seeded"]
        )
        monkeypatch.setattr(CLAIMS[name], "witnesses", [])
    (result,) = verify(name, shrink=False, **({} if isinstance(fault, tuple) else fault))
    assert result.status == "violated"
    assert "Error" not in result.counterexample.message, "the fault crashed the check, and was not judged by it"

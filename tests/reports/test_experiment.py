import numpy as np
import pytest
from bellcheck.algorithms import MDP, load_model
from bellcheck.reports import Budget
from bellcheck.reports.experiment import run
from bellcheck.reports.sections import claims, policies, value_iteration
from bellcheck.reports.statistics import fit_rate, median
from bellcheck.theory import CLAIMS, Result

SMALL = load_model("random:4,2,4", 0.8)
BUDGET = Budget(seeds=16, steps=200_000)


def experiment(algorithm="q-learning", mdp=SMALL, budget=BUDGET, **options):
    return run("It", mdp, algorithm, budget, **options)


def test_a_sound_learner_converges():
    assert experiment(epsilon=1).status == "converged"


@pytest.mark.parametrize(
    ("algorithm", "options", "reason"),
    [
        ("q-learning", {"epsilon": 1, "alpha": 0.01}, "does not meet the Robbins–Monro"),
        ("q-learning", {"epsilon": 1, "alpha": "1/(1+0.2n) if n < 20000 else 0"}, "does not meet the Robbins–Monro"),
        ("sarsa", {"epsilon": 0.3}, "Its own limit"),
    ],
)
def test_being_near_is_not_converging(algorithm, options, reason):
    found = experiment(algorithm, **options)
    assert (found.final <= found.allowed).all()
    assert found.status == "not converged" and reason in found.verdict()


def test_untried_pairs_are_named_as_the_cause():
    assert "never tried" in experiment(epsilon=0).verdict()


def test_one_ruinous_action_does_not_widen_the_tolerance():
    found = experiment(mdp=load_model("cliff"), budget=Budget(seeds=4, steps=20_000), alpha=0.5)
    assert found.allowed == pytest.approx(0.05 * 14) and found.status == "not converged"


@pytest.mark.parametrize(("factor", "status"), [(1, "not converged"), (1.5, "diverged"), (np.nan, "diverged")])
def test_own_rules_that_do_not_learn(factor, status):
    found = experiment(lambda estimate, *rest: factor * estimate, budget=Budget(seeds=2, steps=500), q0=1)
    assert found.status == status and found.certified is None


@pytest.mark.parametrize(("algorithm", "alpha"), [("td0", None), ("td0-q", "1/n^0.7"), ("q-learning", "4/(4+n)")])
def test_half_of_the_runs_end_below_the_predicted_median(algorithm, alpha):
    found = experiment(algorithm, budget=Budget(seeds=400, steps=100_000), alpha=alpha, policy="uniform", q0=2.6)
    below = (found.final < found.prediction(100_000)).mean()
    assert abs(below - 0.5) < np.sqrt(np.log(2 / 1e-6) / (2 * 400))  # Hoeffding


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"alpha": "1/n"}, "initial error outlasts"), ({"alpha": 0.1}, "form c/n"), ({"mdp": load_model("cliff")}, "tie")],
)
def test_no_prediction_where_it_does_not_apply(options, reason):
    assert reason in experiment(budget=Budget(seeds=2, steps=1000), epsilon=1, **options).prediction


def test_the_interval_of_a_fitted_rate_covers_the_truth_as_often_as_it_says():
    rng, steps = np.random.default_rng(0), np.geomspace(1, 1e6, 49)
    noises = np.exp(0.1 * rng.normal(size=(400, 5, 49)).cumsum(axis=2))  # correlated in time, as errors are
    fits = [fit_rate(steps, noise / np.sqrt(steps), 0) for noise in noises]
    assert np.mean([fit.low < -0.5 < fit.high for fit in fits]) == pytest.approx(0.95, abs=4 * np.sqrt(0.05 / 400))


def test_medians_survive_a_run_that_diverged():
    assert median(np.array([1, 2, np.inf])) == 2


def test_value_iteration_has_no_bound_at_gamma_one_and_admits_stopping_early(monkeypatch):
    monkeypatch.setattr(value_iteration, "MAX_SWEEPS", 5)
    section = value_iteration.on_model(load_model("russell-norvig"))
    assert [curve.kind for curve in section.figures[0].curves] == ["measured"]
    assert "had not converged" in section.answer


def test_a_policy_is_judged_only_where_it_goes():
    rows = [("a", "end", "z", 1, 1), ("a", "on", "b", 1, 0), ("b", "loop", "b", 1, -1), ("b", "end", "z", 1, 0)]
    mdp = MDP.from_outcomes(rows, 1).as_float()
    start = np.array([[1, -5, 0], [-9, 0, 0], [0, 0, 0]])  # b would loop for ever, but is never reached
    found = experiment(mdp=mdp, budget=Budget(seeds=2, steps=10), epsilon=0, q0=start)
    assert "in 2 of 2 runs" in policies.learned(mdp, [found]).answer


def test_a_violated_claim_is_named_in_the_answer():
    first, second = list(CLAIMS.values())[:2]
    answer = claims.from_results([Result(first), Result(second, "violated")]).answer
    assert answer.startswith("1 of 2 claims held") and f"Violated: {second.id}" in answer

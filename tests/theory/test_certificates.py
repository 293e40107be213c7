import numpy as np
import pytest
from bellcheck.algorithms import InputError, models, rules
from bellcheck.theory.certificates import certify
from bellcheck.theory.convergence import dense_mdp

LEARNERS = [("q-learning", {"epsilon": 1}), ("td0", {}), ("td0-q", {}), ("sarsa", {"policy": "uniform"})]


@pytest.mark.parametrize(("algorithm", "options"), LEARNERS)
@pytest.mark.parametrize("mdp", [dense_mdp(0), models.russell_norvig(), models.maximisation_bias(3)], ids=repr)
def test_the_bounds_are_nested_above_the_error(mdp, algorithm, options):
    found = certify(mdp, algorithm, steps=5000, seeds=3, checkpoints=[0, 10, 500], false_alarm=1e-9, q0=2, **options)
    assert not found.breach.any() and not found.a_priori_breach.any()
    for smaller, larger in (
        (found.runs.error, found.signed),
        (found.signed, found.envelope),
        (found.envelope, found.a_priori),
    ):
        assert smaller.shape == larger.shape == (3, 4)
        assert (smaller <= larger * (1 + 1e-12)).all()
    assert np.array_equal(found.a_priori[:, 0], found.runs.error[:, 0])


def towards(target, size=lambda alpha: alpha):
    return lambda q, r, g, row, a, alpha: q + size(alpha) * (target(r, g, row, a) - q)


WRONG = {
    "nothing": lambda q, r, g, row, a, alpha: q,
    "nan": lambda q, r, g, row, a, alpha: np.nan,
    "0.99γ": towards(lambda r, g, row, a: r + 0.99 * g * max(row)),
    "minimum": towards(lambda r, g, row, a: r + g * min(row)),
    "next action": rules.sarsa,
    "ignores the end": towards(lambda r, g, row, a: r + 0.5 * max(row)),
    "reward + 0.01": towards(lambda r, g, row, a: r + 0.01 + g * max(row)),
    "half step": towards(lambda r, g, row, a: r + g * max(row), lambda alpha: alpha / 2),
    "floor on α": towards(lambda r, g, row, a: r + g * max(row), lambda alpha: max(alpha, 0.05)),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_rule_leaves_the_band(name):
    assert certify(dense_mdp(1), steps=3000, epsilon=1, rule=WRONG[name]).breach[0] > 0


def test_a_learner_that_does_nothing_breaks_the_a_priori_bound():
    found = certify(dense_mdp(1), steps=3000, epsilon=1, q0=5, false_alarm=1e-9, rule=WRONG["nothing"])
    assert found.a_priori_breach[0] > 0
    assert found.a_priori[0, -1] < found.runs.error[0, -1] / 2


def test_step_sizes_with_a_finite_sum_stay_in_the_band_but_certify_nothing():
    found = certify(dense_mdp(1), steps=20_000, epsilon=1, q0=5, alpha="1/(n+1)^2")
    assert not found.breach[0]
    assert found.signed[0, -1] > 2


def test_the_a_priori_bound_of_a_coin_is_hoeffdings():
    coin = models.random_walk(1)  # one step, which pays 0 or 1
    found = certify(coin, "td0", steps=100, alpha="1/n", false_alarm=0.01)
    entries = coin.n_states
    assert found.a_priori[0, -1] == pytest.approx(np.sqrt(np.log(2 * entries * 100 / 0.01) / (2 * 100)))


def test_any_table_may_be_the_reference():
    found = certify(dense_mdp(2), steps=20_000, epsilon=1, reference=np.arange(8.0).reshape(4, 2), false_alarm=1e-9)
    assert not found.breach[0] and not found.a_priori_breach[0]
    assert found.signed[0, -1] >= found.runs.error[0, -1] > 5


@pytest.mark.parametrize(
    ("algorithm", "options", "message"),
    [
        ("dyna-q", {}, "there are certificates for"),
        ("q-learning", {"groups": 2}, "without groups"),
        ("q-learning", {"alpha": "1/t", "false_alarm": 0.1}, "depend on n alone"),
        ("sarsa", {"false_alarm": 0.1}, "fixed policy"),
        ("q-learning", {"false_alarm": 2}, "probability"),
    ],
)
def test_runs_that_the_proof_does_not_cover_are_refused(algorithm, options, message):
    with pytest.raises(InputError, match=message):
        certify(dense_mdp(0), algorithm, steps=10, **options)

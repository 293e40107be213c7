"""The built-in models, against the figures printed in the books."""

from fractions import Fraction as F

import numpy as np
import pytest
from bellcheck.algorithms import (
    MDP,
    epsilon_greedy_policy,
    evaluate,
    models,
    solve,
    solve_epsilon_greedy,
    solve_horizon,
    uniform_policy,
)


def assert_printed_as(values, text, unit):
    assert all(abs(value - F(printed)) <= unit / 2 for value, printed in zip(values, text.split(), strict=True))


def test_sutton_and_barto_figures_3_2_and_3_5():
    mdp = models.gridworld_5x5()
    uniform = "3.3 8.8 4.4 5.3 1.5 1.5 3.0 2.3 1.9 .5 .1 .7 .7 .4 -.4 -1 -.4 -.4 -.6 -1.2 -1.9 -1.3 -1.2 -1.4 -2"
    best = "22 24.4 22 19.4 17.5 19.8 22 19.8 17.8 16 17.8 19.8 17.8 16 14.4 16 17.8 16 14.4 13 14.4 16 14.4 13 11.7"
    assert_printed_as(evaluate(mdp, uniform_policy(mdp)).values, uniform, F(1, 10))
    assert_printed_as(solve(mdp).values, best, F(1, 10))
    assert solve(mdp).values[1] == 10 / (1 - F(9, 10) ** 5)


def test_sutton_and_barto_figure_4_1():
    mdp = models.gridworld_4x4()
    limit = [0, -14, -20, -22, -14, -18, -20, -20, -20, -20, -18, -14, -22, -20, -14, 0]
    assert evaluate(mdp, uniform_policy(mdp)).values.tolist() == limit
    for sweeps, top_row in ((2, "0 -1.7 -2 -2"), (3, "0 -2.4 -2.9 -3"), (10, "0 -6.1 -8.4 -9")):
        assert_printed_as(solve_horizon(mdp, sweeps, uniform_policy(mdp)).values[:4], top_row, F(1, 10))


def test_russell_and_norvig():
    printed = ".812 .868 .918 1 .762 .660 -1 .705 .655 .611 .388"
    assert_printed_as(solve(models.russell_norvig()).values, printed, F(1, 1000))


def test_random_walk():
    assert solve(models.random_walk()).values[:5].tolist() == [F(k, 6) for k in range(1, 6)]
    assert solve(models.random_walk(19)).start_value == F(1, 2)


@pytest.mark.parametrize("mdp", [models.cliff(), models.cliff().as_float()], ids=["exact", "float"])
def test_cliff_returns_of_the_greedy_and_the_exploring(mdp):
    best = solve(mdp)
    assert best.start_value == pytest.approx(-13)
    assert evaluate(mdp, epsilon_greedy_policy(mdp, best.q, 0.1, 1e-9)).start_value == pytest.approx(-50.80, abs=0.005)
    assert solve_epsilon_greedy(mdp, 0.1).start_value == pytest.approx(-20.71, abs=0.005)


def mean_steps_of_a_uniform_walk(mdp):
    counting = MDP.from_outcomes([(*row[:4], 1) for row in mdp.rows()], 1, start=mdp.start_by_name())
    return evaluate(counting, uniform_policy(counting)).start_value


def test_hitting_times():
    assert mean_steps_of_a_uniform_walk(models.corridor(10)) == 10 * 11
    assert mean_steps_of_a_uniform_walk(models.combination_lock(10)) == 2**11 - 2
    assert mean_steps_of_a_uniform_walk(models.dyna_maze()) == pytest.approx(868.7, abs=0.05)
    assert solve(models.dyna_maze()).start_value == F(19, 20) ** 13


def test_river_swim_pays_for_swimming_upstream():
    mdp = models.river_swim().as_float()
    assert solve(mdp).policy.tolist() == [1] * 6
    assert solve_horizon(mdp.with_gamma(1), 5000).start_value == pytest.approx(3_336_494, abs=0.5)


def test_maximisation_bias_has_the_books_means_and_variance():
    mdp = models.maximisation_bias()
    assert solve(mdp).q[0, :2].tolist() == [F(-1, 10), 0]
    assert mdp.available.sum(axis=1).tolist() == [2, 10, 0]
    assert sum(p * (r + F(1, 10)) ** 2 for p, _, r, _ in mdp.outcomes(1, 7)) == 1


def test_bairds_star_is_unstable():
    mdp, features = models.baird_star(), models.BAIRD_FEATURES
    solid = np.eye(7)[[mdp.outcomes(state, 1)[0].next_state for state in range(7)]]
    growth = np.linalg.eigvals(features.T @ (float(mdp.gamma) * solid - np.eye(7)) @ features / 7).real
    assert sorted(growth)[-2:] == pytest.approx([0.0222, 0.2393], abs=5e-5)


def test_an_irrelevant_variable_changes_no_value():
    mdp = models.russell_norvig()
    noisy = models.with_irrelevant_variable(mdp, 3)
    assert (solve(noisy).q == np.repeat(solve(mdp).q, 3, axis=0)).all()
    assert solve(noisy).start_value == solve(mdp).start_value
    assert noisy.reachable.sum() == 3 * mdp.reachable.sum()

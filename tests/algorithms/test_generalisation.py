from fractions import Fraction as F
from itertools import islice

import numpy as np
import pytest
from bellcheck.algorithms import MDP, InputError, load_model, optimality_v
from bellcheck.algorithms.features import feature_matrix, group_leaders
from bellcheck.algorithms.generalisation import expected_update_matrix, fitted_value_iteration, least_squares

# Tsitsiklis and Van Roy's example: features 1 and 2, and both states lead to the second.
PAIR = MDP.from_outcomes([(1, "a", 2, 1, 0), (2, "a", 2, 1, 0)], F(9, 10))


@pytest.mark.parametrize("kind", [float, object])
def test_least_squares_by_hand(kind):
    line = np.array([[F(1), F(x)] for x in range(3)], kind)
    assert least_squares(line, [0, 3, 3]).tolist() == pytest.approx([F(1, 2), F(3, 2)])
    assert least_squares(line, [0, 3, 3], [1, 4, 0]).tolist() == pytest.approx([0, 3])
    assert least_squares(line[:, :1], [0, 3, 3], [4, 1, 1]).tolist() == pytest.approx([1])
    assert least_squares(line[:, [0, 0]], [0, 3, 3]).tolist() == pytest.approx([1, 1])  # the shortest of many


def test_fitted_value_iteration_can_diverge_exactly_as_predicted():
    weights = [w.tolist() for w in islice(fitted_value_iteration(PAIR, [[1], [2]], [1]), 3)]
    assert weights == [[F(27, 25) ** k] for k in (1, 2, 3)]  # 6γ/5


def test_one_hot_features_give_value_iteration():
    mdp = load_model("corridor:3", exact=True)
    values = mdp.zeros(mdp.n_states)
    for weights in islice(fitted_value_iteration(mdp, "one-hot"), 4):
        values = optimality_v(mdp, values)
        assert weights.tolist() == values[~mdp.terminal].tolist()


def test_a_fit_of_a_policys_values_to_one_group_is_their_mean():
    mdp = load_model("corridor:2", exact=True)
    assert next(fitted_value_iteration(mdp, "groups:2", policy=[[F(1, 2)] * 2] * 2 + [[0, 0]])).tolist() == [F(1, 4)]


def test_the_expected_update_is_stable_on_policy():
    assert expected_update_matrix(PAIR, [[1], [2]], [0, 0]).tolist() == [[F(1, 5)]]
    assert expected_update_matrix(PAIR, [[1], [2]], [0, 0], emphasis=[0, 5]).tolist() == [[F(-2, 5)]]


def test_terminal_states_stay_out_of_groups_and_have_no_features():
    walk = load_model("random-walk")
    assert walk.terminal.tolist() == [False] * 5 + [True] * 2
    assert group_leaders(walk, 2).tolist() == [0, 0, 2, 2, 4, 5, 6]
    assert group_leaders(walk, list("babaaba")).tolist() == [0, 1, 0, 1, 1, 5, 6]
    assert feature_matrix(walk, "polynomial:1").T.tolist() == [[1, 1, 1, 1, 1, 0, 0], [-1, -0.5, 0, 0.5, 1, 0, 0]]
    assert feature_matrix(walk, np.ones((7, 1))).ravel().tolist() == [1, 1, 1, 1, 1, 0, 0]


@pytest.mark.parametrize("features", [[1, 2], [[1], [np.nan]], [["a"], ["b"]], [[1], [1, 2]], "polynomial:999999999"])
def test_bad_features_are_refused(features):
    with pytest.raises(InputError, match="features"):
        feature_matrix(PAIR.as_float(), features)

"""Each rule on numbers worked by hand. No two arguments are equal, so a swapped or dropped one shows."""

import math
import subprocess
import sys
from fractions import Fraction as F

import pytest
import sympy
from bellcheck.algorithms import rules

Q, R, GAMMA, ALPHA, ROW = F(7), F(-2), F(4, 5), F(1, 3), [F(5), F(15), F(-10)]


def test_one_step_rules():
    assert rules.step_towards(Q, 13, ALPHA) == 9
    assert rules.td_target(R, GAMMA, 15) == 10
    assert rules.td_error(Q, R, GAMMA, 15) == 3
    assert rules.td0(Q, R, GAMMA, 15, ALPHA) == 8
    assert rules.q_learning(Q, R, GAMMA, ROW, 2, ALPHA) == 8
    assert rules.sarsa(Q, R, GAMMA, ROW, 2, ALPHA) == F(4, 3)  # the target is −10
    assert rules.expected_sarsa(Q, R, GAMMA, ROW, [F(1, 2), F(1, 3), F(1, 6)], ALPHA) == F(50, 9)  # the mean is 35/6
    assert rules.double_q(Q, R, GAMMA, ROW, [40, 30, 50], ALPHA) == 12  # the row picks action 1; the target is 22


@pytest.mark.parametrize("row, best", [([3], 0), ([-1, -2, -3], 0), ([-3, -1, -2], 1), ([1, 2, 3], 2), ([1, 3, 3], 1)])
def test_the_maximum_and_the_first_action_that_attains_it(row, best):
    assert rules.greedy_action(row) == best
    assert rules.maximum(row) == row[best]


def test_the_maximum_takes_symbols_among_numbers():
    x = sympy.Symbol("x")
    assert rules.maximum([1, x]) == sympy.Max(1, x)
    assert type(rules.maximum([F(1, 2), F(1, 3)])) is F


def test_epsilon_greedy():
    epsilon, tied = F(3, 10), [4, 1, 4]
    assert rules.epsilon_greedy_probabilities(ROW, epsilon) == [F(1, 10), F(8, 10), F(1, 10)]
    assert rules.epsilon_greedy_probabilities(tied, epsilon) == [F(9, 20), F(1, 10), F(9, 20)]
    assert rules.epsilon_greedy_probabilities(tied, epsilon, random_ties=False) == [F(8, 10), F(1, 10), F(1, 10)]
    assert rules.epsilon_greedy_value(ROW, F(1, 5)) == F(38, 3)
    x = sympy.Symbol("x")
    assert rules.epsilon_greedy_probabilities([0, 1], x) == [x / 2, 1 - x / 2]


def test_softmax_does_not_overflow():
    assert rules.softmax_weight(1, 7, 3) == math.exp(-2)
    assert rules.softmax_probabilities([5000, 5000 + 2 * math.log(3)], 2) == pytest.approx([1 / 4, 3 / 4], rel=1e-11)


def test_returns():
    assert rules.n_step_return([], GAMMA, 7) == 7
    assert rules.n_step_return([3, 5, 25], GAMMA, 250) == 3 + 4 + 16 + 128


def test_traces():
    assert rules.decayed_trace(F(5), GAMMA, F(3, 4)) == 3
    assert rules.accumulating_trace(F(6), ALPHA) == 7
    assert rules.replacing_trace(F(6), ALPHA) == 1
    assert rules.dutch_trace(F(6), ALPHA) == 5
    assert rules.credit(Q, 6, 5, ALPHA) == 17
    assert [rules.watkins_keeps_traces([4, 1, 4], action) for action in range(3)] == [True, False, True]


def test_bonuses_and_optimism():
    assert rules.count_bonus(5, 16) == 1.25
    assert rules.recency_bonus(6, 9) == 18
    assert rules.error_bonus(6, -9) == rules.error_bonus(6, 9) == 54
    assert rules.optimistic_value(F(1, 2), GAMMA) == F(5, 2)
    assert rules.optimistic_value(F(-3), GAMMA) == 0  # an episode that ends at once earns more than −15


def test_the_rules_and_the_catalogue_import_no_numerical_library():
    code = "import sys, bellcheck.algorithms.learners; assert not {'numpy', 'numba', 'sympy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

import json
import subprocess
import sys
from fractions import Fraction as F

import gymnasium
import numpy as np
import pytest
from bellcheck.algorithms import MDP, InputError, load_model, solve
from bellcheck.algorithms.model_files import from_json
from bellcheck.algorithms.models import MODELS
from scipy.sparse import coo_matrix

P = [[[0.5, 0.5], [0, 1]], [[1, 0], [0.25, 0.75]]]
R = [[1, 0], [-1, 2]]


def test_repeated_successors_stay_apart():
    mdp = MDP.from_outcomes([("s", "a", "s", F(1, 4), -100), ("s", "a", "s", F(3, 4), 4)], F(1, 2))
    assert [(o.probability, o.reward) for o in mdp.outcomes(0, 0)] == [(F(1, 4), -100), (F(3, 4), 4)]
    assert solve(mdp).values.tolist() == [-44]


def test_states_offer_their_own_actions_and_one_without_rows_is_terminal():
    mdp = MDP.from_outcomes([("a", "go", "b", 1, -1), ("b", "stop", "end", 1, -2), ("c", "go", "a", 1, 0)], 1)
    assert mdp.states == ("a", "b", "c", "end")
    assert mdp.available.tolist() == [[True, False], [False, True], [True, False], [False, False]]
    assert mdp.terminated.tolist() == [False, True, False]
    assert mdp.reachable.tolist() == [True, True, False, False]
    assert solve(mdp).values.tolist() == [-3, -2, -3, 0]


def test_an_impossible_outcome_makes_nothing_reachable():
    mdp = MDP.from_outcomes([("a", "x", "a", 1, 0), ("a", "x", "b", 0, 0), ("b", "x", "b", 1, 0)], 0.5)
    assert mdp.reachable.tolist() == [True, False]


def test_dense_sparse_and_exact_arrays_give_one_model():
    dense = MDP.from_arrays(P, R, 0.5)
    sparse = MDP.from_arrays(coo_matrix(np.reshape(P, (4, 2))), R, 0.5)
    by_successor = MDP.from_arrays(P, np.repeat(np.array(R)[..., None], 2, axis=2), 0.5)
    exact = MDP.from_arrays(np.vectorize(F)(P), R, F(1, 2))
    assert list(dense.rows()) == list(sparse.rows()) == list(by_successor.rows()) == list(exact.rows())
    assert exact.exact and not dense.exact
    assert solve(exact).values.tolist() == [F(18, 7), F(26, 7)]  # V₀ = 1 + (V₀ + V₁)/4, V₁ = 2 + (V₀ + 3V₁)/8


def test_arrays_are_copied_and_never_changed():
    matrix, reward = coo_matrix([[0.3333333, 0.6666666], [0, 1]]).tocsr(), np.ones((2, 1))
    mdp = MDP.from_arrays(matrix, reward, 0.5)
    assert matrix.data[0] == 0.3333333
    matrix.data[:], reward[:] = 0, 0
    assert solve(mdp).values == pytest.approx([2, 2], abs=1e-12)


def test_terminal_states_and_masks_in_arrays():
    mdp = MDP.from_arrays(P, [[1, -np.inf], [5, 5]], 1, terminal=[1], available=[[True, False], [True, True]])
    assert solve(mdp).values == pytest.approx([2, 0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"P": [[[0.5, 0.5], [0, 0.9]], P[1]]}, "state '0', action '1': the probabilities sum to 0.9"),
        ({"P": [P[0], [[1.5, -0.5], [0, 1]]]}, "state '1', action '0': the probability -0.5"),
        ({"P": [P[0], [[np.nan, 1], [0, 1]]]}, "state '1', action '0': the probability nan"),
        ({"P": [P[0], [[1, 0], [0, 0]]]}, "state '1', action '1': the probabilities are all 0"),
        ({"R": [[0, 0], [np.nan, 0]]}, "state '1', action '0': the reward nan"),
        ({"R": [1, 2, 3]}, r"R has shape \(3,\)"),
        ({"P": np.ones((3, 2, 2))}, r"needs shape \(S, A, S\)"),
        ({"P": [[[1], [1, 0]]]}, "not a rectangular array"),
        ({"gamma": 1.1}, "γ must be between 0 and 1"),
        ({"gamma": float("nan")}, "γ is nan"),
        ({"start": 2}, "the start 2 is not a state"),
        ({"start": [0.5, 0.4]}, "start probabilities"),
    ],
)
def test_bad_arrays_get_one_error_that_names_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        MDP.from_arrays(**({"P": P, "R": R, "gamma": 0.5} | change))


@pytest.mark.parametrize("name", [*MODELS, "corridor:3+irrelevant:2", "gym:FrozenLake-v1"])
@pytest.mark.parametrize("exact", [False, True])
def test_a_model_survives_its_own_file(name, exact):
    mdp = load_model(name, exact=exact, default_gamma=0.5)
    again = from_json(json.loads(json.dumps(mdp.to_json())), exact=exact)
    assert (again.states, again.actions, again.gamma) == (mdp.states, mdp.actions, mdp.gamma)
    assert list(again.rows()) == list(mdp.rows())
    assert again.start == pytest.approx(mdp.start)


@pytest.mark.parametrize(
    ("name", "reachable", "discounted", "total"),
    [
        ("FrozenLake-v1", 11, 0.542026, 14 / 17),
        ("FrozenLake8x8-v1", 53, 0.414640, 1),
        ("CliffWalking-v0", 37, -12.247898, -13),
        ("CliffWalkingSlippery-v1", 37, -46.352672, -64.709176),
        ("Taxi-v3", 400, 6.327464, 7.93),
    ],
)
def test_gymnasium_values_respect_the_terminated_flag(name, reachable, discounted, total):
    if "Slippery" in name and name not in gymnasium.registry:
        pytest.skip("this Gymnasium has no slippery cliff")
    mdp = load_model(f"gym:{name}", 0.99)
    assert mdp.reachable.sum() == reachable
    assert solve(mdp).start_value == pytest.approx(discounted, abs=5e-7)
    assert solve(mdp.with_gamma(1)).start_value == pytest.approx(total, abs=5e-7)


def test_gymnasium_options_and_geometry():
    mdp = load_model("gym:FrozenLake-v1:is_slippery=false,map_name=8x8", "1/2", exact=True)
    assert solve(mdp).start_value == F(1, 2**13)
    for grid_model in (mdp, load_model("gym:CliffWalking", 1), load_model("dyna-maze")):
        grid = grid_model.grid
        for action, (down, right) in grid.moves.items():
            (outcome,) = grid_model.outcomes(grid.cells.index((1, 4)), action)
            assert grid.cells[outcome.next_state] == (1 + down, 4 + right)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("gym:Blackjack-v1", "no table of outcomes"),
        ("gym:FrozenLak-v1", "cannot make"),
        ("gym:os:system", "write gym:ID"),
        ("clif", "Did you mean cliff"),
        ("corridor:0", "n must be from 1"),
        ("corridor:ten", "as in corridor:n=10"),
        ("cliff:3", "takes no options"),
        ("random:100000000000", "must be from 1"),
        ("cliff+irrelevant:100000", "number of outcomes"),
    ],
)
def test_bad_model_names_are_explained(model, message):
    with pytest.raises(InputError, match=message):
        load_model(model, 0.5)


def test_what_the_table_of_an_environment_leaves_out_is_refused():
    with pytest.raises(InputError, match="TransformReward"):
        MDP.from_gymnasium(gymnasium.wrappers.TransformReward(gymnasium.make("FrozenLake-v1"), abs), 0.5)
    fickle = gymnasium.make("FrozenLake-v1").unwrapped
    fickle.fickle_passenger = True
    with pytest.raises(InputError, match="fickle"):
        MDP.from_gymnasium(fickle, 0.5)


def test_small_models_load_no_heavy_library():
    script = (
        "import sys, bellcheck.algorithms.rules; assert 'numpy' not in sys.modules\n"
        "from bellcheck.algorithms import load_model, solve\n"
        "[solve(load_model(name, exact=exact)) for name in ('cliff', 'random') for exact in (True, False)]\n"
        "assert not {'scipy', 'numba', 'sympy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)

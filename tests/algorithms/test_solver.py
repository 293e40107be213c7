import itertools
import random
from fractions import Fraction as F

import numpy as np
import pytest
from bellcheck.algorithms import (
    MDP,
    InputError,
    bellman,
    evaluate,
    graph,
    linear,
    load_model,
    policy_evaluation,
    policy_iteration,
    solve,
    solve_epsilon_greedy,
    solve_horizon,
    sweeps,
    value_iteration,
)
from bellcheck.algorithms.gridworld import Gridworld
from bellcheck.algorithms.models import random_mdp
from scipy.sparse import csr_matrix


def tiny(seed, gamma, rewards=(-2, -1, 0, 0, 0, 1, 3), states=3):
    """Ragged actions, repeated successors, loops, ties and terminal transitions."""
    rng, rows = random.Random(seed), []
    for state in range(states):
        for action in rng.sample(range(3), rng.randint(1, 2)):
            chances = rng.choice([[1], [1], [F(1, 3), F(2, 3)]])
            rows += [
                (state, action, rng.randrange(states), p, rng.choice(rewards), rng.random() < 0.2) for p in chances
            ]
    return MDP.from_outcomes(rows, gamma)


def policies(mdp):
    return map(np.array, itertools.product(*(np.flatnonzero(row) if row.any() else [0] for row in mdp.available)))


def error(solution, exact):
    return max(abs(F(value) - true) for value, true in zip(solution.values, exact, strict=True))


def test_operators_on_a_case_worked_by_hand():
    rows = [
        ("a", "x", "a", F(1, 2), 2),
        ("a", "x", "b", F(1, 2), 0),
        ("a", "y", "b", 1, 1, True),
        ("b", "y", "a", 1, -4),
    ]
    mdp, policy, values = MDP.from_outcomes(rows, F(1, 2)), [[F(1, 4), F(3, 4)], [0, 1]], [4, 8]
    assert bellman.q_from_v(mdp, values).tolist() == [[4, 1], [0, -2]]
    assert bellman.optimality_v(mdp, values).tolist() == [4, -2]
    assert bellman.policy_v(mdp, policy, values).tolist() == [F(7, 4), -2]
    assert bellman.optimality_q(mdp, [[0, 4], [99, 8]]).tolist() == [[4, 1], [0, -2]]
    assert bellman.policy_q(mdp, policy, [[16, 0], [99, 8]]).tolist() == [[4, 1], [0, -2]]
    assert bellman.sweep_in_place(mdp, values, policy).tolist() == [F(7, 4), F(-25, 8)]
    assert bellman.sweep_in_place(mdp, values, order=[1, 0]).tolist() == [F(3, 2), -2]
    assert bellman.epsilon_greedy_policy(mdp, [[1, 0], [9, 0]], F(1, 2)).tolist() == [[F(3, 4), F(1, 4)], [0, 1]]


@pytest.mark.parametrize("policy", [[0, 0], [[1, 1], [0, 1]], [[2, -1], [0, 1]], [0]])
def test_a_policy_must_choose_among_the_actions_offered(policy):
    mdp = MDP.from_outcomes([("a", "x", "b", 1, 0), ("a", "y", "b", 1, 0), ("b", "y", "a", 1, 0)], 0.5)
    with pytest.raises(InputError, match="policy"):
        evaluate(mdp, policy)


def test_discounted_solutions_are_the_best_of_all_policies():
    for seed in range(60):
        mdp = tiny(seed, F(seed % 10, 10))
        exact = solve(mdp)
        assert (exact.values == np.max([evaluate(mdp, policy).values for policy in policies(mdp)], axis=0)).all()
        assert (bellman.optimality_q(mdp, exact.q) == exact.q).all()
        assert (evaluate(mdp, exact.policy).values == exact.values).all()
        floats = mdp.as_float()
        swept = sweeps.modified_policy_iteration(floats, 1e-3)
        iterated = value_iteration(floats, 1e-3), policy_evaluation(floats, exact.policy, 1e-3)
        for solution in (solve(floats), evaluate(floats, exact.policy), swept, *iterated):
            assert error(solution, exact.values) <= solution.error_bound <= 1e-3
        assert (solve(floats).optimal == exact.optimal).all()


def test_undiscounted_solutions_against_long_horizons():
    """Independently of the solver: no policy's running total ends up above V*, and the policy returned reaches it."""
    solved = 0
    for seed in range(250):
        mdp = tiny(seed, 1)
        floats, late = mdp.as_float(), []
        for policy in policies(mdp):
            step = np.eye(4)  # acts on (V, 1)
            step[:3, 3] = bellman.policy_v(floats, policy, np.zeros(3))
            step[:3, :3] = np.transpose([bellman.policy_v(floats, policy, unit) - step[:3, 3] for unit in np.eye(3)])
            totals = np.array([np.linalg.matrix_power(step, 30_000 + k)[:3, 3] for k in range(6)])
            late.append((totals.max(axis=0), totals.min(axis=0), tuple(policy)))
        highest = np.max([high for high, _, _ in late], axis=0)
        try:
            exact = solve(mdp)
        except InputError as refusal:
            assert "undefined" in str(refusal) or np.abs(highest).max() > 100
            with pytest.raises(InputError):
                solve(floats)
            continue
        solved += 1
        assert highest == pytest.approx(exact.values.astype(float), abs=1e-6)
        approximate = solve(floats)
        assert error(approximate, exact.values) <= approximate.error_bound <= 1e-9
        for solution in (exact, approximate):
            assert next(low for _, low, p in late if p == tuple(solution.policy)) == pytest.approx(highest, abs=1e-6)
    assert 100 < solved < 250


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(
    ("rows", "result"),
    [
        ([("a", "stay", "a", 1, 0), ("a", "go", "end", 1, 1)], [1, 0]),
        ([("a", "go", "end", 1, -1), ("a", "stay", "a", 1, 0)], [0, 0]),
        ([("a", "x", "b", 1, 1), ("b", "x", "a", 1, -2), ("b", "y", "end", 1, 0)], [1, 0, 0]),
        ([("a", "x", "b", 1, 1), ("b", "x", "a", 1, -1), ("b", "y", "end", 1, 0)], [1, 0, 0]),
        ([("a", "x", "a", "1/3", "0.2"), ("a", "x", "a", "2/3", "-0.1")], [0]),
        ([("a", "x", "b", 1, 1), ("b", "x", "a", 1, -1), ("a", "y", "end", 1, 0)], "state 'b' is undefined"),
        ([("a", "x", "b", 1, 1), ("b", "x", "a", 1, -1)], "state 'a' is unbounded or undefined"),
        ([("a", "go", "b", 1, 0), ("b", "stay", "b", 1, 1), ("b", "go", "end", 1, 5)], "state 'b' is unbounded:"),
        ([("a", "x", "end", 1, 0), ("pit", "x", "pit", 1, -1)], "state 'pit' is unbounded below"),
    ],
)
def test_loops_at_gamma_one(rows, result, exact):
    mdp = MDP.from_outcomes(rows, 1, exact=exact)
    if isinstance(result, str):
        for planner in (solve, value_iteration):
            with pytest.raises(InputError, match=result):
                planner(mdp)
    else:
        assert solve(mdp).values.tolist() == evaluate(mdp, solve(mdp).policy).values.tolist() == result


def test_frozen_lake_at_gamma_one():
    mdp = load_model("gym:FrozenLake-v1", 1, exact=True)
    assert evaluate(mdp, solve(mdp).policy).start_value == F(14, 17)
    assert solve_horizon(mdp.as_float(), 100).start_value == pytest.approx(0.744190, abs=5e-7)
    stuck = value_iteration(mdp.as_float(), initial=np.ones(16), max_sweeps=500)
    assert not stuck.converged and stuck.error_bound >= 3 / 17 - 1e-9
    assert value_iteration(mdp.as_float(), 1e-3).converged


def slippery_grid(side, gamma):
    return Gridworld((side, side), {(side // 2, 0): "goal"}, step=-1, slips=(0.1, 0, 0)).mdp(gamma, exact=False)


@pytest.mark.parametrize("gamma", [0.99, 1])
def test_policy_iteration_stops_among_ties(gamma):
    mdp = slippery_grid(11, gamma)
    solution = policy_iteration(mdp)
    assert solution.iterations < 20 and solution.error_bound < 1e-9
    assert bellman.optimality_v(mdp, solution.values) == pytest.approx(solution.values, abs=1e-10)


def quantecon_values(mdp):
    """Terminal transitions lead to an added state that absorbs."""
    from quantecon.markov import DiscreteDP

    states, actions = np.nonzero(mdp.available)
    row = np.cumsum(mdp.available.ravel())[mdp.pair] - 1
    sink, last = mdp.n_states, len(states)
    where = np.append(row, last), np.append(np.where(mdp.terminated, sink, mdp.next_state), sink)
    matrix = csr_matrix((np.append(mdp.probability, 1), where))
    rewards = np.append(np.bincount(row, mdp.probability * mdp.reward), 0)
    idle = np.flatnonzero(mdp.terminal)
    matrix = matrix[[*range(last + 1), *[last] * len(idle)]]
    pairs = np.concatenate([states, [sink], idle]), np.concatenate([actions, [0], 0 * idle])
    peer = DiscreteDP(np.append(rewards, 0.0 * idle), matrix, mdp.gamma, *pairs)
    return peer.solve("mpi", epsilon=1e-10, max_iter=10**5).v[:-1]


def test_solve_agrees_with_quantecon():
    generated = [tiny(seed, F(9, 10), states=size).as_float() for seed, size in enumerate([2, 5, 20, 100, 700, 2000])]
    shapes = [(30, 3, 2), (1000, 4, 5), (3000, 2, 1), (200, 30, 3), (700, 1, 2)]
    generated += [random_mdp(*shape).with_gamma(gamma) for shape in shapes for gamma in (0.3, 0.99)]
    for mdp in [*generated, slippery_grid(30, 0.99), load_model("corridor:1000", 0.999)]:
        solution, reference = solve(mdp), quantecon_values(mdp)
        assert solution.error_bound <= 1e-6 and solution.converged
        assert np.abs(solution.values - reference).max() <= solution.error_bound + 1e-10
        assert np.abs(evaluate(mdp, solution.policy).values - reference).max() <= 2e-6


def test_sweeps_that_give_up_still_bound_their_error_and_solve_carries_on(monkeypatch):
    mdp = random_mdp(1000, 2, 1).with_gamma(0.999)
    monkeypatch.setattr(sweeps, "MAX_SWEEPS", 2)
    swept, solution = sweeps.modified_policy_iteration(mdp, 1e-6), solve(mdp)
    assert not swept.converged and solution.converged
    assert 1e-3 < np.abs(swept.values - solution.values).max() <= swept.error_bound


def test_the_large_scale_methods_agree_with_the_small(monkeypatch):
    mdp = slippery_grid(12, 1)
    small = solve(mdp)
    monkeypatch.setattr(graph, "LARGE", 0)
    monkeypatch.setattr(linear, "DENSE", 0)
    large = solve(mdp)
    assert np.abs(large.values - small.values).max() <= large.error_bound + small.error_bound < 1e-8


def test_a_tolerance_beyond_floating_point_is_not_claimed():
    with pytest.warns(RuntimeWarning, match="certifies"):
        solution = solve(random_mdp().with_gamma(1 - 1e-9))
    assert not solution.converged and solution.error_bound > 1e-6


def test_sarsas_limit_on_one_state():
    mdp = MDP.from_outcomes([(0, 0, 0, 1, 1), (0, 1, 0, 1, 0)], F(1, 2))
    assert solve_epsilon_greedy(mdp, F(1, 2)).q.tolist() == [[F(7, 4), F(3, 4)]]


def test_the_best_first_action_depends_on_the_horizon():
    mdp = MDP.from_outcomes([("a", "now", "end", 1, 1), ("a", "later", "b", 1, 0), ("b", "now", "end", 1, 5)], 1)
    assert [solve_horizon(mdp, horizon).q[0].tolist() for horizon in (1, 2)] == [[1, 0], [1, 5]]


def test_work_past_the_limits_is_refused(monkeypatch):
    with pytest.raises(InputError, match="limit of 3,000"):
        solve(load_model("corridor:3000", exact=True))
    with pytest.raises(InputError, match="horizon must be from 1"):
        solve_horizon(random_mdp(), 10**9)
    with pytest.raises(InputError, match="limit for working in fractions"):
        random_mdp(30_000).as_exact()
    with pytest.raises(InputError, match="4,000 digits"):
        solve_horizon(MDP.from_outcomes([(0, 0, 0, 1, 1)], F(1, 10**100)), 100)
    monkeypatch.setattr(linear, "EXACT_WORK", 10)
    with pytest.raises(InputError, match="too long"):
        solve(random_mdp().as_exact())

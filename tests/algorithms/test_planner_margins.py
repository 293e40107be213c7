"""The planners' allowances for rounding, and their limits.

Real rounding is far below its bound, so a wrong allowance never shows in an answer. These tests make the rounding
coarse and the solver inexact, and compare each bound with its derivation.
"""

import re
import subprocess
import sys
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest
from bellcheck.algorithms import MDP, InputError, Solution, bellman, episodic, models, planners, solver, sweeps

UNIT = 1 / 64


def coarse(mdp, values, reward=None):
    return ((mdp.largest_reward if reward is None else reward) + np.abs(values).max()) / 1000


@pytest.fixture
def rounding(monkeypatch):
    return lambda error: monkeypatch.setattr(
        planners, "rounding_error", error if callable(error) else lambda *_, **__: error
    )


def floats(gamma, *rows):
    """Rows of (state, action, next state or None, reward)."""
    return MDP.from_outcomes([(s, a, to or s, 1.0, r, to is None) for s, a, to, r in rows], gamma)


@pytest.mark.parametrize("steps_factor", [1.25, 0.625, 0, -1])
def test_evaluation_bounds_the_error_of_an_inexact_solver(steps_factor, rounding, monkeypatch):
    P = np.array([[[0.25, 0.75], [1, 0], [0, 1]], [[0.5, 0.5], [0, 1], [1, 0]]])
    R, policy = np.array([[1.0, -2, 7], [3, 5, 0]]), np.array([[0.5, 0.25, 0.25], [0, 1, 0]])
    moves, reward = 0.75 * np.einsum("sa,sat->st", policy, P), (policy * R).sum(axis=1)
    truth = np.linalg.solve(np.eye(2) - moves, reward)
    values, steps = truth + [0.3, -0.1], steps_factor * np.array([4, 4.25])
    monkeypatch.setattr(planners, "fixed_point", lambda *_: np.stack([values, steps], axis=1))
    rounding(coarse if steps_factor else 0)
    mdp = MDP.from_arrays(P, R, 0.75)
    bound = planners.evaluate(mdp, policy).error_bound
    residual = np.abs(reward + moves @ values - values).max() + 3 * coarse(mdp, values)
    fall = min(steps - moves @ steps) - 3 * coarse(mdp, steps, 0)
    assert bound == (pytest.approx(residual * steps.max() / fall) if steps_factor > 0 else np.inf)
    assert bound >= 0.3


def test_sweeps_at_gamma_one_add_the_error_of_their_yardstick():
    mdp = floats(1, ("a", "stay", "a", 0), ("a", "go", None, 4))
    limit = Solution(mdp, np.array([4.0]), 0.75, chosen=np.array([1]))
    for tol, count, converged in ((1.75, 2, True), (1.8, 2, True), (1, 3, False)):
        found = planners._iterate(mdp, lambda v: (v + 4) / 2, lambda: limit, tol, None, 3)
        assert (found.iterations, found.converged, found.error_bound) == (count, converged, 4 / 2**count + 0.75)
        assert (found.chosen is limit.chosen) == converged


def test_sweeps_stop_at_a_fixed_point_and_can_be_none():
    mdp = floats(0.5, ("a", "go", None, 4))
    assert planners.value_iteration(mdp=mdp, tol=0).iterations == 2
    for most in (0, -1):
        found = planners.policy_evaluation(mdp=mdp, policy=[0], max_sweeps=most)
        assert (found.iterations, found.converged, found.error_bound) == (0, False, np.inf)


def test_a_gain_must_exceed_twice_the_error(rounding):
    rounding(0.375)
    assert planners._margin(Solution(floats(1, ("a", "go", None, 4)), np.array([4.0]), 1.25)) == 2 * (0.375 + 1.25)


def test_looking_ahead_saves_evaluations_and_widens_the_margin(rounding, monkeypatch):
    corridor = models.corridor(12)
    rounds = [planners.policy_iteration(mdp=corridor, lookahead=far).iterations for far in (0, 50)]
    assert rounds[0] >= 12 and rounds[1] <= 2
    margins = []
    monkeypatch.setattr(planners, "improve", lambda mdp, policy, q, margin: margins.append(margin) or 1 - policy)
    rounding(0.375)
    planners._look_ahead(corridor, np.zeros(13, int), corridor.expected_reward, 1.25, 1)
    assert margins == [1.25, 2]


def test_improvement_ignores_gains_within_the_margin():
    mdp, policy = floats(0.5, ("a", "x", None, 0), ("a", "y", None, 0)), np.array([0])
    assert [planners.improve(mdp, policy, np.array([[1, 1.5]]), m)[0] for m in (0.25, 0.5, 0.75)] == [1, 0, 0]
    assert [planners.improve(mdp, 1 - policy, np.array([[first, 1]]))[0] for first in (1, 1.5)] == [1, 0]


def test_at_gamma_one_a_given_action_is_kept_only_where_it_beats_idling():
    rows = [(s, "idle", s, 0) for s in "abc"] + [("a", "go", None, 1), ("b", "go", None, 0), ("c", "go", None, -1)]
    assert planners._first_policy(floats(1, *rows), [1, 1, 1]).tolist() == [1, 0, 0]
    assert planners._first_policy(floats(0.5, *rows), [1, 1, 1]).tolist() == [1, 1, 1]


def test_loops_are_looked_for_among_the_actions_within_the_margin(monkeypatch):
    rewards = {"a": (3, 2.75, 2.5, 2.25), "b": (-0.25,), "c": (-0.5,), "d": (-0.75,), "e": (0.25,)}
    mdp = floats(1, *((s, a, None, r) for s, row in rewards.items() for a, r in enumerate(row)))
    seen = []
    monkeypatch.setattr(planners, "_margin", lambda _: 0.5)
    monkeypatch.setattr(episodic, "refuse_swinging_loops", lambda _, *masks: seen.extend(masks))
    planners.policy_iteration(mdp)
    assert seen[0].astype(int).tolist() == [[1, 1, 1, 0], *[[1, 0, 0, 0]] * 4]
    assert seen[1].tolist() == [False, False, False, True, False]
    planners.policy_iteration(mdp.with_gamma(0.5))
    assert len(seen) == 2


def test_the_discounted_bound_is_the_residual_over_one_minus_gamma(rounding):
    rounding(0.375)
    loop = floats(0.75, ("a", "stay", "a", 1))  # V* = 4, and the residual at 9 is 1.25
    assert planners.optimality_bound(Solution(loop, np.array([9.0]), 0.0)) == (1.25 + 0.375) / 0.25


def test_at_gamma_one_the_bound_is_the_headroom_or_else_comes_from_fractions(monkeypatch):
    stable = Solution(floats(1, ("a", "go", None, 4), ("a", "other", None, 1)), np.array([2.5]), 0.25)

    def bound(headroom, most_outcomes):
        monkeypatch.setattr(planners, "headroom", headroom)
        monkeypatch.setattr(planners, "RECHECK_EXACTLY", most_outcomes)
        return planners.optimality_bound(stable)

    def refuses(*_):
        raise InputError

    assert [bound(lambda *_, above=above: above, 2) for above in (0.125, 3.0)] == [0.25, 3]
    assert [bound(lambda *_: np.inf, most) for most in (1, 2, 3)] == [np.inf, 1.75, 1.75]
    assert bound(refuses, 2) == 1.75


# a and b form a free loop that can leave for 3; c pays 5 to enter it; d does best to idle. V* = (3, 3, −2, 0).
LOOPS = floats(
    1,
    *[("a", "idle", "b", 0), ("b", "idle", "a", 0), ("b", "go", None, 3), ("c", "go", "a", -5)],
    *[("d", "idle", "d", 0), ("d", "go", "c", -1)],
)


def short_by(*deficit):
    return Solution(LOOPS, np.array([3, 3, -2, 0.0]) - deficit, 0.0, chosen=np.array([0, 1, 1, 0]))


@pytest.mark.parametrize(
    ("deficit", "headroom"),
    [
        ((0, 0, 0, 0), 4 * UNIT),  # two units for each step to the end
        ((0.5, 0, 0.25, 0), 0.5 + 2 * UNIT),
        ((0, 0, 0.7, 0), 0.7 + 4 * UNIT),
        ((0, 0, -0.5, 0), 0.5 - 4 * UNIT),
        ((0, 0, 0, 0.5), 0.5),
        ((0.25, 0.25, 0.25, 0), 0.25 + 4 * UNIT),
    ],
)
def test_the_headroom_covers_what_a_table_lacks(deficit, headroom, rounding):
    rounding(0)
    assert planners.headroom(short_by(*deficit), UNIT) == pytest.approx(headroom)


@pytest.mark.parametrize(
    ("extra", "error", "accepted"),
    [
        ((2, 2, 3.5, 0), 0.375, True),
        ((2, 2, 3.5, 0), 0.5, False),
        ((2, 2, 3.5, 0), 0.625, False),
        ((2, 2, 3.75, 0), 0.125, True),
        ((1, 1, 3, 0), 0, False),
        ((4, 4, 9, 0), 2.875, True),
        ((4, 4, 9, 0), 3, False),
    ],
)
def test_the_headroom_checks_its_own_inequality(extra, error, accepted, rounding, monkeypatch):
    rounding(error)
    monkeypatch.setattr(planners, "_stable_policy", lambda mdp, *_: Solution(mdp, np.array(extra, float), 0))
    assert planners.headroom(short_by(0, 0, 0, 0), UNIT) == (max(extra) * UNIT if accepted else np.inf)


def test_a_model_without_rewards_has_no_headroom():
    assert planners.optimality_bound(Solution(floats(1, ("a", "idle", "a", 0)), np.zeros(1), 0.0)) == 0


@pytest.mark.parametrize("tol", [0, -0.5, float("nan")])
def test_the_tolerance_must_be_positive(tol):
    with pytest.raises(InputError, match="tolerance"):
        solver.solve(models.corridor(1), tol)


@pytest.mark.parametrize("solve", [solver.solve, lambda mdp, *tol: solver.solve_epsilon_greedy(mdp, 0, *tol)])
def test_a_bound_above_the_tolerance_is_flagged_where_solve_was_called(solve, monkeypatch):
    mdp = floats(0.5, ("a", "go", None, 4))
    monkeypatch.setattr(solver, "policy_iteration", lambda *_, **__: Solution(mdp, np.array([4.0]), 0.25))
    assert solve(mdp, 0.25).converged
    with pytest.warns(RuntimeWarning, match="only to 0.25, not to 1e-06") as caught:
        assert not solve(mdp).converged
    assert solve is not solver.solve or caught[0].filename == __file__


def test_only_large_discounted_float_models_are_swept(monkeypatch):
    swept = []
    monkeypatch.setattr(sweeps, "modified_policy_iteration", lambda mdp, _: swept.append(mdp) or Solution(mdp, [], 0))
    large = [models.random_mdp(1, 1, 4000), models.random_mdp(1, 1, 4001).with_gamma(0), models.random_mdp(601, 1, 1)]
    others = [models.random_mdp(1, 1, 3999), models.random_mdp(600, 1, 1), models.random_walk(601).as_float()]
    for mdp in large + others:
        solver.solve(mdp)
    assert swept == large


def test_the_first_guess_heads_for_the_best_reward_where_it_can():
    rows = [("a", "x", "a", -2), ("a", "y", "b", -3), ("b", "y", "b", -1), ("c", "x", "c", -5), ("c", "y", "c", -4)]
    mdp = floats(0.5, *rows, ("d", "x", "b", -5), ("d", "y", "d", -2))
    assert solver.heading_policy(mdp).tolist() == [1, 1, 1, 0]


def test_sweeps_that_give_up_are_finished_and_those_that_do_not_are_kept(monkeypatch):
    mdp = floats(0.5, ("a", "go", None, 4))
    monkeypatch.setattr(solver, "COMPILE_FROM", 1)
    for bound, value in ((1e-7, 4 + 1e-8), (1.0, 4)):
        swept = Solution(mdp, np.array([4 + 1e-8]), bound, converged=bound < 1e-6)
        monkeypatch.setattr(sweeps, "modified_policy_iteration", lambda *_, swept=swept: swept)
        assert solver.solve(mdp).values[0] == value


def test_a_small_model_is_solved_without_numba_or_scipy():
    code = "import sys, bellcheck.algorithms as a; a.solve(a.load_model('random:100,4,5')); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in loaded and not {"numba", "scipy"} & set(loaded)


def test_sarsas_limit_is_exact_on_an_exact_model():
    mdp = MDP.from_outcomes([(s, a, (s + a) % 4, 1, s * a % 5) for s in range(4) for a in range(3)], F(2, 3))
    limit = solver.solve_epsilon_greedy(mdp, 0.3).q
    values = F(7, 10) * limit.max(axis=1) + F(1, 10) * limit.sum(axis=1)
    assert {type(entry) for entry in limit.ravel()} == {F}
    assert (bellman.q_from_v(mdp, values) == limit).all()


def test_the_limit_on_exact_states_is_inclusive(monkeypatch):
    monkeypatch.setattr(solver, "_quickest", lambda mdp, _: Solution(mdp, [], 0))
    assert solver.solve(models.corridor(2999)).converged
    for states in (3001, 3002):
        with pytest.raises(InputError, match=f"{states:,} states is past the limit of 3,000"):
            solver.solve(models.corridor(states - 1))


@pytest.mark.parametrize(
    ("exact", "outcomes", "longest"),
    [
        (True, 1, 2000),
        (True, 2000, 1000),
        (True, 1500, 1333),
        (False, 1, 10**6),
        (False, 27_961, 357_640),
        (False, 20_000, 500_000),
    ],
)
def test_the_longest_horizon_depends_on_the_size(exact, outcomes, longest):
    mdp = MDP.from_outcomes([(0, 0, 0, F(1, outcomes) if exact else 1 / outcomes, 1)] * outcomes, 1)
    for horizon in (-1, 0, longest + 1):
        with pytest.raises(InputError, match=f"from 1 to {longest:,}, not"):
            solver.solve_horizon(mdp, horizon)
    if longest == 2000:
        assert solver.solve_horizon(mdp, longest).values[0] == longest


TWO = MDP.from_outcomes([(0, 0, 1, 1, 0), (0, 1, 1, 1, 1), (1, 0, 0, 1, 2), (1, 1, 2, 1, 3)], F(1, 2))


@pytest.mark.parametrize("shape", [(2,), (4,), (3, 1), (3, 3)])
def test_tables_and_policies_of_another_shape_are_refused(shape):
    with pytest.raises(InputError, match="the table has shape"):
        bellman.optimality_q(TWO, np.zeros(shape, int))
    with pytest.raises(InputError, match=re.escape(f"shape {shape}, where the model calls for (3,) or (3, 2)")):
        bellman.policy_matrix(TWO, np.zeros(shape, int))


@pytest.mark.parametrize(
    ("policy", "first_row"),
    [
        ([1, 0, 0], [0, 1]),
        ([[False, True], [True, False], [True, True]], [0, 1]),
        ([[0.1, 0.9], [1, 0], [5, 5]], [F(1, 10), F(9, 10)]),
        (np.array([[0.25, 0.75], [1, 0], [0, 0]], np.float32), [F(1, 4), F(3, 4)]),
        ([[F(1, 3) * (1 + F(1, 10**7)), F(2, 3) * (1 + F(1, 10**7))], [1, 0], [0, 0]], [F(1, 3), F(2, 3)]),
        ([[1 + F(1e-6), 0], [1, 0], [0, 0]], [1, 0]),
    ],
)
def test_an_exact_model_gets_an_exact_policy(policy, first_row):
    weights = bellman.policy_matrix(TWO, policy)
    assert weights.tolist() == [first_row, [1, 0], [0, 0]]
    assert {type(weight) for weight in weights.ravel()} <= {int, F}
    assert bellman.policy_matrix(TWO.as_float(), policy)[0] == pytest.approx(first_row)
    assert {type(weight) for weight in bellman.epsilon_greedy_policy(TWO, TWO.expected_reward, 0.1).ravel()} == {F}
    assert bellman.epsilon_greedy_policy(TWO.as_float(), np.zeros((3, 2)), F(1, 10)).dtype == float


@pytest.mark.parametrize("row", [[1.5, -0.5], [0.5, 0.4], [0.5, 0.6], [np.nan, 1], [-1, 0.5], [0, 0]])
def test_a_bad_row_of_a_policy_is_named(row):
    with pytest.raises(InputError, match="in state '1'"):
        bellman.policy_matrix(TWO.as_float(), [[1, 0], row, [0, 0]])
    with pytest.raises(InputError, match="in state 'a'"):
        bellman.policy_matrix(floats(0.5, ("a", "x", "a", 0), ("a", "y", "a", 0)), [row])


def counted(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: calls.append(arguments) or function(*arguments))
    return calls


def test_looking_ahead_ends_once_the_policy_stands(monkeypatch):
    mdp = models.corridor(12)
    best, sweeps_made = solver.solve(mdp), counted(monkeypatch, planners, "q_from_v")
    planners._look_ahead(mdp, best.policy, best.q, 0, 50)
    assert not sweeps_made


def test_only_models_of_over_12_states_get_a_first_guess(monkeypatch):
    guesses = counted(monkeypatch, solver, "first_guess")
    for states in (11, 12, 13):
        solver.solve(models.random_mdp(states, 2, 2))
    assert [mdp.n_states for (mdp,) in guesses] == [13]


@pytest.mark.parametrize(("stays", "sweeps_due"), [(True, 4), (False, 8)], ids=["never mixes", "mixes at once"])
def test_the_first_guess_gives_up_sweeping_after_one_round(monkeypatch, stays, sweeps_due):
    mdp = floats(0.9, ("a", "go", "a", 0), ("b", "go", "b" if stays else "a", 1))
    sweeps_made = counted(monkeypatch, solver, "optimality_v")
    assert (solver.settled_policy(mdp) is None, len(sweeps_made)) == (stays, sweeps_due)


def test_a_hopeless_action_does_not_swamp_the_headroom_s_rounding(monkeypatch):
    solved = counted(monkeypatch, planners, "_stable_policy")
    planners.headroom(short_by(0, 0, 0, 0), 1e-12)
    assert solved[0][0].reward.min() == -1e7


def test_the_manual_states_the_planners_limits():
    manual = " ".join((Path(__file__).parents[2] / "docs/models.md").read_text(encoding="utf-8").split())
    assert f"stop after {planners.MAX_SWEEPS:,} sweeps" in manual
    assert f"up to {planners.LOOKAHEAD} sweeps" in manual
    assert f"up to {planners.RECHECK_EXACTLY:,} outcomes" in manual

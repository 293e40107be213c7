import itertools
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from bellcheck.algorithms import MDP, InputError, evaluate, learn, load_model, runner, solve, uniform_policy
from bellcheck.algorithms.learners import ALGORITHMS
from bellcheck.algorithms.loop import callbacks, prepare
from bellcheck.algorithms.options import default_alpha
from bellcheck.algorithms.schedules import parse_schedule

GRID = load_model("russell-norvig", 0.9)
LOOP = MDP.from_outcomes([("s", "a", "s", 1, 0)], 0.9)
CURVES = "error", "rms", "reward", "regret", "coverage", "episodes", "steps"


def assert_same_end(left, right, seeds=slice(None)):
    for name in ("tables", "visits", "first_reward"):
        np.testing.assert_array_equal(getattr(left, name), getattr(right, name)[seeds])
    for name in CURVES:
        np.testing.assert_array_equal(getattr(left, name)[:, -1], getattr(right, name)[seeds, -1])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_run_depends_on_its_seed_alone(algorithm):
    usual = {"steps": 500, "episode_limit": 20, "seed": 7}
    many = learn(GRID, algorithm, seeds=37, jobs=1, **usual)
    assert_same_end(learn(GRID, algorithm, seeds=37, jobs=3, checkpoints=9, record=True, **usual), many)
    assert_same_end(learn(GRID, algorithm, seeds=2, **usual), many, slice(2))
    other = learn(GRID, algorithm, seeds=37, **usual | {"seed": 8})
    assert len({visits.tobytes() for visits in (*many.visits, *other.visits)}) == 74


@pytest.mark.parametrize(
    "model, algorithm, options",
    [
        ("russell-norvig", "q-learning", {}),
        ("maximisation-bias", "double-q", {"epsilon": "n^-0.3"}),
        ("random:5,11", "sarsa-lambda", {"bonus": "count"}),
    ],
)
def test_the_loop_specialised_for_long_runs_gives_the_same_results(model, algorithm, options, monkeypatch):
    general = learn(load_model(model), algorithm, steps=2000, seeds=20, **options)
    monkeypatch.setattr(prepare, "WORTH_SPECIALISING", 0)
    monkeypatch.setattr(prepare, "advance", None)
    assert_same_end(learn(load_model(model), algorithm, steps=2000, seeds=20, **options), general)


def test_every_measure_agrees_with_the_steps_taken():
    runs = learn(
        GRID,
        steps=300,
        seeds=3,
        checkpoints=[0, 10, 50],
        episode_limit=9,
        keep_episodes=200,
        keep_tables=True,
        record=True,
    )
    optimum, scored = solve(GRID, 1e-9), GRID.reachable_pairs
    assert runs.checkpoints.tolist() == [0, 10, 50, 300]
    for (seed, steps), (index, at) in itertools.product(enumerate(runs.trajectories), enumerate(runs.checkpoints)):
        past, table, visits = steps[:at], np.zeros(GRID.shape), np.zeros(GRID.shape)
        for step in past:
            table[step.state, step.action] = step.value
            visits[step.state, step.action] += 1
        errors, regret = (
            (table - optimum.q)[scored],
            (optimum.values[past.state] - optimum.q[past.state, past.action]).sum(),
        )
        ends = (past.terminated | past.truncated).sum()
        expected = (
            abs(errors).max(),
            np.sqrt((errors**2).mean()),
            past.reward.sum(),
            regret,
            visits[scored].astype(bool).mean(),
            ends,
            at,
        )
        assert [getattr(runs, name)[seed, index] for name in CURVES] == pytest.approx(expected, abs=1e-10)
        assert (runs.table_history[seed, index] == table).all() and (runs.visit_history[seed, index] == visits).all()
    for seed, steps in enumerate(runs.trajectories):
        *episodes, _ = np.split(steps, np.flatnonzero(steps.terminated | steps.truncated) + 1)
        blank = [np.nan] * (200 - len(episodes))
        np.testing.assert_array_equal(runs.episode_lengths[seed], [len(episode) for episode in episodes] + blank)
        np.testing.assert_allclose(runs.episode_returns[seed], [e.reward.sum() for e in episodes] + blank, atol=1e-10)
        assert runs.finished_reward[seed] == pytest.approx(np.nansum(runs.episode_returns[seed]))
        assert all(len(e) == 9 if e.truncated[-1] else len(e) <= 9 for e in episodes)
        assert runs.first_reward[seed] == (np.argmax(steps.reward > 0) + 1) * (steps.reward > 0).any()


def test_runs_of_so_many_episodes_are_the_beginnings_of_longer_runs():
    longer = learn(GRID, steps=2000, seeds=5, keep_episodes=6, record=True)
    runs = learn(GRID, steps=10**9, episodes=6, seeds=5, checkpoints=[2], record=True)
    assert (runs.episodes == [2, 6]).all()
    assert (runs.steps == longer.episode_lengths.cumsum(axis=1)[:, [1, 5]]).all()
    assert all(
        (short == long[: len(short)]).all() for short, long in zip(runs.trajectories, longer.trajectories, strict=True)
    )
    assert learn(LOOP, steps=50, episodes=1).steps.tolist() == [[50]]


def test_a_watcher_sees_every_step_in_pieces_that_end_at_checkpoints(monkeypatch):
    monkeypatch.setattr(runner, "LOG_STEPS", 16)
    pieces = [[], []]
    runs = learn(
        GRID, steps=100, seeds=2, checkpoints=[13], record=True, watch=lambda k, steps: pieces[k].append(steps)
    )
    for seen, steps in zip(pieces, runs.trajectories, strict=True):
        assert (np.concatenate(seen) == steps).all() and len(steps) == 100
        assert 13 in np.cumsum([len(piece) for piece in seen]) and max(map(len, seen)) <= 16


def test_the_error_leaves_out_what_cannot_be_reached():
    mdp = MDP.from_outcomes(
        [("s", "stay", "s", 1, 1), ("s", "go", "t", 1, 0), ("t", "stay", "t", 1, 5), ("u", "go", "s", 1, 99)], 0
    )
    assert learn(mdp, steps=20, epsilon=1, alpha=1, episode_limit=2).error[0, 0] == 0
    assert learn(mdp, steps=20, policy="stay", alpha=1).error[0, 0] == 5  # control must find Q* whatever it follows
    assert learn(mdp, "td0", steps=1, policy="stay", alpha=1).error[0, 0] == 0
    assert learn(mdp, "td0-q", steps=1, policy="stay", alpha=1).error[0, 0] == 0


def test_references_and_limits():
    mdp = MDP.from_outcomes([("s", "a", "s", 1, 1), ("s", "b", "s", 1, 0)], 0.5)
    sarsa = learn(mdp, "sarsa", steps=1, epsilon=0.5, alpha=0)
    assert sarsa.reference == pytest.approx(np.array([[2, 1]]))
    assert sarsa.error_against(sarsa.learner.limit) == pytest.approx([7 / 4])
    assert learn(mdp, "sarsa", steps=1, policy="b").learner.limit == pytest.approx(np.array([[1, 0]]))
    assert learn(mdp, "sarsa", steps=1, epsilon="1/n").learner.limit is None
    assert learn(mdp, steps=1).learner.limit is None
    assert learn(mdp, "td0", steps=1).reference == pytest.approx([1])
    assert learn(mdp, "td0", steps=1, policy="optimal", epsilon=0.5).reference == pytest.approx([3 / 2])
    assert learn(mdp, steps=1, alpha=0, reference=[[5, -7]]).error[0, 0] == 7


def test_a_policy_can_be_evaluated_where_the_optimum_is_unbounded():
    mdp = MDP.from_outcomes([("s", "stay", "s", 1, 1), ("s", "go", "end", 1, 0)], 1)
    runs = learn(mdp, "td0", steps=10)
    assert runs.reference == pytest.approx(evaluate(mdp, uniform_policy(mdp)).values.astype(float))
    assert np.isnan(runs.regret).all()
    with pytest.raises(InputError):
        learn(mdp, steps=10)


def test_a_start_in_a_terminal_state_is_passed_over():
    mdp = MDP.from_outcomes([("s", "a", "end", 1, 1)], 1, start={"s": 0.5, "end": 0.5})
    assert learn(mdp, steps=50).reward == 50


def test_default_step_sizes():
    assert learn(LOOP, steps=90, q0=1).error[0, 0] == pytest.approx(1 / 10)  # exactly 1/(1+(1−γ)n)
    assert default_alpha(1.0)(n=10) == pytest.approx(0.5**0.7)
    assert default_alpha(0.9).exact(n=10) == Fraction(1, 2)


def test_optimistic_values_bound_every_return():
    assert learn(load_model("river-swim", 0.5), steps=1, alpha=0, q0="optimistic").tables.min() == 20_000


@pytest.mark.parametrize(
    "text",
    [
        "1/n^0.7",
        "1/t",
        "0.9^episode",
        "max(0.01, 1/n) * min(1, 5/episode) * abs(cos(pi*t/7)) / sqrt(1 + log(t) + log2(n) + log10(n) + sin(t)^2)",
        "exp(-t/50) / ceil(n/3) if t % 2 == 0 and n != 3 or floor(n/4) >= 9 else (2 + (-1)^n)/4",
    ],
)
def test_schedules_read_their_clocks_past_the_end_of_the_table(text, monkeypatch):
    monkeypatch.setattr(callbacks, "TABULATED", 5)
    steps = learn(LOOP, steps=50, alpha=text, episode_limit=4, record=True).trajectories[0]
    t = np.arange(1, 51)
    np.testing.assert_allclose(steps.alpha, parse_schedule(text)(n=t, t=t, episode=(t + 3) // 4), rtol=1e-13)


def test_a_schedule_out_of_range_is_refused_only_if_the_run_gets_there():
    learn(LOOP, steps=100, epsilon="1 - episode/20", episode_limit=5)
    with pytest.raises(InputError, match="ε must lie between 0 and 1.*episode = 21"):
        learn(LOOP, steps=101, epsilon="1 - episode/20", episode_limit=5)


def test_epsilon_may_reach_zero_at_the_last_step_though_sarsa_looks_one_further():
    assert learn(GRID, "sarsa", steps=100, epsilon="1 - t/100").steps == 100


def test_a_table_that_is_not_finite_has_an_infinite_error():
    runs = learn(GRID, lambda *_: float("nan"), steps=200, seeds=2)
    assert np.isinf(runs.error).all() and np.isinf(runs.rms).all()


def interrupt(done, total):
    raise KeyboardInterrupt


@pytest.mark.parametrize("algorithm", ["q-learning", "watkins-q-lambda", "mc-control", "replay"])
def test_an_endless_run_can_be_interrupted_and_holds_little_memory(algorithm, monkeypatch):
    monkeypatch.setattr(prepare, "WORTH_SPECIALISING", np.inf)
    learn(GRID, steps=1)
    tracemalloc.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            learn(GRID, algorithm, steps=10**14, seeds=4, jobs=2, progress=interrupt)
        assert tracemalloc.get_traced_memory()[1] < 2**26
    finally:
        tracemalloc.stop()


def test_progress_reaches_the_total():
    reports = []
    learn(GRID, steps=100, seeds=5, jobs=2, progress=lambda *report: reports.append(report))
    assert reports[-1] == (500, 500)


@pytest.mark.parametrize(
    "algorithm, options, message",
    [
        ("q-lerning", {}, "Did you mean q-learning"),
        ("q-learning", {"steps": 0}, "steps must be a whole number"),
        ("q-learning", {"steps": 1.5}, "steps must be a whole number"),
        ("q-learning", {"steps": float("nan")}, "steps must be a whole number"),
        ("q-learning", {"seeds": 0}, "seeds must be"),
        ("q-learning", {"seed": -1}, "seed must be"),
        ("q-learning", {"checkpoints": [11]}, "a checkpoint must be"),
        ("q-learning", {"episode_limit": 0}, "episode limit"),
        ("q-learning", {"steps": 10**12, "record": True}, "recording every step would take"),
        ("q-learning", {"seeds": 10**6, "keep_episodes": 10**6}, "past the limit"),
        ("q-learning", {"alpha": 2}, "α must lie between 0 and 1"),
        ("q-learning", {"alpha": "c/n"}, "needs a number in place of c"),
        ("q-learning", {"epsilon": "1/(n-1)"}, "ε must lie between 0 and 1"),
        ("q-learning", {"temperature": -1}, "temperature must be"),
        ("q-learning", {"temperature": 1, "epsilon": 0.1}, "give only one"),
        ("q-learning", {"lam": 0.5}, "no option lam: it is for td-lambda"),
        ("q-learning", {"alfa": 0.5}, "no option alfa: it has alpha"),
        ("q-learning", {"bonus": "luck"}, "bonus must be one of count, recency, error"),
        ("q-learning", {"bonus_scale": 1}, "name the bonus"),
        ("q-learning", {"q0": [1, 2]}, r"q0 has shape \(2,\)"),
        ("q-learning", {"q0": np.inf}, "q0 must be finite"),
        ("q-learning", {"q0": "high"}, "q0 must be numeric"),
        ("q-learning", {"groups": 0}, "groups must be"),
        ("td0", {"groups": 2, "q0": np.arange(GRID.n_states)}, "the same for all the states of a group"),
        ("td0", {"epsilon": "1/n"}, "needs a constant ε"),
        ("td0", {"policy": "sideways"}, "sideways"),
        ("sarsa-lambda", {"lam": 1.5}, "λ must be between"),
        ("linear-td", {"features": "baird"}, "a row of finite numbers for each"),
        ("linear-td", {"features": "fourier"}, "one-hot, groups:SIZE"),
        ("linear-td", {"policy": "up", "target": "down"}, "never takes state"),
    ],
)
def test_bad_input_is_named(algorithm, options, message):
    with pytest.raises(InputError, match=message):
        learn(GRID, algorithm, **{"steps": 10} | options)


def test_models_that_a_learner_cannot_use_are_named():
    with pytest.raises(InputError, match="need γ < 1"):
        learn(load_model("cliff"), "r-max", steps=1)
    with pytest.raises(InputError, match="offer different actions"):
        learn(load_model("maximisation-bias"), steps=1, groups=2)
    with pytest.raises(InputError, match="must be an MDP"):
        learn("cliff", steps=1)

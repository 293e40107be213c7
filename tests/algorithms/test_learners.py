"""Each compiled learner against the book's pseudocode, written out again here and fed the same transitions."""

from collections import Counter

import numpy as np
import pytest
from bellcheck.algorithms import MDP, learn, load_model, rules, solve
from bellcheck.algorithms.batch import empirical_mdp
from bellcheck.algorithms.learners import ALGORITHMS, Algorithm

GAMMA, LAM, STEPS = 0.8, 0.7, 400
# Self-loops, a repeated successor, gaps among the actions, both kinds of termination, and two starts.
AWKWARD = MDP.from_outcomes(
    [
        ("a", "x", "a", 0.5, -1.0),
        ("a", "x", "b", 0.3, 2.0),
        ("a", "x", "b", 0.2, -3.0),
        ("a", "y", "c", 1.0, 0.5),
        ("a", "z", "end", 0.2, 4.0),
        ("a", "z", "b", 0.8, -0.5),
        ("b", "y", "a", 0.9, -2.0),
        ("b", "y", "c", 0.1, 1.0, True),
        ("b", "z", "b", 0.4, -1.5),
        ("b", "z", "c", 0.6, 0.0),
        ("c", "z", "a", 1.0, -4.0),
    ],
    GAMMA,
    start={"a": 0.25, "b": 0.75},
    states=["a", "b", "c", "end"],
)
OFFERED = AWKWARD.available
Q0 = np.where(OFFERED, -5 - np.random.default_rng(0).random(AWKWARD.shape), 0)  # below the 0 of an absent action
V0 = Q0[:, 2]
CLOSE = {"rtol": 0, "atol": 1e-9}  # STEPS updates, each dropping traces under 2⁻⁴⁰ of errors under 20, decaying at γλ


def alpha(n):
    return 2 / (3 + n)


def run(algorithm, **options):
    """The final table and the steps of the last of several interleaved seeds."""
    usual = {"steps": STEPS, "seeds": 3, "jobs": 1, "episode_limit": 7, "record": True, "alpha": "2/(3+n)"}
    usual |= {"q0": V0} if ALGORITHMS[algorithm].learns == "Vπ" else {"q0": Q0, "epsilon": 0.4}
    runs = learn(AWKWARD, algorithm, **usual | options)
    steps = runs.trajectories[-1]
    assert steps.terminated.any() and steps.truncated.any()
    return runs.tables[-1], steps


def episodes_of(steps):
    """The episodes, and whether each is finished."""
    pieces = np.split(steps, np.flatnonzero(steps.terminated | steps.truncated) + 1)
    return [(piece, piece[-1].terminated or piece[-1].truncated) for piece in pieces if len(piece)]


def entries(algorithm, step):
    if ALGORITHMS[algorithm].learns == "Vπ":
        return step.state, step.next_state
    return (step.state, step.action), (step.next_state, step.next_action)


def start(algorithm):
    return (V0 if ALGORITHMS[algorithm].learns == "Vπ" else Q0).copy()


def best(q, state):
    return q[state, OFFERED[state]].max()


NEXT_VALUE = {
    "td0": lambda v, step: v[step.next_state],
    "td0-q": lambda q, step: q[step.next_state, step.next_action],
    "sarsa": lambda q, step: q[step.next_state, step.next_action],
    "q-learning": lambda q, step: best(q, step.next_state),
    "expected-sarsa": lambda q, step: 0.6 * best(q, s := step.next_state) + 0.4 * q[s, OFFERED[s]].mean(),
}


@pytest.mark.parametrize("algorithm", NEXT_VALUE)
def test_one_step_learners(algorithm):
    (got, steps), table, visits = run(algorithm), start(algorithm), Counter()
    for step in steps:
        x, _ = entries(algorithm, step)
        visits[x] += 1
        target = step.reward + (0 if step.terminated else GAMMA * NEXT_VALUE[algorithm](table, step))
        table[x] += alpha(visits[x]) * (target - table[x])
        assert (step.alpha, step.value) == pytest.approx((alpha(visits[x]), table[x]), abs=1e-12)
    np.testing.assert_allclose(got, table, **CLOSE)


@pytest.mark.parametrize("algorithm", ["sarsa", "td0-q", "sarsa-lambda", "watkins-q-lambda", "n-step-sarsa"])
def test_the_action_bootstrapped_from_is_the_one_taken(algorithm):
    for episode, _ in episodes_of(run(algorithm)[1]):
        assert (episode.next_action[:-1] == episode.action[1:]).all()
        assert (episode.next_state[:-1] == episode.state[1:]).all()


def test_expected_sarsa_weights_by_softmax_or_by_a_fixed_policy():
    fixed = np.where(OFFERED, [0.2, 0.3, 0.5], 0)[:3]
    fixed = np.vstack([fixed / fixed.sum(axis=1, keepdims=True), [0, 0, 0]])
    ways = [
        ({"temperature": 2}, lambda q, s: np.exp(q[s] / 2) * OFFERED[s]),
        ({"policy": fixed}, lambda q, s: fixed[s]),
    ]
    for options, weights in ways:
        (got, steps), q = run("expected-sarsa", epsilon=None, alpha=0.3, **options), Q0.copy()
        for step in steps:
            mean = 0 if step.terminated else np.average(q[step.next_state], weights=weights(q, step.next_state))
            q[step.state, step.action] += 0.3 * (step.reward + GAMMA * mean - q[step.state, step.action])
        np.testing.assert_allclose(got, q, **CLOSE)


def test_double_q_updates_one_table_by_a_fair_coin_and_acts_on_both():
    (got, steps), tables, visits = run("double-q", epsilon=0), [Q0.copy(), Q0.copy()], Counter()
    candidates = [(tables, visits, 0)]  # both tables start alike, so the coin is known only by its later effects
    for step in steps:
        x, s, following = (step.state, step.action), step.next_state, []
        for tables, visits, heads in candidates:
            for coin in (0, 1):
                own, other = tables[coin].copy(), tables[1 - coin]
                value = 0 if step.terminated else other[s, np.where(OFFERED[s], own[s], -np.inf).argmax()]
                greedy = (own + other)[x] == best(own + other, step.state)
                own[x] += alpha(visits[coin, x] + 1) * (step.reward + GAMMA * value - own[x])
                if greedy and abs(own[x] - step.value) < 1e-12:
                    following.append(
                        ([other, own] if coin else [own, other], visits + Counter([(coin, x)]), heads + coin)
                    )
        candidates = following
    tables, _, heads = candidates[0]
    np.testing.assert_allclose(got, (tables[0] + tables[1]) / 2, **CLOSE)
    assert abs(heads - STEPS / 2) < np.sqrt(STEPS * np.log(2e9) / 2)  # Hoeffding, at 1e-9


RAISED = {"accumulating": lambda z, a: z + 1, "replacing": lambda z, a: 1, "dutch": lambda z, a: (1 - a) * z + 1}


@pytest.mark.parametrize("schedule", ["2/(3+n)", "2/(3+t)"])
@pytest.mark.parametrize("trace", RAISED)
@pytest.mark.parametrize("algorithm", ["td-lambda", "sarsa-lambda", "watkins-q-lambda"])
def test_traces(algorithm, trace, schedule):
    (got, steps), table = run(algorithm, lam=LAM, trace=trace, alpha=schedule), start(algorithm)
    z, visits = np.zeros_like(table), np.zeros_like(table)
    for t, step in enumerate(steps, 1):
        x, following = entries(algorithm, step)
        visits[x] += 1
        sizes = alpha(visits if "n" in schedule else np.full_like(table, t))
        watkins = algorithm == "watkins-q-lambda"
        value = 0 if step.terminated else best(table, step.next_state) if watkins else table[following]
        cut = step.terminated or step.truncated or (watkins and table[following] < value)
        z[x] = RAISED[trace](z[x], sizes[x])
        table += sizes * (step.reward + GAMMA * value - table[x]) * z
        z *= 0 if cut else GAMMA * LAM
    np.testing.assert_allclose(got, table, **CLOSE)


def test_faded_traces_are_dropped_without_changing_the_result():
    runs = learn(load_model("random:300", GAMMA), "td-lambda", steps=STEPS, lam=LAM, alpha=0.3, record=True)
    v, z = np.zeros((2, 300))
    for step in runs.trajectories[0]:
        z[step.state] += 1
        v += 0.3 * (step.reward + GAMMA * v[step.next_state] - v[step.state]) * z
        z *= GAMMA * LAM
    assert ((z > 0) & (z < 2**-40)).any()
    np.testing.assert_allclose(runs.tables[0], v, **CLOSE)


@pytest.mark.parametrize("n", [1, 3, 20])
def test_n_step_sarsa(n):
    (got, steps), q, visits = run("n-step-sarsa", n=n), Q0.copy(), Counter()
    for episode, finished in episodes_of(steps):
        for tau in range(len(episode) if finished else len(episode) - n + 1):
            window, x = episode[tau : tau + n], (episode[tau].state, episode[tau].action)
            last = window[-1]
            if tau == 0 or tau + n <= len(episode):  # the updates left at an episode's end share one bootstrap
                tail = 0 if last.terminated else q[last.next_state, last.next_action]
            target = window.reward @ GAMMA ** np.arange(len(window)) + GAMMA ** len(window) * tail
            visits[x] += 1
            q[x] += alpha(visits[x]) * (target - q[x])
    np.testing.assert_allclose(got, q, **CLOSE)


@pytest.mark.parametrize("visit", ["first", "every"])
@pytest.mark.parametrize("algorithm", ["mc-prediction", "mc-control"])
def test_monte_carlo_averages_returns_and_bootstraps_only_at_a_time_limit(algorithm, visit):
    (got, steps), table, returns = run(algorithm, visit=visit, alpha=None), start(algorithm), {}
    for episode in (episode for episode, finished in episodes_of(steps) if finished):
        tail = 0 if episode[-1].terminated else table[entries(algorithm, episode[-1])[1]]
        rewards, visited = np.append(episode.reward, tail), [entries(algorithm, step)[0] for step in episode]
        for k, x in enumerate(visited):
            if visit == "every" or x not in visited[:k]:
                returns.setdefault(x, []).append(rewards[k:] @ GAMMA ** np.arange(len(rewards) - k))
                table[x] = np.mean(returns[x])
    np.testing.assert_allclose(got, table, **CLOSE)


def test_monte_carlo_learns_where_no_episode_ends():
    loop = MDP.from_outcomes([("s", "a", "s", 1, 1)], 0.5)
    assert learn(loop, "mc-prediction", steps=1000).tables[0, 0] == pytest.approx(2, abs=1e-15)


@pytest.mark.parametrize("buffer", [3, 100])
def test_backward_replay(buffer):
    (got, steps), q, updates = run("backward-replay", buffer=buffer), Q0.copy(), Counter()
    for episode, finished in episodes_of(steps):
        for step in [*episode, *(episode[::-1][:buffer] if finished else [])]:
            updates[x := (step.state, step.action)] += 1
            q[x] += alpha(updates[x]) * (
                step.reward + (0 if step.terminated else GAMMA * best(q, step.next_state)) - q[x]
            )
    np.testing.assert_allclose(got, q, **CLOSE)


def imagined_rewards(algorithm, **options):
    """The rewards of 40 real steps, and of the 2000 imagined ones after the last. Each names its outcome."""
    seen = []

    def spy(estimate, reward, *rest):
        seen.append(reward)
        return rules.q_learning(estimate, reward, *rest)

    rows = [("s", "a", "s", 0.7, 1), ("s", "a", "s", 0.3, 2), ("s", "b", "s", 1, 3), ("s", "c", "s", 1, 4)]
    options |= {"steps": 40, "planning": 2000, "policy": [[0.8, 0.2, 0]], "record": True}
    real = learn(MDP.from_outcomes(rows, 0.5), algorithm, rule=spy, **options).trajectories[0].reward
    assert len(seen) == 40 * 2001
    return real, np.bincount(np.array(seen[-2000:], int), minlength=5) / 2000


HOEFFDING_2000 = np.sqrt(np.log(2 * 5 / 1e-9) / 4000)


@pytest.mark.parametrize("buffer", [3, 100])
def test_replay_draws_uniformly_from_the_latest_transitions(buffer):
    real, shares = imagined_rewards("replay", buffer=buffer)
    kept = real[-buffer:].astype(int)
    np.testing.assert_allclose(shares, np.bincount(kept, minlength=5) / len(kept), rtol=0, atol=HOEFFDING_2000)


def test_dyna_draws_seen_pairs_uniformly_and_outcomes_as_often_as_they_came():
    real, shares = imagined_rewards("dyna-q")
    ones = (real == 1).sum() / (real < 3).sum()
    np.testing.assert_allclose(shares, [0, ones / 2, (1 - ones) / 2, 1 / 2, 0], rtol=0, atol=HOEFFDING_2000)
    assert shares[4] == 0


@pytest.mark.parametrize("algorithm", ["replay", "dyna-q"])
def test_planning_solves_a_deterministic_model_once_it_has_been_seen(algorithm):
    runs = learn(load_model("corridor:4"), algorithm, steps=300, planning=100, alpha=1, epsilon=1, seeds=3)
    assert runs.error.max() < 1e-9


def test_r_max_holds_the_optimal_values_of_its_optimistic_model():
    got, steps = run("r-max", known=30, alpha=None, q0=None, epsilon=0.1, steps=200)
    top, transitions, visits = 4 / (1 - GAMMA), [], Counter()
    for step in steps:
        visits[x := (step.state, step.action)] += 1
        transitions += [(*x, step.reward, step.next_state, bool(step.terminated))] * (visits[x] <= 30)
    unknown = [x for x in zip(*np.nonzero(OFFERED), strict=True) if visits[x] < 30]
    assert 0 < len(unknown) < OFFERED.sum() - 1
    model = empirical_mdp(
        [t for t in transitions if t[:2] not in unknown] + [(*x, top, 3, True) for x in unknown], GAMMA
    )
    q = solve(model, 1e-9).q
    for s, a in zip(*np.nonzero(OFFERED), strict=True):
        assert got[s, a] == pytest.approx(q[model.states.index(str(s)), model.actions.index(str(a))], abs=1e-6 * top)


def test_r_max_opens_a_lock_that_would_take_a_random_walk_billions_of_steps():
    # Each walk of at most n steps ends on one of the 2n pairs that are still unknown.
    runs = learn(load_model("combination-lock:30"), "r-max", known=1, steps=2 * 30 * 30, seeds=8)
    assert runs.first_reward.all()


BONUS = {
    "count": lambda n, tau, d: 1 / np.sqrt(n),
    "recency": lambda n, tau, d: np.sqrt(tau),
    "error": lambda n, tau, d: abs(d),
}


@pytest.mark.parametrize("on", ["reward", "choice", "both"])
@pytest.mark.parametrize("bonus", BONUS)
def test_bonuses(bonus, on):
    (got, steps), q = run("q-learning", epsilon=0, bonus=bonus, bonus_scale=0.3, bonus_on=on), Q0.copy()
    visits, last, errors = np.zeros((3, *q.shape))
    for t, step in enumerate(steps, 1):
        x, extra = (step.state, step.action), 0.3 * BONUS[bonus](visits + 1, t - last, errors)
        preferences = q if on == "reward" else q + extra
        assert preferences[x] == pytest.approx(best(preferences, step.state), abs=1e-12)
        errors[x] = step.reward + (0 if step.terminated else GAMMA * best(q, step.next_state)) - q[x]
        visits[x], last[x] = visits[x] + 1, t
        q[x] += alpha(visits[x]) * (errors[x] + (0 if on == "choice" else extra[x]))
    np.testing.assert_allclose(got, q, **CLOSE)


def test_grouped_states_share_a_row_and_its_visit_counts():
    mdp = load_model("corridor:3+irrelevant:2", GAMMA)
    runs = learn(mdp, steps=STEPS, groups=2, epsilon=0.5, alpha="2/(3+n)", record=True)
    q, visits = np.zeros((2, 4, 2))
    for step in runs.trajectories[0]:
        visits[x := (step.state // 2, step.action)] += 1
        q[x] += alpha(visits[x]) * (step.reward + GAMMA * q[step.next_state // 2].max() - q[x])
    np.testing.assert_allclose(runs.tables[0, :6], np.repeat(q[:3], 2, axis=0), **CLOSE)
    assert runs.visits.sum() == STEPS and runs.coverage[0, -1] == 1


def test_dyna_plans_on_the_rows_of_groups():
    runs = learn(load_model("corridor:4+irrelevant:3"), "dyna-q", steps=300, planning=100, groups=3, alpha=1, epsilon=1)
    assert runs.error.max() < 1e-9


def test_linear_td_off_policy():
    features, w = np.array([[1, 0.5], [-1, 0.2], [0.3, 1], [0, 0]]), np.array([1.0, -2.0])
    got, steps = run("linear-td", features=features, weights=w.copy(), q0=None, target="z", alpha=0.05)
    for step in steps:
        ratio = OFFERED[step.state].sum() * (step.action == 2)
        error = (
            step.reward + (0 if step.terminated else GAMMA * features[step.next_state] @ w) - features[step.state] @ w
        )
        w += 0.05 * ratio * error * features[step.state]
    np.testing.assert_allclose(got, features @ w, **CLOSE)


@pytest.mark.parametrize(
    "algorithm, options, simpler",
    [
        ("td-lambda", {"lam": 0}, "td0"),
        ("sarsa-lambda", {"lam": 0}, "sarsa"),
        ("n-step-sarsa", {"n": 1}, "sarsa"),
        ("dyna-q", {"planning": 0}, "q-learning"),
        ("replay", {"planning": 0}, "q-learning"),
        ("linear-td", {"q0": None, "weights": V0[:3]}, "td0"),
        ("q-learning", {"rule": lambda *arguments: rules.q_learning(*arguments)}, "q-learning"),
        ("td0", {"rule": lambda v, r, g, row, a, step: rules.td0(v, r, g, row[a], step)}, "td0"),
    ],
)
def test_each_method_reduces_to_a_simpler_one(algorithm, options, simpler):
    np.testing.assert_allclose(run(algorithm, **options)[0], run(simpler)[0], **CLOSE)


def test_a_new_rule_needs_only_a_line_in_the_catalogue():
    def pessimistic(estimate, reward, discount, next_values, next_action, alpha):
        return rules.td0(estimate, reward, discount, min(next_values), alpha)

    bandit = MDP.from_outcomes([("s", "a", "s", 1, 1), ("s", "b", "s", 1, 0)], 0.5)
    runs = learn(bandit, Algorithm("min", "Pessimistic", pessimistic), steps=100, alpha=1, epsilon=1)
    assert runs.tables.tolist() == [[[1, 0]]]

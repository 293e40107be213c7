"""Sutton and Barto's learning examples. A sampled mean is held to five of its standard errors."""

from fractions import Fraction as F

import numpy as np
import pytest
from bellcheck.algorithms import epsilon_greedy_policy, evaluate, greedy_policy, learn, load_model
from bellcheck.algorithms.batch import batch_monte_carlo, batch_td
from bellcheck.algorithms.generalisation import expected_update_matrix
from bellcheck.algorithms.models import BAIRD_FEATURES


def margin(samples):
    return 5 * samples.std(axis=0, ddof=1) / np.sqrt(len(samples))


def test_monte_carlo_finds_the_random_walks_values():
    mdp = load_model("random-walk")
    runs = learn(mdp, "mc-prediction", episodes=40_000, steps=10**7)
    # Each state is seen in at least 3/5 of the episodes on average, so in half of them at the least; then Hoeffding.
    assert runs.tables[0, ~mdp.terminal] == pytest.approx(np.arange(1, 6) / 6, abs=np.sqrt(np.log(10 / 1e-9) / 40_000))


def test_td_beats_monte_carlo_on_the_random_walk():  # example 6.2
    def errors(algorithm, alpha, **options):
        usual = {"q0": 0.5, "episodes": 50, "steps": 10**6, "seeds": 400, "checkpoints": [0, 25]}
        return learn(load_model("random-walk"), algorithm, alpha=alpha, **usual, **options).rms

    for td in (errors("td0", alpha) for alpha in (0.05, 0.1, 0.15)):
        assert td[:, 0] == pytest.approx(np.sqrt(1 / 18))
        for lead in (
            errors("mc-prediction", alpha, visit="every")[:, -1] - td[:, -1] for alpha in (0.01, 0.02, 0.03, 0.04)
        ):
            assert lead.mean() > margin(lead)


def test_batch_td_and_batch_monte_carlo_disagree():  # example 6.4
    episodes = [[("A", 0), ("B", 0)]] + [[("B", 1)]] * 6 + [[("B", 0)]]
    assert batch_td(episodes, 1) == {"A": F(3, 4), "B": F(3, 4)}
    assert batch_monte_carlo(episodes, 1) == {"A": 0, "B": F(3, 4)}


def test_batch_values_with_a_discount_and_a_repeated_state():
    episode = [(1, 4), (1, 2)]
    assert batch_td([episode], F(1, 2)) == {1: 4}  # V = (4 + V/2)/2 + 2/2
    assert batch_monte_carlo([episode], F(1, 2)) == {1: F(7, 2)}


@pytest.mark.parametrize(
    "algorithm, path, earned", [("q-learning", -13, -50.80), ("expected-sarsa", -15, -20.71)]
)  # example 6.6
def test_the_cliff(algorithm, path, earned):
    cliff = load_model("cliff")
    # The cliff is deterministic, so at α = 1 these two reach their limits; short episodes spread the visits.
    table = learn(cliff, algorithm, steps=3_000_000, alpha=1, **({"epsilon": 1} if path == -13 else {})).tables[0]
    assert evaluate(cliff, greedy_policy(cliff, table)).start_value == pytest.approx(path)
    assert evaluate(cliff, epsilon_greedy_policy(cliff, table, 0.1)).start_value == pytest.approx(earned, abs=0.005)
    returns = learn(cliff, algorithm, episodes=10_000, steps=10**7, seeds=10, alpha=0, q0=table).episode_returns.ravel()
    assert returns.mean() == pytest.approx(earned, abs=margin(returns) + 0.005)


def test_sarsa_earns_more_than_q_learning_while_it_explores_the_cliff():
    def late_returns(algorithm):
        runs = learn(load_model("cliff"), algorithm, episodes=1000, steps=10**7, seeds=50, alpha=0.5)
        return runs.episode_returns[:, 500:].mean(axis=1)

    q_learning, sarsa = late_returns("q-learning"), late_returns("sarsa")
    assert (sarsa - q_learning).mean() > margin(sarsa - q_learning)
    assert sarsa.mean() < -20.71 + margin(sarsa)  # no ε-greedy policy earns more


def test_double_q_avoids_the_maximisation_bias():  # example 6.7
    def lefts(algorithm):
        runs = learn(load_model("maximisation-bias"), algorithm, episodes=100, steps=200, seeds=500, alpha=0.1)
        return (runs.episode_lengths == 2).mean(axis=1)

    excess = lefts("q-learning") - lefts("double-q")
    assert excess.mean() > margin(excess)


def test_the_dyna_maze():  # example 8.1
    maze = load_model("dyna-maze")
    usual = {"episodes": 30, "steps": 10**6, "seeds": 200, "alpha": 0.1}
    lengths = {n: learn(maze, "dyna-q", planning=n, **usual).episode_lengths for n in (0, 5, 50)}
    assert (lengths[0][:, 0] == lengths[50][:, 0]).all()  # until the first reward, all walk uniformly
    assert lengths[0][:, 0].mean() == pytest.approx(868.7, abs=margin(lengths[0][:, 0]))
    assert lengths[50].min() == 14
    for more, fewer in ((50, 5), (5, 0)):
        saved = (lengths[fewer] - lengths[more]).sum(axis=1)
        assert saved.mean() > margin(saved)
    # "About 25, 5 and 3 episodes" to play well, which is read here as within twice the shortest path.
    for planning, episode in ((0, 25), (5, 5), (50, 3)):
        halfway, there = lengths[planning][:, episode // 2], lengths[planning][:, episode - 1]
        assert there.mean() - margin(there) < 2 * 14 < halfway.mean() - margin(halfway)
    table = learn(maze, "dyna-q", steps=50_000, epsilon=1, alpha=1).tables[0]
    assert table[maze.start.argmax()].max() == pytest.approx(0.95**13, rel=1e-14)


def test_bairds_star_diverges_only_off_policy():  # figure 11.2
    star = load_model("baird-star")
    eigenvalues = np.linalg.eigvals(expected_update_matrix(star, BAIRD_FEATURES, [1] * 7)).real
    assert np.sort(eigenvalues)[-2:] == pytest.approx([0.0222, 0.2393], abs=0.00005)
    usual = {"features": "baird", "weights": [1, 1, 1, 1, 1, 1, 10, 1], "alpha": 0.01, "policy": [[6 / 7, 1 / 7]] * 7}
    usual |= {"steps": 4000, "checkpoints": [0, 1000, 2000], "seeds": 10, "keep_tables": True}
    off, on = learn(star, "linear-td", target="solid", **usual), learn(star, "linear-td", **usual)
    assert (np.diff(off.weight_history[:, :, -1]) > 0).all() and (np.diff(off.error) > 0).all()
    assert (np.diff(on.error) < 0).all()

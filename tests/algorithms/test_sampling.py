"""The generator's streams, the alias tables and the choice of actions. Each bound fails by chance once in 10⁹."""

from fractions import Fraction

import numpy as np
import pytest
from bellcheck.algorithms import MDP, learn, rules
from bellcheck.algorithms.loop import sampling
from bellcheck.algorithms.loop.prepare import alias_slots
from hypothesis import given, settings
from hypothesis import strategies as st


def hoeffding(draws, comparisons):
    return np.sqrt(np.log(2 * comparisons / 1e-9) / (2 * draws))


def draws(keys, steps, purpose):
    """[key, step]. The generator is plain Python too, and runs on arrays."""
    return sampling.draw(keys[:, None], np.arange(1, steps + 1, dtype=np.uint64), purpose)


def bits_of(words):
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8)).reshape(-1, 64)


def test_the_hash_is_splitmix64():
    states = np.uint64(1234567) + np.arange(1, 4, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    assert sampling.mix(states).tolist() == [6457827717110365317, 3203168211198807973, 9817491932198370423]


@pytest.mark.parametrize(
    "keys", [np.random.SeedSequence(0).generate_state(65, np.uint64), np.arange(65, dtype=np.uint64)]
)
def test_no_bit_predicts_another_across_steps_seeds_or_purposes(keys):
    choices, moves = draws(keys, 1025, sampling.CHOICE), draws(keys, 1025, sampling.MOVE)
    own = bits_of(choices[1:, 1:])
    others = [choices[1:, 1:], choices[1:, :-1], choices[:-1, 1:], moves[1:, 1:], moves[1:, :-1]]
    tolerance = hoeffding(len(own), 64 * 64 * len(others) + 64)
    assert np.abs(own.mean(axis=0) - 0.5).max() < tolerance
    for k, other in enumerate(others):
        correlation = (own.astype(np.float32) * 2 - 1).T @ (bits_of(other).astype(np.float32) * 2 - 1) / len(own)
        assert np.abs(correlation - np.eye(64) * (k == 0)).max() < 2 * tolerance


def test_streams_do_not_overlap():
    keys = np.random.SeedSequence(0).generate_state(32, np.uint64)
    words = np.concatenate([draws(keys, 1000, purpose) for purpose in range(sampling.PURPOSES)])
    assert len(np.unique(words)) == words.size


@settings(deadline=None, database=None, derandomize=True)
@given(
    st.lists(st.lists(st.just(0.0) | st.floats(1e-12, 1), min_size=1, max_size=60).filter(any), min_size=1, max_size=3)
)
def test_alias_tables_are_exact_to_32_bits(rows):
    counts = np.array([len(row) for row in rows])
    firsts = counts.cumsum() - counts
    slots = alias_slots(firsts, counts, np.concatenate(rows)).tolist()
    for first, row in zip(firsts.tolist(), rows, strict=True):
        got = dict.fromkeys(range(first, first + len(row)), Fraction(0))
        for index in got:
            keep, other = slots[index]
            got[index] += Fraction(keep, 2**32 * len(row))
            got[other] += Fraction(2**32 - keep, 2**32 * len(row))
        for probability, weight in zip(got.values(), row, strict=True):
            assert abs(probability - weight / sum(row)) <= 2**-32
            assert weight or not probability


def test_outcomes_and_starts_come_with_their_probabilities_whatever_the_action():
    weights = np.array([0.01, 0.5, 0.09, 0.15, 0.25])
    rows = [(s, a, "end", p, k) for s in "uv" for a in "ab" for k, p in enumerate(weights)]
    mdp = MDP.from_outcomes(rows, 0.5, start={"u": 0.2, "v": 0.8}, states="uv")
    steps = learn(mdp, steps=400_000, epsilon=1, record=True).trajectories[0]
    shares = np.bincount(steps.state * 10 + steps.action * 5 + steps.reward.astype(int)) / len(steps)
    assert np.abs(shares - np.kron([0.1, 0.1, 0.4, 0.4], weights)).max() < hoeffding(len(steps), 20)


def bandit(arms):
    return MDP.from_outcomes([("s", arm, "s", 1, 0) for arm in range(arms)], 0)


def assert_chooses(row, expected, **options):
    visits = learn(bandit(len(row)), steps=20_000, seeds=20, alpha=0, q0=[row], **options).visits.sum(axis=(0, 1))
    assert np.abs(visits / 400_000 - expected).max() < hoeffding(400_000, len(row))
    assert ((visits > 0) == (np.array(expected) > 0)).all()


ROWS = [[-3], [-2, -1], [1, 0, 1], [0, 2, 2, 1, 2], [0] * 7 + [1], [1, 0] * 4 + [1], [k % 7 for k in range(50)]]


@pytest.mark.parametrize("epsilon", [0, 0.3, 1])
@pytest.mark.parametrize("ties", ["random", "first"])
@pytest.mark.parametrize("row", ROWS)
def test_epsilon_greedy(row, ties, epsilon):
    assert_chooses(row, rules.epsilon_greedy_probabilities(row, epsilon, ties == "random"), epsilon=epsilon, ties=ties)


@pytest.mark.parametrize("row", ROWS)
def test_softmax(row):
    assert_chooses(row, rules.softmax_probabilities(row, 2.5), temperature=2.5)


def test_softmax_at_zero_is_greedy():
    assert_chooses([1, 0, 1], [0.5, 0, 0.5], temperature=0)


def test_a_fixed_policy_and_its_mixture_with_epsilon():
    assert_chooses([3, 2, 1], [0.1, 0, 0.9], policy=[[0.1, 0, 0.9]])
    assert_chooses([3, 2, 1], [0.1, 0.1, 0.8], policy="2", epsilon=0.3)


@pytest.mark.parametrize("algorithm", ["q-learning", "sarsa"])
def test_epsilon_counts_visits_to_the_state_including_the_present(algorithm):
    ring = MDP.from_outcomes([(s, a, 1 - s, 1, 0) for s in (0, 1) for a in "ab"], 0.5)
    runs = learn(
        ring, algorithm, steps=10, seeds=200, alpha=0, q0=[[1, 0]] * 2, epsilon="1 if n == 3 else 0", record=True
    )
    assert np.flatnonzero(sum(steps.action for steps in runs.trajectories)).tolist() == [4, 5]

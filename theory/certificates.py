"""Proved bounds on the error of a learning run, checked at every step. `bands` has the recursions.

The pathwise certificate holds on every sample path, and is computed from the transitions alone. The a-priori bound
takes the noise from the model instead, and holds at all steps at once, but for a stated probability.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..algorithms.bellman import v_from_q
from ..algorithms.errors import InputError
from ..algorithms.mdp import MDP
from ..algorithms.options import Learner, configure, finite, whole
from ..algorithms.runner import MAX_SEEDS, MAX_STEPS, learn
from ..algorithms.runs import Runs
from . import bands
from .bands import E, L, U, W

CERTIFIABLE = ("q-learning", "sarsa", "td0", "td0-q")


@dataclass(frozen=True)
class Certified:
    """Runs, with bounds on their sup-norm distance from `runs.reference`, indexed [seed, checkpoint]."""

    runs: Runs
    envelope: np.ndarray  # E + |W|: the contracted initial error and the averaged noise
    signed: np.ndarray  # max(|L|, |U|), which is tighter; for TD(0) and SARSA it is the error itself
    a_priori: np.ndarray | None
    breach: np.ndarray  # [seed]: the first step at which the table left the pathwise band, or 0
    a_priori_breach: np.ndarray


def certify(
    mdp: MDP, algorithm: str = "q-learning", *, steps: int, seeds: int = 1, false_alarm: float | None = None, **how: Any
) -> Certified:
    """`learn`, with certificates, in memory that does not grow with `steps`. `how` holds its other arguments.

    Given `false_alarm`, there is an a-priori bound too, which correct code breaks in any of the runs with at most that
    probability. That needs α to depend on the visit count alone, and next actions that do not depend on the table.
    """
    own = {"seed", "episode_limit", "checkpoints", "reference", "keep_episodes", "keep_tables", "record", "jobs"}
    learner = configure(mdp, algorithm, **{name: how[name] for name in how.keys() - own - {"progress"}})
    if learner.algorithm.id not in CERTIFIABLE or learner.groups is not None:
        raise InputError(f"there are certificates for {', '.join(CERTIFIABLE)}, on a table without groups")
    steps, seeds = whole("steps", steps, 1, MAX_STEPS), whole("seeds", seeds, 1, MAX_SEEDS)
    given = how.get("reference")
    reference = learner.reference if given is None else finite("the reference", given, learner.q0.shape)
    prior = _new_prior(learner, reference, false_alarm)
    # A union bound over both signs, all runs, all entries and all their visit counts.
    log_odds = 0.0 if false_alarm is None else math.log(2 * seeds * learner.q0.size * steps / false_alarm)
    followers = [_Follower(learner, reference, prior, log_odds) for _ in range(seeds)]
    runs = learn(mdp, algorithm, steps=steps, seeds=seeds, watch=lambda k, piece: followers[k].follow(piece), **how)
    bounds = np.array([[follower.bounds[at] for at in runs.checkpoints.tolist()] for follower in followers])
    breaches = np.array([follower.breaches for follower in followers])
    return Certified(runs, bounds[..., 0], bounds[..., 1], bounds[..., 2] if log_odds else None, *breaches.T)


class _Follower:
    """The bounds of one run. Pieces end at every checkpoint, so it notes them after each piece."""

    def __init__(self, learner: Learner, reference: np.ndarray, prior: np.ndarray, log_odds: float) -> None:
        self.learner, self.prior, self.log_odds = learner, prior.copy(), log_odds
        self.reference = _columns(reference)
        self.band = bands.new_band(_columns(learner.q0) - self.reference)
        self.steps, self.breaches, self.bounds = 0, [0, 0], {}
        self._note()

    def follow(self, piece: np.recarray) -> None:
        learner, mdp = self.learner, self.learner.mdp
        how = mdp.gamma, learner.on_states, learner.algorithm.id == "q-learning", self.log_odds
        outside = bands.follow(np.asarray(piece), self.band, self.prior, self.reference, mdp.available, *how)
        for kind, index in enumerate(outside):
            if index >= 0 and not self.breaches[kind]:
                self.breaches[kind] = self.steps + index + 1
        self.steps += len(piece)
        self._note()

    def _note(self) -> None:
        scored = self.learner.scored.reshape(self.reference.shape)
        band, prior = self.band[scored].T, self.prior[scored].T
        a_priori = prior[bands.ENVELOPE] + prior[bands.NOISE]
        self.bounds[self.steps] = (band[E] + np.abs(band[W])).max(), np.abs(band[[L, U]]).max(), a_priori.max()


def _columns(table: np.ndarray) -> np.ndarray:
    """V as a table of one column."""
    return np.array(table, float).reshape(len(table), -1)


def _new_prior(learner: Learner, reference: np.ndarray, false_alarm: float | None) -> np.ndarray:
    error = _columns(learner.q0 - reference)
    prior = np.zeros((*error.shape, bands.BIAS + 1))
    prior[..., bands.ENVELOPE] = np.abs(error)
    if false_alarm is None:
        return prior
    if not 0 < false_alarm < 1:
        raise InputError(f"false_alarm must be a probability above 0 and below 1, not {false_alarm}")
    if learner.alpha.clocks - {"n"} or learner.bonus or (learner.algorithm.id == "sarsa" and learner.policy is None):
        raise InputError("an a-priori bound needs α to depend on n alone, no bonus, and for SARSA a fixed policy")
    entry, probability, noise = map(np.concatenate, zip(*noise_values(learner, reference), strict=True))
    flat = prior.reshape(error.size, -1).T
    mean = np.bincount(entry, probability * noise, error.size)
    centred, low, high = noise - mean[entry], np.zeros(error.size), np.zeros(error.size)
    np.minimum.at(low, entry, centred)
    np.maximum.at(high, entry, centred)
    flat[bands.VARIANCE] = np.bincount(entry, probability * centred**2, error.size)
    flat[bands.RANGE], flat[bands.MAGNITUDE] = high - low, np.maximum(high, -low)
    flat[bands.BIAS] = np.abs(mean)  # 0 but for rounding, if the reference is the true limit
    return prior


def noise_values(learner: Learner, reference: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Every value that ξ can take, as arrays of (entry, probability, ξ)."""
    mdp, policy = learner.mdp, learner.policy
    entry = mdp.source if learner.on_states else mdp.pair
    discount = np.where(mdp.terminated, 0, mdp.gamma)
    if policy is None or learner.algorithm.id == "q-learning":
        ways = [(1, v_from_q(mdp, reference))]
    elif learner.on_states:
        ways = [(policy.ravel()[mdp.pair], reference)]
    else:
        chances = np.where(mdp.terminated[:, None], 1 / mdp.n_actions, policy[mdp.next_state])
        ways = list(zip(chances.T, reference.T, strict=True))
    for chance, values in ways:
        probability = chance * mdp.probability
        noise = mdp.reward + discount * values[mdp.next_state] - reference.ravel()[entry]
        yield entry[probability > 0], probability[probability > 0], noise[probability > 0]

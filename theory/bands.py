"""The recursions behind the certificates. They run on fractions, and compiled.

With a reference table Q°, the error Δ = Q − Q° of the entry x that a step updates becomes

    Δ(x) ← (1−α)·Δ(x) + α·(ξ + γ·d),     ξ = r + γ·Q°(s′,·) − Q°(x),

where Q°(s′,·) is the maximum for Q-learning and the entry of A′ for SARSA, and d is how far the learner's own value
of s′ lies above that. For Q-learning d is between Δ(s′, argmax Q°) and max Δ(s′,·). All weights are non-negative, so
bounds on Δ(s′,·) give bounds on the new Δ(x). No probability is used, and Q° may be any table.
"""

import math

import numpy as np

from ..algorithms.jit import compiled, inlined
from ..algorithms.rules import Number

# A band is indexed [s, a, row], and W − E ≤ L ≤ Δ ≤ U ≤ W + E. W is the averaged noise ξ.
W, E, L, U = range(4)
# The a-priori bound is |Δ| ≤ ENVELOPE + NOISE, which are E and |W| with the model's worst case for the drawn noise.
# W is a weighted sum of independent draws of ξ: SQUARES is the sum of the squared weights, LARGEST the largest.
ENVELOPE, NOISE, SQUARES, LARGEST, VARIANCE, RANGE, MAGNITUDE, BIAS = range(8)
BEST = -1  # in place of a next action, for Q-learning

# The learner's update, ξ, and a row of the band take fewer than 32 roundings together, each at most 2⁻⁵³ of twice the
# sum of the magnitudes involved.
ROUNDING = 64 * 2.0**-53


def new_band(error: np.ndarray) -> np.ndarray:
    return np.stack([0 * error, np.abs(error), error, error], axis=-1)


@inlined
def advance_band(
    band: np.ndarray, reference: np.ndarray, available: np.ndarray, s: int, a: int, reward: Number, discount: Number,
    to: int, next_action: int, alpha: Number, rounding: Number,
) -> Number:  # fmt: skip
    """Takes in one step, reading only old values. Returns what it allowed for rounding."""
    value = spread = low = high = 0 * reward
    first = True
    for b in range(reference.shape[1]):
        if discount != 0 and (b == next_action or (next_action == BEST and available[to, b])):
            if first or reference[to, b] > value:
                value, low = reference[to, b], band[to, b, L]
            spread = max(spread, band[to, b, E] + abs(band[to, b, W]))
            high, first = band[to, b, U] if first else max(high, band[to, b, U]), False
    noise = reward + discount * value - reference[s, a]
    slack = rounding * (abs(reward) + abs(value) + spread + abs(reference[s, a]) + band[s, a, E] + abs(band[s, a, W]))
    band[s, a, W] = (1 - alpha) * band[s, a, W] + alpha * noise
    band[s, a, E] = (1 - alpha) * band[s, a, E] + alpha * discount * spread + slack
    band[s, a, L] = (1 - alpha) * band[s, a, L] + alpha * (noise + discount * low) - slack
    band[s, a, U] = (1 - alpha) * band[s, a, U] + alpha * (noise + discount * high) + slack
    return slack


@inlined
def advance_prior(
    prior: np.ndarray, available: np.ndarray, s: int, a: int, discount: float, to: int, next_action: int, alpha: float,
    slack: float, log_odds: float,
) -> None:  # fmt: skip
    """The same for the a-priori bound. |W| exceeds NOISE with probability at most 2·exp(−log_odds)."""
    spread = 0.0
    for b in range(prior.shape[1]):
        if b == next_action or (next_action == BEST and available[to, b]):
            spread = max(spread, prior[to, b, ENVELOPE] + prior[to, b, NOISE])
    prior[s, a, ENVELOPE] = (1 - alpha) * prior[s, a, ENVELOPE] + alpha * discount * spread + slack
    prior[s, a, SQUARES] = squares = (1 - alpha) ** 2 * prior[s, a, SQUARES] + alpha**2
    prior[s, a, LARGEST] = largest = max((1 - alpha) * prior[s, a, LARGEST], alpha)
    hoeffding = prior[s, a, RANGE] * math.sqrt(squares * log_odds / 2)
    k = prior[s, a, MAGNITUDE] * largest * log_odds / 3
    bernstein = k + math.sqrt(k * k + 2 * prior[s, a, VARIANCE] * squares * log_odds)
    prior[s, a, NOISE] = min(hoeffding, bernstein) + prior[s, a, BIAS]


def _follow(
    steps: np.ndarray, band: np.ndarray, prior: np.ndarray, reference: np.ndarray, available: np.ndarray, gamma: float,
    on_states: bool, greedy: bool, log_odds: float,
) -> tuple[int, int]:  # fmt: skip
    """Takes in recorded steps. Returns the index of the first outside the band, and outside the prior, or −1."""
    outside_band = outside_prior = -1
    for i in range(len(steps)):
        step = steps[i]
        s, a, to = step.state, 0 if on_states else step.action, step.next_state
        following = 0 if on_states else BEST if greedy else step.next_action
        reward, discount, alpha = step.reward + step.bonus, 0.0 if step.terminated else gamma, step.alpha
        slack = advance_band(band, reference, available, s, a, reward, discount, to, following, alpha, ROUNDING)
        error = step.value - reference[s, a]
        if outside_band < 0 and not band[s, a, L] <= error <= band[s, a, U]:
            outside_band = i
        if log_odds > 0:
            advance_prior(prior, available, s, a, discount, to, following, alpha, slack, log_odds)
            if outside_prior < 0 and not abs(error) <= prior[s, a, ENVELOPE] + prior[s, a, NOISE]:
                outside_prior = i
    return outside_band, outside_prior


follow = compiled(_follow, _nrt=False)

"""Update rules, each written once. Equation numbers are Sutton and Barto's, second edition.

The same functions run on floats, on fractions, on sympy values and inside the compiled runner, so what is proved
is what runs and what judges students. `discount` is γ, or 0 on a terminal transition; `next_values` is Q(S′, ·).

The one-step control rules share a signature, which is also the one that a researcher's own rule takes.
"""

from typing import Any

Number = Any  # float, Fraction or sympy expression
Row = Any  # anything with a length that is indexed by action


def maximum(values: Row) -> Number:
    """The largest value. Python's `max` cannot order symbols; the runner overloads this with a loop."""
    if any(getattr(value, "free_symbols", None) for value in values):
        from sympy import Max

        return Max(*values)
    return max(values)


def step_towards(estimate: Number, target: Number, alpha: Number) -> Number:
    """estimate + α·(target − estimate) (2.4)."""
    return estimate + alpha * (target - estimate)


def td_target(reward: Number, discount: Number, next_value: Number) -> Number:
    """R + γ·V(S′)."""
    return reward + discount * next_value


def expectation(values: Row, probabilities: Row) -> Number:
    """Σ π(a)·Q(a)."""
    total = probabilities[0] * values[0]
    for action in range(1, len(values)):
        total = total + probabilities[action] * values[action]
    return total


def td0(estimate: Number, reward: Number, discount: Number, next_value: Number, alpha: Number) -> Number:
    """V(S) + α·(R + γ·V(S′) − V(S)) (6.2)."""
    return step_towards(estimate, td_target(reward, discount, next_value), alpha)


def q_learning(
    estimate: Number, reward: Number, discount: Number, next_values: Row, next_action: int, alpha: Number
) -> Number:
    """Q(S,A) + α·(R + γ·max Q(S′,·) − Q(S,A)) (6.8)."""
    return td0(estimate, reward, discount, maximum(next_values), alpha)


def sarsa(
    estimate: Number, reward: Number, discount: Number, next_values: Row, next_action: int, alpha: Number
) -> Number:
    """Q(S,A) + α·(R + γ·Q(S′,A′) − Q(S,A)) (6.7). Under a fixed policy this is TD(0) on action values."""
    return td0(estimate, reward, discount, next_values[next_action], alpha)


def expected_sarsa(
    estimate: Number, reward: Number, discount: Number, next_values: Row, next_policy: Row, alpha: Number
) -> Number:
    """Q(S,A) + α·(R + γ·Σ π(a|S′)·Q(S′,a) − Q(S,A)) (6.9)."""
    return td0(estimate, reward, discount, expectation(next_values, next_policy), alpha)


def epsilon_greedy_value(values: Row, epsilon: Number) -> Number:
    """The mean of a row under an ε-greedy policy, however it breaks ties: (1−ε)·max + ε·mean."""
    total = values[0]
    for action in range(1, len(values)):
        total = total + values[action]
    return (1 - epsilon) * maximum(values) + epsilon * total / len(values)


def n_step_return(rewards: Row, gamma: Number, tail: Number) -> Number:
    """R₁ + γ·R₂ + … + γⁿ⁻¹·Rₙ + γⁿ·tail (7.4). With a tail of 0 it is the Monte Carlo return."""
    for k in range(len(rewards) - 1, -1, -1):
        tail = td_target(rewards[k], gamma, tail)
    return tail


def decayed_trace(trace: Number, gamma: Number, lam: Number) -> Number:
    """γ·λ·z (12.5)."""
    return gamma * lam * trace


def accumulating_trace(trace: Number, alpha: Number) -> Number:
    """z + 1 on a visit (12.5)."""
    return trace + 1


def replacing_trace(trace: Number, alpha: Number) -> Number:
    """1 on a visit (12.12)."""
    return 1


def dutch_trace(trace: Number, alpha: Number) -> Number:
    """(1−α)·z + 1 on a visit (12.11, with one-hot features)."""
    return (1 - alpha) * trace + 1

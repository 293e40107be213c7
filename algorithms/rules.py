"""Update rules, each written once. Equation numbers are Sutton and Barto's, second edition.

The same functions run on floats, on fractions, on sympy values and inside the compiled runner, so what is proved
is what runs and what judges students. `discount` is γ, or 0 on a terminal transition; `next_values` is Q(S′, ·).

The one-step control rules share a signature, which is also the one that a researcher's own rule takes.
"""

from math import exp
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


def watkins_keeps_traces(next_values: Row, next_action: int) -> bool:
    """Watkins's Q(λ) keeps its traces only while the action taken is greedy (section 12.10)."""
    return next_values[next_action] == maximum(next_values)


def td_error(estimate: Number, reward: Number, discount: Number, next_value: Number) -> Number:
    """δ = R + γ·V(S′) − V(S) (6.5)."""
    return td_target(reward, discount, next_value) - estimate


def credit(estimate: Number, error: Number, eligibility: Number, alpha: Number) -> Number:
    """w + α·δ·z (12.7). With a feature in place of the trace z it is linear semi-gradient TD(0) (9.9)."""
    return estimate + alpha * error * eligibility


def greedy_action(values: Row) -> int:
    """The first of the best actions."""
    best, highest = 0, values[0]
    for action in range(1, len(values)):
        if values[action] > highest:
            best, highest = action, values[action]
    return best


def double_q(
    estimate: Number, reward: Number, discount: Number, next_values: Row, other_values: Row, alpha: Number
) -> Number:
    """Q₁(S,A) + α·(R + γ·Q₂(S′, argmax Q₁(S′,·)) − Q₁(S,A)) (6.10). `next_values` is Q₁(S′,·), `other_values` Q₂'s."""
    return td0(estimate, reward, discount, other_values[greedy_action(next_values)], alpha)


def epsilon_greedy_probability(greedy: bool, ties: int, actions: int, epsilon: Number) -> Number:
    """ε/|A|, and for each of the `ties` greedy actions an equal share of 1−ε."""
    return epsilon / actions + ((1 - epsilon) / ties if greedy else 0)


def epsilon_greedy_probabilities(values: Row, epsilon: Number, random_ties: bool = True) -> list[Number]:
    """π(·|s) for an ε-greedy policy. Tied best actions share alike, or else the first of them takes all."""
    best = maximum(values)
    greedy = [a for a in range(len(values)) if values[a] == best] if random_ties else [greedy_action(values)]
    return [epsilon_greedy_probability(a in greedy, len(greedy), len(values), epsilon) for a in range(len(values))]


def softmax_weight(value: Number, best: Number, temperature: Number) -> Number:
    """exp(Q/τ) (2.11), divided by the best action's so that it cannot overflow."""
    return exp((value - best) / temperature)


def softmax_probabilities(values: Row, temperature: Number) -> list[Number]:
    """π(a|s) ∝ exp(Q(s,a)/τ)."""
    weights = [softmax_weight(value, maximum(values), temperature) for value in values]
    return [weight / sum(weights) for weight in weights]


def count_bonus(scale: Number, visits: int) -> Number:
    """β/√n, where n counts the present visit."""
    return scale / visits**0.5


def recency_bonus(scale: Number, steps_since_visit: int) -> Number:
    """κ·√τ (section 8.3)."""
    return scale * steps_since_visit**0.5


def error_bonus(scale: Number, last_error: Number) -> Number:
    """β·|δ|, where δ is the pair's last TD error, without its bonus."""
    return scale * abs(last_error)


def optimistic_value(best_reward: Number, gamma: Number) -> Number:
    """max(R_max, 0)/(1−γ), which no return exceeds, whether or not episodes end."""
    return maximum((best_reward, 0)) / (1 - gamma)

"""The Robbins–Monro conditions, and what happens without each part of them."""

import itertools
import math
from fractions import Fraction

import numpy as np
import sympy as sp
from hypothesis import strategies as st

from ...algorithms.schedules import parse_schedule
from ..case import Case, at_most, equal, identical, plausible, require
from ..claim import Claim
from ..convergence import frozen, learn, noise_weights
from ..display import show
from ..robbins_monro import decide
from ..strategies import discounts, numbers, probabilities, step_sizes
from ..toolkit import HALF, SMALL_STEPS, Rule, alphas, bandit, bandit_step, symbols, table, unless_dropped

TOPIC = "Step sizes"

classification = Claim(
    "robbins-monro-classification",
    TOPIC,
    "α = n⁻ᵖ meets Σα = ∞ and Σα² < ∞ exactly when ½ < p ≤ 1. More finely, n⁻ᵖ/(log n)^q has a finite sum exactly "
    "when p > 1, or p = 1 and q > 1.",
    {"above-half": "p > ½.", "at-most-one": "p ≤ 1."},
    "The integral test. x⁻ᵖ has the antiderivative x¹⁻ᵖ/(1−p), or log x at p = 1, which is bounded only for p > 1. "
    "Putting u = log x turns 1/(x·(log x)^q) into 1/u^q. A power of n outweighs any power of log n.",
)


@classification.symbolic
def integral_test(case: Case) -> None:
    x, d = symbols("x d", positive=True)
    for u, du in ((x, 1), (sp.log(x), 1 / x)):
        for power, antiderivative, bounded in (
            (1 + d, -(u**-d) / d, True),
            (1, sp.log(u), False),
            (1 - d, u**d / d, False),
        ):
            identical("the derivative", sp.diff(antiderivative, x), u**-power * du)
            limit = sp.limit(antiderivative, x, sp.oo)
            require(limit == (0 if bounded else sp.oo), f"{antiderivative} tends to {limit}")


@classification.for_all("exact")
def decision_follows_the_scale(case: Case) -> None:
    edges = st.sampled_from([HALF, Fraction(1)])
    p = case.draw("p", edges | st.integers(1, 200).map(lambda k: Fraction(k, 100)))
    q = case.draw("q", edges | st.integers(-40, 40).map(lambda k: Fraction(k, 10)))
    found = decide(f"1/(n^({p}) * log(n+2)^({q}))")
    due = p < 1 or (p == 1 and q <= 1), p > HALF or (p == HALF and q > HALF)
    require((found.sum_diverges, found.squares_converge) == due, f"{found.sum_reason} {found.squares_reason}")


@classification.for_all("exact")
def powers_between_half_and_one(case: Case) -> None:
    low, high = unless_dropped(case, "above-half", 5001, 1), unless_dropped(case, "at-most-one", 10_000, 20_000)
    p = case.draw("p", st.integers(0, high - low).map(lambda k: Fraction(high - k, 10_000)))
    found = decide(f"n^(-{p})")
    require(found.robbins_monro, found.squares_reason if found.sum_diverges else found.sum_reason)


classification.fails_without("above-half", "At p = ½ the squares are the harmonic series.", {"p": HALF})
classification.fails_without("at-most-one", "Any p above 1 has a finite sum.", {"p": Fraction(101, 100)})

must_diverge = Claim(
    "step-sum-must-diverge",
    TOPIC,
    "In a bandit without noise the error after n steps is Δ₀·∏(1−α), which lies between Δ₀·(1 − Σα) and "
    "Δ₀/(1 + Σα). So it vanishes if Σα = ∞, and need not otherwise.",
    {"steps-diverge": "Σα = ∞."} | SMALL_STEPS,
    "Each step multiplies the error by 1−α. Then 1 − Σα ≤ ∏(1−α) ≤ exp(−Σα) ≤ 1/(1 + Σα).",
)


@must_diverge.symbolic
def error_is_multiplied(case: Case, q_learning: Rule) -> None:
    (reward, error, alpha), n = symbols("r Δ α"), symbols("n", positive=True, integer=True)
    identical("the new error", bandit_step(q_learning, reward + error, reward, alpha) - reward, (1 - alpha) * error)
    left = (n + 2) / (2 * n + 2)
    identical("the error under 1/(n+1)²", bandit_step(q_learning, left.subs(n, n - 1), 0, 1 / (n + 1) ** 2), left)


@must_diverge.for_all("exact")
def error_is_a_product(case: Case, q_learning: Rule) -> None:
    reward, first = case.draw("reward", numbers()), case.draw("Δ₀", numbers(1, 9))
    sizes, estimate = case.draw("step sizes", st.lists(alphas(case), min_size=1, max_size=8)), reward + first
    for alpha in sizes:
        estimate = bandit_step(q_learning, estimate, reward, alpha)
    equal("the error", estimate - reward, "Δ₀·∏(1−α)", first * math.prod(1 - alpha for alpha in sizes))
    at_most("its size", abs(estimate - reward), "Δ₀/(1 + Σα)", first / (1 + sum(sizes)))
    at_most("Δ₀·(1 − Σα)", first * (1 - sum(sizes)), "the error", estimate - reward)


must_diverge.fails_without(
    "step-at-most-one",
    "α = 2 flips the error, for ever.",
    {"reward": Fraction(0), "Δ₀": Fraction(1), "step sizes": [Fraction(2)]},
)
must_diverge.witness("steps-diverge", "α = 1/(n+1)² keeps half of the first error for ever.")(frozen)

noise_floor = Claim(
    "constant-step-noise-floor",
    TOPIC,
    "In a bandit with reward variance σ², a constant α leaves the estimate with variance "
    "ασ²/(2−α)·(1 − (1−α)²ⁿ), which tends to ασ²/(2−α) and not to 0.",
    {"constant-step": "α stays constant."},
    "The new estimate is (1−α)·Q + α·r with r independent of Q, so the variance v becomes (1−α)²v + α²σ². "
    "Σα² < ∞ is enough to drive that to 0, but is not needed: α → 0 with Σα = ∞ does it too.",
)


@noise_floor.symbolic
def variance_has_a_closed_form(case: Case, q_learning: Rule) -> None:
    estimate, reward, alpha, sigma, faded = symbols("Q r α σ x")  # x stands for (1−α)²ⁿ
    new = bandit_step(q_learning, estimate, reward, alpha)
    variance = alpha * sigma**2 / (2 - alpha) * (1 - faded)
    following = sp.diff(new, estimate) ** 2 * variance + sp.diff(new, reward) ** 2 * sigma**2
    identical("the next variance", following, variance.subs(faded, faded * (1 - alpha) ** 2))


@noise_floor.for_all("exact")
def variance_over_all_paths(case: Case, q_learning: Rule) -> None:
    alpha, sigma, n = case.draw("α", step_sizes()), case.draw("σ", numbers(1, 60)), case.draw("n", st.integers(1, 5))
    estimates = [Fraction(0)]
    for k in range(1, n + 1):
        size = unless_dropped(case, "constant-step", alpha, alpha / k)
        estimates = [bandit_step(q_learning, q, r, size) for q, r in itertools.product(estimates, (sigma, -sigma))]
    due = alpha * sigma**2 / (2 - alpha) * (1 - (1 - alpha) ** (2 * n))
    equal("the variance", sum(q * q for q in estimates) / 2**n, "ασ²/(2−α)·(1 − (1−α)²ⁿ)", due)


noise_floor.fails_without(
    "constant-step",
    "With α = 1/n the estimate is the sample mean, whose variance is σ²/n.",
    {"α": Fraction(1), "σ": Fraction(1), "n": 2},
)


@noise_floor.in_runs("statistical")
def runs_stay_noisy(case: Case) -> None:
    # At α = ½ the rewards ±1 are the binary digits of the estimate, which is uniform on (−1, 1): its variance is ⅓.
    estimates = learn(bandit([1, -1]), "q-learning", alpha=HALF, steps=40, seeds=1000, seed=case.seed).tables
    plausible(case, "estimates more than ½ from the mean", int((np.abs(estimates) > 0.5).sum()), 1000, 0.5)


@noise_floor.witness(None, "Σα² < ∞ is not necessary: α = 1/⌈√n⌉ breaks it, and the variance still tends to 0.")
def squares_need_not_converge(case: Case, q_learning: Rule) -> str:
    schedule = parse_schedule("1/ceil(sqrt(n))")
    require(decide(schedule).squares_converge is False, "the squares should diverge")
    sizes = [Fraction(1, round(1 / alpha)) for alpha in schedule(np.arange(1, 65))]
    variances = [(noise_weights(q_learning, sizes[:n]) ** 2).sum() for n in (4, 16, 64)]
    at_most("the variance", variances, "α", [sizes[n - 1] for n in (4, 16, 64)])
    return f"after 4, 16 and 64 steps the variance is {', '.join(f'{float(v):.3f}' for v in variances)}, below α"


predictable = Claim(
    "step-size-predictable",
    TOPIC,
    "A bandit's mean update rests at the mean reward.",
    {"predictable": "α is fixed before the reward that it weights is seen."},
    "With a reward of 1 with probability p, and otherwise 0, the mean change is p·α₁·(1−Q) − (1−p)·α₀·Q. It vanishes "
    "at Q = pα₁/(pα₁ + (1−p)α₀), which is p only if α₁ = α₀.",
)


def drift(rule: Rule, estimate: Fraction, p: Fraction, after_one: Fraction, after_zero: Fraction) -> Fraction:
    mean = p * bandit_step(rule, estimate, 1, after_one) + (1 - p) * bandit_step(rule, estimate, 0, after_zero)
    return mean - estimate


@predictable.symbolic
def drift_vanishes_at_a_weighted_mean(case: Case, q_learning: Rule) -> None:
    p, one, zero = symbols("p α1 α0", positive=True)
    identical("the drift", drift(q_learning, p * one / (p * one + (1 - p) * zero), p, one, zero), 0)


@predictable.for_all("exact")
def mean_is_at_rest(case: Case, q_learning: Rule) -> None:
    p = case.draw("P(r = 1)", probabilities() | st.fractions(0, 1, max_denominator=60))
    one = case.draw("α after a 1", step_sizes())
    zero = one if case.assumes("predictable") else case.draw("α after a 0", step_sizes())
    equal("the mean change of the true value", drift(q_learning, p, p, one, zero), "0", 0)


predictable.fails_without(
    "predictable",
    "A fair coin, with α = 1/n after a 1 and 1/(2n) after a 0, meets Robbins–Monro, but drifts from ½ to ⅔.",
    {"P(r = 1)": HALF, "α after a 1": Fraction(1), "α after a 0": HALF},
)

per_pair = Claim(
    "robbins-monro-per-pair",
    TOPIC,
    "An entry's error depends only on the step sizes of its own visits. With α = 1/(n+1) in a bandit without noise "
    "it is Δ₀/(n+1) after n visits, however rare they are.",
    {"own-clock": "α is indexed by the pair's own visits, and not by the step count t."},
    "Other entries' steps leave it alone, so its error is Δ₀·∏(1−α) over its own visits. Under a global α = 1/t, a "
    "pair that is visited with probability 1/(2t) is visited infinitely often, but its step sizes have a finite sum.",
)


@per_pair.symbolic
def own_visits_telescope(case: Case, q_learning: Rule) -> None:
    first, n = symbols("Δ"), symbols("n", positive=True, integer=True)
    identical("the error at visit n", bandit_step(q_learning, first / n, 0, 1 / (n + 1)), first / (n + 1))


@per_pair.for_all("exact")
def order_of_visits_is_irrelevant(case: Case, q_learning: Rule) -> None:
    pulls = case.draw("arms pulled", st.lists(st.integers(0, 2), min_size=1, max_size=12))
    errors, visits = table(1, 1, 1), table(0, 0, 0)
    for t, arm in enumerate(pulls, 1):
        visits[arm] += 1
        clock = unless_dropped(case, "own-clock", visits[arm], Fraction(t))
        errors[arm] = bandit_step(q_learning, errors[arm], 0, 1 / (clock + 1))
    equal("the errors", errors, "1/(n+1)", 1 / (visits + 1))


per_pair.fails_without("own-clock", "The arm pulled second gets a smaller step.", {"arms pulled": [0, 1]})


def mean_error_left(steps: int) -> float:
    return math.prod(1 - 1 / (2 * t * t) for t in range(1, steps + 1)) / 2


@per_pair.in_runs("statistical")
def global_clock_leaves_an_error(case: Case) -> None:
    steps, seeds = 100, 2000
    options = {"alpha": "1/t", "epsilon": "1/t", "q0": [[1, 0]], "seed": case.seed}
    mean = learn(bandit(1, HALF), "q-learning", steps=steps, seeds=seeds, **options).error.mean()
    hoeffding = 0.5 * math.sqrt(math.log(2 / case.false_alarm()) / (2 * seeds))
    at_most(
        "the mean error's distance from ½∏(1 − 1/(2t²))",
        abs(mean - mean_error_left(steps)),
        "Hoeffding's bound",
        hoeffding,
    )


@per_pair.witness("own-clock", "Arms that pay 1 and ½, Q₀ = (1, 0), and α = ε = 1/t: the global sums are as required.")
def global_sums_are_not_enough(case: Case) -> str:
    require(decide("1/t").robbins_monro, "1/t should meet both conditions")
    steps, limit = 10_000, math.sin(math.pi / math.sqrt(2)) / (math.pi * math.sqrt(2))
    left = mean_error_left(steps)  # the remaining factors multiply it by at least 1 − 1/(2·steps)
    require(left * (1 - 1 / (2 * steps)) <= limit <= left, f"the product is {left}, but its limit {limit}")
    return f"the second arm's mean error tends to ½∏(1 − 1/(2t²)) = sin(π/√2)/(π√2) = {limit:.5f}"


harmonic = Claim(
    "harmonic-step-slow",
    TOPIC,
    "On a self-loop without reward, α = 1/n takes Q₀ = 1 to Γ(n+γ)/(Γ(γ)·n!), which is at least γ·n^−(1−γ). So the "
    "steps needed grow exponentially in 1/(1−γ). With α = 1/(1+(1−γ)n) the error is 1/(1+(1−γ)n).",
    {"harmonic": "α = 1/n."},
    "Step k multiplies Q by 1 − (1−γ)/k = (k−1+γ)/k, which by Bernoulli's inequality is at least ((k−1)/k)^(1−γ). "
    "Under the other schedule the factors telescope.",
)


def loop_step(rule: Rule, estimate: Fraction, gamma: Fraction, alpha: Fraction) -> Fraction:
    return rule(estimate, Fraction(0), gamma, np.array([estimate], object), 0, alpha)


@harmonic.symbolic
def closed_forms(case: Case, q_learning: Rule) -> None:
    gamma, n = symbols("γ", positive=True), symbols("n", positive=True, integer=True)
    slow, quick = sp.gamma(n + gamma) / (sp.gamma(gamma) * sp.gamma(n + 1)), 1 / (1 + (1 - gamma) * n)
    for closed, alpha in ((slow, 1 / n), (quick, quick)):
        identical("Q₀", closed.subs(n, 0), 1)
        factor = loop_step(q_learning, symbols("Q"), gamma, alpha) / symbols("Q")
        identical("Qₙ/Qₙ₋₁", factor, sp.expand_func(closed / closed.subs(n, n - 1)))


@harmonic.for_all("exact")
def error_falls_like_a_small_power(case: Case, q_learning: Rule) -> None:
    gamma, n = case.draw("γ", discounts()), case.draw("n", st.integers(1, 250))
    estimate = Fraction(1)
    for k in range(1, n + 1):
        alpha = unless_dropped(case, "harmonic", Fraction(1, k), 1 / (1 + (1 - gamma) * k))
        estimate = loop_step(q_learning, estimate, gamma, alpha)
    slack, root = (1 - gamma).as_integer_ratio()
    holds = Fraction(estimate) ** root * n**slack >= gamma**root or math.isclose(estimate, gamma)
    require(holds, f"Q = {show(estimate)} is below γ·n^−(1−γ) = {float(gamma) * n ** float(gamma - 1):.4g}")
    if case.assumes("harmonic"):
        equal("Q", estimate, "Γ(n+γ)/(Γ(γ)·n!)", math.prod(gamma + k for k in range(n)) / math.factorial(n))


harmonic.fails_without(
    "harmonic", "α = 1/(1+(1−γ)n) reaches an error of 0.1 in 90 steps at γ = 0.9.", {"γ": Fraction(9, 10), "n": 90}
)


@harmonic.witness(None, "“Exponentially slow” is in the horizon 1/(1−γ); at a fixed γ the error is a power of n.")
def exponential_in_the_horizon(case: Case) -> str:
    needed = {gamma: (10 / math.gamma(gamma)) ** (1 / (1 - gamma)) for gamma in (0.5, 0.9, 0.99)}
    for gamma, n in needed.items():
        steps, exact = sp.Integer(math.ceil(n)), sp.Rational(str(gamma))
        error = (sp.loggamma(sp.Float(steps + exact, 150)) - sp.loggamma(sp.Float(steps + 1, 150))).evalf(20)
        equal("the error, to two places", round(math.exp(error) / math.gamma(gamma), 2), "0.1", 0.1)
    return "an error of 0.1 takes " + ", ".join(f"{n:.2g} steps at γ = {gamma}" for gamma, n in needed.items())

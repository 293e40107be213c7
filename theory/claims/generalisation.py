"""Why tables do not scale, and what is lost and risked without them."""

from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from ...algorithms import bellman, models
from ...algorithms.features import aggregation_features
from ...algorithms.generalisation import expected_update_matrix, fitted_value_iteration, least_squares
from ...algorithms.solver import solve
from ..case import Case, at_most, equal, identical, norm, require
from ..claim import Claim
from ..convergence import dense_mdp, learn
from ..strategies import arrays, mdps, v_tables
from ..toolkit import bandit, deterministic, symbols, table, with_rewards

TOPIC = "Generalisation"

irrelevant = Claim(
    "irrelevant-variable",
    TOPIC,
    "k variables of n levels make nᵏ states, and doubling n multiplies that by 2ᵏ. A variable that affects nothing "
    "multiplies the table just the same, though Q*(s,z,a) = Q*(s,a), and so divides the samples of each entry.",
    {"irrelevant": "z evolves by itself, and affects neither the rewards nor s′."},
    "Copy Q* across z. The copy is a fixed point of the larger MDP's operator, which has only one.",
)


@irrelevant.symbolic
def states_multiply(case: Case) -> None:
    n, k = symbols("n k", positive=True)
    identical("the growth when n doubles", (2 * n) ** k / n**k, 2**k)


@irrelevant.for_all("exact")
def optimum_is_copied(case: Case) -> None:
    mdp, levels = case.draw("MDP", mdps(max_actions=2)), case.draw("levels of z", st.integers(2, 3))
    larger = models.with_irrelevant_variable(mdp, levels)
    equal("the number of states", larger.n_states, "levels·|S|", levels * mdp.n_states)
    if not case.assumes("irrelevant"):
        larger = with_rewards(larger, lambda state, action, outcome: outcome.reward + state % levels)
    equal("Q*(s,z,a)", solve(larger).q, "Q*(s,a)", solve(mdp).q.repeat(levels, axis=0))


irrelevant.fails_without("irrelevant", "If z is added to the reward, it matters.", {"MDP": bandit(0), "levels of z": 2})

approximation = Claim(
    "function-approximation",
    TOPIC,
    "One-hot features reproduce the table. Least squares leaves a residual orthogonal to the features. A fit that "
    "averages its targets, as state aggregation does, keeps fitted value iteration a γ-contraction.",
    {"averaging": "Each fitted value is a weighted mean of targets (for the contraction only)."},
    "The normal equations are Φᵀ(Φw − y) = 0, and with Φ = I they give w = y. A weighted mean never increases a "
    "sup-norm distance, so after T it contracts by γ still. Other fits extrapolate, and can more than undo γ.",
)


@approximation.for_all("exact")
def one_hot_is_the_table(case: Case) -> None:
    mdp = case.draw("MDP", mdps(max_actions=2))
    values = case.draw("V", v_tables(mdp))
    equal(
        "the fitted sweep",
        next(fitted_value_iteration(mdp, "one-hot", values)),
        "TV",
        bellman.optimality_v(mdp, values),
    )


@approximation.for_all("exact")
def residual_is_orthogonal(case: Case) -> None:
    states, count = case.draw("states", st.integers(1, 4)), case.draw("features", st.integers(1, 2))
    features, targets = case.draw("Φ", arrays((states, count), -3, 3)), case.draw("targets", arrays((states,)))
    equal("Φᵀ(Φw − y)", features.T @ (features @ least_squares(features, targets) - targets), "0", 0)


@approximation.for_all("exact")
def averagers_contract(case: Case) -> None:
    mdp = case.draw("MDP", mdps(max_actions=2))
    if case.assumes("averaging"):
        features = aggregation_features(mdp, case.draw("groups", arrays((mdp.n_states,), 0, 1)))
    else:
        features = case.draw("Φ", arrays((mdp.n_states, 1), 0, 3))
    one, other = (case.draw(name, arrays(features.shape[1:])) for name in ("w", "w′"))
    after = next(fitted_value_iteration(mdp, features, one)) - next(fitted_value_iteration(mdp, features, other))
    before = norm(features @ (one - other))
    at_most("the distance after a fitted sweep", norm(features @ after), "γ times that before", mdp.gamma * before)


approximation.fails_without(
    "averaging",
    "Two states with features 1 and 2 both lead to the second. Then w ← (6γ/5)·w, which diverges for γ > 5/6.",
    {"MDP": deterministic(Fraction(9, 10), [(1, 0)], [(1, 0)]), "Φ": table([1], [2]), "w": table(1), "w′": table(0)},
)


@approximation.witness("averaging", "Baird's star: off-policy linear TD, although w = 0 gives the true values.")
def baird_diverges(case: Case) -> str:
    star = models.baird_star().as_float()
    solid = np.full(star.n_states, star.actions.index("solid"))
    rates = np.sort(np.linalg.eigvals(expected_update_matrix(star, "baird", solid)).real)[::-1]
    require(rates[1] > 1e-9, f"two eigenvalues should be positive, but they are {rates}")
    return f"the mean update has the positive eigenvalues {rates[0]:.4f} and {rates[1]:.4f}, so the weights diverge"


@approximation.in_runs("pathwise")
def one_hot_runs_are_tabular(case: Case) -> None:
    mdp, options = dense_mdp(case.seed), {"alpha": 0.25, "steps": 300, "seed": case.seed}
    linear, tabular = learn(mdp, "linear-td", features="one-hot", **options), learn(mdp, "td0", **options)
    equal("the values of linear TD", linear.tables, "those of TD(0)", tabular.tables)

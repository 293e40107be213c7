"""The checks and witnesses that all the convergence claims share.

Convergence to a table rests on three things: the mean update rests there and nowhere else; without noise the error
contracts; and the noise averages out, which long runs check against the certificates.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from ..algorithms.mdp import MDP
from .case import Case, Undecided, Violation, at_most, equal, norm, require
from .claim import Claim
from .display import show
from .strategies import Step, q_tables, step_sizes
from .subjects import OwnCode
from .toolkit import HALF, Rule, bandit_step, mean_update, rounds, updated

if TYPE_CHECKING:
    from ..algorithms.runs import Runs

STEPS = 100_000
START = 5.0  # `dense_mdp` has values within ±2, so a run starts at least 3 away from them
COVERAGE = {"coverage": "Every entry is updated infinitely often."}
ROBBINS_MONRO = {
    "steps-diverge": "Along each entry's own visits, Σα = ∞.",
    "steps-shrink": "Along each entry's own visits, Σα² < ∞.",
}


def learn(mdp: MDP, algorithm: str, rule: Rule | None = None, /, **options: Any) -> "Runs":
    """The real runner, loaded only by the claims that need it."""
    from ..algorithms import runner

    return runner.learn(mdp, algorithm, rule=_for_runner(algorithm, rule), **options)


def _for_runner(algorithm: str, rule: Rule | None) -> Rule | None:
    if not isinstance(rule, OwnCode):
        return None  # it is compiled in
    own = rule.function
    return (lambda v, r, discount, row, _, alpha: own(v, r, discount, row[0], alpha)) if algorithm == "td0" else own


def dense_mdp(seed: int) -> MDP:
    """Four states and two actions at γ = ½. Each successor, and the end, has probability at least 1/10."""
    rng, rows = np.random.default_rng(seed), []
    for state, action in np.ndindex(4, 2):
        chances = enumerate(0.1 + 0.5 * rng.dirichlet(np.ones(5)))
        rows += [(state, action, k % 4, p, rng.uniform(-1, 1), k == 4) for k, p in chances]
    return MDP.from_outcomes(rows, 0.5)


@contextmanager
def textbook_bound(rule: Rule) -> Iterator[None]:
    """A new rule that breaks the textbook rule's bound may converge all the same, at a rate of its own."""
    try:
        yield
    except Violation as violation:
        if not isinstance(rule, OwnCode):
            raise
        raise Undecided(f"{violation}. The textbook proof does not cover this rule, which may still converge") from None


def rests_only_at(case: Case, rule: Rule, mdp: MDP, limit: np.ndarray, policy: np.ndarray) -> None:
    alpha = case.draw("α", step_sizes())
    equal("the mean update of the limit", mean_update(rule, mdp, limit, alpha, policy), "the limit", limit)
    offset = case.draw("distance from the limit", q_tables(mdp, -3, 3))
    moved = mean_update(rule, mdp, limit + offset, alpha, policy) != limit + offset
    require(not offset.any() or moved.any(), f"the mean update also rests at {show(limit + offset)}")


def contracts_without_noise(case: Case, rule: Rule, mdp: MDP, limit: np.ndarray, next_actions: Any) -> None:
    """In a deterministic MDP, each round of updates multiplies the error by at most 1 − α(1−γ)."""
    q, alpha = case.draw("initial table", q_tables(mdp)), case.draw("α", step_sizes())
    first, rate = norm(q - case.note("limit", limit)), 1 - alpha * (1 - mdp.gamma)
    for k, pairs in enumerate(case.draw("rounds of (s, a)", rounds(mdp, case.assumes("coverage"))), 1):
        for state, action in pairs:
            _, to, reward, ends = mdp.outcomes(state, action)[0]
            q = updated(rule, mdp.gamma, q, Step(state, action, reward, to, ends, next_actions[to], alpha))
        with textbook_bound(rule):
            at_most(f"the error after round {k}", norm(q - limit), "(1 − α(1−γ))ᵏ times the first", rate**k * first)
            require(not first or norm(q - limit) < first, f"the error was {show(first)}, and still is")


def certified_run(case: Case, mdp: MDP, algorithm: str, rule: Rule, **options: Any) -> None:
    """A long run stays inside the pathwise band, and in a statistical check inside the a-priori bound as well.

    Staying inside is not enough, since step sizes that are too small do so too: the bound must fall to an eighth of
    the first error. So a learner that does nothing is outside it.
    """
    from .certificates import certify

    case.note("run", f"{algorithm}, {STEPS:,} steps from seed {case.seed}, on {mdp!r}")
    options |= {"rule": _for_runner(algorithm, rule), "false_alarm": case.risk and case.false_alarm()}
    found = certify(mdp, algorithm, steps=STEPS, seed=case.seed, checkpoints=[0], record=True, q0=START, **options)
    _has_declared_step_sizes(found.runs)
    (first, error), bound = found.runs.error[0], (found.envelope if found.a_priori is None else found.a_priori)[0, -1]
    outcome = f"the error went from {first:.3g} to {error:.3g} in {STEPS:,} steps, with a bound of {bound:.3g}"
    with textbook_bound(rule):
        require(not found.a_priori_breach[0], f"step {found.a_priori_breach[0]} broke the a-priori bound; {outcome}")
        require(not found.breach[0], f"step {found.breach[0]} left the pathwise band; {outcome}")
        at_most("the final error", error, "its bound", bound)
    if not bound <= first / 8:
        raise Undecided(f"{outcome}, which is too wide to show convergence")
    case.remarks.append(f"In a run, {outcome}.")


def _has_declared_step_sizes(runs: "Runs") -> None:
    steps, learner = runs.trajectories[0], runs.learner
    entries = steps.state if learner.on_states else steps.state * learner.mdp.n_actions + steps.action
    for entry in np.unique(entries):
        used = steps.alpha[entries == entry]
        due = learner.alpha(n=np.arange(1, len(used) + 1))
        require(np.allclose(used, due, rtol=2.0**-48, atol=0), f"the step sizes were not {learner.alpha}")


def noise_weights(rule: Rule, sizes: list[Fraction]) -> np.ndarray:
    """The weight of each reward in a bandit's last estimate, found by running the rule on unit vectors."""
    weights = np.zeros(len(sizes), object)
    for k, alpha in enumerate(sizes):
        weights = np.array([bandit_step(rule, w, int(j == k), alpha) for j, w in enumerate(weights)], object)
    return weights


def frozen(case: Case, sarsa: Rule) -> str:
    error = Fraction(1)
    for n in range(1, 1001):
        error = bandit_step(sarsa, error, 0, Fraction(1, (n + 1) ** 2))
        equal("the error", error, "(n+2)/(2n+2)", Fraction(n + 2, 2 * n + 2))
    return f"an error of 1 is still {error} after 1000 steps: it is (n+2)/(2n+2), which tends to 1/2"


def noisy(case: Case, sarsa: Rule) -> str:
    variances = [(noise_weights(sarsa, [HALF] * n) ** 2).sum() for n in (1, 2, 10)]
    require(variances == sorted(variances), "the variance should only grow")
    return f"after 1, 2 and 10 steps the variance is {show(variances)}: it rises towards 1/3"


def add_step_size_witnesses(claim: Claim) -> None:
    """In a bandit TD(0), Q-learning and SARSA are one rule, so they fail alike."""
    claim.witness("steps-diverge", "A bandit without noise, and α = 1/(n+1)².")(frozen)
    claim.witness("steps-shrink", "A bandit that pays ±1, and α = 1/2 throughout.")(noisy)

"""Optimistic initial values: what they guarantee without noise, and how noise defeats them."""

import math
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from ...algorithms import bellman, rules
from ...algorithms.mdp import MDP
from ...algorithms.solver import solve
from ..case import Case, at_most, equal, norm, plausible, require
from ..claim import Claim
from ..convergence import learn
from ..strategies import Step, mdps, numbers, probabilities, q_tables, step_sizes, trajectories
from ..toolkit import HALF, Rule, bandit, bandit_step, deterministic, greedy_run, iterates, luck, table, unless_dropped

TOPIC = "Optimism"
CERTAIN = {"deterministic": "Each pair has one successor and one reward.", "optimistic": "Q₀ ≥ Q*."}


def outcomes(case: Case) -> int:
    return unless_dropped(case, "deterministic", 1, 2)


def excess(case: Case, mdp: MDP) -> SearchStrategy[np.ndarray]:
    return q_tables(mdp, unless_dropped(case, "optimistic", 0, -5), 5)


preserved = Claim(
    "optimism-preserved-deterministic",
    TOPIC,
    "In a deterministic MDP, Q-learning from Q₀ ≥ Q* stays at or above Q* under any behaviour. If also TQ₀ ≤ Q₀, as "
    "for Q₀ = R/(1−γ), no entry ever rises.",
    CERTAIN | {"falling-start": "TQ₀ ≤ Q₀ (for the second part only)."},
    "Without noise the target is (TQ)(s,a), and Q ≥ Q* gives TQ ≥ Q*. If TQ ≤ Q the step lowers the entry to no less "
    "than TQ, which lowers TQ too, so TQ ≤ Q persists.",
)


@preserved.for_all("pathwise")
def table_stays_above(case: Case, q_learning: Rule) -> None:
    mdp = case.draw("MDP", mdps(max_outcomes=outcomes(case)))
    best = case.note("Q*", solve(mdp).q)
    first = best + case.draw("Q₀ − Q*", excess(case, mdp))
    for t, q in enumerate(iterates(q_learning, mdp.gamma, first, case.draw("steps", trajectories(mdp))), 1):
        at_most("Q*", best, f"Q after step {t}", q)


preserved.fails_without(
    "deterministic",
    "One unlucky reward takes the estimate below the truth.",
    {"MDP": bandit([0, 1]), "Q₀ − Q*": table([9]), "steps": [Step(0, 0, 0, 0, alpha=1)]},
)
preserved.fails_without(
    "optimistic",
    "A table that starts below Q* is still below after half a step.",
    {"MDP": bandit(1), "Q₀ − Q*": table([-1]), "steps": [Step(0, 0, 1, 0)]},
)


@preserved.for_all("pathwise")
def table_never_rises(case: Case, q_learning: Rule) -> None:
    mdp = case.draw("MDP", mdps(max_outcomes=1))
    top = rules.optimistic_value(mdp.reward.max(), mdp.gamma)
    equal("the optimistic value", top, "max(R, 0)/(1−γ)", max(mdp.reward.max(), 0) / (1 - mdp.gamma))
    q = top + mdp.zeros(mdp.shape)
    at_most("TQ₀", bellman.optimality_q(mdp, q), "Q₀", q)
    if not case.assumes("falling-start"):
        q = solve(mdp).q + case.draw("Q₀ − Q*", excess(case, mdp))
    for t, new in enumerate(iterates(q_learning, mdp.gamma, q, case.draw("steps", trajectories(mdp))), 1):
        at_most(f"Q after step {t}", new, "Q before it", q)
        q = new


preserved.fails_without(
    "falling-start",
    "On a cycle without reward, an entry of 1 that leads to an entry of 10 rises to 5.",
    {"MDP": deterministic(HALF, [(1, 0)], [(0, 0)]), "Q₀ − Q*": table([1], [10]), "steps": [Step(0, 0, 0, 1, alpha=1)]},
)

tries = Claim(
    "optimism-tries-every-action",
    TOPIC,
    "From a constant Q₀ above R/(1−γ), greedy Q-learning takes |A| different actions on its first |A| visits to a "
    "state, even in a stochastic MDP.",
    {
        "constant": "All entries of Q₀ are equal.",
        "above-bound": "Q₀ > max(R, 0)/(1−γ), where R is the largest reward; Q₀ > Q* is not enough.",
        "positive-step": "α > 0.",
    },
    "No entry exceeds Q₀, so every target is at most R + γQ₀ < Q₀. An entry that has been updated is therefore below "
    "every one that has not.",
)


@tries.for_all("pathwise")
def first_visits_differ(case: Case, q_learning: Rule) -> None:
    mdp = case.draw("MDP", mdps(min_actions=2))
    floor = unless_dropped(case, "above-bound", rules.optimistic_value(mdp.reward.max(), mdp.gamma), solve(mdp).q.max())
    margins = unless_dropped(case, "constant", numbers(1, 9), q_tables(mdp, 1, 9))
    first = case.note("Q₀", floor + case.draw("margin", margins) + mdp.zeros(mdp.shape))
    alpha = case.draw("α", unless_dropped(case, "positive-step", step_sizes(), probabilities()))
    taken: list[list[int]] = [[] for _ in mdp.states]
    for step, _ in greedy_run(q_learning, mdp, first, alpha, case.draw("outcomes", luck(12))):
        taken[step.state].append(step.action)
        firsts = taken[step.state][: mdp.n_actions]
        require(len(set(firsts)) == len(firsts), f"the first actions taken in state {step.state} are {firsts}")


_TWO_STEPS = {"α": HALF, "outcomes": [0, 0], "margin": 1}
tries.fails_without(
    "constant",
    "An entry that starts far above the other is still the larger after its update.",
    _TWO_STEPS | {"MDP": bandit(1, 0), "margin": table([9, 1])},
)
tries.fails_without(
    "above-bound",
    "Q₀ = 3 is above Q* = (2, 0), but one lucky reward of 4 raises the first arm further.",
    _TWO_STEPS | {"MDP": bandit([4, 0], 0)},
)
tries.fails_without("positive-step", "With α = 0 nothing changes.", _TWO_STEPS | {"MDP": bandit(0, 0), "α": 0})

regret = Claim(
    "optimism-polynomial-regret",
    TOPIC,
    "In a deterministic continuing MDP, greedy Q-learning with a constant α from Q₀ ≥ Q* has a total regret "
    "Σ(V*(s) − Q*(s,a)) of at most (1/α + γ)·ΣΔ₀ + γ‖Δ₀‖, however long it runs. So it errs only finitely often.",
    CERTAIN,
    "Let φ = max Q(s,·) − V*(s) ≥ 0 at each step, and let d be minus the TD error. The step's regret is "
    "d + γφ′ − φ + γ·(the fall of the next state's value in this step). The φ terms telescope to at most γ‖Δ₀‖, and "
    "Σαd is the table's net fall, at most ΣΔ₀. The last term is 0 but on a self-loop, whose entry can only fall, by "
    "at most its own Δ₀ in all.",
)


@regret.for_all("pathwise")
def regret_is_bounded(case: Case, q_learning: Rule) -> None:
    mdp = case.draw("MDP", mdps(min_actions=2, max_outcomes=outcomes(case), terminating=False))
    best, above = solve(mdp), case.draw("Δ₀", excess(case, mdp).map(lambda units: units / 4))
    alpha, picks = case.draw("α", step_sizes()), case.draw("outcomes of the first steps, which then repeat", luck(3))
    bound, total = (1 / alpha + mdp.gamma) * np.abs(above).sum() + mdp.gamma * norm(above), 0
    for t, (step, _) in enumerate(greedy_run(q_learning, mdp, best.q + above, alpha, (picks * 24)[:24]), 1):
        total += best.values[step.state] - best.q[step.state, step.action]
        at_most(f"the regret after step {t}", total, "(1/α + γ)·ΣΔ₀ + γ‖Δ₀‖", bound)


_FIRST_OUTCOME = {"α": Fraction(1), "outcomes of the first steps, which then repeat": [0]}
regret.fails_without(
    "optimistic",
    "The better arm starts too low, and is never tried.",
    {"MDP": bandit(0, 1), "Δ₀": table([0, -1])} | _FIRST_OUTCOME,
)
_GAMBLE = bandit([0, 1, 1, 1], HALF)
regret.fails_without(
    "deterministic",
    "One unlucky reward from the better arm, and it is never tried again.",
    {"MDP": _GAMBLE, "Δ₀": table([1, 0])} | _FIRST_OUTCOME,
)


def abandoned_within(pulls: int, first: Fraction, rule: Rule) -> Fraction:
    """The probability that, with α = 1/n, the estimate of `_GAMBLE`'s better arm falls below ½."""
    alive = {first: Fraction(1)}
    for n in range(1, pulls + 1):
        before, alive = alive, {}
        for estimate, chance in before.items():
            for reward, p in ((0, Fraction(1, 4)), (1, Fraction(3, 4))):
                if (new := bandit_step(rule, estimate, reward, Fraction(1, n))) >= HALF:
                    alive[new] = alive.get(new, 0) + chance * p
    return Fraction(1) - sum(alive.values())


@regret.witness("deterministic", "Optimism can lock in: an arm pays 1 with probability ¾, another always ½; α = 1/n.")
def optimism_locks_in(case: Case, q_learning: Rule) -> str:
    # The mean is below ½ when a walk with steps +1 (¾) and −1 (¼) is at −1, so the limit is that of gambler's ruin.
    # After n pulls the chance of a ruin still to come is at most E[3^(−walk/2)] = (√3/2)ⁿ.
    chances = [abandoned_within(60, Fraction(first), q_learning) for first in (2, 10**6)]
    at_most("the distance from ⅓", [abs(p - Fraction(1, 3)) for p in chances], "(√3/2)⁶⁰", Fraction(3, 4) ** 30)
    return f"the better arm is dropped for ever with probability {float(chances[1]):.3f}, at Q₀ = 2 and at Q₀ = 10⁶"


@regret.in_runs("statistical")
def noisy_runs_lock_in(case: Case) -> None:
    options = {"epsilon": 0, "ties": "first", "alpha": "1/n", "q0": 100, "seed": case.seed}
    # Six steps pull the safe arm once and the other up to five times. No mean of five rewards lies in [0.45, ½), so
    # 0.45 acts as ½ does, without ties for rounding to break.
    tables = learn(bandit([0, 1, 1, 1], 0.45), "q-learning", steps=6, seeds=2000, **options).tables
    chance = float(abandoned_within(5, Fraction(100), rules.q_learning))
    plausible(case, "runs that dropped the better arm", int((tables[:, 0, 0] < 0.45).sum()), 2000, chance)


r_max = Claim(
    "r-max-stays-optimistic",
    TOPIC,
    "R-max holds each pair at R/(1−γ) until it has m samples. With probability 1 − δ its values then stay above "
    "Q* − √(ln(|S||A|/δ)/(2m))·span/(1−γ), where span is the range of r + γV*(s′). So noise can't lock it in.",
    {"enough-samples": "m is large enough to make that margin small."},
    "By Hoeffding's inequality, each known pair's sample mean of r + γV*(s′) falls short of Q* by at most the margin "
    "times 1−γ. Unknown pairs are above Q*. The model's operator is monotone, so the shortfall compounds to no more.",
)


@r_max.in_runs("statistical")
def r_max_keeps_the_better_arm(case: Case) -> None:
    known, seeds = 2000, 20
    tables = learn(_GAMBLE, "r-max", known=known, steps=3 * known, seeds=seeds, seed=case.seed).tables
    margin = math.sqrt(math.log(2 * seeds / case.false_alarm()) / (2 * known))
    at_most("Q* less the margin", solve(_GAMBLE).q - margin, "R-max's values", tables)


@r_max.for_all("exact")
def partial_model_is_optimistic(case: Case) -> None:
    mdp = case.draw("MDP", mdps(max_actions=2))
    known = case.draw("pairs known", st.sets(st.sampled_from(list(np.ndindex(mdp.shape)))).map(sorted))
    top, moves = rules.optimistic_value(mdp.reward.max(), mdp.gamma), []
    for pair in np.ndindex(mdp.shape):
        seen = mdp.outcomes(*pair) if pair in known else [(1, 0, top, True)]
        seen = unless_dropped(case, "enough-samples", seen, [(1, *seen[0][1:])])
        moves += [(*pair, to, p, reward, ends) for p, to, reward, ends in seen]
    model = MDP.from_outcomes(moves, mdp.gamma, states=mdp.states)
    at_most("Q*", solve(mdp).q, "the values of R-max's model", solve(model).q)


r_max.fails_without(
    "enough-samples",
    "With m = 1, one unlucky reward is taken for the truth.",
    {"MDP": _GAMBLE, "pairs known": [(0, 0)]},
)

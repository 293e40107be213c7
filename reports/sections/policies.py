"""A model's optimal solution, and how near the learned policies come to it."""

import numpy as np

from ...algorithms.bellman import greedy_actions, spread_over
from ...algorithms.errors import InputError
from ...algorithms.mdp import MDP
from ...algorithms.options import accuracy
from ...algorithms.solution import Solution
from ...algorithms.solver import evaluate, solve
from ..content import Curve, GridMap, Plot, Section, Table, action_names
from ..experiment import Experiment
from ..statistics import BAND, median, median_curve
from ..wording import count, figure

MAX_CELLS = 10_000  # of a map
THEORY = (
    r"A policy greedy in $Q$ loses at most $2 \Vert Q - Q^* \Vert_\infty / (1-\gamma)$, and is optimal as soon as the "
    r"error is under half the smallest gap between actions. So a policy can be right long before its table is. "
    r"Regret is $\sum_t (V^*(S_t) - Q^*(S_t, A_t))$, which exploring keeps adding to.",
)


def solution(mdp: MDP) -> Section:
    best, states = solve(mdp, accuracy(mdp)), np.flatnonzero(mdp.reachable)
    ties = int((best.optimal[states].sum(axis=1) > 1).sum())
    proved = np.isfinite(best.error_bound)
    quality = f"certified to within {figure(best.error_bound, 1)}" if proved else "not certified"
    answer = f"An optimal policy earns {figure(best.start_value, 6)} from the start."
    answer += f" Optimal actions tie in {ties:,} of the {count(len(states), 'reachable state')}." if ties else ""
    rows = [(mdp.states[s], float(best.values[s]), action_names(mdp, best.optimal[s])) for s in states]
    table = Table(
        "solution-states",
        f"The reachable states. The computed values are {quality}.",
        ("state", "V*", "optimal actions"),
        rows,
    )
    caption = (
        "Arrows show every optimal action. S is the start and G a goal; × is a hole or cliff, and dark grey a wall."
    )
    chart = GridMap("solution", "Optimal values and policy", caption, mdp, best.values, best.optimal)
    facts = {"start_value": float(best.start_value)}
    return Section("What is there to learn?", answer, [], [chart] * _has_map(mdp), [table], facts=facts)


def learned(mdp: MDP, experiments: list[Experiment]) -> Section:
    question = "How good are the learned policies?"
    maps = [_map(e, k) for k, e in enumerate(experiments) if _has_map(mdp) and e.status != "diverged"]
    control = {k: e for k, e in enumerate(experiments) if e.target == "Q*"}
    if not control:
        return Section(question, "These learners evaluate a given policy, and learn none.", figures=maps)
    best = solve(mdp, accuracy(mdp))
    rows = [_row(e, best) for e in control.values()]
    header = ("learner", "runs optimal", "median value", "worst value", "reward a step", "pairs tried, %")
    caption = (
        f"The exact value from the start of each run's final greedy policy, with ties broken at random; the optimum "
        f"is {figure(best.start_value, 4)}. At γ = 1, a policy with no finite total counts as −∞."
    )
    seeds = len(experiments[0].final)
    shares = "; ".join(f"{row[1]} of {count(seeds, 'run')} of {row[0]}" for row in rows)
    answer = f"The final greedy policy is optimal from the start in {shares}."
    figures = [_regret(control), _coverage(control), *maps]
    return Section(question, answer, [], figures, [Table("policies-summary", caption, header, rows)], THEORY)


def _has_map(mdp: MDP) -> bool:
    return mdp.grid is not None and mdp.grid.shape[0] * mdp.grid.shape[1] <= MAX_CELLS


def _row(e: Experiment, best: Solution) -> tuple[str, int, float, float, float, float]:
    runs = e.runs
    values = np.array([_worth(best, table) for table in runs.tables])
    optimal = int((values >= best.start_value - 2 * accuracy(best.mdp)).sum())
    earned = median(runs.reward[:, -1] / runs.steps[:, -1])
    return e.label, optimal, median(values), values.min(), earned, 100 * median(runs.coverage[:, -1])


def _worth(best: Solution, table: np.ndarray) -> float:
    """The greedy policy's value from the start."""
    if not np.isfinite(table).all():
        return -np.inf
    # A loop among states that the policy never reaches must not spoil its total, so there it acts optimally.
    mdp, greedy = best.mdp, greedy_actions(best.mdp, table)
    fallback = best.mdp.available & (np.arange(mdp.n_actions) == best.policy[:, None])
    try:
        found = evaluate(mdp, spread_over(mdp, np.where(mdp.reached_by(greedy)[:, None], greedy, fallback)))
    except InputError:
        return -np.inf
    return float(found.start_value)


def _regret(control: dict[int, Experiment]) -> Plot:
    curves = [median_curve(e.label, e.runs.checkpoints, e.runs.regret / e.runs.steps, k) for k, e in control.items()]
    return Plot("policies-regret", "The cost of learning", BAND, "steps", "mean regret a step so far", curves, "x")


def _coverage(control: dict[int, Experiment]) -> Plot:
    curves = [median_curve(e.label, e.runs.checkpoints, 100 * e.runs.coverage, k) for k, e in control.items()]
    curves.append(Curve("needed to converge", curves[0].x, 100, "theory"))
    return Plot("policies-coverage", "Coverage", BAND, "steps", "reachable pairs tried, %", curves, "x")


def _map(e: Experiment, k: int) -> GridMap:
    """The run with the median error, on a colour scale that spans the true values too."""
    mdp, runs = e.learner.mdp, e.runs
    table = runs.tables[np.argsort(e.final)[len(e.final) // 2]]
    values, true = e.values(table), e.values(runs.reference)
    arrows = greedy_actions(mdp, table) if e.target == "Q*" else None
    what = "values and greedy actions" if e.target == "Q*" else "values of the policy followed"
    caption = f"The learned {what}, in the run with the median error."
    both = np.concatenate([true[mdp.reachable], values[mdp.reachable]])
    limits = float(both.min()), float(both.max())
    return GridMap(f"policies-map-{k + 1}", f"{e.label}: {e.status}", caption, mdp, values, arrows, limits=limits)

"""Value iteration against γᵏ."""

from dataclasses import dataclass

import numpy as np

from ...algorithms.bellman import optimality_v, sup_norm
from ...algorithms.loading import load_model
from ...algorithms.mdp import MDP
from ...algorithms.options import accuracy
from ...algorithms.solution import rounding_error
from ...algorithms.solver import solve
from ..content import Curve, Plot, Section, Table
from ..experiment import Budget
from ..wording import count, figure

REDUCTION = 1e-6
MAX_SWEEPS, MAX_BACKUPS = 20_000, 3 * 10**8
QUESTION = "How fast does value iteration converge?"
THEORY = (
    r"For $\gamma < 1$ the Bellman operator $T$ is a contraction, so $\Vert V_k - V^* \Vert_\infty \le \gamma^k "
    r"\Vert V_0 - V^* \Vert_\infty$. Without knowing $V^*$, the error is still at most the residual bound "
    r"$\Vert TV_k - V_k \Vert_\infty / (1-\gamma)$. Episodes that end make the true rate faster. At $\gamma = 1$ "
    r"there is no contraction, and no bound is drawn.",
)


@dataclass(frozen=True)
class Sweeps:
    """The error and the residual over reachable states, after each sweep from V = 0."""

    gamma: float
    errors: np.ndarray
    residuals: np.ndarray
    slack: float  # for rounding, and for the inaccuracy of V* itself

    @property
    def k(self) -> np.ndarray:
        return np.arange(len(self.errors))

    @property
    def bound(self) -> np.ndarray:
        return self.errors[0] * self.gamma**self.k

    @property
    def obeys(self) -> bool:
        return bool((self.errors <= self.bound + self.slack).all())

    @property
    def reached(self) -> bool:
        return bool(self.errors[-1] <= max(REDUCTION * self.errors[0], self.slack))

    @property
    def promised(self) -> int | None:
        return None if self.gamma == 1 else int(np.ceil(np.log(REDUCTION) / np.log(max(self.gamma, REDUCTION))))

    @property
    def factor(self) -> float | None:
        """By which a sweep shrinks the error, over the later half; None if the last sweep made it exact."""
        half = len(self.errors) // 2
        sweeps = len(self.errors) - 1 - half
        exact = self.errors[-1] <= self.slack or not sweeps
        return None if exact else float((self.errors[-1] / self.errors[half]) ** (1 / sweeps))


def sweep(mdp: MDP) -> Sweeps:
    optimum, values = solve(mdp, accuracy(mdp)), np.zeros(mdp.n_states)
    most = min(MAX_SWEEPS, max(MAX_BACKUPS // len(mdp.reward), 20))
    rounding = rounding_error(mdp, optimum.values) * (most if mdp.gamma == 1 else min(most, 1 / (1 - mdp.gamma)))
    slack = 2 * (optimum.error_bound if np.isfinite(optimum.error_bound) else 0) + 2 * rounding
    errors, residuals = [], []
    while len(errors) <= most and not (errors and errors[-1] <= max(REDUCTION * errors[0], slack)):
        following = optimality_v(mdp, values)
        errors.append(sup_norm((values - optimum.values)[mdp.reachable]))
        residuals.append(sup_norm((following - values)[mdp.reachable]))
        values = following
    return Sweeps(mdp.gamma, np.array(errors), np.array(residuals), slack)


def on_model(mdp: MDP) -> Section:
    found = sweep(mdp)
    return Section(QUESTION, _answer(found), [], [_plot(found, "Value iteration")], theory=THEORY)


def tour(budget: Budget) -> Section:
    grids = [sweep(load_model("gridworld-5x5", gamma)) for gamma in (0.8, 0.9, 0.95)]
    lake = sweep(load_model("gym:FrozenLake-v1", 0.99))
    curves = [Curve(f"γ = {grid.gamma:g}", grid.k, grid.errors, colour=k) for k, grid in enumerate(grids)]
    curves += [Curve("bound γᵏ·‖V₀ − V*‖", g.k, g.bound, "bound", in_legend=g is grids[0]) for g in grids]
    caption = "Sutton and Barto's 5×5 grid, from V = 0. No episode ends here."
    plot = Plot(
        "value-iteration-discounts",
        "Value iteration: γ sets the rate",
        caption,
        "sweeps k",
        "largest error",
        curves,
        "y",
    )
    named = [("5×5 grid", grid) for grid in grids] + [("FrozenLake", lake)]
    rows = [(name, found.gamma, found.factor, int(found.k[-1]), found.promised) for name, found in named]
    header = ("model", "γ", "measured factor a sweep", "sweeps taken", "sweeps promised")
    table = Table("value-iteration-sweeps", "Sweeps to cut the error a millionfold.", header, rows)
    obeyed = all(found.obeys for _, found in named)
    answer = "Geometrically: the error never exceeded γᵏ times its start." if obeyed else "The bound γᵏ was broken."
    answer += f" Cutting it a millionfold took {grids[0].k[-1]} sweeps at γ = 0.8 and {grids[-1].k[-1]} at γ = 0.95."
    return Section(
        QUESTION, answer, [], [plot, _plot(lake, "Value iteration on FrozenLake, γ = 0.99")], [table], THEORY
    )


def _plot(found: Sweeps, title: str) -> Plot:
    curves = [Curve("measured error", found.k, found.errors, colour=0)]
    if found.gamma < 1:
        curves.append(Curve("bound γᵏ·‖V₀ − V*‖", found.k, found.bound, "bound"))
        curves.append(Curve("residual bound", found.k, found.residuals / (1 - found.gamma), "theory", 1))
    caption = "Synchronous sweeps from V = 0."
    if found.errors[-1] <= found.slack:
        caption += f" After {count(int(found.k[-1]), 'sweep')} the values are exact, but for rounding."
    ended = found.errors[0] > found.slack >= found.errors[-1]
    return Plot("value-iteration", title, caption, "sweeps k", "largest error", curves, "" if ended else "y")


def _answer(found: Sweeps) -> str:
    sweeps, start, end = count(int(found.k[-1]), "sweep"), figure(found.errors[0]), figure(found.errors[-1])
    if found.errors[0] <= found.slack:
        return "At once: V* is 0, which is where it starts."
    if not found.reached:
        answer = f"It had not converged when stopped after {sweeps}: the error went from {start} to {end}."
    elif found.factor is None:
        answer = f"It is exact, but for rounding, after {sweeps}."
    else:
        answer = f"It cut the error a millionfold in {sweeps}, in the end by a factor of {figure(found.factor)} each."
    if found.promised is None:
        return f"{answer} At γ = 1 no rate is promised."
    kept = "held at every sweep" if found.obeys else "was broken"
    return f"{answer} The bound γᵏ {kept}; it promises a millionfold cut in {count(found.promised, 'sweep')}."

"""Traces, replay and Dyna on the maze."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...algorithms.bellman import greedy_actions, uniform_policy, v_from_q
from ...algorithms.loading import load_model
from ...algorithms.mdp import MDP
from ...algorithms.runner import learn
from ...algorithms.solver import evaluate, solve
from ..content import Curve, GridMap, Plot, Section, Table
from ..experiment import Budget
from ..statistics import MEAN_BAND, mean_curve, with_interval
from ..wording import count

EPISODES = 50
BASELINE = "Q-learning"
METHODS: dict[str, dict[str, Any]] = {
    BASELINE: {"algorithm": "q-learning"},
    "SARSA(λ = 0.3)": {"algorithm": "sarsa-lambda", "lam": 0.3, "trace": "replacing"},
    "Watkins's Q(λ = 0.9)": {"algorithm": "watkins-q-lambda", "lam": 0.9, "trace": "replacing"},
    "backward replay": {"algorithm": "backward-replay"},
    "replay, 5 a step": {"algorithm": "replay", "planning": 5},
    "Dyna-Q, 5 a step": {"algorithm": "dyna-q", "planning": 5},
    "Dyna-Q, 50 a step": {"algorithm": "dyna-q", "planning": 50},
}
THEORY = (
    r"A one-step update carries news of a reward back by one state an episode. An eligibility trace credits the pair "
    r"visited $k$ steps ago with $(\gamma\lambda)^k$ of each TD error. Replay repeats stored transitions, and Dyna "
    r"draws them from a learned model. All three spend computation to save experience. None shortens the first "
    r"episode, which is a uniform walk.",
)


def tour(budget: Budget) -> Section:
    maze = load_model("dyna-maze")
    how = budget.how | {"seeds": 4 * budget.seeds, "steps": 10**7, "episodes": EPISODES, "alpha": 0.1}
    lengths = {name: learn(maze, **how, **options).episode_lengths for name, options in METHODS.items()}
    timed = replace(maze, reward=-np.ones_like(maze.reward)).with_gamma(1)
    shortest, walk = -solve(timed).start_value, -evaluate(timed, uniform_policy(timed)).start_value
    episodes, names = np.arange(1, EPISODES + 1), list(METHODS)
    marks = [Curve(f"uniform walk, {walk:.1f}", episodes, walk, "theory")]
    marks.append(Curve(f"shortest path, {shortest:.0f}", episodes, shortest, "bound"))

    def plot(name: str, title: str, chosen: list[str]) -> Plot:
        curves = [mean_curve(method, episodes, lengths[method], k) for k, method in enumerate(chosen)]
        caption = f"Sutton and Barto's maze, with α = ε = 0.1. {MEAN_BAND}"
        return Plot(name, title, caption, "episode", "steps in the episode", curves + marks)

    figures = [plot("maze-traces", "Traces and backward replay", names[:4])]
    figures.append(plot("maze-planning", "Replay and Dyna", names[:1] + names[4:]))
    maps = [_after_two(maze, name, file, budget) for name, file in ((BASELINE, "one-step"), (names[-1], "dyna"))]
    needed = {name: _settles(found.mean(axis=0), 2 * shortest) for name, found in lengths.items()}
    rows = [(n, needed[n], with_interval(v.sum(axis=1)), with_interval(v[:, -1])) for n, v in lengths.items()]
    header = ("method", "good from episode", f"steps in all {EPISODES}", "steps in the last")
    caption = "“Good” is a mean length that stays within twice the shortest path. Means have 95% intervals."
    table = Table("maze-summary", caption, header, rows)
    said = {
        name: f"from episode {first}" if first else f"not within {EPISODES} episodes" for name, first in needed.items()
    }
    answer = (
        f"Paths were within twice the shortest {said[BASELINE]} with one-step Q-learning, {said[names[2]]} with "
        f"Q(λ), {said[names[4]]} with replay, and {said[names[-1]]} with Dyna-Q at 50 planning steps."
    )
    return Section(
        "How much do traces, replay and Dyna speed up learning?", answer, [], figures + maps, [table], THEORY
    )


def _settles(lengths: np.ndarray, limit: float) -> int | None:
    """The episode from which all lengths are within the limit."""
    last_bad = int(np.flatnonzero(~(lengths <= limit)).max(initial=-1)) + 1
    return last_bad + 1 if last_bad < len(lengths) else None


def _after_two(maze: MDP, name: str, file: str, budget: Budget) -> GridMap:
    q = learn(maze, seed=budget.seed, steps=10**7, episodes=2, alpha=1, **METHODS[name]).tables[0]
    values = v_from_q(maze, q)
    informed = values > 0
    caption = (
        f"One run, with α = 1. News of the reward has reached {count(int(informed.sum()), 'state')}, shown with arrows."
    )
    arrows = greedy_actions(maze, q) & informed[:, None]
    return GridMap(
        f"maze-values-{file}", f"Values after two episodes: {name}", caption, maze, values, arrows, limits=(0, 1)
    )

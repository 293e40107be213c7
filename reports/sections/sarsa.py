"""SARSA and Q-learning: equal when greedy, apart when exploring."""

from collections import Counter

import numpy as np

from ...algorithms.bellman import epsilon_greedy_policy, greedy_policy
from ...algorithms.loading import load_model
from ...algorithms.mdp import MDP
from ...algorithms.runner import learn
from ...algorithms.solver import evaluate, solve, solve_epsilon_greedy
from ..content import Curve, GridMap, Plot, Section, Table
from ..experiment import CHECKPOINTS, Budget
from ..statistics import BAND, MEAN_BAND, mean_curve, median_curve, with_interval
from ..wording import figure

LEARNERS = {"q-learning": "Q-learning", "sarsa": "SARSA"}
EPSILON, EPISODES, BLOCK = 0.1, 500, 10
THEORY = (
    r"On the same transition the two updates differ by $\alpha\gamma\,(\max_a Q(S',a) - Q(S',A'))$, which is 0 when "
    r"$A'$ is greedy. Whole runs then coincide too, unless a state can lead to itself: SARSA chooses $A'$ before the "
    r"update, and Q-learning after it.",
    r"At a constant $\varepsilon$, Q-learning tends to $Q^*$ and SARSA to $Q^\varepsilon$, the values of the best "
    r"$\varepsilon$-greedy policy. SARSA is not faster. It solves another problem, which includes its own slips.",
)


def tour(budget: Budget) -> Section:
    distances, greedy_gap = _distances(budget)
    cliff, seeds = load_model("cliff"), 8 * budget.seeds
    how = budget.how | {"seeds": seeds, "steps": 10**6, "episodes": EPISODES, "epsilon": EPSILON}
    runs = {title: learn(cliff, name, **how) for name, title in LEARNERS.items()}
    tables = {"Q-learning": solve(cliff).q, "SARSA": solve_epsilon_greedy(cliff, EPSILON).q}
    limits = {title: _exploring_return(cliff, q) for title, q in tables.items()}
    late = {title: found.episode_returns[:, -100:].mean(axis=1) for title, found in runs.items()}
    usual = {title: Counter(_path(cliff, q) for q in found.tables).most_common(1)[0] for title, found in runs.items()}
    rows = [
        (title, with_interval(late[title]), limits[title], _length(cliff, path), f"{times} of {seeds}")
        + (_length(cliff, _path(cliff, tables[title])),)
        for title, (path, times) in usual.items()
    ]
    header = (
        "learner",
        "return, last 100 episodes",
        "in the limit",
        "usual greedy path",
        "runs with it",
        "in the limit",
    )
    table = Table("cliff-summary", f"The cliff at ε = {EPSILON}. Returns include the exploring moves.", header, rows)
    paths = {f"{title}: {_length(cliff, path)}": list(path) for title, (path, _) in usual.items()}
    safe = _path(cliff, tables["SARSA"])
    paths[f"SARSA's limit: {_length(cliff, safe)}"] = list(safe)
    caption = f"The most common greedy path after {EPISODES} episodes. A step into the grey cells costs 100."
    figures: list[Plot | GridMap] = [
        distances,
        _returns({title: found.episode_returns for title, found in runs.items()}, limits),
    ]
    figures.append(GridMap("cliff-paths", "The cliff: ways to the goal", caption, cliff, paths=paths))
    same = "were identical at every checkpoint" if greedy_gap == 0 else f"differed by up to {figure(greedy_gap)}"
    answer = (
        f"Acting greedily, their tables {same}. Exploring on the cliff, SARSA earned {figure(late['SARSA'].mean())} "
        f"an episode and Q-learning {figure(late['Q-learning'].mean())}."
    )
    return Section("When do SARSA and Q-learning differ?", answer, [], figures, [table], THEORY)


def _distances(budget: Budget) -> tuple[Plot, float]:
    """How far apart the two tables are under shared randomness, and the most that they were when greedy."""
    mdp, curves, limits = _without_self_loops(), [], []
    how = budget.how | {"checkpoints": CHECKPOINTS, "keep_tables": True, "ties": "first"}
    gaps = {}
    for k, epsilon in enumerate((0, 0.1, 0.3)):
        off, on = (learn(mdp, name, epsilon=epsilon, **how) for name in LEARNERS)
        gaps[epsilon] = np.abs(off.table_history - on.table_history).max(axis=(2, 3))
        curves.append(median_curve(f"ε = {epsilon}", off.checkpoints, gaps[epsilon], k + 2))
        due = np.abs(off.reference - solve_epsilon_greedy(mdp, epsilon).q).max()
        limits.append(Curve("distance between limits", off.checkpoints, due, "theory", in_legend=k == 0))
    caption = f"Both get the same random numbers, on an MDP of 4 states in which none leads to itself. {BAND}"
    title, y = "SARSA's table against Q-learning's", "largest difference"
    return Plot("sarsa-distance", title, caption, "steps", y, curves + limits, "x"), float(gaps[0].max())


def _without_self_loops() -> MDP:
    """A ring of 4, on which each action moves one way, or else slips across."""
    moves = [(s, a, (s + step) % 4, p) for s in range(4) for a in (1, -1) for step, p in ((a, 0.8), (2, 0.2))]
    return MDP.from_outcomes([(*move, float(move[2] == 0)) for move in moves], 0.8)


def _exploring_return(cliff: MDP, q: np.ndarray) -> float:
    return float(evaluate(cliff, epsilon_greedy_policy(cliff, q, EPSILON, 1e-9)).start_value)


def _returns(returns: dict[str, np.ndarray], limits: dict[str, float]) -> Plot:
    episodes = np.arange(BLOCK, EPISODES + 1, BLOCK)
    blocks = {title: found.reshape(len(found), -1, BLOCK).mean(axis=2) for title, found in returns.items()}
    curves = [mean_curve(title, episodes, block, k) for k, (title, block) in enumerate(blocks.items())]
    curves += [Curve(f"limit {figure(due, 3)}", episodes, due, "theory", k) for k, due in enumerate(limits.values())]
    caption = f"In blocks of {BLOCK} episodes; the earliest lie below the axis. {MEAN_BAND} The limits are exact."
    title = "The cliff: reward while exploring"
    return Plot("cliff-returns", title, caption, "episodes", "return of an episode", curves, "", (-100, 0))


def _path(mdp: MDP, q: np.ndarray) -> tuple[int, ...]:
    """The states that the greedy policy passes, in a deterministic model, until it ends or comes round again."""
    policy, path = greedy_policy(mdp, q), [int(mdp.start.argmax())]
    while not mdp.terminal[path[-1]] and path[-1] not in path[:-1]:
        path.append(int(mdp.outcomes(path[-1], policy[path[-1]])[0].next_state))
    return tuple(path)


def _length(mdp: MDP, path: tuple[int, ...]) -> str:
    return f"{len(path) - 1} steps" if mdp.terminal[path[-1]] else "never arrives"

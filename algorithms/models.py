"""Built-in models. All but the random ones are exact; `as_float` and `with_gamma` adapt them.

Example numbers are from Sutton and Barto, second edition.
"""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from .building import assemble
from .errors import InputError
from .gridworld import Gridworld
from .mdp import MAX_EXACT_OUTCOMES, MDP, check_size

HALF = Fraction(1, 2)
MAX_OUTCOMES = 50_000_000
MAX_LENGTH = 100_000


def _within(name: str, value: int, low: int, high: int) -> None:
    if not low <= value <= high:
        raise InputError(f"{name} must be from {low:,} to {high:,}, not {value:,}")


def gridworld_5x5() -> MDP:
    """Example 3.5: two cells jump, paying 10 and 5, and bumping into the edge costs 1."""
    return Gridworld((5, 5), {}, bump=-1, jumps={(0, 1): ((4, 1), 10), (0, 3): ((2, 3), 5)}).mdp("0.9")


def gridworld_4x4() -> MDP:
    """Example 4.1: each step costs 1 until either of two corners."""
    return Gridworld((4, 4), {(0, 0): "goal", (3, 3): "goal"}, step=-1).mdp(1)


def russell_norvig() -> MDP:
    """Russell and Norvig's 4×3 world (second and third editions): moves slip, and each costs 0.04."""
    kinds = {(0, 3): "goal", (1, 3): "hole", (1, 1): "wall", (2, 0): "start"}
    return Gridworld((3, 4), kinds, {(0, 3): 1, (1, 3): -1}, Fraction(-1, 25), "leaving", (Fraction(1, 10), 0, 0)).mdp(
        1
    )


def cliff() -> MDP:
    """Example 6.6: each step costs 1, and a fall costs 100 and leads back to the start."""
    edge = [(3, column) for column in range(1, 11)]
    kinds = {(3, 0): "start", (3, 11): "goal"} | dict.fromkeys(edge, "cliff")
    return Gridworld((4, 12), kinds, dict.fromkeys(edge, -100), step=-1).mdp(1)


def dyna_maze() -> MDP:
    """Example 8.1: a 6×9 maze that pays 1 at the goal."""
    walls = [(1, 2), (2, 2), (3, 2), (4, 5), (0, 7), (1, 7), (2, 7)]
    return Gridworld((6, 9), {(2, 0): "start", (0, 8): "goal"} | dict.fromkeys(walls, "wall"), {(0, 8): 1}).mdp("0.95")


def random_walk(n: int = 5) -> MDP:
    """Example 6.2: a fair walk over n states from the middle, which pays 1 if it ends on the right."""
    _within("n", n, 1, MAX_LENGTH)
    inner = [chr(ord("A") + i) if n <= 26 else str(i + 1) for i in range(n)]
    line = ["left end", *inner, "right end"]
    rows = [(line[i], "walk", line[j], HALF, int(j == n + 1)) for i in range(1, n + 1) for j in (i - 1, i + 1)]
    return MDP.from_outcomes(rows, 1, start=inner[n // 2])


def corridor(n: int = 10) -> MDP:
    """n steps to the right pay 1. A uniform walk needs n(n+1) on average."""
    _within("n", n, 1, MAX_LENGTH)
    moves = [(s, action, to) for s in range(n) for action, to in (("left", max(s - 1, 0)), ("right", s + 1))]
    return MDP.from_outcomes([(*move, 1, int(move[2] == n)) for move in moves], "0.95")


def combination_lock(n: int = 10) -> MDP:
    """n right actions in a row pay 1, and a wrong one starts again. A uniform walk needs 2ⁿ⁺¹ − 2 on average."""
    _within("n", n, 1, MAX_LENGTH)
    moves = [(s, action, to) for s in range(n) for action, to in (("reset", 0), ("advance", s + 1))]
    return MDP.from_outcomes([(*move, 1, int(move[2] == n)) for move in moves], "0.95")


def river_swim(n: int = 6) -> MDP:
    """Strehl and Littman's RiverSwim: drifting left pays 5, and the far bank, against the current, 10,000."""
    _within("n", n, 3, MAX_LENGTH)
    rows = [(s, "left", max(s - 1, 0), "1", 5 * (s == 0)) for s in range(n)]
    rows += [(0, "right", 0, "0.7", 0), (0, "right", 1, "0.3", 0)]
    rows += [(s, "right", s + d, p, 0) for s in range(1, n - 1) for d, p in ((-1, "0.1"), (0, "0.6"), (1, "0.3"))]
    rows += [(n - 1, "right", n - 2, "0.7", 0), (n - 1, "right", n - 1, "0.3", 10_000)]
    return MDP.from_outcomes(rows, "0.95", start={1: HALF, 2: HALF})


def maximisation_bias(actions: int = 10) -> MDP:
    """Example 6.7. B's actions pay −0.1 ± 1, with the mean and variance of the book's normal rewards, but bounded."""
    _within("actions", actions, 1, MAX_LENGTH)
    names = ["left", "right", *map(str, range(3, actions + 1))][:actions]  # shared with A, to keep the table narrow
    bets = [("B", action, "end", HALF, reward) for action in names for reward in ("-1.1", "0.9")]
    return MDP.from_outcomes([("A", "left", "B", 1, 0), ("A", "right", "end", 1, 0), *bets], 1)


def baird_star() -> MDP:
    """Baird's counterexample (figure 11.1): `dashed` goes to one of states 1 to 6, `solid` to 7, and nothing pays."""
    states = range(1, 8)
    rows = [(s, "dashed", to, Fraction(1, 6), 0) for s in states for to in range(1, 7)]
    rows += [(s, "solid", 7, 1, 0) for s in states]
    return MDP.from_outcomes(rows, "0.99", start=dict.fromkeys(states, Fraction(1, 7)))


BAIRD_FEATURES = np.array([[2 * (i == s) for i in range(7)] + [1] for s in range(6)] + [[0] * 6 + [1, 2]])


def random_mdp(states: int = 10, actions: int = 4, successors: int = 3, seed: int = 0) -> MDP:
    """Random successors with Dirichlet probabilities, and rewards uniform on [0, 1]. It starts anywhere."""
    for name, count in (("states", states), ("actions", actions), ("successors", successors)):
        _within(name, count, 1, MAX_OUTCOMES)
    _within("states × actions × successors", states * actions * successors, 1, MAX_OUTCOMES)
    _within("seed", seed, 0, 2**64)
    rng, pairs = np.random.default_rng(seed), states * actions
    pair = np.repeat(np.arange(pairs, dtype=np.int32), successors)
    successor = rng.integers(0, states, len(pair), np.int32)
    probability = rng.dirichlet(np.ones(successors), pairs).ravel()
    names = tuple(map(str, range(states))), tuple(map(str, range(actions)))
    columns = pair, successor, probability, rng.random(len(pair)), np.zeros(len(pair), bool)
    return assemble(*names, *columns, gamma=0.9, start=dict.fromkeys(range(states), 1 / states))


def with_irrelevant_variable(mdp: MDP, levels: int = 2) -> MDP:
    """Each state s becomes `s|z`, numbered s·levels + z, where z is drawn afresh at each step and affects nothing."""
    _within("levels", levels, 1, MAX_OUTCOMES)
    _within("the number of outcomes", len(mdp.reward) * levels**2, 1, MAX_EXACT_OUTCOMES if mdp.exact else MAX_OUTCOMES)
    check_size(mdp.n_states * levels, mdp.n_actions)
    outcome, z, next_z = (axis.ravel() for axis in np.indices((len(mdp.reward), levels, levels), np.int32))
    pair = (mdp.source[outcome] * levels + z) * mdp.n_actions + mdp.pair[outcome] % mdp.n_actions
    order = np.argsort(pair, kind="stable")
    outcome, successor = outcome[order], (mdp.next_state[outcome] * levels + next_z)[order]
    columns = (mdp.probability / levels)[outcome], mdp.reward[outcome], mdp.terminated[outcome]
    states = tuple(f"{state}|{level}" for state in mdp.states for level in range(levels))
    start = {s * levels + level: mdp.start[s] / levels for s in np.flatnonzero(mdp.start) for level in range(levels)}
    return assemble(states, mdp.actions, pair[order], successor, *columns, gamma=mdp.gamma, start=start)


MODELS: dict[str, Callable[..., MDP]] = {
    "gridworld-5x5": gridworld_5x5,
    "gridworld-4x4": gridworld_4x4,
    "russell-norvig": russell_norvig,
    "cliff": cliff,
    "dyna-maze": dyna_maze,
    "random-walk": random_walk,
    "corridor": corridor,
    "combination-lock": combination_lock,
    "river-swim": river_swim,
    "maximisation-bias": maximisation_bias,
    "baird-star": baird_star,
    "random": random_mdp,
}

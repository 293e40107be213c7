"""`bellcheck run`: many seeds of one learner on one model."""

import os
import textwrap
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..algorithms.errors import InputError
from ..algorithms.learners import ALGORITHMS, Algorithm, find_algorithm
from ..algorithms.text import printable
from .common import Json, Seed, option, print_json, progress

if TYPE_CHECKING:
    from ..algorithms import MDP

FITTED = "fitted-value-iteration"
LABELS = {
    "error": "error against {reference}",
    "limit_error": "error against its own limit",
    "rms_error": "root-mean-square error",
    "reward": "reward earned",
    "reward_per_step": "  a step",
    "reward_per_episode": "  an episode",
    "regret": "regret",
    "steps_taken": "steps taken",
    "episodes_finished": "episodes finished",
    "coverage": "share of pairs tried",
}


Text = str | None
Whole = int | None


def run(
    algorithm: Annotated[str, typer.Argument(help=f"{', '.join(ALGORITHMS)}, {FITTED}; or your rule, FILE::NAME.")],
    model: Annotated[str, typer.Argument(help="A built-in name such as cliff, gym:ID, or a file.")],
    gamma: Annotated[Text, option("The discount. Built-in models have their own.", "G")] = None,
    steps: Annotated[float | None, option("Steps in each run, such as 1e6 (100000).", "N")] = None,
    seeds: Annotated[int, option("The number of runs (32).", "K")] = 32,
    episodes: Annotated[Whole, option("End each run after this many episodes, or else 1e7 steps.", "N")] = None,
    episode_limit: Annotated[Whole, option("Start afresh after this many steps of an episode.", "L")] = None,
    alpha: Annotated[Text, option("The step size, in n, t or episode (1/(1+(1-gamma)n)).", "EXPR")] = None,
    epsilon: Annotated[Text, option("The share of random actions: 0 is greedy, 1 uniform (0.1).", "EXPR")] = None,
    temperature: Annotated[Text, option("Choose by softmax at this temperature.", "EXPR")] = None,
    policy: Annotated[Text, option("Follow this policy: uniform, optimal, an action or a file.", "POLICY")] = None,
    ties: Annotated[Text, option("Which best action to take (random).", "random|first")] = None,
    q0: Annotated[Text, option("The initial value, `optimistic`, or a file (0).", "V")] = None,
    bonus: Annotated[Text, option("An exploration bonus.", "count|recency|error")] = None,
    bonus_scale: Annotated[float | None, option("Its size (0.1).", "B")] = None,
    bonus_on: Annotated[Text, option("What it is added to (both).", "reward|choice|both")] = None,
    lam: Annotated[Text, option("The decay of traces (0.9).", "L", "--lambda", "--lam")] = None,
    trace: Annotated[Text, option("accumulating (the default), replacing or dutch.", "KIND")] = None,
    n: Annotated[Whole, option("Steps in an n-step return (4).", "N", "--n")] = None,
    visit: Annotated[Text, option("The visits that Monte Carlo averages (first).", "first|every")] = None,
    planning: Annotated[Whole, option("Dyna's or replay's extra updates a step (10).", "N")] = None,
    buffer: Annotated[Whole, option("Transitions kept for replay (10000).", "N")] = None,
    known: Annotated[Whole, option("Visits after which R-max knows a pair (10).", "M")] = None,
    groups: Annotated[Text, option("Aggregate states: the size of a group, or a file.", "SIZE|FILE")] = None,
    features: Annotated[Text, option("one-hot, groups:SIZE, polynomial:DEGREE, baird or a file.", "PHI")] = None,
    weights: Annotated[Text, option("Initial weights: one number, or a list with commas (0).", "W")] = None,
    target: Annotated[Text, option("The policy that linear TD evaluates, if not the one followed.", "POLICY")] = None,
    rule: Annotated[Text, option("Your rule, in place of the algorithm's one-step update.", "FILE::NAME")] = None,
    jobs: Annotated[Whole, option("Threads (all cores). The results do not depend on it.", "J")] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Run a learner on many seeds, and report its error and the reward that it earned."""
    chosen = None if algorithm == FITTED else find_algorithm(algorithm)
    from ..algorithms import load_model

    mdp = load_model(model, gamma)
    options: dict[str, Any] = {}
    options |= dict(alpha=alpha, epsilon=epsilon, temperature=temperature, policy=policy, ties=ties, q0=q0, rule=rule)
    options |= dict(bonus=bonus, bonus_scale=bonus_scale, bonus_on=bonus_on, lam=lam, trace=trace, n=n, visit=visit)
    options |= dict(planning=planning, buffer=buffer, known=known, episodes=episodes, episode_limit=episode_limit)
    options |= dict(groups=groups, features=features, weights=weights, target=target)
    given = read_options(
        mdp, {k: v for k, v in options.items() if v is not None}, bool(chosen and chosen.learns == "Vπ")
    )
    if steps is None:
        steps = 1000 if chosen is None else 100_000 if episodes is None else 10_000_000
    if chosen is None:
        extent, result = {}, _fit(mdp, steps, given)
    else:
        extent = {"seeds": seeds, "seed": seed, "episodes": episodes}
        result = _learn(mdp, chosen, steps, given | extent | {"jobs": jobs})
    call = {
        "algorithm": chosen.id if chosen else FITTED,
        "model": model,
        "gamma": float(mdp.gamma),
        "steps": int(steps),
    }
    if json:
        print_json(call | extent | result)
    else:
        _print(chosen.title if chosen else "Fitted value iteration", call | extent | result)


def read_options(mdp: "MDP", given: dict[str, Any], on_states: bool) -> dict[str, Any]:
    """The options, with the files and numbers that their text stands for."""
    from ..algorithms.learner_files import read_features, read_groups, read_initial_values
    from ..algorithms.numbers import parse_number

    if (q0 := given.get("q0", "optimistic")) != "optimistic":
        given["q0"] = read_initial_values(mdp, q0, on_states) if os.path.isfile(q0) else parse_number(q0, "--q0")
    if (groups := given.get("groups")) is not None:
        given["groups"] = int(groups) if groups.isdecimal() and len(groups) < 20 else read_groups(mdp, groups)
    if os.path.isfile(given.get("features", "")):
        given["features"] = read_features(mdp, given["features"])
    if "weights" in given:
        numbers = [parse_number(weight, "a weight") for weight in given["weights"].split(",")]
        given["weights"] = numbers if len(numbers) > 1 else numbers[0]
    return given


def _learn(mdp: "MDP", algorithm: Algorithm, steps: float, given: dict[str, Any]) -> dict[str, Any]:
    with progress("learning (the first run also compiles)") as report:
        from ..algorithms import learn
        from ..algorithms.summaries import summarise

        return summarise(learn(mdp, algorithm, steps=steps, progress=report, **given), given["episodes"])


def _fit(mdp: "MDP", sweeps: float, given: dict[str, Any]) -> dict[str, Any]:
    from ..algorithms.features import aggregation_features
    from ..algorithms.summaries import summarise_fit

    if given.keys() - {"features", "groups", "weights"} or {"features", "groups"} <= given.keys():
        raise InputError(f"{FITTED} takes only --steps (its sweeps), --weights, and --features or --groups")
    if "groups" in given:
        given["features"] = aggregation_features(mdp, given.pop("groups"))
    with progress("sweeping") as report:
        return summarise_fit(mdp, sweeps, report, **given)


def _print(title: str, result: dict[str, Any]) -> None:
    if "seeds" not in result:
        extent, columns = f"{result['steps']:,} sweeps", {"median": ""}
    else:
        length = f"{result['episodes']:,} episodes" if result["episodes"] else f"{result['steps']:,} steps"
        extent, columns = f"{result['seeds']:,} × {length}", {"median": "median", "low": "5%", "high": "95%"}
    print(printable(f"{title} on {result['model']}, γ = {result['gamma']:g}: {extent}"))
    for name, value in result["settings"].items():
        print(f"  {name}: {value}")
    print(f"\n{'':30}" + "".join(f"{heading:>13}" for heading in columns.values()) if len(columns) > 1 else "")
    for key in filter(result.__contains__, LABELS):
        cells = "".join(f"{_number(result[key][column]):>13}" for column in columns)
        print(f"  {LABELS[key].format(**result):28}{cells}")
    for note in result["notes"]:
        print("\n" + textwrap.fill(note, 100))


def _number(value: float | None) -> str:
    return "not finite" if value is None else f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"

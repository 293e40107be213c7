"""`bellcheck steps`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..algorithms.errors import InputError
from .common import Json, option, print_json

if TYPE_CHECKING:
    from ..oracle.paper.problem import Problem
    from ..oracle.paper.sweeps import Plan

Form = StrEnum("Form", "text markdown latex")
Trace = StrEnum("Trace", "accumulating replacing dutch")
Visits = StrEnum("Visits", "first every")
Format = Annotated[Form, typer.Option("--format", help="How to write it.", case_sensitive=False)]
Algorithm = Annotated[
    str,
    typer.Argument(
        help="td0, q-learning, sarsa, expected-sarsa, double-q, n-step-sarsa, td-lambda, sarsa-lambda, "
        "watkins-q-lambda, mc-prediction, mc-control; value-iteration, policy-evaluation, policy-iteration."
    ),
]
ANY_LEARNER = {"alpha", "gamma", "q0", "initial", "actions", "terminal", "repeat"}
ANY_PLANNER = {"gamma", "q0", "initial", "sweeps", "in-place", "order", "fixed-ends"}


def steps(
    algorithm: Algorithm,
    transitions: Annotated[
        str, typer.Argument(help="A table of state, action, reward, next_state; for a planner, a MODEL as in `solve`.")
    ],
    alpha: Annotated[str | None, option("The step size: 0.5, 1/2, or a schedule such as 1/n.")] = None,
    gamma: Annotated[str | None, option("The discount.")] = None,
    lam: Annotated[str | None, option("The trace decay λ.", None, "--lambda", "--lam")] = None,
    epsilon: Annotated[str | None, option("The ε of Expected SARSA's policy.")] = None,
    n: Annotated[int | None, typer.Option("--n", min=1, help="The steps in an n-step return.")] = None,
    trace: Annotated[Trace | None, option("Default: accumulating.")] = None,
    visits: Annotated[Visits | None, option("Which visits Monte Carlo uses. Default: first.")] = None,
    q0: Annotated[str | None, option("The initial value. Default: 0.", None, "--q0", "--v0")] = None,
    initial: Annotated[Path | None, option("A file with the initial table.")] = None,
    actions: Annotated[str | None, option("Actions, with commas between, to include any never taken.")] = None,
    terminal: Annotated[str | None, option("Terminal states, with commas between.")] = None,
    repeat: Annotated[int | None, typer.Option(min=1, help="Play the transitions this many times.")] = None,
    sweeps: Annotated[
        int | None, typer.Option(min=1, help="Sweeps, or rounds of policy iteration. Default: 2.")
    ] = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="Use each new value at once.")] = False,
    order: Annotated[str | None, option("The order of states in place, with commas between.")] = None,
    policy: Annotated[
        str | None, option("The policy to evaluate or start from, as in `solve`. Default: uniform.")
    ] = None,
    evaluation_sweeps: Annotated[int | None, typer.Option(min=1, help="Evaluate by sweeps, not exactly.")] = None,
    fixed_ends: Annotated[bool, typer.Option("--fixed-ends", help="Start a map's end cells at their values.")] = False,
    answer: Annotated[Path | None, option("A student's table to mark. Exits with 1 if it is wrong.")] = None,
    form: Format = Form.text,  # pyright: ignore
    json: Json = False,
) -> None:
    """Work a pen-and-paper problem in exact fractions, and mark an answer to it."""
    from ..oracle.paper import document, marking, updates
    from ..oracle.paper.sweeps import PLANNERS, work_sweeps

    sys.set_int_max_str_digits(0)  # the working is held to its own limit on digits
    options = {"alpha": alpha, "gamma": gamma, "lambda": lam, "epsilon": epsilon, "n": n, "trace": trace}
    options |= {"visits": visits, "q0": q0, "initial": initial, "actions": actions, "terminal": terminal}
    options |= {"repeat": repeat, "sweeps": sweeps, "in-place": in_place or None, "order": order, "policy": policy}
    options |= {"evaluation-sweeps": evaluation_sweeps, "fixed-ends": fixed_ends or None}
    given = {name: value for name, value in options.items() if value is not None}
    if (algorithm := known_algorithm(algorithm)) in PLANNERS:
        worked = work_sweeps(problem := _plan(algorithm, transitions, given))
    else:
        worked = updates.work(problem := _problem(algorithm, Path(transitions), given))
    marks = marking.mark(problem, marking.read_answer(answer, problem, worked)) if answer else None
    if json:
        print_json(worked.to_json() | (marks.to_json() if marks else {}))
    else:
        print(document.render(worked.document() + (marks.document() if marks else []), form))
    if marks and not marks.correct:
        raise typer.Exit(1)


def known_algorithm(name: str) -> str:
    from ..oracle.paper.problem import METHODS
    from ..oracle.paper.sweeps import PLANNERS

    if (algorithm := name.lower().replace("_", "-")) not in METHODS | PLANNERS:
        raise InputError(f"{name!r} is not one of {', '.join(METHODS | PLANNERS)}")
    return algorithm


def _check_options(algorithm: str, given: dict[str, Any], allowed: set[str], needed: set[str]) -> None:
    """An option that is silently ignored would give the answer to another question."""
    if unused := given.keys() - allowed:
        raise InputError(f"{algorithm} has no use for " + ", ".join(f"--{name}" for name in sorted(unused)))
    if missing := needed - given.keys():
        raise InputError(f"{algorithm} needs " + " and ".join(f"--{name}" for name in sorted(missing)))


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _problem(algorithm: str, path: Path, given: dict[str, Any]) -> "Problem":
    from ..algorithms.numbers import parse_number, unit_interval
    from ..algorithms.schedules import parse_schedule
    from ..oracle.paper.problem import METHODS, Problem, load_problem

    own = set(METHODS[algorithm].options)
    needed = {"gamma"} if "visits" in own else {"gamma", "alpha"} | own - {"trace"}
    _check_options(algorithm, given, ANY_LEARNER | own, needed)
    gamma, given = unit_interval(given["gamma"], "γ"), {"alpha": "1/n"} | given
    rates = (parse_schedule(given[n]).bind(gamma=gamma) if n in given else None for n in ("alpha", "lambda", "epsilon"))
    choices = {name: given[name] for name in ("n", "trace", "visits") if name in given}
    return load_problem(
        Problem(algorithm, [], gamma, *rates, **choices),  # pyright: ignore
        path,
        q0=parse_number(given.get("q0", "0"), "--q0"),
        initial=given.get("initial"),
        actions=_names(given.get("actions", "")),
        terminal=_names(given.get("terminal", "")),
        repeat=given.get("repeat", 1),
    )


def _plan(algorithm: str, model: str, given: dict[str, Any]) -> "Plan":
    from ..algorithms.loading import load_model
    from ..algorithms.numbers import parse_number
    from ..algorithms.policy_files import load_policy
    from ..oracle.paper.sweeps import Plan, initial_values

    own = {"policy-evaluation": {"policy"}, "policy-iteration": {"policy", "evaluation-sweeps"}}.get(algorithm, set())
    _check_options(algorithm, given, ANY_PLANNER | own, {"in-place"} if "order" in given else set())
    if algorithm == "policy-iteration" and "in-place" in given:
        _check_options("policy-iteration in place", given, set(given), {"evaluation-sweeps"})
    mdp, name = load_model(model, given.get("gamma"), exact=True), given.get("policy", "uniform")
    order = _names(given.get("order", ""))
    acting = {state for state, terminal in zip(mdp.states, mdp.terminal, strict=True) if not terminal}
    if order and (odd := sorted(set(order) - set(mdp.states)) or sorted(acting - set(order))):
        raise InputError(
            f"--order must list the model's states, and {'has' if odd[0] in order else 'lacks'} {odd[0]!r}"
        )
    v0 = parse_number(given.get("q0", "0"), "--v0")
    values, note = initial_values(mdp, v0, given.get("initial"), "fixed-ends" in given)
    return Plan(
        algorithm,
        mdp,
        given.get("sweeps", 2),
        values,
        load_policy(mdp, name) if own else None,
        "in-place" in given,
        [mdp.states.index(state) for state in order],
        given.get("evaluation-sweeps"),
        (note, f"The {'first ' * (len(own) > 1)}policy is {name}.") if own else (note,),
    )

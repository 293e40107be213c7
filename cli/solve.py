"""`bellcheck solve`."""

import math
import sys
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..algorithms.errors import InputError
from ..algorithms.text import aligned, printable
from .common import Json, print_json, progress

if TYPE_CHECKING:
    from ..algorithms.solution import Solution

ROWS, COLUMNS = 70, 8  # how many states, and how many actions' values, the text shows
ARROWS = {(-1, 0): "↑", (0, 1): "→", (1, 0): "↓", (0, -1): "←"}


def solve(
    model: Annotated[
        str,
        typer.Argument(
            help="A file (table, JSON or grid map), gym:ID, or a built-in: gridworld-5x5, gridworld-4x4, "
            "russell-norvig, cliff, dyna-maze, random-walk, corridor, combination-lock, river-swim, "
            "maximisation-bias, baird-star, random. Sizes follow a colon, as in corridor:20."
        ),
    ],
    gamma: Annotated[str | None, typer.Option(help="The discount, such as 0.9 or 9/10. Default: the model's.")] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Work in fractions.")] = False,
    policy: Annotated[
        str | None, typer.Option(help="Evaluate this policy instead: uniform, an action's name, or a file.")
    ] = None,
    horizon: Annotated[int | None, typer.Option(help="Count only this many steps.")] = None,
    tol: Annotated[float, typer.Option(help="The largest error allowed in floating point.")] = 1e-6,
    everything: Annotated[bool, typer.Option("--all", help="List every state, however many.")] = False,
    json: Json = False,
) -> None:
    """Find V*, Q* and all optimal actions, or the values of a given policy."""
    from ..algorithms import loading, policy_files, solver

    sys.set_int_max_str_digits(0)  # exact answers can be long; the numbers read from files cannot
    with progress("Reading the model"):
        mdp = loading.load_model(model, gamma, exact)
    weights = None if policy is None else policy_files.load_policy(mdp, policy)

    def plan(weights: Any) -> "Solution":
        if horizon is not None:
            return solver.solve_horizon(mdp, horizon, weights)
        with warnings.catch_warnings(action="ignore"):
            return solver.solve(mdp, tol) if weights is None else solver.evaluate(mdp, weights)

    with progress("Solving"):
        solution = plan(weights)
    if not solution.error_bound <= tol:
        print(f"bellcheck: floating point cannot certify these values to {tol:g}; --exact can", file=sys.stderr)
    if not json:
        subject = "optimal values" if policy is None else f"values of the policy {printable(policy)}"
        print(f"{printable(model)}: {subject}" + (f" with {horizon} steps to go" if horizon else ""))
        print("\n\n".join(_paragraphs(solution, "optimal" if policy is None else "greedy", everything)))
        return
    fields = solution.to_json() | {"horizon": horizon, "policy_evaluated": policy}
    if policy is not None:
        fields["greedy_actions"] = fields["optimal_actions"]
        try:
            best = plan(None).to_json()
        except InputError:  # a policy can have a finite total in a model that has no best one
            best = {}
        fields |= {name: best.get(name) for name in ("optimal_actions", "optimal_policy")}
    print_json(fields)


def _paragraphs(solution: "Solution", best: str, everything: bool) -> Iterator[str]:
    mdp, bound = solution.mdp, solution.error_bound
    accuracy = "exact" if mdp.exact else f"error at most {bound:.1e}" if bound < math.inf else "error not certified"
    actions = f"{mdp.n_actions} action{'s' * (mdp.n_actions > 1)}"
    yield f"{mdp.n_states:,} states, {actions}, γ = {mdp.gamma if mdp.exact else f'{mdp.gamma:.15g}'}; {accuracy}"
    if mdp.grid and max(mdp.grid.shape) <= 20:
        yield from _maps(solution)
    yield _table(solution, best, mdp.n_states if everything else ROWS)
    if mdp.n_states > ROWS and not everything:
        yield f"… and {mdp.n_states - ROWS:,} more states; --all or --json lists them."
    if mdp.gamma == 1 and best == "optimal" and solution.following is None and _ties_can_loop(solution):
        yield "At γ = 1 a careless choice among tied actions can loop for ever. The first one listed is safe."
    yield f"Start value: {_number(solution.start_value)}"


def _ties_can_loop(solution: "Solution") -> bool:
    from ..algorithms.episodic import free_loops

    return bool((free_loops(solution.mdp)[0] & solution.optimal)[solution.values > solution.error_bound].any())


def _number(value: Any, places: int = 6) -> str:
    return f"{value:z.{places}f}" if isinstance(value, float) else str(value)


def _maps(solution: "Solution") -> Iterator[str]:
    mdp, grid = solution.mdp, solution.mdp.grid
    assert grid
    marks = {"wall": "#", "cliff": "C", "goal": "G", "hole": "H"}
    values = {cell: marks[kind] for cell, kind in grid.kinds.items() if kind in marks}
    arrows = dict(values)
    for state, cell in enumerate(grid.cells):
        if cell not in arrows:
            arrows[cell] = "".join(
                ARROWS[move] for action, move in grid.moves.items() if solution.optimal[state, action]
            )
        if cell not in values or mdp.reachable[state]:
            values[cell] = _number(solution.values[state], 3)
    height, width = grid.shape
    for cells in (values, arrows):
        if max(map(len, cells.values())) <= 16:
            yield aligned([[cells[row, column] for column in range(width)] for row in range(height)], range(width))


def _table(solution: "Solution", best: str, count: int) -> str:
    mdp = solution.mdp
    shown = range(mdp.n_actions if 1 < mdp.n_actions <= COLUMNS else 0)
    rows = [["state", "V", *(f"Q({mdp.actions[action]})" for action in shown), best]]
    for state, name in enumerate(mdp.states[:count]):
        q = (_number(solution.q[state, action]) if mdp.available[state, action] else "" for action in shown)
        tied = sorted(solution.optimal[state].nonzero()[0], key=lambda action: action != solution.policy[state])
        actions = ", ".join(mdp.actions[action] for action in tied)
        rows.append([name, _number(solution.values[state]), *q, actions or "(terminal)"])
    return aligned(rows, range(1, len(shown) + 2))

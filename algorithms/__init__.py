"""MDPs, Bellman operators, planners, update rules and the many-seed runner.

Names load on first use, so that importing `rules` or `errors` costs no NumPy, SciPy or numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .bellman import epsilon_greedy_policy as epsilon_greedy_policy
    from .bellman import greedy_actions as greedy_actions
    from .bellman import greedy_policy as greedy_policy
    from .bellman import optimality_q as optimality_q
    from .bellman import optimality_v as optimality_v
    from .bellman import policy_q as policy_q
    from .bellman import policy_v as policy_v
    from .bellman import q_from_v as q_from_v
    from .bellman import uniform_policy as uniform_policy
    from .bellman import v_from_q as v_from_q
    from .errors import InputError as InputError
    from .generalisation import fitted_value_iteration as fitted_value_iteration
    from .loading import load_model as load_model
    from .mdp import MDP as MDP
    from .planners import evaluate as evaluate
    from .planners import policy_evaluation as policy_evaluation
    from .planners import policy_iteration as policy_iteration
    from .planners import value_iteration as value_iteration
    from .runner import learn as learn
    from .runs import Runs as Runs
    from .solution import Solution as Solution
    from .solver import solve as solve
    from .solver import solve_epsilon_greedy as solve_epsilon_greedy
    from .solver import solve_horizon as solve_horizon

_EXPORTS = {
    "bellman": "optimality_q optimality_v policy_q policy_v q_from_v v_from_q "
    "epsilon_greedy_policy greedy_actions greedy_policy uniform_policy",
    "errors": "InputError",
    "generalisation": "fitted_value_iteration",
    "loading": "load_model",
    "mdp": "MDP",
    "planners": "evaluate policy_evaluation policy_iteration value_iteration",
    "runner": "learn",
    "runs": "Runs",
    "solution": "Solution",
    "solver": "solve solve_epsilon_greedy solve_horizon",
}
_HOME = {name: module for module, names in _EXPORTS.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOME[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(_HOME)

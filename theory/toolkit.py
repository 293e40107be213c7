"""Small models and exact learning loops that several claims share."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from ..algorithms.errors import InputError
from ..algorithms.mdp import MDP
from ..algorithms.rules import Number, greedy_action
from ..algorithms.solution import Solution
from ..algorithms.solver import solve
from .case import Case
from .strategies import Step, discounts, mdps, step_sizes

Rule = Callable[..., Number]
Operator = Callable[[MDP, np.ndarray], np.ndarray]

HALF = Fraction(1, 2)
DISCOUNT = {"discount": "0 ≤ γ < 1."}
SMALL_STEPS = {"step-at-most-one": "Step sizes lie in [0, 1]."}


def table(*entries: Any) -> np.ndarray:
    """Exact numbers: `table(1, 2)` is a vector, and `table([1, 2])` a table of one row."""
    return np.vectorize(Fraction, [object])(np.array(entries, object))


def bandit(*arms: Any, gamma: Number = 0) -> MDP:
    """One state that never ends. An arm is a reward, or a list of equally likely ones."""
    rewards = [arm if isinstance(arm, list) else [arm] for arm in arms]
    return MDP.from_outcomes([(0, a, 0, Fraction(1, len(arm)), r) for a, arm in enumerate(rewards) for r in arm], gamma)


def deterministic(gamma: Number, *states: Sequence[tuple[int | None, Number]]) -> MDP:
    """For each state, (next state, reward) for each action. A next state of None ends the episode."""
    rows = [(s, a, to or 0, 1, r, to is None) for s, moves in enumerate(states) for a, (to, r) in enumerate(moves)]
    return MDP.from_outcomes(rows, gamma, states=range(len(states)))


def solved(mdp: MDP) -> Solution:
    """At γ = 1 the search passes over MDPs whose totals are not finite."""
    try:
        return solve(mdp)
    except InputError:
        assume(mdp.gamma < 1)
        raise


@st.composite
def episodic_mdps(draw: st.DrawFn, max_states: int = 3, finite: bool = True) -> MDP:
    """At γ = 1. If totals are to be `finite`, only an end pays more than 0, and each state can end or rest for free."""
    mdp = draw(mdps(max_states=max_states, max_actions=2, gamma=st.just(1), rewards=st.integers(-2, 2), ragged=True))
    if not finite:
        return mdp
    rows: list[tuple[Any, ...]] = [(s, a, to, p, r if ends else min(r, 0), ends) for s, a, to, p, r, ends in mdp.rows()]
    for state in np.flatnonzero(~mdp.terminal):
        ends = draw(st.booleans())
        rows.append((state, mdp.n_actions, state, 1, draw(st.integers(-9, 2)) if ends else 0, ends))
    return MDP.from_outcomes(rows, 1, states=mdp.states, actions=range(mdp.n_actions + 1))


def plans(mdp: MDP) -> list[tuple[int, ...]]:
    """Every deterministic policy."""
    return list(itertools.product(*(np.flatnonzero(offered).tolist() or [0] for offered in mdp.available)))


def gammas(case: Case) -> SearchStrategy[Fraction]:
    return discounts() if case.assumes("discount") else st.just(Fraction(1))


def alphas(case: Case) -> SearchStrategy[Fraction]:
    return step_sizes() if case.assumes("step-at-most-one") else st.integers(1, 4).map(Fraction)


def unless_dropped(case: Case, hypothesis: str, assumed: Any, otherwise: Any) -> Any:
    return assumed if case.assumes(hypothesis) else otherwise


def on_values(td0: Rule) -> Rule:
    """TD(0) as a rule on a table with one column."""
    return lambda estimate, reward, discount, row, action, alpha: td0(estimate, reward, discount, row[0], alpha)


def bandit_step(rule: Rule, estimate: Number, reward: Number, alpha: Number) -> Number:
    return rule(estimate, reward, Fraction(0), np.array([estimate], object), 0, alpha)


def new_entry(rule: Rule, gamma: Number, q: np.ndarray, step: Step) -> Number:
    discount = Fraction(0) if step.terminated else gamma
    return rule(q[step.state, step.action], step.reward, discount, q[step.next_state], step.next_action, step.alpha)


def updated(rule: Rule, gamma: Number, q: np.ndarray, step: Step) -> np.ndarray:
    new = q.copy()
    new[step.state, step.action] = new_entry(rule, gamma, q, step)
    return new


def iterates(rule: Rule, gamma: Number, q: np.ndarray, steps: Iterable[Step]) -> Iterator[np.ndarray]:
    """The table after each step."""
    for step in steps:
        yield (q := updated(rule, gamma, q, step))


def mean_update(rule: Rule, mdp: MDP, q: np.ndarray, alpha: Number, policy: np.ndarray) -> np.ndarray:
    """For each pair, its new entry averaged over every outcome, and over the next action under `policy`."""
    mean = mdp.zeros(mdp.shape)
    for state, action in np.ndindex(mdp.shape):
        for probability, successor, reward, ends in mdp.outcomes(state, action):
            for following in np.flatnonzero(policy[successor]).tolist():
                step = Step(state, action, reward, successor, ends, following, alpha)
                mean[state, action] += probability * policy[successor, following] * new_entry(rule, mdp.gamma, q, step)
    return mean


def greedy_run(
    rule: Rule, mdp: MDP, q: np.ndarray, alpha: Number, luck: Iterable[int], commits: bool = False
) -> Iterator[tuple[Step, np.ndarray]]:
    """Each step of a greedy learner, with the table after it. `luck` picks the outcomes; ties go to the first action.

    A learner that `commits`, as SARSA does, takes the next action that it chose before the update.
    """
    state, action = 0, greedy_action(q[0])
    for pick in luck:
        outcomes = mdp.outcomes(state, action)
        _, successor, reward, ends = outcomes[pick % len(outcomes)]
        step = Step(state, action, reward, successor, ends, greedy_action(q[successor]), alpha)
        q = updated(rule, mdp.gamma, q, step)
        yield step, q
        state = 0 if ends else successor
        action = step.next_action if commits and not ends else greedy_action(q[state])


def luck(max_steps: int) -> SearchStrategy[list[int]]:
    """Which outcome each step has."""
    return st.integers(1, max_steps).flatmap(lambda n: st.lists(st.integers(0, 1), min_size=n, max_size=n))


def rounds(mdp: MDP, complete: bool) -> SearchStrategy[list[list[tuple[int, ...]]]]:
    """Orders in which to update pairs, with repeats. Each `complete` round holds every pair."""
    pairs = list(np.ndindex(mdp.shape))
    some = st.lists(st.sampled_from(pairs), min_size=0 if complete else 1, max_size=3)
    one = some.flatmap(lambda extra: st.permutations(pairs + extra)) if complete else some
    return st.lists(one, min_size=1, max_size=3)


def with_rewards(mdp: MDP, rewards: Callable[[int, int, Any], Number], gamma: Number = None) -> MDP:
    """The same moves, paying `rewards(state, action, outcome)`."""
    rows = [
        (state, action, outcome.next_state, outcome.probability, rewards(state, action, outcome), outcome.terminated)
        for state, action in np.ndindex(mdp.shape)
        for outcome in mdp.outcomes(state, action)
    ]
    gamma = mdp.gamma if gamma is None else gamma
    return MDP.from_outcomes(rows, gamma, states=range(mdp.n_states), actions=range(mdp.n_actions))


def symbols(names: str, **assumptions: Any) -> Any:
    """Real sympy symbols. sympy is loaded only by the claims that need it."""
    import sympy

    return sympy.symbols(names, real=True, **assumptions)


def symbol_row(name: str, size: int = 3) -> np.ndarray:
    return np.array(symbols(f"{name}:{size}"), object)

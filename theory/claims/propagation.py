"""Carrying news of a reward further than one step: traces, replay and models."""

import itertools
import math
from collections import deque
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from ...algorithms import batch, bellman, models, rules
from ...algorithms.mdp import MDP
from ...algorithms.rules import Number
from ...algorithms.solver import evaluate, solve
from ..case import Case, at_most, equal, identical, norm, require
from ..claim import Claim
from ..convergence import dense_mdp, learn
from ..strategies import Step, discounts, mdps, numbers, policies, probabilities, q_tables, step_sizes, transitions
from ..toolkit import (
    HALF,
    Rule,
    bandit,
    deterministic,
    iterates,
    new_entry,
    symbol_row,
    symbols,
    table,
    unless_dropped,
    with_rewards,
)

TOPIC = "Traces, replay and models"

traces = Claim(
    "eligibility-traces",
    TOPIC,
    "With values held fixed for an episode, the λ-return less V(sₜ) is Σ(γλ)ᵏ·δₜ₊ₖ, so traces make the λ-return's "
    "updates; λ = 0 is TD(0) and λ = 1 Monte Carlo. The λ-operator of a policy contracts by γ(1−λ)/(1−γλ), towards "
    "that policy's values.",
    {"on-policy": "The return follows the target policy, or is cut where it leaves it, as Watkins's is."},
    "G = r + γ((1−λ)V′ + λG′), so G − V = δ + γλ(G′ − V′); unroll that. The λ-operator is the mean of the n-step "
    "operators, with weights (1−λ)λⁿ⁻¹ and factors γⁿ.",
)


def backward_view(states: list[int], rewards: list[Number], v: np.ndarray, *how: Number) -> np.ndarray:
    """An episode's updates by traces, all from the table `v`."""
    mark, gamma, lam, alpha = how
    new, trace = v.copy(), 0 * v
    for state, reward, following in itertools.zip_longest(states, rewards, states[1:]):
        trace[state] = mark(trace[state], alpha)
        error = rules.td_error(v[state], reward, gamma, 0 if following is None else v[following])
        new, trace = rules.credit(new, error, trace, alpha), rules.decayed_trace(trace, gamma, lam)
    return new


@traces.symbolic
def traces_make_the_forward_view(case: Case) -> None:
    (gamma, lam, alpha), v, rewards = symbols("γ λ α"), symbol_row("V", 2), list(symbol_row("r", 4))
    states, forward = [0, 1, 0, 0], v.copy()
    for t, state in enumerate(states):
        tails = [v[following] for following in states[t + 1 :]] + [0]
        returns = [rules.n_step_return(rewards[t : t + n], gamma, tail) for n, tail in enumerate(tails, 1)]
        weights = [(1 - lam) * lam**n for n in range(len(tails) - 1)] + [lam ** (len(tails) - 1)]
        forward[state] += alpha * (rules.expectation(returns, weights) - v[state])
    backward = backward_view(states, rewards, v, rules.accumulating_trace, gamma, lam, alpha)
    for state in range(len(v)):
        identical("the update by traces", backward[state], forward[state])


@traces.for_all("exact")
def full_traces_are_monte_carlo(case: Case) -> None:
    states = case.draw("an episode's states", st.lists(st.integers(0, 1), min_size=1, max_size=6))
    reward, alpha = case.draw("its only reward, at the end", numbers()), case.draw("α", step_sizes())
    v, rewards = table(case.draw("V(0)", numbers()), case.draw("V(1)", numbers())), [0] * (len(states) - 1) + [reward]
    visits = np.bincount(states, minlength=2).astype(object)
    for name, mark, share in (
        ("every visit's update", rules.accumulating_trace, alpha * visits),
        ("the first visit's update", rules.replacing_trace, np.minimum(visits, 1) * alpha),
        ("one update after another", rules.dutch_trace, 1 - (1 - alpha) ** visits),
    ):
        found = backward_view(states, rewards, v, mark, 1, 1, alpha)
        equal(f"the result of the {mark.__name__}", found, name, v + share * (reward - v))


def lambda_operator(mdp: MDP, policy: np.ndarray, lam: Fraction, values: np.ndarray) -> np.ndarray:
    """The mean λ-return of each pair, when `policy` acts and `values` are bootstrapped from."""
    leak = mdp.gamma * (1 - lam) * values
    paid = with_rewards(mdp, lambda s, a, o: o.reward + (0 if o.terminated else leak[o.next_state]), mdp.gamma * lam)
    return evaluate(paid, policy).q


@traces.for_all("exact")
def lambda_operator_contracts(case: Case) -> None:
    mdp, lam = case.draw("MDP", mdps(max_actions=2)), case.draw("λ", probabilities())
    policy, q = case.draw("π", policies(mdp)), case.draw("Q", q_tables(mdp))
    truth, factor = evaluate(mdp, policy).q, mdp.gamma * (1 - lam) / (1 - mdp.gamma * lam)
    after = norm(lambda_operator(mdp, policy, lam, bellman.v_from_q(mdp, q, policy)) - truth)
    at_most("the error of the mean λ-return", after, "γ(1−λ)/(1−γλ) times that of Q", factor * norm(q - truth))


@traces.for_all("exact")
def cut_traces_rest_at_the_optimum(case: Case) -> None:
    mdp, lam = case.draw("MDP", mdps(min_actions=2)), case.draw("λ", probabilities())
    behaviour, best = case.draw("behaviour", policies(mdp)), solve(mdp)
    kept = np.array([[rules.watkins_keeps_traces(row, a) for a in range(len(row))] for row in best.q])
    require((kept == best.optimal).all(), "traces should be kept after greedy actions, and only after those")
    if case.assumes("on-policy"):  # what is left of the behaviour after the cuts, with a greedy action in their place
        behaviour = behaviour * kept + (behaviour * ~kept).sum(axis=1)[:, None] * bellman.policy_matrix(
            mdp, best.policy
        )
    equal("the mean λ-return at Q*", lambda_operator(mdp, behaviour, lam, best.values), "Q*", best.q)


traces.fails_without(
    "on-policy",
    "Two steps, the second paying 1 or 0 by the action. Uncut, the λ-return learns 3/8 where Q* is 1/2.",
    {
        "MDP": deterministic(HALF, [(1, 0), (1, 0)], [(None, 1), (None, 0)]),
        "λ": HALF,
        "behaviour": table([HALF, HALF], [HALF, HALF]),
    },
)


@traces.in_runs("pathwise")
def runs_without_traces_are_one_step(case: Case) -> None:
    mdp, options = dense_mdp(case.seed), {"steps": 300, "seed": case.seed, "policy": "uniform"}
    for plain, general, none in (
        ("td0", "td-lambda", {"lam": 0}),
        ("sarsa", "sarsa-lambda", {"lam": 0}),
        ("sarsa", "n-step-sarsa", {"n": 1}),
        ("q-learning", "watkins-q-lambda", {"lam": 0}),
    ):
        found, due = learn(mdp, general, **options, **none).tables, learn(mdp, plain, **options).tables
        equal(f"the table of {general} with {none}", found, f"that of {plain}", due)


replay = Claim(
    "replay-and-backward-sweeps",
    TOPIC,
    "In a corridor of n steps with one last reward, one-step updates take n episodes to reach the start, and one "
    "replay in reverse does it at once. Replaying a fixed buffer tends to Q* of the buffer's empirical MDP.",
    {
        "reversed": "The episode is replayed last step first.",
        "empirical": "The limit is the buffer's Q*, not the world's.",
    },
    "An entry leaves 0 only once its successor has. Forwards that is one entry an episode, and backwards all of them. "
    "A uniform draw from the buffer is a draw from the empirical MDP, so Q-learning converges there.",
)


@replay.for_all("exact")
def news_travels_backwards(case: Case, q_learning: Rule) -> None:
    n, alpha = case.draw("n", st.integers(1, 8)), case.draw("α", step_sizes())
    gamma, reward = case.draw("γ", discounts().filter(bool)), case.draw("reward", numbers(1, 30))
    episode = [Step(s, 0, reward * (s == n - 1), (s + 1) % n, s == n - 1, 0, alpha) for s in range(n)]
    zeros = table(*[[0]] * n)
    forward = list(iterates(q_learning, gamma, zeros, episode * n))[n - 1 :: n]
    reached = [k for k, q in enumerate(forward, 1) if q[0, 0]]
    require(reached == [n], f"forwards, the start has a value after episodes {reached}, and not first after {n}")
    (q,) = deque(iterates(q_learning, gamma, zeros, unless_dropped(case, "reversed", episode[::-1], episode)), 1)
    equal("the start's value after one replay", q[0, 0], "αⁿγⁿ⁻¹r", alpha**n * gamma ** (n - 1) * reward)


replay.fails_without(
    "reversed", "Replayed forwards, the reward moves back one step.", {"n": 7, "α": 1, "γ": HALF, "reward": Fraction(1)}
)


@replay.for_all("exact")
def replay_rests_at_the_empirical_optimum(case: Case, q_learning: Rule) -> None:
    mdp = case.draw("MDP", mdps(max_states=2, max_actions=2))
    stored = case.draw("buffer, after each pair's first outcome", st.lists(transitions(mdp, alpha=st.just(HALF))))
    firsts = ((s, a, mdp.outcomes(s, a)[0]) for s, a in np.ndindex(mdp.shape))
    buffer = [Step(s, a, r, to, ends) for s, a, (_, to, r, ends) in firsts] + stored
    model = batch.empirical_mdp([step[:5] for step in buffer], mdp.gamma)
    q, change = solve(unless_dropped(case, "empirical", model, mdp)).q, mdp.zeros(mdp.shape)
    for step in buffer:
        change[step.state, step.action] += new_entry(q_learning, mdp.gamma, q, step) - q[step.state, step.action]
    equal("the sum of the buffer's updates at the limit", change, "0", 0)


replay.fails_without(
    "empirical",
    "A self-loop pays 1 or 0, and is worth 1. A buffer that holds only the 1 heads for 2.",
    {"MDP": bandit([1, 0], gamma=HALF), "buffer, after each pair's first outcome": []},
)


@replay.computed
def batch_td_is_not_monte_carlo(case: Case) -> None:
    episodes = [[("A", 0), ("B", 0)], *[[("B", 1)]] * 6, [("B", 0)]]  # Sutton and Barto, example 6.4
    for method, due in ((batch.batch_td, ("3/4", "3/4")), (batch.batch_monte_carlo, (0, "3/4"))):
        values = method(episodes, 1)
        equal(f"V(A), V(B) by {method.__name__}", [values["A"], values["B"]], "the book's", table(*due))


@replay.in_runs("pathwise")
def runner_replays_backwards(case: Case) -> None:
    corridor, options = models.corridor(7), {"policy": "right", "alpha": 1, "seed": case.seed}
    for algorithm, episodes in (("backward-replay", 1), ("q-learning", 7)):
        runs = learn(
            corridor, algorithm, steps=7 * episodes, checkpoints=[7 * episodes - 7], keep_tables=True, **options
        )
        equal(f"{algorithm}'s start value", runs.table_history[0, :, 0, 1], "0, and then γ⁶", [0, corridor.gamma**6])


model_error = Claim(
    "model-error-bound",
    TOPIC,
    "Planning in a model tends to the model's optimum, which is within "
    "(‖r̂ − r‖ + γ·max‖P̂ − P‖₁·span(V*)/2)/(1−γ) of Q*. The end of an episode counts as a state of value 0.",
    {"reward-error": "The bound counts the error in the rewards.", "transition-error": "It counts the error in P."},
    "Q̂* − Q* = (r̂ − r) + γ(P̂ − P)V* + γP̂(V̂* − V*). Rows of P̂ − P sum to 0, so V* may be centred first, which "
    "leaves half its span. The last term is at most γ‖Q̂* − Q*‖.",
)


def successor_matrix(mdp: MDP) -> np.ndarray:
    """[pair, successor], where the last successor is the end."""
    matrix = mdp.zeros((mdp.n_states * mdp.n_actions, mdp.n_states + 1))
    np.add.at(matrix, (mdp.pair, np.where(mdp.terminated, -1, mdp.next_state)), mdp.probability)
    return matrix


@model_error.for_all("exact")
def optimum_moves_no_further(case: Case) -> None:
    mdp = case.draw("MDP", mdps(max_actions=2))
    counts = case.draw("times each outcome was seen", st.tuples(*[st.integers(0, 2)] * len(mdp.reward)))
    seen = mdp.zeros(len(counts)) + counts
    seen[mdp.offsets[:-1]] += mdp.sum_by_pair(seen).ravel() == 0  # a pair never seen gets its first outcome
    shares = seen / mdp.sum_by_pair(seen).ravel()[mdp.pair]
    moves = [(s, a, to, share, r, ends) for (s, a, to, _, r, ends), share in zip(mdp.rows(), shares, strict=True)]
    model, best = case.note("model", MDP.from_outcomes(moves, mdp.gamma, states=mdp.states)), solve(mdp)
    rewards = norm(model.expected_reward - mdp.expected_reward) * case.assumes("reward-error")
    moved = np.abs(successor_matrix(model) - successor_matrix(mdp)).sum(axis=1).max() * case.assumes("transition-error")
    span = np.ptp(np.append(best.values, 0) if mdp.terminated.any() else best.values)
    bound = (rewards + mdp.gamma * moved * span / 2) / (1 - mdp.gamma)
    at_most("‖Q̂* − Q*‖", norm(solve(model).q - best.q), "the bound", bound)


model_error.fails_without(
    "reward-error",
    "A model that saw only the 1 of a fair coin is off by ½ a step, and by 1 in all, which meets the full bound.",
    {"MDP": bandit([1, 0], gamma=HALF), "times each outcome was seen": (1, 0)},
)
model_error.fails_without(
    "transition-error",
    "A model with the right rewards, that never saw the episode end, overrates them.",
    {
        "MDP": MDP.from_outcomes([(0, 0, 0, HALF, 1, False), (0, 0, 0, HALF, 1, True)], HALF),
        "times each outcome was seen": (1, 0),
    },
)


@model_error.in_runs("pathwise")
def planning_in_a_true_model_contracts(case: Case) -> None:
    # A deterministic MDP is modelled without error, so at α = 1 every planning update is an exact backup. It can't
    # raise the error, and each round of real steps multiplies that by γ.
    rewards = np.random.default_rng(case.seed).uniform(-1, 1, (3, 2))
    mdp = deterministic(0.5, *([((s + a) % 3, rewards[s, a]) for a in range(2)] for s in range(3)))
    for algorithm in ("dyna-q", "replay"):
        runs = learn(mdp, algorithm, epsilon=1, alpha=1, planning=5, steps=200, record=True, seed=case.seed)
        finished, seen = 0, set()
        for step in runs.trajectories[0]:
            seen.add((step.state, step.action))
            finished, seen = (finished + 1, set()) if len(seen) == rewards.size else (finished, seen)
        bound = math.ldexp(norm(runs.reference), -finished)
        at_most(f"the error of {algorithm}", runs.error[0, -1], f"γ^{finished} times the first", bound)

"""Where TD and Monte Carlo end up when a fixed set of episodes is replayed for ever (Sutton and Barto, 6.3).

An episode is a list of (state, reward), and ends in termination. The results are exact unless a float is given.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from typing import Any

from .bellman import uniform_policy
from .mdp import MDP
from .rules import Number, td_target
from .solver import evaluate

Episode = Sequence[tuple[Hashable, Number]]


def empirical_mdp(transitions: Iterable[Sequence[Any]], gamma: Number) -> MDP:
    """The MDP in which each (state, action, reward, next_state, terminated) is as likely as it was frequent."""
    seen = Counter(map(tuple, transitions))
    tried = Counter(transition[:2] for transition in seen.elements())
    rows = [(s, a, to, Fraction(n, tried[s, a]), r, *ends) for (s, a, r, to, *ends), n in seen.items()]
    return MDP.from_outcomes(rows, gamma)


def batch_td(episodes: Iterable[Episode], gamma: Number) -> dict[Hashable, Number]:
    """The values at which the TD(0) updates of all the steps cancel: those of the empirical model."""
    transitions = []
    for episode in episodes:
        for k, (state, reward) in enumerate(episode, 1):
            transitions.append((state, "act", reward, episode[k % len(episode)][0], k == len(episode)))
    mdp = empirical_mdp(transitions, gamma)
    values = dict(zip(mdp.states, evaluate(mdp, uniform_policy(mdp)).values.tolist(), strict=True))
    return {state: values[str(state)] for state, *_ in transitions}


def batch_monte_carlo(episodes: Iterable[Episode], gamma: Number) -> dict[Hashable, Number]:
    """The mean return after every visit to each state."""
    returns = defaultdict(list)
    for episode in episodes:
        tail = Fraction(0)
        for state, reward in reversed(episode):
            tail = td_target(reward, gamma, tail)
            returns[state].append(tail)
    return {state: sum(seen) / len(seen) for state, seen in returns.items()}

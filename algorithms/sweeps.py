"""Modified policy iteration for large discounted models (Puterman, sections 6.5 and 6.6).

With d = TV − V, V* lies between TV + γ/(1−γ)·min d and TV + γ/(1−γ)·max d; an end of the episode counts as a state
with d = 0. The answer is the midpoint, and that interval is its certificate, however V was reached.

Where the model mixes fast, d flattens in a few dozen synchronous sweeps, whatever γ is. Where it does not, as on a
grid, sweeps in place carry values across the whole model at once.
"""

import numpy as np

from . import sweep_kernels as kernels
from .mdp import MDP
from .solution import Solution, rounding_error

MAX_SWEEPS = 3000  # enough for any model at γ = 0.99; past this, solving linear equations is the better bet


def modified_policy_iteration(mdp: MDP, tol: float) -> Solution:
    """The solution, which has not converged if sweeping proved too slow."""
    sweeper = _Sweeper(mdp)
    flat = tol * (1 - mdp.gamma) / max(mdp.gamma, 0.5)  # a spread of d that leaves half of `tol` for rounding
    rounds = 25
    while not sweeper.synchronously(flat):
        if sweeper.sweeps >= MAX_SWEEPS:
            sweeper.sweep(True)
            break
        sweeper.in_place(flat, rounds)
        flat, rounds = max(flat, rounding_error(mdp, sweeper.values)), 2 * rounds
    return sweeper.certified(tol)


class _Sweeper:
    def __init__(self, mdp: MDP) -> None:
        self.mdp, self.sweeps = mdp, 0
        reward = mdp.expected_reward
        if not mdp.available.all():
            reward = np.where(mdp.available, reward, -np.inf)
            reward[mdp.terminal, 0] = 0
        offsets, states = mdp.offsets.view(np.uint64), mdp.n_states
        self.model = offsets, mdp.next_state.view(np.uint32), mdp.continuing, reward.ravel(), mdp.gamma
        slots = kernels.slots_for(offsets, states, mdp.n_actions)
        self.policy = np.full(states, -1)
        self.chain = self.policy, slots, np.empty(slots[-1], np.uint32), np.empty(slots[-1]), np.empty(states)
        self.values, self.spare = np.zeros(states), np.empty(states)
        self.ends = bool(mdp.terminated.any() or mdp.terminal.any())
        self.low = self.high = 0.0
        self.horizon = mdp.gamma / (1 - mdp.gamma)

    def sweep(self, improve: bool, direction: int = 0) -> float:
        """One sweep, greedy or by the last greedy policy. Returns the spread of the changes."""
        out = self.values if direction else self.spare
        if improve:
            low, high = kernels.improve(self.model, self.chain, self.values, out, direction)
        else:
            low, high = kernels.follow(self.chain, self.values, out, direction)
        if not direction:
            self.values, self.spare = out, self.values
        self.low, self.high = (min(low, 0), max(high, 0)) if self.ends or direction else (low, high)
        self.sweeps += 1
        return self.high - self.low

    def synchronously(self, flat: float) -> bool:
        """Whether d became flat. Gives up when sweeps flatten it hardly faster than discounting alone would."""
        spread = first = self.sweep(True)
        history = [(spread, self.sweeps)]
        while spread > flat and self.sweeps < MAX_SWEEPS:
            # The nearer the end, the fewer actions change, so the longer a policy is worth following.
            goal = max(0.9 * flat, spread * min(0.5, spread / first))
            while (spread := self.sweep(False)) > goal and self.sweeps < history[-1][1] + 20:
                if self._stalled(spread, *history[-1]):
                    return False
            spread = self.sweep(True)
            if spread > flat and len(history) >= 3 and self._stalled(spread, *history[-3]):
                return False
            history.append((spread, self.sweeps))
        return spread <= flat

    def _stalled(self, spread: float, before: float, then: int) -> bool:
        return self.sweeps - then >= 4 and spread > before * self.mdp.gamma ** (1.2 * (self.sweeps - then))

    def in_place(self, flat: float, rounds: int) -> None:
        """Sweep from the lower bound, so that values only rise, mostly in the direction in which they rise faster."""
        self.values += self.horizon * self.low
        self.policy[:] = -1
        gains = {1: np.inf, -1: np.inf}
        for count in range(rounds):
            direction, before = max(gains, key=gains.__getitem__), self.values.sum()
            if self.sweep(True, direction) <= flat:
                break
            for _ in range(min(count, 5)):
                self.sweep(False, direction)
            gains[direction] = self.values.sum() - before
        self.policy[:] = -1

    def certified(self, tol: float) -> Solution:
        mdp = self.mdp
        values = self.values + self.horizon * (self.low + self.high) / 2
        if self.ends:
            values[mdp.terminal] = 0
        rounding = rounding_error(mdp, self.spare) + rounding_error(mdp, values)
        bound = self.horizon * (self.high - self.low) / 2 + rounding / (1 - mdp.gamma)
        return Solution(mdp, values, bound, self.sweeps, bound <= tol, self.policy)

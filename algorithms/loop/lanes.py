"""A batch of runs in progress: its memory, and its tables in the model's terms."""

import numpy as np

from . import layout as kind
from .choice import counts_choices
from .layout import Memory, Output, Tables
from .prepare import Job

Shapes = dict[str, tuple[int, np.dtype | type]]


def _shapes(job: Job) -> Shapes:
    """The length and type of each array, for one lane."""
    plan, size, learner = job.plan, job.rows.size, job.learner
    method, copies = plan.method, 2 if plan.rule == kind.DOUBLE_Q else 1
    traces, modelled = method in (kind.TRACES, kind.WATKINS), method in (kind.DYNA, kind.R_MAX)
    window = min(job.settings.n, job.steps) * (method in (kind.N_STEP, kind.MONTE_CARLO))
    numbers = {kind.R_MAX: learner.mdp.n_states, kind.LINEAR: job.world.features.shape[1]}.get(method, window)
    buffer = min(learner.buffer, job.steps) * (method in (kind.REPLAY, kind.BACKWARD))
    return {
        "values": (size * copies, float),
        "visits": (size, np.int64),
        "updates": (size * copies * plan.counts_updates, np.int64),
        "choices": (size * counts_choices(plan), np.int64),
        "notes": (size * (plan.bonus != kind.NO_BONUS), float),
        "place": (size * (traces or method == kind.MONTE_CARLO), np.uint32),
        "held": (min(size, job.steps) if traces else window, kind.HELD),
        "numbers": (numbers, float),
        "samples": (size if modelled else buffer, kind.SAMPLE),
        "seen": (job.world.starts * modelled, np.int64),
    }


def bytes_a_lane(job: Job) -> int:
    return sum(length * np.dtype(dtype).itemsize for length, dtype in _shapes(job).values())


class Lanes:
    def __init__(self, job: Job, keys: np.ndarray, keep_episodes: int, log_length: int) -> None:
        self.job, count, size = job, len(keys), job.rows.size
        self.lanes = np.zeros(count, kind.LANE)
        self.lanes["key"], self.lanes["base"], self.lanes["fresh"] = keys, np.arange(count) * size, True
        made = {name: np.zeros((count, length), dtype) for name, (length, dtype) in _shapes(job).items()}
        flat = {name: made[name].ravel() for name in ("values", "visits", "updates", "choices", "notes")}
        scratch = np.zeros(job.rows.stride + 16)[8:]  # padded, so that it shares no cache line with another thread's
        self.tables = Tables(**flat, second=count * size, scratch=scratch)
        self.memory = Memory(made["held"], made["place"].ravel(), made["numbers"], made["samples"], made["seen"])
        episodes = np.full((count, keep_episodes), np.nan, kind.EPISODE)
        self.output = Output(episodes, np.zeros((count, log_length), kind.STEP))
        self.rates = job.alpha.rate(job.steps), job.exploration.rate(job.steps)
        self._values = self.tables.values.reshape(1 + (job.plan.rule == kind.DOUBLE_Q), count, size)
        self._start()

    def _start(self) -> None:
        learner, rows = self.job.learner, self.job.rows
        self._values[:] = np.repeat(learner.q0, rows.stride) if learner.on_states else rows.packed(learner.q0)
        if learner.weights is not None:
            self.memory.numbers[:] = learner.weights
        if self.job.plan.method == kind.R_MAX:
            best = np.where(learner.mdp.available, learner.q0, -np.inf).max(axis=1)
            self.memory.numbers[:] = np.where(learner.mdp.terminal, 0, best)

    def advance(self, steps: int, last_step: int, last_episode: int) -> None:
        job = self.job
        data = job.world, self.tables, self.memory, self.output, self.lanes
        job.kernel(job.plan, job.settings, *self.rates, *data, steps, last_step, last_episode)
        job.alpha.check(self.rates[0])
        job.exploration.check(self.rates[1])
        if job.rule:
            job.rule.check()

    def values(self) -> np.ndarray:
        """[lane, s] or [lane, s, a]. Double Q's is the mean of its two tables."""
        learner, rows, groups = self.job.learner, self.job.rows, self.job.world.states["group"]
        if learner.features is not None:  # not by BLAS, whose rounding depends on the number of lanes
            return np.einsum("kf,sf->ks", self.memory.numbers, learner.features)
        values = self._values[0] if len(self._values) == 1 else self._values.mean(axis=0)
        return values[:, groups * rows.stride] if learner.on_states else rows.unpacked(values, groups)

    def visits(self) -> np.ndarray:
        """[lane, s, a]."""
        return self.job.rows.unpacked(self.tables.visits.reshape(self._values.shape[1:]))

    def log(self, lane: int, length: int) -> np.recarray:
        """A copy of a lane's steps in the last call, with the model's numbers for actions."""
        steps = self.output.log[lane, :length].view(np.uint8).copy().view(kind.STEP)  # field by field is far slower
        actions = self.job.rows.actions
        if not self.job.rows.in_order:
            steps["action"] = actions[steps["state"], steps["action"]]
            chosen = steps["next_action"]
            steps["next_action"] = np.where(chosen < 0, -1, actions[steps["next_state"], chosen])
        return steps.view(np.recarray)

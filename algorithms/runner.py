"""`learn`: many seeds of any sampling learner, on all cores.

Run k depends on `seed` and k alone: not on the number of seeds or threads, the checkpoints, or what is recorded.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from .cores import cores
from .errors import InputError
from .learners import Algorithm
from .loop.lanes import Lanes, bytes_a_lane
from .loop.layout import NEVER, STEP
from .loop.prepare import WIDTH, Job
from .mdp import MDP
from .options import Learner, configure, finite, whole
from .runs import Runs, errors

Watcher = Callable[[int, np.recarray], None]
MAX_STEPS, MAX_SEEDS, MAX_BYTES = 10**15, 10**6, 8 * 2**30
BATCH_BYTES, BATCH_LANES, LOG_STEPS = 2**28, 256, 2**18
CALL_SECONDS = 0.05  # compiled code cannot be interrupted, so it returns this often


def learn(
    mdp: MDP,
    algorithm: str | Algorithm | Callable[..., Any] = "q-learning",
    *,
    steps: float,
    seeds: int = 1,
    seed: int = 0,
    episodes: int | None = None,
    episode_limit: int | None = None,
    checkpoints: int | Sequence[int] | np.ndarray = 1,
    reference: Any = None,
    keep_episodes: int | None = None,
    keep_tables: bool = False,
    record: bool = False,
    watch: Watcher | None = None,
    jobs: int | None = None,
    progress: Callable[[float, float], None] | None = None,
    **options: Any,
) -> Runs:
    """Runs a learner `seeds` times, each for `steps` steps or until it has finished `episodes` episodes.

    `checkpoints` lists when to measure, or says how many times to spread on a log scale; the end is always one.
    `episode_limit` cuts episodes short, without ending the bootstrap. `watch(k, steps)` is shown the steps of run k in
    order, in pieces that end at every checkpoint; `record` keeps them all. `options` are those of `configure`.
    """
    learner = configure(mdp, algorithm, **options)
    steps, seeds = whole("steps", steps, 1, MAX_STEPS), whole("seeds", seeds, 1, MAX_SEEDS)
    episodes = None if episodes is None else whole("episodes", episodes, 1, MAX_STEPS)
    limit = NEVER if episode_limit is None else whole("the episode limit", episode_limit, 1, MAX_STEPS)
    jobs = cores() if jobs is None else whole("jobs", jobs, 1, 4096)
    kept = whole("keep_episodes", min(episodes or 0, 10**4) if keep_episodes is None else keep_episodes, 0, MAX_STEPS)
    keys = np.random.SeedSequence(whole("seed", seed, 0, 2**128)).generate_state(seeds, np.uint64)
    runs = _empty_runs(learner, seeds, _times(checkpoints, episodes or steps), reference, kept, keep_tables)
    _check_size(seeds * steps * STEP.itemsize * record * (episodes is None), "recording every step")

    likely_steps = seeds * (steps if episodes is None else min(steps, episodes * mdp.n_states))
    job = Job(learner, steps, likely_steps, limit, bool(record or watch), WIDTH if episodes is None else 1)
    Lanes(job, keys[:0], 0, 0).advance(0, 0, 0)  # compiles here, where Ctrl-C is heard
    pieces: list[list[np.recarray]] = [[] for _ in range(seeds * record)]
    watchers = [lambda k, piece: pieces[k].append(piece)] * record + ([watch] if watch else [])
    _Work(job, runs, keys, _gaps(learner), episodes is not None, watchers).run(1 if job.in_python else jobs, progress)
    runs.trajectories.extend(np.concatenate(run).view(np.recarray) for run in pieces)
    return runs


@dataclass
class _Work:
    """Fills in `runs`, a batch of seeds on each thread."""

    job: Job
    runs: Runs
    keys: np.ndarray
    gaps: np.ndarray
    by_episode: bool
    watchers: list[Watcher]
    done: dict[int, int] = field(default_factory=dict)
    stopping: bool = False

    def run(self, jobs: int, progress: Callable[[float, float], None] | None) -> None:
        seeds, fits = len(self.keys), min(BATCH_LANES, max(1, BATCH_BYTES // bytes_a_lane(self.job)))
        batches = min(seeds, jobs * -(-seeds // (fits * jobs)))
        edges = [seeds * k // batches for k in range(batches + 1)]
        self.done = dict.fromkeys(edges, 0)
        with ThreadPoolExecutor(jobs) as pool:
            try:
                pending = {pool.submit(self._run_batch, slice(*edges[k : k + 2])) for k in range(batches)}
                while pending:
                    finished, pending = wait(pending, 0.1, FIRST_EXCEPTION)
                    for future in finished:
                        future.result()
                    if progress:
                        progress(sum(self.done.values()), seeds * int(self.runs.checkpoints[-1]))
            finally:
                self.stopping = True

    def _run_batch(self, seeds: slice) -> None:
        if self.stopping:
            return
        job, count = self.job, seeds.stop - seeds.start
        longest = min(job.steps, LOG_STEPS // count) if self.watchers else job.steps
        batch = Lanes(job, self.keys[seeds], self.runs.episode_lengths.shape[1], longest * bool(self.watchers))
        lanes, stretch = batch.lanes, min(longest, 1 + 2**14 // (count * job.updates_a_step))
        for index, at in enumerate(self.runs.checkpoints.tolist()):
            last_step, last_episode = (job.steps, at) if self.by_episode else (at, NEVER)
            while ((lanes["steps"] < last_step) & (lanes["episodes"] < last_episode)).any():
                if self.stopping:
                    return
                before, began = lanes["steps"].copy(), time.perf_counter()
                batch.advance(stretch, last_step, last_episode)
                taken, seconds = lanes["steps"] - before, time.perf_counter() - began
                stretch = min(longest, 4 * stretch, 1 + int(taken.max() * CALL_SECONDS / max(seconds, 1e-6)))
                self.done[seeds.start] = int(lanes["episodes" if self.by_episode else "steps"].sum())
                for lane in np.flatnonzero(taken).tolist() if self.watchers else ():
                    for watcher in self.watchers:
                        watcher(seeds.start + lane, batch.log(lane, taken[lane]))
            self._measure(batch, seeds, index)

    def _measure(self, batch: Lanes, seeds: slice, index: int) -> None:
        runs, lanes, at = self.runs, batch.lanes, (seeds, index)
        with np.errstate(all="ignore"):
            tables, visits, weights = batch.values(), batch.visits(), batch.memory.numbers[:, : runs.weights.shape[1]]
        runs.error[at], runs.rms[at] = errors(tables, runs.reference, runs.scored)
        runs.reward[at], runs.episodes[at], runs.steps[at] = lanes["reward"], lanes["episodes"], lanes["steps"]
        by_pair = visits.reshape(len(visits), -1)
        runs.regret[at] = (by_pair * self.gaps.ravel()).sum(axis=1)
        runs.coverage[at] = np.count_nonzero(by_pair, axis=1) / runs.learner.mdp.reachable_pairs.sum()
        if runs.table_history.size:
            runs.table_history[at], runs.visit_history[at], runs.weight_history[at] = tables, visits, weights
        if index == len(runs.checkpoints) - 1:
            runs.tables[seeds], runs.visits[seeds], runs.weights[seeds] = tables, visits, weights
            runs.first_reward[seeds], runs.finished_reward[seeds] = lanes["first_reward"], lanes["reward_before"]
            episodes = batch.output.episodes
            runs.episode_lengths[seeds], runs.episode_returns[seeds] = episodes["length"], episodes["reward"]


def _times(checkpoints: Any, end: int) -> np.ndarray:
    if isinstance(checkpoints, Integral):
        checkpoints = np.geomspace(end, 1, whole("checkpoints", checkpoints, 1, 10**6)).round().clip(1, end)
    return np.unique([*(whole("a checkpoint", at, 0, end) for at in np.ravel(checkpoints).tolist()), end])


def _gaps(learner: Learner) -> np.ndarray:
    with suppress(InputError):  # at γ = 1 a policy can have values where the best one has none
        return np.maximum(learner.optimum.values[:, None] - learner.optimum.q, 0)
    return np.full(learner.mdp.shape, np.nan)


def _check_size(size: int, what: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{what} would take {size / 2**30:,.0f} GB, past the limit of {MAX_BYTES // 2**30} GB")


def _empty_runs(learner: Learner, seeds: int, times: np.ndarray, reference: Any, kept: int, keep_tables: bool) -> Runs:
    table, pairs = learner.q0.shape, learner.mdp.shape
    features = (0,) if learner.weights is None else learner.weights.shape
    curve, history = (seeds, len(times)), (seeds, len(times) * keep_tables)
    numbers = 7 * len(times) + 2 * kept + (1 + history[1]) * (learner.q0.size + pairs[0] * pairs[1])
    _check_size(8 * seeds * numbers, f"the results of {seeds:,} seeds")
    floats = dict.fromkeys(("error", "rms", "reward", "regret", "coverage"), curve)
    floats |= dict.fromkeys(("episode_lengths", "episode_returns"), (seeds, kept))
    floats |= {"tables": (seeds, *table), "table_history": history + table}
    floats |= {"weights": (seeds, *features), "weight_history": history + features, "finished_reward": (seeds,)}
    counts = {"episodes": curve, "steps": curve, "visits": (seeds, *pairs), "visit_history": history + pairs}
    arrays = {name: np.zeros(shape) for name, shape in floats.items()}
    arrays |= {name: np.zeros(shape, np.int64) for name, shape in (counts | {"first_reward": (seeds,)}).items()}
    reference = learner.reference if reference is None else finite("the reference", reference, table)
    return Runs(learner, times, reference, learner.scored, trajectories=[], **arrays)

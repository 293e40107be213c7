"""The speed of the learners. Prints Markdown tables.

    python benchmarks/learn.py [peer] [threads] [learners] [memory]

`peer` needs JAX. Single-thread figures are in CPU time, so that a busy machine disturbs them less; compiling is left
out of all of them.
"""

import os
import sys
import time
import tracemalloc
from contextlib import contextmanager

import numpy as np
from bellcheck.algorithms import learn, load_model
from bellcheck.algorithms.learners import ALGORITHMS
from bellcheck.algorithms.loop import prepare

GAMMA, EPSILON, ALPHA, SEEDS = 0.99, 0.1, 0.1, 256
MODELS = ("gym:FrozenLake8x8-v1", "random:1000,4,5")
SIZES = [(states, actions) for states in (10, 1000, 100_000) for actions in (2, 4, 50)]
VARIANTS = {name: (name, {}) for name in ALGORITHMS} | {
    "linear-td": ("linear-td", {"features": "polynomial:7"}),
    "q-learning, softmax": ("q-learning", {"temperature": 0.5}),
    "q-learning, count bonus": ("q-learning", {"bonus": "count"}),
    "q-learning, ε = n^-1/3": ("q-learning", {"epsilon": "n^(-1/3)"}),
}


def least_time(work, clock=time.process_time, repeats=3):
    times = []
    for _ in range(repeats + 1):  # the first may compile
        began = clock()
        work()
        times.append(clock() - began)
    return min(times)


def q_learning_rate(mdp, jobs=1, clock=time.process_time, steps=400_000):
    options = {"alpha": ALPHA, "epsilon": EPSILON, "seeds": SEEDS, "jobs": jobs}
    return SEEDS * steps / least_time(lambda: learn(mdp, steps=steps, **options), clock) / 1e6


def jax_rate(mdp, steps=20_000):
    """Q-learning on four actions as fast as we could make JAX: alias tables, a hash generator, float32, in place."""
    import jax
    import jax.numpy as jnp

    u32, width = jnp.uint32, mdp.most_outcomes
    first, count = mdp.offsets[:-1, None], np.diff(mdp.offsets)[:, None]
    padded = np.minimum(first + np.arange(width), len(mdp.reward) - 1).ravel()
    weights = np.where(np.arange(width) < count, mdp.probability[padded].reshape(-1, width), count == 0).ravel()
    slots = prepare.alias_slots(np.arange(len(first)) * width, np.full(len(first), width), weights)
    keep, other = jnp.array(slots["keep"]), jnp.array(slots["other"].astype(np.int32))
    successor, reward, ends = (jnp.array(column[padded]) for column in (mdp.next_state, mdp.reward, mdp.terminated))
    tied = [[a for a in range(4) if mask >> a & 1] or [0] for mask in range(16)]
    pick = jnp.array([row[j % len(row)] for row in tied for j in range(12)], jnp.int32)

    def mix(x):
        x = (x ^ (x >> 16)) * u32(0x21F0AAAD)
        x = (x ^ (x >> 15)) * u32(0x735A2D97)
        return x ^ (x >> 15)

    def run(key):
        def step(carry, t):
            table, s, row = carry
            bits = mix(key ^ mix(t * u32(3) + jnp.arange(3, dtype=u32)))
            top = row == row.max()
            mask = jnp.where(bits[0] < u32(int(EPSILON * 2**32)), 15, top[0] + top[1] * 2 + top[2] * 4 + top[3] * 8)
            a = pick[mask * 12 + (((bits[1] & u32(0xFFFF)) * 12) >> 16).astype(jnp.int32)]
            o = (s * 4 + a) * width + (((bits[1] >> 16) * width) >> 16).astype(jnp.int32)
            o = jnp.where(bits[2] < keep[o], o, other[o])
            target = reward[o] + jnp.where(ends[o], 0, GAMMA * table[successor[o]].max())
            table = table.at[s, a].set(row[a] + ALPHA * (target - row[a]), mode="promise_in_bounds")
            s = jnp.where(ends[o], 0, successor[o])
            return (table, s, table[s]), None

        start = jnp.zeros(mdp.shape), jnp.int32(0), jnp.zeros(4)
        return jax.lax.scan(step, start, jnp.arange(steps, dtype=u32))[0][0]

    keys, batch = jax.random.bits(jax.random.key(0), (SEEDS,), u32), jax.jit(jax.vmap(run))
    return SEEDS * steps / least_time(lambda: batch(keys).block_until_ready(), repeats=5) / 1e6


@contextmanager
def one_core():
    """Left to itself, JAX spends a second core for no gain, which would count against its CPU time."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


def row(*cells):
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def heading(title, *cells):
    print(f"\n{title}\n")
    row(*cells)
    row(*["---"] * len(cells))


def peer():
    heading("Q-learning on one core, million steps a second", "model", "bellcheck", "tuned JAX", "ratio")
    with one_core():
        for name in MODELS:
            ours, theirs = (rate(load_model(name, GAMMA)) for rate in (q_learning_rate, jax_rate))
            row(name, ours, theirs, ours / theirs)


def threads():
    heading("Q-learning, million steps a second of wall time", "model", "one thread", "two", "ratio")
    for name in MODELS:
        one, two = (q_learning_rate(load_model(name, GAMMA), jobs, time.perf_counter) for jobs in (1, 2))
        row(name, one, two, two / one)


def long_run_rate(mdp, algorithm, options, seeds=16, seconds=0.25):
    """Million steps a second once under way, on the loop that long runs get: set-up and measuring are left out."""
    marks = []

    def watch_progress(done, total):
        marks.extend([(done, time.process_time())] if done and (not marks or done > marks[-1][0]) else [])
        if len(marks) > 3 and marks[-1][1] - marks[2][1] > seconds:
            raise TimeoutError

    try:
        learn(mdp, algorithm, steps=10**12, seeds=seeds, jobs=1, reference=0, progress=watch_progress, **options)
    except TimeoutError:
        return (marks[-1][0] - marks[2][0]) / (marks[-1][1] - marks[2][1]) / 1e6


def learners():
    models = [load_model(f"random:{states},{actions},3", 0.9) for states, actions in SIZES]
    title = "Million steps a second on one core, with default options and γ = 0.9, by states × actions"
    heading(title, "learner", *(f"{states:,} × {actions}" for states, actions in SIZES))
    for name, (algorithm, options) in VARIANTS.items():
        row(name, *(long_run_rate(mdp, algorithm, options) for mdp in models))


def memory():
    heading("Peak memory allocated by one run of Q-learning on the cliff", "steps", "MB")
    mdp = load_model("cliff")
    learn(mdp, steps=2 * 10**7)
    for steps in (2 * 10**7, 2 * 10**8):
        tracemalloc.start()
        learn(mdp, steps=steps)
        row(f"{steps:,}", tracemalloc.get_traced_memory()[1] / 2**20)
        tracemalloc.stop()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (threads, peer, learners, memory)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()

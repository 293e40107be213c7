"""Time `solve` beside QuantEcon's modified policy iteration, the fastest peer found, at γ = 0.99 and to 1e-6.

    python benchmarks/plan.py [--million]

Times are the least CPU time of several runs on one thread, without compilation. `--million` instead solves one
model of a million states, and reports the peak memory of the whole process.
"""

import os
import sys
import time

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from bellcheck.algorithms import MDP, solve
from scipy.sparse import csr_matrix

GAMMA, TOL = 0.99, 1e-6


def arrays(successor, probability, reward):
    """P and R from tables indexed [s, a, k]."""
    states, actions, width = successor.shape
    starts = np.arange(0, successor.size + 1, width)
    P = csr_matrix((np.ravel(probability).copy(), successor.ravel(), starts), (states * actions, states))
    P.sum_duplicates()
    return P, reward


def random_model(states, actions=4, width=5):
    rng = np.random.default_rng(0)
    successor = rng.integers(0, states, (states, actions, width), np.int32)
    return arrays(successor, rng.dirichlet(np.ones(width), (states, actions)), rng.random((states, actions)))


def grid(side, goal=-1, shuffled=False):
    """Moves slip to each side with probability 0.1, and cost 1 until an absorbing goal."""
    y, x = np.divmod(np.arange(side * side), side)
    steps = [(0, -1), (1, 0), (0, 1), (-1, 0)]
    moves = [np.clip(y + dy, 0, side - 1) * side + np.clip(x + dx, 0, side - 1) for dy, dx in steps]
    successor = np.array([[moves[(a + k) % 4] for k in (-1, 0, 1)] for a in range(4)], np.int32).transpose(2, 0, 1)
    reward = -np.ones((side * side, 4))
    successor[goal], reward[goal] = goal % len(reward), 0
    if shuffled:
        order = np.random.default_rng(0).permutation(len(reward))
        successor, reward = np.argsort(order)[successor[order]], reward[order]
    return arrays(successor, np.broadcast_to([0.1, 0.8, 0.1], successor.shape), reward)


def milliseconds(work, repeats=7):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1e3 * min(times)


def compare(name, P, R):
    from quantecon.markov import DiscreteDP

    peer = DiscreteDP(R.ravel(), P, GAMMA, *np.divmod(np.arange(R.size), R.shape[1]))
    theirs = milliseconds(lambda: peer.solve("mpi", epsilon=TOL, max_iter=10**5))
    fresh = []
    building = milliseconds(lambda: fresh.append(MDP.from_arrays(P, R, GAMMA)))
    ours = milliseconds(lambda: solve(fresh.pop(), TOL))
    solution = solve(MDP.from_arrays(P, R, GAMMA), TOL)
    error = np.abs(solution.values - peer.solve("mpi", epsilon=1e-10, max_iter=10**5).v).max()
    print(
        f"| {name} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.1f}× | {building:.2f} "
        f"| {error:.1e} | {solution.error_bound:.1e} |"
    )


def million():
    import resource

    P, R = random_model(1_000_000)
    start = time.process_time()
    mdp = MDP.from_arrays(P, R, GAMMA)
    built = time.process_time()
    bound = solve(mdp, TOL).error_bound
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    print(f"{P.nnz:,} outcomes: built in {built - start:.1f} s, solved to {bound:.1e} in", end=" ")
    print(f"{time.process_time() - built:.1f} s, peak memory {peak:.2f} GB")


def table():
    print("| Model | QuantEcon, ms | solve, ms | Ratio | from_arrays, ms | Error | Certified |\n" + "|---" * 7 + "|")
    compare("random, 100 states", *random_model(100))
    compare("random, 1,000 states", *random_model(1000))
    compare("random, 100,000 states", *random_model(100_000))
    compare("random, 5,000 states, 50 actions", *random_model(5000, 50))
    compare("random, 20,000 states, 2 actions, 2 successors", *random_model(20_000, 2, 2))
    compare("random, 20,000 states, 1 successor", *random_model(20_000, 4, 1))
    compare("grid 100×100", *grid(100))
    compare("grid 100×100, goal in the middle", *grid(100, goal=5050))
    compare("grid 100×100, states shuffled", *grid(100, shuffled=True))
    compare("grid 300×300", *grid(300))


if __name__ == "__main__":
    million() if "--million" in sys.argv else table()

"""Searches on the graph of an MDP, given as parallel arrays of edges."""

import numpy as np

LARGE = 200_000  # edges; below this, a search in Python is over before SciPy has been imported


def grouped(keys: np.ndarray, items: np.ndarray, count: int) -> list[list[int]]:
    """The items under each key from 0 to count − 1."""
    groups: list[list[int]] = [[] for _ in range(count)]
    for key, item in zip(keys.tolist(), items.tolist(), strict=True):
        groups[key].append(item)
    return groups


def search_order(tails: np.ndarray, heads: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """By node: its place in a breadth-first search from the mask `roots`, or the number of nodes if never reached."""
    nodes = len(roots)
    found = (_search_large if len(tails) > LARGE else _search_small)(tails, heads, roots)
    order = np.full(nodes, nodes)
    order[found] = np.arange(len(found))
    return order


def _search_small(tails: np.ndarray, heads: np.ndarray, roots: np.ndarray) -> list[int]:
    after, seen, found = grouped(tails, heads, len(roots)), roots.tolist(), np.flatnonzero(roots).tolist()
    for node in found:
        for head in after[node]:
            if not seen[head]:
                seen[head] = True
                found.append(head)
    return found


def _search_large(tails: np.ndarray, heads: np.ndarray, roots: np.ndarray) -> np.ndarray:
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import breadth_first_order

    top, firsts = len(roots), np.flatnonzero(roots).astype(np.int32)
    edges = np.append(tails, np.full_like(firsts, top)), np.append(heads, firsts)
    graph = csr_matrix((np.ones(len(edges[0]), bool), edges), (top + 1, top + 1))
    return np.asarray(breadth_first_order(graph, top, return_predecessors=False))[1:]


def strong_components(tails: np.ndarray, heads: np.ndarray, nodes: int) -> np.ndarray:
    """By node: a label that it shares with the nodes that it can reach and return from."""
    if (tails == heads).all():
        return np.arange(nodes)
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import connected_components

    graph = csr_matrix((np.ones(len(tails), bool), (tails, heads)), (nodes, nodes))
    return connected_components(graph, connection="strong")[1]

"""Solving x = b + Mx, where M is a policy's discounted transition matrix, given by its entries."""

from fractions import Fraction

import numpy as np

from .errors import InputError

DENSE = 600  # unknowns; up to here LAPACK finishes before SciPy could be imported
EXACT_WORK = 3_000_000  # products of small fractions; about ten seconds


def fixed_point(rows: np.ndarray, columns: np.ndarray, entries: np.ndarray, b: np.ndarray) -> np.ndarray:
    """x, of the same shape as b: a vector or, in floats, a column for each right-hand side."""
    size = len(b)
    if b.dtype == object:
        return _eliminate(rows, columns, entries, b)
    if size > DENSE:
        return _sparse(rows, columns, entries, b)
    matrix = np.bincount(columns * size + rows, -entries, size * size).astype(float, copy=False)
    matrix[:: size + 1] += 1
    try:
        return np.linalg.solve(matrix.reshape(size, size).T, b)  # laid out by columns, as LAPACK needs it
    except np.linalg.LinAlgError:
        raise _too_long() from None


def _too_long() -> InputError:
    return InputError("episodes last too long for floating point to add up their rewards; use a lower γ, or --exact")


def _sparse(rows: np.ndarray, columns: np.ndarray, entries: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Models that mix fast suit a Krylov method and fill in an LU; on those that mix slowly it is the reverse."""
    from scipy.sparse import csr_matrix, identity
    from scipy.sparse.linalg import bicgstab, splu

    matrix = identity(len(b), format="csr") - csr_matrix((entries, (rows, columns)), (len(b), len(b)))
    solved = []
    for column in b.reshape(len(b), -1).T:
        with np.errstate(all="ignore"):
            x, _ = bicgstab(matrix, column, np.cos(np.arange(len(b))) * np.abs(column).max(), rtol=1e-15, maxiter=150)
            residual = np.abs(matrix @ x - column).max()
        if not residual <= 1e-13 * np.abs(x).max():
            try:
                return splu(matrix.tocsc()).solve(b)
            except RuntimeError:
                raise _too_long() from None
        solved.append(x)
    return np.stack(solved, axis=1).reshape(b.shape)


def _eliminate(rows: np.ndarray, columns: np.ndarray, entries: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Gaussian elimination on sparse rows, in which key −1 holds the constant. No pivot of I − M is zero."""
    equations: list[dict[int, Fraction]] = [{-1: constant} for constant in b.tolist()]
    users: list[set[int]] = [set() for _ in range(len(b) + 1)]
    for row, column, entry in zip(rows.tolist(), columns.tolist(), entries.tolist(), strict=True):
        equation = equations[row]
        equation[column] = equation[column] + entry if column in equation else entry
        users[column].add(row)
    work = 0.0
    for pivot, equation in enumerate(equations):
        if own := equation.pop(pivot, 0):
            for column in equation:
                equation[column] /= 1 - own
        for row in (row for row in users[pivot] if row > pivot):
            factor = equations[row].pop(pivot)
            for column, entry in equation.items():
                equations[row][column] = equations[row].get(column, 0) + factor * entry
                users[column].add(row)
            work += len(equation) * (1 + factor.denominator.bit_length() / 400) ** 2
        if work > EXACT_WORK:
            raise InputError("the fractions grow too long to solve this model exactly; solve it in floating point")
    x = [Fraction(1)] * (len(b) + 1)
    for pivot in reversed(range(len(b))):
        x[pivot] = sum((entry * x[column] for column, entry in equations[pivot].items()), Fraction(0))
    return np.array(x[:-1], object)

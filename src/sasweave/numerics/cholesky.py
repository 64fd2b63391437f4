"""Factorising many positive definite matrices that share a pattern, as a band if it is narrow."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpbtrf, dpbtrs, dpotrf, dpotri, dpotrs

from sasweave.numerics.arrays import Array, Flags, Indices


class Layout:
    """How the matrices are stored: whole, or as LAPACK's lower band of the unknowns in `order`.

    `pattern` marks the entries that can be nonzero, and `groups` puts each unknown in one of
    `count` blocks.

    Attributes
    ----------
    rows, columns
        Indices that pick the stored entries from a square matrix.
    """

    def __init__(self, pattern: Flags, order: Indices, groups: Indices, count: int) -> None:
        places = np.arange(len(order))
        reach = places - pattern[order][:, order].argmax(axis=1) if len(order) else places
        width = int(reach.max(initial=0)) + 1
        self._order = order if 3 * width < len(order) else None
        self.rows, self.columns, self._groups = places[:, None], places, groups
        if self._order is not None:
            self._places = np.argsort(order)
            # LAPACK never reads the entries that would lie below the last row.
            below = np.minimum(places[:, None] + np.arange(width), len(order) - 1)
            self.rows, self.columns = order[below], order[:, None]
            self._pairs = groups[self.rows] * count + groups[self.columns]

    def packed(self, matrix: NDArray[Any]) -> NDArray[Any]:
        """Return the stored entries of a symmetric matrix."""
        return matrix if self._order is None else matrix[self.rows, self.columns]

    def spread(self, small: Array) -> Array:
        """Return, packed, the matrix that holds ``small[groups[i], groups[j]]`` at (i, j)."""
        if self._order is None:
            return np.asarray(small.take(self._groups, axis=1).take(self._groups, axis=0))
        return np.asarray(small.take(self._pairs))

    def hold(self, packed: Array, held: Flags) -> None:
        """Give the unknowns `held` the rows and columns of an identity matrix, in place."""
        packed *= ~(held[self.rows] | held[self.columns])
        packed += held[self.columns] & (self.rows == self.columns)

    def factorise(self, packed: Array) -> tuple[Array, Array]:
        """Overwrite `packed` with its factor. Return that, and the pivots as `cholesky` does."""
        if self._order is None:
            return cholesky(packed)
        diagonal = packed[:, 0].copy()
        factor, failed = dpbtrf(packed.T, 1, overwrite_ab=1)
        return factor, _pivots(factor[0], diagonal, failed)[self._places]

    def solve(self, factor: Array, b: Array) -> Array:
        """Return the solution for each right-hand side in `b`, shaped (unknown, ...)."""
        x: Array
        if self._order is not None:
            x = dpbtrs(factor, b[self._order], 1)[0][self._places]
        elif b.ndim == 1:  # three times as fast as the general routine
            x = dtrsv(factor, dtrsv(factor, b, lower=1), lower=1, trans=1)
        else:
            x = dpotrs(factor, b, 1)[0]
        return x

    def inverse(self, factor: Array) -> Array:
        """Return the whole inverse matrix."""
        if self._order is not None:
            band, factor = factor, np.zeros((factor.shape[1],) * 2, order="F")
            for offset, entries in enumerate(band):
                np.fill_diagonal(factor[offset:], entries[: len(entries) - offset])
        lower = np.tril(dpotri(factor, 1)[0])
        inverse: Array = lower + lower.T
        np.fill_diagonal(inverse, lower.diagonal())
        return inverse if self._order is None else inverse[self._places][:, self._places]


def cholesky(matrix: Array) -> tuple[Array, Array]:
    """Overwrite `matrix` with its factor. Return that, and each pivot over its diagonal entry."""
    diagonal = matrix.diagonal().copy()
    factor, failed = dpotrf(matrix.T, 1, 0, 1)
    return factor, _pivots(factor.diagonal(), diagonal, failed)


def _pivots(roots: Array, diagonal: Array, failed: int) -> Array:
    if failed:
        return np.where(np.arange(len(diagonal)) == failed - 1, 0.0, 1.0)
    return np.asarray(roots * roots / diagonal)

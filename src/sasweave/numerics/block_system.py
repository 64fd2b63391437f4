"""Solving for one side of a bilinear least-squares problem.

With the other side fixed, the columns y_k = A_k x_k minimise
``sum_kl G_kl y_k.y_l - 2 sum_k b_k.x_k + sum_k weight_k x_k.H_k x_k``, where G is the other side's
K x K Gram matrix. Columns with one free value per row are eliminated row by row, which leaves a
small dense system whatever the number of rows.
"""

from __future__ import annotations

from functools import cache, cached_property
from itertools import combinations_with_replacement

import numpy as np

from sasweave.numerics.arrays import Array, Flags
from sasweave.numerics.blocks import SMALLEST_PIVOT, Side, patterns_of
from sasweave.numerics.cholesky import cholesky


class SingularError(ArithmeticError):
    """The column with index `column` is not determined."""

    def __init__(self, side: Side, column: int) -> None:
        super().__init__(column)
        self.side, self.column = side, column


class Solver:
    """The factorised normal equations of a side, with the parameters `held` at zero.

    Raises
    ------
    SingularError
        If a column is not determined.
    """

    def __init__(self, side: Side, gram: Array, weights: Array, held: Flags | None = None) -> None:
        self.side, self.gram, self.weights, self.held = side, gram, weights, held
        self._constraints: tuple[Array, Array] | None = None
        if side.pointwise:
            self._invert_rows()
        if side.dense:
            self._factorise_dense()

    def _invert_rows(self) -> None:
        side, columns = self.side, self.side.pointwise
        present, self._group = side.patterns
        if self.held is not None:
            present, self._group = patterns_of(side.grid(side.absent | self.held))
        couplings = self.gram.take(columns, axis=0)
        matrices, identity = couplings.take(columns, axis=1), _identity(len(columns))
        if self.weights.take(columns).any():
            present, self._group = present[self._group], np.arange(side.rows)
            matrices = matrices + (side.row_penalty.T * self.weights[columns])[:, None] * identity
        matrices = np.where(present, matrices, identity)
        try:
            inverse = np.linalg.inv(matrices)
            inflation = (inverse * matrices).diagonal(0, 1, 2)
            regular = inflation.min() > 0 and inflation.max() < 1 / SMALLEST_PIVOT
        except np.linalg.LinAlgError:
            regular = False
        if not regular:
            pivots = np.min([cholesky(matrix)[1] for matrix in matrices], axis=0)
            raise SingularError(side, columns[int(pivots.argmin())])
        self._inverse = inverse * present
        if side.dense:  # How pointwise columns give way to a change in another, by group of rows.
            self._response = self._inverse @ couplings

    def _factorise_dense(self) -> None:
        side, gram = self.side, self.gram
        if side.pointwise:
            reduced = gram - gram[:, side.pointwise] @ self._response
            gram = reduced[0] if len(reduced) == 1 else reduced[self._group].transpose(1, 2, 0)
        matrix = side.normal_matrix(gram, self.weights)
        if self.held is not None:
            side.layout.hold(matrix, self.held)
        self._factor, pivots = side.layout.factorise(matrix)
        if not pivots.min() > SMALLEST_PIVOT:
            raise SingularError(side, int(side.owner[np.argmin(pivots > SMALLEST_PIVOT)]))

    def _by_row(self, matrices: Array, vectors: Array) -> Array:
        """Multiply the vector of each row, in (column, row, ...), by the matrix of its group."""
        if len(matrices) == 1:
            product: Array = matrices[0] @ vectors.reshape(len(vectors), -1)
            return product.reshape(-1, *vectors.shape[1:])
        return np.asarray(np.einsum("ikl,li...->ki...", matrices[self._group], vectors))

    def constrain(self, normals: Array) -> None:
        """Keep all later solutions orthogonal to the columns of `normals`."""
        self._constraints = None
        if normals.size:
            response = self.solve(normals)
            scale = np.sqrt(np.maximum(np.einsum("ij,ij->j", normals, response), 1e-300))
            normals, response = normals / scale, response / scale
            variances, axes = np.linalg.eigh(normals.T @ response)
            whiten = axes[:, variances > 1e-12] / np.sqrt(variances[variances > 1e-12])
            self._constraints = normals @ whiten, response @ whiten

    def solve(self, b: Array) -> Array:
        """Return the solution for each right-hand side in `b`, shaped (parameter, ...)."""
        side = self.side
        if self.held is not None:
            b = (b.T * ~self.held).T
        if not side.pointwise:
            x = side.layout.solve(self._factor, b)
        elif not side.dense:
            x = self._by_row(self._inverse, side.grid(b)).reshape(b.shape)
        else:
            passed = side.project(self._by_row(self._response.transpose(0, 2, 1), side.grid(b)))
            x, dense = np.zeros(b.shape), (b - passed)[: side.dense_size]
            if self.held is not None:
                dense[self.held[: side.dense_size]] = 0
            x[: side.dense_size] = side.layout.solve(self._factor, dense)
            given_way = self._by_row(self._response, side.values(x))
            side.grid(x)[:] = self._by_row(self._inverse, side.grid(b)) - given_way
        if self._constraints is not None:
            x -= self._constraints[1] @ (self._constraints[0].T @ x)
        return x

    def nearest(self, anchor: Array) -> Array:
        """Return the cheapest parameters whose products with the normals are those of `anchor`."""
        assert self._constraints is not None
        return self._constraints[1] @ (anchor @ self._constraints[0])

    @cached_property
    def _dense_inverse(self) -> Array:
        return self.side.layout.inverse(self._factor)

    def covariance(self, column: int) -> Array:
        """Return the covariance of a dense column's parameters, for noise of unit variance."""
        part = self.side.slices[column]
        removed = (
            np.zeros((self.side.size, 0)) if self._constraints is None else self._constraints[1]
        )
        return self._dense_inverse[part, part] - removed[part] @ removed[part].T

    def row_variance(self) -> Array:
        """Return the (K, row) variances of the columns' values, for noise of unit variance."""
        covariance = self.row_covariance(crossed=bool(self.side.pointwise))
        return np.abs(covariance.diagonal(axis1=1, axis2=2).T)

    def row_covariance(self, *, crossed: bool = True) -> Array:
        """Return the (row, K, K) covariances; between dense columns only if `crossed`."""
        side, count = self.side, len(self.gram)
        covariance = np.zeros((side.rows, count, count))
        if side.dense:
            for k, m in combinations_with_replacement(side.dense, 2):
                if crossed or k == m:
                    rows, left, right = side.overlap(k, m)
                    product = left @ self._dense_inverse[side.slices[k], side.slices[m]]
                    covariance[rows, k, m] = covariance[rows, m, k] = np.vecdot(product, right)
        if side.pointwise:
            if side.dense:
                spread = np.tile(np.eye(count), (side.rows, 1, 1))
                spread[:, side.pointwise] -= self._response[self._group]
                covariance = spread @ covariance @ spread.transpose(0, 2, 1)
            own = np.array(side.pointwise)
            covariance[:, own[:, None], own] += self._inverse[self._group]
        if self._constraints is not None:
            removed = side.values(self._constraints[1]).transpose(1, 0, 2)
            covariance -= removed @ removed.transpose(0, 2, 1)
        return covariance


def minimise(
    side: Side,
    gram: Array,
    weights: Array,
    b: Array,
    previous: Array,
    normals: Array | None = None,
    anchor: Array | None = None,
) -> Array:
    """Return the best parameters within their bounds.

    Their products with the columns of `normals` are zero or, given an `anchor`, the same as its.
    Bounds are met by block principal pivoting (Júdice & Pires, 1994), starting from the zeros of
    the `previous` solution.
    """
    held = side.bounded & (previous <= 0) if side.any_bounded else None
    fewest, patience = side.size + 1, 0
    while True:
        solver = Solver(side, gram, weights, held)
        if normals is not None:
            solver.constrain(normals)
        x = solver.solve(b)
        if anchor is not None:
            x += solver.nearest(anchor)
        if held is None:
            return x
        pull = b - side.project(gram @ side.values(x)) - side.penalised(x, weights)
        if normals is not None:
            pull -= normals @ np.linalg.lstsq(normals[~held], pull[~held])[0]
        negative = side.bounded & (x < 0)
        wrong = negative | (held & (pull > 1e-12 * np.abs(b).max()))
        fewest, patience = (wrong.sum(), 10) if wrong.sum() < fewest else (fewest, patience - 1)
        if patience < 0:  # The exchanges are cycling: settle for a feasible point.
            wrong, fewest = negative, 0
        if not wrong.any():
            return x
        held = held ^ wrong


_identity = cache(np.eye)

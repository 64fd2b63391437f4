"""One side of a bilinear least-squares problem: K columns, each in a basis of its own.

With the other side fixed, the columns y_k = A_k x_k minimise
``sum_kl G_kl y_k.y_l - 2 sum_k b_k.x_k + sum_k weight_k x_k.H_k x_k``, where G is the other side's
K x K Gram matrix. Columns with one free value per row are eliminated row by row, which leaves a
small dense system whatever the number of rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.linalg.lapack import dpotrf, dpotrs

from sasweave.numerics.arrays import Array, Flags, Indices

T = TypeVar("T", bound=np.generic)

_SMALLEST_PIVOT = 1e-14


class SingularError(ArithmeticError):
    """The column with index `column` is not determined."""

    def __init__(self, side: Side, column: int) -> None:
        super().__init__(column)
        self.side, self.column = side, column


@dataclass(frozen=True, eq=False)
class Block:
    """The basis of one column, which is zero outside the rows `span`.

    Attributes
    ----------
    matrix
        Shaped (rows in span, parameters). None gives each row of the span a parameter.
    penalty
        H, with `nullity` unpenalised directions. Without a matrix it is H's diagonal, where zero
        marks a row that is left out.
    non_negative
        Whether the parameters are bounded by zero.
    """

    span: slice
    matrix: Array | None
    penalty: Array
    nullity: int = 0
    non_negative: bool = False

    def values(self, x: Array) -> Array:
        """Return the column, on its span, for the parameters in the first axis of `x`."""
        return x if self.matrix is None else self.matrix @ x

    def project(self, values: Array) -> Array:
        """Apply the transpose of the basis to `values`, given on all rows."""
        return values[self.span] if self.matrix is None else self.matrix.T @ values[self.span]

    def penalised(self, x: Array) -> Array:
        """Return H x."""
        return (self.penalty * x.T).T if self.matrix is None else self.penalty @ x

    @cached_property
    def spectrum(self) -> Array:
        """The finite, positive eigenvalues of A'A in units of H."""
        if self.matrix is None:
            return 1 / self.penalty[self.penalty > 0]
        if self.nullity == len(self.penalty):
            return np.empty(0)
        gram = self.matrix.T @ self.matrix
        scale = np.trace(gram) / np.trace(self.penalty)
        total = gram + scale * self.penalty
        total[np.diag_indices_from(total)] *= 1 + _SMALLEST_PIVOT
        share = eigh(gram, total, eigvals_only=True)[: len(gram) - self.nullity]
        share = share[(share > 0) & (share < 1)]
        return np.asarray(scale * share / (1 - share))


class Side:
    """All columns of one side. Their parameters form one vector, of which `slices` are theirs."""

    def __init__(self, blocks: Sequence[Block], rows: int) -> None:
        self.blocks, self.rows = list(blocks), rows
        self.dense = [k for k, block in enumerate(blocks) if block.matrix is not None]
        self.pointwise = [k for k, block in enumerate(blocks) if block.matrix is None]
        sizes = [len(blocks[k].penalty) for k in self.dense]
        self.dense_size = sum(sizes)
        self.size = self.dense_size + rows * len(self.pointwise)
        self.slices = [slice(0)] * len(blocks)
        for k, size, end in zip(self.dense, sizes, np.cumsum(sizes).tolist(), strict=True):
            self.slices[k] = slice(end - size, end)
        self.row_penalty = np.zeros((len(self.pointwise), rows))
        for place, k in enumerate(self.pointwise):
            offset, span = self.dense_size + place * rows, blocks[k].span
            self.slices[k] = slice(offset + span.start, offset + span.stop)
            self.row_penalty[place, span] = blocks[k].penalty
        self.owner = np.repeat(self.dense + self.pointwise, sizes + [rows] * len(self.pointwise))
        self.absent = np.concatenate([np.zeros(self.dense_size, bool), *(self.row_penalty == 0)])
        self.bounded = np.array([block.non_negative for block in blocks])[self.owner] & ~self.absent
        self.patterns = _patterns(self.grid(self.absent))
        dense_owner = self.owner[: self.dense_size]
        self.pairs = dense_owner[:, None] * len(blocks) + dense_owner
        self._membership = (dense_owner[:, None] == np.arange(len(blocks))).astype(float)
        self.gram = self.weighted_gram(None)

    def replace(self, column: int, block: Block) -> None:
        """Give a dense column another basis of the same size."""
        self.blocks[column] = block
        self.gram = self.weighted_gram(None)

    def weighted_gram(self, weights: Array | None) -> Array:
        """Return the products of all dense bases, each pair with its own (K, K, row) `weights`."""
        gram = np.zeros((self.dense_size, self.dense_size))
        for k, m in combinations_with_replacement(self.dense, 2):
            rows, left, right = self.overlap(k, m)
            if weights is not None:
                right = right * weights[k, m, rows, None]
            gram[self.slices[k], self.slices[m]] = product = left.T @ right
            gram[self.slices[m], self.slices[k]] = product.T
        return gram

    def overlap(self, k: int, m: int) -> tuple[slice, Array, Array]:
        """Return the rows that two dense columns share, and both bases on those rows."""
        first, second = self.blocks[k], self.blocks[m]
        assert first.matrix is not None and second.matrix is not None
        low = max(first.span.start, second.span.start)
        high = max(low, min(first.span.stop, second.span.stop))
        return (
            slice(low, high),
            first.matrix[low - first.span.start : high - first.span.start],
            second.matrix[low - second.span.start : high - second.span.start],
        )

    def grid(self, x: NDArray[T]) -> NDArray[T]:
        """Return a (pointwise column, row, ...) view of the pointwise part of `x`."""
        return x[self.dense_size :].reshape(len(self.pointwise), self.rows, *x.shape[1:])

    def values(self, x: Array) -> Array:
        """Return the columns, shaped (K, row, ...), for parameters in the first axis of `x`."""
        values = np.zeros((len(self.blocks), self.rows, *x.shape[1:]))
        for column, block, part in zip(values, self.blocks, self.slices, strict=True):
            column[block.span] = block.values(x[part])
        return values

    def project(self, values: Array) -> Array:
        """Apply the transpose of `values`."""
        x = np.zeros((self.size, *values.shape[2:]))
        for column, block, part in zip(values, self.blocks, self.slices, strict=True):
            x[part] = block.project(column)
        return x

    def products(self, x: Array) -> Array:
        """Return the K x K Gram matrix of the columns."""
        if self.pointwise:
            values = self.values(x) if self.dense else self.grid(x)
            return values @ values.T
        apart = self._membership * x[:, None]
        return apart.T @ (self.gram @ apart)

    def penalised(self, x: Array, weights: Array) -> Array:
        """Return the weighted penalty matrix times `x`."""
        result = np.zeros_like(x)
        for block, part, weight in zip(self.blocks, self.slices, weights, strict=True):
            if weight:
                result[part] = weight * block.penalised(x[part])
        return result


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
        absent, self._group = side.patterns
        if self.held is not None:
            absent, self._group = _patterns(side.grid(side.absent | self.held))
        matrices = self.gram[columns][:, columns][None]
        identity = np.eye(len(columns))
        if self.weights[columns].any():
            absent, self._group = absent[self._group], np.arange(side.rows)
            matrices = matrices + (side.row_penalty.T * self.weights[columns])[:, None] * identity
        present = ~(absent[:, None] | absent[:, :, None])
        matrices = np.where(present, matrices, identity)
        try:
            inverse = np.linalg.inv(matrices)
            inflation = (inverse * matrices).diagonal(axis1=1, axis2=2)
            regular = inflation.min() > 0 and inflation.max() < 1 / _SMALLEST_PIVOT
        except np.linalg.LinAlgError:
            regular = False
        if not regular:
            pivots = np.min([_cholesky(matrix)[1] for matrix in matrices], axis=0)
            raise SingularError(side, columns[int(pivots.argmin())])
        self._inverse = inverse * present
        # How each pointwise column gives way when another column changes, for each group of rows.
        self._response = self._inverse @ self.gram[columns]

    def _factorise_dense(self) -> None:
        side = self.side
        if not side.pointwise:
            matrix = self.gram.take(side.pairs)
            matrix *= side.gram
        else:
            reduced = self.gram - self.gram[:, side.pointwise] @ self._response
            if len(reduced) == 1:
                matrix = reduced.take(side.pairs) * side.gram
            else:
                matrix = side.weighted_gram(reduced[self._group].transpose(1, 2, 0))
        for k in side.dense:
            if self.weights[k]:
                matrix[side.slices[k], side.slices[k]] += self.weights[k] * side.blocks[k].penalty
        if self.held is not None:
            held = np.flatnonzero(self.held[: side.dense_size])
            matrix[held], matrix[:, held] = 0, 0
            matrix[held, held] = 1
        self._factor, pivots = _cholesky(matrix)
        if not pivots.min() > _SMALLEST_PIVOT:
            raise SingularError(side, int(side.owner[np.argmin(pivots > _SMALLEST_PIVOT)]))

    def _by_row(self, matrices: Array, vectors: Array) -> Array:
        """Multiply the vector of each row, in (column, row, ...), by the matrix of its group."""
        if len(matrices) == 1:
            return (matrices[0] @ vectors.reshape(len(vectors), -1)).reshape(-1, *vectors.shape[1:])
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
            x: Array = dpotrs(self._factor, b, lower=1)[0]
        else:
            x = np.zeros(b.shape)
            if side.dense:
                passed = side.project(self._by_row(self._response.transpose(0, 2, 1), side.grid(b)))
                dense = (b - passed)[: side.dense_size]
                if self.held is not None:
                    dense[self.held[: side.dense_size]] = 0
                x[: side.dense_size] = dpotrs(self._factor, dense, lower=1)[0]
                side.grid(x)[:] = -self._by_row(self._response, side.values(x))
            side.grid(x)[:] += self._by_row(self._inverse, side.grid(b))
        if self._constraints is not None:
            x -= self._constraints[1] @ (self._constraints[0].T @ x)
        return x

    def nearest(self, anchor: Array) -> Array:
        """Return the cheapest parameters whose products with the normals are those of `anchor`."""
        assert self._constraints is not None
        return self._constraints[1] @ (anchor @ self._constraints[0])

    def row_variance(self) -> Array:
        """Return the (K, row) variances of the columns' values, for noise of unit variance."""
        covariance = self.row_covariance(crossed=bool(self.side.pointwise))
        return np.abs(covariance.diagonal(axis1=1, axis2=2).T)

    def row_covariance(self, *, crossed: bool = True) -> Array:
        """Return the (row, K, K) covariances; between dense columns only if `crossed`."""
        side, count = self.side, len(self.gram)
        covariance = np.zeros((side.rows, count, count))
        if side.dense:
            inverse = dpotrs(self._factor, np.eye(side.dense_size), lower=1)[0]
            for k, m in combinations_with_replacement(side.dense, 2):
                if crossed or k == m:
                    rows, left, right = side.overlap(k, m)
                    product = left @ inverse[side.slices[k], side.slices[m]]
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
    held = side.bounded & (previous <= 0) if side.bounded.any() else None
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


def _cholesky(matrix: Array) -> tuple[Array, Array]:
    """Return the lower factor, and the share of each diagonal entry that is left as its pivot."""
    factor, failed = dpotrf(matrix.T, lower=1, clean=0)
    if failed:
        return factor, (np.arange(len(matrix)) != failed - 1).astype(float)
    return factor, factor.diagonal() ** 2 / matrix.diagonal()


def _patterns(absent: Flags) -> tuple[Flags, Indices]:
    """Return the distinct columns of (column, row) `absent`, as rows, and each row's among them."""
    codes = (1 << np.arange(len(absent))) @ absent
    _, first, group = np.unique(codes, return_index=True, return_inverse=True)
    return absent.T[first], group

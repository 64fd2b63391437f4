"""One side of a bilinear least-squares problem: K columns y_k = A_k x_k, each in its own basis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dsygv

from sasweave.numerics.arrays import Array, Flags, Indices
from sasweave.numerics.cholesky import Layout

T = TypeVar("T", bound=np.generic)

SMALLEST_PIVOT = 1e-14
_STRETCH = 256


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
    def gram(self) -> Array:
        """A'A of a block that has a matrix."""
        assert self.matrix is not None
        return self.matrix.T @ self.matrix

    @cached_property
    def spectrum(self) -> Array:
        """The finite, positive eigenvalues of A'A in units of H."""
        if self.matrix is None:
            return 1 / self.penalty[self.penalty > 0]
        if self.nullity == len(self.penalty):
            return np.empty(0)
        gram = self.gram
        scale = np.trace(gram) / np.trace(self.penalty)
        total = gram + scale * self.penalty
        total[np.diag_indices_from(total)] *= 1 + SMALLEST_PIVOT
        share = dsygv(gram, total, jobz="N")[0][: len(gram) - self.nullity]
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
        self.any_bounded = bool(self.bounded.any())
        self.patterns = patterns_of(self.grid(self.absent))
        self.gram = self.weighted_gram(None)
        self._starts = [self.slices[k].start for k in self.dense]
        penalty = np.zeros_like(self.gram)
        for k in self.dense:
            penalty[self.slices[k], self.slices[k]] = blocks[k].penalty
        pattern, groups = (self.gram != 0) | (penalty != 0), self.owner[: self.dense_size]
        self.layout = layout = Layout(pattern, self._along_rows(), groups, len(blocks))
        self._packed_gram, self._packed_penalty = layout.packed(self.gram), layout.packed(penalty)
        self._weighted_penalty = b"", penalty
        self._known_products = b"", penalty

    def _along_rows(self) -> Indices:
        """Return the dense parameters in the order of the first rows that they touch."""
        firsts = [np.zeros(0, int)]
        for block in (self.blocks[k] for k in self.dense):
            assert block.matrix is not None
            firsts.append(np.maximum.accumulate((block.matrix != 0).argmax(axis=0)))
            firsts[-1] += block.span.start
        return np.argsort(np.concatenate(firsts), kind="stable")

    def replace(self, column: int, block: Block) -> None:
        """Give a dense column another basis of the same size, with no more nonzero entries."""
        self.blocks[column] = block
        self.gram = self.weighted_gram(None)
        self._packed_gram, self._known_products = self.layout.packed(self.gram), (b"", self.gram)

    def normal_matrix(self, gram: Array, weights: Array) -> Array:
        """Return the packed normal equations for the other side's (K, K) or (K, K, row) `gram`."""
        if gram.ndim == 3:
            matrix = self.layout.packed(self.weighted_gram(gram))
        else:
            matrix = self.layout.spread(gram)
            matrix *= self._packed_gram
        if weights.tobytes() != self._weighted_penalty[0]:
            weighted = self._packed_penalty * weights[self.owner[self.layout.columns]]
            self._weighted_penalty = weights.tobytes(), weighted
        matrix += self._weighted_penalty[1]
        return matrix

    def weighted_gram(self, weights: Array | None) -> Array:
        """Return the products of all dense bases, each pair with its own (K, K, row) `weights`."""
        gram = np.zeros((self.dense_size, self.dense_size))
        for k, m in combinations_with_replacement(self.dense, 2):
            rows, left, right = self.overlap(k, m)
            if weights is not None:
                right = right * weights[k, m, rows, None]
            alike = weights is None and self.blocks[k] is self.blocks[m]
            product = self.blocks[k].gram if alike else left.T @ right
            gram[self.slices[k], self.slices[m]] = product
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

    def project_rows(self, data: Array, weight: Array, columns: Sequence[int]) -> list[Array]:
        """Return each row of `data`, times `weight`, projected on the bases of `columns`.

        Each result is shaped (parameter, data row). The data are read once, in stretches into
        which few basis functions reach.
        """
        dense = np.zeros((self.dense_size, len(data)))
        wanted = [(self.blocks[k], self.slices[k]) for k in columns]
        for low in range(0, self.rows, _STRETCH):
            high = min(low + _STRETCH, self.rows)
            bases = np.zeros((high - low, self.dense_size))
            for block, part in wanted:
                first, last = max(low, block.span.start), min(high, block.span.stop)
                if block.matrix is not None and first < last:
                    own = block.matrix[first - block.span.start : last - block.span.start]
                    bases[first - low : last - low, part] = own
            used = np.flatnonzero(bases.any(axis=0))
            dense[used] += (bases[:, used].T * weight[low:high]) @ data[:, low:high].T
        return [
            (data[:, block.span] * weight[block.span]).T if block.matrix is None else dense[part]
            for block, part in wanted
        ]

    def products(self, x: Array) -> Array:
        """Return the K x K Gram matrix of the columns."""
        if self.pointwise:
            values = self.values(x) if self.dense else self.grid(x)
            return values @ values.T
        if x.tobytes() != self._known_products[0]:  # A step ends and the next starts with them.
            rows = np.array([x[part] @ self.gram[part] for part in self.slices])
            self._known_products = x.tobytes(), np.add.reduceat(rows * x, self._starts, axis=1)
        return self._known_products[1]

    def penalised(self, x: Array, weights: Array) -> Array:
        """Return the weighted penalty matrix times `x`."""
        result = np.zeros_like(x)
        for block, part, weight in zip(self.blocks, self.slices, weights, strict=True):
            if weight:
                result[part] = weight * block.penalised(x[part])
        return result


def patterns_of(absent: Flags) -> tuple[Flags, Indices]:
    """Return which pairs of columns are present, for each distinct row, and each row's group."""
    codes = (1 << np.arange(len(absent))) @ absent
    _, first, group = np.unique(codes, return_index=True, return_inverse=True)
    present = ~absent.T[first]
    return present[:, None] & present[:, :, None], group

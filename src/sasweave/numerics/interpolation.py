"""High-order local interpolation on an even grid, as weights."""

from __future__ import annotations

import numpy as np

from sasweave.numerics.arrays import Array, Indices

STENCIL = 12
"""Nodes that one interpolated value uses, half on each side."""

_NODES = np.arange(STENCIL) - (STENCIL - 1) / 2
_LAGRANGE = np.column_stack(
    [np.poly(rest := _NODES[node != _NODES]) / np.prod(node - rest) for node in _NODES]
)


def lagrange_weights(t: Array) -> tuple[Indices, Array]:
    """Return the nodes and weights, each (len(t), STENCIL), that interpolate at positions `t`.

    Node k lies at t = k. The error for a wave of w radians per node is 6e-5 w^12 of its height.
    """
    cell = np.floor(t)
    nodes = cell.astype(np.int64)[:, None] + np.arange(1 - STENCIL // 2, STENCIL // 2 + 1)
    return nodes, np.vander(t - cell - 0.5, STENCIL) @ _LAGRANGE

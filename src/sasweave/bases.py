"""Linear bases and their smoothness penalty, for p(r) and for deconvolution.

They follow Meisburger, Xu & Ando (2021), IUCrJ 8, 225.
"""

from __future__ import annotations

import numpy as np

from sasweave.numerics.arrays import Array


def curvature(nodes: int) -> Array:
    """Return the (nodes - 2, nodes) matrix of each inner node minus the mean of its neighbours."""
    return -0.5 * np.diff(np.eye(nodes), 2, axis=0)


def distance_weights(r: Array) -> Array:
    """Return the trapezoid weights w on evenly spaced distances for which I(0) = w @ p."""
    weights = np.full(len(r), 4 * np.pi * (r[1] - r[0]))
    weights[[0, -1]] /= 2
    return weights


def real_space_basis(q: Array, r: Array) -> Array:
    """Return the (q, r) matrix that turns p(r) on evenly spaced distances into I(q)."""
    # Turning a phase from node to node is several times faster than a sine for each.
    phase = np.empty((len(r), len(q)), complex)
    phase[0], phase[1:] = np.exp(1j * r[0] * q), np.exp(1j * (r[1] - r[0]) * q)
    np.cumprod(phase, axis=0, out=phase)
    weights = distance_weights(r)
    with np.errstate(divide="ignore", invalid="ignore"):
        basis: Array = phase.imag * (weights / r)[:, None] / q
    basis[r == 0] = weights[r == 0, None]
    basis[:, q == 0] = weights[:, None]
    return basis.T


def squared_gyration_radius(r: Array, p: Array) -> Array:
    """Return Rg squared of p(r), given in the last axis. Mixed contrasts can make it negative."""
    weights = distance_weights(r)
    return np.asarray(p @ (weights * r**2) / (2 * (p @ weights)))

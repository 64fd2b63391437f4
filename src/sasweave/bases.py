"""Linear bases and their smoothness penalty, for p(r) and for deconvolution.

They follow Meisburger, Xu & Ando (2021), IUCrJ 8, 225.
"""

from __future__ import annotations

import numpy as np

from sasweave.numerics.arrays import Array

_BLOCK = 512  # values of q at a time, which keeps the work in the processor's cache


def curvature(nodes: int) -> Array:
    """Return the (nodes - 2, nodes) matrix of each inner node minus the mean of its neighbours."""
    return -0.5 * np.diff(np.eye(nodes), 2, axis=0)


def distance_weights(r: Array) -> Array:
    """Return the trapezoid weights w on evenly spaced distances for which I(0) = w @ p."""
    weights = np.full(len(r), 4 * np.pi * (r[1] - r[0]))
    weights[[0, -1]] /= 2
    return weights


def stepped_sines(first: Array, step: Array, count: int) -> Array:
    """Return sin(first + k step) in row k, by turning phases, which is much faster than sines."""
    phases = np.empty((count, len(first)), complex)
    phases[0], turn, done = np.exp(1j * first), np.exp(1j * step), 1
    while done < count:
        np.multiply(phases[: min(done, count - done)], turn, phases[done : 2 * done])
        turn, done = turn * turn, 2 * done
    return phases.imag


def real_space_basis(q: Array, r: Array) -> Array:
    """Return the (q, r) matrix that turns p(r) on evenly spaced distances into I(q)."""
    weights = distance_weights(r)
    basis = np.empty((len(r), len(q)))
    with np.errstate(divide="ignore", invalid="ignore"):
        for start in range(0, len(q), _BLOCK):
            block = q[start : start + _BLOCK]
            waves = stepped_sines(r[0] * block, (r[1] - r[0]) * block, len(r))
            np.multiply(waves, np.outer(weights / r, 1 / block), basis[:, start : start + _BLOCK])
    basis[r == 0] = weights[r == 0, None]
    basis[:, q == 0] = weights[:, None]
    return basis.T


def squared_gyration_radius(r: Array, p: Array) -> Array:
    """Return Rg squared of p(r), given in the last axis. Mixed contrasts can make it negative."""
    weights = distance_weights(r)
    return np.asarray(p @ (weights * r**2) / (2 * (p @ weights)))

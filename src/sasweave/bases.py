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
    return np.sinc(np.outer(q, r / np.pi)) * distance_weights(r)


def squared_gyration_radius(r: Array, p: Array) -> Array:
    """Return Rg squared of p(r), given in the last axis. Mixed contrasts can make it negative."""
    weights = distance_weights(r)
    return np.asarray(p @ (weights * r**2) / (2 * (p @ weights)))

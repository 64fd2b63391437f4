"""I(0) and Rg of a profile that has no p(r), as linear functions of its intensities."""

from __future__ import annotations

import numpy as np

from sasweave.curve_analysis.guinier_fit import Guinier
from sasweave.numerics.arrays import Array

_REACH = 2.0  # in q Rg
ACCURACY = 0.001  # of Rg, whatever the noise


def low_q_moments(q: Array, intensity: Array, sigma: Array, fit: Guinier) -> tuple[Array, Array]:
    """Return the (2, q) matrix that turns a profile into I(0) and I(0) Rg^2, and their doubt.

    Guinier's law, exp(-z) with z = (q Rg)^2 / 3, is off by about 1 % in Rg: far more than the
    noise of a profile that sums many frames. So it gets the factor a + b z + c (z^2 + 0.15 z^3),
    and is fitted up to q Rg = 2. The 0.15 is a sphere's, and serves other compact shapes to about
    0.2 %. The doubt is what a free cubic term would add beyond its own noise.
    """
    assert fit.rg is not None and fit.q_range is not None
    rows = np.flatnonzero((q >= fit.q_range[0]) & (q <= max(_REACH / fit.rg, fit.q_range[1])))
    z = (q[rows] * fit.rg) ** 2 / 3
    powers = np.array([z**0, z, z**2 + 0.15 * z**3, z**3])[: len(rows)]
    design = (powers * np.exp(-z) / sigma[rows]).T
    terms, triangle = np.linalg.qr(design)
    # Each orthonormal term's amount has unit noise, and this is what it adds to the two moments.
    effects = np.array([[1, 0], [fit.rg**2, -(fit.rg**2)]]) @ np.linalg.pinv(triangle)[:2]
    moments = np.zeros((2, len(q)))
    moments[:, rows] = effects[:, :3] @ terms[:, :3].T / sigma[rows]
    amount = terms[:, -1] @ (intensity[rows] / sigma[rows])
    return moments, effects[:, -1] * (amount - np.clip(amount, -1, 1)) * (len(rows) > 3)

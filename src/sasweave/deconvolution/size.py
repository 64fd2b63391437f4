"""I(0) and Rg of a profile that has no p(r), as linear functions of its intensities."""

from __future__ import annotations

import numpy as np

from sasweave.curve_analysis.guinier_fit import Guinier
from sasweave.numerics.arrays import Array

_REACH = 2.0  # in q Rg


def low_q_moments(q: Array, intensity: Array, sigma: Array, fit: Guinier) -> tuple[Array, Array]:
    """Return the (2, q) matrix that turns a profile into I(0) and I(0) Rg^2, and their doubt.

    Guinier's law is off by about 1 % in Rg, which is far more than the noise of a profile that
    sums many frames. So it is multiplied by a parabola in q^2, and fitted up to q Rg = 2. The
    doubt is what a cubic term would add.
    """
    assert fit.rg is not None and fit.q_range is not None
    rows = np.flatnonzero((q >= fit.q_range[0]) & (q <= max(_REACH / fit.rg, fit.q_range[1])))
    z = (q[rows] * fit.rg) ** 2 / 3
    design = np.vander(z, min(4, len(rows)), increasing=True) * (np.exp(-z) / sigma[rows])[:, None]
    terms, triangle = np.linalg.qr(design)
    # Each orthonormal term's amount has unit noise, and this is what it adds to the two moments.
    effects = np.array([[1, 0], [fit.rg**2, -(fit.rg**2)]]) @ np.linalg.pinv(triangle)[:2]
    moments = np.zeros((2, len(q)))
    moments[:, rows] = effects[:, :3] @ terms[:, :3].T / sigma[rows]
    amount = terms[:, -1] @ (intensity[rows] / sigma[rows])
    return moments, effects[:, -1] * amount * (len(rows) > 3)

"""I(0) and Rg of a profile that has no p(r), as linear functions of its intensities."""

from __future__ import annotations

import numpy as np

from sasweave.curve_analysis.guinier_fit import Guinier
from sasweave.numerics.arrays import Array


def low_q_moments(
    q: Array, sigma: Array, fit: Guinier, *, degree: int = 2, reach: float = 1.8
) -> Array | None:
    """Return the (2, q) matrix that turns a profile into I(0) and I(0) Rg^2."""
    if fit.rg is None or fit.q_range is None:
        return None
    rows = np.flatnonzero((q >= fit.q_range[0]) & (q <= fit.q_range[1] * reach / 1.3))
    z = (q[rows] * fit.rg) ** 2 / 3
    design = (
        np.vander(z, min(degree + 1, len(rows) - 1), increasing=True)
        * (np.exp(-z) / sigma[rows])[:, None]
    )
    a, b = np.linalg.pinv(design)[:2] / sigma[rows]
    moments = np.zeros((2, len(q)))
    moments[:, rows] = a, fit.rg**2 * (a - b)
    return moments

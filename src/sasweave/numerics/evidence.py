"""The evidence algebra of a linear problem with a quadratic penalty (MacKay, 1992).

Every function takes the eigenvalues `d` of the data's curvature measured in units of the
penalty's, in the last axis, and a penalty weight `alpha` that broadcasts against the other axes.
The same algebra sets the weight of a fit's priors, the smoothness of p(r) and the smoothing of a
deconvolution.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from sasweave.numerics.arrays import Array


def good_parameters(d: Array, alpha: ArrayLike) -> Array:
    """Return the number of penalised directions that the data determine: sum d / (d + alpha)."""
    return np.asarray((d / (d + np.asarray(alpha)[..., None])).sum(-1))


def occam_term(d: Array, alpha: ArrayLike) -> Array:
    """Return what complexity adds to minus twice the log evidence: sum ln(1 + d / alpha)."""
    return np.asarray(np.log1p(d / np.asarray(alpha)[..., None]).sum(-1))


def evidence_weights(minus_two_log_evidence: Array, axis: int | None = None) -> Array:
    """Return weights proportional to the evidence that sum to one along `axis`, or over all."""
    least = minus_two_log_evidence.min(axis, keepdims=True)
    weights = np.exp(-0.5 * (minus_two_log_evidence - least))
    return np.asarray(weights / weights.sum(axis, keepdims=True))

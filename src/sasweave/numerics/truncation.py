"""A Gaussian vector, given that none of its elements is negative."""

from __future__ import annotations

import math

import numpy as np

from sasweave.numerics.arrays import Array
from sasweave.numerics.residuals import normal_tail

_MOST_STEPS = 60


def keep_positive(
    mean: Array, spread: Array, rows: slice, *, least_log: float
) -> tuple[float, Array, Array]:
    """Approximate the Gaussian with covariance `spread @ spread.T` where `rows` are not negative.

    The element most at risk is truncated at zero and the result replaced by a Gaussian with the
    same moments, until each lies a standard deviation above zero (Mendell & Elston, 1974).

    Returns
    -------
    The log probability of the condition, and the mean and spread given that it holds. Once the
    log probability falls below `least_log` it is returned as minus infinity.
    """
    log_probability = 0.0
    for _ in range(_MOST_STEPS):
        sd = np.sqrt(np.einsum("ij,ij->i", spread[rows], spread[rows])) + 1e-300
        scores = mean[rows] / sd
        worst = scores.argmin()
        z = float(scores[worst])
        if z > 1:
            break
        log_density = -z * z / 2 - math.log(2 * math.pi) / 2
        if z > -20:
            shift = math.exp(log_density) / normal_tail(-z)
            variance = 1 - shift * (shift + z)
        else:  # the tail is as good as exponential
            shift, variance = -z - 1 / z, 1 / z**2
        log_probability += log_density - math.log(shift)
        if log_probability < least_log:
            return -math.inf, mean, spread
        direction = spread[rows][worst] / sd[worst]
        along = spread @ direction
        mean = mean + shift * along
        shrink = 1 - math.sqrt(variance)
        spread = spread - along[:, None] * (shrink * direction)
    return log_probability, mean, spread

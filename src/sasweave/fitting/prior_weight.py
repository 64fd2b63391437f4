"""Averaging a fit over alpha, the weight of its Gaussian priors."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sasweave.fitting.laplace import Laplace
from sasweave.fitting.options import AlphaGrid
from sasweave.fitting.problem import Objective
from sasweave.numerics.arrays import Array, Flags
from sasweave.numerics.evidence import evidence_weights

_BLOCK = 8  # values of alpha at a time
_NEGLIGIBLE = 16.0  # a rise in E, at which the weight is 3e-4 of the largest
# With few informed parameters the evidence hardly falls as alpha goes to 0, and the variance of an
# uninformed one diverges. So the range ends at most this far below the alpha that the data ask for.
# If they ask for none below 1, it ends half a decade down for each Gaussian parameter that they
# determine: data that say nothing leave the priors as they were stated.
_DEPTH, _DEPTH_PER_PARAMETER = math.log(100), math.log(10) / 2
_FLOOR = math.log(1e-16)


@dataclass(frozen=True, eq=False)
class Scan:
    """Fits at several values of alpha. Arrays are shaped (replicate, alpha, ...).

    Attributes
    ----------
    log_alpha
        Natural logarithms, common to the replicates.
    score
        Minus twice the log of each alpha's probability density, up to a constant.
    probability
        Each alpha's weight in averages.
    """

    log_alpha: Array
    x: Array
    covariance: Array
    good_parameters: Array
    chi2: Array
    converged: Flags
    score: Array
    probability: Array

    def mean(self, values: Array) -> Array:
        """Return the average over alpha of an array that is shaped like the scan's."""
        if len(self.log_alpha) == 1:
            return values[:, 0]
        return np.asarray(np.einsum("ba,ba...->b...", self.probability, values))

    def total_covariance(self) -> Array:
        """Return the mean covariance plus the covariance of the estimates between alphas."""
        if len(self.log_alpha) == 1:
            return self.covariance[:, 0]
        shifts = self.x - self.mean(self.x)[:, None]
        return self.mean(self.covariance + shifts[..., None] * shifts[..., None, :])


def _columns(fits: Laplace, converged: Flags, replicates: int) -> list[Any]:
    """Return the arrays of a `Scan`, up to its score, from fits in replicate-major order."""
    columns = (
        fits.x,
        fits.covariance,
        fits.good_parameters,
        fits.joint[:, 0, 0],
        converged,
        fits.minus_two_log_evidence,
    )
    return [c.reshape(replicates, -1, *c.shape[1:]) for c in columns]


def _fits(objective: Objective, start: Array, log_alpha: Array, *, chained: bool) -> list[Array]:
    count = len(log_alpha)
    of, alpha = np.arange(len(objective)).repeat(count), np.tile(np.exp(log_alpha), len(objective))
    minima = objective.minimise(
        start.repeat(count, axis=0), of, alpha, run_length=count if chained else 1, near=chained
    )
    return _columns(Laplace(objective, minima.x, of, alpha), minima.converged, len(objective))


def _scan(log_alpha: Array, columns: list[Any], density: Array) -> Scan:
    """Return the scan whose alphas have the weights `density` before the evidence."""
    x, covariance, good, chi2, converged, score = columns
    probability = evidence_weights(np.where(density > 0, score, np.inf), axis=1) * density
    probability /= probability.sum(1, keepdims=True)
    return Scan(log_alpha, x, covariance, good, chi2, converged, score, probability)


def fixed_scan(fits: Laplace, converged: Flags) -> Scan:
    """Return the scan of one value, from the minima already found there."""
    x, covariance, good, chi2, done, score = _columns(fits, converged, len(fits.x))
    log_alpha, certain = np.log(fits.alpha[:1]), np.ones(score.shape)
    return Scan(log_alpha, x, covariance, good, chi2, done, score, certain)


def grid_scan(objective: Objective, start: Array, grid: AlphaGrid) -> Scan:
    """Return Larsen's scan: afresh from `start` at each alpha, with a prior of 1 / alpha^2."""
    log_alpha = np.linspace(*grid.log10_range, grid.steps) * math.log(10)
    columns = _fits(objective, start, log_alpha, chained=False)
    columns[-1] = columns[-1] + 2 * log_alpha
    return _scan(log_alpha, columns, np.ones(grid.steps))


def capped_scan(objective: Objective, best: Array) -> Scan:
    """Return the scan over alpha <= 1, flat in log alpha, following the minima `best` down."""
    # The evidence falls at most count / 2 per unit of ln alpha, and a peak is sqrt(2 / count) wide.
    gaussian = objective.problem.unknowns.gaussian
    count = int(gaussian.sum())
    widest = min(0.5, math.sqrt(1 / count))
    log_alpha: Array = np.zeros(0)
    columns: list[Any] = []
    while True:
        growth = 1.4 ** np.arange(len(log_alpha) + _BLOCK - 1).clip(max=50)
        steps = np.minimum(growth * 0.3 / count, widest)
        extended = -np.concatenate([[0.0], np.cumsum(steps)])
        block = _fits(objective, best, extended[len(log_alpha) :], chained=True)
        columns = [np.concatenate(pair, 1) for pair in zip(columns, block, strict=False)] or block
        log_alpha, best = extended, block[0][:, -1]
        rise = columns[-1] - np.minimum.accumulate(columns[-1], axis=1)
        # For each possible end of the range, the largest alpha that is about as good as any so far.
        asked = log_alpha[(columns[-1][:, None] < (columns[-1] - rise)[..., None] + 1).argmax(2)]
        informed = (columns[2][:, :1].sum(2) - (len(gaussian) - count)).clip(0)
        depth = np.minimum(_DEPTH_PER_PARAMETER * informed - asked, _DEPTH)
        ends = (rise > _NEGLIGIBLE) | (log_alpha < np.maximum(asked - depth, _FLOOR))
        if ends.any(1).all():
            break
    last = ends.argmax(1)
    kept = last.max() + 1
    inside = steps[: kept - 1] * (np.arange(kept - 1) < last[:, None])
    trapezoid = np.pad(inside, ((0, 0), (0, 1))) + np.pad(inside, ((0, 0), (1, 0)))
    return _scan(log_alpha[:kept], [column[:, :kept] for column in columns], trapezoid)

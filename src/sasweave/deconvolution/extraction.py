"""One pass over the data: the misfit, and each component as the residuals show it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sasweave.deconvolution.frames import Frames
from sasweave.numerics.arrays import Array

_POINTS_IN_CACHE = 2**15


@dataclass(frozen=True, eq=False)
class Extraction:
    """Each component with the fitted others taken out of the data, and taken to be exact.

    Attributes
    ----------
    profiles, profile_sigma, concentrations, concentration_sigma
        Shaped (K, q) and (K, frame); NaN where masked points leave no measurement.
    chi2, chi2_per_q, chi2_per_frame
        Means of the squared residuals in units of each point's sigma.
    """

    profiles: Array
    profile_sigma: Array
    concentrations: Array
    concentration_sigma: Array
    chi2: float
    chi2_per_q: Array
    chi2_per_frame: Array


def extract(frames: Frames, profiles: Array, concentrations: Array) -> Extraction:
    """Project the residuals on each component, in blocks that stay in the processor's cache."""
    data = [frames.series.intensity, frames.series.sigma]
    columns, weights = [profiles, concentrations], [frames.q_weight, frames.frame_weight]
    order = -1 if data[0].strides[0] < data[0].strides[1] else 1
    intensity, sigma = data if order == 1 else (array.T for array in data)
    (left, right), (row_weight, column_weight) = columns[::order], weights[::order]
    filters = [(right * column_weight**2).T.copy(), (left * row_weight**2).T.copy()]
    squares = [part**2 for part in filters]
    shifts, variances = np.zeros((2, *filters[1].shape)), np.zeros((2, *filters[0].shape))
    (row_shift, row_variance), (column_shift, column_variance) = shifts, variances
    row_chi2, column_chi2 = np.zeros(len(intensity)), np.zeros(intensity.shape[1])
    ones = np.ones(max(intensity.shape))
    step = max(_POINTS_IN_CACHE // intensity.shape[1], 8)
    for rows in (slice(first, first + step) for first in range(0, len(intensity), step)):
        residual = left[:, rows].T @ right
        np.subtract(intensity[rows], residual, out=residual)
        variance = np.square(sigma[rows])
        if len(frames.masked[0]):
            residual, variance = np.nan_to_num(residual), np.nan_to_num(variance, nan=1e-300)
        row_shift[rows], row_variance[rows] = residual @ filters[0], variance @ squares[0]
        column_shift += residual.T @ filters[1][rows]
        column_variance += variance.T @ squares[1][rows]
        np.square(residual, out=residual)
        residual /= variance
        row_chi2[rows] = residual @ ones[: len(column_chi2)]
        column_chi2 += ones[: len(residual)] @ residual
    sums = [(*shifts, row_chi2), (*variances, column_chi2)][::order]
    parts = []
    for side, (shift, variance, chi2) in enumerate(sums):
        own, across = frames.masked[side], frames.masked[1 - side]
        power = (columns[1 - side] * weights[1 - side]) ** 2
        total = power.sum(axis=1, keepdims=True)
        seen = total - np.array([np.bincount(own, row[across], len(chi2)) for row in power])
        seen[seen <= 1e-9 * total] = np.nan
        points = power.shape[1] - np.bincount(own, minlength=len(chi2))
        mean = chi2 / np.where(points, points, np.nan)
        parts.append((columns[side] + shift.T / seen, np.sqrt(variance.T) / seen, mean))
    chi2 = row_chi2.sum() / (intensity.size - len(frames.masked[0]))
    return Extraction(*parts[0][:2], *parts[1][:2], float(chi2), parts[0][2], parts[1][2])

"""Whether a curve's error bars are right, judged without a model of the particle.

It follows Larsen & Pedersen (2021), J. Appl. Cryst. 54, 1281, and adds checks that keep a misfit
from passing as an error factor.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from sasweave.curve_analysis.transform import (
    BLUNT,
    Solution,
    best_of,
    is_smooth,
    largest_dmax,
    search,
)
from sasweave.data import Curve
from sasweave.numerics.arrays import Array, Indices
from sasweave.numerics.residuals import Runs, chi2_score, normal_tail, runs

FEWEST_POINTS = 10
SIGNIFICANCE = 0.003
"""The two-tailed probability of chi2 below which the error factor is significant."""

LEAST_FACTOR = 1e-3
_NOISELESS = 0.03  # error factor
_SHORT = 150  # points
_FEWEST_FREE = 8  # degrees of freedom


@dataclass(frozen=True)
class ErrorAssessment:
    """What a model-free description of a curve says about its errors and its information.

    Attributes
    ----------
    factor
        The scatter of the points in units of their errors: sqrt(chi2 / (points - good parameters)).
    probability, significant
        The two-tailed probability of that chi2 for right errors, and whether it is below 0.003.
    reliable
        False where the description itself fails, so that `factor` is not a measure of the errors
        and `good_parameters` may not be one of the information.
    correction
        What to multiply the errors by: `factor` if it is significant and reliable, otherwise 1.
        It is never below 1 for a deconvolved profile.
    reason
        The verdict and its grounds, as a sentence.
    good_parameters
        How many parameters the curve determines, the background among them.
    shannon_channels
        dmax (q_max - q_min) / pi, for a rough dmax, and at most the number of points.
    outliers
        Rows of the curve, counted from 0, that lie far off and were left out of the above.
    runs
        Tests of the residuals' signs, which do not depend on the error bars.
    """

    factor: float
    probability: float
    significant: bool
    reliable: bool
    correction: float
    reason: str
    good_parameters: float
    shannon_channels: float
    outliers: tuple[int, ...] = ()
    runs: Runs | None = None

    def rescaled(self, curve: Curve) -> Curve:
        """Return `curve` with its errors multiplied by `correction`."""
        source = curve.source and replace(curve.source, notes=(*curve.source.notes, self.reason))
        return replace(curve, sigma=curve.errors() * self.correction, source=source)


def assess_errors(curve: Curve) -> ErrorAssessment:
    """Assess a curve's error bars and information content by an indirect Fourier transform.

    Masked points are left out, and resolution is taken into account.
    """
    points = len(curve.errors()[used_rows(curve)])
    if points < FEWEST_POINTS:
        return _too_short(points)
    return assess_and_search(curve)[0]


def used_rows(curve: Curve) -> Indices:
    """Return the rows that are not masked."""
    return np.arange(len(curve)) if curve.masked is None else np.flatnonzero(~curve.masked)


def assess_and_search(curve: Curve) -> tuple[ErrorAssessment, list[Solution]]:
    """Return the assessment, and the search over dmax (without the outliers) behind it."""
    rows = used_rows(curve)
    outliers: list[int] = []
    allowed = 2 + len(rows) // 100
    while True:
        solutions = search(curve.select(rows), LEAST_FACTOR)
        best = _most_flexible(best_of(solutions))
        residuals, hat = best.residuals(), best.hat_root()
        found = _outliers(best.design.curve.q, residuals, hat)
        if not found.size or is_smooth(residuals) or len(outliers) + len(found) > allowed:
            break
        outliers += rows[found].tolist()
        rows = np.delete(rows, found)

    q, good = best.design.curve.q, best.good_parameters
    order = np.argsort(q, kind="stable")
    chi2, freedom = float(residuals @ residuals), max(len(q) - good, 1)
    factor = math.sqrt(chi2 / freedom)
    probability = 2 * normal_tail(abs(chi2_score(chi2, freedom)))
    significant = probability < SIGNIFICANCE
    failure = _failure(best, residuals, hat, order, significant=significant)
    correction = 1.0
    if failure:
        reason = f"The errors are kept as given, because {failure}."
    elif not significant:
        reason = f"The errors agree with the scatter of the points (factor {factor:.2f})."
    elif curve.deconvolved and factor < 1:
        reason = "The errors are kept as given: those of a deconvolved profile are never reduced."
    else:
        correction = factor
        reason = f"The errors must be multiplied by {factor:.3g} to match the points' scatter."
    assessment = ErrorAssessment(
        factor=factor,
        probability=probability,
        significant=significant,
        reliable=not failure,
        correction=correction,
        reason=reason,
        good_parameters=good,
        shannon_channels=min(best.dmax * float(np.ptp(q)) / np.pi, float(len(q))),
        outliers=tuple(sorted(outliers)),
        runs=runs(residuals[order]),
    )
    return assessment, solutions


def _most_flexible(best: Solution) -> Solution:
    """Try the prior of thin shells too on a short curve, where their fringes can pass for noise."""
    if len(best.design.curve) > _SHORT or best.dmax > 40 * best.design.channel:
        return best
    sizes = best.dmax * np.geomspace(0.55, 1, 6)
    return best_of([best, *(best.design.solve(dmax, BLUNT) for dmax in sizes.tolist())])


def _too_short(points: int) -> ErrorAssessment:
    reason = f"The errors are kept as given, because {points} points are too few to assess them."
    return ErrorAssessment(1.0, 1.0, False, False, 1.0, reason, float(points), float(points))


def _outliers(q: Array, residuals: Array, hat: Array) -> Indices:
    """Return points so far off that one curve in a thousand has such a point by chance."""
    leverage = np.einsum("ij,ij->i", hat, hat)
    size = np.abs(residuals) / np.sqrt(np.maximum(1 - leverage, 0.05))
    freedom = len(q) - leverage.sum()
    z = NormalDist().inv_cdf(1 - 0.0005 / len(q))
    if freedom < 2 * _FEWEST_FREE or size.max() < 0.7 * z * math.sqrt(size @ size / len(q)):
        return np.zeros(0, np.int64)
    # The scale is local, so that errors which are too small in one region make no outliers.
    order, found = np.argsort(q), []
    size, typical = size[order], np.median(size)
    for point in np.argsort(-size)[: 3 + len(q) // 100]:
        near = size[max(point - 20, 0) : point + 21]
        scale = max(typical, np.median(near)) / 0.6745
        beside = size[max(point - 2, 0) : point + 3]
        if size[point] > z * (1 + z**2 / (2 * freedom)) * scale and size[point] == beside.max():
            found.append(order[point])
    return np.array(found, np.int64)


def _failure(
    best: Solution, residuals: Array, hat: Array, order: Indices, *, significant: bool
) -> str | None:
    """Return how the model-free description fails, if it does."""
    curve = best.design.curve
    points, good = len(curve), best.good_parameters
    if points - good < max(_FEWEST_FREE, 0.25 * points):
        return f"describing the curve takes {good:.0f} parameters, too many for {points} points"
    factor = math.sqrt(residuals @ residuals / (points - good))
    if factor < _NOISELESS:
        return "the curve has next to no noise, as if it were calculated or smoothed"
    # Merged settings that disagree alternate when sorted by q, and run in the order of the file.
    orders = [order] if np.all(np.diff(order) == 1) else [order, np.arange(points)]
    for rows in orders:
        root, sorted_residuals = hat[rows], residuals[rows]
        expected = -np.einsum("ij,ij->", root[1:], root[:-1]) / (points - good)
        correlation = sorted_residuals[1:] @ sorted_residuals[:-1] / (residuals @ residuals)
        excess = abs(correlation - expected)
        # A weak correlation cannot be why the errors are off by a large factor.
        if excess * math.sqrt(points - good) > 3 and (excess > 0.3 or 0.5 < factor < 2):
            return (
                f"neighbouring residuals of the model-free fit are correlated ({correlation:+.2f}),"
                " as for a misfit or for smoothed or interpolated data"
            )
    if not significant:
        return None
    if factor > 1:
        # Fringes too fine for the points or for the fit look like noise as high as the signal.
        signal = np.quantile(np.abs(curve.intensity) / curve.errors(), 0.95)
        if best.dmax >= largest_dmax(curve) or good > points / 2 or factor > 0.3 * signal > 1:
            return "the curve may have more Shannon channels than its points can resolve"

    starts = np.arange(blocks := min(max(points // 25, 3), 6)) * points // blocks
    chi2 = np.add.reduceat(residuals[order] ** 2, starts)
    freedom = np.add.reduceat(1 - np.einsum("ij,ij->i", hat, hat)[order], starts)
    variance = np.maximum(chi2 / freedom, 1e-300)
    bartlett = freedom @ np.log(chi2.sum() / freedom.sum() / variance)
    low, high = np.sqrt([variance.min(), variance.max()])
    # Where all regions are further from 1 than from each other, one factor beats none.
    if high / low > max(1.6, low, 1 / high) and chi2_score(bartlett, blocks - 1) > 3:
        return f"no single factor suits them: it varies with q from {low:.2g} to {high:.2g}"
    return None

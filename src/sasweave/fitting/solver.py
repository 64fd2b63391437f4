"""The whole estimation, for one set of data or for a batch of replicates alike."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from sasweave.errors import InputError
from sasweave.findings import Progress
from sasweave.fitting import intervals
from sasweave.fitting.laplace import Laplace, diagonal
from sasweave.fitting.options import AlphaGrid, FitOptions
from sasweave.fitting.prior_weight import Scan, capped_scan, fixed_scan, grid_scan
from sasweave.fitting.problem import Objective, Problem
from sasweave.fitting.search import Found, search
from sasweave.fitting.starts import first_start
from sasweave.fitting.weighting import Weighting, weigh
from sasweave.numerics.arrays import Array, Flags, Indices
from sasweave.numerics.residuals import SIGNIFICANT, chi2_score

_RIVAL_RISE = 6.0  # of the objective: a probability density 20 times lower
_DISTINCT = 2.0  # standard deviations between two minima, in some parameter
_TIE = 0.01


class NotFiniteError(InputError):
    """The model gave no finite curve at any start."""


@dataclass(frozen=True, eq=False)
class Rivals:
    """Other minima that are nearly as good: each one's replicate, and its rise in the objective."""

    of: Indices
    x: Array
    sd: Array
    rise: Array


@dataclass(frozen=True, eq=False)
class Solution:
    """Estimates for each replicate, in the coordinates of `Unknowns`.

    Attributes
    ----------
    objective, weighting
        With the final grids, error factors and weights.
    found, scan, rivals
        The search for minima, the average over alpha, and the other minima.
    typical
        The fit at the median of alpha.
    x, covariance
        Averaged over alpha. The covariance includes `widening`.
    intervals, profiled
        Shaped (replicate, parameter, level, side), for 68 % and 95 %; and which of them come from
        a profile.
    chi2, good_parameters
        Shaped (replicate, dataset). chi2 is unweighted, at `x`.
    widening
        The factor on standard deviations for a chi2 that is too high, or 1.
    """

    objective: Objective
    weighting: Weighting
    found: Found
    scan: Scan
    rivals: Rivals
    typical: Laplace
    x: Array
    covariance: Array
    intervals: Array
    profiled: Flags
    chi2: Array
    good_parameters: Array
    widening: Array
    converged: Flags

    @property
    def log10_alpha(self) -> Array:
        """The mean of log10 alpha."""
        return np.asarray(self.scan.probability @ self.scan.log_alpha / np.log(10))


def solve(
    problem: Problem, y: Array, sigma: Array, options: FitOptions, progress: Progress | None = None
) -> Solution:
    """Fit each row of `y`, whose errors are the same row of `sigma`, or its only row."""
    sigma = np.broadcast_to(sigma, y.shape) if len(sigma) < len(y) else sigma
    weighting = weigh(problem, y, sigma, options)
    with np.errstate(all="ignore"):  # far starts overflow; their scores are infinite
        weighting, found = _minima(problem, y, sigma, weighting, options, progress)
        objective, problem = found.objective, found.objective.problem
        scan, typical = _average(found, options)
        x = scan.mean(scan.x)
        chi2 = objective.chi2(x, typical.of)
        if len(scan.log_alpha) > 1 and options.alpha is None:
            # The mean of points along a curved valley can lie off it.
            astray = (chi2 * objective.weights).sum(1) > scan.mean(scan.chi2) + 1
            x[astray] = typical.x[astray]
            chi2[astray] = objective.chi2(x[astray], typical.of[astray])
        good = scan.mean(scan.good_parameters)
        widening = np.ones(len(y))
        if options.errors == "auto":
            total, freedom = chi2.sum(1), np.maximum(problem.points.sum() - good.sum(1), 1)
            high = chi2_score(total, freedom) > SIGNIFICANT
            widening[high] = np.sqrt(total / freedom)[high]
        rivals = _rivals(found, typical, widening)
        if progress:
            progress("Checking the intervals", 0, 0)
        half_widths = intervals.half_widths(scan, x) * widening[:, None, None]
        ends, profiled = _intervals(x, half_widths, typical, rivals, options)
    covariance = scan.total_covariance() * widening[:, None, None] ** 2
    converged = scan.mean(scan.converged.astype(float)) > 0.95
    return Solution(
        objective, weighting, found, scan, rivals, typical, x, covariance, ends, profiled,
        chi2, good, widening, converged,
    )  # fmt: skip


def _minima(
    problem: Problem,
    y: Array,
    sigma: Array,
    weighting: Weighting,
    options: FitOptions,
    progress: Progress | None,
) -> tuple[Weighting, Found]:
    """Return the minima, and the error factors after fitting those that are to be fitted."""
    alpha, everyone = options.first_alpha, np.arange(len(y))
    if isinstance(options.alpha, AlphaGrid):
        options = replace(options, starts=1)
    datasets = problem.datasets.values()
    fitted = [(j, dataset) for j, dataset in enumerate(datasets) if dataset.error_factor == "fit"]
    start = None
    for _ in range(30):
        scaled = sigma * weighting.factors.repeat(problem.points, axis=1)
        objective = Objective(problem, y, scaled, weighting.weights)
        if start is None or not fitted:
            found = search(objective, alpha, options, progress)
        else:
            found = search(objective, alpha, replace(options, starts=1), start=start)
        if not np.isfinite(found.score[:, 0]).all():
            raise NotFiniteError(_why_not_finite(found.objective, alpha))
        if not fitted:
            break
        problem, start = found.objective.problem, found.x[:, 0]
        fit = Laplace(found.objective, start, everyone, np.full(len(y), alpha))
        freedom = np.maximum(problem.points - fit.good_parameters, 1)
        wanted = weighting.factors * np.sqrt(fit.objective.chi2(start, everyone) / freedom)
        factors = weighting.factors.copy()
        for j, dataset in fitted:
            # The errors of a deconvolved profile exceed its noise, and are never reduced.
            factors[:, j] = wanted[:, j].clip(1.0 if dataset.curve.deconvolved else 1e-6)
        if abs(factors / weighting.factors - 1).max() < 1e-4:
            fitted = []  # one more search, with the final factors
        weighting = replace(weighting, factors=factors)
    return weighting, found


def _why_not_finite(objective: Objective, alpha: float) -> str:
    problem = objective.problem
    curves, jacobian = problem.system.jacobians(first_start(objective, alpha)[:1])
    bad = ~np.isfinite(curves[0] + jacobian[0].sum(0))
    names = [
        name for name, span in zip(problem.datasets, problem.spans, strict=True) if bad[span].any()
    ]
    return (
        f"the model of '{(names or list(problem.datasets))[0]}' is not finite at the start. Look "
        "for a division by zero, such as a size or a total contrast of 0, and give other starts"
    )


def _average(found: Found, options: FitOptions) -> tuple[Scan, Laplace]:
    """Return the scan over alpha, and the fit at its median."""
    objective, best = found.objective, found.x[:, 0]
    everyone, alpha = np.arange(len(best)), options.first_alpha
    if not (
        isinstance(options.alpha, AlphaGrid | None) and objective.problem.unknowns.gaussian.any()
    ):
        fit = Laplace(objective, best, everyone, np.full(len(best), alpha))
        return fixed_scan(fit, found.converged[:, 0]), fit
    if isinstance(options.alpha, AlphaGrid):
        scan = grid_scan(objective, first_start(objective, alpha), options.alpha)
    else:
        scan = capped_scan(objective, best)
    middle = (scan.probability.cumsum(1) >= 0.5).argmax(1)
    return scan, Laplace(
        objective, scan.x[everyone, middle], everyone, np.exp(scan.log_alpha[middle])
    )


def _rivals(found: Found, typical: Laplace, widening: Array) -> Rivals:
    """Return the other minima that are nearly as low, physical, and outside the best's spread."""
    rise = (found.score - found.score[:, :1]) / widening[:, None] ** 2
    of, rank = (rise[:, 1:] < _RIVAL_RISE).nonzero()
    x, rise = found.x[of, rank + 1], rise[of, rank + 1]
    if not len(of):
        return Rivals(of, x, x, rise)
    problem, best = found.objective.problem, found.x[of, 0]
    covariance = Laplace(found.objective, x, of, typical.alpha[of]).covariance
    sd, own = np.sqrt(diagonal(covariance)), np.sqrt(diagonal(typical.covariance))[of]
    # Points along a flat valley tie exactly, and there the wider of two spreads is the telling one.
    spread = np.where(abs(rise[:, None]) < _TIE, np.maximum(sd, own), np.minimum(sd, own))
    apart = (abs(x - best) > _DISTINCT * spread * widening[of, None]).any(1)
    keep = apart & (problem.ordered(x) | ~problem.ordered(best))
    return Rivals(of[keep], x[keep], (sd * widening[of, None])[keep], rise[keep])


def _intervals(
    x: Array, half_widths: Array, typical: Laplace, rivals: Rivals, options: FitOptions
) -> tuple[Array, Flags]:
    unknowns = typical.objective.problem.unknowns
    ends, profiled = intervals.around(x, half_widths), np.zeros(x.shape, bool)
    if options.intervals == "auto":
        # Weights, the average over alpha and widening all change how far the objective may rise.
        heights = half_widths / typical.sd[..., None]
        profiled = intervals.gaussian_fails(typical, heights[..., 1])
        if profiled.any():
            ends[profiled] = intervals.profile(typical, profiled, heights)
            # The profiles are those of one alpha, and the values are means over all.
            ends[..., 0], ends[..., 1] = (
                np.minimum(ends[..., 0], x[..., None]),
                np.maximum(ends[..., 1], x[..., None]),
            )
        if len(rivals.of):
            reach = intervals.rival_reach(rivals.x, rivals.sd, rivals.rise, intervals.LEVELS)
            np.fmin.at(ends[..., 0], rivals.of, reach[..., 0])
            np.fmax.at(ends[..., 1], rivals.of, reach[..., 1])
    return ends.clip(unknowns.lower[:, None, None], unknowns.upper[:, None, None]), profiled

"""The probability of the data under a model, by which models are compared."""

from __future__ import annotations

import math

import numpy as np

from sasweave.fitting.laplace import Laplace
from sasweave.fitting.solver import Solution

# An omitted scale or background has no stated range. These stand in, alike for every model.
_SCALE_RANGE = math.log(1e12)  # flat in the logarithm
_BACKGROUND_RANGE = 2.0  # times the largest intensity


def _mass(low: float, high: float, mean: float, sd: float) -> float:
    """Return a Gaussian's probability from `low` to `high`."""
    unit = math.sqrt(2) * sd
    return (math.erf((high - mean) / unit) - math.erf((low - mean) / unit)) / 2 or 1e-300


def log_evidence(solution: Solution, alpha: float) -> float:
    """Return Laplace's estimate of the first replicate's log evidence at `alpha`.

    It is NaN if a parameter other than a scale or background has an open range and no prior.
    """
    objective, fit = solution.objective, solution.typical
    unknowns = objective.problem.unknowns
    if fit.alpha[0] != alpha:
        fit = Laplace(objective, solution.found.x[:1, 0], fit.of[:1], np.array([alpha]))
    total = -0.5 * fit.least[0]
    total -= 0.5 * np.linalg.slogdet(fit.curvature[0])[1] + np.log(objective.sigma[0]).sum()
    total += 0.5 * math.log(2 * math.pi) * (len(unknowns) - objective.y.shape[1])
    columns = [
        fit.x[0],
        fit.sd[0],
        unknowns.mean,
        unknowns.precision,
        unknowns.lower,
        unknowns.upper,
    ]
    for linear, (x, error, mean, precision, low, high) in zip(
        unknowns.linear.tolist(), np.array(columns).T.tolist(), strict=True
    ):
        if precision:
            width = (alpha * precision) ** -0.5
            volume = math.sqrt(2 * math.pi) * width * _mass(low, high, mean, width)
        elif high - low < math.inf:
            volume = high - low
        elif not linear:
            return math.nan
        elif low == 0:
            volume = _SCALE_RANGE * max(x, error)
        else:
            volume = _BACKGROUND_RANGE * abs(objective.y[0]).max()
        total += math.log(_mass(low, high, x, error) / volume)
    rivals = solution.rivals.rise[solution.rivals.of == 0]
    return float(total + math.log1p(np.exp(-0.5 * rivals).sum()))

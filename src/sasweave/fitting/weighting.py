"""Each dataset's error factor and weight, as far as they are known before fitting."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from sasweave.fitting.options import FitOptions
from sasweave.fitting.problem import Problem
from sasweave.numerics.arrays import Array

if TYPE_CHECKING:
    from sasweave.curve_analysis import ErrorAssessment


@dataclass(frozen=True, eq=False)
class Weighting:
    """Factors on sigma and weights, shaped (replicate, dataset), and the assessments behind them.

    An assessment is None where none was needed.
    """

    factors: Array
    weights: Array
    assessments: list[list[ErrorAssessment | None]]


def weigh(problem: Problem, y: Array, sigma: Array, options: FitOptions) -> Weighting:
    """Return the error factors and weights of replicates, from the curves alone."""
    datasets = list(problem.datasets.values())
    given = [1.0 if d.error_factor in (None, "fit") else d.error_factor for d in datasets]
    factors = np.full((len(y), len(datasets)), given, float)
    information = np.ones(factors.shape)
    assessments: list[list[ErrorAssessment | None]] = [[None] * len(datasets) for _ in y]
    for j, (dataset, span) in enumerate(zip(datasets, problem.spans, strict=True)):
        rescale = options.errors == "auto" and dataset.error_factor in (None, "fit")
        if not (rescale or options.weights == "information"):
            continue
        from sasweave.curve_analysis import assess_errors

        for b, (intensity, errors) in enumerate(zip(y[:, span], sigma[:, span], strict=True)):
            found = assess_errors(replace(dataset.used, intensity=intensity, sigma=errors))
            assessments[b][j] = found
            if options.weights == "information":
                information[b, j] = (
                    found.good_parameters if found.reliable else found.shannon_channels
                )
            if rescale:
                factors[b, j] = found.correction
    weights = np.full(factors.shape, [dataset.weight for dataset in datasets], float)
    if options.weights != "points":
        # Scaled to keep sum w M = sum M, or the priors would gain weight against the data.
        share = information / information.sum(1, keepdims=True)
        weights *= share * problem.points.sum() / problem.points
    return Weighting(factors, weights, assessments)

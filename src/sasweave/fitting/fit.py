"""Fitting one model to several curves."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from sasweave.findings import Progress
from sasweave.fitting import diagnostics, estimates, misfit
from sasweave.fitting.assumptions import assumptions
from sasweave.fitting.beam import clear_of_beam
from sasweave.fitting.dataset import Dataset
from sasweave.fitting.model_evidence import log_evidence
from sasweave.fitting.options import AlphaGrid, Errors, FitOptions, Intervals, Sampling, Weights
from sasweave.fitting.problem import announce_compilation, pose
from sasweave.fitting.result import DatasetFit, EvidenceCurve, FitResult, Rival
from sasweave.fitting.solver import Solution, solve
from sasweave.numerics.expressions import Value


def fit(
    datasets: Mapping[str, Dataset],
    *,
    alpha: float | AlphaGrid | None = None,
    weights: Weights = "points",
    errors: Errors = "auto",
    starts: int | Literal["auto"] = "auto",
    intervals: Intervals = "auto",
    derived: Mapping[str, Value] | None = None,
    posterior: Sampling | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> FitResult:
    """Fit several curves at once, by minimising ``sum_j w_j chi2_j + alpha S``.

    S is the sum of the parameters' squared distances from their Gaussian priors, in prior widths.

    Parameters
    ----------
    datasets
        The curves with their models, by name.
    alpha
        The weight of the priors. By default results are averaged over alpha <= 1, so the data may
        loosen the priors but never tighten them. A number fixes it.
    weights
        ``"points"`` is w = 1, ``"reduced"`` is 1 / points and ``"information"`` is good parameters
        / points. A dataset's own weight multiplies these.
    errors
        ``"auto"`` rescales a curve's errors where a model-free test finds them wrong, and widens
        the intervals if chi2 is still too high. ``"as_given"`` does neither.
    starts
        The number of starts: yours, then draws from the priors. By default more are added while
        the best fit is poor or rarely found.
    intervals
        ``"auto"`` checks the Gaussian approximation and follows the profile of each parameter for
        which it fails. ``"gaussian"`` skips both.
    derived
        Expressions of the parameters to report with errors, by name.
    posterior
        How to sample the posterior, if that is wanted. See `sample`.
    seed
        Of the starts and the sampler.
    progress
        Called now and then with what is being done.

    Raises
    ------
    InputError
        If the datasets or settings cannot be used.
    """
    options = FitOptions(
        alpha=alpha, weights=weights, errors=errors, starts=starts, intervals=intervals, seed=seed
    )
    for again in (False, True):
        problem = pose(datasets, cut_priors=isinstance(alpha, AlphaGrid))
        quantities = estimates.derived_quantities(problem, derived or {})
        announce_compilation(progress)
        solution = solve(problem, *problem.measured(), options, progress)
        with np.errstate(all="ignore"):
            result = _result(datasets, solution, quantities, options)
        if again:
            break
        cleared = clear_of_beam(solution.objective.problem, solution.x[0], result.datasets)
        if not cleared:
            break
        datasets = {**datasets, **cleared}
    reported = {*result.parameters, *result.derived}
    if unused := tuple(diagnostics.unused(name for name in derived or () if name not in reported)):
        result = replace(result, findings=result.findings + unused)
    if posterior is None:
        return result
    from sasweave.fitting.posterior import with_posterior

    return with_posterior(result, solution, quantities, posterior, options, progress)


def sample(
    datasets: Mapping[str, Dataset], *, effective_samples: int = 1000, **options: Any
) -> FitResult:
    """Fit, then sample the posterior of the parameters and alpha.

    The result's intervals come from the draws, which are in its `posterior`. `options` are those
    of `fit`.
    """
    return fit(datasets, posterior=Sampling(effective_samples=effective_samples), **options)


def _result(
    datasets: Mapping[str, Dataset],
    solution: Solution,
    quantities: Mapping[str, Value],
    options: FitOptions,
) -> FitResult:
    unknowns, scan = solution.objective.problem.unknowns, solution.scan
    covariance = estimates.natural_covariance(solution)[0]
    parameters = estimates.parameter_estimates(solution, covariance)
    fits, widening = _dataset_fits(solution), float(solution.widening[0])
    rivals = tuple(
        Rival(dict(zip(unknowns.names, unknowns.natural(x).tolist(), strict=True)), float(rise))
        for x, rise in zip(solution.rivals.x, solution.rivals.rise, strict=True)
    )
    chi2, good = sum(f.chi2 for f in fits.values()), sum(f.good_parameters for f in fits.values())
    sources = (dataset.curve.source for dataset in datasets.values() if dataset.weight)
    return FitResult(
        findings=(
            *diagnostics.search_findings(solution, parameters, rivals),
            *diagnostics.unphysical(solution),
            *misfit.conflicts(solution.typical),
            *misfit.misfits(fits, widening),
            *diagnostics.degeneracies(solution),
            *diagnostics.prior_findings(solution, parameters),
            *(finding for source in sources if source for finding in source.findings),
        ),
        assumptions=assumptions(datasets, solution, parameters, options),
        parameters=parameters,
        derived=estimates.derived_estimates(solution, quantities),
        covariance=covariance,
        datasets=fits,
        chi2=chi2,
        reduced_chi2=_reduced(chi2, sum(f.points for f in fits.values()), good),
        good_parameters=good,
        log10_alpha=float(solution.log10_alpha[0]),
        evidence=EvidenceCurve(scan.log_alpha / np.log(10), scan.score[0], scan.probability[0]),
        log_evidence=log_evidence(solution, options.first_alpha),
        widening=widening,
        converged=bool(solution.converged[0]),
        starts=int(solution.found.starts[0]),
        rivals=rivals,
    )


def _reduced(chi2: float, points: int, good: float) -> float:
    return chi2 / (points - good) if points - good > 0.01 else np.nan


def _dataset_fits(solution: Solution) -> dict[str, DatasetFit]:
    objective, x = solution.objective, solution.x[0]
    problem, unknowns = objective.problem, objective.problem.unknowns
    expected = np.where(unknowns.gaussian, unknowns.mean, unknowns.start)
    fitted, prior = problem.system.curves(np.array([x, np.where(unknowns.automatic, x, expected)]))
    numbers = solution.chi2, solution.good_parameters, objective.weights, solution.weighting.factors
    fits = {}
    for (name, dataset), span, (chi2, good, weight, factor) in zip(
        problem.datasets.items(), problem.spans, np.array(numbers)[:, 0].T.tolist(), strict=True
    ):
        curve = (
            dataset.used if factor == 1 else replace(dataset.used, sigma=objective.sigma[0, span])
        )
        reduced = _reduced(chi2, len(curve), good)
        fits[name] = DatasetFit(
            curve, fitted[span], prior[span], len(curve), chi2, reduced, good, weight, factor
        )
    return fits

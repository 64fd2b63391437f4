"""The sentences in which a fit states what it assumed."""

from __future__ import annotations

from collections.abc import Mapping

from sasweave.fitting.dataset import Dataset
from sasweave.fitting.options import AlphaGrid, FitOptions
from sasweave.fitting.result import Estimate
from sasweave.fitting.solver import Solution

_WEIGHTS = {
    "points": "Every point counts by its error alone, times any weight given to its curve.",
    "reduced": "Each curve counts equally: weights are 1 / points, scaled to a mean of 1 a point.",
    "information": "Weights are good parameters / points, scaled to a mean of 1 a point.",
}


def assumptions(
    datasets: Mapping[str, Dataset],
    solution: Solution,
    estimates: Mapping[str, Estimate],
    options: FitOptions,
) -> dict[str, tuple[str, ...]]:
    """Return a fit's assumptions under headings."""
    fitted = list(solution.objective.problem.datasets)
    stated = {
        f"Dataset {name}": (
            _dataset(name, dataset, fitted.index(name), solution, options)
            if dataset.weight
            else ("Left out, since its weight is 0.",)
        )
        for name, dataset in datasets.items()
    }
    stated["Priors"] = tuple(
        f"{name}: {e.prior}" + _limits(e) for name, e in estimates.items() if e.prior
    )
    found = solution.found
    method = [
        _alpha(solution, options),
        _WEIGHTS[options.weights],
        f"{found.hits[0]} of {found.starts[0]} starts led to this minimum (seed {options.seed}).",
        "Intervals are Gaussian and were not checked."
        if options.intervals == "gaussian"
        else "Intervals are Gaussian where that was checked to hold, and elsewhere from profiles.",
    ]
    if solution.widening[0] > 1:
        method.append(f"Errors were widened {solution.widening[0]:.3g} times: chi2 is too high.")
    stated["Fit"] = tuple(method)
    return stated


def _limits(estimate: Estimate) -> str:
    prior = estimate.prior
    if prior is None or prior.kind == "uniform" or prior.max == -prior.min == float("inf"):
        return "."
    return f", cut to {prior.min:.6g} to {prior.max:.6g}."


def _alpha(solution: Solution, options: FitOptions) -> str:
    if not solution.objective.problem.unknowns.gaussian.any():
        return "No prior is Gaussian, so the prior weight alpha plays no part."
    if isinstance(options.alpha, AlphaGrid):
        low, high = options.alpha.log10_range
        return (
            f"Results are averaged over {options.alpha.steps} values of log10 alpha from {low:g} "
            f"to {high:g} by Larsen's rule, which lets the data tighten the priors."
        )
    if options.alpha is None:
        return "Results are averaged over alpha <= 1: data may loosen priors, never tighten them."
    return f"The prior weight alpha is fixed at {options.alpha:g}."


def _dataset(
    name: str, dataset: Dataset, j: int, solution: Solution, options: FitOptions
) -> tuple[str, ...]:
    source, assessment = dataset.curve.source, solution.weighting.assessments[0][j]
    factor = solution.weighting.factors[0, j]
    sentences = [*(source.statements() if source else ())]
    if masked := len(dataset.curve) - len(dataset.used):
        sentences.append(f"{masked} masked points were left out.")
    sentences += [dataset.model.describe(), dataset.describe_resolution()]
    slots = solution.objective.problem.unknowns.slots[name]
    fixed = [
        f"{s.path} = {s.value:g} {s.unit}".rstrip()
        for s in slots
        if isinstance(s.value, int | float)
    ]
    if fixed:
        sentences.append(f"Fixed: {', '.join(fixed)}.")
    if dataset.error_factor is not None:
        origin = "fitted" if dataset.error_factor == "fit" else "given"
        sentences.append(f"Errors were multiplied by the {origin} factor {factor:.4g}.")
    else:
        used = (
            "Errors were used as given."
            if factor == 1
            else f"Errors were multiplied by {factor:.4g}."
        )
        sentences.append(
            f"{used} {assessment.reason}" if assessment and options.errors == "auto" else used
        )
    if assessment and options.weights == "information":
        sentences.append(
            f"Its information is {assessment.good_parameters:.3g} good parameters."
            if assessment.reliable
            else f"Its information is {assessment.shannon_channels:.3g} Shannon channels, since no "
            "p(r) describes the curve."
        )
    return (*sentences, f"Its weight is {solution.weighting.weights[0, j]:.4g}.")

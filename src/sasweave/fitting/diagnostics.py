"""Findings about the parameters: what the priors and bounds decide, and what nothing does."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from sasweave.findings import Finding
from sasweave.fitting.result import Estimate, Rival
from sasweave.fitting.solver import Solution
from sasweave.numerics.expressions import Expression, evaluate
from sasweave.parameters import Parameter

_FAR_FROM_PRIOR = 3.5  # prior widths
_DOMINATED = 0.8  # share of a parameter's precision that is the priors' own


def _listed(items: Iterable[str]) -> str:
    listed = list(items)
    return ", ".join(listed[:12]) + (f" and {len(listed) - 12} more" if len(listed) > 12 else "")


def prior_findings(solution: Solution, estimates: Mapping[str, Estimate]) -> Iterator[Finding]:
    """Yield `prior_conflict`, `prior_dominated` and `at_bound`."""
    fit, unknowns = solution.typical, solution.objective.problem.unknowns
    distances = (solution.x[0] - unknowns.mean) * np.sqrt(unknowns.precision)
    own_share = fit.inverse_curvature[0].diagonal() * fit.prior[0]
    far, dominated, bounded = [], [], []
    for (name, estimate), distance, share in zip(
        estimates.items(), distances.tolist(), own_share.tolist(), strict=True
    ):
        prior, value = estimate.prior, estimate.value
        assert prior is not None
        if abs(distance) > _FAR_FROM_PRIOR:
            far.append(f"{name} = {value:.4g} is {abs(distance):.3g} sd from its prior ({prior})")
        if share > _DOMINATED:
            dominated.append(name)
        bound = prior.min if value - prior.min < prior.max - value else prior.max
        if abs(value - bound) < min(0.02 * estimate.sd, 0.01 * (prior.max - prior.min)):
            bounded.append(f"{name} = {bound:.6g}")
    if far:
        yield Finding(
            "prior_conflict",
            f"The data contradict a prior: {_listed(far)}.",
            "Check that prior and its unit, or look for something that the model lacks.",
        )
    if dominated:
        yield Finding(
            "prior_dominated",
            f"The data add little to the prior of {_listed(dominated)}.",
            "Report these as assumed, not as measured, or add a curve that is sensitive to them.",
        )
    if bounded:
        yield Finding(
            "at_bound",
            f"The fit ends on a bound: {_listed(bounded)}.",
            "Widen the range if it is yours; if the limit is physical, simplify the model. "
            "Quote the interval, not the standard deviation.",
        )


def degeneracies(solution: Solution) -> Iterator[Finding]:
    """Yield a finding if the data fix only a combination of some parameters, or nothing at all."""
    fit, unknowns = solution.typical, solution.objective.problem.unknowns
    covariance = fit.inverse_curvature[0]
    variance, curvature = covariance.diagonal(), fit.curvature[0].diagonal()
    inflation = variance * curvature  # how much the other parameters' freedom adds to a variance
    tangled = (inflation > 1e9) | ((inflation > 1e3) & (variance * fit.prior[0] > 0.2))
    idle = fit.joint[0].diagonal()[1:] == 0
    if tangled.any():
        tangled = (covariance[tangled] ** 2 > 0.9 * np.outer(variance[tangled], variance)).any(0)
        yield Finding(
            "degenerate",
            f"The data fix only combinations of {_listed(np.array(unknowns.names)[tangled])}.",
            "Fix one of them, give it a narrower prior, or add a curve at another contrast.",
        )
    if idle.any():
        yield Finding(
            "degenerate",
            f"The curves do not depend on {_listed(np.array(unknowns.names)[idle])}.",
            "Fix or remove these parameters.",
        )


def search_findings(
    solution: Solution, estimates: Mapping[str, Estimate], rivals: tuple[Rival, ...]
) -> Iterator[Finding]:
    """Yield `multimodal` and `not_converged`."""
    found = solution.found
    if rivals:
        values = rivals[0].values
        apart = sorted(values, key=lambda k: -abs(values[k] - estimates[k].value) / estimates[k].sd)
        named = [k for k in apart[1:3] if abs(values[k] - estimates[k].value) > estimates[k].sd]
        named = [apart[0], *named]
        differences = (f"{k} = {values[k]:.4g} instead of {estimates[k].value:.4g}" for k in named)
        yield Finding(
            "multimodal",
            f"{len(rivals) + 1} distinct minima fit about equally well. The best rival has "
            f"{_listed(differences)}.",
            "The intervals span them all. Narrower priors or another contrast may decide.",
        )
    causes = []
    if not solution.converged[0]:
        causes.append("The optimiser was still moving when it was stopped.")
    if not found.accurate:
        causes.append("A size kept growing, past what the model's quadrature can follow.")
    if found.starts[0] > 30 and found.hits[0] < 2:
        causes.append(
            f"Only one of {found.starts[0]} starts led to this minimum: a lower one may exist."
        )
    if causes:
        yield Finding(
            "not_converged",
            " ".join(causes),
            "Give closer starts, narrower priors or limits, or raise the number of starts.",
        )


def unused(names: Iterable[str]) -> Iterator[Finding]:
    """Yield a finding for named quantities that no fitted curve determines."""
    if listed := _listed(names):
        yield Finding(
            "unused",
            f"No fitted curve uses {listed}, or a parameter behind it, so it has no result.",
            "Use it in the model, or remove it.",
        )


def unphysical(solution: Solution) -> Iterator[Finding]:
    """Yield a finding if an expression leaves its physical limits, or sizes are out of order."""
    problem = solution.objective.problem
    unknowns = problem.unknowns
    faults: dict[str, None] = {}
    values = unknowns.values(solution.x[0])
    for name in problem.datasets:
        for slot in unknowns.slots[name]:
            if isinstance(slot.value, Expression) and not isinstance(slot.value, Parameter):
                value = float(np.squeeze(evaluate(slot.value, values)))
                if not slot.min <= value <= slot.max and math.isfinite(value):
                    faults[f"{slot.path} = {value:.4g} is outside its physical limits"] = None
    if not problem.ordered(solution.x[0]):
        faults["sizes that should increase are out of order"] = None
    if faults:
        yield Finding(
            "unphysical",
            f"The best fit is not physical: {_listed(faults)}.",
            "Limit the parameters concerned, or describe shells by their thicknesses.",
        )

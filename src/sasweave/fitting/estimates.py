"""A solution's numbers as the user sees them: parameters and derived quantities with errors."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from sasweave.errors import InputError
from sasweave.fitting.intervals import LEVELS
from sasweave.fitting.laplace import Laplace
from sasweave.fitting.problem import Problem
from sasweave.fitting.result import Estimate, Prior
from sasweave.fitting.solver import Solution
from sasweave.fitting.unknowns import Unknowns
from sasweave.numerics.arrays import Array
from sasweave.numerics.expressions import Value, evaluate, variables

_QUANTILES = np.array([[0.158655, 0.841345], [0.025, 0.975]])
"""The ends of the 68 % and 95 % intervals."""
_DRAWS = 20_000


def natural_covariance(solution: Solution) -> Array:
    """Return the covariance of the parameters' values, shaped (replicate, parameter, parameter)."""
    unknowns = solution.objective.problem.unknowns
    slope = np.where(unknowns.logarithmic, unknowns.natural(solution.x), 1.0)
    return np.asarray(solution.covariance * slope[:, :, None] * slope[:, None])


def natural_intervals(solution: Solution) -> Array:
    """Return the intervals of the values, shaped (replicate, parameter, level, side)."""
    natural = solution.objective.problem.unknowns.natural
    return natural(solution.intervals.swapaxes(1, 3)).swapaxes(1, 3)


def contributions(fit: Laplace) -> Array:
    """Return each dataset's share of each parameter's precision, shaped (parameter, dataset).

    With C the inverse curvature, C = C (sum_j B_j + prior) C, so the diagonals add up.
    """
    inverse, places = fit.inverse_curvature[0], fit.objective.problem.system.places
    columns = []
    for gram, own in zip(fit.grams, places, strict=True):
        part = inverse[:, own]
        columns.append(np.vecdot(part @ gram[0, 1:, 1:], part))
    return np.asarray((np.array(columns) / inverse.diagonal()).T * fit.weights[0]).clip(0, 1)


def prior_descriptions(unknowns: Unknowns) -> list[Prior]:
    """Return each parameter's prior as it is applied, in its own unit."""
    rows = unknowns.natural(np.array([unknowns.mean, unknowns.lower, unknowns.upper])).T.tolist()
    priors = []
    for parameter, (centre, low, high) in zip(unknowns.parameters, rows, strict=True):
        gaussian = parameter.gaussian
        if gaussian is None:
            priors.append(Prior("uniform", math.nan, math.nan, low, high))
        else:
            kind = "log-normal" if parameter.logarithmic else "normal"
            priors.append(Prior(kind, centre, gaussian[1], low, high))  # type: ignore[arg-type]
    return priors


def parameter_estimates(solution: Solution, covariance: Array) -> dict[str, Estimate]:
    """Return the first replicate's estimates by name."""
    problem = solution.objective.problem
    unknowns, estimates = problem.unknowns, {}
    spreads = solution.intervals[0, :, 0, 1] - solution.intervals[0, :, 0, 0]
    for name, unit, prior, value, sd, ends, profiled, spread, shares in zip(
        unknowns.names,
        unknowns.units,
        prior_descriptions(unknowns),
        unknowns.natural(solution.x[0]).tolist(),
        np.sqrt(covariance.diagonal()).tolist(),
        natural_intervals(solution)[0].tolist(),
        solution.profiled[0].tolist(),
        spreads.tolist(),
        contributions(solution.typical).tolist(),
        strict=True,
    ):
        before = 0.6827 * (prior.max - prior.min) if prior.kind == "uniform" else 2 * prior.width
        if prior.kind != "uniform":  # what a tightened prior adds is not the data's gain
            before /= math.sqrt(max(solution.typical.alpha[0], 1))
        known = before < math.inf and 0 < spread < math.inf
        estimates[name] = Estimate(
            value,
            sd,
            tuple(ends[0]),
            tuple(ends[1]),
            "profile" if profiled else "gaussian",
            unit,
            prior,
            max(math.log2(before / spread), 0.0) if known else math.nan,
            dict(zip(problem.datasets, shares, strict=True)),
        )
    return estimates


def derived_quantities(problem: Problem, asked: Mapping[str, Value]) -> dict[str, Value]:
    """Return the user's derived quantities and the models' own, by name.

    Those that are themselves parameters, or need one that is not fitted, are left out.
    """
    owners: dict[str, dict[str, Value]] = {}
    for dataset, given in problem.datasets.items():
        for name, value in given.model.derived().items():
            owners.setdefault(name, {})[dataset] = value
    quantities: dict[str, Value] = {}
    free, nudged = set(problem.unknowns.parameters), None
    for name, values in owners.items():
        if nudged is None:  # two formulas that agree at a general point are the same
            offset = np.random.default_rng(0).random(len(free))
            nudged = problem.unknowns.values(problem.unknowns.start + 1e-3 * offset)
        if len({float(np.squeeze(evaluate(value, nudged))) for value in values.values()}) == 1:
            quantities[name] = next(iter(values.values()))
        else:
            quantities.update({f"{dataset}.{name}": value for dataset, value in values.items()})
    fitted = dict(zip(problem.unknowns.names, problem.unknowns.parameters, strict=True))
    for name, value in asked.items():
        if fitted.get(name) is not value and free.issuperset(variables(value)):
            quantities[name] = value
    for name in quantities.keys() & fitted:
        raise InputError(f"'{name}' names both a parameter and a derived quantity; rename one")
    return quantities


def at_rows(value: Value, unknowns: Unknowns, x: Array) -> Array:
    """Return a quantity for each row of `x`."""
    with np.errstate(all="ignore"):
        return np.broadcast_to(evaluate(value, unknowns.values(x)), len(x))


def linearised(
    quantities: Collection[Value], unknowns: Unknowns, x: Array, sd: Array
) -> tuple[Array, Array]:
    """Return the quantities at each row of `x`, and their gradients.

    They are shaped (row, quantity) and (row, quantity, coordinate). `sd` sets the steps.
    """
    values = np.empty((len(x), len(quantities)))
    gradients = np.zeros((*values.shape, len(unknowns)))
    steps = np.minimum(1e-3 * sd, 1e-5 * np.maximum(abs(x), 1e-3 * sd))
    for j, formula in enumerate(quantities):
        values[:, j] = at_rows(formula, unknowns, x)
        used = set(variables(formula))
        for k in (k for k, parameter in enumerate(unknowns.parameters) if parameter in used):
            move = steps * (np.arange(len(unknowns)) == k)
            rise = at_rows(formula, unknowns, x + move) - at_rows(formula, unknowns, x - move)
            gradients[:, j, k] = rise / (2 * steps[:, k])
    return values, gradients


def propagated(gradients: Array, covariance: Array) -> Array:
    """Return the variance of each quantity with these gradients, shaped (row, quantity)."""
    return np.asarray(np.vecdot(gradients @ covariance, gradients).clip(0))


def interval_ends(draws: Array) -> list[Any]:
    """Return the 68 % and 95 % intervals of the draws that are finite, or NaN if none is."""
    finite = draws[np.isfinite(draws)]
    return list(np.quantile(finite if len(finite) else [np.nan], _QUANTILES).tolist())


def derived_estimates(solution: Solution, quantities: Mapping[str, Value]) -> dict[str, Estimate]:
    """Return the first replicate's derived quantities, with errors from the full covariance.

    Intervals are quantiles of draws that have the parameters' correlations and their own, perhaps
    lopsided, intervals.
    """
    if not quantities:
        return {}
    unknowns = solution.objective.problem.unknowns
    x, covariance = solution.x[0], solution.covariance[0]
    sd = np.sqrt(covariance.diagonal())
    values, gradients = linearised(quantities.values(), unknowns, x[None], sd[None])
    errors = np.sqrt(propagated(gradients, covariance))
    draws = _matched_draws(x, covariance / np.outer(sd, sd), solution.intervals[0], unknowns)
    estimates = {}
    for (name, quantity), value, error in zip(
        quantities.items(), values[0].tolist(), errors[0].tolist(), strict=True
    ):
        ends = interval_ends(at_rows(quantity, unknowns, draws))
        estimates[name] = Estimate(value, error, tuple(ends[0]), tuple(ends[1]), "propagated")
    return estimates


def _matched_draws(x: Array, correlation: Array, intervals: Array, unknowns: Unknowns) -> Array:
    values, vectors = np.linalg.eigh(correlation)
    normal = np.random.default_rng(0).standard_normal((_DRAWS // 2, len(x)))
    normal = np.vstack([normal, -normal]) @ (vectors * np.sqrt(values.clip(0))).T
    knots = np.array([-6, *-LEVELS[::-1], 0, *LEVELS, 6])
    draws = np.empty(normal.shape)
    for k, ((low68, high68), (low95, high95)) in enumerate(intervals.clip(-1e150, 1e150)):
        beyond = (6 - LEVELS[1]) / (LEVELS[1] - LEVELS[0])
        low, high = low95 + beyond * (low95 - low68), high95 + beyond * (high95 - high68)
        draws[:, k] = np.interp(
            normal[:, k], knots, [low, low95, low68, x[k], high68, high95, high]
        )
    return draws.clip(unknowns.lower, unknowns.upper)

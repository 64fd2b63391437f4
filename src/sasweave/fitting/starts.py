"""Points to start a fit from."""

from __future__ import annotations

import numpy as np

from sasweave.fitting.laplace import inverse, plus_diagonal
from sasweave.fitting.problem import Objective, Problem
from sasweave.numerics.arrays import Array, Flags, Indices


def first_start(objective: Objective, alpha: float) -> Array:
    """Return the user's start for each replicate, with omitted scales and backgrounds solved."""
    unknowns = objective.problem.unknowns
    start = unknowns.start[None].repeat(len(objective), axis=0)
    return with_linear(objective, start, np.arange(len(start)), alpha, unknowns.automatic)


def with_linear(objective: Objective, x: Array, of: Indices, alpha: float, which: Flags) -> Array:
    """Return `x` with the scales and backgrounds `which` at their best for the other parameters."""
    which = which & ~objective.problem.unknowns.logarithmic
    if not which.any():
        return x
    unknowns, x = objective.problem.unknowns, np.where(which, 0.0, x)
    joint = objective.joint(objective.grams(x, of), objective.weights[of])[:, 1:][:, which]
    joint = np.nan_to_num(joint, nan=0.0, posinf=0.0, neginf=0.0)
    precision = alpha * unknowns.precision[which]
    curvature = plus_diagonal(joint[:, :, 1:][:, :, which], precision)
    best = np.matvec(inverse(curvature), precision * unknowns.mean[which] - joint[:, :, 0])
    lower, upper = unknowns.lower[which], unknowns.upper[which]
    x[:, which] = np.where(lower == 0, abs(best), best).clip(lower, upper)
    return x


def draw_from_priors(
    problem: Problem, count: int, rng: np.random.Generator, *, spread: float = 1.0
) -> Array:
    """Return parameter sets from the priors, within their bounds and in order where possible.

    Gaussian priors are `spread` times wider. A flat prior with an open end has no distribution, so
    its draws scatter around its start.
    """
    unknowns, shape = problem.unknowns, (16 * count, len(problem.unknowns))
    lower, upper, start = unknowns.lower, unknowns.upper, unknowns.start
    closed = np.isfinite(upper - lower)
    width = np.where(unknowns.gaussian, unknowns.precision, 1.0) ** -0.5
    x = np.full(shape, np.nan)
    for _ in range(30):
        normal = spread * rng.standard_normal(shape)
        scattered = np.where(start != 0, start * np.exp(0.7 * normal), normal)
        even = np.where(closed, lower, 0) + np.where(closed, upper - lower, 0) * rng.random(shape)
        fresh = np.where(closed, even, scattered)
        fresh = np.where(unknowns.gaussian, unknowns.mean + width * normal, fresh)
        x = np.where(np.isnan(x) & (lower < fresh) & (fresh < upper), fresh, x)
        if not np.isnan(x).any():
            break
    x = np.where(np.isnan(x), start, x)
    return x[np.argsort(~problem.ordered(x), kind="stable")[:count]]


def draw_starts(problem: Problem, count: int, rng: np.random.Generator, spread: float) -> Array:
    """Return draws from the priors. Half favour small values of a range that spans decades."""
    unknowns = problem.unknowns
    x = draw_from_priors(problem, count, rng, spread=spread)
    lower, upper = unknowns.lower, unknowns.upper
    wide = ~unknowns.gaussian & (lower >= 0) & (upper > 20 * lower) & np.isfinite(upper)
    if wide.any():
        low, high = lower[wide], upper[wide]
        least = np.maximum(low, np.minimum(1e-2 * high, unknowns.start[wide] / 3).clip(1e-6 * high))
        x[1::2, wide] = least * (high / least) ** ((x[1::2, wide] - low) / (high - low))
    return x

"""Binding and rate laws, fitted to the fraction of a species."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from sasweave.errors import InputError, did_you_mean
from sasweave.numerics.arrays import Array
from sasweave.tables import Measured


@dataclass(frozen=True)
class Law:
    """A baseline plus amplitudes times `terms`, which depend on x and on positive `constants`."""

    equation: str
    constants: tuple[str, ...]
    amplitudes: tuple[str, ...]
    terms: Callable[..., list[Array]]


LAWS = {
    "binding": Law(
        "baseline + amplitude x / (x + midpoint)",
        ("midpoint",),
        ("amplitude",),
        lambda x, midpoint: [x / (x + midpoint)],
    ),
    "hill": Law(
        "baseline + amplitude x^hill / (x^hill + midpoint^hill)",
        ("midpoint", "hill"),
        ("amplitude",),
        lambda x, midpoint, hill: [1 - 1 / (1 + (x / midpoint) ** hill)],
    ),
    "exponential": Law(
        "baseline + amplitude exp(-x / lifetime)",
        ("lifetime",),
        ("amplitude",),
        lambda x, lifetime: [np.exp(-x / lifetime)],
    ),
    "two_exponentials": Law(
        "baseline + fast_amplitude exp(-x / fast_lifetime)"
        " + slow_amplitude exp(-x / slow_lifetime)",
        ("fast_lifetime", "slow_lifetime"),
        ("fast_amplitude", "slow_amplitude"),
        lambda x, fast, slow: [np.exp(-x / fast), np.exp(-x / slow)],
    ),
}


@dataclass(frozen=True, eq=False)
class LawFit:
    """A law fitted to fractions.

    Attributes
    ----------
    law, equation
        Its name and its form.
    parameters
        Midpoints and lifetimes are in the unit of x. Errors follow the scatter about the law.
    fitted
        The law at each x.
    """

    law: str
    equation: str
    parameters: Mapping[str, Measured]
    fitted: Array


def law_named(name: str) -> Law:
    """Return a law, or say which there are."""
    if name not in LAWS:
        raise InputError(f"unknown law '{name}'. {did_you_mean(name, LAWS)}")
    return LAWS[name]


def fit_law(law: str, x: Array, fraction: Array, sd: Array) -> LawFit:
    """Fit a law to the fractions of a species, weighted by their errors.

    Mixing components shifts and stretches a fraction. The free baseline and amplitudes take that
    up, so the constants are often far better determined than the fractions.

    Parameters
    ----------
    law
        ``"binding"``, ``"hill"``, ``"exponential"`` or ``"two_exponentials"``.
    x
        The concentration of free ligand, or the time.
    fraction, sd
        As a component of a deconvolution has them. Frames with NaN are left out.
    """
    from scipy.optimize import least_squares

    form, used = law_named(law), np.isfinite(fraction) & (sd > 0)
    names = (*form.constants, "baseline", *form.amplitudes)
    if used.sum() <= len(names) or x.min() < 0 or np.ptp(x[used]) == 0:
        raise InputError(
            f"the {law} law needs fractions in more than {len(names)} frames, and no negative x"
        )
    count, weight = len(form.constants), 1 / sd[used]

    def design(logarithms: Array) -> Array:
        return np.column_stack([np.ones(len(x)), *form.terms(x, *np.exp(logarithms))])

    def residuals(values: Array) -> Array:
        return np.asarray(((design(values[:count]) @ values[count:]) - fraction)[used] * weight)

    def completed(logarithms: Array) -> Array:
        matrix = design(logarithms)[used] * weight[:, None]
        return np.append(logarithms, np.linalg.lstsq(matrix, fraction[used] * weight)[0])

    scales = np.linspace(np.log(x[x > 0].min()), np.log(x.max()), 12)
    grids = [np.zeros(1) if name == "hill" else scales for name in form.constants]
    starts = [np.array(s) for s in product(*grids) if len(form.amplitudes) == 1 or s[0] < s[1]]
    best = min(map(completed, starts), key=lambda values: float(np.sum(residuals(values) ** 2)))
    with np.errstate(over="ignore"):
        fit = least_squares(residuals, best)
    _, singular, axes = np.linalg.svd(fit.jac, full_matrices=False)
    scatter = np.sqrt(2 * fit.cost / (used.sum() - len(names)))
    errors = scatter * np.linalg.norm(axes / np.maximum(singular, 1e-100)[:, None], axis=0)
    values = np.append(np.exp(fit.x[:count]), fit.x[count:])
    errors[:count] *= values[:count]
    parameters = dict(zip(names, map(Measured, values.tolist(), errors.tolist()), strict=True))
    return LawFit(law, form.equation, parameters, design(fit.x[:count]) @ fit.x[count:])

"""What follows from Rg, I(0) and integrals of a curve: the Kratky plot, volumes and masses."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from sasweave.curve_analysis.guinier_fit import Guinier, guinier, sorted_columns
from sasweave.data import Curve
from sasweave.numerics.arrays import Array

PROTEIN_DENSITY = 0.83e-3
"""In kDa per cubic A, which is 1.37 g/cm^3."""

OVER_SUBTRACTED = "the intensity at high q is negative, as after over-subtraction"

# Piiadov et al. (2019), Protein Sci. 28, 454: V = A + B V', with A and B polynomials in q_max.
_VOLUME_OFFSET = (-2.114e6, 2.920e6, -1.472e6, 3.349e5, -3.577e4)
_VOLUME_SLOPE = (12.09, -9.39, 3.03, 0.29)


@dataclass(frozen=True)
class Estimate:
    """A positive number, or None with the `cause` of its not being available."""

    value: float | None = None
    cause: str | None = None


@dataclass(frozen=True)
class Masses:
    """Volumes and molecular masses that need no concentration or absolute scale.

    Attributes
    ----------
    porod_volume
        In cubic A, for any particle of even contrast with a sharp surface.
    correlation_volume
        I(0) over the integral of q I(q) up to 0.3 1/A, in square A.
    mass_from_correlation, mass_from_porod
        In kDa. Both are calibrated on SAXS of proteins, and good to about 10 % for compact ones.
    """

    porod_volume: Estimate
    correlation_volume: Estimate
    mass_from_correlation: Estimate
    mass_from_porod: Estimate

    @classmethod
    def not_available(cls, cause: str) -> Masses:
        """Return estimates that all lack a value for the same `cause`."""
        return cls(*[Estimate(cause=cause)] * 4)


@dataclass(frozen=True, eq=False)
class Kratky:
    """A dimensionless Kratky plot: y = (q Rg)^2 I / I(0), with errors `sigma`, against x = q Rg.

    A compact globule peaks near (1.73, 1.10); a flexible chain rises to a plateau near 2.
    """

    x: Array
    y: Array
    sigma: Array


def kratky(curve: Curve, fit: Guinier | None = None) -> Kratky | None:
    """Return the dimensionless Kratky plot, or None where the Guinier `fit` is not available."""
    fit = fit or guinier(curve)
    if fit.rg is None or fit.i0 is None:
        return None
    q, intensity, sigma = sorted_columns(curve)
    x = q * fit.rg
    return Kratky(x, x**2 * intensity / fit.i0, x**2 * sigma / fit.i0)


def masses(curve: Curve, fit: Guinier | None = None) -> Masses:
    """Estimate a particle's volume and, for a protein, its mass.

    Parameters
    ----------
    curve
        A buffer-subtracted curve.
    fit
        Gives Rg and I(0), and stands in for the data below its range. By default `guinier(curve)`.
    """
    fit = fit or guinier(curve)
    if fit.rg is None or fit.i0 is None or fit.q_range is None:
        return Masses.not_available(f"there is no Guinier fit, because {fit.cause}")
    q, intensity, sigma = sorted_columns(curve)
    start = np.searchsorted(q, fit.q_range[0])
    head = np.arange(8) * (q[start] / 8)
    q = np.concatenate([head, q[start:]])
    shape = np.concatenate([np.exp(-((head * fit.rg) ** 2) / 3), intensity[start:] / fit.i0])
    errors = np.concatenate([0 * head, sigma[start:] / fit.i0])

    if q[-1] * fit.rg < 3:
        return Masses.not_available(f"the data end at q Rg = {q[-1] * fit.rg:.1f}, below 3")
    correlation_top, porod_top = min(0.3, q[-1]), min(max(8 / fit.rg, 0.1), 0.5, q[-1])
    causes = [
        _unfit_for_mass(q, shape, errors, fit.rg, top) for top in (correlation_top, porod_top)
    ]
    if OVER_SUBTRACTED in causes:
        return Masses.not_available(OVER_SUBTRACTED)
    correlation = by_correlation = Estimate(cause=causes[0])
    if not causes[0]:  # Rambo & Tainer (2013), Nature 496, 477
        area = 1 / _moment(q, shape, 1, correlation_top)
        correlation, by_correlation = Estimate(area), Estimate(area**2 / fit.rg / 123.1)
    by_porod = Estimate(cause=causes[1]) if causes[1] else _porod_mass(q, shape, porod_top)
    return Masses(_porod_volume(q, shape, fit.rg), correlation, by_correlation, by_porod)


def _porod_mass(q: Array, shape: Array, top: float) -> Estimate:
    invariant = _moment(q, shape, 2, top)
    offset, slope = np.polyval(_VOLUME_OFFSET, top), np.polyval(_VOLUME_SLOPE, top)
    if invariant <= 0 or (volume := offset + slope * 2 * np.pi**2 / invariant) <= 0:
        return Estimate(cause="the Porod invariant is outside the range of the calibration")
    return Estimate(float(volume) * PROTEIN_DENSITY)


def _moment(q: Array, shape: Array, power: int, top: float) -> float:
    """Return the integral of q^power I / I(0) up to `top`."""
    stop = np.searchsorted(q, top, "right")
    return float(np.trapezoid(q[:stop] ** power * shape[:stop], q[:stop]))


def _unfit_for_mass(q: Array, shape: Array, errors: Array, rg: float, top: float) -> str | None:
    """Return why the calibrations for proteins do not hold for integrals up to `top`, if so."""
    if top < min(0.25, max(0.1, 5 / rg)):
        return f"the data end at q = {top:.3g} 1/A, too early for the calibrations"
    tail = slice(np.searchsorted(q, 0.7 * top), np.searchsorted(q, top, "right"))
    if not shape[tail].size:
        return f"there are no data between q = {0.7 * top:.3g} and {top:.3g} 1/A"
    level, noise = shape[tail].mean(), math.hypot(*errors[tail]) / len(errors[tail])
    integral = _moment(q, shape, 1, top)
    share = level * top**2 / 2  # what a flat background at that level adds to the integral
    if integral <= 0 or (level < -3 * noise and share < -0.01 * integral):
        return OVER_SUBTRACTED
    if noise * top**2 / 2 > 0.2 * integral:
        return "the curve is too noisy at high q"
    if share > 0.35 * integral:
        return "a high background remains, or the particle is far from compact"
    return None


def _porod_volume(q: Array, shape: Array, rg: float) -> Estimate:
    """Return 2 pi^2 I(0) / Q, with Q extended by Porod's law and, on a long curve, no constant."""
    top = min(q[-1], max(0.25, 8 / rg), 20 / rg)
    tail = slice(np.searchsorted(q, 3 / rg), np.searchsorted(q, top, "right"))
    if top * rg < 4 or len(q[tail]) < 5:
        return Estimate(cause="the data hold too little of the Porod region, beyond q Rg = 3")
    # The running integral of q^2 I is Q - K / q + B q^3 / 3, and smooths the form factor's ripples.
    kratky = q**2 * shape
    running = np.cumsum(np.diff(q, prepend=0) * (kratky + np.append(0, kratky[:-1])) / 2)
    x = q[tail] / top
    design = np.column_stack([x**0, -1 / x, x**3]) * x[:, None]
    invariant, porod, _ = np.linalg.lstsq(design, running[tail] * x)[0]
    if top * rg < 7.5:  # less than one ripple, which a constant would mimic
        porod = np.mean(q[tail] ** 2 * kratky[tail]) / top
        invariant = running[tail][-1] + porod
    if not (invariant > 0 and 0 < porod < 0.6 * invariant):
        return Estimate(cause="the curve does not fall as q^-4 plus a constant at high q")
    return Estimate(float(2 * np.pi**2 / invariant))

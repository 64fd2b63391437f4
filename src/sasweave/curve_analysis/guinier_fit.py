"""Guinier analysis, ln I = ln I(0) - (q Rg)^2 / 3, over a range that it finds itself."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sasweave.data import Curve
from sasweave.errors import InputError
from sasweave.numerics.arrays import Array

_BIN_WIDTH = 0.05  # in ln q
_FEWEST_POINTS = 3
_LAW_ACCURACY = 0.002  # in ln I: no real particle follows the law more closely


@dataclass(frozen=True)
class Guinier:
    """A Guinier fit. Where there is none, every number is None and `cause` says why.

    Attributes
    ----------
    rg, rg_sd, i0, i0_sd
        The radius of gyration in A and the forward intensity. The errors are statistical, and
        widened if the points scatter more than their error bars.
    q_range, points, reduced_chi2
        The first and last q that were fitted, how many points that is, and how well they fit.
    low_q
        ``"upturn"`` or ``"downturn"`` if the points below the range lie clearly above or below
        the line, as they do for aggregation or repulsion.
    """

    rg: float | None = None
    rg_sd: float | None = None
    i0: float | None = None
    i0_sd: float | None = None
    q_range: tuple[float, float] | None = None
    points: int | None = None
    reduced_chi2: float | None = None
    low_q: Literal["upturn", "downturn"] | None = None
    cause: str | None = None


def guinier(
    curve: Curve, *, q_range: tuple[float, float] | None = None, max_q_rg: float = 1.3
) -> Guinier:
    """Fit Guinier's law to a curve. Resolution and background are ignored.

    Parameters
    ----------
    curve
        Without an error column, every point gets the same relative error.
    q_range
        The range to fit, in 1/A. By default, the widest one in which the curve is straight.
    max_q_rg
        The largest q Rg that the automatic range may reach.
    """
    if q_range is not None and not 0 <= q_range[0] < q_range[1]:
        raise InputError(f"the Guinier range {q_range} must be two increasing values of q in 1/A")
    if not max_q_rg > 0:
        raise InputError(f"max_q_rg must be positive, not {max_q_rg}")
    if curve.slit_length:
        return Guinier(cause="slit-smeared data do not follow Guinier's law")
    q, intensity, sigma = sorted_columns(curve)
    if len(q) < _FEWEST_POINTS:
        return Guinier(cause=f"the curve has fewer than {_FEWEST_POINTS} points")
    unit = sigma.max()
    intensity, sigma = intensity / unit, sigma / unit
    low = slice(max(len(q) // 20, _FEWEST_POINTS))
    if q_range is None and intensity[low] @ sigma[low] ** -2 <= 0:
        return Guinier(cause="the intensity at low q is not positive, as after over-subtraction")
    with np.errstate(all="ignore"):
        q_range = q_range or _straight_range(q, intensity, sigma, max_q_rg)
        if q_range is None:
            return Guinier(
                cause=f"no range below q Rg = {max_q_rg:g} falls like a Guinier curve: the signal "
                "is too weak, the particle too large for the lowest q, or the curve rises"
            )
        return _fit(q, intensity, sigma, q_range, unit)


def sorted_columns(curve: Curve) -> tuple[Array, Array, Array]:
    """Return q, I and sigma of the unmasked points by rising q, with `nominal_errors` if needed."""
    sigma = nominal_errors(curve.intensity) if curve.sigma is None else curve.sigma
    order = np.argsort(curve.q, kind="stable")
    if curve.masked is not None:
        order = order[~curve.masked[order]]
    return curve.q[order], curve.intensity[order], sigma[order]


def nominal_errors(intensity: Array) -> Array:
    """Return errors for a calculated curve: 1 % of I, plus 1e-6 of its largest value."""
    return 0.01 * np.abs(intensity) + (1e-6 * float(np.abs(intensity).max()) or 1.0)


def _straight_range(
    q: Array, intensity: Array, sigma: Array, max_q_rg: float
) -> tuple[float, float] | None:
    """Score every range of coarse bins at once: wide in q Rg, straight, and starting early."""
    starts = np.flatnonzero(np.diff(np.floor(np.log(q / q[0]) / _BIN_WIDTH), prepend=-1))
    weight = sigma**-2
    total = np.add.reduceat(weight, starts)
    mean = np.add.reduceat(weight * intensity, starts) / total
    x = np.add.reduceat(weight * q**2, starts) / total
    noise = _noise_level(intensity, sigma)
    signal = mean * np.sqrt(total) / noise
    keep = signal > 1.5
    if keep.sum() < _FEWEST_POINTS:
        return None
    high = np.flatnonzero(keep & (mean > 0.02 * np.median(mean[keep][:5])))
    keep[high[-1] + 1 :] = False
    # Past a deep minimum, a fall is the flank of a later maximum and no Guinier region.
    error, top = noise / np.sqrt(total), int(np.argmax(mean * keep))
    lowest = np.minimum.accumulate((mean + 4 * error)[top:])
    keep[top:] &= ~np.logical_or.accumulate((mean - 2 * error)[top:] > 2 * lowest)
    low_q, high_q = q[starts][keep], q[np.append(starts[1:], len(q)) - 1][keep]
    x, y, w = x[keep], np.log(mean[keep]), 1 / (signal[keep] ** -2 + _LAW_ACCURACY**2)

    # A Guinier range loses less than half of its intensity, and spans at least 30 % in q.
    first, last = np.nonzero((high_q > 1.3 * low_q[:, None]) & (y > y[:, None] - max_q_rg**2))
    terms = w * np.array([x**0, x, x * x, x**3, x**4, y, x * y, x * x * y, y * y])
    sums = np.concatenate([np.zeros((9, 1)), np.cumsum(terms, axis=1)], axis=1)
    window = sums.take(last + 1, axis=1) - sums.take(first, axis=1)
    x1, x2, x3, x4, y1, xy, x2y, y2 = window[1:] / window[0]
    spread, skew = x2 - x1 * x1, x3 - x1 * x2
    slope = (xy - x1 * y1) / spread
    chi2 = window[0] * (y2 - y1 * y1 - slope**2 * spread)
    bend = window[0] * (x2y - x2 * y1 - slope * skew) ** 2 / (x4 - x2 * x2 - skew**2 / spread)
    freedom = last - first - 1
    excess = np.fmax(np.fmax(bend - 4, chi2 - freedom - 3 * np.sqrt(2 * freedom)), 0)

    rg = np.sqrt(-3 * slope)
    sure_rg = np.sqrt(-3 * (slope + 2 / np.sqrt(window[0] * spread)))
    score = (
        (high_q[last] - low_q[first]) * sure_rg
        - 0.2 * np.log1p(excess / 4)
        - 0.1 * np.log(low_q[first] / q[0])
    )
    valid = (freedom > 0) & (high_q[last] * rg <= max_q_rg) & np.isfinite(score)
    valid &= (high_q[last] - low_q[first]) * rg > 0.25 * max_q_rg
    valid &= chi2 - 3 * freedom < 0.03**2 * window[0]  # within 3 % of a line, noise aside
    # A late range counts only if the curve goes on to fall: otherwise it is a sloping background.
    falls = np.minimum.accumulate((mean + 2 * error)[::-1])[::-1][keep] < 0.3 * mean[keep]
    valid &= (falls | (low_q < 2 * q[0]))[first]
    if not valid.any():
        return None
    best = np.argmax(np.where(valid, score, -np.inf))
    return float(low_q[first[best]]), float(high_q[last[best]])


def _noise_level(intensity: Array, sigma: Array) -> float:
    """Return by how much neighbours scatter more than their errors say; at least 1."""
    jumps = np.abs(np.diff(intensity, 2)) / sigma[1:-1]
    middle = len(jumps) // 2
    return max(1.0, float(np.partition(jumps, middle)[middle]) / (0.6745 * math.sqrt(6)))


def _fit(
    q: Array, intensity: Array, sigma: Array, q_range: tuple[float, float], unit: float
) -> Guinier:
    """Fit the intensities themselves, since the logarithm of noisy ones is biased."""
    start, stop = np.searchsorted(q, q_range[0]), np.searchsorted(q, q_range[1], "right")
    if stop - start < _FEWEST_POINTS or q[start] == q[stop - 1]:
        return Guinier(cause=f"the range holds fewer than {_FEWEST_POINTS} points")
    x, y, w = q[start:stop] ** 2 / 3, intensity[start:stop], sigma[start:stop] ** -2
    i0, rg2, step = w @ y / w.sum(), 0.0, math.inf
    for _ in range(30):  # Gauss-Newton in ln I(0) and Rg^2
        model = i0 * np.exp(-rg2 * x)
        weight, misfit = w * model**2, y / model - 1
        total = weight.sum()
        centre = weight @ x / total
        spread = weight @ (x - centre) ** 2
        if not abs(step) * x[-1] > 1e-5:
            break
        step = -(weight * misfit) @ (x - centre) / spread
        i0, rg2 = i0 * np.exp(weight @ misfit / total + step * centre), rg2 + step
    if not (i0 > 0 and rg2 > 0 and np.isfinite(spread)):
        return Guinier(cause="the intensity in the range is not positive and falling")
    reduced_chi2 = float(weight @ misfit**2 / (len(x) - 2))
    scale, rg = math.sqrt(max(reduced_chi2, 1)), math.sqrt(rg2)
    log_i0_sd = scale * math.sqrt(1 / total + centre**2 / spread)

    low_q: Literal["upturn", "downturn"] | None = None
    if start:
        line = i0 * np.exp(-rg2 * q[:start] ** 2 / 3)
        weight = (line / sigma[:start]) ** 2
        excess = weight @ (intensity[:start] / line - 1) / weight.sum()
        if abs(excess) > max(0.01, 3 * math.hypot(scale / math.sqrt(weight.sum()), log_i0_sd)):
            low_q = "upturn" if excess > 0 else "downturn"
    return Guinier(
        rg=rg,
        rg_sd=scale / math.sqrt(spread) / (2 * rg),
        i0=float(i0 * unit),
        i0_sd=float(i0 * unit * log_i0_sd),
        q_range=(float(q[start]), float(q[stop - 1])),
        points=len(x),
        reduced_chi2=reduced_chi2,
        low_q=low_q,
    )

"""The linear problem behind the indirect Fourier transform, and its evidence.

p(r) is a sine series on (0, dmax), whose terms are the eigenfunctions of the curvature penalty,
times an envelope that tapers it. Every dmax shares one table of distances, so the data enter once,
through a Gram matrix, and one small eigendecomposition per dmax gives every alpha. The common
factor on the error bars is estimated along with them.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sasweave.bases import real_space_basis, stepped_sines
from sasweave.data import Curve
from sasweave.numerics.arrays import Array
from sasweave.numerics.evidence import evidence_weights, good_parameters, occam_term
from sasweave.resolution import smearing

MAX_CHANNELS = 160
"""The most Shannon channels, dmax q_max / pi, that are tried."""

STEP = 1.35
"""The ratio between values of dmax in the coarse search."""

NO_HALOS: Array = np.zeros(0)
# Halos' widths, relative to their radii. Shells of neighbours are sharper than aggregates.
_REPULSION_WIDTH, _AGGREGATE_WIDTH = 0.09, 0.14
_HALO_SPACING = 1.4  # in widths
_HOLE_RADII = np.array([0.8, 1.1, 1.5])  # relative to dmax
_SPARE_MODES = 10
_ALPHAS = np.exp(np.linspace(-32, 3, 44))  # relative to the largest eigenvalue


class Prior(NamedTuple):
    """p = x^rise (1 - x)^taper sum c_k sin(k pi x) / k^2, with x = r / dmax and c_k alike.

    `halo` is the prior size of each halo beyond dmax, relative to the particle's I(0), and
    `hole` says that particles repel each other.
    """

    rise: int
    taper: int
    halo: float = 0.0
    hole: bool = False


GENERAL, BLUNT = Prior(rise=0, taper=1), Prior(rise=0, taper=0)


@dataclass(frozen=True, eq=False)
class Design:
    """The data and the basis in units of sigma, with the background projected out.

    Attributes
    ----------
    r
        Evenly spaced distances from 0.
    halos
        Radii of broad shells of distances, which stand for pairs of different particles.
    basis, data
        Shaped (points, halos + r) and (points,).
    flat, level
        The background's direction, of unit length, and the weighted mean of each basis function.
    gram, projection, total
        The products of `basis` and `data`.
    height
        The largest intensity, which makes alpha a pure number.
    least_factor
        The smallest factor on the error bars that is considered.
    """

    curve: Curve
    r: Array
    halos: Array
    basis: Array
    data: Array
    flat: Array
    level: Array
    gram: Array
    projection: Array
    total: float
    height: float
    least_factor: float

    @classmethod
    def of(cls, curve: Curve, r: Array, least_factor: float, halos: Array = NO_HALOS) -> Design:
        """Tabulate the basis for the distances `r`."""
        weight = 1 / curve.errors()
        flat = weight / np.linalg.norm(weight)
        basis = smeared_basis(curve, r, halos)
        level = (flat * flat) @ basis
        basis -= level
        basis *= weight[:, None]
        data = (curve.intensity - (flat * flat) @ curve.intensity) * weight
        products = basis.T @ basis, data @ basis, float(data @ data)
        height = float(np.abs(curve.intensity).max()) or 1.0
        return cls(curve, r, halos, basis, data, flat, level, *products, height, least_factor)

    @cached_property
    def channel(self) -> float:
        """The width of a Shannon channel in r, pi / q_max."""
        return np.pi / band_limit(self.curve)

    def solve(self, dmax: float, prior: Prior, alpha: float | None = None) -> Solution:
        """Return the posterior for one dmax and prior, averaged over alpha unless that is given."""
        modes = self._modes(dmax, prior)
        size = len(modes)
        d, vectors = np.linalg.eigh(modes.T @ self.gram[:size, :size] @ modes)
        d, modes = np.maximum(d, 0), modes @ vectors
        return self.weigh(dmax, prior, modes, d, alpha)

    def weigh(
        self, dmax: float, prior: Prior, modes: Array, d: Array, alpha: float | None = None
    ) -> Solution:
        """Return the posterior for `modes` that the data see independently, with curvatures `d`."""
        z = self.projection[: len(modes)] @ modes
        alphas = (
            (d[-1] or 1.0) * _ALPHAS
            if alpha is None
            else np.array([max(alpha, d[-1] * _ALPHAS[0])])
        )
        misfit = np.maximum(self.total - (1 / (d + alphas[:, None])) @ z**2, 1e-13 * self.total)
        freedom = len(self.data) - 1
        variance = np.maximum(misfit / freedom, self.least_factor**2)
        cost = misfit / variance + freedom * np.log(variance) + occam_term(d, alphas)
        weights = evidence_weights(cost)
        total = float(cost.min() + 2 * math.log(weights.max()))
        return Solution(self, dmax, prior, total, modes, d, z, alphas, weights, variance)

    def _modes(self, dmax: float, prior: Prior) -> Array:
        """Return the prior's independent components, shaped (halos + r below dmax, mode)."""
        x = self.r[: np.searchsorted(self.r, dmax)] / dmax
        count = min(int(dmax / self.channel) + _SPARE_MODES, len(x) - 1)
        envelope = x**prior.rise * (1 - x) ** prior.taper
        envelope *= self.height / (4 * np.pi * dmax * envelope.mean())
        decay = np.arange(1.0, count + 1) ** -2
        particle: Array = stepped_sines(np.pi * x, np.pi * x, count).T * decay * envelope[:, None]
        if not self.halos.size:
            return particle
        halos = prior.halo * self.height * _halo_modes(self.halos / dmax, hole=prior.hole)
        modes = np.zeros(np.add(halos.shape, particle.shape))
        modes[: len(halos), count:], modes[len(halos) :, :count] = halos, particle
        return modes


@dataclass(frozen=True, eq=False)
class Solution:
    """The Gaussian posterior for one dmax and prior.

    Attributes
    ----------
    cost
        Minus twice the log evidence, up to a constant that depends on the data alone.
    modes
        Independent components, shaped (halos + r below dmax, mode).
    d, z
        The data's curvature and gradient along each mode.
    alphas, weights, variance
        The values of alpha, their probabilities, and the squared error factor that each implies.
    """

    design: Design
    dmax: float
    prior: Prior
    cost: float
    modes: Array
    d: Array
    z: Array
    alphas: Array
    weights: Array
    variance: Array

    @cached_property
    def gain(self) -> Array:
        """The mean of 1 / (d + alpha)."""
        return self.weights @ (1 / (self.d + self.alphas[:, None]))

    @property
    def good_parameters(self) -> float:
        """The number of parameters that the data determine, the background among them."""
        return 1 + float(self.weights @ good_parameters(self.d, self.alphas))

    def mean(self) -> Array:
        """Return the halos' intensities at q = 0, followed by p(r) below dmax."""
        return self.modes @ (self.z * self.gain)

    def spread(self) -> Array:
        """Return S, shaped like `modes`, for which the covariance about `mean` is S S'."""
        gains = 1 / (self.d + self.alphas[:, None])
        within = (self.weights * self.variance) @ gains
        between = self.weights @ (gains - self.gain) ** 2 * self.z**2
        return np.asarray(self.modes * np.sqrt(within + between))

    def with_least_factor(self, least_factor: float) -> Solution:
        """Return the solution for another limit on the error factor, averaged over alpha."""
        design = replace(self.design, least_factor=least_factor)
        return design.weigh(self.dmax, self.prior, self.modes, self.d)

    def residuals(self) -> Array:
        """Return the data minus the fit, in units of sigma."""
        return self.design.data - self.design.basis[:, : len(self.modes)] @ self.mean()

    def hat_root(self) -> Array:
        """Return H, for which H H' turns the data into the fit, both in units of sigma."""
        columns = self.design.basis[:, : len(self.modes)] @ (self.modes * np.sqrt(self.gain))
        return np.column_stack([columns, self.design.flat])


def _halo_modes(ratio: Array, *, hole: bool) -> Array:
    """Return the independent patterns of halos whose radii are `ratio` times dmax.

    Each halo beyond the particle varies alone. Inside it, where they could mimic p(r), they vary
    only together, as a soft-edged ball: the hole that neighbours keep out of, which is large for
    repulsion, or the short distances of an aggregate.
    """
    sizes = np.clip((ratio - 0.7) / 0.4, 0, 1) * np.sqrt(ratio)
    halos = np.diag(sizes)[:, sizes > 0]
    edge = np.minimum((ratio[:, None] - _HOLE_RADII) / 0.19, 50)
    holes = ratio[:, None] ** 3 / (1 + np.exp(edge))
    return np.column_stack([halos, (10 if hole else 1) * holes / holes.sum(0)])


def best_of(solutions: list[Solution]) -> Solution:
    """Return the solution with the highest evidence."""
    return min(solutions, key=lambda solution: solution.cost)


def band_limit(curve: Curve) -> float:
    """Return the largest q at which p(r) shapes the data. A slit adds only a constant beyond."""
    top = float(curve.q.max())
    return min(1.5 * top, math.hypot(top, curve.slit_length or 0.0))


def halo_radii(curve: Curve, smallest: float, *, hole: bool) -> Array:
    """Return overlapping halos for any dmax from `smallest` on, as far as the curve can see."""
    largest = max(2 * np.pi / curve.q.min(), 3 * smallest)
    step = _HALO_SPACING * (_REPULSION_WIDTH if hole else _AGGREGATE_WIDTH)
    return np.asarray(np.exp(np.arange(math.log(0.35 * smallest), math.log(largest), step)))


def smeared_basis(curve: Curve, r: Array, halos: Array) -> Array:
    """Return the matrix that turns halos and p(r) into what the instrument would measure."""
    operator = smearing(curve, r[-1])
    if operator is None:
        return _basis(curve.q, r, halos)
    seen = operator.q <= 1.5 * curve.q.max()
    basis = np.zeros((len(seen), len(halos) + len(r)))
    basis[seen] = _basis(operator.q[seen], r, halos)
    return operator.apply(basis)


def _basis(q: Array, r: Array, halos: Array) -> Array:
    basis = real_space_basis(q, r)
    if halos.size:
        x, width = np.outer(halos, q), math.log(halos[1] / halos[0]) / _HALO_SPACING
        shells = np.sin(x) / x * np.exp(-0.5 * np.minimum(width * x, 10) ** 2)
        basis = np.concatenate([shells, basis.T]).T
    return basis


def distances(curve: Curve, top: float, *, per_channel: float, fewest: int) -> Array:
    """Return distances up to `top`, with `per_channel` nodes in each Shannon channel."""
    return np.linspace(0, top, max(fewest, int(per_channel * top * band_limit(curve) / np.pi)))


def largest_dmax(curve: Curve) -> float:
    """Return the largest dmax that is tried for a curve."""
    return min(MAX_CHANNELS * np.pi / band_limit(curve), 4 * np.pi / float(curve.q.min()))


def search(curve: Curve, least_factor: float) -> list[Solution]:
    """Return solutions for dmax rising in coarse steps, until the evidence has clearly turned."""
    curve = _without_needles(curve)
    limit, channel = largest_dmax(curve), np.pi / band_limit(curve)
    dmax = min(1.5 * channel, limit)
    solutions: list[Solution] = []
    design = None
    while True:
        if design is None or dmax > design.r[-1]:
            top = min(1.001 * dmax * STEP ** (5 if dmax < 20 * channel else 1), limit)
            r = distances(curve, top, per_channel=1.6, fewest=40)
            design = Design.of(curve, r, least_factor)
        solutions.append(design.solve(dmax, GENERAL))
        best = best_of(solutions)
        beyond = len(solutions) - 1 - solutions.index(best)
        turned = beyond >= 2 and solutions[-1].cost > best.cost + 4
        if turned:
            # Far too small a dmax can be a local optimum, but leaves smooth residuals.
            doubtful = beyond < 6 and (best.dmax < 8 * channel or best.weights @ best.variance > 4)
            turned = not is_smooth(best.residuals(), above=0.2 if doubtful else 0.6)
        if turned or dmax >= limit:
            return solutions
        dmax = min(dmax * STEP, limit)


def _without_needles(curve: Curve) -> Curve:
    """Raise errors that are far below their neighbours'.

    Simulated curves with relative errors have them at the zeros of a form factor, where they ask
    for more digits than the basis has.
    """
    order = np.argsort(curve.q, kind="stable")
    logs = np.pad(np.log(curve.errors()[order]), 7, mode="edge")
    floor = np.empty(len(curve))
    floor[order] = 0.05 * np.exp(np.convolve(logs, np.full(15, 1 / 15), "valid"))
    return replace(curve, sigma=np.maximum(curve.errors(), floor))


def is_smooth(residuals: Array, *, above: float = 0.2) -> bool:
    """Return whether neighbouring rows' residuals are correlated by more than `above`."""
    limit = max(above, 2 / math.sqrt(len(residuals)))
    return bool(residuals[1:] @ residuals[:-1] > limit * (residuals @ residuals))

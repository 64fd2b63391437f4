"""Instrumental resolution as one banded linear operator, for values, Jacobians and bases alike.

The unsmeared curve is evaluated on a grid that is even in a smooth function t(q): geometric at low
q, for power laws, and even at high q, for the oscillations of a particle. Where a kernel spans
several nodes, the trapezoid rule in t is exact but for aliasing, so one node per oscillation is
enough. Narrow kernels and the ends of a slit integrate a local interpolant, on a denser grid.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from sasweave.data import Curve
from sasweave.errors import InputError
from sasweave.numerics.arrays import Array, Indices
from sasweave.numerics.interpolation import STENCIL, lagrange_weights

MAX_WEIGHTS = 30_000_000
_BELOW, _ABOVE = 7.0, 5.0  # standard deviations that are kept; I(q) is far higher below q
_WIDE = 1.1  # nodes per standard deviation from which the trapezoid rule serves
_NODES_PER_E_FOLD = 5.0
_RAMP = 12.0  # nodes over which the ends of a slit hand over to the trapezoid rule

_Terms = tuple[Indices, Indices, Array]
"""Rows, nodes and weights of an operator's entries. Repeated entries add up."""


@dataclass(frozen=True, eq=False)
class Smearing:
    """A banded operator from values on a grid to smeared values at the data points.

    Point i is ``weights[offsets[i]:offsets[i + 1]] @ values[first[i]:first[i] + count]``, with
    count the length of that slice of `weights`. Each point's weights sum to one.

    Attributes
    ----------
    q
        Where to evaluate the unsmeared curve; positive. The q of unsmeared rows come last, so
        the grid need not be sorted.
    first, offsets, weights
        The bands.
    """

    q: Array
    first: Indices
    offsets: Indices
    weights: Array

    @cached_property
    def _entries(self) -> tuple[Indices, Indices]:
        return _ranges(self.first, np.diff(self.offsets))

    @cached_property
    def matrix(self) -> Array:
        """The operator as a dense (points, grid) matrix."""
        matrix = np.zeros((len(self.first), len(self.q)))
        matrix[self._entries] = self.weights
        return matrix

    def apply(self, values: Array) -> Array:
        """Return the smeared `values`, which are shaped (grid,) or (grid, k)."""
        if values.ndim == 1:
            return np.add.reduceat(self.weights * values[self._entries[1]], self.offsets[:-1])
        if len(self.first) * len(self.q) <= 30 * len(self.weights):
            return self.matrix @ values
        return np.column_stack([self.apply(column) for column in values.T])


def smearing(curve: Curve, size: float) -> Smearing | None:
    """Return the operator of a curve's resolution, or None if it has none.

    A pinhole point is the mean of I(|q'|) over a Gaussian of width dq around q. Below a tenth of
    the point's q (or 0.1 / size, if that is less), I is held constant, so that a power law stays
    finite. A slit of length L gives the mean of I(sqrt(q^2 + u^2)) for u from 0 to L. A curve with
    both gets both.

    Parameters
    ----------
    curve
        The data. Every row gets a band, masked or not.
    size
        The particle's largest dimension in A, which sets how fast I(q) can oscillate; 0 for a
        curve without oscillations.
    """
    pinhole = None
    if curve.dq is not None and curve.dq.max() > 0:
        pinhole = _pinhole(curve.q, curve.dq, size)
    if not curve.slit_length:
        return pinhole
    if pinhole is None:
        return _slit(curve.q, curve.slit_length, size)
    slit = _slit(pinhole.q, curve.slit_length, size)
    both = pinhole.apply(slit.matrix)
    rows, nodes = np.nonzero(both)
    return _banded(slit.q, len(curve), [(rows, nodes, both[rows, nodes])])


@dataclass(frozen=True)
class _Grid:
    """Nodes at whole values of t(q), from t = 0 at `start`. Their density in q is
    _NODES_PER_E_FOLD / q + even + extra / (1 + q / knee)."""

    start: float
    even: float
    extra: float
    knee: float

    @classmethod
    def serving(cls, start: float, size: float, q: Array, needs: Array) -> _Grid:
        """Return a grid that adds at least `needs` nodes per unit of q at `q` to the even ones."""
        size = max(size, 1 / q.max())
        # Enough to interpolate a form factor, and the peaks of a structure factor at q size < 20.
        needs = np.minimum(needs, size * (1.3 + 3.5 / (1 + (q * size / 12) ** 4)))
        extra = needs.max() * np.array([1.1, 1.4, 2, 4, 10])
        knee = (q * needs / (extra[:, None] - needs)).max(1)
        best = np.argmin(extra * knee * np.log((knee + q.max()) / (knee + start)))
        return cls(start, 1.2 * size / (2 * np.pi), extra[best], knee[best])

    def density(self, q: Array) -> Array:
        return _NODES_PER_E_FOLD / q + self.even + self.extra / (1 + q / self.knee)

    def position(self, q: Array) -> Array:
        return (
            _NODES_PER_E_FOLD * np.log(q / self.start)
            + self.even * (q - self.start)
            + self.extra * self.knee * np.log((self.knee + q) / (self.knee + self.start))
        )

    def q_at(self, t: Array, top: float) -> Array:
        """Invert `position`, for q up to about `top`, by a table and Newton's steps."""
        table = np.geomspace(self.start, 30 * top, 200)
        q = np.interp(t, self.position(table), table)
        for _ in range(3):
            q = q - (self.position(q) - t) / self.density(q)
        return np.asarray(q)

    def nodes(self, top: float) -> Array:
        """Return the nodes that interpolation up to `top` needs."""
        count = int(self.position(np.asarray(top))) + STENCIL // 2 + 2
        _check_affordable(count)
        return self.q_at(np.arange(float(count)), top)

    def interpolated(self, rows: Indices, q: Array, weights: Array) -> _Terms:
        """Return the terms of a quadrature with points `q` and `weights`, each (rows, n)."""
        nodes, shares = lagrange_weights(self.position(q.ravel()))
        shares *= weights.reshape(-1, 1)
        return np.repeat(rows, q.shape[1] * STENCIL), nodes.ravel(), shares.ravel()


def _pinhole(all_q: Array, all_dq: Array, size: float) -> Smearing:
    is_smeared = all_dq > 0
    smeared, sharp = np.flatnonzero(is_smeared), np.flatnonzero(~is_smeared)
    q, dq = all_q[smeared], all_dq[smeared]
    floor = 0.1 / np.maximum(1 / q, size)
    low, high = np.maximum(q - _BELOW * dq, floor), q + _ABOVE * dq
    start = _padded(low.min())
    grid = _Grid.serving(start, size, q + dq, _WIDE / dq)
    nodes = grid.nodes(high.max())

    narrow = dq * grid.density(q + dq) < _WIDE
    points, weights = _gauss_hermite()
    at = np.maximum(q[narrow, None] + dq[narrow, None] * points, low[narrow, None])
    terms = [grid.interpolated(smeared[narrow], at, np.broadcast_to(weights, at.shape))]

    rows, q, dq = smeared[~narrow], q[~narrow], dq[~narrow]
    first = np.searchsorted(nodes, low[~narrow]) - 1
    row, node = _ranges(first, np.searchsorted(nodes, high[~narrow]) + 1 - first)
    steps = 1 / grid.density(nodes)
    lumped = np.cumsum(steps) + nodes[0] - steps[0] / 2  # a band's first node stands for all below
    step = np.where((node == first[row]) & (low == floor)[~narrow][row], lumped[node], steps[node])
    at, centre, width = nodes[node], q[row], dq[row]
    kernel = np.exp(-0.5 * ((at - centre) / width) ** 2)
    mirrored = np.flatnonzero(at + centre < (_BELOW + 1) * width)
    kernel[mirrored] += np.exp(-0.5 * ((at + centre)[mirrored] / width[mirrored]) ** 2)
    terms.append((rows[row], node, kernel * step))

    terms.append((sharp, len(nodes) + np.arange(len(sharp)), np.ones(len(sharp))))
    return _banded(np.concatenate([nodes, all_q[sharp]]), len(all_q), terms)


def _slit(q: Array, length: float, size: float) -> Smearing:
    top = np.hypot(q, length)
    grid = _Grid.serving(_padded(q.min()), size, q, np.full(len(q), np.inf))
    nodes = grid.nodes(top.max())
    begin, end = grid.position(q), grid.position(top)

    def inner_share(t: Array, row: Indices) -> Array:
        return _ramp((t - begin[row]) / _RAMP) * _ramp((end[row] - t) / _RAMP)

    first = np.floor(begin).astype(np.int64) + 2
    row, node = _ranges(first, np.maximum(np.floor(end).astype(np.int64) - first, 0))
    du_dt = (nodes / grid.density(nodes))[node] / np.sqrt(nodes[node] ** 2 - q[row] ** 2)
    terms = [(row, node, du_dt * inner_share(node.astype(float), row))]

    # The two ends, by Gauss's rule in s, where u = q sinh(s) removes the singularity at u = 0.
    rows = np.arange(len(q))
    reach = np.minimum(_RAMP, (end - begin) / 2)
    last = np.arcsinh(length / q)
    inner = grid.q_at(np.array([begin + reach, end - reach]), top.max())
    rise, fall = np.minimum(np.arccosh(np.maximum(inner / q, 1)), last)
    points, weights = _gauss_legendre()
    for low, high in ((0 * rise, rise), (fall, last)):
        at = q[:, None] * np.cosh(low[:, None] + np.outer(high - low, points))
        share = 1 - inner_share(grid.position(at), rows[:, None])
        terms.append(grid.interpolated(rows, at, np.outer(high - low, weights) * at * share))
    return _banded(nodes, len(q), terms)


def _ramp(x: Array) -> Array:
    """Return a smooth step from 0 at x <= 0 to 1 at x >= 1."""
    step = np.clip(x, 0, 1)
    rising = (x > 0) & (x < 1)
    step[rising] = np.polyval([-252, 1386, -3080, 3465, -1980, 462, *[0] * 6], x[rising])
    return step


def _padded(q: float) -> float:
    """Return a q that is far enough below `q` for a stencil."""
    return q * math.exp(-(STENCIL // 2 - 0.9) / _NODES_PER_E_FOLD)


@cache
def _gauss_hermite() -> tuple[Array, Array]:
    return np.polynomial.hermite_e.hermegauss(7)


@cache
def _gauss_legendre() -> tuple[Array, Array]:
    points, weights = np.polynomial.legendre.leggauss(20)
    return (points + 1) / 2, weights / 2


def _check_affordable(count: int) -> None:
    if count > MAX_WEIGHTS:
        raise InputError(
            f"smearing a particle this large over this q range needs more than {MAX_WEIGHTS:,} "
            "weights. Check the units of q and of the sizes, or narrow the q range"
        )


def _ranges(first: Indices, counts: Indices) -> tuple[Indices, Indices]:
    """Return the row and column of each entry of bands that start at `first`."""
    _check_affordable(int(counts.sum()))
    rows = np.repeat(np.arange(len(first)), counts)
    return rows, np.arange(len(rows)) + (first - np.cumsum(counts) + counts)[rows]


def _banded(q: Array, points: int, terms: list[_Terms]) -> Smearing:
    """Add up `terms` into normalised bands, on those nodes of `q` that any band covers."""
    rows, nodes, weights = map(np.concatenate, zip(*terms, strict=True))
    first, stop = np.full(points, len(q)), np.zeros(points, np.int64)
    np.minimum.at(first, rows, nodes)
    np.maximum.at(stop, rows, nodes + 1)
    offsets = np.concatenate([[0], np.cumsum(stop - first)])
    sums = np.bincount((offsets[:-1] - first)[rows] + nodes, weights, offsets[-1])
    weights = sums / np.repeat(np.add.reduceat(sums, offsets[:-1]), stop - first)
    edges = np.bincount(first, minlength=len(q) + 1) - np.bincount(stop, minlength=len(q) + 1)
    used = np.cumsum(edges)[:-1] > 0
    return Smearing(q[used], np.cumsum(used)[first] - 1, offsets, weights)

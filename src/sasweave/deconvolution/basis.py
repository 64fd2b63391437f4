"""A component's bases as weighted matrices, with their penalties and start values."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from sasweave.bases import curvature, distance_weights, real_space_basis
from sasweave.data import Curve, Series
from sasweave.deconvolution.components import (
    MAX_NODES,
    Component,
    Concentration,
    Known,
    Profile,
    Ranged,
    RealSpace,
    Simple,
    Smooth,
    Squared,
)
from sasweave.deconvolution.frames import Frames, per_frame, position
from sasweave.errors import InputError, did_you_mean
from sasweave.numerics.arrays import Array
from sasweave.numerics.blocks import Block


@dataclass(frozen=True, eq=False)
class Basis:
    """One side of one component.

    Attributes
    ----------
    block
        The weighted basis and its penalty.
    start
        The parameters to start from.
    nodes
        The matrix that turns parameters into values at the nodes, or its diagonal.
    capacity
        The most parameters that the data could determine.
    unit
        For a real-space or known profile, the vector whose product with the parameters is 1 once
        they are normalised. For a concentration, the same where a fixed value sets its unit.
    r
        The distances of a real-space profile.
    """

    block: Block
    start: Array
    nodes: Array
    capacity: float
    unit: Array | None = None
    r: Array | None = None

    def norm(self, x: Array) -> float:
        """Return the signed I(0) of a real-space profile, or else the RMS of its nodes."""
        if self.unit is not None:
            return float(self.unit.dot(x))
        values = self.nodes * x if self.nodes.ndim == 1 else self.nodes @ x
        return math.sqrt(values.dot(values) / len(values))

    def norm_gradient(self, x: Array) -> Array:
        """Return the direction in which `norm` grows."""
        if self.unit is not None:
            return self.unit
        return self.nodes**2 * x if self.nodes.ndim == 1 else self.nodes.T @ (self.nodes @ x)

    def fitted(self, values: Array) -> Array:
        """Return the parameters that come closest to weighted `values`, given on all rows."""
        block = self.block
        if block.matrix is None:
            return block.project(values) * (block.penalty > 0)
        gram = block.gram
        ridge = 1e-8 * np.trace(gram) / len(gram) * (block.penalty + 1e-6 * np.eye(len(gram)))
        return np.asarray(np.linalg.solve(gram + ridge, block.project(values)))


def fixed_shape(values: Array, start: int = 0) -> Basis:
    """Return the basis of one given column, which begins at row `start`."""
    block = Block(slice(start, start + len(values)), values[:, None], np.zeros((1, 1)), nullity=1)
    return Basis(block, np.ones(1), np.ones((1, 1)), 1, unit=np.ones(1))


def hats(x: Array, low: float, high: float, nodes: Array) -> Array:
    """Return the rows of `nodes`, spaced evenly from `low` to `high`, interpolated at `x`.

    Outside that range they are zero.
    """
    rows = np.flatnonzero((x >= low) & (x <= high))
    place = (len(nodes) - 1) * (x[rows] - low) / (high - low)
    left = np.minimum(place.astype(int), len(nodes) - 2)
    column, value = np.abs(nodes).argmax(axis=1), nodes.sum(axis=1)  # one parameter for each node
    matrix = np.zeros((len(x), nodes.shape[1]))
    matrix[rows, column[left]] = (1 - (place - left)) * value[left]
    matrix[rows, column[left + 1]] += (place - left) * value[left + 1]
    return matrix


def peak_shape(z: Array, front: Array | float, tail: Array | float) -> Array:
    """Return an exponential-Gaussian hybrid (Lan & Jorgenson, 2001) at `z` widths from its top.

    A positive `front` or `tail` makes that side exponential; a negative one ends it early.
    """
    spread = np.maximum(2 + np.where(z > 0, z * tail, -z * front), 1e-3)
    return np.asarray(np.exp(-(z**2) / spread))


def profile_basis(profile: Profile, q: Array, weight: Array) -> Basis:
    """Return the basis of a profile. A real-space profile must have a numeric dmax."""
    rows = slice(0, len(q))
    match profile:
        case Known():
            return fixed_shape(weight * _on_grid(profile, q))
        case Simple():
            block = Block(rows, None, weight**-2, non_negative=profile.non_negative)
            return Basis(block, weight, 1 / weight, len(q))
        case Smooth(nodes=count):
            matrix = hats(q, q.min(), q.max(), np.eye(count)) * weight[:, None]
            bend = curvature(count)
            block = Block(rows, matrix, bend.T @ bend, 2, profile.non_negative)
            return Basis(block, np.ones(count), np.eye(count), min(count, len(q)))
        case RealSpace():
            return _real_space(profile, q, weight)


def _real_space(profile: RealSpace, q: Array, weight: Array) -> Basis:
    channels = q.max() * float(profile.dmax) / np.pi
    r = np.linspace(
        0, float(profile.dmax), profile.nodes or int(np.clip(1.5 * channels, 50, MAX_NODES))
    )
    nodes, _ = _boundaries(Smooth(nodes=len(r), zero_at=profile.zero_at))
    matrix = real_space_basis(q, r)
    matrix *= weight[:, None]
    nullity = 2 - len(set(profile.zero_at))
    capacity = min(nodes.shape[1], len(q), np.ptp(q) * r[-1] / np.pi)
    start = r * (r[-1] - r)
    start /= distance_weights(r) @ start
    if not (profile.non_negative or profile.smoothing == 0) and channels + 30 < len(r):
        # Only p(r) that the data can see, smoothed by the inverse penalty, can be part of a
        # solution. That leaves about ten parameters more than there are Shannon channels.
        power, seen = np.linalg.eigh(nodes.T @ (matrix.T @ matrix) @ nodes)
        seen = np.column_stack([seen[:, power > 1e-15 * power[-1]], nodes.T @ distance_weights(r)])
        if seen.shape[1] + nullity < len(seen):
            bend = curvature(len(r)) @ nodes
            lines = nodes.T @ np.column_stack([r, r[-1] - r])
            lines = lines[:, [end not in profile.zero_at for end in ("end", "start")]]
            smoothed = np.linalg.solve(bend.T @ bend + lines @ lines.T / r[-1] ** 2, seen)
            nodes = nodes @ np.linalg.qr(np.column_stack([lines, smoothed]))[0]
    bend = curvature(len(r)) @ nodes
    block = Block(slice(0, len(q)), matrix @ nodes, bend.T @ bend, nullity, profile.non_negative)
    return Basis(block, nodes.T @ start, nodes, capacity, distance_weights(r) @ nodes, r)


def _on_grid(profile: Known, q: Array) -> Array:
    from scipy.interpolate import CubicSpline

    if not isinstance(profile.values, Curve):
        raise InputError("a known profile must be a Curve, as read returns it")
    curve = profile.values.unmasked()
    known, first = np.unique(curve.q, return_index=True)
    if known[0] > q.min() * (1 + 1e-4) or known[-1] < q.max() * (1 - 1e-4):
        raise InputError(
            f"the known curve spans q = {known[0]:.4g} to {known[-1]:.4g} 1/A, but the series "
            f"{q.min():.4g} to {q.max():.4g}; narrow the series with q_range"
        )
    return np.asarray(CubicSpline(known, curve.intensity[first])(q))


def concentration_basis(component: Component, frames: Frames) -> Basis:
    """Return the basis of a component's concentration over all frames."""
    given, kind, weight = component.concentration, component.kind, frames.frame_weight
    if isinstance(kind, Squared):
        return replace(fixed_shape(weight), unit=None)
    if isinstance(given, Known):
        return fixed_shape(weight * _trace(given, len(weight)))
    by_run = given if isinstance(given, Mapping) else dict.fromkeys(frames.runs, given)
    for name in by_run.keys() - frames.runs.keys():
        raise InputError(f"there is no series '{name}'. {did_you_mean(name, frames.runs)}")
    runs = [(by_run.get(name), series) for name, (series, _) in frames.runs.items()]
    if isinstance(kind, Known):
        traces = [_trace(basis, len(series)) for basis, series in runs]
        return fixed_shape(weight * np.concatenate(traces))
    inside = np.concatenate([_inside(basis, series) for basis, series in runs])
    rows = np.flatnonzero(inside)
    span = slice(int(rows[0]), int(rows[-1]) + 1)
    bounded = kind.non_negative or kind.sparsity > 0
    if isinstance(kind, Simple):
        block = Block(span, None, (inside / weight**2)[span], non_negative=bounded)
        return Basis(block, (inside * weight)[span], 1 / weight[span], len(rows))
    parts = [_smooth(basis, series) for basis, series in runs]
    matrix, nodes, bend = (_diagonal([part[i] for part in parts]) for i in range(3))
    start, unit = (np.concatenate([part[i] for part in parts]) for i in (3, 4))
    matrix = matrix[span] * weight[span, None]
    block = Block(span, matrix, bend.T @ bend, max(bend.shape[1] - len(bend), 0), bounded)
    if np.count_nonzero(unit) > 1:
        raise InputError("value_at sets the unit of a concentration, so give it in one series only")
    return Basis(block, start, nodes, min(len(rows), len(start)), unit if unit.any() else None)


def _diagonal(blocks: list[Array]) -> Array:
    return blocks[0] if len(blocks) == 1 else np.asarray(block_diag(*blocks))


def _trace(basis: Concentration | None, count: int) -> Array:
    if not isinstance(basis, Known):
        return np.zeros(count)
    if isinstance(basis.values, Curve):
        raise InputError("a known concentration is one number for each frame, not a Curve")
    return per_frame(basis.values, count, "a known concentration")


def limits(basis: Ranged, series: Series) -> tuple[float, float]:
    """Return a concentration's range in the unit of x, with open ends closed at the data's."""
    low = basis.xmin if basis.xmin is not None and np.isfinite(basis.xmin) else series.x.min()
    high = basis.xmax if basis.xmax is not None and np.isfinite(basis.xmax) else series.x.max()
    return float(low), float(high)


def _inside(basis: Concentration | None, series: Series) -> Array:
    if not isinstance(basis, Ranged):
        return np.zeros(len(series))
    low, high = limits(basis, series)
    inside = (series.x >= low) & (series.x <= high)
    if not inside.any() or (isinstance(basis, Smooth) and low == high):
        raise InputError(
            f"its range, {low:g} to {high:g}, holds no stretch of the series, whose "
            f"{series.x_label} runs from {series.x.min():g} to {series.x.max():g}"
        )
    return inside.astype(float)


def _smooth(basis: Concentration | None, series: Series) -> tuple[Array, ...]:
    """Return one run's basis, node matrix, curvature matrix, start values and unit vector."""
    if not isinstance(basis, Smooth):
        return np.zeros((len(series), 0)), *np.zeros((2, 0, 0)), *np.zeros((2, 0))
    low, high = position(series, limits(basis, series))
    nodes, unit = _boundaries(basis)
    along = np.linspace(0, 1, basis.nodes)
    rise, fall = (end in basis.zeros() for end in ("start", "end"))
    shape = along**rise * (1 - along) ** fall * (4 if rise and fall else 1)
    x = position(series, series.x)
    matrix = hats(x, low, high, nodes)
    if basis.peaks:
        envelope = np.zeros(len(series))
        for peak in basis.peaks:
            z = (x - position(series, peak.centre)) / peak.width
            envelope += peak.height * peak_shape(z, peak.front, peak.tail)
        matrix *= envelope[:, None]
    if not matrix.any():
        raise InputError("it is zero in every frame; widen its range or free an end with zero_at")
    return matrix, nodes, curvature(basis.nodes) @ nodes, shape @ nodes / (nodes**2).sum(0), unit


def _boundaries(basis: Smooth) -> tuple[Array, Array]:
    """Return the matrix from free parameters to nodes, and the vector that is 1 at `value_at`."""
    nodes = np.eye(basis.nodes)
    ends = {"start": (0, 1), "end": (-1, -2)}
    for end, (outer, inner) in ends.items():
        if end in basis.flat_at:
            nodes[inner] = nodes[outer]
        if end in basis.zeros():
            nodes[:, outer] = 0
    unit = np.zeros(basis.nodes)
    if basis.value_at:
        columns, values = [ends[end][0] for end in basis.value_at], list(basis.value_at.values())
        tied = nodes[:, columns] @ values / values[0]
        nodes[:, columns] = 0
        nodes[:, columns[0]], unit[columns[0]] = tied, 1 / values[0]
    free = nodes.any(axis=0)
    return nodes[:, free], unit[free]

"""How many components a series holds, and where: singular values and evolving factors."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dsyevd

from sasweave.data import Series
from sasweave.deconvolution.frames import frames_of
from sasweave.deconvolution.threads import one_thread
from sasweave.errors import InputError
from sasweave.numerics.arrays import Array

_KRYLOV_STEPS = 10


@dataclass(frozen=True, eq=False)
class Factors:
    """The leading singular values and vectors of a series, each q weighted by its errors.

    Attributes
    ----------
    values
        Normalised as (s - sqrt(frames)) / sqrt(q values), so that noise reaches about 1 if the
        errors are right.
    error_factor
        The noise that the series shows, over the noise that its errors state.
    corrected
        `values` with the errors multiplied by `error_factor`.
    count
        How many stand clear of the noise.
    profiles, concentrations
        The singular vectors, shaped (factor, q) and (factor, frame). Their products add up to the
        intensities, and each of the second kind has a norm of 1.
    """

    values: Array
    error_factor: float
    corrected: Array
    count: int
    profiles: Array
    concentrations: Array


@dataclass(frozen=True, eq=False)
class EvolvingFactors:
    """The normalised singular values of the frames up to, and from, each position.

    Attributes
    ----------
    x
        The positions.
    forward, reverse
        Shaped (factor, position); NaN where there are fewer frames than factors.
    windows
        Shaped (component, 2): the x at which each component appears and disappears, supposing
        that what appears first also disappears first.
    """

    x: Array
    forward: Array
    reverse: Array
    windows: Array


def factor_analysis(series: Series, *, count: int = 10) -> Factors:
    """Return the `count` leading factors, and how many of them are more than noise.

    The noise level comes from the median singular value (Gavish & Donoho, 2014), so errors that
    are all too large or too small by one factor do not change the count.
    """
    frames = frames_of(series)
    data = frames.intensity * frames.q_weight[:, None]
    rows, columns = data.shape
    squares, vectors = np.linalg.eigh(data.T @ data if columns <= rows else data @ data.T)
    singular = np.sqrt(np.maximum(squares[::-1], 1e-15 * squares[-1]))
    vectors = vectors[:, ::-1][:, :count].T
    right = vectors if columns <= rows else vectors @ data / singular[:count, None]
    right *= np.where(right.sum(axis=1) < 0, -1, 1)[:, None]
    noise = noise_level(singular, max(rows, columns))
    if min(rows, columns) < 8:  # The median may be a signal: ask neighbouring points as well.
        rough = np.median(np.abs(np.diff(data, 2, axis=0))) / (0.6745 * math.sqrt(6))
        noise = min(noise, 1.5 * float(rough) or noise)
    corrected = _normalised(singular / noise, rows, columns)
    # Errors that vary from frame to frame raise the edge of the noise by up to their excess.
    loudest = np.nanmean((frames.series.sigma * frames.q_weight[:, None]) ** 2, axis=0)
    edge = 1.1 * math.sqrt(max(float(np.nanmax(loudest)), 1))
    return Factors(
        values=_normalised(singular, rows, columns)[:count],
        error_factor=noise,
        corrected=corrected[:count],
        count=int((corrected > edge).sum()),
        profiles=right @ frames.intensity.T,
        concentrations=right,
    )


def _normalised(singular: Array, rows: int, columns: ArrayLike) -> Array:
    return np.asarray((singular - np.sqrt(columns)) / math.sqrt(rows))


def noise_level(singular: Array, length: int) -> float:
    """Return the noise at which the Marchenko-Pastur law has the observed median."""
    ratio = len(singular) / length
    edges = np.linspace(1 - math.sqrt(ratio), 1 + math.sqrt(ratio), 401)
    s = (edges[1:] + edges[:-1]) / 2
    mass = np.cumsum(np.sqrt((edges[-1] ** 2 - s**2) * (s**2 - edges[0] ** 2)) / s)
    median = np.interp(0.5, mass / mass[-1], edges[1:])
    return float(np.median(singular) / (median * math.sqrt(length)))


@one_thread()
def evolving_factors(
    series: Series,
    *,
    count: int = 7,
    stride: int | None = None,
    threshold: float = 1.1,
    width: float | None = None,
    error_factor: float = 1.0,
) -> EvolvingFactors:
    """Find where components appear and disappear (Maeder, 1987).

    Parameters
    ----------
    count
        The number of singular values to follow.
    stride
        The frames between positions; by default, enough for about 130 positions.
    threshold, width
        A value appears where it first exceeds `threshold`. A line through the `width` frames
        around that place (by default 10 strides) is followed back to 1.
    error_factor
        Multiplies the errors, as `factor_analysis` estimates it.
    """
    frames = frames_of(series)
    stride = math.ceil(len(series) / 130) if stride is None else stride
    if min(count, stride) < 1 or not error_factor > 0:
        raise InputError("count, stride and error_factor must be positive")
    places = np.arange(0, len(series), stride)
    sigma = frames.series.sigma
    if len(frames.masked[0]):
        sigma = np.where(np.isnan(sigma), 1 / frames.q_weight[:, None], sigma)
    sizes = places + 1, len(series) - places[::-1]
    curves = [
        _growing(frames.intensity[:, ::step] / error_factor, sigma[:, ::step], size, count)[
            :, ::step
        ]
        for step, size in zip((1, -1), sizes, strict=True)
    ]
    half = (10 * stride if width is None else width) / 2
    starts, ends = (
        sorted(_crossings(places[::step].astype(float), values[:, ::step], threshold, half))
        for step, values in zip((1, -1), curves, strict=True)
    )
    pairs = np.array(list(zip(starts, ends, strict=False))).reshape(-1, 2)
    windows = np.interp(pairs, np.arange(len(series)), series.x)
    return EvolvingFactors(series.x[places], curves[0], curves[1], windows)


def _growing(intensity: Array, sigma: Array, sizes: ArrayLike, count: int) -> Array:
    """Return the normalised singular values of the first n frames, for each n in `sizes`.

    Each set is weighted by its own mean errors. The leading right vectors of one set, with the
    new frames, nearly span those of the next, and a few Krylov steps make up the difference.
    """
    data, sizes = np.asfortranarray(intensity), np.asarray(sizes)
    kept = count + 5
    values = np.full((count, len(sizes)), np.nan)
    errors = np.cumsum(np.add.reduceat(sigma[:, : sizes[-1]], [0, *sizes[:-1]], axis=1), axis=1)
    vectors, images = np.zeros((0, 0)), np.zeros((len(data), 0))
    for place, size in enumerate(sizes):
        weight = (size / errors[:, place])[:, None]
        old, new = len(vectors), size - len(vectors)
        groups = np.eye(new) if new <= kept else _groups(new, kept)
        basis = np.zeros((size, vectors.shape[1] + groups.shape[1]))
        basis[:old, : vectors.shape[1]], basis[old:, vectors.shape[1] :] = vectors, groups
        images = np.hstack([images, data[:, old:size] @ groups])
        squares, vectors, images = _leading(basis, images, weight, kept)
        for _ in range(_KRYLOV_STEPS if size > kept else 0):
            before = squares[:count]
            rest = data[:, :size].T @ (images[:, :count] * weight**2)
            rest = np.linalg.qr(np.hstack([vectors, rest]))[0][:, vectors.shape[1] :]
            images = np.hstack([images, data[:, :size] @ rest])
            squares, vectors, images = _leading(np.hstack([vectors, rest]), images, weight, kept)
            signal = squares[:count] > (math.sqrt(len(data)) + math.sqrt(size)) ** 2
            if (squares[:count] < 1.0001 * before)[signal].all():
                break
        values[: min(len(squares), count), place] = np.sqrt(np.abs(squares[:count]))
    return _normalised(values, len(data), sizes)


def _groups(frames: int, count: int) -> Array:
    member = (np.arange(frames)[:, None] * count // frames == np.arange(count)).astype(float)
    return np.asarray(member / np.sqrt(member.sum(axis=0)))


def _leading(basis: Array, images: Array, weight: Array, count: int) -> tuple[Array, Array, Array]:
    """Return the best squared singular values in an orthonormal basis, with vectors and images."""
    weighted = images * weight
    squares, axes, _ = dsyevd(weighted.T @ weighted)
    axes = axes[:, ::-1][:, :count].copy()
    return squares[::-1][:count], basis @ axes, images @ axes


def _crossings(places: Array, curves: Array, threshold: float, half: float) -> list[float]:
    crossings = []
    for curve in curves[(curves > threshold).any(axis=1)]:
        anchor = places[np.argmax(curve > threshold)]
        near = (np.abs(places - anchor) <= half) & np.isfinite(curve)
        if near.sum() > 1:
            slope, level = np.polyfit(places[near] - anchor, curve[near], 1)
            crossings.append(float(anchor + (1 - level) / slope))
    return crossings


def rotate(series: Series, windows: ArrayLike) -> tuple[Array, Array]:
    """Rotate the leading factors so that each is nearly zero outside its window.

    Parameters
    ----------
    windows
        For each component, its lowest and highest x.

    Returns
    -------
    profiles, concentrations
        Shaped (component, q) and (component, frame). Each concentration averages 1 in its window.
    """
    ranges = np.reshape(windows, (-1, 2))
    factors = factor_analysis(series, count=len(ranges))
    vectors, following = factors.concentrations, np.append(series.x[1:], series.x[-1])
    rotation = []
    for low, high in ranges:
        inside = (series.x >= low) & (np.maximum(series.x, following) <= high)
        if not inside.any() or (~inside).sum() < len(ranges) or len(vectors) < len(ranges):
            raise InputError(
                f"the window {low:g} to {high:g} needs frames inside it, and {len(ranges)} outside"
            )
        mean, outside = vectors[:, inside].mean(axis=1), vectors[:, ~inside] @ vectors[:, ~inside].T
        z = np.linalg.solve(outside, mean)
        rotation.append(z / (mean @ z + mean @ mean / (1e6 * np.trace(outside))))
    return np.linalg.pinv(np.transpose(rotation)) @ factors.profiles, np.array(rotation) @ vectors

"""The data of a deconvolution: one series, or several side by side, with their weights."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sasweave.data import Series
from sasweave.errors import InputError, located
from sasweave.numerics.arrays import Array, Indices


@dataclass(frozen=True, eq=False)
class Frames:
    """Frames ready to fit. The weight of a point is `q_weight` times `frame_weight`.

    Attributes
    ----------
    series
        All frames, without the q values that are masked throughout.
    runs
        Each series as it was given, and its place among all frames.
    intensity
        The intensities, with a first guess at the points `masked`, given as (q, frame) indices.
    """

    series: Series
    runs: Mapping[str, tuple[Series, slice]]
    intensity: Array
    masked: tuple[Indices, Indices]
    q_weight: Array
    frame_weight: Array

    def per_frame(self, values: ArrayLike, what: str) -> Array:
        """Return `values`, checked to hold one number for each frame."""
        return per_frame(values, len(self.series), what)


def per_frame(values: ArrayLike, count: int, what: str) -> Array:
    """Return `values`, checked to be `count` finite numbers that are not all zero."""
    array = np.asarray(values, dtype=float)
    if array.shape != (count,) or not np.isfinite(array).all() or not array.any():
        raise InputError(
            f"{what} needs one finite number for each of the {count} frames, not all zero, "
            f"but has {array.size}"
        )
    return array


def frames_of(data: Series | Mapping[str, Series]) -> Frames:
    """Check and weigh one series, or several on one q grid."""
    given = {data.name: data} if isinstance(data, Series) else data
    if not (isinstance(given, Mapping) and given):
        raise InputError("give a Series, as read_series returns it, or a mapping of named series")
    runs, count = {}, 0
    for name, run in given.items():
        with located(name):
            _check(run, next(iter(given.values())))
        runs[name] = (run, slice(count, count + len(run)))
        count += len(run)
    series = _joined(list(given.values()))
    mean_sigma = series.sigma.mean(axis=1)
    masked: tuple[Indices, ...] = (np.empty(0, int), np.empty(0, int))
    intensity = series.intensity
    if np.isnan(mean_sigma).any():
        series = series.select(rows=np.flatnonzero(~np.isnan(series.sigma).all(axis=1)))
        masked, mean_sigma = np.nonzero(np.isnan(series.sigma)), np.nanmean(series.sigma, axis=1)
        intensity = _interpolated(series.intensity)
    frame_weight = np.ones(count)
    if len(runs) > 1:
        for _, place in runs.values():
            frame_weight[place] = 1 / np.nanmean(series.sigma[:, place] / mean_sigma[:, None])
    return Frames(series, runs, intensity, (masked[0], masked[1]), 1 / mean_sigma, frame_weight)


def position(series: Series, x: ArrayLike) -> Array:
    """Return `x` on the axis along which the series varies smoothly."""
    if series.log_x and not np.all(np.asarray(x) > 0):
        raise InputError("with log_x a range must be positive; start it at the smallest x")
    return np.log10(x) if series.log_x else np.asarray(x, dtype=float)


def _check(run: Series, first: Series) -> None:
    if not isinstance(run, Series):
        raise InputError("not a Series; read it with read_series")
    if len(run) < 2 or len(run.q) < 3:
        raise InputError("a deconvolution needs at least 2 frames of 3 points")
    if run.q.shape != first.q.shape or not np.allclose(run.q, first.q, rtol=1e-4):
        raise InputError("series that share profiles need one q grid; crop or rebin them alike")


def _joined(runs: list[Series]) -> Series:
    if len(runs) == 1:
        return runs[0]
    keys = ("intensity", "sigma", "x", "frames")
    columns: dict[str, Any] = {key: np.hstack([getattr(run, key) for run in runs]) for key in keys}
    if any(run.shared_sigma is not None for run in runs):
        shared = [0 * run.sigma if run.shared_sigma is None else run.shared_sigma for run in runs]
        columns["shared_sigma"] = np.hstack(shared)
    name, log_x = " + ".join(run.name for run in runs), all(run.log_x for run in runs)
    return replace(runs[0], name=name, log_x=log_x, source=None, **columns)


def _interpolated(intensity: Array) -> Array:
    """Fill each NaN from the neighbouring frames."""
    filled, frames = intensity.copy(), np.arange(intensity.shape[1])
    for row in np.flatnonzero(np.isnan(intensity).any(axis=1)):
        seen = ~np.isnan(intensity[row])
        filled[row] = np.interp(frames, frames[seen], intensity[row, seen])
    return filled

"""The intensity trace of a run, and the frames in it that hold buffer alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sasweave.data import Series
from sasweave.numerics.arrays import Array, Flags, Indices
from sasweave.preparation.selection import crop, in_words

Ranges = tuple[tuple[int, int], ...]

_FEWEST_FRAMES = 20
_NEGLIGIBLE = 0.003  # of the peak's height: a change that counts as flat even if noise is smaller
_HIGHEST = 0.1  # of the peak's height: how far drift may lift a stretch above the lowest


@dataclass(frozen=True)
class Buffer:
    """Where a run holds buffer alone.

    Attributes
    ----------
    ranges
        Ranges of frames, to pass to `subtract_buffer`; empty if none was found.
    reason
        Why these frames were chosen, or why none was.
    subtracted
        The frames are close to zero there: a buffer has been subtracted already.
    drifting
        The baseline changes along the run by more than its noise.
    after
        A flat stretch after the peak, if `ranges` lie before it and there is one. It may hold
        sample that has stuck to the cell, so only a linear baseline uses it.
    """

    ranges: Ranges
    reason: str
    subtracted: bool = False
    drifting: bool = False
    after: Ranges = ()


def trace(series: Series, *, q_range: Sequence[float] | None = None) -> Array:
    """Return each frame's mean intensity, over all q or over `q_range`.

    A masked point is interpolated from the frames beside it, so that it leaves no step.
    """
    means: Array = _filled(crop(series, q_range=q_range).intensity).mean(axis=0)
    return means


def _filled(values: Array) -> Array:
    """Return `values` without empty rows, and with gaps in the others interpolated."""
    masked = np.isnan(values)
    if not masked.any():
        return values
    values, columns = values.copy(), np.arange(values.shape[1])
    empty = masked.all(axis=1)
    for row in np.flatnonzero(masked.any(axis=1) & ~empty):
        values[row] = np.interp(columns, columns[~masked[row]], values[row, ~masked[row]])
    return values[~empty]


def _weighted_trace(series: Series) -> tuple[Array, float]:
    """Return the error-weighted mean intensity of each frame, and its frame-to-frame noise."""
    intensity, sigma = _filled(series.intensity), _filled(series.sigma)
    weights = sigma.mean(axis=1) ** -2
    level = weights @ intensity / weights.sum()
    # Beam jitter adds to counting noise, so the noise is measured: 1.65 = 0.6745 sqrt(6).
    noise = np.median(np.abs(np.diff(level, 2))) / 1.65
    return level, max(float(noise), 0.3 / float(np.sqrt(weights.sum())))


def _is_subtracted(series: Series, columns: Indices) -> bool:
    """Say whether the given frames are within about two of their errors from zero."""
    ratios = _filled(series.intensity[:, columns] / series.sigma[:, columns])
    return bool(series.source and series.source.subtracted) or bool(
        np.median(ratios.mean(axis=1)) < 2
    )


def find_buffer(series: Series) -> Buffer:
    """Find the frames of a chromatography run that hold buffer alone.

    These are a flat, low stretch of the low-q trace before the highest peak or, failing that,
    after it. Steady drift counts as flat. Single frames that stand out, as bubbles do, are left
    out, and so is the end of the stretch that faces the peak. A titration or a time series has
    no peak that falls again, so no buffer is found in one.
    """
    count = len(series)
    if count < _FEWEST_FRAMES:
        reason = f"{count} frames are too few to tell a baseline from a peak"
        return Buffer((), reason, bool(series.source and series.source.subtracted))
    low_q = np.sort(series.q)[min(max(len(series.q) // 5, 5), len(series.q) - 1)]
    raw, noise = _weighted_trace(series.select(rows=series.q <= max(low_q, 0.05)))
    medians = np.median(sliding_window_view(np.pad(raw, 2, "reflect"), 5), axis=1)
    scatter = noise + 0.25 * np.abs(np.gradient(medians))
    spikes = np.abs(raw - medians) > 5 * scatter + _NEGLIGIBLE * np.ptp(medians)
    level = np.where(spikes, medians, raw)

    size = max(min(10, count // 5), count // 30)
    short = sliding_window_view(level, size // 2).mean(axis=1)
    lowest = np.maximum(np.minimum.accumulate(short), np.minimum.accumulate(short[::-1])[::-1])
    apex, height = int(np.argmax(short - lowest)) + size // 4, float(np.max(short - lowest))
    subtracted = _is_subtracted(series, np.argsort(level)[:size])
    if height < max(8 * noise / np.sqrt(size // 2), 0.15 * np.ptp(short)):
        reason = "the intensity has no peak that rises from a baseline and falls again"
        return Buffer((), reason, subtracted)

    means, flat = _flat_windows(level, size, noise, height)
    starts = np.arange(len(means))
    margin = _HIGHEST * height + 2 * noise / np.sqrt(size)
    before = _stretch(flat & (starts + size <= apex), means, size, margin)
    after = _stretch((flat & (starts > apex))[::-1], means[::-1], size, margin)
    after = count - 1 - after[::-1]
    # A plateau high above the other side is sample, as in a run that starts late.
    floor = min((level[side].mean() for side in (before, after) if side.size), default=0)
    before, after = (
        side[~spikes[side]] if side.size and level[side].mean() < floor + 0.5 * height else side[:0]
        for side in (before, after)
    )
    peak = f"the peak at frame {series.frames[apex]}"
    if not before.size and not after.size:
        reason = f"the intensity is not flat for {size} frames on either side of {peak}"
        return Buffer((), reason, subtracted)

    both = np.concatenate([before, after])
    drifting = _drifts(both, level, noise) or _drifts(both, *_weighted_trace(series))
    chosen = before if before.size else after
    ranges = _ranges(series, chosen)
    side = "before" if before.size else "after"
    reason = f"the low-q intensity is flat in {in_words(ranges)}, {side} {peak}"
    reason += "" if before.size else ", and nowhere before it"
    reason += "; the baseline drifts along the run" if drifting else ""
    later = _ranges(series, after) if before.size else ()
    return Buffer(ranges, reason, _is_subtracted(series, chosen), drifting, later)


def _flat_windows(level: Array, size: int, noise: float, height: float) -> tuple[Array, Flags]:
    """Return each window's mean, and whether it is straight with the slope of the drift."""
    shapes = np.linalg.qr(np.vander(np.linspace(-1, 1, size), 3, increasing=True))[0]
    means, slopes, bends = (np.correlate(level, shape) for shape in shapes.T)
    means /= shapes[:, 0].sum()
    allowed = 3.5 * noise + _NEGLIGIBLE * height * np.sqrt(size / 12)
    straight = (np.abs(bends) < allowed) & (means <= np.median(means))
    drift = np.median(slopes[straight]) if straight.any() else 0.0
    # Drift moves the baseline by less than the peak's height over the whole run.
    steepest = height * size / len(level) * np.sqrt(size / 12)
    drift = drift if abs(drift) < steepest else 0.0
    level_with = np.minimum(np.abs(slopes - drift), np.abs(slopes)) < allowed
    return means, (np.abs(bends) < allowed) & level_with


def _stretch(flat: Flags, means: Array, size: int, margin: float) -> Indices:
    """Return the frames of the lowest long run of flat windows, less the end nearest the peak."""
    edges = np.flatnonzero(np.diff(flat, prepend=False, append=False)).reshape(-1, 2)
    edges = edges[edges[:, 1] - edges[:, 0] >= size // 2]
    if not edges.size:
        return np.empty(0, dtype=np.int64)
    lengths = edges[:, 1] - edges[:, 0]
    start, stop = min(
        edges[lengths >= lengths.max() / 3], key=lambda run: np.median(means[slice(*run)])
    )
    low = start + np.flatnonzero(means[start:stop] <= means[start:stop].min() + margin)
    span = low[-1] + size - low[0]
    return np.arange(low[0], low[0] + max(size, 3 * span // 4), dtype=np.int64)


def _drifts(columns: Indices, level: Array, noise: float) -> bool:
    """Say whether a line through the given frames has a significant slope."""
    offsets = columns - columns.mean()
    return bool(abs(offsets @ level[columns]) > 4 * noise * np.linalg.norm(offsets))


def _ranges(series: Series, columns: Indices) -> Ranges:
    runs = np.split(columns, np.flatnonzero(np.diff(columns) > 1) + 1)
    return tuple((int(series.frames[r[0]]), int(series.frames[r[-1]])) for r in runs if r.size)

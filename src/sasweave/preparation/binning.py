"""Means over neighbouring points, neighbouring frames and repeated curves.

All are plain means, with error sqrt(sum of sigma^2) / n. Weighting by measured errors would bias
counting data low, and would move a bin's intensity away from its q. The error of a
subtracted buffer is common to all frames, so a mean of frames keeps it whole.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sasweave.data import Curve, Series
from sasweave.errors import InputError
from sasweave.numerics.arrays import Array, Indices
from sasweave.preparation.arithmetic import matching_rows
from sasweave.preparation.selection import Data, Frames, changed, chosen, in_words

_ALL = np.zeros(1, dtype=np.int64)


def _means(values: Array, starts: Indices, axis: int = 0, *, errors: bool = False) -> Array:
    """Return the mean of each run that begins at `starts`, or its error. NaN is skipped."""
    present = ~np.isnan(values)
    sums = np.add.reduceat(np.where(present, values**2 if errors else values, 0), starts, axis)
    counts = np.add.reduceat(present, starts, axis, dtype=float)
    means: Array = (np.sqrt(sums) if errors else sums) / np.where(counts, counts, np.nan)
    return means


def _frame_means(series: Series, starts: Indices) -> dict[str, Array]:
    """Return the fields of a series whose runs of frames are averaged."""
    fields = {"intensity": _means(series.intensity, starts, 1)}
    fields["sigma"] = _means(series.own_sigma(), starts, 1, errors=True)
    if series.shared_sigma is not None:
        fields["shared_sigma"] = _means(series.shared_sigma, starts, 1)
        fields["sigma"] = np.hypot(fields["sigma"], fields["shared_sigma"])
    return fields


def average(data: Series | Sequence[Curve], *, frames: Frames | None = None) -> Curve:
    """Return the mean of a series' frames (all, or those in `frames`) or of several curves.

    Curves must come from one q grid; the mean is given on the first one's points, and has its
    resolution. A point that is masked in some of them is the mean of the rest.
    """
    if isinstance(data, Series):
        frames = (data.frames.min(), data.frames.max()) if frames is None else frames
        part = data.select(columns=chosen(data, frames))
        mean = _frame_means(part, _ALL)
        intensity, sigma = mean["intensity"][:, 0], mean["sigma"][:, 0]
        name = f"{'the mean of ' * (len(part) > 1)}{in_words(frames)}"
        return changed(data.curve(intensity, sigma, name), f"Took {name}.")
    if frames is not None or not data:
        raise InputError("average takes a series and its frames, or else one or more curves")
    curves = [curve.unmasked() for curve in data]
    stack = np.full((2, len(curves), len(curves[0])), np.nan)
    with_errors = any(curve.sigma is not None for curve in curves)
    for index, curve in enumerate(curves):
        rows, others = matching_rows(curves[0], curve)
        stack[0, index, rows] = curve.intensity[others]
        if with_errors:
            stack[1, index, rows] = curve.errors()[others]
    return changed(
        curves[0],
        f"Took the mean of {', '.join(curve.name for curve in curves)}.",
        intensity=_means(stack[0], _ALL)[0],
        sigma=_means(stack[1], _ALL, errors=True)[0] if with_errors else None,
    )


def average_frames(series: Series, size: int) -> Series:
    """Replace every `size` neighbouring frames by their mean; the last group may be smaller.

    A group has the number of its first frame and the mean x (geometric if ``series.log_x``).
    Groups do not reach across frames that were left out.
    """
    if size < 1:
        raise InputError(f"frames are averaged in groups of 1 or more, not {size}")
    steps = np.diff(series.frames)
    gaps = np.flatnonzero(steps > np.median(steps)) + 1 if steps.size else steps
    starts = np.concatenate([run[::size] for run in np.split(np.arange(len(series)), gaps)])
    return changed(
        series,
        f"Averaged the frames in groups of {size}, each numbered by its first frame.",
        **_frame_means(series, starts),
        x=np.exp(_means(np.log(series.x), starts)) if series.log_x else _means(series.x, starts),
        frames=series.frames[starts],
    )


def rebin(data: Data, size: int | None = None, *, per_decade: float | None = None) -> Data:
    """Merge neighbouring points, in order of q. A curve's masked points are left out first.

    Parameters
    ----------
    size
        The number of points in each bin; the last bin may hold fewer.
    per_decade
        Instead of `size`: bins of equal width in log q, this many to a factor of ten.

    Notes
    -----
    A bin lies at the mean q of its points. Where there is a resolution, the spread of q
    within the bin is added to it in quadrature.
    """
    if isinstance(data, Curve):
        data = data.unmasked()
    if (np.diff(data.q) < 0).any():
        data = data.select(rows=np.argsort(data.q, kind="stable"))
    if size is not None and per_decade is None and size >= 1:
        starts, rule = np.arange(0, len(data.q), size), f"{size} points to a bin"
    elif size is None and per_decade is not None and 0 < per_decade < np.inf:
        bins = np.floor(per_decade * np.log10(data.q / data.q[0]))
        starts, rule = np.unique(bins, return_index=True)[1], f"{per_decade:g} bins to a decade"
    else:
        raise InputError("rebin takes either a size of 1 or more, or a positive per_decade")
    q = _means(data.q, starts)
    fields = {"q": q, "intensity": _means(data.intensity, starts)}
    for name in ("sigma", "shared_sigma"):
        if (errors := getattr(data, name, None)) is not None:
            fields[name] = _means(errors, starts, errors=True)
    if data.dq is not None:
        offsets = data.q - np.repeat(q, np.diff(starts, append=len(data.q)))
        fields["dq"] = np.sqrt(_means(data.dq**2 + offsets**2, starts))
    return changed(data, f"Rebinned {len(data.q)} points to {len(q)}: {rule}.", **fields)

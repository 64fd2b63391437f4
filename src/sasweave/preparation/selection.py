"""Choosing q values and frames."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from sasweave.data import Curve, Series, as_index, noted
from sasweave.errors import InputError
from sasweave.numerics.arrays import Flags, Indices

Data = TypeVar("Data", Curve, Series)
Frames = int | Sequence[int] | Sequence[Sequence[int]]
"""One frame, one range ``(first, last)``, or several ranges."""


def changed(data: Data, note: str, **fields: Any) -> Data:
    """Return `data` with new `fields` and a note of what was done."""
    return replace(data, source=noted(data.source, note), **fields)


def on_log_x(series: Series) -> Series:
    """Return `series` with x on a logarithmic scale, and a note of that."""
    return changed(series, "x is on a logarithmic scale.", log_x=True)


def as_ranges(frames: Frames) -> Indices:
    """Return `frames` as rows of (first, last)."""
    try:
        ranges = np.array([frames, frames] if np.ndim(frames) == 0 else frames, ndmin=2)
    except ValueError:
        ranges = np.empty(0)
    if isinstance(frames, range) or ranges.shape[1:] != (2,) or ranges.dtype.kind not in "iu":
        raise InputError(
            f"{frames!r} is not a range of frames. Give [first, last], or a list of such ranges"
        )
    for first, last in ranges:
        if first > last:
            raise InputError(f"the range [{first}, {last}] is reversed. Write [{last}, {first}]")
    return ranges


def in_words(frames: Frames) -> str:
    """Return, for example, "frames 3-9, 20-25"."""
    ranges = as_ranges(frames)
    spans = ", ".join(f"{first}-{last}" if last > first else f"{first}" for first, last in ranges)
    return f"frame {spans}" if spans.isdigit() else f"frames {spans}"


def chosen(series: Series, frames: Frames) -> Flags:
    """Return which columns of `series` lie in the given ranges of frames."""
    low, high = series.frames.min(), series.frames.max()
    flags = np.zeros(len(series), dtype=bool)
    for first, last in as_ranges(frames):
        inside = (series.frames >= first) & (series.frames <= last)
        if first < low or last > high or not inside.any():
            raise InputError(
                f"{series.name} does not have {in_words((first, last))}. Its frames run from "
                f"{low} to {high}: they count from 0, and a range includes both ends"
            )
        flags |= inside
    return flags


def crop(
    data: Data, *, q_range: Sequence[float] | None = None, frames: Frames | None = None
) -> Data:
    """Keep a range of q and, of a series, ranges of frames. Frames keep their numbers.

    Parameters
    ----------
    q_range
        Lowest and highest q in 1/A, whatever the unit of the file. Either may be infinite.
    frames
        ``(first, last)``, or several such ranges.
    """
    if q_range is not None:
        low, high = q_range
        if low > high:
            raise InputError(f"q_range [{low:g}, {high:g}] is reversed. Write [{high:g}, {low:g}]")
        # The margin keeps an end point that a change of unit has moved by a rounding error.
        rows = (data.q >= low * (1 - 1e-12)) & (data.q <= high * (1 + 1e-12))
        if not rows.any():
            raise InputError(
                f"q_range [{low:g}, {high:g}] holds no point of {data.name}, whose q runs from "
                f"{data.q.min():.4g} to {data.q.max():.4g}. Give the range in 1/A"
            )
        note = f"Kept q from {low:g} to {high:g} 1/A: {rows.sum()} of {len(rows)} points."
        data = changed(data.select(rows=as_index(rows)), note)
    if frames is not None:
        if not isinstance(data, Series):
            raise InputError(f"{data.name} is a single curve, so it has no frames to choose")
        columns = as_index(chosen(data, frames))
        data = changed(data.select(columns=columns), f"Kept {in_words(frames)}.")
    return data


def exclude(series: Series, frames: Sequence[int | Sequence[int]]) -> Series:
    """Leave out spoilt frames: each item is one frame or a range, as in ``[7, (40, 45)]``."""
    ranges = [span for item in frames for span in as_ranges(item).tolist()]
    if not ranges:
        return series
    keep = ~chosen(series, ranges)
    if not keep.any():
        raise InputError(f"leaving out {in_words(ranges)} leaves nothing of {series.name}")
    return changed(series.select(columns=keep), f"Left out {in_words(ranges)}.")

"""Subtracting some of a series' own frames: its buffer, or a reference."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import numpy as np

from sasweave.data import Curve, Series, noted
from sasweave.errors import InputError
from sasweave.findings import Finding
from sasweave.preparation.arithmetic import subtract, with_error
from sasweave.preparation.binning import average
from sasweave.preparation.buffer_search import find_buffer
from sasweave.preparation.selection import Frames, changed, chosen, in_words

Baseline = Literal["constant", "linear"]


def subtract_buffer(
    series: Series, frames: Frames | Curve | None = None, *, baseline: Baseline = "constant"
) -> Series:
    """Subtract the buffer from every frame. Errors add in quadrature.

    Parameters
    ----------
    frames
        The ranges of frames that hold buffer alone, or a buffer that was measured separately.
        By default `find_buffer` chooses the frames.
    baseline
        ``"constant"`` subtracts their plain mean. ``"linear"`` subtracts, at each q, their
        least-squares line in the frame number; it needs frames on both sides of the sample.

    Raises
    ------
    InputError
        If no buffer is found. The message says why.
    """
    if baseline not in ("constant", "linear"):
        raise InputError(f'baseline must be "constant" or "linear", not {baseline!r}')
    findings: tuple[Finding, ...] = ()
    if frames is None:
        found = find_buffer(series)
        if not found.ranges or (baseline == "linear" and not found.after):
            where = " on both sides of the peak" if found.ranges else ""
            raise InputError(
                f"no buffer was found{where} in {series.name}: {found.reason}. Give its frames, "
                "as in buffer = [[0, 20]], or the file of a buffer that was measured separately"
            )
        frames = found.ranges + found.after if baseline == "linear" else found.ranges
        series = changed(series, f"The buffer was found automatically: {found.reason}.")
        if found.drifting and baseline == "constant":
            message = "The baseline drifts along the run, and a constant buffer leaves that in."
            remedy = 'Add a smooth background component, or set baseline to "linear".'
            findings = (Finding("baseline_drifts", message, remedy),)
    if baseline == "constant":
        series = difference(series, frames)
    elif isinstance(frames, Curve):
        raise InputError("a linear baseline needs buffer frames, not a separate curve")
    else:
        series = _subtract_line(_without_shared_error(series), frames)
    source = noted(series.source)
    return replace(
        series, source=replace(source, subtracted=True, findings=source.findings + findings)
    )


def difference(series: Series, reference: Frames | Curve) -> Series:
    """Return ΔI: every frame less a reference frame, the mean of ranges of frames, or a curve."""
    if not isinstance(reference, Curve):
        series = _without_shared_error(series)
        reference = average(series, frames=reference)
    return subtract(series, reference)


def _without_shared_error(series: Series) -> Series:
    """Forget the error of an earlier buffer, which cancels when frames are taken from frames."""
    return replace(series, sigma=series.own_sigma(), shared_sigma=None)


def _subtract_line(series: Series, frames: Frames) -> Series:
    columns = chosen(series, frames)
    rows = np.sum(~np.isnan(series.sigma[:, columns]), axis=1) > 1
    if not rows.any():
        raise InputError("a linear baseline needs two or more buffer frames")
    series = series if rows.all() else series.select(rows=rows)
    buffer = series.select(columns=columns)
    present = ~np.isnan(buffer.sigma)
    # The line is level + slope (frame - centre), and each of the two is a weighted sum of frames.
    to_level = present / present.sum(axis=1, keepdims=True)
    centre = (to_level @ buffer.frames)[:, None]
    to_slope = present * (buffer.frames - centre)
    to_slope /= np.sum(to_slope**2, axis=1, keepdims=True)
    level, slope = (np.nansum(w * buffer.intensity, axis=1)[:, None] for w in (to_level, to_slope))
    constant, linear, square = (
        np.nansum(weights * buffer.sigma**2, axis=1)[:, None]
        for weights in (to_level**2, 2 * to_level * to_slope, to_slope**2)
    )
    offsets = series.frames - centre
    return changed(
        series,
        f"Subtracted a line through {in_words(frames)} at each q; errors add in quadrature.",
        intensity=series.intensity - level - slope * offsets,
        **with_error(series, np.sqrt(constant + offsets * (linear + offsets * square))),
    )

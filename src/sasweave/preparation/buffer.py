"""Finding and subtracting the buffer of a series."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sasweave.preparation.arithmetic import subtract
from sasweave.preparation.binning import average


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
    """

    ranges: tuple[tuple[int, int], ...]
    reason: str
    subtracted: bool = False
    drifting: bool = False


def trace(series, *, q_range=None):
    return np.nanmean(series.intensity, axis=0)


def find_buffer(series):
    last = max(len(series) // 10, 1)
    level = np.nanmean(series.intensity[:, :last] / series.sigma[:, :last])
    return Buffer(
        ((int(series.frames[0]), int(series.frames[last])),), "first frames", bool(level < 1)
    )


def subtract_buffer(series, frames=None, *, baseline="constant"):
    return subtract(series, average(series, frames=frames or find_buffer(series).ranges))


def difference(series, reference):
    return subtract(series, average(series, frames=reference))

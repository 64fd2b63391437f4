"""Distributions of many values."""

from __future__ import annotations

import numpy as np

from sasweave.numerics.arrays import Array
from sasweave.report.drawing.chart import Axis, span

DENSITY = Axis(limits=(0, 1.08), ticked=False)
"""The upright axis for distributions that are scaled to a height of 1."""


def histogram(values: Array) -> tuple[Array, Array]:
    """Return the outline of a histogram, scaled to a height of 1."""
    bins = int(np.clip(np.sqrt(len(values)), 6, 40))
    counts, edges = np.histogram(values, bins, span([values], margin=0))
    return outline(edges, counts / max(counts.max(), 1))


def outline(edges: Array, heights: Array) -> tuple[Array, Array]:
    """Return x and y of a line around the bars between `edges`."""
    return np.repeat(edges, 2), np.pad(np.repeat(heights, 2), 1)

"""Distributions of many values."""

from __future__ import annotations

import numpy as np

from sasweave.numerics.arrays import Array
from sasweave.report.drawing.chart import Axis, Limits, span

DENSITY = Axis(limits=(0, 1.08), ticked=False)
"""The upright axis for distributions that are scaled to a height of 1."""


def histogram(values: Array, limits: Limits | None = None) -> tuple[Array, Array]:
    """Return the outline of a histogram, scaled to a height of 1."""
    bins = int(np.clip(np.sqrt(len(values)), 6, 40))
    counts, edges = np.histogram(values, bins, limits or span([values], margin=0))
    return np.repeat(edges, 2), np.pad(np.repeat(counts, 2), 1) / max(counts.max(), 1)

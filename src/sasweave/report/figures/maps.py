"""Maps over q (or r) and the frames of a series, pooled to about as many cells as pixels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sasweave.data import Series
from sasweave.numerics.arrays import Array, Indices
from sasweave.report.drawing.chart import Axis

_MOST_CELLS = 300


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows or columns of a matrix, sorted along an axis and grouped into cells between `edges`."""

    axis: Axis
    positions: Array
    order: Indices
    starts: Indices
    edges: Array


def cells(label: str, positions: Array, *, log: bool = False, whole: bool = False) -> Cells:
    """Group `positions` so that no cell is much narrower than a pixel."""
    order = np.argsort(positions, kind="stable")
    at = np.log10(positions[order]) if log else positions[order]
    number = np.floor((at - at[0]) / (np.ptp(at) or 1) * (_MOST_CELLS - 1e-6))
    starts = np.flatnonzero(np.diff(number, prepend=-1))
    inner = (at[starts[1:]] + at[starts[1:] - 1]) / 2
    before, after = (inner[0] - at[0], at[-1] - inner[-1]) if inner.size else (0.5, 0.5)
    edges = np.concatenate([[at[0] - before], inner, [at[-1] + after]])
    edges = 10**edges if log else edges
    axis = Axis(label, log=log, whole=whole, limits=(float(edges[0]), float(edges[-1])))
    return Cells(axis, positions, order, starts, edges)


def frame_cells(series: Series) -> Cells:
    """Lay frames out along x or, if x repeats or is too uneven for each to show, in their order."""
    steps = np.diff(np.sort(np.log10(series.x) if series.log_x else series.x))
    if steps.size and steps.min() > 0 and np.median(steps) > 0.3 * steps.mean():
        return cells(series.x_label, series.x, log=series.log_x, whole=series.x_label == "frame")
    if np.all(np.diff(series.frames) > 0):
        return cells("frame", series.frames.astype(float), whole=True)
    return cells("frames in order", np.arange(len(series), dtype=float), whole=True)


def pooled(values: Callable[[Indices], Array], rows: Cells, columns: Cells) -> tuple[Array, Array]:
    """Return the mean in each cell and its number of points. NaN does not count.

    `values` gives some rows of the matrix, which is never held whole.
    """
    sums, counts = [], []
    for group in np.split(rows.order, rows.starts[1:]):
        block = values(group)
        known = ~np.isnan(block)
        sums.append(np.add.reduceat(block.sum(axis=0, where=known)[columns.order], columns.starts))
        counts.append(np.add.reduceat(known.sum(axis=0)[columns.order], columns.starts))
    number = np.where(counts, counts, np.nan)
    return np.array(sums) / number, number


def about_zero(values: Array) -> tuple[float, float]:
    """Return limits for a diverging colour scale, which a few extremes do not set."""
    reach = float(np.nanpercentile(np.abs(values), 99.8)) or 1.0
    return -reach, reach

"""One number for each of several named things."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from sasweave.numerics.arrays import Array
from sasweave.report.drawing.chart import Axis, Panel
from sasweave.report.drawing.marks import Line, Mark, Rule
from sasweave.report.drawing.palette import INK, SKY


def bar_panel(
    label: str,
    values: Mapping[str, float],
    intervals: Mapping[str, tuple[float, float]] | None = None,
) -> Panel:
    """Return a horizontal bar from zero for each value, with a line for its interval."""
    ends = np.array([*values.values()], dtype=float)
    marks: list[Mark] = [Line(*_segments(0 * ends, ends), SKY, width=13)]
    if intervals:
        marks.append(Line(*_segments(*np.array([intervals[name] for name in values]).T), INK))
    marks.append(Rule(0, vertical=True))
    names = Axis(names=tuple(values))
    return Panel(Axis(label), names, marks, height=24 * len(ends))


def _segments(starts: Array, ends: Array) -> tuple[Array, Array]:
    x = np.column_stack([starts, ends, np.full(len(ends), np.nan)]).ravel()
    return x, np.repeat(np.arange(len(ends), dtype=float), 3)

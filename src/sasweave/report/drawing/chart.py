"""A figure as plain data: rows of panels, each with two axes and some marks."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sasweave.errors import InputError, did_you_mean
from sasweave.report.drawing.marks import Band, Image, Keyed, Line, Mark, Rule, Span
from sasweave.report.folder import replace_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

FORMATS = ("svg", "pdf", "png")
NARROW, WIDE = 560, 1144
"""Widths in pixels: half of a report's page, and all of it."""

Limits = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    """An axis. Without `limits` it spans the marks; `names` replace the numbers 0, 1, 2..."""

    label: str = ""
    _: KW_ONLY
    log: bool = False
    limits: Limits | None = None
    names: tuple[str, ...] = ()
    ticked: bool = True
    whole: bool = False  # ticks only at whole numbers


@dataclass(frozen=True)
class Panel:
    """One pair of axes. In a chart, `x_text` and `y_text` say if their numbers and label show."""

    x: Axis
    y: Axis
    marks: Sequence[Mark]
    _: KW_ONLY
    title: str = ""
    height: int = 290
    x_text: bool = True
    y_text: bool = True

    def limits(self) -> tuple[Limits, Limits]:
        """Return the ranges of x and y."""
        return self._limits(self.x, 0), self._limits(self.y, 1)

    def _limits(self, axis: Axis, direction: int) -> Limits:
        if axis.limits:
            return axis.limits
        if axis.names:
            ends = -0.5, len(axis.names) - 0.5
            return ends[::-1] if direction else ends  # names read downwards
        values = (_extent(mark)[direction] for mark in self.marks)
        margin = 0 if any(isinstance(mark, Image) for mark in self.marks) else 0.04
        return span(values, log=axis.log, margin=margin)


@dataclass(frozen=True, repr=False)
class Chart:
    """A figure that has not been drawn yet. Jupyter shows it as it is.

    Attributes
    ----------
    title, caption
        What a report says above and below it.
    rows
        Its panels. None leaves a place empty.
    width
        In pixels, 96 to the inch.
    """

    title: str
    caption: str
    rows: Sequence[Sequence[Panel | None]]
    width: int = NARROW

    def draw(self, ax: Axes | Iterable[Axes] | Figure | SubFigure | None = None) -> Figure:
        """Draw with matplotlib, and return the figure. pyplot's state is not touched.

        Parameters
        ----------
        ax
            One axes for the first panel; several for as many panels, in reading order, or an array
            of them shaped like `rows`; or a figure or subfigure for the whole chart. By default,
            a new figure.
        """
        from sasweave.report.drawing.axes import draw

        return draw(self, ax)

    def to_svg(self, key: str = "chart") -> str:
        """Return the chart as SVG. Charts on one page need different plain words for `key`."""
        from sasweave.report.drawing.svg import svg_text

        return svg_text(self, key)

    def save(self, path: str | PathLike[str]) -> None:
        """Write an SVG, PDF or PNG file, as the suffix of `path` says."""
        check_formats([Path(path).suffix[1:]])
        replace_file(Path(path), self.write)

    def write(self, path: Path) -> None:
        """Write straight to `path`. `save` also protects a file that is already there."""
        if path.suffix.lower() == ".svg":
            path.write_text(self.to_svg(), encoding="utf-8")
        else:
            from sasweave.report.drawing.axes import write

            write(self, path)

    def panels(self) -> Iterator[Panel]:
        """Yield the panels in reading order."""
        return (panel for row in self.rows for panel in row if panel)

    def legend(self) -> list[Keyed]:
        """Return the first mark with each label."""
        return legend(self.panels())

    def __repr__(self) -> str:
        return f"<Chart '{self.title}': call .draw() or .save(path)>"

    def _repr_svg_(self) -> str:
        return self.to_svg(f"chart{id(self)}")


def check_formats(formats: Iterable[str]) -> tuple[str, ...]:
    """Return the names of figure formats in lower case, or refuse one that is unknown."""
    names = tuple(name.strip().lower() for name in formats)
    for name in names:
        if name not in FORMATS:
            raise InputError(f"'{name}' is not a figure format. {did_you_mean(name, FORMATS)}")
    return names


def legend(panels: Iterable[Panel]) -> list[Keyed]:
    """Return the first mark with each label."""
    first: dict[str, Keyed] = {}
    for mark in (mark for panel in panels for mark in panel.marks):
        if not isinstance(mark, Image) and mark.label:
            first.setdefault(mark.label, mark)
    return list(first.values())


def stacked(*panels: Panel) -> list[list[Panel]]:
    """Return one column of panels that share the first one's range of x."""
    limits = panels[0].limits()[0]
    return [[replace(p, x=replace(p.x, limits=limits), x_text=p is panels[-1])] for p in panels]


def gridded(panels: Sequence[Panel], most: int) -> list[list[Panel | None]]:
    """Return even rows of at most `most` panels."""
    columns = math.ceil(len(panels) / math.ceil(len(panels) / most))
    padded = [*panels, *[None] * (-len(panels) % columns)]
    return [padded[start : start + columns] for start in range(0, len(padded), columns)]


def span(values: Iterable[ArrayLike], *, log: bool = False, margin: float = 0.04) -> Limits:
    """Return a range, never empty, that holds all of `values` that the axis can show."""
    joined = np.concatenate([[], *map(np.ravel, values)])
    joined = joined[(np.abs(joined) < 1e250) & (joined > (1e-250 if log else -np.inf))]
    low, high = (float(joined.min()), float(joined.max())) if joined.size else (1.0, 1.0)
    if log:
        low, high = math.log10(low), math.log10(high)
    pad = margin * (high - low)
    if high - low <= 1e-11 * abs(high) + 1e-250:
        pad = 0.5 if log else 0.1 * abs(high) + (abs(high) < 1e-250)
    return (10 ** (low - pad), 10 ** (high + pad)) if log else (low - pad, high + pad)


def _extent(mark: Mark) -> tuple[ArrayLike, ArrayLike]:
    """Return the values of x and of y that a mark wants to have in view."""
    match mark:
        case Rule(at):
            return (at, ()) if mark.vertical else ((), at)
        case Span(low, high):
            return (low, high), ()
        case Band():
            return mark.x, (mark.low, mark.high)
        case Line(framed=False):
            return mark.x, ()
        case _:
            return mark.x, mark.y

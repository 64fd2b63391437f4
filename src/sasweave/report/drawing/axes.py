"""A chart drawn with matplotlib, on new figures or a user's axes, never through pyplot."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from sasweave.errors import InputError
from sasweave.report.drawing import marks
from sasweave.report.drawing.chart import Axis, Chart, Panel, legend
from sasweave.report.drawing.marks import Band, Image, Keyed, Line, Mark, Points, Rule, Span
from sasweave.report.drawing.scale import FONT, NAME_WIDTH, shortened, text_width
from sasweave.tables import one_line

_PIXELS = 96  # in an inch
_POINT = 72 / _PIXELS
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # users' names are not formulas


def write(chart: Chart, path: Path) -> None:
    """Write a chart as PDF or PNG. A PDF embeds TrueType fonts, as journals ask."""
    with mpl.rc_context({"font.size": FONT * _POINT, "pdf.fonttype": 42}):
        draw(chart, None).savefig(path, dpi=300 if path.suffix.lower() == ".pdf" else 200)


def draw(chart: Chart, target: Axes | Iterable[Axes] | Figure | SubFigure | None) -> Figure:
    """Draw as `Chart.draw` describes."""
    if target is None:
        rows = ([panel for panel in row if panel] for row in chart.rows)
        height = sum(
            max(p.height + 50 * p.x_text + 20 * bool(p.title) for p in r) + 10 for r in rows
        )
        size = chart.width / _PIXELS, (height + 15 * len(chart.legend()) ** 0.7) / _PIXELS
        target = Figure(figsize=size, layout="constrained")
    if isinstance(target, Figure | SubFigure):
        _whole(chart, target)
        return target.figure

    given = np.array([target] if isinstance(target, Axes) else list(target), dtype=object)
    like_rows = given.shape == (len(chart.rows), len(chart.rows[0]))
    panels = [p for row in chart.rows for p in row] if like_rows else chart.panels()
    if not given.size or not all(isinstance(ax, Axes) for ax in given.flat):
        raise InputError("ax must be a matplotlib axes, several of them, or a figure")
    pairs = [(panel, ax) for panel, ax in zip(panels, given.flat, strict=False) if panel]
    artists = {}
    for panel, ax in pairs:
        artists |= _panel(panel, ax, alone=len(pairs) == 1)
    _legend(legend(panel for panel, _ in pairs), artists, given.flat[0], fontsize="small")
    figure: Figure = given.flat[0].figure.figure
    return figure


def _whole(chart: Chart, figure: Figure | SubFigure) -> None:
    heights = [max(panel.height for panel in row if panel) for row in chart.rows]
    grid = figure.add_gridspec(len(chart.rows), len(chart.rows[0]), height_ratios=heights)
    artists = {}
    for i, row in enumerate(chart.rows):
        for j, panel in enumerate(row):
            if panel:
                ax = figure.add_subplot(grid[i, j])
                artists |= _panel(panel, ax, alone=False)
    keyed = chart.legend()
    widest = max((text_width(mark.label) for mark in keyed), default=0)
    columns = max(int(chart.width / (1.15 * widest + 50)), 1)
    above = "outside upper center" if figure.figure.get_constrained_layout() else "upper center"
    _legend(keyed, artists, figure, loc=above, ncols=columns, columnspacing=1.0)


def _legend(keyed: Sequence[Keyed], artists: Mapping[int, Any], owner: Any, **options: Any) -> None:
    if keyed:
        handles = [artists[id(mark)] for mark in keyed]
        box = owner.legend(handles, [" "] * len(keyed), frameon=False, **options)
        for text, mark in zip(box.get_texts(), keyed, strict=True):
            text.set(text=_shown(mark.label), **_PLAIN)  # set here, or a leading _ would hide it


def _shown(text: str, width: float = 400) -> str:
    return shortened(one_line(text), width)


def _panel(panel: Panel, ax: Axes, *, alone: bool) -> dict[int, Any]:
    """Draw a panel, and return the artist of each mark. A panel `alone` has all its labels."""
    x_limits, y_limits = panel.limits()
    ax.set(xscale="log" if panel.x.log else "linear", yscale="log" if panel.y.log else "linear")
    ax.set(xlim=x_limits, ylim=y_limits)
    _axis(panel.x, ax.xaxis, text=alone or panel.x_text)
    _axis(panel.y, ax.yaxis, text=alone or panel.y_text)
    if panel.title:
        ax.set_title(_shown(panel.title), fontsize="medium", **_PLAIN)
    return {id(m): _mark(m, ax, 1 + n / len(panel.marks)) for n, m in enumerate(panel.marks)}


def _axis(axis: Axis, drawn: Any, *, text: bool) -> None:
    if axis.names:
        names, turn = (
            [_shown(name, NAME_WIDTH) for name in axis.names],
            90 * (drawn.axis_name == "x"),
        )
        drawn.set_ticks(range(len(names)), names, rotation=turn, **_PLAIN)
    elif not axis.ticked:
        drawn.set_ticks([])
    elif not axis.log:
        drawn.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=axis.whole))
        drawn.get_major_formatter().set_powerlimits((-4, 5))
    if text:
        drawn.set_label_text(_shown(axis.label), **_PLAIN)
    else:
        drawn.set_tick_params(which="both", label1On=False)
        drawn.offsetText.set_visible(False)


def _mark(mark: Mark, ax: Axes, order: float) -> Any:
    if isinstance(mark, Image):
        scale = LinearSegmentedColormap.from_list("sasweave", mark.palette)
        mesh = ax.pcolormesh(mark.x, mark.y, mark.values, cmap=scale, rasterized=True, zorder=order)
        mesh.set_clim(mark.limits)
        return ax.figure.colorbar(mesh, ax=ax, label=mark.quantity, pad=0.02)
    style: dict[str, Any] = {"color": mark.colour, "zorder": order}
    match mark:
        case Line():
            y = np.where(mark.y > 0, mark.y, np.nan) if ax.get_yscale() == "log" else mark.y
            style |= {"lw": mark.width * _POINT, "ls": "--" if mark.dashed else "-"}
            return ax.plot(mark.x, y, solid_capstyle="butt", **style)[0]
        case Points():
            if mark.error is not None:
                low, high = mark.bars(log=ax.get_yscale() == "log")
                ax.vlines(mark.x, low, high, lw=_POINT, alpha=marks.ERROR_OPACITY, **style)
            style |= {"mfc": "white", "mew": _POINT} if mark.hollow else {"mew": 0}
            return ax.plot(mark.x, mark.y, "o", ms=mark.size * _POINT, **style)[0]
        case Band():
            return ax.fill_between(
                mark.x, mark.low, mark.high, lw=0, alpha=marks.BAND_OPACITY, **style
            )
        case Rule():
            rule = ax.axvline if mark.vertical else ax.axhline
            return rule(mark.at, lw=_POINT, ls="--" if mark.dashed else "-", **style)
        case Span():
            return ax.axvspan(mark.low, mark.high, lw=0, alpha=marks.BAND_OPACITY, **style)

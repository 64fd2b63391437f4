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
from matplotlib.ticker import Locator

from sasweave.errors import InputError
from sasweave.report.drawing import marks
from sasweave.report.drawing.chart import Axis, Chart, Panel, legend, span
from sasweave.report.drawing.marks import Band, Image, Keyed, Line, Mark, Points, Rule, Span
from sasweave.report.drawing.scale import FONT, NAME_WIDTH, Scale, shortened, text_width
from sasweave.tables import latex_powers, one_line

_PIXELS = 96  # in an inch
_POINT = 72 / _PIXELS


def write(chart: Chart, path: Path) -> None:
    """Write a chart as PDF or PNG. A PDF embeds TrueType fonts, as journals ask."""
    with mpl.rc_context({"font.size": FONT * _POINT, "pdf.fonttype": 42}):
        draw(chart, None).savefig(path, dpi=300 if path.suffix.lower() == ".pdf" else 200)


def draw(chart: Chart, target: Axes | Iterable[Axes] | Figure | SubFigure | None) -> Figure:
    """Draw as `Chart.draw` describes."""
    if target is None:
        height = sum(max(_room(panel) for panel in row if panel) for row in chart.rows)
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
    artists: dict[int, Any] = {}
    partial = len(pairs) < len(list(chart.panels()))
    for panel, ax in pairs:
        # The panel that was to carry the labels may have been given no axes.
        artists |= _panel(panel, ax, labelled=partial and ax is pairs[-1][1])
    _legend(legend(panel for panel, _ in pairs), artists, given.flat[0], fontsize="small")
    figure: Figure = given.flat[0].figure.figure
    return figure


def _room(panel: Panel) -> float:
    """Return the pixels of height that a panel takes with its labels."""
    names = min(max(map(text_width, panel.x.names), default=0), NAME_WIDTH)
    return panel.height + (50 + names) * panel.x_text + 20 * bool(panel.title) + 10


def _whole(chart: Chart, figure: Figure | SubFigure) -> None:
    heights = [max(panel.height for panel in row if panel) for row in chart.rows]
    grid = figure.add_gridspec(len(chart.rows), len(chart.rows[0]), height_ratios=heights)
    artists: dict[int, Any] = {}
    for i, row in enumerate(chart.rows):
        for j, panel in enumerate(row):
            if panel:
                ax = figure.add_subplot(grid[i, j])
                artists |= _panel(panel, ax, labelled=False)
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
            text.set(text=_shown(mark.label), **_plain())  # set here, or a leading _ would hide it


def _plain() -> dict[str, Any]:
    """Return the options for text that is no formula, with a font that has Å⁻¹ to fall back on."""
    family = [*mpl.rcParams["font.family"], "DejaVu Sans"]
    return {"parse_math": False, "usetex": False, "family": family}


def _shown(text: str, width: float = 400) -> str:
    return shortened(one_line(text), width)


def _panel(panel: Panel, ax: Axes, *, labelled: bool) -> dict[int, Any]:
    """Draw a panel, and return the artist of each mark. A `labelled` one has all its labels."""
    x_limits, y_limits = panel.limits()
    ax.set(xscale="log" if panel.x.log else "linear", yscale="log" if panel.y.log else "linear")
    ax.set(xlim=x_limits, ylim=y_limits)
    _axis(panel.x, ax.xaxis, text=labelled or panel.x_text)
    _axis(panel.y, ax.yaxis, text=labelled or panel.y_text)
    if panel.title:
        ax.set_title(_shown(panel.title), fontsize="medium", **_plain())
    return {id(m): _mark(m, ax, 1 + n / len(panel.marks)) for n, m in enumerate(panel.marks)}


def _axis(axis: Axis, drawn: Any, *, text: bool) -> None:
    if axis.names:
        names, turn = [_shown(name, NAME_WIDTH) for name in axis.names], drawn.axis_name == "x"
        drawn.set_ticks(range(len(names)), names, rotation=90 * turn, **_plain())
    else:
        drawn.set_major_locator(major := _Ticks(axis, minor=False))
        drawn.set_minor_locator(_Ticks(axis, minor=True))
        drawn.set_major_formatter(lambda value, _: major.labels.get(value, f"{value:g}"))
        drawn.set_minor_formatter("")
    if text:
        drawn.set_label_text(_shown(axis.label), **_plain())
    else:
        drawn.set_tick_params(label1On=False)


class _Ticks(Locator):
    """The ticks of the SVG, which leave room for their labels, for whatever is in view."""

    axis: Any

    def __init__(self, described: Axis, *, minor: bool) -> None:
        self._described, self._minor = described, minor
        self.labels: dict[float, str] = {}

    def __call__(self) -> list[float]:
        ax, across = self.axis.axes, self.axis.axis_name == "x"
        points = (ax.bbox.width if across else ax.bbox.height) * 72 / ax.figure.dpi
        length = points * FONT / mpl.rcParams["font.size"]
        limits = span([self.axis.get_view_interval()], log=self._described.log, margin=0)
        scale = Scale(self._described, limits, max(length, 1), across=across)
        self.labels = {
            value: latex_powers(label).replace("×", r"$\times$").replace("$$", "")
            for value, label in scale.labels.items()
        }
        return scale.minor if self._minor else list(scale.labels)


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
                ax.vlines(mark.x, low, high, lw=_POINT, alpha=mark.bar_opacity, **style)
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

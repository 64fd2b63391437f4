"""A chart as SVG: the layout of its panels, their axes and the legend. Text stays text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape

import numpy as np

from sasweave.report.drawing.chart import Axis, Chart, Panel
from sasweave.report.drawing.marks import Band, Image, Keyed, Line, Points, Rule, Span
from sasweave.report.drawing.palette import INK
from sasweave.report.drawing.scale import FONT, Scale, shortened, text_width
from sasweave.report.drawing.svg_marks import mark_svg, stroke
from sasweave.tables import LOWERED, RAISED, one_line

_LINE = 18  # pixels for a line of text
_GAP = 8
_COLOUR_BAR = 84


def svg_text(chart: Chart, key: str) -> str:
    """Return the ``svg`` element of a chart. Its ids start with `key`."""
    limits = {id(panel): panel.limits() for panel in chart.panels()}
    upright = {id(p): Scale(p.y, limits[id(p)][1], p.height, across=False) for p in chart.panels()}
    columns = [[panel for panel in column if panel] for column in zip(*chart.rows, strict=True)]
    lefts = [max(_left_margin(p, upright[id(p)]) for p in column) for column in columns]
    rights = [_COLOUR_BAR * any(map(_images, column)) for column in columns]
    rights[-1] = max(rights[-1], _LINE)  # for half of the last tick's label
    width = round((chart.width - sum(lefts) - sum(rights) - _GAP / 2) / len(columns))
    starts = np.cumsum(lefts) + np.cumsum([0, *(width + right for right in rights[:-1])])

    parts, top = _legend(chart.legend(), lefts[0], chart.width)
    for row in chart.rows:
        panels = [(column, panel) for column, panel in enumerate(row) if panel]
        top += _GAP + _LINE * any(panel.title for _, panel in panels)
        top += max(panel.height for _, panel in panels)
        below = 0.0
        for column, panel in panels:
            x = Scale(panel.x, limits[id(panel)][0], width, across=True)
            body = "".join(
                _panel(panel, x, upright[id(panel)], lefts[column], f"{key}-{len(parts)}")
            )
            parts.append(
                f'<g transform="translate({starts[column] // 1 + 0.5} {top // 1 + 0.5})">{body}</g>'
            )
            below = max(below, _label_depth(x) + _LINE * bool(panel.x.label) if panel.x_text else 0)
        top += below
    size = chart.width, round(top + _GAP)
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        'width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img" '.format(*size)
        + f'aria-label="{escape(one_line(chart.title))}" font-size="{FONT}" fill="{INK}" '
        'font-family="Helvetica, Arial, sans-serif" stroke-linejoin="round">'
        '<rect width="100%" height="100%" fill="#fff"/>' + "\n".join(parts) + "</svg>"
    )


def _images(panel: Panel) -> list[Image]:
    return [mark for mark in panel.marks if isinstance(mark, Image)]


def _label_depth(scale: Scale, *, across: bool = True) -> float:
    """Return the room that an axis needs for its ticks and their labels."""
    if across and not scale.axis.names:
        return _LINE + 4
    return max(map(text_width, scale.labels.values()), default=0) + _GAP + 2


def _left_margin(panel: Panel, y: Scale) -> float:
    return _GAP + panel.y_text * (_label_depth(y, across=False) + _LINE * bool(panel.y.label))


def _panel(panel: Panel, x: Scale, y: Scale, margin: float, clip: str) -> Iterator[str]:
    """Yield a panel, about its lower left corner."""
    yield f'<clipPath id="{clip}"><rect width="{x.length}" height="{y.length}"/></clipPath>'
    yield f'<g transform="scale(1 -1)"><g clip-path="url(#{clip})">'
    yield from (mark_svg(mark, x, y) for mark in panel.marks)
    frame = f"M0 0H{x.length}V{y.length}H0z" + _ticks(x, "M{} 0v-{}") + _ticks(y, "M0 {}h-{}")
    yield f"</g>{stroke(frame, INK, 0.8)}</g>"
    if panel.title:
        yield _text(shortened(panel.title, x.length + 10), x.length / 2, -y.length - 6)
    if panel.x_text:
        for at, label in _labels(x):
            yield (
                _text(label, at + 4, _GAP, "end", -90) if x.axis.names else _text(label, at, _LINE)
            )
        yield _text(
            shortened(panel.x.label, x.length + 6), x.length / 2, _label_depth(x) + FONT + 2
        )
    if panel.y_text:
        yield from (_text(label, -7, 4 - at, "end") for at, label in _labels(y))
        label = shortened(panel.y.label, y.length + 6)
        yield _text(label, _GAP + FONT - margin, -y.length / 2, turn=-90)
    for image in _images(panel):
        yield f'<g transform="translate({x.length + 10})">{_colour_bar(image, y.length)}</g>'


def _labels(scale: Scale) -> Iterator[tuple[float, str]]:
    return zip(scale.place([*scale.labels]).tolist(), scale.labels.values(), strict=True)


def _ticks(scale: Scale, pattern: str) -> str:
    places = scale.place([*scale.labels, *scale.minor]).round(1).tolist()
    return "".join(
        pattern.format(at, 4 if n < len(scale.labels) else 2) for n, at in enumerate(places)
    )


def _colour_bar(image: Image, height: float) -> str:
    x, y = (
        Scale(Axis(ticked=False), (0, 1), 12, across=True),
        Scale(Axis(), image.limits, height, across=False),
    )
    edges = np.linspace(*image.limits, 256)
    bar = replace(image, x=np.array([0.0, 1.0]), y=edges, values=edges[1:, None])
    frame = stroke(f"M0 0h12V{height}H0z" + _ticks(y, "M12 {}h{}"), INK, 0.8)
    labels = "".join(_text(label, 19, 4 - at, "start") for at, label in _labels(y))
    quantity = _text(image.quantity, _label_depth(y, across=False) + 26, -height / 2, turn=-90)
    return f'<g transform="scale(1 -1)">{mark_svg(bar, x, y)}{frame}</g>{labels}{quantity}'


def _legend(keyed: Sequence[Keyed], start: float, width: float) -> tuple[list[str], float]:
    """Return a legend in lines above the panels, and its height."""
    x, y = (Scale(Axis(ticked=False), (-1, 1), length, across=True) for length in (20, 10))
    parts, left, bottom = [], width, 0
    for mark in keyed:
        label = shortened(mark.label, width - start - 30)
        if left + 25 + text_width(label) > width:
            left, bottom = start, bottom + _LINE
        sample = f'<g transform="scale(1 -1)">{mark_svg(_sample(mark), x, y)}</g>'
        text = _text(label, 25, -1, "start")
        parts.append(f'<g transform="translate({left:.0f} {bottom - 2})">{sample}{text}</g>')
        left += text_width(label) + 38
    return parts, bottom


def _sample(mark: Keyed) -> Keyed:
    """Return a mark that looks like `mark` and fills a panel from -1 to 1."""
    ends = np.array([-1.0, 1.0])
    match mark:
        case Line():
            return replace(mark, x=ends, y=0 * ends)
        case Points():
            return replace(mark, x=np.zeros(1), y=np.zeros(1), error=None, size=6)
        case Rule():
            return replace(mark, at=0, vertical=False)
        case Band() | Span():
            return Span(-1, 1, mark.colour)


def _text(text: str, x: float, y: float, anchor: str = "middle", turn: int = 0) -> str:
    def raised(run: re.Match[str]) -> str:  # few fonts have all the superscript characters
        lowered = run[1].translate(LOWERED).replace("-", "−")
        return f'<tspan dy="-4" font-size="9">{lowered}</tspan><tspan dy="4">{run[2]}</tspan>'

    content = re.sub(f"([{RAISED}]+)([^{RAISED}]*)", raised, escape(one_line(text)))
    place = (
        f'transform="translate({x:.1f} {y:.1f}) rotate({turn})"'
        if turn
        else f'x="{x:.1f}" y="{y:.1f}"'
    )
    return f'<text {place} text-anchor="{anchor}">{content}</text>' if text else ""

"""Marks as SVG, in a panel whose origin is its lower left corner and whose y runs upwards.

A mark is thinned to what its pixels can show, so a file's size does not grow with the data.
"""

from __future__ import annotations

import base64
import io

import numpy as np

from sasweave.numerics.arrays import Array, Indices
from sasweave.report.drawing import marks
from sasweave.report.drawing.marks import Band, Image, Line, Mark, Points, Rule, Span
from sasweave.report.drawing.palette import ramp
from sasweave.report.drawing.scale import Scale


def mark_svg(mark: Mark, x: Scale, y: Scale) -> str:
    """Return the elements that draw `mark`."""
    match mark:
        case Line():
            ys = np.where(mark.y > 0, mark.y, np.nan) if y.axis.log else mark.y
            path = _polyline(x.place(mark.x), y.place(ys))
            return stroke(path, mark.colour, mark.width, dashed=mark.dashed)
        case Points():
            return _points(mark, x, y)
        case Band():
            xs, low, high = x.place(mark.x), y.place(mark.low), y.place(mark.high)
            kept = np.flatnonzero(np.isfinite(xs + low + high))
            xs, low, high = xs[kept], low[kept], high[kept]
            back = _polyline(xs[::-1], high[::-1]).replace("M", "L")
            return _shade(_polyline(xs, low) + back, mark.colour)
        case Rule(at):
            path = "M{:.1f} 0V{:.0f}" if mark.vertical else "M0 {:.1f}H{:.0f}"
            along, other = (x, y) if mark.vertical else (y, x)
            path = path.format(along.place(at), other.length) if np.isfinite(at) else ""
            return stroke(path, mark.colour, 1, dashed=mark.dashed)
        case Span():
            start, end = x.place((mark.low, mark.high))
            return _shade(f"M{start:.1f} 0V{y.length:.0f}H{end:.1f}V0", mark.colour)
        case Image():
            return _image(mark, x, y)


def stroke(path: str, colour: str, width: float, *, dashed: bool = False, more: str = "") -> str:
    """Return a path that is drawn as a line."""
    more += ' stroke-dasharray="5 3"' * dashed
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width:g}"{more}/>'


def _shade(path: str, colour: str) -> str:
    return f'<path d="{path}" fill="{colour}" fill-opacity="{marks.BAND_OPACITY}"/>'


def _path(pattern: str, *columns: Array) -> str:
    return (pattern * len(columns[0])) % tuple(np.column_stack(columns).ravel().tolist())


def _polyline(x: Array, y: Array) -> str:
    known = np.flatnonzero(np.isfinite(x + y))
    paths = []
    for piece in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if known.size else ():
        piece = piece[_outline(x[piece], y[piece])] if len(piece) > 2000 else piece
        paths.append("M" + _path(" %.1f %.1f", x[piece], y[piece])[1:])
    return "".join(paths)


def _outline(x: Array, y: Array) -> Indices:
    """Return the lowest and the highest point of each run within one column of pixels."""
    run = np.cumsum(np.diff(np.floor(x), prepend=np.nan) != 0)
    starts = np.flatnonzero(np.diff(run, prepend=0, append=0))
    return np.sort(np.lexsort((y, run))[np.concatenate([starts[:-1], starts[1:] - 1])])


def _points(mark: Points, x: Scale, y: Scale) -> str:
    xs, ys = x.place(mark.x), y.place(mark.y)
    shown = np.flatnonzero(np.isfinite(xs + ys))
    if len(shown) > 1000:
        pixels = (xs[shown] // 1.5) * 1e6 + ys[shown] // 1.5
        shown = shown[np.sort(np.unique(pixels, return_index=True)[1])]
    xs, ys, bars = xs[shown], ys[shown], ""
    if mark.error is not None:
        low, high = np.clip(y.place(mark.bars(log=y.axis.log))[:, shown], -1, y.length + 1)
        long = high - low > mark.size
        path = _path("M%.1f %.1fV%.1f", xs[long], low[long], high[long])
        bars = stroke(path, mark.colour, 1, more=f' stroke-opacity="{mark.bar_opacity}"')
    dots, round_ends = _path("M%.1f %.1fh.01", xs, ys), ' stroke-linecap="round"'
    rings = [(mark.colour, mark.size + 1), ("#fff", mark.size - 1)]
    layers = rings if mark.hollow else [(mark.colour, mark.size)]
    return bars + "".join(stroke(dots, colour, size, more=round_ends) for colour, size in layers)


def _image(mark: Image, x: Scale, y: Scale) -> str:
    """Return a PNG with the value under each pixel, since cells need not be of one size."""
    import PIL.Image

    low, high = mark.limits
    levels = np.nan_to_num(np.clip((mark.values - low) / (high - low), 0, 1) * 254, nan=255)
    columns, rows = (
        np.searchsorted(edges, scale.values(round(scale.length)))
        for edges, scale in ((mark.x, x), (mark.y, y))
    )
    pixels = np.pad(levels.round().astype(np.uint8), 1, constant_values=255)[rows][:, columns]
    picture, file = PIL.Image.fromarray(pixels), io.BytesIO()
    picture.putpalette(ramp(mark.palette, 255).tobytes() + b"\xff\xff\xff")
    picture.save(file, "PNG", compress_level=3)
    return (
        f'<image width="{x.length:.1f}" height="{y.length:.1f}" preserveAspectRatio="none" '
        f'xlink:href="data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"/>'
    )

"""Figures of a series before it is deconvolved: its map and trace, and its factors."""

from __future__ import annotations

import numpy as np

from sasweave.data import Series
from sasweave.deconvolution.factors import EvolvingFactors, Factors
from sasweave.numerics.arrays import Array
from sasweave.preparation import trace
from sasweave.report.drawing.chart import Axis, Chart, Panel, span, stacked
from sasweave.report.drawing.marks import Image, Line, Mark, Points, Rule
from sasweave.report.drawing.palette import BLUE, DIVERGING, GREY, INK, colours
from sasweave.report.figures.curves import Q_LABEL, is_signed
from sasweave.report.figures.maps import about_zero, cells, frame_cells, pooled

TRACE_AXIS = Axis("mean I (data units)")


def series(data: Series) -> Chart:
    """The intensity as a map over frames and q, under its trace.

    Parameters
    ----------
    data
        Any series, such as a deconvolution's ``result.series``.
    """
    across, down = frame_cells(data), cells(Q_LABEL, data.q, log=True)
    means, counts = pooled(data.intensity.__getitem__, down, across)
    noise = pooled(data.sigma.__getitem__, down, across)[0] / np.sqrt(counts)
    if is_signed(means, noise):
        means *= np.sqrt(down.edges[1:] * down.edges[:-1])[:, None]
        image = Image(
            across.edges,
            down.edges,
            means,
            about_zero(means),
            "q I(q) (Å⁻¹ × data units)",
            DIVERGING,
        )
    else:
        levels = np.log10(np.maximum(means, np.nanmedian(noise)))
        image = Image(across.edges, down.edges, levels, span([levels], margin=0), "log10 I(q)")
    marks = per_frame(across.positions, trace(data), BLUE)
    rows = stacked(
        Panel(across.axis, TRACE_AXIS, marks, height=130),
        Panel(across.axis, down.axis, [image], height=240),
    )
    return Chart("The series", "The trace is each frame's intensity, averaged over q.", rows)


def per_frame(x: Array, y: Array, colour: str, label: str = "") -> list[Mark]:
    """Return a line through one value for each frame, with dots if the frames are few."""
    order = np.argsort(x, kind="stable")
    line = Line(x[order], y[order], colour, label, width=1.2)
    return [line, Points(x, y, colour, size=4.5)] if len(x) <= 60 else [line]


def singular_values(factors: Factors) -> Chart:
    """The leading singular values against the edge of the noise.

    Parameters
    ----------
    factors
        As from `sasweave.deconvolution.factor_analysis`.
    """
    number, values = np.arange(1.0, len(factors.corrected) + 1), factors.corrected
    clear = number <= factors.count
    marks: list[Mark] = [
        Rule(1, label="edge of the noise", dashed=True),
        Points(number[clear], values[clear], BLUE, "clear of the noise", size=8),
        Points(number[~clear], values[~clear], GREY, "noise", size=7, hollow=True),
    ]
    caption = (
        f"Values above the noise: {factors.count}, which is the least number of components. The "
        f"noise was found to be {factors.error_factor:.2f} times the stated errors."
    )
    y = Axis("normalised singular value", log=True)
    return Chart(
        "Singular values", caption, [[Panel(Axis("factor", whole=True), y, marks, height=378)]]
    )


def evolving_factors(factors: EvolvingFactors, *, x_label: str = "frame") -> Chart:
    """Singular values of the frames up to each position and from it, with the windows they give.

    Parameters
    ----------
    factors
        As from `sasweave.deconvolution.evolving_factors`.
    """
    count = len(factors.windows)
    palette = (*colours(count), *[GREY] * len(factors.forward))
    panels = []
    for end, (name, curves) in enumerate(
        {"forward": factors.forward, "reverse": factors.reverse}.items()
    ):
        marks: list[Mark] = [
            Line(factors.x, np.maximum(curve, 0.5), colour, f"factor {n + 1}" * (n < count))
            for n, (curve, colour) in enumerate(zip(curves, palette, strict=False))
        ]
        places = factors.windows[:: -1 if end else 1, end]
        marks += [
            Rule(x, c, vertical=True, dashed=True) for x, c in zip(places, palette, strict=False)
        ]
        x = Axis(x_label, limits=span([factors.x], margin=0))
        panels.append(Panel(x, Axis(name, log=True), [*marks, Rule(1, INK)], height=185))
    caption = (
        "Normalised singular values of the frames up to each position (forward) and from it "
        "(reverse). Dashed lines mark where one leaves the noise, at 1: there a component appears "
        "or disappears."
    )
    return Chart("Evolving factors", caption, stacked(*panels))

"""Figures of a deconvolution."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from sasweave.deconvolution.result import Deconvolution
from sasweave.numerics.arrays import Array, Indices
from sasweave.preparation import trace
from sasweave.report.drawing.chart import NARROW, WIDE, Axis, Chart, Panel, gridded, stacked
from sasweave.report.drawing.marks import Band, Image, Line, Mark, Points, Rule
from sasweave.report.drawing.palette import BLUE, DIVERGING, GREY, INK, PALE, colours
from sasweave.report.figures.curves import Q_LABEL, Shown, View, chosen, curve_chart
from sasweave.report.figures.frames import TRACE_AXIS, per_frame
from sasweave.report.figures.maps import cells, frame_cells, pooled

_VAGUE = 0.1


def palette(result: Deconvolution) -> dict[str, str]:
    """Return each component's colour, which is the same in every figure."""
    names = sorted(result.components, key=lambda name: result.components[name].role != "species")
    return dict(zip(names, colours(len(names)), strict=True))


def contributions(result: Deconvolution) -> Chart:
    """The trace of the series, and what each component adds to it. Each run gets a panel."""
    measured, known = trace(result.series), np.isfinite(result.series.sigma).any(axis=1)
    shares = {
        n: p.fitted_profile[known].mean() * p.concentration for n, p in result.components.items()
    }
    panels = []
    for title, axis, x, frames in _runs(result):
        marks: list[Mark] = [
            Points(x, measured[frames], PALE, "data", size=7 if len(x) < 200 else 5)
        ]
        marks += [
            Line(x, shares[name][frames], colour, name, width=2)
            for name, colour in palette(result).items()
        ]
        marks.append(
            Line(x, np.sum([*shares.values()], axis=0)[frames], INK, "sum", width=1, dashed=True)
        )
        panels.append([Panel(axis, TRACE_AXIS, marks, title=title, height=_height(result))])
    return Chart("Components of the trace", "Each intensity is averaged over q.", panels)


def concentrations(result: Deconvolution, *, components: Iterable[str] | None = None) -> Chart:
    """A panel for each component (and run): its concentration, over what each frame says."""
    panels = []
    for run, axis, x, frames in _runs(result):
        for name, part in chosen(result.components, components, "component").items():
            colour, (low, high) = palette(result)[name], part.concentration_interval95[:, frames]
            extracted, sigma = (
                part.extracted_concentration[frames],
                part.concentration_sigma[frames],
            )
            few = len(x) < 100
            marks: list[Mark] = [
                Points(
                    x,
                    extracted,
                    INK if few else GREY,
                    error=sigma if few else None,
                    size=4 if few else 2.5,
                ),
                Rule(0),
                Band(x, low, high, colour),
                Line(x, part.concentration[frames], colour, width=2),
            ]
            title = f"{name}, {run}" if run else name
            panels.append(Panel(axis, Axis("concentration"), marks, title=title, height=170))
    caption = (
        "Lines and bands are the fitted concentrations with 95 % intervals, in units of each "
        "profile. Dots are what single frames say once the other components are taken out."
    )
    rows = gridded(panels, 3)
    return Chart("Concentrations", caption, rows, WIDE if len(panels) > 1 else NARROW)


def fractions(result: Deconvolution) -> Chart:
    """The share of each species in each frame. Each run gets a panel."""
    parts = chosen(
        {n: p for n, p in result.components.items() if p.fraction is not None}, None, "fraction"
    )
    panels = []
    for title, axis, x, frames in _runs(result):
        marks: list[Mark] = []
        for name, part in parts.items():
            share, sd = np.asarray(part.fraction)[frames], np.asarray(part.fraction_sd)[frames]
            colour = palette(result)[name]
            if len(x) < 100:
                marks.append(Points(x, share, colour, name, error=sd, size=6))
            else:
                share = np.where(sd < _VAGUE, share, np.nan)  # or noise at a peak's foot hides all
                marks += [Band(x, share - sd, share + sd, colour), Line(x, share, colour, name)]
            if part.law:
                marks.append(Line(x, part.law.fitted[frames], INK, "fitted law", width=1.2))
        y = Axis("fraction", limits=(-0.1, 1.1))
        panels.append([Panel(axis, y, marks, title=title, height=_height(result))])
    caption = "Shares of the species' I(0) or, in a mass balance, of their mass, ± 1 sd."
    if len(result.series) >= 100:
        caption += f" Frames with an sd above {_VAGUE} may be left out."
    return Chart("Fractions", caption, panels)


def profiles(
    result: Deconvolution, *, view: View = "log", components: Iterable[str] | None = None
) -> Chart:
    """The extracted profiles, with a line for each one that has a real-space fit.

    Parameters
    ----------
    view
        As for `fit`.
    components
        The names of those to show; by default all.
    """
    curves = {
        name: Shown(
            part.profile,
            None if part.r is None else part.fitted_profile,
            colour=palette(result)[name],
        )
        for name, part in chosen(result.components, components, "component").items()
    }
    return curve_chart("Profiles", curves, view, residuals=False, unit="arbitrary units")


def residual_map(result: Deconvolution) -> Chart:
    """The residuals as a map over frames and q, under chi2 per frame."""
    data, parts = result.series, result.components.values()
    left = np.transpose([part.fitted_profile for part in parts])
    right = np.array([part.concentration for part in parts])
    across, down = frame_cells(data), cells(Q_LABEL, data.q)
    means, counts = pooled(
        lambda rows: (data.intensity[rows] - left[rows] @ right) / data.sigma[rows], down, across
    )
    image = Image(across.edges, down.edges, means * np.sqrt(counts), (-5, 5), "Δ/σ", DIVERGING)
    upper = _chi2_panel(across.axis, across.positions, result.chi2_per_frame, 130)
    caption = "χ² of each frame, and (data − fit)/σ. A good fit leaves speckle with no pattern."
    if np.nanmax(counts) > 1:
        caption += " Neighbouring points are pooled, so that independent noise stays at 1."
    return Chart(
        "Residuals", caption, stacked(upper, Panel(across.axis, down.axis, [image], height=240))
    )


def chi2_per_q(result: Deconvolution) -> Chart:
    """The mean squared residual at each q."""
    panel = _chi2_panel(Axis(Q_LABEL), result.series.q, result.chi2_per_q, 378)
    caption = "A rise at low q often means a missing species, or effects between particles."
    return Chart("χ² at each q", caption, [[panel]])


def _chi2_panel(axis: Axis, x: Array, chi2: Array, height: int) -> Panel:
    marks = [*per_frame(x, chi2, BLUE), Rule(1, INK, dashed=True)]
    return Panel(axis, Axis("χ²", log=bool(np.nanmax(chi2) > 20)), marks, height=height)


def _runs(result: Deconvolution) -> Iterator[tuple[str, Axis, Array, Indices]]:
    """Yield each run's title and axis, its x in rising order, and its columns in that order."""
    data = result.series
    axis = Axis(data.x_label, log=data.log_x, whole=data.x_label == "frame")
    for name, (first, end) in result.runs.items():
        frames = first + np.argsort(data.x[first:end], kind="stable")
        yield name if len(result.runs) > 1 else "", axis, data.x[frames], frames


def _height(result: Deconvolution) -> int:
    return max(378 // len(result.runs) - 40 * (len(result.runs) > 1), 150)

"""Figures of a deconvolution in real space."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from sasweave.deconvolution.result import Deconvolution, Separated
from sasweave.numerics.arrays import Array
from sasweave.report.drawing.chart import Axis, Chart, Panel, stacked
from sasweave.report.drawing.marks import Band, Image, Line, Mark, Rule
from sasweave.report.drawing.palette import DIVERGING, ordered_colours
from sasweave.report.figures.components import palette
from sasweave.report.figures.curves import chosen, is_signed
from sasweave.report.figures.maps import about_zero, cells, frame_cells, pooled
from sasweave.report.figures.single_curve import R_AXIS
from sasweave.tables import cell_text, significant

_FRAMES_AS_LINES = 6


def distances_of(part: Separated) -> tuple[Array, Array, Array] | None:
    """Return r, p(r) and its 95 % band, from a component's basis or else from its transform."""
    if part.r is not None and part.pr is not None and part.pr_interval95 is not None:
        return part.r, part.pr, part.pr_interval95
    if found := part.ift:
        return found.r, found.p, found.p + np.outer([-1.96, 1.96], found.p_sd)
    return None


def is_difference(result: Deconvolution) -> bool:
    """Whether the series holds differences, judged from up to 200 of its frames."""
    data = result.series.select(columns=slice(None, None, len(result.series) // 200 + 1))
    return is_signed(data.intensity, data.sigma)


def component_distances(result: Deconvolution, *, components: Iterable[str] | None = None) -> Chart:
    """p(r) of the species and of other real-space components, each scaled to an I(0) of 1."""
    known = {
        name: found for name, part in result.components.items() if (found := distances_of(part))
    }
    marks: list[Mark] = [Rule(0)]
    for name, (r, p, band) in chosen(known, components, "component with a p(r)").items():
        colour, i0 = palette(result)[name], 4 * np.pi * abs(float(np.trapezoid(p, r))) or 1
        marks += [
            Band(r, band[0] / i0, band[1] / i0, colour),
            Line(r, p / i0, colour, name, width=2),
        ]
    panel = Panel(R_AXIS, Axis("p(r) / I(0) (Å⁻¹)"), marks, height=378)
    return Chart("Pair distances", "Bands are 95 % intervals.", [[panel]])


def distance_map(result: Deconvolution, *, reference: float | None = None) -> Chart:
    """p(r) through the series, which for difference data is ΔP(r, t): some frames, then all.

    Parameters
    ----------
    reference
        A value of x. The p(r) of the frame nearest to it is subtracted.
    """
    (r, total), data = result.pair_distribution(reference=reference), result.series
    symbol = "ΔP" if is_difference(result) else "P"
    title = f"{symbol}(r) through the series"
    if reference is not None:
        symbol, title = (
            f"Δ{symbol}",
            f"Change in {symbol}(r) from {data.x_label} = {cell_text(reference)}",
        )
    across, down = cells(R_AXIS.label, r), frame_cells(data)
    picked = np.argsort(data.x)[
        np.unique(np.linspace(0, len(data) - 1, _FRAMES_AS_LINES).round().astype(int))
    ]
    marks: list[Mark] = [Rule(0)]
    for frame, colour in zip(picked, ordered_colours(len(picked)), strict=True):
        marks.append(Line(r, total[:, frame], colour, cell_text(significant(data.x[frame], 4))))
    means = pooled(total.T.__getitem__, down, across)[0]
    quantity = f"{symbol}(r) (data units × Å⁻¹)"
    image = Image(across.edges, down.edges, means, about_zero(means), quantity, DIVERGING)
    upper = Panel(across.axis, Axis(quantity), marks, height=185)
    caption = f"The sum over the real-space components. The legend gives {data.x_label}."
    return Chart(title, caption, stacked(upper, Panel(across.axis, down.axis, [image], height=185)))

"""Figures of the model-free analysis of one curve."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sasweave.curve_analysis.guinier_fit import Guinier
from sasweave.curve_analysis.ift_result import IftResult
from sasweave.curve_analysis.invariants import Kratky
from sasweave.data import Curve
from sasweave.errors import InputError
from sasweave.report.drawing.chart import Axis, Chart, Panel, span, stacked
from sasweave.report.drawing.marks import Band, Line, Mark, Points, Rule, Span
from sasweave.report.drawing.palette import BLUE, GREY, INK, PALE, colours
from sasweave.report.figures.curves import Shown, View, curve_chart, residual_panel
from sasweave.tables import Measured, cell_text

R_AXIS = Axis("r (Å)")
P_AXIS = Axis("p(r) (data units × Å⁻¹)")


def transform_fit(result: IftResult, *, view: View = "log") -> Chart:
    """The data with the fit that p(r) gives, and the residuals. `view` is as for `fit`."""
    curve, used = result.curve, result.used
    left_out = None if used.all() else curve.select(~used)
    shown = Shown(curve.select(used), result.fit[used], left_out=left_out)
    return curve_chart("Data and the fit of p(r)", {curve.name: shown}, view)


def pair_distances(result: IftResult) -> Chart:
    """p(r) with its error band, and dmax with its interval."""
    r, p, sd = result.r, result.p, result.p_sd
    marks: list[Mark] = [
        Span(*result.dmax_interval95, label="dmax, 95 % interval"),
        Rule(result.dmax, vertical=True, dashed=True),
        Rule(0),
        Band(r, p - sd, p + sd, BLUE, "± 1 sd"),
        Line(r, p, BLUE, "p(r)"),
    ]
    caption = "p(r) is averaged over dmax, and I(0) is 4π times its integral."
    return Chart("Pair distances", caption, [[Panel(R_AXIS, P_AXIS, marks, height=378)]])


def guinier(result: IftResult) -> Chart:
    """ln I against q squared with the Guinier line, and its residuals."""
    curve = result.curve.select(np.setdiff1d(np.arange(len(result.curve)), result.errors.outliers))
    if not result.background_removed:
        return guinier_chart("Guinier plot", curve, result.guinier)
    net = replace(curve, intensity=curve.intensity - result.background)
    return guinier_chart("Guinier plot, without the background", net, result.guinier)


def guinier_chart(title: str, curve: Curve, fit: Guinier, colour: str = BLUE) -> Chart:
    """Return the Guinier plot of any curve, to a little beyond the fitted range."""
    if fit.rg is None or fit.i0 is None or fit.q_range is None:
        raise InputError(f"{curve.name} has no Guinier fit, because {fit.cause}")
    (first, last), curve = fit.q_range, curve.unmasked()
    curve = curve.select((curve.q <= 1.3 * last) & (curve.intensity > 0))
    x, y, error = curve.q**2, np.log(curve.intensity), curve.errors() / curve.intensity
    fitted = (curve.q >= first) & (curve.q <= last)
    ends = np.array([0, x.max()])
    line = np.log(fit.i0) - ends * fit.rg**2 / 3
    marks: list[Mark] = [
        Points(x[~fitted], y[~fitted], GREY, "not fitted", error=error[~fitted], hollow=True),
        Points(x[fitted], y[fitted], colour, "fitted", error=error[fitted], size=4.5),
        Line(ends, line, INK, f"Rg = {cell_text(Measured(fit.rg, fit.rg_sd or 0))} Å"),
    ]
    upper = Panel(Axis("q² (Å⁻²)"), Axis("ln I(q)"), marks)
    residuals = (y - np.interp(x, ends, line)) / error
    strip = residual_panel(upper.x, [Points(x[fitted], residuals[fitted], colour)])
    caption = (
        f"Fitted from q Rg = {first * fit.rg:.2f} to {last * fit.rg:.2f}, with the residuals below."
    )
    return Chart(title, caption, stacked(upper, strip))


def dimensionless_kratky(result: IftResult) -> Chart:
    """(q Rg)^2 I / I(0) against q Rg."""
    if result.kratky is None:
        raise InputError(f"a dimensionless Kratky plot needs a Guinier fit: {result.guinier.cause}")
    return kratky_chart({result.curve.name: result.kratky})


def kratky_chart(plots: Mapping[str, Kratky], palette: Mapping[str, str] | None = None) -> Chart:
    """Return dimensionless Kratky plots in one panel."""
    palette = palette or dict(zip(plots, colours(len(plots)), strict=True))
    end = min(max(float(plot.x.max()) for plot in plots.values()), 12)
    marks: list[Mark] = [Rule(0, PALE)]
    marks += [
        Points(p.x, p.y, palette[name], name, error=p.sigma, size=3) for name, p in plots.items()
    ]
    marks += [Rule(3**0.5, vertical=True, dashed=True), Rule(3 / np.e, dashed=True)]
    top = span([1.3, *((p.y - 3 * p.sigma)[p.x < end] for p in plots.values())], margin=0)[1] * 1.15
    x, y = Axis("q Rg", limits=(0, end)), Axis("(q Rg)² I(q) / I(0)", limits=(-0.15 * top, top))
    caption = "A globule peaks where the dashed lines cross; a flexible chain rises to about 2."
    return Chart("Dimensionless Kratky plot", caption, [[Panel(x, y, marks, height=378)]])

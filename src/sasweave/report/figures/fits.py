"""Figures of a fit's curves and evidence."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from sasweave.errors import InputError
from sasweave.fitting.comparison import Comparison
from sasweave.fitting.result import FitResult
from sasweave.report.drawing.chart import Axis, Chart, Panel, stacked
from sasweave.report.drawing.marks import Band, Line, Mark, Points, Rule
from sasweave.report.drawing.palette import BLUE, RED
from sasweave.report.figures.bars import bar_panel
from sasweave.report.figures.curves import Shown, View, chosen, curve_chart


def fit(
    result: FitResult,
    *,
    view: View = "log-log",
    datasets: Iterable[str] | None = None,
    prior: bool = True,
) -> Chart:
    """Data, fit and prior in the first panel, and each dataset's residuals below it.

    Parameters
    ----------
    view
        ``"log-log"``, ``"log"``, ``"kratky"`` or ``"linear"``.
    datasets
        The names of those to show; by default all. More than six share one panel of residuals.
    prior
        Whether to draw the model at the priors' centres and starts.
    """
    curves = {
        name: Shown(dataset.curve, dataset.fitted, dataset.prior if prior else None)
        for name, dataset in chosen(result.datasets, datasets, "dataset").items()
    }
    return curve_chart("Data and fit", curves, view)


def evidence(result: FitResult) -> Chart:
    """The evidence against the prior weight alpha, and the probability of alpha that follows."""
    curve = result.evidence
    if len(curve.log10_alpha) < 2:
        raise InputError("this fit has a single alpha, so it has no evidence curve")
    x, at = Axis("log10 α"), curve.log10_alpha
    rise = curve.minus_two_log_evidence - np.nanmin(curve.minus_two_log_evidence)
    top = max(min(float(np.nanmax(rise)), 100), 1)
    mean = Rule(
        result.log10_alpha, RED, f"mean, {result.log10_alpha:.2f}", vertical=True, dashed=True
    )
    upper = Panel(
        x,
        Axis("−2 ln evidence, above its minimum", limits=(-0.04 * top, 1.04 * top)),
        [Line(at, rise, BLUE), Points(at, rise, BLUE, size=5), mean],
    )
    density = np.exp(-rise / 2)
    lower: list[Mark] = [Rule(0), Band(at, 0 * at, density, BLUE), Line(at, density, BLUE), mean]
    caption = (
        "α multiplies the priors' term in the objective: 1 takes them as stated, and less loosens "
        "them. The results are averaged over α with the probability shown below."
    )
    rows = stacked(upper, Panel(x, Axis("relative probability"), lower, height=128))
    return Chart("Evidence against the prior weight", caption, rows)


def model_odds(result: Comparison) -> Chart:
    """How far each model's evidence falls short of the best one's."""
    odds = {name: -model.log10_odds for name, model in result.models.items()}
    caption = "The best model is at 0. At 2, the data favour it over that model by 100 to 1."
    return Chart("Models by evidence", caption, [[bar_panel("log10 odds against", odds)]])

"""Figures of a simulation study and of a plan."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sasweave.report.drawing.chart import NARROW, WIDE, Axis, Chart, Panel, gridded, span
from sasweave.report.drawing.marks import Line, Mark, Points, Rule
from sasweave.report.drawing.palette import BLUE, INK, RED, colours
from sasweave.report.figures.bars import bar_panel
from sasweave.report.figures.curves import Shown, View, chosen, curve_chart, labelled
from sasweave.report.figures.distributions import outline
from sasweave.studies.plan_result import BASELINE, PlanResult
from sasweave.studies.result import StudyResult


def scores(result: StudyResult) -> Chart:
    """Each condition's score, with its 95 % interval."""
    values = {name: condition.score for name, condition in result.conditions.items()}
    intervals = {name: condition.score_interval95 for name, condition in result.conditions.items()}
    caption = f"The mean relative RMS error of {', '.join(result.scored)}, with 95 % intervals."
    return Chart("Scores", caption, [[bar_panel("score (%)", values, intervals)]])


def coverage(result: StudyResult) -> Chart:
    """How often the intervals of each scored quantity held the truth."""
    found = [
        (row, condition.parameters[name].coverage68, condition.parameters[name].coverage95)
        for row, condition in enumerate(result.conditions.values())
        for name in result.scored
    ]
    rows, *shares = np.array(found, dtype=float).T
    marks: list[Mark] = []
    for share, nominal, colour in zip(shares, (68.3, 95), (BLUE, RED), strict=True):
        marks.append(Rule(nominal, colour, vertical=True, dashed=True))
        marks.append(Points(100 * share, rows, colour, f"{nominal:.0f} % interval", size=6))
    names = Axis(names=tuple(result.conditions))
    panel = Panel(
        Axis("replicates whose interval held the truth (%)"),
        names,
        marks,
        height=24 * len(names.names),
    )
    caption = "A dot for each scored quantity. Honest intervals lie near the dashed lines."
    return Chart("Coverage", caption, [[panel]])


def histograms(
    result: StudyResult,
    *,
    parameters: Iterable[str] | None = None,
    conditions: Iterable[str] | None = None,
) -> Chart:
    """A panel for each quantity, with a histogram of its estimates under each condition.

    Parameters
    ----------
    parameters, conditions
        Their names; by default the scored quantities, and all conditions.
    """
    shown = chosen(result.conditions, conditions, "condition")
    known = {name: a for condition in shown.values() for name, a in condition.parameters.items()}
    panels = []
    for name, any_one in chosen(
        known, result.scored if parameters is None else parameters, "parameter"
    ).items():
        found = {key: c.parameters[name] for key, c in shown.items() if name in c.parameters}
        truths = {a.truth for a in found.values() if np.isfinite(a.truth)}
        of_errors = len(truths) > 1 or any(a.histogram.of_errors for a in found.values())
        marks: list[Mark] = []
        for (key, _), colour in zip(shown.items(), colours(len(shown)), strict=True):
            if key in found:
                counted = found[key].histogram
                shift = found[key].truth if of_errors and not counted.of_errors else 0
                density = counted.counts / (result.replicates * np.diff(counted.edges))
                marks.append(Line(*outline(counted.edges - shift, density), colour, key))
        marks += [
            Rule(x, INK, "truth", vertical=True, dashed=True)
            for x in ([0] if of_errors else truths)
        ]
        top = span(mark.y for mark in marks if isinstance(mark, Line))[1]
        x = Axis(labelled(f"{name} − truth" if of_errors else name, any_one.unit))
        panels.append(Panel(x, Axis(limits=(0, top), ticked=False), marks, height=170))
    rows = gridded(panels, 4)
    caption = f"Estimates from {result.replicates:,} replicates, without the far tails."
    return Chart("Estimates", caption, rows, WIDE if len(panels) > 1 else NARROW)


def simulated_data(
    result: StudyResult, *, condition: str | None = None, view: View = "log-log"
) -> Chart:
    """The first replicate's curves over the exact ones, under one condition (the first)."""
    name, found = next(iter(chosen(result.conditions, condition, "condition").items()))
    curves = {key: Shown(d.example, d.exact) for key, d in found.datasets.items()}
    return curve_chart(f"Simulated data: {name}", curves, view, residuals=False, line="exact")


def gains(result: PlanResult) -> Chart:
    """The gain in precision that each candidate promises."""
    values = {name: forecast.gain for name, forecast in result.candidates.items()}
    panel = bar_panel("gain in precision", values | {BASELINE: result.baseline.gain})
    caption = f"On {', '.join(result.scored)}. A gain of 2 halves the error of the baseline."
    return Chart("Candidates", caption, [[panel]])


def expected_errors(result: PlanResult) -> Chart:
    """A panel for each scored quantity, with the error to expect from each candidate."""
    forecasts = {**result.candidates, BASELINE: result.baseline}
    panels = [
        bar_panel(
            labelled(f"sd of {key}", p.unit),
            {name: f.parameters[key].sd for name, f in forecasts.items()},
        )
        for key, p in result.baseline.parameters.items()
    ]
    caption = "The standard deviation that a fit will report, priors included."
    rows = [[p and replace(p, y_text=p is row[0]) for p in row] for row in gridded(panels, 4)]
    return Chart("Expected errors", caption, rows, WIDE if len(panels) > 1 else NARROW)

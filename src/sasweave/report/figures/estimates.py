"""Figures of fitted parameters: each beside its prior, and in pairs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sasweave.fitting.result import Estimate, FitResult, Prior
from sasweave.numerics.arrays import Array
from sasweave.report.drawing.chart import WIDE, Axis, Chart, Limits, Panel, gridded, span
from sasweave.report.drawing.marks import Band, Image, Line, Mark, Points
from sasweave.report.drawing.palette import BLUE, DIVERGING, GREY, RED, SKY
from sasweave.report.drawing.scale import NAME_WIDTH, text_width
from sasweave.report.figures.curves import chosen, labelled
from sasweave.report.figures.distributions import DENSITY, histogram

_MOST_IN_CORNER, _CHOSEN_FOR_CORNER = 8, 6
_CONTOURS = {"68 %": 1.510, "95 %": 2.448}  # radii in standard deviations, in two dimensions


def prior_posterior(result: FitResult, *, parameters: Iterable[str] | None = None) -> Chart:
    """A panel for each parameter, with its prior as stated and its posterior.

    Parameters
    ----------
    parameters
        Names of parameters or derived quantities; by default all.
    """
    panels = []
    for name, estimate in chosen(
        {**result.parameters, **result.derived}, parameters, "parameter"
    ).items():
        priors = _priors(estimate, result.log10_alpha)
        narrowest = min(
            map(_prior_reach, priors.values()), key=lambda ends: np.diff(ends).sum(), default=()
        )
        limits = span([_reach(estimate), narrowest], margin=0)
        x = np.linspace(*limits, 81)
        marks: list[Mark] = []
        for (label, prior), colour in zip(priors.items(), (GREY, RED), strict=False):
            density = prior.density(x)
            marks.append(Line(x, density / (density.max() or 1), colour, label, dashed=True))
        marks += _marginal(result, name, estimate, limits, "posterior")
        x_axis = Axis(labelled(name, estimate.unit), limits=limits)
        panels.append(Panel(x_axis, DENSITY, marks, height=90))
    rows = gridded(panels, 5)
    origin = (
        "a histogram of the draws"
        if result.posterior
        else "drawn through its 68 % and 95 % intervals"
    )
    caption = (
        f"All are scaled to the same height, and the posterior is {origin}. One that resembles "
        "its prior has learnt little from the data."
    )
    return Chart("Prior and posterior", caption, rows, WIDE * len(rows[0]) // 5)


def corner(result: FitResult, *, parameters: Iterable[str] | None = None) -> Chart:
    """Parameters in pairs: the Gaussian approximation's contours, over any draws.

    Parameters
    ----------
    parameters
        Their names; by default all or, if there are more than eight, the six most correlated.
    """
    names, correlation = list(result.parameters), _correlation(result)
    caption = "Ellipses hold 68 % and 95 % of the Gaussian approximation"
    caption += "; dots are draws from the posterior." if result.posterior else "."
    if parameters is None and len(names) > _MOST_IN_CORNER:
        strongest = np.abs(np.nan_to_num(correlation) - np.eye(len(names))).max(axis=0)
        parameters = [names[n] for n in sorted(np.argsort(-strongest)[:_CHOSEN_FOR_CORNER])]
        caption += (
            f" These are the {_CHOSEN_FOR_CORNER} most correlated of {len(names)} parameters."
        )
    estimates = chosen(result.parameters, parameters, "parameter")
    axes = {
        name: Axis(labelled(name, e.unit), limits=span([_reach(e), _draws(result, name)], margin=0))
        for name, e in estimates.items()
    }
    size = max(460 // len(axes) - 8, 115)
    rows: list[list[Panel | None]] = []
    for i, (down, y) in enumerate(axes.items()):
        rows.append([None] * len(axes))
        last = i == len(axes) - 1
        for j, (across, x) in enumerate(list(axes.items())[: i + 1]):
            if i == j:
                marks = _marginal(result, down, estimates[down], x.limits or (0, 1), "")
                rows[i][j] = Panel(x, DENSITY, marks, height=size, x_text=last, y_text=False)
            else:
                marks = _pair(
                    result, across, down, correlation[names.index(across), names.index(down)]
                )
                rows[i][j] = Panel(x, y, marks, height=size, x_text=last, y_text=j == 0)
    return Chart("Corner plot", caption, rows, (size + 8) * len(axes) + 100)


def correlations(result: FitResult) -> Chart:
    """The correlation of every pair of parameters, as a map."""
    names = Axis(names=tuple(result.parameters))
    edges = np.arange(-0.5, len(names.names), dtype=float)
    image = Image(edges, edges, _correlation(result), (-1, 1), "correlation", DIVERGING)
    size = max(300, 14 * len(names.names))
    caption = "Near +1 or −1, the data fix a combination of two parameters rather than each one."
    return Chart(
        "Correlations",
        caption,
        [[Panel(names, names, [image], height=size)]],
        size + 160 + int(min(max(map(text_width, names.names)), NAME_WIDTH)),
    )


def _correlation(result: FitResult) -> Array:
    with np.errstate(all="ignore"):  # an undetermined parameter has no correlation
        return result.correlation


def _draws(result: FitResult, name: str) -> Array:
    draws = result.posterior.draws if result.posterior else {}
    return draws[name].ravel() if name in draws else np.zeros(0)


def _reach(estimate: Estimate) -> list[float]:
    """Return the values that a plot of the posterior should span, within the prior's limits."""
    value, prior = estimate.value, estimate.prior
    ends = [value + 1.8 * (end - value) for end in estimate.interval95]
    if not np.isfinite(ends).all():  # show that the interval is open on that side
        finite = [abs(end - value) for end in (*ends, *estimate.interval68) if np.isfinite(end)]
        width = 2 * max(finite, default=0) or abs(value) or 1
        ends = np.clip(ends, value - width, value + width).tolist()
    return [value, *np.clip(ends, prior.min, prior.max)] if prior else [value, *ends]


def _priors(estimate: Estimate, log10_alpha: float) -> dict[str, Prior]:
    """Return the prior as stated and, where alpha changed its width, as it was used."""
    prior = estimate.prior
    if prior is None:
        return {}
    if prior.kind == "uniform" or not 0.2 < abs(log10_alpha) < np.inf:
        return {"prior as stated": prior}
    weighted = replace(prior, width=prior.width / 10 ** (log10_alpha / 2))
    return {"prior as stated": prior, f"prior at log10 α = {log10_alpha:.2f}": weighted}


def _prior_reach(prior: Prior) -> Array:
    if prior.kind == "uniform":
        return np.array([prior.min, prior.max] if prior.max - prior.min < np.inf else [])
    steps = prior.width * np.array([-3, 3])
    ends = prior.centre + steps if prior.kind == "normal" else prior.centre * np.exp(steps * 2 / 3)
    return np.asarray(np.clip(ends, prior.min, prior.max))


def _marginal(result: FitResult, name: str, e: Estimate, limits: Limits, label: str) -> list[Mark]:
    """Return the posterior of one quantity, with a height of 1."""
    if (draws := _draws(result, name)).size:
        x, height = histogram(draws)
    else:
        # Standard scores at the intervals' ends, joined by lines, make a lopsided Gaussian.
        tails = (e.value + 2.5 * (end - e.value) for end in e.interval95)
        knots = np.sort([*tails, *e.interval95, *e.interval68, e.value])
        far = 1e3 * (limits[1] - limits[0])
        knots = np.clip(np.nan_to_num(knots, nan=e.value), e.value - far, e.value + far)
        scores = np.linspace(-4.5, 4.5, 55)
        x = np.interp(scores, [-4.9, -1.96, -1, 0, 1, 1.96, 4.9], knots)
        x, height = np.convolve(x, np.ones(5) / 5, "valid"), np.exp(-(scores[2:-2] ** 2) / 2)
    return [Band(x, 0 * x, height, BLUE, label), Line(x, height, BLUE, width=1.2)]


def _pair(result: FitResult, across: str, down: str, correlation: float) -> list[Mark]:
    first, second = result.parameters[across], result.parameters[down]
    x, y = _draws(result, across), _draws(result, down)
    some = np.linspace(0, len(x) - 1, min(len(x), 500)).astype(int)
    marks: list[Mark] = [Points(x[some], y[some], SKY, size=2)] if x.size else []
    if np.isfinite([correlation, first.sd, second.sd]).all():
        turn, lag = np.linspace(0, 2 * np.pi, 49), np.arccos(np.clip(correlation, -1, 1))
        for radius in _CONTOURS.values():
            x = first.value + radius * first.sd * np.cos(turn)
            marks.append(
                Line(x, second.value + radius * second.sd * np.cos(turn + lag), BLUE, width=1.2)
            )
    return [*marks, Points(np.array([first.value]), np.array([second.value]), BLUE)]

"""Panels of scattering curves and their residuals, which every task's figures are built from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from sasweave.data import Curve
from sasweave.errors import InputError, did_you_mean
from sasweave.numerics.arrays import Array
from sasweave.report.drawing.chart import Axis, Chart, Panel, stacked
from sasweave.report.drawing.marks import Line, Mark, Points, Rule
from sasweave.report.drawing.palette import GREY, INK, MOST_DISTINCT, colours
from sasweave.tables import SUPERSCRIPTS

View = Literal["log-log", "log", "kratky", "linear"]
VIEWS: dict[View, str] = {
    "log-log": "log-log",
    "log": "log",
    "kratky": "Kratky",
    "linear": "linear",
}
Q_LABEL = "q (Å⁻¹)"
_T = TypeVar("_T")


@dataclass(frozen=True, eq=False)
class Shown:
    """A curve with what is drawn over it. `background` is taken off for the Kratky view."""

    curve: Curve
    fitted: Array | None = None
    prior: Array | None = None
    background: float = 0.0


def chosen(items: Mapping[str, _T], names: Iterable[str] | None, kind: str) -> dict[str, _T]:
    """Return the items that a user named, or all of them."""
    names = list(items if names is None else [names] if isinstance(names, str) else names)
    for name in names:
        if name not in items:
            raise InputError(f"there is no {kind} '{name}'. {did_you_mean(name, items)}")
    if not names:
        raise InputError(f"there is no {kind} to draw")
    return {name: items[name] for name in names}


def labelled(name: str, unit: str) -> str:
    """Return a name with its unit, if it has one."""
    return f"{name} ({unit})" if unit else name


def is_signed(intensity: Array, sigma: Array | None) -> bool:
    """Whether so much is clearly negative, as in a difference, that a log axis would mislead."""
    return bool(np.mean(intensity < (0 if sigma is None else -2 * sigma)) > 0.15)


def curve_chart(title: str, curves: Mapping[str, Shown], view: View) -> Chart:
    """Return curves in one panel, above the residuals of those that have a fit."""
    if view not in VIEWS:
        raise InputError(f"there is no view '{view}'. {did_you_mean(str(view), VIEWS)}")
    panel, notes = curve_panel(curves, view)
    residuals = [
        Points(s.curve.q, (s.curve.intensity - s.fitted) / s.curve.errors(), colour, size=2.5)
        for s, colour in zip(curves.values(), colours(len(curves)), strict=True)
        if s.fitted is not None
    ]
    groups = [[one] for one in residuals] if len(residuals) <= MOST_DISTINCT else [residuals]
    height = 60 if len(groups) > 1 else 80
    strips = [residual_panel(panel.x, group, height) for group in groups]
    if strips:
        notes.append("Below, the residuals (data − fit)/σ.")
    return Chart(f"{title} ({VIEWS[view]})", " ".join(notes), stacked(panel, *strips))


def residual_panel(x: Axis, residuals: Sequence[Points], height: int = 80) -> Panel:
    """Return a low panel of residuals in units of sigma, with zero in the middle."""
    reach = 1.1 * max(3, *(np.nanmax(np.abs(points.y), initial=0) for points in residuals))
    return Panel(x, Axis("Δ/σ", limits=(-reach, reach)), [*residuals, Rule(0, INK)], height=height)


def curve_panel(curves: Mapping[str, Shown], view: View) -> tuple[Panel, list[str]]:
    """Return a panel of curves, and sentences on how to read it."""
    signed = any(is_signed(shown.curve.intensity, shown.curve.sigma) for shown in curves.values())
    log = view in ("log", "log-log") and not signed
    powers = _offsets(curves.values()) if log else _magnitudes(curves.values(), view)
    points: list[Mark] = []
    lines: list[Mark] = [] if log else [Rule(0)]
    for (name, shown), colour, power in zip(
        curves.items(), colours(len(curves)), powers, strict=True
    ):
        order = np.argsort(shown.curve.q, kind="stable")
        curve = shown.curve.select(order)
        factor = 10.0**power * (curve.q**2 if view == "kratky" else 1)
        base = shown.background if view == "kratky" else 0
        y, error = factor * (curve.intensity - base), None
        if curve.sigma is not None:
            error = factor * curve.sigma
        label = f"{name} ×10{str(power).translate(SUPERSCRIPTS)}" if power else name
        points += (
            signed_points(curve.q, y, error, colour, label)
            if log
            else [Points(curve.q, y, colour, label, error=error)]
        )
        if shown.prior is not None:
            prior = factor * (shown.prior[order] - base)
            lines.append(Line(curve.q, prior, GREY, "prior", dashed=True, framed=False))
        if shown.fitted is not None:
            lines.append(
                Line(curve.q, factor * (shown.fitted[order] - base), INK, "fit", framed=False)
            )

    notes = ["Bars are one standard error."]
    if any(powers):
        notes.append("Curves are scaled for clarity, as the legend says.")
    if any(isinstance(mark, Points) and mark.hollow for mark in points):
        notes.append("Rings are negative intensities, drawn at their absolute value.")
    if signed and view in ("log", "log-log"):
        notes.append("The intensity axis is linear, because much of the signal is negative.")
    quantity = "I(q)"
    if view == "kratky":
        subtracted = any(shown.background for shown in curves.values())
        quantity = "q² (I(q) − background)" if subtracted else "q² I(q)"
    y_label = f"{quantity} ({'Å⁻² × ' * (view == 'kratky')}data units)"
    return Panel(
        Axis(Q_LABEL, log=view == "log-log"), Axis(y_label, log=log), points + lines
    ), notes


def signed_points(x: Array, y: Array, error: Array | None, colour: str, label: str) -> list[Mark]:
    """Return points for a log axis: dots where `y` is positive, and rings at -y where it is not."""

    def part(sign: int, label: str) -> Points:
        rows = sign * y > 0
        bars = None if error is None else error[rows]
        return Points(x[rows], sign * y[rows], colour, label, error=bars, hollow=sign < 0)

    return [part(1, label), part(-1, "")] if (y < 0).any() else [part(1, label)]


def _offsets(curves: Iterable[Shown]) -> list[int]:
    """Return powers of ten that lift each curve off an earlier one that it would lie on."""
    powers: list[int] = []
    placed: list[tuple[Array, Array]] = []
    for shown in curves:
        order = np.argsort(shown.curve.q)
        q = shown.curve.q[order]
        level = np.log10(
            np.abs(shown.curve.intensity if shown.fitted is None else shown.fitted)[order] + 1e-300
        )
        gaps = [level - np.interp(q, *earlier, left=np.nan, right=np.nan) for earlier in placed]
        power = 0
        while any(np.mean(np.abs(gap + power) < 0.4) > 0.25 for gap in gaps):
            power += 1
        powers.append(power)
        placed.append((q, level + power))
    return powers


def _magnitudes(curves: Iterable[Shown], view: View) -> list[int]:
    """Return powers of ten that let every curve be seen on one linear axis."""
    sizes = []
    for shown in curves:
        values = shown.curve.intensity if shown.fitted is None else shown.fitted
        values = (values - shown.background) * shown.curve.q**2 if view == "kratky" else values
        sizes.append(float(np.abs(values).max()))
    return [int(np.log10(max(sizes) / size)) if size else 0 for size in sizes]

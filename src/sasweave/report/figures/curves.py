"""Panels of scattering curves and their residuals, which every task's figures are built from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import numpy as np

from sasweave.data import Curve
from sasweave.errors import InputError, did_you_mean
from sasweave.numerics.arrays import Array
from sasweave.report.drawing.chart import Axis, Chart, Limits, Panel, span, stacked
from sasweave.report.drawing.marks import Line, Mark, Points, Rule
from sasweave.report.drawing.palette import GREY, INK, MOST_DISTINCT, colours
from sasweave.tables import SUPERSCRIPTS, unit_text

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
    """A curve with what is drawn over it."""

    curve: Curve
    fitted: Array | None = None
    prior: Array | None = None
    left_out: Curve | None = None
    colour: str = ""

    def scaled(self, power: int, view: View) -> Shown:
        """Return it in order of q, times 10 to the `power` and, for the Kratky view, q squared."""
        order = np.argsort(self.curve.q, kind="stable")
        q = self.curve.q[order]
        factor = 10.0**power * (q**2 if view == "kratky" else 1)
        sigma, fitted, prior = (
            None if values is None else factor * values[order]
            for values in (self.curve.sigma, self.fitted, self.prior)
        )
        left_out = self.left_out and Shown(self.left_out).scaled(power, view).curve
        curve = Curve(q, factor * self.curve.intensity[order], sigma)
        return Shown(curve, fitted, prior, left_out, self.colour)

    @property
    def signal(self) -> Array:
        """The intensities, each moved towards zero by as much as noise could explain."""
        noise = 3 * _noise(self.curve)
        return np.asarray(self.curve.intensity - np.clip(self.curve.intensity, -noise, noise))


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
    return f"{name} ({unit_text(unit)})" if unit else name


def is_signed(intensity: Array, sigma: Array | None) -> bool:
    """Whether so much is clearly negative, as in a difference, that a log axis would mislead."""
    return bool(np.mean(intensity < (0 if sigma is None else -2 * sigma)) > 0.15)


def curve_chart(
    title: str,
    curves: Mapping[str, Shown],
    view: View,
    *,
    residuals: bool = True,
    line: str = "fit",
    unit: str = "data units",
) -> Chart:
    """Return curves in one panel, above their residuals. `line` names the fit in the legend."""
    if view not in VIEWS:
        raise InputError(f"there is no view '{view}'. {did_you_mean(str(view), VIEWS)}")
    curves = {
        name: replace(shown, colour=shown.colour or colour)
        for (name, shown), colour in zip(curves.items(), colours(len(curves)), strict=True)
    }
    panel, notes = _curve_panel(curves, view, line, unit)
    deviations = [
        Points(s.curve.q, (s.curve.intensity - s.fitted) / s.curve.errors(), s.colour, size=2.5)
        for s in curves.values()
        if residuals and s.fitted is not None
    ]
    groups = [[one] for one in deviations] if len(deviations) <= MOST_DISTINCT else [deviations]
    strips = [residual_panel(panel.x, group, 60 if len(groups) > 1 else 80) for group in groups]
    if strips:
        notes.append("Below, the residuals (data − fit)/σ.")
    panel = replace(panel, height=(290 if strips else 378) + 20 * min(max(len(curves) - 3, 0), 20))
    kind = VIEWS[view] if panel.y.log or view == "kratky" else "log q" if panel.x.log else "linear"
    return Chart(f"{title} ({kind})", " ".join(notes), stacked(panel, *strips))


def residual_panel(x: Axis, residuals: Sequence[Points], height: int = 80) -> Panel:
    """Return a low panel of residuals in units of sigma, with zero in the middle."""
    reach = 1.1 * max(3, *(np.nanmax(np.abs(points.y), initial=0) for points in residuals))
    return Panel(x, Axis("Δ/σ", limits=(-reach, reach)), [*residuals, Rule(0, INK)], height=height)


def _curve_panel(
    curves: Mapping[str, Shown], view: View, line: str, unit: str
) -> tuple[Panel, list[str]]:
    """Return a panel of curves, and sentences on how to read it."""
    signed = any(is_signed(shown.curve.intensity, shown.curve.sigma) for shown in curves.values())
    log = view in ("log", "log-log") and not signed
    powers = (_offsets if log else _magnitudes)([s.scaled(0, view) for s in curves.values()])
    scaled = [s.scaled(power, view) for s, power in zip(curves.values(), powers, strict=True)]
    points: list[Mark] = []
    lines: list[Mark] = [] if log else [Rule(0)]
    for name, shown, power in zip(curves, scaled, powers, strict=True):
        curve = shown.curve
        label = f"{name} ×10{str(power).translate(SUPERSCRIPTS)}" if power else name
        for part, colour, key in (
            (shown.left_out, GREY, "not fitted"),
            (curve, shown.colour, label),
        ):
            if part:
                dots = Points(
                    part.q,
                    part.intensity,
                    colour,
                    key,
                    error=part.sigma,
                    size=5.5 if len(curve) < 150 else 4,
                )
                points += _by_sign(dots) if log else [dots]
        if shown.prior is not None:
            lines.append(Line(np.zeros(0), np.zeros(0), GREY, "prior", dashed=True))  # legend only
            lines.append(
                Line(curve.q, shown.prior, shown.colour, width=1, dashed=True, framed=False)
            )
        if shown.fitted is not None:
            lines.append(Line(curve.q, shown.fitted, INK, line, width=1.2, framed=False))

    y = Axis(f"q² I(q) (Å⁻² × {unit})" if view == "kratky" else f"I(q) ({unit})", log=log)
    limits, cut = (_log_limits(scaled), False) if log else _linear_limits(scaled)
    notes = {
        "Bars are one standard error.": True,
        "Curves are scaled for clarity, as the legend says.": any(powers),
        "Rings are negative intensities, drawn at their absolute value.": any(
            isinstance(p, Points) and p.hollow for p in points
        ),
        "The intensity axis is linear, because much of the signal is negative.": signed
        and view in ("log", "log-log"),
        "The noisiest points lie outside the panel.": cut,
    }
    panel = Panel(Axis(Q_LABEL, log=view == "log-log"), replace(y, limits=limits), points + lines)
    return panel, [note for note, applies in notes.items() if applies]


def _log_limits(curves: Iterable[Shown]) -> Limits:
    """Return a range that noise or a fit near zero does not stretch by decades."""
    values = []
    for shown in curves:
        for curve in filter(None, (shown.curve, shown.left_out)):
            values.append(np.maximum(np.abs(curve.intensity), 0.3 * _noise(curve)))
        if shown.fitted is not None and shown.curve.sigma is not None:
            values.append(np.maximum(shown.fitted, 0.05 * shown.curve.sigma))
    return span(values, log=True)


def _linear_limits(curves: Sequence[Shown]) -> tuple[Limits, bool]:
    """Return a range in which noise does not dwarf the signal, and whether it cuts points off."""
    everything = span(shown.curve.intensity for shown in curves)
    signal = span((v for s in curves for v in (s.signal, s.fitted) if v is not None), margin=0.3)
    if any(s.signal.any() for s in curves) and np.ptp(everything) > 1.3 * np.ptp(signal):
        return (max(everything[0], signal[0]), min(everything[1], signal[1])), True
    return everything, False


def _noise(curve: Curve) -> Array | float:
    return 0.0 if curve.sigma is None else curve.sigma


def _by_sign(points: Points) -> list[Points]:
    """Return points for a log axis: dots where y is positive, and rings at -y where it is not."""

    def part(sign: int, label: str) -> Points:
        rows = sign * points.y > 0
        error = None if points.error is None else points.error[rows]
        x, y = points.x[rows], sign * points.y[rows]
        return replace(points, x=x, y=y, label=label, error=error, hollow=sign < 0)

    return [part(1, points.label), *([part(-1, "")] if (points.y < 0).any() else [])]


def _offsets(curves: Iterable[Shown]) -> list[int]:
    """Return powers of ten that lift each curve off the earlier ones that it would run into."""
    powers: list[int] = []
    placed: list[tuple[Array, Array]] = []
    for shown in curves:
        q = shown.curve.q
        level = np.log10(np.abs(shown.signal) + _noise(shown.curve) + 1e-300)
        gaps = [level - np.interp(q, *earlier, left=np.nan, right=np.nan) for earlier in placed]
        power = 0
        while any(np.mean(np.abs(gap + power) < 0.7) > 0.08 for gap in gaps):
            power += 1
        powers.append(power)
        placed.append((q, level + power))
    return powers


def _magnitudes(curves: Iterable[Shown]) -> list[int]:
    """Return powers of ten that let every curve be seen on one linear axis."""
    sizes = [np.abs(shown.signal).max() for shown in curves]
    return [int(np.log10(max(sizes) / size)) if size else 0 for size in sizes]

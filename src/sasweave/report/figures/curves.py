"""Panels of scattering curves and their residuals, which every task's figures are built from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import numpy as np

from sasweave.data import Curve
from sasweave.errors import InputError, did_you_mean
from sasweave.numerics.arrays import Array
from sasweave.report.drawing.chart import Axis, Chart, Panel, span, stacked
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
Q_LABEL, I_LABEL = "q (Å⁻¹)", "I(q) (data units)"
_T = TypeVar("_T")


@dataclass(frozen=True, eq=False)
class Shown:
    """A curve with what is drawn over it."""

    curve: Curve
    fitted: Array | None = None
    prior: Array | None = None

    def scaled(self, power: int, view: View) -> Shown:
        """Return it in order of q, times 10 to the `power` and, for the Kratky view, q squared."""
        order = np.argsort(self.curve.q, kind="stable")
        q = self.curve.q[order]
        factor = 10.0**power * (q**2 if view == "kratky" else 1)
        sigma, fitted, prior = (
            None if values is None else factor * values[order]
            for values in (self.curve.sigma, self.fitted, self.prior)
        )
        return Shown(Curve(q, factor * self.curve.intensity[order], sigma), fitted, prior)

    @property
    def signal(self) -> Array:
        """The intensities, each moved towards zero by as much as noise could explain."""
        noise = 0 if self.curve.sigma is None else 3 * self.curve.sigma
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
    powers = (_offsets if log else _magnitudes)([s.scaled(0, view) for s in curves.values()])
    scaled = [s.scaled(power, view) for s, power in zip(curves.values(), powers, strict=True)]
    points: list[Mark] = []
    lines: list[Mark] = [] if log else [Rule(0)]
    for name, shown, colour, power in zip(
        curves, scaled, colours(len(curves)), powers, strict=True
    ):
        curve = shown.curve
        label = f"{name} ×10{str(power).translate(SUPERSCRIPTS)}" if power else name
        dots = Points(curve.q, curve.intensity, colour, label, error=curve.sigma)
        points += by_sign(dots) if log else [dots]
        if shown.prior is not None:
            lines.append(Line(curve.q, shown.prior, GREY, "prior", dashed=True, framed=False))
        if shown.fitted is not None:
            lines.append(Line(curve.q, shown.fitted, INK, "fit", framed=False))

    y = Axis("q² I(q) (Å⁻² × data units)" if view == "kratky" else I_LABEL, log=log)
    everything = span(shown.curve.intensity for shown in scaled)
    signal = span(
        (values for s in scaled for values in (s.signal, s.fitted) if values is not None),
        margin=0.3,
    )
    cut = (
        not log
        and any(s.signal.any() for s in scaled)
        and np.ptp(everything) > 1.3 * np.ptp(signal)
    )
    if cut:
        y = replace(y, limits=(max(everything[0], signal[0]), min(everything[1], signal[1])))
    notes = {
        "Bars are one standard error.": True,
        "Curves are scaled for clarity, as the legend says.": any(powers),
        "Rings are negative intensities, drawn at their absolute value.": len(points) > len(curves),
        "The intensity axis is linear, because much of the signal is negative.": signed
        and view in ("log", "log-log"),
        "The noisiest points lie outside the panel.": cut,
    }
    panel = Panel(Axis(Q_LABEL, log=view == "log-log"), y, points + lines)
    return panel, [note for note, applies in notes.items() if applies]


def by_sign(points: Points) -> list[Points]:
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
        q, sigma = shown.curve.q, shown.curve.sigma
        level = np.log10(np.abs(shown.signal) + (1e-300 if sigma is None else sigma))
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

"""What a panel can show. Sizes are in pixels, 96 to the inch, and NaN leaves a gap."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass

import numpy as np

from sasweave.numerics.arrays import Array
from sasweave.report.drawing.palette import GREY, INK, PALE, SEQUENTIAL

BAND_OPACITY = 0.25


@dataclass(frozen=True, eq=False)
class Line:
    """A curve. Unless it is `framed`, it may leave the panel without widening the y axis."""

    x: Array
    y: Array
    colour: str = INK
    label: str = ""
    _: KW_ONLY
    width: float = 1.5
    dashed: bool = False
    framed: bool = True


@dataclass(frozen=True, eq=False)
class Points:
    """Dots or rings, with error bars in y."""

    x: Array
    y: Array
    colour: str = INK
    label: str = ""
    _: KW_ONLY
    error: Array | None = None
    size: float = 3.5
    hollow: bool = False

    @property
    def bar_opacity(self) -> float:
        """Many error bars are drawn faintly, or they would hide the points."""
        return 0.3 if len(self.x) > 40 else 0.8

    def bars(self, *, log: bool) -> tuple[Array, Array]:
        """Return the error bars' ends. On a log axis, one that reaches 0 has no lower half."""
        error = 0.0 if self.error is None else self.error
        return np.where(log & (error >= self.y), self.y, self.y - error), self.y + error


@dataclass(frozen=True, eq=False)
class Band:
    """A shaded area between two curves."""

    x: Array
    low: Array
    high: Array
    colour: str = INK
    label: str = ""


@dataclass(frozen=True)
class Rule:
    """A thin line across the whole panel."""

    at: float
    colour: str = GREY
    label: str = ""
    _: KW_ONLY
    vertical: bool = False
    dashed: bool = False


@dataclass(frozen=True)
class Span:
    """A shaded range of x."""

    low: float
    high: float
    colour: str = PALE
    label: str = ""


@dataclass(frozen=True, eq=False)
class Image:
    """`values`, shaped (y, x), in cells between rising edges, with a colour bar."""

    x: Array
    y: Array
    values: Array
    limits: tuple[float, float]
    quantity: str
    palette: tuple[str, ...] = SEQUENTIAL


Keyed = Line | Points | Band | Rule | Span
"""The marks that a legend can list."""
Mark = Keyed | Image

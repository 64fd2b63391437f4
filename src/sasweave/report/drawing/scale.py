"""An axis laid out in pixels, with its ticks."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from sasweave.numerics.arrays import Array
from sasweave.report.drawing.chart import Axis, Limits
from sasweave.tables import SUPERSCRIPTS

FONT, NAME_WIDTH = 12, 260
_FAR = 1e5  # pixels; browsers and editors misdraw paths that reach much further


def text_width(text: str) -> float:
    """Return roughly the width of `text` in pixels."""
    return FONT * sum(0.34 if c in " .,:il1()[]" else 1.0 if c >= "⺀" else 0.6 for c in text)


def shortened(text: str, width: float) -> str:
    """Return `text`, with its middle left out if it is wider than `width`."""
    keep = int(len(text) * width / max(text_width(text), 1))
    return text if keep >= len(text) else f"{text[: keep // 2]}…{text[1 - max(keep // 2, 2) :]}"


class Scale:
    """Maps values along `axis` to distances from its start, up to `length`."""

    def __init__(self, axis: Axis, limits: Limits, length: float, *, across: bool) -> None:
        self.axis, self.limits, self.length, self._across = axis, limits, length, across
        self._low, self._high = map(math.log10, limits) if axis.log else limits
        self.labels: dict[float, str] = {}
        self.minor: list[float] = []
        if axis.names:
            self.labels = {n: shortened(name, NAME_WIDTH) for n, name in enumerate(axis.names)}
        elif axis.ticked and axis.log and self._high - self._low > 0.8:
            self._decades()
        elif axis.ticked:
            self._even_steps()

    def place(self, values: ArrayLike) -> Array:
        """Return distances along the axis. On a log axis, zero and less are far before it."""
        with np.errstate(all="ignore"):
            at = np.log10(np.maximum(values, 0.0)) if self.axis.log else np.asarray(values, float)
            places = (at - self._low) * (self.length / (self._high - self._low))
        return np.asarray(np.minimum(np.maximum(places, -_FAR), _FAR))

    def values(self, count: int) -> Array:
        """Return the values at the middles of `count` equal parts of the axis."""
        at = self._low + (np.arange(count) + 0.5) * ((self._high - self._low) / count)
        return np.asarray(10**at if self.axis.log else at)

    def _even_steps(self) -> None:
        """Take the finest round step whose labels have room, but no fewer than two ticks."""
        low, high = sorted(self.limits)
        power = math.floor(math.log10(high - low))
        for exponent, digit in ((e, d) for e in (power, power - 1) for d in (5, 2, 1)):
            step = digit * 10.0**exponent
            ticks = [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
            labels = _numbers(ticks, exponent)
            room = max(map(text_width, labels), default=0) + 26 if self._across else 34
            crowded = step / (high - low) * self.length < room
            if (crowded and len(self.labels) > 1) or (self.axis.whole and exponent < 0):
                return
            if self._across and step / (high - low) * self.length < room - 23 and self.labels:
                return  # even two would touch
            self.labels = dict(zip(ticks, labels, strict=True))

    def _decades(self) -> None:
        decade = self.length / (self._high - self._low)
        stride = math.ceil((44 if self._across else 24) / decade)
        digits = (1, 2, 5) if self._high - self._low < 1.7 and decade > 110 else (1,)
        for power in range(math.floor(self._low), math.ceil(self._high) + 1):
            for digit in range(1, 10 if decade > 30 else 2):
                value = digit * 10.0**power
                if not self.limits[0] <= value <= self.limits[1]:
                    continue
                if digit not in digits or power % stride:
                    self.minor.append(value)
                elif self._low > -4 and self._high < 4:
                    self.labels[value] = f"{value:g}"
                else:
                    factor = f"{digit}×" * (digit > 1)
                    self.labels[value] = f"{factor}10{str(power).translate(SUPERSCRIPTS)}"


def _numbers(ticks: list[float], exponent: int) -> list[str]:
    """Return labels for ticks that are multiples of 10 to the `exponent`."""
    lead = math.floor(math.log10(max(map(abs, ticks), default=0) or 1) + 1e-9)
    shift = 0 if -3 <= lead < 5 else lead
    power = f"×10{str(shift).translate(SUPERSCRIPTS)}" if shift else ""
    decimals = max(shift - exponent, 0)
    texts = (f"{tick / 10.0**shift:.{decimals}f}{power}" if tick else "0" for tick in ticks)
    return [text.replace("-", "−") for text in texts]

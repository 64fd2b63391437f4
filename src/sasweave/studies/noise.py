"""How large the errors of a simulated curve are."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Real

import numpy as np

from sasweave.errors import InputError
from sasweave.numerics.arrays import Array

_PAPER_EXPOSURE = 4500.0
_PAPER_REFERENCE_Q = 0.2


class Noise(ABC):
    """A rule for the standard errors of a curve, at a counting time of 1."""

    @abstractmethod
    def sigma(self, q: Array, intensity: Array) -> Array:
        """Return the errors of noise-free curves, which have q along their last axis."""

    @abstractmethod
    def describe(self) -> str:
        """Return a sentence for the report."""


@dataclass(frozen=True)
class CountingNoise(Noise):
    """Counting statistics on an area detector: ``sigma^2 = (I + 2 buffer) / (exposure q)``.

    This is the model of Sedlak, Bruetzel and Lipfert (2017). A weaker contrast gives noisier data,
    so it suits the comparison of contrasts.

    Parameters
    ----------
    exposure
        The counts in a point, per unit of intensity and of q.
    buffer
        The flat intensity of the solvent that was measured and subtracted.
    """

    exposure: float
    buffer: float = 0.0

    def __post_init__(self) -> None:
        check_positive("exposure", self.exposure)
        check_positive("buffer", self.buffer, or_zero=True)

    def sigma(self, q: Array, intensity: Array) -> Array:
        return np.sqrt((intensity + 2 * self.buffer) / (self.exposure * q))

    def describe(self) -> str:
        return f"sigma^2 = (I + 2 × {self.buffer:g}) / ({self.exposure:g} q)."


@dataclass(frozen=True)
class PaperNoise(Noise):
    """The noise of Larsen's study (arXiv:2311.06408, eq. 6, as in the author's scripts).

    It is `CountingNoise` of the curve over its first point, so it ignores the curve's own scale and
    suits only curves with an I(0) near 1. The buffer is ``c / (1 - c)`` times that curve at the
    first q from 0.2 1/A, or at the last q if there is none.
    """

    s: float
    c: float

    def __post_init__(self) -> None:
        check_positive("s", self.s)
        if not 0 <= self.c < 1:
            raise InputError(f"c must be at least 0 and below 1, not {self.c}")

    def sigma(self, q: Array, intensity: Array) -> Array:
        relative = intensity / intensity[..., q.argmin(), None]
        reference = np.where(q >= min(_PAPER_REFERENCE_Q, q.max()), q, np.inf).argmin()
        buffer = self.c / (1 - self.c) * relative[..., reference, None]
        return CountingNoise(_PAPER_EXPOSURE * self.s).sigma(q, relative + 2 * buffer)

    def describe(self) -> str:
        return f"Errors follow eq. 6 of arXiv:2311.06408, with s = {self.s:g} and c = {self.c:g}."


@dataclass(frozen=True)
class RelativeNoise(Noise):
    """``sigma^2 = (relative I)^2 + absolute^2``."""

    relative: float = 0.0
    absolute: float = 0.0

    def __post_init__(self) -> None:
        check_positive("absolute", self.absolute, or_zero=True)
        check_positive("relative", self.relative, or_zero=self.absolute > 0)

    def sigma(self, q: Array, intensity: Array) -> Array:
        return np.hypot(self.relative * intensity, self.absolute)

    def describe(self) -> str:
        return f"sigma^2 = ({self.relative:g} I)^2 + {self.absolute:g}^2."


def check_positive(name: str, value: object, *, or_zero: bool = False) -> None:
    """Raise an `InputError` unless `value` is a finite, positive number."""
    if not (isinstance(value, Real) and (0 < float(value) < math.inf or (or_zero and value == 0))):
        raise InputError(f"{name} must be {'0 or ' * or_zero}a positive number, not {value!r}")


PAPER_SAXS = PaperNoise(s=100, c=0.85)
PAPER_SANS = PaperNoise(s=10, c=0.90)  # the paper prints 0.95, but its tables were made with 0.90

"""Free parameters and their priors.

A number is fixed, a distribution is free, and an object used twice is shared. Arithmetic and NumPy
functions on parameters give expressions, which serve wherever a parameter does.
"""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from sasweave.errors import InputError
from sasweave.numerics.expressions import Variable


class Parameter(Variable):
    """A free parameter: a `Normal`, a `LogNormal` or a `Uniform`."""

    min: float
    max: float
    start: float | None
    name: str | None

    @property
    def initial(self) -> float:
        """The value that a fit starts from."""
        raise NotImplementedError

    @property
    def gaussian(self) -> tuple[float, float] | None:
        """Mean and sd of the prior, of the logarithm if `logarithmic`. None for a flat prior."""
        return None

    def _check(self, **positive: float) -> None:
        for name, value in positive.items():
            if not 0 < value < math.inf:
                raise InputError(f"{name} must be positive and finite, not {value}")
        if not self.min < self.max:
            raise InputError(
                f"min ({self.min}) must be below max ({self.max}); to fix a value, give a number"
            )
        if not math.isfinite(self.initial):
            raise InputError("the mean and start must be finite; with an open range, give a start")
        if self.start is not None and not self.min <= self.start <= self.max:
            raise InputError(f"start ({self.start}) must lie from {self.min} to {self.max}")


@dataclass(frozen=True, eq=False)
class Normal(Parameter):
    """A parameter with a Gaussian prior, cut at `min` and `max`.

    `start` defaults to the mean. `name` replaces the name taken from its place in the model.
    """

    mean: float
    sd: float
    _: KW_ONLY
    min: float = -math.inf
    max: float = math.inf
    start: float | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if not math.isfinite(self.mean):
            raise InputError(f"mean must be finite, not {self.mean}")
        self._check(sd=self.sd)

    @property
    def initial(self) -> float:
        return self.mean if self.start is None else self.start

    @property
    def gaussian(self) -> tuple[float, float]:
        return self.mean, self.sd


@dataclass(frozen=True, eq=False)
class LogNormal(Parameter):
    """A positive parameter whose natural logarithm is Gaussian, with the width `log_sd`.

    A `log_sd` of 0.1 means "to about 10 %", and 0.7 "to a factor of two".
    """

    median: float
    log_sd: float
    _: KW_ONLY
    min: float = 0.0
    max: float = math.inf
    start: float | None = None
    name: str | None = None
    logarithmic: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._check(median=self.median, log_sd=self.log_sd, start=self.initial)
        if self.min < 0:
            raise InputError(f"a log-normal's min cannot be negative ({self.min})")

    @property
    def initial(self) -> float:
        return self.median if self.start is None else self.start

    @property
    def gaussian(self) -> tuple[float, float]:
        return math.log(self.median), self.log_sd


@dataclass(frozen=True, eq=False)
class Uniform(Parameter):
    """A parameter with a flat prior from `min` to `max`.

    `start` defaults to the middle, and is needed where an end is left open.
    """

    min: float = -math.inf
    max: float = math.inf
    start: float | None = None
    _: KW_ONLY
    name: str | None = None

    def __post_init__(self) -> None:
        self._check()

    @property
    def initial(self) -> float:
        return (self.min + self.max) / 2 if self.start is None else self.start

"""How a fit is carried out."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args

from sasweave.errors import InputError, did_you_mean

Weights = Literal["points", "reduced", "information"]
Errors = Literal["auto", "as_given"]
Intervals = Literal["auto", "gaussian"]
MAX_STARTS = 100_000
MAX_ALPHA_STEPS = 10_000
_CHOICES = {"weights": get_args(Weights), "errors": get_args(Errors)}
_CHOICES["intervals"] = get_args(Intervals)


@dataclass(frozen=True)
class AlphaGrid:
    """Larsen's treatment of the prior weight, on `steps` values evenly spaced in log10 alpha.

    It lets the data tighten the priors, which makes intervals too narrow when most prior means
    happen to be right. Use it to reproduce published work.
    """

    log10_range: tuple[float, float]
    steps: int

    def __post_init__(self) -> None:
        if (
            len(self.log10_range) != 2
            or not -30 <= self.log10_range[0] <= self.log10_range[1] <= 30
        ):
            raise InputError("log10_range must be [low, high], both between -30 and 30")
        if not (isinstance(self.steps, Integral) and 1 <= self.steps <= MAX_ALPHA_STEPS):
            raise InputError(f"steps must be a whole number from 1 to {MAX_ALPHA_STEPS}")


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How long to sample a posterior.

    Sampling goes on until every parameter has `effective_samples` and an R-hat under 1.01, or until
    the model has been evaluated `max_evaluations` times.
    """

    effective_samples: int = 1000
    max_evaluations: int = 2_000_000

    def __post_init__(self) -> None:
        for name, least, most in (
            ("effective_samples", 10, 10**6),
            ("max_evaluations", 10**4, 10**8),
        ):
            value = getattr(self, name)
            if not (isinstance(value, Integral) and least <= int(value) <= most):
                raise InputError(f"{name} must be a whole number from {least:,} to {most:,}")


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """The settings of `sasweave.fit`, which documents them."""

    alpha: float | AlphaGrid | None = None
    weights: Weights = "points"
    errors: Errors = "auto"
    starts: int | Literal["auto"] = "auto"
    intervals: Intervals = "auto"
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            value = getattr(self, name)
            if value not in choices:
                raise InputError(f"{name} cannot be {value!r}. {did_you_mean(str(value), choices)}")
        alpha, starts = self.alpha, self.starts
        if not isinstance(alpha, AlphaGrid | None) and not (
            isinstance(alpha, Real) and 0 < float(alpha) < math.inf
        ):
            raise InputError(f"alpha must be a positive number or a grid, not {alpha!r}")
        if starts != "auto" and not (isinstance(starts, Integral) and 1 <= starts <= MAX_STARTS):
            raise InputError(f"starts must be 'auto' or from 1 to {MAX_STARTS}, not {starts!r}")
        if isinstance(alpha, AlphaGrid) and starts not in ("auto", 1):
            raise InputError("a grid of alpha has a single start; remove starts or alpha")
        if not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise InputError(f"seed must be a whole number, 0 or more, not {self.seed!r}")

    @property
    def first_alpha(self) -> float:
        """The alpha at which minima are sought: the fixed one, or else the nearest to 1."""
        if isinstance(self.alpha, AlphaGrid):
            low, high = self.alpha.log10_range
            return float(10 ** min(max(0.0, low), high))
        return 1.0 if self.alpha is None else float(self.alpha)

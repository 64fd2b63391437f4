"""Tests on residuals: their size, and whether their signs and neighbours look independent."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sasweave.numerics.arrays import Array

SIGNIFICANT = 2.97
"""Standard deviations at which a result has a two-tailed probability of 0.003."""


def normal_tail(z: float) -> float:
    """Return the probability that a standard normal variable exceeds z."""
    return 0.5 * math.erfc(z / math.sqrt(2))


def chi2_score(chi2: Any, freedom: Any) -> Any:
    """Return the normal deviate that is as rare as each `chi2` (Wilson & Hilferty, 1931)."""
    variance = 2 / (9 * freedom)
    return (np.cbrt(chi2 / freedom) - 1 + variance) / np.sqrt(variance)


@dataclass(frozen=True)
class Runs:
    """Runs of residuals with one sign, which need no error bars to judge.

    Attributes
    ----------
    count, expected_count, count_probability
        The number of runs, its mean for independent signs, and the probability of so few.
    longest, longest_probability
        The length of the longest run, and the probability of one so long.
    """

    count: int
    expected_count: float
    count_probability: float
    longest: int
    longest_probability: float


def runs(residuals: Array) -> Runs:
    """Return the runs of `residuals`, judged against tosses of a fair coin."""
    points = len(residuals)
    ends = np.flatnonzero(np.diff(residuals > 0))
    count, longest = len(ends) + 1, int(np.diff(ends, prepend=-1, append=points - 1).max())
    expected = (points + 1) / 2
    score = (expected - count - 0.5) / math.sqrt(max(points - 1, 1) / 4)
    return Runs(count, expected, normal_tail(score), longest, _run_probability(longest, points))


def _run_probability(length: int, tosses: int) -> float:
    """Return the probability of `length` or more equal tosses in a row."""
    if length < 2:
        return 1.0
    # reached[n] is that probability for n tosses: a first such run ends at n, or ended earlier.
    reached = [0.0] * length + [0.5 ** (length - 1)]
    chance = 0.5**length
    for _ in range(tosses - length):
        reached.append(reached[-1] + chance * (1 - reached[-length]))
    return reached[-1]

"""Quadrature rules over orientations, with orders that follow from q_max times the size."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sasweave.errors import InputError
from sasweave.models.grid import Grid
from sasweave.numerics.arrays import Array
from sasweave.numerics.expressions import Expression, Loop, Value

MAX_NODES = 5_000  # of one rule: q_max times the size may reach about 19,000
MAX_TERMS = 1_000_000_000  # nodes of all nested rules times points: seconds for one curve


class Average(NamedTuple):
    """A weighted sum over the samples of a loop."""

    loop: Loop
    weight: Value

    def of(self, *terms: Value) -> tuple[Expression, ...]:
        """Return the weighted sum of each term."""
        return self.loop.sums(*(self.weight * term for term in terms))


class Angle(NamedTuple):
    """The sine and cosine of an angle, and the average over it."""

    sin: Expression
    cos: Expression
    average: Average


def polar_angle(grid: Grid, extent: Value) -> Angle:
    """Return the angle between q and a particle's axis, from 0 to 90 degrees.

    `extent` is the particle's largest distance; for a round body, the difference between its
    longest and shortest diameters is enough.
    """
    count = _order(grid, extent)
    nodes, weights = gauss_legendre(2 * count)  # even integrands need half the nodes
    return _angle(nodes[count:], weights[count:])


def azimuth(grid: Grid, extent: Value) -> Angle:
    """Return the angle about the axis of a particle with two mirror planes, 0 to 90 degrees.

    `extent` is as for `polar_angle`, for the cross-section.
    """
    count = _order(grid, extent)
    return _angle(np.cos((np.arange(count) + 0.5) * np.pi / 2 / count), np.full(count, 1 / count))


def _angle(cosines: Array, weights: Array) -> Angle:
    loop = Loop(len(cosines))
    sines = np.sqrt(1 - cosines**2)
    return Angle(loop.sample(sines), loop.sample(cosines), Average(loop, loop.sample(weights)))


def _order(grid: Grid, extent: Value) -> int:
    """Return the nodes that a quarter turn needs.

    An intensity holds angular harmonics up to the degree q * extent, and above that they fall off
    within a few times its cube root. Both rules are exact up to four times their nodes.
    """
    degree = grid.q_max * grid.bound(extent)
    return node_count((degree + 6 * degree ** (1 / 3)) / 4 + 1.5, "orientations")


def node_count(needed: float, what: str) -> int:
    """Return `needed` rounded up, if a rule may have that many nodes."""
    if not needed <= MAX_NODES:
        raise InputError(
            f"this size and q range need {needed:,.0f} {what}, and the limit is {MAX_NODES:,}. "
            "Check that sizes and their starts are in A and q is in 1/A, or narrow the q range"
        )
    return math.ceil(needed)


@lru_cache(maxsize=256)
def gauss_legendre(count: int) -> tuple[Array, Array]:
    """Return the nodes and weights of Gauss's rule on (-1, 1)."""
    if count <= 100:  # NumPy's takes cubic time, but spares the import
        return np.polynomial.legendre.leggauss(count)
    from scipy.special import roots_legendre

    nodes, weights = roots_legendre(count)
    return nodes, weights

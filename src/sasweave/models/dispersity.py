"""Number distributions of a size, as quadrature rules whose nodes move with the width.

Each is integrated in a variable z that is close to a standard normal. The trapezoid rule is then
exact but for aliasing, so one node for each oscillation of the intensity is enough.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping

import numpy as np

from sasweave.errors import InputError, did_you_mean
from sasweave.models.averages import Average, gauss_legendre, node_count
from sasweave.models.declaration import Declared, declare, quantity
from sasweave.models.grid import Grid
from sasweave.numerics.arrays import Array
from sasweave.numerics.expressions import Loop, Value, debye, exp, maximum

_TAIL = 5.2  # standard deviations that are kept
_ALIAS = 5.4  # a Gaussian's spectrum is negligible beyond this frequency
_POWER = 6  # intensity grows at most as this power of a size


@declare()
class Distribution(Declared, ABC):
    """A distribution of a size, by number of particles."""

    width: Value = quantity("standard deviation relative to the size", min=0, max=1, example=0.1)

    def fades_at(self, width: float) -> float:
        """Return the radians per standard deviation from which a wave averages to under 1e-5."""
        return 5.3 * math.exp(2 * width + 6 * width**2) if width <= 0.5 else math.inf

    def widest(self, grid: Grid) -> float:
        """Return a bound on the width, with room for one that is close to zero to change."""
        return min(grid.bound(self.width + 0.04) - 0.04, 1.0)

    @abstractmethod
    def rule(self, width: float, phase: float) -> tuple[Value, Average]:
        """Return the factor on the size, and the average over it up to a constant.

        `width` bounds the width. `phase` bounds the radians through which the intensity
        oscillates when the factor grows by 1.
        """


@declare("gaussian")
class GaussianSizes(Distribution):
    """Gaussian, cut at zero. The size is its centre."""

    equation = "n(x) ∝ exp(−(x/size − 1)² / (2 width²)) for x > 0"

    def fades_at(self, width: float) -> float:
        return _ALIAS if width * _TAIL <= 1 else math.inf  # an edge keeps waves alive

    def rule(self, width: float, phase: float) -> tuple[Value, Average]:
        top = _TAIL + min(_POWER * width, 1.3)
        frequency = phase * width + _ALIAS + min(_POWER * width, 1.0)
        if width * _TAIL <= 1:
            count = node_count((top + _TAIL) * frequency / (2 * math.pi) + 1, "sizes")
            loop, nodes = Loop(count), np.linspace(-_TAIL, top, count)
            weight = loop.sample(np.exp(-(nodes**2) / 2))
            return 1 + self.width * loop.sample(nodes), Average(loop, weight)
        # The cut at zero is an edge, which calls for Gauss's rule.
        loop = Loop(node_count((top + _TAIL) * (frequency - 1) / 4, "sizes"))
        nodes, weights = gauss_legendre(loop.count)
        bottom = -1 / maximum(self.width, 1 / _TAIL)
        z = bottom + (top - bottom) * loop.sample((nodes + 1) / 2)
        return 1 + self.width * z, Average(loop, loop.sample(weights) * exp(-0.5 * z**2))


@declare("lognormal")
class LogNormalSizes(Distribution):
    """Log-normal. The size is its median, and the width is that of the logarithm."""

    equation = "n(x) ∝ exp(−ln²(x/size) / (2 width²)) / x"

    def rule(self, width: float, phase: float) -> tuple[Value, Average]:
        top = max(_TAIL + 2 * width, _TAIL - 0.7 + _POWER * width)
        nodes, steps = _graded(-_TAIL, top, width, phase, _ALIAS + 3 * width)
        loop = Loop(len(nodes))
        weight = loop.sample(steps * np.exp(-(nodes**2) / 2))
        return exp(self.width * loop.sample(nodes)), Average(loop, weight)


@declare("schulz")
class SchulzSizes(Distribution):
    """Schulz (gamma). The size is its mean."""

    equation = "n(x) ∝ x^(k − 1) exp(−k x/size), with k = 1/width²"
    citation = "Kotlarchyk and Chen, J. Chem. Phys. 79, 2461 (1983)"

    def rule(self, width: float, phase: float) -> tuple[Value, Average]:
        bottom = -_TAIL - _TAIL**2 * width / 3  # the lower tail is exponential in z
        nodes, steps = _graded(bottom, _TAIL + 0.2, width, phase, _ALIAS + 12 * width)
        loop = Loop(len(nodes))
        logarithm = self.width * loop.sample(nodes)
        # k (u + 1 - e^u) for u = width z, in a form that holds at zero width too
        exponent = loop.sample(-(nodes**2) / 2) * debye(-logarithm)
        return exp(logarithm), Average(loop, loop.sample(steps) * exp(exponent))


def checked_dispersity(given: object, sizes: Collection[str]) -> dict[str, Distribution]:
    """Return a model's `dispersity`, if it maps some of `sizes` to distributions."""
    if not (
        isinstance(given, Mapping) and all(isinstance(d, Distribution) for d in given.values())
    ):
        raise InputError(
            "dispersity must map sizes to distributions, such as {'radius': SchulzSizes(0.1)}"
        )
    for key in given:
        if key not in sizes:
            raise InputError(f"dispersity: there is no size '{key}'. {did_you_mean(key, sizes)}")
    return dict(given)


def _graded(
    low: float, high: float, width: float, phase: float, even: float
) -> tuple[Array, Array]:
    """Return nodes in z and their spacings, which follow the phase of sizes exp(width z)."""

    def position(z: Array) -> Array:
        return even * z + phase * np.exp(width * z)

    def slope(z: Array) -> Array:
        return even + phase * width * np.exp(width * z)

    table = np.linspace(low, high, 200)
    along = position(table)
    count = node_count((along[-1] - along[0]) / (2 * math.pi) + 1, "sizes")
    targets = np.linspace(along[0], along[-1], count)
    z = np.interp(targets, along, table)
    for _ in range(2):
        z -= (position(z) - targets) / slope(z)
    return z, 1 / slope(z)

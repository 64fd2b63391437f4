"""Structure factors in the Percus-Yevick approximation.

Both use Baxter's factorisation, 1/S = A^2 + B^2. Unlike the usual expression through the direct
correlation function, which cancels as (q r)^6, it keeps full accuracy down to q = 0.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod

from sasweave.errors import InputError
from sasweave.models.declaration import Declared, declare, quantity
from sasweave.numerics.expressions import Value, sinc, sphere


@declare()
class StructureFactor(Declared, ABC):
    """Interference between particles. It does not multiply the intensity by the volume fraction."""

    volume_fraction: Value = quantity(
        "volume fraction of the interacting spheres", min=0, max=0.74, example=0.2
    )
    radius: Value | None = quantity(
        "interaction radius; by default, that of a sphere with the particle's outer volume",
        "A",
        min=0,
        default=None,
        kw_only=True,
    )

    @abstractmethod
    def factor(self, q: Value, radius: Value) -> Value:
        """Return S(q) for spheres of `radius`."""

    def ordering(self) -> tuple[Value, ...]:
        """Return the values that are not negative where the theory has a solution."""
        return ()


@declare("hard_spheres")
class HardSpheres(StructureFactor):
    """Hard spheres (Percus-Yevick)."""

    equation = "S(0) = (1 − φ)⁴ / (1 + 2φ)²"
    citation = "Percus and Yevick, Phys. Rev. 110, 1 (1958)"

    def factor(self, q: Value, radius: Value) -> Value:
        return _baxter(q * (2 * radius), self.volume_fraction, 0.0)


@declare("sticky_spheres")
class StickySpheres(StructureFactor):
    """Hard spheres with a narrow attractive well (Percus-Yevick)."""

    equation = "stickiness = exp(u/kT) / (12 well_width), for a well of depth −u"
    citation = (
        "Baxter, J. Chem. Phys. 49, 2770 (1968); "
        "Menon, Manohar and Rao, J. Chem. Phys. 95, 9186 (1991)"
    )

    stickiness: Value = quantity("Baxter's τ: the smaller, the stickier", min=0, example=0.3)
    well_width: Value = quantity(
        "the well's width over its outer diameter", min=0, max=0.1, default=0.05
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(float(gap) > 0 for gap in self._at(self.start()).ordering()):  # type: ignore[arg-type]
            raise InputError(
                "spheres this sticky separate into two phases at this volume fraction, and have "
                "no structure factor. Raise stickiness (above 0.12 is always safe), or its start"
            )

    def factor(self, q: Value, radius: Value) -> Value:
        eta, adhesion, _ = self._solution()
        return _baxter(q * (2 * radius / (1 - self.well_width)), eta, adhesion)

    def ordering(self) -> tuple[Value, ...]:
        eta, adhesion, discriminant = self._solution()
        return discriminant, 1 + 2 * eta - adhesion * eta * (1 - eta)

    def _solution(self) -> tuple[Value, Value, Value]:
        """Return the packing fraction of the wells, Baxter's lambda and its discriminant."""
        eta = self.volume_fraction / (1 - self.well_width) ** 3
        linear, constant = self.stickiness + eta / (1 - eta), (1 + eta / 2) / (1 - eta) ** 2
        discriminant = linear**2 - eta * constant / 3
        unsolvable = isinstance(discriminant, float) and discriminant <= 0
        return (
            eta,
            math.nan if unsolvable else 2 * constant / (linear + discriminant**0.5),
            discriminant,
        )


def _baxter(q_diameter: Value, eta: Value, adhesion: Value) -> Value:
    """Return S(q) at the packing fraction `eta`. An `adhesion` of zero gives hard spheres."""
    mu, by = adhesion * eta * (1 - eta), eta / (1 - eta) ** 2
    alpha, beta, gamma = 12 * by * (1 + 2 * eta - mu), 6 * by * (mu - 3 * eta), eta * adhesion
    k_squared = q_diameter**2
    line, half = sinc(q_diameter), 0.5 * sinc(0.5 * q_diameter) ** 2
    a = 1 + alpha / 3 * sphere(q_diameter) + beta * half - gamma * line
    b_times_k = alpha * (0.5 - line + half) + beta * (1 - line) - gamma * half * k_squared
    return 1 / (a**2 + b_times_k**2 / (k_squared + 1e-14))

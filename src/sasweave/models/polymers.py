"""Scatterers without a rigid shape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import numpy as np

from sasweave.errors import InputError
from sasweave.models.declaration import declare, distance, quantity
from sasweave.models.grid import Grid
from sasweave.models.model import Model
from sasweave.models.particle import Form, Particle
from sasweave.numerics.expressions import Column, Value, debye, exp


@declare("gaussian_chain")
class GaussianChain(Particle):
    """A Gaussian chain, whose mass goes as the square of its radius of gyration."""

    equation = "<F²> = (ρ V)² 2 (exp(−x) + x − 1) / x², with x = (q rg)²"
    citation = "Debye, J. Phys. Colloid Chem. 51, 18 (1947)"

    rg: Value = distance("radius of gyration", example=30, span=1)
    chain_volume: Value | None = quantity(
        "dry volume V of one chain, needed with sld", "A^3", min=0, default=None
    )

    def check_sizes(self) -> None:
        if self.sld is not None and self.chain_volume is None:
            raise InputError("on an absolute scale (with sld), a chain needs its chain_volume")

    def form(self, grid: Grid, contrasts: Sequence[Value]) -> Form:
        x = grid.q**2 * self.rg**2
        square = debye(x)
        return Form(1 - 0.5 * x * square, contrasts[0] * self.volume(), square=square)

    def volume(self) -> Value:
        return self.rg**2 if self.chain_volume is None else self.chain_volume

    def diameter(self) -> Value:
        return 4 * self.rg

    def outer_radius(self) -> Value:
        return self.rg

    def phase(self, grid: Grid, key: str) -> float:
        return 1.0  # the curve does not oscillate

    def resized(self, key: str, factor: Value) -> Self:
        return self._with({"rg": self.rg * factor, "chain_volume": self.volume() * factor**2})


@declare("power_law")
class PowerLaw(Model):
    """A power law. The scale is the intensity at q = 1/A."""

    equation = "I = q^−exponent"
    citation = "Porod, Kolloid-Z. 124, 83 (1951)"

    exponent: Value = quantity("4 for sharp interfaces", min=-6, max=12, example=4)

    def intensity(self, grid: Grid) -> Value:
        with np.errstate(divide="ignore"):
            return exp(Column(-np.log(grid.values)) * self.exponent)

    def size(self) -> Value:
        return 0.0

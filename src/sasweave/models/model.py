"""What a fit needs from a model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from sasweave.errors import InputError
from sasweave.models.declaration import Declared, Slot, declare
from sasweave.models.grid import Grid, Plan
from sasweave.numerics.arrays import Array
from sasweave.numerics.expressions import Value

__all__ = ["Model", "Slot"]


@declare()
class Model(Declared, ABC):
    """A formula for the intensity, before a dataset's scale and background."""

    @abstractmethod
    def intensity(self, grid: Grid) -> Value:
        """Return the intensity at `grid.q`."""

    @abstractmethod
    def size(self) -> Value:
        """Return the largest distance within the model in A, which sets the smearing grid."""

    def describe(self) -> str:
        """Return a sentence for the report that says what is assumed."""
        return (self.__doc__ or self.name).partition("\n")[0]

    def ordering(self) -> tuple[Value, ...]:
        """Return the values, such as gaps between radii, that are not negative when physical."""
        return ()

    def derived(self) -> Mapping[str, Value]:
        """Return the quantities to report beside the parameters, such as fractions."""
        return {}

    def default_scale(self) -> float | None:
        """Return the scale of a dataset that gives none: 1 if the model has its own, else free."""
        return None

    def __call__(self, q: Array | Sequence[float] | float) -> Array:
        """Return the intensity at `q` (1/A), with free parameters at their start values."""
        from sasweave.numerics.system import Formula, System

        points = np.asarray(q, float)
        if not (points.size and np.isfinite(points).all() and points.min() >= 0):
            raise InputError("q must hold finite numbers that are not negative")
        start = self.start()
        formula = Formula(self.intensity(Grid(points.ravel(), Plan(start))), points.size)
        x = np.array([np.log(at) if free.logarithmic else at for free, at in start.items()])
        return System([formula], list(start)).curves(x).reshape(points.shape)

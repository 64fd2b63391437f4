"""What a fit needs from a model."""

from __future__ import annotations

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

from sasweave.numerics.expressions import Value
from sasweave.models.grid import Grid


class Slot(NamedTuple):
    """A place in a model that holds a number, a parameter or an expression."""

    path: str  # such as "radii[0]"
    value: Value
    unit: str = ""
    min: float = -math.inf  # physical limits
    max: float = math.inf


@dataclasses.dataclass(frozen=True, eq=False)
class Model(ABC):
    """A formula for the intensity, before a dataset's scale and background."""

    @abstractmethod
    def intensity(self, grid: Grid) -> Value:
        """Return the intensity at `grid.q`."""

    @abstractmethod
    def size(self) -> Value:
        """Return the largest distance within the model in A, which sets the smearing grid."""

    @abstractmethod
    def slots(self) -> Iterator[Slot]:
        """Yield every place that may hold a parameter, those of inner models included."""

    @abstractmethod
    def describe(self) -> str:
        """Return a sentence for the report that says what is assumed."""

    def ordering(self) -> tuple[Value, ...]:
        """Return the values, such as gaps between radii, that are not negative when physical."""
        return ()

    def derived(self) -> Mapping[str, Value]:
        """Return the quantities to report beside the parameters, such as fractions."""
        return {}

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed. The other parameters stay shared."""
        return dataclasses.replace(self, **changes)

"""The free parameters of a set of datasets: their names, priors and bounds."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from sasweave.errors import InputError
from sasweave.fitting.dataset import Dataset
from sasweave.models.model import Slot
from sasweave.numerics.arrays import Array
from sasweave.numerics.expressions import Expression, Value, variables
from sasweave.parameters import Parameter, Uniform

MAX_PARAMETERS = 2000
_PAPER_CUT = 5.0  # prior widths at which Larsen's setting bounds a parameter


@dataclass
class _Uses:
    """Where one parameter occurs."""

    path: str
    own: bool  # whether it first occurs as a scale or background
    low: float
    high: float
    unit: str = ""
    linear: bool = True
    datasets: dict[str, None] = field(default_factory=dict)


class Unknowns:
    """The free parameters of the datasets with a weight.

    Arrays are in the coordinates that are fitted, in which a log-normal parameter is its logarithm.

    Attributes
    ----------
    parameters, names, units
        In the order of the arrays.
    start, mean, precision, lower, upper
        `precision` is 1 / sd^2 for a Gaussian prior and 0 for a flat one.
    linear, automatic
        Flags for scales and backgrounds, and for those among them that were left out.
    scales, backgrounds, slots
        By dataset; `slots` includes the other two.
    """

    def __init__(self, datasets: Mapping[str, Dataset], *, cut_priors: bool = False) -> None:
        self.scales: dict[str, Value] = {}
        self.backgrounds: dict[str, Value] = {}
        self.slots: dict[str, list[Slot]] = {}
        automatic: set[Value] = set()
        for name, dataset in datasets.items():
            scale = dataset.model.default_scale() if dataset.scale is None else dataset.scale
            background = dataset.background
            if scale is None:
                automatic.add(scale := Uniform(0.0, start=0.0))
            if background is None:
                automatic.add(background := Uniform(start=0.0))
            self.scales[name], self.backgrounds[name] = scale, background
            own = Slot("scale", scale), Slot("background", background)
            self.slots[name] = [*dataset.model.slots(), *own]
        # Curves without weight take part in naming only, so that names do not depend on weights.
        uses = _uses(self.slots)
        names = _names(uses, several=len(datasets) > 1)
        self.parameters = [
            parameter
            for parameter, use in uses.items()
            if any(datasets[name].weight for name in use.datasets)
        ]
        if not 0 < len(self.parameters) <= MAX_PARAMETERS:
            raise InputError(
                f"a fit needs from 1 to {MAX_PARAMETERS} free parameters, and this one has "
                f"{len(self.parameters)}. A number is fixed, and a prior makes a parameter free"
            )
        self.names = [names[parameter] for parameter in self.parameters]
        self.units = [uses[parameter].unit for parameter in self.parameters]
        columns = np.array(
            [
                (*_coordinates(p, names[p], uses[p], cut_priors), uses[p].linear, p in automatic)
                for p in self.parameters
            ]
        ).T.copy()
        self.start, self.mean, self.precision, self.lower, self.upper = columns[:5]
        self.logarithmic, self.linear, self.automatic = columns[5:] > 0
        self.gaussian = self.precision > 0
        self._any_logarithmic = any(parameter.logarithmic for parameter in self.parameters)

    def __len__(self) -> int:
        return len(self.parameters)

    def natural(self, x: Array) -> Array:
        """Return the parameters' values from their coordinates, which are in the last axis."""
        if not self._any_logarithmic:
            return x
        return np.where(self.logarithmic, np.exp(np.minimum(x, 700.0)), x)

    def values(self, x: Array) -> dict[Parameter, float | Array]:
        """Return each parameter's value, or values if `x` has one row for each of many items."""
        natural = self.natural(x)
        return dict(zip(self.parameters, natural.T, strict=True))

    def penalty(self, x: Array) -> Array:
        """Return S, the sum of squared distances from the Gaussian priors in their widths."""
        return np.asarray((x - self.mean) ** 2 @ self.precision)


def _occurrences(slot: Slot) -> Iterator[tuple[Parameter, str]]:
    if isinstance(slot.value, Parameter):
        yield slot.value, slot.path
    elif isinstance(slot.value, Expression):
        for number, variable in enumerate(variables(slot.value)):
            assert isinstance(variable, Parameter)
            yield variable, f"{slot.path}#{number}"


def _uses(slots: Mapping[str, list[Slot]]) -> dict[Parameter, _Uses]:
    uses: dict[Parameter, _Uses] = {}
    for name, own in slots.items():
        for place, slot in enumerate(own):
            linear = place >= len(own) - 2
            for parameter, path in _occurrences(slot):
                use = uses.get(parameter)
                if use is None:
                    use = uses[parameter] = _Uses(path, linear, parameter.min, parameter.max)
                use.datasets[name] = None
                use.linear &= linear and parameter is slot.value
                if parameter is slot.value:
                    use.low, use.high = max(use.low, slot.min), min(use.high, slot.max)
                    use.unit = use.unit or slot.unit
                    use.path = path if "#" in use.path else use.path
    # Shared parameters come first, then each dataset's own.
    return dict(sorted(uses.items(), key=lambda item: len(item[1].datasets) == 1))


def _names(uses: Mapping[Parameter, _Uses], *, several: bool) -> dict[Parameter, str]:
    names: dict[Parameter, str] = {}
    taken: set[str] = set()
    for parameter in uses:
        if parameter.name is not None:
            if parameter.name in taken:
                raise InputError(
                    f"two parameters are named '{parameter.name}'. To share one, use the same "
                    "object twice; otherwise rename one"
                )
            names[parameter] = parameter.name
            taken.add(parameter.name)
    for parameter, use in uses.items():
        if parameter not in names:
            private = len(use.datasets) == 1 and (several or use.own)
            name = use.path
            if private or name in taken:
                name = f"{next(iter(use.datasets))}.{name}"
            while name in taken:
                name += "'"
            names[parameter] = name
            taken.add(name)
    return names


def _coordinates(parameter: Parameter, name: str, use: _Uses, cut: bool) -> tuple[float, ...]:
    """Return start, mean, precision, lower and upper bound, and whether they are logarithms."""
    start, low, high = parameter.initial, use.low, use.high
    if not low < high:
        raise InputError(f"{name}: its range lies outside the physical limits of its place")
    if not low <= start <= high:
        if parameter.start is not None:
            raise InputError(f"{name}: start ({start:g}) must lie from {low:g} to {high:g}")
        inside = min((high - low) / 2, abs(start - min(max(start, low), high)))
        start = low + inside if start < low else high - inside
    if parameter.logarithmic:
        start, low, high = math.log(start), math.log(low) if low else -math.inf, math.log(high)
    if parameter.gaussian is None:
        return start, 0.0, 0.0, low, high, False
    mean, sd = parameter.gaussian
    if cut:
        low, high = max(low, mean - _PAPER_CUT * sd), min(high, mean + _PAPER_CUT * sd)
        if not low < high:
            raise InputError(f"{name}: its range is over {_PAPER_CUT:g} sd from its prior's mean")
    return start, mean, sd**-2, low, high, parameter.logarithmic

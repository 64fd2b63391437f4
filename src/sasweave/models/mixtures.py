"""Sums of models, and mixtures of calculated curves."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from functools import cached_property, reduce
from os import PathLike

from sasweave.data import Curve
from sasweave.errors import InputError, did_you_mean, located
from sasweave.models.calculated import Member, member
from sasweave.models.declaration import declare, quantity
from sasweave.models.grid import Grid
from sasweave.models.model import Model
from sasweave.models.spheres import LARSEN
from sasweave.numerics.expressions import Column, Value, maximum, total
from sasweave.parameters import Parameter


def _check_weights(members: object, weights: Mapping[str, Value], key: str, example: str) -> None:
    if not (isinstance(members, Mapping) and members):
        raise InputError(f"{key} must be a table of named entries, such as {example}")
    for name in weights:
        if name not in members:
            raise InputError(f"weights: '{name}' is not in {key}. {did_you_mean(name, members)}")
    if len(missing := [name for name in members if name not in weights]) > 1:
        raise InputError(
            f"weights: give one for all but one of {', '.join(missing)}; the one left out has the "
            "weight 1. A log-normal with median 1 and log_sd 2 says little about a ratio"
        )


@declare("sum")
class Sum(Model):
    """A weighted sum of models, whose intensities add without interference."""

    equation = "I = Σ weights[part] I[part]. Each weight acts as that part's scale"

    parts: Mapping[str, Model] = field(
        metadata={
            "meaning": "the models, by name",
            "example": {
                "small": {"name": "sphere", "radius": 20},
                "large": {"name": "sphere", "radius": 80},
            },
        }
    )
    weights: Mapping[str, Value] = quantity(
        "weight of each part; one may be left out, and is then 1",
        min=0,
        holds="table",
        example={"large": 2},
        default=None,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_weights(self.parts, self.weights, "parts", "{'small': Sphere(20), ...}")
        if not all(isinstance(part, Model) for part in self.parts.values()):
            raise InputError("each of the parts must be a model")
        object.__setattr__(self, "parts", dict(self.parts))

    def intensity(self, grid: Grid) -> Value:
        terms = []
        for name, part in self.parts.items():
            with located(f"part '{name}'"):
                terms.append(self.weights.get(name, 1.0) * part.intensity(grid))
        return total(terms)

    def size(self) -> Value:
        return reduce(maximum, [part.size() for part in self.parts.values()])

    def describe(self) -> str:
        parts = (f"Part '{name}': {part.describe()}" for name, part in self.parts.items())
        return " ".join([super().describe(), "Each weight acts as its part's scale.", *parts])

    def ordering(self) -> tuple[Value, ...]:
        return tuple(gap for part in self.parts.values() for gap in part.ordering())

    def derived(self) -> Mapping[str, Value]:
        return {
            f"parts.{name}.{key}": value
            for name, part in self.parts.items()
            for key, value in part.derived().items()
        }

    def default_scale(self) -> float | None:
        free = {weight for weight in self.weights.values() if isinstance(weight, Parameter)}
        return 1.0 if len(free) == len(self.parts) else None


@declare("ensemble")
class Ensemble(Model):
    """A mixture of calculated curves.

    Give each dataset its own curves and all the same weights. The fractions count particles, so the
    curves of one dataset must be on one scale, as they are when one program has made them.
    """

    equation = "I = Σ fraction[k] I[k], with fraction[k] = weights[k] / Σ weights"
    citation = LARSEN

    curves: Mapping[str, Curve | str | PathLike[str]] = field(
        metadata={
            "meaning": "by name, a file from Pepsi, CRYSOL or FoXS, or a folder of them to average",
            "example": {"closed": "closed.dat", "open": "open_frames/"},
        }
    )
    weights: Mapping[str, Value] = quantity(
        "amount of each, relative to the one that is left out; a log-normal is a prior on the "
        "log ratio",
        min=0,
        holds="table",
        example={"open": {"median": 1, "log_sd": 2}},
        default=None,
    )
    normalise: bool = field(
        default=True,
        kw_only=True,
        metadata={"meaning": "true makes the scale I(0); false keeps the curves' own unit"},
    )
    q_unit: str | None = field(
        default=None, kw_only=True, metadata={"meaning": "of the files, if it cannot be told"}
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_weights(self.curves, self.weights, "curves", "{'open': 'open.dat', ...}")
        if all(amount == 0 for amount in self._amounts().values()):
            raise InputError("weights: at least one must be above 0")
        self._members  # noqa: B018  # reads the files now

    def _amounts(self) -> dict[str, Value]:
        return {name: self.weights.get(name, 1.0) for name in self.curves}

    @cached_property
    def _members(self) -> dict[str, Member]:
        members = {}
        for name, given in self.curves.items():
            with located(f"curves.{name}"):
                members[name] = member(given, self.q_unit)
        return members

    def intensity(self, grid: Grid) -> Value:
        terms, norms = [], []
        for name, amount in self._amounts().items():
            with located(f"the calculated curve '{name}'"):
                terms.append(amount * Column(self._members[name].on(grid)))
            norms.append(amount * self._members[name].forward if self.normalise else amount)
        return total(terms) / total(norms)

    def size(self) -> Value:
        return max(one.size for one in self._members.values())

    def describe(self) -> str:
        origins = (f"'{name}' {one.origin}" for name, one in self._members.items())
        scale = "The scale is I(0)." if self.normalise else "The curves keep their own unit."
        return " ".join(
            ["A mixture, by number of particles, of calculated curves.", *origins, scale]
        )

    def derived(self) -> Mapping[str, Value]:
        amounts = self._amounts()
        whole = total(list(amounts.values()))
        return {f"fraction.{name}": amount / whole for name, amount in amounts.items()}

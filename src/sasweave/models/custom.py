"""Models from elsewhere: a user's own function, and those of sasmodels."""

from __future__ import annotations

import inspect
import math
import threading
from collections.abc import Callable, Mapping
from dataclasses import field
from functools import cache, cached_property, reduce
from typing import Any, Self

import numpy as np

from sasweave.errors import InputError, did_you_mean
from sasweave.models.averages import node_count
from sasweave.models.declaration import declare, quantity
from sasweave.models.dispersity import Distribution, checked_dispersity
from sasweave.models.grid import Grid
from sasweave.models.model import Model, Slot
from sasweave.numerics.arrays import Array
from sasweave.numerics.expressions import (
    Column,
    Expression,
    External,
    Value,
    maximum,
    minimum,
    repetitions,
    total,
)

_LARGEST_GUESS = 10_000.0  # A
_DMAX = (
    "largest distance in the particle, which sets the smearing grid; by default a generous guess"
)


def _external(function: Callable[[dict[str, float]], Array], values: Mapping[str, Value]) -> Value:
    """Return the curve that `function` computes from numbers, as an expression in `values`."""
    free = {key: value for key, value in values.items() if isinstance(value, Expression)}

    def call(*numbers: float) -> Array:
        return function({**values, **dict(zip(free, numbers, strict=True))})  # type: ignore[dict-item]

    return External(call, list(free.values())) if free else Column(call())


class _Open(Model):
    """A model whose parameters are named by the user, in its field `parameters`."""

    parameters: Mapping[str, Value]

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields, or some of `parameters`, changed."""
        own = {key: changes.pop(key) for key in changes.keys() - self.__dataclass_fields__.keys()}
        return super().replace(**{"parameters": {**self.parameters, **own}, **changes})


@declare("function")
class Function(_Open):
    """Your own function of q.

    It is first called with expressions, which gives exact derivatives at full speed if it uses only
    arithmetic and NumPy's elementary functions. If that fails it is called with arrays and numbers.
    """

    equation = "I = function(q, **parameters)"

    function: Callable[..., Any] = field(
        metadata={
            "meaning": "in a job, an expression in q, or 'file.py:name' for a Python function",
            "example": "exp(-(q * rg)^2 / 3)",
        }
    )
    parameters: Mapping[str, Value] = quantity(
        "its arguments by name; in a job, every further key",
        holds="further keys",
        example={"rg": 20},
        default=None,
    )
    dmax: Value | None = quantity(_DMAX, "A", min=0, default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            inspect.signature(self.function).bind(None, **self.parameters)
        except TypeError as error:
            raise InputError(f"cannot call function(q, **parameters): {error}") from None

    def _traced(self, q: Expression) -> Value | None:
        try:
            with np.errstate(all="ignore"):
                value = self.function(q, **self.parameters)
            repetitions(value)  # a formula too deep to record fails here
        except InputError:
            raise
        except Exception:  # a fault of its own will recur when it is called with numbers
            return None
        return value if isinstance(value, Expression) else None

    def intensity(self, grid: Grid) -> Value:
        def call(numbers: dict[str, float]) -> Array:
            with np.errstate(all="ignore"):
                curve = np.asarray(self.function(grid.values.copy(), **numbers))
            if curve.shape not in ((), grid.values.shape) or curve.dtype.kind not in "fiu":
                raise InputError(
                    "the function must return one real number for each q, not "
                    f"{curve.dtype} of shape {curve.shape}"
                )
            return np.full(grid.values.shape, curve, float)

        traced = self._traced(grid.q)
        return _external(call, self.parameters) if traced is None else traced

    def size(self) -> Value:
        if self.dmax is not None:
            return self.dmax
        return minimum(100 + 2 * total(list(map(abs, self.parameters.values()))), _LARGEST_GUESS)

    def describe(self) -> str:
        exact = self._traced(Column(np.ones(1))) is not None
        return (
            f"The function {getattr(self.function, '__name__', 'given')}, with "
            f"{'exact derivatives' if exact else 'derivatives by finite differences'}."
        )


_SASMODELS = threading.Lock()  # its kernels and its compiler cache cannot be shared by threads


@cache
def _info(name: str) -> Any:
    try:
        from sasmodels import core
    except ImportError:
        raise InputError("this needs sasmodels: pip install 'sasweave[sasmodels]'") from None
    # Only built-in names: sasmodels would run any other as a Python file.
    shape, at, structure = name.partition("@")
    for part in (shape, structure) if at else (shape,):
        if part not in (known := core.list_models()):
            raise InputError(f"sasmodels has no model '{part}'. {did_you_mean(part, known)}")
    try:
        return core.load_model_info(name)
    except TypeError as error:
        raise InputError(f"sasmodels cannot build '{name}': {error}") from None


@cache
def _library(name: str) -> Any:
    from sasmodels import core

    return core.build_model(_info(name), dtype="double", platform="dll")


@declare("sasmodels")
class Sasmodel(_Open):
    """A model of sasmodels, in 1/cm, with derivatives by finite differences.

    Scale, background and smearing are the dataset's. With a structure factor, as in
    "sphere@hardsphere", the scale is still the volume fraction, as it is for the built-in shapes.
    """

    citation = "sasmodels, the model library of SasView (www.sasview.org)"

    model: str = field(metadata={"meaning": "its name in sasmodels", "example": "barbell"})
    parameters: Mapping[str, Value] = quantity(
        "its parameters by name; in a job, every further key. The others keep their defaults",
        holds="further keys",
        example={"radius": 20, "radius_bell": 40, "length": 200},
        default=None,
    )
    dispersity: Mapping[str, Distribution] = field(
        default_factory=dict, kw_only=True, metadata={"meaning": "as for the built-in shapes"}
    )
    dmax: Value | None = quantity(_DMAX, "A", min=0, default=None, kw_only=True)

    @cached_property
    def _declared(self) -> dict[str, Any]:
        every = _info(str(self.model)).parameters.call_parameters[2:]  # after scale and background
        return {p.name: p for p in every if p.type not in ("orientation", "magnetic")}

    def __post_init__(self) -> None:
        sizes = [key for key, declared in self._declared.items() if declared.polydisperse]
        object.__setattr__(self, "dispersity", checked_dispersity(self.dispersity, sizes))
        for key in self.parameters if isinstance(self.parameters, Mapping) else ():
            if key in ("scale", "background"):
                raise InputError(f"{key} belongs to the dataset")
            if "_pd" in key:
                raise InputError(f"instead of {key}, give dispersity for {key.split('_pd')[0]}")
            if key not in self._declared:
                choices = did_you_mean(key, self._declared)
                raise InputError(f"{self.model} has no '{key}'. {choices}")
        super().__post_init__()
        for key, value in self.parameters.items():
            declared = self._declared[key]
            if (declared.is_control or declared.choices) and isinstance(value, Expression):
                raise InputError(f"{key} is a whole number, and cannot be fitted")

    def own_slots(self) -> list[Slot]:
        slots = super().own_slots()
        for k, slot in enumerate(slots):
            if declared := self._declared.get(slot.path):
                unit = declared.units.replace("Ang", "A")
                slots[k] = Slot(slot.path, slot.value, unit, *declared.limits)
        return slots

    def _value(self, key: str) -> Value:
        return self.parameters.get(key, float(self._declared[key].default))

    def intensity(self, grid: Grid) -> Value:
        from sasmodels.direct_model import call_kernel

        values, settings = dict(self.parameters), dict[str, Any](background=0.0)
        if "radius_effective" in values and "radius_effective_mode" in self._declared:
            values.setdefault("radius_effective_mode", 0.0)  # or it would be ignored
        for key, distribution in self.dispersity.items():
            width = distribution.widest(grid)
            reach = 5 if distribution.name == "gaussian" else 5 + 20 * width
            extent = 2 * self._value(key) if self._declared[key].units == "Ang" else self.size()
            frequency = grid.q_max * grid.bound(extent) * width + 12
            values[f"{key}_pd"] = distribution.width
            settings[f"{key}_pd_n"] = node_count(reach * frequency / math.pi + 1, "sizes")
            settings[f"{key}_pd_nsigma"], settings[f"{key}_pd_type"] = reach, distribution.name
        shape, at, _ = self.model.partition("@")
        # A product multiplies by the structure factor's volume fraction, which is undone here.
        multiplied = at and "volfraction" not in _info(shape).parameters
        if multiplied:
            values["volfraction"] = maximum(self._value("volfraction"), 1e-12)
        with _SASMODELS:
            kernel = _library(self.model).make_kernel([grid.values])

        def call(numbers: dict[str, float]) -> Array:
            scale = 1 / numbers["volfraction"] if multiplied else 1.0
            with _SASMODELS, np.errstate(all="ignore"):
                return np.array(call_kernel(kernel, {**numbers, **settings, "scale": scale}))

        return _external(call, values)

    def size(self) -> Value:
        if self.dmax is not None:
            return self.dmax
        used = {key: self._declared[key] for key in self._used()}
        lengths = [abs(self._value(key)) for key, p in used.items() if p.units == "Ang"]
        # Axis ratios and numbers of layers
        factors = [
            self._value(key) for key, p in used.items() if p.type == "volume" and not p.units
        ]
        factors += [1 + 3 * distribution.width for distribution in self.dispersity.values()]
        return reduce(lambda size, by: size * maximum(by, 1.0), factors, 2 * total(lengths))

    def _used(self) -> list[str]:
        """Return the parameters' names, without those of shells beyond their number."""
        unused = {
            f"{p.id}{k}"
            for p in _info(self.model).parameters.kernel_parameters
            if p.length_control
            for k in range(int(self._value(p.length_control)) + 1, p.length + 1)  # type: ignore[arg-type]
        }
        return [key for key in self._declared if key not in unused]

    def describe(self) -> str:
        from sasmodels import __version__

        left = [
            f"{key} = {self._value(key):g}" for key in self._used() if key not in self.parameters
        ]
        sentences = [
            f"{self.model} of sasmodels {__version__}, with its own quadrature and derivatives by "
            "finite differences."
        ]
        sentences += (f"{key} is disperse ({d.name})." for key, d in self.dispersity.items())
        return " ".join(sentences + [f"Left at their defaults: {', '.join(left)}."] * bool(left))

"""One declaration of each model: its parameters, units, limits, equation and citation.

Validation, job tables, the catalogue and the common tests are all derived from it.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeAlias, TypeVar, dataclass_transform

import numpy as np

from sasweave.errors import InputError, did_you_mean
from sasweave.numerics.expressions import Expression, Value, evaluate, variables
from sasweave.parameters import Parameter

Values: TypeAlias = "Value | Sequence[Value]"
Count: TypeAlias = Literal["one", "list", "one or list", "table", "further keys"]
MAX_ENTRIES = 200


class Slot(NamedTuple):
    """A place in a model that holds a number, a parameter or an expression."""

    path: str  # such as "radii[0]"
    value: Value
    unit: str = ""
    min: float = -math.inf  # physical limits
    max: float = math.inf


class Quantity(NamedTuple):
    """What `quantity` declares."""

    meaning: str
    unit: str
    min: float
    max: float
    holds: Count
    example: Any
    span: float


def quantity(
    meaning: str,
    unit: str = "",
    *,
    min: float = -math.inf,
    max: float = math.inf,
    holds: Count = "one",
    example: Any = None,
    span: float = 0,
    default: Any = dataclasses.MISSING,
    kw_only: bool = False,
) -> Any:
    """Declare a field that takes numbers, parameters or expressions.

    Parameters
    ----------
    meaning, unit
        For the catalogue and the results.
    min, max
        Physical limits. Numbers outside them are errors, and a fit stays inside them.
    holds
        Whether it takes one value, a list, either, or a table of named values. "further keys" is a
        table whose entries stand beside the other fields in a job.
    example
        A value for the catalogue's job and for the common tests.
    span
        See `distance`.
    """
    metadata = {"quantity": Quantity(meaning, unit, min, max, holds, example, span)}
    return dataclasses.field(default=default, kw_only=kw_only, metadata=metadata)


def distance(
    meaning: str,
    *,
    example: Any = None,
    span: float = 2,
    holds: Count = "one",
    min: float = 0,
    default: Any = dataclasses.MISSING,
    kw_only: bool = False,
) -> Any:
    """Declare a size in A, which may be given a dispersity.

    `span` is how far the particle widens when this size grows by 1 A: 2 for a radius.
    """
    options = {"holds": holds, "example": example, "default": default, "kw_only": kw_only}
    return quantity(meaning, "A", min=min, span=span, **options)


class Declared:
    """A frozen dataclass whose fields were declared with `quantity`."""

    name: ClassVar[str] = ""  # in job files
    equation: ClassVar[str] = ""
    citation: ClassVar[str] = ""
    quantities: ClassVar[Mapping[str, Quantity]] = {}
    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]

    def __post_init__(self) -> None:
        for key, declared in self.quantities.items():
            given = getattr(self, key)
            if given is None and declared.holds in ("table", "further keys"):
                given = {}
            if given is not None or self.__dataclass_fields__[key].default is not None:
                object.__setattr__(self, key, _tidied(key, given, declared.holds))
        for key, field in self.__dataclass_fields__.items():
            if isinstance(field.default, bool) and not isinstance(getattr(self, key), bool):
                raise InputError(f"{key} must be true or false, not {getattr(self, key)!r}")
        for path, value, _, low, high in self.own_slots():
            if not isinstance(value, Expression) and not low <= value <= high:
                limit = f"at least {low:g}" if value < low else f"at most {high:g}"
                raise InputError(f"{path} must be {limit}, not {value:g}")

    def own_slots(self) -> list[Slot]:
        """Return the slots of the declared quantities."""
        slots = []
        for key, (_, unit, low, high, holds, *_) in self.quantities.items():
            value = getattr(self, key)
            if type(value) is tuple:
                slots += [Slot(f"{key}[{k}]", v, unit, low, high) for k, v in enumerate(value)]
            elif type(value) is dict:
                prefix = f"{key}." if holds == "table" else ""
                slots += [Slot(f"{prefix}{k}", v, unit, low, high) for k, v in value.items()]
            elif value is not None:
                slots.append(Slot(key, value, unit, low, high))
        return slots

    def slots(self) -> Iterator[Slot]:
        """Yield every place that may hold a parameter, those of inner models included."""
        yield from self.own_slots()
        for key, value in self.__dict__.items():
            if isinstance(value, Declared):
                yield from value.slots_under(key)
            elif type(value) is dict:
                for label, inner in value.items():
                    if isinstance(inner, Declared):
                        yield from inner.slots_under(f"{key}.{label}")

    def slots_under(self, prefix: str) -> Iterator[Slot]:
        """Yield the slots as an outer model lists them."""
        return (slot._replace(path=f"{prefix}.{slot.path}") for slot in self.slots())

    def start(self) -> dict[Parameter, float]:
        """Return each free parameter's start value, moved inside its physical limits."""
        values: dict[Parameter, float] = {}
        for slot in self.slots():
            for free in variables(slot.value):
                if isinstance(free, Parameter):
                    at = values.get(free, free.initial)
                    values[free] = min(max(at, slot.min), slot.max) if free is slot.value else at
        return values

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed. The other parameters stay shared."""
        known = [field.name for field in dataclasses.fields(self) if field.init]
        for key in changes:
            if key not in known:
                raise InputError(f"{self.name} has no '{key}'. {did_you_mean(key, known)}")
        return dataclasses.replace(self, **changes)

    def _with(self, changes: Mapping[str, Any]) -> Self:
        """Return a copy without checking it."""
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, **changes)
        return copy

    def _at(self, values: Mapping[Parameter, float]) -> Self:
        """Return a copy whose own quantities are plain numbers."""

        def number(value: Value) -> float:
            with np.errstate(all="ignore"):
                return float(evaluate(value, values))

        return self._with({key: mapped(number, getattr(self, key)) for key in self.quantities})


REGISTRY: dict[str, type[Declared]] = {}
D = TypeVar("D", bound=Declared)


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(quantity, distance))
def declare(name: str = "") -> Callable[[type[D]], type[D]]:
    """Make a class a frozen dataclass and, given a name, list it for job files."""

    def decorate(cls: type[D]) -> type[D]:
        dataclasses.dataclass(frozen=True, eq=False)(cls)
        fields = sorted(dataclasses.fields(cls), key=lambda field: field.kw_only is True)
        cls.quantities = {
            f.name: f.metadata["quantity"] for f in fields if "quantity" in f.metadata
        }
        if name:
            cls.name = name
            REGISTRY[name] = cls
        return cls

    return decorate


def family(kind: type[D]) -> dict[str, type[D]]:
    """Return the declared subclasses of `kind` by name."""
    return {name: cls for name, cls in REGISTRY.items() if issubclass(cls, kind)}


def named(name: object, kind: type[D]) -> type[D]:
    """Return the declared subclass of `kind` with this name, in any case and punctuation."""
    choices = family(kind)
    for known, cls in choices.items():
        if known.replace("_", "") == "".join(filter(str.isalnum, str(name))).lower():
            return cls
    if name is None:
        raise InputError(f"'name' is missing. Choose from: {', '.join(choices)}.")
    raise InputError(f"unknown name '{name}'. {did_you_mean(str(name), choices)}")


def listed(values: Values | None) -> tuple[Value, ...]:
    """Return a field that holds one value, a list or nothing, as a tuple."""
    if values is None:
        return ()
    return tuple(values) if isinstance(values, Sequence) else (values,)


def mapped(function: Callable[[Value], Value], values: Any) -> Any:
    """Return a field with `function` applied to each of its values."""
    if isinstance(values, dict):
        return {key: function(value) for key, value in values.items()}
    if isinstance(values, tuple):
        return tuple(map(function, values))
    return None if values is None else function(values)


def _tidied(key: str, given: Any, holds: Count) -> Any:
    """Return a field's values as floats and expressions, alone or in a tuple or dict."""
    if holds in ("table", "further keys"):
        if not isinstance(given, Mapping):
            raise InputError(f"{key} must be a table of named values, not {given!r}")
        return {label: _checked(f"{key}.{label}", item) for label, item in given.items()}
    given = given.tolist() if isinstance(given, np.ndarray) else given
    if holds != "one" and isinstance(given, list | tuple):
        if not 0 < len(given) <= MAX_ENTRIES:
            raise InputError(f"{key} must have 1 to {MAX_ENTRIES} entries, not {len(given)}")
        return tuple(_checked(f"{key}[{k}]", item) for k, item in enumerate(given))
    return (_checked(key, given),) if holds == "list" else _checked(key, given)


def _checked(path: str, value: Any) -> Value:
    if isinstance(value, Expression):
        return value
    if not isinstance(value, Real) or isinstance(value, bool) or not math.isfinite(value):
        raise InputError(
            f"{path} must be one finite number, parameter or expression, not {value!r}"
        )
    return float(value)

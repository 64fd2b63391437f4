"""The [model] table of a job, and each dataset's changes to it."""

from __future__ import annotations

import dataclasses
import os
import re
import runpy
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sasweave.errors import InputError, did_you_mean, located
from sasweave.jobs.expression_text import parse
from sasweave.jobs.parameter_table import Parameters
from sasweave.models import Function, Model
from sasweave.models.declaration import Count, Declared, named
from sasweave.models.dispersity import Distribution
from sasweave.models.structure import StructureFactor
from sasweave.numerics.expressions import Column, Value

_LINEAR = ("scale", "background")
ALLOW_PYTHON = "SASWEAVE_ALLOW_PYTHON"
D = TypeVar("D", bound=Declared)


def build_models(
    shared: Mapping[str, Any] | None,
    overrides: Mapping[str, Mapping[str, Any] | None],
    parameters: Parameters,
    folder: Path,
) -> dict[str, Model]:
    """Return the model of each dataset.

    Parameters written in `shared` are the same objects in every model, and are named like
    ``radii[0]``. A dataset's own are named like ``sans.contrasts[1]``. ``scale`` and ``background``
    are left to `shared_linear`.

    Parameters
    ----------
    shared
        The [model] table.
    overrides
        Each dataset's ``model`` table. Nested tables merge with the shared ones; values, lists and
        priors replace them. A dataset that names another model takes only those shared keys that
        this model has.
    parameters, folder
        The job's named values, and the folder that its paths are relative to.
    """
    common = {k: v for k, v in _table(shared or {}, "model").items() if k not in _LINEAR}
    builder = _Builder(parameters, folder)
    models = {}
    for dataset, own in overrides.items():
        own = _table(own or {}, f"datasets.{dataset}.model")
        if misplaced := own.keys() & _LINEAR:
            key = misplaced.pop()
            raise InputError(f"datasets.{dataset}: write '{key}', not 'model.{key}'")
        models[dataset] = builder.build(_Place(common, own, dataset), Model)  # type: ignore[type-abstract]
    return models


def shared_linear(shared: Mapping[str, Any] | None, parameters: Parameters) -> dict[str, Value]:
    """Return the ``scale`` and ``background`` that [model] gives, under those keys.

    Call it once for a job: each dataset that gives none of its own takes these very objects.
    """
    table = shared or {}
    with located("model"):
        return {key: parameters.value(table[key], key) for key in _LINEAR if key in table}


class _Place(NamedTuple):
    """What [model] and one dataset give under the key `path`. None where they give nothing."""

    shared: Any
    own: Any
    dataset: str
    path: str = ""

    @property
    def spec(self) -> Any:
        return self.shared if self.own is None else self.own

    @property
    def name(self) -> str:
        """The name of a parameter written here."""
        return self.path if self.own is None else f"{self.dataset}.{self.path}"

    @property
    def key(self) -> str:
        """The place in the job file."""
        table = f"datasets.{self.dataset}.model" if self.own not in (None, {}) else "model"
        return f"{table}.{self.path}" if self.path else table

    def entries(self) -> dict[str, _Place]:
        """Return the places within this table."""
        own = _table({} if self.own is None else self.own, self.key)
        shared = _table({} if self.shared is None else self.shared, self._replace(own=None).key)
        prefix = f"{self.path}." if self.path else ""
        return {
            key: _Place(shared.get(key), own.get(key), self.dataset, prefix + key)
            for key in {**shared, **own}
        }


class _Builder:
    """Builds declared objects from tables, keeping shared parameters shared."""

    def __init__(self, parameters: Parameters, folder: Path) -> None:
        self.parameters, self.folder = parameters, folder
        self.known: dict[str, Value] = {}
        self.readers: dict[str, Callable[[_Place], Any]] = {
            "structure": lambda place: self.optional(place, StructureFactor),
            "dispersity": lambda place: self.each(place, Distribution),
            "parts": lambda place: self.each(place, Model),
            "curves": lambda place: {k: self.path(entry) for k, entry in place.entries().items()},
        }

    def build(self, place: _Place, kind: type[D]) -> D:
        entries = place.entries()
        label = entries.pop("name", place._replace(shared=None, own=None))
        with located(label.key if label.spec is not None else place.key):
            cls = named(label.spec, kind)
        fields = {field.name: field for field in dataclasses.fields(cls) if field.init}
        renamed = label.own is not None and label.shared not in (None, label.own)
        arguments = {}
        for key, entry in entries.items():
            if key in cls.quantities:
                arguments[key] = self.quantity(entry, cls.quantities[key].holds)
            elif key in fields:
                arguments[key] = self.readers[key](entry) if key in self.readers else entry.spec
            elif renamed and entry.own is None:
                continue
            elif "parameters" in fields:
                arguments.setdefault("parameters", {})[key] = self.quantity(entry, "one")
            else:
                choices = did_you_mean(key, [*fields, *(() if place.path else _LINEAR)])
                raise InputError(f"{entry.key}: {cls.name} has no '{key}'. {choices}")
        with located(place.key):
            for key, field in fields.items():
                if key not in arguments and field.default is field.default_factory:  # both missing
                    meaning = f" ({cls.quantities[key].meaning})" if key in cls.quantities else ""
                    raise InputError(f"{cls.name} needs '{key}'{meaning}")
            if cls is Function:
                values = arguments.setdefault("parameters", {})
                arguments["function"] = self.function(arguments["function"], values)
            return cls(**arguments)

    def path(self, place: _Place) -> Path:
        if not isinstance(place.spec, str):
            raise InputError(f"{place.key} must be a file or folder in quotes, not {place.spec!r}")
        return self.folder / place.spec

    def function(self, text: object, values: dict[str, Value]) -> Callable[..., Any]:
        """Return the function that `text` stands for. Named values that it uses join `values`."""
        if not isinstance(text, str):
            raise InputError("function must be an expression in q, or 'file.py:name', in quotes")
        if python := re.fullmatch(r"(.+\.py):(\w+)", text):
            return _python_function(self.folder / python[1], python[2])
        known = {**self.parameters.named, **values, "q": Column(np.ones(1))}
        used: dict[str, Value] = {}
        parse(text, known, lambda name: used.setdefault(name, known[name]))
        if unused := sorted(values.keys() - used.keys()):
            raise InputError(f"the function does not use '{unused[0]}'")
        if used.pop("q", None) is None:
            raise InputError("the function must be an expression in q")
        values.update(used)
        return _TextFunction(text)

    def optional(self, place: _Place, kind: type[Any]) -> Any:
        return None if place.spec == "none" else self.build(place, kind)

    def each(self, place: _Place, kind: type[Any]) -> dict[str, Any]:
        entries = {} if place.spec == "none" else place.entries()
        built = {key: self.optional(entry, kind) for key, entry in entries.items()}
        return {key: item for key, item in built.items() if item is not None}

    def quantity(self, place: _Place, holds: Count) -> Any:
        if holds in ("table", "further keys"):
            return {key: self.quantity(entry, "one") for key, entry in place.entries().items()}
        if holds != "one" and isinstance(place.spec, list):
            return [self.value(spec, place, f"[{k}]") for k, spec in enumerate(place.spec)]
        return self.value(place.spec, place)

    def value(self, spec: Any, place: _Place, index: str = "") -> Value:
        name = place.name + index
        if name not in self.known:
            try:
                self.known[name] = self.parameters.value(spec, name)
            except InputError as error:
                raise InputError(place.key + str(error).removeprefix(place.name)) from None
        return self.known[name]


@dataclasses.dataclass(frozen=True)
class _TextFunction:
    """An expression in q, as a function that can be sent to other processes."""

    text: str

    @property
    def __name__(self) -> str:
        return self.text

    def __call__(self, /, q: Value, **values: Value) -> Value:
        known = {**values, "q": q}
        return parse(self.text, known, known.__getitem__)


def _python_function(file: Path, name: str) -> Callable[..., Any]:
    if os.environ.get(ALLOW_PYTHON) != "1":
        raise InputError(
            f"this job asks to run the Python file {file}. If you trust that file, set the "
            f"environment variable {ALLOW_PYTHON}=1"
        )
    try:
        defined = runpy.run_path(str(file))
    except Exception as error:
        raise InputError(f"cannot run {file}: {type(error).__name__}: {error}") from error
    functions: dict[str, Callable[..., Any]] = {k: v for k, v in defined.items() if callable(v)}
    if name not in functions:
        raise InputError(f"{file} has no function '{name}'. {did_you_mean(name, functions)}")
    return functions[name]


def _table(spec: Any, key: str) -> Mapping[str, Any]:
    if not isinstance(spec, Mapping):
        raise InputError(f"{key} must be a table, such as {{ name = ... }}, not {spec!r}")
    return spec

"""The catalogue of models, written from their declarations."""

from __future__ import annotations

import dataclasses
import inspect
import math
from collections.abc import Iterator
from typing import Any

from sasweave import toml_text
from sasweave.models.declaration import Declared, family
from sasweave.models.dispersity import Distribution
from sasweave.models.model import Model
from sasweave.models.particle import Particle
from sasweave.models.structure import StructureFactor
from sasweave.tables import Table

_KINDS = {"Models": Model, "Size distributions": Distribution, "Structure factors": StructureFactor}
_COLUMNS = ("key", "unit", "limits", "default", "meaning")


def overview() -> list[Table]:
    """Return, for each kind of declaration, a table of names and summaries."""
    return [
        Table("models", title, ("name", "Python", "summary"), tuple(map(_line, _members(kind))))
        for title, kind in _KINDS.items()
    ]


def parameter_table(cls: type[Declared], *, common: bool = True) -> Table:
    """Return the keys of a declaration. `common` includes those that every shape has."""
    hidden = {} if common or not issubclass(cls, Particle) else Particle.__dataclass_fields__
    fields = sorted(
        dataclasses.fields(cls), key=lambda f: (f.name in Particle.__dataclass_fields__, f.kw_only)
    )
    rows = tuple(_row(cls, field) for field in fields if field.name not in hidden)
    return Table("parameters", "Parameters", _COLUMNS, rows)


def example(cls: type[Declared]) -> dict[str, Any]:
    """Return the job table of a declaration, with its example values."""
    table: dict[str, Any] = {}
    for field in dataclasses.fields(cls):
        declared = cls.quantities.get(field.name)
        value = declared.example if declared else field.metadata.get("example")
        if value is not None:
            table |= value if declared and declared.holds == "further keys" else {field.name: value}
    if issubclass(cls, Particle):
        count = len(object.__new__(cls)._with(table).regions())
        table |= {"contrasts": [1 + k / 2 for k in range(count)]} if count > 1 else {}
    return {"name": cls.name, **table}


def starter_job(cls: type[Declared]) -> str:
    """Return a job file in which the declaration's example values are free."""
    table = example(cls)
    if issubclass(cls, Model):
        lines = [toml_text.entry(key, _freed(value)) for key, value in table.items()]
        if "contrasts" in table:  # only their ratios matter, so the first stays fixed
            lines[-1] = toml_text.entry("contrasts", [1, *_freed(table["contrasts"][1:])])
    else:
        key = "dispersity.radius" if issubclass(cls, Distribution) else "structure"
        lines = ['name = "sphere"', toml_text.entry("radius", _freed(40)), "", f"[model.{key}]"]
        lines += (toml_text.entry(key, _freed(value)) for key, value in table.items())
    dataset = ["", "[datasets.saxs]", 'file = "your_curve.dat"']
    return "\n".join(['task = "fit"', "", "[model]", *lines, *dataset])


def entry(cls: type[Declared]) -> str:
    """Return all about one declaration, as plain text."""
    heading = f"{cls.name} (in Python, sasweave.models.{cls.__name__})"
    job = f"A job to start from:\n\n{starter_job(cls)}"
    return "\n\n".join([heading, *_prose(cls), str(parameter_table(cls)), job])


def page() -> str:
    """Return the catalogue as Markdown."""
    blocks = [
        "# Model catalogue",
        "<!-- Written by `sasweave models --markdown` from the models' declarations. -->",
        "`sasweave models NAME` shows an entry with a job to start from, and "
        "[Building models](building-models.md) shows how entries combine. Below, ρ is a contrast, "
        "V a volume, F an amplitude and θ the angle between q and the particle's axis.",
        "## Keys of every shape",
        _markdown(parameter_table(Particle)),
    ]
    for title, kind in _KINDS.items():
        blocks.append(f"## {title}")
        for cls in _members(kind):
            blocks += [f"### {cls.name}", f"`sw.models.{cls.__name__}`", *_prose(cls, code="`")]
            blocks.append(_markdown(parameter_table(cls, common=False)))
    return "\n\n".join(blocks) + "\n"


def _members(kind: type[Any]) -> list[type[Declared]]:
    built_in = [cls for cls in family(kind).values() if cls.__module__.startswith("sasweave.")]
    return sorted(built_in, key=lambda cls: (not issubclass(cls, Particle), cls.name))


def _line(cls: type[Declared]) -> tuple[str, ...]:
    return cls.name, cls.__name__, (cls.__doc__ or "").partition("\n")[0]


def _prose(cls: type[Declared], code: str = "") -> Iterator[str]:
    yield inspect.cleandoc(cls.__doc__ or "")
    if cls.equation:
        yield f"{code}{cls.equation}{code}"
    if issubclass(cls, Particle):
        regions = object.__new__(cls)._with(example(cls)).regions()
        if len(regions) > 1:
            yield f"Contrasts follow the regions in order, such as: {', '.join(regions)}."
    if cls.citation:
        yield f"Source: {cls.citation}."


def _row(cls: type[Declared], field: dataclasses.Field[Any]) -> tuple[str, ...]:
    if field.default is field.default_factory:  # both are missing
        default = "needed"
    else:
        given = isinstance(field.default, bool | float)
        default = toml_text.inline(field.default).removesuffix(".0") if given else "optional"
    if (declared := cls.quantities.get(field.name)) is None:
        return field.name, "", "", default, field.metadata["meaning"]
    limits = f"{declared.min:g} to {declared.max:g}"
    if declared.max == math.inf:
        limits = "" if declared.min == -math.inf else f"≥ {declared.min:g}"
    holds = f" ({declared.holds})" if "list" in declared.holds else ""
    return field.name, declared.unit, limits, default, declared.meaning + holds


def _markdown(table: Table) -> str:
    rows = [table.columns, ("---",) * len(table.columns)]
    rows += [(f"`{key}`", *map(str, cells)) for key, *cells in table.rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _freed(value: Any) -> Any:
    """Return an example with a wide prior in place of each number."""
    if isinstance(value, list):
        return list(map(_freed, value))
    if isinstance(value, dict):
        return value if "median" in value else {key: _freed(item) for key, item in value.items()}
    return value if isinstance(value, str) else {"mean": value, "sd": value / 2}

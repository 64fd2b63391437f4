"""``task = "deconvolve"``: from a job's tables to the library's objects."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import PositiveInt

from sasweave import io
from sasweave.data import Series
from sasweave.deconvolution import (
    Component,
    Envelope,
    Known,
    MassBalance,
    Simple,
    Smooth,
    Squared,
    deconvolve,
)
from sasweave.deconvolution.components import BASES
from sasweave.errors import InputError, located
from sasweave.jobs.schema import Compute, JobTable, validated
from sasweave.jobs.series_table import SeriesTable


class PeakTable(JobTable):
    """One of a smooth concentration's ``peaks``."""

    centre: float
    width: float
    front: float = 0.0
    tail: float = 0.0
    height: float = 1.0


class BasisTable(JobTable):
    """A component's ``concentration`` or ``profile``. Which keys apply depends on `basis`."""

    basis: Literal["simple", "smooth", "real_space", "known", "squared"]
    range: tuple[float, float] | None = None
    nodes: int | None = None
    zero_at: list[str] | str | None = None
    flat_at: list[str] | str | None = None
    value_at: dict[str, float] | None = None
    peaks: list[PeakTable] | None = None
    smoothing: float | None = None
    good_parameters: float | None = None
    non_negative: bool | None = None
    sparsity: float | None = None
    dmax: float | Literal["auto"] | None = None
    of: str | None = None
    values: list[float] | None = None
    file: str | None = None
    q_unit: str | None = None

    def build(self, folder: Path) -> Any:
        """Return the basis."""
        kind = BASES[self.basis]
        options = self.model_dump(exclude_none=True, exclude={"basis"})
        names = {field.name for field in fields(kind)}
        if kind is Known and self.file is not None and self.values is None:
            path = folder / options.pop("file")
            options["values"] = io.read(path, q_unit=options.pop("q_unit", None))
        if self.peaks is not None:
            options["peaks"] = [Envelope(**peak) for peak in options["peaks"]]
        if "range" in options and "xmin" in names:
            options["xmin"], options["xmax"] = options.pop("range")
        for key in options.keys() - names:
            raise InputError(f"'{key}' does not apply to a {self.basis} basis; remove it")
        if kind in (Known, Squared) and not options:
            needed = "'of'" if kind is Squared else "'file' or 'values'"
            raise InputError(f"a {self.basis} basis needs {needed}")
        return kind(**options)


class ComponentTable(JobTable):
    """One of the ``[components.NAME]`` tables."""

    concentration: BasisTable | None = None
    series: dict[str, BasisTable] | None = None
    profile: BasisTable | None = None
    role: Literal["species", "background", "interaction"] | None = None
    start: list[float] | None = None
    law: str | None = None

    def build(self, folder: Path) -> Component:
        """Return the component."""
        if self.concentration and self.series:
            raise InputError("give one concentration for all series, or one for each, not both")
        with located("concentration"):
            concentration = self.concentration.build(folder) if self.concentration else Smooth()
            by_series = {name: table.build(folder) for name, table in (self.series or {}).items()}
        with located("profile"):
            profile = self.profile.build(folder) if self.profile else Simple()
        law = self.law and self.law.lower()
        return Component(
            by_series or concentration, profile, role=self.role, start=self.start, law=law
        )


class BalanceTable(JobTable):
    """The ``[mass_balance]`` table."""

    masses: dict[str, float]
    total: list[float] | None = None
    tolerance: float = MassBalance.tolerance


class DeconvolutionTables(JobTable):
    """A whole job."""

    series: dict[str, Any]
    components: dict[str, ComponentTable] | None = None
    iterations: PositiveInt | None = None
    start: Literal["efa"] | None = None
    mass_balance: BalanceTable | None = None


def prepare(document: Mapping[str, Any], folder: Path) -> Compute:
    """Check a deconvolution job and read its data."""
    job = validated(DeconvolutionTables, document)
    components = {}
    for name, table in (job.components or {}).items():
        with located(f"components.{name}"):
            components[name] = table.build(folder)
    with located("mass_balance"):
        balance = MassBalance(**job.mass_balance.model_dump()) if job.mass_balance else None
    return partial(
        deconvolve,
        _series(job.series, folder),
        components or None,
        iterations=job.iterations,
        start=job.start,
        mass_balance=balance,
    )


def _series(table: Mapping[str, Any], folder: Path) -> Series | dict[str, Series]:
    """Read ``[series]``, or each ``[series.NAME]``."""

    def load(place: str, entries: Any) -> Series:
        with located(place):
            return validated(SeriesTable, entries).load(folder)

    if table and all(isinstance(entries, Mapping) for entries in table.values()):
        return {name: load(f"series.{name}", entries) for name, entries in table.items()}
    return load("series", table)

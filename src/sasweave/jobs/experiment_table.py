"""The keys that describe a simulated experiment and its fit, in studies and plans alike."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from sasweave.data import Curve
from sasweave.errors import InputError, did_you_mean, located
from sasweave.jobs.curve_table import CurveTable
from sasweave.jobs.fit_job import DatasetSettings, FitSettings, dataset_makers
from sasweave.jobs.parameter_table import Parameters
from sasweave.jobs.schema import JobTable, validated
from sasweave.jobs.variants import in_lower_case, sides, variants, within
from sasweave.numerics.expressions import Expression
from sasweave.studies import noise as noises
from sasweave.studies.condition import Condition
from sasweave.studies.measurement import Measurement

MAX_POINTS = 1_000_000
_NAMED_NOISES = {"paper_saxs": noises.PAPER_SAXS, "paper_sans": noises.PAPER_SANS}
_OWN_KEYS = ("time", "sigma_factor", "information")
# Keys of a dataset that the other side would silently ignore
_MISPLACED = {
    "truth": {"weight", "error_factor", "information"},
    "fit": {"noise", "time", "sigma_factor"},
}


class _NoiseTable(JobTable):
    exposure: float | str | None = None
    buffer: float | str | None = None
    relative: float | str | None = None
    absolute: float | str | None = None
    s: float | None = None
    c: float | None = None


class _WidthTable(JobTable):
    constant: NonNegativeFloat = 0.0
    relative: NonNegativeFloat = 0.0


class _MeasurementTable(CurveTable, DatasetSettings):
    file: str = ""
    points: int | None = Field(None, ge=2, le=MAX_POINTS)
    spacing: Literal["linear", "log"] = "linear"
    dq: _WidthTable | None = None
    noise: str | _NoiseTable | None = None
    time: float = 1.0
    sigma_factor: float = 1.0
    information: float | None = None

    @model_validator(mode="after")
    def _has_one_grid(self) -> _MeasurementTable:
        given, reading = self.model_fields_set, {*CurveTable.model_fields} - {"file", "q_range"}
        if self.file:
            if misplaced := sorted(given & {"points", "spacing"}):
                raise InputError(f"'{misplaced[0]}' does not apply to a file, which has its own q")
        elif self.q_range is None or self.points is None:
            raise InputError("give a file, or else q_range and points")
        elif misplaced := sorted(given & reading):
            raise InputError(f"'{misplaced[0]}' applies only to a file; remove it")
        elif not 0 < self.q_range[0] < self.q_range[1] < np.inf:
            raise InputError("q_range must be [low, high] in 1/A, both above 0")
        if self.dq and self.resolution != "auto":
            raise InputError("give dq or resolution, not both")
        return self

    def build_noise(self, parameters: Parameters) -> noises.Noise | None:
        if self.noise is None:
            return None
        if isinstance(self.noise, str):
            if self.noise not in _NAMED_NOISES:
                raise InputError(
                    f"unknown name '{self.noise}'. {did_you_mean(self.noise, _NAMED_NOISES)}"
                )
            return _NAMED_NOISES[self.noise]
        specs = self.noise.model_dump(exclude_none=True)
        given: dict[str, Any] = {key: parameters.value(spec, key) for key, spec in specs.items()}
        if free := [key for key, value in given.items() if isinstance(value, Expression)]:
            raise InputError(f"{free[0]} may use only parameters that are fixed")
        match sorted(given):
            case ["exposure"] | ["buffer", "exposure"]:
                return noises.CountingNoise(**given)
            case ["relative"] | ["absolute"] | ["absolute", "relative"]:
                return noises.RelativeNoise(**given)
            case ["c", "s"]:
                return noises.PaperNoise(**given)
        raise InputError("give { exposure, buffer }, { relative, absolute } or { s, c }")


class _ExperimentTable(FitSettings):
    parameters: dict[str, Any] = Field(default_factory=dict)
    model: dict[str, Any] = Field(default_factory=dict)
    datasets: dict[str, _MeasurementTable] = Field(min_length=1)
    leave_out: list[str] | str = Field(default_factory=list)
    draw_truth: bool = False


class Settings(JobTable):
    """The keys that hold for all variants of the experiment."""

    replicates: int
    score: list[str] | str | None = None
    seed: int = 0
    sweep: Any = Field(default_factory=dict)


_EXPERIMENT_KEYS = (
    *(key for key in _ExperimentTable.model_fields if key != "seed"),
    "truth",
    "fit",
)


class Experiment:
    """A study or plan job, checked, with each of its files read once.

    Parameters
    ----------
    document, folder
        As for a task's `prepare`.
    schema
        The task's own keys.
    refused
        Keys of an experiment that do not apply to the task.

    Attributes
    ----------
    base
        The experiment without changes.
    """

    def __init__(
        self,
        document: Mapping[str, Any],
        folder: Path,
        schema: type[Settings],
        refused: Collection[str] = (),
    ) -> None:
        self.folder, self.refused, self.own_keys = folder, refused, schema.model_fields
        document = in_lower_case(document)
        self.own = {key: value for key, value in document.items() if key in self.own_keys}
        self.tables = {key: value for key, value in document.items() if key not in self.own}
        self._curves: dict[str, Curve] = {}
        self.base = self._condition([])

    def variants(
        self, named: Mapping[str, Mapping[str, Any]], sweep: Any, key: str
    ) -> dict[str, Condition]:
        """Return the variants that the table `key` and the job's sweep ask for."""
        conditions = {}
        for name, changes in variants(named, sweep, key).items():
            with located(f"{key}.{name}" if named else f"sweep at {name}"):
                conditions[name] = self._condition(changes)
        return conditions

    def _check_keys(self, change: Mapping[str, Any]) -> None:
        for key in change:
            if key in self.own_keys:
                raise InputError(f"'{key}' holds for the whole job; write it above the first table")
            if key in self.refused:
                raise InputError(f"'{key}' does not apply to this task; remove it")
            if key not in _EXPERIMENT_KEYS:
                choices = did_you_mean(key, [*_EXPERIMENT_KEYS, *self.own_keys])
                raise InputError(f"unknown key '{key}'. {choices}")
        for side, keys in _MISPLACED.items():
            for name in within(change, side, "datasets"):
                for key in keys & within(change, side, "datasets", name).keys():
                    raise InputError(
                        f"'{key}' has no effect under {side}; write datasets.{name}.{key}"
                    )

    def _condition(self, changes: Sequence[Mapping[str, Any]]) -> Condition:
        for change in changes or [self.tables]:
            self._check_keys(change)
        true, fitted = sides(self.tables, changes)
        table, parameters, fit = self._build(fitted)
        truth, named = fit, parameters.named
        if true != fitted:
            with located("truth"):
                _, true_parameters, truth = self._build(true)
            named = true_parameters.named
        return Condition(
            truth,
            fit=fit,
            leave_out=table.leave_out,
            draw_truth=table.draw_truth,
            derived=parameters.derived,
            compare_with=named,
            **vars(table.options()),
        )

    def _build(
        self, tables: dict[str, Any]
    ) -> tuple[_ExperimentTable, Parameters, dict[str, Measurement]]:
        table = validated(_ExperimentTable, tables)
        parameters, measurements = Parameters(table.parameters), {}
        makers = dataset_makers(table.model, table.datasets, parameters, self.folder)
        for name, entry in table.datasets.items():
            with located(f"datasets.{name}"):
                with located("noise"):
                    noise = entry.build_noise(parameters)
                curve, own = self._curve(entry), {key: getattr(entry, key) for key in _OWN_KEYS}
                dataset = makers[name](replace(curve, sigma=np.ones(len(curve))))
                settings = {key: getattr(dataset, key) for key in DatasetSettings.model_fields}
                measurements[name] = Measurement(curve, noise=noise, **settings, **own)
        return table, parameters, measurements

    def _curve(self, entry: _MeasurementTable) -> Curve:
        if entry.file:
            key = entry.model_dump_json(include={*CurveTable.model_fields})
            if key not in self._curves:
                self._curves[key] = entry.load(self.folder)
            curve = self._curves[key]
        else:
            assert entry.q_range and entry.points
            q = (np.geomspace if entry.spacing == "log" else np.linspace)(
                *entry.q_range, entry.points
            )
            curve = Curve(q, np.zeros(len(q)))
        if entry.dq is None:
            return curve
        return replace(curve, dq=np.hypot(entry.dq.constant, entry.dq.relative * curve.q))

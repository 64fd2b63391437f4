"""``task = "fit"``."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from sasweave import preparation
from sasweave.data import Curve, noted
from sasweave.errors import InputError, did_you_mean, located
from sasweave.findings import Progress
from sasweave.fitting import AlphaGrid, Dataset, FitResult, Sampling, fit
from sasweave.fitting.options import Errors, FitOptions, Intervals, Weights
from sasweave.jobs.curve_table import CurveTable
from sasweave.jobs.loader import Job, build_job, read_document
from sasweave.jobs.model_table import build_models, shared_linear
from sasweave.jobs.parameter_table import Parameters
from sasweave.jobs.schema import Compute, JobTable, validated
from sasweave.parameters import Parameter


class _AlphaTable(JobTable):
    log10_range: tuple[float, float]
    steps: int


class FitSettings(JobTable):
    """The keys that say how to fit. `sasweave.fit` documents them."""

    alpha: float | _AlphaTable | None = None
    weights: Weights = "points"
    errors: Errors = "auto"
    starts: int | Literal["auto"] = "auto"
    intervals: Intervals = "auto"
    seed: int = 0

    def options(self) -> FitOptions:
        """Return the settings, checked."""
        given = {name: getattr(self, name) for name in FitSettings.model_fields}
        if isinstance(self.alpha, _AlphaTable):
            with located("alpha"):
                given["alpha"] = AlphaGrid(self.alpha.log10_range, self.alpha.steps)
        return FitOptions(**given)


class DatasetSettings(JobTable):
    """The keys that tie a curve to the model. `sasweave.Dataset` documents them."""

    model: dict[str, Any] = Field(default_factory=dict)
    scale: Any = None
    background: Any = None
    weight: float = 1.0
    error_factor: float | Literal["fit"] | None = None
    resolution: float | Literal["auto", "none"] = "auto"
    slit_length: float | None = None


class _DatasetTable(CurveTable, DatasetSettings):
    component: str | None = None

    @model_validator(mode="after")
    def _suits_a_component(self) -> _DatasetTable:
        if self.component is None and self.file.lower().endswith(".toml"):
            raise InputError('file is a job, so say which of its components: component = "NAME"')
        reading = set(CurveTable.model_fields) - {"file", "q_range", "rebin"}
        if self.component is not None and (misplaced := sorted(self.model_fields_set & reading)):
            raise InputError(f"'{misplaced[0]}' does not apply to a component; remove it")
        return self


class _PosteriorTable(JobTable):
    effective_samples: int = Sampling.effective_samples
    max_evaluations: int = Sampling.max_evaluations


class _FitTable(FitSettings):
    parameters: dict[str, Any] = Field(default_factory=dict)
    model: dict[str, Any] = Field(default_factory=dict)
    datasets: dict[str, _DatasetTable] = Field(min_length=1)
    posterior: _PosteriorTable | None = None


def dataset_makers(
    shared: dict[str, Any],
    tables: Mapping[str, DatasetSettings],
    parameters: Parameters,
    folder: Path,
) -> dict[str, Callable[[Curve], Dataset]]:
    """Return, for each table under [datasets], a function from its curve to its dataset.

    `shared` is the [model] table.
    """
    models = build_models(
        shared, {n: table.model for n, table in tables.items()}, parameters, folder
    )
    common = shared_linear(shared, parameters)
    makers: dict[str, Callable[[Curve], Dataset]] = {}
    for name, table in tables.items():
        given = {key: getattr(table, key) for key in DatasetSettings.model_fields}
        for key in ("scale", "background"):
            if given[key] is None:
                given[key] = common.get(key)
                continue
            try:
                given[key] = parameters.value(given[key], f"{name}.{key}")
            except InputError as error:
                raise InputError(f"datasets.{error}") from None
        makers[name] = partial(Dataset, **{**given, "model": models[name]})
    return makers


def prepare(document: dict[str, Any], folder: Path) -> Compute:
    """Check a fit job and read its curves. A component's series is deconvolved when it runs."""
    table = validated(_FitTable, document)
    options, parameters = table.options(), Parameters(table.parameters)
    with located("posterior"):
        posterior = None if table.posterior is None else Sampling(**table.posterior.model_dump())
    makers = dataset_makers(table.model, table.datasets, parameters, folder)
    named = {p.name: p for p in parameters.named.values() if isinstance(p, Parameter) and p.name}
    ready: dict[str, Dataset] = {}
    sources: dict[str, Job] = {}
    for name, entry in table.datasets.items():
        with located(f"datasets.{name}"):
            if entry.component is None:
                ready[name] = makers[name](entry.load(folder))
            elif entry.file not in sources:
                sources[entry.file] = _deconvolution_job(folder / entry.file)

    def compute(*, progress: Progress | None = None) -> FitResult:
        separated = {file: job.run(progress=progress) for file, job in sources.items()}
        datasets = {}
        for name, entry in table.datasets.items():
            with located(f"datasets.{name}"):
                datasets[name] = ready.get(name) or makers[name](_profile(separated, entry))
        return fit(
            datasets,
            **vars(options),
            derived={**named, **parameters.derived},
            posterior=posterior,
            progress=progress,
        )

    return compute


def _deconvolution_job(path: Path) -> Job:
    text, document = read_document(path)
    if document.get("task") != "deconvolve":
        raise InputError(f'{path} has no components: it is not a job with task = "deconvolve"')
    return build_job(path, text, document)


def _profile(separated: Mapping[str, Any], entry: _DatasetTable) -> Curve:
    """Return a component's curve, which carries its deconvolution's assumptions and findings."""
    result, name = separated[entry.file], str(entry.component)
    if name not in result.components:
        raise InputError(f"{entry.file} has no '{name}'. {did_you_mean(name, result.components)}")
    curve: Curve = result.components[name].profile
    stated = [sentence for group in result.assumptions.values() for sentence in group]
    findings = (replace(f, message=f"In {entry.file}: {f.message}") for f in result.findings)
    source = noted(None, f"This is the component '{name}' of {entry.file}.", *stated)
    curve = replace(curve, source=replace(source, findings=tuple(findings)))
    curve = preparation.crop(curve, q_range=entry.q_range)
    return curve if entry.rebin is None else preparation.rebin(curve, entry.rebin)

"""The output of a fit and of a comparison of fits."""

from __future__ import annotations

from functools import partial

from sasweave.fitting.comparison import Comparison
from sasweave.fitting.result import FitResult
from sasweave.report import figures
from sasweave.report.columns import column_text, fit_text
from sasweave.report.deposition import curve_rows, fit_rows, reporting_table, sasbdb_files
from sasweave.report.drawing.chart import Chart
from sasweave.report.drawing.palette import in_groups
from sasweave.report.folder import Content, file_names
from sasweave.report.netcdf import write_draws
from sasweave.report.tasks import Contents, counted
from sasweave.tables import csv_text, spreadsheet_text


def fit_contents(result: FitResult) -> Contents:
    """Return the output of a fit."""
    summary = (
        f"{counted(len(result.parameters), 'free parameter')} fitted to "
        f"{counted(len(result.datasets), 'curve')}. Reduced χ² is {result.reduced_chi2:.3f}, with "
        f"{result.good_parameters:.1f} good parameters."
    )
    reporting = {
        name: curve_rows(d.curve)
        | {"Error factor": round(d.error_factor, 3), "Weight": d.weight}
        | fit_rows("Fit", d.curve, d.fitted, d.reduced_chi2)
        for name, d in result.datasets.items()
    }
    title = "Joint fit" if len(result.datasets) > 1 else "Fit"
    return Contents(title, summary, (reporting_table(reporting),), _figures(result), _files(result))


def comparison_contents(result: Comparison) -> Contents:
    """Return the output of a comparison."""
    name, best = next(iter(result.models.items()))
    summary = (
        f"Of {len(result.models)} models, {name} is the most probable ({best.probability:.1%})."
    )
    return Contents("Model comparison", summary, figures={"odds": figures.model_odds(result)})


def _figures(result: FitResult) -> dict[str, Chart]:
    charts = {
        f"fit-{view}{suffix}": figures.fit(result, view=view, datasets=names)
        for suffix, names in in_groups(list(result.datasets)).items()
        for view in ("log-log", "log", "kratky")
    }
    if len(result.evidence.log10_alpha) > 1:
        charts["evidence"] = figures.evidence(result)
    if result.parameters:
        charts["prior-posterior"] = figures.prior_posterior(result)
    if len(result.parameters) > 1:
        charts["corner"] = figures.corner(result)
        charts["correlations"] = figures.correlations(result)
    return charts


def _files(result: FitResult) -> dict[str, Content]:
    files: dict[str, Content] = {}
    for name, stem in file_names(result.datasets).items():
        dataset = result.datasets[name]
        files[f"fits/{stem}.dat"] = fit_text(
            f"sigma includes the error factor {dataset.error_factor}",
            dataset.curve,
            dataset.fitted,
            prior=dataset.prior,
        )
        files |= sasbdb_files(stem, dataset.curve, dataset.fitted, dataset.reduced_chi2)
    rows = zip(map(spreadsheet_text, result.parameters), result.covariance.tolist(), strict=True)
    files["covariance.csv"] = csv_text(
        ("parameter", *result.parameters), ([n, *r] for n, r in rows)
    )
    files["evidence.dat"] = column_text("The evidence for the prior weight", vars(result.evidence))
    if result.posterior:
        files["posterior.nc"] = partial(write_draws, result.posterior.draws)
    return files

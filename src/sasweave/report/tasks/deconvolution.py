"""The output of a deconvolution."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from sasweave.curve_analysis.invariants import kratky, masses
from sasweave.deconvolution.factors import evolving_factors, factor_analysis
from sasweave.deconvolution.result import Deconvolution, Separated
from sasweave.io import write
from sasweave.report import figures
from sasweave.report.columns import column_csv, column_text
from sasweave.report.deposition import curve_rows, guinier_rows, reporting_table
from sasweave.report.drawing.chart import Chart
from sasweave.report.figures.components import palette, real_space
from sasweave.report.figures.single_curve import guinier_chart, kratky_chart
from sasweave.report.folder import Content, file_names
from sasweave.report.tasks import Contents, counted
from sasweave.tables import Cell


def deconvolution_contents(result: Deconvolution) -> Contents:
    """Return the output of a deconvolution."""
    species = {name: part for name, part in result.components.items() if part.role == "species"}
    summary = (
        f"{counted(len(result.series), 'frame')} separated into "
        f"{counted(len(result.components), 'component')}, with χ² = {result.chi2:.3f}."
    )
    tables = (
        (reporting_table({n: _reported(part) for n, part in species.items()}),) if species else ()
    )
    title = f"Deconvolution of {result.series.name}"
    return Contents(title, summary, tables, _figures(result, species), _files(result))


def _reported(part: Separated) -> dict[str, Cell]:
    rows = curve_rows(part.profile)
    if part.guinier:
        rows |= guinier_rows(part.guinier, masses(part.profile, part.guinier))
    return rows


def _figures(result: Deconvolution, species: dict[str, Separated]) -> dict[str, Chart]:
    series, colours = result.series, palette(result)
    charts = {
        "series": figures.series(series),
        "contributions": figures.contributions(result),
        "concentrations": figures.concentrations(result),
    }
    if species:
        charts["profiles-log"] = figures.profiles(result, components=species)
        charts["profiles-log-log"] = figures.profiles(result, view="log-log", components=species)
    if others := [name for name in result.components if name not in species]:
        chart = figures.profiles(result, view="linear", components=others)
        charts["profiles-other"] = replace(chart, title="Profiles that are not species")
    if real_space(result):
        charts["pr"] = figures.component_distances(result)
    if sum(part.fraction is not None for part in species.values()) > 1:
        charts["fractions"] = figures.fractions(result)

    plots, stems = {}, file_names(result.components)
    for name, part in species.items():
        if part.guinier and (plot := kratky(part.profile, part.guinier)):
            plots[name] = plot
            title = f"Guinier plot of {name}"
            charts[f"guinier-{stems[name]}"] = guinier_chart(
                title, part.profile, part.guinier, colours[name]
            )
    if plots:
        charts["kratky"] = kratky_chart(plots, colours)
    charts["residuals"] = figures.residual_map(result)
    charts["chi2-per-q"] = figures.chi2_per_q(result)
    factors = factor_analysis(series)
    charts["singular-values"] = figures.singular_values(factors)
    if len(result.runs) == 1 and len(series) > 60:
        evolving = evolving_factors(series, error_factor=factors.error_factor)
        charts["evolving-factors"] = figures.evolving_factors(evolving, x_label=series.x_label)
    return charts


def _files(result: Deconvolution) -> dict[str, Content]:
    series = result.series
    frames: list[tuple[str, ArrayLike]] = [("frame", series.frames)]
    if series.x_label != "frame":
        frames.append((series.x_label, series.x))
    fitted, detailed = [], []
    files: dict[str, Content] = {}
    for name, stem in file_names(result.components).items():
        part = result.components[name]
        files[f"components/{stem}.dat"] = partial(write, part.profile)
        fitted.append((name, part.concentration))
        low, high = part.concentration_interval95
        further = {
            "low95": low,
            "high95": high,
            "extracted": part.extracted_concentration,
            "extracted_sigma": part.concentration_sigma,
            "fraction": part.fraction,
            "fraction_sd": part.fraction_sd,
        }
        detailed += [
            (f"{name}.{key}", column) for key, column in further.items() if column is not None
        ]
        if part.r is not None:
            columns = {"r(A)": part.r, "p(r)": np.asarray(part.pr)}
            if part.pr_interval95 is not None:
                columns |= zip(("low95", "high95"), part.pr_interval95, strict=True)
            files[f"pr/{stem}.dat"] = column_text("p(r) and its 95 % interval", columns)
    return files | {
        "concentrations.csv": column_csv([*frames, *fitted, *detailed]),
        "chi2_per_frame.csv": column_csv([*frames, ("chi2", result.chi2_per_frame)]),
        "chi2_per_q.csv": column_csv([("q (1/A)", series.q), ("chi2", result.chi2_per_q)]),
    }

"""The output of a deconvolution."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from sasweave.curve_analysis.invariants import kratky
from sasweave.data import Series
from sasweave.deconvolution.factors import evolving_factors, factor_analysis
from sasweave.deconvolution.result import Deconvolution, Separated
from sasweave.io import write
from sasweave.preparation import average_frames, rebin
from sasweave.report import figures
from sasweave.report.columns import column_csv, column_text
from sasweave.report.deposition import (
    curve_rows,
    guinier_rows,
    reporting_table,
    sasbdb_files,
    transform_rows,
)
from sasweave.report.drawing.chart import Chart
from sasweave.report.figures.components import palette
from sasweave.report.figures.distances import distances_of, is_difference
from sasweave.report.figures.single_curve import guinier_chart, kratky_chart
from sasweave.report.folder import Content, file_names
from sasweave.report.tasks import Contents, counted
from sasweave.report.tasks.single_curve import transform_files
from sasweave.tables import Cell, Interval, significant, spreadsheet_text

_FEWEST_FOR_EFA, _ENOUGH_FOR_EFA = 40, 200
_MOST_FRAMES_AS_COLUMNS = 1000


def deconvolution_contents(result: Deconvolution) -> Contents:
    """Return the output of a deconvolution."""
    species = {name: part for name, part in result.components.items() if part.role == "species"}
    summary = (
        f"{counted(len(result.series), 'frame')} separated into "
        f"{counted(len(result.components), 'component')}, with χ² = {result.chi2:.3f}."
    )
    particle = not is_difference(result)  # a difference has no Guinier region or mass
    reported = {name: _reported(part, particle=particle) for name, part in species.items()}
    tables = (reporting_table(reported),) if species else ()
    title = f"Deconvolution of {result.series.name}"
    return Contents(title, summary, tables, _figures(result, species), _files(result))


def _reported(part: Separated, *, particle: bool) -> dict[str, Cell]:
    rows = curve_rows(part.profile)
    if particle and part.guinier and part.masses:
        rows |= guinier_rows(part.guinier, part.masses)
    if part.r is not None:
        rows["p(r): Rg (Å)"] = significant(part.rg, 4)
        rows["p(r): dmax (Å)"] = significant(part.dmax)
    elif part.ift:
        rows |= transform_rows(part.ift)
    interval = Interval(*part.rg_interval95) if part.rg_interval95 else None
    return rows | {"Rg if components may mix, 95 % interval (Å)": interval}


def _figures(result: Deconvolution, species: dict[str, Separated]) -> dict[str, Chart]:
    series, parts = result.series, result.components
    charts = {
        "series": figures.series(series),
        "contributions": figures.contributions(result),
        "concentrations": figures.concentrations(result),
    }
    if species:
        charts["profiles-log"] = figures.profiles(result, components=species)
        charts["profiles-log-log"] = figures.profiles(result, view="log-log", components=species)
    if others := [name for name in parts if name not in species]:
        chart = figures.profiles(result, view="linear", components=others)
        charts["profiles-other"] = replace(chart, title="Profiles that are not species")
    if any(map(distances_of, parts.values())):
        charts["pr"] = figures.component_distances(result)
    if _maps_distances(result):
        charts["pr-map"] = figures.distance_map(result)
        charts["pr-change"] = figures.distance_map(result, reference=float(series.x.min()))
    if not is_difference(result):
        if sum(part.fraction is not None for part in species.values()) > 1:
            charts["fractions"] = figures.fractions(result)
        charts |= _first_look(result, species)
    charts["residuals"] = figures.residual_map(result)
    charts["chi2-per-q"] = figures.chi2_per_q(result)
    factors = factor_analysis(series)
    charts["singular-values"] = figures.singular_values(factors)
    if len(result.runs) == 1 and len(series) >= _FEWEST_FOR_EFA:
        charts["evolving-factors"] = _evolving(series, factors.error_factor)
    return charts


def _evolving(series: Series, error_factor: float) -> Chart:
    """Return the evolving factors, at no finer a resolution than the figure shows."""
    frames, points = len(series) // _ENOUGH_FOR_EFA, len(series.q) // _ENOUGH_FOR_EFA
    fewer = average_frames(series, frames) if frames > 1 else series
    fewer = rebin(fewer, points) if points > 1 else fewer
    factors = evolving_factors(fewer, stride=-(-len(fewer) // 70), error_factor=error_factor)
    chart = figures.evolving_factors(factors, x_label=series.x_label)
    notes = f" Frames were averaged in {frames}s." * (frames > 1)
    notes += f" Points were averaged in {points}s." * (points > 1)
    return replace(chart, caption=chart.caption + notes)


def _maps_distances(result: Deconvolution) -> bool:
    """Whether the components' p(r) add up to that of the sample, as they do if all have one."""
    own = [part.r is not None for part in result.components.values() if part.role == "species"]
    return any(own) and (all(own) or is_difference(result))


def _first_look(result: Deconvolution, species: dict[str, Separated]) -> dict[str, Chart]:
    charts, plots, stems, colours = {}, {}, file_names(result.components), palette(result)
    for name, part in species.items():
        if part.guinier and (plot := kratky(part.profile, part.guinier)):
            plots[name] = plot
            charts[f"guinier-{stems[name]}"] = guinier_chart(
                f"Guinier plot of {name}", part.profile, part.guinier, colours[name]
            )
    return {"kratky": kratky_chart(plots, colours), **charts} if plots else {}


def _files(result: Deconvolution) -> dict[str, Content]:
    series = result.series
    frames: list[tuple[str, ArrayLike]] = [("frame", series.frames)]
    if series.x_label != "frame":
        frames.append((series.x_label, series.x))
    if len(result.runs) > 1:
        sizes = [end - first for first, end in result.runs.values()]
        frames.insert(0, ("series", np.repeat([*map(spreadsheet_text, result.runs)], sizes)))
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
        if found := distances_of(part):
            columns = zip(("r(A)", "p(r)", "low95", "high95"), (*found[:2], *found[2]), strict=True)
            files[f"pr/{stem}.dat"] = column_text("p(r) and its 95 % interval", dict(columns))
        if part.ift:
            files |= transform_files(stem, part.ift)
        elif part.role == "species":
            residuals = (part.profile.intensity - part.fitted_profile) / part.profile.errors()
            freedom = max(len(residuals) - part.good_parameters["profile"], 1)
            files |= sasbdb_files(
                stem, part.profile, part.fitted_profile, float(residuals @ residuals) / freedom
            )
    if _maps_distances(result) and len(series) <= _MOST_FRAMES_AS_COLUMNS:
        r, total = result.pair_distribution()
        names = (f"{series.x_label} {x:.6g}" for x in series.x)
        files["pr_by_frame.csv"] = column_csv([("r (A)", r), *zip(names, total.T, strict=True)])
    return files | {
        "concentrations.csv": column_csv([*frames, *fitted, *detailed]),
        "chi2_per_frame.csv": column_csv([*frames, ("chi2", result.chi2_per_frame)]),
        "chi2_per_q.csv": column_csv([("q (1/A)", series.q), ("chi2", result.chi2_per_q)]),
    }

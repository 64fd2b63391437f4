"""The output of an indirect Fourier transform."""

from __future__ import annotations

from functools import partial

from sasweave.curve_analysis.ift_result import IftResult
from sasweave.io import write
from sasweave.report import figures
from sasweave.report.columns import column_text, fit_text
from sasweave.report.deposition import (
    curve_rows,
    fit_rows,
    guinier_rows,
    reporting_table,
    sasbdb_files,
    transform_rows,
)
from sasweave.report.folder import Content, file_names
from sasweave.report.gnom import gnom_text
from sasweave.report.tasks import Contents
from sasweave.tables import cell_text, measured


def ift_contents(result: IftResult) -> Contents:
    """Return the output of a transform."""
    curve, fitted = result.curve.select(result.used), result.fit[result.used]
    rg = cell_text(measured(result.rg, result.rg_sd)) + " Å" * (result.rg is not None)
    summary = f"Rg is {rg} and dmax is {result.dmax:.0f} Å. {result.errors.reason}"
    reporting = (
        curve_rows(curve)
        | guinier_rows(result.guinier, result.masses)
        | transform_rows(result)
        | fit_rows("p(r)", curve, fitted, result.reduced_chi2)
    )

    charts = {"fit-log": figures.transform_fit(result), "pr": figures.pair_distances(result)}
    if result.guinier.rg is not None:
        charts["guinier"] = figures.guinier(result)
    if result.kratky is not None:
        charts["kratky"] = figures.dimensionless_kratky(result)
    charts["fit-log-log"] = figures.transform_fit(result, view="log-log")

    stem = file_names([curve.name])[curve.name]
    deposited = transform_files(stem, result)
    columns = {"r(A)": result.r, "p(r)": result.p, "sd": result.p_sd}
    files: dict[str, Content] = {
        "pr.dat": column_text("I(0) is 4 pi times the integral of p(r)", columns),
        "pr.out": deposited[f"sasbdb/{stem}.out"],
        "fit.dat": fit_text("sigma is as given", curve, fitted),
        **deposited,
    }
    if result.errors.correction != 1:
        in_columns = curve.dq is None or curve.slit_length is None  # which hold only one of these
        name = "rescaled.dat" if in_columns else "rescaled.h5"
        files[name] = partial(write, result.errors.rescaled(result.curve))
    table = reporting_table({curve.name: reporting})
    return Contents(f"p(r) of {curve.name}", summary, (table,), charts, files)


def transform_files(stem: str, result: IftResult) -> dict[str, str]:
    """Return the curve, fit and p(r) files for SASBDB."""
    curve, fitted = result.curve.select(result.used), result.fit[result.used]
    files = sasbdb_files(stem, curve, fitted, result.reduced_chi2)
    return files | {f"sasbdb/{stem}.out": gnom_text(result)}

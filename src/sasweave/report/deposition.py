"""What a paper and a SASBDB entry ask for: the usual reporting table, and curve and fit files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np

from sasweave.data import Curve
from sasweave.numerics.arrays import Array
from sasweave.numerics.residuals import runs
from sasweave.report.columns import column_text
from sasweave.tables import Cell, Interval, Measured, Table, measured, significant

if TYPE_CHECKING:
    from sasweave.curve_analysis import Guinier, IftResult, Masses

_MOST_COLUMNS = 6


def sasbdb_files(stem: str, curve: Curve, fitted: Array, reduced_chi2: float) -> dict[str, str]:
    """Return a curve in three columns, and its fit in the four that CRYSOL and FoXS write."""
    order = np.argsort(curve.q, kind="stable")
    curve = curve.select(order)
    data = {"q(1/A)": curve.q, "I(q)": curve.intensity, "sigma": curve.errors()}
    title = "Written by sasweave"
    return {
        f"sasbdb/{stem}.dat": column_text(title, data),
        f"sasbdb/{stem}.fit": column_text(
            f"{title}. Chi^2 = {reduced_chi2:.4f}", data | {"fitted": fitted[order]}
        ),
    }


def reporting_table(samples: Mapping[str, Mapping[str, Cell]]) -> Table:
    """Return the quantities of each sample in a column or, if there are many samples, in a row."""
    quantities = dict.fromkeys(quantity for sample in samples.values() for quantity in sample)
    lines = [
        (name, *(sample.get(quantity) for quantity in quantities))
        for name, sample in samples.items()
    ]
    table = Table("reporting", "Quantities to report", ("curve", *quantities), tuple(lines))
    if len(samples) > _MOST_COLUMNS:
        return table
    _, *rows = zip(table.columns, *lines, strict=True)
    return replace(table, columns=("quantity", *samples), rows=tuple(rows))


def curve_rows(curve: Curve) -> dict[str, Cell]:
    """Return what is reported of any curve."""
    resolution = []
    if curve.dq is not None and curve.dq.any():
        resolution.append(f"Gaussian, median σ/q {np.median(curve.dq / curve.q):.2g}")
    if curve.slit_length:
        resolution.append(f"slit of {curve.slit_length:.3g} Å⁻¹")
    read = curve.source and curve.source.sha256 and PurePath(curve.source.path).name
    return {
        **({"File": read} if read else {}),
        "Points": len(curve),
        "q range (Å⁻¹)": f"{curve.q.min():.3g} to {curve.q.max():.3g}",
        "Smearing": " and ".join(resolution) or "none",
    }


def fit_rows(kind: str, curve: Curve, fitted: Array, reduced_chi2: float) -> dict[str, Cell]:
    """Return how well `fitted` describes a curve, with and without regard to its errors."""
    signs = runs((curve.intensity - fitted)[np.argsort(curve.q, kind="stable")])
    return {
        f"{kind}: reduced χ²": round(reduced_chi2, 3),
        f"{kind}: longest run of one sign": signs.longest,
        f"{kind}: P of that run (CorMap)": significant(signs.longest_probability, 2),
    }


def guinier_rows(fit: Guinier, masses: Masses) -> dict[str, Cell]:
    """Return a Guinier analysis with the volume and masses that rest on it."""
    reach = Interval(*(q * fit.rg for q in fit.q_range)) if fit.q_range and fit.rg else None
    estimates = {
        "Porod volume (Å³)": masses.porod_volume,
        "Mass from Porod volume (kDa, if a protein)": masses.mass_from_porod,
        "Mass from correlation (kDa, if a protein)": masses.mass_from_correlation,
    }
    return {
        "Guinier: Rg (Å)": measured(fit.rg, fit.rg_sd),
        "Guinier: I(0)": measured(fit.i0, fit.i0_sd),
        "Guinier: q Rg range": reach,
        "Guinier: points": fit.points,
        **{name: significant(e.value) for name, e in estimates.items()},
    }


def transform_rows(result: IftResult) -> dict[str, Cell]:
    """Return the sizes that p(r) gives."""
    return {
        "p(r): Rg (Å)": measured(result.rg, result.rg_sd),
        "p(r): I(0)": Measured(result.i0, result.i0_sd),
        "p(r): dmax (Å)": significant(result.dmax),
        "p(r): dmax, 95 % interval (Å)": Interval(*result.dmax_interval95),
        "Shannon channels": round(result.shannon_channels, 1),
    }

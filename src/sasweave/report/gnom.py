"""p(r) in the layout of GNOM's .out files, which DENSS and RAW read."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from sasweave.bases import real_space_basis
from sasweave.curve_analysis import IftResult
from sasweave.numerics.arrays import Array
from sasweave.tables import one_line

_MOST_EXTRAPOLATED = 200


def gnom_text(result: IftResult) -> str:
    """Return a GNOM-style .out file, with q in 1/A.

    J EXP and ERROR are the fitted points as given, and J REG is the fit. I REG is the fit without
    resolution or interference, continued to q = 0. Both include the background. p(r) ends at dmax.
    """
    rows = np.flatnonzero(result.used)
    rows = rows[np.argsort(result.curve.q[rows], kind="stable")]
    data = result.curve.select(rows)
    steps = np.diff(np.unique(data.q))
    count = int(np.clip(data.q[0] / np.median(steps[:10]), 1, _MOST_EXTRAPOLATED))
    head = np.arange(count) * (data.q[0] / count)
    ideal = real_space_basis(np.append(head, data.q), result.r) @ result.p + result.background
    r = np.linspace(0, result.dmax, max(len(result.r), 101))
    p, p_sd = (np.interp(r, result.r, column) for column in (result.p, result.p_sd))
    p[-1] = p_sd[-1] = 0

    name = one_line(data.name).encode("ascii", "backslashreplace").decode()
    rg_lines = []
    if result.rg is not None:
        rg_lines = [
            _entry("Reciprocal space Rg", f"{result.rg:.4E}"),
            _entry("Real space Rg", f"{result.rg:.4E} +- {result.rg_sd:.4E}"),
        ]
    lines = [
        _heading("G N O M   layout, written by sasweave"),
        _heading("Configuration"),
        _entry("System Type", "arbitrary monodisperse (job = 0)"),
        _entry("Minimum characteristic size", f"{0:.4f}"),
        _entry("Maximum characteristic size", f"{result.dmax:.4f}"),
        _entry("Points in real space", str(len(r))),
        _entry("Input  1", name),
        _entry("Units", "q (1/A), r (A)"),
        _heading("Results"),
        _entry("Angular range", f"{data.q[0]:.6f} to {data.q[-1]:.6f}"),
        _entry("Reciprocal space I(0)", f"{ideal[0]:.4E}"),
        _entry("Real space range", f"{0:.4f} to {result.dmax:.4f}"),
        *rg_lines,
        _entry("Real space I(0)", f"{result.i0:.4E} +- {result.i0_sd:.4E}"),
        _entry("Constant in J REG and I REG", f"{result.background:.4E}"),
        _entry("Current ALPHA", f"{result.alpha:.4E}"),
        # RAW cannot read a file without this line.
        _entry("Total Estimate", "0.0000 (a criterion of GNOM that is not computed)"),
        _heading("Experimental Data and Fit"),
        "      S          J EXP       ERROR       J REG       I REG\n",
        *(f"{q:15.6E}{value:60.6E}" for q, value in zip(head, ideal[:count], strict=True)),
        *_rows(data.q, data.intensity, data.errors(), result.fit[rows], ideal[count:]),
        _heading("Real Space Data"),
        "           Distance distribution  function of particle\n",
        "      R          P(R)      ERROR\n",
        *_rows(r, p, p_sd),
    ]
    return "\n".join(lines) + "\n"


def _heading(title: str) -> str:
    return f"\n           ####      {title:<46}####\n"


def _entry(label: str, value: str) -> str:
    return f"    {label + ':':<33}{value}"


def _rows(*columns: Array) -> Iterable[str]:
    layout = "{:15.6E}" * len(columns)
    return (layout.format(*row) for row in np.column_stack(columns).tolist())

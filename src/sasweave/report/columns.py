"""Numbers in columns, at full precision."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from sasweave.data import Curve
from sasweave.numerics.arrays import Array
from sasweave.tables import csv_text, one_line


def column_text(title: str, columns: Mapping[str, ArrayLike]) -> str:
    """Return columns separated by spaces, under two comment lines: the title and their names."""
    lines = (" ".join(map(repr, row)) for row in _rows(columns.values()))
    return "\n".join([f"# {one_line(title)}", f"# {' '.join(columns)}", *lines, ""])


def fit_text(note: str, curve: Curve, fitted: Array, **further: Array) -> str:
    """Return a curve with its fit, any `further` columns and the residuals, under its chi2."""
    residuals = (curve.intensity - fitted) / curve.errors()
    columns = {"q(1/A)": curve.q, "I": curve.intensity, "sigma": curve.errors(), "fitted": fitted}
    title = f"Chi^2 = {residuals @ residuals} summed over {len(curve)} points; {note}"
    return column_text(title, {**columns, **further, "residual": residuals})


def column_csv(columns: Iterable[tuple[str, ArrayLike]]) -> str:
    """Return named columns as CSV. Users choose some of the names, so two may be the same."""
    names, values = zip(*columns, strict=True)
    return csv_text(names, _rows(values))


def _rows(columns: Iterable[ArrayLike]) -> Iterator[tuple[float, ...]]:
    return zip(*(np.asarray(column).tolist() for column in columns), strict=True)

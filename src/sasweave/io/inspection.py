"""What a file or folder holds, and what was dropped and assumed in reading it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from sasweave.data import Curve, Series, Source, noted
from sasweave.errors import InputError
from sasweave.io.columns import SEVERAL
from sasweave.io.curves import container, pick, read_records
from sasweave.io.decoding import checksum, reading
from sasweave.io.fourth_column import Column4
from sasweave.io.series import is_many_files, read_series
from sasweave.results import Result
from sasweave.tables import Cell, Table


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Inspection(Result):
    """The outcome of `inspect`.

    Attributes
    ----------
    curves
        The chosen curve and then the file's others; or the first frame of a series.
    series
        The series, if the path holds one.
    """

    task: ClassVar[str] = "inspect"
    curves: tuple[Curve, ...]
    series: Series | None

    @property
    def source(self) -> Source:
        """The source of the series, or of the first curve."""
        return noted(self.curves[0].source)

    def tables(self) -> tuple[Table, ...]:
        """Return a description of the series, if any, and of each curve."""
        rows = tuple(_row(curve) for curve in self.curves)
        columns = ("name", "points", "masked", "q min (1/A)", "q max (1/A)", "errors", "resolution")
        if self.series is None:
            return (Table("curves", "Curves", columns, rows),)
        x, sigma = self.series.x, self.series.sigma
        row = (len(x), len(sigma), int(np.isnan(sigma).sum()), self.series.x_label, x[0], x[-1])
        titles = ("frames", "q values", "masked points", "x", "first x", "last x")
        return Table("series", "Series", titles, (row,)), Table(
            "curves", "First frame", columns, rows
        )

    def _summary(self) -> dict[str, Any]:
        source = self.source
        summary = {
            "kind": "curve" if self.series is None else "series",
            "path": source.path,
            "format": source.format,
            "sha256": source.sha256,
            **_describe(self.curves[0]),
        }
        if self.series is None:
            further = [_describe(curve) for curve in self.curves[1:]]
            return summary | {"n_curves": len(self.curves), "further_curves": further}
        return summary | {
            "rows": len(self.series.q) + sum(source.dropped.values()),
            "frames": len(self.series),
            "usable_per_frame": np.isfinite(self.series.sigma).sum(axis=0),
            "x_label": self.series.x_label,
            "x": self.series.x,
        }


def _row(curve: Curve) -> tuple[Cell, ...]:
    widths = []
    if curve.dq is not None:
        widths.append(f"pinhole, dq {curve.dq.min():.3g} to {curve.dq.max():.3g}")
    if curve.slit_length is not None:
        widths.append(f"slit of length {curve.slit_length:.4g}")
    masked = len(curve) - len(curve.unmasked())
    errors = "none" if curve.sigma is None else "yes"
    resolution = "; ".join(widths) or "none"
    return curve.name, len(curve), masked, curve.q.min(), curve.q.max(), errors, resolution


def _describe(curve: Curve) -> dict[str, Any]:
    """Return the keys of one curve. A row is "usable" only if it has a positive sigma."""
    source = noted(curve.source)
    return {
        "name": curve.name,
        "rows": len(curve) + sum(source.dropped.values()),
        "usable": 0 if curve.sigma is None else len(curve),
        "usable_without_sigma": len(curve),
        "masked": len(curve) - len(curve.unmasked()),
        "dropped": source.dropped,
        "q_unit_in_file": source.q_unit,
        "q_unit_reason": source.q_unit_reason,
        "q_first": curve.q[0],
        "q_last": curve.q[-1],
        "q_increasing": bool((np.diff(curve.q) > 0).all()),
        "I_first": curve.intensity[0],
        "has_sigma": curve.sigma is not None,
        "sigma_first": None if curve.sigma is None else curve.sigma[0],
        "has_dq": curve.dq is not None,
        "dq_first": None if curve.dq is None else curve.dq[0],
        "dq_zero_rows": None if curve.dq is None else np.sum(curve.dq == 0),
        "slit_length": curve.slit_length,
    }


def inspect(
    path: str | PathLike[str],
    *,
    q_unit: str | None = None,
    curve: int | str | None = None,
    column4: Column4 = "auto",
) -> Inspection:
    """Read a curve, a series or a folder, whichever `path` is. The options are those of `read`."""
    path = Path(path)
    with reading(path):
        curves = () if _holds_arrays(path) else _curves(path, q_unit, curve, column4)
    series = None if curves else read_series(path, q_unit=q_unit)
    if series is not None:
        curves = (series.frame(series.frames[0]),)
    source = noted(curves[0].source)
    assumptions = {"Reading": source.statements()[: -len(source.findings) or None]}
    return Inspection(
        findings=source.findings, assumptions=assumptions, curves=curves, series=series
    )


def _holds_arrays(path: Path) -> bool:
    """Say whether `path` can only be a series."""
    kind = container(path)
    if kind != "hdf5":
        return kind != "text" or is_many_files(path)
    from sasweave.io import hdf5, nxcansas

    with hdf5.opened(path) as file:
        return not nxcansas.data_groups(file)


def _curves(
    path: Path, q_unit: str | None, curve: int | str | None, column4: Column4
) -> tuple[Curve, ...]:
    """Return the curves in a file, the chosen one first; or none if they are frames."""
    records = read_records(path, column4)
    one_grid = all(np.array_equal(other.q, records[0].q, equal_nan=True) for other in records)
    if curve is None and one_grid and len(records) > (1 if records[0].format == SEVERAL else 9):
        return ()
    first, sha256 = pick(records, curve), checksum(path)
    curves = [first.to_curve(path, sha256, q_unit)]
    for record in records:
        if record is not first:
            with suppress(InputError):  # a curve that is not asked for need not be usable
                curves.append(record.to_curve(path, sha256, q_unit))
    return tuple(curves)

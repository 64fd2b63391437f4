"""The output of one analysis of many files: a table, and how each number runs through them."""

from __future__ import annotations

import numpy as np

from sasweave.report.drawing.chart import NARROW, WIDE, Axis, Chart, Panel, gridded, span
from sasweave.report.drawing.marks import Points
from sasweave.report.drawing.palette import BLUE
from sasweave.report.tasks import Contents, counted
from sasweave.results import Result
from sasweave.tables import Cell, Measured


def many_files_contents(result: Result) -> Contents:
    """Return the output of a result whose first table has a row for each file."""
    table = result.tables()[0]
    rows, panels = np.arange(1.0, len(table.rows) + 1), []
    for name, *cells in zip(table.columns, *table.rows, strict=True):
        values, sd = np.array([_value_and_sd(cell) for cell in cells]).reshape(-1, 2).T
        if np.isfinite(values).any():
            x = Axis("row of the table", whole=True, limits=(0.5, len(rows) + 0.5))
            y = Axis(limits=span([values, values - sd, values + sd]))
            points = Points(rows, values, BLUE, error=sd, size=6)
            panels.append(Panel(x, y, [points], title=name, height=150))
    charts = {}
    if panels:
        width, caption = WIDE if len(panels) > 1 else NARROW, "Bars are one standard deviation."
        charts["by-file"] = Chart("From file to file", caption, gridded(panels, 3), width)
    summary = f"{counted(len(rows), 'file')}, each analysed on its own."
    note = "Each file's own findings are named in the table, and explained in its report."
    return Contents(table.title, summary, figures=charts, without_findings=note)


def _value_and_sd(cell: Cell) -> tuple[float, float]:
    if isinstance(cell, Measured):
        return cell.value, cell.sd
    return cell if isinstance(cell, int | float) else np.nan, 0.0

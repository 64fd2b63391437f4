"""The job that an automatic deconvolution chose, to edit and run again."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sasweave.deconvolution import Deconvolution
from sasweave.deconvolution.api import SET_UP
from sasweave.jobs.deconvolution_job import DeconvolutionTables
from sasweave.jobs.schema import validated
from sasweave.jobs.series_table import SeriesTable
from sasweave.toml_text import comment, entry

_HEAD = """\
# Run this with: sasweave run THIS_FILE -o FOLDER
# Frames count from 0, and ranges include both ends. Paths are relative to this file.
# Delete a component to drop it, or its peaks to free it from their shape.
task = "deconvolve"
"""


def chosen_job(result: Deconvolution, asked: Mapping[str, Any], origin: Path, folder: Path) -> str:
    """Return a job for `folder` that gives `result` again.

    `asked` are the tables, with no components, that led to it. Their paths start at `origin`.
    """
    given = validated(DeconvolutionTables, asked).series
    series = validated(SeriesTable, given).moved(origin, folder) | result.chosen["series"]
    reasons = textwrap.wrap(" ".join(result.assumptions[SET_UP]), 98)
    lines = [*map(comment, reasons), "#", _HEAD, "[series]"]
    lines += [entry(key, value) for key, value in series.items()]
    for name, table in result.chosen["components"].items():
        lines += ["", f"[components.{name}]"]
        for key, value in table.items():
            long = isinstance(value, Mapping) and len(value) > 3
            entries = {f"{key}.{k}": v for k, v in value.items()} if long else {key: value}
            lines += [entry(*item) for item in entries.items()]
    return "\n".join([*lines, ""])

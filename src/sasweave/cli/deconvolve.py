"""``sasweave deconvolve``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, cast

import typer

from sasweave.cli.feedback import progress_bar
from sasweave.cli.options import Figures, Output, QRange, QUnit

_Frames = tuple[int, int] | None


def deconvolve(
    path: Annotated[
        Path, typer.Argument(help="A series file, a folder of frames or a quoted glob.")
    ],
    output: Output,
    frames: Annotated[
        _Frames, typer.Option(metavar="FIRST LAST", help="The frames to use, counted from 0.")
    ] = None,
    buffer: Annotated[
        _Frames,
        typer.Option(metavar="FIRST LAST", help="The buffer's frames. By default they are found."),
    ] = None,
    q_range: QRange = None,
    q_unit: QUnit = None,
    x: Annotated[
        str | None,
        typer.Option("--x", help="The times or concentrations: a file, or an array in the series."),
    ] = None,
    log_x: Annotated[bool, typer.Option("--log-x", help="Take x on a log scale.")] = False,
    figures: Figures = "svg",
) -> None:
    """Separate a series into its species with no settings, and write the job that was chosen."""
    from sasweave import report
    from sasweave.deconvolution import Deconvolution
    from sasweave.jobs import chosen, deconvolution_job

    formats = report.check_formats(figures.split(","))
    report.check_output(output)
    given = {"frames": frames, "buffer": buffer, "q_range": q_range, "q_unit": q_unit, "x": x}
    series = {key: value for key, value in given.items() if value is not None}
    tables = {"series": {"file": str(path), **series, "log_x": log_x}}
    with progress_bar() as progress:
        result = cast(Deconvolution, deconvolution_job.prepare(tables, Path())(progress=progress))
    job = chosen.chosen_job(result, tables, Path(), output)
    written = report.write_results(result, output, job_text=job, formats=formats)
    typer.echo(f"{result}\n\n{written}\nJob, to edit and run again: {written.job}")

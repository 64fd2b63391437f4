"""``sasweave run``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from sasweave.cli.feedback import progress_bar


def run(
    job: Annotated[Path, typer.Argument(help="The job file, in TOML.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the results.")],
) -> None:
    """Run a job, and write result.json, column files and report.html."""
    from sasweave.jobs import load_job
    from sasweave.report import write_results

    loaded = load_job(job)
    with progress_bar() as progress:
        result = loaded.run(progress=progress)
    write_results(result, output, job_text=loaded.text)
    typer.echo(f"{result}\n\nReport: {output / 'report.html'}")

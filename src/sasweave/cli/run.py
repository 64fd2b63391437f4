"""``sasweave run`` and ``sasweave compare``."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sasweave.cli.feedback import progress_bar
from sasweave.cli.options import Figures, Output
from sasweave.errors import InputError

if TYPE_CHECKING:
    from sasweave.jobs import Job
    from sasweave.results import Result


def run(
    job: Annotated[Path, typer.Argument(help="The job file, in TOML.")],
    output: Output,
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Run once for each of these, in place of the job's own data file."),
    ] = None,
    dataset: Annotated[
        str | None, typer.Option(help="Whose file FILES replace, if the job has several.")
    ] = None,
    figures: Figures = "svg",
    workers: Annotated[
        int | None, typer.Option(min=1, help="Processes for a study; by default one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run a study on this Dask scheduler.")
    ] = None,
) -> None:
    """Run a job, and write result.json, column files and report.html."""
    from sasweave import report
    from sasweave.jobs import load_job

    formats = report.check_formats(figures.split(","))
    report.check_output(output)
    if files:
        return _run_on_files(job, files, dataset, output, formats)
    if dataset is not None:
        raise InputError("--dataset says whose file to replace; name the files after the job")
    loaded = load_job(job)
    options: dict[str, Any] = {}
    if loaded.task in ("study", "plan"):
        from sasweave.studies.checkpoint import Checkpoint

        checkpoint = Checkpoint(output / ".checkpoint")
        options = {"workers": workers, "scheduler": scheduler, "checkpoint": checkpoint}
    elif scheduler is not None:
        raise InputError(f'--scheduler is for studies, and {job} has task = "{loaded.task}"')
    with progress_bar() as progress:
        result = loaded.run(progress=progress, **options)
    extra = _chosen_job(loaded, result, output)
    written = report.write_results(
        result, output, job_text=loaded.text, extra_files=extra, formats=formats
    )
    if options:  # only now is the work safe
        options["checkpoint"].remove()
    typer.echo(f"{result}\n\n{written}")
    return None


def _chosen_job(job: Job, result: Any, output: Path) -> dict[str, str]:
    """Return, as a further file, the components that a deconvolution job left to be found."""
    if job.task != "deconvolve" or not result.chosen:
        return {}
    from sasweave.jobs.chosen import chosen_job

    return {"chosen.toml": chosen_job(result, job.tables, job.path.parent, output)}


def _run_on_files(
    job: Path, files: list[Path], dataset: str | None, output: Path, formats: tuple[str, ...]
) -> None:
    from sasweave import report
    from sasweave.jobs.many_files import run_on_files

    stems = [file.stem for file in files]
    labels = {str(f): f.stem if stems.count(f.stem) == 1 else str(f) for f in files}
    folders = report.file_names(labels.values())

    def write(name: str, loaded: Job, result: Result) -> None:
        folder = output / "files" / folders[labels[name]]
        report.write_results(result, folder, job_text=loaded.text, formats=formats)

    with progress_bar() as progress:
        summary = run_on_files(job, files, dataset=dataset, each=write, progress=progress)
    typer.echo(f"{summary}\n\n{report.write_results(summary, output)}")
    if summary.findings:
        raise InputError(f"{len(summary.findings)} of {len(summary.files)} files failed; see above")


def compare(
    jobs: Annotated[list[Path], typer.Argument(help="Fit jobs on the same data.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder for the comparison's report.")
    ] = None,
) -> None:
    """Rank the models of several fit jobs by their evidence."""
    from sasweave import fitting, report
    from sasweave.jobs import load_job

    if output is not None:
        report.check_output(output)
    stems = [job.stem for job in jobs]
    loaded = {job.stem if stems.count(job.stem) == 1 else str(job): load_job(job) for job in jobs}
    for job in loaded.values():
        if job.task != "fit":
            raise InputError(f"{job.path} is not a fit job; only fits have an evidence")
    with progress_bar() as progress:
        fits: dict[str, Any] = {name: job.run(progress=progress) for name, job in loaded.items()}
    comparison = fitting.compare(fits)
    typer.echo(comparison)
    if output is not None:
        typer.echo(f"\n{report.write_results(comparison, output)}")

"""``sasweave new`` and ``sasweave convert``, which write job files."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from sasweave.cli.options import QUnit
from sasweave.errors import InputError

_Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="The job file to create; by default it is printed."),
]


def new(
    files: Annotated[list[Path], typer.Argument(help="Curves to fit together, or one series.")],
    output: _Output = None,
    model: Annotated[str, typer.Option(help="A name from `sasweave models`.")] = "sphere",
    q_unit: QUnit = None,
) -> None:
    """Write a commented job to start from, for your own files."""
    from sasweave.jobs.starter import starter_job

    _deliver(starter_job(files, _folder(output), model=model, q_unit=q_unit), output)


def convert(
    file: Annotated[Path, typer.Argument(help="An input file of BayesFit.")],
    output: _Output = None,
) -> None:
    """Turn an input file of BayesFit into a job."""
    from sasweave.jobs import bayesfit

    _deliver(bayesfit.convert(file, _folder(output)), output)


def _folder(output: Path | None) -> Path:
    return Path() if output is None else output.parent


def _deliver(job: str, output: Path | None) -> None:
    if output is None:
        typer.echo(job, nl=False)
        return
    try:
        with output.open("x", encoding="utf-8") as file:
            file.write(job)
    except OSError as error:
        raise InputError(f"{output}: {error.strerror}. Choose another name for the job") from None
    typer.echo(f"Wrote {output}. Look it over, then: sasweave run {output} -o results")

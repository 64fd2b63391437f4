"""``sasweave report``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from sasweave.cli.options import Figures


def report(
    result: Annotated[Path, typer.Argument(help="A result.h5, or the folder that holds it.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The folder to write; by default the result's own."),
    ] = None,
    figures: Figures = "svg",
) -> None:
    """Write the report, figures and tables again from a stored result, with no refit."""
    from sasweave.report import rewrite_results

    typer.echo(rewrite_results(result, output, formats=figures.split(",")))

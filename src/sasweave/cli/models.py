"""The ``models`` command."""

from __future__ import annotations

from typing import Annotated

import typer


def models(
    name: Annotated[
        str | None, typer.Argument(help="A model, size distribution or structure factor.")
    ] = None,
    job: Annotated[
        bool, typer.Option("--job", help="Print only NAME's job to start from.")
    ] = False,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print the whole catalogue as Markdown.")
    ] = False,
) -> None:
    """List the models, or show one with its parameters, units and a job to start from."""
    from sasweave.models import catalogue
    from sasweave.models.declaration import Declared, named

    if markdown:
        typer.echo(catalogue.page(), nl=False)
    elif name is None and not job:
        typer.echo("\n\n".join(map(str, catalogue.overview())))
        typer.echo("\nsasweave models NAME shows the parameters and a job to start from.")
    else:
        cls = named(name, Declared)
        typer.echo(catalogue.starter_job(cls) if job else catalogue.entry(cls))

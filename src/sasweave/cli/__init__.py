"""The command line: the only part of sasweave that prints.

Commands import the library inside their bodies, so that ``--help`` answers at once.
"""

from __future__ import annotations

import gc
import sys

import typer

from sasweave.cli import deconvolve, ift, inspect, models, new, report, run
from sasweave.errors import InputError

app = typer.Typer(
    help="Small-angle scattering across many curves: joint fits and deconvolution.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    run.run,
    deconvolve.deconvolve,
    ift.ift,
    inspect.inspect,
    new.new,
    models.models,
    run.compare,
    new.convert,
    report.report,
):
    app.command()(command)


def main() -> None:
    """Run the command line. Bad input exits with status 2 and no traceback."""
    # Imports make many objects and no garbage. Looking through them slows a short run.
    gc.set_threshold(200_000)
    try:
        app()
    except InputError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(2)
    finally:
        gc.freeze()

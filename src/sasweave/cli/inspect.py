"""``sasweave inspect``."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, cast

import typer


def inspect(
    path: Annotated[
        Path, typer.Argument(help="A curve, a series file, a folder of frames or a quoted glob.")
    ],
    q_unit: Annotated[
        str | None, typer.Option(help="The unit of q in the file: 1/A or 1/nm.")
    ] = None,
    curve: Annotated[
        str | None, typer.Option(help="In a file with several curves: a number from 0, or a title.")
    ] = None,
    column4: Annotated[
        str, typer.Option(help="What column 4 holds: auto, dq, dq_fwhm, slit or ignore.")
    ] = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show what is read from a file or folder, what is dropped and what is assumed."""
    from sasweave import io

    choice = int(curve) if curve is not None and curve.isdecimal() else curve
    result = io.inspect(path, q_unit=q_unit, curve=choice, column4=cast("io.Column4", column4))
    if as_json:
        typer.echo(json.dumps(result.to_dict(), indent=2))
    else:
        typer.echo("\n".join([*result.assumptions["Reading"], "", repr(result)]))

"""``sasweave inspect``."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, cast

import typer

from sasweave.cli.options import AsJson, Column4, CurveChoice, QUnit, number_or_title


def inspect(
    path: Annotated[
        Path, typer.Argument(help="A curve, a series file, a folder of frames or a quoted glob.")
    ],
    q_unit: QUnit = None,
    curve: CurveChoice = None,
    column4: Column4 = "auto",
    as_json: AsJson = False,
) -> None:
    """Show what is read from a file or folder, what is dropped and what is assumed."""
    from sasweave import io

    choice = number_or_title(curve)
    result = io.inspect(path, q_unit=q_unit, curve=choice, column4=cast("io.Column4", column4))
    if as_json:
        typer.echo(json.dumps(result.to_dict(), indent=2))
    else:
        typer.echo("\n".join([*result.assumptions["Reading"], "", repr(result)]))

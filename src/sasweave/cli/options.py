"""The options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

Output = Annotated[Path, typer.Option("--output", "-o", help="The folder for the results.")]
Figures = Annotated[
    str,
    typer.Option(metavar="FORMATS", help="Figure formats besides SVG: pdf, png or pdf,png."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
QUnit = Annotated[str | None, typer.Option(help="The unit of q in the file: 1/A or 1/nm.")]
QRange = Annotated[
    tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="The q to use, in 1/A.")
]
CurveChoice = Annotated[
    str | None, typer.Option(help="In a file with several curves: a number from 0, or a title.")
]
Column4 = Annotated[
    str, typer.Option(help="What column 4 holds: auto, dq, dq_fwhm, slit or ignore.")
]


def number_or_title(curve: str | None) -> int | str | None:
    """Return a `CurveChoice` as the readers take it."""
    return int(curve) if curve is not None and curve.isdecimal() else curve

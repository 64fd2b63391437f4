"""``sasweave ift``."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from sasweave.cli.feedback import progress_bar
from sasweave.cli.options import (
    AsJson,
    Column4,
    CurveChoice,
    Figures,
    QRange,
    QUnit,
    number_or_title,
)
from sasweave.errors import InputError
from sasweave.findings import Finding

if TYPE_CHECKING:
    from sasweave.curve_analysis import IftResult
    from sasweave.results import Result


def ift(
    files: Annotated[list[Path], typer.Argument(help="One curve, or several for one table.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A folder for p(r), a GNOM-style .out and a report."),
    ] = None,
    as_json: AsJson = False,
    dmax: Annotated[float | None, typer.Option(help="Fix the largest distance, in A.")] = None,
    alpha: Annotated[float | None, typer.Option(help="Fix the weight of smoothness.")] = None,
    q_range: QRange = None,
    positive: Annotated[
        bool | None, typer.Option(help="Keep p(r) positive. By default the data decide.")
    ] = None,
    interference: Annotated[
        bool | None,
        typer.Option(help="Fit aggregation or repulsion apart. By default the data decide."),
    ] = None,
    rescaled: Annotated[
        bool, typer.Option("--rescaled", help="Also write rescaled.dat, with corrected errors.")
    ] = False,
    q_unit: QUnit = None,
    curve: CurveChoice = None,
    column4: Column4 = "auto",
    figures: Figures = "svg",
) -> None:
    """Find p(r), Rg, dmax, mass and information content, and check the error bars."""
    from sasweave import curve_analysis, io, report

    formats: tuple[str, ...] = ()
    if output is not None:
        formats = report.check_formats(figures.split(","))
        report.check_output(output)
    elif rescaled:
        raise InputError("--rescaled writes a file, so name a folder for it with -o")
    choice = number_or_title(curve)
    options: dict[str, Any] = {"dmax": dmax, "alpha": alpha, "q_range": q_range}
    options |= {"positive": positive, "interference": interference}

    files = list(dict.fromkeys(files))
    stems = Counter(file.stem for file in files)
    results: dict[str, IftResult] = {}
    failures: list[Finding] = []
    with progress_bar() as progress:
        for done, file in enumerate(files):
            label = file.stem if stems[file.stem] == 1 else str(file)
            try:
                data = io.read(file, q_unit=q_unit, curve=choice, column4=cast("Any", column4))
                if len(files) > 1:
                    progress("Transforming", done, len(files))
                    data = replace(data, name=label)
                results[label] = curve_analysis.ift(data, **options)
            except InputError as error:
                if len(failures) == len(files) - 1:
                    raise
                failures.append(Finding("failed", f"{file} was not analysed: {error}."))

    shown: Result = next(iter(results.values()))
    if len(files) > 1:
        shown = curve_analysis.ift_table(results.values(), findings=failures)
    written = [] if output is None else _write(shown, results, output, formats, rescaled=rescaled)
    typer.echo(json.dumps(shown.to_dict(), indent=2) if as_json else shown)
    for lines in written:
        typer.echo(f"\n{lines}", err=as_json)
    if failures:
        raise InputError(f"{len(failures)} of {len(files)} files failed; see above")


def _write(
    shown: Result,
    results: dict[str, IftResult],
    output: Path,
    formats: tuple[str, ...],
    *,
    rescaled: bool,
) -> list[str]:
    """Write one folder, or one for each file below that of their table. Return what to print."""
    from sasweave import io, report

    messages: list[str] = []
    for label, name in report.file_names(results).items():
        result = results[label]
        extra = {}
        if rescaled:
            extra["rescaled.dat"] = io.column_text(result.errors.rescaled(result.curve))
        folder = output if result is shown else output / "files" / name
        written = report.write_results(result, folder, extra_files=extra, formats=formats)
        if result is shown:
            return [str(written)]
        messages += written.notes
    return [*messages, str(report.write_results(shown, output))]

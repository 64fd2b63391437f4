"""A result's output folder."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path

from sasweave.errors import InputError
from sasweave.report.drawing.chart import Chart, check_formats
from sasweave.report.folder import JOB, Content, check_output, replace_files
from sasweave.report.page import REPORT, page_text
from sasweave.report.storage import STORED, Record, read_record, sources, stored_file, write_record
from sasweave.report.tasks import contents_of
from sasweave.results import Result

_EXTRA = re.compile(r"(\w[^/\\]*/)*\w[^/\\]*\.(dat|csv|txt|toml)")


@dataclass(frozen=True)
class Output:
    """Where the report and the job are, and a sentence on each user's file that was in the way."""

    report: Path
    job: Path | None = None
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "\n".join([*self.notes, f"Report: {self.report}"])


def write_results(
    result: Result,
    folder: str | PathLike[str],
    *,
    job_text: str | None = None,
    extra_files: Mapping[str, str] | None = None,
    formats: Iterable[str] = (),
    parts: Iterable[str] = (),
) -> Output:
    """Write ``report.html``, ``result.json``, ``result.h5``, tables, figures and column files.

    An earlier result in `folder` is replaced only by a complete new one. Other files are kept.

    Parameters
    ----------
    job_text
        Written as ``job.toml``, shown in the report and stored.
    extra_files
        Further .dat, .csv, .txt or .toml files: their text by their name in the folder.
    formats
        ``"pdf"`` or ``"png"`` to have the figures in these as well as in SVG.
    parts
        Folders below `folder`, such as ``"files/run1"``, to which the results that this one sums
        up were written. The report links to them, and a later result clears those it lacks.

    Raises
    ------
    InputError
        If the folder cannot be written to, or a format is unknown.
    """
    record = Record(result, job_text, extra_files or {}, tuple(parts))
    return _write(record, Path(folder), partial(write_record, record), formats)


def rewrite_results(
    stored: str | PathLike[str],
    folder: str | PathLike[str] | None = None,
    *,
    formats: Iterable[str] = (),
) -> Output:
    """Write an output folder again from a stored result, or from the folder that holds one.

    `folder` is by default that of a ``result.h5``, and for ``NAME.h5`` a folder ``NAME`` beside it.
    """
    path = stored_file(stored)
    record = read_record(path)
    default = path.parent if path.name == STORED else path.parent / path.stem
    return _write(record, Path(folder or default), partial(shutil.copyfile, path), formats)


def report_figures(result: Result) -> dict[str, Chart]:
    """Return all the figures of a result's report, by the names of their files."""
    return dict(contents_of(result).figures)


def _write(record: Record, folder: Path, stored: Content, formats: Iterable[str]) -> Output:
    formats = check_formats([formats] if isinstance(formats, str) else formats)
    check_output(folder)
    for name in record.extra_files:  # a stored result from elsewhere must not bring a program
        if not _EXTRA.fullmatch(name):
            raise InputError(f"'{name}' cannot be an extra file. Use .dat, .csv, .txt or .toml")
    result, contents = record.result, contents_of(record.result)
    files: dict[str, Content] = {
        "result.json": json.dumps(result.to_dict(), indent=2) + "\n",
        STORED: stored,
        **({} if record.job_text is None else {JOB: record.job_text}),
        **contents.files,
    }
    for table in contents.tables:
        # The byte order mark is how Excel knows that χ² and Å are UTF-8.
        files[f"tables/{table.name}.csv"] = "\ufeff" + table.to_csv()
        files[f"tables/{table.name}.md"] = table.to_markdown()
        files[f"tables/{table.name}.tex"] = table.to_latex()
    drawings: dict[str, str] = {}
    for key, chart in contents.figures.items():
        drawings[key] = files[f"figures/{key}.svg"] = chart.to_svg(f"figure{len(drawings)}")
        files |= {f"figures/{key}.{kind}": chart.write for kind in formats if kind != "svg"}
    files |= record.extra_files
    files[REPORT] = page_text(record, contents, drawings, list(files))
    inputs = {Path(source.path) for source in sources(result) if source.sha256}
    paths, notes = replace_files(folder, files, inputs=inputs, parts=record.parts)
    return Output(paths[REPORT], paths.get(JOB), notes)

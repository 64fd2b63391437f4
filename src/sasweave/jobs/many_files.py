"""One job on each of many files, with one table of the outcomes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import tomli_w

from sasweave.errors import InputError, did_you_mean, located
from sasweave.findings import Finding, Progress
from sasweave.jobs.loader import Job, build_job, read_document
from sasweave.results import Result
from sasweave.tables import Cell, Measured, Table


@dataclass(frozen=True)
class Outcome:
    """One file's main numbers, the errors of those that have one, and its findings' codes."""

    values: Mapping[str, float] = field(default_factory=dict)
    errors: Mapping[str, float] = field(default_factory=dict)
    codes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Summary(Result):
    """The result of `run_on_files`: an `Outcome` for each file, in order."""

    task: ClassVar[str] = "summary"
    files: Mapping[str, Outcome]

    def tables(self) -> tuple[Table, ...]:
        keys = list({key: None for outcome in self.files.values() for key in outcome.values})

        def cell(outcome: Outcome, key: str) -> Cell:
            value = outcome.values.get(key)
            return (
                Measured(value, outcome.errors[key])
                if value is not None and key in outcome.errors
                else value
            )

        rows = tuple(
            (name, *(cell(outcome, key) for key in keys), ", ".join(outcome.codes))
            for name, outcome in self.files.items()
        )
        return (Table("summary", "Results by file", ("file", *keys, "findings"), rows),)

    def _summary(self) -> dict[str, Any]:
        return {"files": {name: vars(outcome) for name, outcome in self.files.items()}}


def run_on_files(
    job: str | PathLike[str],
    files: Iterable[str | PathLike[str]],
    *,
    dataset: str | None = None,
    each: Callable[[str, Job, Result], None] | None = None,
    progress: Progress | None = None,
) -> Summary:
    """Run a fit or deconvolution job once for each file, in place of the file that it names.

    A file that cannot be used does not stop the others: it gets the finding ``failed``.

    Parameters
    ----------
    dataset
        Whose file to replace, where the job has several datasets or series.
    each
        Called with each file's name, job and full result, for instance to write it.

    Raises
    ------
    InputError
        If the job has no file to replace, or fails on every file.
    """
    path = Path(job)
    document, names = read_document(path)[1], list(dict.fromkeys(map(str, files)))
    with located(path):
        _table_with_file(document, dataset)
    outcomes, findings = {}, []
    for done, name in enumerate(names):
        if progress:
            progress("Running the job on each file", done, len(names))
        own = deepcopy(document)
        _table_with_file(own, dataset)["file"] = str(Path(name).absolute())
        try:
            loaded = build_job(path, tomli_w.dumps(own), own)
            result = loaded.run()
        except InputError as error:
            findings.append(Finding("failed", f"{name} was not analysed: {error}."))
            outcomes[name] = Outcome(codes=("failed",))
            continue
        outcomes[name] = _outcome(result.to_dict())
        if each:
            each(name, loaded, result)
    if len(findings) == len(names):
        raise InputError(findings[0].message[:-1] if names else "give at least one file")
    stated = (
        f"Each file was analysed on its own by {path}; its own result says what was assumed.",
    )
    return Summary(findings=tuple(findings), assumptions={"Job": stated}, files=outcomes)


def _table_with_file(document: dict[str, Any], dataset: str | None) -> dict[str, Any]:
    """Return the table of the job whose ``file`` is to be replaced."""
    key = {"fit": "datasets", "deconvolve": "series"}.get(str(document.get("task")))
    tables = document.get(key or "")
    if not isinstance(tables, dict):
        raise InputError("only a job with [datasets.NAME] or [series] can be run on other files")
    if not (tables and all(isinstance(table, dict) for table in tables.values())):
        tables = {"series": tables}
    if dataset is None and len(tables) > 1:
        raise InputError(f"say whose file to replace, with --dataset: {', '.join(tables)}")
    if dataset is not None and dataset not in tables:
        raise InputError(f"there is no dataset '{dataset}'. {did_you_mean(dataset, tables)}")
    table: dict[str, Any] = tables[dataset or next(iter(tables))]
    return table


def _outcome(summary: Mapping[str, Any]) -> Outcome:
    if summary["task"] == "fit":
        estimates = {**summary["parameters"], **summary["derived"]}
        values = {name: estimate["value"] for name, estimate in estimates.items()}
        errors = {name: estimate["sd"] for name, estimate in estimates.items()}
        values["reduced_chi2"] = summary["reduced_chi2"]
    else:
        values, errors = {"chi2": summary["chi2"]}, {}
        for name, component in summary["components"].items():
            values[f"{name}.rg"] = component["rg"]
            low, high = component["rg_interval95"] or (None, None)
            values |= {f"{name}.rg_low95": low, f"{name}.rg_high95": high}
    return Outcome(
        {key: value for key, value in values.items() if value is not None},
        {key: value for key, value in errors.items() if value is not None},
        tuple(dict.fromkeys(finding["code"] for finding in summary["findings"])),
    )

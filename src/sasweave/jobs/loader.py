"""Opening a job file and handing it to its task."""

from __future__ import annotations

import re
import tomllib
from dataclasses import dataclass, field
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from sasweave.errors import InputError, did_you_mean, located
from sasweave.findings import Progress
from sasweave.io.decoding import read_text
from sasweave.jobs.schema import Compute
from sasweave.results import Result

# Each module offers prepare(document, folder) -> Compute, and is imported only for its own jobs.
_TASKS = {
    "fit": "sasweave.jobs.fit_job",
    "deconvolve": "sasweave.jobs.deconvolution_job",
    "study": "sasweave.jobs.study_job",
    "plan": "sasweave.jobs.plan_job",
}


@dataclass(frozen=True)
class Job:
    """A checked job whose data have been read."""

    path: Path
    text: str = field(repr=False)
    task: str
    tables: dict[str, Any] = field(repr=False)
    compute: Compute = field(repr=False)

    def run(self, *, progress: Progress | None = None, **options: Any) -> Result:
        """Compute the result. No files are written.

        `options` say how to run, not what: a study takes `workers` and `scheduler`, for example.
        """
        with located(self.path):
            return self.compute(progress=progress, **options)


def read_document(path: Path) -> tuple[str, dict[str, Any]]:
    """Return the text of a job file and its tables."""
    text = read_text(path)
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        remedy = "Put text in straight quotes, and write paths with / rather than \\"
        if place := re.search(r"at line (\d+)", str(error)):  # repr shows invisible characters
            line = text.split("\n")[int(place[1]) - 1].removesuffix("\r")
            remedy = f"That line is {line[:100]!r}. {remedy}"
        raise InputError(f"{path}: not valid TOML: {error}. {remedy}") from None
    for key in [key for key in document if key.lower() == "task"]:
        document["task"] = str(document.pop(key)).lower()
    return text, document


def build_job(path: Path, text: str, document: dict[str, Any]) -> Job:
    """Check the tables of the job file at `path` and read the data that they name."""
    with located(path):
        task = str(document.get("task", ""))
        if task not in _TASKS:
            cause = f"unknown task '{task}'" if task else "'task' is missing"
            raise InputError(f"{cause}. {did_you_mean(task, _TASKS)}")
        tables = {key: value for key, value in document.items() if key != "task"}
        compute = import_module(_TASKS[task]).prepare(tables, path.parent)
        return Job(path, text, task, tables, compute)


def load_job(path: str | PathLike[str]) -> Job:
    """Check a job file and read its data. Paths in it are relative to the file.

    Raises
    ------
    InputError
        If the job or its data cannot be used.
    """
    return build_job(Path(path), *read_document(Path(path)))

"""What each task adds to an output folder, besides what every result has."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module

from sasweave.report.drawing.chart import Chart
from sasweave.report.folder import Content
from sasweave.results import Result
from sasweave.tables import Table

# Each name is a function of the result, imported only for its own task.
_TASKS = {
    "fit": "fitting.fit_contents",
    "compare": "fitting.comparison_contents",
    "ift": "single_curve.ift_contents",
    "deconvolve": "deconvolution.deconvolution_contents",
    "study": "studies.study_contents",
    "plan": "studies.plan_contents",
    "ift_table": "many_files.many_files_contents",
    "summary": "many_files.many_files_contents",
}


@dataclass(frozen=True)
class Contents:
    """A report's title and opening sentence, tables, and figures and files by name."""

    title: str
    summary: str = ""
    tables: tuple[Table, ...] = ()
    figures: Mapping[str, Chart] = field(default_factory=dict)
    files: Mapping[str, Content] = field(default_factory=dict)
    without_findings: str = "No check raised a finding."


def contents_of(result: Result) -> Contents:
    """Return all that is shown of `result`. A task with no entry here gets its tables alone."""
    contents = Contents(result.task.replace("_", " ").capitalize())
    if result.task in _TASKS:
        module, function = _TASKS[result.task].split(".")
        contents = getattr(import_module(f"{__name__}.{module}"), function)(result)
    own = result.tables()
    return replace(contents, tables=(*own[:2], *contents.tables, *own[2:]))


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as "3 curves"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"

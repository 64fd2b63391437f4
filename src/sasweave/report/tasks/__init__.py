"""What each task adds to an output folder, besides what every result has."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module

from sasweave.report.drawing.chart import Chart
from sasweave.report.folder import Content
from sasweave.results import Result
from sasweave.tables import Table

# Each name is a function of the result, imported only for its own task.
_TASKS = {
    "fit": "fitting.fit_contents",
    "compare": "fitting.comparison_contents",
}


@dataclass(frozen=True)
class Contents:
    """A report's title and opening sentence, further tables, and figures and files by name."""

    title: str
    summary: str = ""
    tables: tuple[Table, ...] = ()
    figures: Mapping[str, Chart] = field(default_factory=dict)
    files: Mapping[str, Content] = field(default_factory=dict)


def contents_of(result: Result) -> Contents:
    """Return what `result` adds. A task with no entry here gets its tables alone."""
    if result.task not in _TASKS:
        return Contents(result.task.replace("_", " ").capitalize())
    module, function = _TASKS[result.task].split(".")
    contents: Contents = getattr(import_module(f"{__name__}.{module}"), function)(result)
    return contents


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as "3 curves"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"

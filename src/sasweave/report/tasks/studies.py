"""The output of a simulation study and of a plan."""

from __future__ import annotations

import math

import numpy as np

from sasweave.report import figures
from sasweave.report.columns import column_csv
from sasweave.report.drawing.chart import Chart
from sasweave.report.drawing.palette import in_groups
from sasweave.report.folder import Content, file_names
from sasweave.report.tasks import Contents, counted
from sasweave.studies.plan_result import PlanResult
from sasweave.studies.result import StudyResult

_MOST_AS_TEXT = 1_000_000  # estimates; beyond this they are only in the stored result


def study_contents(result: StudyResult) -> Contents:
    """Return the output of a study."""
    summary = (
        f"{counted(len(result.conditions), 'condition')}, with "
        f"{counted(result.replicates, 'simulated fit')} each."
    )
    scores = {name: c.score for name, c in result.conditions.items() if math.isfinite(c.score)}
    if len(scores) > 1:
        best = min(scores, key=scores.__getitem__)
        summary += f" The lowest score is that of {best}, {scores[best]:.3g} %."
    return Contents("Simulation study", summary, figures=_figures(result), files=_files(result))


def plan_contents(result: PlanResult) -> Contents:
    """Return the output of a plan."""
    name, best = next(iter(result.candidates.items()))
    summary = (
        f"The most promising candidate is {name}, with a gain in precision of {best.gain:.3g}."
    )
    charts = {"gains": figures.gains(result), "expected-errors": figures.expected_errors(result)}
    check = study_contents(result.check) if result.check else Contents("")
    return Contents(
        "Experiment plan", summary, figures={**charts, **check.figures}, files=check.files
    )


def _figures(result: StudyResult) -> dict[str, Chart]:
    charts = {"scores": figures.scores(result), "coverage": figures.coverage(result)}
    for suffix, names in in_groups(list(result.conditions)).items():
        charts[f"histograms{suffix}"] = figures.histograms(result, conditions=names)
    return charts | {"simulated-data": figures.simulated_data(result)}


def _files(result: StudyResult) -> dict[str, Content]:
    if (
        result.replicates * sum(len(c.parameters) for c in result.conditions.values())
        > _MOST_AS_TEXT
    ):
        return {}
    files: dict[str, Content] = {}
    for name, stem in file_names(result.conditions).items():
        condition = result.conditions[name]
        found = condition.parameters.items()
        files[f"estimates/{stem}.csv"] = column_csv(
            [
                ("replicate", np.arange(result.replicates)),
                ("converged", condition.converged.astype(int)),
                *((key, a.estimates) for key, a in found),
                *((f"{key}.truth", a.truths) for key, a in found if len(a.truths) > 1),
            ]
        )
    return files

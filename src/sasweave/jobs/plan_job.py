"""``task = "plan"``."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field

from sasweave.errors import InputError
from sasweave.jobs.experiment_table import Experiment, Settings
from sasweave.jobs.schema import Compute, validated
from sasweave.studies.planning import FORECAST_FIT, plan


class _PlanTable(Settings):
    replicates: int = Field(0, ge=0)
    candidates: dict[str, dict[str, Any]] = Field(default_factory=dict)


def prepare(document: dict[str, Any], folder: Path) -> Compute:
    """Check a plan job and read its files. It runs with the options of `plan`."""
    experiment = Experiment(document, folder, _PlanTable, refused=FORECAST_FIT)
    table = validated(_PlanTable, experiment.own)
    candidates = experiment.variants(table.candidates, table.sweep, "candidates")
    if not candidates:
        raise InputError("there is nothing to rank: add a table [candidates.NAME], or a sweep")
    return partial(
        plan,
        experiment.base,
        candidates,
        replicates=table.replicates,
        score=table.score,
        seed=table.seed,
    )

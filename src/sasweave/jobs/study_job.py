"""``task = "study"``."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field

from sasweave.jobs.experiment_table import Experiment, Settings
from sasweave.jobs.schema import Compute, validated
from sasweave.studies.runner import REPLICATES, study


class _StudyTable(Settings):
    replicates: int = Field(REPLICATES, ge=1)
    conditions: dict[str, dict[str, Any]] = Field(default_factory=dict)


def prepare(document: dict[str, Any], folder: Path) -> Compute:
    """Check a study job and read its files. It runs with the options of `study`."""
    experiment = Experiment(document, folder, _StudyTable)
    table = validated(_StudyTable, experiment.own)
    conditions = experiment.variants(table.conditions, table.sweep, "conditions") or experiment.base
    return partial(
        study, conditions, replicates=table.replicates, score=table.score, seed=table.seed
    )

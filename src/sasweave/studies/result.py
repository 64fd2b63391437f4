"""What a simulation study found."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar

from sasweave.data import Curve
from sasweave.numerics.arrays import Array, Flags, Indices
from sasweave.results import Result
from sasweave.tables import Cell, Interval, Table


@dataclass(frozen=True, eq=False)
class Histogram:
    """Counts of estimates or, if `of_errors`, of their differences from drawn truths.

    There is one more edge than there are counts. `below` and `above` count the far tails.
    """

    edges: Array
    counts: Indices
    below: int
    above: int
    of_errors: bool


@dataclass(frozen=True, eq=False)
class Accuracy:
    """How well one parameter or derived quantity was recovered.

    Whatever needs the truth is NaN for a quantity that the true model does not have.

    Attributes
    ----------
    truth
        The true value, or the mean of the drawn ones.
    mean, bias, rms_error
        The mean estimate, and the mean and root mean square of estimate minus truth.
    reported_sd
        The typical (geometric mean) standard deviation that the fits reported.
    coverage68, coverage95
        The share of all replicates whose interval held the truth. A failed fit holds nothing.
    estimates
        One for each replicate, NaN where the fit failed.
    truths
        One for each replicate if they were drawn, or else a single one.
    """

    unit: str
    truth: float
    mean: float
    bias: float
    rms_error: float
    reported_sd: float
    coverage68: float
    coverage95: float
    histogram: Histogram
    estimates: Array
    truths: Array


@dataclass(frozen=True, eq=False)
class SimulatedDataset:
    """One fitted dataset of a condition. The numbers are means over the replicates.

    Attributes
    ----------
    example, exact
        The first replicate's curve, and its intensity without noise.
    """

    example: Curve
    exact: Array
    points: int
    reduced_chi2: float
    good_parameters: float
    weight: float
    error_factor: float


@dataclass(frozen=True, eq=False)
class ConditionResult:
    """The outcome under one condition.

    Attributes
    ----------
    score, score_interval95
        The mean, over the scored quantities, of RMS error over true value in per cent; and its
        bootstrap interval.
    score_change, score_change_interval95
        The score minus that of the first condition. The bootstrap is paired.
    failed, unconverged
        Replicates that gave no estimate, and those whose estimate counts but had not settled.
    converged
        A flag for each replicate.
    reduced_chi2, good_parameters, log10_alpha
        Means over the replicates.
    parameters
        The fitted parameters and then the derived quantities, by name.
    """

    score: float
    score_interval95: tuple[float, float]
    score_change: float
    score_change_interval95: tuple[float, float]
    failed: int
    unconverged: int
    converged: Flags
    reduced_chi2: float
    good_parameters: float
    log10_alpha: float
    parameters: Mapping[str, Accuracy]
    datasets: Mapping[str, SimulatedDataset]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StudyResult(Result):
    """The outcome of `sasweave.studies.study`.

    Attributes
    ----------
    conditions
        By name, in the order given.
    scored
        The quantities in the score. Every condition has them among its `parameters`.
    """

    task: ClassVar[str] = "study"
    conditions: Mapping[str, ConditionResult]
    scored: tuple[str, ...]
    replicates: int
    seed: int

    def tables(self) -> tuple[Table, ...]:
        return self._scores(), self._accuracy(), self._datasets()

    def _scores(self) -> Table:
        first = next(iter(self.conditions))
        columns = "condition", "score (%)", "95 % interval", f"change from {first} (95 %)"
        rows = tuple(
            (
                name,
                digits(c.score),
                Interval(*c.score_interval95),
                "" if name == first else Interval(*c.score_change_interval95),
                digits(c.reduced_chi2, 4),
                c.failed,
                c.unconverged,
            )
            for name, c in self.conditions.items()
        )
        title = (
            f"Mean relative RMS error of {', '.join(self.scored)} in {self.replicates} replicates"
        )
        return Table("scores", title, (*columns, "reduced chi2", "failed", "unconverged"), rows)

    def _accuracy(self) -> Table:
        columns = "condition", "parameter", "unit", "truth", "bias", "RMS error", "reported sd"
        rows = tuple(
            (
                name,
                key,
                a.unit,
                digits(a.truth, 5),
                *map(digits, (a.bias, a.rms_error, a.reported_sd, a.coverage68, a.coverage95)),
            )
            for name, condition in self.conditions.items()
            for key, a in ((key, condition.parameters[key]) for key in self.scored)
        )
        title = "Accuracy of the scored quantities"
        return Table("accuracy", title, (*columns, "coverage 68 %", "coverage 95 %"), rows)

    def _datasets(self) -> Table:
        columns = "condition", "dataset", "points", "reduced chi2", "good parameters", "weight"
        rows = tuple(
            (
                name,
                key,
                d.points,
                digits(d.reduced_chi2, 4),
                *map(digits, (d.good_parameters, d.weight, d.error_factor)),
            )
            for name, condition in self.conditions.items()
            for key, d in condition.datasets.items()
        )
        return Table("datasets", "Datasets, on average", (*columns, "error factor"), rows)

    def _summary(self) -> dict[str, Any]:
        conditions = {
            name: {
                **_entries(condition, "converged"),
                "parameters": {
                    key: {**_entries(a, "estimates", "truths"), "histogram": asdict(a.histogram)}
                    for key, a in condition.parameters.items()
                },
                "datasets": {
                    key: _entries(d, "example", "exact") for key, d in condition.datasets.items()
                },
            }
            for name, condition in self.conditions.items()
        }
        return {
            "replicates": self.replicates,
            "seed": self.seed,
            "scored": self.scored,
            "conditions": conditions,
        }


def digits(value: float, count: int = 3) -> Cell:
    """Return a table cell with `count` significant digits."""
    return float(f"{value:.{count}g}") if math.isfinite(value) else None


def _entries(record: Any, *without: str) -> dict[str, Any]:
    return {f.name: getattr(record, f.name) for f in fields(record) if f.name not in without}

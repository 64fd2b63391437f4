"""The ranking of candidate measurements."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from sasweave.results import Result
from sasweave.studies.result import StudyResult, digits
from sasweave.tables import Table, unit_text

BASELINE = "baseline"
"""The name of the experiment without any candidate, in tables and in a plan's check."""


@dataclass(frozen=True)
class Precision:
    """What an experiment is expected to say about one quantity.

    Attributes
    ----------
    truth
        The value that was assumed, or the mean of the drawn ones.
    sd
        The standard deviation that a fit will report, priors included.
    gain
        The baseline's `sd` over this one: 2 means half the error.
    rms_error
        The error expected at the assumed truth, which is what a study measures. It is below `sd`
        where a Gaussian prior is centred on the truth.
    """

    unit: str
    truth: float
    sd: float
    gain: float
    rms_error: float


@dataclass(frozen=True)
class Forecast:
    """One experiment. `gain` is the geometric mean of its `parameters`' gains."""

    gain: float
    parameters: Mapping[str, Precision]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PlanResult(Result):
    """The outcome of `sasweave.studies.plan`.

    Attributes
    ----------
    scored
        The quantities by whose precision the candidates are ranked.
    baseline
        The experiment without any candidate.
    candidates
        By name, the best first.
    check
        A study of the baseline and every candidate, if one was asked for.
    """

    task: ClassVar[str] = "plan"
    scored: tuple[str, ...]
    baseline: Forecast
    candidates: Mapping[str, Forecast]
    check: StudyResult | None

    def tables(self) -> tuple[Table, ...]:
        forecasts = {**self.candidates, BASELINE: self.baseline}
        units = {
            key: f" ({unit_text(p.unit)})" if p.unit else ""
            for key, p in self.baseline.parameters.items()
        }
        ranking = Table(
            "ranking",
            "Candidates by expected gain in precision",
            ("candidate", "gain", *(f"sd of {key}{unit}" for key, unit in units.items())),
            tuple(
                (name, digits(forecast.gain), *(digits(p.sd) for p in forecast.parameters.values()))
                for name, forecast in forecasts.items()
            ),
        )
        if self.check is None:
            return (ranking,)
        rows = []
        for name, forecast in forecasts.items():
            simulated = self.check.conditions[name]
            for key, expected in forecast.parameters.items():
                found = simulated.parameters[key]
                numbers = expected.rms_error, found.rms_error, found.coverage95
                rows.append((name, key + units[key], *map(digits, numbers), simulated.failed))
        columns = "candidate", "parameter", "expected RMS error", "simulated", "coverage 95 %"
        title = f"Check by {self.check.replicates} simulated fits each"
        return ranking, Table("check", title, (*columns, "failed"), tuple(rows))

    def _summary(self) -> dict[str, Any]:
        return {
            "scored": self.scored,
            "ranking": list(self.candidates),
            "baseline": asdict(self.baseline),
            "candidates": {name: asdict(forecast) for name, forecast in self.candidates.items()},
            "check": self.check and self.check._summary(),
        }

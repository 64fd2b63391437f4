"""Ranking models of the same data by their evidence."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from sasweave.errors import InputError
from sasweave.findings import Finding
from sasweave.fitting.result import FitResult
from sasweave.numerics.evidence import evidence_weights
from sasweave.results import Result
from sasweave.tables import Table

_DECISIVE = 20.0  # odds below which two models are not told apart


@dataclass(frozen=True)
class Candidate:
    """One model's standing. `probability` assumes that all were equally likely beforehand."""

    log_evidence: float
    log10_odds: float  # against the best
    probability: float
    reduced_chi2: float
    good_parameters: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Result):
    """The result of `sasweave.compare`: `models` by name, the most probable first."""

    task: ClassVar[str] = "compare"
    models: Mapping[str, Candidate]

    def tables(self) -> tuple[Table, ...]:
        columns = ("model", "probability", "log10 odds", "reduced χ²", "good parameters")
        rows = tuple(
            (
                name,
                round(m.probability, 4),
                round(m.log10_odds, 1),
                round(m.reduced_chi2, 3),
                round(m.good_parameters, 1),
            )
            for name, m in self.models.items()
        )
        return (Table("models", "Models by evidence", columns, rows),)

    def _summary(self) -> dict[str, Any]:
        return {"models": {name: asdict(model) for name, model in self.models.items()}}


def compare(fits: Mapping[str, FitResult]) -> Comparison:
    """Rank fits of different models to the same curves by their evidence.

    The evidence rewards a good fit and charges for freedom that the data did not need, so it
    depends on the priors' widths: state them as honestly as the model.

    Raises
    ------
    InputError
        If the fits used different points or dataset weights, or a shape parameter has no prior.
    """
    if len(fits) < 2:
        raise InputError("a comparison needs at least two fits")
    first = next(iter(fits))
    for name, fit in fits.items():
        if not isinstance(fit, FitResult):
            raise InputError(f"'{name}' is not a fit; only fits have an evidence")
        if _points(fit) != _points(fits[first]):
            raise InputError(
                f"'{name}' and '{first}' were fitted to different points or with different "
                "weights. Use the same files, q ranges and weights in both"
            )
        if not math.isfinite(fit.log_evidence):
            raise InputError(
                f"'{name}' has no evidence, because a parameter is undetermined or has an open "
                "range. Give each one a Gaussian prior, or both a min and a max"
            )
    ranked = sorted(fits.items(), key=lambda item: -item[1].log_evidence)
    logs = np.array([fit.log_evidence for _, fit in ranked])
    models = {
        name: Candidate(
            fit.log_evidence,
            (fit.log_evidence - float(logs[0])) / math.log(10),
            p,
            fit.reduced_chi2,
            fit.good_parameters,
        )
        for (name, fit), p in zip(ranked, evidence_weights(-2 * logs).tolist(), strict=True)
    }
    (best, best_fit), (second, _) = ranked[:2]
    findings = [
        Finding(f.code, f"Even the best model, '{best}', has a fault. {f.message}", f.remedy)
        for f in best_fit.findings
        if f.code in ("misfit", "conflict", "not_converged")
    ]
    if logs[0] - logs[1] < math.log(_DECISIVE):
        findings.append(
            Finding(
                "undecided",
                f"The data hardly tell '{best}' from '{second}': the odds are "
                f"{math.exp(logs[0] - logs[1]):.3g} to 1.",
                "Report both, or add a measurement on which they differ.",
            )
        )
    stated = (
        "The models were taken to be equally probable beforehand.",
        "Each evidence is Laplace's estimate, with the priors as stated (or at the fixed alpha).",
    )
    assumptions = {"Comparison": stated} | {
        f"{name}: {heading}": sentences
        for name, fit in ranked
        for heading, sentences in fit.assumptions.items()
    }
    return Comparison(findings=tuple(findings), assumptions=assumptions, models=models)


def _points(fit: FitResult) -> list[tuple[bytes, bytes, float]]:
    curves = fit.datasets.values()
    return sorted((d.curve.q.tobytes(), d.curve.intensity.tobytes(), d.weight) for d in curves)

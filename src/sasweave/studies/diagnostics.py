"""What to know before trusting a study."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from sasweave.findings import Finding
from sasweave.studies.result import ConditionResult
from sasweave.studies.trial import Trial

_ALARM = 3.5  # standard errors
_LOW_COVERAGE = 0.90
_CHI2_TOLERANCE = 0.1


def listing(names: Iterable[str], most: int = 6) -> str:
    """Return quoted names for a sentence."""
    quoted = [f"'{name}'" for name in names]
    return ", ".join(quoted[:most]) + f" and {len(quoted) - most} more" * (len(quoted) > most)


def study_findings(
    trials: Mapping[str, Trial],
    results: Mapping[str, ConditionResult],
    reasons: Mapping[str, str],
    scored: Sequence[str],
) -> Iterator[Finding]:
    """Yield what to know before trusting a study's scores."""
    replicates = len(next(iter(results.values())).converged)
    for name, result in results.items():
        if result.failed:
            yield Finding(
                "failed_fits",
                f"{result.failed} of {replicates} fits under '{name}' gave no estimate: "
                f"{reasons[name]}.",
                "They count against the coverage. The score, bias and RMS error describe only the "
                "others, and may flatter.",
            )
    if names := [name for name, r in results.items() if r.unconverged > 0.01 * replicates]:
        yield Finding(
            "not_converged",
            f"More than 1 % of the fits under {listing(names)} had not settled. They count in "
            "every figure.",
            "The data probably leave some parameters free. Give those priors, or fix them.",
        )
    if names := [name for name, result in results.items() if _misfits(result, replicates)]:
        yield Finding(
            "misfit",
            f"Reduced chi2 does not average 1 under {listing(names)}.",
            "Unless a wrong model or wrong errors are the point of the study, compare the fitted "
            "model with the true one, and the priors' ranges with the true values.",
        )
    limit = min(_LOW_COVERAGE, 0.95 - _ALARM * math.sqrt(0.95 * 0.05 / replicates))
    coverages = {(r.parameters[k].coverage95, k, n) for n, r in results.items() for k in scored}
    if low := sorted(entry for entry in coverages if entry[0] < limit):
        coverage, key, worst = low[0]
        yield Finding(
            "low_coverage",
            f"95 % intervals miss the truth too often under "
            f"{listing(dict.fromkeys(name for *_, name in low))}: that of {key} holds it in "
            f"{coverage:.0%} of the fits under '{worst}'.",
            "A real fit with these settings would understate its errors. The defaults for "
            "intervals, errors, alpha and starts guard against the usual causes.",
        )
    if names := [name for name, trial in trials.items() if _centred(trial, scored)]:
        yield Finding(
            "prior_at_truth",
            f"Under {listing(names)} a Gaussian prior is centred on the truth, which no real prior "
            "is. That flatters the score and the coverage.",
            "Set draw_truth to true, so that each replicate has its own truth from the priors.",
        )
    yield from source_findings(trials)


def source_findings(trials: Mapping[str, Trial]) -> Iterable[Finding]:
    """Return the doubts about the measured files, each once."""
    sources = (m.curve.source for t in trials.values() for m in t.simulator.measurements.values())
    return dict.fromkeys(finding for source in sources if source for finding in source.findings)


def _misfits(result: ConditionResult, replicates: int) -> bool:
    return any(
        abs(dataset.reduced_chi2 - 1)
        > _CHI2_TOLERANCE
        + _ALARM * math.sqrt(2 / max(dataset.points - dataset.good_parameters, 1) / replicates)
        for dataset in result.datasets.values()
    )


def _centred(trial: Trial, scored: Sequence[str]) -> bool:
    """Return whether a scored parameter has a Gaussian prior with its mean at the fixed truth."""
    unknowns = trial.problem.unknowns
    truths = trial.truths(trial.simulator.x[None])[0, : len(unknowns)]
    centred = unknowns.gaussian & np.isclose(unknowns.natural(unknowns.mean), truths, atol=0)
    return not trial.condition.draw_truth and any(
        trial.names[k] in scored for k in centred.nonzero()[0]
    )

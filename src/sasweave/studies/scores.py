"""From the replicates' estimates to scores, biases, coverage and histograms."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from sasweave.numerics.arrays import Array
from sasweave.studies.chunks import Outcome
from sasweave.studies.result import Accuracy, ConditionResult, Histogram, SimulatedDataset
from sasweave.studies.trial import Trial

_RESAMPLES = 1000
_GROUPS = 500  # the bootstrap resamples sums over groups of replicates, so its cost has a limit
_TAIL = 0.005  # the share at each end that a histogram's range may leave out


class Scorer:
    """Sums up one condition after another, and compares each with the first."""

    def __init__(self, scored: Sequence[str], replicates: int, seed: int) -> None:
        self.scored, self.seed = scored, seed
        groups = min(replicates, _GROUPS)
        self.starts = np.arange(groups) * replicates // groups
        picks = np.random.default_rng(seed).integers(groups, size=(_RESAMPLES, groups))
        # How often each resample holds each group. The first row is the study as it was.
        self.counts = np.array(
            [np.ones(groups), *(np.bincount(p, minlength=groups) for p in picks)]
        )
        self.first: Array | None = None

    def summary(self, trial: Trial, outcome: Outcome) -> ConditionResult:
        """Return a condition's result."""
        example = trial.simulator.simulate(self.seed, range(1))
        truths = outcome.truths if len(outcome.truths) else trial.truths(example.x)
        fitted = int(outcome.overall[-1])
        with np.errstate(all="ignore"):
            parameters = {
                name: _accuracy(unit, *columns, drawn=trial.condition.draw_truth)
                for name, unit, *columns in zip(
                    trial.names, trial.units, outcome.estimates.T, truths.T, outcome.quantities.T,
                    strict=True,
                )
            }  # fmt: skip
            scores = np.mean([self._relative_errors(parameters[n]) for n in self.scored], axis=0)
            self.first = scores if self.first is None else self.first
            changes = scores - self.first
            means, overall = outcome.datasets / fitted, outcome.overall / fitted
        curves = trial.simulator.curves(example, f"Simulated as replicate 0 of seed {self.seed}.")
        datasets = {
            name: SimulatedDataset(curve, example.exact[0, span], len(curve), *numbers)
            for (name, curve), span, numbers in zip(
                curves.items(), trial.problem.spans, means.T.tolist(), strict=True
            )
        }
        return ConditionResult(
            score=float(scores[0]),
            score_interval95=_interval(scores[1:]),
            score_change=float(changes[0]),
            score_change_interval95=_interval(changes[1:]),
            failed=len(outcome.converged) - fitted,
            unconverged=fitted - int(outcome.converged.sum()),
            converged=outcome.converged,
            reduced_chi2=float(overall[0]),
            good_parameters=float(overall[1]),
            log10_alpha=float(overall[2]),
            parameters=parameters,
            datasets=datasets,
        )

    def _relative_errors(self, accuracy: Accuracy) -> Array:
        """Return RMS error over RMS truth in per cent (eq. 15), for each resample."""
        errors = accuracy.estimates - accuracy.truths
        squares = np.where(np.isnan(errors), 0.0, [errors**2, 0 * errors + accuracy.truths**2])
        error, truth = np.einsum("rg,kg->kr", self.counts, np.add.reduceat(squares, self.starts, 1))
        return np.asarray(100 * np.sqrt(error / truth))


def _interval(resampled: Array) -> tuple[float, float]:
    finite = resampled[np.isfinite(resampled)]
    low, high = np.quantile(finite if len(finite) else [np.nan], [0.025, 0.975]).tolist()
    return low, high


def _mean(values: Array) -> float:
    known = ~np.isnan(values)
    return float(values.sum(where=known) / known.sum())


def _accuracy(unit: str, estimates: Array, truths: Array, sums: Array, *, drawn: bool) -> Accuracy:
    errors, truth = estimates - truths, _mean(truths)
    log_sd, with_sd, *held = sums
    coverage = [math.nan if math.isnan(truth) else float(n / len(estimates)) for n in held]
    of_errors = drawn and not math.isnan(truth)
    return Accuracy(
        unit=unit,
        truth=truth,
        mean=_mean(estimates),
        bias=_mean(errors),
        rms_error=math.sqrt(_mean(errors**2)),
        reported_sd=float(np.exp(log_sd / with_sd)),
        coverage68=coverage[0],
        coverage95=coverage[1],
        histogram=_histogram(errors if of_errors else estimates, of_errors),
        estimates=estimates,
        truths=truths,
    )


def _histogram(values: Array, of_errors: bool) -> Histogram:
    values = values[np.isfinite(values)]
    low, high = np.quantile(values, [_TAIL, 1 - _TAIL]) if len(values) else (0.0, 1.0)
    margin = max(0.1 * (high - low), 1e-9 * abs(high)) or 1.0
    bins = int(np.clip(math.sqrt(len(values)), 5, 60))
    counts, edges = np.histogram(values, bins, (low - margin, high + margin))
    below, above = int((values < edges[0]).sum()), int((values > edges[-1]).sum())
    return Histogram(edges, counts, below, above, of_errors)

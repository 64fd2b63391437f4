"""Ranking candidate measurements by their Fisher information."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np

from sasweave.errors import InputError, located
from sasweave.findings import Finding, Progress
from sasweave.fitting.dataset import Dataset
from sasweave.fitting.estimates import propagated
from sasweave.fitting.laplace import Laplace
from sasweave.fitting.problem import Objective, announce_compilation
from sasweave.fitting.weighting import weigh
from sasweave.numerics.arrays import Array
from sasweave.studies.assumptions import grouped, statements
from sasweave.studies.checkpoint import Checkpoint
from sasweave.studies.condition import Condition
from sasweave.studies.diagnostics import listing, source_findings
from sasweave.studies.plan_result import BASELINE, Forecast, PlanResult, Precision
from sasweave.studies.result import StudyResult
from sasweave.studies.runner import study
from sasweave.studies.simulation import check_whole
from sasweave.studies.trial import Trial, prepare_trials, scored_names

FORECAST_FIT = {"alpha": 1.0, "errors": "as_given", "starts": 1, "intervals": "gaussian"}
"""The settings of the fit that a forecast describes, whatever a condition says."""
_DRAWS = 256  # truths that a forecast is averaged over, if they are drawn
_ROUGH = 0.25  # the relative error above which a linear forecast is in doubt
_MISMATCH = 1.3  # between a forecast and its check


class _Errors(NamedTuple):
    """The expected errors of each quantity."""

    truth: Array
    sd: Array
    rms: Array


def plan(
    baseline: Condition | Mapping[str, Dataset],
    candidates: Mapping[str, Condition | Dataset],
    *,
    score: Sequence[str] | None = None,
    replicates: int = 0,
    seed: int = 0,
    workers: int | None = None,
    scheduler: Any = None,
    checkpoint: str | PathLike[str] | Checkpoint | None = None,
    progress: Progress | None = None,
) -> PlanResult:
    """Rank candidate measurements by how much they would shrink the errors of chosen quantities.

    Errors come from the Fisher information at the truth, plus the priors. All other parameters,
    a candidate's own scale and background among them, stay free. No fit is needed, but the model
    is taken to be linear within the errors. A condition's `alpha`, `errors`, `starts` and
    `intervals` are not used.

    Parameters
    ----------
    baseline
        The measurements that there are, or will be in any case. With `Condition.draw_truth`, the
        forecasts are averaged over truths from the priors.
    candidates
        By name: a `Measurement` to add to the baseline, or a `Condition` to take its place.
    score
        The quantities whose precision counts, as in `study`.
    replicates
        If not 0, every forecast is checked by a study of this size.
    seed, workers, scheduler, checkpoint, progress
        As in `study`.

    Raises
    ------
    InputError
        If a measurement or setting cannot be used.
    """
    check_whole("replicates", replicates, 0)
    check_whole("seed", seed, 0)
    base = baseline if isinstance(baseline, Condition) else Condition(baseline)
    conditions = _conditions(base, candidates)
    announce_compilation(progress)
    trials = prepare_trials(conditions, "candidate")
    scored = scored_names(trials, score, "candidate")
    forecasts: dict[str, Forecast] = {}
    for name, trial in trials.items():
        if progress:
            progress("Ranking the candidates", len(forecasts), len(trials))
        with located(f"candidate '{name}'"), np.errstate(all="ignore"):
            forecasts[name] = _forecast(trial, seed, scored, forecasts.get(BASELINE))
    check = None
    if replicates:
        check = study(
            conditions,
            replicates=replicates,
            score=scored,
            seed=seed,
            workers=workers,
            scheduler=scheduler,
            checkpoint=checkpoint,
            progress=progress,
        )
    ranking = sorted(candidates, key=lambda name: -forecasts[name].gain)
    stated = {name: list(statements(trial)) for name, trial in trials.items()}
    return PlanResult(
        findings=(*_findings(forecasts, check), *source_findings(trials)),
        assumptions={"Plan": _method(base, replicates), **grouped(stated, "Experiment")},
        scored=scored,
        baseline=forecasts[BASELINE],
        candidates={name: forecasts[name] for name in ranking},
        check=check,
    )


def _conditions(
    base: Condition, candidates: Mapping[str, Condition | Dataset]
) -> dict[str, Condition]:
    """Return the baseline and the candidates, with the fit that a forecast describes."""
    if not (isinstance(candidates, Mapping) and candidates):
        raise InputError("give at least one candidate, by name")
    if BASELINE in candidates:
        raise InputError(f"'{BASELINE}' names the experiment as it is; rename that candidate")
    conditions = {BASELINE: base}
    for name, candidate in candidates.items():
        with located(f"candidate '{name}'"):
            if isinstance(candidate, Condition):
                conditions[name] = candidate
            elif name in base.measurements:
                raise InputError("the baseline has a dataset of this name; rename the candidate")
            else:
                conditions[name] = base.measuring(**{name: candidate})
    return {name: condition.replace(**FORECAST_FIT) for name, condition in conditions.items()}


def _forecast(trial: Trial, seed: int, scored: Sequence[str], base: Forecast | None) -> Forecast:
    errors, parameters = _expected_errors(trial, seed), {}
    for name in scored:
        k = trial.names.index(name)
        truth, sd, rms = (float(column[k]) for column in errors)
        if not 0 < sd < np.inf:
            raise InputError(f"'{name}' has no finite error here. Give it a prior or a range")
        gain = base.parameters[name].sd / sd if base else 1.0
        parameters[name] = Precision(trial.units[k], truth, sd, gain, rms)
    return Forecast(geometric_mean(p.gain for p in parameters.values()), parameters)


def _expected_errors(trial: Trial, seed: int) -> _Errors:
    """Return the errors of the model linearised at the truth, averaged over truths."""
    unknowns, count = trial.problem.unknowns, _DRAWS if trial.condition.draw_truth else 1
    data = trial.simulator.simulate(seed, range(count))
    truths = trial.truths(data.x)
    values = truths[:, : len(unknowns)]
    if (unknown := np.isnan(values[0])).any():
        name = trial.names[unknown.argmax()]
        raise InputError(f"the true model has no '{name}'. Use a study to try a wrong model")
    x = np.where(unknowns.logarithmic, np.log(values), values)
    problem = trial.problem.covering(x)
    weighting = weigh(problem, data.y, data.sigma, trial.options)
    sigma = data.sigma * weighting.factors.repeat(problem.points, axis=1)
    objective = Objective(problem, data.exact, sigma, weighting.weights)
    fit = Laplace(objective, x, np.arange(count), np.ones(count))

    slopes = np.eye(len(unknowns)) * np.where(unknowns.logarithmic, values, 1.0)[:, None]
    gradients = np.hstack([slopes, trial.linearised(x, fit.sd)[1]])
    variance = propagated(gradients, fit.covariance)
    # A Gaussian prior adds no scatter to a fit, but pulls it towards its mean.
    pull = gradients @ fit.inverse_curvature
    scatter = variance - pull**2 @ unknowns.precision
    # The scatter follows the true errors, whatever the fit takes them to be.
    told = [trial.simulator.measurements[name].sigma_factor for name in problem.datasets]
    excess = objective.joint(fit.grams, fit.weights**2 * ((weighting.factors * told) ** -2 - 1))
    scatter = (scatter + np.vecdot(pull @ excess[:, 1:, 1:], pull)).clip(0)
    bias = np.matvec(pull, unknowns.precision * (unknowns.mean - x))
    typical_sd = np.exp(np.log(variance).mean(0) / 2)
    return _Errors(truths.mean(0), typical_sd, np.sqrt((scatter + bias**2).mean(0)))


def _method(base: Condition, replicates: int) -> tuple[str, ...]:
    where = f"averaged over {_DRAWS} truths from the priors" if base.draw_truth else "at the truth"
    check = f"The check fits {replicates} replicates each, from one start, with errors as given."
    return (
        f"Errors are those of the model linearised {where}, with priors as stated (alpha = 1).",
        "The model is taken to be right, and the noise independent and Gaussian. Other minima and "
        "systematic errors play no part.",
        "The gain is the geometric mean of the baseline's errors over the candidate's.",
        *[check] * (replicates > 0),
    )


def _findings(forecasts: Mapping[str, Forecast], check: StudyResult | None) -> Iterator[Finding]:
    entries = [(name, key, p) for name, f in forecasts.items() for key, p in f.parameters.items()]
    if check is None:
        if rough := {name: key for name, key, p in entries if p.sd > _ROUGH * abs(p.truth) > 0}:
            yield Finding(
                "rough_forecast",
                f"Under {listing(rough)} the error of {next(iter(rough.values()))} or "
                f"another quantity is over {_ROUGH:.0%} of its value, so the forecast is rough.",
                "Check the forecast by setting replicates to 500.",
            )
        return
    tolerance, off = _MISMATCH + 3 / np.sqrt(2 * check.replicates), {}
    for name, key, expected in entries:
        found = check.conditions[name].parameters[key].rms_error
        if not expected.rms_error / tolerance <= found <= expected.rms_error * tolerance:
            off[name] = f"{found:.3g} for {key} under '{name}', against {expected.rms_error:.3g}"
    if off:
        yield Finding(
            "forecast_off",
            f"Simulated errors differ from the forecast under {listing(off)}, such as "
            f"{next(iter(off.values()))}.",
            "The model is not linear within these errors. Rank by the simulated ones.",
        )
    yield from (f for f in check.findings if f.code in ("failed_fits", "checkpoint_changed"))

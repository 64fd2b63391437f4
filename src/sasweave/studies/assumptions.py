"""The sentences in which studies and plans state what they assumed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

from sasweave.fitting.estimates import at_rows, prior_descriptions
from sasweave.fitting.options import AlphaGrid
from sasweave.numerics.expressions import Expression
from sasweave.studies.trial import Trial


def study_assumptions(
    trials: Mapping[str, Trial], replicates: int, seed: int
) -> dict[str, tuple[str, ...]]:
    """Return a study's assumptions under headings."""
    method = (
        f"Each condition has {replicates} replicates (seed {seed}), with independent Gaussian "
        "noise from the same random numbers.",
        "The score is the mean of RMS error over true value. Its interval is from a bootstrap, and "
        "is too narrow if rare outliers have not yet turned up.",
        "Intervals of derived quantities are propagated linearly.",
    )
    stated = {name: [*statements(trial), *_settings(trial)] for name, trial in trials.items()}
    return {"Study": method, **grouped(stated, "Condition")}


def grouped(stated: Mapping[str, Sequence[str]], kind: str) -> dict[str, tuple[str, ...]]:
    """Return the sentences of the first entry, and what differs from them in each other one."""
    first, *others = stated
    groups, common = {f"{kind} {first}": tuple(stated[first])}, set(stated[first])
    for name in others:
        own = (sentence for sentence in stated[name] if sentence not in common)
        groups[f"{kind} {name}"] = (f"As '{first}', but for any of the following.", *own)
    return groups


def statements(trial: Trial) -> Iterator[str]:
    """Yield sentences on a trial's truth, measurements, models and priors."""
    yield f"Fitted datasets: {', '.join(trial.problem.datasets)}."
    yield (
        "Each truth is drawn from the priors of the true model, with sizes in order. The true "
        "values listed here are their starts."
        if trial.condition.draw_truth
        else "The truth is the same in every replicate."
    )
    for name in trial.problem.datasets:
        for sentence in (*_simulated(trial, name), *_fitted(trial, name)):
            yield f"{name}: {sentence}"
    unknowns = trial.problem.unknowns
    starts = unknowns.natural(unknowns.start)
    for k, prior in enumerate(prior_descriptions(unknowns)):
        unlimited = prior.kind == "uniform" or prior.max == -prior.min == math.inf
        limits = "" if unlimited else f", within {prior.min:.6g} to {prior.max:.6g}"
        start = "" if unknowns.automatic[k] else f"; fits start at {starts[k]:.6g}"
        yield f"Prior of {trial.names[k]}: {prior}{limits}{start}."


def _simulated(trial: Trial, name: str) -> Iterator[str]:
    measurement, truth = trial.simulator.measurements[name], trial.simulator.unknowns
    curve = measurement.used
    yield from curve.source.statements() if curve.source else ()
    yield f"{len(curve)} points from {curve.q.min():.4g} to {curve.q.max():.4g} 1/A."
    yield measurement.noise.describe() if measurement.noise else "Errors are those of the curve."
    yield (
        f"The relative counting time is {measurement.time:g}, and the fit is told "
        f"{measurement.sigma_factor:g} times the true errors."
    )
    yield f"Simulated: {measurement.model.describe()} {measurement.describe_resolution()}"
    values = (
        f"{s.path} = {at_rows(s.value, truth, trial.simulator.x[None])[0]:.6g} {s.unit}".rstrip()
        for s in truth.slots[name]
    )
    yield f"True values: {', '.join(values)}."
    if measurement.matched:
        yield "The true scale was matched to the measured curve."


def _fitted(trial: Trial, name: str) -> Iterator[str]:
    dataset, slots = trial.problem.datasets[name], trial.problem.unknowns.slots[name]
    yield f"Fitted: {dataset.model.describe()} {dataset.describe_resolution()}"
    fixed = [f"{s.path} = {s.value:g}" for s in slots if not isinstance(s.value, Expression)]
    yield f"Fixed in the fit: {', '.join(fixed) or 'nothing'}."
    factor = dataset.error_factor or "not set"
    yield f"Its own weight is {dataset.weight:.4g}, and its error_factor is {factor}."


def _settings(trial: Trial) -> Iterator[str]:
    alpha = trial.condition.alpha
    if isinstance(alpha, AlphaGrid):
        low, high = alpha.log10_range
        yield f"Fit setting: log10 alpha = {low:g} to {high:g} ({alpha.steps} steps, paper's rule)."
    else:
        yield f"Fit setting: alpha = {'averaged up to 1' if alpha is None else alpha}."
    for key in ("weights", "errors", "starts", "intervals"):
        yield f"Fit setting: {key} = {getattr(trial.condition, key)}."

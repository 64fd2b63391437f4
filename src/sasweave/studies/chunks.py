"""The unit of work: some consecutive replicates of one condition, simulated and fitted."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sasweave.errors import InputError
from sasweave.fitting import intervals
from sasweave.fitting.estimates import natural_covariance, natural_intervals, propagated
from sasweave.fitting.laplace import diagonal
from sasweave.fitting.options import AlphaGrid
from sasweave.fitting.solver import Solution, solve
from sasweave.numerics.arrays import Array, Flags
from sasweave.studies.condition import Condition
from sasweave.studies.trial import Trial

_LARGEST = 512  # replicates in a chunk
_BUDGET = 1e8  # of System.work in a chunk: some tenths of a second
_ASSESSMENT = 2e6  # the work of one curve's model-free test of its errors, in the same unit


class Task(NamedTuple):
    """All that a worker needs."""

    condition: Condition
    seed: int
    replicates: range


class Outcome(NamedTuple):
    """What is kept of some replicates. Sums are over those whose fit did not fail.

    Attributes
    ----------
    estimates, truths, converged
        A row for each replicate. `truths` has no rows unless they are drawn.
    quantities
        Sums for each quantity: of log sd, of the fits that have one, and of those whose 68 % and
        95 % intervals hold the truth.
    datasets
        Sums for each dataset: of reduced chi2, good parameters, weight and error factor.
    overall
        Sums of reduced chi2, good parameters, log10 alpha and 1.
    reason
        Why a fit failed, or an empty text.
    """

    estimates: Array
    truths: Array
    converged: Flags
    quantities: Array
    datasets: Array
    overall: Array
    reason: NDArray[np.str_]


def chunk_size(trial: Trial) -> int:
    """Return the replicates in a chunk. It depends on the condition alone, never on the machine."""
    options, problem = trial.options, trial.problem
    count = len(problem.unknowns)
    fits = 3 * count if options.starts == "auto" else options.starts
    fits += 4 * count * (options.intervals == "auto")
    if problem.unknowns.gaussian.any() and isinstance(options.alpha, AlphaGrid | None):
        fits += options.alpha.steps if options.alpha else 8
    work = fits * (problem.system.work + count**3)
    if options.errors == "auto" or options.weights == "information":
        work += int(_ASSESSMENT * len(problem.datasets))
    return int(2 ** math.floor(math.log2(min(max(_BUDGET / work, 1), _LARGEST))))


def run_chunk(task: Task) -> Outcome:
    """Simulate and fit the task's replicates."""
    trial = Trial(task.condition)
    data = trial.simulator.simulate(task.seed, task.replicates)
    truths = trial.truths(data.x)
    truths = np.broadcast_to(truths, (len(data.y), truths.shape[1]))
    with np.errstate(all="ignore"):
        outcome = _fitted(trial, data.y, np.broadcast_to(data.sigma, data.y.shape), truths)
    return outcome if task.condition.draw_truth else outcome._replace(truths=truths[:0].copy())


def joined(outcomes: Sequence[Outcome]) -> Outcome:
    """Return consecutive outcomes as one."""
    estimates, truths, converged, *sums, reasons = zip(*outcomes, strict=True)
    quantities, datasets, overall = (np.sum(parts, axis=0) for parts in sums)
    return Outcome(
        np.concatenate(estimates),
        np.concatenate(truths),
        np.concatenate(converged),
        quantities,
        datasets,
        overall,
        max(reasons, key=str),
    )


def _fitted(trial: Trial, y: Array, sigma: Array, truths: Array) -> Outcome:
    """Fit the rows of `y` together. If that fails, halve them until the culprits are alone."""
    try:
        return _outcome(trial, solve(trial.problem, y, sigma, trial.options), truths)
    except (InputError, np.linalg.LinAlgError) as error:
        reason = np.array(str(error))
    if len(y) > 1:
        halves = slice(len(y) // 2), slice(len(y) // 2, None)
        return joined([_fitted(trial, y[half], sigma[half], truths[half]) for half in halves])
    sums = np.zeros((4, truths.shape[1])), np.zeros((4, len(trial.problem.datasets))), np.zeros(4)
    return Outcome(np.full(truths.shape, np.nan), truths, np.zeros(1, bool), *sums, reason)


def _outcome(trial: Trial, solution: Solution, truths: Array) -> Outcome:
    problem, covariance = trial.problem, solution.covariance
    derived, gradients = trial.linearised(solution.x, np.sqrt(diagonal(covariance)))
    derived_sd = np.sqrt(propagated(gradients, covariance))
    estimates = np.hstack([problem.unknowns.natural(solution.x), derived])
    log_sd = np.log(np.hstack([np.sqrt(diagonal(natural_covariance(solution))), derived_sd]))
    derived_ends = intervals.around(derived, derived_sd[..., None] * intervals.LEVELS)
    ends = np.hstack([natural_intervals(solution), derived_ends])
    held = (ends[..., 0] <= truths[..., None]) & (truths[..., None] <= ends[..., 1])
    finite = np.isfinite(log_sd)
    quantities = np.vstack([log_sd.sum(0, where=finite), finite.sum(0), held.sum(0).T])

    def reduced(chi2: Array, freedom: Array) -> Array:
        return np.where(freedom > 0.01, chi2 / freedom, np.nan)

    chi2, good, weighting = solution.chi2, solution.good_parameters, solution.weighting
    freedom = problem.points - good
    datasets = np.array([reduced(chi2, freedom), good, weighting.weights, weighting.factors])
    log10_alpha = solution.log10_alpha + (0 if problem.unknowns.gaussian.any() else np.nan)
    overall = [reduced(chi2.sum(1), freedom.sum(1)), good.sum(1), log10_alpha, np.ones(len(chi2))]
    sums = quantities, datasets.sum(1), np.sum(overall, axis=1)
    return Outcome(estimates, truths, solution.converged, *sums, np.array(""))

"""Findings about the curves: where the model fails, and where curves disagree."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np

from sasweave.findings import Finding
from sasweave.fitting.laplace import Laplace, inverse, plus_diagonal
from sasweave.fitting.result import DatasetFit
from sasweave.numerics.arrays import Array, Indices
from sasweave.numerics.residuals import chi2_score

_ALARM = 3.1  # standard deviations: one false alarm in a thousand tests
_ROUNDING = 1e-9  # share of a curve's own curvature that a difference of curvatures may be off by


@lru_cache(maxsize=32)
def _windows(points: int) -> tuple[Indices, Indices, Array]:
    """Return the ends and root lengths of overlapping windows of 4, 8, 16 ... points."""
    lengths = [2**k for k in range(2, points.bit_length())]
    starts = [np.minimum(np.arange(0, points - n // 2, n // 2), points - n) for n in lengths]
    low = np.concatenate([[0], *starts])
    high = np.concatenate([[points], *(s + n for s, n in zip(starts, lengths, strict=True))])
    return low, high, np.sqrt(high - low)


def misfits(datasets: Mapping[str, DatasetFit], widening: float) -> Iterator[Finding]:
    """Yield a finding for each curve whose residuals are too large, or too one-sided somewhere."""
    for name, fit in datasets.items():
        order = fit.curve.q.argsort(kind="stable")
        residuals = fit.residuals[order]
        low, high, root = _windows(fit.points)
        sums = np.zeros(fit.points + 1)
        residuals.cumsum(out=sums[1:])
        lean = (sums[high] - sums[low]) / root
        worst = abs(lean).argmax()
        leaning = abs(lean[worst]) > math.sqrt(2 * math.log(len(low)) + _ALARM**2 + 2)
        large = chi2_score(fit.chi2, max(fit.points - fit.good_parameters, 1)) > _ALARM
        if not (leaning or large):
            continue
        if leaning:
            how = f"the data lie {'above' if lean[worst] > 0 else 'below'} the fit"
        else:
            (residuals**2 - 1).cumsum(out=sums[1:])
            worst, how = ((sums[high] - sums[low]) / root).argmax(), "the scatter is too large"
        first, last = fit.curve.q[order[[low[worst], high[worst] - 1]]]
        widened = f" Errors were widened {widening:.3g} times for it." if widening > 1 else ""
        yield Finding(
            "misfit",
            f"The model does not describe '{name}' (reduced chi2 {fit.reduced_chi2:.3g}): {how}, "
            f"most of all from q = {first:.3g} to {last:.3g} 1/A.{widened}",
            "Check the model, background and resolution there. The parameters may be off by more "
            "than their errors.",
        )


def conflicts(fit: Laplace) -> Iterator[Finding]:
    """Yield a finding if a curve pulls the shared parameters away from where the others put them.

    This is a score test: how far would chi2 fall, to second order, if one curve had its own copy
    of the shared parameters?
    """
    problem = fit.objective.problem
    unknowns, names, places = problem.unknowns, list(problem.datasets), problem.system.places
    users = np.bincount([k for own in places for k in own], minlength=len(unknowns))
    if users.max() < 2:
        return
    if not fit.unweighted:
        equal = replace(fit.objective, weights=np.ones_like(fit.objective.weights))
        fit = replace(fit, objective=equal)
    covariance, prior = fit.inverse_curvature[0], fit.prior[0]
    prior_slope = prior * (fit.x[0] - unknowns.mean) * unknowns.gaussian
    slope = fit.joint[0, 0, 1:] + prior_slope  # not zero if there were weights, or at a bound
    step = covariance @ slope
    chi2, freedom = fit.joint[0, 0, 0] - slope @ step, problem.points.sum() - len(unknowns)

    tests = []
    for j in range(len(names) if len(names) > 2 else 1):  # of two, each one's test is the other's
        own, gram = np.array(places[j], np.int64), fit.grams[j][0]
        sharers = users[own]
        shared = sharers > 1
        if not (count := int(shared.sum())):
            continue
        # A shared parameter's prior is divided among its copies.
        rows = plus_diagonal(gram[1:, 1:], prior[own] / sharers)[shared]
        pull = (gram[0, 1:] + prior_slope[own] / sharers)[shared] - rows @ step[own]
        alone = rows[:, shared]
        stiffness = alone - rows @ covariance[own[:, None], own] @ rows.T
        stiffness = plus_diagonal(stiffness, _ROUNDING * alone.diagonal())
        gain = max(float(pull @ inverse(stiffness) @ pull), 0.0)
        # Measured against the scatter that would remain, so that a general misfit is no conflict.
        gain /= max((chi2 - gain) / max(freedom - count, 1), 1.0)
        tests.append((chi2_score(gain, count), j, gain, own[shared], pull, stiffness))
    if not tests:
        return
    excess, j, gain, which, pull, stiffness = max(tests, key=lambda test: test[0])
    if not excess > math.sqrt(_ALARM**2 + 2 * math.log(len(tests))):
        return
    single = np.nan_to_num(pull**2 / stiffness.diagonal())  # the gain from one parameter's copy
    blamed = [k for k in np.argsort(-single)[:3] if single[k] >= 0.6 * single.max()]
    wishes = " or ".join(
        f"a {'smaller' if pull[k] > 0 else 'larger'} {unknowns.names[which[k]]}" for k in blamed
    )
    others = ", ".join(f"'{name}'" for name in names if name != names[j])
    yield Finding(
        "conflict",
        f"'{names[j]}' disagrees with {others if len(names) < 6 else 'the other curves'}: it "
        f"wants {wishes} (by {math.sqrt(gain):.3g} standard deviations).",
        "Fit the curves separately to see how far apart they are. Check that the samples were the "
        "same, and each curve's q calibration, scale and contrasts.",
    )

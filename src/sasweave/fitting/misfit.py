"""Findings about the curves: where the model fails, and where curves disagree."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np

from sasweave.findings import Finding
from sasweave.fitting.laplace import Laplace, inverse, plus_diagonal
from sasweave.fitting.result import DatasetFit
from sasweave.fitting.significance import chi2_excess
from sasweave.numerics.arrays import Array, Indices

_ALARM = 3.1  # standard deviations: one false alarm in a thousand tests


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
        large = chi2_excess(fit.chi2, max(fit.points - fit.good_parameters, 1)) > _ALARM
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
    unknowns, names = problem.unknowns, list(problem.datasets)
    users = np.bincount([k for own in problem.system.places for k in own], minlength=len(unknowns))
    shared = np.flatnonzero(users > 1)
    if not len(shared):
        return
    parts = _on_shared(fit, users, shared)
    whole = parts.sum(0)
    forms = np.concatenate([parts, whole - parts, whole[None]])
    inverses = inverse(forms[:, 1:, 1:])
    falls = np.vecdot(forms[:, 0, 1:], np.matvec(inverses, forms[:, 0, 1:]))
    gains = (falls[: len(parts)] + falls[len(parts) : -1] - falls[-1]).clip(0)
    # Measured against the scatter that would remain, so that a general misfit is no conflict.
    freedom = max(problem.points.sum() - len(unknowns) - len(shared), 1)
    noise = np.maximum((whole[0, 0] - falls[-1] - gains) / freedom, 1)
    counts = np.array([max((users[own] > 1).sum(), 1) for own in problem.system.places])
    excess = chi2_excess(gains / noise, counts)
    j = int(excess.argmax())
    if not excess[j] > math.sqrt(_ALARM**2 + 2 * math.log(max(len(names) - 1, 1))):
        return
    # Which parameter? The one whose own copy alone would gain most.
    curvature, whole_inverse = parts[j, 1:, 1:], inverses[-1]
    pull = parts[j, 0, 1:] - curvature @ whole_inverse @ whole[0, 1:]
    stiffness = np.diag(curvature - curvature @ whole_inverse @ curvature)
    alone = np.divide(pull**2, stiffness, out=np.zeros(len(shared)), where=stiffness > 0)
    blamed = [k for k in np.argsort(-alone)[:3] if alone[k] >= 0.6 * alone.max()]
    wishes = " or ".join(
        f"a {'smaller' if pull[k] > 0 else 'larger'} {unknowns.names[shared[k]]}" for k in blamed
    )
    others = ", ".join(f"'{name}'" for name in names if name != names[j])
    yield Finding(
        "conflict",
        f"'{names[j]}' disagrees with {others if len(names) < 6 else 'the other curves'}: it "
        f"wants {wishes} ({math.sqrt(gains[j] / noise[j]):.3g} standard deviations).",
        "Fit the curves separately to see how far apart they are. Check that the samples were the "
        "same, and each curve's q calibration, scale and contrasts.",
    )


def _on_shared(fit: Laplace, users: Indices, shared: Indices) -> Array:
    """Return each dataset's normal equations in the shared parameters, its own ones eliminated.

    The prior of a shared parameter is divided among its users.
    """
    problem = fit.objective.problem
    unknowns, size = problem.unknowns, 1 + len(shared)
    stiffness = fit.prior[0] / np.maximum(users, 1)
    pull = stiffness * (fit.x[0] - unknowns.mean) * unknowns.gaussian
    parts = np.zeros((len(fit.grams), size, size))
    for part, gram, places in zip(parts, fit.grams, problem.system.places, strict=True):
        own = np.array(places, np.int64)
        form = plus_diagonal(gram[0], np.concatenate([[0.0], stiffness[own]]))
        form[0, 1:] += pull[own]
        form[1:, 0] = form[0, 1:]
        private = np.concatenate([[False], users[own] < 2])
        across = form[~private][:, private]
        kept = np.concatenate([[0], 1 + shared.searchsorted(own[~private[1:]])])
        eliminated = across @ inverse(form[private][:, private]) @ across.T
        part[kept[:, None], kept] = form[~private][:, ~private] - eliminated
    return parts

"""Choosing the dmax of real-space profiles by the evidence."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from sasweave.curve_analysis import ift
from sasweave.data import Curve
from sasweave.deconvolution.components import Component, RealSpace
from sasweave.deconvolution.frames import Frames
from sasweave.deconvolution.result import Deconvolution
from sasweave.errors import InputError

_TRIALS = (0.4, 0.7, 1.25)  # times the longest distance that the frames show


def fit_with_dmax(
    frames: Frames,
    components: Mapping[str, Component],
    fit: Callable[..., Deconvolution],
    iterations: int | None,
) -> Deconvolution:
    """Return the `fit` of `components`, with a number chosen for each dmax that is ``"auto"``.

    After a `fit` with trial lengths, each extracted profile gets the dmax that the evidence of its
    indirect transform gives, and is fitted again. Long trials let species swap roles and short ones
    can mix them, so several are tried. The best fit's profiles then give the lengths once more.
    """
    profiles = {
        name: part.profile
        for name, part in components.items()
        if isinstance(part.profile, RealSpace) and part.profile.dmax == "auto"
    }
    if not profiles:
        return fit(components, iterations=iterations)

    def given(lengths: Iterable[float]) -> Mapping[str, Component]:
        return dict(components) | {
            name: replace(components[name], profile=replace(profile, dmax=round(length, 1)))
            for (name, profile), length in zip(profiles.items(), lengths, strict=True)
        }

    def refit(result: Deconvolution, iterations: int | None = None) -> Deconvolution:
        chosen = given(_dmax(result.components[name].profile) for name in profiles)
        return fit(chosen, iterations=iterations, earlier=result)

    longest, results, failures = _longest(frames), [], []
    for share in _TRIALS:
        # Unequal lengths tell apart components that are otherwise set up alike.
        lengths = share * longest * np.geomspace(0.8, 1, len(profiles) + 1)[1:]
        try:
            results.append(refit(fit(given(lengths.tolist()))))
        except InputError as error:
            failures.append(error)
    if not results:
        raise failures[0]
    return refit(min(results, key=_cost), iterations)


def _longest(frames: Frames) -> float:
    """Return the largest dmax of the strong quarters of the series."""
    q, count = frames.series.q, len(frames.series)
    parts = np.array_split(np.arange(count), min(count, 4))
    sums = [(frames.intensity[:, p].sum(axis=1), np.sqrt(len(p)) / frames.q_weight) for p in parts]
    strongest = max(np.linalg.norm(total / sigma) for total, sigma in sums)
    curves = [Curve(q, *pair) for pair in sums if np.linalg.norm(pair[0] / pair[1]) > strongest / 5]
    return max(map(_dmax, curves))


def _cost(result: Deconvolution) -> float:
    """Return the Bayesian information criterion, which stands in for the evidence."""
    points = result.series.intensity.size
    good = sum(sum(part.good_parameters.values()) for part in result.components.values())
    return float(points * np.log(result.chi2) + good * np.log(points))


def _dmax(curve: Curve) -> float:
    """Return a dmax from the upper half of the evidence: one too small would force a mixture."""
    result = ift(curve, interference=False)
    return min(result.dmax_interval95[1], 1.1 * result.dmax)

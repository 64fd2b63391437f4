"""Choosing the dmax of real-space profiles by the evidence."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from sasweave.curve_analysis import ift
from sasweave.data import Curve
from sasweave.deconvolution.components import Component, RealSpace
from sasweave.deconvolution.frames import Frames
from sasweave.deconvolution.result import Deconvolution


def with_dmax(
    frames: Frames,
    components: Mapping[str, Component],
    fit: Callable[[Mapping[str, Component]], Deconvolution],
) -> Mapping[str, Component]:
    """Return `components` with a number for each dmax that is ``"auto"``.

    A first `fit` allows more room than any part of the series needs. Each extracted profile then
    gets the dmax that the evidence of its indirect transform gives, and that is done once more.
    """
    profiles = {
        name: part.profile
        for name, part in components.items()
        if isinstance(part.profile, RealSpace) and part.profile.dmax == "auto"
    }

    def given(lengths: Mapping[str, float]) -> Mapping[str, Component]:
        return dict(components) | {
            name: replace(components[name], profile=replace(profile, dmax=round(lengths[name], 1)))
            for name, profile in profiles.items()
        }

    if not profiles:
        return components
    q, count = frames.series.q, len(frames.series)
    parts = np.array_split(np.arange(count), min(count, 4))
    sums = [(frames.intensity[:, p].sum(axis=1), np.sqrt(len(p)) / frames.q_weight) for p in parts]
    strongest = max(np.linalg.norm(total / sigma) for total, sigma in sums)
    curves = [Curve(q, *pair) for pair in sums if np.linalg.norm(pair[0] / pair[1]) > strongest / 5]
    lengths = dict.fromkeys(profiles, 1.25 * max(map(_dmax, curves)))
    for _ in range(2):
        separated = fit(given(lengths)).components
        for name in profiles:
            lengths[name] = _dmax(separated[name].profile)
    return given(lengths)


def _dmax(curve: Curve) -> float:
    """Return a dmax from the upper half of the evidence: one too small would force a mixture."""
    result = ift(curve, interference=False)
    return min(result.dmax_interval95[1], 1.1 * result.dmax)

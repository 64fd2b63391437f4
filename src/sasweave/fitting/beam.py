"""Points so close to the beam that a Gaussian resolution cannot describe them.

The resolution of a point at q' = 0 is the direct beam's intensity there, which is none. A
Gaussian's is not, and for a large particle that far tail can outweigh all the rest of the point.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from sasweave.data import noted
from sasweave.findings import Finding
from sasweave.fitting.dataset import Dataset
from sasweave.fitting.problem import Problem
from sasweave.fitting.result import DatasetFit
from sasweave.numerics.arrays import Array, Flags

_NEAR = 5.0  # standard deviations between a point and q = 0
_NARROWER = 0.9
# d ln I / d ln dq is the mean of z^2 - 1 over what a point sees. This means beyond 2 sd.
_TAIL_DECIDES = 3.0


def clear_of_beam(problem: Problem, x: Array, fits: Mapping[str, DatasetFit]) -> dict[str, Dataset]:
    """Return, without their points near the beam, the datasets whose fit that tail has spoilt."""
    cleared = {}
    for (name, fit), span in zip(fits.items(), problem.spans, strict=True):
        dataset, curve = problem.datasets[name], fit.curve
        if curve.dq is None:
            continue
        near = curve.q < _NEAR * curve.dq
        too_high = near & (fit.residuals < -5)
        if not too_high.any() or near.mean() > 0.5:
            continue
        narrower = replace(dataset.used, dq=_NARROWER * curve.dq)
        others = {**problem.datasets, name: replace(dataset, curve=narrower, resolution="auto")}
        sharper = Problem(others, problem.unknowns, x).system.curves(x[None])[0, span]
        if (sharper < fit.fitted * _NARROWER**_TAIL_DECIDES)[too_high].any():
            cleared[name] = _without(name, dataset, near)
    return cleared


def _without(name: str, dataset: Dataset, near: Flags) -> Dataset:
    curve = dataset.curve.unmasked()
    sentence = (
        f"{near.sum()} points of '{name}', up to q = {curve.q[near].max():.3g} 1/A, were left out. "
        f"They lie within {_NEAR:g} dq of the beam, where the far tail of a Gaussian resolution, "
        "which no instrument has, made the model much too high."
    )
    finding = Finding("near_beam", sentence, "To choose the points yourself, give q_range.")
    source = noted(curve.source, sentence)
    source = replace(source, findings=(*source.findings, finding))
    return replace(dataset, curve=replace(curve, masked=near, source=source))

"""Simulated curves.

A replicate's random numbers depend only on the seed, on its number and on the name of the dataset
or parameter. So all conditions see the same ones, however the work is divided.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from numbers import Integral
from typing import NamedTuple, overload

import numpy as np

from sasweave.data import Curve, noted
from sasweave.errors import InputError
from sasweave.fitting.dataset import Dataset
from sasweave.fitting.problem import Objective, Problem
from sasweave.fitting.starts import first_start
from sasweave.fitting.unknowns import Unknowns
from sasweave.numerics.arrays import Array
from sasweave.numerics.expressions import Expression
from sasweave.parameters import Uniform
from sasweave.studies.condition import Condition
from sasweave.studies.measurement import Measurement

_BLOCK = 32  # replicates that share a random stream
_TRIES, _ATTEMPTS = 8, 1000  # draws from the priors at a time for a replicate, and how many times


class Simulated(NamedTuple):
    """Replicates in rows. Where all have the same truth, only `y` has more than one row."""

    x: Array  # the true coordinates
    exact: Array
    y: Array
    sigma: Array  # as the fit is told


class Simulator:
    """Makes the data of a condition's measurements `names`, laid end to end.

    Attributes
    ----------
    x
        The coordinates of the truth, where it is not drawn.
    drawn
        Which of them are drawn.
    """

    def __init__(self, condition: Condition, names: Collection[str]) -> None:
        self.measurements = {n: m for n, m in condition.truth.items() if n in names}
        truth = {name: _true(measurement) for name, measurement in condition.truth.items()}
        self.unknowns = unknowns = Unknowns(truth)
        self.problem = Problem({name: truth[name] for name in self.measurements}, unknowns)
        self.x = unknowns.start
        if any(measurement.matched for measurement in self.measurements.values()):
            weights = np.ones((1, len(self.measurements)))
            self.x = first_start(Objective(self.problem, *self.problem.measured(), weights), 1.0)[0]
        proper = unknowns.gaussian | np.isfinite(unknowns.upper - unknowns.lower)
        self.drawn = proper & condition.draw_truth
        if condition.draw_truth and not proper.any():
            raise InputError("there is no prior to draw a truth from; give means and sd, or ranges")

    def simulate(self, seed: int, replicates: range) -> Simulated:
        """Return consecutive replicates."""
        x = self._truths(seed, replicates) if self.drawn.any() else self.x[None]
        exact = self.problem.covering(x).system.curves(x)
        y, told = np.empty((len(replicates), exact.shape[1])), np.empty(exact.shape)
        for (name, measurement), span in zip(
            self.measurements.items(), self.problem.spans, strict=True
        ):
            if not np.isfinite(exact[:, span]).all():
                raise InputError(
                    f"the true model of '{name}' is not finite. Look for a division by zero, such "
                    "as a size or a total contrast of 0"
                )
            sigma = measurement.sigma(exact[:, span])
            if not ((sigma > 0) & (sigma < np.inf)).all():
                raise InputError(
                    f"the noise of '{name}' gives no error where the true intensity is zero or "
                    "negative. Keep the scale and background positive, or give the noise a floor"
                )
            draw = np.random.Generator.standard_normal
            normal = _random(draw, seed, f"noise {name}", replicates, sigma.shape[1])
            y[:, span] = exact[:, span] + sigma * normal
            told[:, span] = sigma * measurement.sigma_factor
        return Simulated(x, exact, y, told)

    def curves(self, data: Simulated, note: str) -> dict[str, Curve]:
        """Return the first replicate of `data` as curves."""
        return {
            name: Curve(
                m.used.q,
                data.y[0, span],
                data.sigma[0, span],
                m.used.dq,
                m.used.slit_length,
                name=name,
                source=noted(None, note, m.model.describe()),
            )
            for (name, m), span in zip(self.measurements.items(), self.problem.spans, strict=True)
        }

    def _truths(self, seed: int, replicates: range) -> Array:
        """Return the first physical draw from the priors for each replicate."""
        x = np.full((len(replicates), len(self.x)), np.nan)
        for attempt in range(_ATTEMPTS):
            drawn = self._draws(seed, replicates, attempt)
            ordered = self.problem.ordered(drawn.reshape(-1, len(self.x))).reshape(-1, _TRIES)
            found = np.isnan(x[:, 0]) & ordered.any(1)
            x[found] = drawn[found, ordered.argmax(1)[found]]
            if not np.isnan(x).any():
                return x
        raise InputError("the priors hardly ever give sizes that are in order; narrow them")

    def _draws(self, seed: int, replicates: range, attempt: int) -> Array:
        """Return draws from the priors, shaped (replicate, try, parameter).

        Each parameter has a stream of its own, so that adding a dataset leaves the others' truths.
        """
        from scipy.special import ndtr, ndtri

        unknowns = self.unknowns
        x = np.tile(self.x, (len(replicates), _TRIES, 1))
        for k in self.drawn.nonzero()[0]:
            label = f"truth {attempt} {unknowns.names[k]}"
            share = _random(np.random.Generator.random, seed, label, replicates, _TRIES)
            ends = np.array([unknowns.lower[k], unknowns.upper[k]])
            if unknowns.gaussian[k]:
                # Mirrored where need be, since only the lower tail is accurate far out.
                mean, sd = unknowns.mean[k], unknowns.precision[k] ** -0.5
                sd = -sd if ends[0] > mean else sd
                low, high = ndtr((ends - mean) / sd)
                x[..., k] = (mean + sd * ndtri(low + share * (high - low))).clip(*ends)
            else:
                x[..., k] = ends[0] + share * (ends[1] - ends[0])
        return x


def _true(measurement: Measurement) -> Measurement:
    """Return a measurement with a weight and a free background, as `Unknowns` needs them."""
    background = measurement.background
    if not (isinstance(background, Expression) or (background is None and measurement.matched)):
        background = Uniform(start=background or 0.0)
    return replace(measurement, weight=1.0, background=background)


def _random(
    draw: Callable[[np.random.Generator, tuple[int, int]], Array],
    seed: int,
    label: str,
    replicates: range,
    width: int,
) -> Array:
    """Return `width` random numbers for each of the replicates."""
    key, blocks = zlib.crc32(label.encode()), []
    for first in range(replicates.start - replicates.start % _BLOCK, replicates.stop, _BLOCK):
        stream = np.random.SeedSequence(seed, spawn_key=(key, first // _BLOCK))
        rows = min(_BLOCK, replicates.stop - first)
        blocks.append(draw(np.random.default_rng(stream), (rows, width)))
    return np.concatenate(blocks)[replicates.start % _BLOCK :]


def check_whole(name: str, value: object, least: int, most: int = 2**63) -> None:
    """Raise an `InputError` unless `value` is a whole number in the range."""
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        limit = f"from {least} to {most:,}" if most < 2**63 else f"of at least {least}"
        raise InputError(f"{name} must be a whole number {limit}, not {value!r}")


@overload
def simulate(measurements: Dataset, *, seed: int = ..., replicate: int = ...) -> Curve: ...
@overload
def simulate(
    measurements: Mapping[str, Dataset] | Condition, *, seed: int = ..., replicate: int = ...
) -> dict[str, Curve]: ...
def simulate(
    measurements: Dataset | Mapping[str, Dataset] | Condition, *, seed: int = 0, replicate: int = 0
) -> Curve | dict[str, Curve]:
    """Return the noisy curve of one `Measurement`, or those of several by name.

    Curves by name are the very data of that `replicate` in a study with that `seed`, so a fit that
    stands out in a study can be looked at alone.
    """
    if isinstance(measurements, Dataset):
        name = measurements.curve.name
        return simulate({name: measurements}, seed=seed, replicate=replicate)[name]
    check_whole("seed", seed, 0)
    check_whole("replicate", replicate, 0)
    condition = measurements if isinstance(measurements, Condition) else Condition(measurements)
    simulator = Simulator(condition, condition.measurements)
    data = simulator.simulate(seed, range(replicate, replicate + 1))
    return simulator.curves(data, f"Simulated as replicate {replicate} of seed {seed}.")

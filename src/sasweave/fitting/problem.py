"""Datasets turned into a system of formulas, and the objective on given data."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from sasweave.errors import InputError, located
from sasweave.findings import COMPILING, Progress
from sasweave.fitting.dataset import Dataset
from sasweave.fitting.unknowns import Unknowns
from sasweave.models.grid import Grid, Plan
from sasweave.numerics.arrays import Array, Flags, Indices
from sasweave.numerics.expressions import evaluate
from sasweave.resolution import smearing

if TYPE_CHECKING:
    from sasweave.numerics.system import Minima


class Problem:
    """Everything about a fit but the measured intensities and their errors.

    Parameters
    ----------
    datasets
        Those of weight 0 are dropped.
    unknowns
        Their free parameters.
    cover
        Parameter coordinates, one set in each row, for which grids and quadrature must be
        accurate. By default, the start.
    """

    def __init__(
        self, datasets: Mapping[str, Dataset], unknowns: Unknowns, cover: Array | None = None
    ) -> None:
        from sasweave.numerics.system import Formula, System

        self.datasets = {name: dataset for name, dataset in datasets.items() if dataset.weight}
        self.unknowns = unknowns
        self.cover = unknowns.start if cover is None else cover
        self._plan = Plan(unknowns.values(self.cover))
        formulas = []
        for name, dataset in self.datasets.items():
            curve, operator = dataset.used, None
            with located(f"dataset '{name}'"):
                if curve.slit_length or (curve.dq is not None and curve.dq.any()):
                    operator = smearing(curve, self._plan.bound(dataset.model.size()))
                q, measured = curve.q, None
                if operator is not None:
                    q, measured = operator.q, (curve.q.min(), curve.q.max())
                model = dataset.model.intensity(Grid(q, self._plan, measured))
            intensity = unknowns.scales[name] * model + unknowns.backgrounds[name]
            formulas.append(Formula(intensity, len(q), operator))
        self.system = System(formulas, unknowns.parameters)
        self.spans = [slice(*ends) for ends in pairwise(self.system.edges)]
        self.points = np.array([span.stop - span.start for span in self.spans])
        # Where each curve's normal equations lie in the joint ones.
        places = [np.array([0, *(1 + k for k in own)]) for own in self.system.places]
        self.blocks = [(..., own[:, None], own) for own in places]

    def measured(self) -> tuple[Array, Array]:
        """Return the datasets' own intensities and errors, each as one row."""
        curves = [dataset.used for dataset in self.datasets.values()]
        y = np.concatenate([curve.intensity for curve in curves])
        return y[None], np.concatenate([curve.errors() for curve in curves])[None]

    def covers(self, x: Array) -> bool:
        """Return whether grids and quadrature are accurate at each row of `x`."""
        return self._plan.covers(self.unknowns.values(x))

    def covering(self, x: Array) -> Problem:
        """Return a finer problem if `x` needs one and the models accept it, or else this one."""
        if not self.covers(x):
            with suppress(InputError):  # sizes have run away
                return Problem(self.datasets, self.unknowns, np.vstack([self.cover, x]))
        return self

    def ordered(self, x: Array) -> Flags:
        """Return, for `x` or each row of it, whether sizes that should be in order are."""
        values, ordered = self.unknowns.values(x), True
        for gap in self._gaps:
            ordered &= evaluate(gap, values) >= 0
        return np.full(x.shape[:-1], ordered)

    @cached_property
    def _gaps(self) -> list[Any]:
        return [gap for dataset in self.datasets.values() for gap in dataset.model.ordering()]


def pose(datasets: Mapping[str, Dataset], *, cut_priors: bool = False) -> Problem:
    """Return the problem of fitting `datasets`, with Gaussian priors cut at 5 sd if asked."""
    if not isinstance(datasets, Mapping) or not all(
        isinstance(name, str) and isinstance(dataset, Dataset) for name, dataset in datasets.items()
    ):
        raise InputError('give the datasets by name: {"saxs": Dataset(curve, model), ...}')
    if not any(dataset.weight for dataset in datasets.values()):
        raise InputError("there is nothing to fit: give at least one dataset a weight above 0")
    return Problem(datasets, Unknowns(datasets, cut_priors=cut_priors))


def announce_compilation(progress: Progress | None) -> None:
    """Tell `progress` if the engine is about to be compiled, as it is on first use."""
    from sasweave.numerics.system import is_compiled

    if progress and not is_compiled():
        progress(COMPILING, 0, 0)


@dataclass(frozen=True, eq=False)
class Objective:
    """``sum_j w_j chi2_j + alpha S`` for each of a batch of replicates of the data.

    Methods take parameter sets in rows, and `of`, the replicate that each row belongs to.

    Attributes
    ----------
    y, sigma
        Shaped (replicate, point). `sigma` includes the error factors.
    weights
        Shaped (replicate, dataset).
    """

    problem: Problem
    y: Array
    sigma: Array
    weights: Array

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def _inverse_sigma(self) -> Array:
        return 1 / self.sigma

    @cached_property
    def root_weights(self) -> Array:
        """What each residual is multiplied by, shaped (replicate, point)."""
        return np.sqrt(self.weights).repeat(self.problem.points, axis=1) * self._inverse_sigma

    def minimise(self, start: Array, of: Indices, alpha: Array, **options: Any) -> Minima:
        """Return the minima reached from `start`. `options` are those of `System.minimise`."""
        unknowns = self.problem.unknowns
        return self.problem.system.minimise(
            start,
            self.y,
            self.root_weights,
            of,
            mean=unknowns.mean,
            precision=alpha[:, None] * unknowns.precision,
            **{"lower": unknowns.lower, "upper": unknowns.upper, **options},
        )

    def chi2(self, x: Array, of: Indices) -> Array:
        """Return each dataset's unweighted chi2, shaped (row, dataset)."""
        return self.problem.system.chi2(x, self.y, self._inverse_sigma, of)

    def value(self, x: Array, of: Indices, alpha: Array) -> Array:
        """Return the objective."""
        misfit = self.problem.system.chi2(x, self.y, self.root_weights, of).sum(1)
        return np.asarray(misfit + alpha * self.problem.unknowns.penalty(x))

    def grams(self, x: Array, of: Indices) -> list[Array]:
        """Return each dataset's unweighted [r J]'[r J], over the parameters that it depends on."""
        return self.problem.system.normal_equations(x, self.y, self._inverse_sigma, of)

    def joint(self, grams: list[Array], weights: Array) -> Array:
        """Return the sum of `grams` with `weights` (row, dataset), over all parameters."""
        size = 1 + len(self.problem.unknowns)
        joint = np.zeros((len(weights), size, size))
        for j, (gram, block) in enumerate(zip(grams, self.problem.blocks, strict=True)):
            joint[block] += weights[:, j, None, None] * gram
        return joint

"""The Gaussian approximation at a minimum: covariance, good parameters and evidence."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sasweave.fitting.problem import Objective
from sasweave.numerics.arrays import Array, Indices
from sasweave.numerics.evidence import occam_term

_RIDGE = 1e-13  # keeps an exactly degenerate problem solvable, with a huge variance


def inverse(matrices: Array) -> Array:
    """Return the inverses of symmetric matrices that may be badly scaled or singular."""
    own = diagonal(matrices)
    scale = np.where(own > 1e-200, own, 1.0) ** -0.5
    outer = scale[..., None] * scale[..., None, :]
    return np.asarray(np.linalg.inv(plus_diagonal(matrices * outer, _RIDGE)) * outer)


def diagonal(matrices: Array) -> Array:
    """Return the diagonal of each matrix."""
    return matrices.diagonal(0, -2, -1)


def plus_diagonal(matrices: Array, values: Array | float) -> Array:
    """Return copies of `matrices` with `values` added to their diagonals."""
    total, size = matrices.copy(), matrices.shape[-1]
    total.reshape(*total.shape[:-2], size * size)[..., :: size + 1] += values
    return total


@dataclass(frozen=True, eq=False)
class Laplace:
    """The objective's quadratic form at each row of `x`, for replicate `of` and weight `alpha`."""

    objective: Objective
    x: Array
    of: Indices
    alpha: Array

    @cached_property
    def weights(self) -> Array:
        """The dataset weights, shaped (row, dataset)."""
        return self.objective.weights[self.of]

    @cached_property
    def unweighted(self) -> bool:
        """Whether all weights are 1."""
        return bool((self.weights == 1).all())

    @cached_property
    def least(self) -> Array:
        """The objective's value."""
        penalty = self.objective.problem.unknowns.penalty(self.x)
        return np.asarray(self.joint[:, 0, 0] + self.alpha * penalty)

    @cached_property
    def sd(self) -> Array:
        """The standard deviations if all weights are 1."""
        return np.sqrt(diagonal(self.inverse_curvature))

    @cached_property
    def grams(self) -> list[Array]:
        """Each dataset's unweighted normal equations."""
        return self.objective.grams(self.x, self.of)

    @cached_property
    def joint(self) -> Array:
        """The weighted normal equations of all the data: chi2 at [0, 0], then J'r and B = J'J."""
        return self.objective.joint(self.grams, self.weights)

    @cached_property
    def prior(self) -> Array:
        """The priors' curvature. A flat prior has that of a Gaussian as wide as its whole range."""
        unknowns = self.objective.problem.unknowns
        flat = (unknowns.upper - unknowns.lower) ** -2.0
        gaussian = self.alpha[:, None] * unknowns.precision
        return np.asarray(np.where(unknowns.gaussian, gaussian, flat))

    @cached_property
    def curvature(self) -> Array:
        """Half the Hessian of the objective, B + alpha / sd^2."""
        return plus_diagonal(self.joint[:, 1:, 1:], self.prior)

    @cached_property
    def inverse_curvature(self) -> Array:
        """The covariance if all weights are 1."""
        return inverse(self.curvature)

    @cached_property
    def covariance(self) -> Array:
        """The sandwich form, which describes the estimate's scatter under any weights."""
        bread = self.inverse_curvature
        if self.unweighted:
            return bread
        # As a correction to the bread, so that directions without information keep their variance.
        excess = self.objective.joint(self.grams, self.weights**2 - self.weights)[:, 1:, 1:]
        return np.asarray(bread + bread @ excess @ bread)

    @cached_property
    def good_parameters(self) -> Array:
        """trace(B_j (B + alpha)^-1) of each dataset, shaped (row, dataset)."""
        unknowns = self.objective.problem.unknowns
        size = 1 + len(unknowns)
        padded = np.zeros((len(self.x), size, size))
        padded[:, 1:, 1:] = self.inverse_curvature
        if not unknowns.gaussian.all():  # a parameter with a flat prior counts as one
            gaussian_only = plus_diagonal(self.joint[:, 1:, 1:], self.prior * unknowns.gaussian)
            padded[:, 1:, 1:] = inverse(gaussian_only)
        blocks = zip(self.grams, self.objective.problem.blocks, strict=True)
        traces = [np.einsum("bij,bij->b", gram, padded[block]) for gram, block in blocks]
        return np.asarray(np.array(traces).T * self.weights)

    @cached_property
    def minus_two_log_evidence(self) -> Array:
        """E(alpha) up to a constant, with the parameters that have flat priors marginalised."""
        unknowns, data = self.objective.problem.unknowns, self.joint[:, 1:, 1:]
        gaussian, flat = unknowns.gaussian, ~unknowns.gaussian
        if flat.any():
            across = data[:, gaussian][:, :, flat]
            marginal = across @ inverse(self.curvature[:, flat][:, :, flat]) @ across.mT
            data = data[:, gaussian][:, :, gaussian] - marginal
        widths = unknowns.precision[gaussian] ** -0.5
        eigenvalues = np.linalg.eigvalsh(data * (widths[:, None] * widths))
        return np.asarray(self.least + occam_term(np.maximum(eigenvalues, 0), self.alpha))

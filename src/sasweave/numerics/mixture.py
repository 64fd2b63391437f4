"""A mixture of Student-t distributions, fitted to draws, for a sampler to propose from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sasweave.numerics.arrays import Array

_FREEDOM = 12.0  # tails that are heavier than the target's keep the chains from sticking
_EM_STEPS = 12


@dataclass(frozen=True, eq=False)
class Mixture:
    """Components with `weights`, `means` (component, dimension) and `covariances`."""

    weights: Array
    means: Array
    covariances: Array

    @cached_property
    def _roots(self) -> Array:
        return np.linalg.cholesky(self.covariances).astype(float)

    @cached_property
    def _whitening(self) -> tuple[Array, Array, Array]:
        """All components' whitening as one matrix and offset, and their log heights."""
        inverses = np.linalg.inv(self._roots).astype(float)
        heights = np.log(self.weights) + np.log(np.einsum("kii->ki", inverses)).sum(1)
        matrix = inverses.reshape(-1, self.means.shape[1]).T
        return matrix, np.matvec(inverses, self.means).ravel(), heights

    def _shares(self, x: Array) -> tuple[Array, Array]:
        """Return the log density up to a constant, and each component's share of it."""
        matrix, offset, heights = self._whitening
        white = (x @ matrix - offset).reshape(len(x), *self.means.shape)
        power = -0.5 * (_FREEDOM + x.shape[1])
        terms = heights + power * np.log1p(np.vecdot(white, white) / _FREEDOM)
        top = terms.max(1, keepdims=True)
        shares = np.exp(terms - top)
        total = shares.sum(1, keepdims=True)
        return (top + np.log(total))[:, 0], shares / total

    def log_density(self, x: Array) -> Array:
        """Return the log density at each row, up to a constant."""
        return self._shares(x)[0]

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Return `count` independent draws."""
        chosen = self.weights.cumsum()[:-1].searchsorted(rng.random(count))
        normal = rng.standard_normal((count, self.means.shape[1]))
        normal /= np.sqrt(rng.chisquare(_FREEDOM, (count, 1)) / _FREEDOM)
        return np.asarray(self.means[chosen] + np.matvec(self._roots[chosen], normal))


def fit_mixture(x: Array, components: int, rng: np.random.Generator) -> Mixture:
    """Return a mixture fitted to the rows of `x` by expectation-maximisation."""
    size = x.shape[1]
    overall = np.atleast_2d(np.cov(x.T))
    overall += np.diag(1e-10 * overall.diagonal() + 1e-300)
    means = x[rng.choice(len(x), components, replace=False)]
    mixture = Mixture(np.full(components, 1 / components), means, np.array([overall] * components))
    for _ in range(_EM_STEPS if components > 1 else 1):
        shares = mixture._shares(x)[1].T + 1e-300
        counts = shares.sum(1)
        means = shares @ x / counts[:, None]
        offsets = (x - means[:, None]) * np.sqrt(shares)[..., None]
        scatter = offsets.mT @ offsets
        # Each component borrows a few draws' worth of the others' shape, so that none collapses.
        pooled = scatter.sum(0) / len(x) + 1e-8 * overall
        covariances = (scatter + 2 * size * pooled) / (counts + 2 * size)[:, None, None]
        weights = counts + 0.05 * len(x) / components
        mixture = Mixture(weights / weights.sum(), means, covariances)
    return mixture

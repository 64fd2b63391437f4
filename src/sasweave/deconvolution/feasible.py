"""The mixtures that the data allow and that could be real: no negative amounts, p(r) or I(q).

Mixing is linear in the concentrations, and the prior is flat in them. The profiles follow by the
inverse of the mixing matrix, so each draw has one set of mode coefficients for either side.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from statistics import NormalDist

import numpy as np

from sasweave.deconvolution.mixing import Modes
from sasweave.deconvolution.problem import Problem, State
from sasweave.numerics.arrays import Array, Flags

DRAWS = 512
_NORMAL = np.array([NormalDist().inv_cdf((k + 0.5) / DRAWS) for k in range(DRAWS)])
_PRIOR_SD = 1.5  # of a mode's coefficient: it only bounds what nothing else does
_LINEAR_SD = 0.05  # Narrower modes are Gaussian.
_SLACK = 0.02  # how far below zero a curve may dip, as a share of its peak
_TESTS = 40  # points tested on each curve
_STEPS = np.sinh(np.linspace(0, 4, 41)[1:]) / np.sinh(4)


def binned(values: Array, count: int = _TESTS) -> Array:
    """Return the means of about `count` stretches of the first axis."""
    size = -(-len(values) // count)
    whole = values[: len(values) // size * size]
    return np.asarray(whole.reshape(len(values) // size, size, *values.shape[1:]).mean(axis=1))


def species_of(roles: Sequence[str]) -> list[int]:
    """Return the places of the species among the components."""
    return [k for k, role in enumerate(roles) if role == "species"]


def is_difference(modes: Modes, roles: Sequence[str]) -> bool:
    """Return whether the species add up to intensities that are clearly negative somewhere."""
    species = species_of(roles)
    return clearly_negative(modes.y[species], modes.c[species])


def clearly_negative(profiles: Array, concentrations: Array) -> bool:
    """Return whether the sum of weighted components is, somewhere, well below zero."""
    total = binned(profiles.T) @ binned(concentrations.T).T
    return bool(total.min() < -0.15 * np.abs(total).max())


class Region:
    """The distribution of the mode coefficients."""

    def __init__(self, problem: Problem, state: State, modes: Modes, roles: Sequence[str]) -> None:
        self.sd = (modes.stiffness + _PRIOR_SD**-2) ** -0.5
        self._wide = self.sd > _LINEAR_SD
        if not self._wide.any():
            return
        unit = modes.c / np.linalg.norm(modes.c, axis=1, keepdims=True)
        changes = modes.dc[..., self._wide] / np.linalg.norm(modes.c, axis=1)[:, None, None]
        mixings = np.linalg.pinv(unit @ unit.T, hermitian=True) @ (unit @ changes)
        self._mixings = mixings.reshape(len(unit) ** 2, -1).T
        self._unmix = np.linalg.pinv(self._mixings, rcond=1e-6)
        tests: list[list[Array]] = [[np.zeros((0, len(self._mixings)))] for _ in range(2)]
        for k in [] if is_difference(modes, roles) else species_of(roles):
            basis, part = problem.bases[0][k], problem.profiles.slices[k]
            span = problem.concentrations.blocks[k].span
            weight = problem.frames.q_weight
            intensity = (
                modes.y[k, : len(weight)] / weight,
                modes.dy[k, : len(weight)] / weight[:, None],
            )
            tests[0].append(self._test(*intensity, _TESTS))
            tests[1].append(self._test(modes.c[k, span], modes.dc[k, span], _TESTS))
            if basis.r is not None:  # in few bins, since the ripples of a p(r) are noise
                pr = basis.nodes @ state.u[part], basis.nodes @ modes.u[part]
                tests[0].append(self._test(*pr, 10))
        self._tests = [np.vstack(rows).T for rows in tests]

    def _test(self, value: Array, change: Array, bins: int) -> Array:
        """Return rows whose products with the wide coefficients must stay above -1."""
        value, change = binned(value, bins), binned(change[:, self._wide], bins)
        room = value + max(-value.min(), 0) + _SLACK * np.abs(value).max()
        return np.asarray(change / room[:, None])

    def _judged(self, moves: Array) -> tuple[Array, Flags]:
        """Return the profiles' coefficients for (draw, wide mode) `moves`, and which are real."""
        identity = np.eye(round(self._mixings.shape[1] ** 0.5))
        matrices = identity + (moves @ self._mixings).reshape(-1, *identity.shape)
        allowed = np.asarray((moves @ self._tests[1] > -1).all(axis=1))
        allowed[allowed] = np.linalg.det(matrices[allowed]) > 1e-3
        answers = np.zeros_like(moves)
        inverses = np.linalg.inv(matrices[allowed])
        answers[allowed] = (identity - inverses).reshape(-1, identity.size) @ self._unmix
        return answers, allowed & (answers @ self._tests[0] > -1).all(axis=1)

    def centre(self) -> Array:
        """Return the mean coefficients for the concentrations; zero for difference data."""
        return np.asarray(self.draws()[1].mean(axis=1) * self._tests[1].any())

    def draws(self) -> tuple[Array, Array]:
        """Return (mode, draw) coefficients for the profiles, and for the concentrations."""
        even = even_draws(len(self.sd))
        for_u = self.sd[:, None] * normal_quantiles(even)
        for_v = for_u.copy()
        if not self._wide.any():
            return for_u, for_v
        sd, count = self.sd[self._wide], int(self._wide.sum())
        # Walk along each mode to where it ends, then fill a somewhat larger box and keep what fits.
        ends = 3 * np.vstack([-np.diag(sd), np.diag(sd)])
        walks = self._judged((ends[:, None] * _STEPS[:, None]).reshape(-1, count))[1]
        steps = np.cumprod(walks.reshape(2 * count, -1), axis=1).sum(axis=1)
        reach = np.append(_STEPS, 1)[steps].reshape(2, count) * (1.6 if count > 1 else 1)
        low, high = np.minimum(reach, 1) * 3 * sd * [[-1], [1]]
        for _ in range(30):
            moves = low + (high - low) * even[self._wide].T
            answers, allowed = self._judged(moves)
            weights = allowed * np.exp(-0.5 * ((moves / sd) ** 2).sum(axis=1))
            if weights.sum() ** 2 > 24 * weights @ weights:
                break
            low, high = 0.8 * low, 0.8 * high
        total = np.cumsum(weights)
        chosen = np.searchsorted(total, total[-1] * (np.arange(DRAWS) + 0.5) / DRAWS)
        for_u[self._wide], for_v[self._wide] = answers[chosen].T, moves[chosen].T
        return for_u, for_v


def normal_quantiles(even: Array) -> Array:
    """Return the standard normal values at probabilities from `even_draws`."""
    return np.asarray(_NORMAL[(even * DRAWS).astype(int)])


@cache
def even_draws(dimensions: int) -> Array:
    """Return (dimension, draw) numbers that each cover 0 to 1 evenly, in an order of their own."""
    strata = np.tile((np.arange(DRAWS) + 0.5) / DRAWS, (dimensions, 1))
    return np.random.default_rng(0).permuted(strata, axis=1)

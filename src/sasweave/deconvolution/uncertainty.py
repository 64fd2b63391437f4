"""Errors and intervals that include overlap, the freedom to mix and the choice of windows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sasweave.curve_analysis.guinier_fit import Guinier
from sasweave.deconvolution.extraction import Extraction
from sasweave.deconvolution.feasible import Region, even_draws, normal_quantiles
from sasweave.deconvolution.mixing import Modes, conditional_solvers, mixing_modes
from sasweave.deconvolution.problem import Problem, State
from sasweave.deconvolution.size import ACCURACY, low_q_moments
from sasweave.deconvolution.windows import window_shifts
from sasweave.numerics.arrays import Array

_Z95 = np.array([[-1.96], [1.96]])


def _scatter(modes: Modes, steps: float) -> Array:
    """Return the variance that the modes add to the weighted profiles, for noise of unit variance.

    A mode scatters as far as the `steps` have followed it; one that is undecided, hardly.
    """
    rate = modes.stiffness / modes.conditional.diagonal()
    followed = -np.expm1(-np.maximum(rate, 1e-300) * steps)
    variance = followed**2 * ~modes.undecided / (modes.stiffness + 1) / modes.noise
    return np.asarray(modes.dy**2 @ variance)


class Uncertainty:
    """The spread of a solution: each side's noise with the other held, plus draws of the modes.

    Attributes
    ----------
    modes
        The ways to mix components.
    draws
        (mode, draw) coefficients of the modes, for the profiles and for the concentrations.
    profile_sigma
        The (K, q) scatter that the stated errors of the data cause in the extracted profiles.
    pull
        The (K, frame) products of the weighted profiles with the weighted residuals.
    forward_changes
        The (K, mode) relative changes of I(0), once `extracted_draws` has found it.
    """

    def __init__(
        self,
        problem: Problem,
        state: State,
        roles: Sequence[str],
        extraction: Extraction,
        steps: float,
    ) -> None:
        self._problem, self._state, self._extraction = problem, state, extraction
        self.modes = modes = mixing_modes(problem, state, roles, doubting=True)
        self._solvers = conditional_solvers(problem, state, state.smoothing)
        named, frames = len(roles), problem.frames
        self.pull = np.nan_to_num(extraction.concentrations * frames.frame_weight - modes.c[:named])
        self.pull *= self._solvers[1].gram.diagonal()[:named, None]
        shifts = window_shifts(problem, modes, roles, self.pull)
        even = even_draws(len(modes.stiffness) + shifts.shape[1] + 4)[len(modes.stiffness) :]
        # A systematic shift has a known sign, and is taken to be 0 to 1.5 times its estimate.
        # The estimates are often only noise, so half of the draws have no shift.
        self._normal, self._doubts = normal_quantiles(even[:2]), 1.5 * even[3:] * (even[2] > 0.5)
        moved = shifts @ self._doubts[1:]
        self.draws = [draws + moved for draws in Region(problem, state, modes, roles).draws()]
        self._spreads = [self._spread(draws) for draws in self.draws]
        self.forward_changes = np.zeros((named, len(modes.stiffness)))
        self._own_variance = self._overlapped()
        doubted = "background" in roles or any(part.peaks for part in problem.components.values())
        fitted = mixing_modes(problem, state, roles) if doubted else modes
        mixed = _scatter(fitted, steps)[:named, : len(frames.q_weight)] / frames.q_weight**2
        self.profile_sigma = np.sqrt(self._own_variance + mixed)
        self._concentration_variance = self._solvers[1].row_variance() * modes.noise

    @staticmethod
    def _spread(draws: Array) -> tuple[Array, Array]:
        """Return the mean of `draws`, and a root of their covariance."""
        mean = draws.mean(axis=1)
        values, axes = np.linalg.eigh((draws - mean[:, None]) @ draws.T / draws.shape[1])
        return mean, axes * np.sqrt(np.abs(values))

    def _overlapped(self) -> Array:
        """Return the variance of the extracted profiles at fixed concentrations.

        Taking out the other components adds their noise. A subtracted buffer's error is the same
        in all frames, and so does not average out.
        """
        solver, frames, c = self._solvers[0], self._problem.frames, self.modes.c
        gram, (named, rows) = solver.gram, self._extraction.profiles.shape
        leaks = (gram / gram.diagonal()[:, None] - np.eye(len(gram)))[:named]
        covariance = solver.row_covariance()[:rows].reshape(rows, -1)
        others = (leaks[:, :, None] * leaks[:, None]).reshape(named, -1) @ covariance.T
        variance = self._extraction.profile_sigma**2
        variance = variance * (1 + gram.diagonal()[:named, None] * np.maximum(others, 0))
        shared = frames.series.shared_sigma
        if shared is None:
            return np.asarray(variance)
        errors = np.nan_to_num(shared)
        for k in range(named):
            free = sorted({k, *solver.side.pointwise})
            row = np.linalg.pinv(gram[free][:, free], hermitian=True)[free.index(k)]
            weights = row @ c[free] * frames.frame_weight
            together = sum((errors[:, run] @ weights[run]) ** 2 for _, run in frames.runs.values())
            variance[k] += np.maximum(together - errors**2 @ weights**2, 0)
        return np.asarray(variance)

    def _noise(self, k: int) -> float:
        """Return the variance of the weighted data where component k has its signal."""
        power = self.modes.y[k, : len(self._problem.frames.q_weight)] ** 2
        scale = self._problem.frames.q_weight**2 * self._solvers[0].gram[k, k]
        local = np.nansum(power * self._extraction.profile_sigma[k] ** 2 * scale) / power.sum()
        return float(local * self.modes.noise)

    def _covariance(self, k: int, functions: Array) -> Array:
        """Return the covariance of linear `functions` of a profile's parameters, without mixing."""
        return functions @ self._solvers[0].covariance(k) @ functions.T * self._noise(k)

    def _band(self, side: int, value: Array, change: Array, variance: Array) -> Array:
        mean, root = self._spreads[side]
        band = value + change @ mean + _Z95 * np.sqrt(variance + ((change @ root) ** 2).sum(axis=1))
        noise = value + _Z95 * np.sqrt(variance)
        return np.array([np.minimum(band[0], noise[0]), np.maximum(band[1], noise[1])])

    def concentration_band(self, k: int) -> Array:
        """Return the (2, frame) 95 % band of a concentration."""
        modes, variance = self.modes, self._concentration_variance[k]
        return self._band(1, modes.c[k], modes.dc[k], variance) / self._problem.frames.frame_weight

    @cached_property
    def _smooth_modes(self) -> Array:
        """The modes of the profiles without the ripples that their weak smoothing lets through."""
        rough = self._problem.profiles.penalised(self.modes.u, self._state.smoothing[0])
        return self.modes.u - self._solvers[0].solve(rough)

    def pr_band(self, k: int) -> Array:
        """Return the (2, r) 95 % band of a p(r)."""
        nodes, part = self._problem.bases[0][k].nodes, self._problem.profiles.slices[k]
        variance = np.abs(self._covariance(k, nodes).diagonal())
        return self._band(
            0, nodes @ self._state.u[part], nodes @ self._smooth_modes[part], variance
        )

    def mixing_sd(self, side: int, change: Array) -> Array:
        """Return the RMS effect of mixing on things that the modes, in the last axis, `change`."""
        mean, root = self._spreads[side]
        return np.asarray(np.sqrt((change @ mean) ** 2 + ((change @ root) ** 2).sum(axis=-1)))

    def real_space_draws(self, k: int, functions: Array) -> tuple[Array, Array]:
        """Return two linear `functions` of a profile's parameters, and draws of them.

        The draws are shaped (2, function, draw): with noise alone, and with mixing too.
        """
        part = self._problem.profiles.slices[k]
        value, change = functions @ self._state.u[part], functions @ self.modes.u[part]
        return self._drawn(value, change, self._covariance(k, functions))

    def extracted_draws(self, k: int, fit: Guinier) -> tuple[Array, Array]:
        """Return I(0) and I(0) Rg^2 of an extracted profile, and draws of them as above."""
        extraction, frames = self._extraction, self._problem.frames
        intensity, variance = np.nan_to_num(extraction.profiles[k]), self._own_variance[k]
        sigma = np.sqrt(np.nan_to_num(variance, nan=np.inf) * max(extraction.chi2, 1))
        moments, bias = low_q_moments(frames.series.q, intensity, sigma, fit)
        change = moments / frames.q_weight @ self.modes.dy[k, : len(sigma)]
        scaled = moments * np.where(np.isfinite(sigma), sigma, 0)
        value = moments @ intensity
        self.forward_changes[k] = change[0] / value[0]
        floor = np.diag([0, 2 * ACCURACY * value[1]]) ** 2
        draws = self._drawn(value, change, scaled @ scaled.T + floor)[1]
        return value, draws + np.outer(bias, self._doubts[0])

    def _drawn(self, value: Array, change: Array, covariance: Array) -> tuple[Array, Array]:
        variances, axes = np.linalg.eigh(covariance)
        noise = axes * np.sqrt(np.abs(variances)) @ self._normal
        mixed = np.array([np.zeros_like(noise), change @ self.draws[0]])
        return value, value[:, None] + mixed + noise

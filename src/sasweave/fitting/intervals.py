"""Intervals: Gaussian where that holds, and from the profile of the objective where it does not."""

from __future__ import annotations

import math

import numpy as np

from sasweave.fitting.laplace import Laplace, diagonal
from sasweave.fitting.prior_weight import Scan
from sasweave.numerics.arrays import Array, Flags, Indices

LEVELS = np.array([1.0, 1.959964])
"""Half-widths of the 68.3 % and 95 % intervals of a Gaussian, in standard deviations."""
_SIDES = np.array([-1.0, 1.0])
_TOLERATED = 0.1  # relative error of a Gaussian 95 % half-width
_CLOSE = 0.03  # relative error at which a profile's search stops
_ROUNDS = 14
_erf = np.frompyfunc(math.erf, 1, 1)


def half_widths(scan: Scan, centre: Array) -> Array:
    """Return the half-widths of the mixture over alpha, shaped (replicate, parameter, level)."""
    variance = diagonal(scan.covariance)
    if len(scan.log_alpha) == 1:
        return np.asarray(np.sqrt(variance[:, 0, :, None]) * LEVELS)
    rate = (2 * (variance + (scan.x - centre[:, None]) ** 2))[..., None] ** -0.5
    target = _erf(LEVELS / math.sqrt(2)).astype(float)
    width = LEVELS / math.sqrt(2) / scan.mean(rate)
    for _ in range(6):  # Newton's method on a concave function
        t = width[:, None] * rate
        missing = target - scan.mean(_erf(t).astype(float))
        width = width + missing / scan.mean(2 / math.sqrt(math.pi) * rate * np.exp(-t * t))
        if abs(missing).max() < 1e-3:
            break
    return np.asarray(width)


def gaussian_fails(fit: Laplace, heights: Array) -> Flags:
    """Return, for each replicate and parameter, whether the Gaussian 95 % interval is in doubt.

    The objective is evaluated at both of its ends, with the other parameters moved as the
    covariance predicts. It should have risen by ``heights ** 2`` there.
    """
    unknowns, (replicates, count) = fit.objective.problem.unknowns, fit.x.shape
    moves = fit.inverse_curvature * (heights / fit.sd)[..., None]
    ends = fit.x[:, None, None] + _SIDES[:, None, None] * moves[:, None]
    inside = ends.clip(unknowns.lower, unknowns.upper)
    values = fit.objective.value(
        inside.reshape(-1, count), fit.of.repeat(2 * count), fit.alpha.repeat(2 * count)
    ).reshape(replicates, 2, count)
    rise = (values - fit.least[:, None, None]) / heights[:, None] ** 2
    right = (rise > (1 - _TOLERATED) ** 2) & (rise < (1 + _TOLERATED) ** 2)
    return np.asarray(~(right & (inside == ends).all(3)).all(1))


def profile(fit: Laplace, which: Flags, heights: Array) -> Array:
    """Return where the profiles of the parameters `which` have risen by ``heights ** 2``.

    A profile is the objective minimised over all other parameters. `heights` is shaped (replicate,
    parameter, level), and the result (selected, level, side). An end is a bound if the profile
    stays low up to it, and infinite if it never rises.
    """
    row, k = (index.repeat(2) for index in which.nonzero())
    walk = _Walk(fit, row, k, np.tile(_SIDES, len(row) // 2))
    ends = [walk.to(height) for height in heights[row, k].T]
    return np.array(ends).reshape(len(LEVELS), -1, 2).swapaxes(0, 1)


class _Walk:
    """Walks outward along many profiles at once: parameter `k` of `row`, in direction `side`.

    Distances are from the minimum, and heights are square roots of the objective's rise, so that a
    Gaussian profile is a straight line.
    """

    def __init__(self, fit: Laplace, row: Indices, k: Indices, side: Array) -> None:
        unknowns = fit.objective.problem.unknowns
        self.fit, self.row, self.k, self.side = fit, row, k, side
        self.least, self.origin = fit.least[row], fit.x[row, k]
        self.room = side * (np.where(side < 0, unknowns.lower[k], unknowns.upper[k]) - self.origin)
        variance = fit.inverse_curvature[row, k, k]
        # The farthest point known to lie below the height sought, and the path's direction there.
        self.x, self.distance, self.height = fit.x[row], np.zeros(len(k)), np.zeros(len(k))
        self.direction = fit.inverse_curvature[row, k] * (side / variance)[:, None]
        self.slope = variance**-0.5
        # A linear guess can be absurd where the curvature vanishes, so the first step is limited.
        size = np.where(unknowns.logarithmic[k], 2.0, abs(self.origin))
        self.first = np.where(size * self.slope > 1e-3, size, np.inf)

    def to(self, target: Array) -> Array:
        """Return the parameter values at which the profiles reach `target`."""
        beyond, above = np.full(len(target), np.inf), np.full(len(target), np.inf)
        answer = np.full(len(target), np.inf)
        active = np.arange(len(target))
        for _ in range(_ROUNDS):
            near, low, goal = self.distance[active], self.height[active], target[active]
            bracketed = np.isfinite(beyond[active])
            with np.errstate(all="ignore"):
                share = ((goal - low) / (above[active] - low)).clip(0.15, 0.85)
                inward = near + share * (beyond[active] - near)
                reach = np.where(near > 0, 3 * near, self.first[active])
                outward = near + np.minimum((goal - low).clip(0) / self.slope[active], reach)
            trial = np.minimum(np.where(bracketed, inward, outward), self.room[active])
            x, height = self._evaluate(active, trial)
            with np.errstate(all="ignore"):
                slope = (height - low) / (trial - near)
            close = abs(height - goal) < _CLOSE * goal
            under = (height < goal) | close
            moved = under & (trial > near)
            ahead = active[moved]
            self.direction[ahead] = (x - self.x[active])[moved] / (trial - near)[moved, None]
            self.slope[ahead] = slope[moved].clip(1e-300)
            self.x[ahead], self.distance[ahead], self.height[ahead] = (
                x[moved],
                trial[moved],
                height[moved],
            )
            beyond[active[~under]], above[active[~under]] = trial[~under], height[~under]
            at_bound = under & (trial >= self.room[active])
            tight = beyond[active] - self.distance[active] < _CLOSE * self.distance[active]
            estimate = np.where(np.isfinite(beyond[active]), trial, np.inf)
            estimate[close] = (trial * goal / np.where(close, height, 1))[close]
            answer[active] = np.minimum(estimate, self.room[active])
            active = active[~(close | at_bound | tight)]
            if not len(active):
                break
        return np.asarray(self.origin + self.side * answer)

    def _evaluate(self, active: Indices, distance: Array) -> tuple[Array, Array]:
        """Return the other parameters' best values and the profile's height at `distance`."""
        fit, row, last = self.fit, self.row[active], self.x[active]
        objective, unknowns = fit.objective, fit.objective.problem.unknowns
        place = np.arange(len(active)), self.k[active]
        lower, upper = (
            np.tile(bound, (len(active), 1)) for bound in (unknowns.lower, unknowns.upper)
        )
        guess = last + (distance - self.distance[active])[:, None] * self.direction[active]
        guess = guess.clip(last + 0.9 * (lower - last), last + 0.9 * (upper - last))
        value = self.origin[active] + self.side[active] * distance
        lower[place] = upper[place] = guess[place] = last[place] = value
        of, alpha = fit.of[row], fit.alpha[row]
        better = objective.value(guess, of, alpha) < objective.value(last, of, alpha)
        minima = objective.minimise(
            np.where(better[:, None], guess, last),
            of,
            alpha,
            lower=lower,
            upper=upper,
            near=True,
            tolerance=3e-3 / max(self.least.max(), 1.0),
            most_steps=40,
        )
        return minima.x, np.sqrt((minima.objective - self.least[active]).clip(0))


def rival_reach(x: Array, sd: Array, rise: Array, heights: Array) -> Array:
    """Return the intervals around rival minima that lie `rise` above the best, NaN if too high.

    `x` and `sd` are shaped (rival, parameter), `heights` (rival, parameter, level), and the result
    (rival, parameter, level, side).
    """
    left = heights**2 - rise.clip(0)[:, None, None]
    reach = sd[..., None] * np.sqrt(np.where(left > 0, left, np.nan))
    return around(x, reach)


def around(centre: Array, half_width: Array) -> Array:
    """Return intervals with a last axis of two, from centres and half-widths by level."""
    return np.asarray(centre[..., None, None] + half_width[..., None] * _SIDES)

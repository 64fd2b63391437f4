"""Finding the lowest minimum from many starts, and its rivals."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sasweave.findings import Progress
from sasweave.fitting.laplace import inverse, plus_diagonal
from sasweave.fitting.options import FitOptions
from sasweave.fitting.problem import Objective, Problem
from sasweave.fitting.significance import chi2_excess
from sasweave.numerics.arrays import Array, Flags, Indices

KEPT = 6  # distinct minima that are converged fully and kept for each replicate
_SAME = 0.05  # a difference in the objective below which two ends are taken for one minimum
_EQUIVALENT = 1.0  # by which a minimum with sizes out of order must win to be chosen
_FOUND_OFTEN = 3
_MOST_STARTS = 1024
_WORK_BUDGET = 1.5e9  # of System.work times starts: about ten seconds
_MOST_PLANS = 5


@dataclass(frozen=True, eq=False)
class Found:
    """The best minima of each replicate, the chosen one first. Shaped (replicate, minimum, ...).

    Attributes
    ----------
    objective
        As given, or with finer grids if a minimum lay beyond the sizes planned for.
    score
        The objective, at the best alpha <= 1 if alpha is not fixed. Infinite for unused places.
    starts, hits
        For each replicate, the starts tried and how many led to the chosen minimum.
    accurate
        False if grids could not be made fine enough for the chosen minima.
    """

    objective: Objective
    x: Array
    score: Array
    converged: Flags
    starts: Indices
    hits: Indices
    accurate: bool


def first_start(objective: Objective, alpha: float) -> Array:
    """Return the user's start for each replicate, with omitted scales and backgrounds solved."""
    unknowns = objective.problem.unknowns
    start = unknowns.start[None].repeat(len(objective), axis=0)
    return _with_linear(objective, start, np.arange(len(start)), alpha, unknowns.automatic)


def _with_linear(objective: Objective, x: Array, of: Indices, alpha: float, which: Flags) -> Array:
    """Return `x` with the scales and backgrounds `which` at their best for the other parameters."""
    which = which & ~objective.problem.unknowns.logarithmic
    if not which.any():
        return x
    unknowns, x = objective.problem.unknowns, np.where(which, 0.0, x)
    joint = objective.joint(objective.grams(x, of), objective.weights[of])[:, 1:][:, which]
    joint = np.nan_to_num(joint, nan=0.0, posinf=0.0, neginf=0.0)
    precision = alpha * unknowns.precision[which]
    curvature = plus_diagonal(joint[:, :, 1:][:, :, which], precision)
    best = np.matvec(inverse(curvature), precision * unknowns.mean[which] - joint[:, :, 0])
    lower, upper = unknowns.lower[which], unknowns.upper[which]
    x[:, which] = np.where(lower == 0, abs(best), best).clip(lower, upper)
    return x


def draw_from_priors(
    problem: Problem, count: int, rng: np.random.Generator, *, spread: float = 1.0
) -> Array:
    """Return parameter sets from the priors, within their bounds and in order where possible.

    Gaussian priors are `spread` times wider. A flat prior with an open end has no distribution, so
    its draws scatter around its start.
    """
    unknowns, shape = problem.unknowns, (16 * count, len(problem.unknowns))
    lower, upper, start = unknowns.lower, unknowns.upper, unknowns.start
    closed = np.isfinite(upper - lower)
    width = np.where(unknowns.gaussian, unknowns.precision, 1.0) ** -0.5
    x = np.full(shape, np.nan)
    for _ in range(30):
        normal = spread * rng.standard_normal(shape)
        scattered = np.where(start != 0, start * np.exp(0.7 * normal), normal)
        even = np.where(closed, lower, 0) + np.where(closed, upper - lower, 0) * rng.random(shape)
        fresh = np.where(closed, even, scattered)
        fresh = np.where(unknowns.gaussian, unknowns.mean + width * normal, fresh)
        x = np.where(np.isnan(x) & (lower < fresh) & (fresh < upper), fresh, x)
        if not np.isnan(x).any():
            break
    x = np.where(np.isnan(x), start, x)
    return x[np.argsort(~problem.ordered(x), kind="stable")[:count]]


def _starts(problem: Problem, count: int, rng: np.random.Generator, spread: float) -> Array:
    """Return draws from the priors. Half favour small values of a range that spans decades."""
    unknowns = problem.unknowns
    x = draw_from_priors(problem, count, rng, spread=spread)
    lower, upper = unknowns.lower, unknowns.upper
    wide = ~unknowns.gaussian & (lower >= 0) & (upper > 20 * lower) & np.isfinite(upper)
    if wide.any():
        low, high = lower[wide], upper[wide]
        least = np.maximum(low, np.minimum(1e-2 * high, unknowns.start[wide] / 3).clip(1e-6 * high))
        x[1::2, wide] = least * (high / least) ** ((x[1::2, wide] - low) / (high - low))
    return x


class _Search:
    """The ends of all starts so far, shaped (replicate, start, ...)."""

    def __init__(self, objective: Objective, alpha: float, capped: bool) -> None:
        self.objective, self.alpha, self.capped = objective, alpha, capped
        self.everyone = np.arange(len(objective))
        self.accurate, self.plans = True, 1

    def descend(self, start: Array, of: Indices, **options: float) -> tuple[Array, Array, Flags]:
        """Return the ends reached from `start`, their scores and whether they converged."""
        minima = self.objective.minimise(start, of, np.array([self.alpha]), **options)
        score, unknowns = minima.objective, self.objective.problem.unknowns
        if self.capped:  # the least of alpha S - K ln(alpha) for alpha <= 1
            penalty, count = unknowns.penalty(minima.x), unknowns.gaussian.sum()
            loosened = np.maximum(penalty / count, 1)
            score = score - penalty + penalty / loosened + count * np.log(loosened)
        return minima.x, score, minima.converged

    def explore(self, starts: Array, active: Indices) -> tuple[Array, Array]:
        """Return rough ends and scores of every start for the `active` replicates."""
        objective, unknowns = self.objective, self.objective.problem.unknowns
        of, x = active.repeat(len(starts)), np.tile(starts, (len(active), 1))
        x = _with_linear(objective, x, of, self.alpha, unknowns.linear)
        x, score, _ = self.descend(x, of, tolerance=1e-5, most_steps=60)
        ends = np.zeros((len(objective), len(starts), len(unknowns)))
        scores = np.full(ends.shape[:2], np.inf)
        ends[active], scores[active] = (
            x.reshape(-1, *ends.shape[1:]),
            score.reshape(len(active), -1),
        )
        return ends, scores

    def refine(self, x: Array, score: Array, near: bool = True) -> tuple[Array, Array, Flags]:
        """Return the ends of finite score converged fully, on grids that are fine enough."""
        x, score, converged = x.copy(), score.copy(), np.zeros(score.shape, bool)
        wanted = np.isfinite(score)
        while True:
            x[wanted], score[wanted], converged[wanted] = self.descend(
                x[wanted], wanted.nonzero()[0], near=near
            )
            # A rival beyond the planned sizes may only look worse for want of accuracy.
            close = score <= 2 * score.min(1, keepdims=True)
            if not self._replan(x[close & np.isfinite(score)]):
                return x, score, converged

    def _replan(self, x: Array) -> bool:
        """Refine the grids if they do not cover `x`. Return whether they changed."""
        problem = self.objective.problem
        self.accurate = problem.covers(x)
        if self.accurate or self.plans == _MOST_PLANS or (finer := problem.covering(x)) is problem:
            return False
        self.objective, self.plans = replace(self.objective, problem=finer), self.plans + 1
        return True

    def ranking(self, x: Array, score: Array) -> Indices:
        """Return the places of each replicate's best distinct minima, and -1 after the last."""
        disordered = ~self.objective.problem.ordered(x.reshape(-1, x.shape[2])).reshape(score.shape)
        left = score + _EQUIVALENT * disordered
        places = np.full((len(x), KEPT), -1)
        for rank in range(KEPT):
            best = left.argmin(1)
            least = left[self.everyone, best]
            places[:, rank] = np.where(np.isfinite(least), best, -1)
            left[left <= least[:, None] + _SAME * np.maximum(1, least[:, None] / 1e3)] = np.inf
        return places

    def best(self, x: Array, score: Array, *more: Flags) -> list[Any]:
        """Return the arrays cut down to the best distinct minima."""
        places = self.ranking(x, score)
        x, score, *rest = (array[self.everyone[:, None], places] for array in (x, score, *more))
        return [x, np.where(places < 0, np.inf, score), *rest]


def search(
    objective: Objective,
    alpha: float,
    options: FitOptions,
    progress: Progress | None = None,
    *,
    start: Array | None = None,
) -> Found:
    """Return the best minima at `alpha`, from `start` (the user's) and draws from the priors."""
    problem, unknowns = objective.problem, objective.problem.unknowns
    state = _Search(objective, alpha, options.alpha is None and unknowns.gaussian.any())
    start = (first_start(objective, alpha) if start is None else start)[:, None]
    x, score, converged = state.refine(start, np.zeros(start.shape[:2]), near=False)
    tried = hits = np.ones(len(objective), np.int64)
    shaping = int((~unknowns.linear).sum())
    if options.starts == 1 or not shaping:
        return Found(state.objective, x, score, converged, tried, hits, state.accurate)

    affordable = int(np.clip(_WORK_BUDGET / state.objective.problem.system.work, 4, _MOST_STARTS))
    most = affordable if options.starts == "auto" else options.starts
    count = min(most, 3 * shaping + 2) - 1 if options.starts == "auto" else most - 1
    rng, active, seen, spread = np.random.default_rng(options.seed), state.everyone, score, 1.0
    while len(active) and count > 0:
        if progress:
            progress("Searching for the lowest minimum", seen.shape[1], seen.shape[1] + count)
        ends, scores = state.explore(_starts(problem, count, rng, spread), active)
        seen, tried = np.hstack([seen, scores]), tried + count * np.isin(state.everyone, active)
        x, score = state.best(np.hstack([x, ends]), np.hstack([score, scores]))
        score[score > 4 * score[:, :1] + 20] = np.inf
        x, score, converged = state.best(*state.refine(x, score))
        hits = (seen <= score[:, :1] + np.maximum(0.5, 1e-3 * score[:, :1])).sum(1)
        chi2 = state.objective.chi2(x[:, 0], state.everyone).sum(1)
        poor = ~(chi2_excess(chi2, problem.points.sum()) < 3)
        settled = hits >= np.where(poor, 2 * _FOUND_OFTEN, _FOUND_OFTEN)
        # A poor fit gets at least one round from wider priors, in case those are what is wrong.
        active = active[(~settled | (poor & (spread == 1)))[active]]
        count = min(seen.shape[1], most - seen.shape[1])
        spread = 1.0 if spread > 1 else 2.5
    return Found(state.objective, x, score, converged, tried, hits.clip(1), state.accurate)

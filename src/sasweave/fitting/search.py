"""Finding the lowest minimum from many starts, and its rivals."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from sasweave.findings import Progress
from sasweave.fitting.laplace import Laplace
from sasweave.fitting.options import FitOptions
from sasweave.fitting.problem import Objective
from sasweave.fitting.starts import draw_starts, first_start, with_linear
from sasweave.numerics.arrays import Array, Flags, Indices
from sasweave.numerics.residuals import SIGNIFICANT, chi2_score

KEPT = 6  # distinct minima that are converged fully and kept for each replicate
# Two ends are one minimum if the objective differs by less than _SAME, and each parameter by less
# than the share _NEAR.
_SAME, _NEAR = 0.05, 0.03
_DISORDER = 10.0  # by which a minimum with sizes out of order must win: more than noise can give
_FOUND_OFTEN = 3
_FEWEST_STARTS, _USUAL_STARTS, _MOST_STARTS = 4, 24, 1024
# In units of System.work times starts: about 20 ms, and about 10 s.
_TRIFLING_WORK, _WORK_BUDGET = 1e7, 1.5e9
_MOST_PLANS = _MOST_HOPS = 20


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


class _Search:
    """The best ends so far: `x`, `score` and `converged`, shaped (replicate, end, ...)."""

    def __init__(self, objective: Objective, start: Array, alpha: float, capped: bool) -> None:
        self.objective, self.alpha, self.capped = objective, alpha, capped
        self.x, self.score = start[:, None].copy(), np.zeros((len(start), 1))
        self.converged = np.zeros(self.score.shape, bool)
        self.everyone = np.arange(len(objective))
        self.accurate, self.plans = True, 1
        self.most_work = max(30 * objective.problem.system.work, _WORK_BUDGET / 10)

    def affordable(self, work: float, most: int) -> int:
        """Return how many starts `work` pays for. Timing them instead would not be repeatable."""
        return int(np.clip(work / self.objective.problem.system.work, _FEWEST_STARTS, most))

    def usual_starts(self) -> int:
        """Return the number of starts in the first round."""
        problem = self.objective.problem
        shaping = max(int((~problem.unknowns.linear[own]).sum()) for own in problem.system.places)
        wanted = max(3 * shaping + 2, self.affordable(_TRIFLING_WORK, _USUAL_STARTS))
        return self.affordable(_WORK_BUDGET, wanted)

    def descend(self, start: Array, of: Indices, **options: float) -> tuple[Array, Array, Flags]:
        """Return the ends reached from `start`, their scores and whether they converged."""
        minima = self.objective.minimise(start, of, np.array([self.alpha]), **options)
        score, unknowns = minima.objective, self.objective.problem.unknowns
        if self.capped:  # the least of alpha S - K ln(alpha) for alpha <= 1
            penalty, count = unknowns.penalty(minima.x), unknowns.gaussian.sum()
            loosened = np.maximum(penalty / count, 1)
            score = score - penalty + penalty / loosened + count * np.log(loosened)
        return minima.x, score, minima.converged

    def explore(self, starts: Array, active: Indices) -> Array:
        """Add the ends of `starts` (active replicate, start, parameter). Return their scores."""
        objective, (_, count, size) = self.objective, starts.shape
        of, linear = active.repeat(count), objective.problem.unknowns.linear
        x = with_linear(objective, starts.reshape(-1, size), of, self.alpha, linear)
        x, score, _ = self.descend(x, of, tolerance=1e-5, most_steps=60)
        ends = np.zeros((len(objective), count, size))
        scores = np.full(ends.shape[:2], np.inf)
        ends[active], scores[active] = x.reshape(starts.shape), score.reshape(-1, count)
        self.x, self.score = np.hstack([self.x, ends]), np.hstack([self.score, scores])
        self.converged = np.hstack([self.converged, np.zeros(scores.shape, bool)])
        self._keep_best()
        self.score[self.score > 4 * self.score[:, :1] + 20] = np.inf
        self.refine(near=True)
        self._keep_best()
        return scores

    def neighbours(self, count: int, active: Indices, rng: np.random.Generator) -> Array:
        """Return starts 4 to 40 sd from the best minima, along each parameter's valley in turn."""
        unknowns, best = self.objective.problem.unknowns, self.x[active, 0]
        fit = Laplace(self.objective, best, active, np.full(len(active), self.alpha))
        turn = np.arange(count) + rng.integers(2 * len(unknowns))
        k = np.flatnonzero(~unknowns.linear).take(turn // 2, mode="wrap")
        distance = (-1) ** turn * 4 * 10 ** ((rng.permutation(count) + 0.5) / count)
        moves = fit.inverse_curvature[:, k] * (distance / fit.sd[:, k])[..., None]
        room = np.where(moves > 0, unknowns.upper, unknowns.lower) - best[:, None]
        room = np.minimum(abs(room), np.where(unknowns.linear, np.inf, abs(best) + 1)[:, None])
        shares = np.nan_to_num(0.9 * room / abs(moves), nan=1.0).min(2, initial=1.0)
        return np.asarray(best[:, None] + moves * shares[..., None])

    def refine(self, *, near: bool) -> None:
        """Converge the ends of finite score fully, on grids that are fine enough."""
        x, score, wanted = self.x, self.score, np.isfinite(self.score)
        while True:
            x[wanted], score[wanted], self.converged[wanted] = self.descend(
                x[wanted], wanted.nonzero()[0], near=near
            )
            # A rival beyond the planned sizes may only look worse for want of accuracy.
            close = score <= 2 * score.min(1, keepdims=True)
            if not self._replan(x[close & np.isfinite(score)]):
                return

    def _replan(self, x: Array) -> bool:
        """Refine the grids if they do not cover `x`. Return whether they changed."""
        problem = self.objective.problem
        self.accurate = problem.covers(x)
        exhausted = self.plans == _MOST_PLANS or problem.system.work > self.most_work
        if self.accurate or exhausted or (finer := problem.covering(x)) is problem:
            return False
        self.objective, self.plans = replace(self.objective, problem=finer), self.plans + 1
        return True

    def _keep_best(self) -> None:
        """Cut the ends down to each replicate's best distinct minima, the chosen one first."""
        x, score = self.x, self.score
        disordered = ~self.objective.problem.ordered(x.reshape(-1, x.shape[2])).reshape(score.shape)
        left = score + _DISORDER * disordered
        places = np.full((len(x), KEPT), -1)
        shapes = x[..., ~self.objective.problem.unknowns.linear]
        for rank in range(KEPT):
            best = left.argmin(1)
            least, shape = left[self.everyone, best, None], shapes[self.everyone, best, None]
            places[:, rank] = np.where(np.isfinite(least[:, 0]), best, -1)
            as_low = left <= least + _SAME * np.maximum(1, least / 1e3)
            left[as_low & (abs(shapes - shape) <= _NEAR * (abs(shapes) + abs(shape))).all(2)] = (
                np.inf
            )
        kept = self.everyone[:, None], places
        self.x, self.score = x[kept], np.where(places < 0, np.inf, score[kept])
        self.converged = self.converged[kept]


def search(
    objective: Objective,
    alpha: float,
    options: FitOptions,
    progress: Progress | None = None,
    *,
    start: Array | None = None,
) -> Found:
    """Return the best minima at `alpha`, from `start` (the user's) and further starts."""
    unknowns = objective.problem.unknowns
    start = first_start(objective, alpha) if start is None else start
    state = _Search(objective, start, alpha, options.alpha is None and unknowns.gaussian.any())
    state.refine(near=False)
    tried = hits = np.ones(len(objective), np.int64)
    if options.starts != 1 and not unknowns.linear.all():
        rng = np.random.default_rng(options.seed)
        tried, hits = _from_priors(state, options.starts, rng, progress)
        if options.starts == "auto":
            _from_neighbours(state, np.random.default_rng([options.seed, 2]))
    return Found(
        state.objective, state.x, state.score, state.converged, tried, hits, state.accurate
    )


def _from_priors(
    state: _Search,
    starts: int | Literal["auto"],
    rng: np.random.Generator,
    progress: Progress | None,
) -> tuple[Indices, Indices]:
    """Start from draws of the priors. Return the starts tried, and how many reached the best."""
    problem, active, seen = state.objective.problem, state.everyone, state.score.copy()
    tried, spread = np.ones(len(active), np.int64), 1.0
    count = (state.usual_starts() if starts == "auto" else starts) - 1
    while len(active) and count > 0:
        if progress:
            progress("Searching for the lowest minimum", seen.shape[1], seen.shape[1] + count)
        draws = draw_starts(problem, count, rng, spread)
        seen = np.hstack([seen, state.explore(np.tile(draws, (len(active), 1, 1)), active)])
        tried[active] += count
        best = state.score[:, :1]
        hits = (seen <= best + np.maximum(0.5, 1e-3 * best)).sum(1)
        chi2 = state.objective.chi2(state.x[:, 0], state.everyone).sum(1)
        poor = ~(chi2_score(chi2, problem.points.sum()) < SIGNIFICANT)
        settled = hits >= np.where(poor, 2 * _FOUND_OFTEN, _FOUND_OFTEN)
        # A poor fit gets at least one round from wider priors, in case those are what is wrong.
        active = active[(~settled | (poor & (tried == count + 1)))[active]]
        most = state.affordable(_WORK_BUDGET, _MOST_STARTS) if starts == "auto" else starts
        count, spread = min(seen.shape[1], most - seen.shape[1]), 1.0 if spread > 1 else 2.5
    return tried, hits.clip(1)


def _from_neighbours(state: _Search, rng: np.random.Generator) -> None:
    """Start from near the best minimum while that improves it: valleys are often rippled."""
    active = state.everyone[np.isfinite(state.score[:, 0])]
    for _ in range(_MOST_HOPS):
        if not len(active):
            return
        before = state.score[active, 0]
        state.explore(state.neighbours(state.usual_starts() // 2, active, rng), active)
        active = active[state.score[active, 0] < before - _SAME]

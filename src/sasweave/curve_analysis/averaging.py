"""The posterior of p(r): an average over dmax, the prior's shape, and whether p may be negative."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from sasweave.curve_analysis.transform import BLUNT, GENERAL, Design, Prior, Solution
from sasweave.numerics.arrays import Array
from sasweave.numerics.evidence import evidence_weights
from sasweave.numerics.truncation import keep_positive

PRIORS = (Prior(rise=1, taper=1), GENERAL, Prior(rise=1, taper=3), BLUNT)
"""For solid particles, for rods and discs, for a p(r) with a long tail, and for thin shells."""

POSITIVE_ODDS = 1000.0
"""How much the evidence for a p(r) without negative parts is favoured."""

_NEGLIGIBLE = 12.0  # in minus twice the log evidence
# In ln dmax. The envelopes only approximate how a real p(r) ends, and halos can hide its tail.
_END_BLUR, _END_BLUR_WITH_HALOS = 0.02, 0.06
_LEVELS = (0.025, 0.5, 0.975)
_NORMAL = np.array([NormalDist().inv_cdf((k + 0.5) / 200) for k in range(200)])


@dataclass(frozen=True)
class Summary:
    """A posterior's median, standard deviation and central 95 % interval."""

    value: float
    sd: float
    interval95: tuple[float, float]

    @classmethod
    def of(cls, values: Array, weights: Array) -> Summary:
        """Summarise weighted values."""
        order = np.argsort(values)
        values, weights = values[order], weights[order] / weights.sum()
        low, median, high = np.interp(_LEVELS, np.cumsum(weights) - weights / 2, values).tolist()
        return cls(median, math.sqrt(weights @ (values - weights @ values) ** 2), (low, high))


@dataclass(frozen=True, eq=False)
class Form:
    """One Gaussian of the mixture: a solution as it is, or kept positive."""

    solution: Solution
    positive: bool
    cost: float
    mean: Array
    spread: Array


@dataclass(frozen=True, eq=False)
class Posterior:
    """A mixture of Gaussians over the halos and p(r) of a design."""

    design: Design
    forms: tuple[Form, ...]
    weights: Array
    dmax: Summary

    def average(self, quantity: Callable[[Form], float]) -> float:
        """Return the posterior mean of a number that each form has."""
        return float(self.weights @ [quantity(form) for form in self.forms])

    def mean_and_sd(self) -> tuple[Array, Array]:
        """Return the moments of the halos' intensities, followed by those of p(r)."""
        means, variances = np.zeros((2, len(self.forms), len(self.design.gram)))
        for mean, variance, form in zip(means, variances, self.forms, strict=True):
            mean[: len(form.mean)] = form.mean
            variance[: len(form.mean)] = np.einsum("ij,ij->i", form.spread, form.spread)
        centre = self.weights @ means
        return centre, np.sqrt(self.weights @ (variances + (means - centre) ** 2))

    def linear(self, weights: Array, *, over: Array | None = None) -> tuple[Array, Array]:
        """Return values of `weights` @ (halos, p), or of a ratio of two such sums, that stand for
        its posterior, and the probability of each."""
        moments = np.empty((len(self.forms), 2))
        for moment, form in zip(moments, self.forms, strict=True):
            top = weights[: len(form.mean)]
            value = top @ form.mean
            if over is not None:
                bottom = over[: len(form.mean)]
                divisor = bottom @ form.mean
                value, top = value / divisor, (top - value / divisor * bottom) / divisor
            moment[:] = value, np.linalg.norm(top @ form.spread)
        values = moments[:, :1] + moments[:, 1:] * _NORMAL
        return values.ravel(), np.repeat(self.weights / len(_NORMAL), len(_NORMAL))


class _Explorer:
    """Solves where the evidence is, and remembers the forms that matter."""

    def __init__(
        self, design: Design, like: Prior, alpha: float | None, positive: bool | None
    ) -> None:
        self.design, self.alpha, self.positive = design, alpha, positive
        self.priors = [prior._replace(halo=like.halo, hole=like.hole) for prior in PRIORS]
        self.costs: list[dict[float, float]] = [{} for _ in PRIORS]
        self.forms: list[tuple[int, float, Form]] = []
        self.lowest = math.inf
        self.wall = 40 + 2 * design.r[-1] / design.channel  # a cost that means dmax is too small

    def visit(self, prior: int, log_dmax: float) -> None:
        dmax = min(math.exp(log_dmax), self.design.r[-1])
        solution = self.design.solve(dmax, self.priors[prior], self.alpha)
        bonus = 0.0 if self.positive is False else 2 * math.log(POSITIVE_ODDS)
        room = self.lowest + _NEGLIGIBLE + bonus - solution.cost
        cost = solution.cost - (bonus if room < 0 else 0.0)
        if room >= 0:
            mean, spread = solution.mean(), solution.spread()
            forms = [] if self.positive else [Form(solution, False, solution.cost, mean, spread)]
            if self.positive is not False:
                rows = slice(len(self.design.halos) + 1, None)
                least = -math.inf if self.positive else -min(room, bonus + _NEGLIGIBLE) / 2
                log_p, mean, spread = keep_positive(mean, spread, rows, least_log=least)
                mean = np.concatenate([mean[: rows.start], np.maximum(mean[rows], 0)])
                forms.append(Form(solution, True, solution.cost - bonus - 2 * log_p, mean, spread))
            cost = -2 * float(np.logaddexp.reduce([-form.cost / 2 for form in forms]))
            self.forms += [(prior, log_dmax, form) for form in forms]
        self.costs[prior][log_dmax] = cost
        self.lowest = min(self.lowest, cost)

    def profile(self, prior: int) -> tuple[Array, Array]:
        """Return the values of ln dmax visited for a prior, in order, and their excess costs."""
        x, cost = np.array(sorted(self.costs[prior].items())).T
        return x, cost - self.lowest

    def widen(self, prior: int, centre: float, low: float, high: float) -> None:
        """Walk both ways from `centre` until the evidence is negligible and falling."""
        self.visit(prior, centre)
        costs = self.costs[prior]
        for end, margin in ((high, _NEGLIGIBLE), (low, self.wall)):
            at, step = centre, 0.1
            while at != end:
                last, at = at, min(at + step, end) if end == high else max(at - step, end)
                self.visit(prior, at)
                if costs[at] > max(costs[last], self.lowest + margin):
                    break
                step *= 1.3

    def refine(self) -> bool:
        """Halve any steps in dmax that hide much of the posterior; False if there are none."""
        profiles = [self.profile(prior) for prior in range(len(PRIORS))]
        total = sum(np.trapezoid(np.exp(-cost / 2), x) for x, cost in profiles)
        found = False
        for prior, (x, cost) in enumerate(profiles):
            steps = np.diff(x)
            mass = steps * np.exp(-np.minimum(cost[1:], cost[:-1]) / 2) / total
            # A narrow peak may lie beside the prior's best point, and stand well above it.
            beside = np.minimum(cost[1:], cost[:-1]) == cost.min()
            unseen = beside & (steps > 0.04) & (cost.min() < _NEGLIGIBLE)
            rough = mass * np.minimum(np.abs(np.diff(cost)), 4) > 0.35
            # A sharp edge gives a peak narrower than a Shannon channel, at the foot of the wall.
            channel = self.design.channel / np.exp(x[1:])
            foot = (-np.diff(cost) > self.wall / 3) & (cost[1:] < self.wall) & (steps > channel / 3)
            foot &= cost.min() < 2 * _NEGLIGIBLE
            wanted = (unseen | rough | (mass > 0.4)) & (steps > np.minimum(0.01, channel / 4))
            for left in np.flatnonzero(wanted | foot):
                self.visit(prior, x[left] + steps[left] / 2)
                found = True
        return found

    def widths(self, prior: int) -> dict[float, float]:
        """Return the stretch of ln dmax that each visited value stands for."""
        x, _ = self.profile(prior)
        steps = np.diff(x, prepend=x[0], append=x[-1])
        return dict(zip(x.tolist(), (steps[1:] + steps[:-1]) / 2, strict=True))

    def dmax(self) -> Summary:
        """Return the posterior of dmax, interpolated between the visited values."""
        visited = [at for costs in self.costs for at in costs]
        width = _END_BLUR_WITH_HALOS if self.design.halos.size else _END_BLUR
        fine = np.arange(min(visited) - 4 * width, max(visited) + 4 * width, width / 10)
        density = np.zeros(len(fine))
        for x, cost in map(self.profile, range(len(PRIORS))):
            # The root of the excess cost is nearly straight on both flanks of a peak.
            root = np.interp(fine, x, np.sqrt(cost - cost.min() + 1), left=np.inf, right=np.inf)
            density += np.exp(-(root**2 + cost.min()) / 2)
        blur = np.exp(-0.5 * np.linspace(-3.5, 3.5, 71) ** 2)
        return Summary.of(np.exp(fine), np.convolve(density, blur, "same"))


def average(
    design: Design,
    start: float,
    *,
    lowest: float | None,
    like: Prior,
    alpha: float | None,
    positive: bool | None,
) -> Posterior:
    """Return the posterior for dmax between `lowest` and the design's largest distance.

    The search begins at `start`; with `lowest` None, dmax is fixed there. Its prior is even in
    ln dmax. Every prior of p(r) takes its halos from `like`.
    """
    explorer = _Explorer(design, like, alpha, positive)
    centre = math.log(start)
    if lowest is None:
        for prior in range(len(PRIORS)):
            explorer.visit(prior, centre)
        widths = [{centre: 1.0}] * len(PRIORS)
        dmax = Summary(start, 0.0, (start, start))
    else:
        for prior in range(len(PRIORS)):
            explorer.widen(prior, centre, math.log(lowest), math.log(design.r[-1]))
            centre = min(explorer.costs[prior], key=explorer.costs[prior].__getitem__)
        while explorer.refine():
            pass
        widths = [explorer.widths(prior) for prior in range(len(PRIORS))]
        dmax = explorer.dmax()
    costs = [form.cost - 2 * math.log(widths[prior][at]) for prior, at, form in explorer.forms]
    weights = evidence_weights(np.array(costs))
    kept = np.flatnonzero(weights > 5e-4)
    forms = tuple(explorer.forms[index][2] for index in kept)
    return Posterior(design, forms, weights[kept] / weights[kept].sum(), dmax)

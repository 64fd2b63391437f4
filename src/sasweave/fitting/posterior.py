"""Sampling the posterior of a fit's parameters and alpha.

emcee runs the chains. Most of its proposals are independent draws from a mixture that is fitted to
the warm-up; the rest are differential-evolution steps, which need no such fit to be good.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import emcee
import numpy as np

from sasweave.findings import Finding, Progress
from sasweave.fitting.estimates import at_rows, interval_ends
from sasweave.fitting.options import FitOptions, Sampling
from sasweave.fitting.result import Estimate, FitResult, Posterior
from sasweave.fitting.solver import Solution
from sasweave.numerics.arrays import Array
from sasweave.numerics.chains import convergence
from sasweave.numerics.expressions import Value
from sasweave.numerics.mixture import Mixture, fit_mixture

_R_HAT = 1.01
_WARM_UP = (25, 40, 70, 120)  # steps between refits of the proposal
_FIRST_RUN = 400
_EASY = 0.5  # With this share of proposals accepted, more warm-up would gain little.
_FIT_TO = 6000  # draws, at most, that the proposal is fitted to
_KEPT = 2000  # draws of a chain, beyond which it is thinned


class _Target:
    """The log posterior with alpha summed out, in units of the Gaussian approximation's sd."""

    def __init__(self, solution: Solution, options: FitOptions) -> None:
        self.solution, self.objective = solution, solution.objective
        self.centre = solution.typical.x[0]
        self.unit = np.sqrt(solution.covariance[0].diagonal())
        self.ordered = bool(self.objective.problem.ordered(self.centre))
        scan, count = solution.scan, self.objective.problem.unknowns.gaussian.sum()
        self.log_alpha, self.spacing = scan.log_alpha, 0.0
        self.log_prior = (count / 2 - 1) * self.log_alpha  # on Larsen's grid, or a single value
        if options.alpha is None and len(scan.log_alpha) > 1:
            edges, self.spacing = np.linspace(scan.log_alpha.min(), 0, 81, retstep=True)
            self.log_alpha = edges[1:] - self.spacing / 2
            self.log_prior = count / 2 * self.log_alpha

    def coordinates(self, z: Array) -> Array:
        return np.asarray(self.centre + self.unit * z)

    def _by_alpha(self, x: Array) -> Array:
        penalty = self.objective.problem.unknowns.penalty(x)
        return np.asarray(self.log_prior - 0.5 * penalty[:, None] * np.exp(self.log_alpha))

    def __call__(self, z: Array) -> Array:
        x, problem = self.coordinates(z), self.objective.problem
        allowed = ((x >= problem.unknowns.lower) & (x <= problem.unknowns.upper)).all(1)
        if self.ordered:
            allowed &= problem.ordered(x)
        x, logs = x[allowed], np.full(len(z), -np.inf)
        misfit = self.objective.value(x, np.zeros(len(x), np.int64), np.zeros(1))
        terms = self._by_alpha(x)
        top = terms.max(1)
        prior = top + np.log(np.exp(terms - top[:, None]).sum(1))
        logs[allowed] = np.fmax(prior - 0.5 * misfit / self.solution.widening[0] ** 2, -np.inf)
        return logs

    def draw_log10_alpha(self, x: Array, rng: np.random.Generator) -> Array:
        """Return a draw of alpha given each row of `x`."""
        chosen = []
        for part in np.array_split(x, len(x) // 10_000 + 1):
            terms = self._by_alpha(part)
            sums = np.exp(terms - terms.max(1, keepdims=True)).cumsum(1)
            chosen.append((sums < rng.random((len(part), 1)) * sums[:, -1:]).sum(1))
        jitter = self.spacing * (rng.random(len(x)) - 0.5)
        return np.asarray((self.log_alpha[np.concatenate(chosen)] + jitter) / math.log(10))

    def approximation(self) -> Mixture:
        """Return the Gaussian approximation around the best minimum and its rivals."""
        rivals, outer = self.solution.rivals, np.outer(self.unit, self.unit)
        covariance = self.solution.covariance[0] / outer + 1e-10 * np.eye(len(outer))
        means = (np.vstack([self.centre, rivals.x]) - self.centre) / self.unit
        weights = np.exp(-0.25 * np.append(0, rivals.rise))
        return Mixture(weights / weights.sum(), means, np.array([covariance] * len(means)))


class _Chains:
    """An ensemble of walkers, and the mixture that they propose from."""

    def __init__(self, target: _Target, rng: np.random.Generator) -> None:
        self.target, self.rng, self.mixture = target, rng, target.approximation()
        self.size = len(target.centre)
        self.walkers, self.evaluations = max(48, 3 * self.size), 0
        seed = np.random.MT19937(rng.integers(2**63))
        self.state = emcee.State(
            self._start(), random_state=np.random.RandomState(seed).get_state()
        )

    def _start(self) -> Array:
        """Return draws of the approximation, drawn in to a minimum until they are plausible."""
        z, modes = self.mixture.draw(self.walkers, self.rng), self.mixture.means
        nearest = modes[((z[:, None] - modes) ** 2).sum(2).argmin(1)]
        floor = self.target(nearest) - self.size - 3
        for _ in range(60):
            poor = ~(self.target(z) > floor)
            if not poor.any():
                break
            # At a bound, only one side is open.
            turn = self.rng.choice([0.7, -0.7], z.shape, p=[0.9, 0.1])
            z[poor] = (nearest + (z - nearest) * turn)[poor]
        z[poor] = 0.0
        return z

    def _independent(self, z: Array, _: object) -> tuple[Array, Array]:
        proposed = self.mixture.draw(len(z), self.rng)
        before, after = self.mixture.log_density(np.vstack([z, proposed])).reshape(2, -1)
        return proposed, before - after

    def run(self, steps: int, thin: int = 1) -> Array:
        """Return the next draws, shaped (walker, draw, parameter)."""
        moves = [(emcee.moves.MHMove(self._independent), 0.8), (emcee.moves.DEMove(sigma=0.3), 0.2)]
        sampler = emcee.EnsembleSampler(
            self.walkers, self.size, self.target, moves=moves, vectorize=True
        )
        self.state = sampler.run_mcmc(
            self.state, steps // thin, thin_by=thin, skip_initial_state_check=True
        )
        self.evaluations += steps * self.walkers
        return np.asarray(sampler.get_chain().swapaxes(0, 1))

    def learn(self, draws: Array) -> None:
        """Refit the proposal to `draws`, and the grids too if the chains have outgrown them."""
        z = draws.reshape(-1, self.size)
        z = z[self.rng.permutation(len(z))[:_FIT_TO]]
        distinct = len(np.unique(z[:, 0]))
        self.mixture = fit_mixture(z, int(np.clip(distinct // (12 * self.size), 1, 16)), self.rng)
        objective = self.target.objective
        finer = objective.problem.covering(self.target.coordinates(z[:500]))
        if finer is not objective.problem:
            self.target.objective = replace(objective, problem=finer)
            self.state = emcee.State(self.state.coords, random_state=self.state.random_state)


def _draws(
    target: _Target, sampling: Sampling, rng: np.random.Generator, progress: Progress | None
) -> tuple[Array, Array]:
    """Return draws of the coordinates (chain, draw, parameter), and their R-hat and sizes."""
    chains = _Chains(target, rng)
    for stage, steps in enumerate(_WARM_UP):
        z = chains.run(steps)[:, steps // 3 :]
        chains.learn(z)
        easy = stage > 0 and np.mean(z[:, 1:, 0] != z[:, :-1, 0]) > _EASY
        if easy:
            break
    z, steps, thin = z[:, :0], _FIRST_RUN // (2 if easy else 1), 1
    while True:
        z = np.hstack([z, chains.run(steps, thin)])
        quality = np.array([convergence(z[..., k]) for k in range(chains.size)])
        r_hat, effective = quality[:, 0].max(), quality[:, 1].min()
        if progress:
            progress(
                "Sampling the posterior",
                min(int(effective), sampling.effective_samples),
                sampling.effective_samples,
            )
        left = (sampling.max_evaluations - chains.evaluations) // chains.walkers
        shortfall = max(sampling.effective_samples / effective, (r_hat - 1) / (_R_HAT - 1))
        steps = z.shape[1] * thin
        if shortfall <= 1 or left < steps // 4:
            return target.coordinates(z), quality
        if r_hat > 1.04 and left >= 2 * steps:  # the proposal is still poor: that was warm-up
            chains.learn(z)
            z, steps = z[:, :0], 2 * steps
        else:
            steps = min(int(steps * np.clip(1.2 * shortfall - 1, 0.3, 3)), left)
        while z.shape[1] + steps // thin > max(
            _KEPT, 8 * sampling.effective_samples // chains.walkers
        ):
            z, thin = z[:, ::2], 2 * thin


def with_posterior(
    result: FitResult,
    solution: Solution,
    quantities: Mapping[str, Value],
    sampling: Sampling,
    options: FitOptions,
    progress: Progress | None,
) -> FitResult:
    """Return `result` with draws from the posterior, and its intervals taken from them."""
    target, rng = _Target(solution, options), np.random.default_rng([options.seed, 1])
    unknowns = solution.objective.problem.unknowns
    with np.errstate(all="ignore"):
        x, quality = _draws(target, sampling, rng, progress)
    rows = x.reshape(-1, len(unknowns))
    columns = dict(zip(unknowns.names, unknowns.natural(rows).T, strict=True))
    columns |= {name: at_rows(value, unknowns, rows) for name, value in quantities.items()}
    if len(target.log_alpha) > 1:
        columns["log10_alpha"] = target.draw_log10_alpha(rows, rng)
    draws = {name: np.array(column.reshape(x.shape[:2])) for name, column in columns.items()}
    checks = [*quality.tolist(), *map(convergence, list(draws.values())[len(unknowns) :])]
    r_hat, effective = (
        dict(zip(draws, column, strict=True)) for column in zip(*checks, strict=True)
    )

    def from_draws(estimates: Mapping[str, Estimate]) -> dict[str, Estimate]:
        ends = {name: interval_ends(draws[name]) for name in estimates}
        return {
            name: replace(
                e,
                interval68=tuple(ends[name][0]),
                interval95=tuple(ends[name][1]),
                method="samples",
            )
            for name, e in estimates.items()
        }

    findings, worst, fewest = result.findings, quality[:, 0].max(), quality[:, 1].min()
    if worst > _R_HAT or fewest < sampling.effective_samples:
        stuck = Finding(
            "not_converged",
            f"Sampling stopped at its limit with an R-hat of {worst:.3f} and {fewest:.0f} "
            f"effective samples, for {unknowns.names[quality[:, 1].argmin()]}.",
            "Raise max_evaluations, or give undetermined parameters a prior.",
        )
        findings = (stuck, *findings)
    stated = [
        f"The intervals are quantiles of {x.shape[0]} chains of {x.shape[1]} draws, after warm-up.",
        "Values and standard deviations remain those of the best fit.",
    ]
    if target.ordered and any(
        d.model.ordering() for d in solution.objective.problem.datasets.values()
    ):
        stated.append("Sizes were kept in their physical order.")
    if (solution.objective.weights != 1).any():
        stated.append("Each curve's likelihood was raised to the power of its weight.")
    return replace(
        result,
        findings=findings,
        assumptions={**result.assumptions, "Posterior": tuple(stated)},
        parameters=from_draws(result.parameters),
        derived=from_draws(result.derived),
        posterior=Posterior(draws, r_hat, effective),
    )

"""What a fit returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from sasweave.data import Curve
from sasweave.numerics.arrays import Array
from sasweave.results import Result
from sasweave.tables import Cell, Interval, Measured, Table


@dataclass(frozen=True)
class Prior:
    """A prior as it was applied, with the model's physical limits.

    `centre` and `width` are the mean and sd of a normal prior, the median and the sd of the natural
    logarithm of a log-normal one, and NaN for a uniform one.
    """

    kind: Literal["normal", "log-normal", "uniform"]
    centre: float
    width: float
    min: float
    max: float

    def __str__(self) -> str:
        limits = f"{self.min:.6g} to {self.max:.6g}"
        if self.kind == "uniform":
            return "free" if self.max == -self.min == np.inf else f"uniform, {limits}"
        if self.kind == "normal":
            return f"{self.centre:.6g} ± {self.width:.6g}"
        return f"log-normal, median {self.centre:.6g}, log sd {self.width:.6g}"

    def density(self, values: Array) -> Array:
        """Return the prior's probability density up to a constant, at alpha = 1."""
        inside = np.where((values >= self.min) & (values <= self.max), 1.0, 0.0)
        if self.kind == "uniform":
            return inside
        if self.kind == "normal":
            return np.asarray(inside * np.exp(-0.5 * ((values - self.centre) / self.width) ** 2))
        ratio = np.maximum(values / self.centre, 1e-300)
        return np.asarray(inside * np.exp(-0.5 * (np.log(ratio) / self.width) ** 2) / ratio)


@dataclass(frozen=True)
class Estimate:
    """A fitted or derived quantity.

    Attributes
    ----------
    value, sd
        The best value, and the standard deviation of the Gaussian approximation.
    interval68, interval95
        These need not be symmetric, and are the ones to quote.
    method
        Where the intervals come from: ``"gaussian"``, ``"profile"`` or ``"samples"``, or
        ``"propagated"`` for a derived quantity.
    prior
        None for a derived quantity.
    information_gain
        log2 of the prior's width over the estimate's; NaN where the prior has no width.
    contributions
        Each dataset's share of the estimate's precision. The rest, to 1, is the priors'.
    """

    value: float
    sd: float
    interval68: tuple[float, float]
    interval95: tuple[float, float]
    method: str
    unit: str = ""
    prior: Prior | None = None
    information_gain: float = np.nan
    contributions: Mapping[str, float] | None = None


@dataclass(frozen=True, eq=False)
class DatasetFit:
    """How one curve is fitted.

    Attributes
    ----------
    curve
        The points that were fitted, with their resolution. Its sigma includes `error_factor`.
    fitted, prior
        The smeared model at the best values, and at the priors' centres and starts.
    chi2, reduced_chi2
        Unweighted; the second is over (points - good_parameters).
    """

    curve: Curve
    fitted: Array
    prior: Array
    points: int
    chi2: float
    reduced_chi2: float
    good_parameters: float
    weight: float
    error_factor: float

    @property
    def residuals(self) -> Array:
        """(data - fit) / sigma."""
        return (self.curve.intensity - self.fitted) / self.curve.errors()


@dataclass(frozen=True, eq=False)
class EvidenceCurve:
    """Minus twice the log probability density of alpha, up to a constant, and each one's weight."""

    log10_alpha: Array
    minus_two_log_evidence: Array
    weights: Array


@dataclass(frozen=True)
class Rival:
    """Another minimum, `rise` higher in the objective than the one reported."""

    values: Mapping[str, float]
    rise: float


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws from the posterior, shaped (chain, draw), by name.

    They include derived quantities, and ``log10_alpha`` where alpha varies.
    ``arviz.from_dict(posterior=result.posterior.draws)`` opens them.
    """

    draws: Mapping[str, Array]
    r_hat: Mapping[str, float]
    effective_samples: Mapping[str, float]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FitResult(Result):
    """The result of `sasweave.fit`.

    Attributes
    ----------
    parameters, derived
        Estimates by name.
    covariance
        Of `parameters`, in their order.
    datasets
        Those with a weight above 0.
    chi2, reduced_chi2, good_parameters
        Over all datasets, unweighted.
    log10_alpha, evidence
        The mean of log10 alpha, and what it was averaged over.
    log_evidence
        The natural log of the data's probability under this model and these priors, by which
        `sasweave.compare` ranks models. NaN if a shape parameter has no proper prior.
    widening
        The factor by which errors were widened for a chi2 that is too high.
    starts, rivals
        The number of starts, and other minima that are nearly as good.
    """

    task: ClassVar[str] = "fit"
    parameters: Mapping[str, Estimate]
    derived: Mapping[str, Estimate]
    covariance: Array
    datasets: Mapping[str, DatasetFit]
    chi2: float
    reduced_chi2: float
    good_parameters: float
    log10_alpha: float
    evidence: EvidenceCurve
    log_evidence: float
    widening: float
    converged: bool
    starts: int
    rivals: tuple[Rival, ...]
    posterior: Posterior | None = None

    @property
    def correlation(self) -> Array:
        """The correlation matrix of `parameters`."""
        sd = np.sqrt(np.diag(self.covariance))
        return np.asarray(self.covariance / np.outer(sd, sd))

    def tables(self) -> tuple[Table, ...]:
        estimates = {**self.parameters, **self.derived}
        parameters = Table(
            "parameters",
            "Parameters",
            ("parameter", "value", "unit", "95 % interval", "prior"),
            tuple(
                (
                    name,
                    Measured(e.value, e.sd),
                    e.unit,
                    Interval(*e.interval95),
                    str(e.prior or "derived"),
                )
                for name, e in estimates.items()
            ),
        )
        points = sum(d.points for d in self.datasets.values())
        rows = [
            (
                name,
                d.points,
                round(d.reduced_chi2, 3),
                round(d.good_parameters, 2),
                d.weight,
                round(d.error_factor, 3),
            )
            for name, d in self.datasets.items()
        ]
        total = ("all", points, round(self.reduced_chi2, 3), round(self.good_parameters, 2), "", "")
        datasets = Table(
            "datasets",
            "Datasets",
            ("dataset", "points", "reduced χ²", "good parameters", "weight", "error factor"),
            (*rows, total) if len(rows) > 1 else tuple(rows),
        )
        return parameters, datasets, self._information(), *self._rivals(), *self._sampling()

    def _information(self) -> Table:
        rows: list[tuple[Cell, ...]] = []
        for name, estimate in self.parameters.items():
            shares = [round(100 * share) for share in (estimate.contributions or {}).values()]
            gain = estimate.information_gain
            bits = round(gain, 1) if np.isfinite(gain) else "no prior"
            rows.append((name, bits, *shares, max(100 - sum(shares), 0)))
        sources = (f"{name} (%)" for name in (*self.datasets, "priors"))
        title = "What determines each parameter"
        return Table("information", title, ("parameter", "gain (bits)", *sources), tuple(rows))

    def _rivals(self) -> tuple[Table, ...]:
        if not self.rivals:
            return ()
        rows: list[tuple[Cell, ...]] = [
            (name, estimate.value, *(rival.values[name] for rival in self.rivals))
            for name, estimate in self.parameters.items()
        ]
        heads = (f"rival {n} (+{rival.rise:.1f})" for n, rival in enumerate(self.rivals, 1))
        return (Table("rivals", "Rival minima", ("parameter", "reported", *heads), tuple(rows)),)

    def _sampling(self) -> tuple[Table, ...]:
        if self.posterior is None:
            return ()
        r_hat, samples = self.posterior.r_hat, self.posterior.effective_samples
        rows = tuple(
            (name, Measured(draws.mean(), draws.std()), round(r_hat[name], 3), round(samples[name]))
            if np.isfinite(samples[name])
            else (name, None, None, None)
            for name, draws in self.posterior.draws.items()
        )
        return (
            Table(
                "posterior", "Posterior", ("parameter", "mean", "R-hat", "effective samples"), rows
            ),
        )

    def _summary(self) -> dict[str, Any]:
        def estimates(table: Mapping[str, Estimate]) -> dict[str, Any]:
            return {n: {**vars(e), "prior": e.prior and vars(e.prior)} for n, e in table.items()}

        numbers = ("points", "chi2", "reduced_chi2", "good_parameters", "weight", "error_factor")
        totals = (
            "chi2", "reduced_chi2", "good_parameters", "log10_alpha", "log_evidence", "widening",
            "converged", "starts", "covariance",
        )  # fmt: skip
        summary = {
            "parameters": estimates(self.parameters),
            "derived": estimates(self.derived),
            "datasets": {
                name: {key: getattr(dataset, key) for key in numbers}
                for name, dataset in self.datasets.items()
            },
            **{key: getattr(self, key) for key in totals},
            "evidence": vars(self.evidence),
            "rivals": [vars(rival) for rival in self.rivals],
        }
        if self.posterior is not None:
            summary["posterior"] = {
                name: {
                    "mean": draws.mean(),
                    "sd": draws.std(),
                    "r_hat": self.posterior.r_hat[name],
                    "effective_samples": self.posterior.effective_samples[name],
                }
                for name, draws in self.posterior.draws.items()
            }
        return summary

"""The outcome of a deconvolution."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from sasweave.curve_analysis.guinier_fit import Guinier
from sasweave.data import Curve, Series
from sasweave.numerics.arrays import Array
from sasweave.results import Result
from sasweave.tables import Interval, Table


@dataclass(frozen=True, eq=False, kw_only=True)
class Separated:
    """One component of a deconvolution. Its share of the data is profile times concentration.

    A real-space profile has I(0) = 1, a known one its own scale, and any other an RMS of 1, unless
    ``value_at`` sets the unit of the concentration. Intervals and errors include the freedom to
    mix components. Bands are shaped (2, point): lower ends, then upper ends.

    Attributes
    ----------
    role
        ``"species"``, ``"background"`` or ``"interaction"``.
    profile
        The data with all other components taken out: an ordinary curve, as noisy as measured.
    isolated_sigma
        The errors of `profile` if the other components were exact, as REGALS gives them.
    fitted_profile
        The profile in its basis, on the q of the series.
    concentration, concentration_interval95
        The concentration in its basis, for each frame.
    extracted_concentration, concentration_sigma
        What each frame says once the other components are taken out, even outside the range, and
        its error if they were exact.
    fraction, fraction_sd
        For a species, its share in each frame of all species' I(0) or, if it is part of a mass
        balance, of their mass. NaN where there is too little to tell.
    rg, rg_interval95, i0
        From p(r), or else from the low-q end of `profile`. None where there is no such size.
    guinier
        For a species, the Guinier fit of `profile`.
    r, pr, pr_interval95
        p(r) of a real-space profile, with I(q) = 4 pi times the integral of p(r) sin(qr)/qr.
    smoothing, good_parameters
        The penalty weight, and the parameters that the data determine, for ``"profile"`` and
        ``"concentration"``.
    """

    name: str
    role: str
    profile: Curve
    isolated_sigma: Array
    fitted_profile: Array
    concentration: Array
    concentration_interval95: Array
    extracted_concentration: Array
    concentration_sigma: Array
    smoothing: Mapping[str, float]
    good_parameters: Mapping[str, float]
    fraction: Array | None = None
    fraction_sd: Array | None = None
    rg: float | None = None
    rg_interval95: tuple[float, float] | None = None
    i0: float | None = None
    guinier: Guinier | None = None
    r: Array | None = None
    pr: Array | None = None
    pr_interval95: Array | None = None

    @property
    def dmax(self) -> float | None:
        """The largest distance of a real-space profile, in A."""
        return None if self.r is None else float(self.r[-1])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Deconvolution(Result):
    """A series separated into components.

    Attributes
    ----------
    series
        The frames that were fitted. Several series stand side by side.
    runs
        For each series, its first column and the one after its last.
    components
        By name, in the order given.
    chi2, chi2_per_frame, chi2_per_q
        Means of the squared residuals in units of sigma.
    iterations, converged
        The steps taken, and whether further steps would change nothing.
    """

    task: ClassVar[str] = "deconvolve"
    series: Series
    runs: Mapping[str, tuple[int, int]]
    components: Mapping[str, Separated]
    chi2: float
    chi2_per_frame: Array
    chi2_per_q: Array
    iterations: int
    converged: bool

    def model(self) -> Array:
        """Return the fitted intensities, shaped (q, frame)."""
        import numpy as np

        parts = self.components.values()
        return np.array([p.fitted_profile for p in parts]).T @ np.array(
            [p.concentration for p in parts]
        )

    def tables(self) -> tuple[Table, ...]:
        """Return the components and the quality of the fit."""
        rows = tuple(
            (
                name,
                part.role,
                part.rg,
                part.rg_interval95 and Interval(*part.rg_interval95),
                part.dmax,
            )
            for name, part in self.components.items()
        )
        columns = ("Component", "Role", "Rg (Å)", "95 % interval", "dmax (Å)")
        fit = (self.chi2, self.iterations, "yes" if self.converged else "no")
        return (
            Table("components", "Components", columns, rows),
            Table("fit", "Fit", ("χ²", "Iterations", "Converged"), (fit,)),
        )

    def _summary(self) -> dict[str, Any]:
        keys = ("role", "rg", "rg_interval95", "i0", "dmax", "smoothing", "good_parameters")
        return {
            "chi2": self.chi2,
            "iterations": self.iterations,
            "converged": self.converged,
            "components": {
                name: {key: getattr(part, key) for key in keys}
                for name, part in self.components.items()
            },
            "chi2_per_frame": self.chi2_per_frame,
            "chi2_per_q": self.chi2_per_q,
        }

"""The outcome of a deconvolution."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from sasweave import curve_analysis
from sasweave.curve_analysis import Guinier, IftResult, Masses
from sasweave.data import Curve, Series
from sasweave.deconvolution.laws import LawFit
from sasweave.errors import InputError
from sasweave.numerics.arrays import Array
from sasweave.results import Result
from sasweave.tables import Cell, Interval, Table, measured, significant


@dataclass(frozen=True, eq=False, kw_only=True)
class Separated:
    """One component of a deconvolution. Its share of the data is profile times concentration.

    A real-space profile has I(0) = 1, a known one its own scale, and any other an RMS of 1, unless
    known values set the unit of the concentration. Intervals and errors include the freedom to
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
    smoothing, good_parameters
        The penalty weight, and the parameters that the data determine, for ``"profile"`` and
        ``"concentration"``.
    fraction, fraction_sd
        For a species, its share in each frame of all species' I(0) or, if it is part of a mass
        balance, of their mass. Not smoothed; NaN where there is too little to tell.
    law
        The law that was fitted to `fraction` or, for difference data, to `extracted_concentration`.
    rg, rg_interval95, i0
        From p(r), or else from the low-q end of a species' `profile`. None where there is none.
    guinier
        For a species, the Guinier fit of `profile`. Differences have none.
    r, pr, pr_interval95
        p(r) of a real-space profile, with I(q) = 4 pi times the integral of p(r) sin(qr)/qr.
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
    law: LawFit | None = None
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

    @cached_property
    def ift(self) -> IftResult | None:
        """The indirect transform of a species that has no p(r) of its own, found on first use."""
        if self.role != "species" or self.r is not None:
            return None
        try:
            return curve_analysis.ift(self.profile)
        except InputError:  # too few points
            return None

    @cached_property
    def masses(self) -> Masses | None:
        """The volume and mass of a species, found on first use."""
        return curve_analysis.masses(self.profile, self.guinier) if self.guinier else None

    def _sizes(self) -> dict[str, Any]:
        masses, guinier = self.masses, self.guinier or Guinier()
        return {
            "guinier_rg": guinier.rg,
            "guinier_rg_sd": guinier.rg_sd,
            "dmax": self.ift.dmax if self.ift else self.dmax,
            "mass_from_porod": masses and masses.mass_from_porod.value,
            "mass_from_correlation": masses and masses.mass_from_correlation.value,
        }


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
    chosen
        What automatic set-up chose, as the ``series`` and ``components`` tables of a job.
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
    chosen: Mapping[str, Any] = field(default_factory=dict)

    def model(self) -> Array:
        """Return the fitted intensities, shaped (q, frame)."""
        parts = self.components.values()
        profiles = np.array([part.fitted_profile for part in parts])
        return np.asarray(profiles.T @ np.array([part.concentration for part in parts]))

    def pair_distribution(self, *, reference: float | None = None) -> tuple[Array, Array]:
        """Return r and the (r, frame) p(r) of all real-space components together.

        For difference data this is ΔP(r, t). It does not depend on how those components are mixed.

        Parameters
        ----------
        reference
            A value of x. The p(r) of the nearest frame is subtracted, in each series.
        """
        parts = [(p.r, p.pr, p.concentration) for p in self.components.values()]
        grids = [(r, pr, c) for r, pr, c in parts if r is not None and pr is not None]
        if not grids:
            raise InputError("no component has a p(r); give them real-space profiles")
        longest, step = max(r[-1] for r, _, _ in grids), min(r[1] for r, _, _ in grids)
        common = np.linspace(0, longest, round(longest / step) + 1)
        total = np.sum([np.outer(np.interp(common, r, pr, right=0), c) for r, pr, c in grids], 0)
        if reference is None:
            return common, total
        for first, stop in self.runs.values():
            nearest = first + np.argmin(np.abs(self.series.x[first:stop] - reference))
            total[:, first:stop] -= total[:, [nearest]]
        return common, total

    def tables(self) -> tuple[Table, ...]:
        """Return the components, any fitted laws and the quality of the fit."""
        rows: list[tuple[Cell, ...]] = []
        laws: list[tuple[Cell, ...]] = []
        for name, part in self.components.items():
            sizes = part._sizes()
            guinier = measured(sizes["guinier_rg"], sizes["guinier_rg_sd"])
            interval = Interval(*part.rg_interval95) if part.rg_interval95 else None
            rough = (significant(sizes[key]) for key in ("dmax", "mass_from_porod"))
            cells: list[Cell] = [significant(part.rg, 4), interval, guinier, *rough]
            if part.guinier is None:  # What does not apply is not missing.
                cells = ["" if cell is None else cell for cell in cells]
            rows.append((name, part.role, *cells))
            if part.law:
                laws += [(name, part.law.law, *item) for item in part.law.parameters.items()]
        columns = ("component", "role", "Rg (Å)", "95 % interval", "Guinier Rg (Å)", "dmax (Å)")
        fit = (self.chi2, self.iterations, "yes" if self.converged else "no")
        tables = (
            Table("components", "Components", (*columns, "mass (kDa)"), tuple(rows)),
            Table("laws", "Laws", ("component", "law", "parameter", "value"), tuple(laws)),
            Table("fit", "Fit", ("χ²", "iterations", "converged"), (fit,)),
        )
        return tuple(table for table in tables if table.rows)

    def _summary(self) -> dict[str, Any]:
        keys = ("role", "rg", "rg_interval95", "i0", "smoothing", "good_parameters")
        components = {}
        for name, part in self.components.items():
            components[name] = {key: getattr(part, key) for key in keys} | part._sizes()
            if part.law:
                components[name]["law"] = {
                    k: v for k, v in asdict(part.law).items() if k != "fitted"
                }
        return {
            "chi2": self.chi2,
            "iterations": self.iterations,
            "converged": self.converged,
            "components": components,
            "chi2_per_frame": self.chi2_per_frame,
            "chi2_per_q": self.chi2_per_q,
        }

"""The result of an indirect Fourier transform and of the first-look analyses that go with it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Literal

from sasweave.curve_analysis.error_assessment import ErrorAssessment
from sasweave.curve_analysis.guinier_fit import Guinier
from sasweave.curve_analysis.invariants import Estimate, Kratky, Masses
from sasweave.data import Curve
from sasweave.findings import Finding
from sasweave.numerics.arrays import Array, Flags
from sasweave.results import Result
from sasweave.tables import Cell, Interval, Measured, Table, measured, significant

_Range = tuple[float, float]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IftResult(Result):
    """p(r) and everything else that one curve tells without a model.

    Values are posterior medians, and lengths are in A.

    Attributes
    ----------
    curve
        The data, with all their rows. Errors are as given, or nominal if there were none.
    used
        True for the rows that were fitted: not masked, not outliers, and within the q range.
    fit
        The fitted intensity at each row, with resolution, background and any interference. It is
        NaN outside the fitted q range.
    r, p, p_sd
        The pair-distance distribution, for which I(0) = 4 pi times its integral, and its standard
        deviation. It is an average over dmax, so r runs a little beyond `dmax`.
    rg, rg_sd, rg_interval95, rg_cause
        The radius of gyration from p(r); None, with the cause, where it does not exist.
    i0, i0_sd, i0_interval95
        The forward intensity, without the background. A difference curve can make it negative.
    dmax, dmax_interval95
        The largest distance in the particle.
    background, background_sd, background_removed
        The constant that was fitted along with p(r), and whether it is so high (as in SANS) that
        it was taken off for `guinier`, `kratky` and `masses`.
    alpha
        The weight of the smoothness prior, a pure number.
    good_parameters, shannon_channels
        How many parameters the curve determines, and dmax (q_max - q_min) / pi.
    reduced_chi2
        Of the fitted rows, with the errors as given.
    positive_probability, negative_parts
        The probability that p(r) is nowhere negative, and whether it clearly and notably is.
    interference
        Which effect between particles was separated from p(r), if any.
    errors, guinier, kratky, masses
        The error assessment and the first-look analyses; `kratky` is None without a Guinier fit.
        The last two are of the particle alone, where `interference` was separated.
    """

    task: ClassVar[str] = "ift"
    curve: Curve
    used: Flags
    fit: Array
    r: Array
    p: Array
    p_sd: Array
    rg: float | None
    rg_sd: float | None
    rg_interval95: _Range | None
    rg_cause: str | None
    i0: float
    i0_sd: float
    i0_interval95: _Range
    dmax: float
    dmax_interval95: _Range
    background: float
    background_sd: float
    background_removed: bool
    alpha: float
    good_parameters: float
    shannon_channels: float
    reduced_chi2: float
    positive_probability: float
    negative_parts: bool
    interference: Literal["aggregation", "repulsion"] | None
    errors: ErrorAssessment
    guinier: Guinier
    kratky: Kratky | None
    masses: Masses

    @property
    def error_factor(self) -> float:
        """The scatter of the points in units of their errors; `errors` says if it can be used."""
        return self.errors.factor

    def tables(self) -> tuple[Table, ...]:
        """Return the size, the first-look analyses and the quality of the data."""
        fit, masses, errors = self.guinier, self.masses, self.errors
        rg_interval = self.rg_interval95 and Interval(*self.rg_interval95)
        size: tuple[tuple[Cell, ...], ...] = (
            ("Rg (Å)", measured(self.rg, self.rg_sd), rg_interval or self.rg_cause),
            ("I(0)", Measured(self.i0, self.i0_sd), Interval(*self.i0_interval95)),
            ("dmax (Å)", significant(self.dmax), Interval(*self.dmax_interval95)),
            ("background", Measured(self.background, self.background_sd), ""),
        )
        span = fit.cause
        if fit.q_range and fit.rg:
            low, high = fit.q_range
            span = f"{fit.points} points, q Rg from {low * fit.rg:.2f} to {high * fit.rg:.2f}"
        first_look = (
            ("Guinier Rg (Å)", measured(fit.rg, fit.rg_sd), span),
            ("Guinier I(0)", measured(fit.i0, fit.i0_sd), ""),
            _estimated("Porod volume (Å³)", masses.porod_volume, ""),
            _estimated("volume of correlation (Å²)", masses.correlation_volume, ""),
            _estimated("mass from Porod volume (kDa)", masses.mass_from_porod, _PROTEIN),
            _estimated("mass from correlation (kDa)", masses.mass_from_correlation, _PROTEIN),
        )
        quality: list[tuple[Cell, ...]] = [
            ("points fitted", int(self.used.sum()), f"of {len(self.curve)}"),
            ("good parameters", significant(self.good_parameters), ""),
            ("Shannon channels", significant(self.shannon_channels), ""),
            ("reduced χ²", significant(self.reduced_chi2), "with the errors as given"),
            ("error factor", significant(errors.factor), _verdict(errors)),
            ("outliers", len(errors.outliers), ""),
        ]
        if runs := errors.runs:
            count = f"{runs.expected_count:.0f} expected, p = {runs.count_probability:.2g}"
            quality.append(("longest run", runs.longest, f"p = {runs.longest_probability:.2g}"))
            quality.append(("number of runs", runs.count, count))
        noted = ("quantity", "value", "note")
        return (
            Table("size", f"p(r) of {self.curve.name}", (*noted[:2], "95 % interval"), size),
            Table("first_look", "Guinier analysis, volume and mass", noted, first_look),
            Table("quality", "Information and errors", noted, tuple(quality)),
        )

    def _summary(self) -> dict[str, Any]:
        left_out = {"findings", "assumptions", "curve", "used", "fit", "r", "p", "p_sd", "kratky"}
        summary = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in left_out}
        return {
            "name": self.curve.name,
            "points": int(self.used.sum()),
            "error_factor": self.error_factor,
            "mass": self.masses.mass_from_porod.value,
            **summary,
            **{name: asdict(summary[name]) for name in ("errors", "guinier", "masses")},
            "pr": {"r": self.r, "p": self.p, "p_sd": self.p_sd},
        }


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IftTable(Result):
    """Many curves at a glance: a `table` with a row for each, and their ``to_dict()`` less p(r)."""

    task: ClassVar[str] = "ift_table"
    table: Table
    curves: tuple[Mapping[str, Any], ...]

    def tables(self) -> tuple[Table, ...]:
        """Return the one table."""
        return (self.table,)

    def _summary(self) -> dict[str, Any]:
        return {"curves": self.curves}


def ift_table(results: Iterable[IftResult], *, findings: Iterable[Finding] = ()) -> IftTable:
    """Gather results in one table. `findings` are about the set, such as files that failed."""
    results = tuple(results)
    columns = (
        *("curve", "Rg (Å)", "Guinier Rg (Å)", "I(0)", "dmax (Å)", "dmax 95 % interval"),
        *("mass (kDa)", "good parameters", "error factor", "findings"),
    )
    rows = tuple(
        (
            result.curve.name,
            measured(result.rg, result.rg_sd),
            measured(result.guinier.rg, result.guinier.rg_sd),
            Measured(result.i0, result.i0_sd),
            significant(result.dmax),
            Interval(*result.dmax_interval95),
            significant(result.masses.mass_from_porod.value),
            significant(result.good_parameters),
            significant(result.error_factor),
            ", ".join(finding.code for finding in result.findings),
        )
        for result in results
    )
    return IftTable(
        findings=tuple(findings),
        assumptions={"Transform": ("Each curve was analysed on its own, as its result states.",)},
        table=Table("curves", "p(r) of each curve", columns, rows),
        curves=tuple(
            {k: v for k, v in result.to_dict().items() if k != "pr"} for result in results
        ),
    )


_PROTEIN = "if a protein, by SAXS; good to about 10 %"


def _estimated(label: str, estimate: Estimate, note: str) -> tuple[Cell, ...]:
    return label, significant(estimate.value), estimate.cause or note


def _verdict(errors: ErrorAssessment) -> str:
    if not errors.reliable:
        return "not reliable"
    return f"{'' if errors.significant else 'not '}significant, p = {errors.probability:.2g}"

"""What to tell the user of an indirect Fourier transform: findings and assumptions."""

from __future__ import annotations

import numpy as np

from sasweave.curve_analysis.ift_result import IftResult
from sasweave.curve_analysis.interference import is_difference
from sasweave.curve_analysis.invariants import OVER_SUBTRACTED
from sasweave.curve_analysis.transform import MAX_CHANNELS
from sasweave.findings import Finding
from sasweave.numerics.residuals import chi2_score, runs


def findings_of(result: IftResult, *, nominal: bool, shortened: bool) -> tuple[Finding, ...]:
    """Return what to know before trusting `result`.

    `nominal` says that the curve had no errors, and `shortened` that its high q was left out.
    """
    return (
        *_low_q(result),
        *_size(result, shortened=shortened),
        *_misfit(result),
        *_errors(result, nominal=nominal),
    )


def _low_q(result: IftResult) -> list[Finding]:
    by_guinier = {"upturn": "aggregation", "downturn": "repulsion", None: None}
    kind = result.interference or by_guinier[result.guinier.low_q]
    if kind is None or is_difference(result.curve.select(result.used)):
        return []
    side, remedy = (
        ("above", "Purify the sample, or measure it by SEC-SAXS.")
        if kind == "aggregation"
        else ("below", "Dilute the sample or add salt, and mask any shadow of the beamstop.")
    )
    if result.interference:
        message = (
            f"At low q the curve lies {side} that of a lone particle, as for {kind}. That part was "
            "fitted apart, so p(r), Rg, I(0) and dmax describe the particle alone, and less surely."
        )
        remedy += " If the long distances belong to the particle, turn interference off."
    else:
        other = " or mixed contrasts" if result.negative_parts else ""
        message = f"The first points lie {side} the Guinier line, as for {kind}{other}."
    return [Finding(kind, message, remedy)]


def _size(result: IftResult, *, shortened: bool) -> list[Finding]:
    q = result.curve.q[result.used]
    data = result.curve.select(result.used)
    weights = (result.errors.correction * data.errors()) ** -2
    fit = result.fit[result.used]
    if weights @ (fit - np.average(fit, weights=weights)) ** 2 < 16 and not _misfit(result):
        message = "The curve is flat within its errors, so p(r) and dmax mean nothing."
        return [Finding("no_signal", message, "Check the subtraction, or measure for longer.")]
    findings = []
    if result.dmax > np.pi / q.min():
        message = (
            f"dmax = {result.dmax:.0f} Å is beyond π/q_min = {np.pi / q.min():.0f} Å, so the data "
            "do not determine it, and the particle may be larger still."
        )
        findings.append(Finding("dmax_beyond_range", message, "Measure to a lower q."))
    if shortened:
        message = (
            f"The whole curve spans more than {MAX_CHANNELS} Shannon channels, so only q up to "
            f"{q.max():.3g} 1/Å was fitted."
        )
        findings.append(Finding("q_range_shortened", message))
    if result.negative_parts:
        findings.append(
            Finding(
                "negative_pr",
                "p(r) is clearly negative in places, as for mixed contrasts or a difference curve.",
                "If neither applies, check the subtraction and look for repulsion.",
            )
        )
    if result.masses.porod_volume.cause == OVER_SUBTRACTED:
        message = f"No volume or mass is available: {OVER_SUBTRACTED}. p(r) allows for a constant."
        findings.append(Finding("over_subtracted", message, "Check the buffer and its scale."))
    if result.rg is None:
        findings.append(Finding("no_rg", f"Rg is not available: {result.rg_cause}."))
    return findings


def _misfit(result: IftResult) -> list[Finding]:
    """Report a fit that is both further from the data than their errors allow, and systematic."""
    data = result.curve.select(result.used)
    order = np.argsort(data.q, kind="stable")
    residuals = ((data.intensity - result.fit[result.used]) / data.errors())[order]
    freedom = max(len(data) - result.good_parameters, 1)
    excess = result.reduced_chi2 / result.errors.correction**2
    if excess < 1.2 or chi2_score(excess * freedom, freedom) < 3:
        return []
    if excess < 2 and runs(residuals).count_probability > 0.003:
        return []
    width = max(len(data) // 10, 3)
    worst = np.convolve(residuals**2, np.ones(width), "valid").argmax()
    low, high = data.q[order[[worst, worst + width - 1]]]
    message = (
        f"p(r) does not describe the curve (reduced χ² {result.reduced_chi2:.3g}), least of all "
        f"for q from {low:.3g} to {high:.3g} 1/Å. The intervals were widened to match."
    )
    return [Finding("misfit", message, "Narrow the q range, or free dmax and alpha if fixed.")]


def _errors(result: IftResult, *, nominal: bool) -> list[Finding]:
    if nominal:
        remedy = "The intervals rest on that; add standard errors as a third column."
        return [Finding("no_errors", result.errors.reason, remedy)]
    errors, findings = result.errors, []
    if errors.correction != 1:
        remedy = "The intervals here allow for that. Use the rescaled curve in other programs."
        findings.append(Finding("error_scale", errors.reason, remedy))
    elif not errors.reliable:
        findings.append(Finding("errors_not_assessed", errors.reason))
    if errors.outliers:
        places = ", ".join(f"{q:.4g}" for q in result.curve.q[list(errors.outliers[:8])])
        more = " and more" if len(errors.outliers) > 8 else ""
        message = f"Points far off the curve were left out, at q = {places}{more} 1/Å."
        findings.append(Finding("outliers", message, "Check the detector mask."))
    return findings


def assumptions_of(
    result: IftResult, *, dmax: float | None, alpha: float | None
) -> dict[str, tuple[str, ...]]:
    """Return everything that was assumed, under headings."""
    curve = result.curve
    q = curve.q[result.used]
    resolution = []
    if curve.dq is not None and curve.dq.any():
        resolution.append("the Gaussian resolution of each point")
    if curve.slit_length:
        resolution.append(f"a slit of length {curve.slit_length:g} 1/Å")
    background = "without" if result.background_removed else "with"
    fixed = {"dmax": dmax, "alpha": alpha}
    return {
        "Data": (
            *(curve.source.statements() if curve.source else ()),
            f"{len(q)} of {len(curve)} points were fitted, from q = {q.min():.4g} to "
            f"{q.max():.4g} 1/Å.",
            f"The fit was smeared by {' and '.join(resolution)}."
            if resolution
            else "No resolution was given, so none was applied.",
            result.errors.reason,
        ),
        "Transform": (
            "p(r) is smooth, and zero at r = 0 and beyond dmax. A flat background was fitted.",
            *(
                f"Results are averages over {name}, weighted by the evidence."
                if value is None
                else f"{name} was fixed at {value:g}."
                for name, value in fixed.items()
            ),
            f"The form without negative p(r) has a weight of {result.positive_probability:.2f}.",
            "Distances between particles were fitted apart from p(r)."
            if result.interference
            else "All of the scattering was taken to come from independent particles.",
        ),
        "First look": (
            "Masses hold for SAXS of a protein (1.37 g/cm³), and use the Guinier Rg and I(0).",
            f"The Guinier, Kratky and Porod analyses are of the curve {background} its background.",
        ),
    }

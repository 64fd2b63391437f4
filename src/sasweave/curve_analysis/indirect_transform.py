"""The Bayesian indirect Fourier transform of a curve (Hansen 2000, J. Appl. Cryst. 33, 1415)."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from sasweave.bases import distance_weights
from sasweave.curve_analysis.averaging import Posterior, Summary, average
from sasweave.curve_analysis.error_assessment import (
    FEWEST_POINTS,
    LEAST_FACTOR,
    ErrorAssessment,
    assess_and_search,
    used_rows,
)
from sasweave.curve_analysis.guinier_fit import Guinier, guinier, nominal_errors
from sasweave.curve_analysis.ift_findings import assumptions_of, findings_of
from sasweave.curve_analysis.ift_result import IftResult
from sasweave.curve_analysis.interference import separate, with_halos
from sasweave.curve_analysis.invariants import Estimate, Masses, kratky, masses
from sasweave.curve_analysis.transform import (
    MAX_CHANNELS,
    NO_HALOS,
    STEP,
    Design,
    Solution,
    band_limit,
    best_of,
    distances,
    halo_radii,
    is_smooth,
    largest_dmax,
    search,
    smeared_basis,
)
from sasweave.data import Curve
from sasweave.errors import InputError
from sasweave.numerics.arrays import Array, Flags


def ift(
    curve: Curve,
    *,
    dmax: float | None = None,
    alpha: float | None = None,
    q_range: tuple[float, float] | None = None,
    positive: bool | None = None,
    interference: bool | None = None,
) -> IftResult:
    """Find a curve's p(r), size, information content and mass, and check its errors.

    Parameters
    ----------
    curve
        Its resolution is taken into account. Masked points and outliers are left out.
    dmax, alpha
        The largest distance in A and the weight of the smoothness prior. By default the result
        is an average over both, weighted by the evidence.
    q_range
        The lowest and highest q to use, in 1/A.
    positive
        Whether p(r) must be positive. By default the data decide.
    interference
        Whether to separate aggregation or repulsion from the particle's own p(r). By default
        this is done where the data ask for it, unless `dmax` is given.
    """
    for name, value in (("dmax", dmax), ("alpha", alpha)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{name} must be a positive number, not {value}")
    nominal = curve.sigma is None
    if nominal:
        curve = replace(curve, sigma=nominal_errors(curve.intensity))
    used = _rows_within(curve, q_range)
    errors, solutions = assess_and_search(replace(curve, masked=~used))
    if nominal:
        reason = "The curve has no errors, so 1 % of the intensity was assumed."
        errors = replace(errors, reliable=False, correction=1.0, reason=reason)
    used[list(errors.outliers)] = False
    kept = replace(curve, masked=~used)

    trust_scatter = errors.reliable and not curve.deconvolved
    least_factor = LEAST_FACTOR if trust_scatter else 1.0
    if not trust_scatter:
        solutions = [solution.with_least_factor(least_factor) for solution in solutions]
    whole_range = used.sum()
    while _lacks_channels(best_of(solutions), dmax):
        lower = used & (curve.q <= 0.6 * curve.q[used].max())
        if lower.sum() < 2 * FEWEST_POINTS:
            break
        used, solutions = lower, search(curve.select(lower), least_factor)

    fit = guinier(kept)
    best, apart = best_of(solutions), None
    if dmax is not None and _lacks_channels(best, dmax):
        raise InputError(
            f"dmax = {dmax:g} A is too large for {curve.name}, whose q starts at "
            f"{curve.q[used].min():.3g} 1/A. Check its unit, or leave it to be estimated"
        )
    if interference:
        apart = best_of([with_halos(best, hole=hole) for hole in (False, True)])
    elif interference is None and dmax is None:
        apart = separate(best, fit)
    posterior = _posterior(solutions, apart, least_factor, dmax, alpha, positive)
    result = _result(kept, used, posterior, errors, fit)
    return replace(
        result,
        curve=curve,
        findings=findings_of(result, nominal=nominal, shortened=bool(used.sum() < whole_range)),
        assumptions=assumptions_of(result, dmax=dmax, alpha=alpha),
    )


def _rows_within(curve: Curve, q_range: tuple[float, float] | None) -> Flags:
    used = np.zeros(len(curve), bool)
    used[used_rows(curve)] = True
    if q_range is not None:
        used &= (curve.q >= q_range[0]) & (curve.q <= q_range[1])
    count = len(np.unique(curve.q[used]))
    if count < FEWEST_POINTS:
        where = "" if q_range is None else f" between {q_range[0]:g} and {q_range[1]:g} 1/A"
        raise InputError(
            f"{curve.name} has {count} usable values of q{where}, and p(r) needs {FEWEST_POINTS}. "
            f"Its q runs from {curve.q.min():.3g} to {curve.q.max():.3g} 1/A; give a wider range"
        )
    return used


def _lacks_channels(best: Solution, dmax: float | None) -> bool:
    """Return whether the particle is too large to be described over the whole q range."""
    curve = best.design.curve
    if dmax is None:
        residuals = best.residuals()
        misfit = np.mean(residuals**2) > 4 and is_smooth(residuals)
        dmax = max(1.1 * best.dmax, np.pi / curve.q.min() if misfit else 0)
    return dmax * band_limit(curve) / np.pi > MAX_CHANNELS


def _posterior(
    solutions: list[Solution],
    apart: Solution | None,
    least_factor: float,
    dmax: float | None,
    alpha: float | None,
    positive: bool | None,
) -> Posterior:
    """Average around the best of `solutions`, or around the particle with halos, `apart`."""
    best = best_of(solutions)
    data = best.design.curve
    if dmax is not None:
        start, lowest, top = dmax, None, dmax
    else:
        start = (apart or best).dmax
        near = [start] if apart else [s.dmax for s in solutions if s.cost < best.cost + 8]
        top = min(min(max(*near, start * STEP), 2.5 * start) * STEP, largest_dmax(data))
        lowest = min(max(min(near) / STEP**3, top / 16), start / STEP)
    r = distances(data, top, per_channel=2.5, fewest=120)
    halos = halo_radii(data, lowest or start, hole=apart.prior.hole) if apart else NO_HALOS
    design = Design.of(data, r, least_factor, halos)
    like = (apart or best).prior
    return average(design, start, lowest=lowest, like=like, alpha=alpha, positive=positive)


def _result(
    curve: Curve, used: Flags, posterior: Posterior, errors: ErrorAssessment, raw: Guinier
) -> IftResult:
    """Return the numbers of a result. `raw` is the Guinier fit of the curve as it was given."""
    design, data = posterior.design, posterior.design.curve
    halos, r = len(design.halos), design.r
    mean, sd = posterior.mean_and_sd()
    forward = np.concatenate([np.zeros(halos), distance_weights(r)])
    i0 = Summary.of(*posterior.linear(forward))
    rg, rg_cause = _gyration_radius(posterior, forward, i0)

    variance = posterior.average(lambda form: float(form.solution.weights @ form.solution.variance))
    offset = Summary.of(*posterior.linear(design.level))
    background = float(design.flat**2 @ data.intensity - design.level @ mean)
    background_sd = math.sqrt(offset.sd**2 + variance / np.sum(data.errors() ** -2))
    particle, between = _fitted_parts(curve, used, design, mean)
    fit = particle + between + background
    good = posterior.average(lambda form: form.solution.good_parameters)
    residuals = (data.intensity - fit[used]) / data.errors()

    leading = posterior.forms[int(posterior.weights.argmax())].solution
    interference: Literal["aggregation", "repulsion"] | None = None
    if halos:
        interference = "repulsion" if leading.prior.hole else "aggregation"
    end = halos + min(int(np.count_nonzero(sd[halos:])) + 2, len(r))
    p, positive_probability = mean[halos:end], posterior.average(lambda form: form.positive)
    mixed = bool(positive_probability < 0.5 and p.min() < -0.05 * np.abs(p).max())

    # A protein's own fine structure adds a constant of up to a few per cent of I(0).
    removed = bool(background > max(0.05 * abs(i0.value), 5 * background_sd))
    net = replace(curve, intensity=curve.intensity - removed * background)
    if removed:
        raw = guinier(net)
    alone = replace(net, intensity=net.intensity - np.nan_to_num(between))
    alone_fit = guinier(alone) if halos else raw
    estimates = masses(alone, alone_fit)
    if mixed:
        estimates = Masses.not_available("p(r) has negative parts, so the contrast is not even")
    elif removed:
        none = Estimate(cause="the calibrations do not hold for a curve with a high background")
        estimates = replace(estimates, mass_from_correlation=none, mass_from_porod=none)
    return IftResult(
        findings=(),
        assumptions={},
        curve=curve,
        used=used,
        fit=fit,
        r=r[: end - halos],
        p=p,
        p_sd=sd[halos:end],
        rg=rg.value if rg else None,
        rg_sd=rg.sd if rg else None,
        rg_interval95=rg.interval95 if rg else None,
        rg_cause=rg_cause,
        i0=i0.value,
        i0_sd=i0.sd,
        i0_interval95=i0.interval95,
        dmax=posterior.dmax.value,
        dmax_interval95=posterior.dmax.interval95,
        background=background,
        background_sd=background_sd,
        background_removed=removed,
        alpha=math.exp(leading.weights @ np.log(leading.alphas)),
        good_parameters=good,
        shannon_channels=posterior.dmax.value * float(np.ptp(data.q)) / np.pi,
        reduced_chi2=float(residuals @ residuals) / max(len(data) - good, 1),
        positive_probability=positive_probability,
        negative_parts=mixed,
        interference=interference,
        errors=errors,
        guinier=raw,
        kratky=kratky(alone, alone_fit),
        masses=estimates,
    )


def _fitted_parts(curve: Curve, used: Flags, design: Design, mean: Array) -> Array:
    """Return what p(r) and what the halos add to each row; NaN outside the fitted q range."""
    is_halo = np.arange(len(mean)) < len(design.halos)
    split = np.column_stack([mean * ~is_halo, mean * is_halo])
    parts = np.full((len(curve), 2), np.nan)
    parts[used] = design.basis @ split * design.curve.errors()[:, None] + design.level @ split
    skipped = ~used & (curve.q >= design.curve.q.min()) & (curve.q <= design.curve.q.max())
    if skipped.any():
        rows = skipped | (curve.q == design.curve.q.max())  # which keeps the band limit
        basis = smeared_basis(curve.select(rows), design.r, design.halos)
        parts[skipped] = basis[skipped[rows]] @ split
    return parts.T


def _gyration_radius(
    posterior: Posterior, forward: Array, i0: Summary
) -> tuple[Summary | None, str | None]:
    """Return Rg, or why there is none."""
    if i0.value <= 3 * i0.sd:
        return None, "I(0) is not clearly positive, as for a difference curve or a weak signal"
    design = posterior.design
    moment = forward * np.concatenate([design.halos, design.r]) ** 2 / 2
    squares, weights = posterior.linear(moment, over=forward)
    if weights[squares <= 0].sum() > 0.025:
        return None, "Rg squared is not clearly positive, as for mixed contrasts near a match point"
    return Summary.of(np.sqrt(squares[squares > 0]), weights[squares > 0]), None

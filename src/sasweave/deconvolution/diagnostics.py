"""What to know before trusting a deconvolution."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from sasweave.deconvolution.extraction import Extraction
from sasweave.deconvolution.feasible import binned, is_difference
from sasweave.deconvolution.mixing import Modes
from sasweave.deconvolution.problem import Problem, State
from sasweave.deconvolution.result import Separated
from sasweave.deconvolution.uncertainty import Uncertainty
from sasweave.findings import Finding
from sasweave.numerics.arrays import Array, Indices

_CHANGE = 0.05  # a relative change of a profile or concentration that is worth telling
_PATTERN = 3.0
RESTRAINTS = (
    "Add what you know: a range or zero_at where a species is absent, a known profile, a mass "
    "balance, or a second series."
)


def listed(names: Iterable[str]) -> str:
    """Return the names, quoted and separated by commas."""
    return ", ".join(f"'{name}'" for name in names)


def ambiguity(
    problem: Problem, state: State, early: State | None, roles: Sequence[str], errors: Uncertainty
) -> Iterator[Finding]:
    """Name the components that can be mixed freely, or that drifted after the `early` iterate."""
    modes, names = errors.modes, problem.names
    moves = [
        np.linalg.norm(errors.mixing_sd(side, change * modes.undecided), axis=1)
        / np.linalg.norm(value, axis=1)
        for side, (value, change) in enumerate(((modes.y, modes.dy), (modes.c, modes.dc)))
        if modes.undecided.any()
    ]
    free = [
        name
        for k, name in enumerate(names)
        if roles[k] == "species" and any(move[k] > _CHANGE for move in moves)
    ]
    if free:
        message = (
            f"The data do not decide how {listed(free)} mix with other components: other "
            "profiles and concentrations fit as well. Rely on the intervals, not on the values."
        )
        yield Finding("ambiguous", message, RESTRAINTS)
    if early is not None:
        before = problem.profiles.values(early.u), problem.concentrations.values(early.v)
        drift = np.maximum(*map(_shape_change, before, (modes.y, modes.c)))
        moved = [f"'{n}' by {d:.0%}" for n, d in zip(names, drift, strict=False) if d > _CHANGE]
        if moved:
            message = (
                f"On the way from 50 steps to convergence, components drifted: {', '.join(moved)}. "
                "The smoothing decided that more than the data did."
            )
            remedy = "Leave the smoothing out, to have it chosen without drift. " + RESTRAINTS
            yield Finding("ambiguous", message, remedy)


def _shape_change(before: Array, after: Array) -> Array:
    return np.asarray(np.linalg.norm(after - before, axis=1) / np.linalg.norm(after, axis=1))


def unphysical(parts: Mapping[str, Separated], modes: Modes, lowest_q: float) -> Iterator[Finding]:
    """Name the species that no particle could give, and sizes that the q range cannot tell."""
    signed = is_difference(modes, [part.role for part in parts.values()])
    for name, part in parts.items():
        if part.dmax and part.dmax > np.pi / lowest_q:
            message = (
                f"The dmax of '{name}', {part.dmax:.0f} Å, is beyond π/q_min = "
                f"{np.pi / lowest_q:.0f} Å, so the data do not determine its longest distances."
            )
            yield Finding("dmax_beyond_range", message, "Measure to a lower q.")
        if part.role == "species" and not signed and (faults := faults_of(part)):
            remedy = (
                "Check its range and the subtraction, set non_negative, or give it the role "
                '"background" if it is no particle. Hollow shapes and mixed contrasts can be real.'
            )
            yield Finding("unphysical_profile", f"'{name}' has {' and '.join(faults)}.", remedy)


def faults_of(part: Separated) -> list[str]:
    """Return what is implausible in a compact particle of even contrast."""
    faults, curve = [], part.profile
    intensity, sigma = binned(curve.intensity, 20), binned(curve.errors(), 20)
    if (
        intensity < -np.maximum(0.02 * intensity.max(), 5 * sigma * np.sqrt(20 / len(curve)))
    ).any():
        faults.append("negative intensities")
    if part.pr is not None and binned(part.pr, 15).min() < -0.05 * part.pr.max():
        faults.append("a negative p(r)")
    if part.rg is None:
        faults.append("no Guinier region")
    elif part.dmax and part.rg > 0.39 * part.dmax:
        faults.append(f"Rg = {part.rg / part.dmax:.2f} dmax, more than a solid sphere's 0.39")
    upper = part.concentration_interval95[1]
    if part.concentration.min() < -0.1 * part.concentration.max() and upper.min() < 0:
        faults.append("negative concentrations")
    return faults


def misfit(problem: Problem, state: State, extraction: Extraction) -> Iterator[Finding]:
    """Name the frames whose residuals are more than noise, whatever the scale of the errors."""
    series, chi2 = problem.frames.series, extraction.chi2_per_frame
    sample = slice(None, None, -(-len(series) // 16))
    profiles, concentrations = problem.columns(state)
    residuals = series.intensity[:, sample] - profiles.T @ concentrations[:, sample]
    jumps = np.diff(residuals / series.sigma[:, sample], axis=0)
    noise = np.nanmean(jumps**2) / 2
    quiet = np.sort(chi2)[np.isfinite(chi2).sum() // 4]
    expected = min(max(noise, 1), 1.25 * max(quiet, noise))
    bad = np.flatnonzero(chi2 > expected * (1 + max(0.25, 6 * np.sqrt(2 / len(series.q)))))
    how = f"χ² reaches {chi2[bad].max(initial=0):.3g}, where the noise explains {expected:.3g}"
    if not bad.size:
        strength, bad = _pattern(problem, profiles, concentrations, expected)
        how = f"at low q the residuals have a pattern, {strength:.0f} times what noise makes"
    if bad.size:
        places = [
            f"{name} " * (len(problem.frames.runs) > 1) + _in_ranges(series.frames, inside)
            for name, (_, run) in problem.frames.runs.items()
            if (inside := bad[(bad >= run.start) & (bad < run.stop)]).size
        ]
        message = f"The fit misses {'; '.join(places)}: {how}."
        remedy = "Add a component, widen a range, raise a dmax, smooth less, or exclude bad frames."
        yield Finding("misfit", message, remedy)


def _pattern(
    problem: Problem, profiles: Array, concentrations: Array, variance: float
) -> tuple[float, Indices]:
    """Return the leading factor of the low-q residuals over that of noise, and any frames it marks.

    A few points at low q can decide Rg and yet hardly raise the chi2 of a whole frame.
    """
    frames, count = problem.frames, concentrations.shape[1]
    rows = np.argsort(frames.series.q)[: max(len(frames.q_weight) // 6, 3)]
    residuals = frames.intensity[rows] - profiles[:, rows].T @ concentrations
    residuals = np.nan_to_num(residuals / frames.series.sigma[rows], copy=False)
    groups = [np.arange(0, n, -(-n // most)) for n, most in ((len(rows), 10), (count, 40))]
    sizes = [np.diff(g, append=n) for g, n in zip(groups, residuals.shape, strict=True)]
    sums = np.add.reduceat(np.add.reduceat(residuals, groups[1], axis=1), groups[0], axis=0)
    _, singular, vectors = np.linalg.svd(sums / np.sqrt(np.outer(*sizes) * variance), False)
    strength = singular[0] / np.sqrt(sums.shape).sum()
    marked = np.abs(vectors[0]) > 0.5 * np.abs(vectors[0]).max()
    return float(strength), np.flatnonzero(np.repeat(marked & (strength > _PATTERN), sizes[1]))


def _in_ranges(frames: Indices, columns: Indices) -> str:
    groups = np.split(columns, np.flatnonzero(np.diff(columns) > 1) + 1)
    spans = [f"{frames[g[0]]}" + f"-{frames[g[-1]]}" * (len(g) > 1) for g in groups]
    more = f" and {len(spans) - 10} more stretches" if len(spans) > 10 else ""
    return f"frame{'s' * (len(columns) > 1)} {', '.join(spans[:10])}{more}"


def not_converged(steps: int, *, fixed: bool) -> Finding:
    """Return the finding for a run that further steps would change."""
    remedy = "Leave iterations out to converge." if fixed else f"Remove a component. {RESTRAINTS}"
    return Finding("not_converged", f"The solution was still changing after {steps} steps.", remedy)

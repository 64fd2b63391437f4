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
_Q_BINS = 50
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


def spurious(parts: Mapping[str, Separated], modes: Modes) -> Iterator[Finding]:
    """Name the components that only fit noise, and species that are another's square."""
    names, roles = list(parts), [part.role for part in parts.values()]
    kept = [k for k, role in enumerate(roles) if role != "background"]
    # Real profiles are smooth in q and noise is not, so coarse bins keep the signal alone.
    size = -(-modes.y.shape[1] // _Q_BINS)
    y = np.add.reduceat(modes.y, np.arange(0, modes.y.shape[1], size), axis=1) / np.sqrt(size)
    grams = np.array([y @ y.T, modes.c @ modes.c.T])
    norms = np.sqrt(grams.diagonal(axis1=1, axis2=2))
    units, signal = grams / norms[:, None] / norms[..., None], norms.prod(axis=0)
    for k in sorted(kept, key=lambda k: signal[k]):
        # Only components that are present together can stand in for each other.
        group = [m for m in kept if abs(units[1, k, m]) > 0.15]
        left, right = units[:, group][:, :, group]
        weakest = np.linalg.eigvals(
            left * np.outer(signal[group], signal[group]) @ right
        ).real.min()
        good = parts[names[k]].good_parameters
        noise = np.sqrt(min(good["profile"], _Q_BINS)) + np.sqrt(good["concentration"])
        cost = _distinct(left) * _distinct(right) * signal[group] ** 2
        if weakest < 1.2 * noise**2 * modes.noise and cost[group.index(k)] < 10 * cost.min():
            kept.remove(k)
            message = (
                f"'{names[k]}' adds nothing above the noise that the other components could not "
                "describe, so the data are no evidence for it."
            )
            yield Finding("spurious_component", message, "Remove it.")
    species = [k for k in kept if roles[k] == "species" and not is_difference(modes, roles)]
    for k, m in ((k, m) for k in species for m in species if signal[k] < signal[m]):
        if is_square(modes.c[k], modes.c[m]):
            message = (
                f"'{names[k]}' follows the square of the concentration of '{names[m]}', as an "
                "interparticle effect does. It is no species, unless a dimer in fast exchange."
            )
            remedy = f'Give it concentration = {{ basis = "squared", of = "{names[m]}" }}.'
            yield Finding("spurious_component", message, remedy)


def _distinct(gram: Array) -> Array:
    """Return the share of each unit column that is orthogonal to the other columns."""
    inverse = np.linalg.inv(gram + 1e-14 * np.eye(len(gram)))
    return np.asarray(np.abs(inverse.diagonal()) ** -0.5)


def is_square(candidate: Array, parent: Array) -> bool:
    """Return whether the square of `parent` explains what `parent` leaves of `candidate`."""
    shapes = np.array([candidate, parent**2, parent**0])
    rests = shapes - np.outer(shapes @ parent, parent) / (parent @ parent)
    square, constant = (rests[1:] @ rests[0]) ** 2 / (np.vecdot(rests[1:], rests[1:]) + 1e-300)
    return bool(square > max(0.9 * rests[0] @ rests[0], constant))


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
    if bad.size:
        places = [
            f"{name} " * (len(problem.frames.runs) > 1) + _in_ranges(series.frames, inside)
            for name, (_, run) in problem.frames.runs.items()
            if (inside := bad[(bad >= run.start) & (bad < run.stop)]).size
        ]
        message = (
            f"The fit misses {'; '.join(places)}: χ² reaches {chi2[bad].max():.3g}, where the "
            f"noise explains {expected:.3g}."
        )
        remedy = "Add a component, widen a range, raise a dmax, smooth less, or exclude bad frames."
        yield Finding("misfit", message, remedy)


def _in_ranges(frames: Indices, columns: Indices) -> str:
    groups = np.split(columns, np.flatnonzero(np.diff(columns) > 1) + 1)
    spans = [f"{frames[g[0]]}" + f"-{frames[g[-1]]}" * (len(g) > 1) for g in groups]
    more = f" and {len(spans) - 10} more stretches" if len(spans) > 10 else ""
    return f"frame{'s' * (len(columns) > 1)} {', '.join(spans[:10])}{more}"


def not_converged(steps: int, *, fixed: bool) -> Finding:
    """Return the finding for a run that further steps would change."""
    remedy = "Leave iterations out to converge." if fixed else f"Remove a component. {RESTRAINTS}"
    return Finding("not_converged", f"The solution was still changing after {steps} steps.", remedy)

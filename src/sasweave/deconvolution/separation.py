"""From a solution to its components, each with its errors, size and fraction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sasweave.bases import distance_weights
from sasweave.curve_analysis.guinier_fit import Guinier, guinier
from sasweave.data import Curve, noted
from sasweave.deconvolution.components import Known, RealSpace, Smooth, Squared
from sasweave.deconvolution.extraction import Extraction
from sasweave.deconvolution.feasible import is_difference
from sasweave.deconvolution.laws import fit_law
from sasweave.deconvolution.problem import Problem, State
from sasweave.deconvolution.result import Separated
from sasweave.deconvolution.smoothing import SIDES, determined, is_open
from sasweave.deconvolution.uncertainty import Uncertainty
from sasweave.errors import InputError, located
from sasweave.numerics.arrays import Array


def roles_of(problem: Problem, start: State) -> list[str]:
    """Return each component's role, as given or as its bases imply."""
    roles: list[str] = []
    for k, part in enumerate(problem.components.values()):
        role, kind = part.role, part.kind
        if role is None and isinstance(kind, Squared):
            role = "interaction"
        loose = (
            isinstance(kind, Smooth)
            and len(kind.zeros()) < 2
            and not kind.peaks
            and not is_open(kind)
        )
        if role is None and loose and not isinstance(part.profile, RealSpace | Known):
            most = min(12, problem.bases[1][k].capacity / 3)
            role = "background" if determined(problem, start, 1, k) <= most else None
        roles.append(role or "species")
    return roles


def separated(
    problem: Problem,
    state: State,
    roles: Sequence[str],
    extraction: Extraction,
    errors: Uncertainty,
) -> dict[str, Separated]:
    """Return the components."""
    series, (profiles, concentrations) = problem.frames.series, problem.columns(state)
    found: list[dict[str, Any]] = []
    forward, signed = np.full(len(roles), np.nan), is_difference(errors.modes, roles)
    for k, name in enumerate(problem.names):
        basis = problem.bases[1][k]
        fixed = isinstance(problem.components[name].kind, Smooth | Known) and basis.unit is not None
        unit = (basis.norm(state.v[problem.concentrations.slices[k]]) if fixed else 1) or 1
        seen = np.isfinite(extraction.profiles[k]) & (errors.profile_sigma[k] > 0)
        intensity, sigma = extraction.profiles[k, seen], errors.profile_sigma[k, seen]
        source = noted(series.source, f"Deconvolved as the component '{name}'.")
        curve = Curve(
            series.q[seen],
            intensity * unit,
            sigma * abs(unit),
            name=name,
            source=source,
            deconvolved=True,
        )
        fit = guinier(curve) if roles[k] == "species" and not signed else None
        size = _size(problem, state, k, errors, fit, unit)
        forward[k] = size.get("i0", np.nan) / unit if fit else np.nan
        found.append(
            size
            | {
                "profile": curve,
                "guinier": fit,
                "isolated_sigma": extraction.profile_sigma[k, seen] * abs(unit),
                "fitted_profile": profiles[k] * unit,
                "concentration": concentrations[k] / unit,
                "concentration_interval95": np.sort(errors.concentration_band(k) / unit, axis=0),
                "extracted_concentration": extraction.concentrations[k] / unit,
                "concentration_sigma": extraction.concentration_sigma[k] / abs(unit),
                "smoothing": dict(zip(SIDES, state.smoothing[:, k].tolist(), strict=True)),
                "good_parameters": {
                    side: determined(problem, state, i, k) for i, side in enumerate(SIDES)
                },
            }
        )
    for k, (fraction, sd) in _fractions(problem, errors, extraction, forward).items():
        found[k] |= {"fraction": fraction, "fraction_sd": sd}
    keys = (
        ("extracted_concentration", "concentration_sigma")
        if signed
        else ("fraction", "fraction_sd")
    )
    for entries, (name, component) in zip(found, problem.components.items(), strict=True):
        with located(f"component '{name}'"):
            if component.law and keys[0] not in entries:
                raise InputError("it has no fraction to fit a law to: that takes a species' I(0)")
            if component.law:
                entries["law"] = fit_law(component.law, series.x, *(entries[key] for key in keys))
    return {
        name: Separated(name=name, role=role, **entries)
        for name, role, entries in zip(problem.names, roles, found, strict=True)
    }


def _size(
    problem: Problem, state: State, k: int, errors: Uncertainty, fit: Guinier | None, unit: float
) -> dict[str, Any]:
    """Return I(0), Rg and p(r), as far as they exist."""
    basis = problem.bases[0][k]
    size: dict[str, Any] = {}
    if basis.r is not None:
        weights = distance_weights(basis.r)
        moments = np.array([weights, weights * basis.r**2 / 2]) @ basis.nodes
        value, draws = errors.real_space_draws(k, moments)
        band = np.sort(errors.pr_band(k) * unit, axis=0)
        pr = basis.nodes @ state.u[problem.profiles.slices[k]] * unit
        size = {"r": basis.r, "pr": pr, "pr_interval95": band}
    elif fit and fit.rg:
        value, draws = errors.extracted_draws(k, fit)
    else:
        return size
    size["i0"] = float(value[0] * unit)
    if value[0] * value[1] > 0:
        ordered, tail = np.sort(draws[:, 1] / draws[:, 0]), draws.shape[-1] // 40
        ends = np.maximum([ordered[:, tail].min(), ordered[:, -1 - tail].max()], 0)
        size["rg"] = float(np.sqrt(value[1] / value[0]))
        size["rg_interval95"] = tuple(np.sqrt(ends).tolist())
    return size


def _fractions(
    problem: Problem, errors: Uncertainty, extraction: Extraction, forward: Array
) -> dict[int, tuple[Array, Array]]:
    """Return each species' share of I(0) or of the mass, and its error.

    Every frame is fitted by itself with the species' profiles, so that its noise is its own.
    """
    if problem.balance is not None:
        forward = forward / [problem.balance.masses.get(name, np.nan) for name in problem.names]
    own = np.flatnonzero(np.isfinite(forward))
    if not own.size:
        return {}
    modes, scale = errors.modes, forward[own]
    gram = modes.y[own] @ modes.y[own].T
    inverse = np.linalg.pinv(gram, hermitian=True)
    amounts = (modes.c[own] + inverse @ errors.pull[own]) * scale[:, None]
    loudness = (extraction.concentration_sigma[own[0]] * problem.frames.frame_weight) ** 2
    loudness *= gram[0, 0] * modes.noise
    covariance, total = inverse * np.outer(scale, scale), amounts.sum(axis=0)
    total[~(total**2 > 25 * covariance.sum() * loudness)] = np.nan
    shares = amounts / total
    noise = covariance.diagonal()[:, None] - 2 * shares * covariance.sum(axis=1)[:, None]
    noise += shares**2 * covariance.sum()
    changes = modes.dc[own] * scale[:, None, None]
    changes += amounts[..., None] * errors.forward_changes[own, None]
    mixing = errors.mixing_sd(1, changes - shares[..., None] * changes.sum(axis=0))
    sd = np.sqrt(np.abs(noise) * loudness + mixing**2) / np.abs(total)
    return {int(k): (shares[i], sd[i]) for i, k in enumerate(own)}

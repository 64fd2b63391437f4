"""Deconvolution by regularised alternating least squares."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from sasweave.curve_analysis.guinier_fit import guinier
from sasweave.data import Curve, Series
from sasweave.deconvolution.components import Component, MassBalance
from sasweave.deconvolution.extraction import extract
from sasweave.deconvolution.frames import frames_of
from sasweave.deconvolution.iteration import converge, iterate
from sasweave.deconvolution.problem import Problem
from sasweave.deconvolution.result import Deconvolution, Separated
from sasweave.deconvolution.smoothing import SIDES, determined, initial_smoothing
from sasweave.findings import Progress
from sasweave.numerics.block_system import SingularError


def deconvolve(
    series: Series | Mapping[str, Series],
    components: Mapping[str, Component],
    *,
    iterations: int | None = None,
    mass_balance: MassBalance | None = None,
    progress: Progress | None = None,
) -> Deconvolution:
    """Separate a series into components."""
    frames = frames_of(series)
    problem = Problem(frames, components, mass_balance)
    try:
        start = initial_smoothing(problem, problem.start())
        run = (
            converge(problem, start) if iterations is None else iterate(problem, start, iterations)
        )
    except SingularError as error:
        raise problem.explain(error) from None
    state = run.state
    y, c = problem.columns(state)
    e = extract(frames, y, c)
    good = determined(problem, state)
    parts = {}
    for k, name in enumerate(components):
        basis = problem.bases[0][k]
        curve = Curve(
            frames.series.q, e.profiles[k], e.profile_sigma[k], name=name, deconvolved=True
        )
        fit = guinier(curve)
        parts[name] = Separated(
            name=name,
            role="species",
            profile=curve,
            isolated_sigma=e.profile_sigma[k],
            fitted_profile=y[k],
            concentration=c[k],
            extracted_concentration=e.concentrations[k],
            concentration_interval95=c[k] + np.outer([-1.96, 1.96], e.concentration_sigma[k]),
            concentration_sigma=e.concentration_sigma[k],
            guinier=fit,
            rg=fit.rg,
            r=basis.r,
            pr=None if basis.r is None else basis.nodes @ state.u[problem.profiles.slices[k]],
            smoothing=dict(zip(SIDES, state.smoothing[:, k].tolist(), strict=True)),
            good_parameters=dict(zip(SIDES, good[:, k].tolist(), strict=True)),
        )
    return Deconvolution(
        findings=(),
        assumptions={},
        series=frames.series,
        runs={name: (place.start, place.stop) for name, (_, place) in frames.runs.items()},
        components=parts,
        chi2=e.chi2,
        chi2_per_frame=e.chi2_per_frame,
        chi2_per_q=e.chi2_per_q,
        iterations=run.iterations,
        converged=run.converged,
    )

"""Deconvolution with given components: from the settings to the result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from sasweave.deconvolution import diagnostics
from sasweave.deconvolution.components import Component, MassBalance
from sasweave.deconvolution.description import assumptions_of
from sasweave.deconvolution.evidence import converge_by_evidence
from sasweave.deconvolution.extraction import extract
from sasweave.deconvolution.frames import Frames
from sasweave.deconvolution.iteration import Run, converge, iterate
from sasweave.deconvolution.problem import Problem, State
from sasweave.deconvolution.result import Deconvolution
from sasweave.deconvolution.separation import roles_of, separated
from sasweave.deconvolution.smoothing import initial_smoothing, is_open, penalised_bases
from sasweave.deconvolution.spurious import spurious
from sasweave.deconvolution.starts import best_start, rotated_start
from sasweave.deconvolution.uncertainty import Uncertainty
from sasweave.errors import InputError
from sasweave.findings import Finding
from sasweave.numerics.block_system import SingularError

_EARLY = 50


def solve(
    frames: Frames,
    components: Mapping[str, Component],
    *,
    iterations: int | None = None,
    start: str | None = None,
    balance: MassBalance | None = None,
    earlier: Deconvolution | None = None,
) -> Deconvolution:
    """Fit components whose every dmax is a number, from the concentrations of any `earlier` fit.

    The other options are those of `deconvolve`.
    """
    resumed = [part.concentration for part in earlier.components.values()] if earlier else []
    problem = Problem(frames, components, balance)
    try:
        first = initial_smoothing(problem, problem.start(resumed))
        roles = roles_of(problem, first)
        given = resumed or any(part.start is not None for part in components.values())
        if start == "efa" and not resumed:
            first = rotated_start(problem, first)
        elif iterations is None and not given:
            first = best_start(problem, first, roles)
        run, early = _run(problem, first, roles, iterations)
        _check_present(problem, run.state)
        extraction = extract(frames, *problem.columns(run.state))
        errors = Uncertainty(problem, run.state, roles, extraction, iterations or np.inf)
    except SingularError as error:
        raise problem.explain(error) from None
    parts = separated(problem, run.state, roles, extraction, errors)
    findings = [
        *spurious(problem, parts, errors.modes),
        *diagnostics.ambiguity(problem, run.state, early, roles, errors),
        *diagnostics.unphysical(parts, errors.modes, frames.series.q.min()),
        *diagnostics.misfit(problem, run.state, extraction),
        *_inherited(frames, roles),
    ]
    if not run.converged:
        findings.append(diagnostics.not_converged(run.iterations, fixed=iterations is not None))
    return Deconvolution(
        findings=tuple(findings),
        assumptions=assumptions_of(problem, run.state, parts, iterations),
        series=frames.series,
        runs={name: (place.start, place.stop) for name, (_, place) in frames.runs.items()},
        components=parts,
        chi2=extraction.chi2,
        chi2_per_frame=extraction.chi2_per_frame,
        chi2_per_q=extraction.chi2_per_q,
        iterations=run.iterations,
        converged=run.converged,
    )


def _run(
    problem: Problem, start: State, roles: Sequence[str], iterations: int | None
) -> tuple[Run, State | None]:
    """Return the run and, if it may have drifted, its iterate after 50 plain steps."""
    if iterations is not None:
        return iterate(problem, start, iterations), None
    bases = [basis for _, _, basis in penalised_bases(problem)]
    if any(map(is_open, bases)):
        return converge_by_evidence(problem, start, roles), None
    early = iterate(problem, start, _EARLY).state
    run = converge(problem, early, warm_up=0)
    run = Run(problem.upright(run.state), _EARLY + run.iterations, run.converged)
    return run, problem.upright(early)


def _check_present(problem: Problem, state: State) -> None:
    for name, *columns in zip(problem.names, *problem.columns(state), strict=True):
        if not all(column.any() for column in columns):
            raise InputError(
                f"component '{name}' came out as zero everywhere. Remove it, or its restraints"
            )


def _inherited(frames: Frames, roles: Sequence[str]) -> list[Finding]:
    """Return the doubts about the data, less that of a drift which a background takes up."""
    sources = [series.source for series, _ in frames.runs.values() if series.source]
    answered = "baseline_drifts" if "background" in roles else None
    return [item for source in sources for item in source.findings if item.code != answered]

"""Start values other than the default ones."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sasweave.deconvolution.basis import limits
from sasweave.deconvolution.components import Ranged
from sasweave.deconvolution.factors import rotate
from sasweave.deconvolution.iteration import converge
from sasweave.deconvolution.problem import Problem, State
from sasweave.errors import InputError
from sasweave.numerics.block_system import SingularError

OTHER_STARTS = 3


def rotated_start(problem: Problem, state: State) -> State:
    """Return the concentrations that fit the leading factors, rotated to the components' ranges."""
    kinds, series = [part.kind for part in problem.components.values()], problem.frames.series
    ranged = [kind for kind in kinds if isinstance(kind, Ranged)]
    if len(ranged) < len(kinds) or len(problem.frames.runs) > 1:
        raise InputError('start = "efa" needs one series, and a range for every concentration')
    profiles, _ = rotate(series, [limits(kind, series) for kind in ranged])
    return problem.solve_concentrations(state, problem.with_profiles(state.u, profiles))


def best_start(problem: Problem, start: State) -> State:
    """Return `start`, or a seeded variation that fits clearly better with no more odd signs."""
    best, (lowest, odd_signs) = start, _reached(problem, start)
    generator, side = np.random.default_rng(0), problem.concentrations
    for _ in range(OTHER_STARTS if len(problem.names) > 1 else 0):
        v = start.v.copy()
        for part in side.slices:
            along = np.linspace(-1, 1, part.stop - part.start)
            v[part] *= np.exp(np.polyval(generator.normal(size=3), along))
        try:
            reached, odd = _reached(problem, replace(start, v=v))
        except SingularError:
            continue
        if reached < 0.998 * lowest and odd <= odd_signs:
            best, lowest = replace(start, v=v), reached
    return best


def _reached(problem: Problem, start: State) -> tuple[float, int]:
    """Return the objective that a start leads to, and how many components oppose their sum."""
    state = converge(problem, start, tolerance=1e-4, limit=50).state
    shares = problem.profiles.products(state.u) * problem.concentrations.products(state.v)
    return problem.objective(state), int((shares.sum(axis=1) < 0).sum())

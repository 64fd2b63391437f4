"""Start values other than the default ones."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sasweave.deconvolution.basis import limits
from sasweave.deconvolution.components import Ranged
from sasweave.deconvolution.factors import rotate
from sasweave.deconvolution.feasible import clearly_negative, species_of
from sasweave.deconvolution.iteration import converge, iterate
from sasweave.deconvolution.problem import Problem, State
from sasweave.errors import InputError
from sasweave.numerics.arrays import Array
from sasweave.numerics.block_system import SingularError

OTHER_STARTS = 3
_TRIAL_STEPS = 24


def rotated_start(problem: Problem, state: State) -> State:
    """Return the concentrations that fit the leading factors, rotated to the components' ranges."""
    kinds, series = [part.kind for part in problem.components.values()], problem.frames.series
    ranged = [kind for kind in kinds if isinstance(kind, Ranged)]
    if len(ranged) < len(kinds) or len(problem.frames.runs) > 1:
        raise InputError('start = "efa" needs one series, and a range for every concentration')
    profiles, _ = rotate(series, [limits(kind, series) for kind in ranged])
    return problem.solve_concentrations(state, problem.with_profiles(state.u, profiles))


def best_start(problem: Problem, start: State, roles: Sequence[str]) -> State:
    """Return `start`, or one that fits clearly better or rights a species of the wrong sign."""
    if len(problem.names) == 1:
        return start
    best, lowest = start, _reached(problem, start)
    generator = np.random.default_rng(0)
    for _ in range(OTHER_STARTS):
        v = start.v.copy()
        for part in problem.concentrations.slices:
            along = np.linspace(-1, 1, part.stop - part.start)
            v[part] *= np.exp(np.polyval(generator.normal(size=3), along))
        with suppress(SingularError):
            end = _reached(problem, replace(start, v=v))
            better = problem.objective(end) < 0.998 * problem.objective(lowest)
            if better and len(_odd(problem, end, roles)) <= len(_odd(problem, lowest, roles)):
                best, lowest = replace(start, v=v), end
    end = iterate(problem, best, _TRIAL_STEPS).state
    if (turned := righted(problem, end, roles)) is not None:
        with suppress(SingularError):
            other = iterate(problem, replace(start, v=turned), _TRIAL_STEPS).state
            if not _odd(problem, other, roles) and other.misfit < 1.05 * end.misfit:
                return replace(start, v=turned)
    return best


def _reached(problem: Problem, start: State) -> State:
    return converge(problem, start, tolerance=1e-4, limit=50).state


def _odd(problem: Problem, state: State, roles: Sequence[str]) -> list[int]:
    """Return the species that take intensity away from the others, unless all are differences."""
    species = species_of(roles)
    y, c = (
        problem.profiles.values(state.u)[species],
        problem.concentrations.values(state.v)[species],
    )
    if not species or clearly_negative(y, c):
        return []
    shares = ((y @ y.T) * (c @ c.T)).sum(axis=1)
    return [k for k, share in zip(species, shares, strict=True) if share < 0]


def righted(problem: Problem, state: State, roles: Sequence[str]) -> Array | None:
    """Return concentrations in which each odd species is positive, and as nearly pure as can be.

    Such a species is the difference of two real ones. No path of physical solutions leads from
    there to the real ones, so steps alone never find them. None if there is no such one.
    """
    species, odd = species_of(roles), _odd(problem, state, roles)
    if not odd:
        return None
    side, v = problem.concentrations, state.v.copy()
    c = side.values(v)
    c *= np.where((c**3).sum(axis=1) < 0, -1, 1)[:, None]
    for k in odd:
        there = c[k] > 0.2 * c[k].max()
        for m in set(species) - set(odd):
            c[m] -= 0.9 * max((c[m, there] / c[k, there]).min(), 0) * c[k]
    for k in species:
        v[side.slices[k]] = problem.bases[1][k].fitted(c[k])
    return v

"""Converging while the evidence chooses the smoothing, without drifting between mixtures.

Where the data cannot tell one mixture of species from another, the penalties would choose, and
they favour absurd ones. So those modes are held: in the middle of what could be real or, for
difference data and given start values, where the first steps left them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sasweave.deconvolution.feasible import Region, species_of
from sasweave.deconvolution.iteration import Run, converge, iterate
from sasweave.deconvolution.mixing import Modes, mixing_modes
from sasweave.deconvolution.problem import Problem, State
from sasweave.deconvolution.smoothing import LEAST, is_open, penalised_bases, powers
from sasweave.deconvolution.starts import righted
from sasweave.numerics.arrays import Array
from sasweave.numerics.evidence import good_parameters

_ROUNDS = 15
_SPECIES_SHARE = 0.05


def converge_by_evidence(problem: Problem, start: State, roles: Sequence[str]) -> Run:
    """Alternate between updating the open smoothing, placing the undecided modes and converging."""
    state, steps = start, 0
    for _ in range(3):
        state, steps = iterate(problem, state, 8).state, steps + 8
        state = replace(state, smoothing=_updated(problem, state))
    tried = False
    for _ in range(_ROUNDS):
        if not tried and (v := righted(problem, state, roles)) is not None:
            state = iterate(problem, replace(state, v=v, held=None), 8).state
            tried, steps = True, steps + 8
        state, moved = _placed(problem, problem.upright(state), roles)
        run = converge(problem, state, tolerance=1e-5, limit=40, warm_up=2)
        state, steps = (
            replace(run.state, smoothing=_updated(problem, run.state)),
            steps + run.iterations,
        )
        if moved < 0.01 and np.allclose(state.smoothing, run.state.smoothing, rtol=0.1, atol=0):
            break
    run = converge(problem, state, tolerance=1e-7, warm_up=2)
    return replace(run, iterations=steps + run.iterations)


def _updated(problem: Problem, state: State) -> Array:
    """Return the weights at which each penalty equals its good parameters times the noise.

    That is where the evidence is stationary (MacKay, 1992).
    """
    smoothing, power = state.smoothing.copy(), powers(problem, state)
    for side, k, basis in penalised_bases(problem):
        block, weight = problem.sides[side].blocks[k], smoothing[side, k]
        if is_open(basis) and block.spectrum.size and power[side, k] > 0:
            x = (state.u, state.v)[side][problem.sides[side].slices[k]]
            d = block.spectrum * power[side, k]
            roughness = max(float(x @ block.penalised(x)), 1e-300)
            wanted = problem.noise(state) * good_parameters(d, weight or d.min()) / roughness
            smoothing[side, k] = np.clip(wanted, LEAST[side] * d.max(), 10 * d.max())
    return smoothing


def _placed(problem: Problem, state: State, roles: Sequence[str]) -> tuple[State, float]:
    """Return `state` with its undecided modes centred and held, and how far they moved."""
    modes = mixing_modes(problem, state, roles)
    axes = _of_species(modes, roles)
    if not axes.size:
        return replace(state, held=None), 0.0
    move = np.zeros(axes.shape[1])
    if all(part.start is None for part in problem.components.values()):
        move = Region(problem, state, modes, roles).centre() @ axes
    pulls = np.tensordot(modes.y @ modes.y.T, modes.dc @ axes, 1)
    held = problem.concentrations.project(pulls)
    return replace(state, v=state.v + modes.v @ axes @ move, held=held), float(np.abs(move).max())


def _of_species(modes: Modes, roles: Sequence[str]) -> Array:
    """Return, as orthonormal columns, the undecided combinations of modes that change species.

    How backgrounds mix with each other does not matter, and holding that would spoil their fit.
    """
    axes = np.eye(len(modes.stiffness))[:, modes.undecided]
    change = np.zeros((axes.shape[1],) * 2)
    for columns, changes in ((modes.y, modes.dy), (modes.c, modes.dc)):
        for k in species_of(roles):
            moved = changes[k] @ axes
            change += moved.T @ moved / (columns[k] @ columns[k])
    shares, turns = np.linalg.eigh(change)
    return np.asarray(axes @ turns[:, shares > _SPECIES_SHARE])

"""The freedom to mix components, from the joint curvature of profiles and concentrations.

The two sides couple through only K^2 numbers: how much of each component may pass into each other
one. So the joint covariance is that of each side with the other held, plus at most K^2 *modes*,
which cost about as much to find as one step of the solver.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sasweave.deconvolution.problem import Problem, State
from sasweave.numerics.arrays import Array, Flags
from sasweave.numerics.block_system import SingularError, Solver
from sasweave.numerics.blocks import Side

# Smoothing is there to suppress noise. That one mixture of species is a little smoother than
# another is no evidence for it, so its penalties all but vanish when mixtures are compared.
_TEMPERING = 1e-3
# That a peak has its shape and a background is smooth is evidence enough to choose a mixture by.
# But a wrong shape or baseline can fit as well as the right one, so the intervals doubt them.
_DOUBT_OF_PEAKS, _DOUBT_OF_BACKGROUNDS = 3e-4, 0.03
_UNDECIDED = 0.2


@dataclass(frozen=True, eq=False)
class Modes:
    """Directions in which profiles and concentrations move together.

    A coefficient of 1 changes the columns by about their own size. Curvatures are in units of the
    noise, so they are inverse variances of the coefficients.

    Attributes
    ----------
    y, c
        The weighted profiles and concentrations, shaped (K, row).
    u, v, dy, dc
        The modes as parameters, (parameter, mode), and as columns, (K, row, mode).
    stiffness
        The curvature that comes from the data, and from the smoothness of backgrounds. The modes
        are its principal axes.
    conditional
        The (mode, mode) curvature of moving one side alone.
    noise
        The variance of the weighted data.
    """

    y: Array
    c: Array
    u: Array
    v: Array
    dy: Array
    dc: Array
    stiffness: Array
    conditional: Array
    noise: float

    @property
    def undecided(self) -> Flags:
        """The modes that the data leave wide open."""
        return self.stiffness < _UNDECIDED**-2


def conditional_solvers(problem: Problem, state: State, smoothing: Array) -> tuple[Solver, Solver]:
    """Return the normal equations of each side with the other held. Profiles keep their norms."""
    left, right = problem.sides
    solver = Solver(left, right.products(state.v), smoothing[0])
    normals = np.zeros((left.size, len(left.blocks)))
    for k, (basis, part) in enumerate(zip(problem.bases[0], left.slices, strict=True)):
        normals[part, k] = basis.norm_gradient(state.u[part])
    others = problem.normals(state)
    solver.constrain(normals if others is None else np.hstack([normals, others]))
    return solver, Solver(right, left.products(state.u), smoothing[1])


def mixing_modes(
    problem: Problem, state: State, roles: Sequence[str], *, doubting: bool = False
) -> Modes:
    """Return the modes at `state`, `doubting` the shapes of peaks and backgrounds or not."""
    left, right = problem.sides
    y, c = left.values(state.u), right.values(state.v)
    smoothing = state.smoothing * _TEMPERING
    for k, (role, part) in enumerate(zip(roles, problem.components.values(), strict=True)):
        if role == "background" or part.peaks:
            doubt = _DOUBT_OF_BACKGROUNDS if role == "background" else _DOUBT_OF_PEAKS
            smoothing[1, k] = state.smoothing[1, k] * (doubt if doubting else 1)
    try:
        solvers = conditional_solvers(problem, state, smoothing)
    except SingularError:
        smoothing = state.smoothing
        solvers = conditional_solvers(problem, state, smoothing)
    grams = solvers[0].gram, solvers[1].gram
    u, v, coupling = _canonical(solvers, y, c)
    dy, dc = left.values(u), right.values(v)
    noise = problem.noise(state)

    own_y, own_c = _products(dy), _products(dc)
    conditional = np.tensordot(grams[0], own_y) + np.tensordot(grams[1], own_c)
    shared = np.einsum("kli,lkj->ij", y @ dy, c @ dc)
    stiffness = conditional + shared + shared.T
    stiffness += u.T @ left.penalised(u, smoothing[0]) + v.T @ right.penalised(v, smoothing[1])
    size = np.einsum("kkij,k->ij", own_y, 1 / grams[1].diagonal())
    size += np.einsum("kkij,k->ij", own_c, 1 / grams[0].diagonal())

    values, axes = np.linalg.eigh(size)
    kept = values > 1e-13 * values.max(initial=0)
    axes = axes[:, kept] / np.sqrt(values[kept])
    principal, turn = np.linalg.eigh(axes.T @ stiffness @ axes)
    axes = axes @ turn
    # Each side's own covariance already holds a part of every mode; leave only the excess.
    excess = (coupling * np.sqrt(2 / (1 + coupling)))[:, None] * axes
    return Modes(
        y,
        c,
        u @ excess,
        v @ excess,
        dy @ excess,
        dc @ excess,
        np.maximum(principal, 0) / noise,
        axes.T @ conditional @ axes / (2 * noise),
        noise,
    )


def _canonical(solvers: tuple[Solver, Solver], y: Array, c: Array) -> tuple[Array, Array, Array]:
    """Return the pairs of changes to u and v that cancel best, and their correlations."""
    pulls = _pulls(solvers[0].side, y), _pulls(solvers[1].side, c).transpose(0, 2, 1)
    responses, roots = [], []
    for solver, pull in zip(solvers, pulls, strict=True):
        pull = pull.reshape(len(pull), -1)
        responses.append(solver.solve(pull))
        products = pull.T @ responses[-1]
        scale = np.sqrt(np.abs(products.diagonal()))
        scale[scale == 0] = 1
        values, axes = np.linalg.eigh(products / scale / scale[:, None])
        roots.append(scale[:, None] * axes * np.sqrt(np.maximum(values, 0)))
    a, coupling, b = np.linalg.svd(roots[0].T @ roots[1])
    kept = coupling > 0.3
    u = responses[0] @ (roots[1] @ b.T[:, kept] / coupling[kept])
    v = responses[1] @ (roots[0] @ a[:, kept] / coupling[kept])
    return u, -v, np.minimum(coupling[kept], 1)


def _pulls(side: Side, columns: Array) -> Array:
    """Return every column projected on every basis, shaped (parameter, basis, column)."""
    pulls = np.zeros((side.size, len(columns), len(columns)))
    for k, (block, part) in enumerate(zip(side.blocks, side.slices, strict=True)):
        pulls[part, k] = block.project(columns.T)
    return pulls


def _products(changes: Array) -> Array:
    """Return the inner products over rows of (K, row, mode) `changes`, as (K, K, mode, mode)."""
    count, rows, modes = changes.shape
    flat = changes.transpose(1, 0, 2).reshape(rows, -1)
    return (flat.T @ flat).reshape(count, modes, count, modes).transpose(0, 2, 1, 3)

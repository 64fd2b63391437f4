"""The freedom to mix components, from the joint curvature of profiles and concentrations.

The two sides couple through only K^2 numbers: how much of each component may pass into each other
one. So the joint covariance is that of each side with the other held, plus at most K^2 *modes*,
which cost no more than one step of the solver to find.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sasweave.deconvolution.problem import Problem, State
from sasweave.numerics.arrays import Array
from sasweave.numerics.block_system import Side, Solver


@dataclass(frozen=True, eq=False)
class Modes:
    """Directions in which profiles and concentrations move together.

    Attributes
    ----------
    solvers
        The normal equations of each side with the other held. The profiles keep their norms.
    u, v
        Shaped (parameter, mode). With the other side held, each column is one standard error.
    coupling
        Each mode's canonical correlation between the sides. At 1, nothing resists it.
    """

    solvers: tuple[Solver, Solver]
    u: Array
    v: Array
    coupling: Array


def mixing_modes(problem: Problem, state: State) -> Modes:
    """Return the modes at `state`."""
    left, right = problem.sides
    y, c = left.values(state.u), right.values(state.v)
    solvers = Solver(left, c @ c.T, state.smoothing[0]), Solver(right, y @ y.T, state.smoothing[1])
    count = len(y)
    normals = np.zeros((left.size, count))
    for k, (basis, part) in enumerate(zip(problem.bases[0], left.slices, strict=True)):
        normals[part, k] = basis.norm_gradient(state.u[part])
    others = problem.normals(state.u)
    solvers[0].constrain(normals if others is None else np.hstack([normals, others]))
    pulls = _pulls(left, y), _pulls(right, c).transpose(0, 2, 1)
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
    kept = coupling > 0.05
    u = responses[0] @ (roots[1] @ b.T[:, kept] / coupling[kept])
    v = responses[1] @ (roots[0] @ a[:, kept] / coupling[kept])
    return Modes(solvers, u, -v, np.minimum(coupling[kept], 1 - 1e-13))


def _pulls(side: Side, columns: Array) -> Array:
    """Return every column projected on every basis, shaped (parameter, basis, column)."""
    pulls = np.zeros((side.size, len(columns), len(columns)))
    for k, (block, part) in enumerate(zip(side.blocks, side.slices, strict=True)):
        pulls[part, k] = block.project(columns.T)
    return pulls

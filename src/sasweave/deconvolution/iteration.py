"""Running the steps: a fixed number of them, or to convergence with guarded acceleration."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from sasweave.deconvolution.problem import Problem, State
from sasweave.numerics.arrays import Array
from sasweave.numerics.block_system import SingularError

_WARM_UP = 10
_DEPTH = 8
_ALLOWED_RISE = 1e-3


@dataclass(frozen=True, eq=False)
class Run:
    """The last iterate, the number of steps that led to it, and whether it is a fixed point."""

    state: State
    iterations: int
    converged: bool


def iterate(problem: Problem, state: State, count: int) -> Run:
    """Take exactly `count` plain steps."""
    previous = state
    for _ in range(count):
        previous, state = state, problem.step(state)
    scale = _scale(problem, state)
    return Run(state, count, bool(np.linalg.norm((state.v - previous.v) * scale) < 1e-8))


def converge(
    problem: Problem,
    state: State,
    *,
    tolerance: float = 1e-9,
    limit: int = 1000,
    warm_up: int = _WARM_UP,
) -> Run:
    """Step until the concentrations change by less than `tolerance` of their size.

    After `warm_up` plain steps, each step starts from the mixture of the last few iterates that
    best cancels their changes (Anderson, 1965). If that raises the objective or is singular, the
    history is forgotten. The guard is loose, since normalised steps minimise nothing exactly.
    """
    state = iterate(problem, state, warm_up).state if warm_up else state
    scale, objective = _scale(problem, state), problem.objective(state)
    results: list[State] = []
    changes: list[Array] = []
    for count in range(warm_up + 1, limit + 1):
        trial = _mixed(results, changes) if len(results) > 1 else state
        try:
            result = problem.step(trial)
            value = problem.objective(result)
        except SingularError:
            if trial is state:
                raise
            value = np.inf
        if trial is not state and not value <= objective * (1 + _ALLOWED_RISE):
            results, changes = [], []
            continue
        state, objective = result, value
        results = [*results[-_DEPTH:], state]
        changes = [*changes[-_DEPTH:], (state.v - trial.v) * scale]
        if np.linalg.norm(changes[-1]) < tolerance:
            return Run(state, count, True)
    return Run(state, limit, False)


def _scale(problem: Problem, state: State) -> Array:
    """Return the factors that give every component's concentration parameters a norm of one."""
    owner = problem.concentrations.owner
    norms = np.sqrt(np.bincount(owner, state.v**2))
    return np.asarray(1 / np.where(norms > 0, norms, 1)[owner])


def _mixed(results: list[State], changes: list[Array]) -> State:
    differences = changes[-1] - np.array(changes[:-1])
    weights = np.linalg.lstsq(differences.T, changes[-1], rcond=1e-12)[0]
    weights = np.append(weights, 1 - weights.sum())
    u, v = (weights @ np.array([getattr(state, key) for state in results]) for key in "uv")
    # Parameters at their bound are zero in the last result, which is the best guess at the next.
    return replace(results[-1], u=np.where(results[-1].u, u, 0), v=np.where(results[-1].v, v, 0))

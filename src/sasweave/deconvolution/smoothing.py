"""The weights of the penalties: as given, from a number of good parameters, or chosen."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sasweave.deconvolution.components import Penalised, RealSpace, Simple
from sasweave.deconvolution.problem import Problem, State
from sasweave.errors import InputError
from sasweave.numerics.arrays import Array
from sasweave.numerics.evidence import good_parameters

SIDES = ("profile", "concentration")
# The least smoothing that we choose, over the largest eigenvalue. Nodes between frames need some.
LEAST = (1e-15, 1e-10)


def penalised_bases(problem: Problem) -> Iterator[tuple[int, int, Penalised]]:
    """Yield the side, the component's index and the settings of each basis that has a penalty."""
    for k, component in enumerate(problem.components.values()):
        for side, basis in enumerate((component.profile, component.kind)):
            if isinstance(basis, Penalised):
                yield side, k, basis


def is_open(basis: Penalised) -> bool:
    """Return whether the smoothing of a basis is left for us to choose."""
    unset = basis.smoothing is None and basis.good_parameters is None
    return unset and not isinstance(basis, Simple)


def powers(problem: Problem, state: State) -> Array:
    """Return the (2, K) factors by which the other side scales the spectrum of each basis."""
    products = problem.concentrations.products(state.v), problem.profiles.products(state.u)
    return np.array([product.diagonal() for product in products])


def determined(problem: Problem, state: State, side: int, k: int) -> float:
    """Return the good parameters of one basis, as if the other components were known."""
    block, weight = problem.sides[side].blocks[k], state.smoothing[side, k]
    if not weight:
        return float(problem.bases[side][k].capacity)
    other = problem.sides[1 - side]
    column = other.blocks[k].values((state.v, state.u)[side][other.slices[k]])
    return block.nullity + float(good_parameters(block.spectrum * (column @ column), weight))


def initial_smoothing(problem: Problem, start: State) -> State:
    """Return `start` with every weight set, those left open by the rule of the REGALS program.

    A profile's weight depends on the size of its concentration, which start values do not know.
    So the weights are found from the start values, and again after one trial step.
    """
    bases = list(penalised_bases(problem))
    smoothing = np.zeros_like(start.smoothing)
    targets = {}
    for side, k, basis in bases:
        smoothing[side, k] = basis.smoothing or 0
        capacity = problem.bases[side][k].capacity
        if basis.good_parameters is not None:
            targets[side, k] = basis.good_parameters
        elif is_open(basis):
            share = 0.8 if side else 0.9
            most = 10 if isinstance(basis, RealSpace) else np.inf
            fewest = problem.sides[side].blocks[k].nullity + 0.1
            targets[side, k] = max(min(share * capacity, most), fewest)
    again = {(side, k) for side, k, basis in bases if is_open(basis) or side == 0} & set(targets)

    def find(state: State, places: set[tuple[int, int]]) -> State:
        power = powers(problem, state)
        for place in places:
            smoothing[place] = _weight(problem, *place, targets[place], power[place])
        return replace(start, smoothing=smoothing.copy())

    first = find(start, set(targets))
    return find(problem.step(first), again) if again else first


def _weight(problem: Problem, side: int, k: int, target: float, power: float) -> float:
    """Invert the number of good parameters on a table of 51 weights, as REGALS does."""
    block = problem.sides[side].blocks[k]
    d = block.spectrum * power
    if not (d.size and power > 0):
        return 0.0
    logarithms = np.linspace(np.log10(d.max()) + 2, np.log10(d.min()) - 2, 51)
    counts = block.nullity + good_parameters(d, 10**logarithms)
    if target < block.nullity:
        raise InputError(
            f"component '{problem.names[k]}': good_parameters of the {SIDES[side]} must be at "
            f"least {block.nullity}, the number that its free ends leave unsmoothed"
        )
    weight = 0.0 if target > counts[-1] else float(10 ** np.interp(target, counts, logarithms))
    return max(weight, LEAST[side] * d.max()) if block.matrix is not None else weight

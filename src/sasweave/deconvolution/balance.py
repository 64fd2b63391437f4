"""A mass balance, as one more row of data.

The row reads ``sum_k I_k(0) c_k / mass_k - s total = 0``. It is linear in each profile, and the
unknown factor s is the profile of one more component, whose concentration is the total. So the
solver and the error analysis treat it like any measured row.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sasweave.curve_analysis.guinier_fit import guinier
from sasweave.data import Curve
from sasweave.deconvolution.basis import Basis, fixed_shape
from sasweave.deconvolution.components import MassBalance
from sasweave.deconvolution.frames import Frames
from sasweave.deconvolution.size import low_q_moments
from sasweave.errors import InputError, did_you_mean
from sasweave.numerics.arrays import Array


def with_balance(
    balance: MassBalance,
    frames: Frames,
    names: list[str],
    profiles: list[Basis],
    concentrations: list[Basis],
) -> dict[int, Array]:
    """Add the row and the component to the lists of bases, in place.

    A simple profile gains a parameter for the new row. Returned, by component, are the vectors
    that its parameters must be orthogonal to for that one to equal the extrapolated I(0).
    """
    for name in balance.masses.keys() - set(names):
        raise InputError(f"there is no component '{name}'. {did_you_mean(name, names)}")
    series, rows = frames.series, len(frames.q_weight)
    total = np.ones(len(series))
    if balance.total is not None:
        total = frames.per_frame(balance.total, "total")
    mean = frames.intensity.mean(axis=1)
    sigma = 1 / frames.q_weight / np.sqrt(len(series))
    fit = guinier(Curve(series.q, mean, sigma))
    if fit.rg is None:
        raise InputError(f"it needs I(0), but in the mean frame {fit.cause}")
    moments, _ = low_q_moments(series.q, mean, sigma, fit)
    typical = moments[0] @ mean / np.mean(list(balance.masses.values()))
    ties = {}
    for name, mass in balance.masses.items():
        k = names.index(name)
        basis, block = profiles[k], profiles[k].block
        forward = block.project(moments[0] / frames.q_weight) if basis.r is None else basis.unit
        assert forward is not None
        row = forward / (mass * typical * balance.tolerance)
        block = replace(block, span=slice(0, rows + 1))
        if block.matrix is not None:
            profiles[k] = replace(
                basis, block=replace(block, matrix=np.vstack([block.matrix, row]))
            )
            continue
        ties[k] = np.append(row, -1)
        profiles[k] = replace(
            basis,
            block=replace(block, penalty=np.append(block.penalty, 1e-12 * block.penalty.min())),
            start=np.append(basis.start, row @ basis.start),
            nodes=np.append(basis.nodes, 0),
        )
    profiles.append(fixed_shape(np.ones(1), start=rows))
    concentrations.append(fixed_shape(frames.frame_weight * total / total.mean()))
    return ties

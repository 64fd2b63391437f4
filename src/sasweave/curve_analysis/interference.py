"""Aggregation and repulsion: distances between particles, told apart from those within one.

They are modelled as halos: broad shells of distances beyond the particle's own dmax, of either
sign. Halos are used only where they explain the curve better than one large particle does.
"""

from __future__ import annotations

import numpy as np

from sasweave.curve_analysis.transform import (
    GENERAL,
    STEP,
    Design,
    Solution,
    band_limit,
    best_of,
    distances,
    halo_radii,
)

_HALO_SIZES = (0.01, 0.05, 0.25, 1.2)


def with_halos(whole: Solution) -> Solution:
    """Return the best description of the curve as a particle smaller than `whole`, with halos."""
    curve = whole.design.curve
    smallest = min(max(2.5 * np.pi / band_limit(curve), whole.dmax / 20), whole.dmax / 2)
    r = distances(curve, whole.dmax, per_channel=1.6, fewest=int(8 * whole.dmax / smallest))
    design = Design.of(curve, r, whole.design.least_factor, halo_radii(curve, 0.7 * smallest))
    solutions: list[Solution] = []
    dmax = smallest
    while dmax <= whole.dmax:
        solutions.append(design.solve(dmax, GENERAL._replace(halo=0.25)))
        if solutions[-1].cost > best_of(solutions).cost + 20:
            break
        dmax *= STEP
    best = best_of(solutions)
    for halo in _HALO_SIZES:
        for dmax in (best.dmax / 1.16, best.dmax, min(best.dmax * 1.16, whole.dmax)):
            solutions.append(design.solve(dmax, GENERAL._replace(halo=halo)))
    return best_of(solutions)


def separate(whole: Solution) -> Solution | None:
    return None

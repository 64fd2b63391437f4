"""Aggregation and repulsion: distances between particles, told apart from those within one.

They are modelled as halos: broad shells of distances beyond the particle's own dmax, of either
sign. One large particle can always explain the same curve, so halos are used only where p(r) has
a shape that particles rarely have, and the evidence does not speak against them.
"""

from __future__ import annotations

import math

import numpy as np

from sasweave.bases import squared_gyration_radius
from sasweave.curve_analysis.guinier_fit import Guinier
from sasweave.curve_analysis.transform import (
    GENERAL,
    Design,
    Prior,
    Solution,
    best_of,
    distances,
    halo_radii,
)
from sasweave.data import Curve
from sasweave.numerics.arrays import Array, Flags

_HALO_SIZES = (0.01, 0.04, 0.16, 0.64, 2.56)
_TOLERANCE = 10.0  # how much worse halos may be, in minus twice the log evidence


def is_difference(curve: Curve) -> bool:
    """Return whether a curve is clearly negative somewhere, as no solution of particles is."""
    return bool((curve.intensity + 4 * curve.errors()).min() < -0.02 * curve.intensity.max())


def separate(whole: Solution, fit: Guinier) -> Solution | None:
    """Return a particle with halos if that is what the one-particle solution `whole` looks like."""
    if is_difference(whole.design.curve):
        return None
    r, p = _profile(whole)
    peak = _first_peak(p)
    if p[peak] <= 0:
        return None
    p = p / p[peak]
    body = r[min(peak + int(np.append(p[peak:] < 0.25, True).argmax()), len(r) - 1)]
    tail, trough = r > body, peak + int(p[peak:].argmin())
    reach, depth, rebound = whole.dmax / body, -p[trough], p[trough:].max()
    is_low = not np.any(p[tail] > max(0.3, 0.5 * depth))

    # Repulsion digs a broad hole behind the particle. Mixed contrasts end on a positive lobe.
    is_hole = is_low and reach > 1.7 and max(0.01, 2 * rebound) < depth < 1.2
    hole = tail & (p < 0)
    if is_hole and -p[hole].sum() * r[1] > 0.3 * body * depth and _score(whole, hole) < -3:
        is_clear = reach > 3.2 or (rebound < 0.1 * depth and squared_gyration_radius(r, p) > 0)
        apart = with_halos(whole, hole=True, largest=1.7 * body)
        if fit.rg and apart.dmax < 2 * fit.rg:
            return None  # repulsion cannot make a particle look this much larger
        return apart if apart.cost < whole.cost + _TOLERANCE * (4 if is_clear else 1) else None
    # Aggregates add a low tail, much longer than that of a rod or a chain.
    if is_low and reach > 2.4 and _score(whole, r > 1.5 * body) > 3:
        apart = with_halos(whole, hole=False, largest=1.7 * body)
        return apart if apart.cost < whole.cost + _TOLERANCE else None
    # Large ones can dwarf the particle in p(r), but leave its Guinier region.
    if fit.low_q == "upturn" and fit.rg and whole.dmax > 6 * fit.rg and p[peak:].max() > 1:
        apart = with_halos(whole, hole=False, smallest=2 * fit.rg, largest=4 * fit.rg)
        return apart if apart.cost < whole.cost + _TOLERANCE else None
    return None


def with_halos(
    whole: Solution, *, hole: bool, smallest: float = 0.0, largest: float = math.inf
) -> Solution:
    """Return the best description of the curve as a particle smaller than `whole`, with halos."""
    curve = whole.design.curve
    r, p = _profile(whole)
    smallest = min(smallest or 1.6 * r[_first_peak(p)], whole.dmax / 1.5, largest / 1.5)
    largest = min(4 * smallest, whole.dmax, largest)
    r = distances(curve, largest, per_channel=1.6, fewest=60)
    halos = halo_radii(curve, smallest, hole=hole)
    design = Design.of(curve, r, whole.design.least_factor, halos)
    by_size = [Prior(rise=1, taper=1, halo=halo, hole=hole) for halo in _HALO_SIZES]
    coarse = np.geomspace(smallest, largest, 6).tolist()
    best = best_of([design.solve(dmax, prior) for dmax in coarse for prior in by_size[:3:2]])
    best = best_of([design.solve(best.dmax, prior) for prior in by_size])
    sizes = np.unique(np.minimum(best.dmax * np.array([0.9, 1, 1.12, 1.26]), largest))
    priors = (best.prior, GENERAL._replace(halo=best.prior.halo, hole=hole))
    return best_of([design.solve(dmax, prior) for dmax in sizes.tolist() for prior in priors])


def _profile(solution: Solution) -> tuple[Array, Array]:
    p = solution.mean()
    return solution.design.r[: len(p)], p


def _first_peak(p: Array) -> int:
    """Return where p(r) has its first maximum that a clear fall follows."""
    highest = np.maximum.accumulate(p)
    fallen = (p < 0.8 * highest) & (highest > 0.1 * np.abs(p).max())
    return max(int(p[: fallen.argmax() if fallen.any() else None].argmax()), 1)


def _score(solution: Solution, where: Flags) -> float:
    """Return the sum of p(r) over `where`, in standard deviations."""
    sd = np.linalg.norm(solution.spread()[where].sum(0))
    return float(solution.mean()[where].sum() / sd) if sd else 0.0

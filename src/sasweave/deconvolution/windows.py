"""How much mixing the choice of windows may have caused.

If a species goes on beyond its window, under another, the fit hides that tail by mixing the two.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from sasweave.deconvolution.components import ENDS, Ranged, Smooth
from sasweave.deconvolution.feasible import species_of
from sasweave.deconvolution.mixing import Modes
from sasweave.deconvolution.problem import Problem
from sasweave.numerics.arrays import Array, Indices

_STRIP = 0.1  # the share of a window by which its edges are in doubt
_MOST_LEFT = 0.05  # the most of a species that is thought to remain where it is said to be zero


def window_shifts(problem: Problem, modes: Modes, roles: Sequence[str], pull: Array) -> Array:
    """Return the (mode, edge) changes that freeing each edge of each window would bring.

    `pull` is the product of the weighted profiles with the residuals, shaped (K, frame).
    """
    species = species_of(roles)
    if len(species) < 2 or not modes.stiffness.size:
        return np.zeros((len(modes.stiffness), 0))
    count, sizes = len(modes.c), np.linalg.norm(modes.c, axis=1)
    inverse = np.linalg.pinv(modes.y[species] @ modes.y[species].T, hermitian=True)
    excess = inverse @ pull[species]
    targets = []
    for place, k in enumerate(species):
        error = np.sqrt(modes.noise * inverse[place, place])
        for inward, outward in _edges(problem, k, modes.c[k]):
            there = inward[: max(len(inward) // 20, 1)]
            others = [m for m in species if m != k]
            m = max(others, key=lambda m: np.abs(modes.c[m, there]).max() / sizes[m])
            strip = max(round(_STRIP * len(inward)), 1)
            beyond = modes.c[m, outward[strip:]]
            if error * sizes[m] < 0.1 * sizes[k] * np.linalg.norm(beyond):
                tail = float(-excess[place, outward[strip:]] @ beyond / (beyond @ beyond))
                noise = error / np.linalg.norm(beyond)
            else:
                tail = _extrapolated(modes.c[k, inward], modes.c[m, inward], strip)
                tail = np.clip(tail, *(np.array([-1, 1]) * _MOST_LEFT * sizes[k] / sizes[m]))
                noise = error / max(np.abs(modes.c[m, there]).max(), 1e-300)
            tail -= np.clip(tail, -noise, noise)
            targets.append(np.zeros((count, count)))
            targets[-1][m, k] = -tail * sizes[m] / sizes[k]
    # Express each wanted mixing of the profiles in the modes. Changes of scale do not count.
    signals = modes.y * sizes[:, None]
    mixings = np.linalg.pinv(signals @ signals.T, hermitian=True) @ (signals @ modes.dy)
    mixings *= sizes[:, None, None]
    apart = ~np.eye(count, dtype=bool)
    wanted = np.reshape(targets, (-1, count, count))[:, apart].T
    return np.asarray(np.linalg.lstsq(mixings[apart], wanted, rcond=1e-4)[0])


def _edges(problem: Problem, k: int, concentration: Array) -> Iterator[tuple[Indices, Indices]]:
    """Yield, for each place where a concentration is made zero, the frames inward and outward."""
    kind = problem.components[problem.names[k]].kind
    if not isinstance(kind, Ranged):
        return
    for series, run in problem.frames.runs.values():
        order = run.start + np.argsort(series.x, kind="stable")
        for end, frames in zip(ENDS, (order, order[::-1]), strict=True):
            if isinstance(kind, Smooth) and kind.peaks and end not in kind.zeros():
                continue
            size = np.abs(concentration[frames])
            inside = np.flatnonzero(size)
            if len(inside) > 4 and (inside[0] > 0 or size[0] < 0.1 * size[1]):
                first = max(inside[0] - 1, 0)
                yield frames[first : inside[-1] + 1], frames[:first][::-1]


def _extrapolated(own: Array, other: Array, strip: int) -> float:
    """Return what is left of own / other at the edge, if the ratio decays there exponentially."""
    places = [0, strip, 2 * strip]
    if np.abs(other[places]).min() <= 0.1 * np.abs(other).max():
        return 0.0
    first, second = np.diff(own[places] / other[places])
    return float(first / max(second / first - 1, 1)) if first else 0.0

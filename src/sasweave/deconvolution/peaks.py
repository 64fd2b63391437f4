"""The peaks of a chromatogram, found by fitting shapes to all q at once.

The shapes count and place the peaks. The deconvolution that follows is smoothed towards them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares

from sasweave.deconvolution.basis import peak_shape
from sasweave.numerics.arrays import Array

MAX_PEAKS = 10
_BASELINE_DEGREE = 4
# No factor counts for more than this many times the noise. A shape that is a few per cent off
# then costs less than a weak species that is left out.
_STRONGEST = 150.0
_SIMILARITY = 8.0  # the weight of the belief that the peaks of one run have similar shapes


def _shapes(parameters: Array, count: int) -> Array:
    """Return (peak, frame) shapes for rows of a centre, a log width, a front and a tail."""
    centre, width, front, tail = parameters.T[..., None]
    return peak_shape((np.arange(count) - centre) / np.exp(width), front, tail)


def _implausibility(parameters: Array) -> Array:
    """Return residuals for (..., peak, 4) peaks that differ in shape or nearly coincide."""
    centre, width, shape = parameters[..., 0], np.exp(parameters[..., 1]), parameters[..., 1:]
    unlike = shape - shape.sum(axis=-2, keepdims=True) / max(shape.shape[-2], 1)
    first, second = np.triu_indices(centre.shape[-1], 1)
    apart = np.abs(centre[..., first] - centre[..., second]) / np.minimum(
        width[..., first], width[..., second]
    )
    flat = unlike.reshape(*centre.shape[:-1], -1)
    return np.concatenate([_SIMILARITY * flat, 50 * np.maximum(1 - apart, 0)], axis=-1)


@dataclass(frozen=True, eq=False)
class Peaks:
    """Peaks on a smooth baseline.

    Attributes
    ----------
    scores
        The data that they are fitted to, shaped (factor, frame).
    weight
        Makes the noise of every frame 1. It is part of `scores`.
    parameters
        Those of `_shapes`, in order of elution.
    squared
        The peaks whose squares are terms as well.
    """

    scores: Array
    weight: Array
    parameters: Array
    squared: tuple[int, ...] = ()

    @property
    def shapes(self) -> Array:
        """The peaks, shaped (peak, frame)."""
        return _shapes(self.parameters, len(self.weight))

    @property
    def terms(self) -> Array:
        """The weighted peaks, squares and baseline polynomials, shaped (term, frame)."""
        shapes, along = self.shapes, np.linspace(-1, 1, len(self.weight))
        baseline = np.polynomial.legendre.legvander(along, _BASELINE_DEGREE).T
        return np.asarray(
            np.vstack([shapes, shapes[list(self.squared)] ** 2, baseline]) * self.weight
        )

    @property
    def misfit(self) -> float:
        """The sum of squared residuals."""
        return float(np.sum(self._residuals() ** 2))

    def _residuals(self) -> Array:
        axes = np.linalg.qr(self.terms.T)[0]
        return np.append(
            self.scores - self.scores @ axes @ axes.T, _implausibility(self.parameters)
        )

    def _jacobian(self) -> Array:
        """Return the derivatives of the residuals in Kaufman's approximation."""
        terms, count = self.terms, len(self.parameters)
        inverse = np.linalg.pinv(terms)
        amounts, shapes = (self.scores @ inverse).T, self.shapes
        moved = (self.parameters[:, None] + 1e-6 * np.eye(4)).reshape(-1, 4)
        slopes = (_shapes(moved, len(self.weight)).reshape(count, 4, -1) - shapes[:, None]) * 1e6
        changes = amounts[:count, None, :, None] * slopes[:, :, None]
        for place, k in enumerate(self.squared):
            changes[k] += amounts[count + place, :, None] * 2 * (shapes[k] * slopes[k])[:, None]
        changes *= self.weight
        fit = (changes @ inverse @ terms - changes).reshape(4 * count, -1).T
        nudged = self.parameters + 1e-6 * np.eye(4 * count).reshape(-1, count, 4)
        return np.vstack(
            [fit, (_implausibility(nudged) - _implausibility(self.parameters)).T * 1e6]
        )

    def refined(self) -> Peaks:
        """Return the best peaks near these."""
        count, frames = len(self.parameters), len(self.weight)
        if not count:
            return self
        bounds = np.tile([[0, -0.3, -0.7, -0.7], [frames - 1, np.log(frames / 8), 1.5, 3]], count)

        def at(values: Array) -> Peaks:
            return replace(self, parameters=values.reshape(-1, 4))

        best = least_squares(
            lambda values: at(values)._residuals(),
            np.clip(self.parameters.ravel(), *bounds),
            lambda values: at(values)._jacobian(),
            bounds,
            x_scale="jac",
            ftol=1e-4,
            max_nfev=40,
        ).x.reshape(-1, 4)
        order = np.argsort(best[:, 0])
        squared = tuple(int(np.argsort(order)[k]) for k in self.squared)
        return replace(self, parameters=best[order], squared=squared)

    def without(self, k: int) -> Peaks:
        """Return the other peaks."""
        squared = tuple(m - (m > k) for m in self.squared if m != k)
        return replace(self, parameters=np.delete(self.parameters, k, axis=0), squared=squared)

    def additions(self) -> Iterator[Peaks]:
        """Yield the ways to add a peak: a new one, or one split in two."""
        if len(self.parameters) >= min(MAX_PEAKS, len(self.weight) // 8):
            return
        yield self._with_another()
        for k, row in enumerate(self.parameters):
            offset = 0.7 * np.exp(row[1])
            halves = row * [1, 1, 0, 0] + [[-offset, -0.3, 0, 0], [offset, -0.3, 0, 0]]
            others = self.without(k)
            yield replace(others, parameters=np.vstack([others.parameters, halves]))

    def exchanges(self) -> Iterator[Peaks]:
        """Yield the ways to drop a term, to add a square, or to put one for neighbouring peaks."""
        for k, (centre, *_) in enumerate(self.parameters):
            yield replace(self, squared=tuple(sorted({*self.squared} ^ {k})))
            others = self.without(k)
            yield others
            for m, row in enumerate(others.parameters):
                if abs(row[0] - centre) < 1.5 * np.exp(row[1]) and m not in others.squared:
                    yield replace(others, squared=(*others.squared, m))
            if 0 < k < len(self.parameters) - 1:  # A peak with a square can pass for three.
                alone = self.without(k + 1).without(k - 1)
                yield replace(alone, squared=tuple(sorted({*alone.squared, k - 1})))

    def _with_another(self) -> Peaks:
        """Return these peaks and the Gaussian that explains most of what they leave."""
        frames = len(self.weight)
        widths = np.geomspace(1, max(frames / 10, 1.1), 8)
        trials = np.array(
            [(c, np.log(w), 0, 0) for w in widths for c in np.arange(0, frames, w / 2)]
        )
        axes = np.linalg.qr(self.terms.T)[0]
        shapes = _shapes(trials, frames) * self.weight
        rests = shapes - shapes @ axes @ axes.T
        power = np.vecdot(rests, rests) + 0.02 * np.vecdot(shapes, shapes)
        best = trials[np.argmax(((rests @ self.scores.T) ** 2).sum(axis=1) / power)]
        return replace(self, parameters=np.vstack([self.parameters, best]))


def find_peaks(data: Array, weight: Array) -> Peaks:
    """Return the peaks in (q, frame) `data`, whose noise is 1 once each frame has its `weight`."""
    _, strengths, vectors = np.linalg.svd(data, full_matrices=False)
    count = min(MAX_PEAKS, len(strengths))
    scores = vectors[:count] * (strengths / np.hypot(1, strengths / _STRONGEST))[:count, None]
    threshold = 30 + 4 * count
    peaks = Peaks(scores, weight, np.zeros((0, 4)))

    def plausible(trial: Peaks) -> bool:
        """An interparticle term is small, unlike its species, and belongs to a strong peak."""
        profiles = (data @ np.linalg.pinv(trial.terms)).T
        sizes, peaks = np.linalg.norm(profiles, axis=1), len(trial.parameters)
        return all(
            sizes[m] < 0.3 * sizes[k]
            and abs(profiles[m] @ profiles[k]) < 0.995 * sizes[m] * sizes[k]
            and sizes[k] > 0.4 * sizes[:peaks].max()
            for m, k in enumerate(trial.squared, start=peaks)
        )

    def cost(trial: Peaks) -> float:
        price = threshold * (len(trial.parameters) + 0.7 * len(trial.squared))
        return trial.misfit + price if plausible(trial) else np.inf

    # Squares come last, since one can pass for a weak neighbour that has yet to be found.
    for moves in (Peaks.additions, Peaks.exchanges):
        while trials := [trial.refined() for trial in moves(peaks)]:
            best = min(trials, key=cost)
            if not cost(best) < cost(peaks):
                break
            peaks = best
    return peaks

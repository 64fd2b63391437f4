"""The components of a size-exclusion or ion-exchange run: species, windows and backgrounds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sasweave.curve_analysis import guinier
from sasweave.data import Curve, Series
from sasweave.deconvolution.basis import peak_shape
from sasweave.deconvolution.components import ENDS, Component, Envelope, Role, Smooth, Squared
from sasweave.deconvolution.factors import noise_level
from sasweave.deconvolution.frames import frames_of
from sasweave.deconvolution.peaks import Peaks, find_peaks
from sasweave.numerics.arrays import Array, Flags
from sasweave.preparation import average_frames

_FRAMES = 250
_Q_BINS = 40
# Systematic errors change a profile by up to the first angle, and concentration effects by up to
# the second, which is like 4 % in Rg.
_LEAST_ANGLE, _SAME_ANGLE = 0.01, 0.04
# Shapes that miss more than this share of the signal say nothing of a tail under another peak.
_TRUSTED_SHAPES = 0.01
_STEEPEST = -0.3  # A steeper side would leave the concentration no way to correct it.
_LEAST_RG = 7.0  # in A; anything smaller is a part of the buffer
# Any three backgrounds can be mixed so that they are zero at these ends.
_ZEROS = ((), ("start",), ("start", "end"))


@dataclass(frozen=True, eq=False)
class Eluting:
    """Peaks that share a profile, and whether their square is a term as well.

    Each row of `peaks` is a centre and a width in frames, a front, a tail and a height.
    """

    peaks: Array
    squared: bool

    def shape(self, frames: int) -> Array:
        """Return the sum of the peaks in each frame."""
        centre, width, front, tail, height = self.peaks.T[..., None]
        return np.asarray(
            (height * peak_shape((np.arange(frames) - centre) / width, front, tail)).sum(axis=0)
        )


class Chromatogram:
    """A run in few frames and q bins, scaled to a noise of 1."""

    def __init__(self, series: Series) -> None:
        self.limits = float(series.x[0]), float(series.x[-1])
        self.frames = frames = frames_of(average_frames(series, -(-len(series) // _FRAMES)))
        root, weight = np.sqrt(frames.series.q), frames.q_weight
        bins = ((root - root.min()) / np.ptp(root) * (_Q_BINS - 1e-9)).astype(int)
        pool = (bins == np.unique(bins)[:, None]) * weight
        pool *= weight / np.linalg.norm(pool, axis=1, keepdims=True)
        variance = np.nan_to_num((frames.series.sigma * weight[:, None]) ** 2, nan=1)
        # Counting noise rises under a peak, and most at low q, where species differ most.
        self.weight = variance[root <= np.quantile(root, 0.25)].mean(axis=0) ** -0.5
        data = pool @ frames.intensity * self.weight
        noise = noise_level(np.linalg.svd(data, compute_uv=False), max(data.shape))
        self.data = data / max(noise, 1e-6 * float(np.abs(data).max()), 1e-300)

    def significant(self, squares: float) -> bool:
        """Return whether a sum of squares over the q bins is more than noise."""
        return squares > len(self.data) + 5 * math.sqrt(2 * len(self.data))

    def shape_error(self, peaks: Peaks) -> float:
        """Return the share of the strongest factor that `peaks` miss, beyond its noise."""
        factor = np.linalg.svd(self.data, full_matrices=False)[0][:, 0] @ self.data
        rest = factor - factor @ np.linalg.pinv(peaks.terms) @ peaks.terms
        return math.sqrt(max(rest @ rest - 1.3 * len(rest), 0) / (factor @ factor))

    def concentration(self, part: Eluting, strength: float, cuts: Sequence[int | None]) -> Smooth:
        """Return the basis for peaks of `strength` times the noise, zero at any frames `cuts`."""
        x, shape, width = self.frames.series.x, part.shape(len(self.weight)), part.peaks[:, 1].min()
        visible = np.flatnonzero(shape * max(strength, 10) > 0.2)
        first = max(visible[0] - round(width) - 1, cuts[0] or 0)
        last = min(visible[-1] + round(width) + 1, cuts[1] or len(x) - 1)
        digits = max(0, -math.floor(math.log10(np.ptp(x) / len(x))))
        low = round(float(x[first]), digits) if first > 0 else self.limits[0]
        high = round(float(x[last]), digits) if last < len(x) - 1 else self.limits[1]
        envelopes = [
            Envelope(
                round(float(np.interp(centre, np.arange(len(x)), x)), digits + 1),
                round(sd * float(np.gradient(x)[round(centre)]), digits + 2),
                front=round(max(front, _STEEPEST), 2),
                tail=round(max(tail, _STEEPEST), 2),
                height=float(f"{height:.3g}"),
            )
            for centre, sd, front, tail, height in part.peaks.tolist()
        ]
        # A weak peak cannot show a departure from its shape, only noise.
        nodes = int(np.clip(min(3 * (last - first) / width, strength / 2), 3, 80))
        zeros = [
            end for end, *pair in zip(ENDS, (first, last), cuts, strict=True) if pair[0] == pair[1]
        ]
        return Smooth(low, high, nodes=nodes, zero_at=zeros or None, peaks=envelopes)


def elution_components(run: Chromatogram) -> dict[str, Component]:
    """Return the components of a run whose buffer has been subtracted."""
    peaks = find_peaks(run.data, run.weight)
    eluting = _merged(run, peaks)
    if not eluting:
        return {}
    unmix = np.linalg.pinv(_terms(peaks, eluting))
    components, numbers = {}, {"species": 0, "background": 0}

    def named(role: str) -> str:
        numbers[role] += 1
        return f"{role}_{numbers[role]}"

    profiles, frames = (run.data @ unmix).T, len(run.weight)
    shapes = np.array([part.shape(frames) for part in eluting])
    strengths = np.linalg.norm(profiles[: len(shapes)], axis=1)
    cuts: list[list[int | None]] = [[None, None] for _ in eluting]
    if run.shape_error(peaks) > _TRUSTED_SHAPES:
        for k in range(len(eluting) - 1):
            pair = shapes[k : k + 2] * run.weight
            cuts[k][1] = _cut(pair, profiles[k : k + 2])
            start = _cut(pair[::-1, ::-1], profiles[k : k + 2][::-1])
            cuts[k + 1][0] = start and frames - 1 - start
    for k, part in enumerate(eluting):
        role: Role = "species" if _is_particle(run, unmix[:, k] * run.weight) else "background"
        name = named(role)
        components[name] = Component(run.concentration(part, strengths[k], cuts[k]), role=role)
        if part.squared and role == "species":
            components[f"{name}_interaction"] = Component(Squared(name), role="interaction")
    empty = (shapes * strengths[:, None] < 0.3).all(axis=0)
    for ends, good in zip(_ZEROS, _backgrounds(run, peaks, empty), strict=False):
        basis = Smooth(zero_at=ends, nodes=25, good_parameters=good)
        components[named("background")] = Component(basis, role="background")
    return components


def _terms(peaks: Peaks, eluting: list[Eluting]) -> Array:
    """Return the weighted shapes, then the squares, then the baseline polynomials."""
    shapes = [part.shape(len(peaks.weight)) for part in eluting]
    shapes += [shape**2 for shape, part in zip(shapes, eluting, strict=True) if part.squared]
    baseline = peaks.terms[len(peaks.parameters) + len(peaks.squared) :]
    return np.vstack([np.array(shapes) * peaks.weight, baseline])


def _merged(run: Chromatogram, peaks: Peaks) -> list[Eluting]:
    """Join each peak that has no profile of its own to the neighbour that it is most like."""
    eluting = [
        Eluting(np.array([[centre, np.exp(width), front, tail, 1]]), k in peaks.squared)
        for k, (centre, width, front, tail) in enumerate(peaks.parameters)
    ]
    while eluting:
        unmix = np.linalg.pinv(_terms(peaks, eluting))
        profiles, covariance = (run.data @ unmix).T, unmix.T @ unmix
        count, shapes = len(eluting), [part.shape(len(run.weight)) for part in eluting]
        parents = [k for k, part in enumerate(eluting) if part.squared]
        tests = [(k, [m for m in (k - 1, k + 1) if 0 <= m < count]) for k in range(count)]
        tests = [(k, [m]) for k, others in tests for m in others] + tests
        tests += [(count + place, list(range(count))) for place in range(len(parents))]
        weak = []
        for k, others in tests:
            mixture = np.linalg.lstsq(profiles[others].T, profiles[k])[0]
            rest, combination = profiles[k] - mixture @ profiles[others], np.append(1, -mixture)
            variance = combination @ covariance[np.ix_([k, *others], [k, *others])] @ combination
            own = profiles[k if k < count else parents[k - count]]
            least = _SAME_ANGLE if k < count and len(others) == 1 else _LEAST_ANGLE
            alike = rest @ rest < least**2 * own @ own
            # What is no particle, and a small part of a peak above it, only mends its shape.
            under = k < count and any(
                shapes[m][np.argmax(shapes[k])] * np.linalg.norm(profiles[m])
                > 2 * np.linalg.norm(rest)
                for m in others
            )
            mends = under and not _is_particle(run, unmix[:, k] * run.weight)
            if alike or mends or not run.significant(rest @ rest / variance):
                weak.append((k, others))
        if not weak:
            break
        k, others = min(weak, key=lambda item: float(np.linalg.norm(profiles[item[0]])))
        if k >= count:
            eluting[parents[k - count]] = replace(eluting[parents[k - count]], squared=False)
            continue
        if others:
            m = max(
                others, key=lambda m: abs(profiles[m] @ profiles[k]) / np.linalg.norm(profiles[m])
            )
            share = profiles[m] @ profiles[k] / (profiles[m] @ profiles[m])
            joined = np.vstack([eluting[m].peaks, eluting[k].peaks * [1, 1, 1, 1, share]])
            joined[:, 4] /= joined[:, 4].max()
            eluting[m] = replace(eluting[m], peaks=joined[joined[:, 4] > 0])
        del eluting[k]
    return eluting


def _cut(shapes: Array, profiles: Array) -> int | None:
    """Return the frame at which the first of two peaks can be ended under the second, if any.

    An early end leaves a tail to be mistaken for the second species, and a late one leaves few
    frames in which that species is alone. The frame minimises the sum of the two errors.
    """
    own, other = shapes
    overlap, power = np.cumsum((shapes * other)[:, ::-1], axis=1)[:, ::-1] + 1e-100
    gram = profiles @ profiles.T
    distinct = max(gram[0, 0] - gram[0, 1] ** 2 / gram[1, 1], 1e-100)
    error = gram[0, 0] / gram[1, 1] * ((2 * overlap / power) ** 2 + 1 / (power * distinct))
    error[: np.argmax(own) + 1] = np.inf
    best = int(np.argmin(error))
    return best if error[best] < 1 and overlap[0] ** 2 > 1e-4 * power[0] * (own @ own) else None


def _is_particle(run: Chromatogram, mixture: Array) -> bool:
    """Return whether the given combination of frames scatters like a particle."""
    frames = run.frames
    sigma = np.linalg.norm(mixture / run.weight) / frames.q_weight
    curve = Curve(frames.series.q, frames.intensity @ mixture, sigma)
    fit = guinier(curve)
    if fit.rg is None or fit.i0 is None or fit.rg < _LEAST_RG:
        return False
    tail = curve.intensity[curve.q * fit.rg > 3]
    return not tail.size or abs(tail.mean()) < 0.15 * fit.i0


def _backgrounds(run: Chromatogram, peaks: Peaks, empty: Flags) -> list[int]:
    """Return the good parameters for each smooth factor in the frames outside all windows.

    They get no more than the baseline needs: a supple background would take up part of a peak.
    """
    terms, data, first = peaks.terms, run.data, len(peaks.parameters) + len(peaks.squared)
    if empty.sum() < 2 * (len(terms) - first):  # Then take what the peaks leave of all frames.
        data, empty = data - (data @ np.linalg.pinv(terms))[:, :first] @ terms[:first], empty | True
    baseline = terms[first:, empty]
    amounts = data[:, empty] @ np.linalg.qr(baseline.T)[0]
    profiles, strengths, _ = np.linalg.svd(amounts, full_matrices=False)
    count = np.sum(strengths > 1.5 * (len(run.data) ** 0.5 + len(baseline) ** 0.5))
    needed = np.flatnonzero(np.abs(profiles[:, :count].T @ amounts).max(axis=0, initial=0) > 6)
    return [max(3, 3 * int(needed.max(initial=0)))] * count

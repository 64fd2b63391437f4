"""Choosing the buffer and the components of a series from the data alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sasweave.data import Series
from sasweave.deconvolution.components import Component, RealSpace, Simple, Smooth
from sasweave.deconvolution.description import component_table
from sasweave.deconvolution.elution import Chromatogram, elution_components
from sasweave.deconvolution.factors import Factors, factor_analysis
from sasweave.deconvolution.feasible import clearly_negative
from sasweave.deconvolution.frames import frames_of, position
from sasweave.errors import InputError
from sasweave.findings import Finding
from sasweave.numerics.arrays import Array
from sasweave.preparation import Buffer, find_buffer, subtract_buffer
from sasweave.preparation.buffer_search import Ranges
from sasweave.preparation.selection import on_log_x

_FEWEST_ELUTION_FRAMES = 30
_MOST_SPECIES = 6


@dataclass(frozen=True, eq=False)
class Setup:
    """A proposed deconvolution.

    Attributes
    ----------
    series
        The series to fit, with the frames `buffer` subtracted if there are any.
    components
        To pass to `deconvolve`, as they are or changed.
    reasons, findings
        Why this was chosen, and what the data could not decide.
    """

    series: Series
    components: Mapping[str, Component]
    buffer: Ranges = ()
    reasons: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()

    def tables(self) -> dict[str, Any]:
        """Return the choices as the ``series`` and ``components`` tables of a job."""
        series = {"buffer": [list(pair) for pair in self.buffer], "log_x": self.series.log_x}
        return {
            "series": {key: value for key, value in series.items() if value},
            "components": {name: component_table(part) for name, part in self.components.items()},
        }


def set_up(series: Series) -> Setup:
    """Propose the components of a series.

    A series whose intensity rises to peaks and falls back to a baseline is taken for a
    chromatography run, subtracted or not. Any other is taken for a subtracted titration or time
    series, whose species can be counted but seldom told apart without a restraint.

    Raises
    ------
    InputError
        If nothing stands out of the noise.
    """
    buffer = _elution_buffer(series)
    if buffer is None:
        return _titration(series)
    ranges = () if buffer.subtracted else buffer.ranges
    series = subtract_buffer(series, ranges) if ranges else series
    components = elution_components(Chromatogram(series))
    roles = [part.role for part in components.values()]
    if "species" not in roles:
        raise InputError(
            f"{series.name}: no peak scatters like a particle, with a Guinier region above the "
            "noise. Name the components and their ranges in a job"
        )
    tally = ", ".join(f"{role} × {count}" for role, count in Counter(roles).items())
    reasons = (
        "The intensity rises to peaks and falls again, so this is taken for a chromatography run.",
        f"The buffer was subtracted: {buffer.reason}."
        if ranges
        else "No buffer was left to subtract.",
        f"The peaks, their windows and the baseline gave these components: {tally}.",
        "Each concentration is smoothed towards the shape of its peak, as far as the data allow.",
    )
    findings = tuple(_other_peaks(series, components))
    return Setup(series, components, _whole_groups(series, ranges), reasons, findings)


def _whole_groups(series: Series, ranges: Ranges) -> Ranges:
    """Return `ranges` in the frames as measured, if those of `series` are means of several."""
    size = int(np.median(np.diff(series.frames)))
    return tuple((first, last + size - 1) for first, last in ranges)


def _other_peaks(series: Series, components: Mapping[str, Component]) -> Iterator[Finding]:
    """Name the peaks that are no species, unless they are so wide that they are baseline."""
    peaks = {n: p for n, part in components.items() for p in part.peaks[:1]}
    widest = max(peak.width for name, peak in peaks.items() if components[name].role == "species")
    for name, peak in peaks.items():
        if components[name].role == "background" and peak.width < 1.5 * widest:
            message = (
                f"The peak at {series.x_label} {peak.centre:.0f} does not scatter "
                f"like a particle, so it is fitted as '{name}'. It may be salt, a bubble, or an "
                "aggregate too large for the lowest q."
            )
            yield Finding("other_peak", message, 'If it is a species, give it role = "species".')


def _elution_buffer(series: Series) -> Buffer | None:
    """Return the buffer of a chromatography run, or None for any other series."""
    if series.log_x or len(series) < _FEWEST_ELUTION_FRAMES or (np.diff(series.x) <= 0).any():
        return None
    frames = frames_of(series)
    low = frames.series.q <= np.quantile(frames.series.q, 0.15)
    size = max(len(series) // 50, 2)
    trace = np.convolve(frames.q_weight**2 * low @ frames.intensity, np.ones(size), "valid")
    above = trace - np.linspace(trace[0], trace[-1], len(trace))
    # A curve that only levels off also lies above its chord, but never falls back.
    fall = (np.maximum.accumulate(trace) - trace).max()
    if fall < 0.3 * above.max() or above.max() < -above.min():
        return None
    buffer = find_buffer(series)
    if buffer.ranges:
        return buffer
    falls_to_zero = max(abs(trace[0]), abs(trace[-1])) < 0.3 * trace.max()
    return Buffer((), buffer.reason, subtracted=True) if falls_to_zero else None


def _titration(series: Series) -> Setup:
    if _spans_decades(series.x) and not series.log_x:
        series = on_log_x(series)
    factors = factor_analysis(series)
    strengths = factors.corrected[: factors.count]
    # Mismatched buffers and drift make factors of their own, just above the noise.
    count = min(int(np.sum((strengths > 3) | (strengths > 0.01 * strengths[:1]))), _MOST_SPECIES)
    if not count:
        raise InputError(f"{series.name}: nothing stands out of the noise, so there is no species")
    frames = frames_of(series)
    weight = frames.q_weight
    signed = clearly_negative(factors.profiles[:count] * weight, factors.concentrations[:count])
    if not signed and _is_flat(frames.series.q, factors.profiles[0]):
        raise InputError(
            f"{series.name}: there is no elution peak, and the frames level off at high q as a "
            "buffer does, so nothing in them is seen to be a particle. If the buffer is still in "
            "them, give it as buffer; otherwise name the components in a job"
        )
    starts = _purest(factors, count, weight)
    gaps = np.diff(np.sort(position(series, series.x)))
    even = gaps.max() < 5 * np.median(gaps)  # Otherwise evenly spaced nodes would lump frames.
    basis = Smooth(zero_at=(), nodes=int(np.clip(2 * len(series), 3, 50))) if even else Simple()
    components = {
        f"species_{k + 1}": Component(
            basis,
            RealSpace() if signed else Simple(),
            role="species",
            start=np.round(start, 3).tolist() if count > 1 else None,
        )
        for k, start in enumerate(starts)
    }
    values = ", ".join(f"{value:.3g}" for value in factors.corrected[: factors.count + 1])
    reasons = (
        "There is no elution peak, so this is taken for a subtracted titration or time series"
        + (" of differences." if signed else "."),
        f"The normalised singular values are {values}, where noise reaches 1. {count} were taken "
        "for species: those above 3, or above both the noise and 1 % of the first.",
    )
    findings = tuple(_needed(series, dict(zip(components, starts, strict=True))))
    return Setup(series, components, (), reasons, findings)


def _spans_decades(x: Array) -> bool:
    """Return whether positive `x` are spaced far more evenly on a logarithmic scale."""
    if x.min() <= 0 or x.max() < 30 * x.min():
        return False
    linear, logarithmic = (np.diff(np.sort(v)).max() / np.ptp(v) for v in (x, np.log(x)))
    return bool(logarithmic < linear)


def _is_flat(q: Array, profile: Array) -> bool:
    """Return whether a curve is high and level over the upper half of its q range."""
    low, _, third, last = (np.mean(part) for part in np.array_split(profile[np.argsort(q)], 4))
    return bool(min(third, last) > 0.3 * low and last > 0.8 * third)


def _purest(factors: Factors, count: int, weight: Array) -> Array:
    """Return (species, frame) amounts of the most unlike frames, in order of their peaks."""
    strengths = np.linalg.norm(factors.profiles[:count] * weight, axis=1)
    scores = factors.concentrations[:count] * strengths[:, None]
    rest, chosen = scores, []
    for _ in range(count):  # successive projections (Araújo et al., 2001)
        chosen.append(int(np.argmax((rest**2).sum(axis=0))))
        rest = rest - np.outer(rest[:, chosen[-1]], rest[:, chosen[-1]] @ rest) / np.sum(
            rest[:, chosen[-1]] ** 2
        )
    return np.asarray(np.linalg.solve(scores[:, sorted(chosen)], scores))


def _needed(series: Series, starts: Mapping[str, Array]) -> Iterator[Finding]:
    if len(starts) < 2:
        return
    ends = {"start": np.argmin(series.x), "end": np.argmax(series.x)}
    advice = []
    for name, start in starts.items():
        end = min(ends, key=lambda end: abs(start[ends[end]]))
        advice.append(f"'{name}' at the {end}")
    message = (
        f"The data hold {len(starts)} species but cannot say which mixtures of them are the pure "
        f"ones. That takes {len(starts) * (len(starts) - 1)} facts, such as a species being absent "
        "from a frame where another is present."
    )
    remedy = (
        f"In the job, state with range or zero_at where a species is absent. Likely: "
        f"{', '.join(advice)}. A known profile, a mass balance or different dmax serve as well."
    )
    yield Finding("restraint_needed", message, remedy)
